"""What the records of `hunt` and `sweep` share: audits that must each stand, under one scope."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import msgspec

from repaudit.errors import RepauditError
from repaudit.record.result import Result
from repaudit.record.typed import (
    SCOPE_SECTIONS,
    AuditRecord,
    ScopedRecord,
    SeriesRecord,
    as_scoped,
    missing_sections,
)
from repaudit.review.consistency import KIND_FIELDS, audit_problems, misplaced, provenance_problems
from repaudit.review.figures import agree, differences
from repaudit.review.reproduce import reopened, replay_audit
from repaudit.review.rerun import Rerun
from repaudit.review.settings import unstored

_SHARED = (
    *("threads", "churn", "metric", "independent_rows"),
    *("compare", "tolerance", "exact", "resample", "table.sha256", "table.name"),
    "accuracy.eps",
    *("audited.file", "audited.entry", "audited.used", "audited.grid", "provenance.canary"),
)


def part_problems(record: Result, own: list[str], unused: Collection[str], noun: str) -> list[str]:
    """Whether the record has its sections, and each of its audits stands by itself.

    `own` are this kind's fields, its section first. `unused` are those of an audit that it lacks.
    """
    if missing := missing_sections(record, *SCOPE_SECTIONS, own[0]):
        return [f"It lacks {missing}."]
    record = as_scoped(record)
    found = list(provenance_problems(record.provenance))
    if not all(0 < each < 1 for each in (record.confidence, *record._bounds)):
        found.append("`confidence`, `rho` and `delta` must lie between 0 and 1.")
    foreign = [name for name in KIND_FIELDS if name not in ("audits", *own)]
    found += misplaced(
        record, ("evidence", "changes", "rounds", "retraining", *foreign, *unused), record.kind
    )
    for number, audit in enumerate(record.audits, 1):
        its = list(audit_problems(audit)) if audit.kind == "check" else ["It is not an audit."]
        found += [f"{noun} {number}: {problem}" for problem in its]
        # The points of a sweep, and the cases of a family, take turns.
        is_last = number == len(record.audits) or record.kind == "sweep" or record.cases is not None
        if not is_last and (not audit.finished or audit.verdict == "invalid"):
            found.append(f"{noun} {number} is unfinished or invalid, but the record goes on.")
    return found


def scope_problems(
    record: ScopedRecord, audit: AuditRecord, varied: Collection[str], name: str
) -> Iterator[str]:
    """An audit must be of what the record says, apart from the parameters that vary."""
    names = [*_SHARED, *(() if "n" in varied else ("n",))]
    yield from differences(record, audit, names, f"{name} has")
    fixed = {key: text for key, text in audit.audited.literals.items() if key not in varied}
    if fixed != record.audited.literals:
        yield f"The settings of {name} are not those of the record."
    if not audit.provenance.files.items() <= record.provenance.files.items():
        yield f"The files of {name} are not those of the record."
    for role in ("algorithm", "sample"):
        ours, theirs = (getattr(each.audited, role) or "" for each in (record, audit))
        unvaried = not any(f"{key}=" in theirs for key in varied)
        if ours != theirs if unvaried else ours.partition("(")[0] != theirs.partition("(")[0]:
            yield f"The record is of {ours}, but {name} is of {theirs}."


def conclusion_problems(record: Result, due: Result, source: str) -> Iterator[str]:
    """Every field in which a record differs from what is concluded from its parts."""
    for name in Result.__struct_fields__:
        stated, right = getattr(record, name), getattr(due, name)
        if stated is not right and not agree(
            msgspec.to_builtins(stated), msgspec.to_builtins(right)
        ):
            if isinstance(stated, list | dict | msgspec.Struct):
                yield f"`{name}` is not what {source}."
            else:
                yield from differences(record, due, [name], source)


def replay_each(record: SeriesRecord, rerun: Rerun) -> None:
    audits = [audit for audit in record.audits if audit.pairs or audit.verdict == "invalid"]
    if not audits:
        raise RepauditError("This run stopped before its first pair: there is nothing to replay.")
    with reopened(audits[0], rerun) as study:
        for audit in audits:
            own = replace(study, request=replace(study.request, probes=audit.probes))
            replay_audit(own, audit, rerun)


def require_stored_values(record: SeriesRecord, varied: Iterable[str]) -> None:
    for name in varied:
        if any(name in unstored(audit) for audit in record.audits):
            raise RepauditError(
                f"The record holds only the types of the values of `{name}`, so they cannot be "
                "run again. Ask the author for the call that made it."
            )
