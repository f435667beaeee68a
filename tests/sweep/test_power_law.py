"""The fit, on counts whose law is known."""

import numpy as np
import pytest
from scipy.stats import binom

from repaudit.commands.sweep.power_law import fit_law
from repaudit.record.sections import Point
from repaudit.stats import clopper_pearson

SIZES = (100, 1_000, 10_000, 100_000)


def fit(counts, target=0.1, sizes=SIZES, pairs=1_000, **options):
    points = []
    for n, count in zip(sizes, counts, strict=False):
        low, high = clopper_pearson(round(count), pairs, low_error=0.025, high_error=0.025)
        figures = {"disagreements": count, "estimate": count / pairs, "low": low, "high": high}
        points.append(Point(parameters={}, n=n, pairs=pairs, loss=None, **figures))
    return fit_law(points, target, 0.95, **options)


EXACT = [4_000 / n**0.5 for n in SIZES]


@pytest.mark.parametrize(("target", "needed"), [(0.1, 1_600), (0.001, 16_000_000), (0.8, 25)])
def test_an_exact_law_is_recovered_and_an_extrapolation_is_marked(target, needed):
    law, exponent, n_needed, _ = fit(EXACT, target)
    assert (exponent, n_needed) == (pytest.approx(-0.5), needed)
    assert law.n_low < needed < law.n_high and law.exponent_low < -0.5 < law.exponent_high
    assert (law.trend, law.fits, law.extrapolated) == ("falling", True, target != 0.1)


def test_the_order_of_the_points_does_not_matter():
    assert fit(EXACT[::-1], sizes=SIZES[::-1]) == fit(EXACT)


def test_a_zero_count_steepens_the_fit():
    assert fit([40, 13, 4, 0]).exponent < fit([40, 13, 4]).exponent - 0.01


def test_points_near_one_are_left_out():
    law, exponent, _, _ = fit([1_000, 930, 400, 126.49], sizes=(1, 10, 100, 1_000))
    assert (law.fitted, exponent) == ([100, 1_000], pytest.approx(-0.5, abs=1e-4))


@pytest.mark.parametrize(
    ("counts", "trend", "enough"),
    [
        ([300], "one-point", None),
        ([0, 0, 0], "all-agree", 100),
        ([1_000, 1_000, 1_000], "saturated", None),
        ([1_000, 990, 700, 300], "saturated", None),
        ([300, 0, 0], "too-fast", 1_000),
        ([1_000, 1_000, 0, 0], "too-fast", 10_000),
        ([0, 0, 30], "not-falling", 100),
    ],
)
def test_no_law_is_given_where_none_can_be_told(counts, trend, enough):
    law, exponent, n_needed, _ = fit(counts)
    assert (law.trend, law.n_enough, exponent, n_needed) == (trend, enough, None, None)


@pytest.mark.parametrize(
    "counts", [[505, 490, 500, 495], [100, 200, 400, 800], [990, 300, 310, 300]]
)
def test_no_n_is_promised_where_rho_is_not_falling(counts):
    law, exponent, n_needed, _ = fit(counts)
    assert (law.trend, n_needed) == ("not-falling", None) and exponent > -0.01


def test_a_plateau_is_never_extrapolated():
    law, _, n_needed, _ = fit([550, 200, 200, 200])
    assert (law.fits, n_needed) == (False, None)
    assert 100 < fit([550, 200, 200, 200], 0.3).n_needed < 1_000


def test_points_from_the_same_rows_get_no_interval():
    law, exponent, n_needed, _ = fit(EXACT, independent=False)
    assert (law.exponent_low, law.n_low, n_needed) == (None, None, 1_600) and exponent < 0


@pytest.mark.slow
def test_both_intervals_cover():
    """At their nominal 95%, each assertion fails by chance less than once in a million."""
    rng, trials = np.random.default_rng(0), 250
    laws = [fit(rng.binomial(1_000, np.divide(EXACT, 1_000)).tolist()).law for _ in range(trials)]
    allowed = binom.isf(1e-6, trials, 0.05)
    assert sum(not law.exponent_low <= -0.5 <= law.exponent_high for law in laws) <= allowed
    assert sum(law.fits and not law.n_low <= 1_600 <= law.n_high for law in laws) <= allowed
