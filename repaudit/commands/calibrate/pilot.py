"""The search of a calibration: pairs of fits, and the grid or decision that they choose.

The pairs are saved as they come. The outcome does not depend on how many workers there are.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from msgspec import convert, structs, to_builtins
from threadpoolctl import threadpool_limits

from repaudit.commands.calibrate import fits
from repaudit.commands.calibrate.design import design_grid
from repaudit.commands.calibrate.noise import tune_noise
from repaudit.commands.calibrate.pricing import movement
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
from repaudit.grids.grid import FORMAT
from repaudit.grids.linear import Array
from repaudit.record.calibration import Calibration
from repaudit.record.kinds import CalibrationRecord
from repaudit.record.parts import Finding
from repaudit.stats import pairs_to_settle
from repaudit.studies.options import OpenStudy

T = TypeVar("T")

_ANCHORS = 4  # Further fits, around which the loss is explored. A choice, to keep the pilot cheap.
_BATCH_SECONDS = 0.1  # A choice: long beside a request's overhead, and short for progress.
_LOSSES_AT_ONCE = 96  # in one request, for the same reasons
# These are choices. A higher aim gives narrower cells, and a longer audit that may not certify.
_USUAL_AIM = 0.8
"""The disagreement to aim at, as a share of rho. Near 1, the pairs needed grow without bound."""
_HIGHEST_AIM = 0.92
"""The share that a decision may reach if its pilot read low by two standard errors."""
_SHARE_OF_BUDGET = 0.8  # that the audit is expected to need, at most


class Pilot:
    """The pilot's fits so far. `plan` is that of the audit which will follow."""

    def __init__(
        self, study: OpenStudy, plan: Plan, size: int, data: Any, decision: Decision | None
    ) -> None:
        self._session, self._size, self._decision = study.session, size, decision
        self._job, self._units, self._marks = pilots_share(study.session, plan.job, data)
        self._trial_runs = plan.trial_runs
        if self._units is not None:
            plan = plan_audit(study.session, replace(study.request, reserved=self._units))
            self._trial_runs += plan.trial_runs
        self._plan, self._stream = plan, fits.PilotStreams(plan.record.seed)(STUDY)
        kept = Calibration(pilot_pairs=size)
        if (previous := study.record_file.resumed(CalibrationRecord)) is not None:
            require_same(changes(study.session, previous, plan.record))
            kept = previous.calibration
        self._pairs, self._firsts = dict(kept.pilot or {}), dict(kept.pilot_firsts or {})
        self._layout: fits.PilotLayout | None = None
        if kept.pilot_shape is not None:
            frozen = convert(kept.pilot_frozen, Frozen | None)
            self._layout = fits.PilotLayout(kept.pilot_shape, frozen)
        self._anchors: list[fits.Anchor] = []
        self._serial = study.session.in_place
        self._seconds_per_pair: float | None = None
        self._meter = Meter(study.show)
        self._checkpointer = Checkpointer(self._unfinished, study.record_file.checkpoint)

    def run(self) -> CalibrationRecord:
        """A record with the frozen grid and no audit yet, or else one of why the pilot stopped."""
        try:
            with self._checkpointer.saving_on_interrupt():
                if self._plan.outline.takes_n and not self._pairs:
                    self._check_sampler()
                with suppress(TimeUp):  # The pilot's pairs are kept. A design begins anew.
                    self._collect_pairs()
                    return self._freeze_decision() if self._decision else self._freeze_grid()
                return self._unfinished()
        except RunFailure as failure:
            if failure.who == place(None):
                failure.who = "A run of the pilot"
            result = self._unfinished(failure.finding)
            result._unsaved.printed = failure.printed
            return result

    def _check_sampler(self) -> None:
        """Refuse a broken sampler now. The audit would too, but only after all the pilot's fits."""
        seconds = seconds_until(self._session.workers.deadline)
        findings, _ = self._session.call(check_sampler, self._job, self._job.n, seconds, local=True)
        for finding in findings:
            if finding.level == "error":
                raise RunFailure.of(finding)

    def _collect_pairs(self) -> None:
        # Workers would repeat each other's samples, and then the audit's might be the pilot's.
        self._serial |= not self._session.call(is_seeded, self._job, local=True)
        left = [k for k in range(self._size) if k not in self._pairs]

        def next_call() -> Call[fits.PilotBatch] | None:
            if not left:
                return None
            most = 1 + int(_BATCH_SECONDS / (self._seconds_per_pair or math.inf))
            wanted, left[:] = left[:most], left[most:]
            return self._call(fits.run_pilot_pairs, wanted, self._layout, self._decision)

        for call, answer in self._session.workers.map(
            next_call, lambda: self._width(len(left)), lambda: self._tick("pilot")
        ):
            batch, wanted = answer.result(), call.arguments[0]
            with uninterrupted():
                self._pairs |= batch.pairs
                self._firsts |= batch.firsts
                self._layout = batch.layout
            self._serial |= batch.shares_files
            self._seconds_per_pair = max(batch.seconds / len(batch.pairs), 1e-6)
            left[:0] = wanted[len(batch.pairs) :]
        self._checkpointer.tick(len(self._pairs), soon=True)

    def _freeze_grid(self) -> CalibrationRecord:
        layout, further = self._layout, range(self._size, self._size + _ANCHORS)
        assert layout is not None
        calls = [self._call(fits.fit_anchor, pair, layout.frozen) for pair in further]
        anchors = self._anchors = self._each(calls)
        for anchor in anchors:
            fits.require_shape(anchor.numbers.shape, layout)
        detached = any(anchor.detached for anchor in anchors)
        losses = self._losses if anchors[0].has_loss and not detached else None
        differences, firsts = self._as_arrays()
        with threadpool_limits(1):  # The number of threads would change the grid's last bits.
            design = design_grid(differences, anchors, losses, self._aim(), self._stream, firsts)
        version = 1 if layout.frozen is None and design.grid.shrink is None else FORMAT
        grid = structs.replace(
            design.grid, prices_loss=not detached, frozen=layout.frozen, format=version
        )
        trivial = float(np.mean([anchor.trivial_loss for anchor in anchors]))
        return self._finished(
            grid,
            None if losses is None else self._mean_loss(),
            expected_rho=design.expected_rho,
            price=design.price,
            movement=movement(grid, anchors, differences, self._stream.branch("churn").generator()),
            trivial_loss=trivial if math.isfinite(trivial) else None,
        )

    def _freeze_decision(self) -> CalibrationRecord:
        differences, firsts = self._as_arrays()
        assert self._decision is not None and self._layout is not None and firsts is not None
        aims = self._aim(), self._aim(_HIGHEST_AIM)
        rng, in_time = self._stream.generator(), self._session.workers.require_time
        tuned = tune_noise(self._decision, firsts, firsts - differences, *aims, rng, in_time)
        return self._finished(
            structs.replace(tuned.decision, candidates=self._layout.shape),
            self._mean_loss(),
            expected_rho=tuned.expected_rho,
            plain_rho=tuned.plain_rho,
            regret=tuned.regret,
        )

    def _aim(self, share: float = _USUAL_AIM) -> float:
        """The most disagreement, up to this share of rho, that the audit could easily certify."""
        rho, rule, resample = self._plan.record.rho, self._plan.rule, self._plan.record.resample
        assert rho is not None

        def pairs_needed(aim: float) -> float:
            return pairs_to_settle({aim: 1}, rho, error=rule.certify_error) or math.inf

        if resample in ("halves", "bootstrap") or pairs_needed(0.0) > rule.budget:
            return _USUAL_AIM * rho  # Nothing could be certified, so a wider grid is of no use.
        aims = np.linspace(share * rho, 0.05 * rho, 33).tolist()
        affordable = (aim for aim in aims if pairs_needed(aim) <= _SHARE_OF_BUDGET * rule.budget)
        return float(next(affordable, aims[-1]))

    def _as_arrays(self) -> tuple[Array, Array | None]:
        """A row for each pair: the difference of its fits, and its first fit if those were kept."""
        every = range(self._size)
        differences = np.array([np.frombuffer(self._pairs[k].difference, "<f8") for k in every])
        if not all(map(self._firsts.get, every)):
            return differences, None
        return differences, np.array([np.frombuffer(self._firsts[k], "<f8") for k in every])

    def _mean_loss(self) -> float | None:
        losses = [pair.loss for _, pair in sorted(self._pairs.items()) if pair.loss is not None]
        return sum(losses) / self._size if len(losses) == self._size else None

    def _losses(self, offsets: Array, draws: Sequence[int]) -> Array:
        """The loss at each offset, as `pricing.Losses`. Draw k is near anchor k % _ANCHORS."""
        numbers, calls, places = np.asarray(draws), [], []
        for index, anchor in enumerate(self._anchors):
            own = np.flatnonzero(numbers % _ANCHORS == index)
            for start in range(0, len(own), _LOSSES_AT_ONCE):
                part = own[start : start + _LOSSES_AT_ONCE]
                near = anchor, offsets[part], numbers[part].tolist()
                calls.append(self._call(fits.losses_near, *near))
                places.append(part)
        losses = np.empty(len(offsets))
        losses[np.concatenate(places)] = np.concatenate(self._each(calls))
        return losses

    def _finished(
        self, grid: Grid | Decision, loss: float | None, **figures: Any
    ) -> CalibrationRecord:
        """A record with the grid, the unrounded loss and these figures of its `calibration`."""
        record = self._plan.record
        grid = structs.replace(grid, n=record.n, rho=record.rho, pilot_rows=self._marks)
        section = self._section(2 * self._size + len(self._anchors), grid=grid._fields(), **figures)
        return record._as(CalibrationRecord, calibration=section, loss_unrounded=loss)

    def _unfinished(self, *findings: Finding) -> CalibrationRecord:
        section = self._section(
            2 * len(self._pairs),
            pilot=dict(self._pairs),
            pilot_firsts=dict(self._firsts),
            pilot_shape=self._layout.shape if self._layout else None,
            pilot_frozen=to_builtins(self._layout.frozen) if self._layout else None,
        )
        state = AuditState(self._plan.record)
        result = state.result(list(findings), finished=False, runs=section.pilot_runs)
        return result._as(CalibrationRecord, calibration=section)

    def _section(self, runs: int, **fields: Any) -> Calibration:
        return Calibration(
            pilot_pairs=self._size,
            pilot_runs=self._trial_runs + runs,
            pilot_units=None if self._units is None else len(self._units),
            decide=None if self._decision is None else self._decision._flag,
            **fields,
        )

    def _tick(self, phase: str) -> None:
        self._meter.update(phase, len(self._pairs), self._size)
        if self._pairs:
            self._checkpointer.tick(len(self._pairs))

    def _width(self, pairs_left: int = 0) -> int:
        if self._serial or self._seconds_per_pair is None:
            return 1
        seconds = pairs_left * self._seconds_per_pair
        return self._session.width(
            self._job, calls_left=pairs_left, seconds_left=seconds, most_calls=self._size
        )

    def _call(self, function: Callable[..., T], *arguments: Any) -> Call[T]:
        return Call(function, self._job, arguments, local=self._serial)

    def _each(self, calls: Sequence[Call[T]]) -> list[T]:
        workers = self._session.workers
        answers = workers.map_in_order(calls, self._width, lambda: self._tick("pricing"))
        return [answer.result() for answer in answers]
