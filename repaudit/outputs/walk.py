"""Capture a value: walk it once, and copy everything that could change later."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from repaudit.outputs import snapshot
from repaudit.outputs.cells import SCALARS, block, is_packed, pack_nodes, pack_values
from repaudit.outputs.columns import columnar_value
from repaudit.outputs.describe import index_step, key_step
from repaudit.outputs.formulas import formula_value
from repaudit.outputs.graphs import graph_value
from repaudit.outputs.libraries import library_value, refuse_fitted_model
from repaudit.outputs.objects import Parts, standard_value, take_apart
from repaudit.outputs.snapshot import Captured, Field, Uncomparable

MAX_DEPTH = 64
"""The most containers and objects that may lie one inside another. Chosen to fit Python's stack."""


def capture(value: object) -> Captured:
    """An immutable, picklable snapshot that shares nothing with `value`.

    Raises Uncomparable if any part of the value cannot be seen wholly.

    >>> weights = [1, 2]
    >>> before = capture(weights)
    >>> weights.append(3)
    >>> before == capture([1, 2])
    True
    """
    scalar = SCALARS.get(type(value))
    if scalar is not None:
        return scalar(value)
    if type(value) is np.ndarray and is_packed(value):
        return block("array", value.shape, value.flatten())
    try:
        return _Walk().visit(value)
    except Uncomparable as refusal:
        raise refusal.inside("", value) from None
    except RecursionError:
        raise Uncomparable("is nested too deeply for the stack that is left") from None


class _Walk:
    """One traversal. An object met twice is captured once, so shared parts cost nothing more."""

    def __init__(self) -> None:
        self.dummies: dict[int, int] = {}
        # By id: the object, kept alive so that the id stays its own; its node; its height.
        self.done: dict[int, tuple[object, Captured, int]] = {}
        self.open: set[int] = set()
        self.deepest = 0

    def visit(self, value: Any) -> Captured:
        scalar = SCALARS.get(type(value))
        if scalar is not None:
            return scalar(value)
        key, depth = id(value), len(self.open)
        if key in self.open:
            raise Uncomparable("refers back to something that contains it")
        _, captured, height = self.done.get(key, (None, None, 1))
        if depth + height > MAX_DEPTH:
            raise Uncomparable(f"is nested more than {MAX_DEPTH} levels deep")
        deepest_before = self.deepest
        if captured is None:
            self.open.add(key)
            self.deepest = depth + 1
            captured = self.container(value)
            self.open.remove(key)
            height = self.deepest - depth
            self.done[key] = (value, captured, height)
        self.deepest = max(deepest_before, depth + height)
        return captured

    def container(self, value: Any) -> Captured:
        cls = type(value)
        if cls is list or cls is tuple:
            return self.sequence(cls.__name__, (len(value),), value)
        if cls is np.ndarray:
            return self.array(value)
        if cls is dict:
            keys = self.each(list(value), lambda _: ".keys()")
            values = self.each(list(value.values()), lambda i: key_step(keys[i]))
            return snapshot.mapping(list(zip(keys, values, strict=True)))
        if cls is set or cls is frozenset:
            return snapshot.unordered(self.each(list(value), lambda _: "{...}"))
        if cls is Captured:
            return value  # type: ignore[no-any-return]
        if cls is Parts:
            nodes = self.each([part for _, part in value.fields], lambda i: value.fields[i][0])
            steps = [step for step, _ in value.fields]
            fields = [Field(s, n, s in value.exact) for s, n in zip(steps, nodes, strict=True)]
            return snapshot.record(value.label, fields)
        if cls is np.void or cls is np.record:
            return self.array(np.asarray(value))
        refuse_fitted_model(value)
        return self.container(next(form for form in self.simpler(value) if form is not None))

    def simpler(self, value: Any) -> Iterator[Any]:
        """What each reader makes of an object. The first that knows its type counts."""
        yield columnar_value(value)
        yield graph_value(value, self.visit)
        yield formula_value(value, self.dummies)
        yield standard_value(value)
        yield library_value(value)
        yield take_apart(value)

    def array(self, array: np.ndarray) -> Captured:
        if is_packed(array):
            return block("array", array.shape, array.flatten())
        if array.dtype.names:
            fields = [(f'["{name}"]', array[name]) for name in array.dtype.names]
            return self.container(Parts("structured array", fields))
        kind = array.dtype.kind
        if kind == "V" and array.dtype.type is not np.void:
            raise Uncomparable(f"is an array of an unknown dtype, {array.dtype}")
        if array.ndim == 0:
            return self.visit(array.item() if kind == "V" else array[()])
        if kind in "Mm" and array.size:
            return block("array of times", array.shape, array.flatten())
        if array.dtype.char in "gG" and array.size:
            with np.errstate(all="ignore"):
                doubles = array.astype(float if kind == "f" else complex, order="C")
            if (doubles == array).all():
                return block("array", array.shape, doubles.ravel())
        return self.sequence("array", array.shape, array.ravel().tolist())

    def sequence(self, label: str, shape: tuple[int, ...], values: Sequence[Any]) -> Captured:
        packed = pack_values(values)
        if packed is not None:
            return block(label, shape, packed)
        return block(label, shape, pack_nodes(self.each(values, lambda i: index_step(i, shape))))

    def each(self, values: Sequence[Any], step: Callable[[int], str]) -> list[Captured]:
        nodes: list[Captured] = []
        texts: dict[str, Captured] = {}  # a column of text repeats a few values many times
        try:
            for value in values:
                if type(value) is not str:
                    nodes.append(self.visit(value))
                else:
                    nodes.append(texts.get(value) or texts.setdefault(value, snapshot.text(value)))
        except Uncomparable as refusal:
            raise refusal.inside(step(len(nodes)), values[len(nodes)]) from None
        return nodes
