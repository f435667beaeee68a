"""Finding the files that have changed, and putting a private copy back as it was."""

import contextlib
import os
import re
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from repaudit.engine.process.private_copy import PrivateCopy, clone, is_a_tools, is_link, link

CLOCK_SLACK = 0.02 if os.name == "nt" else 0.012
"""File times lag the clock by up to a scheduler tick."""
_LOG = re.compile(r"[._/\\]logs?([./\\][^/\\]*)?$|\.(lock|pyc|out|err)$|tfevents")
_stat = os.stat  # A check replaces it, to see what runs look for.

Stamp = tuple[int, int] | Literal["folder", "link"]


def changed_at(path: str | os.PathLike[str], *, folders: bool = False) -> float | None:
    """When a regular file was last written or put in place. None if there is none."""
    try:
        status = _stat(path)
    except (OSError, ValueError):
        return None
    counts = stat.S_ISREG(status.st_mode) or (folders and stat.S_ISDIR(status.st_mode))
    return max(status.st_ctime, status.st_mtime if os.name == "nt" else 0) if counts else None


def under(folder: str) -> Iterator[os.DirEntry[str]]:
    """All in a folder, nearest first, and through links. It passes over the folders of tools."""
    waiting, seen = deque([folder]), set[str]()
    while waiting:
        if (each := os.path.realpath(waiting.popleft())) not in seen:
            seen.add(each)
            with contextlib.suppress(OSError), os.scandir(each) as entries:
                for entry in entries:
                    yield entry
                    if entry.is_dir() and not is_a_tools(Path(entry)):
                        waiting.append(entry.path)


def written_since(time: float, places: Iterable[str]) -> Iterator[str]:
    """The files in these places that have changed, but for logs and our own records."""
    for path in paths_in(places):
        if (changed_at(path) or 0) >= time and not (_LOG.search(path) or _is_a_record(path)):
            yield path


def read_since_written(start: float, end: float, places: Iterable[str]) -> Iterator[str]:
    """What was last written between two times, and then read. It is no log, whatever its name."""
    for path in paths_in(places):
        if start <= (changed_at(path) or 0) < end and not path.endswith(".pyc"):
            with contextlib.suppress(OSError):
                if (status := _stat(path)).st_atime_ns > status.st_mtime_ns:
                    yield path


def paths_in(places: Iterable[str]) -> Iterator[str]:
    """Each place that is a file, and all in each that is a folder."""
    for place in places:
        yield from map(os.fspath, under(place)) if os.path.isdir(place) else [place]


def _is_a_record(path: str) -> bool:
    if ".json" in path:
        with contextlib.suppress(OSError), open(path, "rb") as file:
            return re.match(rb'{\s*"format": ?\d+,\s*"edition"', file.read(50)) is not None
    return False


def stamp(path: str | Path) -> Stamp | None:
    """What a copy has in common with its original, until either is written."""
    with contextlib.suppress(OSError):
        return (status := _stat(path)).st_mtime_ns, status.st_size
    return None


def stamps(folder: str | Path) -> Iterator[tuple[str, Stamp | None]]:
    """All in a folder, each folder before what it holds. No link is followed."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink() or (entry.is_dir() and is_link(entry.path)):
                yield entry.path, "link"
            elif entry.is_dir():
                yield entry.path, "folder"
                yield from stamps(entry.path)
            else:
                yield entry.path, stamp(entry.path)


class Baseline:
    """A private copy as it is once the code has been loaded."""

    def __init__(self, copy: PrivateCopy) -> None:
        self._start, self._base = len(str(copy.base)), copy.base
        self._now = self._stamps = dict(stamps(copy.base))
        self._backups: dict[str, Path] = {}
        for path, was in self._stamps.items():
            if isinstance(was, tuple) and was != stamp(path[self._start :]):
                self._backups[path] = copy.scratch / f"loaded-{len(self._backups)}"
                clone(path, self._backups[path])

    def changes(self) -> list[str]:
        """What runs have written or removed, each folder before what it holds."""
        now = self._now = dict(stamps(self._base))
        if now == self._stamps:
            return []
        for path in now:
            if self._stamps.get(path, "link") == "link" and self._replaces_a_link(path):
                self._stamps[path] = now[path]
        changed = [path for path, was in self._stamps.items() if now.get(path) != was]
        # A folder that was linked whole gets links inside when a run first writes there.
        return changed + [path for path in now if path not in self._stamps and now[path] != "link"]

    def _replaces_a_link(self, path: str) -> bool:
        """Whether something that was only linked is now copied, and still like the original."""
        now, real = self._now[path], path[self._start :]
        if now == "folder":
            return os.path.isdir(real) and set(os.listdir(real)) == set(os.listdir(path))
        if now == "link":
            return path not in self._stamps and os.readlink(path) == real
        return now is not None and now == stamp(real)

    def restore(self) -> bool:
        """Undo what runs did, and say if that put any link back.

        Files are rewritten in place, since the code may hold them open.
        """
        changes = self.changes()
        for path in reversed([path for path in changes if path in self._now]):
            was, real = self._stamps.get(path), path[self._start :]
            with contextlib.suppress(OSError):
                if self._now[path] != "folder":
                    # Writing to a link of either kind would reach another file.
                    if is_link(path) or os.stat(path).st_nlink > 1 or not isinstance(was, tuple):
                        os.unlink(path)
                elif not os.path.isdir(real):
                    os.rmdir(path)
        has_linked = False
        for path in changes:
            was, real = self._stamps.get(path), path[self._start :]
            with contextlib.suppress(FileNotFoundError):  # The user has removed the original.
                if was == "folder":
                    os.makedirs(path, exist_ok=True)
                elif isinstance(was, tuple):
                    clone(self._backups.get(path, real), path)
                elif self._now.get(path) == "folder" and os.path.isdir(real):
                    for name in set(os.listdir(real)) - set(os.listdir(path)):
                        link(os.path.join(path, name), os.path.join(real, name))
                        has_linked = True
                elif os.path.lexists(real):
                    link(path, real)
                    has_linked = True
        return has_linked
