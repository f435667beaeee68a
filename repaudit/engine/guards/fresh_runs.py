"""Making second runs again in processes that have run nothing else."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from repaudit.engine.job import Job, RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import samples_to_replay
from repaudit.engine.process import heartbeat, mirror
from repaudit.engine.process.forking import forked
from repaudit.engine.process.mirror import View
from repaudit.engine.scoring.state import DIGEST_KEPT
from repaudit.engine.streams import SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.description import get_ready
from repaudit.engine.subject.inventory import import_libraries
from repaudit.engine.workers.dispatch import Call, Tick
from repaudit.engine.workers.pool import InterpreterKind
from repaudit.engine.workers.session import REPLAY, Session
from repaudit.record.parts import Finding, found

KindFor = Callable[[int], InterpreterKind]

_HASH_SEEDS_FOR_SETS = 8
_FORK_SECONDS = 0.005
_CHUNK_SECONDS = 0.5


def second_runs(
    subject: Subject, pairs: list[int], imports: list[str], kept_in: Path | None, fork: bool
) -> list[bytes]:
    """The start of the digest of the second run of each pair, made again."""
    import_libraries(imports)

    def again(pair: int) -> bytes:
        if mirror.current is not None:
            mirror.current.clear()
        samples = samples_to_replay(subject, pair, kept_in)
        return run_once(subject, pair, SECOND, samples, replaying=True).digest[:DIGEST_KEPT]

    if not fork:
        return [again(pair) for pair in pairs]
    digests = [forked(lambda pair=pair: again(pair), pair) for pair in pairs]  # type: ignore[misc]
    heartbeat.rest()
    return digests


def fork_time_limit(run_seconds: float | None) -> float:
    """A fork can deadlock, so it gets a generous limit even when the user sets none."""
    return 600 if run_seconds is None else 30 + 20 * run_seconds


@dataclass(kw_only=True)
class Replayer:
    """Makes each run in a fork of a fresh interpreter, or else in an interpreter of its own."""

    session: Session
    job: Job
    expected: Mapping[int, bytes]
    """The start of the second output's digest, for each pair that may be replayed."""
    imports: list[str]
    kept_in: Path | None
    run_seconds: float | None
    serial: bool
    hash_sensitive: bool
    tick: Tick
    runs: int = 0
    can_fork: bool = False
    view: View | None = None
    """The files to hide from the runs."""
    holds_files: bool = False
    """The code opens files for update as it is loaded, so forks of one load share them."""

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
        backwards there, so that each has another past than it had at first.
        """
        kind_for = kind_for or self.kind_for
        could_fork = self.can_fork, self.session.forks_work
        seconds = (self.run_seconds or _CHUNK_SECONDS) + _FORK_SECONDS
        worth_sharing = len(pairs) * seconds > 2 * self.session.start_up_seconds
        parallel = worth_sharing or self.hash_sensitive or not self.can_fork
        width = self.session.workers.most if parallel and not self.serial else 1
        # Small enough that those who share the work finish together.
        size = min(_CHUNK_SECONDS / seconds, len(pairs) / (1 if width == 1 else 5 * width))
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
                # Some libraries hang or crash in a fork. That is no fault of the algorithm.
                self.can_fork = self.session.forks_work = False
                waiting[:0] = chunk
            else:
                self.runs += len(chunk)
                yield from zip(chunk, digests, strict=True)

    def kind_for(self, pair: int) -> InterpreterKind:
        seeds = _HASH_SEEDS_FOR_SETS if self.hash_sensitive else 1
        return REPLAY._replace(hash_seed=REPLAY.hash_seed + pair % seeds)

    def _call(self, kind: InterpreterKind, chunk: list[int]) -> Call[list[bytes]]:
        return Call(
            second_runs,
            self.job,
            (chunk, self.imports, self.kept_in, self.can_fork),
            kind=kind._replace(single_use=kind.single_use or not self.can_fork, view=self.view),
            local=self.serial,
            limit=fork_time_limit(self.run_seconds) if self.can_fork else None,
        )


def remembers(seen: str) -> Finding:
    return found(
        "carried-state",
        f"{seen}. The code remembers earlier runs, through a cache, a warm start or a "
        "generator of its own, and that hides disagreement.",
    )
