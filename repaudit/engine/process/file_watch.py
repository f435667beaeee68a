"""Watching what the user's code does with files, through Python's audit hook.

The hook hides nothing. It notes inputs for the record, and suspicions for the checks. And before
Python writes through a link of the private copy, it puts a copy in the place of that link.
"""

import builtins
import functools
import importlib
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any, TypeVar

from repaudit.engine.job import RunFailure
from repaudit.engine.process import private_copy, sealing
from repaudit.engine.process.file_changes import CLOCK_SLACK, Baseline, changed_at, written_since
from repaudit.engine.process.installed import is_installed
from repaudit.engine.process.library_files import is_librarys_own
from repaudit.engine.process.private_copy import PrivateCopy, real

T = TypeVar("T")

_STARTS = {"subprocess.Popen", "os.system", "os.fork", "os.posix_spawn", "os.exec", "os.spawn"}
_CALLS = {"socket.connect", "socket.getaddrinfo"}
_LISTS = {"os.listdir", "os.scandir"}
_WRITES = {"sqlite3.connect", "os.truncate", "os.chmod", "os.utime", "shutil.rmtree"}
_NAMES = {"os.rename", "os.mkdir", "os.remove", "os.rmdir", "os.link", "os.symlink"}
_WALKS = {"os.walk", "os.fwalk", "pathlib.Path.rglob", "pathlib.Path.glob", "pathlib.Path.walk"}
_LOADS = {"import", "exec", "ctypes.dlopen"}
_WATCHED = {"open"} | _LOADS | _STARTS | _CALLS | _LISTS | _WRITES | _NAMES | _WALKS
_WRITING = os.O_WRONLY | os.O_RDWR
_LOGGING = os.O_WRONLY | os.O_APPEND
_WRITE_THROUGH_PYTHON = {"numpy", "msgspec", "psutil", *sys.stdlib_module_names}
# These, with the compiled modules that they load, leave the writing of files to Python as well.
_COMPUTE_ONLY = re.compile(
    r"(pandas|sklearn|charset_normalizer)\.|scipy\.(?!io\._fast)|pyarrow\.(lib|_compute)$"
)
# pyarrow's core can write a file itself, but these import it only for its arrays. importlib
# counts as the importer while pyarrow's own compiled code starts.
_IMPORT_ARROW_TO_COMPUTE = {"pyarrow", "importlib", "pandas", "sklearn", "narwhals", "repaudit"}
# multiprocessing and joblib start interpreters with no event, but import one of these to do so.
_STARTS_PYTHON = re.compile(r"popen_(spawn|forkserver|loky)")
_MOST_INPUTS = 200  # More would swamp a record.
_RUNS_WATCHED_CLOSELY = 4
_BYTES_OF_A_SETTING = 220  # We read 120 to learn the count, and libraries their CPU quota.
_hooked = threading.local()


@dataclass
class RunUse:
    """What one run did outside its process."""

    read: set[str] = field(default_factory=set)
    """Files that the algorithm found there."""
    listed: set[str] = field(default_factory=set)
    saved: set[str] = field(default_factory=set)
    of_sampler: set[str] = field(default_factory=set)
    """What was written before the algorithm had its sample."""
    logged: set[str] = field(default_factory=set)
    """Files that it appended to, and databases."""
    starts_processes: bool = False
    calls_servers: bool = False
    opens_anything: bool = False
    reads_unseen: bool = False
    """The system counted bytes that it read, though Python opened nothing."""
    writes_bytes: bool = False
    """The system counted bytes that it wrote and did not print."""


@dataclass(frozen=True)
class FileUse:
    """What the checks need to know of the files that any number of processes used."""

    may_read: bool = False
    may_leave: bool = False
    writes: bool = False
    """Whether the code was seen to write a file or to start a process."""
    read_from_earlier_run: str | None = None
    read_outside: str | None = None
    """The same, of a file that lies outside the private copy."""
    has_inputs: bool = False
    first_run: float | None = None
    """When one began. Nothing that changed earlier is a run's."""

    def __or__(self, other: "FileUse") -> "FileUse":
        return FileUse(**{name: mine or vars(other)[name] for name, mine in vars(self).items()})


@dataclass
class Watch:
    """What the user's code has done with files in this process."""

    began: float = field(default_factory=time.time)
    """When the audit began. Only an older file is an input."""
    inputs: set[str] = field(default_factory=set)
    written_in_setup: set[str] = field(default_factory=set)
    handles: set[str] = field(default_factory=set)
    """Files opened in setup for both reading and writing. Runs use them with no event."""
    written_by_runs: set[str] = field(default_factory=set)
    modules_of_forks: dict[str, str] = field(default_factory=dict)
    use: FileUse = FileUse()
    run: RunUse = field(default_factory=RunUse)
    runs: int = 0
    start: float = 0.0
    has_swept: bool = False
    loads_libraries: bool = False
    refusal: RunFailure | None = None
    """Why the code was kept from writing. It is raised later too, as the code may catch errors."""
    phase: str | None = None
    """"setup", "sampler", "algorithm", or None while the user's code is not running."""


watch = Watch()
baseline: Baseline | None = None
"""That of a worker's private copy."""


def restore() -> None:
    """Put the private copy back as it was before any run."""
    if baseline is not None and (copy := private_copy.current) is not None:
        with unwatched():
            if baseline.restore() and copy.seal_mark.exists():
                copy.seal_mark.unlink()
                seal("a program or compiled code")
                baseline.changes()  # It takes the new copies in place of their links.


def each_restored(run: Callable[[int], T], pairs: list[int]) -> list[T]:
    """Make runs in forks, each among files that no other has written.

    A look at every file costs more than a quick run. So if the first run leaves nothing, the
    others share one look, and are made again if that finds a change.
    """

    def restored(pair: int) -> T:
        restore()
        return run(pair)

    first = restored(pairs[0])
    if pairs[1:] and _is_as_loaded():
        with suppress(RunFailure):  # What another run left may be the cause.
            others = list(map(run, pairs[1:]))
            if _is_as_loaded():
                return [first, *others]
    return [first, *map(restored, pairs[1:])]


def _is_as_loaded() -> bool:
    with unwatched():
        return baseline is None or not baseline.changes()


@contextmanager
def unwatched() -> Iterator[None]:
    """Around our own work with files, in this thread."""
    was, _hooked.busy = getattr(_hooked, "busy", False), True
    try:
        yield
    finally:
        _hooked.busy = was


@unwatched()
def seal(writer: str) -> None:
    """Get the private copy ready for something that writes with no event, or else stop that."""
    if private_copy.current is not None:
        sealing.seal(private_copy.current, writer)


def users_path(target: Any) -> str | None:
    """The absolute path that an argument names, unless it belongs to a library."""
    if not isinstance(target, str | bytes | os.PathLike):
        return None
    path = os.path.abspath(os.fsdecode(target))
    return None if path.endswith(":memory:") or is_installed(path) else path


def is_outside(path: str) -> bool:
    """Whether writing there would change a real file."""
    copy = private_copy.current
    return copy is not None and not os.path.realpath(path).startswith(str(copy.scratch))


def is_input(path: str) -> bool:
    """Whether a file is as it was before the audit. A copy keeps the time of its original."""
    if (changed := changed_at(real(path))) is None or changed_at(path) is None:
        return False
    if real(path) == path:
        return changed < watch.began
    return os.path.getmtime(path) <= max(watch.began, os.path.getmtime(real(path)))


def shares_files() -> bool:
    """Whether runs save a file outside the copy, where workers would overwrite each other's."""
    return any(map(is_outside, watch.run.saved))


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _WATCHED and not getattr(_hooked, "busy", False):
        with unwatched():
            if private_copy.current is not None:
                try:
                    _keep_private(private_copy.current, event, arguments)
                except RunFailure as refusal:
                    watch.refusal = refusal
                    raise PermissionError(refusal.message) from None
            if watch.phase is not None:
                _note(event, arguments)


def _keep_private(copy: PrivateCopy, event: str, arguments: tuple[Any, ...]) -> None:
    """Get the copy ready for what is about to happen."""
    if event in _STARTS or event == "ctypes.dlopen":
        if watch.phase is not None:  # We fork and load libraries too.
            watch.loads_libraries |= event == "ctypes.dlopen"
            if event == "os.fork":
                copy.settle()  # The fork keeps this hook.
            elif event in _STARTS:
                seal("another program")
            elif not _is_counting_threads():
                seal("a library loaded with ctypes")
    elif event == "import":
        if copy.linked and _writes_unseen(*arguments[:2]):
            seal(arguments[0].partition(".")[0])
    elif event == "exec":  # Unlike "import", it also comes from `importlib.import_module`.
        if _STARTS_PYTHON.search(getattr(arguments[0], "co_filename", "")):
            seal("a pool of processes")
    elif event in _WALKS and (event != "pathlib.Path.glob" or "**" in str(arguments[1])):
        copy.unfold(users_path(arguments[0]) or "/")
    elif event in _WRITES or event in _NAMES or (event == "open" and arguments[2] & _WRITING):
        for target in arguments[: 2 if event in ("os.rename", "os.link", "os.symlink") else 1]:
            if (path := users_path(target)) is None:
                continue
            if "__pycache__" in path and is_outside(path) and _is_importing():
                raise PermissionError("an audit leaves no bytecode")  # The import goes on.
            if copy.crowded and event == "open" and arguments[2] & _LOGGING == _LOGGING:
                continue  # A log loses nothing, and is not worth a link for each of so many files.
            if any(map(Path(real(path)).is_relative_to, copy.crowded)):
                copy.settle()
                path = users_path(target) or path  # The working folder may have moved.
            if not copy.own(os.path.dirname(path) if event in _NAMES else path):
                raise _too_large(
                    f"The code was about to open {real(path)} for writing, and was stopped. If it "
                    "only reads, open the file read-only, as with `mode='r'` or SQLite's "
                    "`file:NAME?mode=ro`."
                )


def _is_counting_threads() -> bool:
    """Whether threadpoolctl raised the event. It opens only libraries that are loaded already."""
    return "threadpoolctl" in sys._getframe(4).f_code.co_filename


def _is_importing() -> bool:
    """Whether the event that the hook is handling comes from an import."""
    return "importlib" in sys._getframe(3).f_code.co_filename


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    run, in_algorithm = watch.run, watch.phase == "algorithm"
    run.starts_processes |= event in _STARTS and in_algorithm
    run.calls_servers |= event in _CALLS and in_algorithm
    if event in _LISTS and in_algorithm and not _is_importing():
        run.listed.update(filter(None, [users_path(arguments[0] or ".")]))
    elif event in ("open", "sqlite3.connect", "os.rename", "os.mkdir"):
        run.opens_anything = True
        flags = os.O_RDWR | os.O_APPEND if event == "sqlite3.connect" else os.O_WRONLY
        path = users_path(arguments[event == "os.rename"])
        if path and not (path.endswith(".py") or "__pycache__" in path):
            _note_file(path, arguments[2] if event == "open" else flags)


def _is_compiled_library(module: str, file: object) -> bool:
    is_compiled = isinstance(file, str) and file.endswith(tuple(EXTENSION_SUFFIXES))
    return is_compiled and module.partition(".")[0] not in _WRITE_THROUGH_PYTHON


def _writes_unseen(module: str, file: object) -> bool:
    """Whether code that has imported a module can write files with no event."""
    if _is_compiled_library(module, file):
        return not (_COMPUTE_ONLY.match(module) or module.endswith("__mypyc"))
    return module in ("_dbm", "_gdbm") or bool(_STARTS_PYTHON.search(module))


def _imported() -> list[tuple[str, object]]:
    """The full name and the file of each module. Some of scipy's go by a short name too."""
    modules = {name: getattr(each, "__dict__", {}) for name, each in sys.modules.copy().items()}
    return [
        (getattr(members.get("__spec__"), "name", name), members.get("__file__"))
        for name, members in modules.items()
    ]


def may_write_unseen() -> bool:
    """Whether the last run may have written with no event, as programs and compiled code do."""
    if watch.run.starts_processes or not watch.run.writes_bytes:
        return watch.run.starts_processes
    return watch.loads_libraries or any(_is_compiled_library(*each) for each in _imported())


def _note_file(path: str, flags: int) -> None:
    run, writes = watch.run, flags & _WRITING
    reads = not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL) and changed_at(path) is not None
    if not (reads or writes) or is_librarys_own(path):
        return
    if reads and len(watch.inputs) < _MOST_INPUTS and is_input(path):
        watch.inputs.add(path)
        watch.use |= FileUse(has_inputs=True)
    if watch.phase == "setup":
        watch.written_in_setup.update([path] if writes else [])
        watch.handles.update([path] if flags & os.O_RDWR else [])
        return
    if reads and path not in run.saved:
        run.read.update([path] if watch.phase == "algorithm" else [])
        is_new = (watch.use.first_run or 0) <= (changed_at(path) or 0) < watch.start - CLOCK_SLACK
        # SQLite opens a database for writing even to read it, and may write only to its journal.
        is_written = path in watch.written_by_runs and (
            not is_input(path) or os.path.exists(f"{path}-wal")
        )
        if is_new or (is_written and path not in run.logged):
            is_left = path in watch.written_by_runs or path not in watch.written_in_setup
            outside = real(path) if is_left and is_outside(path) else None
            watch.use |= FileUse(True, True, True, None if writes else real(path), outside)
    if writes:
        watch.written_by_runs.add(path)
        (run.logged if flags & os.O_APPEND or path.endswith(".log") else run.saved).add(path)
        (run.of_sampler.add if watch.phase == "sampler" else run.of_sampler.discard)(path)


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_hook)
    realpath = os.path.realpath

    @functools.wraps(realpath)
    def within_the_copy(path: Any, **options: Any) -> Any:
        """`Path.resolve` would follow the copy's links, and hand the code a real path to write."""
        found, copy = realpath(path, **options), private_copy.current
        if copy is None or watch.phase is None or getattr(_hooked, "busy", False):
            return found
        if not isinstance(found, str) or found.startswith(str(copy.scratch)):
            return found
        with unwatched():  # `is_installed` resolves paths too.
            if is_installed(found):
                return found
        return str(copy.here(found)) if os.path.abspath(path).startswith(str(copy.base)) else found

    os.path.realpath = within_the_copy  # type: ignore[assignment]


@functools.cache
def _seal_when_arrow_is_imported() -> None:
    """Only the first import of a module raises an event, and pandas has often made that one."""
    builtins.__import__ = _sealing_for_arrow(builtins.__import__)
    importlib.import_module = _sealing_for_arrow(importlib.import_module)


def _sealing_for_arrow(plain: Callable[..., T]) -> Callable[..., T]:
    def importing(name: str, *more: Any, **options: Any) -> T:
        if name.partition(".")[0] == "pyarrow" and watch.phase is not None:
            importer = sys._getframe(1).f_globals.get("__name__", "")
            if importer.partition(".")[0] not in _IMPORT_ARROW_TO_COMPUTE:
                seal("pyarrow")
        return plain(name, *more, **options)

    return importing


def reset(began: float | None = None) -> None:
    """Begin an audit, and forget any earlier one in this process."""
    vars(watch).update(vars(Watch(began or time.time())))


@contextmanager
def setting_up() -> Iterator[None]:
    """Around code that may prepare files for every run, such as the audit file's top level."""
    _install_hook()
    if private_copy.current is not None and private_copy.current.linked:
        _seal_when_arrow_is_imported()
        for module, file in _imported():  # A warm parent or the caller may have imported it.
            if _writes_unseen(module, file):
                seal(module.partition(".")[0])
    watch.phase = "setup"
    try:
        yield
    finally:
        watch.phase = None
        _require_nothing_refused()


def watch_closely() -> None:
    """Look at the next few runs as closely as at the first ones."""
    watch.runs = 0


def _bytes_moved() -> tuple[int, int, int]:
    """The bytes that this process has read and has written but not printed, and its modules."""
    try:
        with open("/proc/self/io", "rb", buffering=0) as counts:  # pathlib is slow in a fork.
            words = counts.read(_BYTES_OF_A_SETTING).split()
        return int(words[1]), int(words[3]) - os.fstat(2).st_size, len(sys.modules)
    except (OSError, ValueError, IndexError):
        return 0, 0, 0


def begin_run(is_early: bool) -> tuple[int, int, int] | None:
    """Returns what `end_run` needs to see compiled code at work, if this run is watched closely."""
    before = _bytes_moved() if is_early or watch.runs < _RUNS_WATCHED_CLOSELY else None
    if before or watch.use.may_leave or watch.run.opens_anything:
        watch.run = RunUse()
    watch.runs += 1
    watch.start = time.time()
    if watch.use.first_run is None:
        watch.use |= FileUse(first_run=watch.start)
    watch.phase = "sampler"
    return before


def end_run(before: tuple[int, int, int] | None) -> None:
    watch.phase, run = None, watch.run
    if before is not None:
        read, written, imported = (b - a for a, b in zip(before, _bytes_moved(), strict=True))
        run.reads_unseen = read > _BYTES_OF_A_SETTING and not (run.opens_anything or imported)
        run.writes_bytes = written > 0 or not any(before)  # Only Linux keeps count.
        wrote = written > 0 or run.starts_processes or watch.written_by_runs or watch.handles
        watch.use |= FileUse(writes=bool(wrote))
    if run.read or run.listed or run.reads_unseen or run.starts_processes or watch.handles:
        watch.use |= FileUse(True, True)
    elif run.saved or run.logged or run.writes_bytes:
        watch.use |= FileUse(may_leave=True)
    _require_nothing_refused()


def require_links_unwritten(since: float) -> None:
    """A last defence, in case something wrote unseen: look at the originals of what was linked."""
    watch.has_swept, copy = True, private_copy.current
    logs = set(map(real, filter(is_outside, watch.written_in_setup | watch.run.logged)))
    for path in written_since(since - CLOCK_SLACK, dict.fromkeys(copy.linked if copy else ())):
        if path not in logs:
            raise _too_large(f"The real {path} was written while a run was under way.")


def _require_nothing_refused() -> None:
    if (refusal := watch.refusal) is not None:
        watch.refusal = None
        raise refusal


def _too_large(seen: str) -> RunFailure:
    return RunFailure(
        "outside-files",
        f"{seen} Runs work in a copy of the project, but this file or its folder is too large "
        "to copy, and is only linked. Have runs write in a small folder of the project.",
    )
