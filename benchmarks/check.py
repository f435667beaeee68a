"""What the auditor itself costs: for each further pair, and for whole commands.

Name rows to run only those, as in `python benchmarks/check.py polars family`. Install
pytest-probability and jax to get theirs.
"""

import importlib.util
import runpy
import sys

import numpy as np
from measuring import REPAUDIT, best_times, command, mean_times, report, run_rows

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


def audit(folder, name, text, *flags):
    """It runs in the folder that holds the file, so that little is copied."""
    (folder / name).write_text(text)
    return command(*REPAUDIT, "check", name, *flags, cwd=folder)


def polars(folder):
    mean = "pl.DataFrame({'x': data}).select(pl.col('x').mean()).item()"
    imports = "import polars as pl" + EXAMPLE
    texts = [EXAMPLE, imports, imports.replace("data.mean()", mean)]
    plain, *times = best_times([audit(folder, f"a{k}.py", t) for k, t in enumerate(texts)], 3)
    for what, ours in zip(("imports polars", "makes a query in each run"), times, strict=True):
        report(f"A trivial audit that {what} ({ours:.2f} s) / without", ours / plain, "<= 2")


def jax(folder):
    if not importlib.util.find_spec("jax"):
        print("jax is not installed, so its rows are left out.")
        return
    in_runs = "import jax.numpy as jnp" + EXAMPLE.replace("data.mean()", "float(jnp.mean(data))")
    once = "import numpy; rng = numpy.random.default_rng(0); algorithm(sample(n, rng), rng)"
    calls = [
        command(sys.executable, "-c", in_runs + once),
        audit(folder, "in_runs.py", in_runs),
        audit(folder, "at_load.py", in_runs + "WEIGHTS = jnp.ones(3)"),
    ]
    bare, *times = best_times(calls, 2)
    for what, ours in zip(("A JAX function", "With an array made at load"), times, strict=True):
        report(f"{what} ({ours:.2f} s) / starting JAX and one call", ours / bare, "<= 4")


def family(folder):
    over = "--over", "p=0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8"
    eight, one = best_times([audit(folder, "a.py", EXAMPLE, *flags) for flags in (over, ())], 3)
    report(f"Eight cheap cases with --over ({eight:.2f} s) / one", eight / one, "<= 1.6")


if __name__ == "__main__":
    run_rows(whole_command, polars, jax, family, each_further_pair)
