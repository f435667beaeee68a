"""The settings of one audit as a worker gets them, and the failures that come back."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from repaudit.engine.privacy import shown, type_of
from repaudit.record.comparison import Retraining
from repaudit.record.parts import Accuracy, Finding, Sameness

if TYPE_CHECKING:
    from repaudit.tables import Resampling

Answers = Literal["labels", "numbers"]
IN_THE_FILE = "<function>"
"""Stands for a function in the audit file's `accuracy`, which only workers can load."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    """What a `Request` hands on to its `Job` unchanged, once the values are checked."""

    seed: int | str = 0
    rho: float | None = None
    list_size: int | None = None
    """For a claim about a list. Each run then has an r of its own."""
    bound: Callable[..., float] | str | None = None
    """A function that gives the eps or mean of the claim on the loss, or IN_THE_FILE."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    tolerance: float | str = 0.0
    churn: float | None = None
    """The share of the rows on which two runs may differ, and still agree."""
    metric: str | None = None
    replace: float | None = None
    retraining: Retraining | None = None
    adapt: Callable[[Any], Any] | None = None
    """Given the `Subject`, returns the one to run. This is how a grid rounds its outputs."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Job(Settings):
    """The settings that, with the source, fix the outcome of every pair."""

    n: int
    accuracy: Accuracy | None = None
    """The claim on the loss. The user's functions are never given it."""
    independent_rows: bool = True
    """False where the author has declared that the rows of a sample depend on each other."""
    compare: Sameness = "exact"
    probes: int = 0
    answers: Answers | None = None
    """What the model predicts, where that is known."""
    scored: bool = False
    """Whether its predictions of the probes' target give a held-out loss."""
    own_threads: bool = False
    """An estimator keeps the number of threads that it was written with."""
    resampling: Resampling | None = None
    ranges: Mapping[str, str] = field(default_factory=dict)
    """Words for the values of the parameters that a hunt or a sweep varies."""

    @property
    def replaced(self) -> float | None:
        """The share of the rows in which a pair's samples differ, unless that is all."""
        return self.retraining.replace if self.retraining else self.replace

    @property
    def flips_rows(self) -> bool:
        """Whether each probe row's answer either changes or stays, as against moving a little."""
        if self.compare == "predictions":
            return self.answers == "labels" or bool(self.tolerance or self.churn)
        return self.compare == "probabilities" and bool(self.tolerance)

    def as_called(
        self, name: str, arguments: Mapping[str, Any], hidden: Collection[str] = ()
    ) -> str:
        """A function with its arguments, such as `sample(p=0.5)` or `sample(p in [0, 1])`."""
        listed = []
        for key, value in arguments.items():
            varied = self.ranges.get(key) or self.ranges.get(key.rpartition("__")[2])
            text = type_of(value) if key in hidden else shown(value)
            listed.append(f"{key} in {varied}" if varied else f"{key}={text}")
        return f"{name}({', '.join(listed)})"


@dataclass(eq=False)
class RunFailure(Exception):
    """A run that makes the audit invalid. `name` is that of the finding."""

    name: str
    text: str
    pair: int | None = None
    printed: str = ""
    who: str = ""
    """The words before `text`, such as "A run of pair 3", which a caller may replace."""
    trace: str = ""

    @classmethod
    def of(cls, finding: Finding) -> RunFailure:
        return cls(finding.name, finding.message)

    @property
    def message(self) -> str:
        return f"{self.who} {self.text}\n{self.trace}".strip()

    @property
    def finding(self) -> Finding:
        return Finding(self.name, "error", self.message)

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[Any, ...]:
        return RunFailure, (self.name, self.text), vars(self)


class Reply:
    """A worker's answer that holds none of the user's classes, so the quick `pickle` carries it."""

    failure: RunFailure | None = None
