"""The search's two measurements, made in the workers and logged so that it can be resumed.

The search is a function of its seed and of what it has measured. So a checkpoint holds only the
measurements, and a resumed search runs again from its start, reading them back.
"""

import math
import struct
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from repaudit.commands.hunt.spaces import Case
from repaudit.engine.job import Job, Reply, RunFailure
from repaudit.engine.pairs.pair import RunMode, run_pairs
from repaudit.engine.pairs.run import run_once
from repaudit.engine.scoring.claims import inaccuracy
from repaudit.engine.scoring.state import changed_file
from repaudit.engine.streams import FIRST
from repaudit.engine.subject.contract import Subject, prepare
from repaudit.engine.subject.inventory import take_inventory
from repaudit.engine.workers.dispatch import Call
from repaudit.engine.workers.session import Session
from repaudit.limits import SMALLEST_CLAIM
from repaudit.record.parts import MEAN_STEPS, Rule
from repaudit.record.progress import PairOutcome, Sign

_ENTRY = struct.Struct("<I")
"""A measurement in the log, which checkpoints store: the label of an output, or a pair's outcome.

An outcome has its disagreements in bits 0 to 7, its signs from bit 8, and then its misses.
A search for a high mean loss has that in bits 0 to 7. One against a list has a byte of each
output's digest, there and from bit 24.
"""
_MISSES_FROM_BIT = 27
_REQUEST_SECONDS = 0.5  # A choice: long beside a request's overhead, and short beside a checkpoint.


class Target(NamedTuple):
    """The bound that one search tries to break: rho, or with `for_misses` the delta of accuracy."""

    bound: float
    for_misses: bool


@dataclass(eq=False)
class Candidate:
    """A distribution, and the search's pairs on it so far."""

    case: Case
    seed: str
    target: Target
    pairs: int = 0
    failing: float = 0.0
    silent: int = 0
    """Pairs in which both runs returned None or NaN."""
    repeats_samples: bool = False
    on_boundary: bool = False
    outputs: Counter[int] = field(default_factory=Counter)
    """Against a list: how often each label came up."""

    @property
    def rate(self) -> float:
        return self.failing / self.pairs if self.pairs else 0.0

    @property
    def evidence(self) -> float:
        """The log likelihood ratio of its own rate to the claim, negative below the claim."""
        rate, bound = self.rate, self.target.bound
        sides = ((rate, bound), (1 - rate, 1 - bound))
        ratio = self.pairs * sum(p * math.log(p / claimed) for p, claimed in sides if p)
        return ratio if rate > bound else -ratio


class BudgetSpent(Exception):
    """The next measurement would take more runs than the search has left."""


class FailedAt(Exception):
    """A run went wrong. `job` says on which distribution."""

    def __init__(self, job: Job, failure: RunFailure) -> None:
        super().__init__(failure.message)
        self.job, self.failure = job, failure


@contextmanager
def failing_at(job: Job) -> Iterator[None]:
    try:
        yield
    except RunFailure as failure:
        raise FailedAt(job, failure) from None


@dataclass
class _Measured(Reply):
    entries: list[int] = field(default_factory=list)
    failure: RunFailure | None = None
    files: dict[str, str] = field(default_factory=dict)


def _entry(subject: Subject, target: Target, outcome: PairOutcome) -> int:
    claim, signs = subject.accuracy, outcome.signs << 8
    if not target.for_misses and subject.job.list_size:
        return outcome.first[0] | signs | outcome.second[0] << 24
    if not target.for_misses:
        return outcome.differing | signs
    if claim is None or claim.within is None:
        return signs | outcome.missed << _MISSES_FROM_BIT
    # Each case may have its own bound, so the loss is scaled to put that at the target's.
    scale = target.bound / max(claim._bound or 0, SMALLEST_CLAIM)
    return min(MEAN_STEPS, round(outcome.missed * scale)) | signs


def _pairs(subject: Subject, target: Target, start: int, stop: int) -> _Measured:
    reply = _Measured()
    while start < stop and reply.failure is None:
        batch = run_pairs(subject, start, stop, RunMode())
        reply.entries += [_entry(subject, target, each) for each in batch.outcomes]
        reply.failure, start = batch.failure, start + len(batch.outcomes)
    reply.files = take_inventory(subject.source).files
    return reply


def _label_of_output(subject: Subject, beside: Job | None) -> _Measured:
    run = run_once(subject, 0, FIRST)
    if beside is not None:
        other = run_once(prepare(subject.source, beside), 0, FIRST)
        if subject.agree(other.outputs[0], run.outputs[0]):
            return _Measured([0])
    return _Measured([_ENTRY.unpack_from(run.outputs[0].digest)[0] | 1])


class Measurer:
    """Raises BudgetSpent rather than pass `limit` runs, and FailedAt when a run goes wrong."""

    def __init__(
        self, session: Session, job: Job, rule: Rule, log: bytes, tick: Callable[[], None]
    ) -> None:
        self._session, self._job, self._rule, self._tick = session, job, rule, tick
        self.log, self._read = bytearray(log), 0
        self.runs = self.limit = 0
        self.serial = True
        self.files: dict[str, str] = {}
        self._waited, self._entries_made = 0.0, 0

    @property
    def is_catching_up(self) -> bool:
        return self._read < len(self.log)

    def job_for(self, case: Case, seed: str) -> Job:
        return replace(self._job, parameters={**self._job.parameters, **case}, seed=seed)

    def label_outputs(self, runs: Iterable[tuple[Case, Case | None, str]]) -> list[int]:
        """Given each run's case, a case beside it and a seed, a label that equal outputs share.

        Under --tolerance or --churn it is 0 for an output that agrees with the one beside it.
        """
        is_loose, calls = self._job.tolerance or self._job.churn, []
        for case, beside, seed in runs:
            other = self.job_for(beside, seed) if beside and is_loose else None
            calls.append(self._call(_label_of_output, case, seed, other))
        costs = [1 + (call.arguments[0] is not None) for call in calls]
        if self.runs + sum(costs) > self.limit:
            raise BudgetSpent
        labels = []
        for cost, label in zip(costs, self._entries(calls[self._logged :]), strict=False):
            self.runs += cost
            labels.append(label)
        return labels

    def measure(self, wanted: Sequence[tuple[Candidate, int]]) -> None:
        """Give each candidate so many more pairs, in order, for as long as the budget lasts."""
        order = [candidate for candidate, pairs in wanted for _ in range(pairs)]
        affordable = order[: max(0, self.limit - self.runs) // 2]
        entries = self._entries(self._batches(affordable))
        for candidate, entry in zip(affordable, entries, strict=False):
            self.runs += 2
            candidate.pairs += 1
            self._add_score(candidate, entry)
            candidate.silent += bool(entry >> 8 & Sign.NO_OUTPUT)
            candidate.repeats_samples |= bool(entry >> 8 & Sign.SAME_SAMPLE)
        if len(affordable) < len(order):
            raise BudgetSpent

    def _add_score(self, candidate: Candidate, entry: int) -> None:
        claim, size = self._job.accuracy, self._job.list_size
        if claim is not None and candidate.target.for_misses:
            count = entry & 0xFF if claim.within else entry >> _MISSES_FROM_BIT
            candidate.failing += count / inaccuracy(claim, self._rule).out_of
        elif size is None:
            candidate.failing += (entry & 0xFF) / self._rule.repeats
        else:
            candidate.outputs.update((entry & 0xFF, entry >> 24))
            listed = sum(runs for _, runs in candidate.outputs.most_common(size))
            candidate.failing = candidate.pairs - listed / 2

    @property
    def _logged(self) -> int:
        return (len(self.log) - self._read) // _ENTRY.size

    def _call(
        self, function: Callable[..., _Measured], case: Case, seed: str, *arguments: object
    ) -> Call[_Measured]:
        return Call(function, self.job_for(case, seed), arguments, local=self.serial)

    def _batches(self, order: list[Candidate]) -> list[Call[_Measured]]:
        """Requests for the pairs that the log does not have. Their size changes no outcome."""
        size = int(_REQUEST_SECONDS * self._entries_made / self._waited) if self._waited else 1
        size, calls = max(1, min(size, math.ceil(len(order) / self._width()))), []
        for candidate, unlogged in groupby(order[self._logged :]):
            stop = candidate.pairs + order.count(candidate)
            for start in range(stop - len(list(unlogged)), stop, size):
                span = start, min(start + size, stop)
                calls.append(
                    self._call(_pairs, candidate.case, candidate.seed, candidate.target, *span)
                )
        return calls

    def _width(self) -> int:
        """How many workers to use: one, until the search has run long enough to repay start-ups."""
        workers = self._session.workers
        pays = self._waited > 8 * self._session.start_up_seconds
        shares = not self.serial and (pays or workers.jobs or not workers.is_local)
        return workers.most if shares else 1

    def _entries(self, calls: list[Call[_Measured]]) -> Iterator[int]:
        """What the log still holds, and then the answers to these calls, in their order."""
        yield from self._unread()
        answers = self._session.workers.map_in_order(calls, self._width, self._tick)
        for call in calls:
            began = time.monotonic()
            try:
                reply = next(answers).result()
            except RunFailure as failure:
                reply = _Measured(failure=failure)
            self._waited += time.monotonic() - began
            self.log += b"".join(map(_ENTRY.pack, reply.entries))
            self._entries_made += len(reply.entries)
            for name, digest in reply.files.items():
                if self.files.setdefault(name, digest) != digest:
                    raise FailedAt(call.job or self._job, changed_file(name))
            yield from self._unread()
            if reply.failure is not None:
                raise FailedAt(call.job or self._job, reply.failure)
        self._tick()

    def _unread(self) -> Iterator[int]:
        while self._read < len(self.log):
            self._read += _ENTRY.size
            yield _ENTRY.unpack_from(self.log, self._read - _ENTRY.size)[0]
