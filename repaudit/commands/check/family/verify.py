"""Verifying a record of `repaudit check --over`."""

from collections.abc import Iterator
from dataclasses import replace

from repaudit.commands.check.family.run import family_in
from repaudit.commands.check.family.summary import conclude_family, listed
from repaudit.engine.audit.plan import error_of_each_end
from repaudit.record.parts import usual_budget
from repaudit.record.result import Result
from repaudit.record.settings import is_literal
from repaudit.record.typed import AuditRecord, FamilyRecord, as_family
from repaudit.review.figures import agree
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
    unused = ("disagreements", "spread", "witness")
    if found := part_problems(record, ["cases", "points"], unused, "Case"):
        yield from found
        return
    record = as_family(record)
    over = record.cases.over
    literals = [text for values in over.values() for text in values]
    count = cases.count_of(over)
    if not literals or not all(map(is_literal, literals)) or not 0 < count <= cases.MOST_CASES:
        yield "Its cases are not lists of Python literals, or are too many."
        return
    if len(record.audits) > count:
        yield f"It lists {count} cases, and has more audits than that."
        return
    for number, (case, audit) in enumerate(zip(listed(record), record.audits, strict=False), 1):
        found += _case_problems(record, audit, case, f"case {number}")
    yield from found or conclusion_problems(record, conclude_family(record), "the cases give")


def _case_problems(
    record: FamilyRecord, audit: AuditRecord, case: dict[str, str], name: str
) -> Iterator[str]:
    yield from scope_problems(record, audit, case, name)
    if not cases.is_audit_of(audit, case):
        yield f"The record has {cases.named(case)} at {name}, but its audit does not."
    rho = audit.audited.rho if "rho" in case else record.rho
    if (audit.rho, audit._delta) != (rho, record._delta) or (rho or 0) > (record.rho or 0):
        yield f"The claim of {name} is not that of the record."
    if (audit.confidence, audit.seed) != (record.confidence, record.seed):
        yield f"The confidence or the seed of {name} is not that of the record."
    if audit.rule.may_certify != record.rule.may_certify:
        yield f"The rule of {name} is not that of the record."
    shares = len(audit._bounds) * cases.count_of(record.cases.over)
    spent, allowed = audit.rule.refute_error * shares, error_of_each_end(record.confidence)
    if spent > allowed and not agree(spent, allowed):
        yield f"The `refute_error` of {name} is more than its share."


def replay(record: Result, rerun: Rerun) -> None:
    record = as_family(record)
    require_stored_values(record, record.cases.over)
    replay_each(record, rerun)


def fresh(record: Result, rerun: Rerun, seed: str) -> Result:
    record = as_family(record)
    require_stored_values(record, record.cases.over)
    over = {name: cases.from_literals(texts) for name, texts in record.cases.over.items()}
    rule, most = record.rule, record.cases.max_pairs
    with reopened(record, rerun) as study:
        request = replace(
            study.request,
            seed=seed,
            pairs=None if rule.sequential else max(a.rule.budget for a in (record, *record.audits)),
            # Use at least the usual budget: the author may have cut it to suit their own seed.
            max_pairs=most and max(most, usual_budget(record._bounds)),
        )
        if not rule.may_certify:
            error = rule.refute_error * len(record._bounds) * cases.count_of(over)
            request = replace(request, may_certify=False, refute_error=error)
        result = family_in(replace(study, request=request), over)
    require_same_code(rerun, record, as_family(result))
    note_limits_of_fresh(record, rerun)
    return result
