"""The keyword options that all verbs share, and the set-up that follows from them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from repaudit.engine.audit.announcing import Announcer
from repaudit.engine.audit.progress import ProgressUpdate, Show
from repaudit.engine.audit.record_file import RecordFile, sole_writer
from repaudit.engine.audit.request import Request
from repaudit.engine.privacy import without_paths
from repaudit.engine.source import Source, split_entry
from repaudit.engine.subject.binding import name_of_callable
from repaudit.engine.subject.defaults import literals_in
from repaudit.engine.subject.programs.command import ProgramCommand
from repaudit.engine.workers.session import Session, Setup, open_session
from repaudit.errors import RepauditError
from repaudit.record.parts import Resample, Sameness
from repaudit.record.replacing import subject_named
from repaudit.record.result import Result


class Options(Setup, total=False):
    """Each option means what the flag of the same name does."""

    n: int | None
    rho: float | None
    list: int | None
    eps: float | Callable[..., float] | None
    delta: float | None
    accuracy: Mapping[str, Any] | None
    parameters: Mapping[str, Any] | None
    seed: int | str
    confidence: float
    pairs: int | None
    max_pairs: int | None
    compare: Sameness | None
    probes: int | None
    tolerance: float | str
    churn: float | None
    metric: str | None
    resample: Resample | None
    replace: float | None
    independent_rows: bool | None
    replay: bool
    show_rows: bool
    grid: str | os.PathLike[str] | None
    json: str | os.PathLike[str] | None
    resume: bool
    force: bool


class Observer(Protocol):
    """Someone who is watching a command run."""

    def show(self, status: ProgressUpdate) -> None: ...
    def tell(self, message: str) -> None: ...


@dataclass(frozen=True)
class OpenStudy:
    """The user's code, loaded, with what was asked of it and the file for the record."""

    session: Session
    request: Request
    record_file: RecordFile
    show: Show | None


@contextmanager
def open_study(
    kind: str,
    algorithm: Any,
    sample: Any,
    options: Mapping[str, Any],
    observer: Observer | None = None,
    *,
    in_place: bool = False,
) -> Iterator[OpenStudy]:
    """Check the options and the record's path, and then load the user's code."""
    for name in options.keys() - Options.__annotations__.keys():
        listed = ", ".join(Options.__annotations__)
        raise RepauditError(f"There is no option `{name}`. The options are: {listed}.")
    given = {name: value for name, value in options.items() if value is not None}
    path, grid = given.pop("json", None), given.pop("grid", None)
    force = given.pop("force", False)
    with sole_writer(path):
        record_file = RecordFile(
            path,
            kind,
            subject_for(algorithm, given.get("command")),
            resume=given.pop("resume", False),
            force=force,
            audit_files=files_among([algorithm]),
            tell=observer.tell if observer else lambda _: None,
        )
        setup = {name: given.pop(name) for name in Setup.__annotations__ if name in given}
        request = Request(list_size=given.pop("list", None), **given)
        if (previous := record_file.previous) is not None:
            request = _with_recorded_pairs(request, previous)
        with open_session(
            algorithm, sample, will_replay=request.replay, in_place=in_place, force=force, **setup
        ) as session:
            session.unsaved.shows_rows = request.show_rows
            session.unsaved.public_names = _public_names(session.source)
            if grid is not None:
                from repaudit.studies.grid_option import with_grid

                request = with_grid(session, request, grid, setup.get("data"))
            show = Announcer(observer.show if observer else None, session.workers.deadline)
            yield OpenStudy(session, request, record_file, show)


def subject_for(algorithm: Any, command: Any) -> str:
    """What `subject_of` will say of the record, known before any code is loaded."""
    file = entry = None
    if isinstance(algorithm, str | os.PathLike):
        path, entry = split_entry(os.fspath(algorithm))
        file = Path(path).resolve().name
    text = None if command is None else without_paths(ProgramCommand.of(command).text)
    return subject_named(file, entry, text, name_of_callable(algorithm))


def files_among(algorithms: Iterable[Any]) -> list[str]:
    paths = [each for each in algorithms if isinstance(each, str | os.PathLike)]
    return [split_entry(os.fspath(each))[0] for each in paths]


def _public_names(source: Source) -> frozenset[str]:
    table = source.table
    columns = [] if table is None else [*table.frame.columns, table.target_name or ""]
    return frozenset(map(str, columns)) | literals_in(source.text)


def _with_recorded_pairs(request: Request, previous: Result) -> Request:
    """The request with the pairs that an older estimate by halves planned, not today's default."""
    is_estimate = previous.resample == "halves" and not previous._bounds
    if request.pairs is None and previous._is_older and is_estimate and previous.rule:
        return replace(request, pairs=previous.rule.budget)
    return request
