import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from repaudit.outputs import (
    Gap,
    NearMiss,
    capture,
    cluster_gap,
    difference,
    gap,
    has_nan_part,
    is_nothing,
    near_miss,
)

nan = math.nan
axes = np.array([[0.6, 0.8, 0], [0, 0.28, 0.96]])


@pytest.mark.parametrize(
    ("a", "b", "labels", "expected"),
    [
        ([0, 1, 2, 2], [0, 1, 2, 1], None, Gap("churn", 0.25)),
        (np.array(["a", "b"]), np.array(["a", "c"], object), None, Gap("churn", 0.5)),
        (pd.Series(["a", None]), pd.Series(["b", None]), None, Gap("churn", 0.5)),
        (*(pd.Series([x, "c"], dtype="category") for x in "ab"), None, Gap("churn", 0.5)),
        ([0.0, 1.0, nan, 1.0], [0.0, 4.0, nan, 1.0], True, Gap("churn", 0.25)),
        (np.array([0, 0], "u1"), np.array([3, 4], "u1"), False, Gap("distance", 5)),
        (1, 3, None, Gap("distance", 2)),
        (1.5, 1.5, None, Gap("distance", 0)),
        ({"w": [3.0], "b": 4, "m": "x"}, {"b": 0, "w": [0.0], "m": "x"}, None, Gap("distance", 5)),
        (pd.Series([3.0, nan]), pd.Series([0.0, nan]), None, Gap("distance", 3)),
        (sparse.csr_array([[3.0, 0]]), sparse.csr_array([[0, 4.0]]), None, Gap("distance", 5)),
        ([1.0], [nan], None, Gap("distance", math.inf)),
        ([1e200], [0.0], None, Gap("distance", 1e200)),
        ({"a", "b", 3}, {"a", "c"}, None, Gap("overlap", 0.25, ("3", "b", "c"))),
        (set(), set(), None, Gap("overlap", 1)),
        ([1.0], [1.0, 2.0], None, None),
        ((1.0, "a"), (1.0, "b"), None, None),
        (pd.Series([1], ["a"]), pd.Series([1], ["b"]), None, None),
        (None, None, None, None),
    ],
)
def test_gap(a, b, labels, expected):
    assert gap(capture(a), capture(b), labels=labels) == expected


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([0, 0, 1, 1], list("bbaa"), Gap("churn", 0)),
        ([0, 0, 0, 1, 1], [0, 1, 1, 2, 2], Gap("churn", 0.2)),
        ([0] * 5 + [1] * 2, [0, 0, 0, 1, 1, 0, 0], Gap("churn", 3 / 7)),  # greedy gives 4 / 7
        ([0, 1], [0], None),
    ],
)
def test_cluster_gap(a, b, expected):
    assert cluster_gap(capture(a), capture(b)) == expected


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (0.3, 0.1 + 0.2, NearMiss("last-bits", "--tolerance 1e-12")),
        ({"w": [0.5, 0.0]}, {"w": [0.5, 1e-17]}, NearMiss("last-bits", "--tolerance 1e-12")),
        (np.float32(0.3), np.float32(0.30000004), NearMiss("last-bits", "--tolerance 1e-6")),
        (axes[0], -axes[0], NearMiss("sign", "--compare subspace")),
        (axes.T, axes.T * [1, -1] + 1e-16, NearMiss("sign", "--compare subspace")),
        ([0, 0, 1, 1, 2, 2], [2, 2, 0, 0, 1, 1], NearMiss("relabelling", "--compare clusters")),
        (0.3, 0.3, None),
        (0, 1, None),
        (1.0, -1.0, None),
        ([0.5], [-0.5], None),
        (1e-10, 2e-10, None),
        (0.3, 0.3000001, None),
        (10**15, 10**15 + 1, None),
        ([1e15, 0.5], [1e15, 0.75], None),
        ([0, 1], [1, 0], None),
        ([0] * 4, [1] * 4, None),
        ([0, 1, 2, 3], [3, 1, 2, 0], None),
        ([0.6, 0.8], [0.6, -0.8], None),
        ({0.3}, {0.1 + 0.2}, None),
    ],
)
def test_near_miss(a, b, expected):
    assert near_miss(capture(a), capture(b)) == expected


@pytest.mark.parametrize(
    "value",
    [
        *[None, nan, np.full((2, 2), nan), (None, [nan]), {"w": None}, np.ma.masked, pd.NA],
        *[pd.Series([nan], name="w"), pd.DataFrame({"w": [nan]}), np.ma.masked_all(2)],
    ],
)
def test_nothing(value):
    assert is_nothing(capture(value))


@pytest.mark.parametrize("value", [0, False, "", [], set(), {}, np.ones(0), [nan, 1.0], (None, [])])
def test_something(value):
    assert not is_nothing(capture(value))


def test_an_index_with_no_name_is_no_diverged_fit():
    assert not has_nan_part(capture(pd.Index(["age", "pay"])))
    assert has_nan_part(capture(pd.Index([nan, nan])))
    assert has_nan_part(capture(pd.DataFrame({"weight": [nan, nan], "step": [1, 2]})))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "hint"),
    [
        (lambda x: x + 1, None),
        (lambda x: -x, None),
        (lambda x: (10 * x).astype(int), None),
        (lambda x: np.nextafter(x, 2), NearMiss("last-bits", "--tolerance 1e-12")),
        (lambda x: np.append(np.nextafter(x[:-1], 2), 5), None),
    ],
)
def test_large_outputs_are_told_apart_in_less_memory_than_one_takes(change, hint):
    values = np.random.default_rng(0).random(2_000_000)
    a, b = capture(values), capture(change(values))
    tracemalloc.start()
    found = near_miss(a, b), gap(a, b).kind, difference(a, b).path
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == (hint, "distance", "output[0]")
    assert peak < values.nbytes / 2
