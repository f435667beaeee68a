"""The gate of `--limit` and `--max-loss`: what was asked, what was measured, and the outcome."""

import math
from collections.abc import Iterable
from typing import Literal, Self

from msgspec import Struct, structs

from repaudit.record.comparison import Vary

Cause = Literal["trivial", "churn", "loss", "no-churn", "no-loss"]
"""Why a gate fails: a useless model, a figure above its limit, or one that was not measured."""


class GateReading(Struct, frozen=True, kw_only=True):
    """The figures that a gate judges. One that is null was not measured."""

    name: str = ""
    """The model, where there are several."""
    vary: Vary | None = None
    """What its runs differed in, where that is known."""
    measure: str = "churn"
    """What `churn` holds, as in `Comparison.measure`. It is always a share."""
    churn: float | None = None
    loss: float | None = None
    trivial_loss: float | None = None
    """That of the best guess that ignores the features."""
    is_constant: bool = False
    """Whether it was seen to give one answer, whatever the data."""

    @property
    def is_trivial(self) -> bool:
        """A constant never churns, so a gate on churn alone would favour a useless model."""
        if self.loss is None or self.trivial_loss is None:
            return self.is_constant
        return self.is_constant or not exceeds(self.trivial_loss, self.loss)


class Gate(Struct, frozen=True, kw_only=True):
    """Limits on estimates. To pass is a measurement, and certifies nothing."""

    limit: float | None = None
    max_loss: float | None = None
    passed: bool = False
    readings: list[GateReading] = []

    def judging(self, readings: Iterable[GateReading]) -> Self:
        """The gate with its outcome. With nothing to read, it has not passed."""
        every = list(readings)
        passed = bool(every) and not any(map(self.causes, every))
        return structs.replace(self, passed=passed, readings=every)

    def causes(self, reading: GateReading) -> list[Cause]:
        needs_loss = self.max_loss is not None or reading.trivial_loss is not None
        holds: dict[Cause, bool] = {
            "trivial": reading.is_trivial,
            "churn": exceeds(reading.churn, self.limit),
            "loss": exceeds(reading.loss, self.max_loss),
            "no-churn": self.limit is not None and not _is_measured(reading.churn),
            "no-loss": needs_loss and not _is_measured(reading.loss),
        }
        return [cause for cause in holds if holds[cause]]


def exceeds(value: float | None, limit: float | None) -> bool:
    """A mean that equals its limit can differ from it in the last bits, and is still within it."""
    if value is None or limit is None:
        return False
    return value > limit and not math.isclose(value, limit)


def _is_measured(value: float | None) -> bool:
    return value is not None and math.isfinite(value)
