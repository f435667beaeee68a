"""A few shared bytes that tell the parent which run is under way, and since when.

A run that segfaults or hangs cannot report itself, so it says where it is beforehand.

The bytes are copied whole. `pack_into` would zero them first, and a watchdog that looked just then
would see a worker that had been silent since the machine started.
"""

import mmap
import struct
import time
from typing import NamedTuple

_LAYOUT = struct.Struct("<qd")
SIZE = _LAYOUT.size
NO_PAIR = -1

Shared = mmap.mmap | bytearray
_shared: Shared = bytearray(SIZE)


class Beat(NamedTuple):
    pair: int | None
    started: float | None
    since: float
    """When the last run began or ended."""


def attach(shared: mmap.mmap) -> None:
    global _shared
    _shared = shared


def is_attached() -> bool:
    """Whether this process is a worker, with a parent that watches it."""
    return isinstance(_shared, mmap.mmap)


def begin(pair: int = NO_PAIR) -> None:
    """A run starts now, and `--timeout` counts from here."""
    _shared[:SIZE] = _LAYOUT.pack(pair, time.monotonic())


def rest(shared: Shared | None = None) -> None:
    """No run is under way. The time is negative, to tell it from a start."""
    (_shared if shared is None else shared)[:SIZE] = _LAYOUT.pack(NO_PAIR, -time.monotonic())


def read(shared: Shared) -> Beat:
    pair, moment = _LAYOUT.unpack(shared[:SIZE])
    return Beat(None if pair == NO_PAIR else pair, moment if moment > 0 else None, abs(moment))
