"""Writing a file whole or not at all."""

import contextlib
import os
import re
import shutil
from pathlib import Path

from repaudit.errors import RepauditError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace a file in one step, so that a kill or a full disk leaves the old one whole."""
    try:
        if is_stream(path):
            with open(path, "ab") as stream:
                stream.write(content)
        else:
            _replace(Path(path).resolve(), content)
    except OSError as error:
        kept = " The earlier file is untouched." if os.path.isfile(path) else ""
        raise RepauditError(f"Cannot write {path}: {error.strerror}.{kept}") from None


def require_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, not after hours of work, if `write_atomically` could not write here."""
    if os.path.isdir(path) or os.fspath(path).endswith(os.sep):
        raise RepauditError(f"Cannot write {path}: it is a folder. Name a file in it.")
    try:
        if is_stream(path):
            return
        target = Path(path).resolve()
        if not target.parent.is_dir():
            raise RepauditError(
                f"Cannot write {path}: there is no folder {Path(path).parent}. Create it first."
            )
        if target.exists() and not os.access(target, os.W_OK):
            raise RepauditError(f"Cannot write {path}: it is read-only. Name another file.")
        _draft_of(target).touch()
        _draft_of(target).unlink()
    except OSError as error:
        raise RepauditError(f"Cannot write {path}: {error.strerror}. Name another file.") from None


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether this is a device, a pipe or an open descriptor. It is added to, not replaced."""
    if re.fullmatch(r"/dev/(stdout|stderr)|/(dev|proc/self)/fd/\d+", os.path.abspath(path)):
        return True  # A shell may have led it to a log file.
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _draft_of(target: Path) -> Path:
    return target.with_name(f".{target.name}.{os.getpid()}.tmp")


def _replace(target: Path, content: bytes) -> None:
    draft = _draft_of(target)
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
