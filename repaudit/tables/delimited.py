"""Split a CSV file, or one with another separator, into cells of text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice, takewhile

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from repaudit.errors import RepauditError
from repaudit.tables.cells import NUMBER, Cells, count
from repaudit.tables.dialect import SEPARATORS, Dialect
from repaudit.tables.header import HEAD_ROWS, Row, filled, find_header, usual_length

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_detect = partial(chardet.detect, include_encodings=_ENCODINGS, no_match_encoding="cp1252")
_NAMES = {"\t": "tabs", ";": "semicolons", "|": "vertical bars", ",": "commas", " ": "blanks"}
_NO_SEPARATOR = "\x1f"  # for a table of one column, whose cells may hold any of the above
_NUMBER_OR_NAN = re.compile(f"{NUMBER.pattern}|nan")
# A comment, a database's count of rows, or the end-of-file mark of DOS
_REMARK = re.compile(r"#( .*)?|\(\d+ rows?( affected)?\)|\x1a")
# A cell between tabs that starts with a quote, and does not end with one on the same line
_OPEN_QUOTE = re.compile(rb'[\n\t]"(?!(?:[^"\n\\]|""|\\"?)*"(?:\t|$))', re.MULTILINE)
_ALIGNED_NUMBERS = re.compile(r"(-?[\d.]+ )*-?[\d.]+ ( +-?[\d.]+)+")


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """The same text in UTF-8, with plain line ends."""
    if not encoding and data.isascii() and b"\r" not in data and b"\0" not in data:
        return data  # It is that already, and three copies of a large file take long.
    name = encoding or _detect(data, max_bytes=len(data) + 1)["encoding"] or "utf-8"
    try:
        text = data.decode(name)
    except (LookupError, ValueError) as error:
        raise RepauditError(
            f"The file cannot be read as text ({error}). Give its --encoding, such as cp1250."
        ) from None
    if not encoding and not name.lower().startswith(("ascii", "utf-8")):
        notes.append(f"The text was taken to be {name}. If letters look wrong, give --encoding.")
    # Windows doubles the carriage return when Python's csv module writes in text mode.
    return re.sub(r"\r(\r?\n)?", "\n", text.removeprefix("\ufeff")).encode(errors="replace")


def read_delimited(data: bytes, dialect: Dialect, notes: list[str]) -> Cells:
    """The cells of a table in UTF-8, from its header down."""
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(0)) + 1
        raise RepauditError(f"Line {line} holds a NUL byte. If this is text, give its --encoding.")
    csv.field_size_limit(2**31 - 1)  # A cell may be a whole document.
    declared = re.match(rb'"?sep=([^\w"\n\x80-\xff])"?\n', data)  # Excel's own convention
    first = dialect.header if isinstance(dialect.header, int) else 2 if declared else 1
    lines = list(islice(_from_line(data, first), HEAD_ROWS))
    if dialect.header != "none" and (mended := _mend_header(lines)):
        place, names = mended
        start = _from_line(data, first + place).tell()
        data, lines[place] = data[:start] + names + data[start + len(lines[place]) :], names
    named = dialect.sep or (declared and declared[1].decode())
    separator = SEPARATORS.get(named, named) if named else _guess_separator(lines, dialect)
    if not dialect.sep and separator not in (",", _NO_SEPARATOR):
        notes.append(f"Cells are separated by {_NAMES.get(separator, repr(separator))}.")
    if separator == _NO_SEPARATOR and all(re.search(rb"\S[ :^~]+\S", ln) for ln in lines[-3:]):
        notes.append("Read each line as one cell. If they hold several, give --sep.")
    head = dict(_rows(lines, separator, first))
    top = find_header(head, dialect.header, notes)
    width = len(head[top])
    if table := _split_quickly(data, _from_line(data, top).tell(), separator, width):
        return Cells(table.columns, np.arange(top, top + len(table)), separator, notes)

    def split(data: bytes, *said: str, quotes: bool = True) -> Cells:
        rows = _rows(_from_line(data, top), separator, top, width, quotes)
        return _gather(rows, separator, [*notes, *said])

    # Free text between tabs is often not quoted, and two stray quotes would swallow rows.
    may_be_unquoted = separator == "\t" and width > 1 and b'"' not in lines[top - first]
    if may_be_unquoted and _OPEN_QUOTE.search(data):
        with suppress(RepauditError):
            return split(data, "Kept double quotes as part of the text.", quotes=False)
    try:
        return split(data)
    except RepauditError:
        with suppress(RepauditError):  # as R's write.table and Spark do
            return split(data.replace(b'\\"', b'""'), 'Read \\" as a double quote.')
        raise


def _mend_header(lines: list[bytes]) -> tuple[int, bytes] | None:
    """The place of a header that is a cell too long or too short by design, and the same mended."""
    last = len(list(takewhile(lambda line: line.startswith(b"#"), lines))) - 1
    if 0 <= last < len(lines) - 1 and b"\t" not in lines[last]:  # numpy's, in the last comment
        names, cells = lines[last].lstrip(b"#"), lines[last + 1].decode().split()
        if len(names.split()) == len(cells) > 1 and all(map(_NUMBER_OR_NAN.fullmatch, cells)):
            return last, names
    if len(lines) < 3:
        return None
    for mark in "\t" if b"\t" in lines[0] else _NAMES:  # R and pandas put no name over row labels.
        top, *rows = (row for line, row in _rows(lines[:20], mark) if row or line == 1)
        is_short = {*map(len, rows)} == {len(top) + 1} and filled([row[-1] for row in rows])
        if is_short and len(top) > 1:
            labels = [row[0] for row in rows]
            counts = any(labels == [str(i + n) for i in range(len(rows))] for n in (0, 1))
            is_set_off = mark == "\t" or lines[0].startswith((b'"', b" "))
            named_by_r = mark.isspace() and re.match(rb'".*\n".*"\s-?\d', lines[0] + lines[1])
            if (counts and is_set_off) or named_by_r:
                return 0, f'""{mark}'.encode() + lines[0]
    return None


def _gather(rows: Iterator[tuple[int, Row]], separator: str, notes: list[str]) -> Cells:
    starts, batches = [], []
    while batch := dict(islice(rows, 2_000)):
        starts.append(np.fromiter(batch, np.int64))
        batches.append([pa.array(cells) for cells in zip(*batch.values(), strict=True)])
    columns = [pa.chunked_array(chunks) for chunks in zip(*batches, strict=True)]
    return Cells(columns, np.concatenate(starts), separator, notes)


def _from_line(data: bytes, line: int) -> io.BytesIO:
    stream = io.BytesIO(data)
    next(islice(stream, line - 1, line - 1), None)
    return stream


def _rows(
    lines: Iterable[bytes], separator: str, first: int = 1, width: int = 0, quotes: bool = True
) -> Iterator[tuple[int, Row]]:
    """Each row with the line on which it starts. Given a width, anything irregular is refused."""
    text: Iterable[str] = map(bytes.decode, lines)
    if separator == " ":
        text = (re.sub(r'("[^"]*")|\t', lambda found: found[1] or " ", t.strip()) for t in text)
    quote = '"' if quotes else None
    reader = csv.reader(
        text, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=bool(width)
    )
    line = first
    try:
        for row in reader:
            if width and len(row) != width:
                if _REMARK.fullmatch(separator.join(row)):
                    row = []
                if filled(row[width:] if len(row) > width else row):
                    raise RepauditError(
                        f"Line {line} has {count(len(row), 'cell')} separated by "
                        f"{_NAMES.get(separator, repr(separator))}, but the header on line {first} "
                        f"has {width}. If that is not the header, give --header LINE, and if not "
                        "the separator, --sep. Otherwise the row is broken, or is not data."
                    )
                row = row[:width] if len(row) > width else [""] * width
            yield line, row
            line = first + reader.line_num
    except csv.Error as error:
        raise RepauditError(
            f"A double quote on line {line} is not closed at the end of its cell ({error}). If "
            "that is above the table, give --header LINE, and if the cell is several, --sep."
        ) from None


def _guess_separator(lines: list[bytes], dialect: Dialect) -> str:
    """The separator that gives the last lines, and then the most, the same number of cells."""
    if lines and not re.search(rb"[\t;|]" if dialect.decimal == "," else rb"[\t;|,]", lines[0]):
        if all(re.fullmatch(rb'\s*(-?\d+(,\d+)?|NA|"")?\s*', line) for line in lines[1:]):
            return _NO_SEPARATOR  # one name over numbers with decimal commas
    split = {mark: [row for _, row in _rows(lines, mark) if filled(row)] for mark in _NAMES}
    blanks, scores = split.pop(" "), {}
    for mark, rows in split.items():  # Ties go to the first: commas often turn up inside cells.
        if rows and (
            len(rows[0]) > 1 or usual_length(rows) > 1 or len(rows[-1]) > 1 < len(rows[-2])
        ):
            length = usual_length([row for row in rows if len(row) > 1])
            regular = [len(row) == length for row in rows]
            is_filler = all(filled(row[1:]) == 0 for row in rows)
            scores[mark] = (not is_filler, sum(regular[-3:]) > 1, sum(regular) / len(rows))
    best = max(scores, key=scores.__getitem__, default=_NO_SEPARATOR)
    if best in scores and scores[best][1] and (best != "\t" or _is_table(split["\t"], "\t")):
        return best
    return " " if blanks and _is_table(blanks, " ") else best


def _is_table(rows: list[Row], separator: str) -> bool:
    """Whether tabs, or blanks, split the rows evenly and leave numbers in cells of their own."""
    top = find_header(dict(enumerate(rows)), None, [])
    names, *body = rows[top:]
    if not body or any(filled(row[len(names) :]) or len(row) < len(names) for row in body):
        return False
    pattern = _ALIGNED_NUMBERS if separator == "\t" else NUMBER
    mostly = 2 * sum(any(map(pattern.fullmatch, row)) for row in body) > len(body)
    if separator == "\t":
        return not mostly
    return mostly and len(names) > 1 and not (top and any(map(NUMBER.fullmatch, names)))


def _split_quickly(data: bytes, start: int, separator: str, width: int) -> pa.Table | None:
    """Arrow's reading, or None unless each line is one row: an open quote would swallow rows."""
    body = pa.py_buffer(data)[start:]
    if separator == " ":
        return None
    if data.find(b'"', start) >= 0:
        ends = rf"\n\x{ord(separator):02x}"
        cell = rf'("([^"\n]|"")*"|[^"{ends}]*)'
        offsets = pa.py_buffer(np.array([0, body.size], dtype=np.int64))
        text = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, body])
        if not pc.match_substring_regex(text, rf"\A({cell}[{ends}])*{cell}\z")[0].as_py():
            return None
    names = [str(place) for place in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
