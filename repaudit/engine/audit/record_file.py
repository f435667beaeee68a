"""The file named by `--json`: written as the work goes, and read again by `--resume`."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import cast

from repaudit.engine.audit.resuming import require_same
from repaudit.errors import RepauditError
from repaudit.findings import RETRYABLE
from repaudit.record.atomic import is_stream, require_writable
from repaudit.record.files import read
from repaudit.record.publishing import without_hidden_hashes
from repaudit.record.replacing import require_own_record
from repaudit.record.result import R, Result

_log = logging.getLogger("repaudit")


class RecordFile:
    """Made inside `sole_writer`, before any work starts. With no path, it keeps nothing."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        kind: str,
        subject: str,
        *,
        resume: bool = False,
        force: bool = False,
        audit_files: Sequence[str] = (),
        tell: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.previous: Result | None = None
        self._path, self._tell = None if path is None else Path(path), tell
        self._may_hold_work = not resume
        if path is None:
            if resume:
                raise RepauditError("--resume goes on from a record. Name its file with --json.")
            return
        if resume and Path(path).is_file() and Path(path).stat().st_size:
            self.previous = _checkpoint_in(Path(path), kind)
            return
        require_own_record(path, subject, audit_files, force=force)
        if resume:
            tell(f"There is no record in {path} yet, so the work starts from the beginning.")

    def resumed(self, struct: type[R]) -> R | None:
        """The record to go on from, if there is one. It must be of this kind."""
        if self.previous is not None and not isinstance(self.previous, struct):
            require_same(
                ["only one of it and this audit is made with --over, or with --every-coin"]
            )
        return cast("R | None", self.previous)

    def finish(self, result: Result) -> None:
        """Save the last record, and say so if `--time` stopped the work before it got anywhere."""
        self.save(result)
        is_stopped = not result.finished and result.verdict != "invalid"
        before = self.previous
        if is_stopped and _work_in(result) == (_work_in(before) if before is not None else (0, 0)):
            _log.warning(
                "The time ran out before the next step was done, and a step cannot be resumed "
                "halfway. So this run added nothing, and nor may the next. Give a longer --time."
            )

    def save(self, result: Result) -> None:
        is_last = result.finished or result.out_of_time
        if self._path is None or (not is_last and is_stream(self._path)):
            return
        if self._may_hold_work:
            self._may_hold_work = False
            self._set_aside_unfinished_work(self._path)
        result.save(self._path, force=True)  # The file was checked before the work began.

    @property
    def checkpoint(self) -> Callable[[Result], None] | None:
        """`save`, or None if there is no file to spend the time on."""
        return None if self._path is None else self.save

    def _set_aside_unfinished_work(self, path: Path) -> None:
        """Rename an unfinished record, so that forgetting `--resume` does not lose its pairs."""
        try:
            old = read(path)[0] if path.is_file() and not is_stream(path) else None
        except RepauditError:
            return
        if old is None or old.finished or not (old.runs or old.audits or old.statements):
            return
        if {each.name for each in old.findings if each.level == "error"} - RETRYABLE:
            return
        copy = self.set_aside()
        self._tell(
            f"{path} held unfinished work, which --resume would go on from. It is now {copy}."
        )

    def set_aside(self) -> Path:
        """Rename the file, so that work which starts from the beginning loses none of its pairs."""
        path = self._path
        assert path is not None
        copies = (path.with_name(f"{path.name}.unfinished{k or ''}") for k in range(10**6))
        copy = next(name for name in copies if not name.exists())
        path.resolve().rename(copy)
        self.previous = None
        return copy


def _work_in(record: Result) -> tuple[int, int]:
    """Counts that grow as the work goes: its runs, and its finished statements or grid."""
    has_grid = record.calibration is not None and record.calibration.grid is not None
    return record.runs, len(record.statements or ()) + has_grid


@contextmanager
def sole_writer(path: str | os.PathLike[str] | None) -> Iterator[None]:
    """Refuse to start while another audit writes this record. A killed one holds no lock."""
    if path is not None:
        require_writable(path)
    if path is None or is_stream(path):
        yield
        return
    import filelock  # It takes a while to import.

    target = Path(path).resolve()
    lock = filelock.FileLock(target.with_name(f".{target.name}.lock"), blocking=False)
    with ExitStack() as stack:
        try:
            stack.enter_context(lock)
        except filelock.Timeout:
            raise RepauditError(
                f"Another audit is writing {path}. Wait for it to end, or name another file."
            ) from None
        except OSError as error:
            raise RepauditError(f"Cannot lock {lock.lock_file}: {error.strerror}.") from None
        try:
            yield
        finally:
            with suppress(OSError):  # On Windows the lock removes its own file.
                os.unlink(lock.lock_file)


def _checkpoint_in(path: Path, kind: str) -> Result:
    previous, intact = read(path)
    if not intact:
        raise RepauditError(f"Cannot resume {path}: it was edited after it was written.")
    if previous.kind != kind:
        raise RepauditError(f"Cannot resume {path}: `repaudit {previous.kind}` wrote it.")
    return without_hidden_hashes(previous) if previous._is_older else previous
