"""`--metric`: a scikit-learn scorer as the held-out loss."""

import difflib
import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer, get_scorer_names

from repaudit.engine.job import Answers
from repaudit.engine.subject.models import anatomy
from repaudit.engine.subject.models.losses import or_nan
from repaudit.engine.subject.models.predictions import predictions
from repaudit.errors import RepauditError

_BEST_IS_ONE = (
    *("accuracy", "adjusted_", "average_precision", "balanced_accuracy", "completeness", "d2_"),
    *("explained_variance", "f1", "fowlkes_mallows", "homogeneity", "jaccard", "matthews"),
    *("normalized_mutual", "precision", "r2", "rand_score", "recall", "roc_auc", "top_k"),
    "v_measure",
)


def require_metric(name: str) -> None:
    known = get_scorer_names()
    usable = [each for each in known if each.startswith(("neg_", *_BEST_IS_ONE))]
    if name in usable:
        return
    if name in known:
        raise RepauditError(
            f"--metric {name} has no best value of 1, so it gives no loss. Use a scorer whose "
            "best is 1, such as roc_auc, or one of the neg_ scorers."
        )
    (close,) = difflib.get_close_matches(name, usable, n=1, cutoff=0)
    raise RepauditError(
        f"scikit-learn has no scorer {name!r}. The nearest name is {close}, and "
        "sklearn.metrics.get_scorer_names() lists them all."
    )


def loss_by(name: str, model: Any, probes: Any, predicted: Any = None) -> float:
    """Lower is better. It raises what the scorer does, and reuses any `predicted`."""
    features, target = anatomy.features_and_target(probes)
    scored = model if anatomy.is_estimator(model) else _AsEstimator(model)
    if predicted is not None:
        scored = _Answered(scored, predicted)
    with warnings.catch_warnings(action="ignore"):  # An undefined score is reported as NaN.
        score = float(get_scorer(name)(scored, features, target))
    return -score if name.startswith("neg_") else 1 - score


@or_nan
def trivial_loss_by(name: str, answers: Answers | None, data: Any, probes: Any) -> float:
    trivial = DummyRegressor() if answers == "numbers" else DummyClassifier()
    target = anatomy.features_and_target(data)[1]
    return loss_by(name, trivial.fit(np.zeros(len(target)), target), probes)


class _AsEstimator(BaseEstimator):  # type: ignore[misc]
    """A function or a network, in the form that a scorer asks for."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def predict(self, features: Any) -> Any:
        return predictions(self.model, (features, None))


class _Answered:
    """A model whose predictions for the probe rows are known."""

    def __init__(self, model: Any, predicted: Any) -> None:
        self._model, self._predicted = model, predicted

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def predict(self, features: Any) -> Any:
        return self._predicted
