"""Reading what a program wrote: numbers, CSV, JSON and arrays by value, the rest as it is."""

import contextlib
import csv
import gzip
import io
import json
import math
import re
from pathlib import Path
from typing import Any, Self

import numpy as np

# A leading zero may matter, as in a code or after a decimal comma, so that is no number.
_INTEGER = re.compile(r"[+-]?(0|[1-9]\d{0,3999})", re.ASCII)
_REAL = re.compile(r"[+-]?(((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)", re.A | re.I)
_DECIMAL = re.compile(r"(?<![\w.])([+-]?\d+(?:\.\d+(?:e[+-]?\d+)?|e[+-]\d+))(?!\.?\w)", re.A | re.I)
_WORDS = {"NA": math.nan, "TRUE": True, "FALSE": False, "True": True, "False": False}
_INDEX_OF_R = re.compile(r"^ *\[\d+\] ", re.MULTILINE)


def read_path(path: Path, scratch: Path) -> Any:
    """A folder is a dict of its files. Text may echo the run's folder, which is new each time."""
    if path.is_dir():
        files = sorted(each for each in path.rglob("*") if each.is_file())
        return {file.relative_to(path).as_posix(): read_path(file, scratch) for file in files}
    content = path.read_bytes()
    return read_content(content if b"\0" in content else content.replace(bytes(scratch), b"."))


def read_content(content: bytes) -> Any:
    with contextlib.suppress(Exception):  # Whatever does not parse is compared by its bytes.
        if content.startswith(b"\x1f\x8b"):  # Its header holds the time.
            return read_content(gzip.decompress(content))
        if content.startswith(b"PAR1"):
            import pandas as pd

            return pd.read_parquet(io.BytesIO(content))
        if content.startswith((b"\x93NUMPY", b"PK\x03\x04")):
            loaded = np.load(io.BytesIO(content), allow_pickle=False)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
        if b"\0" not in content:
            return _read_text(content.decode("utf-8-sig"))
    return content


def with_numbers(result: Any) -> Any:
    """Text split into words and decimals, so that a tolerance applies. Padding is dropped."""
    if isinstance(result, dict):
        return {name: with_numbers(each) for name, each in result.items()}
    if not isinstance(result, str) or len(parts := _DECIMAL.split(result)) == 1:
        return result
    return [float(part) if k % 2 else " ".join(part.split()) for k, part in enumerate(parts)]


def _read_text(text: str) -> Any:
    with contextlib.suppress(ValueError):
        return json.loads(text)
    plain, printed_by_r = _INDEX_OF_R.subn("", text)
    rows = [list(map(_value, line.split())) for line in plain.splitlines() if line.strip()]
    if rows and not any(map(_has_text, rows)):
        return _as_numbers([[cell for row in rows for cell in row]] if printed_by_r else rows)
    with contextlib.suppress(ValueError):
        if rows and text.lstrip().startswith(("{", "[")):
            return [json.loads(line) for line in text.splitlines() if line.strip()]
    table = _rows(text)
    if not table or all(isinstance(cell, str) for row in table for cell in row):
        return text
    if not any(map(_has_text, table)):
        return _as_numbers(table)
    if len(table) == 1 or not all(isinstance(cell, str) for cell in table[0]):
        return table
    import pandas as pd

    frame = pd.DataFrame(dict(enumerate(map(_array, zip(*table[1:], strict=True)))))
    return frame.set_axis(table[0], axis="columns")


def _rows(text: str) -> list[list[Any]]:
    """The cells, if some usual separator makes a table of the text. Else each line is one."""
    for separator in "\t;,":
        with contextlib.suppress(csv.Error):
            rows = list(
                filter(None, csv.reader(io.StringIO(text), delimiter=separator, strict=True))
            )
            widths = set(map(len, rows))
            if len(widths) == 1 and (widths != {1} or separator == ","):
                return [list(map(_value, row)) for row in rows]
    return []


def _value(cell: str) -> Any:
    word = cell.strip()
    if _INTEGER.fullmatch(word):
        return int(word)
    return float(word) if _REAL.fullmatch(word) else _WORDS.get(word, cell)


def _has_text(row: list[Any]) -> bool:
    return any(isinstance(cell, str) for cell in row)


def _as_numbers(rows: list[list[Any]]) -> Any:
    if len(set(map(len, rows))) > 1:
        return rows
    cells = [cell for row in rows for cell in row]
    return cells[0] if len(cells) == 1 else _array(cells).reshape(len(rows), -1).squeeze()


def _array(cells: Any) -> np.ndarray:
    """An array of numbers or truth values if that changes no cell, and otherwise of objects."""
    kinds = set(map(type, cells))
    fits = kinds <= {int, float} and all(abs(cell) <= 2**53 for cell in cells if type(cell) is int)
    return np.array(cells, None if fits or kinds == {bool} else object)


class Predicted(np.ndarray):
    """A program's answers for the probe rows, in the form of a model that gives them."""

    @classmethod
    def of(cls, answers: Any) -> Self:
        return np.asarray(answers).view(cls)

    def predict(self, _: Any) -> np.ndarray:
        return np.asarray(self)


def as_predictions(value: Any, probes: int) -> Predicted | None:
    """One answer for each probe row, less any header and row names. None if it is not that."""
    if isinstance(value, dict) and len(value) == 1:
        return as_predictions(next(iter(value.values())), probes)
    if isinstance(value, str):
        value = _rows(value) or [[_value(line)] for line in value.splitlines()]
    if hasattr(value, "columns"):
        value = [list(value.columns), *value.to_numpy(object).tolist()]
    if isinstance(value, np.ndarray):
        value = value.tolist()
    rows = value if isinstance(value, list) else [value]
    rows = [row if isinstance(row, list) else [row] for row in rows]
    if len(rows) == 1 and len(rows[0]) == probes:
        rows = [[cell] for cell in rows[0]]
    if len(rows) == probes + 1 and (_has_text(rows[0]) or rows[0] == list(range(len(rows[0])))):
        has_row_names = len(rows[0]) > 1 and rows[0][0] == ""
        rows = [row[has_row_names:] for row in rows[1:]]
    if len(rows) != probes or len(set(map(len, rows))) != 1:
        return None
    cells = [cell for row in rows for cell in row]
    if all(cell == "" or not isinstance(cell, str) for cell in cells):
        cells = [math.nan if cell == "" else cell for cell in cells]  # As pandas writes NaN.
    answers = _array(cells).reshape(probes, -1)
    return Predicted.of(answers[:, 0] if answers.shape[1] == 1 else answers)
