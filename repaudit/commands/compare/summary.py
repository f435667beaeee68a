"""A comparison: one audit for each model, whose pairs are rounds, and the figures from them."""

from collections import Counter
from collections.abc import Iterator
from operator import sub
from pathlib import PurePosixPath, PureWindowsPath
from statistics import fmean

from msgspec import structs

from repaudit.engine.scoring.means import DISTANCE, SHARE, Quantity, approximate_mean, loss_quantity
from repaudit.record.comparison import Comparison, ModelDifference, Row, Vary
from repaudit.record.gate import GateReading
from repaudit.record.kinds import AuditRecord, ComparisonRecord
from repaudit.record.parts import ON_PROBES, Figure, Finding, gravest_first
from repaudit.record.progress import Progress
from repaudit.record.result import Result
from repaudit.review.figures import differences
from repaudit.studies.study import Part

_SHARED = (
    *("n", "confidence", "seed", "compare", "tolerance", "churn", "metric"),
    *("probes", "resample", "threads", "retraining", "table"),
)
"""What all the audits share with each other."""
_OF_THE_FIRST = (
    *("audited", "rule", "provenance", "parameters", "exact", "output", "independent_rows"),
    *_SHARED,
)


def plan(section: Comparison) -> list[Part]:
    return [Part(model=name, decides=False) for name in section.names]


def problems(record: ComparisonRecord) -> Iterator[str]:
    names, paths, audits = record.comparison.names, record.comparison.paths, record.audits
    if not 0 < len(audits) == len(set(names)) == len(names):
        yield "Its `audits` are not one for each of its models."
    if paths and not (len(paths) == len(audits) and all(map(_is_inside, paths))):
        yield "Its files are not one for each model, inside one folder."
    for name, audit in zip(names, audits, strict=False):
        yield from differences(record, audit, [*_SHARED, "rule.budget"], f"{name} has")


def _is_inside(path: str) -> bool:
    forms = PurePosixPath(path), PureWindowsPath(path.rpartition(":")[0] or path)
    return "\0" not in path and not any(each.anchor or ".." in each.parts for each in forms)


def conclude(record: ComparisonRecord) -> ComparisonRecord:
    """The scope of the first model, and figures from the rounds that all the models have."""
    audits, section = record.audits, record.comparison
    first, is_valid = audits[0], all(audit.verdict != "invalid" for audit in audits)
    has_ended = all(audit.finished or audit.out_of_time for audit in audits)
    finished = all(audit.finished for audit in audits) or any(
        audit.finished for audit in audits if audit.verdict == "invalid"
    )
    # Fewer rounds still give an estimate, but a gate must not pass on checks that were not made.
    is_stopped = is_valid and not (finished if record.gate else has_ended)
    record = record._with(
        verdict="inconclusive" if is_stopped else "estimated" if is_valid else "invalid",
        reason="The comparison stopped before all its models were done." if is_stopped else None,
        finished=finished,
        out_of_time=is_valid and has_ended and not finished,
        pairs=min(len(audit.rounds) for audit in audits),
        findings=_findings(audits, section.names),
        progress=None if finished else Progress(),
        comparison=structs.replace(section, measure=_measure(audits)),
        **dict.fromkeys(("rho", "accuracy", "loss_name")),
        **{name: getattr(first, name) for name in _OF_THE_FIRST},
    )
    record.__dict__["_unsaved"] = first._unsaved
    record = with_figures(record)
    return record._with(gate=record.gate and record.gate.judging(_readings(record)))


def _readings(record: ComparisonRecord) -> Iterator[GateReading]:
    names = record.comparison.names
    for row in record.rows if record.verdict == "estimated" else ():
        yield structs.replace(
            usefulness(record.audits[names.index(row.name)], row.loss),
            name=row.name if len(names) > 1 else "",
            vary=row.vary,
            measure=record.comparison.measure,
            churn=row.churn if is_share(record) else None,
        )


def usefulness(audit: AuditRecord, loss: float | None) -> GateReading:
    """What tells whether a model with this loss has learnt anything."""
    found, trivial = {finding.name for finding in audit.findings}, audit.trivial_loss
    is_flat = "constant-output" in found and audit.compare in ON_PROBES
    # A very steady model also repeats its output. No constant could halve the trivial loss.
    has_learnt = loss is not None and trivial is not None and loss < trivial / 2
    is_constant = (is_flat or "ignores-data" in found) and not has_learnt
    return GateReading(loss=loss, trivial_loss=trivial, is_constant=is_constant)


def with_figures(record: ComparisonRecord) -> ComparisonRecord:
    """The record with rows and differences worked out from its rounds, whatever it stored."""
    if not record.pairs:
        return record
    rows, differences = [], []
    for model, name in enumerate(record.comparison.names):
        rounds, losses = record.audits[model].rounds[: record.pairs], _losses(record, model)
        loss = fmean(losses) if losses else None
        for place, vary in enumerate(record.retraining.vary):
            share = fmean(each.differing[place] for each in rounds)
            churn, low, high = structs.astuple(mean_churn(record, model, vary))
            rows.append(Row(name, vary, share, churn, low, high, loss))
            if model:
                found = structs.astuple(mean_churn(record, model, vary, less=0))
                differences.append(ModelDifference(name, vary, "churn", *found))
            if model and (cost := mean_loss(record, model, less=0)):
                differences.append(ModelDifference(name, vary, "loss", *structs.astuple(cost)))
    return record._with(rows=rows, differences=differences)


def _measure(audits: list[AuditRecord]) -> str:
    kinds = {audit.spread.kind for audit in audits if audit.spread is not None}
    fits_all = len(kinds) == 1 and all(map(_is_measured, audits))
    return kinds.pop() if fits_all else "differing"


def _is_measured(audit: AuditRecord) -> bool:
    """Whether its measure of change sees the pairs that differ. Overlap misses a new ranking."""
    changes = [change for each in audit.rounds for change in each.change]
    return None not in changes and (any(changes) or not audit.disagreements)


def mean_churn(record: ComparisonRecord, model: int, vary: Vary, less: int | None = None) -> Figure:
    """A model's mean churn, or its paired difference from the model `less`."""
    every = [_churns(record, each, vary) for each in (model, less) if each is not None]
    return _mean(record, SHARE if is_share(record) else DISTANCE, *every)


def mean_loss(record: ComparisonRecord, model: int, less: int | None = None) -> Figure | None:
    """The same for the loss. None unless both models have one for each round."""
    every = [_losses(record, each) for each in (model, less) if each is not None]
    if not all(every):
        return None
    seen = (each.loss or 0 for audit in record.audits for each in audit.rounds)
    quantity = loss_quantity(record.audits[model], is_signed=min(seen) < 0)
    return _mean(record, quantity, *every)


def _mean(
    record: Result, quantity: Quantity, ours: list[float], theirs: list[float] | None = None
) -> Figure:
    if theirs is not None:
        ours, quantity = list(map(sub, ours, theirs)), quantity.difference
    return approximate_mean(Counter(ours), record, quantity)


def _churns(record: ComparisonRecord, model: int, vary: Vary) -> list[float]:
    """A model's churn in each round that all the models have."""
    place, rounds = record.retraining.vary.index(vary), record.audits[model].rounds[: record.pairs]
    if record.comparison.measure == "differing":
        return [each.differing[place] for each in rounds]
    return [each.change[place] or 0.0 for each in rounds]


def _losses(record: ComparisonRecord, model: int) -> list[float]:
    """A model's loss in each round. Empty unless all are finite, and of the kind compared."""
    audit = record.audits[model]
    found = [each.loss for each in audit.rounds[: record.pairs] if each.loss is not None]
    return found if len(found) == record.pairs and audit.loss_name == loss_name(record) else []


def loss_name(record: Result) -> str | None:
    return next((audit.loss_name for audit in record.audits if audit.loss_name), None)


def is_share(record: ComparisonRecord) -> bool:
    return not record.comparison.measure.endswith("distance")


def _findings(audits: list[AuditRecord], names: list[str]) -> list[Finding]:
    """Each once, with the models that have it. Notes are about claims, and there is none."""
    seen: dict[Finding, list[str]] = {}
    for name, audit in zip(names, audits, strict=True):
        for finding in (each for each in audit.findings if each.level != "note"):
            seen.setdefault(finding, []).append(name)
    return gravest_first(
        [
            structs.replace(finding, message=f"In {', '.join(models)}: {finding.message}")
            for finding, models in seen.items()
        ]
    )
