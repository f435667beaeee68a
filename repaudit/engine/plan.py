"""From what the user asked for to a job, a stopping rule, and a record with no pairs yet."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from msgspec import structs

import repaudit
from repaudit.engine import validation
from repaudit.engine.inside.requests import Outline, outline
from repaudit.engine.job import Job
from repaudit.engine.privacy import storable
from repaudit.engine.session import Session
from repaudit.engine.streams import ORDER, Streams
from repaudit.engine.verdict import start_test
from repaudit.errors import RepauditError
from repaudit.record.parts import Audited, Guards, Provenance, Resample, Rule, Sameness, TableUse
from repaudit.record.result import Result

if TYPE_CHECKING:
    from repaudit.engine.inside.subject import Subject

DEFAULT_N = 1_000
DEFAULT_PAIRS = 1_000
DEFAULT_PROBES = 100
BUDGET_TIMES_RHO = 200


@dataclass(frozen=True, kw_only=True)
class Claim:
    """One audit, as asked for. None leaves a choice to the audit file or to the default."""

    n: int | None = None
    rho: float | None = None
    parameters: Mapping[str, Any] | None = None
    seed: int | str = 0
    confidence: float = 0.95
    pairs: int | None = None
    max_pairs: int | None = None
    compare: Sameness | None = None
    probes: int | None = None
    tolerance: float = 0.0
    resample: Resample | None = None
    replay: bool = True

    # The rest is for commands that are built from audits.
    decide: bool = True
    """False estimates, even where there is a rho to pass to the user's functions."""
    may_certify: bool = True
    certify_error: float | None = None
    refute_error: float | None = None
    adapt: Callable[[Subject], Subject] | None = None
    grid: str | None = None
    reserved: Sequence[int] | None = None
    """Units of the table that no pair may use."""


@dataclass(frozen=True)
class Plan:
    job: Job
    rule: Rule
    outline: Outline
    record: Result


def plan_audit(session: Session, claim: Claim) -> Plan:
    claim = resolved(session, claim)
    rho = claim.rho if claim.decide else None
    job, rule = _job(session, claim), _rule(claim, rho)
    table = session.source.table
    if table is not None:
        job, rule = _on_table(session, claim, rho, job, rule)
    elif claim.resample is not None:
        raise RepauditError("--resample says how to draw from a table. Give one with --data.")
    shape = session.call(outline, job, local=True)
    rule = structs.replace(rule, repeats=shape.repeats)
    return Plan(job, rule, shape, _blank_record(session, claim, rho, job, rule, shape))


def resolved(session: Session, claim: Claim) -> Claim:
    """The claim with the audit file's n and rho filled in, and every value checked."""
    if not isinstance(claim.parameters or {}, Mapping):
        raise RepauditError("`parameters` must be a dict, such as {'p': 0.3}.")
    parameters = dict(claim.parameters or {})
    values: dict[str, Any] = {}
    for name in ("n", "rho"):
        flag, setting = getattr(claim, name), parameters.pop(name, None)
        if flag is not None and setting is not None and flag != setting:
            raise RepauditError(f"{name} is given twice, as {flag!r} and as {setting!r}. Keep one.")
        options = (flag, setting, getattr(session.description, name))
        values[name] = next((value for value in options if value is not None), None)
    for name, value in [("pairs", claim.pairs), ("max_pairs", claim.max_pairs), ("n", values["n"])]:
        values[name] = None if value is None else validation.count(name.replace("_", "-"), value)
    if values["rho"] is not None:
        values["rho"] = validation.probability("rho", values["rho"], 0.1)
    if not (validation.is_real(claim.tolerance) and claim.tolerance >= 0):
        raise RepauditError(
            f"The tolerance must be a number of 0 or more, not {claim.tolerance!r}."
        )
    compare = claim.compare or ("predictions" if session.description.is_estimator else "exact")
    validation.choice("--compare", compare, get_args(Sameness))
    return replace(
        claim,
        **values,
        parameters=parameters,
        seed=validation.seed(claim.seed),
        confidence=validation.probability("The confidence", claim.confidence, 0.95),
        tolerance=float(claim.tolerance),
        compare=compare,
    )


def _job(session: Session, claim: Claim) -> Job:
    assert claim.compare is not None
    probes = 0
    if claim.compare in ("predictions", "clusters") or session.description.is_estimator:
        probes = (
            DEFAULT_PROBES if claim.probes is None else validation.count("probes", claim.probes)
        )
    elif claim.probes is not None:
        raise RepauditError("--probes goes with --compare predictions or --compare clusters.")
    return Job(
        n=claim.n or DEFAULT_N,
        seed=claim.seed,
        rho=claim.rho,
        parameters=claim.parameters or {},
        compare=claim.compare,
        tolerance=claim.tolerance,
        probes=probes,
        adapt=claim.adapt,
    )


def _rule(claim: Claim, rho: float | None) -> Rule:
    if claim.pairs is not None and claim.max_pairs is not None:
        raise RepauditError("Give --pairs (exactly so many) or --max-pairs (at most), not both.")
    if rho is None and claim.max_pairs is not None:
        raise RepauditError(
            "--max-pairs is the budget for deciding a claim, and there is none. "
            "State one with --rho, or estimate with --pairs."
        )
    if rho is not None and claim.confidence < 0.9:
        raise RepauditError(f"A claim needs a confidence of 0.9 or more, not {claim.confidence}.")
    error = error_of_each_end(claim.confidence)
    budget = claim.pairs or DEFAULT_PAIRS
    if rho is not None and claim.pairs is None:
        budget = claim.max_pairs or math.ceil(round(BUDGET_TIMES_RHO / rho, 6))
    return Rule(
        sequential=rho is not None and claim.pairs is None,
        budget=budget,
        certify_error=claim.certify_error or error,
        refute_error=claim.refute_error or error,
        may_certify=claim.may_certify,
    )


def error_of_each_end(confidence: float) -> float:
    return float(f"{(1 - confidence) / 2:.12g}")


def _on_table(
    session: Session, claim: Claim, rho: float | None, job: Job, rule: Rule
) -> tuple[Job, Rule]:
    from repaudit.tables import default_probes, plan_resampling

    table = session.source.table
    assert table is not None
    probes = default_probes(table) if job.probes and claim.probes is None else job.probes
    needed = None if rho is None else claim.pairs or start_test(rho, rule).fewest_to_certify()
    resampling = plan_resampling(
        table,
        mode=claim.resample,
        n=claim.n,
        probes=probes,
        pairs_needed=needed,
        pairs_wanted=rule.budget,
        order=Streams(claim.seed)(ORDER).generator(),
        reserved=claim.reserved,
    )
    capacity = resampling.capacity
    if capacity is not None and (claim.pairs or 0) > capacity:
        raise RepauditError(
            f"{table.name} gives {capacity:,} pairs of blocks at n = {resampling.n:,}, "
            f"not {claim.pairs:,}. Lower --pairs or -n."
        )
    rule = structs.replace(rule, budget=min(rule.budget, capacity or rule.budget))
    if resampling.mode == "halves" and rule.sequential:
        rule = structs.replace(rule, sequential=False, budget=claim.max_pairs or DEFAULT_PAIRS)
    return replace(job, n=resampling.n, probes=probes, resampling=resampling), rule


def _blank_record(
    session: Session, claim: Claim, rho: float | None, job: Job, rule: Rule, shape: Outline
) -> Result:
    source, inventory = session.source, session.description.inventory
    stored = {name: storable(value) for name, value in sorted(job.parameters.items())}
    output = shape.calls.get("output")
    record = Result(
        verdict="inconclusive",
        finished=False,
        rho=rho,
        n=job.n if shape.takes_n else None,
        confidence=claim.confidence,
        seed=job.seed,
        compare=job.compare,
        tolerance=job.tolerance,
        output=output and output.removesuffix("()"),
        probes=job.probes or None,
        resample=job.resampling and job.resampling.mode,
        exact=job.compare == "exact" and not job.tolerance and output is None,
        parameters=stored,
        loss_name=shape.loss_name,
        audited=Audited(
            algorithm=shape.calls["algorithm"],
            sample=shape.calls.get("sample"),
            file=source.path and Path(source.path).name,
            entry=source.entry,
            used=session.description.used,
            literals={name: repr(value) for name, value in stored.items()},
            rho=job.rho,
            grid=claim.grid,
        ),
        table=_table_use(session, job),
        rule=rule,
        guards=Guards(
            replay="skipped"
            if not claim.replay
            else "impossible"
            if session.in_place
            else "pending",
            isolation="in-place" if session.in_place else "shared",
        ),
        provenance=Provenance(
            repaudit=repaudit.__version__,
            python=inventory.python,
            platform=inventory.platform,
            packages=inventory.packages,
            files=inventory.files,
            canary=session.description.canary,
        ),
    )
    record.__dict__["_unsaved"] = replace(session.unsaved)
    return record


def _table_use(session: Session, job: Job) -> TableUse | None:
    table = session.source.table
    if table is None or job.resampling is None:
        return None
    return TableUse(
        name=table.name,
        sha256=table.sha256,
        rows=table.rows,
        columns=table.columns,
        units=job.resampling.units,
        target=table.target_name,
        features=session.features,
        group=table.group_name,
        meaning=job.resampling.meaning,
        notes=list(table.notes),
    )
