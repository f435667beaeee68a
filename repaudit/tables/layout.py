"""From cells of text to a frame, checking that every row is data and every column has a name."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from repaudit.errors import RepauditError
from repaudit.tables.cells import MISSING, NUMBER, Cells, TypedTable, count, quote
from repaudit.tables.columns import type_columns
from repaudit.tables.dialect import Dialect

_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_UNIT = re.compile(r"[-=\u2013\u2014]*|\[\D*\]|\(\D*\)")
_UNDERLINE = re.compile(r"(?=.*(---|-:|:-|===)):?[-=]+:?(\|:?[-=]+:?)+")  # its cells, joined by |
_OTHER_HEADER = "If that is not the header, give --header LINE or --header none."
_MEAN = re.compile(r"(mean|average|avg):?", re.IGNORECASE)


def interpret(cells: Cells, dialect: Dialect) -> TypedTable:
    """The typed table that these cells hold. They are changed in place, to save memory."""
    _tidy(cells)
    header, names = cells.where(0), [str(place) for place in range(len(cells.columns))]
    if dialect.header != "none":
        names = [unicodedata.normalize("NFC", column[0].as_py()) for column in cells.columns]
        if dialect.header is None or names != ["0"]:  # pandas' name for a Series, and a label too.
            _check_repeated_header(cells)
        second = "|".join(cell for column in cells.columns for cell in column[1:2].to_pylist())
        if is_underlined := bool(_UNDERLINE.fullmatch(second)):
            cells.notes.append(f"Skipped the underline on {cells.where(1)}.")
        top = 1 + is_underlined
        cells.columns, cells.lines = [column[top:] for column in cells.columns], cells.lines[top:]
    if not len(cells.lines):
        return TypedTable(pd.DataFrame(columns=names))
    columns, doubts = type_columns(cells, names, dialect)
    with np.errstate(all="ignore"):  # sums of huge or infinite values
        if dialect.header is None:
            _check_header(names, columns, header)
        if dialect.header != "none":
            _check_first_row(cells)
        _check_last_row(cells, columns)
    cells.columns, labels = [], columns[0].index
    if names[0] in ("", "Unnamed: 0") and len(names) > 1 and _are_row_labels(columns[0]):
        labels, names, columns = pd.Index(columns[0].rename(None)), names[1:], columns[1:]
        cells.notes.append("Left out the unnamed first column, which holds row labels.")
    if "" in names:
        after = names.index("")
        which = f"The column after {quote(names[after - 1])}" if after else "The first column"
        raise RepauditError(f"{which} has values but no name on {header}. {_OTHER_HEADER}")
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    frame.columns, frame.index = pd.Index(names), labels
    return TypedTable(frame, tuple(cells.notes), doubts, cells.where)


def _tidy(cells: Cells) -> None:
    """Take out spaces around cells, and the filler that spreadsheet programs leave."""
    last = cells.columns[-1]
    # Opened with the wrong separator and saved again, each line is padded with that one.
    if (padding := last[0].as_py().rstrip()[-1:]) in {",", ";"} - {cells.separator}:
        cells.columns[-1] = pc.utf8_rtrim(last, padding + " ")
        cells.notes.append(f"Skipped the filler {padding!r} at the ends of lines.")
    trimmed, in_use, width = False, np.zeros(len(cells.lines), dtype=bool), len(cells.columns)
    for _ in range(width):
        column = pc.utf8_trim_whitespace(raw := cells.columns.pop(0))
        trimmed = trimmed or not column.equals(raw)
        has_text = np.asarray(pc.binary_length(column)) > 0
        in_use |= has_text
        if has_text.any():
            cells.columns.append(column)
    if trimmed:
        cells.notes.append("Trimmed spaces around cells.")
    if not in_use.all():
        cells.notes.append(f"Skipped {count(int((~in_use).sum()), 'empty row')}.")
        cells.columns = [column.filter(pa.array(in_use)) for column in cells.columns]
        cells.lines = cells.lines[in_use]
    if spare := width - len(cells.columns):
        cells.notes.append(f"Skipped {count(spare, 'column')} with no name and no values.")


def _check_repeated_header(cells: Cells) -> None:
    same = np.arange(len(cells.lines)) > 0
    for column in cells.columns:
        same &= np.asarray(pc.equal(column, column[0]))
        if not same.any():
            return
    raise RepauditError(
        f"The header on {cells.where(0)} comes again on {cells.where(int(same.argmax()))}. "
        "If files were joined, remove the repeat. If it is data, give --header none."
        + f" If it is a name, give --header {cells.lines[0]}."
        * (len(cells.columns) == 1)
    )


def _check_header(names: list[str], columns: list[pd.Series], header: str) -> None:
    """Refuse a first row that looks like the rows below it: as names, it would be lost."""
    pairs = list(zip(names, columns, strict=True))
    over_numbers = [name for name, column in pairs if column.dtype.kind in "if"]
    numbers = [name for name in over_numbers if NUMBER.fullmatch(name)]
    words = [name for name in over_numbers if name not in numbers and name.lower() not in MISSING]
    if over_numbers:
        width = len(names) - (names[0] == "")  # pandas puts no name over its row labels.
        is_data = bool(numbers) and not words and not _are_numbered_names(numbers, width)
    else:
        is_data = 2 * sum(bool((column == name).any()) for name, column in pairs) > len(names)
    if is_data:
        raise RepauditError(
            f"There seems to be no header: {header} looks like data. "
            "If it is, give --header none. "
            f"If it holds the names, give --header {header.split()[1]}."
        )


def _are_numbered_names(numbers: list[str], width: int) -> bool:
    """Whether numbers in a header are pandas' 0, 1, 2, or years, or the axis of a spectrum."""
    values = np.array([float(number.replace(",", ".")) for number in numbers])
    steps = np.diff(values)
    if numbers == [str(place) for place in range(width)]:
        return True
    years = all(re.fullmatch(r"(19|20)\d\d", number) for number in numbers)
    return len(values) >= (2 if years else 12) and bool((steps > 0).all() or (steps < 0).all())


def _check_first_row(body: Cells) -> None:
    """Refuse a row of units or an underline, whose dashes would pass for missing values."""
    first = [column[0].as_py() for column in body.columns]
    if len(first) > 1 and any(first) and all(map(_UNIT.fullmatch, first)):
        raise RepauditError(
            f"The first row, on {body.where(0)}, looks like units or an underline rather than "
            "data. Remove it or, if it marks missing values, name the mark with --na."
        )


def _check_last_row(body: Cells, columns: list[pd.Series]) -> None:
    """Refuse a row of totals or a footnote, which would be drawn as if it were a subject."""
    if len(body.lines) < 3:
        return
    last = [column[-1].as_py() for column in body.columns]
    numeric = [
        column.to_numpy(dtype=float)
        for column in columns
        if column.dtype.kind in "if" and pd.notna(column.iloc[-1])
    ]
    labels = [
        cell
        for cell, column in zip(last, body.columns, strict=True)
        if cell and not NUMBER.fullmatch(cell) and pc.sum(pc.equal(column, cell)).as_py() == 1
    ]
    sums = [_ends_in_sum(values) for values in numeric]
    adds_up = len(body.lines) > 5 and all(sums)
    if adds_up and len(sums) == 1:  # In one column that happens by chance.
        body.notes.append(f"Kept {body.where(-1)}, although its number is the sum of those above.")
    is_summary = (
        any(_TOTAL.fullmatch(label) for label in labels)
        or (any(map(_MEAN.fullmatch, labels)) and any(map(_ends_in_mean, numeric)))
        or (adds_up and len(sums) > 1)
    )
    set_apart = body.lines[-1] - body.lines[-2] > 1
    is_footnote = set_apart and len(last) > 1 and last[0] in labels and not any(last[1:])
    if is_summary or is_footnote:
        raise RepauditError(
            f"The last row, on {body.where(-1)}, looks like "
            f"{'totals' if is_summary else 'a footnote'} rather than data. "
            "Remove it or, if it is data, move it higher up."
        )


def _ends_in_sum(values: np.ndarray) -> bool:
    above, is_finite = values[:-1], np.isfinite(values[:-1])
    is_sum = values[-1] and np.isclose(above.sum(where=is_finite), values[-1])
    return bool(is_sum and np.count_nonzero(above[is_finite]) > 1)


def _ends_in_mean(values: np.ndarray) -> bool:
    above = values[:-1][np.isfinite(values[:-1])]
    return len(set(above)) > 1 and bool(np.isclose(above.mean(), values[-1], rtol=0.01))


def _are_row_labels(column: pd.Series) -> bool:
    """Whole numbers or distinct names, as pandas and R write them."""
    return column.dtype.kind == "i" or (column.dtype.kind == "O" and column.is_unique)
