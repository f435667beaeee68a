"""How often `hunt` finds a planted flaw, and in how many runs beside a uniform grid search.

    python benchmarks/hunt.py [SEEDS [PART-OF-A-NAME]]

Each hunt is the real one, with its default budget and all its guards. Its runs count the search,
the simplification, the confirmation and the replay. The grid is given every advantage: see `grid`.
"""

import statistics
import sys
from dataclasses import replace

import numpy as np
from hunt_flaws import FLAWS, HELD_BACK

from repaudit.studies.hunt import hunt_in
from repaudit.studies.options import open_study

RHO = 0.1
PAIRS_A_POINT = 10


def hunts(flaw, seeds):
    options = {"family": flaw.family, "n": flaw.n, "rho": RHO, "jobs": 1}
    with open_study("hunt", flaw.algorithm, flaw.sample, options) as study:
        return [hunt_in(replace(study, claim=replace(study.claim, seed=s))) for s in range(seeds)]


def grid(flaw, seed):
    """The runs until a grid of 1,000 points, in random order, has 3 of 10 pairs differ at one.

    It is told the right spacing, pays for no confirmation, and is shifted for each new pass.
    """
    rng = np.random.default_rng(seed)
    ((name, (low, high)),) = flaw.family.items()

    def differs(value):
        r = rng.integers(2**62)
        first, second = (
            flaw.algorithm(flaw.sample(flaw.n, rng, **{name: value}), np.random.default_rng(r))
            for _ in range(2)
        )
        return first != second

    runs = 0
    while True:
        shares = (rng.permutation(1_000) + rng.random()) / 1_000
        for value in low + shares * (high - low):
            runs += 2 * PAIRS_A_POINT
            value = round(value) if isinstance(low, int) else value
            if sum(differs(value) for _ in range(PAIRS_A_POINT)) >= 3:
                return runs


def main(seeds="20", only=""):
    print(f"{'flaw':32}{'found':>9}{'mean runs':>11}{'most':>8}{'grid':>9}{'fewer':>8}")
    for heading, flaws in (("tuned on", FLAWS), ("held back", HELD_BACK)):
        print(heading)
        for flaw in (flaw for flaw in flaws if only in f"{heading} {flaw.name}"):
            results = hunts(flaw, int(seeds))
            found = sum(result.verdict == "refuted" for result in results)
            runs = [result.runs for result in results]
            mean = statistics.mean(runs)
            row = f"  {flaw.name:30}{f'{found} of {seeds}':>9}{mean:>11,.0f}{max(runs):>8,}"
            if flaw.narrow:
                by_grid = statistics.mean(grid(flaw, seed) for seed in range(int(seeds)))
                row += f"{by_grid:>9,.0f}{by_grid / mean:>7.0f}x"
            print(row, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
