"""How often each way of resampling one table covers the true rho, over many simulated tables.

The algorithm asks whether the mean of n standard normal values is above a threshold. It says yes
with a known chance p, so its true rho is 2 p (1 - p). Each table gets a 95% Clopper-Pearson
interval from its pairs, as if they were independent. They are so only under blocks, which is why
repaudit certifies from blocks alone.

Run with `python benchmarks/coverage.py`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from repaudit.tables import load_table, plan_resampling

N = 50
TRUE_RHO = 0.15
CLAIM = 0.1  # false, so every certificate is a false one
MOST_PAIRS = 200
TABLES = 600
THRESHOLD = stats.norm.isf((1 - np.sqrt(1 - 2 * TRUE_RHO)) / 2) / np.sqrt(N)


@dataclass(frozen=True)
class Coverage:
    """Shares of the simulated tables, but for `pairs`, which is for each table."""

    pairs: int
    estimate: float
    covered: float
    too_high: float
    falsely_certified: float


def count_disagreements(mode, rows, rng):
    """Draw one table and audit it: the number of pairs that differ, and the number of pairs."""
    values = rng.standard_normal(rows)
    plan = plan_resampling(
        load_table(pd.DataFrame({"x": values})),
        mode=mode,
        n=N,
        probes=0,
        pairs_needed=None,
        pairs_wanted=MOST_PAIRS,
        order=rng,
    )
    pairs = min(MOST_PAIRS, plan.capacity or MOST_PAIRS)
    samples = np.array([plan.rows(pair, rng)[:2] for pair in range(pairs)])
    decisions = values[samples].mean(axis=2) > THRESHOLD
    return int((decisions[:, 0] != decisions[:, 1]).sum()), pairs


def simulate(mode, rows, tables, rng):
    """Audit many tables of this many rows."""
    differ, pairs = np.transpose([count_disagreements(mode, rows, rng) for _ in range(tables)])
    low = np.where(differ > 0, stats.beta.ppf(0.025, differ, pairs - differ + 1), 0)
    high = np.where(differ < pairs, stats.beta.ppf(0.975, differ + 1, pairs - differ), 1)
    return Coverage(
        pairs=int(pairs[0]),
        estimate=np.mean(differ / pairs),
        covered=np.mean((low <= TRUE_RHO) & (high >= TRUE_RHO)),
        too_high=np.mean(low > TRUE_RHO),
        falsely_certified=np.mean(high <= CLAIM),
    )


def main():
    rng = np.random.default_rng(0)
    print(f"n = {N}, true rho = {TRUE_RHO}, {TABLES} tables for each line\n")
    print(
        "| Rows | Mode | Pairs | Mean estimate | Interval covers the truth "
        f"| Lies above it | Would certify rho <= {CLAIM} |"
    )
    print("|---" * 7 + "|")
    for rows in (2 * N, 20 * N, 2 * N * MOST_PAIRS):
        for mode in ("blocks", "halves", "bootstrap"):
            found = simulate(mode, rows, TABLES, rng)
            print(
                f"| {rows:,} | {mode} | {found.pairs} | {found.estimate:.3f} | {found.covered:.1%} "
                f"| {found.too_high:.1%} | {found.falsely_certified:.1%} |"
            )


if __name__ == "__main__":
    main()
