"""How much `AnchoredEstimator` cuts a booster's churn on two real tables, and at what error.

Run `python benchmarks/anchor.py`. Each table is shuffled 20 times, and cut into four separate
parts: one for the anchor, one for each of two retrainings, and the rest to predict.
"""

import numpy as np
from lightgbm import LGBMClassifier
from measuring import report
from statsmodels.datasets import fair, randhie

from repaudit.estimators import AnchoredEstimator

SPLITS, STRENGTHS = 20, (0, 0.3, 0.5, 0.7, 0.9)
HELD_TO_TARGET = 0.7


def booster():
    return LGBMClassifier(n_jobs=1, verbose=-1)


def one_split(X, y, n, rng):
    """For each strength: churn between retrainings, churn from the anchor, and the error rate."""
    old, first, second, held_out = np.split(rng.permutation(len(y)), [n, 2 * n, 3 * n])
    anchor = booster().fit(X[old], y[old])
    before = anchor.predict(X[held_out])
    for strength in STRENGTHS:
        model = AnchoredEstimator(booster(), anchor, strength)
        after = np.array([model.fit(X[k], y[k]).predict(X[held_out]) for k in (first, second)])
        yield np.mean(after[0] != after[1]), np.mean(after != before), np.mean(after != y[held_out])


def measure(name, table, target, n):
    X, y = table.drop(columns=target).to_numpy(), table[target].to_numpy() > 0
    rng = np.random.default_rng(0)
    found = np.array([list(one_split(X, y, n, rng)) for _ in range(SPLITS)])
    means = found.mean(axis=0)
    print(f"{name}, n = {n:,}; the trivial error is {min(y.mean(), 1 - y.mean()):.1%}")
    print("strength   churn   from the anchor   error")
    for strength, (churn, moved, error) in zip(STRENGTHS, means, strict=True):
        print(f"{strength:8}  {churn:6.1%}  {moved:16.1%}  {error:6.2%}")
    ratios = means[STRENGTHS.index(HELD_TO_TARGET)] / means[0]
    report(f"  churn at strength {HELD_TO_TARGET} / churn with no anchor", ratios[0], "<= 0.6")
    report(f"  error at strength {HELD_TO_TARGET} / error with no anchor", ratios[2], "<= 1")


if __name__ == "__main__":
    measure("RAND health insurance: saw a doctor", randhie.load_pandas().data, "mdvis", 4_000)
    measure("Fair's survey: had an affair", fair.load_pandas().data, "affairs", 1_500)
