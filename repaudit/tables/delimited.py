"""Split a CSV file, or one with another separator, into cells of text."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from repaudit.errors import RepauditError
from repaudit.tables.cells import Cells, count
from repaudit.tables.encoding import to_utf8
from repaudit.tables.header import HEAD_ROWS, filled, find_header, usual_length

# In order of preference: commas turn up inside cells far more often than tabs do.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "vertical bars", ",": "commas"}
_NO_SEPARATOR = "\x1f"  # for a table of one column, whose cells may hold any of the above
_Columns = tuple[list[pa.Array], NDArray[np.int64]]


def read_delimited(data: bytes) -> Cells:
    """The cells of a text table, from its header down."""
    data, notes = to_utf8(data)
    if re.match(rb'\s*(\{\s*["\n]|\[\s*[{\[]|<(\?xml|!doctype|html|table))', data, re.IGNORECASE):
        raise RepauditError("This looks like JSON or HTML. Give the table as CSV, Parquet or xlsx.")
    if data.startswith(b"```"):
        raise RepauditError("Line 1 is a Markdown code fence. Remove the fences around the table.")
    declared = re.match(rb'"?sep=([^\w"\n\x80-\xff])"?\n', data)  # Excel's own convention
    if declared:
        data = data[declared.end() - 1 :]  # an empty line stays, to keep the line numbers
    lines = [line.decode() for line in islice(io.BytesIO(data), HEAD_ROWS)]
    separator = declared[1].decode() if declared else _guess_separator(lines)
    if separator not in (",", _NO_SEPARATOR):
        notes.append(f"Cells are separated by {_describe(separator)}.")

    starts, rows = _head(lines, separator)
    header = find_header(rows)
    titles = sum(filled(row) > 0 for row in rows[:header])
    if titles:
        notes.append(f"Skipped {count(titles, 'line')} above the header on line {starts[header]}.")
    stream = io.BytesIO(data)
    for _ in range(starts[header] - 1):
        stream.readline()
    width = len(rows[header])
    split = _split_quickly(data, stream.tell(), separator, width, starts[header])
    columns, numbers = split or _split_strictly(stream, separator, width, starts[header])
    return Cells(columns, numbers, separator, tuple(notes))


def _describe(separator: str) -> str:
    return {**_SEPARATORS, " ": "spaces"}.get(separator, repr(separator))


def _head(lines: list[str], separator: str) -> tuple[list[int], list[list[str]]]:
    """The first rows, leniently split, and the line on which each starts."""
    if separator == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    starts, rows = [1], []
    try:
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num + 1)
    except csv.Error as error:
        raise _bad_quotes(starts[-1], error) from None
    return starts, rows


def _guess_separator(lines: list[str]) -> str:
    """The separator that gives the most lines the same number of cells."""
    if not any(mark in "".join(lines[:1]) for mark in _SEPARATORS) and all(
        re.fullmatch(r'\s*(-?\d+(,\d+)?|NA|"")?\s*', line) for line in lines[1:]
    ):
        return _NO_SEPARATOR  # one name over numbers with decimal commas
    shares: dict[str, float] = {}
    for separator in _SEPARATORS:
        rows = [row for row in _head(lines, separator)[1] if filled(row)]
        if rows and (len(rows[0]) > 1 or usual_length(rows) > 1):
            length = usual_length([row for row in rows if len(row) > 1])
            shares[separator] = sum(len(row) == length for row in rows) / len(rows)
    if shares:
        return max(shares, key=shares.__getitem__)
    rows = [row for row in _head(lines, " ")[1] if filled(row)]
    if len(rows) > 1 and len(rows[0]) > 1:
        numbers = (any(re.fullmatch(r"[-+]?[\d.]+(e.+)?", cell) for cell in row) for row in rows)
        if len(rows[0]) == usual_length(rows) and sum(numbers) > len(rows) / 2:
            return " "
    return _NO_SEPARATOR


def _split_quickly(
    data: bytes, start: int, separator: str, width: int, line: int
) -> _Columns | None:
    """The quick way, for a table in which each line is one whole row."""
    body = pa.py_buffer(data)[start:]
    if separator == " " or (data.find(b'"', start) >= 0 and not _well_quoted(body, separator)):
        return None
    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return table.columns, np.arange(line, line + table.num_rows)


def _well_quoted(body: pa.Buffer, separator: str) -> bool:
    """Whether quotes only ever wrap a cell on one line. Arrow lets an open one swallow rows."""
    ends = rf"\n\x{ord(separator):02x}"
    cell = rf'("([^"\n]|"")*"|[^"{ends}]*)'
    offsets = pa.py_buffer(np.array([0, body.size], dtype=np.int64))
    text = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, body])
    return bool(pc.match_substring_regex(text, rf"\A({cell}[{ends}])*{cell}\z")[0].as_py())


def _split_strictly(stream: io.BytesIO, separator: str, width: int, line: int) -> _Columns:
    """The slow way, which reads anything regular and says on which line anything else is."""
    records = _records(stream, separator, width, line)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    starts = []
    while batch := list(islice(records, 2_000)):
        numbers, rows = zip(*batch, strict=True)
        starts.append(np.array(numbers))
        for chunk, cells in zip(chunks, zip(*rows, strict=True), strict=True):
            chunk.append(pa.array(cells, type=pa.large_string()))
    return [pa.chunked_array(chunk) for chunk in chunks], np.concatenate(starts)


def _records(
    stream: io.BytesIO, separator: str, width: int, first: int
) -> Iterator[tuple[int, list[str]]]:
    text = io.TextIOWrapper(stream, encoding="utf-8", newline="\n")
    lines = (line.strip() for line in text) if separator == " " else text
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = first
    try:
        for row in reader:
            if len(row) != width:
                if filled(row[width:]) or (len(row) < width and filled(row)):
                    raise _ragged(line, len(row), first, width, separator)
                row = (row + [""] * width)[:width]
            yield line, row
            line = first + reader.line_num
    except csv.Error as error:
        raise _bad_quotes(line, error) from None


def _ragged(line: int, cells: int, header: int, width: int, separator: str) -> RepauditError:
    way_out = (
        "Put double quotes around a cell that holds the separator, and name every column."
        if cells > width
        else "Complete the row, with empty cells for missing values, or remove it if it is a note."
    )
    return RepauditError(
        f"Line {line} has {count(cells, 'cell')} separated by {_describe(separator)}, "
        f"but the header on line {header} has {width}. {way_out}"
    )


def _bad_quotes(line: int, error: csv.Error) -> RepauditError:
    if "field limit" in str(error):
        return RepauditError(
            f"A cell that starts on line {line} runs past {csv.field_size_limit():,} characters. "
            "Close its double quote or, if it really is that long, save the table as Parquet."
        )
    return RepauditError(
        f"A double quote on line {line} is not closed at the end of its cell. "
        'Close it, and write a quote inside a quoted cell as "".'
    )
