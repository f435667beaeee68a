"""The parts of a sample, such as X and y, whatever holds them, and which of them hold rows."""

import copy
import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from repaudit.engine.values.rows import fingerprint
from repaudit.engine.values.taking import can_take
from repaudit.engine.values.walk import Walk, attribute
from repaudit.outputs.libraries import is_instance

Place = tuple[str, ...]
"""The keys that lead from a sample to one of its parts, as text."""

_DEEPEST = 6
_GROWTH = 1.4
"""An axis grows with n if it is this much longer at twice the size. Filtering makes it inexact."""
_NO_COINCIDENCE = 20
"""From this n on, a part of length n holds rows even if it does not grow, as a fixed X may not."""
_ITEMS_MEASURED = 200


class Layout(NamedTuple):
    """Where a sampler puts its points. A graph or a summary has neither rows nor counts."""

    rows: Mapping[Place, int] = {}
    """For each part that holds rows, their axis."""
    counts: Sequence[Place] = ()
    is_known: bool = True
    """False if the sample may hold rows besides these, which we could not find or take."""


def members(value: Any) -> dict[Any, Any] | None:
    """What a container holds, by key. None for anything else."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if is_instance(value, "torch.utils.data", "DataLoader"):
        return {"dataset": value.dataset}
    is_plain = isinstance(value, SimpleNamespace) or Walk().is_own(type(value))
    if is_plain or is_instance(value, "torch.utils.data", "TensorDataset"):
        if not (isinstance(value, type) or can_take(value)):
            state: Any = object.__getstate__(value)  # With slots, it is a pair of dicts.
            return {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else state
    return None


def as_rows(part: Any) -> Any:
    """The part, or a list of its items if it is of a kind that we cannot take rows from."""
    if can_take(part) or isinstance(part, Mapping):
        return part
    return list(part) if isinstance(part, Iterable) else [part[k] for k in range(len(part))]


def with_members(container: Any, changes: Mapping[Any, Any]) -> Any:
    """A container of the same kind, with some members changed."""
    if isinstance(container, list | tuple):
        items = [changes.get(place, item) for place, item in enumerate(container)]
        return getattr(container, "_make", type(container))(items)
    if isinstance(container, Mapping):
        return like_mapping(container, {**container, **changes})
    changed = copy.copy(container)
    for name, member in changes.items():
        object.__setattr__(changed, name, member)  # It may be frozen.
    return changed


def like_mapping(mapping: Mapping[Any, Any], items: Mapping[Any, Any]) -> Any:
    """These items in a mapping of the same kind. Subclasses of dict take unlike arguments."""
    if not isinstance(mapping, dict):
        return type(mapping)(items)  # type: ignore[call-arg]
    has_default = isinstance(mapping, defaultdict)
    made = mapping.copy() if has_default else type(mapping).__new__(type(mapping))
    made.clear()
    for key, item in items.items():
        made[key] = item
    return made


def shape_of(part: Any) -> tuple[int, ...]:
    shape = attribute(part, "shape")
    if isinstance(shape, tuple):
        return tuple(shape)
    has_length = can_take(part) or isinstance(part, Mapping)
    return (len(part),) if has_length else ()


def parts_of(
    sample: Any, is_whole: Callable[[Place, Any], bool], place: Place = ()
) -> dict[Place, Any]:
    """All that a sample is made of. A container is opened unless it `is_whole`."""
    inside = None if len(place) == _DEEPEST or is_whole(place, sample) else members(sample)
    if inside is None:
        return {place: sample}
    found: dict[Place, Any] = {}
    for key, member in inside.items():
        found |= parts_of(member, is_whole, (*place, str(key)))
    return found


def parts_at(sample: Any, places: Mapping[Place, Any] | Sequence[Place]) -> dict[Place, Any]:
    """Those of these parts that the sample has."""
    ways = {place[:depth] for place in places for depth in range(len(place))}
    found = parts_of(sample, lambda place, _: place not in ways)
    return {place: found[place] for place in places if place in found}


def with_parts(sample: Any, parts: Mapping[Place, Any]) -> Any:
    """The sample with these parts in place of its own. It is left as it was."""
    if () in parts or not parts:
        return parts.get((), sample)
    below: dict[str, dict[Place, Any]] = {}
    for (first, *rest), part in parts.items():
        below.setdefault(first, {})[tuple(rest)] = part
    inside = (members(sample) or {}).items()
    changes = {key: with_parts(each, below[str(key)]) for key, each in inside if str(key) in below}
    return with_members(sample, changes)


def counts_of(part: Any, n: int) -> NDArray[np.int64] | None:
    """Its numbers as counts, if they are the counts or the shares of n points."""
    values = list(part.values()) if isinstance(part, Mapping) else part
    if isinstance(values, list | tuple) and not all(map(np.isscalar, values)):
        return None
    if not (isinstance(values, list | tuple | np.ndarray) or _is_a_vector(values)):
        return None
    array = np.asarray(values)
    if array.dtype.kind not in "iuf" or not array.size or not array.min() >= 0:
        return None
    scaled = array * float(n) if array.dtype.kind == "f" and array.max() <= 1 < n else array
    if not np.isclose(scaled.sum(), n):
        return None
    counts: NDArray[np.int64] = np.round(scaled).astype(np.int64)
    return counts if counts.sum() == n and np.allclose(scaled, counts, 1e-12) else None


def _is_a_vector(value: Any) -> bool:
    is_tensor = is_instance(value, "torch", "Tensor") and value.is_cpu and not value.requires_grad
    return (is_tensor and not value.is_sparse) or is_instance(value, "pandas", "Series")


def layout_of(sample: Any, n: int, other: tuple[Any, int] | None = None) -> Layout:
    """Where a sample of size n has its points.

    `other` is a sample of another size, with that size. It shows which axes grow with n. Without
    it, rows are found only where there are exactly n. With it, iterators in both are used up.
    """
    found = dict(_Surveyor(n, other).kinds(sample, other[0] if other else None, ()))
    rows = {place: axis for place, axis in found.items() if isinstance(axis, int)}
    if "graph" in found.values():
        return Layout()
    counts = [place for place, kind in found.items() if kind == "counts"]
    has_n_rows = any(n in shape_of(part) for part in parts_at(sample, rows).values())
    is_known = "unknown" not in found.values() and bool(found or other)
    return Layout({}, counts, is_known) if counts and not has_n_rows else Layout(rows, (), is_known)


class _Surveyor:
    def __init__(self, n: int, other: tuple[Any, int] | None) -> None:
        self._n, self._m = n, other[1] if other else None

    def kinds(self, value: Any, other: Any, place: Place) -> Iterator[tuple[Place, int | str]]:
        """For each part that holds points: the axis of its rows, `counts`, `graph` or `unknown`.

        A graph grows in two ways at once, as an adjacency matrix does. To deal the rest of the
        sample without it would tear the sample apart.
        """
        n, shape = self._n, shape_of(value)
        axes = self._growing(shape, shape_of(other))
        is_fixed = not axes and shape[:1] == (n,) and n >= _NO_COINCIDENCE
        if n in shape and (self._m is None or (is_fixed and not self._counts(value, other))):
            axes = [] if self._holds_columns(value) else [shape.index(n)]
        has_n_rows = any(shape[axis] == n for axis in axes) and not isinstance(value, Mapping)
        if not has_n_rows and self._counts(value, other):
            yield place, "counts"
        elif isinstance(value, range):
            return  # It only numbers the rows.
        elif axes and not has_n_rows and (batches := self._batches(value, place)):
            yield from ((each, 0) for each in batches)
        elif axes and (can_take(value) or isinstance(value, Mapping)):
            is_graph = len(axes) > 1 or self._items_grow(value, other)
            yield place, "graph" if is_graph else axes[0]
        elif found := list(self._inside(value, other, place)):
            yield from found
        elif len(axes) > 1 or hasattr(type(value), "edges"):
            yield place, "graph"
        elif self._growing(self._items_in(value), self._items_in(other)):
            yield place, 0  # Such as a set, or a data set that makes its rows as they are read.
        elif axes:
            yield place, "unknown"

    def _inside(self, value: Any, other: Any, place: Place) -> Iterator[tuple[Place, int | str]]:
        others = members(other) or {}
        for key, member in (members(value) or {}).items() if len(place) < _DEEPEST else ():
            yield from self.kinds(member, others.get(key), (*place, str(key)))

    def _items_in(self, value: Any) -> tuple[int, ...]:
        """How many items it has. An iterator is used up, and an endless one never grows."""
        if isinstance(value, Iterator) and self._m is not None:
            return (sum(1 for _ in itertools.islice(value, 2 * max(self._n, self._m))),)
        has_items = isinstance(value, Iterable) or hasattr(type(value), "__getitem__")
        return _length(value) if has_items else ()

    def _counts(self, value: Any, other: Any) -> bool:
        """Whether it counts points. Shares that stay the same at another size are only chances."""
        counts = counts_of(value, self._n)
        return counts is not None and (
            counts.max() == self._n or fingerprint(value) != fingerprint(other)
        )

    def _growing(self, shape: Sequence[float], other: Sequence[float]) -> list[int]:
        if self._m is None or len(shape) != len(other):
            return []
        small, large = (other, shape) if self._m < self._n else (shape, other)
        return [k for k in range(len(shape)) if large[k] >= _GROWTH * max(small[k], 1)]

    def _holds_columns(self, value: Any) -> bool:
        """Whether its members hold the rows, as in (X, y) where n happens to be 2."""
        inside = members(value) if isinstance(value, tuple | Mapping) else None
        return inside is not None and all(self._n in shape_of(each) for each in inside.values())

    def _batches(self, value: Any, place: Place) -> list[Place]:
        """The arrays in a list of batches that have n rows between them."""
        if not isinstance(value, list | tuple) or any(map(np.isscalar, value[:1])):
            return []
        arrays = parts_of(
            value, lambda _, each: isinstance(each, list) and each is not value, place
        )
        lengths = {at: shape[0] for at, each in arrays.items() if (shape := shape_of(each))}
        # The arrays of one batch, such as its X and its y, have the same rows.
        by_batch = {at[len(place)]: length for at, length in lengths.items()}
        return list(lengths) if sum(by_batch.values()) == self._n else []

    def _items_grow(self, value: Any, other: Any) -> bool:
        """Whether each item gets longer with n, as those of an adjacency list do."""
        means = []
        for each in (value, other):
            items = list((members(each) or {}).values())[:_ITEMS_MEASURED]
            means.append([sum(sum(_length(item)) for item in items) / max(1, len(items))])
        return bool(self._growing(*means))


def _length(value: Any) -> tuple[int, ...]:
    try:
        return (len(value),)
    except TypeError:
        return ()
