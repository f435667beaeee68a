"""Holding a record to its list of checks, and saying what an older one lacks."""

from collections.abc import Iterator

from repaudit.engine.scoring.second_test import SecondTest
from repaudit.record.checks import CHECK_NAMES, Outcome
from repaudit.record.kinds import AuditRecord
from repaudit.record.parts import Replay
from repaudit.record.result import Result

_OF_THE_REPLAY: dict[Replay, tuple[Outcome, ...]] = {
    "passed": ("passed", "failed", "not-made"),
    "failed": ("failed", "not-made"),
    "pending": ("failed", "not-made"),
    "skipped": ("skipped", "failed", "not-made"),
    "impossible": ("failed", "not-made"),
}


def check_rules(audit: AuditRecord) -> Iterator[tuple[bool, str]]:
    """Conditions that must hold, each with what to say if it does not.

    That a certificate has no check in its way follows from its verdict, which is worked out again.
    """
    if (checks := audit.checks) is None:
        yield audit._is_older, "It lists no `checks`."
        return
    if missing := [name for name in CHECK_NAMES if name not in checks]:
        yield False, f"`checks` leaves out {', '.join(missing)}."
        return
    guards, levels = audit.guards, {finding.level for finding in audit.findings}
    is_replayed = guards.replay != "skipped"
    possible = {
        "replay": checks["replay"] in _OF_THE_REPLAY[guards.replay],
        "control": checks["control"] != "passed"
        or guards.control in ("passed", "unmoved")
        or (guards.control == "unneeded" and audit.list_size is None),
        "dealing": _dealing_follows(audit, checks["dealing"]),
    }
    for name, outcome in checks.items():
        holds = possible.get(name, True)
        if outcome == "failed":
            holds &= bool(levels - {"note"})
        elif outcome == "skipped":
            holds &= name in ("replay", "control") and not (is_replayed and guards.control)
        elif outcome == "declared":
            holds &= name in ("dealing", "luck") and not audit.independent_rows
        elif outcome == "not-applicable":
            holds &= name not in ("replay", "control")
        yield holds, f"The check `{name}` is marked {outcome}, which the rest does not bear out."


def _dealing_follows(audit: AuditRecord, outcome: Outcome) -> bool:
    """Whether the record's dealt pairs give this outcome."""
    dealt = audit.guards.dealt
    if dealt is None or not audit._bounds:
        return dealt is None and outcome not in ("passed", "failed")
    decision = SecondTest(audit, audit.rule, dealt).decision
    # A checkpoint may be saved between the last dealt pair and the outcome.
    return outcome in ("not-made", {"certified": "passed", "refuted": "failed"}.get(decision or ""))


def checks_lacking(record: Result) -> Iterator[str]:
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
