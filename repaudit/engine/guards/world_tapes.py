"""A world that reads noise from a fixed table, a row for each call, beside some luck of its own.

Such a tape is read only as far as there are calls, unlike the means of many arms. The claim is
tested again with other rows of it at its start.
"""

import itertools
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.fixed_noise import centred_ranks, looks_like_noise
from repaudit.engine.guards.retest import SPOILT, may_certify, refutation
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import Samples, draw_apart
from repaudit.engine.process import heartbeat
from repaudit.engine.streams import SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.held_tables import OutsideTables, overwrite
from repaudit.engine.values.rows import fingerprint
from repaudit.record.parts import Finding, found

Array = NDArray[Any]
_FEWEST_CALLS, _RUNS, _MOST_OBJECTS = 20, 4, 10_000


class _Tapes(NamedTuple):
    marks: frozenset[bytes | None]
    head: int
    """How many rows a run may read, counting from 0 or 1."""


def guard(audit: Audit) -> list[Finding]:
    is_a_world = "environment" in audit.session.description.used
    if not is_a_world or not may_certify(audit):
        return []
    if not (tapes := audit.session.call(_suspects, audit.job, local=True)):
        return []
    audit.state.extra_runs += 1 + 2 * _RUNS
    if audit.session.call(_reads_further, audit.job, tapes, kind=SPOILT, local=True):
        return []
    if not (seen := refutation(audit, partial(_OtherHead, tapes=tapes), kind=SPOILT)):
        return []
    message = (
        "Every world holds the same table of noise, with a row for each call, so both runs of a "
        f"pair get the same luck from it. With other rows of it in each run, {seen}."
    )
    return [found("shared-luck", message)]


def _arrays(world: Any, least: int) -> list[Array]:
    """Each with its longest axis first."""
    return [
        np.moveaxis(part, int(np.argmax(part.shape)), 0)
        for part in itertools.islice(OutsideTables().reachable([world]), _MOST_OBJECTS)
        if type(part) is np.ndarray and part.dtype.kind in "biuf" and part.size
        if max(part.shape, default=0) >= least
    ]


def _suspects(subject: Subject) -> _Tapes | None:
    one, other = (
        {
            fingerprint(array): len(array)
            for array in _arrays(draw_apart(subject, subject.job.n, index), _FEWEST_CALLS)
            if looks_like_noise(centred_ranks(array.reshape(len(array), -1)[:, 0]))
        }
        for index in (0, 1)
    )
    if not (fixed := one.keys() & other.keys()):
        return None
    calls = sum(run_once(subject, 0, SECOND, replaying=True).sizes)
    heartbeat.rest()
    marks = frozenset(mark for mark in fixed if one[mark] >= calls - 1)
    return _Tapes(marks, calls + 1) if marks and calls >= _FEWEST_CALLS else None


def _reads_further(subject: Subject, tapes: _Tapes) -> bool:
    usual = [run_once(subject, pair, SECOND, replaying=True).digest for pair in range(_RUNS)]
    changed = [
        run_once(subject, pair, SECOND, _OtherTail(subject, pair, SECOND, tapes), True).digest
        for pair in range(_RUNS)
    ]
    heartbeat.rest()
    return changed != usual


class _OtherHead(Samples):
    _changed: ClassVar[list[tuple[Array, Array]]] = []
    """Tapes as they were, since the next world may hold the very same."""

    def __init__(self, subject: Subject, pair: int, side: int, tapes: _Tapes) -> None:
        super().__init__(subject, pair, side)
        self._tapes = tapes

    def _rows(self) -> slice:
        return slice(self._tapes.head)

    def _take(self, role: int, size: int, index: int) -> Any:
        while self._changed:
            overwrite(*self._changed.pop())
        world = super()._take(role, size, index)
        for tape in _arrays(world, _FEWEST_CALLS):
            if fingerprint(tape) in self._tapes.marks:
                # One stream for all, so that tapes of one length keep their rows together.
                rng = self._subject.streams(role, self._pair).branch("tape").generator()
                self._changed.append((tape, tape.copy()))
                overwrite(tape[self._rows()], rng.choice(tape, len(tape))[self._rows()])
        return world


class _OtherTail(_OtherHead):
    def _rows(self) -> slice:
        return slice(self._tapes.head, None)
