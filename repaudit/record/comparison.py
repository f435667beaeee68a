"""The sections of a record of `compare`."""

from typing import Literal

from msgspec import Struct

Vary = Literal["data", "seed", "both"]


class Retraining(Struct, frozen=True, kw_only=True):
    """How the runs of a round differ from each other."""

    vary: tuple[Vary, ...]
    replace: float | None = None
    """The share of the rows in which two samples differ. Null means all."""

    @property
    def fits(self) -> int:
        """For each round. Three runs make a pair of each kind."""
        return 2 if len(self.vary) == 1 else 3


class Round(Struct, frozen=True):
    """One model's runs on one draw of samples and seeds. Its lists follow `Retraining.vary`."""

    differing: list[float]
    change: list[float | None]
    """Churn, or else a distance. Null where no measure fits."""
    loss: float | None


class Row(Struct, frozen=True):
    """`estimate` is the share of the pairs that differ. `low` and `high` belong to `churn`."""

    name: str
    vary: Vary
    estimate: float
    churn: float
    low: float | None
    high: float | None
    loss: float | None


class ModelDifference(Struct, frozen=True):
    """A later model less the first, round by round, with an approximate interval."""

    name: str
    vary: Vary
    measure: Literal["churn", "loss"]
    estimate: float
    low: float | None
    high: float | None


class Comparison(Struct, frozen=True, kw_only=True):
    names: list[str]
    """In the order of the audits."""
    paths: list[str] = []
    """The audit files, from the folder that holds them all. Empty for Python objects."""
    measure: str = "churn"
    """What `churn` holds: a `Spread.kind` (for `overlap`, 1 less that), or `differing`."""
