"""The search of a calibration: pairs of fits, which are saved as they come and can be resumed.

Its outcome does not depend on how many workers there are.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np
from msgspec import convert, structs, to_builtins

from repaudit.commands.calibrate import fits
from repaudit.commands.calibrate.rows import pilots_share
from repaudit.engine.audit.checkpoints import Checkpointer, uninterrupted
from repaudit.engine.audit.plan import Plan, plan_audit
from repaudit.engine.audit.progress import Meter
from repaudit.engine.audit.resuming import changes, require_same
from repaudit.engine.guards.sampler import check_sampler, is_seeded, seconds_until
from repaudit.engine.job import RunFailure
from repaudit.engine.process.failures import place
from repaudit.engine.scoring.state import AuditState
from repaudit.engine.streams import STUDY
from repaudit.engine.workers.dispatch import Call, TimeUp
from repaudit.grids import Decision, Grid
from repaudit.grids.frozen import Frozen
from repaudit.grids.linear import Array
from repaudit.record.calibration import Calibration
from repaudit.record.kinds import CalibrationRecord
from repaudit.record.parts import Finding
from repaudit.studies.options import OpenStudy

T = TypeVar("T")

ANCHORS = 4  # Further fits, around which the loss is explored. A choice, to keep the pilot cheap.
_BATCH_SECONDS = 0.1  # A choice: long beside a request's overhead, and short for progress.
_LOSSES_AT_ONCE = 96  # in one request, for the same reasons


class Pilot:
    """The pilot's fits so far. `plan` is that of the audit which will follow."""

    def __init__(
        self, study: OpenStudy, plan: Plan, size: int, data: Any, decision: Decision | None
    ) -> None:
        self.session, self.size, self.decision = study.session, size, decision
        self._job, self._units, self._marks = pilots_share(self.session, plan.job, data)
        self._trial_runs = plan.trial_runs
        if self._units is not None:
            plan = plan_audit(self.session, replace(study.request, reserved=self._units))
            self._trial_runs += plan.trial_runs
        self.plan, self.stream = plan, fits.PilotStreams(plan.record.seed)(STUDY)
        kept = Calibration(pilot_pairs=size)
        if (previous := study.record_file.resumed(CalibrationRecord)) is not None:
            require_same(changes(self.session, previous, plan.record))
            kept = previous.calibration
        self._pairs, self._first_fits = dict(kept.pilot or {}), dict(kept.pilot_firsts or {})
        self.layout = _layout_in(kept)
        self._anchors: list[fits.Anchor] = []
        self._serial = self.session.in_place
        self._seconds_per_pair: float | None = None
        self._meter = Meter(study.show)
        self._checkpointer = Checkpointer(self._unfinished, study.record_file.checkpoint)

    def run(self, freeze: Callable[[Self], CalibrationRecord]) -> CalibrationRecord:
        """What `freeze` makes of the finished pilot, or else a record of why it stopped."""
        try:
            with self._checkpointer.saving_on_interrupt():
                if self.plan.outline.takes_n and not self._pairs:
                    self._check_sampler()
                with suppress(TimeUp):  # The pilot's pairs are kept. A design begins anew.
                    self._collect_pairs()
                    self._checkpointer.tick(len(self._pairs), soon=True)
                    return freeze(self)
                return self._unfinished()
        except RunFailure as failure:
            if failure.who == place(None):
                failure.who = "A run of the pilot"
            result = self._unfinished(failure.finding)
            result._unsaved.printed = failure.printed
            return result

    def fit_anchors(self) -> list[fits.Anchor]:
        assert self.layout is not None
        frozen = self.layout.frozen
        calls = [self._call(fits.fit_anchor, self.size + k, frozen) for k in range(ANCHORS)]
        self._anchors = self._each(calls)
        for anchor in self._anchors:
            fits.require_shape(anchor.numbers.shape, self.layout.shape)
        return self._anchors

    def record_of(
        self, grid: Grid | Decision, loss: float | None, **figures: Any
    ) -> CalibrationRecord:
        """A record with the grid, the unrounded loss and these figures of its `calibration`."""
        record = self.plan.record
        grid = structs.replace(grid, n=record.n, rho=record.rho, pilot_rows=self._marks)
        section = self._section(2 * self.size + len(self._anchors), grid=grid._fields(), **figures)
        return record._as(CalibrationRecord, calibration=section, loss_unrounded=loss)

    def _unfinished(self, *findings: Finding) -> CalibrationRecord:
        section = self._section(
            2 * len(self._pairs),
            pilot=dict(self._pairs),
            pilot_firsts=dict(self._first_fits),
            pilot_shape=self.layout.shape if self.layout else None,
            pilot_frozen=to_builtins(self.layout.frozen) if self.layout else None,
        )
        state = AuditState(self.plan.record)
        result = state.result(list(findings), finished=False, runs=section.pilot_runs)
        return result._as(CalibrationRecord, calibration=section)

    def _section(self, runs: int, **fields: Any) -> Calibration:
        return Calibration(
            pilot_pairs=self.size,
            pilot_runs=self._trial_runs + runs,
            pilot_units=None if self._units is None else len(self._units),
            decide=None if self.decision is None else self.decision._flag,
            **fields,
        )

    def _check_sampler(self) -> None:
        """Refuse a broken sampler now. The audit would too, but only after all the pilot's fits."""
        seconds = seconds_until(self.session.workers.deadline)
        findings, _ = self.session.call(check_sampler, self._job, self._job.n, seconds, local=True)
        for finding in findings:
            if finding.level == "error":
                raise RunFailure.of(finding)

    @property
    def differences(self) -> Array:
        return np.array([np.frombuffer(self._pairs[k].difference, "<f8") for k in range(self.size)])

    @property
    def firsts(self) -> Array | None:
        kept = [self._first_fits.get(k, b"") for k in range(self.size)]
        return np.array([np.frombuffer(each, "<f8") for each in kept]) if all(kept) else None

    @property
    def mean_loss(self) -> float | None:
        losses = [pair.loss for _, pair in sorted(self._pairs.items()) if pair.loss is not None]
        return sum(losses) / self.size if len(losses) == self.size else None

    def losses(self, offsets: Array, draws: Sequence[int]) -> Array:
        """The loss at each offset, as `pricing.Losses`. Draw k is near anchor k % ANCHORS."""
        numbers, calls, places = np.asarray(draws), [], []
        for index, anchor in enumerate(self._anchors):
            own = np.flatnonzero(numbers % ANCHORS == index)
            for start in range(0, len(own), _LOSSES_AT_ONCE):
                part = own[start : start + _LOSSES_AT_ONCE]
                near = anchor, offsets[part], numbers[part].tolist()
                calls.append(self._call(fits.losses_near, *near))
                places.append(part)
        losses = np.empty(len(offsets))
        losses[np.concatenate(places)] = np.concatenate(self._each(calls))
        return losses

    def _collect_pairs(self) -> None:
        # Workers would repeat each other's samples, and then the audit's might be the pilot's.
        self._serial |= not self.session.call(is_seeded, self._job, local=True)
        left = [k for k in range(self.size) if k not in self._pairs]

        def next_call() -> Call[fits.PilotBatch] | None:
            if not left:
                return None
            most = 1 + int(_BATCH_SECONDS / (self._seconds_per_pair or _BATCH_SECONDS * 2))
            start = left[0]
            count = sum(k == start + at for at, k in enumerate(left[:most]))
            del left[:count]
            return self._call(
                fits.run_pilot_pairs, start, start + count, self.layout, self.decision
            )

        for call, answer in self.session.workers.map(
            next_call, lambda: self._width(len(left)), lambda: self._tick("pilot")
        ):
            batch, (start, stop, *_) = answer.result(), call.arguments
            with uninterrupted():
                self._pairs.update(enumerate(batch.pairs, start))
                self._first_fits.update(batch.firsts)
                self.layout = batch.layout
            self._serial |= batch.shares_files
            self._seconds_per_pair = max(batch.seconds / len(batch.pairs), 1e-6)
            left[:0] = range(start + len(batch.pairs), stop)

    def _tick(self, phase: str) -> None:
        self._meter.update(phase, len(self._pairs), self.size)
        if self._pairs:
            self._checkpointer.tick(len(self._pairs))

    def _width(self, pairs_left: int = 0) -> int:
        if self._serial or self._seconds_per_pair is None:
            return 1
        seconds = pairs_left * self._seconds_per_pair
        return self.session.width(
            self._job, calls_left=pairs_left, seconds_left=seconds, most_calls=self.size
        )

    def _call(self, function: Callable[..., T], *arguments: Any) -> Call[T]:
        return Call(function, self._job, arguments, local=self._serial)

    def _each(self, calls: Sequence[Call[T]]) -> list[T]:
        workers = self.session.workers
        answers = workers.map_in_order(calls, self._width, lambda: self._tick("pricing"))
        return [answer.result() for answer in answers]


def _layout_in(checkpoint: Calibration) -> fits.PilotLayout | None:
    if checkpoint.pilot_shape is None:
        return None
    return fits.PilotLayout(checkpoint.pilot_shape, convert(checkpoint.pilot_frozen, Frozen | None))
