"""What every file of a calibration holds: its claim, its pilot's rows and a checksum."""

import os
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from repaudit.record.atomic import write_atomically
from repaudit.record.replacing import require_replaceable
from repaudit.record.strict_json import checksum, read_json

Count = Annotated[int, Meta(ge=1, le=2**62)]
_SINCE_FORMAT_2 = ("shrink", "frozen")
"""Left out where unused, so that a grid of format 1 keeps the checksum that it always had."""


class PilotRows(Struct, frozen=True, kw_only=True):
    """Which rows of a table the pilot used, in a form that survives sorting it."""

    rows: Count
    columns: list[str]
    """For each column, a hash of its values in sorted order."""
    telling: list[str]
    """Those of the hashes that another table would not share by chance."""
    table: str
    """A hash of the rows in sorted order."""
    used: bytes
    """One bit for each row in that order, compressed with zlib."""
    markers: bytes = b""
    """Four-byte hashes of some used rows that had no twin, to recognise a part of the table."""
    chance: Annotated[float, Meta(ge=0)] = 0.0
    """The chance that a new row from the same source matches a marker."""


class Stored(Struct, frozen=True, kw_only=True, dict=True):
    format: int = 1
    n: int | None = None
    rho: float | None = None
    pilot_rows: PilotRows | None = None

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the grid as JSON, whole or not at all. Only `force` replaces another file."""
        require_vacant(path, self.sha256, force=force)
        content = msgspec.json.format(msgspec.json.encode(self._fields()))
        write_atomically(path, content + b"\n")

    @cached_property
    def sha256(self) -> str:
        """The hash by which records name this grid. The file's layout does not change it."""
        return str(self._fields()["checksum"])

    def _fields(self) -> dict[str, Any]:
        """As JSON. A grid that was read keeps what it was read from, unknown fields included."""
        if "_as_read" in self.__dict__:
            return dict(self.__dict__["_as_read"])
        encoded = msgspec.json.decode(msgspec.json.encode(self))
        fields = {k: v for k, v in encoded.items() if v is not None or k not in _SINCE_FORMAT_2}
        return {**fields, "checksum": checksum(fields)}


def require_vacant(path: str | os.PathLike[str], sha256: str | None, *, force: bool) -> None:
    """Refuse to write over any file but this very grid: runs agree only if they use one grid."""

    def is_the_same(old: Path) -> bool:
        fields = read_json(old, "grid")
        return isinstance(fields, dict) and checksum(fields) == sha256

    require_replaceable(path, is_the_same, "the same grid", force=force)
