"""A comparison: one audit for each model, whose pairs are rounds, and the figures from them."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath, PureWindowsPath
from typing import Literal

from msgspec import structs

from repaudit.engine.scoring.means import DISTANCE, SHARE, Quantity, approximate_mean, loss_quantity
from repaudit.findings import gravest_first
from repaudit.record.comparison import Comparison, ModelDifference, Row, Vary
from repaudit.record.kinds import AuditRecord, ComparisonRecord
from repaudit.record.parts import Figure, Finding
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
    is_stopped = is_valid and not has_ended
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
    return with_figures(record)


def with_figures(record: ComparisonRecord) -> ComparisonRecord:
    """Its rows and differences, from its rounds. So a report repeats no stored interval."""
    if not record.pairs:
        return record
    return record._with(rows=list(_rows(record)), differences=list(_differences(record)))


def _measure(audits: list[AuditRecord]) -> str:
    kinds = {audit.spread.kind for audit in audits if audit.spread is not None}
    fits_all = len(kinds) == 1 and all(map(_is_measured, audits))
    return kinds.pop() if fits_all else "differing"


def _is_measured(audit: AuditRecord) -> bool:
    """Whether its measure of change sees the pairs that differ. Overlap misses a new ranking."""
    changes = [change for each in audit.rounds for change in each.change]
    return None not in changes and (any(changes) or not audit.disagreements)


def churns(record: ComparisonRecord, model: int, vary: Vary) -> list[float]:
    """For each round that all the models have."""
    place, rounds = record.retraining.vary.index(vary), record.audits[model].rounds[: record.pairs]
    if record.comparison.measure == "differing":
        return [each.differing[place] for each in rounds]
    return [each.change[place] or 0.0 for each in rounds]


def losses(record: ComparisonRecord, model: int) -> list[float] | None:
    """None unless each round has a finite one, of the kind that the first model with any has."""
    audit = record.audits[model]
    found = [each.loss for each in audit.rounds[: record.pairs] if each.loss is not None]
    return found if len(found) == record.pairs and audit.loss_name == loss_name(record) else None


def loss_name(record: Result) -> str | None:
    return next((audit.loss_name for audit in record.audits if audit.loss_name), None)


def is_share(record: ComparisonRecord) -> bool:
    return not record.comparison.measure.endswith("distance")


def of_churn(record: ComparisonRecord) -> Quantity:
    return SHARE if is_share(record) else DISTANCE


def of_loss(record: ComparisonRecord) -> Quantity:
    audit = next(each for each in record.audits if each.loss_name == loss_name(record))
    every = (each.loss or 0 for model in record.audits for each in model.rounds)
    return loss_quantity(audit, is_signed=min(every, default=0) < 0)


def paired(
    record: Result, ours: Sequence[float], theirs: Sequence[float], quantity: Quantity
) -> Figure:
    """The mean of ours less theirs, round by round, with its approximate interval."""
    tally = Counter(a - b for a, b in zip(ours, theirs, strict=True))
    return approximate_mean(tally, record, quantity.difference)


def _rows(record: ComparisonRecord) -> Iterator[Row]:
    for model, name in enumerate(record.comparison.names):
        rounds, own = record.audits[model].rounds[: record.pairs], losses(record, model)
        for place, vary in enumerate(record.retraining.vary):
            churn = approximate_mean(Counter(churns(record, model, vary)), record, of_churn(record))
            yield Row(
                name=name,
                vary=vary,
                estimate=statistics.fmean(each.differing[place] for each in rounds),
                churn=churn.estimate,
                low=churn.low,
                high=churn.high,
                loss=None if own is None else statistics.fmean(own),
            )


def _differences(record: ComparisonRecord) -> Iterator[ModelDifference]:
    for model, name in list(enumerate(record.comparison.names))[1:]:
        for vary in record.retraining.vary:
            both: dict[Literal["churn", "loss"], list[list[float] | None]] = {
                "churn": [churns(record, each, vary) for each in (model, 0)],
                "loss": [losses(record, each) for each in (model, 0)],
            }
            for measure, (ours, theirs) in both.items():
                if ours is not None and theirs is not None:
                    quantity = of_churn(record) if measure == "churn" else of_loss(record)
                    figure = structs.asdict(paired(record, ours, theirs, quantity))
                    yield ModelDifference(name=name, vary=vary, measure=measure, **figure)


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
