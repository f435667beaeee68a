"""The sections of a record of `churn`: counts from saved predictions, and none of their cells."""

from itertools import combinations
from statistics import fmean
from typing import Any, Literal

from msgspec import Struct

Form = Literal["labels", "numbers", "probabilities", "selections", "rankings"]


class SavedModel(Struct, frozen=True, kw_only=True):
    """One file of predictions."""

    name: str
    sha256: str
    """Of the values that were read, whatever the file's format."""
    loss: float | None = None
    right_to_wrong: int | None = None
    """How many rows the baseline gets right, and this model wrong."""
    wrong_to_right: int | None = None
    selected: int | None = None
    """How many features it selects."""
    is_constant: bool = False
    """Whether it gives every row the same answer."""


class Segment(Struct, frozen=True, kw_only=True):
    """The rows with one value of `--by`. Each figure is a share of them, on average over pairs."""

    name: str | None
    """That value. A saved record has it only with `--show-rows`."""
    place: str
    """Its first row, such as `line 12 of a.csv`."""
    rows: int
    churn: float
    right_to_wrong: float | None = None
    wrong_to_right: float | None = None

    @property
    def label(self) -> str:
        return f"as on {self.place}" if self.name is None else self.name

    def figures(self) -> dict[str, Any]:
        names = ("rows", "churn", "right_to_wrong", "wrong_to_right")
        return {"segment": self.label} | {name: getattr(self, name) for name in names}


class Predictions(Struct, frozen=True, kw_only=True):
    form: Form
    rows: int | None
    """For selections, how many features there were to choose from, if that is known."""
    models: list[SavedModel]
    baseline: SavedModel | None = None
    truth: SavedModel | None = None
    """Its `loss` is that of the best constant guess."""
    changed: list[float]
    """For each pair, how many rows differ, or how many features only one of the two selects.

    A ranked list counts as the share of its items that differ.
    """
    tally: dict[float, int] = {}
    """How many rows have each churn, on average over the pairs."""
    segments: list[Segment] = []
    """Worst first."""
    options: dict[str, Any] = {}
    """The flags that say how the files were read."""
    notes: list[str] = []

    @property
    def compared(self) -> list[SavedModel]:
        return [*self.models, *filter(None, [self.baseline])]

    @property
    def measure(self) -> str:
        """As in `Comparison.measure`."""
        return "overlap" if self.form == "selections" else "churn"

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return pairs_of(len(self.models), has_baseline=self.baseline is not None)

    def churns(self) -> list[float]:
        """For each pair. That of two selections is their Jaccard distance."""
        if self.form != "selections":
            return [each / (self.rows or 0) for each in self.changed]
        sizes = [each.selected or 0 for each in self.compared]
        both = zip(self.changed, self.pairs, strict=True)
        return [each and 2 * each / (sizes[a] + sizes[b] + each) for each, (a, b) in both]

    def churns_by_model(self) -> list[list[float]]:
        """For each model but the baseline, the churn of each pair that it is in."""
        found: list[list[float]] = [[] for _ in self.compared]
        for churn, pair in zip(self.churns(), self.pairs, strict=True):
            for model in pair:
                found[model].append(churn)
        return found[: len(self.models)]

    def figures_by_model(self) -> list[dict[str, Any]]:
        """With flips as shares of the rows."""

        def share(count: int | None) -> float | None:
            return count and count / (self.rows or 0)

        return [
            {"model": model.name, "churn": fmean(churns), "loss": model.loss}
            | {name: share(getattr(model, name)) for name in ("right_to_wrong", "wrong_to_right")}
            | {"selected": model.selected}
            for model, churns in zip(self.models, self.churns_by_model(), strict=True)
        ]


def pairs_of(models: int, *, has_baseline: bool) -> list[tuple[int, int]]:
    """The pairs in the order of `changed`, by place in `compared`. A baseline is first in each."""
    if has_baseline:
        return [(models, model) for model in range(models)]
    return list(combinations(range(models), 2))
