"""Verifying a record of `repaudit sweep`."""

from collections.abc import Iterator
from dataclasses import replace

from repaudit.commands.sweep.run import sweep_in
from repaudit.commands.sweep.summary import conclude_sweep, point_seed, varied
from repaudit.record.result import Result
from repaudit.record.settings import is_literal
from repaudit.record.typed import AuditRecord, SweepRecord, as_sweep
from repaudit.review.reproduce import note_limits_of_fresh, reopened
from repaudit.review.rerun import Rerun, require_same_code
from repaudit.review.series import (
    conclusion_problems,
    part_problems,
    replay_each,
    require_stored_values,
    scope_problems,
)
from repaudit.studies import cases


def problems(record: Result) -> Iterator[str]:
    own = ["sweep", "points", "exponent", "n_needed"]
    if found := part_problems(record, own, (*cases.FIGURES, "spread", "witness"), "Point"):
        yield from found
        return
    record = as_sweep(record)
    section, audits = record.sweep, record.audits
    over = varied(section)
    count, literals = cases.count_of(over), [text for texts in over.values() for text in texts]
    if bool(section.curves) != (len(over) == 2) or (section.by and count > cases.MOST_CASES):
        yield "Its curves do not go with its second parameter, or are too many."
        return
    if len(section.bounds) != (0 if section.bound is None else count):
        yield "The author's bound does not have one value for each point."
    if not count or not all(map(is_literal, literals)):
        yield "The swept values are not a list of Python literals."
        return
    cut_short = not record.finished or any(audit.verdict == "invalid" for audit in audits)
    complete = sum(audit.finished for audit in audits) == count
    if len(audits) > count or not (complete or cut_short):
        yield f"It sweeps {count} values, which are not those of its audits."
        return
    if record.parameters.keys() != record.audited.literals.keys():
        yield "`parameters` and `audited.literals` name different settings."
    for index, (case, audit) in enumerate(zip(cases.cases_of(over), audits, strict=False)):
        found += _point_problems(record, audit, index, case)
    yield from found or conclusion_problems(record, conclude_sweep(record), "the points give")


def _point_problems(
    record: SweepRecord, audit: AuditRecord, index: int, case: dict[str, str]
) -> Iterator[str]:
    name = f"point {index + 1}"
    yield from scope_problems(record, audit, case, name)
    if not cases.is_audit_of(audit, case):
        yield f"The sweep has {cases.named(case)} at {name}, but its audit does not."
    if audit._bounds or ("rho" not in case and audit.audited.rho != record.rho):
        yield f"The rho of {name} is not that of the record."
    if audit.confidence != record.confidence:
        yield f"The confidence of {name} is not that of the record."
    if audit.seed != point_seed(record.seed, index):
        yield f"The seed of {name} is not the one that follows from the record's."


def replay(record: Result, rerun: Rerun) -> None:
    record = as_sweep(record)
    require_stored_values(record, varied(record.sweep))
    replay_each(record, rerun)


def fresh(record: Result, rerun: Rerun, seed: str) -> Result:
    record = as_sweep(record)
    require_stored_values(record, varied(record.sweep))
    over = {name: cases.from_literals(texts) for name, texts in varied(record.sweep).items()}
    budgets = {audit.rule.budget for audit in (record, *record.audits)}
    with reopened(record, rerun) as study:
        # Budgets differ when blocks of a table allow fewer pairs as n grows. With no number
        # given, each point again gets as many pairs as the table allows.
        pairs = budgets.pop() if len(budgets) == 1 and record.finished else None
        request = replace(study.request, seed=seed, pairs=pairs)
        result = sweep_in(replace(study, request=request), over)
    require_same_code(rerun, record, as_sweep(result))
    note_limits_of_fresh(record, rerun)
    return result
