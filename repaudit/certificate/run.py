"""The steps of `verify` that are the same for every kind of record."""

import os
import secrets
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

from repaudit.certificate.verification import Verification
from repaudit.commands.records import problems_in
from repaudit.errors import RepauditError
from repaudit.record.files import load
from repaudit.record.replacing import require_own_record, subject_of
from repaudit.record.result import Result
from repaudit.review.fresh_loss import contradictions
from repaudit.review.reproduce import afresh, replay_all, require_stored_values
from repaudit.review.rerun import Discrepancy
from repaudit.review.settings import after_repeating
from repaudit.studies.options import Observer
from repaudit.studies.series import run_study
from repaudit.studies.study import Rerun, Study
from repaudit.table import study_tagged

File = str | os.PathLike[str]


def verify(
    record: Result | File,
    *,
    replay: File | None = None,
    fresh: File | None = None,
    command: str | None = None,
    data: Any = None,
    holdout: Any = None,
    grid: File | None = None,
    parameters: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    json: File | None = None,
    force: bool = False,
) -> Verification:
    """Check that a record's verdict and figures follow from its outcomes. No code is run for that.

    `replay` and `fresh` each name an audit file, and run it. `replay` makes the recorded runs
    again and compares them. `fresh` audits the same claim on a seed from the operating system,
    and saves that audit to `json`. Both need the author's `data`, `holdout` and `grid`, and
    `parameters` for any value that the record left out. Text in a setting, unless it is a plain
    word, must be repeated in `parameters`: as a list, if it has several values. So must a `command`
    that was given outside the file; with no audit file, name its script in that place.

    A file that is not a readable record raises RepauditError.

    >>> import repaudit
    >>> record = repaudit.check(lambda data: data.mean(), lambda n, rng: rng.random(n), rho=0.1)
    >>> found = verify(record)
    >>> found.ok, found.status, found.record.verdict
    (True, 'consistent', 'refuted')
    """
    options = {
        "command": command,
        "data": data,
        "holdout": holdout,
        "grid": grid,
        "parameters": parameters,
        "json": json,
        "force": force,
    }
    options |= {"jobs": jobs, "timeout": timeout, "executor": executor, "scheduler": scheduler}
    return run_verify(record, replay, fresh, options)


def run_verify(
    source: Result | File,
    replay: File | None,
    fresh: File | None,
    options: Mapping[str, Any],
    observer: Observer | None = None,
) -> Verification:
    given = {k: v for k, v in options.items() if v is not None and (k != "parameters" or v)}
    force = given.pop("force", False)
    _check_usage(source, replay, fresh, given)
    record = source if isinstance(source, Result) else load(source)
    if problems := problems_in(record):
        return Verification(record=record, status="failed", problems=problems)
    if "json" in given:
        require_own_record(given["json"], subject_of(record), force=force)
    study = study_tagged(record._tag)
    found = Verification(record=record, status="consistent", notes=list(_checks_lacking(record)))
    if replay is not None or fresh is not None:
        given.pop("parameters", None)
        if left := after_repeating(record, options.get("parameters") or {}):
            given["parameters"] = left
    try:
        if replay is not None:
            unsaved = {name: value for name, value in given.items() if name != "json"}
            _replay(study, record, Rerun(os.fspath(replay), unsaved, observer, found.notes))
            found = replace(found, status="replayed")
        if fresh is not None:
            seed = secrets.token_hex(16)
            rerun = Rerun(os.fspath(fresh), given | {"force": True}, observer, found.notes)
            again = _fresh(study, record, rerun, seed)
            found = replace(found, fresh=again)
            if problems := list(contradictions(record, again, found.notes)):
                raise Discrepancy(problems)
    except Discrepancy as discrepancy:
        found = replace(found, status=discrepancy.status, problems=discrepancy.problems)
    return replace(found, notes=list(dict.fromkeys(found.notes)))


def _replay(study: Study[Any], record: Any, rerun: Rerun) -> None:
    if study.replay is not None:
        study.replay(record, rerun)
    else:
        replay_all(record, rerun, study.parts(record))


def _fresh(study: Study[Any], record: Any, rerun: Rerun, seed: str) -> Result:
    require_stored_values(record, study.parts(record))
    if study.fresh is not None:
        return study.fresh(record, rerun, seed)
    section = getattr(record, study.section, None)
    return afresh(record, rerun, seed, partial(run_study, study, section=section))


def _check_usage(source: object, replay: object, fresh: object, given: Mapping[str, Any]) -> None:
    if not isinstance(source, Result | str | os.PathLike):
        raise RepauditError(f"Give a result or a record's path, not a {type(source).__name__}.")
    for name, file in (("replay", replay), ("fresh", fresh)):
        if not isinstance(file, str | os.PathLike | None):
            raise RepauditError(f"`{name}` is the path of the audit file to run, not {file!r}.")
    if fresh is None and "json" in given:
        raise RepauditError("--json saves the audit that --fresh FILE makes. Give that too.")
    if replay is None and fresh is None and given:
        flag = next(iter(given)).replace("parameters", "set")
        raise RepauditError(f"--{flag} is for a rerun. Add --replay FILE or --fresh FILE.")
    paths = [p for p in (source, given.get("json")) if isinstance(p, str | os.PathLike)]
    if len(paths) == 2 and all(map(os.path.exists, paths)) and os.path.samefile(*paths):
        raise RepauditError("--json would overwrite the record under review. Name a new file.")


def _checks_lacking(record: Result) -> Iterator[str]:
    """Notes on what an earlier release's record cannot show. It does not fail for that."""
    if record._is_older and record.rows:
        yield (
            "An earlier release computed the intervals that this record stores, and they were not "
            "checked. Those in this and every other report are worked out again from its rounds."
        )
    if record.verdict != "certified" or record.checks is not None or record.guards is None:
        return
    lacking = ["`control`"] * (record.guards.control in (None, "impossible"))
    lacking += ["`dealing`"] * (record.table is None and record.coins is None)
    lacks = f" It lacks today's {' and '.join(lacking)}." if lacking else ""
    yield (
        f"This certificate lists no checks, so it does not show that each was made.{lacks} "
        "--replay FILE makes them all."
    )
