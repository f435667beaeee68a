"""The walk over what a function holds, and the hashes that records store."""

import functools
import sys
import threading
import types
from collections import OrderedDict

import numpy as np
import pytest

from repaudit.engine.guards.hash_order import is_hash_sensitive
from repaudit.engine.values.hashing import glance_hash, stable_hash
from repaudit.engine.values.walk import attribute

SCALE = {"by": 2}


def scaled(x, shift=1.5):
    return SCALE["by"] * x + shift


class Model:
    size = 3

    @property
    def double(self):
        return 2 * self.size


BYTECODE = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="pinned under Python 3.11")
VALUES = {
    "plain": [None, True, 10**30, 1.5, "é", b"x"],
    "collections": {"a": ({"x", "y", 3}, OrderedDict(b=[1]))},
    "array": np.arange(6.0).reshape(2, 3),
    "library": [np, abs, threading.Lock()],
    "function": functools.partial(scaled, shift=2),
    "object": Model(),
}


@pytest.mark.parametrize(
    ("name", "released"),
    [
        ("plain", "2dc63f5ea30c3aee"),
        ("collections", "2b1f337ab788c246"),
        ("array", "1a13acd2bef10805"),
        ("library", "424a9900bc75bebc"),
        pytest.param("function", "edbf5e5673e917c4", marks=BYTECODE),
        pytest.param("object", "ab369664e4920853", marks=BYTECODE),
    ],
)
def test_stable_hash_is_that_of_the_first_release(name, released):
    assert stable_hash(VALUES[name])[:16] == released


class Settings(dict):
    def __getattr__(self, name):
        return self[name]


class Proxy:
    __slots__ = ("target",)

    def __getattr__(self, name):
        raise KeyError(name)


class Unbound:
    @property
    def __class__(self):
        raise RuntimeError("nothing is behind this proxy yet")


def proxy_of(target):
    proxy = Proxy()
    proxy.target = target
    return proxy


@pytest.mark.parametrize("make", [lambda: Settings(rate=0.1), Proxy, Unbound])
def test_an_odd_object_does_not_hide_what_is_beside_it(make):
    odd = make()
    assert is_hash_sensitive([{"a", "b"}, odd])
    assert not is_hash_sensitive([odd])
    for hashed in (stable_hash, glance_hash):
        assert hashed([odd, 1]) != hashed([odd, 2])


@pytest.mark.parametrize("holding", [lambda words: Settings(words=words), proxy_of])
def test_a_set_is_found_inside_an_odd_object(holding):
    assert is_hash_sensitive([holding({"a", "b"})])


def test_reading_an_attribute_does_not_load_a_lazy_module():
    asked = []
    module = types.ModuleType("lazy")
    module.__getattr__ = asked.append
    assert attribute(module, "dtype") is None
    assert not is_hash_sensitive([module])
    assert not asked


def test_no_size_hides_a_set_of_text():
    behind_many_items = [*range(10_000), {"a", "b"}]
    many_objects = [[[float(k) for k in range(20)] for _ in range(20)] for _ in range(20)]
    assert is_hash_sensitive([behind_many_items, many_objects])
