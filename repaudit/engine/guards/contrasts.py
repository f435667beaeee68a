"""Samples that have the form of an ordinary one, and are as unlike it as can be."""

import copy
import dataclasses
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
from repaudit.engine.values.rows import fingerprint
from repaudit.engine.worlds import distortions

Contrast = Callable[[Any, int], Any]
"""Given an ordinary sample and the size that was asked for, returns a very different one."""
Array = NDArray[Any]

_MOST_PARTS = 8
_MOST_ENDS = 3
_DEEPEST = 3


def mild(subject: Subject) -> Iterator[Contrast]:
    """Those that the sampler could have drawn, or nearly. Classifiers need several rows."""
    if subject.interacts:
        for change in (distortions.reversed_, distortions.nothing, distortions.magnified):
            yield lambda world, _, change=change: distortions.Distorted(world, change)  # type: ignore[misc]
        yield from list(_ends_of_the_family(subject))[:_MOST_ENDS]
        return
    for choice, rows in enumerate((2, 1, 8)):
        yield _on_parts(partial(_repeated, rows=rows, choice=choice))
    yield _on_parts(partial(_on_numbers, change=_flipped))
    for share in (1, 0, -1):
        yield partial(_other_number, share=share)
    yield from list(_ends_of_the_family(subject))[:_MOST_ENDS]
    for choice, rows in enumerate((1, 2), 3):
        yield _on_parts(partial(_repeated, rows=rows, choice=choice))


def harsh(subject: Subject) -> Iterator[Contrast]:
    """For an algorithm that picks a column, or rounds very coarsely."""
    yield _on_parts(_columns_rolled)
    for sign in (1, -1):
        yield _on_parts(partial(_on_numbers, change=partial(_far_away, sign=sign)))
    for choice, rows in enumerate((1, 8), 5):
        yield _on_parts(partial(_repeated, rows=rows, choice=choice))


def much_smaller(subject: Subject) -> Contrast:
    """The last resort, since a cache may be keyed on the size."""
    return lambda _, size: _drawn(subject, max(2, size // 100))


def beside_the_design(subject: Subject, contrast: Contrast) -> Contrast:
    """The contrast, but with the columns that every sample has left as they are."""

    def changed(sample: Any, size: int) -> Any:
        # Copies, since a sampler may hand out the same buffer again.
        ordinary, contrasted = copy.deepcopy((_parts(sample), contrast(sample, size)))
        both = zip(ordinary, _parts(_drawn(subject, size)), strict=True)
        return _on_parts(lambda part: _with_design(part, *next(both)))(contrasted, size)

    return changed


def _parts(sample: Any) -> list[Any]:
    parts: list[Any] = []
    _on_parts(parts.append)(sample, 0)
    return parts


def _with_design(part: Any, ordinary: Any, other: Any) -> Any:
    """A constant column is no design: it may be an event that has not happened."""
    if hasattr(part, "iloc") and part.ndim == 2:
        return part.apply(lambda each: _with_design(each, ordinary[each.name], other[each.name]))
    if isinstance(part, np.ndarray) and part.ndim == 2 and part.shape == other.shape:
        is_fixed = (ordinary == other).all(axis=0) & (ordinary != ordinary[0]).any(axis=0)
        return np.where(is_fixed, ordinary, part)
    if isinstance(part, list) and part and type(part[0]) in (dict, tuple, list):
        keys = list(part[0]) if type(part[0]) is dict else range(len(part[0]))
        columns = [
            _with_design(*([row[key] for row in rows] for rows in (part, ordinary, other)))
            for key in keys
        ]
        rows = zip(*columns, strict=True)
        return [
            dict(zip(keys, row, strict=True)) if type(part[0]) is dict else type(part[0])(row)
            for row in rows
        ]
    is_constant = fingerprint(_repeated(ordinary, 1, 0)) == fingerprint(ordinary)
    return ordinary if fingerprint(ordinary) == fingerprint(other) and not is_constant else part


def _other_number(sample: Any, size: int, share: int) -> Any:
    """For a sample that is one count or one mean."""
    if not isinstance(sample, int | float | np.number):
        return sample
    return type(sample)(share * size if isinstance(sample, int | np.integer) else share)


def _drawn(subject: Subject, size: int) -> Any:
    return draw_points(subject, size, subject.streams(SAMPLER_CHECK, 1))


def _ends_of_the_family(subject: Subject) -> Iterator[Contrast]:
    def at(case: dict[str, Any], _: Any, size: int) -> Any:
        job = replace(subject.job, parameters={**subject.job.parameters, **case})
        return _drawn(prepare(subject.definition, job), size)

    family = subject.definition.names.get("family")
    if subject.sample is not None and isinstance(family, Mapping):
        axes = {k: v for k, v in family.items() if isinstance(v, tuple | list | range) and v}
        for end in (0, -1) if axes else ():
            yield partial(at, {name: values[end] for name, values in axes.items()})


def _on_parts(change: Callable[[Any], Any]) -> Contrast:
    """Change each array, table or list of points in a sample, and keep what holds them."""

    def rebuilt(value: Any, depth: int) -> Any:
        if getattr(type(value), "shape", None) is not None or hasattr(type(value), "tocsr"):
            return change(value) if value.shape else value
        if isinstance(value, str | bytes) or depth == 0:
            return change(value) if isinstance(value, str | bytes) and depth == _DEEPEST else value
        if isinstance(value, Mapping):
            changed = copy.copy(value)
            changed.update({key: rebuilt(item, depth - 1) for key, item in value.items()})  # type: ignore[attr-defined]
            return changed
        if isinstance(value, list | tuple):
            if len(value) > _MOST_PARTS or all(np.isscalar(item) for item in value):
                return value if hasattr(value, "_fields") else change(value)
            return getattr(value, "_make", type(value))(rebuilt(item, depth - 1) for item in value)
        if callable(value) or not (dataclasses.is_dataclass(value) or hasattr(value, "__dict__")):
            return value
        changed = copy.copy(value)
        names = getattr(value, "__dict__", None) or [f.name for f in dataclasses.fields(value)]
        for name in list(names):
            object.__setattr__(changed, name, rebuilt(getattr(value, name), depth - 1))
        return changed

    return lambda sample, _: rebuilt(sample, _DEEPEST)


def resampled(choice: int) -> Contrast:
    """As many rows, drawn from the sample's own with replacement, and left in their order."""
    return _on_parts(partial(_repeated, rows=None, choice=choice))


def _repeated(part: Any, rows: int | None, choice: int) -> Any:
    """Some of its rows, over and over. Parts of one length keep the same rows."""
    length = part.shape[0] if hasattr(part, "shape") else len(part)
    if not length:
        return part
    rng = np.random.default_rng([length, choice])
    index = rng.integers(length, size=rows or length)
    index = np.resize(index, length) if rows else np.sort(index)
    if hasattr(part, "iloc"):
        return part.iloc[index].set_axis(part.index)
    if isinstance(part, str):
        return "".join(part[k] for k in index)
    if isinstance(part, list | tuple | bytes):
        return type(part)(copy.copy(part[k]) for k in index)
    return part.take(index) if hasattr(part, "num_rows") else part[index]


def _columns_rolled(part: Any) -> Any:
    """Each column of fractions takes the values of the one before, so other features matter."""
    if len(getattr(part, "shape", ())) != 2:
        return part
    if not hasattr(part, "iloc"):
        return _on_numbers(part, partial(np.roll, shift=1, axis=-1))
    rolled, places = part.copy(), np.flatnonzero([kind.kind == "f" for kind in part.dtypes])
    rolled.iloc[:, places] = part.iloc[:, np.roll(places, 1)].to_numpy()
    return rolled


def _on_numbers(part: Any, change: Callable[[Array], Array]) -> Any:
    pandas, torch = sys.modules.get("pandas"), sys.modules.get("torch")
    if pandas and isinstance(part, pandas.DataFrame):
        return part.apply(partial(_on_numbers, change=change))
    if torch and isinstance(part, torch.Tensor):
        return torch.as_tensor(change(part.detach().cpu().numpy()), device=part.device)
    if hasattr(type(part), "tocsr"):
        matrix = part.tocsr(copy=True)
        matrix.data = _on_numbers(matrix.data, change)
        return matrix.asformat(part.format)
    if isinstance(part, list) and part and type(part[0]) is dict:
        if all(type(row) is dict and row.keys() == part[0].keys() for row in part):
            columns = [_on_numbers([row[key] for row in part], change) for key in part[0]]
            return [dict(zip(part[0], row, strict=True)) for row in zip(*columns, strict=True)]
    is_series = pandas and isinstance(part, pandas.Series) and isinstance(part.dtype, np.dtype)
    is_list = isinstance(part, list | tuple) and all(isinstance(x, int | float) for x in part)
    if isinstance(part, list | tuple) and not is_list:  # Batches, or rows of their own.
        return getattr(part, "_make", type(part))(_on_numbers(item, change) for item in part)
    if not (is_series or is_list or isinstance(part, np.ndarray)):
        return part
    array = np.asarray(part)
    if array.dtype.kind not in "biuf" or not array.size:
        return part
    changed = change(array).astype(array.dtype)
    if is_series:
        return type(part)(changed, index=part.index, name=part.name)
    return type(part)(changed.tolist()) if is_list else changed


def _flipped(array: Array) -> Array:
    """Turns a rare event into a common one, and moves a point mass."""
    if array.dtype.kind == "b":
        return ~array
    low, high = np.nanmin(array), np.nanmax(array)
    flipped: Array = low + high - array if low < high else 1 - array
    return flipped


def _far_away(array: Array, sign: int) -> Array:
    if array.dtype.kind == "b":  # Whole numbers stay, so an outcome moves and its group does not.
        return ~array if sign > 0 else np.ones_like(array)
    if array.dtype.kind != "f":
        return array
    far: Array = 30 * array + sign * 100 * (1 + np.nanmax(np.abs(array)))
    return far
