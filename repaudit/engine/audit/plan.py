"""From what the user asked for to a job, a stopping rule, and a record with no pairs yet."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

from msgspec import structs

from repaudit.engine.audit.blank_record import blank_record
from repaudit.engine.audit.request import Request, require_testable, resolved
from repaudit.engine.audit.survey import Needs, declared_needs, tried_needs
from repaudit.engine.guards.sampler import is_seeded
from repaudit.engine.job import Job, RunFailure, Settings
from repaudit.engine.scoring.claims import start_test
from repaudit.engine.streams import ORDER, Streams
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.description import Outline, outline
from repaudit.engine.subject.models.churn import probes_for
from repaudit.engine.workers.session import Session
from repaudit.errors import RepauditError
from repaudit.record.kinds import AuditRecord
from repaudit.record.parts import ON_PROBES, Finding, Rule, top_of, usual_budget

if TYPE_CHECKING:
    from repaudit.tables import Table

# Round choices, which the manual states. 1,000 pairs give rho to within about 0.03, and a
# comparison takes more probe rows since it must tell two churns apart.
DEFAULT_N, DEFAULT_PAIRS, DEFAULT_PROBES = 1_000, 1_000, 100
_PROBES_IN_A_COMPARISON = 1_000
_MOST_DEFAULT_PROBES = 10**7  # A choice: more could fill the memory, so the user must ask.
_FEWEST_HALVES, _PASSES_OVER_A_TABLE = 30, 10
"""After K pairs that each use a share f of a table, an interval's width goes with sqrt(f + 1/K).
From K = 10/f on, no number of further fits would narrow it by 5%. The spread takes 30 to judge."""


@dataclass(frozen=True)
class Plan:
    """An audit with every setting decided, and no pair run."""

    job: Job
    rule: Rule
    outline: Outline
    record: AuditRecord
    findings: tuple[Finding, ...] = ()
    trial_runs: int = 0
    """Runs made to see what the algorithm returns."""


def plan_audit(session: Session, request: Request) -> Plan:
    request = resolved(session, request)
    if request.resample is not None and session.source.table is None:
        raise RepauditError("--resample says how to draw from a table. Give one with --data.")
    declared = _declared(session, request)
    needs = _tried(session, request, declared) if declared.needs_trial else declared
    if request.probes is not None and not needs.takes_probes:
        raise RepauditError(
            "This audit asks no model about probe rows, so --probes has no use. It goes with "
            "--compare predictions, or with --compare clusters on a model."
        )
    job, rule = _job_and_rule(session, request, needs)
    if needs.compares_probes and request.list_size:
        raise RepauditError(
            "--list needs outputs that can be compared across pairs, and each pair asks a model "
            "about other probe rows. Use --compare params, or return from `output` its "
            "predictions on fixed rows."
        )
    if job.replaced:
        with suppress(RunFailure):  # The first pair will fail too, and is reported in full.
            session.call(_require_replaceable, job, local=True)
    if request.retraining is None:  # `compare` first looks at each model without probe rows.
        require_use_of_holdout(session, job)
    if needs.compares_probes and job.churn and job.probes < (least := probes_for(job.churn, 1)):
        raise RepauditError(
            f"{job.probes:,} probe rows are too few to measure --churn {job.churn}: a single "
            f"change is more than that. Raise --churn, or raise --probes to {least:,} at the least "
            f"and {probes_for(job.churn):,} if you can."
        )
    shape = session.call(outline, job, local=True)
    if shape.accuracy is not None and request.bound is not None:
        # The budget follows from the bound, which a worker has only now worked out for this n.
        request = replace(request, n=job.n, loss_claim=require_testable(shape.accuracy))
        job, rule = _job_and_rule(session, request, needs)
    if request.loss_claim is not None and shape.loss_name is None:
        raise RepauditError(
            "An accuracy claim is about a loss, and this audit has none. Add one that says how "
            "far a result is from right, such as:\ndef loss(result, p):\n    return abs(result - p)"
        )
    rule = structs.replace(rule, repeats=shape.repeats)
    record = blank_record(session, request, job, rule, shape)
    return Plan(job, rule, shape, record, needs.findings, int(declared.needs_trial))


def _require_replaceable(subject: Subject) -> None:
    share, n = subject.job.replaced or 0, subject.job.n
    if subject.interacts:
        raise RepauditError("An environment has no rows for --replace to replace.")
    if not round(share * n):
        raise RepauditError(f"--replace {share} of n = {n:,} replaces no row. Raise it.")
    if not is_seeded(subject):
        raise RepauditError(
            "`sample` cannot draw the same points twice, so --replace cannot keep any. Draw "
            "everything from the `rng` that it is given."
        )


def require_use_of_holdout(session: Session, job: Job) -> None:
    if (table := session.source.table) and table.holdout and not job.probes:
        raise RepauditError(
            "This audit asks no model about probe rows, so --holdout has no use. Return a model "
            "and add --compare predictions, or leave it out."
        )


def _declared(session: Session, request: Request) -> Needs:
    asked = (request.compare, request.churn, request.metric)
    if asked == ("exact", None, None) and not session.description.is_estimator:
        return Needs()
    needs = session.call(declared_needs, None, *asked, local=True)
    # A grid turns a model into its parameters, or says why it cannot.
    is_rounded = request.adapt is not None and request.compare in ("exact", "params")
    return replace(needs, needs_trial=False) if is_rounded else needs


def _tried(session: Session, request: Request, declared: Needs) -> Needs:
    description = session.description
    asks_a_model = request.compare == "clusters" or bool(top_of(request.compare))
    on_probes = request.compare in ON_PROBES or description.predicts
    on_probes |= asks_a_model and description.gives_a_model
    least = Needs(compares_probes=on_probes or request.metric is not None)
    job, _ = _job_and_rule(session, replace(request, adapt=None), least)
    try:
        return session.call(tried_needs, job, declared)
    except RunFailure:
        return declared  # The first pair will crash or hang too, and is reported in full.


def _job_and_rule(session: Session, request: Request, needs: Needs) -> tuple[Job, Rule]:
    job = Job(
        **{each.name: getattr(request, each.name) for each in fields(Settings)},
        n=request.n or DEFAULT_N,
        accuracy=request.loss_claim,
        independent_rows=request.independent_rows is not False,
        compare=request.compare or "exact",
        probes=_probes_wanted(request, needs) if needs.takes_probes else 0,
        answers=needs.answers,
        scored=needs.scored,
    )
    rule = _rule(request)
    if session.source.table is None:
        return job, rule
    for_loss_only = not needs.compares_probes and request.loss_claim is None
    return _on_table(session.source.table, request, job, rule, for_loss_only=for_loss_only)


def _probes_wanted(request: Request, needs: Needs) -> int:
    for_churn = probes_for(request.churn) if request.churn and needs.compares_probes else 0
    if request.probes is None and for_churn > _MOST_DEFAULT_PROBES:
        raise RepauditError(
            f"--churn {request.churn} takes {for_churn:,} probe rows for each pair. Raise it, or "
            "ask for that many with --probes."
        )
    usual = _PROBES_IN_A_COMPARISON if request.retraining else DEFAULT_PROBES
    return request.probes or max(usual, for_churn)


def _rule(request: Request) -> Rule:
    bounds = request.bounds
    if request.pairs is not None and request.max_pairs is not None:
        raise RepauditError("Give --pairs (exactly so many) or --max-pairs (at most), not both.")
    if not bounds and request.max_pairs is not None:
        raise RepauditError(
            "--max-pairs is the budget for deciding a claim, and there is none. "
            "State one with --rho, or estimate with --pairs."
        )
    if bounds and request.confidence < 0.9:
        raise RepauditError(f"A claim needs a confidence of 0.9 or more, not {request.confidence}.")
    error = error_of_each_end(request.confidence)
    budget = request.pairs or DEFAULT_PAIRS
    if bounds and request.pairs is None:
        budget = request.max_pairs or usual_budget(bounds)
    return Rule(
        sequential=bool(bounds) and request.pairs is None,
        budget=budget,
        certify_error=request.certify_error or error,
        # Any one claim can refute the whole, so they share that error. To certify takes them all.
        refute_error=(request.refute_error or error) / max(1, len(bounds)),
        may_certify=request.may_certify,
    )


def error_of_each_end(confidence: float) -> float:
    return float(f"{(1 - confidence) / 2:.12g}")


def _on_table(
    table: Table, request: Request, job: Job, rule: Rule, *, for_loss_only: bool
) -> tuple[Job, Rule]:
    """Fit the sample size, the probe rows and the number of pairs to what a table can give."""
    from repaudit.tables import default_probes, plan_resampling

    probes = job.probes
    if probes and request.probes is None and table.holdout:
        probes = default_probes(table)
    elif probes and request.probes is None:
        # Probes beyond the default may use up to a third of the table, but no row of a sample.
        samples = 0 if request.resample == "bootstrap" else 2 * (request.n or 0)
        spare = min(table.units // 3, table.units - samples) if probes > DEFAULT_PROBES else 0
        probes = max(default_probes(table), min(probes, spare))
    needed = None
    if request.bounds:
        needed = request.pairs or start_test(min(request.bounds), rule).fewest_to_certify()
    if for_loss_only and request.probes is None and request.n is not None and not table.holdout:
        # The loss is an extra: it takes no rows that the samples or a certificate need.
        units = table.units - len(() if request.reserved is None else request.reserved)
        pairs = needed or request.pairs or 1
        in_blocks = request.resample == "blocks" or (request.resample is None and needed)
        room = units // pairs if in_blocks and units // pairs >= 2 * request.n else units
        if request.resample != "bootstrap":
            probes = max(0, min(probes, room - 2 * request.n))
    resampling = plan_resampling(
        table,
        mode=request.resample,
        n=request.n,
        probes=probes,
        pairs_needed=needed,
        pairs_wanted=rule.budget,
        order=Streams(request.seed)(ORDER).generator(),
        reserved=request.reserved,
    )
    capacity = resampling.capacity
    if capacity is not None and (request.pairs or 0) > capacity:
        raise RepauditError(
            f"{table.name} gives {capacity:,} pairs of blocks at n = {resampling.n:,}, "
            f"not {request.pairs:,}. Lower --pairs or -n."
        )
    rule = structs.replace(rule, budget=min(rule.budget, capacity or rule.budget))
    if resampling.mode == "halves" and rule.sequential:
        rule = structs.replace(rule, sequential=False, budget=request.max_pairs or DEFAULT_PAIRS)
    if resampling.mode == "halves" and not (request.pairs or request.rho or request.bounds):
        enough = math.ceil(_PASSES_OVER_A_TABLE * resampling.units / resampling.units_needed(1))
        rule = structs.replace(rule, budget=min(rule.budget, max(_FEWEST_HALVES, enough)))
    return replace(job, n=resampling.n, probes=probes, resampling=resampling), rule
