"""The tree that stands for an output, the digest of each kind of node, and the refusal of one.

A node's digest covers the digests of its children, so shared parts are hashed once.
Digests are stored in certificates: changing any encoding here or in `cells` breaks them.
"""

import struct
from collections.abc import Iterable
from fractions import Fraction
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np

_pack_float = struct.Struct("<cd").pack
_NAN = b"f\x00\x00\x00\x00\x00\x00\xf8\x7f"
_new = tuple.__new__  # a third of the cost of calling the class
moved_folders: dict[str, str] = {}
"""In a process that works in a copy of the user's folders, the real path of each."""


class Uncomparable(Exception):
    """Part of an output cannot be compared. `reason` completes a sentence that begins at `path`."""

    def __init__(self, reason: str, path: str = "output", fitted_model: bool = False) -> None:
        super().__init__(reason, path, fitted_model)
        self.reason = reason
        self.path = path
        self.fitted_model = fitted_model
        self._trail: tuple[tuple[str, object], ...] = ()
        """From the whole output down to that part: each step, and the value that it reaches."""

    def __str__(self) -> str:
        return f"{self.path} {self.reason}."

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self.args  # without the values, which seldom pickle

    def inside(self, step: str, value: object = None) -> "Uncomparable":
        """The same refusal, as seen from the container that reaches `value` by `step`."""
        path = "output" + step + self.path.removeprefix("output")
        outer = Uncomparable(self.reason, path, self.fitted_model)
        outer._trail = ((step, value), *self._trail)
        return outer


class Captured(NamedTuple):
    """An immutable snapshot of a value. What `data` holds depends on `kind`:

    number, bool, text, bytes   the plain Python value
    missing, atom               its description
    block                       a Block
    set                         the elements, sorted by digest
    dict                        (key, value) pairs
    record                      a Record
    sparse                      a Sparse
    """

    kind: str
    data: Any
    digest: bytes

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Captured) and self.digest == other.digest

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<captured {self.kind} {self.digest.hex()}>"


class Block(NamedTuple):
    """A list, tuple or array. Cells of one scalar type are packed in a flat read-only array."""

    label: str
    shape: tuple[int, ...]
    cells: np.ndarray | tuple[Captured, ...]


class Field(NamedTuple):
    """A part of a record, reached by `step`. No tolerance applies to an `exact` one."""

    step: str
    value: Captured
    exact: bool


class Record(NamedTuple):
    label: str
    fields: tuple[Field, ...]


class Sparse(NamedTuple):
    """The non-zero values of a sparse array, by increasing flat position."""

    shape: tuple[int, ...]
    positions: np.ndarray
    values: np.ndarray


def digest(captured: Captured) -> bytes:
    """Sixteen bytes that are equal exactly when outputs are the same, on any machine.

    >>> digest(capture(1)) == digest(capture(1.0))
    True
    """
    return captured.digest


def contents(value: Captured) -> Iterable[tuple[Any, Captured]]:
    """The values in a list, a dict or a record, each with its place.

    Packed cells are left out. So are a record's exact fields, which hold labels and not results.
    """
    if value.kind == "record":
        return ((field.step, field.value) for field in value.data.fields if not field.exact)
    if value.kind == "block" and isinstance(value.data.cells, tuple):
        return enumerate(value.data.cells)
    return value.data if value.kind == "dict" else ()


def node(kind: str, data: object, encoding: bytes) -> Captured:
    return _new(Captured, (kind, data, sha256(encoding).digest()[:16]))


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def real(value: float) -> Captured:
    encoding = _pack_float(b"f", value + 0.0) if value == value else _NAN  # -0.0 + 0.0 is 0.0
    return _new(Captured, ("number", value, sha256(encoding).digest()[:16]))


def integer(value: int) -> Captured:
    if -(2**53) <= value <= 2**53:
        return _new(Captured, ("number", value, sha256(_pack_float(b"f", value)).digest()[:16]))
    return rational(value)


def rational(value: int | Fraction) -> Captured:
    top, bottom = value.as_integer_ratio()
    if fits_float(value):
        number = top if bottom == 1 else float(value)
        return node("number", number, _pack_float(b"f", float(value)))
    return node("number", top if bottom == 1 else value, b"q%x/%x" % (top, bottom))


def complex_number(value: complex) -> Captured:
    if value.imag == 0:
        return real(value.real)
    return node("number", value, b"c" + real(value.real).digest + real(value.imag).digest)


def fits_float(value: complex | Fraction) -> bool:
    """Whether double precision holds this number exactly."""
    try:
        return isinstance(value, float | complex) or float(value) == value
    except OverflowError:
        return False


def boolean(value: object) -> Captured:
    return node("bool", True, b"T") if value else node("bool", False, b"F")


def at_home(value: str) -> str:
    for copy, real in moved_folders.items():
        value = value.replace(copy, real)
    return value


def text(value: str) -> Captured:
    value = at_home(value) if moved_folders else value
    return node("text", value, b"t" + encode(value))


def binary(value: bytes) -> Captured:
    return node("bytes", value, b"b" + value)


def missing(description: str) -> Captured:
    return node("missing", description, b"m" + encode(description))


def atom(description: str) -> Captured:
    """A value that its description identifies wholly, such as a date."""
    return node("atom", description, b"a" + encode(description))


def unordered(elements: Iterable[Captured]) -> Captured:
    ordered = tuple(sorted(elements, key=digest))
    return node("set", ordered, b"s" + b"".join(map(digest, ordered)))


def mapping(entries: list[tuple[Captured, Captured]]) -> Captured:
    if len({key.digest for key, _ in entries}) < len(entries):
        # Keys that only identity tells apart, such as two NaNs, need an order of their own.
        entries = sorted(entries, key=lambda entry: entry[1].digest)
    encoded = sorted(key.digest + value.digest for key, value in entries)
    return node("dict", tuple(entries), b"d" + b"".join(encoded))


def record(label: str, fields: list[Field]) -> Captured:
    encoded = [text(field.step).digest + field.value.digest for field in fields]
    return node(
        "record", Record(label, tuple(fields)), b"".join([b"r", text(label).digest, *encoded])
    )
