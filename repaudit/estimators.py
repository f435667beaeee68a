"""A scikit-learn estimator that changes fewer of a model's predictions when it is retrained."""

from typing import Any, Self

import numpy as np

from repaudit.engine.validation import is_real
from repaudit.errors import RepauditError

try:
    from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier, is_regressor
    from sklearn.pipeline import Pipeline
    from sklearn.utils import check_array, check_consistent_length, get_tags
    from sklearn.utils.class_weight import compute_sample_weight
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d, has_fit_parameter
except ImportError:
    raise RepauditError("Anchoring needs scikit-learn: pip install scikit-learn.") from None

__all__ = ["AnchoredEstimator"]


class AnchorError(RepauditError, ValueError):
    """Bad usage. It is a ValueError too, which is what scikit-learn's tools expect."""


def _if_estimator_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class AnchoredEstimator(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fits `estimator` on targets moved towards the predictions of the fitted `anchor`.

    The anchor is usually the model in production. `strength` runs from 0, the plain fit, to 1,
    which imitates the anchor. The target is (1 - strength) y + strength p, where p is the anchor's
    prediction: the distillation of Jiang, Narasimhan, Bahri, Cotter and Rostamizadeh (2022).

    Any regressor will do. A classifier gets each row once for each class of y, with that class's
    share of the target as its weight, so its `fit` must take `sample_weight`. Settings that count
    rows then count those copies, as a leaf's least size and early stopping do. `class_weight` and
    `scale_pos_weight` weigh y alone, and not the anchor's part of the target. If the anchor has no
    `predict_proba`, its label has probability 1.

    In a Pipeline only the last step is anchored, and gets the keywords of `fit`. The anchor gets X
    as it was given. It is never refitted, cloned or seeded, so in an audit it is a part of the
    algorithm, and must not have seen the table.

    After `fit`, `estimator_` is an ordinary model, which predicts without the anchor.

    >>> from sklearn.dummy import DummyRegressor
    >>> old = DummyRegressor().fit([[0]], [10])
    >>> AnchoredEstimator(DummyRegressor(), old, 0.25).fit([[0]], [2]).predict([[0]])
    array([4.])
    """

    def __init__(self, estimator: Any, anchor: Any, strength: float = 0.5) -> None:
        self.estimator = estimator
        self.anchor = anchor
        self.strength = strength

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit a copy of `estimator`. `sample_weight` multiplies the weights of anchoring."""
        self._check_settings()
        if y is None:
            raise AnchorError("Anchoring requires y to be passed, but the target y is None.")
        y = check_array(y, ensure_2d=False, dtype=None if is_classifier(self) else float)
        if is_classifier(self) or y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        if not hasattr(X, "shape") and not isinstance(X, list):
            X = np.asarray(X)
        if sample_weight is not None:
            sample_weight = fit_params["sample_weight"] = column_or_1d(sample_weight)
        check_consistent_length(X, y, sample_weight)
        model = clone(self.estimator)
        if is_classifier(self):
            classes, shares = self._class_shares(X, y, _last_step(model))
            rows, columns = np.nonzero(shares)
            weights = shares[rows, columns] * (1 if sample_weight is None else sample_weight[rows])
            fit_params["sample_weight"] = weights
            X, y = _rows(_transformed(model, X, y), rows), classes[columns]
        else:
            target = self._moved_target(X, y)
            X, y = _transformed(model, X, y), target
        _last_step(model).fit(X, y, **fit_params)
        self.estimator_ = model
        return self

    def _check_settings(self) -> None:
        if not (is_real(self.strength) and 0 <= self.strength <= 1):
            raise AnchorError(f"`strength` is a number from 0 to 1, not {self.strength!r}.")
        last = _last_step(self.estimator)
        name = type(last).__name__
        if not (is_classifier(self) or is_regressor(self)):
            raise AnchorError(f"Only a classifier or a regressor can be anchored, and not {name}.")
        if is_classifier(self) and not has_fit_parameter(last, "sample_weight"):
            raise AnchorError(
                f"{name} cannot be anchored, since its `fit` has no parameter `sample_weight`. Use "
                "a classifier that has. Put a search around AnchoredEstimator, and not inside it."
            )
        if not hasattr(self.anchor, "predict"):
            raise AnchorError("The anchor must be a fitted model, with a method `predict`.")

    def _moved_target(self, X: Any, y: Any) -> Any:
        guesses = np.asarray(self._ask_anchor("predict", X))
        is_alike = guesses.size == y.size and guesses.dtype.kind in "fiu"
        classifies = len(getattr(self.anchor, "classes_", ())) > 0
        if classifies or not is_alike or not np.isfinite(guesses).all():
            raise AnchorError("A regressor's anchor must predict a finite number for each target.")
        return (1 - self.strength) * y + self.strength * guesses.reshape(y.shape)

    def _class_shares(self, X: Any, y: Any, model: Any) -> tuple[Any, Any]:
        """The classes of y, and for each row the share of its target that each class has."""
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if hasattr(self.anchor, "predict_proba") and hasattr(self.anchor, "classes_"):
            answers = np.asarray(self._ask_anchor("predict_proba", X), dtype=float)
            chances = answers @ _are_equal(self.anchor.classes_, classes)
        else:
            answers = np.asarray(self._ask_anchor("predict", X))
            chances = _are_equal(answers, classes)
        # An anchor that ignores X is let through: scikit-learn's checks rename the labels under it.
        if len(chances) != len(y) or (not chances.any() and (answers != answers[0]).any()):
            raise AnchorError(
                "The anchor predicts none of the classes of y. It must be a classifier, and spell "
                "its labels as y does."
            )
        own, weights = (np.arange(len(y)), labels), _take_class_weights(model, y, classes)
        chances[own] += np.maximum(0, 1 - chances.sum(axis=1))  # That of any class that y lacks.
        shares = self.strength * weights.mean() * chances
        shares[own] += (1 - self.strength) * weights
        return classes, shares

    def _ask_anchor(self, method: str, X: Any) -> Any:
        try:
            return getattr(self.anchor, method)(X)
        except Exception as error:
            raise AnchorError(
                f"The anchor cannot predict on X. It must be fitted, on the same columns. {error}"
            ) from error

    def predict(self, X: Any) -> Any:
        return self._fitted().predict(X)

    @_if_estimator_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return self._fitted().predict_proba(X)

    @_if_estimator_has("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        return self._fitted().decision_function(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """The estimator's own score, against the true y."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._fitted().score(X, y, **weights)

    def _fitted(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def __getattr__(self, name: str) -> Any:
        if name in ("classes_", "n_features_in_", "feature_names_in_"):
            return getattr(self._fitted(), name)
        raise AttributeError(f"AnchoredEstimator has no attribute {name!r}.")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The anchor's own settings are left out, since it is never fitted again."""
        every = super().get_params(deep)
        return {name: value for name, value in every.items() if not name.startswith("anchor__")}

    def __sklearn_clone__(self) -> Self:
        others = clone(self.get_params(deep=False) | {"anchor": None}, safe=False)
        return type(self)(**others | {"anchor": self.anchor})

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.estimator_type, tags.input_tags = inner.estimator_type, inner.input_tags
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.target_tags.required = True
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = False
        return tags


def _take_class_weights(model: Any, y: Any, classes: Any) -> Any:
    """Each row's weight by its class, which the model then no longer applies.

    The anchor's probabilities lean already. Weighted again, each retraining would lean further.
    """
    settings, weights = model.get_params(deep=False), np.ones(len(y))
    if by_class := settings.get("class_weight"):
        weights = compute_sample_weight("balanced" if isinstance(by_class, str) else by_class, y)
        model.set_params(class_weight=None)
    if (factor := settings.get("scale_pos_weight")) and len(classes) == 2:
        weights = weights * np.where(y == classes[1], factor, 1)
        model.set_params(scale_pos_weight=1)
    return weights


def _are_equal(labels: Any, classes: Any) -> Any:
    """A row for each label, with a 1 at its class."""
    return (np.asarray(labels, dtype=object).reshape(-1, 1) == classes.astype(object)).astype(float)


def _rows(X: Any, rows: Any) -> Any:
    if isinstance(X, list):
        return [X[row] for row in rows]
    if hasattr(X, "take") and not isinstance(X, np.ndarray):  # pandas or Arrow
        return X.take(rows)
    return X.tocsr()[rows] if hasattr(X, "tocsr") else X[rows]


def _last_step(model: Any) -> Any:
    return _last_step(model[-1]) if isinstance(model, Pipeline) else model


def _transformed(model: Any, X: Any, y: Any) -> Any:
    """Fit a pipeline's first steps on the real rows. Copies would mislead a step that reads y."""
    if not isinstance(model, Pipeline):
        return X
    if len(model) > 1:
        front = model[:-1]
        X = front.fit_transform(X, y)
        model.steps[:-1] = front.steps  # With `memory`, it was clones that were fitted.
    return _transformed(model[-1], X, y)
