"""What each `--compare` looks at, and how it measures a difference."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from repaudit.engine.job import Job
from repaudit.engine.source import LoadedSource
from repaudit.engine.subject.models import churn, fitted, losses, predictions
from repaudit.outputs import Captured, Gap, cluster_gap, gap, top_gap
from repaudit.outputs.gaps import selection_gap
from repaudit.record.parts import top_of

View = Callable[[Any, Any], Any]


def view_for(compare: str) -> View | None:
    if k := top_of(compare):
        return partial(predictions.ranked_first, k=k)
    views: dict[str, View] = {
        "predictions": predictions.predictions,
        "probabilities": predictions.probabilities,
        "clusters": predictions.clusters,
        "support": lambda result, _: fitted.selected(result),
        "subspace": lambda result, _: fitted.subspace(result),
        "params": lambda result, _: fitted.parameters(result),
    }
    return views.get(compare)


def held_out_for(source: LoadedSource, job: Job) -> losses.HeldOut | None:
    """The loss on the probe rows: that of `--metric`, or else the error rate or squared error."""
    measure: Callable[..., float]
    is_predicted = job.compare == "predictions"
    if job.probes and job.metric is not None:
        from repaudit.engine.subject.models.metrics import loss_by, trivial_loss_by

        name, measure = losses.loss_named(job.metric), partial(loss_by, job.metric)
        of_trivial = partial(trivial_loss_by, job.metric, job.answers)
        is_predicted &= "output" not in source.names
    elif job.probes and job.scored and job.answers:
        name = "error rate" if job.answers == "labels" else "squared error"
        measure = partial(losses.plain_loss, job.answers)
        of_trivial = partial(losses.trivial_loss, job.answers)
    else:
        return None

    @losses.or_nan
    def of_model(result: Any, viewed: Any, probes: Any) -> float:
        return measure(result, probes, viewed if is_predicted else None)

    return losses.HeldOut(f"held-out {name}", of_model, of_trivial)


def gap_between(job: Job, a: Captured, b: Captured) -> Gap | None:
    """How far apart two outputs are, in the measure that suits the comparison."""
    if job.compare == "clusters":
        return cluster_gap(a, b)
    if top_of(job.compare):
        return top_gap(a, b)
    if job.churn or (job.flips_rows and (job.retraining or job.compare == "probabilities")):
        changed = churn.changed_rows(job, a, b)
        return None if changed is None else Gap("churn", int(changed.sum()) / len(changed))
    if job.compare == "probabilities":
        if (both := churn.class_probabilities(a, b)) is None:
            return None
        moves = abs(both[0] - both[1]).max(axis=0)
        return Gap("rms-distance", math.sqrt((moves**2).mean()))
    may_select = job.compare == "exact" and not job.tolerance
    if may_select and (overlap := selection_gap(a, b)):
        return overlap
    labels = None if job.compare != "params" else False
    if job.compare == "predictions" and job.answers is not None:
        labels = job.answers == "labels"
    found = gap(a, b, labels=labels, tolerance=job.tolerance)
    if job.compare == "predictions" and found and found.kind == "distance" and a.kind == "block":
        # Per probe, so that it is in the target's units whatever their number.
        return Gap("rms-distance", found.value / math.sqrt(max(1, len(a.data.cells))))
    return found
