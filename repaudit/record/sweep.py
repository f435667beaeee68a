"""The sections of a sweep's record."""

from typing import Any

from msgspec import Struct


class Point(Struct, frozen=True, kw_only=True):
    parameters: dict[str, Any]
    n: int | None
    pairs: int
    disagreements: int | float | None
    estimate: float | None
    low: float | None
    high: float | None
    loss: float | None


class Sweep(Struct, frozen=True, kw_only=True):
    over: str
