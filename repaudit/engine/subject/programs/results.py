"""Reading what a program wrote: numbers, CSV, JSON and arrays by value, the rest as it is."""

import contextlib
import csv
import gzip
import io
import json
import math
import re
from collections.abc import Callable, Iterator
from itertools import accumulate, islice, pairwise
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
import numpy as np

# A leading zero may matter, as in a code or after a decimal comma, so that is no number.
_INTEGER = re.compile(r"[+-]?(0|[1-9]\d{0,3999})", re.ASCII)
_REAL = re.compile(r"[+-]?(((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)", re.A | re.I)
_DECIMAL = re.compile(r"(?<![\w.])([+-]?\d+(?:\.\d+(?:e[+-]?\d+)?|e[+-]\d+))(?!\.?\w)", re.A | re.I)
_WORDS = {"NA": math.nan, "TRUE": True, "FALSE": False, "True": True, "False": False}
_INDEX_OF_R = re.compile(r"^ *\[\d+\] ", re.MULTILINE)
_DECIMAL_COMMA = re.compile(rb'(?<![^\s;:="])[+-]?\d+,\d+(e[+-]?\d+)?(?![^\s;"%])', re.I)
_COMMAS_SEPARATE = re.compile(rb'\d\.\d|\0|\A\s*\{|\A"?\w*[a-z"],[a-z"]', re.I)
_NUMBERS = msgspec.json.Decoder(list[Annotated[int, msgspec.Meta(ge=-(2**53), le=2**53)] | float])
_CELLS_AT_ONCE = 200  # A choice. A header or an NA sends only so many cells the slow way.


def read_path(path: Path, scratch: Path) -> Any:
    """A file's value, or a dict of a folder's. `scratch` is new for each run, so it becomes `.`."""
    if path.is_dir():
        files = sorted(each for each in path.rglob("*") if each.is_file())
        return {file.relative_to(path).as_posix(): read_path(file, scratch) for file in files}
    content = path.read_bytes()
    return read_content(content if b"\0" in content else content.replace(bytes(scratch), b"."))


def may_have_decimal_commas(path: Path) -> bool:
    """Whether its first lines hold something like 0,5, with no decimal point or CSV header."""
    if not path.is_file():
        return any(map(may_have_decimal_commas, filter(Path.is_file, path.rglob("*"))))
    with path.open("rb") as file:
        start = b"".join(islice(file, 100))
    return bool(_DECIMAL_COMMA.search(start)) and not _COMMAS_SEPARATE.search(start)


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
    parts[::2] = _once_each(lambda words: " ".join(words.split()), parts[::2])
    parts[1::2] = map(float, parts[1::2])
    return parts


def _read_text(text: str) -> Any:
    with contextlib.suppress(ValueError):
        return json.loads(text)
    with contextlib.suppress(msgspec.DecodeError):  # The usual long output has a number to a line.
        listed = text.strip().replace("\n", ",")
        if "," not in text and (cells := _NUMBERS.decode(f"[{listed}]")):
            return _as_numbers(cells, 1)
    plain, printed_by_r = _INDEX_OF_R.subn("", text) if "[" in text else (text, 0)
    words = plain.split()
    if words and not _has_text(_values(words[:1])) and not _has_text(cells := _values(words)):
        if printed_by_r or (lines := plain.splitlines()) == words:
            return _as_numbers(cells, 1)
        widths = list(filter(None, map(len, map(str.split, lines))))
        return _rows(cells, widths) if len(set(widths)) > 1 else _as_numbers(cells, widths[0])
    with contextlib.suppress(ValueError):
        if words and text.lstrip().startswith(("{", "[")):
            return [json.loads(line) for line in text.splitlines() if line.strip()]
    cells, width = _table(text)
    if _is_text(cells):
        return text
    if not _has_text(cells):
        return _as_numbers(cells, width)
    if len(cells) == width or not _is_text(cells[:width]):
        return _rows(cells, [width] * (len(cells) // width))
    import pandas as pd

    frame = pd.DataFrame({k: _array(cells[width + k :: width]) for k in range(width)})
    return frame.set_axis(cells[:width], axis="columns")


def _table(text: str) -> tuple[list[Any], int]:
    """The cells, row after row, and a row's width. There are none if no usual separator fits."""
    for separator in [each for each in "\t;" if each in text] + [","]:
        cells: list[Any] = []
        widths = set()
        with contextlib.suppress(csv.Error):
            for row in csv.reader(io.StringIO(text), delimiter=separator, strict=True):
                cells += row
                widths.add(len(row))
            widths.discard(0)
            if len(widths) == 1 and ((width := widths.pop()) > 1 or separator == ","):
                for column in range(width):
                    cells[column::width] = _values(cells[column::width])
                return cells, width
    return [], 1


def _rows(cells: list[Any], widths: list[int]) -> list[list[Any]]:
    return [cells[start:stop] for start, stop in pairwise(accumulate(widths, initial=0))]


def _values(cells: list[str]) -> list[Any]:
    """`_value` of each cell. A number in JSON is one here too, and msgspec reads it far quicker."""
    values: list[Any] = []
    for start in range(0, len(cells), _CELLS_AT_ONCE):
        some, numbers = cells[start : start + _CELLS_AT_ONCE], []
        with contextlib.suppress(msgspec.DecodeError):
            numbers = _NUMBERS.decode(f"[{','.join(some)}]")
        values += numbers if len(numbers) == len(some) else _once_each(_value, some)
    return values


def _once_each(function: Callable[[str], Any], texts: list[str]) -> Iterator[Any]:
    """`map`, for texts that repeat."""
    return map({text: function(text) for text in set(texts)}.get, texts)


def _value(cell: str) -> Any:
    word = cell.strip()
    if _INTEGER.fullmatch(word):
        return int(word)
    return float(word) if _REAL.fullmatch(word) else _WORDS.get(word, cell)


def _has_text(cells: list[Any]) -> bool:
    return str in map(type, cells)


def _is_text(cells: list[Any]) -> bool:
    return set(map(type, cells)) <= {str}


def _as_numbers(cells: list[Any], width: int) -> Any:
    return cells[0] if len(cells) == 1 else _array(cells).reshape(-1, width).squeeze()


def _array(cells: list[Any]) -> np.ndarray:
    """An array of numbers or truth values if that changes no cell, and otherwise of objects."""
    kinds = set(map(type, cells))
    whole = [cell for cell in cells if type(cell) is int] if int in kinds else [0]
    fits = kinds <= {int, float} and max(map(abs, whole)) <= 2**53
    return np.array(cells, None if fits or kinds == {bool} else object)


class Predicted(np.ndarray):
    """A program's answers for the probe rows, in the form of a model that gives them."""

    @classmethod
    def of(cls, answers: Any) -> Self:
        return np.asarray(answers).view(cls)

    def predict(self, _: Any) -> np.ndarray:
        return np.asarray(self)

    def has_words_among_decimals(self) -> bool:
        columns = np.asarray(self).reshape(len(self), -1).T.tolist() if self.dtype == object else []
        return any(
            _has_text(column) and any(type(cell) is float and cell % 1 > 0 for cell in column)
            for column in columns
        )


def as_predictions(value: Any, probes: int) -> Predicted | None:
    """One answer for each probe row, less any header and row names. None if it is not that."""
    if isinstance(value, dict) and len(value) == 1:
        return as_predictions(next(iter(value.values())), probes)
    if isinstance(value, str):
        cells, width = _table(value)
        cells = cells or _values(value.splitlines())
        value = _rows(cells, [width] * (len(cells) // width))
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
