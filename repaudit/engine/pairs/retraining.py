"""The runs of a round of `compare`.

The second run is always that of an audit, and is made last. Each other run shares its sample or
its r, so the replay, which makes second runs again, would show a cache of either.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from repaudit.engine.pairs.run import Run
from repaudit.engine.streams import FIRST, SECOND, Reseeded
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.models.comparing import gap_between
from repaudit.record.comparison import Retraining, Round


def run_round(
    subject: Subject, retraining: Retraining, run: Callable[[Subject, int], Run]
) -> tuple[Run, Run, Round]:
    """Two runs to be scored as the pair, and the figures of each kind of pair."""
    reseeded = replace(subject, streams=Reseeded(subject.job.seed), margins=None)
    vary = retraining.vary
    if len(vary) > 1:
        third, first, second = run(reseeded, SECOND), run(subject, FIRST), run(subject, SECOND)
        every = {"data": (first, second), "seed": (third, second), "both": (first, third)}
        pairs = [every[each] for each in vary]
    else:
        first = run(subject if "data" in vary else reseeded, SECOND if "seed" in vary else FIRST)
        second = run(subject, SECOND)
        pairs = [(first, second)]
        if "data" not in vary:
            first.position = second.position  # Runs on two values of r have no step to keep.
    losses = first.losses + second.losses
    loss = sum(losses) / len(losses) if losses else math.nan
    differing = [_differing(subject, *pair) for pair in pairs]
    changes = [_change(subject, *pair) for pair in pairs]
    return first, second, Round(differing, changes, float(loss) if math.isfinite(loss) else None)


def _differing(subject: Subject, one: Run, other: Run) -> float:
    agreeing = sum(map(subject.agree, one.outputs, other.outputs))
    return 1 - agreeing / len(one.outputs)


def _change(subject: Subject, one: Run, other: Run) -> float | None:
    if one.outputs[0].digest == other.outputs[0].digest:
        return 0.0
    gap = gap_between(subject.job, one.outputs[0], other.outputs[0])
    if gap is None or not math.isfinite(gap.value):
        return None
    return float(1 - gap.value if gap.kind == "overlap" else gap.value)
