"""Holding a record to its list of checks, and saying what an older one lacks."""

from collections.abc import Iterator

from repaudit.record.checks import CHECK_NAMES, Outcome
from repaudit.record.parts import Replay
from repaudit.record.result import Result
from repaudit.record.typed import AuditRecord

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
        or guards.control in ("passed", "unneeded", "unmoved"),
    }
    for name, outcome in checks.items():
        holds = possible.get(name, True)
        if outcome == "failed":
            holds &= bool(levels - {"note"})
        elif outcome == "skipped":
            holds &= name in ("replay", "control") and not (is_replayed and guards.control)
        elif outcome == "declared":
            holds &= name == "dealing"
        elif outcome == "not-applicable":
            holds &= name in ("dealing", "luck")
        yield holds, f"The check `{name}` is marked {outcome}, which the rest does not bear out."


def checks_lacking(record: Result) -> Iterator[str]:
    """A note on a certificate from before checks were listed. It does not fail for that."""
    if record.verdict != "certified" or record.checks is not None or record.guards is None:
        return
    lacking = ["`control`"] * (record.guards.control in (None, "impossible"))
    lacking += ["`dealing`"] * (record.table is None and record.coins is None)
    lacks = f" It lacks today's {' and '.join(lacking)}." if lacking else ""
    yield (
        f"This certificate lists no checks, so it does not show that each was made.{lacks} "
        "--replay FILE makes them all."
    )
