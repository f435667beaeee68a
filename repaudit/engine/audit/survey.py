"""What a comparison needs, found out before the pairs: probe rows, and the kind of answer.

An estimator mostly declares it. For the rest, one trial run shows what is returned.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from repaudit.engine.job import Answers, RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import Samples
from repaudit.engine.process import heartbeat
from repaudit.engine.source import LoadedSource
from repaudit.engine.streams import FIRST
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.models import anatomy, churn, losses
from repaudit.engine.subject.models.comparing import view_for
from repaudit.engine.subject.models.estimators import label, require_estimator
from repaudit.engine.subject.models.predictions import (
    can_predict,
    has_rows,
    labels_only_its_rows,
    predictions,
)
from repaudit.errors import RepauditError
from repaudit.findings import Level
from repaudit.outputs import Uncomparable, capture
from repaudit.outputs.gaps import members
from repaudit.record.parts import ON_PROBES, Finding, found, top_of

_NEAREST_ROW = found(
    "nearest-row",
    "The model has no `predict`, so each probe row got the label of the nearest row that it was "
    "fitted on. Noise counts as one cluster.",
)
_BY_NEAREST_ROW = "Use --compare clusters: each probe row then gets its nearest fitted row's label."
_NO_PREDICT = (
    "It labels only the rows it was fitted on, and two samples have other rows. Name it as "
    "`estimator`, or return KNeighborsClassifier(1).fit(X, labels), and use --compare clusters."
)
_UNALIGNED = (
    "The output has one label for each row of its sample. Unless a row stands for the same thing "
    "in every sample, as a graph's node may, their labels are not comparable."
)


@dataclass(frozen=True, kw_only=True)
class Needs:
    compares_probes: bool = False
    answers: Answers | None = None
    scored: bool = False
    """Whether there is a held-out loss to give."""
    needs_trial: bool = False
    findings: tuple[Finding, ...] = ()
    refusal: str | None = None
    """Why the audit cannot be made as asked. Raised within the trial, it would count as a crash."""

    @property
    def takes_probes(self) -> bool:
        return self.compares_probes or self.scored


def declared_needs(
    source: LoadedSource, compare: str, share: float | None, metric: str | None
) -> Needs:
    """What can be told without a run, and whether a trial run is needed for the rest."""
    needs = _needs_to_compare(source, compare)
    if metric is not None:
        from repaudit.engine.subject.models.metrics import require_metric

        require_metric(metric)
        if "loss" in source.names:
            raise RepauditError("--metric and the function `loss` both give the loss. Keep one.")
        return replace(needs, scored=True, needs_trial=True)
    surely_labels = needs.compares_probes and needs.answers == "labels"
    return replace(needs, needs_trial=True) if share and not surely_labels else needs


def _needs_to_compare(source: LoadedSource, compare: str) -> Needs:
    names, on_probes = source.names, compare in (*ON_PROBES, "clusters") or bool(top_of(compare))
    estimator = names.get("estimator")
    if "command" in names and compare == "predictions" and not names["command"].predicts:
        raise RepauditError("To compare a program's predictions, give it {probes} to predict.")
    if estimator is None:
        return Needs(compares_probes=on_probes, needs_trial=on_probes)
    require_estimator(estimator)
    name, table = label(estimator), source.table
    if table is not None and table.target is None and anatomy.needs_target(estimator):
        raise RepauditError(
            f"{name} learns from a target. Name that column of {table.name} with --target."
        )
    role = anatomy.role(estimator) if hasattr(estimator, "predict") else None
    supervised = role in ("classifier", "regressor") and not {"loss", "first_stage"} & names.keys()
    supervised &= not (table and table.holdout and table.holdout.target is None)
    unsuited = compare == "clusters" and role == "regressor"
    unsuited |= compare == "probabilities" and not hasattr(estimator, "predict_proba")
    is_plain = role is not None and "output" not in names and not (unsuited or top_of(compare))
    return Needs(
        compares_probes=on_probes,
        answers=_declared_answers(role),
        scored=supervised,
        needs_trial=not (is_plain if on_probes else compare == "exact" and "output" in names),
    )


def _declared_answers(role: str | None) -> Answers | None:
    return None if role is None else "numbers" if role == "regressor" else "labels"


def tried_needs(subject: Subject, declared: Needs) -> Needs:
    """Make one run, and look at what it returns."""
    needs, metric = declared, subject.job.metric
    outputs: list[Any] = []

    def look(value: Any, probes: Any) -> None:
        nonlocal needs
        if not outputs:
            needs = _needs_of(subject, declared, value, probes)
            outputs.append(value)
            needs = replace(
                needs, refusal=needs.refusal or _no_churn(subject, needs, value, probes)
            )

    def score(result: Any, _: Any, probes: Any) -> float:
        nonlocal needs
        needs = needs if needs.refusal else _under_metric(metric or "", needs, result, probes)
        return 0.0

    held_out = losses.HeldOut("", score, lambda *_: 0.0) if metric else None
    sample = _try(replace(subject, view=look, held_out=held_out))
    if needs.refusal:
        raise RepauditError(needs.refusal)
    if outputs and subject.job.compare == "clusters" and not needs.compares_probes:
        level = _unaligned(subject, np.shape(outputs[0]), _shape(sample))
        return replace(
            needs, findings=(found("unaligned-labels", _UNALIGNED, level),) if level else ()
        )
    return needs


def _try(subject: Subject) -> Any:
    """Make one run, and return its sample. If it fails, the first pair will too, and says why."""
    samples = Samples(subject, 0, FIRST)
    with suppress(RunFailure):
        run_once(replace(subject, loss=None), 0, FIRST, samples)
    heartbeat.rest()
    return samples.given


def _needs_of(subject: Subject, declared: Needs, value: Any, probes: Any) -> Needs:
    compare, is_named = subject.job.compare, "estimator" in subject.source.names
    if top_of(compare) and can_predict(value) and probes is None:
        return declared
    if anatomy.is_estimator(value) and (why := _obstacle(compare, value, probes)):
        problem = f"--compare {compare} cannot work for {label(value)}: it {why}."
        return Needs(refusal=f"{problem} {_way_out(value, probes, is_named)}")
    if compare == "clusters" and has_rows(value):
        return Needs(compares_probes=True, findings=(_NEAREST_ROW,))
    if compare == "clusters" and not can_predict(value):
        return Needs()
    if top_of(compare):
        return replace(declared, compares_probes=can_predict(value))
    if compare == "probabilities" and (why := _obstacle(compare, value, probes)):
        return Needs(
            refusal=f"--compare probabilities cannot work: the result {why}. For a function that "
            "gives probabilities, use --compare predictions."
        )
    if compare != "predictions":
        return declared
    predicted = predictions(value, probes)
    answers = _declared_answers(anatomy.role(value)) or _seen_answers(predicted)
    supervised = anatomy.role(value) in (None, "classifier", "regressor")
    supervised &= not anatomy.is_estimator(value) or anatomy.takes_target(value)
    scored = supervised and subject.loss is None and not subject.chooses_size
    loss = losses.plain_loss(answers, value, probes, predicted) if scored and answers else math.nan
    return Needs(compares_probes=True, answers=answers, scored=math.isfinite(loss))


def _under_metric(metric: str, needs: Needs, result: Any, probes: Any) -> Needs:
    from repaudit.engine.subject.models.metrics import loss_by

    if not can_predict(result) or anatomy.features_and_target(probes)[1] is None:
        return Needs(
            refusal="--metric scores a model's predictions of a target, so the algorithm must "
            "return a model, and the data must be `(X, y)` or have a --target. Otherwise write a "
            "`loss`."
        )
    try:
        loss_by(metric, result, probes)
    except Exception as error:
        return Needs(refusal=f"--metric {metric} cannot score this model: {error}")
    answers = needs.answers or _declared_answers(anatomy.role(result))
    return replace(needs, scored=True, answers=answers)


def _no_churn(subject: Subject, needs: Needs, value: Any, probes: Any) -> str | None:
    """Why --churn cannot be measured on an output like this one."""
    job = subject.job
    is_by_rows = top_of(job.compare) or (needs.compares_probes and job.compare != "predictions")
    if job.churn is None or is_by_rows:
        return None
    if job.compare == "exact" and can_predict(value):
        return "--churn counts the rows on which two models differ. Add --compare predictions."
    asked = probes if needs.compares_probes else None
    output = capture(value if subject.view is None else subject.view(value, asked))
    rows, has_labels = churn.changed_rows(job, output, output), churn.holds_labels(output)
    if rows is None or not (has_labels or needs.compares_probes):
        return (
            "--churn is a share of predictions or labels, and this output is no list of either. "
            "Return a model and add --compare predictions, or return a list of labels."
        )
    if not needs.compares_probes and members(output):
        return (
            "No entry of this output repeats, so it reads as a selection, and --churn is a share "
            "of labels. Leave --churn out to see the overlap. If they are labels, return a "
            "function of the rows and add --compare predictions."
        )
    if not (has_labels or job.tolerance):
        return (
            "These predictions are real numbers, which always differ a little. Say with "
            "--tolerance how far one may move before its row counts towards --churn."
        )
    if needs.compares_probes:
        shape = np.shape(anatomy.features_and_target(probes)[0]) if job.resampling else [job.probes]
        is_by_row = len(rows) == shape[0]
        return None if is_by_row else "--churn needs one prediction for each probe row."
    if len(rows) < (least := churn.probes_for(job.churn, 1)):
        return (
            f"The output has {len(rows):,} labels, so a single change is more than --churn "
            f"{job.churn}. Return {least:,} or more, or raise --churn."
        )
    return None


def _seen_answers(predicted: Any) -> Answers | None:
    if not isinstance(predicted, np.ndarray):
        return None
    return "numbers" if predicted.dtype.kind in "fc" else "labels"


def _obstacle(compare: str, model: Any, probes: Any) -> str | None:
    if compare == "predictions" or (compare == "clusters" and not has_rows(model)):
        if not can_predict(model):
            return "has no `predict`"
        is_numbers = compare == "clusters" and anatomy.role(model) == "regressor"
        return "predicts numbers, not labels" if is_numbers else None
    if compare == "probabilities" and not hasattr(model, "predict_proba"):
        return "has no `predict_proba`"
    view = view_for(compare)
    try:
        capture(model if view is None else view(model, probes))
    except Uncomparable as refusal:
        return refusal.reason
    return None


def _way_out(model: Any, probes: Any, is_named: bool) -> str:
    if labels_only_its_rows(model):
        return _BY_NEAREST_ROW if is_named and not has_rows(model) else _NO_PREDICT
    clusters = anatomy.role(model) in ("clusterer", "density_estimator")
    candidates = ("clusters" if clusters else "predictions", "support", "subspace", "params")
    flags = [f"--compare {name}" for name in candidates if not _obstacle(name, model, probes)]
    by_hand = "`def output(model):` that returns the part to compare."
    return f"Use {' or '.join(flags)}, or add {by_hand}" if flags else f"Add {by_hand}"


def _unaligned(subject: Subject, labels: tuple[int, ...], sample: tuple[int, ...]) -> Level | None:
    """From their shapes: an error if labels follow the sample's rows, and a warning if they may.

    Two samples hold different rows, so such labels differ however stable the rule is. There may
    be as many fixed points as rows by chance. One more run, less a row, tells.
    """
    if labels not in (sample[:1], (subject.job.n,)):
        return None
    if sample == labels * 2 or not subject.job.independent_rows:
        return "warning"  # A square matrix is taken for a graph.
    shapes: list[tuple[int, ...]] = []
    shortened = replace(
        subject,
        fit=lambda data, r: subject.fit(_less_a_row(data), r),
        view=lambda output, _: shapes.append(np.shape(output)),
        held_out=None,
    )
    _try(shortened)
    if not shapes:
        return "warning"
    return None if shapes[0] == labels else "error"


def _shape(sample: Any) -> tuple[int, ...]:
    """The shape of a sample's features, or of its first column."""
    if isinstance(sample, tuple | Mapping) and sample:
        return _shape(next(iter(sample.values() if isinstance(sample, Mapping) else sample)))
    return (len(sample),) if isinstance(sample, list) else tuple(getattr(sample, "shape", ()))


def _less_a_row(sample: Any) -> Any:
    if isinstance(sample, Mapping):
        return {name: _less_a_row(part) for name, part in sample.items()}
    return tuple(map(_less_a_row, sample)) if isinstance(sample, tuple) else sample[:-1]
