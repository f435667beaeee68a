"""A private copy of the user's project, in which one interpreter loads and runs the code.

The copy of /home/a/project is SCRATCH/copy/home/a/project. What is not copied is linked, the
neighbours of each folder above included, so every path leads to the same content as it really does.
Compiled code and other programs need no help to stay inside, since they start from there too.
"""

import contextlib
import itertools
import os
import re
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from repaudit import private_api
from repaudit.engine.process.installed import is_installed
from repaudit.engine.source import Source
from repaudit.outputs.snapshot import at_home, moved_folders

P = TypeVar("P", str, Path)

# A link costs 30 microseconds and a small copy 90, so these counts keep a copy under half a second.
_MOST_ENTRIES, _MOST_COPIES = 10_000, 2_000
_MOST_BYTES = 2**30  # Generous, since a saved model is what runs overwrite most.
_MARKS_OF_A_PROJECT = (".git", ".hg", "pyproject.toml", "setup.py", "DESCRIPTION")
_FOLDERS_OF_CODE = ("audits", "code", "notebooks", "R", "scripts", "src")
_NAME_IN_A_PATH = re.compile(r"""[/"']([\w.-]+)""")
_MARKS_OF_A_TOOL = ("pyvenv.cfg", "conda-meta")
_NAMES_OF_TOOLS = (".git", ".hg", ".svn", ".tox", "node_modules", "renv")
_CACHES_OF_TOOLS = (".hypothesis", ".mypy_cache", ".pytest_cache", ".ruff_cache")
OUR_SCRATCH = re.compile(r"repaudit-\w{8}")
_FICLONE = 0x40049409  # From linux/fs.h.

BASE = "copy"
current: "PrivateCopy | None" = None
"""The copy that this process works in."""


class PrivateCopy:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch.resolve()
        self.base = self.scratch / BASE
        self.temporary = Path(tempfile.gettempdir()).resolve()
        self.linked: list[str] = []
        """The files and folders of the project that were too large, or too many, to copy."""
        self.crowded: list[Path] = []
        """Roots with very many entries. They stay linked whole until the code may write."""
        self.roots: list[str] = []
        self.seal_mark = self.scratch / "sealed"
        """It exists while `sealing` has nothing to do. It is a file, so that forks share it."""
        self._taken, self._reached = set[Path](), set[Path]()
        self._unfolded: set[str] = set()
        self._entries, self._copies, self._bytes = _MOST_ENTRIES, _MOST_COPIES, _MOST_BYTES

    def take_in_projects(self, source: Source) -> "PrivateCopy":
        """Copy the working folder and that of the code, and then the projects that hold them."""
        folders = [Path.cwd()]
        if source.path is not None:
            folders.append(Path(source.path).parent)
        elif source.search_path and not source.search_path[0].startswith(sys.prefix):
            script = Path(source.search_path[0]).resolve()  # Python puts its folder first.
            folders += [script] * (script.is_dir() and not (is_broad(script) or is_a_tools(script)))
        for folder in dict.fromkeys([*folders, *map(project_of, folders)]):
            self.take_in(folder)
        self.take_in_neighbours(source.text.decode(errors="replace"))
        return self

    def take_in_neighbours(self, code: str) -> None:
        """Copy what lies beside the project if this code names it, as in `../models/best.pt`."""
        names = set(_NAME_IN_A_PATH.findall(code))
        for above in {Path(root).parent for root in self.roots} - self._taken:
            entries = None if is_broad(above) else _entries_of(above, _MOST_ENTRIES)
            for path in (Path(entry) for entry in entries or () if entry.name in names):
                if path.is_file():
                    self._copy_within_limits([str(path)])
                elif _entries_of(path, _MOST_COPIES) is not None and not is_a_tools(path):
                    self.take_in(path)

    def import_paths(self) -> list[str]:
        """The copy's names for the project's folders in PYTHONPATH and in editable installs."""
        folders = [os.path.abspath(entry) for entry in sys.path]
        folders += private_api.folders_of_editable_packages()
        return [self.moved(folder) for folder in folders if self.moved(folder) != folder]

    def private_temporary_folder(self) -> Path:
        """One that shows the real one's files. Its path is short, as those of sockets must be."""
        if _entries_of(self.temporary, _MOST_ENTRIES) is None:
            return self.temporary
        self._reach(self.temporary)
        link(short := self.scratch / "tmp", self.here(self.temporary))
        moved_folders[str(short)] = str(self.temporary)
        return short

    def here(self, real: str | Path) -> Path:
        return Path(f"{self.base}{os.path.splitdrive(real)[1]}")

    def moved(self, path: str) -> str:
        """The copy's name for an absolute path in the project. Any other text stays as it is."""
        folder = os.path.join(path, "")
        if not folder.startswith(tuple(self.roots)) or folder.startswith(str(self.base)):
            return path
        return path if is_installed(folder) else f"{self.base}{os.path.splitdrive(path)[1]}"

    def take_in(self, root: Path, *, even_if_crowded: bool = False) -> None:
        """Copy a real folder, nearest parts first, and whatever its symbolic links lead to."""
        self.roots.append(os.path.join(root, ""))
        self._reach(root.parent)
        if not even_if_crowded and _entries_of(root, _MOST_ENTRIES) is None:
            self.seal_mark.unlink(missing_ok=True)
            self.crowded.append(root)
            self.linked.append(str(root))
            return
        waiting, files = deque([root]), list[str]()
        while waiting:
            if (folder := waiting.popleft()) in self._taken:
                continue
            # No folder gets all that is left, so that the small ones after it still fit.
            entries = _entries_of(folder, None if folder == root else self._entries * 3 // 4)
            if entries is None:
                self.linked.append(str(folder))
                continue
            self._taken.add(folder)
            self._entries -= min(len(entries), self._entries * 3 // 4)
            self._reach(folder)
            for entry in entries:
                path = self._followed(entry.path) if entry.is_symlink() else entry.path
                if os.path.isfile(path) if entry.is_symlink() else entry.is_file():
                    files.append(path)
                elif os.path.isdir(path) and not is_a_tools(Path(entry)):
                    waiting.append(Path(path))
        self._copy_within_limits(files)

    def settle(self) -> None:
        """Copy the crowded roots after all, since the code may be about to write."""
        while self.crowded:
            if is_link(self.here(root := self.crowded.pop())):  # Or an earlier fork has done it.
                self.take_in(root, even_if_crowded=True)
            if Path.cwd().is_relative_to(root):
                os.chdir(self.here(Path.cwd()))

    def own(self, path: str) -> bool:
        """Replace the links on the way to a path in the copy. False if its file is too large."""
        if os.path.realpath(path).startswith(str(self.base)):
            return True
        for step in [*reversed(Path(path).parents), Path(path)]:
            target = Path(os.path.realpath(step))
            if not step.is_relative_to(self.scratch) or target.is_relative_to(self.scratch):
                continue
            if is_installed(str(target)):
                break
            if _size(target) > _MOST_BYTES or not self.replace_link(step, target):
                return False
        return True

    def replace_link(self, spot: Path, target: Path) -> bool:
        """Make a link to a real file or folder lead to a copy. False if it cannot be read."""
        self._reached.discard(target)  # It may have been linked again since.
        self._reach(target if target.is_dir() else target.parent)
        if target.is_file() and not self._copy(target):
            return False
        if spot.is_symlink():
            link(spot, self.here(target), replacing=True)
        return True

    def unfold(self, top: str) -> None:
        """Replace the linked folders below one, since `os.walk` and `rglob` do not enter links."""
        if (top := os.path.realpath(top)) in self._unfolded or not top.startswith(str(self.base)):
            return
        self._unfolded.add(top)
        for folder, names, _ in os.walk(top):
            for path in (Path(real(folder), name) for name in names):
                if is_link(self.here(path)) and not (is_link(path) or is_a_tools(path)):
                    self._reach(path)

    def _followed(self, symlink: str) -> str:
        """Point a link of the user's at the copy of its target. Returns the target, if theirs."""
        if is_installed(target := os.path.realpath(symlink)) or not os.path.exists(target):
            return ""
        self._reach(Path(target).parent)
        link(self.here(symlink), self.here(target), replacing=True)
        return target

    def _reach(self, folder: Path) -> None:
        """Make a real folder and those above it folders of the copy, with links inside."""
        if folder in self._reached:
            return
        self._reached.add(folder)
        self._reach(folder.parent)
        if is_link(spot := self.here(folder)):
            spot.unlink()
        if not spot.is_dir():
            spot.mkdir()
            for entry in _entries_of(folder, None) or ():
                link(f"{spot}{os.sep}{entry.name}", entry.path)

    def _copy_within_limits(self, files: list[str]) -> None:
        """Rare kinds go first: a run is likelier to overwrite one model than one of many images."""
        self.seal_mark.unlink(missing_ok=True)
        kinds: dict[str, list[str]] = {}
        for file in files:
            kinds.setdefault(os.path.splitext(file)[1], []).append(file)
        for alike in sorted(kinds.values(), key=len):
            if len(alike) > _MOST_COPIES:
                self.linked += alike
                continue
            for size, file in sorted((_size(file), file) for file in alike):
                if self._copies and size <= self._bytes and self._copy(file):
                    self._copies, self._bytes = self._copies - 1, self._bytes - size
                else:
                    self.linked.append(file)

    def _copy(self, file: str | Path) -> bool:
        if not is_link(spot := self.here(file)) and spot.exists():
            return True
        if not os.access(file, os.R_OK):
            return False
        spot.unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError):  # Someone has just removed it.
            clone(file, spot)
        return True


@contextlib.contextmanager
def made(source: Source) -> Iterator[PrivateCopy]:
    """A copy for the caller's own process. A worker's goes with its scratch folder."""
    scratch = Path(tempfile.mkdtemp(prefix="repaudit-"))
    try:
        yield PrivateCopy(scratch).take_in_projects(source)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)  # It follows no link.


@contextlib.contextmanager
def entered(copy: PrivateCopy) -> Iterator[None]:
    """Work in a copy for a while. Outputs that hold its paths are compared by the real ones."""
    global current
    working, current = Path.cwd(), copy
    moved_folders.update(dict.fromkeys((str(copy.base), copy.base.as_posix()), copy.base.drive))
    os.chdir(copy.here(working))
    try:
        yield
    finally:
        current = None
        moved_folders.clear()
        os.chdir(working)


def real(path: str | os.PathLike[str]) -> str:
    """The user's name for a path that may lie in the copy."""
    return at_home(os.fspath(path)) or os.sep


def moved(path: P) -> P:
    """Where this process finds a path of the project."""
    return path if current is None else type(path)(current.moved(os.fspath(path)))


def is_broad(folder: Path) -> bool:
    """Whether a folder holds far more than a project, as a home or a temporary folder does."""
    broad = (os.path.expanduser("~"), real(tempfile.gettempdir()), "/tmp")
    return any(Path(os.path.realpath(each)).is_relative_to(folder) for each in broad)


def project_of(folder: Path) -> Path:
    """The repository or package that holds a folder. With none, it or what holds its `src`."""
    for each in itertools.takewhile(lambda each: not is_broad(each), (folder, *folder.parents)):
        if any(os.path.exists(each / mark) for mark in _MARKS_OF_A_PROJECT):
            return each
    is_part = folder.name in _FOLDERS_OF_CODE and not is_broad(folder.parent)
    return folder.parent if is_part else folder


def is_a_tools(folder: Path) -> bool:
    """Whether git, a package manager or the like owns a folder, so that runs only read it."""
    return (
        folder.name in _NAMES_OF_TOOLS + _CACHES_OF_TOOLS
        or bool(OUR_SCRATCH.fullmatch(folder.name))
        or (folder.name.startswith(".") and is_broad(folder.parent))
        or any(os.path.exists(folder / mark) for mark in _MARKS_OF_A_TOOL)
        or is_installed(os.path.join(folder, ""))
    )


def clone(source: str | Path, target: str | Path) -> None:
    """Copy a file with its mode and times. On Btrfs and XFS the two share their blocks."""
    # The target is opened once: ext4 writes a file to disk at once if it was opened and emptied.
    with open(source, "rb", buffering=0) as old, open(target, "wb") as new:
        try:
            import fcntl

            fcntl.ioctl(new, _FICLONE, old.fileno())
        except (ImportError, OSError):
            shutil.copyfileobj(old, new)
    shutil.copystat(source, target)


def link(path: str | Path, target: str | Path, *, replacing: bool = False) -> None:
    if replacing and is_link(path):
        os.unlink(path)
    with contextlib.suppress(FileExistsError):
        if sys.platform != "win32":
            os.symlink(target, path)
        elif os.path.isdir(target):
            private_api.windows_junction(str(path), str(target))


def is_link(path: str | Path) -> bool:
    """Unlike `os.path.islink`, it counts a junction of Windows."""
    try:
        return bool(os.readlink(path))
    except OSError:
        return False


def _entries_of(folder: Path, most: int | None) -> list[os.DirEntry[str]] | None:
    """None if there are more than `most`, or if they cannot be listed."""
    try:
        with os.scandir(folder) as entries:
            listed = list(itertools.islice(entries, None if most is None else most + 1))
    except OSError:
        return None
    return listed if most is None or len(listed) <= most else None


def _size(file: str | Path) -> int:
    with contextlib.suppress(OSError):
        return os.path.getsize(file)
    return 0
