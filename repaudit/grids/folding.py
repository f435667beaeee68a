"""From a fitted scikit-learn model to a LinearModel, with any scaler folded in.

A scaler that stayed in front would keep the sample's own mean, and no two runs would agree.
Attributes are not taken on trust: the result must answer as the original does, on made-up rows.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from repaudit.engine.subject.models.anatomy import parts
from repaudit.errors import RepauditError
from repaudit.grids.freezing import LONG_STEP, REJECTIONS, apply_steps, freeze, in_frozen_terms
from repaudit.grids.frozen import Frozen, dense
from repaudit.grids.linear import Array, LinearModel, Link

# Choices: made-up rows sent through the steps at once, and real rows on which a result is checked.
_ROWS_AT_ONCE, _ROWS_CHECKED = 256, 2_000


def linear_form(model: Any, frozen: Frozen | None = None) -> LinearModel:
    *front, last = _steps(model)
    with _quietly():
        linear = _last_step(last)
        if frozen is not None and not front:
            raise RepauditError(
                "The grid is for a pipeline with an imputer or an encoder in front."
            )
        if front:
            linear = _folded(front, linear, frozen)
    names = getattr((*front, last)[0], "feature_names_in_", None)
    return replace(linear, feature_names_in_=None if names is None else tuple(map(str, names)))


def steps_to_freeze(model: Any, X: Any) -> Frozen | None:
    """The frozen first steps of a model fitted on X. None if they can be folded, as scalers can."""
    *front, last = _steps(model)
    if not (front and hasattr(front[0], "n_features_in_")):
        return None
    with _quietly():
        weights = np.atleast_2d(_last_step(last).coef_).T
        with suppress(*REJECTIONS):
            _affine_scores(front, weights)
            return None
        if np.shape(X)[1:] != (front[0].n_features_in_,):
            return None
        frozen, rows = freeze(front, X), X[:_ROWS_CHECKED]
        if not _answers_alike(linear_form(model, frozen), model, rows, rows):
            raise RepauditError(
                "Once its first steps are frozen, the pipeline no longer gives the same answers. "
                "Apply a fixed version of them to the data beforehand."
            )
    return frozen


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


def _steps(model: Any) -> list[Any]:
    if hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_)
    if not hasattr(model, "named_steps"):
        return [model]
    active = [step for _, step in model.steps if step is not None and step != "passthrough"]
    return [inner for step in active for inner in _steps(step)]


def _last_step(model: Any) -> LinearModel:
    name, coef = type(model).__name__, getattr(model, "coef_", None)
    if coef is None or not hasattr(model, "intercept_"):
        raise RepauditError(
            f"{name} has no coefficients to round. A grid works on linear models and on arrays: "
            "use a linear model, or add `def output(model):` that returns a real array."
        )
    coef = np.array(dense(coef), dtype=np.float64)
    intercept: Array = np.array(model.intercept_, dtype=np.float64).ravel()
    if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
        raise RepauditError(f"The coefficients of {name} hold NaN or infinity: the fit failed.")
    classes = np.array(model.classes_) if hasattr(model, "classes_") else None
    links: tuple[Link, ...] = ("identity", "exp")
    if classes is not None:
        links = ("softmax", "one-vs-rest", "labels")
    try:
        intercept = np.broadcast_to(intercept, len(np.atleast_2d(coef))).reshape(coef.shape[:-1])
        candidates = [LinearModel(coef, intercept.copy(), link, classes) for link in links]
        rows = _rows_with_moderate_scores(candidates[0])
        given = _as_fitted(model, rows)
        return next(each for each in candidates if _answers_alike(each, model, rows, given))
    except (StopIteration, ValueError, IndexError, AttributeError):
        raise RepauditError(
            f"{name} does not predict from X @ coef_.T + intercept_ alone, so rounding those "
            "would not round the model. Use another linear model."
        ) from None


def _rows_with_moderate_scores(linear: LinearModel) -> Array:
    """Made-up rows with scores near 0, since far from the boundary all links look alike."""
    table = linear._table()
    scores = np.random.default_rng(0).normal(size=(12, len(table)))
    return np.asarray((scores - table[:, -1]) @ np.linalg.pinv(table[:, :-1], rtol=1e-6).T)


def _answers_alike(linear: LinearModel, model: Any, rows: Any, given: Any) -> bool:
    if linear.classes_ is None:
        return _close(linear.predict(rows), model.predict(given))
    if linear.link != "labels":
        has_them = hasattr(model, "predict_proba")
        return has_them and _close(linear.predict_proba(rows), model.predict_proba(given))
    return np.array_equal(linear.predict(rows), model.predict(given)) and _close(
        linear.decision_function(rows), model.decision_function(given)
    )


def _close(ours: Any, theirs: Any) -> bool:
    ours, theirs = np.ravel(ours), np.ravel(theirs)
    return ours.shape == theirs.shape and bool(np.allclose(ours, theirs, rtol=1e-4, atol=1e-4))


def _folded(front: list[Any], linear: LinearModel, frozen: Frozen | None) -> LinearModel:
    weights = np.atleast_2d(linear.coef_).T
    if frozen is not None:
        slopes, shift = in_frozen_terms(front, weights, frozen)
    else:
        try:
            slopes, shift = _affine_scores(front, weights)
        except REJECTIONS:
            names = " and ".join(type(step).__name__ for step in front)
            raise RepauditError(
                f"{names} cannot be folded into the coefficients: only linear steps can, such as a "
                "scaler. `calibrate` freezes imputers and encoders if the pipeline is fitted on "
                "the sample's own columns. Apply a fixed version of any other step beforehand."
            ) from None
    coef = slopes.T.reshape(*linear.coef_.shape[:-1], len(slopes)).copy()
    intercept = linear.intercept_ + shift.reshape(linear.intercept_.shape)
    return replace(linear, coef_=coef, intercept_=np.asarray(intercept), frozen_=frozen)


def _affine_scores(front: list[Any], weights: Array) -> tuple[Array, Array]:
    """Read the slopes off one long step along each feature, and test them elsewhere."""
    if any(hasattr(part, "missing_values") for _, part in parts(front)):
        raise ValueError("an imputer is linear only where nothing is missing")
    p = front[0].n_features_in_
    trial = np.random.default_rng(0).normal(size=(8, p)) * np.logspace(-4, 10, 8)[:, None]
    answers = _through(front, np.vstack([np.zeros(p), trial]))
    origin, moved = answers[0], answers[1:]
    # An encoder or a kernel gives every made-up row the same output, and so would pass for linear.
    unmoved = (moved == origin).all(axis=0) & (origin != 1)
    if np.any(np.abs(weights[unmoved]) > 1e-9 * np.abs(weights).max()):
        raise ValueError("the model uses a column that only real rows reach")
    steps = (np.eye(min(_ROWS_AT_ONCE, p - at), p, at) for at in range(0, p, _ROWS_AT_ONCE))
    rises = [(_through(front, LONG_STEP * step) - origin) @ weights for step in steps]
    slopes = np.vstack(rises) / LONG_STEP
    error = np.abs(trial @ slopes - (moved - origin) @ weights)
    if not np.all(error <= 1e-6 * (np.abs(moved) + np.abs(origin)) @ np.abs(weights)):
        raise ValueError("not linear")
    return slopes, origin @ weights


def _through(front: list[Any], rows: Any) -> Array:
    return apply_steps(front, _as_fitted(front[0], rows))


def _as_fitted(step: Any, rows: Array) -> Any:
    if not hasattr(step, "feature_names_in_"):
        return rows
    import pandas as pd

    return pd.DataFrame(rows, columns=step.feature_names_in_)
