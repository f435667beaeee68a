"""The first half of a calibration: the pilot and its checkpoints, up to a frozen grid."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs, to_builtins
from threadpoolctl import threadpool_limits

from repaudit.commands.calibrate.design import design_grid
from repaudit.commands.calibrate.fits import PilotStreams
from repaudit.commands.calibrate.movement import movement
from repaudit.commands.calibrate.noise import tune_noise
from repaudit.commands.calibrate.pilot import ANCHORS, Pilot
from repaudit.commands.calibrate.rows import pilots_share
from repaudit.commands.calibrate.width import HIGHEST_AIM, aim_for
from repaudit.engine.audit.checkpoints import Checkpointer
from repaudit.engine.audit.plan import Plan, plan_audit
from repaudit.engine.audit.progress import Meter
from repaudit.engine.audit.request import Request
from repaudit.engine.audit.resuming import changes, require_same
from repaudit.engine.job import RunFailure
from repaudit.engine.process.failures import place
from repaudit.engine.scoring.state import AuditState
from repaudit.engine.streams import STUDY
from repaudit.engine.workers.dispatch import TimeUp
from repaudit.grids import Decision
from repaudit.grids.grid import FORMAT
from repaudit.record.calibration import Calibration
from repaudit.record.kinds import CalibrationRecord
from repaudit.record.parts import Finding
from repaudit.studies.options import OpenStudy


class Freezing:
    """Runs or resumes a pilot, and makes a grid or a decision from it."""

    def __init__(
        self,
        study: OpenStudy,
        request: Request,
        plan: Plan,
        size: int,
        data: Any,
        decision: Decision | None,
    ) -> None:
        session = self._session = study.session
        self._share = pilots_share(session, plan.job, data)
        self._trial_runs = plan.trial_runs
        if self._share.units is not None:
            plan = plan_audit(session, replace(request, reserved=self._share.units))
            self._trial_runs += plan.trial_runs
        self._plan, kept = plan, Calibration(pilot_pairs=size)
        if (previous := study.record_file.resumed(CalibrationRecord)) is not None:
            require_same(changes(session, previous, plan.record))
            kept = previous.calibration
        self._pilot = Pilot(session, self._share.job, kept, self._tick, decision)
        self._meter = Meter(study.show)
        self._checkpointer = Checkpointer(
            lambda: self._unfinished([]), study.record_file.checkpoint
        )

    def run(self) -> CalibrationRecord:
        """A record with no pairs yet. It holds the grid, or else says why the pilot failed."""
        try:
            with self._checkpointer.saving_on_interrupt():
                if self._plan.outline.takes_n and not self._pilot.pairs:
                    self._pilot.check_sampler()
                with suppress(TimeUp):  # The pilot's pairs are kept. A design begins anew.
                    self._pilot.run()
                    self._checkpointer.tick(len(self._pilot.pairs), soon=True)
                    decision = self._pilot.decision
                    return self._frozen() if decision is None else self._decided(decision)
                return self._unfinished([])
        except RunFailure as failure:
            if failure.who == place(None):
                failure.who = "A run of the pilot"
            result = self._unfinished([failure.finding])
            result._unsaved.printed = failure.printed
            return result

    def _frozen(self) -> CalibrationRecord:
        pilot, record = self._pilot, self._plan.record
        detached = any(anchor.detached for anchor in pilot.anchors)
        priced = pilot.anchors[0].has_loss and not detached
        r = PilotStreams(record.seed)(STUDY)
        with threadpool_limits(1):  # The number of threads would change the grid's last bits.
            design = design_grid(
                pilot.differences,
                pilot.anchors,
                pilot.losses if priced else None,
                aim_for(self._plan),
                r,
                pilot.firsts,
            )
        frozen = pilot.layout.frozen if pilot.layout else None
        grid = structs.replace(
            design.grid,
            n=record.n,
            rho=record.rho,
            prices_loss=not detached,
            frozen=frozen,
            format=1 if frozen is None and design.grid.shrink is None else FORMAT,
            pilot_rows=self._share.marks,
        )
        trivial = float(np.mean([anchor.trivial_loss for anchor in pilot.anchors]))
        calibration = structs.replace(
            self._section(2 * pilot.size + ANCHORS),
            expected_rho=design.expected_rho,
            price=design.price,
            movement=movement(
                grid, pilot.anchors, pilot.differences, r.branch("churn").generator()
            ),
            trivial_loss=trivial if math.isfinite(trivial) else None,
            grid=grid._fields(),
        )
        loss = pilot.mean_loss if priced else None
        return record._as(CalibrationRecord, calibration=calibration, loss_unrounded=loss)

    def _decided(self, decision: Decision) -> CalibrationRecord:
        pilot, plan, record = self._pilot, self._plan, self._plan.record
        first, rng = pilot.firsts, PilotStreams(record.seed)(STUDY).generator()
        assert first is not None
        aims = aim_for(plan), aim_for(plan, HIGHEST_AIM)
        second, in_time = first - pilot.differences, self._session.workers.require_time
        tuned = tune_noise(decision, first, second, *aims, rng, in_time)
        decision = structs.replace(
            tuned.decision,
            candidates=pilot.layout.shape if pilot.layout else None,
            n=record.n,
            rho=record.rho,
            pilot_rows=self._share.marks,
        )
        calibration = structs.replace(
            self._section(2 * pilot.size),
            expected_rho=tuned.expected_rho,
            plain_rho=tuned.plain_rho,
            regret=tuned.regret,
            grid=decision._fields(),
        )
        return record._as(
            CalibrationRecord, calibration=calibration, loss_unrounded=pilot.mean_loss
        )

    def _section(self, fits: int) -> Calibration:
        units, decision = self._share.units, self._pilot.decision
        return Calibration(
            pilot_pairs=self._pilot.size,
            pilot_runs=self._trial_runs + fits,
            pilot_units=None if units is None else len(units),
            decide=None if decision is None else decision._flag,
        )

    def _unfinished(self, findings: list[Finding]) -> CalibrationRecord:
        pilot, state = self._pilot, AuditState(self._plan.record)
        layout = pilot.layout
        calibration = structs.replace(
            self._section(2 * len(pilot.pairs)),
            pilot=dict(pilot.pairs),
            pilot_firsts=dict(pilot.first_fits),
            pilot_shape=layout.shape if layout else None,
            pilot_frozen=to_builtins(layout.frozen) if layout else None,
        )
        result = state.result(findings, finished=False, runs=calibration.pilot_runs)
        return result._as(CalibrationRecord, calibration=calibration)

    def _tick(self, phase: str) -> None:
        self._meter.update(phase, len(self._pilot.pairs), self._pilot.size)
        if self._pilot.pairs:
            self._checkpointer.tick(len(self._pilot.pairs))
