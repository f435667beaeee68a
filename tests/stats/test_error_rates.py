"""The error rates, summed over every path. Nothing here is random."""

from collections import Counter
from copy import deepcopy

import pytest

from repaudit.stats import SequentialTest, detectable_rate, exact_outcome, pairs_to_settle
from repaudit.stats.exact import stopping_points

ERRORS = {"certify_error": 0.025, "refute_error": 0.025}


@pytest.mark.parametrize("confidence", [0.9, 0.95, 0.999])
@pytest.mark.parametrize("rho", [0.02, 0.1, 0.3, 0.5, 0.9])
def test_neither_verdict_is_wrong_more_often_than_promised(rho, confidence):
    error = (1 - confidence) / 2
    endings = stopping_points(rho, error, error, round(200 / rho))
    for share in (0, 0.001, 0.02, 0.2, 1):
        above, below = rho + share * (1 - rho), rho * (1 - share)
        assert endings["certified"].chances(above).sum() <= error
        assert endings["refuted"].chances(below).sum() <= error
        assert sum(x.chances(above).sum() for x in endings.values()) == pytest.approx(1, abs=1e-9)


def test_a_regression_test_raises_a_false_alarm_less_than_once_in_a_million():
    outcome = exact_outcome(0.1, 0.1, certify_error=0.025, refute_error=1e-6, max_pairs=20_000)
    assert 1e-7 < outcome.refuted <= 1e-6


@pytest.mark.parametrize(("rho", "truth"), [(0.3, 0.3), (0.2, 0.05), (0.8, 0.95)])
def test_the_pass_agrees_with_the_test_itself(rho, truth):
    errors, budget = {"certify_error": 0.1, "refute_error": 0.05}, 40
    live, ends, expected = {0: (SequentialTest(rho, **errors), 1.0)}, Counter(), 0.0
    for _ in range(budget):
        following = {}
        for count, (before, chance) in live.items():
            expected += chance
            for score, step in ((0, 1 - truth), (1, truth)):
                test = deepcopy(before)
                test.add([score])
                if test.decision:
                    ends[test.decision] += chance * step
                else:
                    so_far = following.get(count + score, (None, 0))[1]
                    following[count + score] = test, so_far + chance * step
        live = following
    outcome = exact_outcome(rho, truth, max_pairs=budget, **errors)
    assert outcome.certified == pytest.approx(ends["certified"], rel=1e-9)
    assert outcome.refuted == pytest.approx(ends["refuted"], rel=1e-9)
    assert outcome.expected_pairs == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("rho", "most"), [(0.1, (45, 258, 103)), (0.05, (91, 537, 223)), (0.01, (465, 2772, 1181))]
)
def test_expected_pairs(rho, most):
    for truth, limit in zip((0, rho / 2, 2 * rho), most, strict=True):
        outcome = exact_outcome(rho, truth, max_pairs=round(200 / rho), **ERRORS)
        assert round(outcome.expected_pairs) <= limit


@pytest.mark.parametrize(
    ("rho", "budget", "slack"),
    [(0.1, 2000, 0.999), (0.5, 60, 0.999), (0.002, 100_000, 0.96), (1e-4, 5000, 0.96)],
)
@pytest.mark.parametrize("refute_error", [0.025, 1e-6])
def test_the_detectable_rate_is_caught_and_a_smaller_one_is_not(rho, budget, slack, refute_error):
    rate = detectable_rate(rho, certify_error=0.025, refute_error=refute_error, max_pairs=budget)
    refuted = stopping_points(rho, 0.025, refute_error, budget)["refuted"]
    assert refuted.chances(rate).sum() >= 0.9 > refuted.chances(rate * slack).sum()


def test_a_budget_too_small_to_refute_detects_nothing():
    assert detectable_rate(0.5, max_pairs=3, **ERRORS) is None


@pytest.mark.parametrize("count", [0, 5, 7, 15, 20])
def test_pairs_to_settle_is_within_a_third_of_the_expected_pairs(count):
    guess = pairs_to_settle({0: 100 - count, 1: count}, 0.1, error=0.025)
    outcome = exact_outcome(0.1, count / 100, max_pairs=5000, **ERRORS)
    assert guess == pytest.approx(outcome.expected_pairs, rel=1 / 3)


@pytest.mark.parametrize("tally", [{}, {0: 900, 1: 100}, {0: 8999, 1: 1001}])
def test_pairs_to_settle_declines_to_guess(tally):
    assert pairs_to_settle(tally, 0.1, error=0.025) is None
