"""The one rule for every file that we write: without `--force`, it replaces only its own kind."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from repaudit.errors import RepauditError
from repaudit.record.atomic import is_stream
from repaudit.record.paper import Suite
from repaudit.record.parts import Audited
from repaudit.record.strict_json import read_json

THE_PAPER = "the paper's statements"


class _Heading(msgspec.Struct):
    """Enough of a record to know that it is one, and of what."""

    format: int
    kind: str
    verdict: str
    audited: Audited | None = None
    suite: Suite | None = None
    audits: list["_Heading"] = []


def require_replaceable(
    path: str | os.PathLike[str], is_ours: Callable[[Path], bool], ours: str, *, force: bool
) -> None:
    """Raise if writing this file or folder would lose something. Call it before any work.

    `ours` says in words what `is_ours` accepts. A link is judged by what it leads to, since that
    is what gets written.
    """
    if force or not os.path.exists(path) or is_stream(path):
        return
    target = Path(path)
    try:
        is_empty = not (any(target.iterdir()) if target.is_dir() else target.stat().st_size)
        if is_empty or is_ours(target):
            return
    except (RepauditError, OSError, msgspec.ValidationError):  # What we cannot read is not ours.
        pass
    raise RepauditError(
        f"Writing {path} would overwrite something that is not {ours}. "
        "Give another name, or replace it with --force (force=True in Python)."
    )


def require_own_record(path: str | os.PathLike[str], subject: str | None, *, force: bool) -> None:
    """A record replaces only one of the same subject. None stands for any subject."""

    def is_ours(old: Path) -> bool:
        heading = msgspec.convert(read_json(old, "record"), _Heading)
        return subject in (None, subject_of(heading))

    require_replaceable(path, is_ours, f"a record of {subject or 'ours'}", force=force)


def subject_of(record: Any) -> str:
    """The code that a record or its heading is about, whatever the settings, claim and data."""
    if record.kind == "compare":
        return " and ".join(map(subject_of, record.audits))
    if record.audited is None:
        return (record.suite.source if record.suite else None) or THE_PAPER
    audited = record.audited
    name = re.split(r"[(\[]", audited.algorithm)[0]
    return subject_named(audited.file, audited.entry, audited.command, name)


def subject_named(file: str | None, entry: str | None, command: str | None, name: str) -> str:
    """`name` is that of a function or of an estimator's class. It counts where there is no file."""
    place = file and ":".join(filter(None, [file, entry]))
    return " with ".join(filter(None, [place, command and f"`{command}`"])) or name
