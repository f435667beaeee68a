"""Pooling the points of two samples, and dealing them again at random.

If the points are independent draws from one distribution, so are the dealt ones: which point goes
where depends on none of their values. If they are not, dealing puts back the variation that the
sampler left out.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from repaudit.engine.values.columns import Column, fields_of, with_fields
from repaudit.engine.values.parts import (
    Layout,
    as_rows,
    counts_of,
    like_mapping,
    parts_at,
    parts_of,
    shape_of,
    with_parts,
)
from repaudit.engine.values.rows import fingerprint
from repaudit.engine.values.taking import Index, pooled, take
from repaudit.outputs.libraries import is_instance

_MOST_COUNTED = 10**9
"""numpy's limit for the multivariate hypergeometric law."""
_MOST_ID_COLUMNS = 64


def dealt(
    both: tuple[Any, Any], n: int, layout: Layout, rng: Generator, *, keeping_ids: bool = False
) -> tuple[Any, Any] | None:
    """Two samples of size n, dealt again. None if they have no points, or cannot be pooled.

    With `keeping_ids`, columns that only number the rows stay as they were.
    """
    places = [*layout.rows, *layout.counts]
    ours, theirs = (parts_at(sample, places) for sample in both)
    shared = [place for place in ours if place in theirs]
    if not shared or (layout.counts and not holds_only_counts(both, n, layout)):
        return None
    deals: dict[tuple[int, ...], tuple[Index, Index]] = {}
    halves = {}
    for place in shared:
        parts = _with_all_columns(as_rows(ours[place]), as_rows(theirs[place]))
        if layout.counts:
            halves[place] = _dealt_counts(parts, n, rng)
        elif _fit_together(parts, axis := layout.rows[place]):
            lengths = tuple(shape_of(part)[axis] for part in parts)
            if lengths not in deals:  # Parts of one length, such as X and y, are dealt together.
                deals[lengths] = _deal(*lengths, rng=rng)
            halves[place] = _dealt_rows(parts, deals[lengths], axis, keeping_ids)
        if not halves.get(place):
            return None
        if isinstance(like := theirs[place], set | frozenset | Iterator):
            form: Any = iter if isinstance(like, Iterator) else type(like)
            halves[place] = list(map(form, halves[place]))
    first, second = (
        with_parts(both[side], {at: each[side] for at, each in halves.items()}) for side in (0, 1)
    )
    return first, second


def _deal(*lengths: int, rng: Generator) -> tuple[Index, Index]:
    """Two random hands of pooled rows, each in its old order so that a trend keeps its shape."""
    order = np.argsort(np.concatenate([np.arange(k) / k for k in lengths]), kind="stable")
    is_first = np.zeros(len(order), bool)
    is_first[rng.choice(len(order), lengths[0], replace=False, shuffle=False)] = True
    return order[is_first], order[~is_first]


def _with_all_columns(first: Any, second: Any) -> tuple[Any, Any]:
    """Both frames, with zeros for the one-hot columns of categories that only the other has."""
    if not all(is_instance(part, "pandas", "DataFrame") for part in (first, second)):
        return first, second

    def filled(own: Any, other: Any) -> Any:
        own, after = own.copy(deep=False), 0
        for name, kind in other.dtypes.items():
            if name not in own and kind.kind in "biuf":
                own.insert(after, name, np.zeros(len(own), kind.type))
            after = list(own).index(name) + 1 if name in own else after
        return own

    if set(first) == set(second):
        return first, second
    first, second = filled(first, second), filled(second, first)
    return first, second[list(first)] if set(first) == set(second) else second


def _fit_together(parts: tuple[Any, Any], axis: int) -> bool:
    """Whether two parts can be pooled: they are of one type, and have the same columns."""
    forms = []
    for part in parts:
        shape, names = shape_of(part), None if len(shape_of(part)) < 2 else fields_of(part)
        forms.append((type(part), len(shape), shape[:axis], shape[axis + 1 :], [*(names or ())]))
    return forms[0] == forms[1] and forms[0][1] > axis


def _dealt_rows(
    parts: tuple[Any, Any], hands: tuple[Index, Index], axis: int, keeping_ids: bool
) -> list[Any]:
    if isinstance(parts[0], Mapping):
        # Keys that both samples have are places, such as "patient 17". Others are data.
        are_places = list(parts[0]) == list(parts[1])
        rows = [list(part.values() if are_places else part.items()) for part in parts]
        new = _dealt_rows((rows[0], rows[1]), hands, 0, keeping_ids)
        items = [zip(parts[0], each, strict=True) for each in new] if are_places else new
        return [like_mapping(parts[0], dict(each)) for each in items]
    pool, new = pooled(*parts, axis), []
    for own, other, hand in zip(parts, parts[::-1], hands, strict=True):
        part = take(pool, hand, axis)
        if is_instance(own, "pandas", "DataFrame", "Series") and not axis and own.index.is_unique:
            index = own.index
            numbers = index.dtype.kind == "i" or (index.nlevels == 1 and index.equals(other.index))
            part = part.set_axis(index) if numbers or keeping_ids else part
        new.append(_with_own_ids(part, own, other) if keeping_ids and not axis else part)
    return new


def _with_own_ids(part: Any, own: Any, other: Any) -> Any:
    ours, theirs = fields_of(own), fields_of(other)
    if ours is not None and theirs is not None:
        ids = {k: ours[k] for k in ours.keys() & theirs.keys() if _are_ids(ours[k], theirs[k])}
        return with_fields(part, ids)
    if len(shape := shape_of(own)) == 1:
        return own if _are_ids(own, other) else part
    if len(shape) == 2 and (isinstance(own, np.ndarray) or is_instance(own, "torch", "Tensor")):
        for column in range(min(shape[1], _MOST_ID_COLUMNS)):
            if _are_ids(own[:, column], other[:, column]):
                part[:, column] = own[:, column]
    return part


def _are_ids(ours: Any, theirs: Any) -> bool:
    """Whether a column only numbers the rows. A frozen column of measurements does not."""
    own, other = Column(ours), Column(theirs)
    if own.values.ndim > 1 or own.distinct < len(own.values):
        return False
    kind = own.values.dtype.kind
    is_frozen = kind in "iu" and own.has_the_values_of(other)
    return own.is_evenly_spaced or not (kind in "fc" or is_frozen)


def holds_only_counts(both: tuple[Any, Any], n: int, layout: Layout) -> bool:
    """Whether only the counts vary. A sum for each cell, say, could not follow dealt points."""
    rests = [
        {at: part for at, part in parts.items() if at not in layout.counts}
        for parts in (parts_of(sample, lambda at, _: at in layout.counts) for sample in both)
    ]
    return 2 * n < _MOST_COUNTED and fingerprint(rests[0]) == fingerprint(rests[1])


def _dealt_counts(parts: tuple[Any, Any], n: int, rng: Generator) -> list[Any]:
    first, second = parts
    if is_labelled := isinstance(first, Mapping) or is_instance(first, "pandas", "Series"):
        labels = list(dict.fromkeys([*first.keys(), *second.keys()]))
        first, second = ([each.get(label, 0) for label in labels] for each in map(dict, parts))
    one, other = counts_of(first, n), counts_of(second, n)
    if one is None or other is None or one.shape[1:] != other.shape[1:]:
        return []
    # `numpy.bincount` stops at the largest value that it has seen.
    pool = np.zeros((max(len(one), len(other)), *one.shape[1:]), np.int64)
    pool[: len(one)] += one
    pool[: len(other)] += other
    hand = rng.multivariate_hypergeometric(pool.ravel(), n).reshape(pool.shape)
    are_shares = round(float(np.sum(np.asarray(first)))) != n
    new = [each / n if are_shares else each for each in (hand, pool - hand)]
    if is_labelled:
        return [
            _labelled_like(parts, dict(zip(labels, each.tolist(), strict=True))) for each in new
        ]
    if isinstance(first, list | tuple):
        return [type(first)(each.tolist()) for each in new]
    is_an_array = isinstance(first, np.ndarray)
    return [each.astype(first.dtype) if is_an_array else first.new_tensor(each) for each in new]


def _labelled_like(parts: tuple[Any, Any], counts: dict[Any, Any]) -> Any:
    """In the form that the sampler gives them: perhaps with no zeros, or the commonest first."""
    drawn = [np.array(list(dict(part).values())) for part in parts]
    if all(values.all() for values in drawn):
        counts = {label: count for label, count in counts.items() if count}
    if all((np.diff(values) <= 0).all() for values in drawn):
        counts = dict(sorted(counts.items(), key=lambda item: -item[1]))
    if isinstance(like := parts[0], Mapping):
        return like_mapping(like, counts)
    return type(like)(counts, name=like.name).rename_axis(like.index.names)
