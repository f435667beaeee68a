"""What each `--compare` looks at, and how it measures a difference."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from repaudit.engine.job import Job
from repaudit.engine.source import LoadedSource
from repaudit.engine.subject.models import churn, features, predictions, rejections
from repaudit.engine.subject.models.losses import HeldOut, held_out
from repaudit.engine.subject.models.parameters import parameters
from repaudit.engine.subject.models.table_samples import seen_by
from repaudit.outputs import Captured, Gap, Uncomparable, cluster_gap, gap, top_gap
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
        "support": lambda result, _: features.selected(result),
        "subspace": lambda result, _: features.subspace(result),
        "params": lambda result, _: parameters(result),
    }
    return views.get(compare)


def explain(source: LoadedSource, error: BaseException, data: Any) -> str:
    """A hint on why a run raised, to follow the error."""
    if not isinstance(error, Uncomparable):
        return rejections.explain(source.table and seen_by(source, source.table), error, data)
    return "\nHere `result` is what your `output` returns now." if "output" in source.names else ""


def held_out_for(source: LoadedSource, job: Job) -> HeldOut | None:
    if job.metric is not None and job.probes:
        from repaudit.engine.subject.models.metrics import held_out_by

        is_whole = job.compare == "predictions" and "output" not in source.names
        return held_out_by(job.metric, job.answers, view_predicts=is_whole)
    if not (job.scored and job.probes and job.answers):
        return None
    return held_out(job.answers, view_predicts=job.compare == "predictions")


def gap_between(job: Job, a: Captured, b: Captured) -> Gap | None:
    """How far apart two outputs are, in the measure that suits the comparison."""
    if job.compare == "clusters":
        return cluster_gap(a, b)
    if top_of(job.compare):
        return top_gap(a, b)
    if job.churn or (job.flips_rows and (job.retraining or job.compare == "probabilities")):
        return churn.churn_gap(job, a, b)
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
