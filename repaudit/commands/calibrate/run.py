"""A calibration from start to end: one pilot, one frozen grid, one audit, and no second try."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import msgspec

from repaudit import limits
from repaudit.commands.calibrate.fits import run_pilot_pairs
from repaudit.commands.calibrate.noise import parse_decision
from repaudit.commands.calibrate.pilot import Pilot
from repaudit.commands.calibrate.report import document
from repaudit.commands.calibrate.rows import LOSS_PROBES, pilots_share
from repaudit.commands.calibrate.summary import audit_in, problems, with_audit
from repaudit.commands.check.run import check_in
from repaudit.engine import validation
from repaudit.engine.audit.checkpoints import Interrupted, uninterrupted
from repaudit.engine.audit.plan import DEFAULT_PROBES, Plan, plan_audit
from repaudit.engine.audit.request import resolved
from repaudit.engine.audit.resuming import changes_of_values, require_same
from repaudit.engine.audit.running import run_audit
from repaudit.engine.job import RunFailure
from repaudit.errors import RepauditError
from repaudit.grids import Decision, load_grid
from repaudit.grids.stored import require_vacant
from repaudit.record.atomic import require_writable
from repaudit.record.kinds import CalibrationRecord
from repaudit.record.publishing import INCOMPLETE
from repaudit.record.result import Result
from repaudit.record.strict_json import checksum
from repaudit.review.reproduce import afresh, replay_all
from repaudit.studies.grid_option import rounded, with_grid
from repaudit.studies.options import Observer, OpenStudy, Options, open_study
from repaudit.studies.study import Rerun, Study

# Choices. 100 pairs give the spread of the fits to about 7%, and under 5 hardly give one at all.
DEFAULT_PILOT, _LEAST_PILOT = 100, 5
_PILOT_ON_TRUST = "The pilot was not run again: the unrounded loss and the price are the author's."


def calibrate(  # type: ignore[misc]  # `force` is among the options too.
    algorithm: Any = None,
    sample: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    pilot: int | None = None,
    decide: str | None = None,
    **options: Unpack[Options],
) -> CalibrationRecord:
    """Fit a rounding that makes an algorithm rho-replicable, and then audit it on fresh pairs.

    `algorithm` returns a real array, or is a linear scikit-learn estimator. The other arguments
    are those of `check`. `pilot` is the number of pairs of fits that choose the grid, 100 if None.

    With `decide`, which is "best", "top:K", "ranking" or "above:T", the algorithm returns scores.
    The pilot then finds the least noise that makes that decision replicable, and `loss` gets it.

    The grid is in the result, for `repaudit.grids.load_grid`. It is also written to `out`, unless
    the audit is refuted or invalid. An existing file is replaced only with `force`.

    >>> def sample(n, rng):
    ...     return rng.normal(size=n)
    >>> calibrate(lambda data: data.mean(), sample, n=100, rho=0.5, pilot=20).verdict
    'certified'
    """
    own = {"out": out, "force": force, "pilot": pilot, "decide": decide}
    return run_calibrate(algorithm, sample, {**options, **own})


def run_calibrate(
    algorithm: Any,
    sample: Any,
    options: Mapping[str, Any],
    observer: Observer | None = None,
    *,
    in_place: bool = False,
) -> CalibrationRecord:
    options = dict(options)
    out, force = options.pop("out", None), options.get("force", False)
    size = _pilot_size(options.pop("pilot", None))
    decide = options.pop("decide", None)
    decision = None if decide is None else parse_decision(decide)
    if options.get("list") is not None:
        raise RepauditError(
            "A calibrated grid needs a shared r, and `list` shares none. Use `check`."
        )
    if options.get("grid") is not None:
        raise RepauditError("`calibrate` makes a grid. To audit one that you have, use `check`.")
    if out is not None:
        _require_own_file(out, options.get("json"))
    with open_study("calibrate", algorithm, sample, options, observer, in_place=in_place) as study:
        if out is not None:
            resumed = study.record_file.resumed(CalibrationRecord)
            own = None if resumed is None else resumed.audited.grid
            require_vacant(out, own, force=force)
        result = _calibrated(study, size, options.get("data"), decision)
        with uninterrupted():
            study.record_file.finish(result)
            # A grid that failed its audit must not be left where a pipeline would pick it up.
            has_stood = result.finished and result.verdict in ("certified", "inconclusive")
            if out is not None and has_stood:
                load_grid(result).save(out, force=force)
                result._unsaved.grid = os.fspath(out)
        return result


def _require_own_file(out: Any, record: Any) -> None:
    if not isinstance(out, str | os.PathLike) or os.fspath(out) in ("", "-"):
        raise RepauditError(f"--out names the grid's file, such as grid.json, not {out!r}.")
    require_writable(out)
    if record is not None and Path(out).resolve() == Path(record).resolve():
        raise RepauditError(
            f"--json names {out} too. Give the grid a file of its own, such as grid.json."
        )


def _pilot_size(pilot: Any) -> int:
    size = DEFAULT_PILOT if pilot is None else validation.count("pilot", pilot, "100")
    limits.PILOT.check(size)
    if size < _LEAST_PILOT:
        raise RepauditError(f"A pilot needs at least {_LEAST_PILOT} pairs of fits, not {size}.")
    return size


def _calibrated(
    study: OpenStudy, size: int, data: Any, decision: Decision | None
) -> CalibrationRecord:
    """The pilot, unless the record to resume has its grid already, and then the audit."""
    previous, save = study.record_file.resumed(CalibrationRecord), study.record_file.checkpoint
    if previous is not None:
        before = previous.calibration
        was = {"--pilot": before.pilot_pairs, "--decide": before.decide or "none"}
        now = {"--pilot": size, "--decide": decision._flag if decision else "none"}
        require_same(changes_of_values(was, now))
    study, plan = _planned(study, decision)
    if previous is not None and previous.calibration.grid is not None:
        frozen, begun = _with_whole_grid(study, plan, previous, data, decision), audit_in(previous)
    else:
        frozen, begun = Pilot(study, plan, size, data, decision).run(), None
    if frozen.calibration.grid is None:
        return frozen
    try:
        audit = run_audit(
            study.session,
            with_grid(study.session, study.request, frozen, data),
            previous=begun,
            checkpoint=save and (lambda audit: save(with_audit(frozen, audit))),
            show=study.show,
        )
    except Interrupted as interrupted:
        raise Interrupted(with_audit(frozen, interrupted.result)) from None
    return with_audit(frozen, audit)


def _with_whole_grid(
    study: OpenStudy, plan: Plan, record: CalibrationRecord, data: Any, decision: Decision | None
) -> CalibrationRecord:
    """The record with the levels or candidates that it left out, found by refitting pair 0."""
    assert record.calibration.grid is not None
    grid = dict(record.calibration.grid)
    if not grid.pop(INCOMPLETE, False):
        return record
    job = pilots_share(study.session, plan.job, data).job
    with suppress(RunFailure):
        if layout := study.session.call(run_pilot_pairs, job, [0], None, decision).layout:
            found = {"candidates": layout.shape} if decision else {"frozen": layout.frozen}
            grid |= msgspec.json.decode(msgspec.json.encode(found))
    if checksum(grid) != grid["checksum"]:
        require_same(["the pilot's first pair now gives other levels or candidates"])
    return record._with(calibration=msgspec.structs.replace(record.calibration, grid=grid))


def _planned(study: OpenStudy, decision: Decision | None) -> tuple[OpenStudy, Plan]:
    session = study.session
    request = replace(rounded(study.request, decision), grid=None, grid_scope=None)
    if request.churn is not None:
        raise RepauditError("A grid makes outputs equal, so `churn` has no use. Leave it out.")
    if resolved(session, request).rho is None:
        raise RepauditError("A grid is calibrated for a claim. State one with --rho, such as 0.1.")
    plan = plan_audit(session, request)
    job = plan.job
    if job.probes and job.compare == "exact" and request.probes is None and job.resampling is None:
        request = replace(request, probes=min(LOSS_PROBES, max(DEFAULT_PROBES, job.n)))
        plan = plan_audit(session, request)
    return replace(study, request=request), plan


def _replay(record: CalibrationRecord, rerun: Rerun) -> None:
    replay_all(audit_in(record), _with_its_grid(record, rerun))


def _fresh(record: CalibrationRecord, rerun: Rerun, seed: str) -> Result:
    return afresh(audit_in(record), _with_its_grid(record, rerun), seed, check_in)


def _with_its_grid(record: CalibrationRecord, rerun: Rerun) -> Rerun:
    """A certificate rests on the audit of one grid, however chosen, so only that is run again."""
    if record.calibration.grid is None:
        raise RepauditError("This calibration stopped in its pilot: there is no audit to rerun.")
    rerun.notes.append(_PILOT_ON_TRUST)
    if "grid" in rerun.options:
        return rerun
    return replace(rerun, options={"grid": load_grid(record), **rerun.options})


STUDY = Study(
    record=CalibrationRecord, document=document, problems=problems, replay=_replay, fresh=_fresh
)
