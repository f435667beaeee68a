"""A user's code, loaded and ready for one audit or many."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict, TypeVar, Unpack

from repaudit.engine import validation
from repaudit.engine.job import Job, RunFailure, Source, Unsendable
from repaudit.engine.process.file_watch import watch
from repaudit.engine.subject.description import Description, describe, get_ready
from repaudit.engine.subject.programs.command import ProgramCommand
from repaudit.engine.values.hashing import stable_hash
from repaudit.engine.workers import warm_parents
from repaudit.engine.workers.calls import InPlace, Workers
from repaudit.engine.workers.dispatch import ORDINARY, Call, Dispatcher
from repaudit.engine.workers.heavy_imports import heavy_imports
from repaudit.engine.workers.interpreter import environment_for
from repaudit.engine.workers.keeping import folder_to_keep_in
from repaudit.engine.workers.pool import InterpreterKind
from repaudit.engine.workers.sources import pickled_forms, source_of, split_entry
from repaudit.errors import RepauditError
from repaudit.record.parts import DIALECT
from repaudit.record.result import Unsaved

T = TypeVar("T")
_ROUND_TRIP_SECONDS = 0.03
REPLAY = InterpreterKind(pristine=True, hash_seed=2)

_NAMES = ("command", "environment", "output", "loss", "first_stage", "family")


class Setup(TypedDict, total=False):
    """The options that say what to load and where to run it."""

    command: str | Sequence[str] | None
    environment: Callable[..., Any] | None
    output: Callable[..., Any] | None
    loss: Callable[..., Any] | None
    first_stage: Callable[..., Any] | None
    family: Mapping[str, Any] | None
    data: Any
    target: str | None
    features: Sequence[str] | None
    group: str | None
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
    scheduler: str | None
    keep: str | os.PathLike[str] | None


@dataclass(kw_only=True)
class Session:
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
    start_up_seconds: float = 0.0
    loaded_at: float = field(default_factory=time.time)
    """A file that has changed since then may be a run's."""
    forks_work: bool = True
    """False once a run has hung or crashed in a fork, as some libraries do."""
    _warm: dict[InterpreterKind, list[Future[Any]]] = field(default_factory=dict)
    """The requests that brought up further local workers."""
    _second_load: Future[Description] | None = None

    @property
    def in_place(self) -> bool:
        return isinstance(self.workers, InPlace)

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
    names = {name: setup.get(name) for name in _NAMES}
    source = source_of(algorithm, {"sample": sample, **names})
    source = replace(source, threads=int(setup.get("threads") or 1))
    if setup.get("keep") is not None:
        if setup.get("executor") or setup.get("scheduler"):
            raise RepauditError("--keep needs workers of our own, and no cluster or executor.")
        setup["keep"] = folder_to_keep_in(setup["keep"], force=force)
    with ExitStack() as stack:
        stack.enter_context(warm_parents.kept())
        if source.path is not None and not in_place and warm_parents.are_used():
            _warm_up(source, setup, will_replay)
        source = replace(source, table=_table(setup))
        session = _opened(stack, source, algorithm, setup, will_replay, in_place)
        session.workers.deadline = deadline
        yield session


def _warm_up(source: Source, setup: Setup, will_replay: bool) -> None:
    """Let the libraries load while this process reads the table."""
    imports = heavy_imports(source, has_table=setup.get("data") is not None)
    threads = None if source.threads == 1 else source.threads
    for kind in (ORDINARY, REPLAY)[: 1 + will_replay]:
        warm_parents.warm_up(environment_for(kind.hash_seed, threads), imports)


def _opened(
    stack: ExitStack,
    source: Source,
    algorithm: Any,
    setup: Setup,
    will_replay: bool,
    in_place: bool,
) -> Session:
    data, features, command = setup.get("data"), setup.get("features"), setup.get("command")
    about: dict[str, Any] = {
        "source": source,
        "code": stable_hash(source.given) if source.given and not in_place else None,
        "features": None if features is None else list(features),
        "unsaved": Unsaved(
            path=source.path and split_entry(os.fspath(algorithm))[0],
            command=None if command is None else ProgramCommand.of(command).text,
            data=os.fspath(data) if isinstance(data, str | os.PathLike) else None,
        ),
    }
    if not in_place:
        try:
            return _in_workers(stack, source, setup, will_replay, about)
        except Unsendable as reason:
            if source.path is not None:
                raise RepauditError(f"A function cannot be sent to a worker: {reason}") from None
            about["unsendable"] = str(reason)
    here = stack.enter_context(closing(InPlace(source, private=not in_place, keep=_kept_in(setup))))
    return Session(workers=here, description=loaded(here, describe), **about)


def _in_workers(
    stack: ExitStack, source: Source, setup: Setup, will_replay: bool, about: dict[str, Any]
) -> Session:
    jobs, timeout, executor = setup.get("jobs"), setup.get("timeout"), setup.get("executor")
    address, keep = setup.get("scheduler"), _kept_in(setup)
    reason = Unsendable()
    for form in pickled_forms(source):
        with ExitStack() as attempt:
            workers = Workers(form, jobs=jobs, timeout=timeout, executor=executor, keep=keep)
            attempt.callback(workers.close)
            early = will_replay and executor is None and address is None
            if early:
                workers.start_early(ORDINARY)
                workers.start_early(REPLAY)
            try:
                description = loaded(workers, describe)
            except Unsendable as error:
                reason = error
                continue
            stack.enter_context(attempt.pop_all())
        session = Session(
            workers=workers,
            description=description,
            start_up_seconds=description.cpu_seconds + _ROUND_TRIP_SECONDS,
            **about,
        )
        if will_replay and not description.writes_files:
            session.second_load()
        if address is not None:
            from repaudit.engine.workers.bundle import bundled
            from repaudit.engine.workers.cluster import connect

            files = description.inventory.paths.values()
            workers.move_to(stack.enter_context(connect(address)), bundled(form, files))
            if will_replay:
                wait([session.second_load()])  # From here on the user's files may go.
        return session
    raise reason


def _kept_in(setup: Setup) -> str | None:
    return None if (folder := setup.get("keep")) is None else os.fspath(folder)


def loaded(workers: Dispatcher, describing: Callable[..., T]) -> T:
    """The first call, which loads the code. A failure there is bad usage, and no finding."""
    try:
        return workers.submit(Call(describing, None, local=True)).result()
    except RunFailure as failure:
        raise RepauditError(f"{failure}\n{failure.printed}".strip()) from None


def _table(setup: Setup) -> Any:
    if setup.get("data") is None:
        return None
    from repaudit.tables import load_table

    return load_table(
        setup["data"],
        target=setup.get("target"),
        features=setup.get("features"),
        group=setup.get("group"),
        **{name: setup.get(name) for name in DIALECT},
    )
