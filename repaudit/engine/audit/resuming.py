"""Going on from a checkpoint, but only with the very audit that wrote it."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import structs

from repaudit.engine.guards.first_pair import files_of_a_pair
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.pair import RunMode, run_pairs
from repaudit.engine.workers.session import Session
from repaudit.errors import RepauditError
from repaudit.findings import RETRYABLE
from repaudit.record.file_hashes import hash_file
from repaudit.record.kinds import AuditRecord, ScopedRecord
from repaudit.record.parts import Finding, Provenance, has_changed
from repaudit.record.result import release_of

_KEPT = ("isolation", "loads", "dealt", "dealt_keeping_ids")
"""What a resumed audit takes over of `guards`. Its other checks are made again."""


def continued(session: Session, previous: AuditRecord, blank: AuditRecord) -> AuditRecord:
    """The previous record, under the budget of the new one. Raises if anything else differs."""
    require_same(changes(session, previous, blank))
    previous.__dict__["_unsaved"] = blank._unsaved
    if previous.progress is None:
        if previous.guards.replay == "passed" or previous.verdict == "certified":
            _require_same_first_pair(session, previous)
        return previous
    errors = [finding for finding in previous.findings if finding.level == "error"]
    for finding in errors:
        if finding.name not in RETRYABLE:
            raise _refusal(f"it is invalid ({finding.name})")
    if any(finding.name == "unseeded-sampler" for finding in previous.findings):
        raise _refusal("its sampler is unseeded, and might draw the earlier samples again")
    if blank.rule.budget < previous.pairs:
        raise _refusal(f"it already has {previous.pairs:,} pairs, more than --max-pairs")
    # An estimate need not repeat its first pair, since it may have stray randomness. One of an
    # older release must, or its pairs and today's would be made under different rules.
    if previous._bounds or previous._is_older:
        _require_same_first_pair(session, previous)
    progress = structs.replace(previous.progress, retried=retried(previous.findings))
    if progress.first_loss is None and progress.loss_sum:  # The first release kept no squares.
        progress.loss_squares = None
    return previous._with(
        edition=blank.edition,
        provenance=structs.replace(previous.provenance, repaudit=blank.provenance.repaudit),
        finished=False,
        out_of_time=False,
        rule=blank.rule,
        checks=blank.checks,
        guards=structs.replace(blank.guards, **{k: getattr(previous.guards, k) for k in _KEPT}),
        progress=progress,
    )


def retried(findings: list[Finding]) -> list[Finding]:
    """A warning for each failure that a resumed audit has got past."""
    return [finding for finding in findings if finding.name == "retried"] + [
        Finding("retried", "warning", f"Resumed after a failure: {error.message.splitlines()[0]}")
        for error in findings
        if error.level == "error"
    ]


def _require_same_first_pair(session: Session, previous: AuditRecord) -> None:
    """Run pair 0 again, since hashes miss a change of an environment variable or of a path."""
    pilot = previous.progress and previous.progress.pilot
    recorded = pilot.second.hex() if pilot else previous.provenance.first_output
    if not recorded or any(finding.name == "unseeded-sampler" for finding in previous.findings):
        return
    try:
        outcomes = session.call(run_pairs, session.planned, 0, 1, RunMode()).outcomes
    except RunFailure:
        outcomes = []
    if outcomes and outcomes[0].second.hex().startswith(recorded):
        return
    if previous._is_older:
        raise RepauditError(
            "UNCONFIRMED: the record's first pair comes out otherwise under today's rules. It is "
            f"untouched. Install {release_of(previous.edition, previous.provenance.repaudit)} to "
            "go on with it, or leave out --resume to start afresh."
        )
    raise _refusal(
        "its first pair now comes out otherwise. An environment variable, a path or the "
        "processor has changed, or the algorithm has randomness of its own"
    )


def require_same(differences: list[str]) -> None:
    if differences:
        raise _refusal("; ".join(differences))


def changes(session: Session, previous: ScopedRecord, blank: ScopedRecord) -> list[str]:
    """Each way in which a new audit is not the recorded one, in words."""
    found = changes_of_values(_identity(previous), _identity(blank))
    if (previous.table and previous.table._digests) != (blank.table and blank.table._digests):
        found.append("the data has changed")
    current = _files_now(session, previous.provenance.files, blank.provenance.files)
    return found + changes_of_provenance(previous.provenance, blank.provenance, current)


def changes_of_values(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [f"{k} has changed from {before[k]} to {now[k]}" for k in before if before[k] != now[k]]


def changes_of_provenance(
    before: Provenance, now: Provenance, current: dict[str, str]
) -> list[str]:
    """`current` holds today's hashes of the recorded files."""
    found = []
    if before.code != now.code:
        found.append("the code of the functions, or a value that they use, has changed")
    for name, digest in before.files.items():
        if has_changed(digest, current.get(name, digest)):
            found.append(f"the {'code' if name.endswith('.py') else 'data'} in {name} has changed")
    for name, version in now.packages.items():
        if before.packages.get(name, version) != version:
            found.append(f"{name} has changed from {before.packages[name]} to {version}")
    if before.canary != now.canary:
        found.append("random streams differ on this machine")
    return found


def _files_now(session: Session, names: Iterable[str], loaded: dict[str, str]) -> dict[str, str]:
    """Today's hashes of recorded files, some of which are used only once a run is under way."""
    folder = Path(session.source.path or ".").parent
    current = {name: loaded.get(name) or hash_file(folder / name) for name in names}
    found = {name: digest for name, digest in current.items() if digest}
    if len(found) < len(current):
        # A record does not say where files outside the audit's folder are. A run shows it.
        with contextlib.suppress(RunFailure):
            found |= session.call(files_of_a_pair, session.planned, local=True).files
    return found


def _identity(record: ScopedRecord) -> dict[str, Any]:
    """The settings that a resumed audit must keep, each under its name in a refusal."""
    rule, audited, guards = record.rule, record.audited, record.guards
    claim = record.accuracy
    is_fixed = isinstance(record, AuditRecord) or not (claim and claim.function)
    return {
        "the audit file": audited.file,
        "the claim rho": record.rho,
        "--list": record.list_size,
        # A study's record has the value that a function gives in its worst case so far.
        "the claim's eps": claim and (claim.eps if is_fixed else claim.function),
        "the claim's mean": claim and (claim.mean if is_fixed else claim.function),
        "the claim's delta": claim and claim.delta,
        "the range of the loss": claim and claim.within,
        "the claim's n": record.n,
        "--set": audited.literals,
        "the algorithm": audited.algorithm,
        "the distribution": audited.sample,
        "the seed": record.seed,
        "the confidence": record.confidence,
        "--pairs": "none" if rule.sequential else rule.budget,
        "the comparison": record.compare,
        "the comparison's tolerance": record.tolerance,
        "the comparison's output function": record.output,
        "--churn": record.churn,
        "--vary": record.retraining and ",".join(record.retraining.vary),
        "--replace": record.retraining.replace if record.retraining else record.replace,
        "--order": record._order,
        "--weights": record.table and record.table.weights,
        "--metric": record.metric,
        "--probes": record.probes,
        "--threads": record.threads,
        "--resample": record.resample,
        "the grid": audited.grid,
        "independent_rows": record.independent_rows,
        "--no-replay": guards.replay == "skipped",
    }


def _refusal(why: str) -> RepauditError:
    return RepauditError(
        f"Cannot resume this record: {why}. It is untouched. "
        "To start afresh, leave out --resume or name another file."
    )
