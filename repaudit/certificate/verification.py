"""What `verify` found."""

from dataclasses import dataclass, field
from typing import Literal

from repaudit.record.result import Result

Status = Literal["consistent", "replayed", "failed", "different-environment"]


@dataclass(frozen=True, kw_only=True)
class Verification:
    """Whether a record stands. What it then says, perhaps `refuted`, is `record.verdict`."""

    record: Result
    status: Status
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    fresh: Result | None = None
    """The audit on a new seed, if one was asked for and the record stood."""

    @property
    def ok(self) -> bool:
        """Whether every check passed, and a fresh audit, if any, reached the record's verdict."""
        agrees = self.fresh is None or self.fresh.verdict == self.record.verdict
        return self.status in ("consistent", "replayed") and agrees

    def __bool__(self) -> bool:
        # Otherwise `assert repaudit.verify(...)` would pass on a sound record of a refutation.
        raise TypeError("A verification is not true or false. Test `.ok` and `.record.verdict`.")

    def __str__(self) -> str:
        from repaudit.report.text import plain
        from repaudit.report.verification import lines

        return "\n".join(map(plain, lines(self)))


class Discrepancy(Exception):
    """A rerun is not of the recorded code, or did not give the recorded result."""

    def __init__(self, problems: list[str], status: Status = "failed") -> None:
        super().__init__(problems, status)
        self.problems, self.status = problems, status
