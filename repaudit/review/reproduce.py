"""`--replay` and `--fresh` for any study: its audits again, on their own seed or on a new one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from repaudit.engine.audit.plan import plan_audit
from repaudit.engine.audit.request import Request
from repaudit.engine.audit.running import run_audit
from repaudit.engine.job import IN_THE_FILE
from repaudit.engine.source import split_entry
from repaudit.errors import RepauditError
from repaudit.findings import OF_REPLAY
from repaudit.record.kinds import AuditRecord, ScopedRecord, audits_of
from repaudit.record.parts import CommonOutput, Finding, usual_budget
from repaudit.review.figures import agree, differences
from repaudit.review.outcomes import differing
from repaudit.review.rerun import Discrepancy, mismatch, require_same_code, require_same_files
from repaudit.review.settings import is_same_call, settings_of, unstored
from repaudit.studies.options import OpenStudy, open_study
from repaudit.studies.study import Part, Rerun

_SCOPE = (
    *("n", "exact", "probes", "rule.repeats", "table.rows", "table.units"),
    "audited.grid_scope",
    *(f"accuracy.{name}" for name in ("eps", "mean", "function", "by_instance")),
)
_CALLS = ("audited.algorithm", "audited.sample", "output")
_RESULTS = ("verdict", "loss", "loss_name", "trivial_loss", "drawn_mean", "drawn_most", "parting")


def replay_all(record: ScopedRecord, rerun: Rerun, parts: Sequence[Part] = (Part(),)) -> None:
    """Run every audit that has begun again. Raises Discrepancy unless each comes out the same."""
    require_stored_values(record, parts)
    begun = [
        (part, audit)
        for part, audit in zip(parts, audits_of(record), strict=False)
        if audit.pairs or audit.verdict == "invalid"
    ]
    if not begun:
        raise RepauditError("This run stopped before its first pair: there is nothing to replay.")
    if record.audits:  # A search may have read files that no audit did.
        require_same_files(rerun, record.provenance, record.audited.file)
    with reopened(begun[0][1], rerun) as study:
        for part, audit in begun:
            request = part.adapt(replace(study.request, probes=audit.probes))
            replay_audit(replace(study, request=request), audit, rerun)


def afresh(
    record: ScopedRecord, rerun: Rerun, seed: str, run: Callable[[OpenStudy], ScopedRecord]
) -> ScopedRecord:
    """Test the same claim on a new seed. `run` is the study's way from loaded code to a record."""
    with reopened(record, rerun) as study:
        request = study.request
        if isinstance(record, AuditRecord):
            request = request_of(study, record, rerun)
        request = replace(request, seed=seed, replay=True, **_fresh_budget(record))
        result = run(replace(study, request=request))
    require_same_code(rerun, record, result)
    note_limits_of_fresh(record, rerun)
    return result


def _fresh_budget(record: ScopedRecord) -> dict[str, Any]:
    """The `pairs` or `max_pairs` of a fresh audit, where None asks for the default."""
    every = [record, *audits_of(record)]
    if record.rule.sequential:
        # Use at least the usual budget: the author may have cut it to suit their own seed.
        usual = max(usual_budget(each._bounds) for each in every)
        return {"max_pairs": record.rule.budget if record.rule.budget > usual else None}
    budgets = {each.rule.budget for each in every}
    # Blocks of a table allow fewer pairs as n grows, and each audit again gets all it can.
    may_differ = len(budgets) > 1 or (record.resample == "blocks" and not record.finished)
    is_by_table = may_differ and not (isinstance(record, AuditRecord) or every[-1]._bounds)
    return {"pairs": None if is_by_table else max(budgets)}


def require_stored_values(record: ScopedRecord, parts: Sequence[Part]) -> None:
    for part, audit in zip(parts, audits_of(record), strict=False):
        for name in sorted(part.case.keys() & unstored(audit)):
            raise RepauditError(
                f"The record holds only the types of the values of `{name}`, so they cannot be "
                "run again. Ask the author for the call that made it."
            )


@contextmanager
def reopened(audit: ScopedRecord, rerun: Rerun) -> Iterator[OpenStudy]:
    """The referee's file, loaded with the audit's options. Raises if a file has changed."""
    audited, table, options = audit.audited, audit.table, dict(rerun.options)
    files = {
        "data": table and f"the table {table.name}",
        "holdout": table and table.holdout and f"the holdout {table.holdout.name}",
        "grid": audited.grid and "a grid",
    }
    for name, used in files.items():
        if used and name not in options:
            raise RepauditError(f"This audit used {used}. Name your copy of it with --{name}.")
        if name in options and not used:
            raise RepauditError(f"This audit used no --{name}. Leave it out.")
    if audited.command and audited.file and "command" not in options:
        raise RepauditError(
            f"This audit ran {audited.algorithm}. Read it, and give it as --command."
        )
    require_same_files(rerun, audit.provenance, audited.file)
    options["parameters"] = settings_of(audit, options.get("parameters", {}))
    options |= {"n": audit.n, "rho": audited.rho, "confidence": audit.confidence}
    options |= {"compare": audit.compare, "probes": audit.probes, "tolerance": audit.tolerance}
    options |= {"threads": audit.threads, "churn": audit.churn, "metric": audit.metric}
    options["replace"] = audit.replace
    options |= {"accuracy": _accuracy_claim(audit), "independent_rows": audit.independent_rows}
    options["list"] = audit.list_size
    if table is not None:
        options |= {"resample": audit.resample, **table._options}
    path, entry = split_entry(rerun.file)
    entry = entry or audited.entry
    file = path if entry is None else f"{path}:{entry}"
    is_script = audited.file is None and "command" in options
    algorithm, sample = None if is_script else file, options.pop("sample", None)
    with open_study(audit.kind, algorithm, sample, options, rerun.observer) as study:
        yield study


def _accuracy_claim(audit: ScopedRecord) -> dict[str, Any]:
    """The record's accuracy claim. An empty one overrides any claim in the file."""
    if (claim := audit.accuracy) is None:
        return {}
    rest: dict[str, Any] = {"within": claim.within} if claim.within else {"delta": claim.delta}
    return {claim._key: IN_THE_FILE if claim.function else getattr(claim, claim._key), **rest}


def request_of(study: OpenStudy, audit: AuditRecord, rerun: Rerun) -> Request:
    """The request that repeats an audit. Raises unless the loaded code gives it the same scope."""
    rule, audited, guards = audit.rule, audit.audited, audit.guards
    request = replace(
        study.request,
        n=audit.n,
        rho=audited.rho,
        accuracy=_accuracy_claim(audit),
        decide=bool(audit._bounds),
        parameters=settings_of(audit, rerun.options.get("parameters", {})),
        seed=audit.seed,
        confidence=audit.confidence,
        pairs=None if rule.sequential else rule.budget,
        max_pairs=rule.budget if rule.sequential else None,
        resample=audit.resample,
        retraining=audit.retraining,
        may_certify=rule.may_certify,
        certify_error=rule.certify_error,
        refute_error=rule.refute_error * max(1, len(audit._bounds)),
        replay=guards.replay != "skipped",
    )
    table = study.session.source.table
    if audit.table and table:
        for digest, now in zip(audit.table._digests, (table, table.holdout), strict=True):
            if now and now.sha256 != digest:
                raise Discrepancy([f"The data in {now.name} has changed since the audit."])
    if audited.grid != request.grid:
        raise Discrepancy(["The grid has changed since the audit."])
    planned = plan_audit(study.session, request).record
    calls = [name for name in _CALLS if not is_same_call(*map(attrgetter(name), (audit, planned)))]
    if problems := list(differences(audit, planned, [*_SCOPE, *calls], "the file gives")):
        raise mismatch(problems, audit, planned.provenance)
    if audited.file is not None and audit.provenance.code not in (None, planned.provenance.code):
        rerun.notes.append(
            "The author passed functions or large values that no file holds, and those used here "
            "have another hash. Only a replay can show that they act alike."
        )
    return request


def replay_audit(study: OpenStudy, audit: AuditRecord, rerun: Rerun) -> None:
    """Run the recorded pairs again. Raises Discrepancy unless they give the same record."""
    if any(finding.name == "unseeded-sampler" for finding in audit.findings):
        raise RepauditError(
            "This audit's sampler is unseeded, so nobody can draw its samples again. "
            "--fresh FILE can still test the claim."
        )
    if "timeout" not in rerun.options and any(each.name == "timeout" for each in audit.findings):
        raise RepauditError(
            "A run of this audit passed its time limit, and may never end. Give --timeout SECONDS."
        )
    request = request_of(study, audit, rerun)
    interrupted = audit.out_of_time or (not audit.finished and audit.verdict != "invalid")
    if interrupted:
        budget: dict[str, Any] = {"max_pairs" if audit.rule.sequential else "pairs": audit.pairs}
        request = replace(request, replay=request.replay and audit.out_of_time, **budget)
    again = run_audit(study.session, request, show=study.show)
    require_same_code(rerun, audit, again)
    # Whether the replay had the recorded outputs, or ended before its first pair.
    has_same_runs = not again.pairs or again.evidence == audit.evidence
    errors = [each for each in again.findings if each.level == "error"]
    for error in errors:
        # A check that the referee's machine could not make is no evidence against the author.
        if error.name == "guard-failed" and audit.verdict != "invalid" and has_same_runs:
            raise RepauditError(f"The replay could not be carried out. {error.message}")
    problems = list(_outcome_differences(audit, again))
    only_outputs_differ = not problems and audit.evidence != again.evidence
    if only_outputs_differ:
        problems = ["Every pair had the recorded outcome, but the outputs themselves were others."]
    elif not problems and (audit.out_of_time or not interrupted):
        problems = list(_result_differences(audit, again))
    if not problems:
        rerun.notes.extend(
            f"Today's checks add the warning {each.name}: {each.message}"
            for each in (_left_out(audit, again) if audit._is_older else ())
        )
        return
    _require_repeatable(audit)
    errors = [error for error in errors if error not in audit.findings]
    if errors and again.verdict == "invalid" and not again.finished:
        raise RepauditError(f"The replay could not be carried out. {errors[0].message}")
    problems += [f"The replay found {error.name}: {error.message}" for error in errors]
    if errors and audit.verdict == "certified" and has_same_runs:
        # These are the author's own runs, so no other version or machine explains the errors.
        raise Discrepancy(["Today's checks reject this certificate.", *problems])
    raise mismatch(problems, audit, again.provenance, slight=only_outputs_differ)


def _require_repeatable(audit: AuditRecord) -> None:
    """Raise if the audit itself found that its runs vary, so that no replay could match it."""
    causes = OF_REPLAY & {finding.name for finding in audit.findings}
    if audit.list_size and audit.finished and audit.guards.replay == "pending":
        causes |= {"randomness of the algorithm's own"}
    if causes:
        raise RepauditError(
            f"This audit found {min(causes)}, so its runs do not repeat, and the replay differs as "
            "it should. --fresh FILE can still test the claim."
        )


def _outcome_differences(audit: AuditRecord, again: AuditRecord) -> Iterator[str]:
    shared = min(audit.pairs, again.pairs)
    unequal = np.flatnonzero(differing(audit)[:shared] != differing(again)[:shared])
    if unequal.size:
        yield (
            f"{unequal.size:,} of the first {shared:,} pairs came out otherwise in the replay, "
            f"beginning with pair {unequal[0]:,}."
        )
    elif audit.evidence.misses[:shared] != again.evidence.misses[:shared]:
        is_mean = audit.accuracy and audit.accuracy.within
        yield f"Other runs had {'these losses' if is_mean else 'a loss above eps'} in the replay."
    elif audit.pairs != again.pairs:
        yield f"The replay ended after {again.pairs:,} pairs, not {audit.pairs:,}."


def _result_differences(audit: AuditRecord, again: AuditRecord) -> Iterator[str]:
    if audit.out_of_time or audit.guards.replay == "impossible":
        # The replay had the time or the guard that the author lacked, which may change the verdict.
        again = again._with(verdict=audit.verdict)
    yield from differences(audit, again, _RESULTS, "the replay gives")
    if audit._is_older:  # It had other checks, and computed its approximate figures otherwise.
        return
    again = _without_what_is_private(audit, again)
    names = ["checks"] if audit.verdict == "certified" else []
    names += ["sample_rows", "spread", "loss_interval", "rounds"]
    names += [name for name in ("commonest", "changes") if getattr(audit, name)]
    for name in names:
        if not agree(_comparable(audit, name), _comparable(again, name)):
            yield f"`{name}` is not the one that the replay gives."
    for finding in _left_out(audit, again):
        yield f"The record leaves out the {finding.level} `{finding.name}`."


def _without_what_is_private(audit: AuditRecord, again: AuditRecord) -> AuditRecord:
    """The replay without the names and outputs that the record left out, as they may be cells."""
    if again.spread and not (audit.spread and audit.spread.flips):
        again = again._with(spread=msgspec.structs.replace(again.spread, flips={}))
    if again.changes and not (audit.changes and audit.changes.chosen):
        again = again._with(changes=msgspec.structs.replace(again.changes, chosen={}))
    hidden = {k for k, output in enumerate(audit.commonest) if output.value is None}
    commonest = [
        CommonOutput(None, output.runs) if k in hidden else output
        for k, output in enumerate(again.commonest)
    ]
    return again._with(commonest=commonest)


def _comparable(audit: AuditRecord, name: str) -> Any:
    """A field as plain values. Changed rows lose their places, which depend on a table's format."""
    value = msgspec.to_builtins(getattr(audit, name))
    if name == "changes" and value is not None:
        value["rows"] = [row | {"place": "", "values": None} for row in value["rows"]]
    return value


def _left_out(audit: AuditRecord, again: AuditRecord) -> list[Finding]:
    stated = {(finding.name, finding.level) for finding in audit.findings}
    # These two are about the referee's machines.
    stated |= {("different-workers", "warning"), ("guard-failed", "warning")}
    return [f for f in again.findings if f.level != "note" and (f.name, f.level) not in stated]


def note_limits_of_fresh(audit: ScopedRecord, rerun: Rerun) -> None:
    if audit.table is not None:
        rerun.notes.append(
            "Reshuffling the same table is no fresh evidence: it answers a cherry-picked seed, "
            "but not a lucky or cherry-picked table. Only new rows would."
        )
    if audit.guards.replay == "skipped":
        rerun.notes.append("The author skipped the replay guard. The fresh audit did not.")
