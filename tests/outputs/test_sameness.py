import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from repaudit.outputs import Uncomparable, capture, difference, partition, projector, support


@pytest.mark.parametrize(
    ("value", "names", "expected"),
    [
        (np.array([0, 0.5, -0.0, -2]), None, {1, 3}),
        ([True, False, True], ["a", "b", "c"], {"a", "c"}),
        ([1, 0], pd.Index(["a", "b"]), {"a"}),
        (pd.Series({"a": 0.0, "b": 1.0}), None, {"b"}),
        (pd.Series({"a": True, "b": False}, dtype="boolean"), None, {"a"}),
        (pd.DataFrame({"a": [0, 0.0], "b": [0, 1.0]}), None, {"b"}),
        ({"a": 0, "b": 3}, None, {"b"}),
        (np.array([[0, 1.0, 0], [0, 0, 2]]), None, {1, 2}),
        (sparse.csr_array([[0, 1.0]]), None, {1}),
        ({3, 7}, None, {3, 7}),
        (["b", "a"], ["x"], {"a", "b"}),
        (pd.Index(["b", "a"]), None, {"a", "b"}),
        ([], None, set()),
    ],
)
def test_support(value, names, expected):
    assert support(value, names) == frozenset(expected)


def test_partition_numbers_clusters_as_they_appear():
    for labels in ([7, 7, -1, 3, -1], list("bbaca"), pd.Series([2.0, 2, 0, 1, 0])):
        assert partition(labels).tolist() == [0, 0, 1, 2, 1]


@pytest.mark.parametrize(
    ("sameness", "value"),
    [
        (support, [3, 5, 7]),  # read as coefficients, every three positions would be the same
        (support, [1.0, np.nan]),
        (support, ["a", 1]),
        (support, 1.5),
        (support, None),
        (support, [[1.0], [1.0, 2.0]]),
        (support, pd.Series([1.0, 0.0], index=["a", "a"])),
        (lambda x: support(x, ["a"]), [1.0, 0.0]),
        (partition, [0.1, 0.2]),
        (partition, [0, np.nan]),
        (partition, [1, "1"]),
        (partition, np.eye(2)),
        (partition, object()),
        (projector, np.eye(3)),
        (projector, [2.0]),
        (projector, [1, np.inf]),
        (projector, "ab"),
        (projector, []),
        (projector, np.ones(1_000_001, bool)),
    ],
)
def test_the_wrong_form_is_refused(sameness, value):
    with pytest.raises(Uncomparable):
        sameness(value)


@pytest.mark.parametrize("d", [5, 3000])
def test_a_span_ignores_sign_and_rotation_and_nothing_else(d):
    rng = np.random.default_rng(0)  # any basis will do; the last line fails with chance < 1e-40
    basis = np.linalg.qr(rng.normal(size=(d, 3)))[0].T
    plane, outside = basis[:2], basis[2]

    def differs(vectors, tolerance):
        spans = capture(projector(plane)), capture(projector(vectors))
        return difference(*spans, tolerance=tolerance) is not None

    assert projector(plane).size <= 256 * d
    assert not differs(plane * [[-1], [1]], 0)
    assert not differs(plane.T, 0)
    assert not differs(np.array([[0.6, 0.8], [-0.8, 0.6], [1, 1]]) @ plane, 1e-12)
    assert differs(plane[0], 1e-9)
    assert differs(plane + 1e-5 * outside, 1e-9)


def test_the_orientation_can_be_given():
    tall = np.array([[1.0, 0], [2, 0], [0, 0]])
    assert projector(tall, rows=True) == pytest.approx(np.diag([1, 0]))
    assert projector(tall) == pytest.approx(np.outer([1, 2, 0], [1, 2, 0]) / 5)
