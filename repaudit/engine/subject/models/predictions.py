"""What a model, of whatever library, says about the probe rows."""

import sys
from itertools import count
from typing import Any

import numpy as np

from repaudit.engine.subject.models import anatomy
from repaudit.outputs import Uncomparable, partition, top
from repaudit.outputs.libraries import is_instance

OF_EACH_ROW = ("predictions", "probabilities", "clusters")
"""The comparisons that look only at a model's answer for each probe row."""
_ROWS = "_repaudit_fitted_rows"
_FEWEST_TO_BE_FLAT = 10  # A choice: fewer probes often get one answer by chance.


def can_predict(model: Any) -> bool:
    return hasattr(model, "predict") or (callable(model) and not isinstance(model, type))


def predictions(model: Any, probes: Any) -> Any:
    if not can_predict(model):
        raise Uncomparable(f"is {type(model).__name__}, which has no `predict` and is not callable")
    features, _ = anatomy.features_and_target(probes)
    if anatomy.is_statsmodels_result(model):
        answer = model.predict(_as_design(model.model, features))
    elif is_instance(model, "xgboost", "Booster"):
        answer = model.predict(sys.modules["xgboost"].DMatrix(features, enable_categorical=True))
    elif hasattr(model, "predict"):
        answer = model.predict(features)
    elif is_instance(model, "torch.nn", "Module"):
        answer = _forward(model, features)
    else:
        answer = model(features)
    return _plain(answer)


def probabilities(model: Any, probes: Any) -> dict[Any, np.ndarray]:
    """A column for each class, by its name: a sample may lack a class, which shifts the rest."""
    if not hasattr(model, "predict_proba"):
        raise Uncomparable(f"is {type(model).__name__}, which has no `predict_proba`")
    answer = _plain(model.predict_proba(anatomy.features_and_target(probes)[0]))
    if not (isinstance(answer, np.ndarray) and answer.ndim in (1, 2) and answer.size):
        raise Uncomparable("gives no one table of probabilities, with a column for each class")
    columns = answer.reshape(len(answer), -1).T.astype(float)
    names = np.asarray(getattr(model, "classes_", ())).tolist()
    return dict(zip(names if len(names) == len(columns) else count(), columns, strict=False))


def margins(model: Any, probes: Any) -> np.ndarray | None:
    """The lead of each probe row's best class over its next. None if the model does not tell."""
    if not anatomy.is_estimator(model):
        return None
    try:
        ask = getattr(model, "predict_proba", None) or model.decision_function
        scores = np.asarray(ask(anatomy.features_and_target(probes)[0]), dtype=float)
        leads = np.abs(scores) if scores.ndim == 1 else np.diff(np.sort(scores)[:, -2:])[:, 0]
    except Exception:
        return None  # An extra, which need not fail the audit.
    return leads if np.isfinite(leads).all() else None


def clusters(result: Any, probes: Any) -> Any:
    """The partition of the probe rows by a model, or else that of a vector of labels."""
    if probes is None:
        return partition(result)
    if has_rows(result):
        labels = partition(nearest_labels(result, anatomy.features_and_target(probes)[0]))
    else:
        labels = partition(predictions(result, probes))
    if len(labels) < 2:
        raise Uncomparable("labels one probe row, which every model clusters alike: raise --probes")
    return labels


def labels_only_its_rows(model: Any) -> bool:
    last = anatomy.steps(model)[-1] if anatomy.is_estimator(model) else None
    return hasattr(last, "labels_") and not hasattr(model, "predict")


def keep_rows(model: Any, features: Any) -> None:
    """Let a clusterer that has no `predict` label new rows, through `nearest_labels`."""
    if labels_only_its_rows(model):
        setattr(model, _ROWS, features)


def has_rows(model: Any) -> bool:
    return anatomy.is_estimator(model) and _ROWS in getattr(model, "__dict__", ())


def nearest_labels(model: Any, features: Any) -> Any:
    """The label of each row's nearest fitted row, by the last step's own measure of distance."""
    from sklearn.neighbors import NearestNeighbors

    *before, last = anatomy.steps(model)
    rows, settings = getattr(model, _ROWS), last.get_params(deep=False)
    if any(str(settings.get(name)).startswith("precomputed") for name in ("metric", "affinity")):
        raise Uncomparable("was fitted on distances, which do not place a new row")
    for step in before:
        rows, features = step.transform(rows), step.transform(features)
    if np.shape(last.labels_) != np.shape(rows)[:1] or not hasattr(last, "fit_predict"):
        raise Uncomparable("has labels that are not those of its rows")
    metric = {name: settings.get(name) for name in ("metric", "metric_params", "p")}
    finder = NearestNeighbors(n_neighbors=1, **{k: v for k, v in metric.items() if v is not None})
    return np.asarray(last.labels_)[finder.fit(rows).kneighbors(features)[1][:, 0]]


def ranked_first(result: Any, probes: Any, k: int) -> Any:
    """The first k of a model's ranking for each probe row, or else of the result's own lists."""
    is_asked = probes is not None and can_predict(result)
    return top(predictions(result, probes) if is_asked else result, k)


def is_flat(answer: Any) -> bool:
    """Whether many probes all got one answer, on which two models agree far too easily."""
    if isinstance(answer, dict):
        return bool(answer) and all(map(is_flat, answer.values()))
    if not isinstance(answer, np.ndarray) or answer.ndim == 0:
        return False
    return len(answer) >= _FEWEST_TO_BE_FLAT and bool(np.all(answer == answer[:1]))


def _plain(answer: Any) -> Any:
    if is_instance(answer, "torch", "Tensor"):
        return np.array(answer.tolist())
    if is_instance(answer, "pandas", "Series", "DataFrame"):
        return answer.to_numpy()
    if isinstance(answer, list) and len(set(map(type, answer))) == 1 and np.isscalar(answer[0]):
        return np.array(answer)
    return answer


def _forward(module: Any, features: Any) -> Any:
    torch = sys.modules["torch"]
    if not isinstance(features, torch.Tensor):
        features = torch.tensor(np.array(features))
        weight = next(module.parameters(), None)
        looks_up = any(isinstance(layer, torch.nn.Embedding) for layer in module.modules())
        if weight is not None and (features.is_floating_point() or not looks_up):
            features = features.to(weight)
    modes = [(layer, layer.training) for layer in module.modules()]
    try:
        with torch.no_grad():
            return module.eval()(features)
    finally:
        for layer, training in modes:
            layer.training = training


def _as_design(model: Any, features: Any) -> Any:
    """The columns that a statsmodels model was fitted on, with the constant that was added."""
    if getattr(model, "formula", None) is not None or getattr(model, "exog", None) is None:
        return features
    fitted_on = model.data.orig_exog
    if hasattr(fitted_on, "columns") and hasattr(features, "columns"):
        design = features if "const" in features.columns else features.assign(const=1.0)
        absent = [str(name) for name in fitted_on.columns if name not in design.columns]
        if absent:
            raise Uncomparable(
                f"was fitted on columns that the probe rows lack ({', '.join(absent[:5])}): "
                "return a function that takes rows and predicts"
            )
        return design[list(fitted_on.columns)]
    design = np.column_stack([np.asarray(features)])
    ones = np.flatnonzero((model.exog == 1).all(axis=0))
    if design.shape[1] + 1 == model.exog.shape[1] and len(ones):
        return np.insert(design, ones[0], 1, axis=1)
    return design
