"""A hash of a table's values that does not depend on how they were stored.

Certificates hold these hashes, so the byte layout below must never change.
"""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

_NUMBERS = {"integer", "floating", "mixed-integer-float", "empty"}


def combine(parts: Iterable[str]) -> str:
    """One hash for a sequence of digests and plain labels."""
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def column_digest(column: pd.Series) -> str:
    """The hash of a column's name, its missing places and its other values, in order."""
    missing = column.isna().to_numpy()
    present = column[~missing] if missing.any() else column
    digest = hashlib.sha256()
    for part in (_utf8(str(column.name)), missing.tobytes(), *_encode(present)):
        digest.update(len(part).to_bytes(8, "little"))
        digest.update(part)
    return digest.hexdigest()


def _encode(values: pd.Series) -> Iterator[bytes]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    kind = pd.api.types.infer_dtype(values) if len(values) else "empty"
    if kind in _NUMBERS:
        numbers = values.to_numpy(dtype="<f8") + 0.0  # adding zero turns -0.0 into 0.0
        if kind != "integer" or np.abs(numbers).max() < 2**53:
            yield from (b"number", numbers.astype("<f8", copy=False).tobytes())
        else:
            yield from (b"integer", *_text(values.astype(str)))
    elif kind == "boolean":
        yield from (b"boolean", values.to_numpy(dtype=bool).tobytes())
    elif kind == "string":
        yield from (b"text", *_text(values))
    elif isinstance(values.dtype, np.dtype) and values.dtype.kind in "mM":
        yield from (values.dtype.kind.encode(), *_instants(values))
    elif isinstance(values.dtype, pd.DatetimeTZDtype):
        yield from (b"utc", *_instants(values.dt.tz_convert(None)))
    else:
        yield from (b"other", *_text(values.astype(object).map(_spell)))


def _text(values: pd.Series) -> tuple[bytes, bytes]:
    try:
        array = pa.array(values, type=pa.large_string())
    except UnicodeEncodeError:  # lone surrogates, which only Python's own strings can hold
        array = pa.array([_utf8(value) for value in values], type=pa.large_binary())
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    _, offsets, data = array.buffers()
    ends = np.frombuffer(offsets, dtype=np.int64)[array.offset : array.offset + len(array) + 1]
    return np.diff(ends).astype("<i8").tobytes(), data[ends[0] : ends[-1]].to_pybytes()


def _instants(values: pd.Series) -> tuple[bytes, bytes]:
    """Seconds and nanoseconds, since libraries differ in the resolution that they store."""
    exact = values.to_numpy()
    seconds = exact.astype(f"{exact.dtype.kind}8[s]")
    rest = (exact - seconds).astype("m8[ns]")
    return seconds.astype("<i8").tobytes(), rest.astype("<i8").tobytes()


def _spell(value: object) -> str:
    # An array's own text is rounded and abridged.
    return repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
