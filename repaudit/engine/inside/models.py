"""Estimators as algorithms, and the samenesses of `--compare`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from repaudit.engine.inside.loading import Definition
from repaudit.engine.job import Job
from repaudit.engine.streams import Stream
from repaudit.errors import RepauditError
from repaudit.outputs import Gap, gap


@dataclass(frozen=True)
class Fitting:
    name: str
    fit: Callable[[Any, Stream], Any]
    reads_seed: bool


@dataclass(frozen=True)
class HeldOut:
    """A loss on the probe rows, for a model and for the best constant guess."""

    name: str
    of_model: Callable[[Any, Any, Any], float]
    """Takes the result, what its view returned, and the probes."""
    of_trivial: Callable[[Any, Any], float]
    """Takes the sample and the probes."""


@dataclass(frozen=True)
class Comparison:
    view: Callable[[Any, Any], Any] | None = None
    gap: Callable[[Any, Any], Gap | None] = gap
    held_out: HeldOut | None = None
    explain: Callable[[BaseException, Any], str] | None = None


def settable(estimator: Any) -> set[str]:
    return {name for name in estimator.get_params() if not name.endswith("random_state")}


def fitting(estimator: Any, settings: Mapping[str, Any]) -> Fitting:
    raise RepauditError("Estimators cannot be audited yet. Fit yours inside `algorithm`.")


def comparison(definition: Definition, job: Job) -> Comparison:
    if job.compare != "exact":
        raise RepauditError("Only --compare exact is available yet.")
    return Comparison()
