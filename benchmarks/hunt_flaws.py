"""Algorithms that claim rho <= 0.1, and meet it on all but a part of their family."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st


class Flaw(NamedTuple):
    name: str
    algorithm: Callable
    sample: Callable
    family: dict
    n: int
    narrow: bool = False
    """Whether it is bad on about 0.1% of one range, and so is set beside a grid search."""


def rounded(value, rng, width):
    """Sound rounding, to a grid with a shared random offset."""
    offset = rng.uniform(0, width)
    return offset + width * round((value - offset) / width)


def coin_mean(n, rng, p=0.5):
    return rng.binomial(n, p) / n


def normal_mean(n, rng, mean=0.0, sd=1.0):
    return rng.normal(mean, sd / n**0.5)


def fixed_grid(mean, rng):
    return round(mean, 1)


def fixed_threshold(mean, rng):
    return mean > 0.3719


def threshold_among_sound_cells(mean, rng):
    return rounded(mean, rng, 0.1), mean > 0.6283


def threshold_with_little_jitter(mean, rng):
    return mean > 0.8137 + 0.001 * rng.random()


def scaled_mean(n, rng, a=0.5, b=0.5, c=0.5):
    return rng.normal(0, (1 + 12 * (a * b * (1 - c)) ** 6) / n**0.5)


def width_for_unit_noise(mean, rng):
    return rounded(mean, rng, 0.5)


def symbol_counts(n, rng, symbols=4, spread=0.0):
    masses = np.linspace(1 - spread, 1 + spread, symbols)
    return rng.multinomial(n, masses / masses.sum()) / n


def heavy_hitters(shares, rng):
    """One random threshold, in a band that is too narrow when many masses lie in it."""
    return set(np.flatnonzero(shares > rng.uniform(0.028, 0.042)).tolist())


def with_rare_symbol(n, rng, rare=0.1):
    return rng.multinomial(n, [rare, (1 - rare) / 2, (1 - rare) / 2]) / n


def one_draw_for_each_symbol_seen(shares, rng):
    estimates = [rounded(share, rng, 0.2) for share in shares if share > 0]
    return estimates[-1]


def two_means(n, rng, first=0.3, second=0.7):
    return rng.binomial(n, [first, second]) / n


def better_arm(means, rng):
    return int(np.argmax(means))


def shaped_mean(n, rng, shape="normal", tail=3.0):
    draw = {"normal": rng.normal, "uniform": rng.uniform, "laplace": rng.laplace}.get(shape)
    return (draw(size=n) if draw else rng.standard_t(tail, n)).mean()


def width_for_light_tails(mean, rng):
    return rounded(mean, rng, 2.5)


def weighted_counts(n, rng, weights=(1,)):
    return rng.multinomial(n, np.divide(weights, sum(weights)))


def most_common(counts, rng):
    return int(np.argmax(counts))


def hash_table_load(n, rng, keys=10):
    return keys + rng.normal(0, 0.2)


def resizes_at_a_fixed_load(load, rng):
    return load > 768


def gated_mean(n, rng, gate=0.0, p=0.5, mode="a"):
    return rng.binomial(n, p) / n, gate > 0.7 and mode == "c"


def threshold_on_one_path(data, rng):
    mean, on_path = data
    return mean > (0.41 if on_path else rng.random())


def poisson_rate(n, rng, rate=1.0):
    return rng.poisson(rate * n) / n


def rounds_the_logarithm(rate, rng):
    return rounded(np.log(rate + 1e-4), rng, 1.5)


def trimmed_mean(n, rng, outliers=0.0, size=1.0):
    return (rng.normal(0, n**0.5) + size * rng.binomial(n, outliers)) / n


def mixture_median(n, rng, weight=0.2, gap=1.0):
    upper = rng.binomial(n, weight) > n / 2
    return gap * upper + rng.normal(0, n**-0.5)


UNIT = (0.0, 1.0)
SHAPES = ["normal", "uniform", "laplace", "student"]

FLAWS = [
    Flaw("fixed grid", fixed_grid, coin_mean, {"p": UNIT}, 10_000),
    Flaw("fixed threshold", fixed_threshold, coin_mean, {"p": UNIT}, 2_500_000, narrow=True),
    Flaw(
        "threshold among sound cells",
        *(threshold_among_sound_cells, coin_mean, {"p": UNIT}, 2_500_000),
        narrow=True,
    ),
    Flaw(
        "one corner of three",
        *(width_for_unit_noise, scaled_mean, dict.fromkeys("abc", UNIT), 10_000),
    ),
    Flaw(
        "heavy hitters, spread masses",
        *(heavy_hitters, symbol_counts, {"symbols": (2, 22), "spread": UNIT}, 40_000),
    ),
    Flaw(
        "out of step on a rare symbol",
        *(one_draw_for_each_symbol_seen, with_rare_symbol, {"rare": (0.0, 0.5)}, 100_000),
    ),
    Flaw(
        "tie of two arms", better_arm, two_means, {"first": (0.0, 0.6), "second": (0.3, 1.0)}, 10**6
    ),
    Flaw(
        "heavy tails in one choice",
        *(width_for_light_tails, shaped_mean, {"shape": SHAPES, "tail": (1.2, 30.0)}, 500),
    ),
    Flaw(
        "tie in a list (a strategy)",
        most_common,
        weighted_counts,
        {"weights": st.lists(st.integers(1, 1_000), min_size=1, max_size=8)},
        10**8,
    ),
    Flaw(
        "threshold on one code path",
        threshold_on_one_path,
        gated_mean,
        {"gate": UNIT, "p": UNIT, "mode": ["a", "b", "c"]},
        10**6,
    ),
]

# These were written with the others, and played no part in tuning the search.
HELD_BACK = [
    Flaw(
        "threshold with little jitter",
        *(threshold_with_little_jitter, coin_mean, {"p": UNIT}, 2_500_000),
        narrow=True,
    ),
    Flaw(
        "one integer in a thousand",
        *(resizes_at_a_fixed_load, hash_table_load, {"keys": (1, 1_000)}, 100),
        narrow=True,
    ),
    Flaw("small rates", rounds_the_logarithm, poisson_rate, {"rate": (0.0, 100.0)}, 10_000),
    Flaw(
        "rare large outliers",
        *(width_for_unit_noise, trimmed_mean, {"outliers": (0.0, 0.02), "size": (0.0, 60.0)}),
        10_000,
    ),
    Flaw(
        "median between two modes",
        *(width_for_unit_noise, mixture_median, {"weight": (0.0, 0.83), "gap": (0.0, 2.0)}, 10**6),
    ),
]
