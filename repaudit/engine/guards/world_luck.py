"""A sample that draws as it is used, such as a bandit, must not get its luck from r.

Both runs of an extra pair are followed into the sample's code. A generator that draws there, and
has one origin in both, gives them the same luck. A run with another r then says whether r is why.
"""

import contextlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.world_trace import Call, Parts, Trace, Tracer
from repaudit.engine.guards.world_twins import Twins, settings_of
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import Samples, draw_apart
from repaudit.engine.process import heartbeat
from repaudit.engine.streams import FIRST, PROBES, SECOND, SHARED
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.columns import Column
from repaudit.engine.values.design import is_grid, is_identical, is_tied
from repaudit.engine.values.held_tables import as_numbers, long_tables
from repaudit.engine.values.rows import fingerprint, longest, parts_of
from repaudit.findings import FIXED_LUCK
from repaudit.record.parts import Finding, found

_PAIR = 2**40
"""Beyond any audit's own pairs, so that these runs leave nothing that those would find."""
_FEWEST_ROWS = _WORLDS_COMPARED = 20
_GRAVE_SHARE = 0.5
_SAME_LUCK = "so both runs of a pair get the same luck"
_USE_ENVIRONMENT = "Or rename `sample` to `environment`, whose luck is kept apart from r."


def guard(audit: Audit) -> list[Finding]:
    if audit.session.source.table is not None:
        return []
    size = audit.first_pair.largest_draw or audit.job.n
    findings, runs = audit.session.call(check_luck, audit.job, size, local=audit.serial)
    audit.state.extra_runs += runs
    return findings


def check_luck(subject: Subject, size: int) -> tuple[list[Finding], int]:
    """The findings, and the number of runs that they took."""
    parts = Parts()
    parts.adopt(draw_apart(subject, size, 0))
    if parts.bound_to and not subject.interacts:
        return [_from_a_global(subject, "The sample", parts.bound_to)], 0
    experiment = _Experiment(subject)
    findings = list(experiment.findings()) if parts or subject.interacts else []
    return findings, experiment.runs


@dataclass
class _Followed:
    trace: Trace
    mark: bytes | None
    """The sample's fingerprint before the run."""
    stored: list[Any]
    """Its arrays or lists, if they are long enough to be the data."""
    seeded_through: str | None
    calls: int
    is_untouched: bool
    """The algorithm neither called its world, nor drew from a generator that it holds."""


class _Following(Samples):
    def __init__(self, subject: Subject, pair: int, side: int) -> None:
        super().__init__(subject, pair, side)
        self.tracer = Tracer(subject.streams(SHARED, pair).integer())
        self.mark: bytes | None = None
        self.stored: list[Any] = []
        self.points: Any = None

    def restart(self) -> None:
        super().restart()
        self.tracer.restart()

    def data(self) -> Any:
        given = super().data()
        self.tracer.world = self.world
        return given

    def _take(self, role: int, size: int, index: int) -> Any:
        points = super()._take(role, size, index)
        if role != PROBES:
            self.points = points
            self.tracer.trace.parts.adopt(points)
            self.tracer.trace.twins = Twins(points) if self._subject.interacts else None
            self.mark, parts = fingerprint(points), parts_of(points, size)
            self.stored = parts if longest(parts) >= max(_FEWEST_ROWS, size / 4) else []
        return points


class _Experiment:
    def __init__(self, subject: Subject) -> None:
        self._subject, self.runs = subject, 0

    def findings(self) -> Iterator[Finding]:
        subject, first = self._subject, self._follow(_PAIR, FIRST)
        one = first.trace
        if one.from_r is not None:
            yield _from_a_global(subject, f"`{one.from_r[0]}`", one.from_r[1])
            return
        if not (one.origins or one.seeds or subject.interacts):
            return
        second = self._follow(_PAIR, SECOND)
        marks = one.seeds | one.origins
        shared = marks.keys() & (second.trace.seeds | second.trace.origins).keys()
        has_own_luck = bool(one.origins.keys() - shared)
        finding = None
        if shared:
            other = self._follow(_PAIR + 1, FIRST).trace
            fixed = shared & (other.seeds | other.origins).keys()
            from_r = _calls_with(marks, shared - fixed)
            finding = self._shared(
                first, second, from_r, _calls_with(one.origins, fixed), has_own_luck
            )
        if finding is None and subject.interacts and not has_own_luck:
            finding = _without_luck(subject, first, second) or _reordered(subject, first.calls)
        if (finding is None or has_own_luck) and one.twins and one.twins.found:
            seen = f"The algorithm builds a second `{one.twins.found}` like its environment."
            finding = _of_its_own(seen)
        if finding is not None:
            yield finding
        elif first.seeded_through is not None:
            seen = (
                f"The algorithm passes a seed to `{first.seeded_through}`. The audit mixed it with "
                "each world's own, so the two runs of a pair had independent luck."
            )
            yield found("seeded-world", seen)

    def _follow(self, pair: int, side: int) -> _Followed:
        samples = _Following(self._subject, pair, side)
        self.runs += 1
        # If the run fails it has still shown what it did, and the pairs will report that kind.
        with samples.tracer.following(), contextlib.suppress(RunFailure):
            run_once(self._subject, pair, side, samples, replaying=True)
        heartbeat.rest()
        world = samples.world
        seeded, calls = (world.seeded_through, world.calls) if world else (None, 0)
        untouched = bool(world) and not calls and fingerprint(samples.points) == samples.mark
        trace = samples.tracer.trace
        return _Followed(trace, samples.mark, samples.stored, seeded, calls, untouched)

    def _shared(
        self,
        first: _Followed,
        second: _Followed,
        from_r: list[Call],
        fixed: list[Call],
        has_own_luck: bool,
    ) -> Finding | None:
        if not (calls := from_r or fixed):
            return None
        how = "that the algorithm seeds from r" if from_r else "with a fixed seed"
        seen = f"`{calls[0].name}` uses a generator {how}, {_SAME_LUCK} from it."
        if first.stored and fingerprint(first.stored) != fingerprint(second.stored):
            # A data set may be shuffled, split or batched from r. That makes no new data.
            answers = [call.answer for call in calls]
            if not _has_new_numbers(answers, first.stored, in_arrays=False):
                if from_r and _has_new_numbers(answers, first.stored, in_arrays=True):
                    doubt = "That is sound only if its answer is made from rows drawn before."
                    return Finding("shared-luck", "warning", f"{seen} {doubt}")
                return None
        if not from_r and has_own_luck:
            return Finding("shared-luck", "warning", f"{seen} {FIXED_LUCK}")
        finding = found("shared-luck", seen)
        return _with_advice(self._subject, finding) if from_r else finding


def _calls_with(marks: dict[Hashable, list[Call]], chosen: Iterable[Hashable]) -> list[Call]:
    wanted = set(chosen)
    return [call for mark, calls in marks.items() if mark in wanted for call in calls]


def _has_new_numbers(answers: list[Any], stored: list[Any], *, in_arrays: bool) -> bool:
    """Whether the answers hold real numbers, or single integers, that the sample does not store."""
    known = [array.ravel() for part in stored if (array := as_numbers(part)) is not None]
    items = [item for each in answers for item in (each if type(each) is tuple else [each])]
    for array in map(as_numbers, items):
        if array is None or (array.ndim and not (in_arrays and array.dtype.kind in "fb")):
            continue
        if known and not np.isin(array.ravel()[:100], np.concatenate(known)).all():
            return True
    return False


def _without_luck(subject: Subject, first: _Followed, second: _Followed) -> Finding | None:
    """Two worlds that draw nothing that we can see, and give the same answers."""
    one, other = first.trace, second.trace
    is_same = first.mark == second.mark and _never_varies(subject, fingerprint)
    if not (first.calls or second.calls):
        is_unused = first.is_untouched and one.twins and one.twins.settings is not None
        if is_same or (is_unused and _never_varies(subject, settings_of)):
            return _of_its_own("The algorithm never calls the world that `environment` gives it.")
    answers = [fingerprint(call.answer) for call in one.calls]
    if not answers or answers != [fingerprint(call.answer) for call in other.calls]:
        return None
    if one.made and one.made == other.made:
        seen = f"`{one.made[0][0]}` makes a generator from a fixed seed, or from r, {_SAME_LUCK}."
        return found("shared-luck", seen)
    seen = "`environment` built the same world for both runs of a pair, and it answered both alike."
    if not is_same:
        if len(answers) - max(Counter(answers).values()) < _FEWEST_ROWS:
            return None  # Answers that hardly vary may agree by chance.
        seen = f"Two worlds that were built apart answered {len(answers)} calls alike."
    elif one.parts.longest >= max(_FEWEST_ROWS, subject.job.n) or _looks_up(subject, one.calls):
        return found("shared-luck", f"{seen} It holds a table that is the same every time.")
    if any(call.large_integers for call in one.calls):
        return found("shared-luck", f"{seen} The algorithm passes it what looks like a seed.")
    message = f"{seen} That is fine only if it is meant to be deterministic."
    return Finding("shared-luck", "warning", message)


def _reordered(subject: Subject, calls: int) -> Finding | None:
    """Worlds that draw only the order of one table of measurements, and use most of it."""
    one, other = (
        [Column(table.ravel()) for table in long_tables(world, _FEWEST_ROWS, Parts())]
        for world in (draw_apart(subject, subject.job.n, index) for index in (0, 1))
    )
    for both in map(list, zip(one, other, strict=False)):
        is_measured = both[0].is_fine and not (both[0].is_whole or is_grid(both[0]))
        is_used = calls >= _GRAVE_SHARE * len(both[0])
        if is_measured and is_used and is_tied(both) and not is_identical(both):
            seen = (
                f"Two worlds hold the same {len(both[0]):,} numbers in another order, and draw "
                f"nothing as they are used, {_SAME_LUCK}."
            )
            return found("shared-luck", seen)
    return None


def _looks_up(subject: Subject, calls: list[Call]) -> bool:
    """Whether the world's answers vary, and come from a long table that its code names."""
    size = subject.job.n
    tables = long_tables(draw_apart(subject, size, 0), max(_FEWEST_ROWS, size))
    answers = [call.answer for call in calls]
    commonest = max(Counter(map(fingerprint, answers)).values())
    varies = len(answers) - commonest >= _FEWEST_ROWS
    return bool(tables) and varies and not _has_new_numbers(answers[:100], tables, in_arrays=True)


def _never_varies(subject: Subject, aspect: Callable[[Any], Any]) -> bool:
    """Two worlds with few or rare outcomes are often equal by chance."""
    worlds = (aspect(draw_apart(subject, subject.job.n, k)) for k in range(_WORLDS_COMPARED))
    first = next(worlds)
    return all(each == first for each in worlds)


def _of_its_own(seen: str) -> Finding:
    message = (
        f"{seen} What it builds or simulates for itself draws from r, {_SAME_LUCK}. Take all the "
        "data from the world that is passed in."
    )
    return Finding("shared-luck", "error", message)


def _from_a_global(subject: Subject, who: str, generator: str) -> Finding:
    finding = found(
        "shared-luck",
        f"{who} draws from the global generator of {generator} while the algorithm runs. It is "
        f"then seeded from r, {_SAME_LUCK}.",
    )
    return _with_advice(subject, finding)


def _with_advice(subject: Subject, finding: Finding) -> Finding:
    advice = "" if subject.interacts else f" {_USE_ENVIRONMENT}"
    return Finding(finding.name, finding.level, finding.message + advice)
