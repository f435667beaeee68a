"""The user's code and data, from the moment that they are named until they are loaded.

`source_of` reads them into a `Source`. A worker is sent that, and `subject.loading.load` runs it
and returns a `LoadedSource`.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from repaudit.errors import RepauditError

if TYPE_CHECKING:
    from repaudit.tables import Table


@dataclass(frozen=True, kw_only=True)
class Source:
    """An audit file, functions passed from Python, or both. A process receives it once."""

    path: str | None = None
    typed_path: str | None = None
    """The path as the user wrote it, where `path` is absolute."""
    text: bytes = b""
    """The audit file as it was when the audit began, whatever is saved over it later."""
    entry: str | None = None
    """The NAME of FILE:NAME, which stands for `algorithm`."""
    given: Mapping[str, Any] = field(default_factory=dict)
    """Names passed from Python, which override the file's."""
    pickled: bytes | None = None
    """`given` as it travels to a worker. None in the caller's own process."""
    search_path: tuple[str, ...] = ()
    """The caller's `sys.path`."""
    table: Table | None = None
    threads: int = 1
    began: float | None = field(default_factory=time.time)
    """When the audit began. Older files are its inputs. None means when the code is loaded."""
    bundle: tuple[str, Mapping[str, bytes]] | None = None
    """For a machine that cannot see ours: the working folder, and files by absolute path."""

    @property
    def folder(self) -> Path | None:
        return None if self.path is None else Path(self.path).parent

    @property
    def where(self) -> str:
        """Its name in a message."""
        return "This audit" if self.path is None else Path(self.path).name


@dataclass(frozen=True, kw_only=True)
class LoadedSource(Source):
    """A source whose top level has run in this process, and none of its functions."""

    names: Mapping[str, Any]
    """What the audit uses of the file and of `given`, with at most one kind of subject."""
    namespace: Mapping[str, Any]
    """Everything in the audit file."""
    modules_at_load: set[str]
    drawn_at_load: list[str]


def source_of(algorithm: Any, names: Mapping[str, Any]) -> Source:
    """`algorithm` is a callable, an estimator, or the path of an audit file as FILE[:NAME]."""
    given = {name: value for name, value in names.items() if value is not None}
    source = Source(given=given, search_path=tuple(map(os.path.abspath, sys.path)))
    if isinstance(algorithm, str | os.PathLike):
        path, entry = split_entry(os.fspath(algorithm))
        text, resolved = _read(path), str(Path(path).resolve())
        return replace(source, path=resolved, typed_path=path, text=text, entry=entry)
    if algorithm is None and "command" not in given:
        raise RepauditError("There is nothing to audit. Name an audit file, or give --command.")
    if algorithm is not None and "command" in given:
        raise RepauditError("`command` takes the place of the algorithm. Give only one.")
    return source if algorithm is None else replace(source, given={"algorithm": algorithm, **given})


def split_entry(target: str) -> tuple[str, str | None]:
    """FILE[:NAME] as its two parts."""
    path, colon, entry = target.rpartition(":")
    if colon and entry.isidentifier() and not os.path.exists(target):
        return path, entry
    return target, None


def _read(path: str) -> bytes:
    try:
        text = Path(path).read_bytes()
    except FileNotFoundError:
        raise RepauditError(
            f"There is no file {path}. Name a Python file that defines `algorithm` and `sample`."
        ) from None
    except OSError as error:
        raise RepauditError(f"Cannot read {path}: {error.strerror}. Name a Python file.") from None
    if text[:2] in (b"\xff\xfe", b"\xfe\xff"):
        raise RepauditError(
            f"{path} is saved as UTF-16, which Python cannot run. Save it as UTF-8."
        )
    if path.endswith((".ipynb", ".json", ".csv")):
        raise RepauditError(
            f"{path} is not a Python file. In a notebook, call repaudit.check(algorithm, sample); "
            "a table goes after --data."
        )
    return text
