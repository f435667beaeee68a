"""Verifying the record of any study, without running it: conclude again, and compare."""

from collections.abc import Iterator
from typing import Any

import msgspec

from repaudit.engine.audit.plan import error_of_each_end
from repaudit.record.kinds import AuditRecord, SeriesRecord
from repaudit.record.result import Result
from repaudit.review.consistency import audit_problems, provenance_problems
from repaudit.review.figures import agree, differences
from repaudit.studies import cases
from repaudit.studies.conclusion import concluded
from repaudit.studies.study import Part, Study

_SHARED = (
    *("threads", "churn", "metric", "independent_rows"),
    *("compare", "tolerance", "exact", "resample", "replace"),
    *("table.sha256", "table.name", "table.order", "table.weights", "table.holdout"),
    *("list_size", "accuracy.within", "accuracy.function", "accuracy.by_instance"),
    *("audited.file", "audited.entry", "audited.used", "audited.grid", "provenance.canary"),
)


def record_problems(study: Study[Any], record: Result) -> Iterator[str]:
    """Each way in which a record contradicts itself. A step is taken only if those before pass."""
    if not isinstance(record, SeriesRecord):
        yield from study.problems(record)
        yield from _conclusion_problems(record, study.conclude(record), f"its {study.noun}s give")
        return
    yield from (
        list(_own_problems(study, record))
        or list(study.problems(record))
        or list(_plan_problems(study, record))
        or _conclusion_problems(record, concluded(study, record), f"the {study.noun}s give")
    )


def _own_problems(study: Study[Any], record: SeriesRecord) -> Iterator[str]:
    """The record's scope must be possible, and each of its audits must stand by itself."""
    yield from provenance_problems(record.provenance)
    if not all(0 < each < 1 for each in (record.confidence, *record._bounds)):
        yield "`confidence`, `rho` and `delta` must lie between 0 and 1."
    if not record.audited.literals.keys() <= record.parameters.keys():
        yield "`parameters` and `audited.literals` name different settings."
    # A resume may stop before an older audit gets today's checks. A search takes those first.
    ends_early = ("invalid",) if study.searches else ("invalid", "refuted")
    may_be_older = not record._is_older and (not record.finished or record.verdict in ends_early)
    for number, audit in enumerate(record.audits, 1):
        name = f"{study.noun.capitalize()} {number}"
        yield from (f"{name}: {problem}" for problem in audit_problems(audit))
        if audit.kind != "check":
            yield f"{name}: It is not an audit."
        if audit._is_older != record._is_older and not may_be_older:
            yield f"{name} is of another `edition` than the record, and had other checks."
        is_sound = audit.finished and audit.verdict != "invalid"
        if study.searches and not is_sound and number < len(record.audits):
            yield f"{name} is unfinished or invalid, but the record goes on."


def _plan_problems(study: Study[Any], record: SeriesRecord) -> Iterator[str]:
    """The audits must be those that the record's section plans."""
    parts, audits = study.parts(record), record.audits
    may_be_short = study.searches or not record.finished
    may_be_short |= any(audit.verdict in ("invalid", "refuted") for audit in audits)
    is_whole = 0 < sum(audit.finished for audit in audits) == len(parts)
    if len(audits) > len(parts) or not (is_whole or may_be_short):
        yield f"It plans {len(parts):,} {study.noun}s, which are not those of its audits."
        return
    for index, (part, audit) in enumerate(zip(parts, audits, strict=False)):
        name = study.name(part, index)
        yield from _rule_problems(record, part, audit, name)
        if part.model is None:
            yield from _scope_problems(record, part, audit, name)


def _rule_problems(
    record: SeriesRecord, part: Part, audit: AuditRecord, name: str
) -> Iterator[str]:
    rho = audit.audited.rho if "rho" in part.case else record.rho
    if part.decides:
        is_claimed = (audit.rho, bool(audit._delta)) == (rho, bool(record._delta))
        is_claimed &= not record.accuracy or record.accuracy.delta == (
            audit.accuracy and audit.accuracy.delta
        )
        is_claimed &= (rho or 0) <= (record.rho or 0)
    else:
        is_claimed = not audit._bounds and (part.model is not None or audit.audited.rho == rho)
    if not is_claimed:
        yield f"The claim of {name} is not that of the record."
    if audit.seed != part.seed_from(record.seed):
        yield f"The seed of {name} is not the one that follows from the record's."
    if audit.confidence != (level := part.confidence_from(record.confidence)):
        yield f"The confidence of {name} is {audit.confidence}, but its share needs {level}."
    if audit.rule.may_certify != record.rule.may_certify:
        yield f"The rule of {name} is not that of the record."
    spent = audit.rule.refute_error * len(audit._bounds) * part.refute_shares
    if spent > (allowed := error_of_each_end(record.confidence)) and not agree(spent, allowed):
        yield f"The `refute_error` of {name} is more than its share."


def _scope_problems(
    record: SeriesRecord, part: Part, audit: AuditRecord, name: str
) -> Iterator[str]:
    """An audit must be of what the record says, apart from the settings that vary."""
    varied, literals = {*part.case, *part.searched}, audit.audited.literals
    shared = [*_SHARED, *({"n"} - varied)]
    if not (record.accuracy and record.accuracy.function):
        shared += ["accuracy.eps", "accuracy.mean"]
    yield from differences(record, audit, shared, f"{name} has")
    actual = literals | {"n": repr(audit.n), "rho": repr(audit.audited.rho)}
    if not part.case.items() <= actual.items():
        yield f"The record has {cases.named(part.case)} at {name}, but its audit does not."
    fixed = {key: text for key, text in literals.items() if key not in varied}
    if fixed != record.audited.literals or not literals.keys() >= {*part.searched}:
        yield f"The settings of {name} are not those of the record."
    if not audit.provenance.files.items() <= record.provenance.files.items():
        yield f"The files of {name} are not those of the record."
    for ours, theirs in (
        (record.audited.algorithm, audit.audited.algorithm),
        (part.sample or record.audited.sample or "", audit.audited.sample or ""),
    ):
        unvaried = not any(f"{key}=" in theirs for key in varied)
        if ours != theirs if unvaried else ours.partition("(")[0] != theirs.partition("(")[0]:
            yield f"The record is of {ours}, but {name} is of {theirs}."


def _conclusion_problems(record: Result, due: Result, source: str) -> Iterator[str]:
    """Every field in which a record differs from what is concluded from its parts."""
    for name in record.__struct_fields__:
        stated, right = getattr(record, name), getattr(due, name)
        if stated is right or agree(_comparable(record, name), _comparable(due, name)):
            continue
        if isinstance(stated, list | dict | msgspec.Struct):
            yield f"`{name}` is not what {source}."
        else:
            yield from differences(record, due, [name], source)


def _comparable(record: Result, name: str) -> Any:
    """A field as plain values, without an earlier release's intervals, which reports redo."""
    value = msgspec.to_builtins(getattr(record, name))
    if record._is_older and name in ("rows", "differences"):
        return [row | {"low": None, "high": None} for row in value]
    return value
