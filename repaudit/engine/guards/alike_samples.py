"""Samples that share a few rows, are scaled to one mean, or are one table under fresh noise.

The distributions of the last lie far closer together than those of independent rows do. Strata can
look so too, and scaling is often harmless, so the claim is tested again on independent rows.
"""

import itertools
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np

from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.fixed_noise import SHARED_NOISE, centred_ranks, looks_like_noise
from repaudit.engine.guards.retest import Resampled, may_certify, refutation
from repaudit.engine.guards.seed_shift import seeds_shifted
from repaudit.engine.pairs.samples import draw_apart, files_of_a_draw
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
from repaudit.engine.values.design import is_grid, is_sorted, is_tied
from repaudit.engine.values.held_tables import long_tables
from repaudit.engine.values.rows import parts_of, shape_of
from repaudit.record.parts import Finding, found

_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 30, 200_000, 8
_FEW_PAIRS, _MANY_PAIRS = 6, 18
_ANY_CAUSE, _OF_A_SEED = 0.1, 0.4
"""Independent rows lie 1 apart on average, and a table under s standard deviations of noise s."""
_ROOM_FOR_CHANCE = 0.6
_LIKE_FRESH_ROWS = (0.5, 3)
_MOST_IN_STEP = 0.5
_ROUNDING_STEPS = 16


def guard(audit: Audit) -> list[Finding]:
    size = audit.first_pair.largest_draw or audit.job.n
    if not _FEWEST_ROWS <= size <= _MOST_ROWS:
        return []
    if not may_certify(audit):
        return []
    if any(each.name == "overlapping-samples" for each in audit.findings):
        sign = "Samples have a few rows in common."
    elif any(SHARED_NOISE in each.message for each in audit.findings) and not audit.session.call(
        _has_a_stored_signal, audit.job, size, local=True
    ):
        sign = (
            "`sample` makes some of its noise anew in each call, and it always comes out the same."
        )
    elif audit.session.call(is_too_even, audit.job, size, local=True):
        sign = "Samples are spread almost exactly alike, as one table with a little noise would be."
    elif summary := audit.session.call(_pinned_summary, audit.job, size, local=True):
        sign = f"A column has other values in each sample, yet the same {summary}."
    else:
        return []
    if not (seen := refutation(audit, Resampled)):
        return []
    message = (
        f"The rows of a sample do not look independent. {sign} With rows drawn independently from "
        f"one sample, {seen}."
    )
    return [found("overlapping-samples", message)]


def _has_a_stored_signal(subject: Subject, n: int) -> bool:
    return bool(long_tables(subject.definition.names["sample"], n) or files_of_a_draw(subject, n))


def is_too_even(subject: Subject, n: int) -> bool:
    if subject.sample is None or subject.interacts:
        return False
    may_be_a_signal = _has_a_stored_signal(subject, n)
    totals: dict[Name, float] = {}
    for count, (one, other) in enumerate(_pairs(subject, n), 1):
        before, totals = totals or dict.fromkeys(one, 0.0), {}
        for name in before.keys() & one.keys() & other.keys():
            both = one[name].values, other[name].values
            if _is_measured(one[name]) and _is_measured(other[name]):
                total = before[name] + _distance(*both)
                is_a_sorted_list = len(one) == 1 and is_sorted(both[0])
                if total < count * _OF_A_SEED + _ROOM_FOR_CHANCE and (
                    is_a_sorted_list or _have_no_design(*both, may_be_a_signal)
                ):
                    totals[name] = total
        if not totals:
            return False
        if count >= _FEW_PAIRS and min(totals.values()) < count * _ANY_CAUSE:
            return True
    return any(_varies_under_other_seeds(subject, n, name, totals[name]) for name in totals)


def _varies_under_other_seeds(subject: Subject, n: int, name: Name, total: float) -> bool:
    """Whether they give fresh rows of one population. Strata stay, and parameters move further."""
    distances = [
        _distance(one[name].values, other[name].values)
        for one, other in _pairs(subject, n, shifts=True)
        if name in one and name in other
    ]
    low, high = _LIKE_FRESH_ROWS
    return max(low * _MANY_PAIRS, 2 * total) < sum(distances) < high * _MANY_PAIRS


def _pinned_summary(subject: Subject, n: int) -> str | None:
    """What a sampler leaves unchanged if it scales each sample by that sample's own figures."""
    if subject.sample is None or subject.interacts:
        return None
    pinned: set[tuple[Name, str]] | None = None
    for one, other in itertools.islice(_pairs(subject, n), _FEW_PAIRS):
        shared = {
            (name, summary)
            for name in one.keys() & other.keys()
            if _is_measured(one[name]) and not is_tied([one[name], other[name]])
            for summary in _shared_summaries(one[name].values, other[name].values)
        }
        if not (pinned := shared if pinned is None else pinned & shared):
            return None
    return " and ".join(sorted({summary for _, summary in pinned or ()}))


def _shared_summaries(one: Array, other: Array) -> list[str]:
    if other.dtype.kind != "f" or not (np.isfinite(one).all() and np.isfinite(other).all()):
        return []
    rounding = _ROUNDING_STEPS * np.finfo(one.dtype).eps * np.abs(one).max()
    ours, theirs = _summaries(one.astype(float)), _summaries(other.astype(float))
    return [key for key in ours.keys() & theirs.keys() if abs(ours[key] - theirs[key]) <= rounding]


def _summaries(values: Array) -> dict[str, float]:
    ranked = {"minimum": values.min(), "median": np.median(values), "maximum": values.max()}
    # A value that several rows have, such as a bound that they are clipped to, recurs honestly.
    alone = {name: value for name, value in ranked.items() if (values == value).sum() <= 1}
    return {"mean": values.mean(), "standard deviation": values.std(), **alone}


def _pairs(subject: Subject, n: int, shifts: bool = False) -> Iterator[tuple[Columns, Columns]]:
    def drawn(index: int) -> Columns:
        with seeds_shifted(index + 1) if shifts else nullcontext():
            return _measurements(subject, n, index)

    for pair in range(_MANY_PAIRS):
        yield drawn(2 * pair), drawn(2 * pair + 1)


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


def _have_no_design(one: Array, other: Array, may_be_a_signal: bool) -> bool:
    """A trend, a season or a signal from the top level is spread alike too, but keeps its order."""
    ranks = centred_ranks(one)
    in_step = abs(ranks @ centred_ranks(other)) / (ranks @ ranks) > _MOST_IN_STEP
    return looks_like_noise(ranks) and not (in_step and may_be_a_signal)
