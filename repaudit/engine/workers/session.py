"""A user's code, loaded and ready for one audit or many."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypedDict, TypeVar, Unpack

from repaudit.engine import validation
from repaudit.engine.job import Job
from repaudit.engine.process.file_watch import watch
from repaudit.engine.source import Source, source_of
from repaudit.engine.subject.description import Description, describe, get_ready
from repaudit.engine.subject.pickling import Unsendable
from repaudit.engine.subject.programs.command import ProgramCommand
from repaudit.engine.values.hashing import stable_hash
from repaudit.engine.workers import warm_parents
from repaudit.engine.workers.calls import InPlace, Workers
from repaudit.engine.workers.dispatch import Call
from repaudit.engine.workers.keeping import folder_to_keep_in
from repaudit.engine.workers.pool import ORDINARY, REPLAY, InterpreterKind
from repaudit.errors import RepauditError
from repaudit.record.parts import OF_A_TABLE
from repaudit.record.result import Unsaved

T = TypeVar("T")
# A rough allowance for a worker's start and end, beyond its CPU time. It decides how many start.
_ROUND_TRIP_SECONDS = 0.06

_NAMES = ("command", "environment", "instance", "output", "loss", "first_stage", "family")


class Setup(TypedDict, total=False):
    """The options that say what to load and where to run it."""

    command: str | Sequence[str] | None
    environment: Callable[..., Any] | None
    instance: Callable[..., Any] | None
    output: Callable[..., Any] | None
    loss: Callable[..., Any] | None
    first_stage: Callable[..., Any] | None
    family: Mapping[str, Any] | None
    data: Any
    target: str | None
    features: Sequence[str] | None
    group: str | None
    order: str | None
    weights: str | None
    holdout: Any
    encoding: str | None
    sep: str | None
    decimal: str | None
    na: str | Sequence[str] | None
    header: int | str | None
    jobs: int | None
    threads: int | None
    timeout: float | None
    time: float | str | None
    executor: Executor | None
    scheduler: Any
    keep: str | os.PathLike[str] | None


@dataclass(kw_only=True)
class Session:
    """The workers that have loaded a source, and what the first of them said about it."""

    source: Source
    """As the caller gave it, with nothing pickled."""
    workers: Workers | InPlace
    description: Description
    unsaved: Unsaved
    features: list[str] | None = None
    unsendable: str | None = None
    """Why the code runs in place although it was meant to run in workers."""
    code: str | None = None
    """A hash of the callables as the caller has them, if there are any."""
    planned: Job | None = None
    """The job of the audit that was planned last."""
    loaded_at: float = field(default_factory=time.time)
    """When the code was loaded. A file that has changed since may have been written by a run."""
    forks_work: bool = True
    """False once a run has hung or crashed in a fork, as some libraries do."""
    replay_seconds: float = 0.0
    """About how long the replays of all its audits have taken."""
    _warm: dict[InterpreterKind, list[Future[Any]]] = field(default_factory=dict)
    """The requests that brought up further local workers."""
    _second_load: Future[Description] | None = None

    @property
    def in_place(self) -> bool:
        return isinstance(self.workers, InPlace)

    @property
    def start_up_seconds(self) -> float:
        """What one more worker would cost."""
        return 0.0 if self.in_place else self.description.cpu_seconds + _ROUND_TRIP_SECONDS

    def pays_to_share(self, seconds: float) -> bool:
        """Whether a replay of this length, after those before it, is worth a further worker."""
        return self.replay_seconds + seconds > 2 * self.start_up_seconds

    def second_load(self) -> Future[Description]:
        """The code as a local replay interpreter has it, which is started if need be."""
        if self._second_load is None:
            self._second_load = self.workers.submit(Call(describe, None, kind=REPLAY, local=True))
        return self._second_load

    def call(self, function: Callable[..., T], job: Job | None, *arguments: Any, **how: Any) -> T:
        """Make one `Call`, and wait for the answer."""
        return self.workers.submit(Call(function, job, arguments, **how)).result()

    def width(
        self,
        job: Job,
        *,
        calls_left: int,
        seconds_left: float,
        most_calls: int,
        imports: Sequence[str] = (),
        kind: InterpreterKind = ORDINARY,
    ) -> int:
        """How many calls to run at once.

        A further local worker is started if it would pay, and counts once it has loaded.
        """
        workers = self.workers
        if self.in_place or not workers.is_local:
            return workers.most
        paying = min(workers.most, calls_left, 1 + int(seconds_left / (2 * self.start_up_seconds)))
        warm = self._warm.setdefault(kind, [])
        while 1 + len(warm) < (min(workers.jobs, most_calls) if workers.jobs else paying):
            warm.append(workers.submit(Call(get_ready, job, (imports,), kind=kind, another=True)))
        return 1 + sum(future.done() for future in warm)


@contextmanager
def open_session(
    algorithm: Any,
    sample: Any = None,
    *,
    will_replay: bool = True,
    in_place: bool = False,
    force: bool = False,
    **setup: Unpack[Setup],
) -> Iterator[Session]:
    """Load the code in a worker. Callables that cannot be sent to one run in place instead."""
    if watch.phase == "setup":
        # Each worker would load this file and start workers of its own, without end.
        raise RepauditError("An audit was started while another was loading this code.")
    validation.check_setup(setup)
    deadline = time.monotonic() + validation.duration(setup.get("time"))
    source = source_of(algorithm, {"sample": sample, **{name: setup.get(name) for name in _NAMES}})
    source = replace(source, threads=int(setup.get("threads") or 1))
    jobs, timeout, executor = setup.get("jobs"), setup.get("timeout"), setup.get("executor")
    scheduler, data, keep = setup.get("scheduler"), setup.get("data"), setup.get("keep")
    if keep is not None and (executor or scheduler):
        raise RepauditError("--keep needs workers of our own, and no cluster or executor.")
    keep = None if keep is None else folder_to_keep_in(keep, force=force)
    read_table = None if data is None else cache(lambda: _table(setup))
    command, features = setup.get("command"), setup.get("features")
    unsaved = Unsaved(
        path=source.typed_path,
        command=None if command is None else ProgramCommand.of(command).text,
        data=_as_typed(data),
        holdout=_as_typed(setup.get("holdout")),
    )
    code = stable_hash(source.given) if source.given and not in_place else None
    with warm_parents.kept(), ExitStack() as stack:
        workers: Workers | InPlace | None = None
        unsendable = None
        if not in_place:
            workers = Workers(source, jobs=jobs, timeout=timeout, executor=executor, keep=keep)
            stack.callback(workers.close)
            kinds = (ORDINARY, REPLAY) if will_replay else (ORDINARY,)
            try:
                description = workers.load(describe, kinds, read_table)
            except Unsendable as reason:
                if source.path is not None:
                    message = f"A function cannot be sent to a worker: {reason}"
                    raise RepauditError(message) from None
                workers, unsendable = None, str(reason)
        source = replace(source, table=read_table() if read_table else None)
        if workers is None:
            workers = InPlace(source, private=not in_place, keep=keep)
            stack.callback(workers.close)
            description = workers.load(describe)
        workers.deadline = deadline
        session = Session(
            source=source,
            workers=workers,
            description=description,
            unsaved=unsaved,
            features=None if features is None else list(features),
            unsendable=unsendable,
            code=code,
        )
        if isinstance(workers, Workers):
            if will_replay and not description.writes_files:
                session.second_load()
            if scheduler is not None:
                workers.move_to(scheduler, description.inventory.paths.values())
                if will_replay:
                    wait([session.second_load()])  # From here on the user's files may go.
        yield session


def _as_typed(table: Any) -> str | None:
    return os.fspath(table) if isinstance(table, str | os.PathLike) else None


def _table(setup: Setup) -> Any:
    import scipy.special  # noqa: F401 (for the intervals; now it overlaps the workers' imports)

    from repaudit.tables import load_table

    how: dict[str, Any] = {name: setup.get(name) for name in OF_A_TABLE}
    return load_table(setup["data"], **how)
