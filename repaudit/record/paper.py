"""The sections of the record of `repaudit paper`."""

from typing import Any, Literal

from msgspec import Struct

from repaudit.record.parts import Verdict

StatementStatus = Literal[
    "holds", "violated", "untested", "raised", "wrong-shape", "bad-value", "timeout", "crash"
]
JUDGED = frozenset({"holds", "violated", "untested"})
"""Any other status says that the code gave no answer to judge."""


class Tightest(Struct, frozen=True, kw_only=True):
    """The tightest case that the search found, measured again on fresh randomness."""

    among: str
    """Which cases it was chosen from. Empty for those that give the statement's tightness."""
    case: dict[str, Any]
    tightness: float
    standard_error: float
    trials: int


class Rate(Struct, frozen=True, kw_only=True):
    """One row of Table 1: the mean excess risk at each size, and the power of n that fits it."""

    learner: str
    problem: str
    sizes: list[int]
    runs: int
    """At each size."""
    excess: list[float]
    exponent: float
    low: float
    high: float
    """A 95% interval for the exponent, from least squares on the logarithms."""
    table: float
    bound: float
    """The exponent of the bound behind the table over the same sizes, with its logarithms."""


class StatementResult(Struct, frozen=True, kw_only=True):
    id: str
    status: StatementStatus
    cases: int
    """Distinct cases checked, those tried while shrinking included."""
    tightness: float | None
    counterexample: dict[str, Any] | None
    """The case that broke the bound or the implementation."""
    vacuous: int = 0
    """Those of the cases that were filtered out, or could not have broken the bound."""
    title: str = ""
    bound: str = ""
    latex: str = ""
    message: str | None = None
    """What was seen on the counterexample."""
    note: str | None = None
    """What the check leaves out."""
    tightest: list[Tightest] = []
    rates: list[Rate] = []


class Suite(Struct, frozen=True, kw_only=True):
    using: str | None = None
    """The base name of the file whose mechanisms were checked, or null for our own."""
    effort: float = 1.0
    timeout: float | None = None
    case: dict[str, Any] | None = None
    """The one case that was checked, if there was no search."""
    false_alarm: float = 1e-6
    """Correct code is accused with at most this probability, over all statements together."""
    file: str | None = None
    """The base name of the file that lists the statements, or null for the paper's."""
    listed: int | None = None
    """How many statements that file lists."""
    pending: list[str] = []
    """The ids that an unfinished run has yet to check."""

    @property
    def source(self) -> str | None:
        return self.file or self.using


def verdict_of(statements: list[StatementResult], suite: Suite) -> Verdict:
    statuses = {each.status for each in statements}
    if statuses - JUDGED:
        return "invalid"
    if "violated" in statuses:
        return "refuted"
    return "inconclusive" if suite.pending or "untested" in statuses else "not-refuted"


def own_tightest(tightest: list[Tightest]) -> Tightest | None:
    """The case that gives the statement its tightness."""
    return next((each for each in tightest if not each.among), None)
