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


def loss_named(metric: str) -> str:
    """What to call the loss that a scikit-learn scorer gives."""
    return metric.removeprefix("neg_") if metric.startswith("neg_") else f"1 - {metric}"


def or_nan(measure: Callable[..., float]) -> Callable[..., float]:
    """The measure, with NaN for rows that it cannot score. A loss is an extra, and fails no run."""

    def guarded(*arguments: Any) -> float:
        try:
            return measure(*arguments)
        except Exception:
            return math.nan

    return guarded


@or_nan
def plain_loss(answers: Answers, model: Any, probes: Any, predicted: Any = None) -> float:
    """The error rate or squared error. NaN if the predictions are not of the target's form."""
    guesses = _columns(predictions(model, probes) if predicted is None else predicted)
    truth = _target(probes)
    return _mean_loss(answers, guesses, truth) if guesses.shape == truth.shape else math.nan


@or_nan
def trivial_loss(answers: Answers, data: Any, probes: Any) -> float:
    seen = _target(data)
    guess = _commonest(seen) if answers == "labels" else seen.astype(float).mean(axis=0)
    return _mean_loss(answers, np.asarray(guess), _target(probes))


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
