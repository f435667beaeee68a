"""Samples that are one table, shuffled and with a little fresh noise, so that no value recurs.

Their distributions then lie far closer together than those of independent rows do. Many strata do
that too, so the claim is tested again on rows that are drawn independently.
"""

import numpy as np

from repaudit import editions
from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.fixed_noise import centred_ranks, looks_like_noise
from repaudit.engine.guards.retest import Resampled, may_certify, refutation
from repaudit.engine.pairs.samples import draw_apart
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.columns import (
    Array,
    Column,
    Columns,
    Name,
    as_array,
    as_rows,
    columns_of,
)
from repaudit.engine.values.design import is_grid, is_sorted
from repaudit.engine.values.rows import parts_of, shape_of
from repaudit.record.parts import Finding, found

_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 30, 200_000, 8
_PAIRS = 6
_SUSPECT = 0.1
"""Independent rows give 1 on average, and noise of s standard deviations on one table about s."""
_MOST_IN_STEP = 0.5


def guard(audit: Audit) -> list[Finding]:
    size = audit.first_pair.largest_draw or audit.job.n
    if audit.job.edition == editions.FIRST or not _FEWEST_ROWS <= size <= _MOST_ROWS:
        return []
    if not (may_certify(audit) and audit.session.call(is_too_even, audit.job, size, local=True)):
        return []
    if not (seen := refutation(audit, Resampled)):
        return []
    message = (
        "The rows of a sample do not look independent. Samples are spread almost exactly alike, as "
        f"one table with a little noise would be. With rows drawn independently from one, {seen}."
    )
    return [found("overlapping-samples", message)]


def is_too_even(subject: Subject, n: int) -> bool:
    if subject.sample is None or subject.interacts:
        return False
    totals: dict[Name, float] | None = None
    for pair in range(_PAIRS):
        one, other = (_measurements(subject, n, 2 * pair + side) for side in (0, 1))
        before = dict.fromkeys(one, 0.0) if totals is None else totals
        totals = {}
        for name in before.keys() & one.keys() & other.keys():
            both = one[name].values, other[name].values
            if _is_measured(one[name]) and _is_measured(other[name]):
                total = before[name] + _distance(*both)
                is_a_sorted_list = len(one) == 1 and is_sorted(both[0])
                if total < _PAIRS * _SUSPECT and (is_a_sorted_list or _are_shuffled(*both)):
                    totals[name] = total
        if not totals:
            return False
    return True


def _measurements(subject: Subject, n: int, index: int) -> Columns:
    """Some columns, and each row's total, which flipping or rolling an image leaves as it is."""
    parts = parts_of(as_rows(draw_apart(subject, n, index), n), n)
    columns = dict(list(columns_of(parts, n).items())[:_MOST_COLUMNS])
    for place, part in enumerate(parts):
        if shape_of(part)[:1] == (n,) and (array := as_array(part)).dtype.kind == "f":
            if array.size > n:
                columns[Name(place, "total")] = Column(array.reshape(n, -1).sum(axis=1))
    return columns


def _is_measured(column: Column) -> bool:
    return column.values.dtype.kind == "f" and column.is_fine and not is_grid(column)


def _distance(one: Array, other: Array) -> float:
    """The Cramér-von Mises statistic, over its mean for independent rows."""
    signs = np.where(np.argsort(np.concatenate([one, other])) < len(one), 1, -1)
    return 3 * float(np.mean(np.square(signs.cumsum(), dtype=float))) / len(one)


def _are_shuffled(one: Array, other: Array) -> bool:
    """A trend, a season or a fixed signal is also spread alike, but keeps its order."""
    ranks = centred_ranks(one)
    in_step = abs(ranks @ centred_ranks(other)) / (ranks @ ranks)
    return bool(in_step < _MOST_IN_STEP) and looks_like_noise(ranks)
