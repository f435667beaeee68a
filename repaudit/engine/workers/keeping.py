"""`--keep`: saving what runs wrote in a private copy, before the copy is removed."""

import itertools
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from repaudit.engine.process.file_changes import stamp, stamps
from repaudit.engine.process.private_copy import BASE, clone
from repaudit.errors import RepauditError
from repaudit.record.replacing import require_replaceable


def folder_to_keep_in(given: Any, *, force: bool) -> str:
    """Make the folder before any work, so that a bad name costs nothing. Returns its full path."""
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise RepauditError(f"`keep` must name a folder, and not be {given!r}.")
    require_replaceable(given, _holds_only_ours, "a folder that --keep has filled", force=force)
    folder = Path(given).absolute()
    try:
        if folder.is_file():
            folder.unlink()
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RepauditError(f"Cannot make the folder {given}: {error.strerror}.") from None
    return str(folder)


def _holds_only_ours(folder: Path) -> bool:
    return all(re.fullmatch(r"worker-\d+", name) for name in os.listdir(folder))


def keep_written(scratch: Path, working: Path, since: float, folder: str) -> None:
    """Save the files of a copy that differ from the real ones, in the next free `worker-N`."""
    base, own = str(scratch.resolve() / BASE), None
    try:
        for path, now in stamps(base):
            real = Path(os.path.abspath(path[len(base) :]))
            if not os.path.isfile(path) or now in ("link", stamp(real)):
                continue
            # A copy that no run wrote also differs, if the user has edited the original since.
            is_as_copied = real.exists() and os.path.getmtime(path) < since
            if is_as_copied or "__pycache__" in real.parts:
                continue
            own = own or _next_free(folder)
            is_inside = real.is_relative_to(working)
            name = real.relative_to(working) if is_inside else Path("elsewhere", *real.parts[1:])
            (own / name).parent.mkdir(parents=True, exist_ok=True)
            clone(path, own / name)
    except OSError as error:
        raise RepauditError(f"Cannot keep what runs wrote in {folder}: {error.strerror}.") from None


def _next_free(folder: str) -> Path:
    for number in itertools.count(1):
        with suppress(FileExistsError):
            (own := Path(folder, f"worker-{number}")).mkdir()
            break
    return own
