"""The guards of every audit, in their order. The first to find an error ends the audit."""

from repaudit.engine.guards import (
    alike_samples,
    control,
    few_subjects,
    fixed_luck,
    fixed_seeds,
    held_sample,
    kept_draws,
    near_copies,
    outputs,
    printed_outputs,
    replay,
    sampler,
    whole_table,
    world_luck,
    world_tapes,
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
    printed_outputs.guard,
    fixed_seeds.guard,
    kept_draws.guard,
    held_sample.guard,
    alike_samples.guard,
    few_subjects.guard,
    whole_table.guard,
    fixed_luck.guard,
    world_tapes.guard,
)
