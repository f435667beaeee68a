"""Making second runs again in processes that have run nothing else."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from repaudit.engine.job import Job, RunFailure
from repaudit.engine.pairs.replay_choice import DIGEST_KEPT
from repaudit.engine.pairs.run import Run, run_once
from repaudit.engine.pairs.samples import samples_to_replay
from repaudit.engine.process import file_watch
from repaudit.engine.process.forking import forked
from repaudit.engine.streams import SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.description import describe, get_ready
from repaudit.engine.subject.inventory import import_libraries
from repaudit.engine.workers.dispatch import Call, Tick
from repaudit.engine.workers.pool import REPLAY, InterpreterKind
from repaudit.engine.workers.session import Session

KindFor = Callable[[int], InterpreterKind]
T = TypeVar("T")

# A set of two strings keeps its order under half of all hash seeds, so 1 in 256 escapes these.
_HASH_SEEDS_FOR_SETS = 8
# About what a fork costs on Linux, and a call that is long beside its round trip. They only
# decide how work is shared out.
_FORK_SECONDS, _CHUNK_SECONDS = 0.005, 0.5


def second_run(subject: Subject, pair: int, kept_in: Path | None, *, restored: bool = False) -> Run:
    """The second run of a pair, made again in this process, without what earlier runs wrote."""
    if not restored:
        file_watch.restore()
    samples = samples_to_replay(subject, pair, kept_in)
    return run_once(subject, pair, SECOND, samples, replaying=True)


def afresh(run: Callable[[], T], in_a_fork: bool) -> T:
    """Make a run without the files that earlier runs wrote."""
    file_watch.restore()
    return forked(run) if in_a_fork else run()


def second_runs(
    subject: Subject, pairs: list[int], imports: list[str], kept_in: Path | None, fork: bool
) -> list[bytes]:
    """The start of the digest of the second run of each pair, made again."""
    import_libraries(imports)

    def digest(pair: int) -> bytes:
        return second_run(subject, pair, kept_in, restored=fork).digest[:DIGEST_KEPT]

    if fork:
        return file_watch.each_restored(lambda pair: forked(partial(digest, pair), pair), pairs)
    return list(map(digest, pairs))


def fork_time_limit(run_seconds: float | None) -> float:
    """The limit on a run that may hang through our doing, as one in a fork can.

    The figures are a judgement: far beyond any slowing by other work, and still worth waiting for.
    """
    return 600 if run_seconds is None else 30 + 20 * run_seconds


def await_next_second() -> None:
    """Wait until a seed that is taken from the clock in whole seconds has changed."""
    time.sleep(1 - time.time() % 1)


@dataclass(kw_only=True)
class Replayer:
    """Makes each run in a fork of a fresh interpreter, or else in an interpreter of its own."""

    session: Session
    job: Job
    expected: Mapping[int, bytes]
    """The start of the second output's digest, for each pair that may be replayed."""
    imports: list[str]
    kept_in: Path | None
    """Where an unseeded sampler's samples were kept."""
    run_seconds: float | None
    serial: bool
    hash_sensitive: bool
    tick: Tick
    runs: int = 0
    can_fork: bool = False
    may_share: bool = True
    """False if each run needs a load of its own, however costly."""

    @property
    def on_gpu(self) -> bool:
        return self.session.workers.room_on_gpu is not None

    def __post_init__(self) -> None:
        self.can_fork = (
            not self.on_gpu
            and self.session.forks_work
            and self.session.call(get_ready, self.job, self.imports, kind=REPLAY, local=self.serial)
        )

    def again(
        self, pairs: Sequence[int], kind_for: KindFor | None = None, *, together: bool = False
    ) -> Iterator[tuple[int, bytes]]:
        """The digests of these pairs' second runs, as they finish.

        With `together` they share a process, which suits runs that are costly to set up. They go
        backwards there, so that each follows other runs than it did at first.
        """
        kind_for, together = kind_for or self.kind_for, together and self.may_share
        could_fork = self.can_fork, self.session.forks_work
        seconds = (self.run_seconds or _CHUNK_SECONDS) + _FORK_SECONDS
        if pairs[1:] and self.can_fork and not self.session.pays_to_share(len(pairs) * seconds):
            began = time.monotonic()  # A first run may cost far more than later ones, as in JAX.
            yield from self.again(pairs[:1], kind_for)
            seconds, pairs = time.monotonic() - began, pairs[1:]
        worth_sharing = self.session.pays_to_share(len(pairs) * seconds)
        self.session.replay_seconds += len(pairs) * seconds
        parallel = worth_sharing or self.hash_sensitive or not self.can_fork
        width = self.session.workers.most if parallel and not self.serial else 1
        # Five calls for each worker, so that they finish at about the same time. Quick runs get
        # fewer, since each call looks at every file.
        calls = width * (1 if width == 1 or len(pairs) * seconds < _CHUNK_SECONDS else 5)
        size = min(_CHUNK_SECONDS / seconds, math.ceil(len(pairs) / calls))
        waiting = sorted(pairs[::-1] if together else pairs, key=kind_for)

        def next_call() -> Call[list[bytes]] | None:
            if not waiting:
                return None
            kind = kind_for(waiting[0])
            head = waiting[: max(1, int(size)) if self.can_fork else None if together else 1]
            chunk = [waiting.pop(0) for pair in head if kind_for(pair) == kind]
            return self._call(kind, chunk)

        for call, answer in self.session.workers.map(next_call, lambda: width, self.tick):
            chunk, *_, in_forks = call.arguments
            try:
                digests = answer.result()
            except RunFailure as failure:
                if not in_forks:
                    self.can_fork, self.session.forks_work = could_fork
                    who = f"In the replay, though not at first: {failure.who}".strip()
                    raise replace(failure, who=who) from None
                # Some libraries hang or crash in a fork, so these runs get new interpreters.
                self.can_fork = self.session.forks_work = False
                waiting[:0] = chunk
            else:
                self.runs += len(chunk)
                yield from zip(chunk, digests, strict=True)

    def call(
        self, function: Callable[..., T], *arguments: Any, kind: InterpreterKind | None = None
    ) -> T:
        """Make one experiment, by default in an interpreter that serves nothing else."""
        kind = kind or InterpreterKind(single_use=True)
        how = {"kind": kind, "local": self.serial, "limit": fork_time_limit(self.run_seconds)}
        return self.session.call(function, self.job, *arguments, **how)

    def change_between_loads(self, *, anew: bool = False) -> str | None:
        """What differs between two loads of the code, with the remedy. None if nothing does.

        It compares the two made at the start of the audit and, with `anew`, one made now.
        """
        first, loads = self.session.description, [self.session.second_load().result()]
        if anew:
            kind = REPLAY._replace(single_use=True)
            loads.append(self.session.call(describe, None, kind=kind, local=True))
        calls_sampler = self.kept_in is None  # An unseeded one has its samples kept instead.
        for role, values in first.loaded.items():
            if role != "sample" or calls_sampler:
                if any(load.loaded.get(role) != values for load in loads):
                    return (
                        f"A value that `{role}` uses changes each time the code is loaded. Draw "
                        "nothing at the top level without a fixed seed."
                    )
        if calls_sampler and any(load.drawn_at_load != first.drawn_at_load for load in loads):
            return "Loading the code draws without a fixed seed. Seed everything at the top level."
        return None

    def kind_for(self, pair: int) -> InterpreterKind:
        seeds = _HASH_SEEDS_FOR_SETS if self.hash_sensitive else 1
        return REPLAY._replace(hash_seed=REPLAY.hash_seed + pair % seeds)

    def _call(self, kind: InterpreterKind, chunk: list[int]) -> Call[list[bytes]]:
        return Call(
            second_runs,
            self.job,
            (chunk, self.imports, self.kept_in, self.can_fork),
            kind=kind._replace(single_use=kind.single_use or not self.can_fork),
            local=self.serial,
            limit=fork_time_limit(self.run_seconds) if self.can_fork else None,
        )
