"""`--metric` on saved predictions, which a scikit-learn scorer takes in the form of a model."""

from typing import Any

import numpy as np

from repaudit.commands.churn.forms import Arrays
from repaudit.errors import RepauditError

try:
    from sklearn.base import BaseEstimator, ClassifierMixin

    from repaudit.engine.subject.models.metrics import loss_by, require_metric, trivial_loss_by
except ImportError:
    raise RepauditError("--metric needs scikit-learn: pip install scikit-learn.") from None


class Scorer:
    """The loss of each model and of the best constant, as `compare --metric` would give it."""

    def __init__(self, metric: str, arrays: Arrays) -> None:
        require_metric(metric)
        assert arrays.truth is not None
        self._metric, self._arrays, right = metric, arrays, arrays.truth
        if arrays.form == "numbers":
            self._classes, self._right = None, right
            return
        if arrays.form == "probabilities" and right.shape[1] > 1:
            right = right.argmax(axis=1, keepdims=True)
        # Scorers such as f1 take the label 1 for the positive class, so labels keep their values.
        names = [{"False": "0", "True": "1"}.get(name, name) for name in arrays.names]
        are_numbers = all(name.removeprefix("-").isdecimal() for name in names)
        self._classes = np.array(list(map(int, names)) if are_numbers else names)
        self._right = self._classes[right.astype(int)].squeeze()

    def of_model(self, place: int) -> float:
        values, chances, classes = self._arrays.values[place], self._arrays.chances, self._classes
        model: Any = lambda _: values  # noqa: E731
        if classes is not None and chances is not None:
            own = chances[place]
            own = own if own.shape[1] > 1 else np.hstack([1 - own, own])
            order = classes.argsort()  # Scorers expect sorted classes.
            model = _SavedClassifier(classes[order], classes[own.argmax(axis=1)], own[:, order])
        elif classes is not None:
            model = _SavedClassifier(np.sort(classes), classes[values].squeeze(), None)
        try:
            loss = loss_by(self._metric, model, self._rows)
        except (ValueError, TypeError, AttributeError) as error:
            raise RepauditError(
                f"--metric {self._metric} cannot score these predictions. Labels can be scored by "
                f"balanced_accuracy, and probabilities by roc_auc too. {error}"
            ) from None
        if not np.isfinite(loss):
            raise RepauditError(f"--metric {self._metric} has no value on these rows.")
        return loss

    def of_trivial(self) -> float | None:
        answers: Any = "numbers" if self._classes is None else "labels"
        loss = trivial_loss_by(self._metric, answers, self._rows, self._rows)
        return loss if np.isfinite(loss) else None

    @property
    def _rows(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros((len(self._right), 1)), self._right


class _SavedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, classes_: np.ndarray, labels: np.ndarray, chances: np.ndarray | None):
        self.classes_, self.labels, self.chances = classes_, labels, chances

    def fit(self, *_: Any) -> Any:
        return self

    def predict(self, _: Any) -> np.ndarray:
        return self.labels

    def predict_proba(self, _: Any) -> np.ndarray:
        if self.chances is None:
            raise ValueError("The files hold no probabilities.")
        return self.chances
