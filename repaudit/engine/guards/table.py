"""The five checks that a certificate rests on, each with its steps."""

from typing import NamedTuple

from repaudit.engine.guards import (
    asked_threads,
    blind_outputs,
    control,
    dealing,
    hidden_instance,
    kept_state,
    luck,
    replay,
    sampler,
    table_rows,
)
from repaudit.engine.guards.contract import Step
from repaudit.record.checks import CheckName


class Check(NamedTuple):
    """Its outcome is the weakest of those of its steps, leaving out any that do not apply."""

    before_the_pairs: tuple[Step, ...] = ()
    after_the_pairs: tuple[Step, ...] = ()


CHECKS: dict[CheckName, Check] = {
    "replay": Check(
        after_the_pairs=(
            replay.check,
            kept_state.check,
            hidden_instance.check,
            asked_threads.check,
        ),
    ),
    "control": Check(
        after_the_pairs=(
            blind_outputs.empty_outputs,
            blind_outputs.always_nan,
            control.check,
        ),
    ),
    "samples": Check(
        before_the_pairs=(table_rows.near_copies, sampler.check),
        after_the_pairs=(sampler.in_the_pairs, table_rows.few_subjects),
    ),
    "dealing": Check(after_the_pairs=(dealing.check,)),
    "luck": Check(after_the_pairs=(luck.check,)),
}
