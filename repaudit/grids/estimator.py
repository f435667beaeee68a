"""A grid as a scikit-learn meta-estimator."""

import numbers
import os
from typing import Any, Self

import numpy as np

from repaudit.algorithms.lattices import round_to_lattice
from repaudit.engine.subject.models.seeds import sites, sow
from repaudit.errors import RepauditError
from repaudit.grids.decision import Decision
from repaudit.grids.files import load_grid
from repaudit.grids.folding import linear_form
from repaudit.grids.grid import Grid
from repaudit.grids.linear import LinearModel
from repaudit.grids.stored import Stored

try:
    from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
    from sklearn.utils import check_random_state, get_tags
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError:
    raise RepauditError("RoundedEstimator needs scikit-learn: pip install scikit-learn.") from None


def _classifies(rounded: Any) -> bool:
    return bool(is_classifier(rounded.estimator))


def _gives_probabilities(rounded: Any) -> bool:
    if hasattr(rounded, "model_"):
        return rounded.model_.link in ("softmax", "one-vs-rest")
    return hasattr(rounded.estimator, "predict_proba")


class RoundedEstimator(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a linear model, rounds its parameters, and keeps nothing of the unrounded fit.

    `estimator` is a linear classifier or regressor, perhaps in a pipeline behind a scaler, or
    behind the imputers and encoders that its grid has frozen.
    `grid` is a Grid or its file. A number in its place is the width of a plain lattice, with no
    calibration and no certificate. `random_state` is the shared randomness: it shifts the grid and
    replaces every seed in `estimator`, as an audit does. Runs that should agree need the same one.

    After `fit`, `coef_` and `intercept_` are for the raw features, and `model_` is a LinearModel.
    """

    def __init__(
        self, estimator: Any, grid: Grid | str | os.PathLike[str] | float, *, random_state: Any = 0
    ) -> None:
        self.estimator = estimator
        self.grid = grid
        self.random_state = random_state

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        grid: Any = self.grid
        if not isinstance(grid, Stored | numbers.Real):
            grid = load_grid(grid)
        if isinstance(grid, Decision):
            raise RepauditError("This grid makes a decision from scores, and rounds no model.")
        shared = self.random_state
        if not isinstance(shared, np.random.Generator):
            shared = np.random.default_rng(check_random_state(shared).randint(2**31, size=4))
        for_grid, for_fit = shared.spawn(2)
        fresh = clone(self.estimator)
        sow(sites(fresh), lambda _: int(for_fit.integers(2**31)))
        fresh.fit(X, y, **fit_params)
        if isinstance(grid, Grid):
            model = grid.round(linear_form(fresh, grid.frozen), for_grid)
        else:
            unrounded = linear_form(fresh)
            model = unrounded._with_table(round_to_lattice(unrounded._table(), grid, for_grid))
        validate_data(self, X, skip_check_array=True)
        self.model_: LinearModel = model
        self.coef_, self.intercept_ = model.coef_, model.intercept_
        if model.classes_ is not None:
            self.classes_ = model.classes_
        return self

    def predict(self, X: Any) -> Any:
        features = self._checked(X)
        return self.model_.predict(features)

    @available_if(_classifies)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        features = self._checked(X)
        return self.model_.decision_function(features)

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        features = self._checked(X)
        return self.model_.predict_proba(features)

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Any:
        features = self._checked(X)
        return self.model_.predict_log_proba(features)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or R^2 for a regressor."""
        features = self._checked(X)
        return self.model_.score(features, y, sample_weight)

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        if self.model_.frozen_ is not None:
            return X
        return validate_data(self, self.model_._blanked(X), reset=False, accept_sparse="csr")

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.estimator_type, tags.target_tags = inner.estimator_type, inner.target_tags
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.target_tags.required = True
        tags.input_tags.sparse = inner.input_tags.sparse
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = False
        return tags
