import math
import pickle
import subprocess
import sys
from copy import deepcopy
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from repaudit.errors import RepauditError
from repaudit.stats import SequentialTest, betting_interval
from repaudit.stats.wealth import ABOVE, BELOW

ERRORS = {"certify_error": 0.025, "refute_error": 0.025}
HALVINGS = [Fraction(1, 2**k) for k in range(1, 10)]
BELOW_BETS = [1, Fraction(3, 4), *HALVINGS], [270, 240, 250, 140, 55, 22, 10, 5, 4, 2, 2]
ABOVE_BETS = [64, 16, 4, 2, 1, *HALVINGS], [70, 100, 170, 170, 210, 160, 70, 25, 10, 5, 4, 2, 2, 2]


def stop_in_exact_arithmetic(scores, rho):
    (c, below), (g, above) = BELOW_BETS, ABOVE_BETS
    for pairs, x in enumerate(map(Fraction, scores), 1):
        below = [w * (1 - s + s * (1 - x) / (1 - rho)) for w, s in zip(below, c, strict=True)]
        above = [w * (1 + s * x) / (1 + s * rho) for w, s in zip(above, g, strict=True)]
        if max(sum(below), sum(above)) >= 40 * 1000:
            return pairs, "certified" if sum(below) > sum(above) else "refuted"
    return len(scores), None


@pytest.mark.parametrize("gambler", [BELOW, ABOVE])
@pytest.mark.parametrize("mean", [1e-9, 0.1, 0.5, 0.99])
def test_every_bet_is_fair_and_the_shares_sum_to_one(gambler, mean):
    factors = np.exp(gambler.log_factors(np.array([0.0, 1.0]), mean))
    assert (1 - mean) * factors[0] + mean * factors[1] == pytest.approx(1, abs=1e-12)
    assert np.exp(gambler.log_shares).sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("levels", [1, 64])
@pytest.mark.parametrize("truth", [0, 0.05, 0.25, 0.5, 1])
def test_stops_where_exact_arithmetic_does(truth, levels):
    scores = (np.random.default_rng(0).binomial(levels, truth, 100) / levels).tolist()
    test = SequentialTest(0.25, **ERRORS)
    taken = test.add(scores)
    assert (taken, test.decision) == stop_in_exact_arithmetic(scores, Fraction(1, 4))
    assert (test.pairs, test.total) == (taken, sum(scores[:taken]))


@settings(max_examples=40, deadline=None, database=None, derandomize=True)
@given(
    seed=st.integers(0, 99),
    truth=st.sampled_from([0.02, 0.07, 0.1, 0.14, 0.3]),
    levels=st.sampled_from([1, 3, 64]),
    cuts=st.lists(st.integers(0, 3000), max_size=30),
)
def test_batching_changes_nothing(seed, truth, levels, cuts):
    scores = np.random.default_rng(seed).binomial(levels, truth, 3000) / levels
    whole, split = SequentialTest(0.1, **ERRORS), SequentialTest(0.1, **ERRORS)
    taken = whole.add(scores.tolist())
    assert taken == sum(split.add(x.tolist()) for x in np.split(scores, sorted(cuts)))
    assert (whole.decision, whole.tally, whole.total) == (split.decision, split.tally, split.total)
    low, high = betting_interval(whole.tally, low_error=0.025, high_error=0.025, rho=0.1)
    assert (high <= 0.1) == (whole.decision == "certified")
    assert (low >= 0.1) == (whole.decision == "refuted")


def test_batching_changes_nothing_when_wealth_ties_with_the_goal():
    scores = [0] * 20 + [1] + [0] * 60
    wealth = BELOW.log_wealth(np.array([0.0, 1.0]), np.array([70.0, 1.0]), 0.1)
    stops = set()
    for ulps in range(-12, 13):
        error = math.exp(-np.logaddexp.reduce(wealth)) * (1 + ulps * 2e-16)
        whole = SequentialTest(0.1, certify_error=error, refute_error=0.025)
        single = deepcopy(whole)
        assert whole.add(scores) == sum(single.add([x]) for x in scores)
        stops.add(whole.pairs)
    assert stops == {71, 72}


@pytest.mark.parametrize("error", [0.025, 1e-18])
@pytest.mark.parametrize("rho", [0.01, 0.1, 0.5, 0.97])
@pytest.mark.parametrize("score", [0, 1])
def test_the_fewest_further_pairs_are_exact(rho, error, score):
    test = SequentialTest(rho, certify_error=error, refute_error=error)
    test.add([round(rho), rho / 2, round(rho)])
    fewest = test.fewest_to_refute() if score else test.fewest_to_certify()
    assert test.add([score] * (fewest + 5)) == fewest
    assert test.add([score]) == 0


def test_claims_at_the_extremes():
    errors = {"certify_error": 1e-18, "refute_error": 1e-18}
    tiny, huge = SequentialTest(1e-9, **errors), SequentialTest(1 - 1e-9, **errors)
    assert tiny.fewest_to_certify() == pytest.approx(math.log(1e18 / 0.27) / 1e-9, rel=1e-4)
    assert huge.fewest_to_refute() > math.log(1e18) / 1e-9
    assert (tiny.add([1] * 2000), tiny.decision) == (11, "refuted")
    assert (huge.add([0] * 2000), huge.decision) == (3, "certified")


def test_memory_does_not_grow_with_pairs():
    test = SequentialTest(0.5, **ERRORS)
    test.add([0, 1] * 500)
    before = len(pickle.dumps(test))
    assert test.add([0, 1] * 20_000) == 40_000
    assert len(pickle.dumps(test)) <= before + 16


@pytest.mark.parametrize("score", [-0.1, 1.5, math.nan])
def test_a_bad_score_is_refused_and_not_counted(score):
    test = SequentialTest(0.1, **ERRORS)
    with pytest.raises(RepauditError, match="score"):
        test.add([0, score])
    assert test.pairs == 0


@pytest.mark.parametrize("rho", [0, 1, math.nan])
def test_a_bad_claim_is_refused(rho):
    with pytest.raises(RepauditError, match="rho"):
        SequentialTest(rho, **ERRORS)


def test_a_sequential_audit_needs_no_heavy_library():
    script = """
import sys
from repaudit import outputs, stats
errors = dict(certify_error=0.025, refute_error=0.025)
test = stats.SequentialTest(0.1, **errors)
test.add([0, 1, 0])
stats.betting_interval(test.tally, low_error=0.025, high_error=0.025)
stats.detectable_rate(0.1, max_pairs=100, **errors)
class Fit: ...
outputs.near_miss(outputs.capture([Fit()]), outputs.capture({"w": 1.5}))
print(sorted({"scipy", "pandas", "torch", "sklearn"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
