"""The columns of a sample's rows, whatever holds them: an array, a frame or a list of records."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from repaudit.engine.values.parts import Layout, as_rows, members, parts_at, shape_of, with_members
from repaudit.engine.values.rows import fingerprint
from repaudit.outputs.libraries import is_instance, is_sparse

Keys = NDArray[np.unsignedinteger[Any]]
"""One integer for each row, equal where the rows are equal."""
Counts = NDArray[np.int64]

# Of a wider part, only so many columns are read. A test on some of them is still exact.
_MOST_COLUMNS, _MOST_CELLS = 64, 4_000_000
_FEW_VALUES = 20
_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which mixes bits well.


class Column:
    def __init__(self, values: Any) -> None:
        self.values = np.array(_as_array(values))  # A copy: a sampler may use its buffer again.

    @cached_property
    def keys(self) -> Keys:
        values = self.values
        if values.dtype.kind not in "biufmM" or values.ndim > 1 or values.itemsize > 8:
            marks = [
                hash(each if type(each) is str else fingerprint(each)) for each in values.tolist()
            ]
            return np.array(marks, np.int64).view(np.uint64)
        words: Keys = values.view(f"u{values.itemsize}")
        if values.dtype.kind == "f" and (spare := 2 * values.itemsize) >= 8:
            # Scaling a shuffled table changes its last bits. Its rows are still the same rows.
            return ((words + (1 << spare - 1)) >> spare).astype(words.dtype, copy=False)
        return words

    @cached_property
    def distinct(self) -> int:
        return len(tally(self.keys)[0])

    @property
    def is_sorted(self) -> bool:
        try:
            return bool(np.all(self.values[1:] >= self.values[:-1]))
        except (TypeError, ValueError):
            return False

    @property
    def is_evenly_spaced(self) -> bool:
        """Whether its sorted values take equal steps, as row numbers and a clock's ticks do."""
        if self.values.dtype.kind not in "iuf" or not np.isfinite(self.values).all():
            return False
        steps = np.diff(np.sort(self.values.astype(float)))
        return bool(np.allclose(steps, steps[:1], rtol=1e-3, atol=0))

    @property
    def is_laid_out(self) -> bool:
        """Whether it is in order or takes a few values in turn, as ids and balanced arms do."""
        in_turn = np.array_equal(self.keys, np.resize(self.keys[: self.distinct], len(self.keys)))
        is_measured = self.values.dtype.kind == "f" and not self.is_evenly_spaced
        return (self.is_sorted and not is_measured) or (in_turn and self.distinct <= _FEW_VALUES)

    def equals(self, other: "Column") -> bool:
        return np.array_equal(self.keys, other.keys)

    def has_the_values_of(self, other: "Column") -> bool:
        """Whether both hold the same values as often, in any order."""
        return all(map(np.array_equal, tally(self.keys), tally(other.keys)))


def tally(keys: Keys) -> tuple[Keys, Counts]:
    """The distinct keys in order, and how often each comes."""
    if keys.itemsize > 1:
        return np.unique(keys, return_counts=True)
    counts = np.bincount(keys)  # Ten times quicker, for coins.
    return np.flatnonzero(counts).astype(keys.dtype), counts[counts > 0]


def joined(columns: Iterable[Column]) -> Keys:
    """Keys for the rows of several columns together."""
    first, *others = (column.keys for column in columns)
    for keys in others:
        mixed = first.astype(np.uint64) * _ODD
        first = (mixed ^ (mixed >> np.uint64(31))) * _ODD + keys
    return first


def columns_of(sample: Any, layout: Layout) -> dict[str, Column]:
    """The columns of its longest parts, each by words such as `[0]['age']`."""
    parts = {at: as_rows(each) for at, each in parts_at(sample, layout.rows).items()}
    lengths = {at: shape_of(each)[layout.rows[at]] for at, each in parts.items() if shape_of(each)}
    rows = max(lengths.values(), default=0)
    found: dict[str, Column] = {}
    for place, part in parts.items():
        if lengths.get(place) == rows > 0:
            part = list(part.values()) if isinstance(part, Mapping) else part
            for key, field in (fields_of(part) or {None: part}).items():
                name = "".join(f"[{each!r}]" for each in (*place, key) if each is not None)
                found |= _split(name, field, layout.rows[place], rows)
    return found


def _split(name: str, part: Any, axis: int, rows: int) -> dict[str, Column]:
    if is_sparse(part):  # One number for each row, which differs where the rows do.
        matrix = part.T if axis else part
        return {name: Column(matrix @ np.random.default_rng(0).random(matrix.shape[1]))}
    table = np.moveaxis(_as_array(part), axis, 0).reshape(rows, -1)
    if (width := table.shape[1]) == 1:
        return {name: Column(table[:, 0])}
    most = min(width, _MOST_COLUMNS, max(4, _MOST_CELLS // rows))
    picked = np.linspace(0, width - 1, most).round().astype(int).tolist()
    return {f"{name}[:, {k}]": Column(table[:, k]) for k in picked}


def _as_array(part: Any) -> NDArray[Any]:
    if is_instance(part, "torch", "Tensor"):
        part = part.detach().cpu().to_dense()
        part = part if part.element_size() > 2 else part.float()  # numpy has no bfloat16.
    try:
        return np.asarray(list(part) if isinstance(part, str | bytes) else part)
    except (ValueError, TypeError, RuntimeError):  # Rows of unlike shapes.
        return np.fromiter(part, object, len(part))


def fields_of(part: Any) -> dict[Any, Any] | None:
    """The columns of a frame, or the fields of a list of like records. None for anything else."""
    if is_instance(part, "pandas", "DataFrame"):
        return dict(part.items())
    if is_instance(part, "polars", "DataFrame"):
        return dict(part.to_dict())
    if is_instance(part, "pyarrow", "Table", "RecordBatch"):
        return dict(zip(part.column_names, part.columns, strict=True))
    if isinstance(part, np.ndarray) and part.dtype.names:
        return {name: part[name] for name in part.dtype.names}
    if isinstance(part, list | tuple) and part and 0 < len(members(part[0]) or ()) <= _MOST_COLUMNS:
        records = [members(item) or {} for item in part]
        if all(record.keys() == records[0].keys() for record in records):
            return {key: [record[key] for record in records] for key in records[0]}
    return None


def with_fields(part: Any, fields: Mapping[Any, Any]) -> Any:
    """The part with these of its `fields_of` replaced. An array or a frame is changed in place."""
    if isinstance(part, list | tuple):
        changes = (
            dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)
        )
        return type(part)(map(with_members, part, changes)) if fields else part
    for name, field in fields.items():
        if is_instance(part, "polars", "DataFrame"):
            part = part.with_columns(field.alias(name))
        elif is_instance(part, "pyarrow", "Table", "RecordBatch"):
            part = part.set_column(part.column_names.index(name), name, field)
        else:
            part[name] = getattr(field, "array", field)  # pandas would match rows by their index.
    return part
