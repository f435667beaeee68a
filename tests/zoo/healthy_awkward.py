"""Prints, reads sys.argv, imports a sibling, and defines a lambda and a dataclass."""

import argparse
from dataclasses import dataclass

import healthy

argparse.ArgumentParser().parse_args()
print("loading")
sample = healthy.sample


@dataclass
class Estimate:
    value: float


algorithm = lambda data, rng: print("[bold]{") or Estimate(healthy.algorithm(data, rng))  # noqa: E731
