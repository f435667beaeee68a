"""Open a file, unpack it, and tell its format by its first bytes rather than its name."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa

from repaudit.errors import RepauditError
from repaudit.tables.cells import Reading, listing
from repaudit.tables.delimited import read_delimited
from repaudit.tables.layout import interpret
from repaudit.tables.workbook import read_workbook

MAX_BYTES = 2_000_000_000

_COMPRESSED: dict[bytes, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    b"\x1f\x8b": lambda packed: gzip.GzipFile(fileobj=packed),
    b"\xfd7zXZ\0": lzma.LZMAFile,
    **{b"BZh%d1AY&SY" % level: bz2.BZ2File for level in range(1, 10)},
}
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"%PDF": "a PDF",
    b"\x93NUMPY": "a NumPy array",
    b"ARROW1": "a Feather file",
    b"SQLite format": "an SQLite database",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"version https://git-lfs": "a Git LFS pointer, not the data (`git lfs pull` fetches that)",
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)


def read_file(path: Path) -> Reading:
    """The whole table in a file of any supported format."""
    try:
        path = path.expanduser()
        _check_size(path.stat().st_size)
        with path.open("rb") as stream:
            data = _read_all(stream)
    except FileNotFoundError:
        raise RepauditError(f"There is no file at {path}. Check the path.") from None
    except IsADirectoryError:
        raise RepauditError("This is a folder. Name one CSV, Parquet or xlsx file.") from None
    except OSError as error:
        raise RepauditError(f"The file cannot be read: {error.strerror}.") from error
    try:
        data = _unpack(data)
    except _DAMAGE as error:
        raise RepauditError(
            f"The archive cannot be unpacked ({error}). Unpack it yourself, or fetch it again."
        ) from error
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:256]):
        return _read_parquet(data)
    for start, kind in _UNSUPPORTED.items():
        if data.startswith(start):
            raise RepauditError(f"This is {kind}. Give the table as CSV, Parquet or xlsx.")
    cells = read_workbook(data) if data.startswith(b"PK\3\4") else read_delimited(data)
    del data  # the cells are a copy
    return interpret(cells)


def _check_size(size: int, when: str = "") -> None:
    if size > MAX_BYTES:
        raise RepauditError(
            f"The file is over the limit of {MAX_BYTES / 1e9:g} GB{when}. Keep only the columns "
            "that you need, or read it yourself and pass the DataFrame to repaudit.check."
        )


def _read_all(stream: io.BufferedIOBase | zipfile.ZipExtFile, when: str = "") -> bytes:
    """Read in pieces, since pipes and archives do not say truly how much they hold."""
    data = io.BytesIO()
    while piece := stream.read(1 << 20):
        data.write(piece)
        _check_size(data.tell(), when)
    return data.getvalue()


def _unpack(data: bytes) -> bytes:
    """Take off compression. What comes back starts like a zip only if it is a workbook."""
    for _ in range(4):
        opener = next((op for start, op in _COMPRESSED.items() if data.startswith(start)), None)
        if opener is not None:
            data = _read_all(opener(io.BytesIO(data)), " once unpacked")
        elif data.startswith((b"PK\3\4", b"PK\5\6")):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                _check_size(sum(item.file_size for item in archive.infolist()), " once unpacked")
                if "xl/workbook.xml" in archive.namelist():
                    return data
                data = archive.read(_only_member(archive))
        elif data[257:263] in (b"ustar\0", b"ustar "):
            raise RepauditError("This is a tar archive. Unpack it, and name the table's file.")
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


def _read_parquet(data: bytes) -> Reading:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        blocks = (file.metadata.row_group(i) for i in range(file.num_row_groups))
        _check_size(sum(block.total_byte_size for block in blocks), " once unpacked")
        # Repeated values are stored once, so count the cells too, at a float's size.
        _check_size(8 * file.metadata.num_rows * file.metadata.num_columns, " once unpacked")
        frame = file.read(use_threads=False).to_pandas(use_threads=False)
    except (pa.ArrowException, OSError, ValueError, TypeError) as error:
        raise RepauditError(
            f"The Parquet file cannot be read ({error}). Write or fetch it again."
        ) from error
    # A named index is data, as it would be in the same table's CSV.
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(level=named)
    for place in np.flatnonzero(frame.dtypes == np.dtype(object)):
        column = frame.iloc[:, place]
        frame.isetitem(place, column.where(column.notna(), np.nan).to_numpy())  # NaN, never None
    return Reading(frame)
