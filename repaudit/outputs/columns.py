"""Tables and columns of polars and Arrow, by their cells: chunks and encodings do not count."""

import sys
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from repaudit import private_api
from repaudit.outputs.libraries import is_instance
from repaudit.outputs.objects import Parts, with_additions
from repaudit.outputs.snapshot import Uncomparable

Meaning = dict[str, Any]
"""What a column's type says and its cells do not, such as a time zone, by where it applies."""


def columnar_value(value: Any) -> Parts | None:
    """A simpler form of a polars or Arrow value, or None for any other value."""
    if is_instance(value, "polars", "DataFrame"):
        columns = [_polars_column(column) for column in value.get_columns()]
        table = _table("polars DataFrame", value.columns, columns, value.height)
        return with_additions(value, table, "polars", private_api.POLARS_ATTRIBUTES["DataFrame"])
    if is_instance(value, "polars", "Series"):
        series = _labelled("polars Series", _polars_column(value), name=value.name)
        return with_additions(value, series, "polars", private_api.POLARS_ATTRIBUTES["Series"])
    if is_instance(value, "polars", "LazyFrame"):
        raise Uncomparable("is a LazyFrame, which is a query that has not been run")
    if is_instance(value, "pyarrow", "Table", "RecordBatch"):
        columns = [_arrow_column(column) for column in value.columns]
        notes = [part.metadata or {} for part in (value.schema, *value.schema)]
        return _table("Arrow table", value.schema.names, columns, value.num_rows, notes)
    if is_instance(value, "pyarrow", "Array", "ChunkedArray"):
        return _labelled("Arrow array", _arrow_column(value))
    if is_instance(value, "pyarrow", "Scalar"):
        return _labelled("Arrow scalar", _arrow_column(sys.modules["pyarrow"].repeat(value, 1)))
    return None


def _table(label: str, names: list[str], columns: list[Any], rows: int, notes: Any = None) -> Parts:
    fields = [(".columns", names), (".shape[0]", rows), (".schema.metadata", notes)]
    exact = tuple(step for step, _ in fields)
    fields += [(f'["{name}"]', column) for name, column in zip(names, columns, strict=True)]
    return Parts(label, fields, exact)


def _labelled(label: str, column: Any, name: str = "") -> Parts:
    return Parts(label, [(".name", name), ("", column)], exact=(".name",))


def _polars_column(series: Any) -> Parts | np.ndarray:
    pl, dtype = sys.modules["polars"], series.dtype
    if dtype in (pl.Float64, pl.Float32, pl.Int64, pl.Int32) and not series.null_count():
        return np.asarray(series.to_numpy())
    # Python's values hold these whole. Arrow has no 128-bit integer, and sees objects as addresses.
    if dtype.is_numeric() or dtype in (pl.String, pl.Boolean, pl.Object):
        return _objects(series.to_list())
    try:
        return _arrow_column(series.to_arrow())
    except ValueError:
        raise Uncomparable(f"has a column of {dtype}, whose cells cannot be read") from None


def _arrow_column(array: Any) -> Parts | np.ndarray:
    meaning: Meaning = {}
    try:
        cells = _cells(array, meaning, "")
    except sys.modules["pyarrow"].ArrowException:
        raise Uncomparable(f"has a column of {array.type}, whose cells cannot be read") from None
    return Parts("column", [(".type", meaning), ("", cells)], (".type",)) if meaning else cells


def _cells(array: Any, meaning: Meaning, place: str) -> np.ndarray:
    """One cell for each row, with None for a null. `to_pylist` would round nanoseconds away."""
    array = _decoded(array, meaning, place)
    if not array.null_count:
        return _cells_without_nulls(array, meaning, place)
    cells = np.full(len(array), None)
    present = _cells_without_nulls(array.drop_null(), meaning, place)
    cells[array.is_valid().to_numpy(zero_copy_only=False)] = _objects(present)
    return cells


def _decoded(array: Any, meaning: Meaning, place: str) -> Any:
    pa = sys.modules["pyarrow"]
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        settings = kind.__arrow_ext_serialize__() if isinstance(kind, pa.ExtensionType) else None
        meaning[f"{place}extension"] = str(kind).partition("<")[2].rpartition(">")[0], settings
        return _decoded(array.storage, meaning, f"{place}storage.")
    if pa.types.is_dictionary(kind):
        if kind.ordered:
            meaning[f"{place}order"] = _cells(array.dictionary, {}, place)
        return _decoded(array.dictionary, meaning, place).take(array.indices)
    if pa.types.is_run_end_encoded(kind):
        import pyarrow.compute

        return _decoded(pyarrow.compute.run_end_decode(array), meaning, place)
    if pa.types.is_map(kind):
        return array.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
    if pa.types.is_string_view(kind):
        return array.cast(pa.large_string())
    return array.cast(pa.large_binary()) if pa.types.is_binary_view(kind) else array


def _cells_without_nulls(array: Any, meaning: Meaning, place: str) -> np.ndarray:
    pa, kind = sys.modules["pyarrow"], array.type
    if pa.types.is_union(kind) or pa.types.is_interval(kind):
        raise Uncomparable(f"has a column of {kind}, whose cells cannot be read")
    if pa.types.is_struct(kind):
        steps = [f'["{field.name}"]' for field in kind]
        members = [
            _cells(member, meaning, f"{place}{step}.")
            for step, member in zip(steps, array.flatten(), strict=True)
        ]
        return _objects(
            Parts(
                "struct", [(step, cells[row]) for step, cells in zip(steps, members, strict=True)]
            )
            for row in range(len(array))
        )
    if pa.types.is_nested(kind):
        items = _cells(array.flatten(), meaning, f"{place}item.")
        ends = np.cumsum(array.value_lengths().to_numpy()).tolist()
        return _objects(items[start:stop] for start, stop in pairwise([0, *ends]))
    if pa.types.is_time(kind):
        meaning[f"{place}time of day"] = True
        return np.asarray(array.view(f"int{kind.bit_width}")).astype(f"m8[{kind.unit}]")
    if pa.types.is_timestamp(kind) and kind.tz:
        meaning[f"{place}tz"] = kind.tz
    if pa.types.is_primitive(kind) and not pa.types.is_null(kind):
        return np.asarray(array.to_numpy(zero_copy_only=False))
    return _objects(array.to_pylist())


def _objects(values: Iterable[Any]) -> np.ndarray:
    return np.fromiter(values, dtype=object)
