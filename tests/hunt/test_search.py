"""What a hunt finds, and how often it refutes a claim that is true."""

import math
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import strategies as st
from scipy.stats import binom

from benchmarks.hunt_flaws import FLAWS
from repaudit.commands.hunt.run import hunt_in
from repaudit.commands.records import problems_in
from repaudit.errors import RepauditError
from repaudit.studies.options import open_study
from tests.hunt.support import (
    UNIT,
    coin_mean,
    differs_at_its_rate,
    hunt_here,
    random_threshold,
    threshold,
)


# These have many rounds within their budget, and need one or two. benchmarks/hunt.py has the rates.
@pytest.mark.parametrize("flaw", FLAWS[:7], ids=lambda flaw: flaw.name)
def test_planted_flaws_are_found(flaw):
    result = hunt_here(flaw.algorithm, flaw.sample, flaw.family, 100_000, n=flaw.n)
    assert result.verdict == "refuted" and result.low >= 0.1
    assert result.parameters.keys() == flaw.family.keys()
    assert problems_in(result) == []


def test_the_witness_is_in_the_bad_region_and_has_few_digits():
    result = hunt_here(threshold, coin_mean, UNIT)
    p = result.parameters["p"]
    above = binom.sf(0.3719 * result.n, result.n, p)
    assert 2 * above * (1 - above) > 0.1
    assert p == round(p, 5)


def test_bisection_sees_through_noise_below_the_tolerance():
    def noisy(mean, rng):
        return (mean > 0.3719) + 1e-9 * mean

    result = hunt_here(noisy, coin_mean, UNIT, tolerance=1e-6)
    assert result.verdict == "refuted" and abs(result.parameters["p"] - 0.3719) < 0.001


def test_a_first_stage_is_hunted_with_fractional_scores():
    result = hunt_here(threshold, coin_mean, UNIT, first_stage=lambda mean: mean)
    assert (result.verdict, result.audits[-1].rule.repeats) == ("refuted", 64)


@pytest.mark.slow
def test_a_strategy_is_shrunk_beside_a_range_and_leaves_no_folder(folder):
    def sample(n, rng, items=(), p=0.5, shape="a"):
        return rng.random(), 0.9 * (sum(items) > 100 and shape == "b")

    items = st.lists(st.integers(0, 1_000), min_size=40, max_size=60)
    family = {"items": items | st.just([]), "shape": ["a", "b"], **UNIT}
    result = hunt_here(differs_at_its_rate, sample, family)
    found = result.parameters
    assert (result.verdict, found["shape"], found["p"]) == ("refuted", "b", 0.5)
    assert len(found["items"]) >= 40 and found["items"].count(0) >= 20
    assert repr(found["items"]) in str(result) and problems_in(result) == []
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("strategy", "words"),
    [
        (st.just(0).map(lambda x: 1 / x), "ZeroDivisionError"),
        (st.booleans().map(lambda later: 0.5 / (1 - later)), "ZeroDivisionError"),
        (st.builds(object), "cannot carry"),
    ],
)
def test_a_broken_strategy_is_reported(strategy, words):
    with pytest.raises(RepauditError, match=words):
        hunt_here(threshold, coin_mean, {"p": strategy})


def test_with_nothing_found_it_says_what_was_searched_and_counts_every_run():
    calls = []

    def counted(mean, rng):
        calls.append(mean)
        return random_threshold(mean, rng)

    result = hunt_here(counted, coin_mean, UNIT, 600)
    assert (result.verdict, result.runs) == ("not-refuted", len(calls))
    assert 400 < result.search.runs <= 600 and result.audits[0].finished
    text = str(result)
    assert "worst case seen is coin_mean(p=" in text
    assert "distributions with p in [0, 1]" in text and "proves nothing" in text
    assert "certified" not in text.lower() and problems_in(result) == []


def test_a_small_family_ends_before_a_large_budget_does():
    result = hunt_here(random_threshold, coin_mean, {"p": [0.2, 0.4]}, 10**9, rho=0.5)
    assert (result.verdict, result.search.distributions) == ("not-refuted", 2)


def test_an_inconclusive_confirmation_is_reported():
    result = hunt_here(threshold, coin_mean, {"p": [0.3719]}, 100, max_pairs=1)
    assert (result.verdict, result.audits[0].verdict) == ("not-refuted", "inconclusive")
    assert "1 confirmation ended inconclusive" in str(result)


@pytest.mark.slow
def test_a_claim_that_is_just_true_everywhere_is_seldom_refuted():
    """A hunt may refute it 5% of the time. This fails by chance once in a million, at most."""
    hunts, rho = 60, 0.5
    options = {
        "rho": rho,
        "confidence": 0.9,
        "max_pairs": 30,
        "replay": False,
        "family": {"p": [*range(8)]},
        "n": 1,
    }

    def sample(n, rng, p=0.5):
        return rng.random(), rho

    with open_study("hunt", differs_at_its_rate, sample, options, in_place=True) as study:
        claims = (replace(study.request, seed=seed) for seed in range(hunts))
        results = [hunt_in(replace(study, request=claim), 100) for claim in claims]
    assert sum(r.verdict == "refuted" for r in results) <= binom.isf(1e-6, hunts, 0.05)
    for result in results:
        assert len({audit.seed for audit in result.audits}) == len(result.audits) >= 1
        assert math.fsum(audit.rule.refute_error for audit in result.audits) <= 0.05
