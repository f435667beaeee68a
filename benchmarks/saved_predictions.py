"""`repaudit churn`: how often its interval covers, and its time and memory beside pandas.

Run with `python benchmarks/saved_predictions.py`, or add `coverage`, `pooling` or `speed`.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from sklearn.tree import DecisionTreeClassifier

from repaudit.commands.churn.summary import interval
from repaudit.record.predictions import Predictions, SavedModel, pairs_of
from repaudit.stats.intervals import jackknife_interval

FITS, TRIALS, SAMPLE, PROBES = 2_000, 4_000, 200, 2_000
FILES, ROWS, REPEATS = 20, 1_000_000, 3


def population(rows, width, rng):
    x = rng.standard_normal((rows, width))
    return x, x.sum(axis=1) / width**0.5 + rng.standard_normal(rows) / 2 > 0


def linear(x, y, probes):
    weights = np.linalg.lstsq(np.c_[x, np.ones(len(x))], 2.0 * y - 1, rcond=None)[0]
    return probes @ weights[:-1] + weights[-1] > 0


def tree(x, y, probes):
    return DecisionTreeClassifier(random_state=0).fit(x, y).predict(probes)


def changed_rows(fit, width, rng):
    """For each two of many fits, on how many of the same probe rows they differ."""
    probes = population(PROBES, width, rng)[0]
    fits = np.array([fit(*population(SAMPLE, width, rng), probes) for _ in range(FITS)], float)
    one_way = fits @ (1 - fits).T
    return one_way + one_way.T


def covered(changed, count, has_baseline, rng):
    """The share of the intervals that hold the mean of all the fits, from `count` of them."""
    model, pairs = SavedModel(name="", sha256=""), pairs_of(count, has_baseline=has_baseline)
    of_all, found = changed.sum() / (FITS * (FITS - 1)), []
    for _ in range(TRIALS):
        drawn = rng.choice(FITS, count + 1, replace=False)
        section = Predictions(
            form="labels",
            rows=PROBES,
            models=[model] * count,
            baseline=model if has_baseline else None,
            changed=[changed[drawn[a], drawn[b]] for a, b in pairs],
        )
        truth = changed[drawn[-1]].sum() / (FITS - 1) if has_baseline else of_all
        if ends := interval(section, 0.05)[1]:
            found.append(ends[0] <= truth / PROBES <= ends[1])
    return np.mean(found)


def coverage():
    rng, counts = np.random.default_rng(0), (4, 5, 10, 20)
    print(f"{'Covered, from this many models':<42}", *(f"{count:6}" for count in counts))
    for fit, width in ((linear, 1), (linear, 10), (tree, 10)):
        changed = changed_rows(fit, width, rng)
        for has_baseline in (False, True):
            name = f"{fit.__name__}, d = {width}" + ", against a baseline" * has_baseline
            shares = (f"{covered(changed, count, has_baseline, rng):6.1%}" for count in counts)
            print(f"{name:<42}", *shares, flush=True)


def pooling(rounds=30, trials=400, rows=60_000):
    """Why `compare` does not pool its fits: to meet, they must all share one set of probe rows."""

    def all_pairs(fits):
        """The mean churn, and the same with each fit left out."""
        count, votes = len(fits), fits.sum(axis=0)
        own = np.where(fits, count - votes, votes).mean(axis=1)
        left_out = (own.sum() - 2 * own) / ((count - 1) * (count - 2))
        return own.sum() / (count * (count - 1)), left_out

    rng, sizes = np.random.default_rng(0), (1_000, 3_000, 10_000)
    print("Pooled fits on shared probe rows: variance over that of rounds, and coverage")
    print(f"{'':<16}", *(f"{size:14,}" for size in sizes))
    for fit, width in ((linear, 1), (linear, 10), (tree, 10)):
        probes = population(rows, width, rng)[0].astype("float32")
        every = np.array([fit(*population(SAMPLE, width, rng), probes) for _ in range(1_000)])
        chance = every.mean(axis=0)
        truth, apart, pooled = np.mean(2 * chance * (1 - chance)), [], {size: [] for size in sizes}
        for _ in range(trials):
            fits = every[rng.integers(len(every), size=2 * rounds)]
            own_probes = rng.integers(rows, size=(rounds, sizes[0]))
            apart.append(np.take_along_axis(fits[::2] != fits[1::2], own_probes, 1).mean())
            for size, found in pooled.items():
                mean, left_out = all_pairs(fits[:, rng.integers(rows, size=size)])
                low, high = jackknife_interval(mean, left_out, error=0.05)
                found.append((mean, low <= truth <= high))
        both = (np.transpose(found) for found in pooled.values())
        cells = (f"{means.var() / np.var(apart):7.2f}{held.mean():7.0%}" for means, held in both)
        print(f"{f'{fit.__name__}, d = {width}':<16}", *cells, flush=True)


def cost(code, *arguments):
    """The least seconds that a whole command takes, and its most memory in MB."""
    peak = "import re; print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    command, seconds = [sys.executable, "-c", f"import sys\n{code}\n{peak}", *arguments], []
    for _ in range(REPEATS):
        began = time.perf_counter()
        done = subprocess.run(command, check=True, capture_output=True, text=True)
        seconds.append(time.perf_counter() - began)
    return min(seconds), int(done.stdout.split()[-1]) / 1_000


def speed():
    rng = np.random.default_rng(0)
    score, ids = rng.standard_normal(ROWS), {"id": np.arange(ROWS)}
    tables = {
        "labels": (lambda x: {"label": (x > 0).astype(int)}, []),
        "labels with a key": (lambda x: ids | {"label": (x > 0).astype(int)}, ["--key", "id"]),
        "words with a key": (
            lambda x: ids | {"label": np.where(x > 0, "keep", "drop")},
            ["--key", "id"],
        ),
        "probabilities with a key": (
            lambda x: ids | {"p": 1 / (1 + np.exp(-x))},
            ["--key", "id", "--tolerance", "0.1"],
        ),
    }
    ours = "from repaudit.cli import run\nassert run(['churn', *sys.argv[1:]]) == 0"
    theirs = "import pandas\nframes = [pandas.read_csv(file) for file in sys.argv[1:]]"
    print(f"{FILES} files of {ROWS:,} rows: seconds, pandas', ratio; MB for 5, 10 and 20 files")
    for name, (columns, flags) in tables.items():
        with tempfile.TemporaryDirectory() as folder:
            files = [str(Path(folder, f"{k}.csv")) for k in range(FILES)]
            for file in files:
                write(columns(score + rng.standard_normal(ROWS) / 10), file)
            costs = [cost(ours, *files[:count], *flags) for count in (5, 10, FILES)]
            seconds, floor = costs[-1][0], cost(theirs, *files)[0]
        memory = (f"{each[1]:6.0f}" for each in costs)
        print(f"{name:<26}{seconds:6.2f}{floor:6.2f}{seconds / floor:6.2f}", *memory, flush=True)


def write(columns, file):
    """As pandas would, in a tenth of the time."""
    with open(file, "wb") as stream:
        stream.write(f"{','.join(columns)}\n".encode())
        options = csv.WriteOptions(include_header=False, quoting_style="none")
        csv.write_csv(pa.table(columns), stream, options)


if __name__ == "__main__":
    for part in (coverage, pooling, speed):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
