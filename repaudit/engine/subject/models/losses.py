"""A model's loss on the probe rows, beside that of the best constant."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from repaudit.engine.job import Answers
from repaudit.engine.subject.models.anatomy import features_and_target
from repaudit.engine.subject.models.predictions import predictions


@dataclass(frozen=True)
class HeldOut:
    """A loss on the probe rows, for a model and for the best constant guess."""

    name: str
    of_model: Callable[[Any, Any, Any], float]
    """Takes the result, what its view returned, and the probes."""
    of_trivial: Callable[[Any, Any], float]
    """Takes the sample and the probes."""


def held_out(answers: Answers, *, view_predicts: bool) -> HeldOut:
    """The loss on the probe rows. With `view_predicts` it reuses the compared predictions."""

    def of_model(result: Any, viewed: Any, probes: Any) -> float:
        try:
            return loss(answers, viewed if view_predicts else predictions(result, probes), probes)
        except Exception:
            return math.nan  # Predictions that are not compared need not fail the audit.

    def of_trivial(data: Any, probes: Any) -> float:
        try:
            seen, truth = _target(data), _target(probes)
            guess = _commonest(seen) if answers == "labels" else seen.astype(float).mean(axis=0)
            return _mean_loss(answers, np.asarray(guess), truth)
        except (TypeError, ValueError):
            return math.nan  # The fit that follows says better what is wrong with this target.

    name = "held-out error rate" if answers == "labels" else "held-out squared error"
    return HeldOut(name, of_model, of_trivial)


def loss(answers: Answers, predicted: Any, probes: Any) -> float:
    """NaN if the predictions are not of the target's form."""
    try:
        guesses, truth = _columns(predicted), _target(probes)
        return _mean_loss(answers, guesses, truth) if guesses.shape == truth.shape else math.nan
    except (TypeError, ValueError):
        return math.nan


def _mean_loss(answers: Answers, guesses: np.ndarray, truth: np.ndarray) -> float:
    if answers == "labels":
        return float(np.mean(guesses != truth))
    return float(np.mean((guesses.astype(float) - truth.astype(float)) ** 2))


def _commonest(labels: np.ndarray) -> np.ndarray:
    modes = [Counter(column.tolist()).most_common(1)[0][0] for column in labels.T]
    return np.array(modes, dtype=labels.dtype)


def _target(data: Any) -> np.ndarray:
    return _columns(features_and_target(data)[1])


def _columns(values: Any) -> np.ndarray:
    array = values.to_numpy() if hasattr(values, "iloc") else np.asarray(values)
    return array.reshape(len(array), -1)
