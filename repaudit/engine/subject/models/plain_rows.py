"""A table as arrays, for a model that would turn each sample into the very same arrays.

pandas takes longer to hand over a small sample, and scikit-learn to check it, than many a fit.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from repaudit import private_api
from repaudit.engine.job import Job
from repaudit.engine.source import LoadedSource
from repaudit.engine.subject.models import anatomy

# The modules of scikit-learn that fit alike on a frame and on its array. `model_selection` does
# not: it slices first, and a frame's slices have another layout in memory, which changes last bits.
MODULES = (
    *("cluster", "decomposition", "discriminant_analysis", "ensemble", "impute", "linear_model"),
    *("mixture", "naive_bayes", "neighbors", "neural_network", "preprocessing", "svm", "tree"),
)
_ANSWERS = ("predictions", "probabilities", "clusters")
_EXACT_AS_FLOAT = 2**53  # A float64 holds every integer up to this.


def will_do(source: LoadedSource, job: Job, tables: Sequence[Any]) -> bool:
    """Whether arrays of these tables, in place of frames, would change no result."""
    names = source.names
    is_unseen = (
        job.compare in _ANSWERS
        and job.adapt is None
        and "estimator" in names
        and names.keys().isdisjoint(("first_stage", "loss", "output"))
    )
    given, columns = [names.get("estimator"), *job.parameters.values()], {*tables[0].frame}
    return is_unseen and all(map(_is_numbers, tables)) and cannot_tell(given, columns)


def cannot_tell(value: Any, columns: Collection[str]) -> bool:
    """Whether it is made of scikit-learn's own steps and plain settings, and names no column."""
    if isinstance(value, str):
        return value not in columns
    if isinstance(value, Mapping):
        return cannot_tell(list(value.items()), columns)
    if isinstance(value, list | tuple):
        return all(cannot_tell(item, columns) for item in value)
    if not anatomy.is_estimator(value):
        return isinstance(value, int | float | np.number | None)
    if anatomy.library(value) != "sklearn" or _makes_frames(value):
        return False
    if anatomy.is_pipeline(value):
        return cannot_tell([step for _, step in value.steps], columns)
    settings = value.get_params(deep=False)
    return (
        type(value).__module__.split(".")[1] in MODULES
        and "func" not in settings  # Even with no function, it hands the frame on.
        and not any(list(anatomy.parts(setting)) for setting in settings.values())
        and cannot_tell(list(settings.values()), columns)
    )


def arrays_of(table: Any) -> Callable[[Any], Any]:
    features = np.ascontiguousarray(table.frame.to_numpy())
    target = None if table.target is None else table.target.to_numpy()
    by_columns = table.frame.take([0, 0]).to_numpy().flags.f_contiguous

    def take(rows: Any) -> Any:
        taken = features.take(rows, axis=0)
        taken = np.asfortranarray(taken) if by_columns else taken  # Sums depend on the layout.
        return taken if target is None else (taken, target.take(rows))

    return take


def _makes_frames(estimator: Any) -> bool:
    from sklearn import get_config

    by_default = get_config()["transform_output"] != "default"
    return by_default or private_api.sklearn_output_was_set(estimator)


def _is_numbers(table: Any) -> bool:
    """Whether named features fit one array without loss, and the target is numbers or text."""
    for name, column in table.frame.items():
        is_small = column.dtype == np.int64 and column.abs().max() < _EXACT_AS_FLOAT
        if type(name) is not str or not (column.dtype == np.float64 or is_small):
            return False
    target = table.target
    is_plain = target is None or isinstance(target.dtype, np.dtype)
    return is_plain or (target.dtype in ("str", "string") and not target.hasnans)
