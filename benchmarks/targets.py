"""Whole commands, each beside the least that its job needs, and the target for that ratio.

Name rows to run only those, as in `python benchmarks/targets.py polars family`. Run it from the
repository's root. Two rows need jax and pytest-probability.
"""

import sys
import time

import numpy as np
import pandas as pd
import tables
from expected_pairs import pytest_probability_runs
from measuring import REPAUDIT, best_times, command, mean_times, report, run_rows, seconds
from sklearn.ensemble import GradientBoostingClassifier
from threadpoolctl import threadpool_limits

import repaudit
from repaudit.stats import exact_outcome

EXAMPLE = """
n = 10_000
rho = 0.1

def sample(n, rng, p=0.5):
    return rng.random(n) < p

def algorithm(data, rng, width=0.12):
    offset = rng.uniform(0, width)
    return offset + width * round((data.mean() - offset) / width)
"""

MODEL = """
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

estimator = make_pipeline(StandardScaler(), RidgeClassifier())
"""

BY_HAND = """
import sys
import numpy as np
import pandas as pd
from sklearn.base import clone

table = pd.read_csv(sys.argv[1])
X, y, differing = table.drop(columns="label"), table["label"], 0
for pair in range(50):
    rows = np.random.default_rng(pair).choice(len(table), 2_500, replace=False)
    first, second = (
        clone(estimator).fit(X.iloc[part], y.iloc[part]).predict(X.iloc[rows[2_000:]])
        for part in (rows[:1_000], rows[1_000:2_000])
    )
    differing += (first != second).any()
"""

SLOW = """
import time

def sample(n, rng):
    return rng.random(n)

def algorithm(data, rng):
    time.sleep(1)
    return (data.mean() + rng.random()) // 1 if data.std() > 0.2 else data.mean()
"""

SLOW_ON_A_TABLE = """
import time

def algorithm(data, rng):
    time.sleep(0.3)
    return (10 * data["x0"].mean() + rng.random()) // 1
"""

BOOSTER = """
from sklearn.ensemble import GradientBoostingClassifier
estimator = GradientBoostingClassifier(n_estimators={trees})
"""

PRINTER = """
n = 100
command = "awk -f print.awk {data}"

def sample(n, rng):
    return rng.normal(size=n)
"""
AWK = "NR > 1 {sum += $1} END {for (k = 0; k < 100000; k++) printf LINE, sin(k) + sum / 1000}"
LINES = {"numbers": (r'"%.6f\n"', 50), "numbers among words": (r'"row %d has %.6f\n", k', 10)}
"""What awk prints in each line, and the pairs of the audit."""


def audit(folder, name, text, *flags):
    """It runs in the folder that holds the file, so that little is copied."""
    (folder / name).write_text(text)
    return command(*REPAUDIT, "check", name, *flags, cwd=folder)


def whole_command(folder):
    (folder / "my_algo.py").write_text(EXAMPLE)
    calls = [
        command(*REPAUDIT, "check", folder / "my_algo.py"),
        command(sys.executable, "-c", "import numpy"),
    ]
    ours, numpy = best_times(calls, 10)
    report(f"The whole command ({ours:.2f} s) / importing numpy", ours / numpy, "<= 10")


def write_table(folder):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(20_000, 10)).round(4)).add_prefix("x")
    table["label"] = (table.sum(axis=1) + 2 * rng.normal(size=len(table)) > 0).astype(int)
    table.to_csv(folder / "rows.csv", index=False)


def fifty_pairs(folder):
    write_table(folder)
    (folder / "model.py").write_text(MODEL)
    (folder / "by_hand.py").write_text(MODEL + BY_HAND)
    flags = ["--data", folder / "rows.csv", "--target", "label", "-n", 1_000, "--pairs", 50]
    calls = [
        command(*REPAUDIT, "check", folder / "model.py", *flags),
        command(sys.executable, folder / "by_hand.py", folder / "rows.csv"),
    ]
    ours, hand = mean_times(calls, 5)
    report(
        f"50 pairs of a scaled ridge classifier ({ours:.2f} s) / a hand loop", ours / hand, "<= 1.0"
    )


def bare_runs(trees, table, runs):
    """The mean seconds in `fit` on 500 rows, and in that and `predict` on 100 together."""
    rng, fits, both = np.random.default_rng(0), 0.0, 0.0
    for _ in range(runs):
        rows = table.take(rng.choice(len(table), 600, replace=False))
        X, y = rows.drop(columns="y"), rows["y"]
        model = GradientBoostingClassifier(n_estimators=trees)
        sample, probes = (X[:500], y[:500]), X[500:]
        start = time.perf_counter()
        model.fit(*sample)
        fits += time.perf_counter() - start
        model.predict(probes)
        both += time.perf_counter() - start
    return np.array([fits, both]) / runs


@threadpool_limits.wrap(1)
def thousand_pairs(folder):
    table, trees = tables.make_table(5_000), 10
    table.to_csv(folder / "table.csv", index=False)
    for _ in range(4):  # As many trees as make a fit take 20 ms.
        trees = max(1, round(trees * 0.02 / bare_runs(trees, table, 10)[0]))
    (folder / "model.py").write_text(BOOSTER.format(trees=trees))
    bares, audits = [bare_runs(trees, table, 500)], []
    for _ in range(3):  # They take turns, since a shared machine's speed drifts.
        audits.append([tables.audit(folder, "-n", 500, "--pairs", k) for k in (100, 1_000)])
        bares.append(bare_runs(trees, table, 500))
    fit, run = np.mean(bares, axis=0)
    (few, few_memory), (many, memory) = np.mean(audits, axis=0)
    what = f"1,000 pairs of {1e3 * fit:.0f} ms fits ({many:.1f} s) / their bare runs"
    report(what, many / 2_000 / run, "<= 1.1")
    report("Each further pair / its bare runs", (many - few) / 1_800 / run, "<= 1.1")
    report("Peak memory, 1,000 pairs / 100", memory / few_memory, "<= 10")


def polars(folder):
    mean = "pl.DataFrame({'x': data}).select(pl.col('x').mean()).item()"
    imports = "import polars as pl" + EXAMPLE
    texts = [EXAMPLE, imports, imports.replace("data.mean()", mean)]
    plain, *times = best_times([audit(folder, f"a{k}.py", t) for k, t in enumerate(texts)], 3)
    for what, ours in zip(("imports polars", "makes a query in each run"), times, strict=True):
        report(f"A trivial audit that {what} ({ours:.2f} s) / without", ours / plain, "<= 2")


def jax(folder):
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


def long_output(folder):
    np.savetxt(folder / "data.csv", np.random.default_rng(0).normal(size=101))
    once = command("awk", "-f", "print.awk", "data.csv", cwd=folder)
    for what, (line, pairs) in LINES.items():
        ours = audit(folder, "a.py", PRINTER, "--tolerance", 0.05, "--pairs", pairs)
        (folder / "print.awk").write_text(AWK.replace("LINE", line))
        whole, bare = seconds(ours), sum(seconds(once) for _ in range(2 * pairs))
        report(f"100,000 lines of {what} ({whole:.1f} s) / bare calls", whole / bare, "<= 2")


def calls_of_a_slow_algorithm(folder):
    (folder / "slow.py").write_text(SLOW)
    result = repaudit.check(folder / "slow.py", n=100_000, rho=0.1)
    assert result.verdict == "certified"
    needed = 2 * result.pairs
    report(f"Calls ({result.runs}) / those that the pairs need", result.runs / needed, "<= 1.15")


def further_runs_on_a_table(folder):
    write_table(folder)
    (folder / "slow.py").write_text(SLOW_ON_A_TABLE)
    result = repaudit.check(folder / "slow.py", data=folder / "rows.csv", n=1_000, pairs=20)
    assert result.verdict == "estimated"
    report("Runs of a slow algorithm beyond its pairs'", result.runs - 2 * result.pairs, "<= 8")


def peer(folder):
    """Our runs on the README's claim, beside those that pytest-probability's gate expects."""
    (folder / "a.py").write_text(EXAMPLE)
    truth = repaudit.check(folder / "a.py", rho=None, pairs=40_000).estimate
    results = [repaudit.check(folder / "a.py", seed=seed) for seed in range(20)]
    of_checks = np.mean([each.runs - 2 * each.pairs for each in results])
    test = exact_outcome(0.1, truth, certify_error=0.025, refute_error=0.025, max_pairs=2_000)
    ours, theirs = 2 * test.expected_pairs, 2 * pytest_probability_runs(0.1, truth, 2_000)
    what = f"Runs at rho = {truth:.3f} ({ours:.0f} + {of_checks:.0f} in checks) / its {theirs:.0f}"
    report(what, (ours + of_checks) / theirs, "none")


if __name__ == "__main__":
    run_rows(
        whole_command,
        fifty_pairs,
        thousand_pairs,
        polars,
        jax,
        family,
        long_output,
        further_runs_on_a_table,
        calls_of_a_slow_algorithm,
        peer,
    )
