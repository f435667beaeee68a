"""A calibration's record is that of its audit, with the pilot's figures and findings added.

`verify` takes those off again to check the audit, and derives the findings anew.
"""

from collections.abc import Iterator

from repaudit.errors import RepauditError
from repaudit.findings import Level
from repaudit.grids import Decision
from repaudit.grids.files import from_fields
from repaudit.record.calibration import Regret
from repaudit.record.kinds import AuditRecord, CalibrationRecord
from repaudit.record.parts import Finding, found, gravest_first
from repaudit.record.result import Result
from repaudit.review.consistency import audit_problems

_OF_THE_GRID = {"no-better-than-trivial", "unpriced-loss", "nothing-to-round", "more-churn"}
_FIGURES = ("disagreements", "estimate", "low", "high", "loss", "loss_unrounded")
_LEAST_GAIN_KEPT = 0.1
"""A grid that keeps less of the gain over a trivial answer gets a warning. It is a choice."""


def with_audit(frozen: CalibrationRecord, audit: Result) -> CalibrationRecord:
    """The record of a finished pilot, with this audit of its grid."""
    record = audit._as(
        CalibrationRecord,
        calibration=frozen.calibration,
        loss_unrounded=frozen.loss_unrounded,
        runs=audit.runs + frozen.calibration.pilot_runs,
    )
    return record._with(findings=gravest_first([*audit.findings, *_about_the_grid(record)]))


def audit_in(record: CalibrationRecord) -> AuditRecord:
    """A calibration's audit alone, as `check --grid` would have recorded it."""
    return record._as(
        AuditRecord,
        runs=record.runs - record.calibration.pilot_runs,
        findings=[finding for finding in record.findings if finding.name not in _OF_THE_GRID],
    )


def _about_the_grid(result: CalibrationRecord) -> Iterator[Finding]:
    section = result.calibration
    if section.grid is None or result.estimate is None:
        return
    if section.regret is not None:
        yield from _against_blind(section.regret)
    if section.price is None:
        return
    if section.grid["lattice"] == "none":
        message = "The two fits of every pilot pair were equal, so the grid changes nothing."
        yield Finding("nothing-to-round", "note", message)
        return
    moved = section.movement
    if moved is not None and moved.measure == "churn" and moved.rounded > moved.unrounded:
        yield found(
            "more-churn",
            f"Rounding raises the mean churn from {percent(moved.unrounded)} to "
            f"{percent(moved.rounded)}: two runs seldom differ, but then by much more.",
        )
    if not section.grid["prices_loss"]:
        yield Finding(
            "unpriced-loss",
            "warning",
            "The grid rounds what `output` computes, and the loss looks at the result behind it, "
            "which stays as it was. So no loss is given. Have `output` return a part of the "
            "result as it is, or do its work in `algorithm`.",
        )
    elif section.price.loss == 0 and section.price.standard_error == 0:
        message = "Rounding never changed the loss. Make sure that it looks at the rounded numbers."
        yield Finding("unpriced-loss", "warning", message)
    else:
        yield from _against_trivial(result, section.grid["rounds"] == "array")


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _against_blind(regret: Regret) -> Iterator[Finding]:
    """A warning if the noise drowns the scores, unless ties make a blind choice as good as any."""
    gain, kept = regret.blind - regret.without_noise, regret.blind - regret.with_noise
    if gain > regret.blind / 2 and kept <= _LEAST_GAIN_KEPT * gain:
        yield Finding(
            "no-better-than-trivial",
            "warning",
            "With this much noise the decision is hardly better than one that ignores the scores: "
            f"its regret is {regret.with_noise:.3g} against {regret.blind:.3g}. Use more rows, "
            "fewer candidates or a larger rho.",
        )


def _against_trivial(result: CalibrationRecord, is_array: bool) -> Iterator[Finding]:
    loss, unrounded = result.loss, result.loss_unrounded
    of_zeros = result.trivial_loss is None and is_array
    trivial = (
        result.calibration.trivial_loss if result.trivial_loss is None else result.trivial_loss
    )
    if loss is None or unrounded is None or trivial is None:
        return
    if trivial - loss > _LEAST_GAIN_KEPT * max(0, trivial - unrounded):
        return
    rival = "an output of all zeros" if of_zeros else "the trivial predictor, which ignores X"
    message = (
        f"The rounded result is {'no' if loss >= trivial else 'hardly'} better than {rival}: its "
        f"loss is {loss:.4g} against {trivial:.4g}. "
    )
    if unrounded < trivial:
        advice = "It is of no use at this n. Use more rows, fewer parameters or a larger rho."
        yield Finding("no-better-than-trivial", "warning", message + advice)
    else:  # Zero may simply be the right answer.
        level: Level = "note" if of_zeros else "warning"
        yield Finding("no-better-than-trivial", level, f"{message}Nor is the unrounded one.")


def problems(record: CalibrationRecord) -> Iterator[str]:
    if record.rho is None:
        yield "It lacks its claim."
        return
    section = record.calibration
    if section.grid is None:
        gives = record.pairs or any(getattr(record, name) is not None for name in _FIGURES)
        if gives or record.finished or record.verdict not in ("invalid", "inconclusive"):
            yield "It holds no grid, so it can have no audit, figures or final verdict."
        return
    yield from audit_problems(audit_in(record))
    try:
        grid = from_fields(section.grid, "This result")
    except RepauditError as error:
        yield f"Its grid cannot be read. {error}"
        return
    if (grid.sha256, grid._scope) != (record.audited.grid, record.audited.grid_scope):
        yield "The grid that it holds is not the one that was audited."
    if (grid.n, grid.rho) != (record.n, record.rho):
        yield "Its grid was calibrated for another n or rho."
    if section.decide != (grid._flag if isinstance(grid, Decision) else None):
        yield "Its grid makes another decision than it says."
    if (section.decide is None) != (section.plain_rho is None):
        yield "A decision has a `calibration.plain_rho`, and no other calibration has one."
    price = section.price if section.decide is None else section.regret
    if price is None or section.expected_rho is None or section.pilot is not None:
        yield "It holds a grid, but its pilot is not finished."
    if section.pilot_pairs < 1 or section.pilot_runs < 2 * section.pilot_pairs:
        yield f"{section.pilot_runs:,} fits cannot make a pilot of {section.pilot_pairs:,} pairs."
    if not _rows_are_apart(record, grid.pilot_rows is not None):
        yield "The rows of its pilot and of its audit do not add up to the table."
    stated = {(each.name, each.level) for each in record.findings if each.name in _OF_THE_GRID}
    due = {(each.name, each.level) for each in _about_the_grid(record)}
    for name, _ in sorted(stated ^ due):
        yield f"Its figures and its findings disagree about `{name}`."


def _rows_are_apart(record: CalibrationRecord, marked: bool) -> bool:
    table, units = record.table, record.calibration.pilot_units
    if table is None or not units:
        return table is None and not marked
    total = table.units + units
    return marked and (total == table.rows if table.group is None else total <= table.rows)
