import functools
import hashlib
import io
import os
import pickle
import random
import re
import struct
import threading
import time
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from repaudit.outputs import (
    MAX_DEPTH,
    Uncomparable,
    capture,
    difference,
    digest,
    gap,
    is_nothing,
    near_miss,
)


@dataclass
class Holder:
    item: object


class Dice(random.Random):
    pass


class Failure(Exception):
    pass


class Countdown:
    def __next__(self):
        return 0


def fit_behind_a_cache(w):
    class Model:
        predict = functools.cache(lambda self: w)

    return Model()


def test_a_local_class_that_hides_its_fit_is_refused():
    with pytest.raises(Uncomparable, match=r"output\.predict"):
        capture(fit_behind_a_cache(1))


OPAQUE = {
    "closure": lambda: 0,
    "builtin": len,
    "method": Holder(1).__repr__,
    "partial": functools.partial(max, 1),
    "generator": (x for x in [1]),
    "iterator": iter([1]),
    "python iterator": Countdown(),
    "object": object(),
    "module": os,
    "lock": threading.Lock(),
    "file": io.StringIO("a"),
    "hash": hashlib.sha256(),
    "pattern": re.compile("a"),
    "view": memoryview(b"a"),
    "numpy generator": np.random.default_rng(0),
    "subclass of a C type": Dice(0),
    "exception": Failure("a"),
    "tuple with hidden fields": time.gmtime(0),
}


@pytest.mark.parametrize("name", OPAQUE)
def test_what_cannot_be_seen_is_refused_with_its_path(name):
    with pytest.raises(Uncomparable) as caught:
        capture({"w": [0, Holder(OPAQUE[name])]})
    refusal = pickle.loads(pickle.dumps(caught.value))
    assert refusal.path == 'output["w"][1].item'
    assert str(refusal) == f"{refusal.path} {refusal.reason}."
    assert not refusal.fitted_model


def test_fitted_models_are_refused_as_such():
    from sklearn.dummy import DummyRegressor
    from statsmodels.regression.linear_model import OLS

    x, y = np.eye(3)[:, :2], np.arange(3.0)
    for model in (DummyRegressor().fit(x, y), OLS(y, x).fit()):
        with pytest.raises(Uncomparable, match=r"output\[0\] is a fitted model") as caught:
            capture([model])
        assert caught.value.fitted_model


def test_a_cycle_is_refused():
    loop = Holder([])
    loop.item.append(loop)
    with pytest.raises(Uncomparable, match=r"output\.item\[0\] refers back"):
        capture(loop)


def nested(depth, value=0, wrap=lambda x: [x]):
    for _ in range(depth):
        value = wrap(value)
    return value


@pytest.mark.parametrize("wrap", [lambda x: [x], lambda x: {"a": x}, Holder])
def test_the_depth_limit(wrap):
    a, b = (pickle.loads(pickle.dumps(capture(nested(MAX_DEPTH, x, wrap)))) for x in (0, 1))
    assert difference(a, b).second == "1"
    for depth in (MAX_DEPTH + 1, 5000):
        with pytest.raises(Uncomparable, match="levels deep"):
            capture(nested(depth, wrap=wrap))


def test_sharing_does_not_hide_depth():
    shared = nested(40)
    with pytest.raises(Uncomparable, match="levels deep"):
        capture([shared, nested(40, shared)])


def test_a_graph_of_exponentially_many_paths_is_walked_once():
    a, b, blank = (capture(nested(60, x, lambda y: [y, y])) for x in (0.3, 0.1 + 0.2, None))
    assert len(pickle.dumps(a)) < 20_000
    assert difference(a, b, tolerance=1e-9) is None
    assert difference(a, b).path == "output" + "[0]" * 60
    assert near_miss(a, b).kind == "last-bits"
    assert gap(a, b).value == pytest.approx(2**30 * (0.1 + 0.2 - 0.3))
    assert is_nothing(blank)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: x,
        lambda x: Holder({"w": x[:2]}),
        lambda x: np.ma.array(x, copy=False),
        lambda x: pd.DataFrame(x, copy=False),
        lambda x: sparse.csr_array((x, [0, 1, 2], [0, 3]), copy=False),
    ],
)
def test_a_reused_buffer_cannot_change_a_capture(wrap):
    buffer = np.ones(3)
    value = wrap(buffer)
    before = capture(value)
    buffer[:] = 2
    found = difference(before, capture(value), tolerance=0.5)
    assert (found.first, found.second) == ("1.0", "2.0")


def test_a_capture_holds_no_user_class():
    assert b"Holder" not in pickle.dumps(capture(Holder(1))).replace(b".Holder", b"")


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i2", "?"])
def test_a_large_array_is_copied_once(dtype):
    values = np.ones(8_000_000 // np.dtype(dtype).itemsize, dtype).reshape(1000, -1).T
    tracemalloc.start()
    capture({"w": values})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.15 * values.nbytes


def test_the_digest_of_a_number_is_as_documented():
    assert digest(capture(3)) == hashlib.sha256(b"f" + struct.pack("<d", 3)).digest()[:16]


@pytest.mark.parametrize(
    ("value", "pinned"),
    [
        ([None, True, "é", b"x", 2**70 + 1, 1j, float("nan")], "752d657e6cb33ecaec7beafd128be85e"),
        (
            {"w": np.arange(6).reshape(2, 3), "s": {"a", "b", "c"}},
            "7dec59a6ae19e779ab60adfd07a0b49b",
        ),
        (np.arange(40_000) + 2**53, "49e1ffdb9c90294fb83726859edc41ac"),
        (
            pd.DataFrame({"a": [0.5, None], "b": ["x", "y"], "c": [True, False]}),
            "05164623a690fb984468822411fe20e4",
        ),
        (
            (sparse.eye_array(2), np.array(["2020-01-02"], "M8[D]")),
            "bb09e3797918b2eb5a5ec11241924986",
        ),
    ],
)
def test_digests_stored_in_certificates_never_change(value, pinned):
    assert digest(capture(value)).hex() == pinned
