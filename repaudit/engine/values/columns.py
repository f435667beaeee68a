"""A sample as columns, whatever holds them: arrays, frames, lists of records, or batches."""

import dataclasses
import datetime
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from repaudit.engine.values.overlap import Counts, tally
from repaudit.engine.values.rows import Keys, joined, keys_of, shape_of
from repaudit.engine.values.walk import Walk, attribute

Array = NDArray[Any]

FEW_VALUES = 20
_MOST_COLUMNS, _MOST_CELLS = 64, 4_000_000
_DEEPEST = 4
_NUMBERED = re.compile(r"(\D*)(\d{1,15})(\D*)")


class Name(NamedTuple):
    part: int
    label: str
    """Such as "`age`" or "2". It is empty if the part has one column."""


class Column:
    def __init__(self, values: Array) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def keys(self) -> Keys:
        return keys_of(self.values, len(self))

    @cached_property
    def tally(self) -> tuple[Keys, Counts]:
        return tally(self.keys)

    @property
    def distinct(self) -> int:
        return len(self.tally[1])

    @property
    def is_fine(self) -> bool:
        """Whether most of its values come once, as measurements do and labels do not."""
        return 2 * int((self.tally[1] == 1).sum()) > self.distinct > min(FEW_VALUES, len(self) // 2)

    @property
    def is_time(self) -> bool:
        return self.values.dtype.kind in "mM" or isinstance(self.values[0], datetime.date)

    @cached_property
    def numbers(self) -> Array | None:
        """Its values as numbers, if they are numbers, times, or names such as "patient 17"."""
        kind = self.values.dtype.kind
        if kind in "mM":
            return np.where(np.isnat(self.values), np.nan, self.values.astype(float))
        if kind in "biuf":
            return self.values.astype(float)
        if all(isinstance(value, datetime.date) for value in self.values):
            return np.array([_seconds(value) for value in self.values])
        first = _NUMBERED.fullmatch(self.values[0]) if isinstance(self.values[0], str) else None
        if first is None:
            return None
        found = [_NUMBERED.fullmatch(str(value)) for value in self.values]
        alike = [float(each[2]) for each in found if each and each.group(1, 3) == first.group(1, 3)]
        return np.array(alike) if len(alike) == len(self) else None

    @cached_property
    def is_whole(self) -> bool:
        numbers = self.numbers
        return numbers is not None and bool(
            (np.isfinite(numbers) & (numbers == numbers.round())).all()
        )

    @property
    def sortable(self) -> Array:
        return self.keys if self.numbers is None else self.numbers


Columns = dict[Name, Column]


def together(columns: Columns, names: Iterable[Name]) -> Column:
    """Several columns as one, which is equal where they all are."""
    chosen = [columns[name] for name in names]
    return chosen[0] if len(chosen) == 1 else Column(joined([column.keys for column in chosen]))


def as_rows(sample: Any, n: int) -> Any:
    """A dictionary or set of n points as a list. A dictionary of n counts stays as it is."""
    if not isinstance(sample, Mapping | Set) or not len(sample) == n > FEW_VALUES:
        return sample
    points = list(sample.values() if isinstance(sample, Mapping) else sample)
    are_counts = all(isinstance(point, Integral) for point in points) and sum(points) == n
    return sample if are_counts else points


def columns_of(parts: list[Any], rows: int) -> Columns:
    """The columns of those parts that have this many rows."""
    found: Columns = {}
    for index, part in enumerate(parts):
        if rows and rows in shape_of(part):
            for label, array in _arrays_in(part, _DEEPEST).items():
                found |= _split(array, rows, Name(index, label))
    return found


def pooled_columns(sample: Any, n: int) -> Columns:
    """The columns of like arrays put end to end, if that makes about n rows, as batches do."""
    alike = defaultdict(list)
    for path, piece in _pieces(sample, ()):
        # The longest container on the way holds the batches. The others tell X from y.
        batches = max(range(len(path)), key=lambda level: path[level][0], default=0)
        place = tuple(key for level, (_, key) in enumerate(path) if level != batches)
        for label, array in _arrays_in(piece, _DEEPEST).items():
            stacked = array.ndim > 1 and array.shape[0] * array.shape[1] == n and not path
            for batch in array if stacked else [array]:
                alike[place, label, batch.shape[1:], batch.dtype.kind].append(batch)
    sizes = {kind: sum(map(len, arrays)) for kind, arrays in alike.items() if len(arrays) > 1}
    rows = max((size for size in sizes.values() if max(20, n / 4) <= size <= 1.5 * n), default=0)
    found: Columns = {}
    for index, kind in enumerate(kind for kind, size in sizes.items() if size == rows > 0):
        found |= _split(np.concatenate(alike[kind]), rows, Name(index, kind[1]))
    return found


def _pieces(value: Any, path: tuple[tuple[int, Any], ...]) -> Iterator[tuple[Any, Any]]:
    """Each array, frame or list of rows, with the size and key of each container on the way."""
    members = _members(value)
    if members is None or (isinstance(value, list) and value and _is_row(value[0])):
        if shape_of(value):
            yield path, value
    elif len(path) < _DEEPEST:
        for key, member in members.items():
            yield from _pieces(member, (*path, (len(members), key)))


def _is_row(item: Any) -> bool:
    cells = (_members(item) or {}).values()
    return (
        not shape_of(item)
        if not cells
        else not isinstance(item, list) and not any(map(shape_of, cells))
    )


def _members(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    members: Mapping[str, Any] | None = attribute(value, "__dict__")
    is_plain = members and not callable(value) and not shape_of(value)
    return members if is_plain and Walk().is_own(type(value)) else None


def _arrays_in(part: Any, depth: int) -> dict[str, Array]:
    """One part as arrays, by label."""
    fields = _fields_of(part) if depth else None
    if fields is None:
        return {"": as_array(part)}
    return {
        f"{key if isinstance(key, int) else f'`{key}`'} {label}".strip(): array
        for key, field in fields.items()
        for label, array in _arrays_in(field, depth - 1).items()
    }


def _fields_of(part: Any) -> Mapping[Any, Any] | None:
    """The columns of a frame, or the fields of a list of like records."""
    if _is_a(part, "pandas", "DataFrame"):
        return dict(part.items())
    if _is_a(part, "polars", "DataFrame"):
        return dict(part.to_dict())
    if _is_a(part, "pyarrow", "Table") or _is_a(part, "pyarrow", "RecordBatch"):
        return dict(zip(part.column_names, part.columns, strict=True))
    if isinstance(part, np.ndarray) and part.dtype.names:
        return {name: part[name] for name in part.dtype.names}
    if isinstance(part, list | tuple) and part and (first := _members(part[0])):
        if len(first) <= min(len(part), _MOST_COLUMNS):
            records = [_members(item) or {} for item in part]
            if all(record.keys() == first.keys() for record in records):
                return {key: [record[key] for record in records] for key in first}
    return None


def _is_a(value: Any, library: str, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def as_array(part: Any) -> Array:
    if _is_a(part, "torch", "Tensor"):
        part = part.detach().cpu().to_dense()
        part = part if part.element_size() > 2 else part.float()  # numpy has no bfloat16.
    elif _is_a(attribute(part, "dtype"), "pandas", "DatetimeTZDtype"):
        part = part.array.tz_convert(None)  # Or numpy would hold the times as objects.
    elif hasattr(type(part), "tocsr"):
        return keys_of(part, part.shape[0])
    try:
        return np.asarray(part)
    except (ValueError, TypeError, RuntimeError):  # Rows of unlike shapes.
        return np.fromiter(part, object, len(part))


def _split(array: Array, rows: int, name: Name) -> Columns:
    """Copies, since a sampler may use its buffer again. A wide array gives only some columns."""
    if rows not in array.shape:
        return {}
    table = np.moveaxis(array, array.shape.index(rows), 0).reshape(rows, -1)
    width = table.shape[1]
    most = max(4, min(_MOST_COLUMNS, _MOST_CELLS // rows))
    picked = np.linspace(0, width - 1, min(width, most)).round().astype(int)
    found = {}
    for index in picked.tolist():
        label = name.label if width == 1 else f"{name.label} {index}".strip()
        found[name._replace(label=label)] = Column(_typed(table[:, index].copy()))
    if width > most:
        others = keys_of(np.delete(table, picked, axis=1), rows)
        found[name._replace(label=f"{name.label} ...".strip())] = Column(others)
    return found


def _typed(values: Array) -> Array:
    """A column of numbers is held as objects when text stands beside it."""
    if values.dtype.hasobject and all(type(value) in (int, float, bool) for value in values):
        return np.array(values.tolist())
    return values


def _seconds(day: datetime.date) -> float:
    if day != day:  # NaT
        return np.nan
    clock = day.timetuple()
    return 86_400.0 * day.toordinal() + 3_600 * clock.tm_hour + 60 * clock.tm_min + clock.tm_sec
