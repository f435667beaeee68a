"""Everything in one audit that can be checked without running it, or trusting its checksum."""

import math
import re
from collections.abc import Iterator
from pathlib import PurePosixPath, PureWindowsPath

from repaudit.engine.audit.plan import error_of_each_end
from repaudit.engine.pairs.replay_choice import REPLAYS_AFTER_TWO_LOADS, replay_window
from repaudit.engine.scoring.means import SHARE, approximate_mean
from repaudit.engine.scoring.second_test import SecondTest
from repaudit.findings import OF_REPLAY
from repaudit.outputs.tolerance import size_of
from repaudit.record.checks import CHECK_NAMES, Outcome
from repaudit.record.kinds import AuditRecord
from repaudit.record.parts import NOT_HASHED, ON_PROBES, Provenance, Spread, dealt_pairs, is_hidden
from repaudit.review.figures import agree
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
    for problems in (outcome_problems, _rule, _scope, _table, _guards, _checks, _extras):
        yield from problems(audit)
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


def _rule(audit: AuditRecord) -> Iterator[str]:
    rule, audited, claims = audit.rule, audit.audited, len(audit._bounds)
    level = error_of_each_end(audit.confidence)
    allowed = f"but a confidence of {audit.confidence} allows {level}."
    if rule.refute_error * max(1, claims) > level:
        each = f" for each of {claims} claims" if claims > 1 else ""
        yield f"The rule's `refute_error` is {rule.refute_error}{each}, {allowed}"
    if rule.certify_error > level and (rule.may_certify or not claims):
        yield f"The rule's `certify_error` is {rule.certify_error}, {allowed}"
    if claims and audit.confidence < 0.9:
        yield "A claim needs a confidence of 0.9 or more."
    has_work_left = 0 < audit.pairs < rule.budget or audit.guards.dealt is not None
    has_work_left |= audit.pairs > 0 and "not-made" in (audit.checks or {}).values()
    if audit.out_of_time and (audit.finished or not has_work_left):
        yield "It is marked out of time, but it had no pairs left to run, or has run none."
    if rule.sequential and not claims:
        yield "The rule is sequential, but there is no claim to decide."
    if audit.rho not in (None, audited.rho):
        yield "The algorithm was given a rho other than claimed."
    repeats = rule.repeats > 1
    is_as_staged = repeats == ("first_stage" in audited.used) or audited.grid is not None
    if repeats if audit.list_size else not is_as_staged:
        yield "A pair is scored over many values of r if there is a `first_stage`, and only then."


def _scope(audit: AuditRecord) -> Iterator[str]:
    audited, provenance = audit.audited, audit.provenance
    is_loose = audit.tolerance or audit.churn
    is_exact = audit.compare == "exact" and not (is_loose or audit.output or audit.replace)
    if audit.exact != is_exact:
        yield "`exact` disagrees with `compare`, `tolerance` and `output`."
    if (audit.output is not None) != ("output" in audited.used):
        yield "`output` disagrees with the list of the functions that were used."
    if audit.compare in ON_PROBES and not audit.probes:
        yield "Predictions need probe rows."
    may_probe = audit.compare != "exact" or audit.metric or "estimator" in audited.used
    if audit.probes and not may_probe:
        yield "It counts probe rows, which its comparison does not use."
    if audit.list_size and (is_loose or audit.compare in ON_PROBES):
        yield "A list counts equal outputs, which its comparison does not give."
    if audit.table is not None and audit.n is None:
        yield "It gives no sample size."
    if audited.file is not None and audited.file not in provenance.files:
        yield "It holds no hash of its audit file."
    if not provenance.canary:
        yield "It holds no canary draws."


def _table(audit: AuditRecord) -> Iterator[str]:
    table, rule, audited = audit.table, audit.rule, audit.audited
    if not (table is None) == (audit.resample is None) == (audited.sample is not None):
        yield "Samples come either from `sample`, or from a `table` by a `resample` mode."
    if table is None or audit.n is None:
        return
    if not _SHA256.fullmatch(table.sha256):
        yield "The table's hash is not a SHA-256."
    uses_every_row = table.group is None and audited.grid is None
    if table.units > table.rows or (uses_every_row and table.units < table.rows):
        yield f"It draws on {table.units:,} units of a table of {table.rows:,} rows."
    pair = 2 * audit.n + audit._own_probes
    needed = {"blocks": rule.budget * pair, "halves": pair}.get(audit.resample or "", audit.n)
    if needed > (units := table.units):
        yield f"By {audit.resample} it needs {needed:,} rows or groups, and there are {units:,}."
    if table.order is not None and audit.resample != "halves":
        yield "Windows in an order are halves."
    if table.holdout is not None and not 0 < (audit.probes or 0) <= table.holdout.rows:
        yield "Its probe rows cannot be those of its holdout."
    if audit.resample == "halves" and rule.sequential:
        yield "Halves allow no sequential test."


def _guards(audit: AuditRecord) -> Iterator[str]:
    guards, isolation = audit.guards, audit.guards.isolation
    names = {finding.name for finding in audit.findings}
    errors = {finding.name for finding in audit.findings if finding.level == "error"}
    grave = _ALWAYS_ERRORS | (OF_REPLAY if audit._bounds else frozenset())
    for name in sorted(names & grave - errors):
        yield f"The finding `{name}` is an error, but the record gives it a lower level."
    for clause in _replay(audit, names, errors):
        yield f"The replay is marked {guards.replay}, {clause}."
    if guards.loads != 1 and (guards.loads, isolation) != (2, "every-run"):
        yield f"`loads` is {guards.loads}, which does not go with the isolation `{isolation}`."
    is_excused = audit._is_older or guards.replay in ("skipped", "impossible")
    if guards.control is None and not is_excused:
        yield "The record has no control, though the replay was asked for."
    control = f"The control is marked {guards.control}"
    if (guards.control == "unmoved") != ("ignores-data" in names):
        yield f"{control}, which does not go with its findings."
    if guards.control == "impossible" and "guard-failed" not in names:
        yield f"{control}, but no finding says why."
    if guards.control == "passed" and guards.control_runs < 2:
        yield f"{control}, which takes at least 2 runs."
    least = 2 * audit.pairs + max(0, guards.replayed) + (isolation == "every-run")
    least += max(0, guards.control_runs) + 2 * dealt_pairs(guards)
    if audit.runs < least:
        yield f"`runs` is {audit.runs:,}, but its pairs and guards take {least:,}."


def _replay(audit: AuditRecord, names: set[str], errors: set[str]) -> Iterator[str]:
    """Each reason, as a clause, why the replay cannot have ended as it is marked."""
    guards = audit.guards
    if guards.replay == "failed":
        if not names & OF_REPLAY:
            yield "but no finding says why"
    elif guards.replay == "pending":
        if audit.finished and not errors and "guard-failed" not in names:
            yield "but the audit is marked finished"
    elif guards.replayed != (due := _replays_due(audit)):
        yield f"which takes {due:,} runs, not {guards.replayed:,}"
    if guards.replay == "passed" and names & OF_REPLAY:
        yield "but a finding says that it failed"
    is_in_place = guards.isolation == "in-place"
    if guards.replay != "skipped" and (guards.replay == "impossible") != is_in_place:
        yield f"which does not go with the isolation `{guards.isolation}`"
    # `not-replayed` is only a note when another example of a `@given` test was replayed instead.
    for level in {each.level for each in audit.findings if each.name == "not-replayed"}:
        if guards.replay != (said := "skipped" if level == "note" else "impossible"):
            yield f"but a finding says that it was {said}"


def _replays_due(audit: AuditRecord) -> int:
    guards = audit.guards
    if guards.replay != "passed":
        return 0
    # Under `every-run`, the first trial run alone shared its process, so it is replayed as well.
    due = min(audit.pairs, replay_window(audit) + (guards.isolation == "every-run"))
    if audit.out_of_time and (audit.checks or {}).get("replay") == "not-made":
        return min(due, max(guards.replayed, REPLAYS_AFTER_TWO_LOADS))
    if guards.loads == 2 and guards.replayed < due:
        return min(due, REPLAYS_AFTER_TWO_LOADS)
    return due


def _checks(audit: AuditRecord) -> Iterator[str]:
    """That a certificate has no failed check follows from its verdict, which is derived again."""
    if audit.checks is None:
        if not audit._is_older:
            yield "It lists no `checks`."
    elif missing := [name for name in CHECK_NAMES if name not in audit.checks]:
        yield f"`checks` leaves out {', '.join(missing)}."
    else:
        for name, outcome in audit.checks.items():
            if not (_is_possible(audit, name, outcome) and _fits_its_guard(audit, name, outcome)):
                yield f"The check `{name}` is marked {outcome}, which the rest does not bear out."


def _is_possible(audit: AuditRecord, name: str, outcome: Outcome) -> bool:
    guards, may_be_skipped = audit.guards, name in ("replay", "control")
    return {
        "failed": any(finding.level != "note" for finding in audit.findings),
        "skipped": may_be_skipped and (guards.replay == "skipped" or not guards.control),
        "declared": name in ("dealing", "luck") and not audit.independent_rows,
        "not-applicable": not may_be_skipped,
    }.get(outcome, True)


def _fits_its_guard(audit: AuditRecord, name: str, outcome: Outcome) -> bool:
    """Three checks also leave their results in `guards`."""
    guards = audit.guards
    if name == "replay":
        ended = guards.replay if guards.replay in ("passed", "skipped") else None
        return outcome in (ended, "failed", "not-made")
    if name == "control" and outcome == "passed":
        is_unneeded = guards.control == "unneeded" and audit.list_size is None
        return is_unneeded or guards.control in ("passed", "unmoved")
    if name != "dealing":
        return True
    if guards.dealt is None or not audit._bounds:
        return guards.dealt is None and outcome not in ("passed", "failed")
    decision = SecondTest(audit, audit.rule, guards.dealt).decision
    # A checkpoint may be saved between the last dealt pair and the outcome.
    return outcome in ("not-made", {"certified": "passed", "refuted": "failed"}.get(decision or ""))


def _extras(audit: AuditRecord) -> Iterator[str]:
    """The figures beside rho. Only a replay can confirm them, but they must be possible."""
    is_invalid, loss, spread = audit.verdict == "invalid", audit.loss, audit.spread
    given = (loss, audit.trivial_loss, spread, audit.witness)
    if is_invalid and (audit.commonest or any(each is not None for each in given)):
        yield "An invalid audit gives no figures."
    if audit.accuracy is not None and not audit.loss_name:
        yield "It has an `accuracy`, but no loss."
    if loss is not None and audit.loss_name is None:
        yield "It gives a loss that has no name."
    mean, most = audit.drawn_mean, audit.drawn_most
    if (mean is None) != (most is None) or not (mean or 0) <= (most or 0):
        yield "`drawn_mean` does not go with `drawn_most`."
    if spread is not None and (spread.tally or spread.approximate):
        yield from _tally(audit, spread)
    if (ends := audit.loss_interval) and (loss is None or not ends[0] <= loss <= ends[1]):
        yield "`loss_interval` is not around `loss`."
    if audit.changes is not None:
        are_counts = all(0 < row.flips <= row.probed <= audit.pairs for row in audit.changes.rows)
        if is_invalid or not are_counts:
            yield "`changes` cannot be those of its pairs."
    yield from _rounds(audit)
    if spread is not None and spread.pairs > audit.pairs:
        yield "`spread` has too many pairs."
    # Under other comparisons, the finding may mean a model that is constant in most runs, not all.
    if audit.compare == "exact" and any(each.name == "constant-output" for each in audit.findings):
        differ = len(audit.commonest) > 1 if audit.list_size else differing(audit).any()
        if differ:
            yield "A finding says the output is constant, yet pairs differ."
    if audit.progress is not None and audit.finished and audit.verdict != "inconclusive":
        yield "It holds the checkpoint of an audit that can go on, but its verdict is final."


def _tally(audit: AuditRecord, spread: Spread) -> Iterator[str]:
    """The measured churn must follow from the number of pairs that had each value."""
    tally = spread.tally
    is_whole = all(0 <= churn <= 1 and times > 0 for churn, times in tally.items())
    if not (tally and is_whole and sum(tally.values()) == spread.pairs):
        yield "`spread.tally` does not count its pairs."
        return
    due, stated = approximate_mean(tally, audit, SHARE), spread.approximate
    is_mean = agree([stated and stated.estimate, spread.value.estimate], [due.estimate] * 2)
    if stated is not None and not audit._is_older:  # Reports work an older interval out again.
        is_mean &= agree([stated.low, stated.high], [due.low, due.high])
    if not is_mean:
        yield "The mean churn is not that of `spread.tally`."
    if audit.churn is not None and audit.rule.repeats == 1:
        above = sum(times for churn, times in tally.items() if churn > audit.churn)
        if above != differing(audit)[: spread.pairs].sum():
            yield "The pairs that differ are not those whose churn is above `churn`."


def _rounds(audit: AuditRecord) -> Iterator[str]:
    """A model of a comparison has a round for each pair, and no other audit has any."""
    retraining, rounds = audit.retraining, audit.rounds
    due = audit.pairs if retraining and audit.verdict != "invalid" else 0
    if len(rounds) != due:
        yield f"It should hold {due:,} `rounds`."
    if retraining is None:
        return
    if audit._bounds:
        yield "Only independent samples with one r can decide a claim."
    kinds = len(retraining.vary)
    if not (0 < kinds == len(set(retraining.vary)) and 0 < (retraining.replace or 0.5) < 1):
        yield "`retraining` has a value that no comparison could give it."
    if not all(len(each.change) == len(each.differing) == kinds for each in rounds):
        yield "Its `rounds` do not go with `retraining`."
    elif due and due == len(rounds) and (kinds == 1 or retraining.vary[0] == "data"):
        total = math.fsum(each.differing[0] for each in rounds if each.differing)
        if not agree(total, audit.disagreements):
            yield "Its `rounds` do not have its outcomes."
    losses = [each.loss for each in rounds if each.loss is not None]
    has_losses = 0 < len(losses) == due and audit.loss is not None
    if has_losses and not agree(math.fsum(losses) / due, audit.loss):
        yield "Its `rounds` do not have its loss."


def provenance_problems(provenance: Provenance) -> Iterator[str]:
    for name, digest in provenance.files.items():
        paths = PurePosixPath(name), PureWindowsPath(name)
        if "\0" in name or any(path.anchor for path in paths):
            yield "It names a file by an absolute path."
        elif not (_SHA256.fullmatch(digest) or (digest == NOT_HASHED and is_hidden(name))):
            yield f"The hash of {name} is not a SHA-256."
