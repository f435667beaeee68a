"""What each `--compare` looks at, and how it measures a difference."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from repaudit.engine.job import Job
from repaudit.engine.subject.models import churn, features, predictions, rejections
from repaudit.engine.subject.models.losses import HeldOut, held_out
from repaudit.engine.subject.models.parameters import parameters
from repaudit.outputs import Captured, Gap, Uncomparable, cluster_gap, gap
from repaudit.outputs.gaps import selection_gap
from repaudit.record.parts import ON_PROBES

if TYPE_CHECKING:
    from repaudit.engine.subject.loading import Definition

View = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Comparer:
    view: View | None
    gap: Callable[[Any, Any], Gap | None]
    held_out: HeldOut | None
    explain: Callable[[BaseException, Any], str]
    is_flat: Callable[[Any], bool] | None
    margins: View | None


def view_for(compare: str) -> View | None:
    views: dict[str, View] = {
        "predictions": predictions.predictions,
        "probabilities": predictions.probabilities,
        "clusters": predictions.clusters,
        "support": lambda result, _: features.selected(result),
        "subspace": lambda result, _: features.subspace(result),
        "params": lambda result, _: parameters(result),
    }
    return views.get(compare)


def comparison(definition: "Definition", job: Job) -> Comparer:
    return Comparer(
        view=view_for(job.compare),
        gap=cluster_gap if job.compare == "clusters" else functools.partial(_gap, job),
        held_out=_held_out(definition, job),
        margins=predictions.margins
        if (job.compare, job.answers) == ("predictions", "labels")
        else None,
        explain=functools.partial(_explain, definition),
        is_flat=predictions.is_flat if job.compare in (*ON_PROBES, "clusters") else None,
    )


def _explain(definition: "Definition", error: BaseException, data: Any) -> str:
    if not isinstance(error, Uncomparable):
        return rejections.explain(definition.source.table, error, data)
    return (
        "\nHere `result` is what your `output` returns now." if "output" in definition.names else ""
    )


def _held_out(definition: "Definition", job: Job) -> HeldOut | None:
    if job.metric is not None and job.probes:
        from repaudit.engine.subject.models.metrics import held_out_by

        is_whole = job.compare == "predictions" and "output" not in definition.names
        return held_out_by(job.metric, job.answers, view_predicts=is_whole)
    if not (job.scored and job.probes and job.answers):
        return None
    return held_out(job.answers, view_predicts=job.compare == "predictions")


def _gap(job: Job, a: Captured, b: Captured) -> Gap | None:
    # Audits of predictions measured otherwise before there was --churn, and still do.
    if job.churn or (job.flips_rows and (job.retraining or job.compare == "probabilities")):
        return churn.churn_gap(job, a, b)
    if job.compare == "probabilities":
        moves = churn.probability_moves(a, b)
        return None if moves is None else Gap("rms-distance", math.sqrt((moves**2).mean()))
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
