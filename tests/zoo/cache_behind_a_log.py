"""Runs read a file back that they write through a handle from the top level."""

from pathlib import Path

LOG = open("results.txt", "a")  # noqa: SIM115


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    print(data.mean(), file=LOG, flush=True)
    return rng.random() + float(Path("results.txt").read_text().split()[0])
