import math
from collections import Counter

import numpy as np
import pytest
from scipy.stats import binom
from statsmodels.stats.proportion import proportion_confint

from repaudit.errors import RepauditError
from repaudit.stats import betting_interval, clopper_pearson, mean_interval, median_interval
from repaudit.stats.wealth import ABOVE, BELOW, scores_and_counts

ERRORS = {"low_error": 0.025, "high_error": 0.025}


@pytest.mark.parametrize("pairs", [1, 7, 1000, 10**6])
@pytest.mark.parametrize("alpha", [0.05, 1e-6])
def test_clopper_pearson_matches_statsmodels(pairs, alpha):
    for count in {0, 1, pairs // 3, pairs}:
        ours = clopper_pearson(count, pairs, low_error=alpha / 2, high_error=alpha / 2)
        assert ours == pytest.approx(proportion_confint(count, pairs, alpha, "beta"), rel=1e-8)


@pytest.mark.parametrize(
    "interval",
    [clopper_pearson, lambda k, n, **errors: betting_interval({1: k, 0: n - k}, **errors)],
)
def test_each_end_misses_no_more_than_its_own_error(interval):
    counts = np.arange(61)
    low, high = np.transpose([interval(k, 60, low_error=0.01, high_error=0.05) for k in counts])
    truths = np.concatenate([low[1:] - 1e-9, high[:-1] + 1e-9]).clip(0, 1)[:, None]  # worst cases
    chances = binom.pmf(counts, 60, truths)
    assert (chances * (low > truths)).sum(axis=1).max() <= 0.01
    assert (chances * (high < truths)).sum(axis=1).max() <= 0.05


@pytest.mark.parametrize("counts", [(-1, 5), (6, 5), (1.5, 5), (math.nan, 5)])
def test_clopper_pearson_refuses_bad_counts(counts):
    with pytest.raises(RepauditError, match="whole counts"):
        clopper_pearson(*counts, **ERRORS)


@pytest.mark.parametrize("tally", [{0: 244, 1: 12}, {0: 10**10, 1: 30}, {0.25: 9, 0.5: 40, 1: 3}])
def test_the_ends_are_the_roots_rounded_outwards(tally):
    low, high = betting_interval(tally, low_error=1e-18, high_error=0.025)
    arrays = scores_and_counts(tally)
    assert BELOW.rejects(*arrays, high, 0.025)
    assert not BELOW.rejects(*arrays, high * (1 - 1e-8), 0.025)
    assert ABOVE.rejects(*arrays, low, 1e-18)
    assert not ABOVE.rejects(*arrays, low * (1 + 1e-8), 1e-18)


def test_an_end_never_crosses_a_decided_claim():
    tally = {0: 244, 1: 12}
    low, high = betting_interval(tally, **ERRORS)
    just_inside = math.nextafter(high, 0), math.nextafter(low, 1)
    assert betting_interval(tally, rho=just_inside[0], **ERRORS)[1] == just_inside[0]
    assert betting_interval(tally, rho=just_inside[1], **ERRORS)[0] == just_inside[1]
    assert betting_interval(tally, rho=0.05, **ERRORS) == (low, high)


def test_no_evidence_rules_nothing_out():
    assert betting_interval({}, **ERRORS) == clopper_pearson(0, 0, **ERRORS) == (0, 1)
    assert mean_interval([], error=0.05) == (0, 1)
    assert median_interval([], error=0.05) == median_interval([3, 4], error=0.05) == (0, math.inf)
    assert betting_interval({0: 50}, **ERRORS)[0] == 0
    assert betting_interval({1: 50}, **ERRORS)[1] == 1


@pytest.mark.parametrize("shape", [(1, 200), (2, 2), (50, 1)])
def test_binning_only_widens_the_interval_of_a_mean_and_not_by_much(shape):
    values = np.random.default_rng(0).beta(*shape, 300)
    low, high = mean_interval(values, error=0.05)
    exact_low, exact_high = betting_interval(Counter(values.tolist()), **ERRORS)
    assert exact_low * 0.997 <= low <= exact_low < values.mean() < exact_high <= high
    assert high <= exact_high * 1.003


def test_the_median_is_covered_at_all_times_at_once():
    # With n values, the low end passes the median when at most `rank` of them lie below it.
    alive = np.ones(1)
    for size in range(1, 301):
        alive = np.convolve(alive, [0.5, 0.5])
        low, high = median_interval(np.arange(1, size + 1), error=0.05)
        alive[: int(low)] = 0
        assert high == (size + 1 - low if low else math.inf)
    assert 0.01 < 1 - alive.sum() <= 0.025


def test_a_median_allows_ties_and_infinite_distances():
    assert median_interval([0] * 90 + [math.inf] * 10, error=0.05) == (0, 0)


@pytest.mark.parametrize("interval", [mean_interval, median_interval])
@pytest.mark.parametrize("value", [-1, math.nan])
def test_bad_values_are_refused(interval, value):
    with pytest.raises(RepauditError):
        interval([0.5, value], error=0.05)
