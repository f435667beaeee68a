"""The search itself: its false alarms, its shrinking, and its use from other people's tests."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from repaudit.engine.streams import Streams
from repaudit.errors import RepauditError
from repaudit.paper import STATEMENTS, assert_case_holds, assert_holds
from repaudit.paper.lab import Lab
from repaudit.paper.search import FALSE_ALARM, CaseSearch
from repaudit.paper.statement import cases_from


def axis_grid(x, a, rng):
    shift = rng.random(x.shape)
    return a * (np.round(x / a + shift) - shift)


def test_the_error_budgets_of_a_whole_run_sum_to_less_than_promised():
    spent = []

    def check(lab, *, k):
        spent.append(lab.error)
        return lab.probability(lambda trial: trial.shared().random() < 0.5, 0.5)

    coins = {
        "check": check,
        "strategy": cases_from(k=range(99)),
        "anchors": [{"k": 0}],
        "trials": 8,
    }
    result = CaseSearch(statement=replace(STATEMENTS["3.1"], **coins)).run()
    assert len(spent) == result.cases + 1  # each case once, and the tightest afresh
    assert 0 < sum(spent) <= FALSE_ALARM / len(STATEMENTS)


def uniform(trial):
    return trial.shared().random()


@pytest.mark.slow
@pytest.mark.parametrize(
    "test",
    [
        lambda lab, more: lab.probability(lambda trial: uniform(trial) < 0.3 + more, 0.3),
        lambda lab, more: lab.tail(lambda trial: uniform(trial) + more, 0.8, 0.2),
        lambda lab, more: lab.mean(lambda trial: uniform(trial) + more, 0.5, within=(0, 20)),
        lambda lab, more: lab.law(lambda t: uniform(t) ** (1 + 5 * more), np.ones(4) / 4, cost=1),
    ],
    ids=["probability", "tail", "mean", "law"],
)
def test_a_bound_that_is_just_met_is_rarely_accused_and_one_that_is_missed_is(test):
    def accused(more):
        labs = (
            Lab(source=Streams(k), error=0.02, trials=256, stops_early=False) for k in range(60)
        )
        return sum(test(lab, more).violated for lab in labs)

    assert accused(0) <= 8  # at a rate of 0.01, more has probability 1e-8
    assert accused(0.3) >= 55


def test_tightness_is_not_the_luckiest_of_many():
    def check(lab, *, k):
        # Lucky on the trials of the search, as the largest of many noisy ratios is.
        return lab.always(lambda trial: 0.9 if lab.stops_early else 0.5, 1.0)

    lucky = {"check": check, "strategy": cases_from(k=range(99)), "anchors": [], "trials": 1}
    assert CaseSearch(statement=replace(STATEMENTS["3.1"], **lucky)).run().tightness == 0.5


def test_a_violation_is_shrunk():
    def coarse_from_five_dimensions(x, a, rng):
        return axis_grid(x, a * (3 if len(x) >= 5 else 1), rng)

    search = CaseSearch(statement=STATEMENTS["3.6.1"], implementation=coarse_from_five_dimensions)
    assert search.run().counterexample == {"x": [0.0] * 5, "a": 1.0}


def test_a_reused_buffer_cannot_hide_a_difference():
    buffers = {}

    def too_fine(x, a, rng):
        buffer = buffers.setdefault(len(x), np.empty(len(x)))
        buffer[:] = axis_grid(x, a / 2, rng)
        return buffer

    with pytest.raises(AssertionError, match=r"3\.6\.2 violated.*\ncase: .*\n.*differed in"):
        assert_holds("3.6.2", too_fine, effort=0.05)


def test_writing_into_the_input_cannot_hide_an_error():
    def too_coarse(x, a, rng):
        x[:] = axis_grid(x, 2 * a, rng)
        return x

    with pytest.raises(AssertionError, match=r"3\.6\.1 violated"):
        assert_holds("3.6", too_coarse, effort=0.05)


@pytest.mark.parametrize(
    ("output", "found"),
    [
        (lambda x: x[0], r"shape \(\)"),
        (lambda x: x[None], r"shape \(1, 1\)"),
        (lambda x: None, "a NoneType"),
        (lambda x: [x, [1, 2]], "a list"),
        (lambda x: x * np.nan, "NaN or infinity"),
        (lambda x: x + 0j, "an array of complex128"),
    ],
)
def test_an_output_that_is_no_point_is_called_that(output, found):
    with pytest.raises(AssertionError, match=f"(?s)wrong-shape.*it returned {found}"):
        assert_case_holds("3.6.1", {"x": [0.5], "a": 1}, lambda x, a, rng: output(x))


@settings(max_examples=10, deadline=None, database=None)
@given(STATEMENTS["3.6.2"].strategy)
def test_a_strategy_and_its_check_serve_a_given_test(case):
    assert_case_holds("3.6.2", case, axis_grid, effort=0.1)


@pytest.mark.parametrize(
    ("id", "change"),
    [
        ("3.6.1", {"a": -1}),
        ("3.6.2", {"y": [0, 0]}),
        ("alg1", {"p": [0]}),
        ("alg1", {"rarity": 0}),
        ("3.2.1", {"eta": -1}),
        ("3.2.2", {"others": [0]}),
    ],
)
def test_a_case_outside_the_assumptions_gets_a_reason_and_no_traceback(id, change):
    result = CaseSearch(statement=STATEMENTS[id]).run_case(STATEMENTS[id].anchors[0] | change)
    assert result.status == "raised"
    assert result.message.startswith("This case cannot be checked. ")


def test_one_case_can_fail():
    with pytest.raises(AssertionError, match="violated"):
        assert_case_holds("3.6.2", {"x": [-0.01], "y": [0.01], "a": 1}, lambda x, a, rng: x // a)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: assert_holds("3.8", axis_grid), "takes no implementation"),
        (lambda: assert_holds("3.6", 3), "must be a function"),
        (lambda: assert_holds("3.6", effort=0), "effort"),
        (lambda: assert_holds("3.6", seed=0.5), "seed"),
        (lambda: assert_case_holds("3.6", {"x": [0], "a": 1}), "exactly one id"),
        (lambda: assert_case_holds("3.6.1", {"x": [0]}), "not a case of"),
        (lambda: assert_case_holds("3.6.1", {"x": [], "a": 1}), "not a case of"),
        (lambda: assert_case_holds("3.6.1", {"x": [[0]], "a": 1}), "not a case of"),
        (lambda: assert_case_holds("3.6.1", {"x": [0], "a": "1"}), "not a case of"),
        (lambda: assert_case_holds("3.6.1", {"x": np.zeros(1), "a": 1}), "finite numbers"),
    ],
)
def test_bad_usage_is_an_error(call, message):
    with pytest.raises(RepauditError, match=message):
        call()
