"""The laws of sameness, against an oracle that shares no code with the package."""

import copy
import math
import pickle
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from repaudit.outputs import capture, difference, digest, gap, is_nothing, near_miss

laws = settings(
    max_examples=100,
    deadline=None,
    database=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
)


@dataclass
class Box:
    item: object


EDGES = [0, -0.0, 1, 0.5, math.nan, math.inf, 2**53, 2**53 + 1, 2**63, -(2**63), 2**64 + 1]
numbers = st.sampled_from([*EDGES, Fraction(1, 3)]) | st.floats() | st.integers()
keys = st.sampled_from([0, 1.5, "", "a", "a\0", b"a", None, (1, "a")])
tensors = arrays(
    st.sampled_from(["?", "i1", "i8", "u8", "f4", "f8"]), array_shapes(min_side=0, max_side=2)
)
values = st.recursive(
    numbers | st.booleans() | keys | tensors | st.frozensets(keys, max_size=3),
    lambda inner: st.one_of(
        st.lists(numbers, max_size=3),
        st.lists(inner, max_size=3),
        st.lists(inner, max_size=3).map(tuple),
        st.dictionaries(keys, inner, max_size=3),
        inner.map(Box),
    ),
    max_leaves=6,
)
randoms = st.randoms(use_true_random=True)


def oracle(a, b, tolerance=0):
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a.shape == b.shape and oracle(a.ravel().tolist(), b.ravel().tolist(), tolerance)
    if {type(a), type(b)} <= {int, float, Fraction}:
        if a != a or b != b or {a, b} & {math.inf, -math.inf}:
            return str(a) == str(b)
        return abs(Fraction(a) - Fraction(b)) <= tolerance
    if type(a) is not type(b):
        return False
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(oracle(*xy, tolerance) for xy in zip(a, b, strict=True))
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(oracle(a[k], b[k], tolerance) for k in a)
    return oracle(a.item, b.item, tolerance) if isinstance(a, Box) else a == b


def rebuilt(value, leaf):
    """The value with `leaf` applied to each scalar, dicts reversed, and arrays of objects."""
    if isinstance(value, np.ndarray):
        return np.array(rebuilt(value.ravel().tolist(), leaf), object).reshape(value.shape)
    if isinstance(value, list | tuple):
        return type(value)(rebuilt(x, leaf) for x in value)
    if isinstance(value, dict):
        return {key: rebuilt(value[key], leaf) for key in reversed(value)}
    return Box(rebuilt(value.item, leaf)) if isinstance(value, Box) else leaf(value)


def is_finite(x):
    return type(x) in (int, float, Fraction) and abs(x) < math.inf


def respelled(x):
    if type(x) is int and float(x) == x:
        return float(x)
    return Fraction(x) if is_finite(x) else x


def nudged(value, random):
    steps = [0, 0, 0, 1, 0.25, 1e-9]
    return rebuilt(value, lambda x: x + random.choice(steps) if is_finite(x) else x)


def same(a, b, tolerance=0.0):
    return difference(capture(a), capture(b), tolerance=tolerance) is None


@laws
@given(values)
def test_copies_and_respellings_are_the_same(value):
    captured = capture(value)
    for twin in (
        copy.deepcopy(value),
        pickle.loads(pickle.dumps(value)),
        rebuilt(value, respelled),
    ):
        assert digest(capture(twin)) == digest(captured)
    assert difference(captured, pickle.loads(pickle.dumps(captured))) is None


@laws
@given(values, values, randoms)
def test_difference_and_digest_agree_with_the_oracle_both_ways(a, other, random):
    for b in (other, nudged(a, random)):
        assert (digest(capture(a)) == digest(capture(b))) == oracle(a, b)
        answers = []
        for tolerance in (0, 1e-9, 0.25, 1, 1e300):
            answers.append(same(a, b, tolerance))
            assert answers[-1] == same(b, a, tolerance) == oracle(a, b, tolerance)
        assert answers == sorted(answers)  # a larger tolerance never separates


@laws
@given(
    st.lists(st.sampled_from([0, 0.0, -0.0, False, "0", math.nan, None]), min_size=3, max_size=3)
)
def test_sameness_is_transitive(items):
    a, b, c = ([x, 1] for x in items)
    assert same(a, c) or not (same(a, b) and same(b, c))


@laws
@given(values)
def test_any_single_change_is_found(value):
    leaves = []
    rebuilt(value, leaves.append)
    for target in range(len(leaves)):
        positions = iter(range(len(leaves)))

        def change(x, target=target, positions=positions):
            if next(positions) != target:
                return x
            return Fraction(x) + Fraction(1, 10**400) if is_finite(x) else "changed"

        assert not same(value, rebuilt(value, change))


@laws
@given(values, values, randoms)
def test_the_measures_accept_any_two_outputs(a, other, random):
    for b in (other, nudged(a, random)):
        x, y = capture(a), capture(b)
        forth, back, hint = gap(x, y), gap(y, x), near_miss(x, y)
        assert (forth is None) == (back is None)
        assert forth is None or math.isclose(forth.value, back.value)
        if hint and hint.kind == "last-bits":
            assert oracle(a, b, float(hint.flag.split()[1]))
        assert x != y or is_nothing(x) == is_nothing(y)
