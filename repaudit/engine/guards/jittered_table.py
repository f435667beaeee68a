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
from repaudit.engine.values.columns import Array, Name, as_rows, columns_of
from repaudit.engine.values.design import is_grid
from repaudit.engine.values.rows import parts_of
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
        totals = {
            name: total
            for name in before.keys() & one.keys() & other.keys()
            if (total := before[name] + _distance(one[name], other[name])) < _PAIRS * _SUSPECT
            and _are_shuffled(one[name], other[name])
        }
        if not totals:
            return False
    return True


def _measurements(subject: Subject, n: int, index: int) -> dict[Name, Array]:
    columns = columns_of(parts_of(as_rows(draw_apart(subject, n, index), n), n), n)
    return {
        name: column.values
        for name, column in list(columns.items())[:_MOST_COLUMNS]
        if column.values.dtype.kind == "f" and column.is_fine and not is_grid(column)
    }


def _distance(one: Array, other: Array) -> float:
    """The Cramér-von Mises statistic, over its mean for independent rows."""
    signs = np.where(np.argsort(np.concatenate([one, other])) < len(one), 1, -1)
    return 3 * float(np.mean(np.square(signs.cumsum(), dtype=float))) / len(one)


def _are_shuffled(one: Array, other: Array) -> bool:
    """A trend, a season or a fixed signal is also spread alike, but keeps its order."""
    ranks = centred_ranks(one)
    in_step = abs(ranks @ centred_ranks(other)) / (ranks @ ranks)
    return bool(in_step < _MOST_IN_STEP) and looks_like_noise(ranks)
