"""Open a file, unpack it, and tell its format by its first bytes rather than its name."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa

from repaudit.errors import RepauditError
from repaudit.limits import TABLE_BYTES
from repaudit.tables.cells import TypedTable, listing
from repaudit.tables.delimited import read_delimited, to_utf8
from repaudit.tables.dialect import Dialect
from repaudit.tables.layout import interpret
from repaudit.tables.workbook import read_workbook

_COMPRESSED: dict[bytes, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    rb"\x1f\x8b": lambda packed: gzip.GzipFile(fileobj=packed),
    rb"\xfd7zXZ\0": lzma.LZMAFile,
    rb"BZh[1-9]1AY&SY": bz2.BZ2File,
}
_UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    rb"%PDF": "a PDF",
    rb"\x93NUMPY": "a NumPy array",
    rb"ARROW1": "a Feather file",
    rb"SQLite format": "an SQLite database",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    rb"(?s).{257}ustar[\0 ]": "a tar archive, which needs unpacking",
    rb"version https://git-lfs": "a Git LFS pointer, not the data (`git lfs pull` fetches that)",
}
_MARKUP = re.compile(rb'\s*(\{\s*["\n]|\[\s*[{\[]|<(\?xml|!doctype|html|table)|```)', re.IGNORECASE)
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)


@contextmanager
def reading_from(name: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives the path of a file that is within the limit, and explains a failure to read it."""
    path = Path(os.path.expanduser(name))
    try:
        TABLE_BYTES.check(path.stat().st_size)
        yield path
    except FileNotFoundError:
        raise RepauditError(f"There is no file at {path}. Check the path.") from None
    except IsADirectoryError:
        raise RepauditError("This is a folder. Name one CSV, Parquet or xlsx file.") from None
    except OSError as error:
        raise RepauditError(f"The file cannot be read: {error.strerror}.") from error


def read_file(name: str | os.PathLike[str], dialect: Dialect) -> TypedTable:
    """The whole table in a file of any supported format."""
    with reading_from(name) as path, path.open("rb") as stream:
        data = _read_all(stream)
    try:
        data = _unpack(data)
    except _DAMAGE as error:
        raise RepauditError(
            f"The archive cannot be unpacked ({error}). Unpack it yourself, or fetch it again."
        ) from error
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:256]):
        dialect.refuse("a Parquet file")
        return _read_parquet(data)
    for start, kind in _UNSUPPORTED.items():
        if re.match(start, data):
            raise RepauditError(f"This is {kind}. Give the table as CSV, Parquet or xlsx.")
    if data.startswith(b"PK\3\4"):
        return interpret(read_workbook(data, dialect), dialect)
    notes: list[str] = []
    data = to_utf8(data, dialect.encoding, notes)
    if dialect.header is None and _MARKUP.match(data):
        raise RepauditError("This looks like JSON, HTML or Markdown. Give CSV, Parquet or xlsx.")
    cells = read_delimited(data, dialect, notes)
    del data  # the cells are a copy
    return interpret(cells, dialect)


def _read_all(stream: io.BufferedIOBase | zipfile.ZipExtFile) -> bytes:
    """Read in pieces, since pipes and archives do not say truly how much they hold."""
    data = io.BytesIO(stream.read(1 << 26))  # Most files fit in this, and are never copied.
    TABLE_BYTES.check(data.seek(0, io.SEEK_END))
    while piece := stream.read(1 << 20):
        data.write(piece)
        TABLE_BYTES.check(data.tell())
    return data.getvalue()


def _unpack(data: bytes) -> bytes:
    """Take off compression. What comes back starts like a zip only if it is a workbook."""
    for _ in range(4):
        opener = next((op for start, op in _COMPRESSED.items() if re.match(start, data)), None)
        if opener is not None:
            data = _read_all(opener(io.BytesIO(data)))
        elif data.startswith((b"PK\3\4", b"PK\5\6")):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                TABLE_BYTES.check(sum(item.file_size for item in archive.infolist()))
                if "xl/workbook.xml" in archive.namelist():
                    return data
                data = archive.read(_only_member(archive))
        else:
            return data
    raise RepauditError("This is an archive within archives. Unpack it, and name the table's file.")


def _only_member(archive: zipfile.ZipFile) -> str:
    if {"mimetype", "xl/workbook.bin"} & set(archive.namelist()):
        raise RepauditError("This is an .ods or .xlsb workbook. Save the sheet as CSV or xlsx.")
    names = [
        item.filename
        for item in archive.infolist()
        if not item.is_dir() and not PurePosixPath(item.filename).name.startswith(".")
    ]
    if len(names) != 1:
        held = f"{len(names)} files ({listing(names)})" if names else "no file"
        raise RepauditError(f"The zip holds {held}. Unpack it, and name the table's file.")
    return names[0]


def _read_parquet(data: bytes) -> TypedTable:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        blocks = (file.metadata.row_group(i) for i in range(file.num_row_groups))
        TABLE_BYTES.check(sum(block.total_byte_size for block in blocks))
        # Repeated values are stored once, so count the cells too, at a float's size.
        TABLE_BYTES.check(8 * file.metadata.num_rows * file.metadata.num_columns)
        return from_arrow(file.read(use_threads=False))
    except (pa.ArrowException, OSError, ValueError, TypeError) as error:
        raise RepauditError(
            f"The Parquet file cannot be read ({error}). Write or fetch it again."
        ) from error


def from_arrow(table: pa.Table) -> TypedTable:
    frame = table.to_pandas(use_threads=False)
    # A named index is data, as it would be in the same table's CSV.
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(level=named)
    for place in np.flatnonzero(frame.dtypes == np.dtype(object)):
        column = frame.iloc[:, place]
        frame.isetitem(place, column.where(column.notna(), np.nan).to_numpy())  # NaN, never None
    return TypedTable(frame)
