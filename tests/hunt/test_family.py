"""Reading `family`, and refusing one that cannot be searched."""

import numpy as np
import pytest
from hypothesis import strategies as st

import repaudit
from repaudit.commands.hunt.family import read_family
from repaudit.commands.hunt.spaces import Choices, Drawn, Range
from repaudit.commands.records import problems_in
from repaudit.engine.source import Source
from repaudit.engine.subject.loading import load
from repaudit.errors import RepauditError
from tests.hunt.support import UNIT, coin_mean, hunt_here, threshold


def sample(n, rng, p=0.5, k=3, width=1.0, shape: float = 1, w=(1, 1, 1)): ...
def algorithm(data, rng, width=1.0): ...


def read(family, given=()):
    source = Source(given={"algorithm": algorithm, "sample": sample, "family": family})
    return read_family(load(source), 1_000, list(given))


@pytest.mark.parametrize(
    ("family", "words"),
    [
        (None, "has no `family`"),
        ({}, "an empty `family`"),
        ([("p", (0, 1))], "must be a dict"),
        ({"q": (0, 1)}, "not a setting that `sample` takes. Its keywords are: p, k"),
        ({"shap": (0, 1)}, "Did you mean 'shape'"),
        ({"rng": (0, 1)}, "not a setting"),
        ({"n": (1, 9)}, "repaudit sweep --over n="),
        ({"width": (0, 1)}, "may not be told its distribution"),
        ({"p": (0.9, 0.1)}, r"reversed. Write it as \(0.1, 0.9\)"),
        ({"p": (0, 0.5, 1)}, "For choices, use a list"),
        ({"p": (0, float("inf"))}, "two finite numbers"),
        ({"p": (-1e308, 1e308)}, "too wide"),
        ({"p": []}, "no choices"),
        ({"p": [(0.01, 1.0)] * 5}, r"use repaudit.families.Box.5, 0.01, 1.0."),
        ({"p": [[0, 1], [0, 1], [0, 5]]}, "one entry at a time"),
        ({"p": [["flat", "peaked"]] * 3}, "one entry at a time"),
        ({"w": [(0, 1), (0, 2), (0, 3)]}, "To search 3 numbers together"),
        ({"p": 0.5}, "must be a .low, high. tuple"),
        ({"p": [np.zeros(2)]}, "nobody could check a refutation"),
        ({"p": [float("nan")]}, "nobody could check a refutation"),
        ({"p": ["\ud800"]}, "nobody could check a refutation"),
        ({"p": [__file__]}, "an absolute path"),
        ({"p": [{__file__: 1}]}, "an absolute path"),
    ],
)
def test_a_bad_family_is_refused_with_the_way_out(family, words):
    with pytest.raises(RepauditError, match=words):
        read(family)


@pytest.mark.parametrize(
    ("name", "values", "described"),
    [
        ("k", (2, 50), "2..50"),
        ("k", (0, 1), "[0, 1]"),
        ("k", (2.0, 50), "[2, 50]"),
        ("p", (2, 50), "[2, 50]"),
        ("shape", (2, 50), "[2, 50]"),
        ("k", range(2, 6), "2..5"),
        ("k", (4, 4), "{4}"),
        ("p", np.linspace(0, 1, 3), "{0.0, 0.5, 1.0}"),
        ("p", ["a", None, [1, (2,)]], "{'a', None, [1, (2,)]}"),
        ("p", [(0, 1), (0, 5)], "{(0, 1), (0, 5)}"),
        ("w", [(0, 1, 2), (0, 1, 3), (0, 1, 4)], "{(0, 1, 2), (0, 1, 3), (0, 1, 4)}"),
        ("p", st.floats(0, 0.5, allow_nan=False), "[0, 0.5]"),
        ("p", st.integers(0, 1), "0..1"),
    ],
)
def test_each_way_of_giving_values(name, values, described):
    assert str(read({name: values})[name]) == described


def test_an_open_interval_is_a_range_without_its_ends():
    axis = read({"p": st.floats(0, 1, exclude_min=True, exclude_max=True)})["p"]
    assert 0 < axis.at(0) < 1e-9 and 1 - 1e-9 < axis.at(1) < 1
    assert read({"p": st.floats(0, 1, exclude_max=True)})["p"].at(0) == 0


def test_text_that_only_looks_like_a_path_is_stored_as_it_is():
    def sample(n, rng, unit=""):
        return rng.random()

    result = hunt_here(threshold, sample, {"unit": ["km /h/s"]})
    assert result.verdict == "refuted" and problems_in(result) == []
    assert result.audits[-1].audited.literals == {"unit": "'km /h/s'"}


def test_a_strategy_with_a_condition_is_left_to_hypothesis():
    for strategy in (st.floats(0, 1, width=16), st.integers(0, 9).filter(bool)):
        assert isinstance(read({"p": strategy})["p"], Drawn)
    assert isinstance(read({"p": [0.1]})["p"], Choices)


@pytest.mark.parametrize(
    "axis",
    [Range(0.0, 1.0, False, 10**6), Range(1, 10**9, True, 10), Range(-0.3, 0.1, False, 1)],
)
def test_positions_run_through_a_range_and_never_leave_it(axis):
    values = [axis.at(position) for position in np.linspace(-0.1, 1.1, 2_001)]
    assert values == sorted(values) and (values[0], values[-1]) == (axis.low, axis.high)
    assert {type(value) for value in values} == {int if axis.whole else float}
    assert axis.at(axis.position(values[900])) == pytest.approx(values[900])
    assert all(axis.low <= each <= axis.high for v in values[::50] for each in axis.simpler(v))


def test_each_decade_near_an_end_gets_its_share_down_to_one_in_n():
    axis = Range(0.0, 1.0, False, 10**6)
    values = np.array([axis.at(position) for position in np.linspace(0, 1, 2_001)])
    for distances in (values, 1 - values):
        counts, _ = np.histogram(distances, 10.0 ** np.arange(-7, -1))
        assert counts.min() >= 40


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rho": None}, "needs a claim"),
        ({"confidence": 0.6}, "0.9 or more"),
        ({"budget": 5}, "100 runs or more"),
        ({"budget": 1.5}, "whole number"),
        ({"parameters": {"p": 0.1}}, "also given by --set"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(RepauditError, match=words):
        hunt_here(threshold, coin_mean, UNIT, **options)


def test_a_table_is_one_distribution():
    with pytest.raises(RepauditError, match="Leave out --data"):
        repaudit.hunt(threshold, data=np.zeros((9, 1)), family=UNIT, rho=0.1)
