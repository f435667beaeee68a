"""The figures that follow from the counts, and what must hold of the counts themselves."""

import math
import re
from collections.abc import Iterator
from statistics import fmean
from typing import Literal

from repaudit.engine.scoring.means import SHARE
from repaudit.engine.subject.models.losses import loss_named
from repaudit.record.gate import GateReading
from repaudit.record.kinds import ChurnRecord
from repaudit.record.parts import top_of
from repaudit.record.predictions import Predictions, SavedModel
from repaudit.review.consistency import provenance_problems
from repaudit.review.figures import agree
from repaudit.stats.intervals import betting_interval, clopper_pearson, jackknife_interval

FEWEST_MODELS = 4
"""For an interval over models. `benchmarks/saved_predictions.py` measures it from there on."""

_GIVEN = ("format", "edition", "confidence", "compare", "tolerance", "provenance")


def conclude(record: ChurnRecord) -> ChurnRecord:
    """The record made anew from its counts, so that no stored figure is believed."""
    section = record.predictions
    churns, models = section.churns(), section.models
    over, ends = interval(section, 1 - record.confidence)
    made = ChurnRecord(
        verdict="estimated",
        **{name: getattr(record, name) for name in _GIVEN},
        predictions=section,
        changes=record.changes,
        exact=False,
        pairs=len(churns),
        estimate=fmean(churns),
        low=ends and ends[0],
        high=ends and ends[1],
        interval_over=over if ends else None,
        loss=_mean([each.loss for each in models]),
        loss_name=_loss_name(section) if section.truth else None,
        metric=section.options.get("metric"),
        trivial_loss=section.truth.loss if section.truth else None,
        baseline_loss=section.baseline.loss if section.baseline else None,
        right_to_wrong=_mean([each.right_to_wrong for each in models], section.rows),
        wrong_to_right=_mean([each.wrong_to_right for each in models], section.rows),
        agreement=_agreement(section),
        gate=record.gate and record.gate.judging([_reading(section)]),
    )
    made.__dict__["_unsaved"] = record._unsaved
    return made


def _loss_name(section: Predictions) -> str:
    if (metric := section.options.get("metric")) is not None:
        return loss_named(str(metric))
    return "error rate" if section.form == "labels" else "squared error"


def _mean(values: list[float | None] | list[int | None], out_of: int | None = 1) -> float | None:
    known = [each for each in values if each is not None]
    return fmean(known) / out_of if out_of and len(known) == len(values) else None


def interval(
    section: Predictions, error: float
) -> tuple[Literal["models", "rows"], tuple[float, float] | None]:
    """An interval for this way of training on these rows, or with few models, for these models."""
    if len(section.models) >= FEWEST_MODELS:
        churns = section.churns()
        total, count = math.fsum(churns), len(churns)
        left_out = [
            (total - math.fsum(own)) / (count - len(own)) for own in section.churns_by_model()
        ]
        ends = jackknife_interval(total / count, left_out, error=error)
        return "models", ends and SHARE.clip(ends)
    tally, rows, each = section.tally, section.rows or 0, error / 2
    if not tally or rows < 2:
        return "rows", None
    if len(section.changed) == 1 and section.form != "rankings":
        return "rows", clopper_pearson(tally.get(1, 0), rows, low_error=each, high_error=each)
    return "rows", betting_interval(tally, low_error=each, high_error=each)


def _agreement(section: Predictions) -> float | None:
    """1 less the features that differ, over those that would if they were chosen at random.

    Without a baseline this is the stability of Nogueira, Sechidis and Brown (JMLR, 2018).
    """
    if section.form != "selections" or not section.rows:
        return None
    ours = fmean(each.selected or 0 for each in section.models)
    theirs = ours if section.baseline is None else section.baseline.selected or 0
    by_chance = ours + theirs - 2 * ours * theirs / section.rows
    return 1 - fmean(section.changed) / by_chance if by_chance else None


def _reading(section: Predictions) -> GateReading:
    """The mean churn, but the worst loss, so that no bad model hides among good ones."""
    losses = [each.loss for each in section.models if each.loss is not None]
    sizes = {each.selected for each in section.models} - {None}
    return GateReading(
        measure=section.measure,
        churn=fmean(section.churns()),
        loss=max(losses) if len(losses) == len(section.models) else None,
        trivial_loss=section.truth.loss if section.truth else None,
        is_constant=any(each.is_constant for each in section.models)
        or bool(sizes & {0, section.rows}),  # To select no feature, or all, is to choose nothing.
    )


def problems(record: ChurnRecord) -> Iterator[str]:
    section = record.predictions
    yield from provenance_problems(record.provenance)
    if not 0 < len(section.changed) == len(section.pairs):
        yield "It does not have one count for each pair of its models."
        return
    yield from (said for holds, said in _rules(record, section) if not holds)


def _rules(record: ChurnRecord, section: Predictions) -> Iterator[tuple[bool, str]]:
    """Conditions, each with what to say if it does not hold."""
    files, rows, churns = section.compared, section.rows or 0, section.churns()
    yield 0 < record.confidence < 1, "`confidence` must lie between 0 and 1."
    yield all(0 <= each <= 1 for each in churns), "A count in `changed` is impossible."
    forms = {"selections": record.compare == "support", "rankings": bool(top_of(record.compare))}
    is_its_form = all(is_asked == (form == section.form) for form, is_asked in forms.items())
    yield is_its_form, "`compare` does not go with what the files held."
    for model in filter(None, [*files, section.truth]):
        yield bool(re.fullmatch("[0-9a-f]{64}", model.sha256)), f"{model.name} has no SHA-256."
        yield (model.loss or 0) >= 0, f"The loss of {model.name} is below 0."
    if section.form != "selections":
        parts = {"tally": list(section.tally.items())}
        if section.segments:
            parts["segments"] = [(each.churn, each.rows) for each in section.segments]
        for name, own in parts.items():
            total = math.fsum(churn * times for churn, times in own)
            is_whole = sum(times for _, times in own) == rows and all(times > 0 for _, times in own)
            is_whole &= math.isclose(total, fmean(section.changed), rel_tol=1e-6)
            yield is_whole, f"The rows in `{name}` do not add up to `changed`."
    for name in ("right_to_wrong", "wrong_to_right") if section.segments else ():
        total = math.fsum((getattr(each, name) or 0) * each.rows for each in section.segments)
        whole = fmean(getattr(each, name) or 0 for each in section.models)
        yield math.isclose(total, whole, rel_tol=1e-6), f"The segments' `{name}` do not add up."
    if section.baseline and section.form == "labels" and "metric" not in section.options:
        for model, changed in zip(section.models, section.changed, strict=True):
            holds = _flips_fit(model, section.baseline, changed, rows)
            yield holds, f"The flips of {model.name} do not go with its churn and its loss."


def _flips_fit(model: SavedModel, baseline: SavedModel, changed: float, rows: int) -> bool:
    if model.loss is None or baseline.loss is None:
        return model.right_to_wrong is None and model.wrong_to_right is None
    broken, mended = model.right_to_wrong or 0, model.wrong_to_right or 0
    is_possible = min(broken, mended) >= 0 and broken + mended <= changed
    return is_possible and agree(model.loss + mended / rows, baseline.loss + broken / rows)
