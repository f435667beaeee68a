"""The assertions, called directly. A true claim fails any of these at most once in a million."""

import random
import re
import threading
import time

import numpy as np
import pandas as pd
import pytest

import repaudit
from repaudit import RepauditError
from repaudit.stats import exact_outcome
from repaudit.testing import assert_not_refuted, assert_probability_at_most, assert_replicable
from tests.plugin.subjects import coins, rounded, unrounded

CACHE = {}


def cached(data):
    return CACHE.setdefault(data.shape, data.mean())


def test_an_inconclusive_audit_fails_and_its_budget_settles_it():
    with pytest.raises(AssertionError, match=r"INCONCLUSIVE(.|\n)*try max_pairs=14\b"):
        assert_replicable(rounded, coins, n=101, rho=0.5, max_pairs=3)
    result = assert_replicable(rounded, coins, n=101, rho=0.5, max_pairs=14)
    assert (result.verdict, result.guards.replay) == ("certified", "passed")


def test_a_refutation_shows_the_pair_that_its_own_hint_reruns():
    with pytest.raises(AssertionError, match="REFUTED") as failure:
        assert_not_refuted(unrounded, coins, n=101, rho=0.1)
    texts = [text.strip() for text in str(failure.value).splitlines()]
    call = next(text for text in texts if text.startswith("repaudit.debug("))
    first, second = eval(call, {"repaudit": repaudit, "algorithm": unrounded, "sample": coins})
    difference = next(text for text in texts if "first differs" in text)
    assert first != second
    assert f"{float(first)!r} against {float(second)!r}" in difference


def test_a_pass_names_a_violation_that_it_would_have_caught():
    result = assert_not_refuted(rounded, coins, n=101, rho=0.1, replay=False)
    rule = result.rule
    assert (result.verdict, rule.refute_error, rule.certify_error) == ("not-refuted", 1e-6, 0.025)
    assert "A true rho of 0.149 or more" in str(result)

    def power(truth):
        errors = {"certify_error": 0.025, "refute_error": 1e-6}
        return exact_outcome(0.1, truth, max_pairs=rule.budget, **errors).refuted

    assert power(0.147) < 0.9 <= power(0.149)


def budget_asked_for(failure):
    return int(re.search(r"max_\w+=(\d+) or more", str(failure.value))[1])


@pytest.mark.parametrize(
    "claim",
    [
        {"rho": 0.1},
        {"rho": 0.1, "over": {"p": [0.4, 0.5]}},
        {"eps": 0.5, "delta": 0.1, "loss": lambda result: 1.0},
    ],
    ids=["rho", "family", "accuracy"],
)
def test_a_budget_that_could_catch_nothing_fails_and_names_one_that_can(claim):
    def noisy(n, rng, p=0.5):
        return rng.normal(p, size=n)

    options = {"n": 11, "replay": False, **claim}
    with pytest.raises(AssertionError, match=r"INCONCLUSIVE(.|\n)*could catch nothing") as failure:
        assert_not_refuted(unrounded, noisy, max_pairs=5, **options)
    with pytest.raises(AssertionError, match=r"^REFUTED"):
        assert_not_refuted(unrounded, noisy, max_pairs=budget_asked_for(failure), **options)


@pytest.mark.slow
def test_a_time_limit_that_could_catch_nothing_fails():
    def slow(data):
        time.sleep(0.1)
        return data.mean()

    with pytest.raises(AssertionError, match=r"INCONCLUSIVE(.|\n)*Raise `time`"):
        assert_not_refuted(slow, coins, n=101, rho=0.9, time="2s", jobs=1, replay=False)


def test_too_few_trials_fail_and_the_default_is_always_enough():
    with pytest.raises(AssertionError, match="could catch nothing") as failure:
        assert_probability_at_most(lambda rng: True, 0.1, max_trials=5)
    needed = budget_asked_for(failure)
    with pytest.raises(AssertionError, match="could catch nothing"):
        assert_probability_at_most(lambda rng: True, 0.1, max_trials=needed - 1)
    for bound, budget in [(0.1, needed), (0.99, None)]:
        with pytest.raises(AssertionError, match=r"^REFUTED"):
            assert_probability_at_most(lambda rng: True, bound, max_trials=budget)
    assert assert_probability_at_most(lambda rng: False, 1 - 1e-9).trials < 10


def test_a_confidence_stricter_than_the_false_alarm_rate_is_kept():
    options = {"confidence": 1 - 1e-7, "max_pairs": 30, "replay": False}
    result = assert_not_refuted(rounded, coins, n=101, rho=0.1, **options)
    assert result.rule.refute_error < 1e-7 and repaudit.verify(result).problems == []


@pytest.mark.slow
def test_an_audit_leaves_no_cache_that_would_clear_the_next():
    assert_replicable(cached, coins, n=101, rho=0.5, parameters={"p": 0.0})
    with pytest.raises(AssertionError, match="carried-state"):
        assert_replicable(cached, coins, n=101, rho=0.5)


def test_code_that_cannot_be_replayed_is_never_certified():
    lock = threading.Lock()

    def locked(data, rng):
        with lock:
            return rounded(data, rng)

    with pytest.raises(AssertionError, match=r"INCONCLUSIVE(.|\n)*not-replayed"):
        assert_replicable(locked, coins, n=101, rho=0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a claim"),
        ({"rho": 0.1, "resume": True}, "has no `resume`"),
        ({"rho": 0.1, "roh": 0.1}, "no option `roh`"),
        ({"rho": 0.1, "pairs": 10}, "max_pairs"),
    ],
)
def test_bad_usage_is_an_error(options, message):
    with pytest.raises(RepauditError, match=message):
        assert_not_refuted(rounded, coins, replay=False, **options)


def test_a_table_test_that_could_not_fail_is_refused():
    table = pd.DataFrame({"x": np.random.default_rng(0).random(200)})
    with pytest.raises(RepauditError, match="could not fail"):
        assert_not_refuted(np.mean, data=table, n=100, rho=0.1, max_pairs=20, replay=False)


def test_an_event_is_refuted_only_above_its_bound():
    found = assert_probability_at_most(lambda rng: rng.random() < 0.1, 0.1)
    assert found.verdict == "not-refuted" and found.low <= 0.1
    assert (found.false_alarms, found.max_trials, found.detectable) == (1e-6, 2000, 0.149)
    with pytest.raises(AssertionError, match=r"REFUTED  P <= 0\.01 .*\n.*happened in \d+ of"):
        assert_probability_at_most(lambda rng: rng.random() < 0.9, 0.01)


def test_bounds_at_the_ends_mean_what_they_say():
    assert assert_probability_at_most(lambda rng: True, 2.5).trials == 0
    assert assert_probability_at_most(lambda rng: False, 5e-324, max_trials=50).trials == 50
    assert assert_probability_at_most(lambda rng: False, 0, max_trials=50).detectable == 0.0451
    answers = iter([False] * 30 + [True] + [False] * 30)
    with pytest.raises(AssertionError, match="first happened in trial 30"):
        assert_probability_at_most(lambda rng: next(answers), 0, max_trials=50)


@pytest.mark.parametrize("answer", [None, 0, 0.3, "no", np.float64(0), np.array([False, False])])
def test_an_event_must_return_one_boolean(answer):
    with pytest.raises(AssertionError, match=r"INVALID.*\n.*trial 0.*True or False"):
        assert_probability_at_most(lambda rng: answer, 0.5)


def test_an_event_that_raises_shows_only_its_own_frames():
    with pytest.raises(AssertionError, match="ZeroDivisionError") as failure:
        assert_probability_at_most(lambda rng: 1 / 0, 0.5)
    assert str(failure.value).count('File "') == 1


@pytest.mark.parametrize(
    ("event", "bound"), [(False, 0.1), (bool, -1), (bool, np.nan), (bool, "1")]
)
def test_a_bad_event_or_bound_is_an_error(event, bound):
    with pytest.raises(RepauditError):
        assert_probability_at_most(event, bound)


def test_global_generators_are_seeded_for_an_event_and_then_put_back():
    def draws(seed):
        seen = []

        def event(rng):
            seen.append((random.random(), np.random.random(), rng.random()))
            return np.False_

        assert_probability_at_most(event, 0.5, seed=seed)
        return seen

    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    assert draws(1) == draws(1) != draws(2)
    assert len(set(draws(1))) == len(draws(1)) > 1
    assert before == (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
    )
