"""Finding a pilot's rows again, in a copy of the table that may have been sorted or saved anew.

Rows are put in an order that depends on their content alone, and one bit marks each that was used.
Grid files hold these hashes, so the way they are made must never change.
"""

import hashlib
import math
import os
import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from repaudit.errors import RepauditError
from repaudit.grids.stored import PilotRows
from repaudit.tables import Table
from repaudit.tables.cells import Indices
from repaudit.tables.copies import has_fractions
from repaudit.tables.loading import read_whole

Keys = NDArray[np.uint64]
_MISSING = np.uint64(2**64 - 1)
_MOST_MARKERS = 1_024
"""Hashes of pilot rows that a grid keeps, to spot them in another table. A choice: 4 kB."""
_WAY_OUT = (
    "Use that table as it was, choosing columns with --features, or calibrate again on this one."
)


def whole_frame(table: Table, data: Any) -> pd.DataFrame:
    """Every column, since another audit of the table may use others."""
    is_pipe = isinstance(data, str | os.PathLike) and not os.path.isfile(os.path.expanduser(data))
    frame = None if is_pipe else read_whole(data, table.dialect).frame
    if frame is None or frame.shape != (table.rows, table.columns):
        raise RepauditError(
            f"{table.name} must be read twice to keep the pilot's rows apart, and it did not give "
            "the same rows again. Save it to a file that nothing is writing to."
        )
    return frame


def mark_rows(frame: pd.DataFrame, used: Indices) -> PilotRows:
    columns = [_keys(column) for _, column in frame.items()]
    digests, rows = [_digest(keys) for keys in columns], _row_keys(columns)
    marks = np.zeros(len(frame), dtype=bool)
    marks[used] = True
    markers, chance = _markers(_short_hashes(columns), used)
    return PilotRows(
        rows=len(frame),
        columns=digests,
        telling=[
            digest
            for digest, keys, (_, column) in zip(digests, columns, frame.items(), strict=True)
            if _is_telling(keys, column)
        ],
        table=_digest(rows),
        used=zlib.compress(np.packbits(marks[np.argsort(rows, kind="stable")]).tobytes()),
        markers=markers,
        chance=chance,
    )


def find_rows(pilot: PilotRows, frame: pd.DataFrame, name: str) -> Indices | None:
    """The pilot's rows, or None if this is another table. Rows and columns may have been added."""
    columns = [_keys(column) for _, column in frame.items()]
    by_digest: dict[str, list[Keys]] = {}
    for keys in columns if len(frame) >= pilot.rows else ():
        by_digest.setdefault(_digest(keys[: pilot.rows]), []).append(keys)
    related = any(digest in by_digest for digest in pilot.telling)
    found = [by_digest[digest].pop(0) for digest in pilot.columns if by_digest.get(digest)]
    if found and len(found) == len(pilot.columns):
        rows = _row_keys(found)[: pilot.rows]
        if _digest(rows) == pilot.table:
            _refuse_markers(pilot, [keys[pilot.rows :] for keys in found], name)
            return np.sort(np.argsort(rows, kind="stable")[_marks(pilot)])
    if related:
        raise RepauditError(
            f"{name} looks like a changed copy of the table that the grid was calibrated on, so "
            f"the pilot's rows cannot be found and left out. {_WAY_OUT}"
        )
    _refuse_markers(pilot, columns, name)
    return None


def _markers(hashes: NDArray[np.uint32], used: Indices) -> tuple[bytes, float]:
    """Hashes of pilot rows that are unique in the table, and the chance that a new row has one.

    Discrete rows recur in any table, at a rate that Good and Turing's estimate gives.
    """
    levels, counts = np.unique(hashes, return_counts=True)
    lone = levels[counts == 1]
    markers = np.intersect1d(lone, hashes[used])[:_MOST_MARKERS]
    each = 2 * (np.count_nonzero(counts == 2) + 1) / (max(1, len(lone)) * len(hashes)) + 2.0**-32
    return markers.astype("<u4").tobytes(), float(len(markers) * each)


def _refuse_markers(pilot: PilotRows, columns: list[Keys], name: str) -> None:
    """Raise if these rows hold the pilot's. Dropping rows by content would bias the rest."""
    markers = np.frombuffer(pilot.markers, "<u4", len(pilot.markers) // 4)
    hashes = _short_hashes(columns)
    expected = pilot.chance * len(hashes)
    if np.isin(markers, hashes).sum() > expected + 5 * math.sqrt(expected):
        raise RepauditError(
            f"{name} holds rows that the grid's pilot used, and they can be left out only of the "
            f"whole table that it was calibrated on. {_WAY_OUT}"
        )


def _marks(pilot: PilotRows) -> NDArray[np.bool_]:
    size = -(-pilot.rows // 8)
    try:
        packed = zlib.decompressobj().decompress(pilot.used, size + 1)
    except zlib.error:
        packed = b""
    if len(packed) != size:
        raise RepauditError("The grid's list of its pilot's rows is damaged. Fetch it again.")
    return np.unpackbits(np.frombuffer(packed, np.uint8), count=pilot.rows).astype(bool)


def _keys(column: pd.Series) -> Keys:
    """A number for each cell. Fractions count to single precision, which any format keeps."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    missing = column.isna().to_numpy()
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind in ("integer", "floating", "mixed-integer-float", "decimal", "boolean"):
        numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
        with np.errstate(over="ignore"):
            numbers = np.where(numbers == np.rint(numbers), numbers, numbers.astype(np.float32))
        keys = (numbers + 0.0).view(np.uint64)
    else:
        codes, texts = pd.factorize(column.astype(str).fillna(""))
        hashes = b"".join(
            hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
            for text in texts
        )
        keys = np.frombuffer(hashes, "<u8")[codes]
    return np.where(missing, _MISSING, keys)


def _row_keys(columns: list[Keys]) -> Keys:
    """The columns' keys, mixed one after another."""
    mixed = np.zeros(len(columns[0]), dtype=np.uint64)
    for keys in columns:
        mixed = _mix(mixed + keys)
    return mixed


def _short_hashes(columns: list[Keys]) -> NDArray[np.uint32]:
    """A hash of each row that does not depend on the order of the columns."""
    total = np.zeros(len(columns[0]), dtype=np.uint64)
    for keys in columns:
        total += _mix(keys)
    return _mix(total).astype(np.uint32)


def _mix(keys: Keys) -> Keys:
    """One step of SplitMix64."""
    mixed = keys + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return np.asarray(mixed, np.uint64)


def _digest(keys: Keys) -> str:
    return hashlib.sha256(np.sort(keys).astype("<u8").tobytes()).hexdigest()[:32]


def _is_telling(keys: Keys, column: pd.Series) -> bool:
    """Whether a column identifies its table, as row numbers and balanced labels do not."""
    counts = np.unique(keys, return_counts=True)[1]
    if counts.max() - counts.min() > 1:
        return True
    return len(counts) > 20 and has_fractions(column)
