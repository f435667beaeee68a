"""The five checks that a certificate rests on, each with its steps."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from repaudit.engine.guards import (
    alike_samples,
    asked_threads,
    blind_outputs,
    control,
    fixed_seeds,
    held_sample,
    luck,
    printed_outputs,
    replay,
    sampler,
    table_rows,
    whole_table,
)
from repaudit.engine.guards.contract import Audit, Step, judged
from repaudit.record.checks import CheckName
from repaudit.record.parts import Finding


class Check(NamedTuple):
    """Its outcome is the weakest of those of its steps, leaving out any that do not apply."""

    before_the_pairs: tuple[Step, ...] = ()
    after_the_pairs: tuple[Step, ...] = ()


def _steps(*guards: Callable[[Audit], Iterable[Finding]]) -> tuple[Step, ...]:
    return tuple(lambda audit, guard=guard: judged(guard(audit)) for guard in guards)


CHECKS: dict[CheckName, Check] = {
    "replay": Check(after_the_pairs=(replay.check, asked_threads.check)),
    "control": Check(
        after_the_pairs=(blind_outputs.check, control.check, *_steps(printed_outputs.guard)),
    ),
    "samples": Check(
        before_the_pairs=(table_rows.near_copies, *_steps(sampler.guard)),
        after_the_pairs=(
            *_steps(sampler.in_the_pairs, held_sample.guard, whole_table.guard),
            table_rows.few_subjects,
        ),
    ),
    "dealing": Check(after_the_pairs=_steps(fixed_seeds.guard, alike_samples.guard)),
    "luck": Check(after_the_pairs=(luck.check,)),
}
