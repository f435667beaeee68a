"""Samples that have the form of an ordinary one, and are as unlike it as can be."""

import copy
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from repaudit.engine.pairs.samples import draw_points
from repaudit.engine.streams import SAMPLER_CHECK
from repaudit.engine.subject.contract import Subject, prepare
from repaudit.engine.values import parts
from repaudit.engine.values.columns import fields_of, with_fields
from repaudit.engine.values.taking import can_take, take
from repaudit.engine.worlds import distortions
from repaudit.outputs.libraries import is_instance, is_sparse

Contrast = Callable[[Any, int], Any]
"""Given an ordinary sample and the size that was asked for, returns a very different one."""
Array = NDArray[Any]

# A judgement: a longer list holds rows or batches, and a shorter one X, y and the like.
_MOST_PARTS = 8


def mild(subject: Subject) -> Iterator[Contrast]:
    """Those that the sampler could have drawn, or nearly."""
    if subject.interacts:
        for change in (distortions.reversed_, distortions.nothing, distortions.magnified):
            yield lambda world, _, change=change: distortions.Distorted(world, change)  # type: ignore[misc]
        yield from _ends_of_the_family(subject)
        return
    yield from (partial(_other_counts, change=change) for change in (_piled, _levelled))
    for choice, rows in enumerate((2, 1, 8)):  # A classifier needs rows of several classes.
        yield _on_parts(_repeated, rows, choice)
    yield _on_parts(_on_numbers, _flipped)
    yield from (partial(_other_number, share=share) for share in (1, 0, -1))
    yield from _ends_of_the_family(subject)
    for choice, rows in enumerate((1, 2), 3):
        yield _on_parts(_repeated, rows, choice)


def harsh(subject: Subject) -> Iterator[Contrast]:
    """For an algorithm that picks a column, or rounds very coarsely."""
    yield _on_parts(_columns_rolled)
    for sign in (1, -1):
        yield _on_parts(_on_numbers, partial(_far_away, sign=sign))
    for choice, rows in enumerate((1, 8), 5):
        yield _on_parts(_repeated, rows, choice)


def much_smaller(subject: Subject) -> Contrast:
    """The last resort, since a cache may be keyed on the size."""
    return lambda _, size: _drawn(subject, max(2, size // 100))


def _drawn(subject: Subject, size: int) -> Any:
    return draw_points(subject, size, subject.streams(SAMPLER_CHECK, 1))


def _ends_of_the_family(subject: Subject) -> Iterator[Contrast]:
    def at(case: dict[str, Any], _: Any, size: int) -> Any:
        job = replace(subject.job, parameters={**subject.job.parameters, **case})
        return _drawn(prepare(subject.source, job), size)

    family = subject.source.names.get("family")
    if subject.sample is not None and isinstance(family, Mapping):
        axes = {k: v for k, v in family.items() if isinstance(v, tuple | list | range) and v}
        for end in (0, -1) if axes else ():
            yield partial(at, {name: values[end] for name, values in axes.items()})


def _other_number(sample: Any, size: int, share: int) -> Any:
    """For a sample that is one count or one mean."""
    if not isinstance(sample, int | float | np.number):
        return sample
    return type(sample)(share * size if isinstance(sample, int | np.integer) else share)


def _other_counts(sample: Any, size: int, change: Callable[[Array], Array]) -> Any:
    """Counts or shares with the same total."""

    def changed(part: Any) -> Any:
        if not isinstance(part, Mapping):
            return _on_numbers(part, change)
        return parts.like_mapping(part, dict(zip(part, changed(list(part.values())), strict=True)))

    found = parts.parts_at(sample, parts.layout_of(sample, size).counts)
    return parts.with_parts(sample, {place: changed(part) for place, part in found.items()})


def _on_parts(change: Callable[..., Any], *arguments: Any) -> Contrast:
    """Change each array, table or list of points in a sample, and keep what holds them."""

    def holds_points(_: parts.Place, value: Any) -> bool:
        is_list = isinstance(value, list | tuple) and not hasattr(value, "_fields")
        return is_list and (len(value) > _MOST_PARTS or all(map(np.isscalar, value)))

    def contrast(sample: Any, _: int) -> Any:
        changed = {
            place: change(part, *arguments)
            for place, part in parts.parts_of(sample, holds_points).items()
            # A text inside a container is a name or a label.
            if can_take(part) and not (place and isinstance(part, str | bytes))
        }
        return parts.with_parts(sample, changed)

    return contrast


def _repeated(part: Any, rows: int, choice: int) -> Any:
    """Some of its rows, over and over. Parts of one length keep the same rows."""
    length, *_ = parts.shape_of(part) or (0,)
    if not length:
        return part
    index = np.random.default_rng([length, choice]).integers(length, size=rows)
    taken = take(part, index[np.arange(length) % rows])
    return taken.set_axis(part.index) if hasattr(part, "iloc") else taken


def _columns_rolled(part: Any) -> Any:
    """Each column of fractions takes the values of the one before, so other features matter."""
    if (columns := fields_of(part)) is None:
        is_matrix = len(parts.shape_of(part)) == 2
        return _on_numbers(part, partial(np.roll, shift=1, axis=-1)) if is_matrix else part
    names = [name for name, column in columns.items() if np.asarray(column).dtype.kind == "f"]
    return with_fields(copy.copy(part), {n: columns[names[k - 1]] for k, n in enumerate(names)})


def _on_numbers(part: Any, change: Callable[[Array], Array]) -> Any:
    """A part of the same kind, with `change` applied to each of its arrays of numbers."""
    if (columns := fields_of(part)) is not None:
        changed = {name: _on_numbers(column, change) for name, column in columns.items()}
        return with_fields(copy.copy(part), changed)
    if is_instance(part, "torch", "Tensor"):
        return part.new_tensor(_on_numbers(part.detach().cpu().numpy(), change))
    if is_sparse(part):
        matrix = part.tocsr(copy=True)
        matrix.data = _on_numbers(matrix.data, change)
        return matrix.asformat(part.format)
    if isinstance(part, list | tuple) and not all(
        isinstance(x, int | float | np.number) for x in part
    ):
        changed = {k: _on_numbers(item, change) for k, item in enumerate(part)}  # Rows or batches.
        return parts.with_members(part, changed)
    array = np.asarray(part if can_take(part) else None)
    if array.dtype.kind not in "biuf" or not array.size:
        return part
    return _like(part, change(array).astype(array.dtype))


def _like(part: Any, array: Array) -> Any:
    """The array in the form of `part`, or `part` itself if that form is unknown."""
    if isinstance(part, list | tuple):
        return parts.with_members(part, dict(enumerate(array.tolist())))
    if is_instance(part, "pandas", "Series") and part.dtype != "category":
        return type(part)(array, index=part.index, name=part.name)
    if is_instance(part, "polars", "Series"):
        return type(part)(part.name, array)
    if is_instance(part, "pyarrow", "Array", "ChunkedArray"):
        arrow = sys.modules["pyarrow"]
        return arrow.array(array) if isinstance(part, arrow.Array) else arrow.chunked_array([array])
    return array if isinstance(part, np.ndarray) else part


def _piled(counts: Array) -> Array:
    """All the points in the rarest cell."""
    is_rarest = np.arange(counts.size).reshape(counts.shape) == counts.argmin()
    return np.where(is_rarest, counts.sum(), 0)


def _levelled(counts: Array) -> Array:
    """The points spread evenly over the cells."""
    if counts.dtype.kind == "f":
        return np.full_like(counts, counts.mean())
    each, left = divmod(int(counts.sum()), counts.size)
    return each + (np.arange(counts.size).reshape(counts.shape) < left)


def _flipped(array: Array) -> Array:
    """Turns a rare event into a common one, and moves a point mass."""
    if array.dtype.kind == "b":
        return ~array
    low, high = np.nanmin(array), np.nanmax(array)
    flipped: Array = low + high - array if low < high else 1 - array
    return flipped


def _far_away(array: Array, sign: int) -> Array:
    """Fractions, spread and moved far past any grid that suits them. Whole numbers name groups."""
    if array.dtype.kind == "b":
        return ~array if sign > 0 else np.ones_like(array)
    if array.dtype.kind != "f":
        return array
    far: Array = 30 * array + sign * 100 * (1 + np.nanmax(np.abs(array)))
    return far
