"""What a fitted model holds, for `--compare`: its parameters, its features, or its subspace."""

from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

from repaudit.engine.subject.models import anatomy
from repaudit.outputs import Uncomparable, projector, support
from repaudit.outputs.libraries import is_instance

# Attributes cannot be trusted in general: two different forests, boosters or neighbour models may
# show the same public ones. So a library's estimator is refused unless it is listed here.
_LINEAR = "coef_ intercept_ offset_"
_FITTED = {
    "LinearSVC LinearSVR": _LINEAR,
    "LinearDiscriminantAnalysis": f"{_LINEAR} scalings_ xbar_",
    "MLPClassifier MLPRegressor": "coefs_ intercepts_ activation",
    "GaussianNB": "theta_ var_ class_prior_",
    "BernoulliNB ComplementNB MultinomialNB": "feature_log_prob_ class_log_prior_",
    "DummyClassifier DummyRegressor": "class_prior_ constant_",
    "KMeans MiniBatchKMeans": "cluster_centers_",
    "GaussianMixture": "weights_ means_ covariances_",
    "PCA IncrementalPCA": "components_ mean_ explained_variance_ whiten",
    "TruncatedSVD": "components_",
    "StandardScaler": "mean_ scale_",
    "RobustScaler": "center_ scale_",
    "MinMaxScaler MaxAbsScaler": "min_ scale_",
    "SimpleImputer": "statistics_ indicator_",
    "MissingIndicator": "features_",
    "OneHotEncoder OrdinalEncoder": "categories_ infrequent_categories_ drop_idx_",
    "TransformedTargetRegressor": "regressor_ transformer_",
    "GridSearchCV RandomizedSearchCV": "best_index_ best_estimator_",
    "Binarizer": "threshold",
    "Normalizer": "norm",
    "PolynomialFeatures": "powers_",
    "FunctionTransformer": "func kw_args",
}
_ATTRIBUTES = {name: names.split() for group, names in _FITTED.items() for name in group.split()}
# These name things, so they are compared as text, out of the reach of a tolerance.
_NAMING = ("classes_", "feature_names_in_", "categories_", "infrequent_categories_")
_NUMBERING = ("best_index_", "drop_idx_", "features_", "powers_")


def parameters(model: Any) -> Any:
    """Its fitted parameters, where they determine what it does."""
    if anatomy.is_statsmodels_result(model):
        return model.params
    if not anatomy.is_estimator(model):
        return model
    if anatomy.is_frozen(model):
        return parameters(model.estimator)
    if anatomy.library(model) in ("lightgbm", "xgboost"):
        raise _refusal(model)
    if anatomy.library(model) != "sklearn":
        return {name: parameters(value) for name, value in vars(model).items()}
    if anatomy.is_pipeline(model):
        return {name: parameters(step) for name, step in model.steps}
    if is_instance(model, "sklearn.compose", "ColumnTransformer"):
        return {
            name: {"columns": _as_text(columns), "fit": parameters(step)}
            for name, step, columns in model.transformers_
        }
    if is_instance(model, "sklearn.feature_selection", "SelectorMixin"):
        names = _as_text(getattr(model, "feature_names_in_", []))
        fit = {"support": model.get_support(), "feature_names_in_": names}
        predicts = hasattr(model, "predict") and hasattr(model, "estimator_")
        return fit | {"estimator_": parameters(model.estimator_)} if predicts else fit
    return _listed(model)


def _listed(model: Any) -> dict[str, Any]:
    names = _ATTRIBUTES.get(type(model).__name__)
    if type(model).__module__.startswith("sklearn.linear_model.") and hasattr(model, "coef_"):
        names = _LINEAR.split()
    if names is None:
        raise _refusal(model)
    found = {name: getattr(model, name, None) for name in [*names, "classes_", "feature_names_in_"]}
    if found.get("func") is not None:
        found["func"] = _function(found["func"])
    return {
        name: _as_text(value) if name in _NAMING + _NUMBERING else parameters(value)
        for name, value in found.items()
        if value is not None
    }


def _function(function: Any) -> Any:
    """A function by its name and by what it holds, which an algorithm may have fitted."""
    is_unbound = isinstance(getattr(function, "__self__", None), ModuleType | None)
    if is_unbound and isinstance(function, np.ufunc | BuiltinFunctionType):
        return function.__name__
    if not isinstance(function, FunctionType):
        return function
    held = [cell.cell_contents for cell in function.__closure__ or ()]
    place = f"{function.__qualname__}, line {function.__code__.co_firstlineno}"
    return [place, function.__defaults__, function.__kwdefaults__, held]


def _as_text(value: Any) -> Any:
    if isinstance(value, list | tuple) or np.ndim(value):
        return [_as_text(item) for item in value]
    return str(value)


def _refusal(model: Any) -> Uncomparable:
    return Uncomparable(
        f"holds {type(model).__name__}, which has no parameters that are known to determine it"
    )


def selected(result: Any) -> frozenset[Any]:
    """The names of the features that reach a model's last step and that it gives any weight."""
    if anatomy.is_statsmodels_result(result):
        return support(result.params.T, result.model.exog_names)
    if not anatomy.is_estimator(result):
        return support(result)
    *before, last = anatomy.steps(result)
    names = _names_reaching(before, last)
    if hasattr(last, "get_support"):
        return support(last.get_support(), names)
    if _has_a_mask(last):
        return support(last.support_, names)
    for attribute in ("coef_", "feature_importances_"):
        if (weights := getattr(last, attribute, None)) is not None:
            return support(weights.astype(float), names)
    selects = any(hasattr(step, "get_support") or _has_a_mask(step) for step in before)
    if selects and names is not None:
        return frozenset(names)
    raise Uncomparable(
        f"is {type(last).__name__}, which has no `get_support`, `coef_` or `feature_importances_`"
    )


def _has_a_mask(selector: Any) -> bool:
    """Whether `support_` marks features, as Boruta's does. In an SVM it numbers rows."""
    return getattr(getattr(selector, "support_", None), "dtype", None) == bool  # noqa: E721


def subspace(result: Any) -> Any:
    if not anatomy.is_estimator(result):
        return projector(result)
    *before, last = anatomy.steps(result)
    if hasattr(last, "components_"):
        span = projector(last.components_, rows=True)
    elif hasattr(last, "x_weights_"):
        span = projector(last.x_weights_, rows=False)
    else:
        raise Uncomparable(f"is {type(last).__name__}, which has no `components_`")
    if not before and not hasattr(last, "feature_names_in_"):
        return span
    # The run may have chosen the axes, and one matrix on other axes is another subspace.
    return {"features": _names_reaching(before, last), "projector": span}


def _names_reaching(before: list[Any], last: Any) -> list[str] | None:
    """The names of the last step's columns. None if it is the only step and saw no names."""
    first = (before or [last])[0]
    names = getattr(first, "feature_names_in_", None)
    if names is None and hasattr(first, "n_features_in_"):
        names = [f"x{position}" for position in range(first.n_features_in_)]
    for step, following in zip(before, [*before, last][1:], strict=True):
        names = _names_after(step, names, following)
    return None if names is None else [str(name) for name in names]


def _names_after(step: Any, names: Any, following: Any) -> Any:
    for _, part in anatomy.parts(step):
        if is_instance(part, "sklearn.base", "ClassNamePrefixFeaturesOutMixin"):
            raise Uncomparable(
                f"works on the columns that {type(part).__name__} makes, "
                "whose meaning changes from one fit to the next"
            )
    if _has_a_mask(step) and not hasattr(step, "get_support"):
        before = [f"x{k}" for k in range(len(step.support_))] if names is None else names
        return [name for name, kept in zip(before, step.support_, strict=True) if kept]
    if hasattr(step, "get_feature_names_out"):
        try:
            return step.get_feature_names_out(getattr(step, "feature_names_in_", names))
        except AttributeError:
            pass  # One of its own parts has no names.
    keeps_width = names is not None and len(names) == getattr(following, "n_features_in_", None)
    if keeps_width and is_instance(step, "sklearn.preprocessing", "FunctionTransformer"):
        return names
    raise Uncomparable(
        f"has a step, {type(step).__name__}, that does not name the columns it makes "
        "(it needs `get_feature_names_out`)"
    )
