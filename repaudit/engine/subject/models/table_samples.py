"""A table's rows as a run gets them: for an estimator without the order, and with any weights."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from repaudit.engine.job import Job
from repaudit.engine.source import LoadedSource
from repaudit.engine.streams import PROBES, ROWS, Streams
from repaudit.engine.subject.models import anatomy, estimators, plain_rows
from repaudit.errors import RepauditError

if TYPE_CHECKING:
    from repaudit.tables import Table

Take = Callable[[Any], Any]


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
    elif plain_rows.will_do(source, job, tables):
        takes = [plain_rows.arrays_of(each) for each in tables]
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
    """An estimator would take the time for a feature, so it does not get that column."""
    if not table._order_only or _given_the_rows(source) is None:
        return table
    return replace(table, frame=table.frame.drop(columns=list(table._order_only)))


def _given_the_rows(source: LoadedSource) -> Any:
    """The estimator, unless a `first_stage` comes before it."""
    return None if "first_stage" in source.names else source.names.get("estimator")


def _as_texts(table: Table) -> Take:
    """Given a frame, a vectorizer would take the names of its columns for the texts."""
    if table.frame.shape[1] > 1 or not table.text_columns():
        raise RepauditError(
            "The model begins with a vectorizer, which takes one column of text. Name that with "
            "--features, or put the vectorizer in a ColumnTransformer to use other columns too."
        )

    def take(rows: Any) -> Any:
        features, target = anatomy.features_and_target(table.take(rows))
        return features.iloc[:, 0] if target is None else (features.iloc[:, 0], target)

    return take
