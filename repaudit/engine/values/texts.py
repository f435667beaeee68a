"""The texts inside an output, which may be the names of files."""

import ast
import itertools
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from repaudit.outputs import Captured

_MOST_TEXTS = 2_000


def texts_of(output: Captured) -> set[str]:
    return set(itertools.islice(_texts(output), _MOST_TEXTS))


def _texts(part: Any) -> Iterator[str]:
    if isinstance(part, str):
        yield part
    elif isinstance(part, Captured):
        if part.kind in ("text", "bytes"):
            yield os.fsdecode(part.data[:4096])
        elif part.kind == "atom" and part.data.startswith("Path("):
            yield ast.literal_eval(part.data[4:])
        elif part.kind == "block":
            yield from _texts(part.data.cells)
        elif part.kind == "record":
            yield from _texts([field.value for field in part.data.fields])
        elif part.kind in ("set", "dict"):
            yield from _texts(part.data)
    elif isinstance(part, tuple | list) or (
        isinstance(part, np.ndarray) and part.dtype.kind in "OUT"
    ):
        for each in part:
            yield from _texts(each)
