"""A private copy of the folders that runs use, without the files that earlier runs left.

An interpreter builds it before it loads the user's code, and then works inside it. So it holds for
compiled code and for other programs too, and no file of the user's is moved or changed.
"""

import contextlib
import itertools
import math
import os
import re
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from repaudit.engine.job import Source
from repaudit.engine.process.file_watch import changed_at
from repaudit.engine.process.installed import is_installed
from repaudit.engine.process.veil import Veil
from repaudit.outputs.snapshot import moved_folders

T = TypeVar("T")

# Past these limits a file or a folder is linked, and not copied.
_MOST_ENTRIES, _MOST_LOOKED_AT = 5_000, 30
_LARGEST_COPY, _MOST_COPIED = 8 * 2**20, 64 * 2**20
_NEVER_ENTERED = re.compile(r"\.git|\.hg|__pycache__|node_modules|site-packages|repaudit-\w{8}")
_NUMBER_OR_HASH = re.compile(r"[0-9a-f]{8,}|\d+")


def series(path: str) -> str:
    """One name for files that differ only in a number or a hash, as checkpoints and caches do."""
    return _NUMBER_OR_HASH.sub("0", path)


def _stays_a_link(path: Path) -> bool:
    is_ours_or_a_tool = _NEVER_ENTERED.fullmatch(path.name) or os.path.exists(path / "pyvenv.cfg")
    return os.path.islink(path) or bool(is_ours_or_a_tool)


@dataclass(frozen=True)
class View:
    """Which files a mirror leaves out."""

    since: float = math.inf
    """Those that have changed since this time."""
    prepared: frozenset[str] = frozenset()
    """But not these, which no run wrote."""
    stale: frozenset[str] = frozenset()
    """Older files too, if they are of these series."""
    originals: tuple[tuple[str, str], ...] = ()
    """Files to put back as they were before the audit, each with its copy."""
    keeps_folders: bool = False
    """Whether a folder stays when all that it holds is left out."""

    def is_stale(self, path: str) -> bool:
        return bool(self.stale) and series(path) in self.stale

    def leaves_out(self, path: str) -> bool:
        changed = changed_at(path)
        if changed is None or path.endswith(".py"):
            return False
        return self.is_stale(path) or (changed >= self.since and path not in self.prepared)


class Mirror:
    def __init__(self, view: View, scratch: Path) -> None:
        self._view, self._scratch = view, scratch.resolve()
        self._base, self._shadows = self._scratch / "mirror", self._scratch / "shadows"
        self._shadows.mkdir()
        self._folders: set[Path] = {self._shadows}
        self._linked: set[Path] = set()
        self._temporary = Path(tempfile.gettempdir()).resolve()
        self._roots = {self._temporary}
        self._entries = self._copied = 0
        self._loaded: dict[Path, set[str]] = {}
        self.veil = Veil(self, self._scratch)

    def enter(self, source: Source) -> Source:
        """Build the mirror and move into it. Returns the source as it lies there."""
        working, temporary = Path.cwd(), self._temporary
        own = {working, Path(source.path).parent if source.path else working}
        # On another machine these were unpacked for this interpreter alone.
        own = {folder for folder in own if not folder.is_relative_to(self._scratch)}
        self._build(own, temporary)
        self._roots |= own
        for path, original in self._view.originals:
            if self._view.leaves_out(path) and os.path.exists(original):
                shutil.copyfile(original, self.shadow(path))

        def moved(path: str) -> str:
            is_own = any(map(Path(path).is_relative_to, own))
            is_library = is_installed(os.path.join(path, ""))
            return str(self.here(path)) if is_own and not is_library else path

        os.chdir(moved(str(working)))
        tempfile.tempdir = str(self.here(temporary))
        os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), tempfile.tempdir))
        os.environ["PWD"] = os.getcwd()
        self.veil.lower()
        for spelt in (str, Path.as_posix):  # An output may say where its log is.
            moved_folders[spelt(self._base)] = self._base.drive
        return replace(
            source,
            path=source.path and moved(source.path),
            search_path=tuple(map(moved, source.search_path)),
        )

    def here(self, path: str | Path) -> Path:
        return self._base.joinpath(*Path(path).parts[1:])

    def real(self, path: str) -> str:
        if not Path(path).is_relative_to(self._base):
            return path
        return str(Path(self._base.anchor, Path(path).relative_to(self._base)))

    def take_in_project(self, script: Path, folder: Path) -> None:
        """Copy what holds a script and the folder that it runs in, as it may keep files there."""
        script, folder = Path(self.real(str(script))), Path(self.real(str(folder)))
        broad = [Path(os.path.expanduser("~")), self._temporary]
        choices = [each for each in script.parents if folder.is_relative_to(each)][:1]
        choices += [script.parent] * any(map(script.is_relative_to, broad))
        for project in choices:
            if not any(each.is_relative_to(project) for each in broad):
                if project not in self._roots and not project.is_relative_to(self._scratch):
                    self._roots.add(project)
                    self._copy_named(project)
                return

    def redirected(self, text: str) -> str:
        """Text with its full paths pointed into the mirror, since no veil covers a program."""

        def moved(match: re.Match[str]) -> str:
            path = Path(match[0])
            # A name may end in a variable, but "/tmp/x" may also be the tail of a longer path.
            exists = os.path.exists(path) or (
                path.parent not in self._roots and os.path.isdir(path.parent)
            )
            is_ours = path.is_relative_to(self._scratch) or is_installed(match[0])
            if is_ours or not exists or ".." in path.parts:
                return match[0]
            self._copy_named(path if os.path.exists(path) else path.parent)
            return self.here(path).as_posix()

        roots = "|".join(re.escape(root.as_posix()) for root in sorted(self._roots, reverse=True))
        return re.sub(rf"(?<![\w./~}})])({roots})(/[\w.+@-]+)*(?![\w.+@-])", moved, text)

    def redirect_script(self, path: Path) -> None:
        """Replace the mirror's copy of a script, or its link to it, with a redirected one."""
        with contextlib.suppress(OSError):
            if path.parent in self._folders and path.stat().st_size <= _LARGEST_COPY:
                text, mode = os.fsdecode(path.read_bytes()), path.stat().st_mode
                if "\0" not in text and (moved := self.redirected(text)) != text:
                    path.unlink()
                    path.write_bytes(os.fsencode(moved))
                    path.chmod(mode)

    def beyond_a_link(self, path: str) -> str | None:
        """The real path of what lies in a folder that is only linked into the mirror."""
        real = self.real(path)
        return None if real == path or self._linked.isdisjoint(Path(real).parents) else real

    def leaves_out(self, path: str) -> bool:
        return self._view.leaves_out(path)

    def is_stale(self, path: str) -> bool:
        return self._view.is_stale(path)

    def shadow(self, path: str) -> Path:
        """Where a file that is left out would be, for code that names it by its real path."""
        if self.here(path).parent in self._folders:
            return self.here(path)
        return self._shadows / re.sub(r"[\\/:]", "_", path)[-200:]

    @contextmanager
    def without(self, paths: Iterable[str]) -> Iterator[None]:
        """For a while, leave out these files too, and the others of their series."""
        view = self._view
        self._view = replace(view, stale=frozenset(series(self.real(path)) for path in paths))
        aside = Path(tempfile.mkdtemp(dir=self._scratch))
        hidden = [path for path in self.stamps() if self.is_stale(self.real(path))]
        for number, path in enumerate(hidden):
            os.replace(path, aside / str(number))
        try:
            yield
        finally:
            self._view = view
            for number, path in enumerate(hidden):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                os.replace(aside / str(number), path)

    def stamps(self) -> dict[str, float | None]:
        """When each file in the mirror last changed."""
        return {
            (path := os.path.join(folder, name)): changed_at(path)
            for top in (self._base, self._shadows)
            for folder, _, names in os.walk(top)
            for name in names
        }

    def reads_of(self, run: Callable[[], T]) -> tuple[T, list[str]]:
        """What `run` returns, and the copies that it read, if the system keeps access times."""
        copies = [path for path in self.stamps() if not os.path.islink(path)]
        for path in copies:
            os.utime(path, ns=(0, os.stat(path).st_mtime_ns))
        answer = run()
        times = {path: os.stat(path).st_atime_ns for path in copies if os.path.exists(path)}
        return answer, sorted(filter(times.get, times), key=times.__getitem__)

    def note_loaded(self) -> None:
        self._loaded = {each: set(os.listdir(each)) for each in self._folders if each.is_dir()}

    def clear(self) -> None:
        """Remove what runs have added since the code was loaded."""
        for folder, names in self._loaded.items():
            for name in set(os.listdir(folder) if folder.is_dir() else ()) - names:
                shutil.rmtree(folder / name, ignore_errors=True)
                with contextlib.suppress(OSError):
                    (folder / name).unlink()

    def _build(self, own: set[Path], temporary: Path) -> None:
        """Copy the audit's own folders. Elsewhere go only into folders that have changed."""
        needed = {each for root in (*own, temporary) for each in (root, *root.parents)}
        for folder in needed:
            self.here(folder).mkdir(parents=True, exist_ok=True)
        waiting = deque(sorted(needed, key=lambda folder: (folder not in own, folder)))
        entered = []
        while waiting:
            folder = waiting.popleft()
            if folder not in needed and self._entries > _MOST_ENTRIES:
                self._link(folder)
                continue
            self.here(folder).mkdir(exist_ok=True)
            entered.append(folder)
            is_own = any(map(folder.is_relative_to, own))
            for inner in self._fill(folder, is_own, needed):
                if is_own or (folder.is_relative_to(temporary) and self._holds_leftovers(inner)):
                    waiting.append(inner)
                else:
                    self._link(inner)
        for folder in reversed(entered):
            if folder not in needed and not self._view.keeps_folders and self._has_changed(folder):
                with contextlib.suppress(OSError):
                    self.here(folder).rmdir()
        self._folders.update(each for each in map(self.here, entered) if each.is_dir())

    def _fill(self, folder: Path, copies: bool, needed: set[Path]) -> list[Path]:
        """Put a folder's files into the mirror, and return the folders inside it."""
        inner = []
        with contextlib.suppress(OSError):
            for path in folder.iterdir():
                self._entries += copies
                if path in needed or self._view.leaves_out(str(path)):
                    continue
                if _stays_a_link(path):
                    self._link(path)
                elif os.path.isdir(path):
                    inner.append(path)
                elif not (copies and self._copy(path)):
                    self._link(path)
        self._entries += len(inner)
        return inner

    def _copy_named(self, named: Path) -> None:
        """Replace the links that lead to a path, and those inside it, with copies."""
        for folder in reversed(named.parents):
            self._unlink(folder)
        waiting = deque([named] * (named != self._temporary))
        while waiting and self._entries <= _MOST_ENTRIES:
            self._unlink(path := waiting.popleft())
            self._entries += 1
            if self.here(path) in self._folders:
                waiting.extend(path / name for name in os.listdir(self.here(path)))

    def _unlink(self, path: Path) -> None:
        """A folder that was linked then holds links."""
        if path not in self._linked or not self.here(path).is_symlink() or _stays_a_link(path):
            return
        self._linked.remove(path)
        self.here(path).unlink()
        if os.path.isdir(path):
            self.here(path).mkdir()
            self._folders.add(self.here(path))
            for inner in self._fill(path, False, set()):
                self._link(inner)
        elif not self._copy(path):
            self._link(path)

    def _has_changed(self, folder: Path) -> bool:
        return (changed_at(folder, folders=True) or 0.0) >= self._view.since

    def _holds_leftovers(self, folder: Path) -> bool:
        inside = (Path(top, name) for top, dirs, files in os.walk(folder) for name in dirs + files)
        return any(
            self._has_changed(path) or self._view.is_stale(str(path))
            for path in [folder, *itertools.islice(inside, _MOST_LOOKED_AT)]
        )

    def _copy(self, path: Path) -> bool:
        with contextlib.suppress(OSError):
            size = path.stat().st_size
            has_room = self._copied + size <= _MOST_COPIED and self._entries <= _MOST_ENTRIES
            if path.is_file() and size <= _LARGEST_COPY and (has_room or path.suffix == ".py"):
                shutil.copy2(path, self.here(path))
                self._copied += size
                return True
        return False

    def _link(self, path: Path) -> None:
        with contextlib.suppress(OSError):  # If a run needs it, the guard will say that it failed.
            self.here(path).symlink_to(path, os.path.isdir(path))
            self._linked.add(path)


current: Mirror | None = None
"""The mirror that this interpreter works in."""


def entered() -> Mirror:
    assert current is not None, "this call needs an interpreter with a view"
    return current
