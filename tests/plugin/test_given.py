"""The assertions inside `@given`. A true claim fails any of these at most once in a million."""

import os
from datetime import timedelta

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import repaudit
from repaudit.testing import assert_not_refuted, assert_probability_at_most, assert_replicable
from tests.plugin import subjects
from tests.plugin.subjects import coins, rounded, unrounded

FEW = settings(max_examples=15, database=None, derandomize=True)
CACHE = {}


def cached_here(data):
    return CACHE.setdefault(data.shape, data.mean())


class Model:
    cache = {}  # noqa: RUF012


def cached_in_a_class(data):
    return Model.cache.setdefault(data.shape, data.mean())


class Slotted:
    __slots__ = ("mean",)


def in_order(values, body):
    """Run `body` on just these examples, as one `@given` test."""

    @settings(FEW, phases=[Phase.explicit], report_multiple_bugs=False)
    @given(st.none())
    def test(value):
        body(value)

    for value in reversed(values):
        test = example(value)(test)
    test()


@pytest.mark.slow
def test_one_example_is_replayed_and_the_others_say_so_whatever_the_deadline():
    results = []

    @settings(FEW, deadline=timedelta(milliseconds=1))
    @given(st.floats(0, 1))
    def test(p):
        results.append(assert_replicable(rounded, coins, n=101, rho=0.5, parameters={"p": p}))

    test()
    assert [result.guards.replay for result in results] == ["passed"] + ["skipped"] * 14
    for result in results[1:]:
        assert result.guards.isolation == "in-place"
        assert "not-replayed" in [finding.name for finding in result.findings]
        assert repaudit.verify(result).problems == []
    assert test._hypothesis_internal_use_settings.deadline == timedelta(milliseconds=1)


@pytest.mark.slow
def test_the_replay_of_a_trivial_example_does_not_stand_for_the_rest():
    replays = []

    def body(p):
        result = assert_replicable(max, coins, n=101, rho=0.5, parameters={"p": p})
        replays.append(result.guards.replay)

    in_order([0.0, 1.0, 0.5, 0.6, 0.0], body)
    assert replays == ["passed", "skipped", "passed", "skipped", "skipped"]


@pytest.mark.parametrize("algorithm", [cached_in_a_class, subjects.mean_cached_by_shape])
@pytest.mark.slow
def test_a_cache_that_is_harmless_at_first_does_not_pass_later(algorithm):
    passed = []

    def body(p):
        assert_replicable(algorithm, coins, n=101, rho=0.5, parameters={"p": p})
        passed.append(p)

    with pytest.raises(AssertionError, match="carried-state"):
        in_order([0.0, 0.5], body)
    assert passed == [0.0]


def test_a_cache_that_cannot_be_emptied_stops_the_test():
    held = Slotted()

    def algorithm(data):
        held.mean = getattr(held, "mean", data.mean())
        return held.mean

    def body(p):
        assert_replicable(algorithm, coins, n=101, rho=0.5, parameters={"p": p})

    with pytest.raises(repaudit.RepauditError, match="cannot be undone"):
        in_order([0.0, 0.5], body)


def test_each_algorithm_that_a_test_draws_is_replayed():
    def own_entropy(data):
        return os.urandom(8)

    def body(algorithm):
        assert_not_refuted(lambda data: algorithm(data), coins, n=101, rho=0.5, max_pairs=50)

    with pytest.raises(AssertionError, match="unshared-randomness"):
        in_order([lambda data: data.mean() > 0.9, own_entropy], body)


@pytest.mark.slow
def test_a_failed_replay_fails_every_later_example_and_no_later_test():
    broken = True

    @FEW
    @given(st.integers(0, 100))
    def test(k):
        algorithm = cached_here if broken and k > 0 else rounded
        assert_replicable(algorithm, coins, n=101, rho=0.5)

    with pytest.raises(AssertionError, match=r"carried-state(.|\n)*on which the replay failed"):
        test()
    broken = False
    test()


@pytest.mark.slow
def test_a_refutation_shrinks_with_one_replay():
    @FEW
    @given(st.integers(0, 15))
    def test(k):
        def algorithm(data, rng):
            return unrounded(data) if k >= 5 else rounded(data, rng)

        assert_not_refuted(algorithm, coins, n=101, rho=0.3)

    with pytest.raises(AssertionError, match=r"REFUTED.*\n.*not replayed") as failure:
        test()
    assert "k=5," in "\n".join(failure.value.__notes__)


def test_calls_share_one_false_alarm_rate_which_freezes_at_a_failure():
    levels, failed_at = [], []

    @settings(FEW, max_examples=50)
    @given(st.integers(0, 100))
    def test(k):
        levels.append(assert_probability_at_most(lambda rng: False, 0.5).false_alarms)
        if k >= 37:
            failed_at.append(len(levels))
        assert_probability_at_most(lambda rng: k >= 37, 0.5)

    with pytest.raises(AssertionError, match="REFUTED"):
        test()
    first = failed_at[0]
    assert levels[:first] == [1e-6 / (i * (i + 1)) for i in range(1, 2 * first, 2)]
    assert set(levels[first:]) == {1e-6 / (2 * first * (2 * first + 1))}
