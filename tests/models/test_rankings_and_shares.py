"""`--compare top:K`, and a tolerance that is a percentage."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import repaudit
from repaudit.errors import RepauditError
from repaudit.outputs import Uncomparable, capture, difference, top, top_gap
from repaudit.outputs.tolerance import beyond
from tests.models.support import audit, classes, linear, table


@pytest.mark.parametrize(
    ("x", "y", "close"),
    [
        *[(95, 100, True), (94, 100, False), (-1e9, -1.04e9, True), (1e-9, 2e-9, False)],
        *[(0, 1e-300, False), (1, -1, False), (1e308, math.inf, False), (1, math.nan, False)],
        *[(math.inf, math.inf, True), (math.nan, math.nan, True), (math.inf, -math.inf, False)],
    ],
)
def test_a_percentage_is_of_the_larger_number(x, y, close):
    for a, b in ((x, y), (y, x)):
        assert beyond(np.array([a]), np.array([b]), "5%").tolist() == [not close]
        for wrap in (float, lambda v: {"w": np.array([7.0, v])}):
            assert (difference(capture(wrap(a)), capture(wrap(b)), tolerance="5%") is None) == close


def test_a_relative_tolerance_does_not_depend_on_the_unit():
    def churn(scale):
        data = table().assign(y=lambda rows: scale * rows.y)
        return audit(Ridge(), data=data, tolerance="10.0%", churn=0.5)

    small, large = churn(2.0**-20), churn(2.0**20)
    assert 0 < small.spread.value.estimate == large.spread.value.estimate < 1
    assert small.tolerance == "10%" and "within 10%" in str(small)
    assert repaudit.verify(small).ok


@pytest.mark.parametrize(
    ("a", "b", "churn"),
    [
        (list("abcd"), list("badc"), 0),
        (np.array([1, 2, 3]), (1, 3, 2), 0.5),
        (pd.Index(list("abc")), pl.Series(list("cde")), 1),
        ([1], [1, 2], 0.5),
        (np.array([[1, 2, 3], [4, 5, 6]]), [[2, 1], [4, 6, 5]], 0.25),
        ({"u": [1, 2], "v": []}, {"v": [], "u": [3, 1]}, 0.25),
    ],
)
def test_churn_is_the_share_of_the_first_k_that_the_other_lacks(a, b, churn):
    assert top_gap(capture(top(a, 2)), capture(top(b, 2))).value == churn


@pytest.mark.parametrize(
    "value", [[0.3, 0.1], {1, 2}, "abc", None, [0, 1, 0], {"a": 0.3}, [("a", 0.3)], [1, None]]
)
def test_what_is_no_ranking_is_refused(value):
    with pytest.raises(Uncomparable, match="best first"):
        top(value, 1)


def by_strength(data):
    X, y = data
    return np.argsort(-np.abs(y @ X))


def test_only_the_first_k_count():
    # At this n the two real features lead the others by over 15 standard deviations.
    steady = audit(by_strength, linear, n=3_000, compare="top:2", pairs=30)
    noisy = audit(by_strength, linear, n=3_000, compare="top:3", pairs=30)
    assert steady.estimate == 0 < noisy.estimate  # False alarms: 2 ** -30.
    assert noisy.spread.value.estimate == pytest.approx(noisy.estimate / 3)
    assert "same top 3" in str(noisy) and repaudit.verify(noisy).ok
    assert audit(by_strength, linear, n=3_000, compare="top:3", churn=0.34, pairs=30).estimate == 0


def test_a_model_ranks_for_each_probe_row():
    def recommender(data):
        weights = data[1] @ data[0]
        return lambda rows: np.argsort(-rows * weights, axis=1)

    result = audit(recommender, linear, compare="top:2", churn=0.9)
    assert result.probes == 100 and result.estimate == 0 < result.spread.value.estimate


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compare": "top:0"}, "top:10"),
        ({"compare": "top:K"}, "top:10"),
        ({"compare": "top:2"}, "cannot work for LogisticRegression"),
        ({"compare": "top:2", "tolerance": 1}, "no meaning"),
        ({"tolerance": "100%"}, "under 100"),
        ({"tolerance": "-5%"}, "under 100"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(RepauditError, match=message):
        audit(LogisticRegression(), classes, **options)
