"""Verifying a record of `repaudit compare`."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath

from msgspec import structs

from repaudit.commands.compare.models import Model
from repaudit.commands.compare.run import compare_in
from repaudit.commands.compare.summary import (
    SCOPE,
    ComparisonRecord,
    as_comparison,
    conclude_comparison,
)
from repaudit.engine.workers.sources import split_entry
from repaudit.errors import RepauditError
from repaudit.record.result import Result
from repaudit.record.typed import as_audit
from repaudit.review.consistency import audit_problems
from repaudit.review.figures import differences
from repaudit.review.reproduce import note_limits_of_fresh, reopened, replay_audit, request_of
from repaudit.review.rerun import Rerun, require_same_code, require_same_files
from repaudit.review.series import conclusion_problems


def problems(record: Result) -> Iterator[str]:
    record = as_comparison(record)
    section, audits = record.comparison, record.audits
    if not 0 < len(audits) == len(set(section.names)) == len(section.names):
        yield "Its `audits` are not one for each of its models."
        return
    found = []
    for name, audit in zip(section.names, audits, strict=True):
        its = list(audit_problems(audit)) if audit.kind == "check" else ["It is not an audit."]
        found += [f"{name}: {problem}" for problem in its]
        found += differences(record, audit, [*SCOPE, "rule.budget"], f"{name} has")
    if section.paths and not (
        len(section.paths) == len(audits) and all(map(_is_inside, section.paths))
    ):
        found.append("Its files are not one for each model, inside one folder.")
    if found:
        yield from found
        return
    due = conclude_comparison(audits, section)
    if record._is_older:  # It computed its intervals otherwise, and reports work them out again.
        record, due = _without_intervals(record), _without_intervals(as_comparison(due))
    yield from conclusion_problems(record, due, "the models' rounds give")


def _without_intervals(record: ComparisonRecord) -> ComparisonRecord:
    return record._with(
        rows=[structs.replace(each, low=None, high=None) for each in record.rows],
        differences=[structs.replace(each, low=None, high=None) for each in record.differences],
    )


def _is_inside(path: str) -> bool:
    forms = PurePosixPath(path), PureWindowsPath(path.rpartition(":")[0] or path)
    return "\0" not in path and not any(each.anchor or ".." in each.parts for each in forms)


def _reruns(record: ComparisonRecord, rerun: Rerun) -> list[Rerun]:
    """The referee names the first file. The others lie as they did beside it, with their hashes."""
    paths = [split_entry(path)[0] for path in record.comparison.paths]
    if not paths and len(record.audits) > 1:
        raise RepauditError(
            "This comparison was made from Python objects, so it names no files to run again."
        )
    root = Path(split_entry(rerun.file)[0]).parent
    for _ in PurePosixPath(paths[0]).parts[1:] if paths else ():
        root = root / ".."
    reruns = [rerun, *(replace(rerun, file=str(root / path)) for path in paths[1:])]
    for each, audit in zip(reruns, record.audits, strict=True):
        if each is not rerun and audit.audited.file is None:
            raise RepauditError(f"The record holds no hash of {each.file}, so that is not run.")
        require_same_files(each, audit.provenance, audit.audited.file)
    return reruns


def replay(record: Result, rerun: Rerun) -> None:
    record = as_comparison(record)
    begun = [audit.pairs or audit.verdict == "invalid" for audit in record.audits]
    if not any(begun):
        raise RepauditError("This comparison stopped before its first round: nothing to replay.")
    for audit, own, has_begun in zip(record.audits, _reruns(record, rerun), begun, strict=True):
        if has_begun:
            with reopened(audit, own) as study:
                replay_audit(study, audit, own)


def fresh(record: Result, rerun: Rerun, seed: str) -> Result:
    record = as_comparison(record)
    reruns, models = _reruns(record, rerun), list[Model]()
    unsaved = {name: value for name, value in rerun.options.items() if name != "json"}
    with ExitStack() as stack:
        for name, audit, own in zip(record.comparison.names, record.audits, reruns, strict=True):
            study = stack.enter_context(
                reopened(audit, replace(own, options=unsaved) if models else own)
            )
            request = request_of(study, audit, own)
            request = replace(request, seed=seed, replay=True)
            models.append(Model(name, study, request))
        result = compare_in(models, record.comparison)
    for own, audit, again in zip(reruns, record.audits, result.audits, strict=True):
        require_same_code(own, audit, as_audit(again))
    note_limits_of_fresh(record, rerun)
    return result
