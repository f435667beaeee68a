"""Verifying a record of `repaudit calibrate`.

The certificate rests on the audit of one frozen grid, however that grid was chosen. So a rerun
repeats the audit with the grid in the record, and takes the pilot's figures on trust.
"""

from collections.abc import Iterator
from dataclasses import replace

from repaudit.commands.calibrate.findings import NAMES, about_the_grid
from repaudit.commands.calibrate.report import document
from repaudit.commands.calibrate.run import audit_in
from repaudit.commands.check.run import check_in
from repaudit.errors import RepauditError
from repaudit.grids import Decision, load_grid
from repaudit.grids.files import from_fields
from repaudit.record.kinds import CalibrationRecord
from repaudit.record.result import Result
from repaudit.review.consistency import audit_problems
from repaudit.review.reproduce import afresh, replay_all
from repaudit.studies.study import Rerun, Study

_FIGURES = ("disagreements", "estimate", "low", "high", "loss", "loss_unrounded")
_PILOT_ON_TRUST = "The pilot was not run again: the unrounded loss and the price are the author's."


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
    stated = {(finding.name, finding.level) for finding in record.findings if finding.name in NAMES}
    due = {(finding.name, finding.level) for finding in about_the_grid(record)}
    for name, _ in sorted(stated ^ due):
        yield f"Its figures and its findings disagree about `{name}`."


def _rows_are_apart(record: CalibrationRecord, marked: bool) -> bool:
    table, units = record.table, record.calibration.pilot_units
    if table is None or not units:
        return table is None and not marked
    total = table.units + units
    return marked and (total == table.rows if table.group is None else total <= table.rows)


def _replay(record: CalibrationRecord, rerun: Rerun) -> None:
    replay_all(audit_in(record), _with_its_grid(record, rerun))


def _fresh(record: CalibrationRecord, rerun: Rerun, seed: str) -> Result:
    return afresh(audit_in(record), _with_its_grid(record, rerun), seed, check_in)


def _with_its_grid(record: CalibrationRecord, rerun: Rerun) -> Rerun:
    if record.calibration.grid is None:
        raise RepauditError("This calibration stopped in its pilot: there is no audit to rerun.")
    rerun.notes.append(_PILOT_ON_TRUST)
    if "grid" in rerun.options:
        return rerun
    return replace(rerun, options={"grid": load_grid(record), **rerun.options})


STUDY = Study(
    record=CalibrationRecord, document=document, problems=problems, replay=_replay, fresh=_fresh
)
