"""What a user of a real model pays: in waiting, and in training runs.

Name rows to run only those, as in `python benchmarks/real_models.py fifty_pairs`.
"""

import sys

import numpy as np
import pandas as pd
from measuring import REPAUDIT, command, mean_times, report, run_rows

import repaudit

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


if __name__ == "__main__":
    run_rows(fifty_pairs, further_runs_on_a_table, calls_of_a_slow_algorithm)
