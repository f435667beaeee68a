"""Finding the way round a scikit-learn style estimator. Nothing here imports scikit-learn."""

import argparse
import copy
import dataclasses
import functools
import inspect
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from repaudit.outputs.libraries import is_estimator as is_estimator
from repaudit.outputs.libraries import is_instance


def is_frozen(value: Any) -> bool:
    return is_instance(value, "sklearn.frozen", "FrozenEstimator")


def is_pipeline(value: Any) -> bool:
    return is_instance(value, "sklearn.pipeline", "Pipeline")


def is_statsmodels_result(value: Any) -> bool:
    return library(value) == "statsmodels" and hasattr(value, "params") and hasattr(value, "model")


def library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def comes_from(value: Any, *libraries: str) -> bool:
    """Whether its class, or one that it extends, is of one of these libraries."""
    return any(cls.__module__.partition(".")[0] in libraries for cls in type(value).__mro__)


def defaults(function: Any) -> dict[str, Any]:
    """Each keyword that has a default, and "**" if the function takes any other."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return {}
    return {
        "**" if each.kind is each.VAR_KEYWORD else each.name: each.default
        for each in parameters
        if each.default is not each.empty or each.kind is each.VAR_KEYWORD
    }


def constructor_defaults(estimator: Any) -> dict[str, Any]:
    """The defaults of its constructor. CatBoost's `get_params` lists only those that were set."""
    own = defaults(type(estimator))
    if own.pop("**", None) is not None and comes_from(estimator, "catboost"):
        parents = type(estimator).__mro__
        return defaults(next(cls for cls in parents if cls.__module__ == "catboost.core")) | own
    return own


def parts(value: Any, path: str = "", above: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each estimator and splitter within a value, those in a search's grid too, with its path.

    A frozen estimator or an anchor is not entered, since no fit changes it. `above` has the ids of
    what holds the value, which it may point back to.
    """
    if id(value) in above:
        return
    children = contents(value)
    if is_part(value):
        yield path, value
        if hasattr(value, "get_params") and not is_frozen(value):
            children = value.get_params(deep=False)
        if is_instance(value, "repaudit.estimators", "AnchoredEstimator"):
            children = {name: child for name, child in children.items() if name != "anchor"}
    for name, child in children.items():
        yield from parts(child, f"{path}/{name}", (*above, id(value)))


def is_part(value: Any) -> bool:
    is_splitter = hasattr(value, "split") and hasattr(value, "random_state")
    return not isinstance(value, type) and (is_splitter or hasattr(value, "get_params"))


def contents(value: Any) -> Mapping[Any, Any]:
    """What a parameter holds, by key, place or name, unless it is a part in its own right."""
    if is_part(value) or isinstance(value, type) or inspect.isroutine(value):
        return {}
    if isinstance(value, Mapping):
        return value
    if isinstance(value, list | tuple):
        return dict(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    if isinstance(value, np.ndarray):
        return dict(enumerate(value.ravel())) if value.dtype == object else {}
    if isinstance(value, functools.partial):
        return {**dict(enumerate(value.args)), **value.keywords}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    is_settings = callable(value) or isinstance(value, SimpleNamespace | argparse.Namespace)
    return getattr(value, "__dict__", {}) if is_settings else {}


def with_contents(value: Any, changes: Mapping[Any, Any]) -> Any:
    """A copy in which some of its `contents` are replaced."""
    if isinstance(value, functools.partial):
        args = [changes.get(place, each) for place, each in enumerate(value.args)]
        keywords = {name: changes.get(name, each) for name, each in value.keywords.items()}
        return functools.partial(value.func, *args, **keywords)
    if isinstance(value, list | tuple | np.ndarray):
        items = [changes.get(place, each) for place, each in contents(value).items()]
        return getattr(value, "_make", tuple)(items) if isinstance(value, tuple) else items
    if isinstance(value, Mapping):
        return value | dict(changes) if isinstance(value, dict) else {**value, **changes}
    changed = copy.copy(value)
    for name, new in changes.items():
        object.__setattr__(changed, name, new)  # A dataclass may be frozen.
    return changed


def steps(model: Any) -> list[Any]:
    """The estimators that a row passes through, in order. A fitted search gives its choice."""
    if is_frozen(model):
        return steps(model.estimator)
    if is_pipeline(model):
        active = (step for _, step in model.steps if step is not None and step != "passthrough")
        return [inner for step in active for inner in steps(step)]
    for name in ("best_estimator_", "regressor_"):
        if library(model) == "sklearn" and name in vars(model):
            return steps(vars(model)[name])
    return [model]


def role(model: Any) -> str | None:
    """`classifier`, `regressor`, `clusterer` and so on, as the estimator declares it."""
    declared = getattr(_tags(model), "estimator_type", None)
    return declared or getattr(model, "_estimator_type", None)


def needs_target(estimator: Any) -> bool:
    return any(
        role(step) in ("classifier", "regressor") or _requires_y(step)
        for step in steps(estimator)
        if not is_frozen(step)
    )


def takes_target(estimator: Any) -> bool:
    try:
        inspect.signature(estimator.fit).bind(None, None)
    except TypeError:
        return False
    return True


def _requires_y(step: Any) -> bool:
    tags = _tags(step)
    return tags is not None and bool(tags.target_tags.required)


def _tags(model: Any) -> Any:
    try:
        return model.__sklearn_tags__()
    except (AttributeError, TypeError):
        return None


def takes_texts(model: Any) -> bool:
    """Whether its first step is a vectorizer, which takes a list of texts and not a frame."""
    first = next(iter(steps(model)), None)
    if is_instance(first, "sklearn.pipeline", "FeatureUnion"):
        return any(takes_texts(part) for _, part in first.transformer_list)  # type: ignore[union-attr]
    if (inner := _wrapped(first)) is not None:
        return takes_texts(inner)
    module = "sklearn.feature_extraction.text"
    return is_instance(first, module, "CountVectorizer", "HashingVectorizer")


def weight_keyword(model: Any) -> str | None:
    """The keyword of `fit` that reaches the last step as `sample_weight`, if there is one."""
    from sklearn import get_config

    if not is_estimator(model) or is_frozen(model):
        return None
    if is_pipeline(model):
        name, last = model.steps[-1]
        keyword = weight_keyword(last)
        is_routed = get_config()["enable_metadata_routing"]
        return keyword if is_routed or keyword is None else f"{name}__{keyword}"
    if "sample_weight" in inspect.signature(model.fit).parameters:
        return "sample_weight"
    if "**" not in defaults(model.fit) or library(model) != "sklearn":
        return None  # Another library's `**` may drop what it does not know.
    return "sample_weight" if (inner := _wrapped(model)) is None else weight_keyword(inner)


def _wrapped(model: Any) -> Any:
    """The estimator to which a search or the like hands its rows."""
    inner = (getattr(model, name, None) for name in ("estimator", "regressor"))
    return next(filter(is_estimator, inner), None)


class WeightedSample(NamedTuple):
    """A sample of a table with `--weights`."""

    features: Any
    target: Any
    weights: Any


def features_and_target(data: Any) -> tuple[Any, Any]:
    """Split `(X, y)`, or give `X` and None. A list of two rows is not mistaken for the former."""
    if isinstance(data, tuple) and (len(data) == 2 or type(data) is WeightedSample):
        return data[0], data[1]
    if isinstance(data, list) and len(data) == 2 and len(getattr(data[0], "shape", ())) > 1:
        return data[0], data[1]
    return data, None
