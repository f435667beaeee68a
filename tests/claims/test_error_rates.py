"""The error rates of joint claims at their boundaries, from the code that decides them."""

import numpy as np
import pytest
from msgspec import structs
from scipy.stats import binom

import repaudit
from repaudit.engine.scoring.board import Scoreboard
from repaudit.record.parts import pack_outcomes
from tests.claims.support import dial, dial_loss, uniform

RHO, DELTA, ERROR, BUDGET = 0.2, 0.1, 0.05, 600
OPTIONS = {"n": 3, "rho": RHO, "eps": 0.5, "delta": DELTA, "confidence": 0.9, "max_pairs": BUDGET}


@pytest.fixture(scope="module")
def family():
    over = {"differ": [0.01, 0.02, 0.03]}
    return repaudit.check(dial, uniform, loss=dial_loss, over=over, **OPTIONS)


@pytest.fixture(scope="module")
def alone():
    return repaudit.check(dial, uniform, loss=dial_loss, **OPTIONS)


def verdict(like, rng, differ, miss, together):
    """That of a real audit's rule on simulated outcomes."""
    differing = (rng.random(BUDGET) < differ).astype(np.uint8)
    missed = rng.random((BUDGET, 1 if together else 2)) < miss
    evidence = structs.replace(
        like.evidence,
        outcomes=pack_outcomes(differing.tobytes(), 1),
        misses=(missed.sum(axis=1) * (1 + together)).astype(np.uint8).tobytes(),
    )
    rule = structs.replace(like.rule, budget=BUDGET)
    record = like._with(pairs=BUDGET, evidence=evidence, rule=rule)
    return Scoreboard(record).conclude(record).verdict


def most(trials):
    """A rule that errs at its level passes this count less than once in a million seeds."""
    return binom.isf(1e-6, trials, ERROR)


@pytest.mark.slow
@pytest.mark.parametrize("trials", [150, pytest.param(3_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("differ", "miss", "together", "wrong"),
    [
        (RHO, 0.0, True, "certified"),
        (0.0, DELTA, True, "certified"),
        (0.0, DELTA, False, "certified"),
        (RHO, DELTA, True, "refuted"),
    ],
)
def test_two_halves_at_their_boundaries(alone, differ, miss, together, wrong, trials):
    rng = np.random.default_rng(0)
    verdicts = [verdict(alone, rng, differ, miss, together) for _ in range(trials)]
    assert verdicts.count(wrong) <= most(trials)


def test_the_simulation_reaches_both_verdicts(alone):
    rng = np.random.default_rng(0)
    assert verdict(alone, rng, 0.02, 0.01, True) == "certified"
    assert verdict(alone, rng, 0.02, 0.5, True) == verdict(alone, rng, 0.7, 0, True) == "refuted"


@pytest.mark.slow
def test_a_family_with_every_claim_at_its_boundary_is_seldom_refuted(family):
    rng, trials = np.random.default_rng(0), 2_000
    refuted = sum(
        any(verdict(case, rng, RHO, DELTA, True) == "refuted" for case in family.audits)
        for _ in range(trials)
    )
    assert refuted <= most(trials)


@pytest.mark.slow
def test_claims_share_the_error_of_refuting_and_each_has_all_that_of_certifying(alone, family):
    assert (alone.rule.certify_error, alone.rule.refute_error) == (ERROR, ERROR / 2)
    for case in family.audits:
        assert case.rule.certify_error == ERROR
        assert case.rule.refute_error == pytest.approx(ERROR / 6)
