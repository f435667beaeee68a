"""Hard cases, each with its right answer."""

import array
import datetime as dt
import enum
import pickle
from abc import ABC, abstractmethod
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace
from typing import AnyStr, Generic, NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from repaudit.errors import RepauditError
from repaudit.outputs import Difference, capture, difference, digest

nan = float("nan")
Point = namedtuple("Point", "x y")
Colour = enum.Enum("Colour", "RED BLUE")
Level = enum.IntEnum("Level", "LOW HIGH")


@dataclass
class Fit:
    w: object


@dataclass
class OtherFit:
    w: object


class Agreeable:
    def __init__(self, w):
        self.w = w

    def __eq__(self, other):
        return True


class Slotted:
    __slots__ = ("__w", "unset")

    def __init__(self, w):
        self.__w = w


def tagged(base, content, tag):
    value = type("Tagged", (base,), {"__iter__": lambda _: iter(())})
    value = np.asarray(content).view(value) if base is np.ndarray else value(content)
    value.tag = tag
    return value


def with_attribute(value, tag):
    value.tag = tag
    return value


def fit_in_a_closure(w):
    class Model:
        def predict(self):
            return w

    return Model()


def fit_in_a_property(w):
    class Model:
        @property
        def weight(self):
            return w

    return Model()


def fit_in_a_class(w):
    class Model:
        _w = w

    return Model()


class SharedWeights:
    _weights = {}  # noqa: RUF012

    @property
    def weights(self):
        return self._weights


def local_dataclass(w):
    @dataclass(frozen=True, slots=True, order=True)
    class Model:
        w: float = 0.0

    return Model(w)


def local_named_tuple(w):
    class Model(NamedTuple):
        w: float = 0.0

    return Model(w)


def local_subclass(w):
    class Base(ABC, Generic[AnyStr]):
        @abstractmethod
        def predict(self): ...

    class Model(Base[str]):
        def __init__(self, w):
            super().__init__()
            self.w = w

        def predict(self):
            return self.w

    return Model(w)


def one_changed(size, at):
    values = np.zeros(size)
    values[at] = 1e-300
    return values


def in_two_blocks():
    frame = pd.DataFrame({"a": [1.0, 2.0]})
    frame["b"] = [3.0, 4.0]
    return frame


def stored(values, columns):
    return sparse.coo_array((values, ([0] * len(values), columns)), shape=(2, 3))


v = [1, 2]
grid = np.arange(6).reshape(2, 3)
big = 2**53
day = np.array(["2020-01-02", "NaT"], "M8[D]")
noon = pd.to_datetime(["2020-01-01 12:00"])

SAME = {
    "nan": (nan, -nan),
    "nan payloads": (np.array([0x7FF0000000000001]).view(float), np.array([nan], "f4")),
    "zeros": (0.0, -0.0),
    "zeros in arrays": (np.array([0.0, nan]), np.array([-0.0, nan])),
    "int widths": (grid.astype("i4"), grid.astype("u8")),
    "int and float arrays": (np.array([2**60, 1]), np.array([2.0**60, 1])),
    "large ints": (np.array([big + 1], "u8"), np.array([big + 1], object)),
    "byte order": (grid.astype(">f8"), grid),
    "float and numpy": (0.1, np.float64(0.1)),
    "no dimensions": (np.array(2.5), 2.5),
    "fortran": (grid, np.asfortranarray(grid)),
    "exact numbers": ([Fraction(1, 10), 1 + 0j, 2**80], [Decimal("0.10"), 1, 2.0**80]),
    "complex": (np.array([1 + 0j]), np.array([1])),
    "longdouble": (np.array([0.5, nan], np.longdouble), np.array([0.5, nan])),
    "sets": ({1, "a", (2, 3)}, frozenset([(2, 3), "a", 1.0])),
    "dicts": ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
    "sharing": ([v, v], [v, list(v)]),
    "stored zeros": (stored([1, 0], [0, 1]).tocsr(), stored([0.5, 0.5], [0, 0])),
    "empty sparse": (stored([0], [1]), sparse.csc_array((2, 3))),
    "masked": (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1.0, 9], mask=[0, 1])),
    "block layout": (pd.DataFrame([[1.0, 3], [2, 4]], columns=["a", "b"]), in_two_blocks()),
    "objects": (np.array([nan, "a"], object), np.array([float("nan"), "a"], object)),
    "strings": (np.array(["a", "bc"], "U9"), np.array(["a", "bc"], "T")),
    "dataclass": (Fit(np.ones(2)), Fit(np.ones(2, "f4"))),
    "local dataclass": (local_dataclass(1), local_dataclass(1.0)),
    "local named tuple": (local_named_tuple(1), local_named_tuple(1.0)),
    "local subclass": (local_subclass(1), local_subclass(1.0)),
    "keys": ({1: 0, 2: 0}.keys(), {2: 5, 1: 5}.keys()),
    "local class": (fit_in_a_closure(1), fit_in_a_closure(1.0)),
    "named tuple": (Point(1, 2), Point(1.0, 2.0)),
    "slots": (Slotted(1), Slotted(1.0)),
    "range": (range(0, 5, 2), range(0, 6, 2)),
    "time units": (day, day.astype("M8[ns]")),
    "time scalars": (np.timedelta64(1, "h"), np.timedelta64(60, "m")),
    "nullable": (pd.Series([1, 2], dtype="Int64"), pd.Series([1, 2])),
    "arrow": (pd.Series([1, None], dtype="int64[pyarrow]"), pd.Series([1, None], dtype="Int8")),
    "text columns": (pd.Series(["a", nan]), pd.Series(["a", nan], dtype=object)),
    "category order": (pd.Categorical(["a"], ["a", "b"]), pd.Categorical(["a"], ["b", "a"])),
    "range index": (pd.Series([5, 6]), pd.Series([5, 6], index=[0, 1])),
}

DIFFERENT = {
    "broadcast": (np.ones(1), np.ones(3), ""),
    "empty": (np.ones(0), np.ones(1), ""),
    "shape": (grid, grid.reshape(3, 2), ""),
    "tiny": (1e-10, 2e-10, ""),
    "large": (big, big + 1, ""),
    "huge": (10**5000, 10**5000 + 1, ""),
    "large in arrays": (np.array([float(big)]), np.array([big + 1]), "[0]"),
    "large in lists": ([0.5, big], [0.5, big + 1], "[1]"),
    "wrapped": (np.array([2**64 - big - 1], "u8"), np.array([-big - 1]), "[0]"),
    "largest": (np.array([2**63 - 1]), np.array([2.0**63]), "[0]"),
    "single": (np.float32(0.1), 0.1, ""),
    "decimal": (Decimal("0.1"), 0.1, ""),
    "imaginary": (np.array([1 + 1j]), np.array([1 + 2j]), "[0]"),
    "text": (1, "1", ""),
    "bool": (np.array([True]), np.array([1]), "[0]"),
    "bytes": (b"a", "a", ""),
    "long text": ("a" * 99 + "b", "a" * 99 + "c", "[99:]"),
    "separators": (["a\0", "b"], ["a", "\0b"], "[0]"),
    "none": (None, nan, ""),
    "order": ([1, 2], [2, 1], "[0]"),
    "nesting": ([[1], [2, 3]], [[1, 2], [3]], "[0]"),
    "list and tuple": ([1], (1,), ""),
    "one element": (np.zeros(100_000), one_changed(100_000, 70_001), "[70001]"),
    "key": ({"a": 1}, {"b": 1}, '["a"]'),
    "deep": ({"w": [Fit(grid)]}, {"w": [Fit(grid % 5)]}, '["w"][0].w[1, 2]'),
    "set": ({1, 2}, {1, 3}, ""),
    "classes": (Fit(1), OtherFit(1), ""),
    "own eq": (Agreeable(1), Agreeable(2), ".w"),
    "attribute": (SimpleNamespace(a=1), SimpleNamespace(a=1, b=2), ".b"),
    "slots": (Slotted(1), Slotted(2), "._Slotted__w"),
    "named tuple": (Point(1, 2), Point(1, 3), ".y"),
    "scipy result": (*(stats.ttest_1samp([1, 2, 4], x) for x in (0, 1)), ".statistic"),
    "enum": (Colour.RED, Colour.BLUE, ""),
    "int enum": (Level.LOW, 1, ""),
    "closure": (fit_in_a_closure(1), fit_in_a_closure(2), ".predict.<w>"),
    "property": (fit_in_a_property(1), fit_in_a_property(2), ".weight.<w>"),
    "class attribute": (fit_in_a_class(1), fit_in_a_class(2), "._w"),
    "made by type": (type("M", (), {"w": 1})(), type("M", (), {"w": 2})(), ".w"),
    "list subclass": (tagged(list, [1], 0), tagged(list, [2], 0), "[0]"),
    "frame attribute": (*(with_attribute(pd.DataFrame(grid), x) for x in (0, 1)), ".tag"),
    "ordered": (OrderedDict(a=1, b=2), OrderedDict(b=2, a=1), ".keys()[0]"),
    "counter": (Counter("ab"), Counter("abb"), '["b"]'),
    "default": (defaultdict(int), defaultdict(list), ".default_factory"),
    "deque": (deque([1]), deque([2]), "[0]"),
    "array.array": (array.array("d", [1]), array.array("d", [2]), "[0]"),
    "range": (range(3), range(4), ""),
    "path": (Path("a"), Path("b"), ""),
    "zone": (dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 1, tzinfo=dt.UTC), ""),
    "time unit": (np.array([1], "m8[s]"), np.array([1], "m8[ms]"), "[0]"),
    "date and span": (np.array([0], "M8[s]"), np.array([0], "m8[s]"), "[0]"),
    "structured": (*(np.array([(1, x)], "i4,f8") for x in (2, 3)), '["f1"][0]'),
    "matrix": (np.ones((1, 1)).view(np.matrix), np.zeros((1, 1)).view(np.matrix), "[0, 0]"),
    "mask": (np.ma.array([0], mask=[1]), np.ma.array([0], mask=[0]), ".mask[0]"),
    "sparse": (stored([1], [2]), stored([1], [1]), "[0, 1]"),
    "columns": (pd.DataFrame({"a": [1]}), pd.DataFrame({"b": [1]}), ".columns[0]"),
    "cell": (pd.DataFrame({"a": [1, 2]}), pd.DataFrame({"a": [1, 3]}), '["a"].values[1]'),
    "index": (pd.Series([1], index=["x"]), pd.Series([1], index=["y"]), ".index[0]"),
    "levels": (*(pd.MultiIndex.from_tuples([(1, x)]) for x in "ab"), "[1][0]"),
    "nullable": (*(pd.array([big + x, None]) for x in (0, 1)), "[0]"),
    "arrow": (*(pd.array([big + x, None], "int64[pyarrow]") for x in (0, 1)), "[0]"),
    "categories": (*(pd.Categorical([big + x, None], [big, big + 1]) for x in (0, 1)), "[0]"),
    "time zones": (noon.tz_localize("UTC"), noon.tz_localize("Asia/Tokyo"), "[0]"),
    "nanoseconds": (pd.Timestamp(1), pd.Timestamp(2), ""),
    "intervals": (pd.interval_range(0, 1), pd.interval_range(0, 1, closed="left"), "[0].closed"),
    "periods": (pd.Period("2020-01"), pd.Period("2020-02"), ".ordinal"),
    **{
        f"{base.__name__} with a tag": (tagged(base, x, 0), tagged(base, x, 1), ".tag")
        for base, x in [
            *[(list, [1]), (tuple, [1]), (set, [1]), (dict, {1: 2}), (np.ndarray, [1])],
            *[(str, "a"), (bytes, b"a"), (int, 1), (float, 1), (pd.Series, [1])],
        ]
    },
}


@pytest.mark.parametrize("name", SAME)
def test_the_same(name):
    a, b = map(capture, SAME[name])
    assert difference(a, b) is None
    assert digest(a) == digest(b)


@pytest.mark.parametrize("name", DIFFERENT)
def test_different(name):
    *values, path = DIFFERENT[name]
    a, b = pickle.loads(pickle.dumps([capture(value) for value in values]))
    found = difference(a, b)
    assert digest(a) != digest(b)
    assert found.path == "output" + path
    assert found.first != found.second
    assert "0x" not in found.first
    assert len(found.first) < 100
    assert difference(a, b, tolerance=5e-324) == found


@pytest.mark.skipif(np.finfo(np.longdouble).eps == np.finfo(float).eps, reason="no long double")
def test_a_long_double_keeps_its_extra_bits():
    one = np.ones(2, np.longdouble)
    assert difference(capture(one), capture(np.nextafter(one, 2))).path == "output[0]"


def test_class_data_behind_a_property_counts(monkeypatch):
    def captured(w):
        monkeypatch.setitem(SharedWeights._weights, "w", w)
        return capture(SharedWeights())

    assert difference(captured(1), captured(2)).path == 'output._weights["w"]'


def test_a_difference_shows_both_values():
    found = difference(capture({"w": [1, 2.5]}), capture({"w": [1, "x"]}))
    assert found == Difference('output["w"][1]', "2.5", '"x"')


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        (0, 0.5, True),
        (0, 0.5000000000000001, False),
        (np.array([-1e-30]), np.array([0.5]), False),
        (np.array([0], "u1"), np.array([255], "u1"), False),
        (big, big + 1, False),
        (Fit([1.0, nan, np.inf]), Fit([1.25, nan, np.inf]), True),
        (nan, 0, False),
        (np.inf, -np.inf, False),
        (0.4 + 0.4j, 0, True),
        (stored([0.25], [1]), stored([0.25], [2]), True),
        ({0.0}, {0.25}, False),
        ({0.0: 1}, {0.25: 1}, False),
        (pd.Series([1.0]), pd.Series([1.25]), True),
        (pd.Series([1], [0.0]), pd.Series([1], [0.25]), False),
    ],
)
def test_a_tolerance_of_one_half(a, b, same):
    assert (difference(capture(a), capture(b), tolerance=0.5) is None) == same


def test_no_tolerance_joins_booleans():
    assert difference(capture([True]), capture([False]), tolerance=9)


@pytest.mark.parametrize("tolerance", [-1, nan, np.inf])
def test_a_bad_tolerance_is_refused(tolerance):
    with pytest.raises(RepauditError, match="tolerance"):
        difference(capture(1), capture(2), tolerance=tolerance)
