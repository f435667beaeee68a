"""What an audit on a table costs: beside its bare fits, and as the table grows.

Run `python benchmarks/tables.py`, or name one part: `overhead` or `growth`. It takes about eight
minutes, and exits 1 if a target is missed. On a busy machine add `--cpu`, to count the CPU time of
all processes in place of the time on the clock. `overhead --once` takes a minute and a half.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

N, PROBES, PAIRS, FEW_PAIRS = 500, 100, 1_000, 100
ROUNDS = 1 if "--once" in sys.argv else 3
BY_CPU = "--cpu" in sys.argv
clock = time.process_time if BY_CPU else time.perf_counter
FIT_SECONDS = 0.02
MOST_OVERHEAD = 1.1

BOOSTER = """
from sklearn.ensemble import GradientBoostingClassifier
estimator = GradientBoostingClassifier(n_estimators={trees})
"""
LINEAR = """
from sklearn.linear_model import LogisticRegression
estimator = LogisticRegression()
"""
# Python runs this at start-up in the command and in each of its workers.
COUNT_OPENS = """
import os, sys
def note(event, arguments):
    if event == "open" and str(arguments[0]).endswith("table.csv"):
        with open(os.environ["OPENS"], "a") as log:
            print(os.getpid(), file=log)
sys.addaudithook(note)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: float
    """The peak of the largest process."""


def make_table(rows):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 10)).round(5)
    y = np.where(X[:, 0] + X[:, 1] + rng.standard_normal(rows) > 0, "yes", "no")
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def audit(folder, *flags, **environment):
    """The whole command with one worker: start-up, reading, pairs, replay and report."""
    command = [sys.executable, "-m", "repaudit", "check", "model.py", "--data", "table.csv"]
    command += ["--target", "y", "--jobs", "1", "--json", "-", *map(str, flags)]
    # A small process starts it, since a child's peak memory begins at its parent's.
    measured = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)"
    )
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-S", "-c", measured, *command],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    seconds = time.perf_counter() - start
    if done.returncode or json.loads(done.stdout)["guards"]["replay"] != "passed":
        sys.exit(done.stderr)
    cpu_seconds, memory = map(float, done.stderr.split()[-2:])
    return Cost(cpu_seconds if BY_CPU else seconds, memory)


def bare(estimator, table, runs):
    """The mean seconds in `fit`, and in `fit` and `predict` together."""
    rng, fits, both = np.random.default_rng(0), 0.0, 0.0
    for _ in range(runs):
        rows = table.take(rng.choice(len(table), N + PROBES, replace=False))
        X, y = rows.drop(columns="y"), rows["y"]
        model, sample, probes = clone(estimator), (X[:N], y[:N]), X[N:]
        start = clock()
        model.fit(*sample)
        fits += clock() - start
        model.predict(probes)
        both += clock() - start
    return np.array([fits, both]) / runs


def booster_of_20_ms(table):
    """The source of an audit file whose fit takes about that long here, and its estimator."""
    trees = 10
    for _ in range(4):
        source, names = BOOSTER.format(trees=trees), {}
        exec(source, names)
        trees = max(1, round(trees * FIT_SECONDS / bare(names["estimator"], table, 10)[0]))
    return source, names["estimator"]


def overhead(folder):
    table = make_table(5_000)
    table.to_csv(folder / "table.csv", index=False)
    source, estimator = booster_of_20_ms(table)
    (folder / "model.py").write_text(source)
    bares, audits = [bare(estimator, table, PAIRS // 2)], []
    for _ in range(ROUNDS):  # They take turns, since a shared machine's speed drifts.
        audits.append([astuple(audit(folder, "-n", N, "--pairs", k)) for k in (FEW_PAIRS, PAIRS)])
        bares.append(bare(estimator, table, PAIRS // 2))
    fit, run = np.mean(bares, axis=0)
    (few, few_memory), (whole, memory) = np.mean(audits, axis=0)
    further = (whole - few) / (2 * (PAIRS - FEW_PAIRS))
    print(f"a fit takes {1e3 * fit:.1f} ms")
    print(f"start-up and replay take {few - 2 * FEW_PAIRS * further:.1f} s")
    return [
        (f"audit of {PAIRS:,} pairs / bare runs", whole / (2 * PAIRS * run), MOST_OVERHEAD),
        ("each further pair / its bare runs", further / run, MOST_OVERHEAD),
        (f"time, {PAIRS:,} pairs / {FEW_PAIRS}", whole / few, 10),
        (f"peak memory, {PAIRS:,} pairs / {FEW_PAIRS}", memory / few_memory, 10),
    ]


def growth(folder):
    """With n at its default, half the table, so that the fits grow too."""
    (folder / "model.py").write_text(LINEAR)
    (folder / "sitecustomize.py").write_text(COUNT_OPENS)
    log, costs = folder / "opens.log", []
    for rows in (10**5, 10**6):
        make_table(rows).to_csv(folder / "table.csv", index=False)
        log.write_text("")
        costs.append(audit(folder, "--pairs", 4, PYTHONPATH=str(folder), OPENS=str(log)))
    small, large = costs
    opens = len(log.read_text().split())
    assert opens, "the opens went unseen"
    return [
        ("time, 1e6 rows / 1e5 rows", large.seconds / small.seconds, 10),
        ("peak memory, 1e6 rows / 1e5 rows", large.memory / small.memory, 10),
        ("times the file is opened, in all processes", opens, 1),
    ]


def main(names):
    missed = False
    for part in (overhead, growth):
        if names and part.__name__ not in names:
            continue
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
            for what, ratio, most in part(Path(folder)):
                print(f"{what}: {ratio:.3g} (at most {most})")
                missed |= ratio > most
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(set(sys.argv[1:]) - {"--cpu", "--once"}))
