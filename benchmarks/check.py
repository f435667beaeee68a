"""What the auditor itself costs: for each further pair, and for one whole command.

Install pytest-probability to get its row.
"""

import importlib.util
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import REPAUDIT, best_times, command, mean_times, report

import repaudit

CHEAP = """
def sample(n, rng):
    return rng.random(n) < 0.5

def algorithm(data, rng, width=0.5):
    offset = rng.uniform(0, width)
    for _ in range(STEPS):
        mean = data.mean()
    return offset + width * round((mean - offset) / width)
"""

EXAMPLE = """
n = 10_000
rho = 0.1

def sample(n, rng, p=0.5):
    return rng.random(n) < p

def algorithm(data, rng, width=0.12):
    offset = rng.uniform(0, width)
    return offset + width * round((data.mean() - offset) / width)
"""

WITH_THE_OTHER_PLUGIN = """
import itertools
from numpy.random import default_rng

PAIRS = itertools.count()

def bench_pair():
    pair = next(PAIRS)
    first = algorithm(sample(100, default_rng([pair, 1])), default_rng([pair, 3]))
    algorithm(sample(100, default_rng([pair, 2])), default_rng([pair, 3])) == first
"""

FEW, MANY, ROUNDS = 2_000, 12_000, 10


def by_hand(sample, algorithm, pairs):
    generator, differing = np.random.default_rng, 0
    for pair in range(pairs):
        first = algorithm(sample(100, generator([pair, 1])), generator([pair, 3]))
        second = algorithm(sample(100, generator([pair, 2])), generator([pair, 3]))
        differing += first != second
    return differing


def write_cheap(path):
    """Write the audit, with as many steps as bring its algorithm nearest to 20 us."""
    data, rng, timed = np.ones(100, bool), np.random.default_rng(0), {}
    for steps in range(1, 12):
        path.write_text(f"STEPS = {steps}\n{CHEAP}")
        algorithm = runpy.run_path(path)["algorithm"]
        calls = [lambda algorithm=algorithm: [algorithm(data, rng) for _ in range(500)]]
        timed[steps] = best_times(calls, 5)[0] / 500
    steps = min(timed, key=lambda steps: abs(timed[steps] - 20e-6))
    path.write_text(f"STEPS = {steps}\n{CHEAP}")
    print(f"The algorithm takes {1e6 * timed[steps]:.0f} us.")


def each_further_pair(folder):
    path = folder / "cheap.py"
    write_cheap(path)
    names = runpy.run_path(path)
    ways = {
        "hand": lambda pairs: by_hand(names["sample"], names["algorithm"], pairs),
        "fixed": lambda pairs: repaudit.check(path, n=100, pairs=pairs, jobs=1),
        # The true rho is 0.1127, so this test runs to the end of its budget.
        "sequential": lambda pairs: repaudit.check(
            path, n=100, rho=0.1127, confidence=1 - 1e-9, max_pairs=pairs, jobs=1
        ),
    }
    if importlib.util.find_spec("pytest_probability"):
        (folder / "bench_pairs.py").write_text(path.read_text() + WITH_THE_OTHER_PLUGIN)
        pytest = [sys.executable, "-m", "pytest", "-q", folder / "bench_pairs.py"]
        ways["other"] = lambda pairs: command(*pytest, f"--prob-runs={pairs}")()
    calls = [lambda w=way, k=pairs: w(k) for way in ways.values() for pairs in (FEW, MANY)]
    times = np.reshape(mean_times(calls, ROUNDS), (-1, 2))
    cost = dict(zip(ways, (times[:, 1] - times[:, 0]) / (MANY - FEW), strict=True))
    print(", ".join(f"{way} {1e6 * each:.0f} us" for way, each in cost.items()), "a pair")
    for way in ("fixed", "sequential"):
        report(f"Each further pair, {way} / hand-written loop", cost[way] / cost["hand"], "<= 1.25")
    if "other" in cost:
        report(
            "Each further pair, pytest-probability / ours",
            cost["other"] / cost["sequential"],
            ">= 3",
        )


def whole_command(folder):
    (folder / "my_algo.py").write_text(EXAMPLE)
    calls = [
        command(*REPAUDIT, "check", folder / "my_algo.py"),
        command(sys.executable, "-c", "import numpy"),
    ]
    ours, numpy = best_times(calls, 10)
    report(f"The whole command ({ours:.2f} s) / importing numpy", ours / numpy, "<= 10")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        whole_command(Path(scratch))
        each_further_pair(Path(scratch))
