"""The check `luck`: does a world's luck come from the sample, and not from r?

A world is a sample that draws as it is used. In the runs of this check, every source of luck that
it can reach gets a state of that run's own. That changes nothing in law for a world whose luck was
its own already. One pair shows whether any source was shared. If so, the claim must hold on such
runs too.

With a list each run has its own r. Luck that comes from r is then no fault, and only fixed luck is.
"""

import sys
from collections.abc import Hashable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from repaudit.engine.guards.contract import (
    DECLARED,
    NOT_APPLICABLE,
    NOT_NEEDED,
    PASSED,
    Audit,
    Checked,
    judged,
    not_made,
)
from repaudit.engine.guards.second_pairs import refused, second_test
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import for_side, run_once
from repaudit.engine.pairs.samples import Samples, draw_apart
from repaudit.engine.process import heartbeat
from repaudit.engine.streams import FIRST, PROBES, SECOND, Stream
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.rows import fingerprint
from repaudit.engine.worlds.following import Follower, settings_of
from repaudit.engine.worlds.fresh_luck import FreshLuck
from repaudit.record.parts import Finding
from repaudit.record.progress import Sign

_PAIR = 2**40
"""Beyond any audit's own pairs, so that nothing that those left behind serves these runs."""
_BEYOND_CHANCE = 20
"""So many fair coins agree once in a million. It is how many worlds are compared."""
_WAYS_ON = (
    "Make all the world's draws from the `rng` that it is built with. If that luck is meant to be "
    "fixed, and is not r, write `independent_rows = False`."
)
_HOLDS_A_GLOBAL = (
    "The sample holds a method of a global generator. That is r while the algorithm runs, so both "
    "runs of a pair get the same luck. Draw from `rng`, or rename `sample` to `environment`."
)
_NEVER_CALLED = (
    "The algorithm never calls the world that `environment` gives it, and all worlds are built "
    "alike. Whatever it simulates for itself draws from r. Take the data from that world."
)


@dataclass
class _Shared:
    """What the two runs of a pair had in common."""

    sources: list[str] = field(default_factory=list)
    """Those that a second test can make fresh, in words."""
    beyond_a_test: str | None = None
    """Shared luck that a second test cannot make fresh, or need not, in words."""
    is_declared: bool = False
    """The author allows fixed luck, and none of this comes from r."""
    has_no_luck: bool = False
    runs: int = 0


def check(audit: Audit) -> Checked:
    if audit.session.source.table is not None:
        return NOT_APPLICABLE
    if audit.state.record._bounds and not audit.claim_stands:
        return NOT_NEEDED
    shared = audit.session.call(_compare, audit.job, audit.size, local=audit.serial)
    if shared is None:
        return NOT_APPLICABLE
    audit.state.extra_runs += shared.runs
    if shared.is_declared:
        return DECLARED
    if shared.beyond_a_test:
        return judged([Finding("shared-luck", "error", shared.beyond_a_test)])
    if shared.sources:
        return _with_fresh_luck(audit, shared)
    if shared.has_no_luck:
        seen = "Two worlds drew nothing, and gave the same answers."
        message = f"{seen} That is fine only if the world is meant to be deterministic."
        return judged([Finding("shared-luck", "warning", message)])
    return PASSED


def _with_fresh_luck(audit: Audit, shared: _Shared) -> Checked:
    """An audit that claims nothing is held to the upper end of its interval."""
    record = audit.state.record
    if not record._bounds:
        if (high := audit.state.result([]).high) is None or high >= 1:
            return NOT_NEEDED
        record = record._with(rho=high)
    test = second_test(audit, _Fresh, record)
    seen = f"Both runs of a pair get the same luck from {' and '.join(shared.sources)}."
    again = f"{seen} When each run had luck of its own, {test}"
    if test.decision is None:
        return not_made(f"{again}, which decides nothing.", _WAYS_ON)
    if test.decision == "refuted":
        return judged([Finding("shared-luck", "error", f"{again}. {_WAYS_ON}")])
    # It is usual to shuffle or batch a data set from r, and unusual to steer an environment so.
    warning = Finding("shared-luck", "warning", f"{again}, so the result does not rest on that.")
    return judged([warning] * ("environment" in audit.session.description.used))


class _Fresh(Samples):
    """The samples of a run whose world has fresh luck. Afterwards it holds what that run showed."""

    def __init__(self, subject: Subject, pair: int, side: int) -> None:
        super().__init__(subject, pair, side)
        self._stream = subject.streams(side, pair).branch("fresh luck")
        self.restart()

    def restart(self) -> None:
        super().restart()
        self.luck = FreshLuck(self._stream)
        self.follower = Follower(self.luck)
        self.answers: list[bytes] = []
        self.drew: dict[Hashable, str] = {}

    def _take(self, role: int, size: int, index: int) -> Any:
        points = super()._take(role, size, index)
        if role != PROBES:
            self.follower.take(points, self._subject.interacts)
        return points

    def fit(self, data: Any, r: Stream) -> Any:
        if self.world is not None:
            self.world.on_call, self.luck.gate = self._note_call, self.world
        with ExitStack() as undo:
            undo.callback(lambda: self.drew.update(self.luck.finish()))
            undo.callback(sys.settrace, sys.gettrace())
            sys.settrace(tracer := self.follower.on_call)
            result = super().fit(data, r)
            if sys.gettrace() is not tracer:
                raise RunFailure("guard-failed", "A run turned Python's tracing off. Leave it on.")
        return result

    @property
    def has_luck(self) -> bool:
        """Whether the environment drew from any generator as it was used."""
        return bool(self.drew or (self.world and self.world.signs & Sign.WORLD_USES_GLOBALS))

    def _note_call(self, name: str, arguments: list[Any], answer: Any) -> None:
        tracer = sys.gettrace()
        sys.settrace(None)  # Our own work would take several times as long under it.
        self.luck.note_arguments(name, arguments)
        self.answers.append(fingerprint(answer) or b"")
        sys.settrace(tracer)


def _compare(subject: Subject, size: int) -> _Shared | None:
    """What the runs of a pair share. None if the sample has nothing that could draw."""
    follower = Follower(luck := FreshLuck(subject.streams(FIRST, _PAIR)))
    follower.take(draw_apart(subject, size, 0), subject.interacts)
    luck.finish()
    if not (subject.interacts or follower):
        return None
    shared = _Shared()
    one = _run(subject, shared, _PAIR, FIRST)
    other = _run(subject, shared, _PAIR, SECOND) if subject.interacts or one.drew else one
    common = one.drew.keys() & other.drew.keys()
    shared.sources = sorted({one.drew[origin] for origin in common})
    shares_r = subject.job.list_size is None
    if shares_r and one.luck.holds_a_global and not subject.interacts:
        shared.beyond_a_test = _HOLDS_A_GLOBAL
    elif shares_r and one.luck.globals.drew():
        shared.sources.append("a global generator, which is r while the algorithm runs")
    elif not subject.job.independent_rows and (common or one.answers):
        third = _run(subject, shared, _PAIR + 1, FIRST)  # Under another r.
        shared.is_declared = common <= third.drew.keys() and (
            one.luck.unseen == third.luck.unseen or one.answers != other.answers
        )
    has_luck = one.has_luck or other.has_luck or one.luck.globals.drew()
    if subject.interacts and not (shared.is_declared or has_luck):
        _without_luck(subject, shared, one, other)
    return shared


def _run(subject: Subject, shared: _Shared, pair: int, side: int) -> _Fresh:
    samples = _Fresh(subject := for_side(subject, side), pair, side)
    shared.runs += 1
    try:
        run_once(subject, pair, side, samples, replaying=True)
    except RunFailure as failure:
        raise refused(failure) from None
    heartbeat.rest()
    return samples


def _without_luck(subject: Subject, shared: _Shared, one: _Fresh, other: _Fresh) -> None:
    """Worlds that drew from nothing that we can see. They may have drawn as they were built."""
    if one.answers != other.answers:
        return
    if one.luck.unseen and one.luck.unseen == other.luck.unseen:
        shared.beyond_a_test = (
            f"Two worlds gave the same answers, and `{one.luck.unseen[0][0]}` had the same seed "
            f"in both. {_WAYS_ON}"
        )
        return
    worlds = (settings_of(draw_apart(subject, subject.job.n, k)) for k in range(_BEYOND_CHANCE))
    first = next(worlds)
    shared.has_no_luck = all(each == first for each in worlds)
    if shared.has_no_luck and not one.answers and subject.job.list_size is None:
        shared.beyond_a_test = _NEVER_CALLED
