"""Writing a sample as a CSV file with a header."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from repaudit.engine.job import RunFailure
from repaudit.engine.subject.models.anatomy import features_and_target

Column = tuple[str, Any]


def write_csv(sample: Any, path: Path) -> None:
    """Write a sample. Numbers keep every digit, truth values become 1 and 0, and gaps NA.

    R reads an empty cell of text as a level, and skips an empty line. R and pandas both know NA.
    """
    features, target = features_and_target(sample)
    columns = _columns(features, "x")
    if target is not None:
        columns += _columns(target, "y")
    if len({len(values) for _, values in columns}) != 1:
        raise _unfit("has no columns, or columns of unequal lengths")
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(name for name, _ in columns)
        rows = list(zip(*(_cells(values) for _, values in columns), strict=True))
        if rows and all(_is_finite(values) for _, values in columns):
            # JSON has the same digits, and writing it is many times quicker.
            file.write(msgspec.json.encode(rows)[2:-2].replace(b"],[", b"\n").decode() + "\n")
        else:
            writer.writerows(map(_never_blank, rows) if len(columns) == 1 else rows)


def _never_blank(row: tuple[Any, ...]) -> tuple[Any, ...]:
    return row if str(row[0]).strip() else ("NA",)


def _is_finite(values: np.ndarray) -> bool:
    return values.dtype.kind in "iuf" and values.itemsize <= 8 and bool(np.isfinite(values).all())


def _columns(part: Any, name: str) -> list[Column]:
    if hasattr(part, "to_pandas"):
        part = part.to_pandas()
    if hasattr(part, "__next__"):
        part = list(part)
    if isinstance(part, list) and part and isinstance(part[0], Mapping):
        part = {key: [row.get(key) for row in part] for key in part[0]}
    if isinstance(part, Mapping) or hasattr(part, "columns"):
        return [column for key, each in part.items() for column in _columns(each, str(key))]
    if isinstance(part, tuple) and all(map(np.ndim, part)):
        return [column for k, each in enumerate(part) for column in _columns(each, f"{name}{k}")]
    if hasattr(part, "iloc"):
        is_plain = part.dtype.kind == "f" or (part.dtype.kind in "iu" and not part.hasnans)
        values = np.asarray(part) if is_plain else part.to_numpy(object, na_value=None)
        return [(name if part.name is None else str(part.name), values)]
    if isinstance(part, np.ma.MaskedArray) and not part.dtype.names:
        part = np.where(np.ma.getmaskarray(part), np.array(None), part.data.astype(object))
    if hasattr(part, "toarray"):
        part = part.toarray()
    array = np.asarray(part, object if isinstance(part, list | tuple) else None)
    if array.dtype.names:
        return [(key, array[key]) for key in array.dtype.names]
    if array.ndim == 2:
        return [(f"{name}{k}", column) for k, column in enumerate(array.T)]
    if array.ndim > 2 or (array.ndim == 0 and array.dtype.kind not in "biuf"):
        what = f"an array of {array.ndim} dimensions" if array.ndim else type(part).__name__
        raise _unfit(f"holds {what}")
    return [(name, array.reshape(-1))]


def _cells(values: np.ndarray) -> list[Any]:
    kind = values.dtype.kind
    if kind in "iuU" or (kind == "f" and not np.isnan(values).any()):
        return list(values.tolist())
    if kind in "Mm":
        return list(np.where(np.isnat(values), "NA", values.astype(str)).tolist())
    return [_cell(value) for value in values.tolist()]


def _cell(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple | dict | set | np.ndarray):
        raise _unfit(f"has a {type(value).__name__} in one cell")
    # pandas' own NA is neither equal nor unequal to itself.
    if value is None or type(value).__name__ == "NAType" or value != value:
        return "NA"
    return int(value) if isinstance(value, bool) else value


def _unfit(why: str) -> RunFailure:
    return RunFailure(
        "run-error",
        f"The sample {why}, so it cannot be written as a table for the program. Return an array, "
        "a DataFrame, a dict of columns or (X, y).",
    )
