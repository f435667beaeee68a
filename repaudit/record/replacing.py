"""The one rule for every file that we write: without `--force`, it replaces only its own kind."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from repaudit.errors import RepauditError
from repaudit.record.atomic import is_stream
from repaudit.record.file_hashes import hash_file
from repaudit.record.paper import Suite
from repaudit.record.parts import Audited, Provenance
from repaudit.record.predictions import SavedModel
from repaudit.record.strict_json import read_json

THE_PAPER = "the paper's statements"
_NEARBY = 3  # Folders deep. It reaches src/package/models/model.py from the top of a project.


class _Files(msgspec.Struct):
    models: list[SavedModel]
    baseline: SavedModel | None = None


class _Heading(msgspec.Struct):
    """Enough of a record to know that it is one, and of what."""

    format: int
    kind: str
    verdict: str
    audited: Audited | None = None
    suite: Suite | None = None
    predictions: _Files | None = None
    provenance: Provenance | None = None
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


def require_own_record(
    path: str | os.PathLike[str], subject: str | None, files: Sequence[str] = (), *, force: bool
) -> None:
    """A record replaces only one of the same subject. None stands for any subject.

    `files` are the subject's audit files, where they are known.
    """

    def is_ours(old: Path) -> bool:
        heading = msgspec.convert(read_json(old, "record"), _Heading)
        if subject not in (None, subject_of(heading)):
            return False
        return not _is_of_a_namesake(heading, [Path(each) for each in files], old)

    is_plain = all(Path(each).name == each for each in files)
    named = (subject or "ours") if is_plain else " and ".join(dict.fromkeys(files))
    require_replaceable(path, is_ours, f"a record of {named}", force=force)


def _is_of_a_namesake(old: _Heading, files: list[Path], record: Path) -> bool:
    """A record says only `model.py`. Its hash tells an edit of this file from another nearby."""
    made = [each.provenance.files for each in old.audits or [old] if each.provenance]
    for file in files:
        present = {hash_file(each) for each in files if each.name == file.name}
        others = {hashes[file.name] for hashes in made if file.name in hashes} - present
        folders = {Path.cwd(), record.resolve().parent, file.resolve().parent.parent}
        patterns = ["*/" * depth + glob.escape(file.name) for depth in range(_NEARBY + 1)]
        near = (found for folder in folders for each in patterns for found in folder.glob(each))
        if others and not others.isdisjoint(map(hash_file, near)):
            return True
    return False


def subject_of(record: Any) -> str:
    """The code that a record or its heading is about, whatever the settings, claim and data."""
    if record.kind == "compare":
        return " and ".join(map(subject_of, record.audits))
    if record.kind == "churn" and record.predictions is not None:
        files = [*record.predictions.models, record.predictions.baseline]
        return subject_of_predictions([each.name for each in files if each])
    if record.audited is None:
        return (record.suite.source if record.suite else None) or THE_PAPER
    audited = record.audited
    name = re.split(r"[(\[]", audited.algorithm)[0]
    return subject_named(audited.file, audited.entry, audited.command, name)


def subject_of_predictions(names: Sequence[str]) -> str:
    return f"the predictions in {', '.join(sorted(names))}"


def subject_named(file: str | None, entry: str | None, command: str | None, name: str) -> str:
    """`name` is that of a function or of an estimator's class. It counts where there is no file."""
    place = file and ":".join(filter(None, [file, entry]))
    return " with ".join(filter(None, [place, command and f"`{command}`"])) or name
