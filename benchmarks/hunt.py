"""How often `hunt` finds a planted flaw, and in how many runs beside a uniform grid search.

    python benchmarks/hunt.py [SEEDS [PART-OF-A-NAME]]

Each hunt is the real one, with its default budget and all its guards. Its runs count the search,
the simplification, the confirmation and the replay. The grid is given every advantage: see `grid`.
Then come fixed thresholds on a simplex, the rate at which a true claim is refuted, and `sweep`
beside an exact law.
"""

import statistics
import sys
from bisect import bisect_left
from dataclasses import replace
from functools import partial

import numpy as np
from hunt_flaws import FLAWS, HELD_BACK, coin_mean, rounded
from scipy.stats import binom

from repaudit.commands.hunt.run import hunt_in
from repaudit.commands.sweep.run import sweep_in
from repaudit.families import Simplex
from repaudit.studies.options import open_study

RHO = 0.1
PAIRS_A_POINT = 10


def hunts(flaw, seeds):
    options = {"family": flaw.family, "n": flaw.n, "rho": RHO, "jobs": 1}
    with open_study("hunt", flaw.algorithm, flaw.sample, options) as study:
        return [
            hunt_in(replace(study, request=replace(study.request, seed=s))) for s in range(seeds)
        ]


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


def simplices(seeds):
    """Heavy hitters with a fixed threshold. Each seed has a threshold and an n of its own.

    The target is 19 of 20 within 2,000 runs, those of the confirmation and the guards included.
    """

    def sample(n, rng, p):
        return rng.multinomial(n, p) / n

    def algorithm(shares, threshold=0.1):
        return set(np.flatnonzero(shares >= threshold).tolist())

    for k in (5, 100):
        rng, results = np.random.default_rng(k), []
        options = {"family": {"p": Simplex(k)}, "rho": RHO, "jobs": 1}
        with open_study("hunt", algorithm, sample, options) as study:
            for seed in range(seeds):
                threshold, n = 0.9 * 300 ** -rng.random(), int(10 ** rng.uniform(3, 8))
                own = {"seed": seed, "n": n, "parameters": {"threshold": threshold}}
                results.append(hunt_in(replace(study, request=replace(study.request, **own))))
        found = sum(result.verdict == "refuted" and result.runs <= 2_000 for result in results)
        runs = [result.runs for result in results]
        print(
            f"a fixed threshold on Simplex({k}): refuted within 2,000 runs in {found} of {seeds}; "
            f"mean {statistics.mean(runs):,.0f} runs, most {max(runs):,}; at most "
            f"{max(len(set(result.parameters['p'])) for result in results)} different numbers"
        )


def false_refutations(hunts, space):
    """Whole hunts, in this process and so with no replay, of a rho that equals the claim."""
    options = {"family": {"p": space}, "n": 1, "rho": 0.5, "replay": False}

    def sample(n, rng, p=0.5):
        return rng.random()

    def algorithm(noise, rng):
        return noise if rng.random() < 0.5 else 0

    with open_study("hunt", algorithm, sample, options, in_place=True) as study:
        claims = (replace(study.request, seed=seed) for seed in range(hunts))
        count = sum(hunt_in(replace(study, request=claim)).verdict == "refuted" for claim in claims)
    print(f"a claim that is just true on {space}: refuted in {count} of {hunts}; 2.5% is allowed")


def sweeps(seeds):
    """The rounded mean of a fair coin, whose rho is E min(1, |X - X'| / (n width))."""

    def exact(n):
        gaps = np.arange(-n, n + 1)
        return binom.pmf(gaps + n, 2 * n, 0.5) @ np.minimum(1, abs(gaps) / (n * 0.1))

    needed = bisect_left(range(10**5), True, 1, key=lambda n: exact(n) <= RHO)
    sizes, options = [300, 1_000, 3_000, 10_000, 30_000], {"rho": RHO, "replay": False}
    algorithm = partial(rounded, width=0.1)
    with open_study("sweep", algorithm, coin_mean, options, in_place=True) as study:
        claims = (replace(study.request, seed=seed) for seed in range(seeds))
        results = [sweep_in(replace(study, request=claim), {"n": sizes}) for claim in claims]
    exponents, ratios = [r.exponent for r in results], [r.n_needed / needed for r in results]
    print(
        f"sweeps of the rounded mean: exponent {min(exponents):.2f} to {max(exponents):.2f}, "
        f"n_needed {min(ratios):.2f} to {max(ratios):.2f} times the exact {needed:,}, "
        f"and within 25% in {sum(abs(ratio - 1) <= 0.25 for ratio in ratios)} of {seeds}"
    )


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
    if only in "simplex":
        simplices(int(seeds))
    if only in "true claim":
        for space in ((0.0, 1.0), Simplex(5)):
            false_refutations(5 * int(seeds), space)
    if only in "sweeps":
        sweeps(int(seeds))


if __name__ == "__main__":
    main(*sys.argv[1:])
