"""The record of an audit that has no pairs yet."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from repaudit.engine.audit.request import Request
from repaudit.engine.job import Job
from repaudit.engine.privacy import storable, without_paths
from repaudit.engine.subject.binding import name_of_callable
from repaudit.engine.subject.description import Outline
from repaudit.engine.values.hashing import stable_hash
from repaudit.engine.workers.session import Session
from repaudit.record.checks import NONE_MADE
from repaudit.record.kinds import AuditRecord
from repaudit.record.parts import (
    FUNCTIONS,
    Audited,
    Evidence,
    Guards,
    Holdout,
    Provenance,
    Replay,
    Rule,
    TableUse,
)
from repaudit.record.result import EDITION
from repaudit.version import __version__

_AS_IN_THE_JOB = (
    *("seed", "list_size", "independent_rows", "replace", "retraining"),
    *("compare", "tolerance", "churn", "metric"),
)


def blank_record(
    session: Session, request: Request, job: Job, rule: Rule, shape: Outline
) -> AuditRecord:
    source, inventory = session.source, session.description.inventory
    stored = {name: storable(value) for name, value in sorted(job.parameters.items())}
    session.planned = job
    output, accuracy = shape.calls.get("output"), request.loss_claim
    if accuracy is not None and not request.decide:
        accuracy = structs.replace(accuracy, delta=None, tested=accuracy.within is None)
    replay: Replay = "impossible" if session.in_place else "pending"
    record = AuditRecord(
        **{name: getattr(job, name) for name in _AS_IN_THE_JOB},
        edition=EDITION,
        verdict="inconclusive",
        finished=False,
        rho=request.rho if request.decide else None,
        accuracy=accuracy,
        n=job.n if shape.takes_n else None,
        confidence=request.confidence,
        output=output and output.removesuffix("()"),
        probes=job.probes or None,
        resample=job.resampling.mode if job.resampling else None,
        exact=job.compare == "exact" and not (job.replace or job.tolerance or job.churn or output),
        threads=source.threads,
        parameters=stored,
        loss_name=shape.loss_name,
        audited=Audited(
            algorithm=shape.calls["algorithm"],
            sample=shape.calls.get("sample"),
            file=source.path and Path(source.path).name,
            entry=source.entry,
            command=session.unsaved.command and without_paths(session.unsaved.command),
            used=session.description.used,
            literals={name: repr(value) for name, value in stored.items()},
            rho=job.rho,
            overridden=list(shape.overridden),
            grid=request.grid,
            grid_scope=request.grid_scope,
            accuracy_left_out=bool(session.description.accuracy) and accuracy is None,
            from_python=_from_python(session, request, job, shape),
        ),
        table=_table_use(session, job),
        rule=rule,
        evidence=Evidence(outcomes=b"", digest=bytes(32).hex()),
        checks=dict(NONE_MADE),
        guards=Guards(
            replay=replay if request.replay else "skipped",
            isolation="in-place" if session.in_place else "shared",
            control="pending" if request.replay and not session.in_place else None,
        ),
        provenance=Provenance(
            repaudit=__version__,
            python=inventory.python,
            platform=inventory.platform,
            packages=inventory.packages,
            files=inventory.files,
            code=_code(session, job, stored),
            canary=session.description.canary,
        ),
    )
    record.__dict__["_unsaved"] = replace(session.unsaved)
    return record


def _from_python(session: Session, request: Request, job: Job, shape: Outline) -> list[str]:
    """What a Python call gave beside the audit file, and no flag could give again."""
    source, claim = session.source, request.loss_claim
    names = [name for name in FUNCTIONS if callable(source.given.get(name))]
    called = shape.calls.get("sample", "").partition("(")[0]
    if "sample" in names and called != name_of_callable(source.given["sample"]):
        names.remove("sample")  # The samples come from a table, or are dealt by the audit.
    has_no_flag = claim is not None and bool(claim.within or job.bound)
    if callable(job.bound) or (has_no_flag and request.accuracy is not None):
        names.append("accuracy")
    return names if source.path else []


def _code(session: Session, job: Job, stored: dict[str, Any]) -> str | None:
    # Text is left out only if it may be a secret, which could be guessed from its hash.
    left_out = {name: repr(value).replace("<str>", "") for name, value in stored.items()}
    unstored = [job.parameters[name] for name, text in left_out.items() if "<" in text]
    unstored += [job.bound] * callable(job.bound)
    return stable_hash([session.code, unstored]) if unstored else session.code


def _table_use(session: Session, job: Job) -> TableUse | None:
    table = session.source.table
    if table is None or job.resampling is None:
        return None
    held = table.holdout
    return TableUse(
        name=table.name,
        sha256=table.sha256,
        rows=table.rows,
        columns=table.columns,
        units=job.resampling.units,
        target=table.target_name,
        features=session.features,
        group=table.group_name,
        order=table.order_name,
        weights=table.weights_name,
        holdout=Holdout(name=held.name, sha256=held.sha256, rows=held.rows) if held else None,
        sorted_by=table.sorted_by,
        **vars(table.dialect),
        meaning=job.resampling.meaning,
        notes=list(table.notes),
    )
