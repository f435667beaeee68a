"""The sections of the record of `repaudit paper`."""

from typing import Any, Literal

from msgspec import Struct


class StatementResult(Struct, frozen=True, kw_only=True):
    id: str
    status: Literal["holds", "violated"]
    cases: int
    tightness: float | None
    counterexample: dict[str, Any] | None


class Suite(Struct, frozen=True, kw_only=True):
    using: str | None = None
