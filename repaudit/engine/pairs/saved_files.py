"""Noticing an output that only names the file in which a run saved its result."""

import ast
import hashlib
import itertools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from repaudit.engine.job import RunFailure
from repaudit.engine.process.file_changes import changed_at
from repaudit.engine.process.file_watch import is_input
from repaudit.outputs import Captured
from repaudit.record.file_hashes import hash_file

_MOST_TEXTS = 2_000  # Tried as paths in one output. A choice, to bound the time of each run.
_MOST_FILES = 2_000  # Hashed in a named folder. A choice, to bound the time of each run.


def named_files(output: Captured) -> dict[str, str]:
    """Each text in an output that is the path of something a run wrote, with a hash of that."""
    named = {}
    for text in set(itertools.islice(_texts(output), _MOST_TEXTS)):
        if text and changed_at(text, folders=True) is not None:
            if written := _written_at(Path(text).resolve()):
                hashes = "".join(hash_file(path) or "" for path in written)
                named[text] = hashlib.sha256(hashes.encode()).hexdigest()
    return named


def require_same_files(first: dict[str, str], second: dict[str, str], pair: int) -> None:
    if first != second:
        name = os.path.basename(min(first.items() ^ second.items())[0].rstrip("/\\"))
        raise RunFailure(
            "uncomparable-output",
            f"The output names {name}, which the run saved, and the two runs of pair {pair:,} did "
            "not save the same thing under the same name. Only the name would be compared. Return "
            "what the file holds, or leave the name out in `output`.",
            pair,
        )


def _written_at(path: Path) -> list[Path]:
    files = [path]
    if path.is_dir():
        # A word such as "." names a folder that holds much else.
        if Path.cwd().is_relative_to(path) or Path(tempfile.gettempdir()).is_relative_to(path):
            return []
        files = sorted(itertools.islice(path.rglob("*"), _MOST_FILES))
    return [file for file in files if file.is_file() and not is_input(str(file))]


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
