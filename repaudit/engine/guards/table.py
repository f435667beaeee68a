"""The guards of every audit, in their order. The first to find an error ends the audit."""

from repaudit.engine.guards import (
    control,
    few_subjects,
    fixed_luck,
    jittered_table,
    near_copies,
    outputs,
    replay,
    reseeded_columns,
    sampler,
    world_luck,
)
from repaudit.engine.guards.contract import Guard

BEFORE_THE_PAIRS: tuple[Guard, ...] = (
    near_copies.guard,
    world_luck.guard,
    sampler.guard,
)
AFTER_THE_PAIRS: tuple[Guard, ...] = (
    outputs.guard,
    replay.guard,
    control.guard,
    reseeded_columns.guard,
    jittered_table.guard,
    few_subjects.guard,
    fixed_luck.guard,
)
