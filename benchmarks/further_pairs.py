"""What each further pair costs beside a hand loop: of a cheap function, a program and a world.

Name rows to run only those. Install pytest-probability to get its row.
"""

import importlib.util
import runpy
import subprocess
import sys

import numpy as np
from measuring import REPAUDIT, best_times, command, mean_times, report, run_rows

import repaudit

FEW, MANY, ROUNDS = 4, 24, 3

CHEAP = """
def sample(n, rng):
    return rng.random(n) < 0.5

def algorithm(data, rng, width=0.5):
    offset = rng.uniform(0, width)
    for _ in range(STEPS):
        mean = data.mean()
    return offset + width * round((mean - offset) / width)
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

PROGRAM = """
command = "sh fit.sh {data} {seed} {out}"

def sample(n, rng):
    return rng.normal(size=(n, 5))
"""
SCRIPT = 'sleep 0.1; sed -n 2p "$1" > "$3"\n'
WORLD = """
import time

n = 100

class Arms:
    def __init__(self, rng):
        self.rng = rng

    def pull(self, arm):
        until = time.perf_counter() + 0.001
        while time.perf_counter() < until:
            pass
        return self.rng.random() < 0.4 + 0.2 * arm

def environment(n, rng):
    return Arms(rng)

def algorithm(arms, rng, n):
    return [arms.pull(rng.integers(2)) for _ in range(n)]
"""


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


def function(folder):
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
    calls = [lambda w=way, k=pairs: w(k) for way in ways.values() for pairs in (2_000, 12_000)]
    times = np.reshape(mean_times(calls, 10), (-1, 2))
    cost = dict(zip(ways, (times[:, 1] - times[:, 0]) / 10_000, strict=True))
    print(", ".join(f"{way} {1e6 * each:.0f} us" for way, each in cost.items()), "a pair")
    for way in ("fixed", "sequential"):
        report(f"Each further pair, {way} / hand-written loop", cost[way] / cost["hand"], "<= 1.25")
    if "other" in cost:
        report(
            "Each further pair, pytest-probability / ours",
            cost["other"] / cost["sequential"],
            ">= 3",
        )


def further_pair(path, bare_run):
    """The replay is left out: it does not grow with the pairs."""
    check = [*REPAUDIT, "check", path, "--jobs", 1, "--no-replay", "--pairs"]

    def bare_pairs():
        for _ in range(2 * (MANY - FEW)):
            bare_run()

    few, many, bare = best_times([command(*check, FEW), command(*check, MANY), bare_pairs], ROUNDS)
    return (many - few) / bare


def program(folder):
    (folder / "fit.sh").write_text(SCRIPT)
    (path := folder / "program.py").write_text(PROGRAM)
    np.savetxt(folder / "data.csv", np.random.default_rng(0).normal(size=(1_000, 5)), delimiter=",")
    words = ["sh", "fit.sh", "data.csv", "1", "out"]
    ratio = further_pair(path, lambda: subprocess.run(words, cwd=folder, check=True))
    report("Each further pair of a 100 ms program / two bare calls", ratio, "<= 1.15")


def world(folder):
    (path := folder / "world.py").write_text(WORLD)
    file, new = runpy.run_path(str(path)), np.random.default_rng
    n = file["n"]
    ratio = further_pair(path, lambda: file["algorithm"](file["environment"](n, new()), new(), n))
    report("Each further pair in an environment with a 1 ms step / a hand loop", ratio, "<= 1.3")


if __name__ == "__main__":
    run_rows(function, program, world)
