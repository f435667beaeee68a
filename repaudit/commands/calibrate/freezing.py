"""From a finished pilot to the record of a frozen grid or decision, with no audit yet."""

import math

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from repaudit.commands.calibrate.design import design_grid
from repaudit.commands.calibrate.movement import movement
from repaudit.commands.calibrate.noise import tune_noise
from repaudit.commands.calibrate.pilot import Pilot
from repaudit.commands.calibrate.width import HIGHEST_AIM, aim_for
from repaudit.grids.grid import FORMAT
from repaudit.record.kinds import CalibrationRecord


def freeze_grid(pilot: Pilot) -> CalibrationRecord:
    anchors, differences = pilot.fit_anchors(), pilot.differences
    detached = any(anchor.detached for anchor in anchors)
    priced = anchors[0].has_loss and not detached
    losses, aim = pilot.losses if priced else None, aim_for(pilot.plan)
    with threadpool_limits(1):  # The number of threads would change the grid's last bits.
        design = design_grid(differences, anchors, losses, aim, pilot.stream, pilot.firsts)
    frozen = pilot.layout.frozen if pilot.layout else None
    version = 1 if frozen is None and design.grid.shrink is None else FORMAT
    grid = structs.replace(design.grid, prices_loss=not detached, frozen=frozen, format=version)
    trivial = float(np.mean([anchor.trivial_loss for anchor in anchors]))
    return pilot.record_of(
        grid,
        pilot.mean_loss if priced else None,
        expected_rho=design.expected_rho,
        price=design.price,
        movement=movement(grid, anchors, differences, pilot.stream.branch("churn").generator()),
        trivial_loss=trivial if math.isfinite(trivial) else None,
    )


def freeze_decision(pilot: Pilot) -> CalibrationRecord:
    first, rng = pilot.firsts, pilot.stream.generator()
    assert pilot.decision is not None and pilot.layout is not None and first is not None
    aims = aim_for(pilot.plan), aim_for(pilot.plan, HIGHEST_AIM)
    second, in_time = first - pilot.differences, pilot.session.workers.require_time
    tuned = tune_noise(pilot.decision, first, second, *aims, rng, in_time)
    return pilot.record_of(
        structs.replace(tuned.decision, candidates=pilot.layout.shape),
        pilot.mean_loss,
        expected_rho=tuned.expected_rho,
        plain_rho=tuned.plain_rho,
        regret=tuned.regret,
    )
