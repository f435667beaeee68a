"""Tapes: tables of noise that a world holds or names, and might read its luck from."""

import contextlib
import gc
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from repaudit.engine.streams import Stream
from repaudit.engine.values.walk import Walk

# Noise of length m correlates with itself at any lag by about m ** -0.5, and a trend, a season or
# a schedule by nearly 1. The limit is this much plus twice the former.
_MOST_ECHO = 0.25
_NUMBER = (int, float, np.integer, np.floating, np.bool_)


class _Tables(Walk):
    def of_object(self, value: Any) -> Iterable[Any]:
        return gc.get_referents(value)


def tapes_of(world: Any, least: int) -> Iterator[tuple[int, Any]]:
    """Each with its longest axis first, and with a mark that does not depend on its order."""
    for table in _Tables().reachable([world]):
        if type(table) is np.ndarray and table.ndim and table.size and _is_in_memory(table):
            table = np.moveaxis(table, int(np.argmax(table.shape)), 0)
            column = table.T[(0,) * (table.ndim - 1)]
        elif type(table) is list:
            firsts = [row[0] if type(row) in (list, tuple) and row else row for row in table]
            column = np.array(firsts if all(isinstance(each, _NUMBER) for each in firsts) else [])
        else:
            continue
        if len(column) >= least and column.dtype.kind in "biuf" and _is_noise(column):
            yield zlib.crc32(np.sort(column).data), table


@contextlib.contextmanager
def redrawn(tapes: Iterable[Any], luck: Stream, start: int) -> Iterator[None]:
    """For a while, the rows of each tape from `start` on are drawn anew from all of its rows."""
    with contextlib.ExitStack() as undo:
        for tape in tapes:
            for array in () if type(tape) is list else (tape.base, tape):
                undo.callback(array.setflags, write=array.flags.writeable)
                array.setflags(write=True)
            undo.callback(tape.__setitem__, slice(None), tape.copy())
            # Each restarts the stream, so that tapes of one length keep their rows together.
            rows = luck.generator().integers(len(tape), size=len(tape))[start:]
            tape[start:] = [tape[row] for row in rows] if type(tape) is list else tape[rows]
        yield


def _is_in_memory(array: Any) -> bool:
    """To redraw an array that is mapped to a file would change that file."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array.base is None or isinstance(
        getattr(array.base, "obj", array.base), bytes | bytearray
    )


def _is_noise(column: Any) -> bool:
    _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[places] - len(column) / 2
    echoes = np.abs(np.fft.irfft(np.abs(np.fft.rfft(ranks)) ** 2, len(ranks)))
    return bool(echoes[1:].max() < (_MOST_ECHO + 2 * len(ranks) ** -0.5) * echoes[0])
