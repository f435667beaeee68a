"""Everything in one audit that can be checked without running it, or trusting its checksum."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath, PureWindowsPath

from repaudit.engine.audit.plan import error_of_each_end
from repaudit.engine.pairs.replay_choice import REPLAYS_AFTER_TWO_LOADS, replay_window
from repaudit.findings import OF_REPLAY
from repaudit.outputs.tolerance import size_of
from repaudit.record.kinds import AuditRecord
from repaudit.record.parts import NOT_HASHED, ON_PROBES, Provenance, dealt_pairs, is_hidden
from repaudit.review.checks import check_rules
from repaudit.review.churn import churn_rules
from repaudit.review.outcomes import differing, outcome_problems
from repaudit.review.settings import setting_problems

_SHA256 = re.compile(r"[0-9a-f]{64}")
_LARGEST = 2**63
_ALWAYS_ERRORS = frozenset(
    {
        "carried-state",
        "code-changed",
        "crash",
        "hash-seed",
        "loss-out-of-range",
        "run-error",
        "timeout",
        "uncomparable-output",
        "unroundable-output",
    }
)


def audit_problems(audit: AuditRecord) -> Iterator[str]:
    """For a record of `check`, and for each audit inside a record of another kind."""
    if impossible := [name for name, possible in _ranges(audit).items() if not possible]:
        yield from (f"`{name}` has a value that no audit could give it." for name in impossible)
        return
    yield from outcome_problems(audit)
    for rules in (_rule, _scope, _table, _guards, check_rules, _extras):
        yield from (problem for holds, problem in rules(audit) if not holds)
    yield from setting_problems(audit)
    yield from provenance_problems(audit.provenance)


def _ranges(audit: AuditRecord) -> dict[str, bool]:
    rule = audit.rule
    return {
        "edition": audit.edition >= 1,
        "rho": audit.rho is None or 0 < audit.rho < 1,
        "accuracy.eps": audit.accuracy is None or (audit.accuracy.eps or 0) >= 0,
        "list_size": audit.list_size is None or audit.list_size >= 1,
        "accuracy.delta": audit._delta is None or 0 < audit._delta < 1,
        "n": audit.n is None or audit.n >= 1,
        "confidence": 0 < audit.confidence < 1,
        "pairs": 0 <= audit.pairs < _LARGEST,
        "tolerance": size_of(audit.tolerance) >= 0,
        "replace": audit.replace is None or 0 < audit.replace < 1,
        "churn": audit.churn is None or 0 < audit.churn < 1,
        "probes": audit.probes is None or audit.probes >= 1,
        "audited.entry": audit.audited.entry is None or audit.audited.entry.isidentifier(),
        "rule.budget": 1 <= rule.budget < 10**300,
        "rule.certify_error": 0 < rule.certify_error < 1,
        "rule.refute_error": 0 < rule.refute_error < 1,
        "rule.repeats": 1 <= rule.repeats <= 255,
        "evidence.digest": bool(_SHA256.fullmatch(audit.evidence.digest)),
    }


# Each function below yields conditions that must hold, each with what to say if it does not.
Rules = Iterator[tuple[bool, str]]


def _rule(audit: AuditRecord) -> Rules:
    rule, audited, claims = audit.rule, audit.audited, len(audit._bounds)
    level = error_of_each_end(audit.confidence)
    allowed = f"but a confidence of {audit.confidence} allows {level}."
    has_work_left = 0 < audit.pairs < rule.budget or audit.guards.dealt is not None
    has_work_left |= audit.pairs > 0 and "not-made" in (audit.checks or {}).values()
    each = f" for each of {claims} claims" if claims > 1 else ""
    yield (
        rule.refute_error * max(1, claims) <= level,
        f"The rule's `refute_error` is {rule.refute_error}{each}, {allowed}",
    )
    yield (
        rule.certify_error <= level or (claims > 0 and not rule.may_certify),
        f"The rule's `certify_error` is {rule.certify_error}, {allowed}",
    )
    yield not claims or audit.confidence >= 0.9, "A claim needs a confidence of 0.9 or more."
    yield (
        not audit.out_of_time or (has_work_left and not audit.finished),
        "It is marked out of time, but it had no pairs left to run, or has run none.",
    )
    yield (
        claims > 0 or not rule.sequential,
        "The rule is sequential, but there is no claim to decide.",
    )
    yield (
        audit.rho in (None, audited.rho),
        "The algorithm was given a rho other than claimed.",
    )
    yield (
        rule.repeats == 1
        if audit.list_size
        else (rule.repeats > 1) == ("first_stage" in audited.used) or audited.grid is not None,
        "A pair is scored over many values of r if there is a `first_stage`, and only then.",
    )


def _scope(audit: AuditRecord) -> Rules:
    audited, provenance = audit.audited, audit.provenance
    exact = audit.compare == "exact" and not (audit.tolerance or audit.churn or audit.output)
    yield (
        audit.exact == (exact and audit.replace is None),
        "`exact` disagrees with `compare`, `tolerance` and `output`.",
    )
    yield (
        (audit.output is not None) == ("output" in audited.used),
        "`output` disagrees with the list of the functions that were used.",
    )
    yield audit.compare not in ON_PROBES or bool(audit.probes), "Predictions need probe rows."
    yield (
        audit.compare != "exact"
        or "estimator" in audited.used
        or bool(audit.metric)
        or audit.probes is None,
        "It counts probe rows, which its comparison does not use.",
    )
    yield (
        not (audit.list_size and (audit.tolerance or audit.churn or audit.compare in ON_PROBES)),
        "A list counts equal outputs, which its comparison does not give.",
    )
    yield audit.n is not None or audit.table is None, "It gives no sample size."
    yield (
        audited.file is None or audited.file in provenance.files,
        "It holds no hash of its audit file.",
    )
    yield bool(provenance.canary), "It holds no canary draws."


def _table(audit: AuditRecord) -> Rules:
    table, rule, audited = audit.table, audit.rule, audit.audited
    yield (
        (table is None) == (audit.resample is None) == (audited.sample is not None),
        "Samples come either from `sample`, or from a `table` by a `resample` mode.",
    )
    if table is None or audit.n is None:
        return
    yield bool(_SHA256.fullmatch(table.sha256)), "The table's hash is not a SHA-256."
    whole = table.group is None and audited.grid is None
    yield (
        table.units == table.rows if whole else table.units <= table.rows,
        f"It draws on {table.units:,} units of a table of {table.rows:,} rows.",
    )
    pair = 2 * audit.n + audit._own_probes
    needed = {"blocks": rule.budget * pair, "halves": pair}.get(audit.resample or "", audit.n)
    yield (
        needed <= table.units,
        f"By {audit.resample} it needs {needed:,} rows or groups, and there are {table.units:,}.",
    )
    yield table.order is None or audit.resample == "halves", "Windows in an order are halves."
    yield (
        table.holdout is None or 0 < (audit.probes or 0) <= table.holdout.rows,
        "Its probe rows cannot be those of its holdout.",
    )
    yield audit.resample != "halves" or not rule.sequential, "Halves allow no sequential test."


def _guards(audit: AuditRecord) -> Rules:
    guards = audit.guards
    names = {finding.name for finding in audit.findings}
    errors = {finding.name for finding in audit.findings if finding.level == "error"}
    grave = _ALWAYS_ERRORS | (OF_REPLAY if audit._bounds else frozenset())
    for name in sorted(names & grave - errors):
        yield False, f"The finding `{name}` is an error, but the record gives it a lower level."
    state = f"The replay is marked {guards.replay}"
    if guards.replay == "failed":
        yield bool(names & OF_REPLAY), f"{state}, but no finding says why."
    elif guards.replay == "pending":
        has_cause = not audit.finished or bool(errors) or "guard-failed" in names
        yield has_cause, f"{state}, but the audit is marked finished."
    else:
        due = _replays_due(audit) if guards.replay == "passed" else 0
        if audit.out_of_time and (audit.checks or {}).get("replay") == "not-made":
            due = min(due, max(guards.replayed, REPLAYS_AFTER_TWO_LOADS))
        elif guards.loads == 2 and guards.replayed < due:
            due = min(due, REPLAYS_AFTER_TWO_LOADS)
        yield guards.replayed == due, f"{state}, which takes {due:,} runs, not {guards.replayed:,}."
    if guards.replay == "passed":
        yield not names & OF_REPLAY, f"{state}, but a finding says that it failed."
    possible = ("skipped", "impossible") if guards.isolation == "in-place" else None
    yield (
        guards.replay in possible if possible else guards.replay != "impossible",
        f"{state}, which does not go with the isolation `{guards.isolation}`.",
    )
    # `not-replayed` is only a note when another example of a `@given` test was replayed instead.
    for level in {each.level for each in audit.findings if each.name == "not-replayed"}:
        said = "skipped" if level == "note" else "impossible"
        yield guards.replay == said, f"{state}, but a finding says that it was {said}."
    yield (
        guards.loads == 1 or (guards.loads, guards.isolation) == (2, "every-run"),
        f"`loads` is {guards.loads}, which does not go with the isolation `{guards.isolation}`.",
    )
    yield from _control(audit, names)
    least = 2 * audit.pairs + max(0, guards.replayed) + (guards.isolation == "every-run")
    least += max(0, guards.control_runs) + 2 * dealt_pairs(guards)
    yield audit.runs >= least, f"`runs` is {audit.runs:,}, but its pairs and guards take {least:,}."


def _control(audit: AuditRecord, names: set[str]) -> Rules:
    guards = audit.guards
    state = f"The control is marked {guards.control}"
    if guards.control is None:
        is_excused = audit._is_older or guards.replay in ("skipped", "impossible")
        yield is_excused, "The record has no control, though the replay was asked for."
    yield (
        (guards.control == "unmoved") == ("ignores-data" in names),
        f"{state}, which does not go with its findings.",
    )
    if guards.control == "impossible":
        yield "guard-failed" in names, f"{state}, but no finding says why."
    if guards.control == "passed":
        yield guards.control_runs >= 2, f"{state}, which takes at least 2 runs."


def _replays_due(audit: AuditRecord) -> int:
    # Under `every-run`, the first trial run alone shared its process, so it is replayed as well.
    return min(audit.pairs, replay_window(audit) + (audit.guards.isolation == "every-run"))


def _extras(audit: AuditRecord) -> Rules:
    """The figures beside rho. Only a replay can confirm them, but they must be possible."""
    if audit.verdict == "invalid":
        given = (audit.loss, audit.trivial_loss, audit.spread, audit.witness)
        yield (
            all(each is None for each in given) and not audit.commonest,
            "An invalid audit gives no figures.",
        )
    yield audit.accuracy is None or bool(audit.loss_name), "It has an `accuracy`, but no loss."
    yield audit.loss is None or audit.loss_name is not None, "It gives a loss that has no name."
    yield (
        (audit.drawn_mean is None) == (audit.drawn_most is None)
        and (audit.drawn_mean or 0) <= (audit.drawn_most or 0),
        "`drawn_mean` does not go with `drawn_most`.",
    )
    yield from churn_rules(audit)
    yield audit.spread is None or audit.spread.pairs <= audit.pairs, "`spread` has too many pairs."
    # Under other comparisons, the finding may mean a model that is constant in most runs, not all.
    if audit.compare == "exact" and any(each.name == "constant-output" for each in audit.findings):
        differ = len(audit.commonest) > 1 if audit.list_size else differing(audit).any()
        yield not differ, "A finding says the output is constant, yet pairs differ."
    yield (
        audit.progress is None or not audit.finished or audit.verdict == "inconclusive",
        "It holds the checkpoint of an audit that can go on, but its verdict is final.",
    )


def provenance_problems(provenance: Provenance) -> Iterator[str]:
    for name, digest in provenance.files.items():
        paths = PurePosixPath(name), PureWindowsPath(name)
        if "\0" in name or any(path.anchor for path in paths):
            yield "It names a file by an absolute path."
        elif not (_SHA256.fullmatch(digest) or (digest == NOT_HASHED and is_hidden(name))):
            yield f"The hash of {name} is not a SHA-256."
