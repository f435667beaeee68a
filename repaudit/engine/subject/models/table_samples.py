"""A table's rows as a run gets them: for an estimator without the order, and with any weights."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from repaudit import private_api
from repaudit.engine.job import Job
from repaudit.engine.source import LoadedSource
from repaudit.engine.streams import PROBES, ROWS, Streams
from repaudit.engine.subject.models import anatomy, estimators, predictions
from repaudit.errors import RepauditError

if TYPE_CHECKING:
    from repaudit.tables import Table

Take = Callable[[Any], Any]

# The modules of scikit-learn that fit alike on a frame and on its array. `model_selection` does
# not: it slices first, and a frame's slices have another layout in memory, which changes last bits.
_MODULES = (
    *("cluster", "decomposition", "discriminant_analysis", "ensemble", "impute", "linear_model"),
    *("mixture", "naive_bayes", "neighbors", "neural_network", "preprocessing", "svm", "tree"),
)
_EXACT_AS_FLOAT = 2**53  # A float64 holds every integer up to this.


class Takers(NamedTuple):
    """The ways from row numbers to a sample, and to probe rows."""

    sample: Take
    probes: Take


def table_rows(
    source: LoadedSource, job: Job, streams: Streams
) -> tuple[Callable[[int, int], Any] | None, Callable[[int], Any] | None]:
    """The `table_rows` and the `probe_rows` of a `Subject`."""
    table, resampling = source.table, job.resampling
    if table is None or resampling is None:
        return None, None
    take = takers(source, job, table)

    @functools.lru_cache(maxsize=1)
    def split(pair: int) -> tuple[Any, ...]:
        return resampling.rows(pair, streams(ROWS, pair).generator(), job.replaced)

    @functools.lru_cache(maxsize=1)
    def probes(pair: int) -> Any:
        return take.probes(split(pair)[PROBES])

    def rows(pair: int, role: int) -> Any:
        if role != PROBES:
            return take.sample(split(pair)[role])
        shared = probes(pair)  # Both sides need them, and pandas copies quicker than it takes.
        return tuple(map(copy.deepcopy, shared)) if type(shared) is tuple else copy.deepcopy(shared)

    is_probed_once = resampling.mode == "blocks" and table.holdout is None
    return rows, None if is_probed_once else lambda pair: split(pair)[PROBES]


def takers(source: LoadedSource, job: Job, table: Table) -> Takers:
    tables = [seen_by(source, each) for each in (table, table.holdout) if each is not None]
    estimator = _given_the_rows(source)
    if anatomy.takes_texts(estimator):
        takes = [_as_texts(each) for each in tables]
    elif _arrays_will_do(source, job, tables):
        takes = [arrays_of(each) for each in tables]
    else:
        takes = [each.take for each in tables]
    if (weights := table.weights) is None:
        return Takers(takes[0], takes[-1])
    if estimator is None:
        raise RepauditError(
            "--weights goes to an `estimator`'s `fit`. An algorithm of your own can read that "
            "column among its features: leave out --weights."
        )
    estimators.weight_keyword(estimator)  # So that it is refused before any run.

    def weighted(rows: Any) -> anatomy.WeightedSample:
        return anatomy.WeightedSample(*anatomy.features_and_target(takes[0](rows)), weights[rows])

    return Takers(weighted, takes[-1])


def seen_by(source: LoadedSource, table: Table) -> Table:
    """The table, less its `--order` column for an estimator, which would take it for a feature."""
    if not table._order_only or _given_the_rows(source) is None:
        return table
    return replace(table, frame=table.frame.drop(columns=list(table._order_only)))


def _given_the_rows(source: LoadedSource) -> Any:
    """The estimator, unless a `first_stage` comes before it."""
    return None if "first_stage" in source.names else source.names.get("estimator")


def _as_texts(table: Table) -> Take:
    """Rows as one column of text. A vectorizer would take a frame's column names for the texts."""
    if table.frame.shape[1] > 1 or not table.text_columns():
        raise RepauditError(
            "The model begins with a vectorizer, which takes one column of text. Name that with "
            "--features, or put the vectorizer in a ColumnTransformer to use other columns too."
        )

    def take(rows: Any) -> Any:
        features, target = anatomy.features_and_target(table.take(rows))
        return features.iloc[:, 0] if target is None else (features.iloc[:, 0], target)

    return take


def _arrays_will_do(source: LoadedSource, job: Job, tables: Sequence[Any]) -> bool:
    """Whether arrays of these tables, in place of frames, would change no result.

    pandas takes longer to hand over a small sample, and scikit-learn to check it, than many a fit.
    """
    names = source.names
    is_unseen = (
        job.compare in predictions.OF_EACH_ROW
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
        type(value).__module__.split(".")[1] in _MODULES
        and "func" not in settings  # Even with no function, it hands the frame on.
        and not any(list(anatomy.parts(setting)) for setting in settings.values())
        and cannot_tell(list(settings.values()), columns)
    )


def arrays_of(table: Any) -> Take:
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
