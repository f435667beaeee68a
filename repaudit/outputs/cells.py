"""Lists and arrays: pack cells of one type, and hash them by value whatever their dtype."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from hashlib import sha256
from typing import Any

import numpy as np

from repaudit.outputs import snapshot
from repaudit.outputs.snapshot import Block, Captured, Uncomparable

CHUNK = 1 << 15
"""Cells converted at once, which bounds temporary memory. The digest depends on it."""

_NAN = np.frombuffer(b"\x00\x00\x00\x00\x00\x00\xf8\x7f", "<f8")
_MONTHS = {"Y": 12, "M": 1}
_SECONDS = {"W": 604800, "D": 86400, "h": 3600, "m": 60}
_ATTOSECONDS = {unit: 1000**i for i, unit in enumerate(["as", "fs", "ps", "ns", "us", "ms", "s"])}
_TICKS = _MONTHS | _ATTOSECONDS | {unit: size * 10**18 for unit, size in _SECONDS.items()}


def block(label: str, shape: tuple[int, ...], cells: np.ndarray | tuple[Captured, ...]) -> Captured:
    """The node for these cells. It keeps an array of them, so pass a copy."""
    hasher = sha256(f"[{label}{shape}".encode())
    if isinstance(cells, tuple):
        hasher.update(b"*" + b"".join(map(snapshot.digest, cells)))
    else:
        if snapshot.moved_folders and cells.dtype.kind in "UO":
            cells = np.array(list(map(snapshot.at_home, cells.tolist())), dtype=object)
        cells.setflags(write=False)
        for start in range(0, len(cells), CHUNK):
            _hash_chunk(cells[start : start + CHUNK], hasher.update)
    return Captured("block", Block(label, shape, cells), hasher.digest()[:16])


def pack_values(values: Sequence[Any]) -> np.ndarray | None:
    """Pack plain values that share one type, without capturing them one by one."""
    types = set(map(type, values))
    if len(types) != 1:
        return None
    (only,) = types
    if only is str:
        return np.array(values, dtype=object)
    if only in (float, bool, np.float64, np.float32, np.int64, np.int32, np.bool_):
        return np.array(values, dtype=only)
    return _pack_integers(values) if only is int else None


def pack_nodes(nodes: list[Captured]) -> np.ndarray | tuple[Captured, ...]:
    """Pack whatever can be packed, so that equal values hash alike however they arrived."""
    kinds = {node.kind for node in nodes}
    if len(kinds) != 1 or not kinds <= {"number", "bool", "text"}:
        return tuple(nodes)
    values = [node.data for node in nodes]
    packed = pack_values(values)
    if packed is None and all(map(snapshot.fits_float, values)):
        packed = np.array(values, dtype=complex if complex in map(type, values) else float)
    if packed is None and all(not isinstance(x, complex) and x % 1 == 0 for x in values):
        packed = _pack_integers([int(x) for x in values])
    return tuple(nodes) if packed is None else packed


def cell(cells: np.ndarray | tuple[Captured, ...], index: int) -> Captured:
    value = cells[index]
    return value if isinstance(value, Captured) else SCALARS[type(value)](value)


def in_chunks(*arrays: Any) -> Iterator[list[Any]]:
    """Arrays of one length, side by side and a piece at a time."""
    for start in range(0, len(arrays[0]), CHUNK):
        yield [array[start : start + CHUNK] for array in arrays]


def is_packed(array: np.ndarray) -> bool:
    """Whether an array's own cells can be kept as they are."""
    return array.dtype.char in "?bhilqBHILQefdFDU" and array.ndim > 0 and array.size > 0


def is_numeric(cells: np.ndarray | tuple[Captured, ...]) -> bool:
    return isinstance(cells, np.ndarray) and cells.dtype.kind in "iufc"


def fits_floats(numbers: np.ndarray) -> bool:
    """Whether double precision holds every one of these packed numbers exactly."""
    if numbers.dtype.kind not in "iu" or numbers.itemsize < 8:
        return True
    rounded = numbers.astype(float)
    if np.maximum.reduce(np.abs(rounded)) < 2.0**53:
        return True
    in_range = rounded.max() < float(np.iinfo(numbers.dtype).max)
    return bool(in_range and (rounded.astype(numbers.dtype) == numbers).all())


def _pack_integers(values: Sequence[int]) -> np.ndarray | None:
    low, high = min(values), max(values)
    if low >= -(2**63) and high < 2**63:
        return np.array(values, dtype=np.int64)
    return np.array(values, dtype=np.uint64) if low >= 0 and high < 2**64 else None


def _hash_chunk(chunk: np.ndarray, update: Callable[[Any], None]) -> None:
    kind = chunk.dtype.kind
    if kind == "b":
        update(b"?")
        update(np.packbits(chunk))
    elif kind in "UO":
        strings = chunk.tolist()
        joined = "\0".join(strings)
        encoded = snapshot.encode(joined)
        update(b"t%d:" % len(encoded))
        update(encoded)
        if joined.count("\0") >= len(strings):  # the separator is ambiguous
            update(np.array(list(map(len, strings)), dtype="<i8"))
    elif kind in "Mm":
        _hash_times(chunk, update)
    elif kind == "c" and chunk.imag.any():
        update(b"c")
        update(_canonical(chunk.real))
        update(_canonical(chunk.imag))
    elif fits_floats(chunk):
        update(b"f")
        update(_canonical(chunk.real))
    else:
        update(b"i" if chunk.min() < 0 else b"u")
        update(chunk.astype("<u8"))


def _canonical(numbers: np.ndarray) -> np.ndarray:
    """Little-endian doubles with one zero and one NaN."""
    if numbers.dtype.kind != "f":
        return numbers.astype("<f8")
    undefined = np.isnan(numbers)
    if not np.count_nonzero(undefined):
        return np.asarray(np.add(numbers, 0.0, dtype=float), dtype="<f8")
    doubles = _canonical(np.where(undefined, 0, numbers))
    doubles[undefined] = _NAN
    return doubles


def _hash_times(chunk: np.ndarray, update: Callable[[Any], None]) -> None:
    """Hash times as multiples of their greatest common divisor, which no unit affects."""
    absent = np.isnat(chunk)
    scale, ticks = _ticks(chunk)
    ticks[absent] = 0
    divisor = int(np.gcd.reduce(ticks))
    update(f"{scale[0] if not absent.all() else ''} {divisor * scale[1]}:".encode())
    update(np.packbits(absent))
    update((ticks // (divisor or 1)).astype("<i8"))


def _ticks(times: np.ndarray) -> tuple[tuple[str, int], np.ndarray]:
    """What the times measure and the size of a tick, then the ticks."""
    unit, step = np.datetime_data(times.dtype)
    if times.dtype.kind == "M" and unit in _MONTHS:
        return _ticks(times.astype("M8[D]"))
    measure = {"Y": "months", "M": "months", "generic": "ticks"}.get(unit, times.dtype.kind)
    return (measure, _TICKS.get(unit, 1) * step), times.astype(np.int64)


def _time(value: Any) -> Captured:
    if np.isnat(value):
        return snapshot.missing("NaT")
    (measure, size), ticks = _ticks(np.array([value]))
    return snapshot.node("atom", str(value), f"@{measure} {size * int(ticks[0])}".encode())


def _long_real(value: Any) -> Captured:
    if not np.isfinite(value):
        return snapshot.real(float(value))
    return snapshot.rational(Fraction(*value.as_integer_ratio()))


def _long_complex(value: Any) -> Captured:
    real, imaginary = _long_real(value.real), _long_real(value.imag)
    if imaginary.data == 0:
        return real
    if snapshot.fits_float(real.data) and snapshot.fits_float(imaginary.data):
        return snapshot.complex_number(complex(value))
    raise Uncomparable("is a complex number beyond double precision")


def _decimal(value: Decimal) -> Captured:
    if not value.is_finite():
        return snapshot.real(float("nan") if value.is_nan() else float(value))
    if value and abs(value.adjusted()) > 100_000:
        raise Uncomparable("is a Decimal whose exponent is too large to expand")
    return snapshot.rational(Fraction(value) if value else 0)


SCALARS: dict[type, Callable[[Any], Captured]] = {
    type(None): lambda _: snapshot.missing("None"),
    bool: snapshot.boolean,
    int: snapshot.integer,
    float: snapshot.real,
    complex: snapshot.complex_number,
    Fraction: snapshot.rational,
    Decimal: _decimal,
    str: snapshot.text,
    bytes: snapshot.binary,
    bytearray: lambda value: snapshot.binary(bytes(value)),
    np.bool_: snapshot.boolean,
    **{np.dtype(code).type: lambda x: snapshot.integer(int(x)) for code in "bhilqBHILQ"},
    **{np.dtype(code).type: lambda x: snapshot.real(float(x)) for code in "efd"},
    **{np.dtype(code).type: lambda x: snapshot.complex_number(complex(x)) for code in "FD"},
    np.longdouble: _long_real,
    np.clongdouble: _long_complex,
    np.str_: lambda value: snapshot.text(str.__str__(value)),
    np.bytes_: lambda value: snapshot.binary(bytes(value)),
    np.datetime64: _time,
    np.timedelta64: _time,
}
"""How to capture each scalar type. Subclasses are not scalars: they may hold more."""
