"""Sealing a private copy: replacing the project's links by copies, before a write goes unseen.

A link is safe while only Python writes, since the audit hook replaces it first. Programs and
compiled libraries raise no event, and would write through it to the user's real file.
"""

import os
from pathlib import Path

from repaudit.engine.job import RunFailure
from repaudit.engine.process.file_changes import paths_in
from repaudit.engine.process.private_copy import PrivateCopy, is_a_tools, is_link, real

# A choice: each of these takes a worker about ten seconds to copy.
_MOST_FILES, _MOST_BYTES = 50_000, 4 * 2**30


def seal(copy: PrivateCopy, writer: str) -> None:
    """Copy all that is linked and can be written. If that is too much, raise before copying any."""
    if not copy.linked or copy.seal_mark.exists():
        return
    read_only = _read_only_places(copy, writer)
    copy.settle()
    waiting, seen = [copy.here(place) for place in (*copy.roots, *copy.linked)], set[Path]()
    while waiting:
        if is_link(spot := waiting.pop()):
            target = Path(real(os.path.realpath(spot)))
            if str(target) in read_only:
                continue
            if _writable_size(target) is not None or (target.is_dir() and not _is_tools(spot)):
                copy.replace_link(spot, target)
                waiting.append(copy.here(target))
        elif spot.is_dir() and spot not in seen:
            seen.add(spot)
            waiting += spot.iterdir()
    copy.seal_mark.touch()


def _is_tools(link: Path) -> bool:
    return is_a_tools(Path(real(link))) or is_a_tools(Path(real(link.resolve())))


def _read_only_places(copy: PrivateCopy, writer: str) -> set[str]:
    """The linked files and folders that need no copy. It raises if the others are too much."""
    read_only, files, size = set(copy.linked), 0, 0
    for place in dict.fromkeys(copy.linked):
        for each in map(_writable_size, paths_in([place])):
            if each is not None:
                read_only.discard(place)
                files, size = files + 1, size + each
            if files > _MOST_FILES or size > _MOST_BYTES:
                raise RunFailure(
                    "outside-files",
                    f"The code uses {writer}, which can write files unseen, so it needs a whole "
                    f"copy of the project. With {place}, that is over the limit of "
                    f"{_MOST_FILES:,} more files or {_MOST_BYTES >> 30} GB. It was stopped before "
                    "it could write. Make large data read-only, as with `chmod -R a-w data`, or "
                    "run the audit from a folder that holds less.",
                )
    return {place for place in read_only if not _is_writable(place)}


def _is_writable(path: str | Path) -> bool:
    """The system lets root write anything, so the permission bits count too."""
    return os.access(path, os.W_OK) and bool(os.stat(path).st_mode & 0o222)


def _writable_size(path: str | Path) -> int | None:
    """None for all but a regular file that can be written."""
    return os.path.getsize(path) if os.path.isfile(path) and _is_writable(path) else None
