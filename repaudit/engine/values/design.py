"""Telling the columns that a sampler lays out from those that it draws.

Row numbers, clocks, the arms of a trial and a fixed X recur in every sample, honestly. They are
picked out on a few samples of their own, so the choice does not bias the test that follows.
"""

import itertools
import math
import zlib
from dataclasses import dataclass

import numpy as np

from repaudit.engine.values.columns import FEW_VALUES, Array, Column, Columns, Name, together
from repaudit.engine.values.overlap import is_repeat

_SPARSEST = 100
"""Whole numbers further apart than this, on average, are no row numbers."""
_MOST_COMPARED = 16
_TELLING_BYTES = 30
"""Below this, a pattern packs hardly smaller than draws do."""


@dataclass(frozen=True)
class Design:
    drawn: list[Name]
    given: list[Name]
    """The drawn columns need be independent only given these. The coarsest come first."""
    fixed: list[Name]
    """Columns other than row numbers that have the same values in every sample."""


def design_of(samples: list[Columns]) -> Design:
    columns = {name: [sample[name] for sample in samples] for name in samples[0]}
    if len(columns) == 1:
        return Design(list(columns), [], [])
    tied = [name for name, each in columns.items() if is_tied(each)]
    constant = [name for name in tied if columns[name][0].distinct == 1]
    numbers = [name for name in tied if _numbers_the_rows(columns[name][0])]
    moving = [name for name in columns if name not in tied]
    compared = [samples[0][name] for name in moving[:_MOST_COMPARED]]
    numbers += [name for name in tied if _ranks_one_of(samples[0][name], compared)]
    fixed = [name for name in tied if name not in constant + numbers]
    if not moving:
        idle = [name for name in numbers if is_identical(columns[name])]
        return Design([name for name in columns if name not in idle or not fixed], [], fixed)
    counters = [name for name in moving if all(map(_is_counter, columns[name]))]
    balanced = [name for name in moving if name not in counters and is_balanced(columns[name])]
    # Something is drawn, so if every column looks laid out, the likeliest are taken after all.
    drawn = [name for name in moving if name not in counters + balanced] or balanced or counters
    others = [columns[name] for name in drawn[:_MOST_COMPARED]]
    drawn = drawn + [
        name
        for name in counters
        if name not in drawn and _points_into_a_table(columns[name], others)
    ]
    given = [name for name in columns if name not in drawn + constant]
    return Design(
        drawn + constant, sorted(given, key=lambda name: columns[name][0].distinct), fixed
    )


def cannot_recur(sample: Columns, others: list[Columns]) -> bool:
    """Whether chance could not give this sample twice. What the others have too is no evidence."""
    drawn = [
        name
        for name, column in sample.items()
        if not (len(sample) > 1 and _is_laid_out(column))
        and not (
            others and all(name in each and is_identical([column, each[name]]) for each in others)
        )
    ]
    if not drawn:
        return False
    counts = together(sample, drawn).tally[1]
    return is_repeat(counts, counts)


def _is_laid_out(column: Column) -> bool:
    is_cyclic = column.distinct <= FEW_VALUES and np.array_equal(
        column.keys, np.resize(column.keys[: column.distinct], len(column))
    )
    in_order = is_sorted(column.sortable)
    return is_cyclic or (in_order and (_numbers_the_rows(column) or is_balanced([column])))


def is_tied(columns: list[Column]) -> bool:
    """Whether every sample has the same values, in some order."""
    first, *others = (column.tally for column in columns)
    return all(all(map(np.array_equal, first, other)) for other in others)


def is_identical(columns: list[Column]) -> bool:
    return all(np.array_equal(columns[0].keys, other.keys) for other in columns[1:])


def is_balanced(columns: list[Column]) -> bool:
    """Whether its values come about equally often, more so than draws would."""
    unevenness = chance = 0.0
    for column in columns:
        counts = column.tally[1]
        if len(column) < 4 * column.distinct:  # Then the values that never came count too.
            if not _is_dense(column):
                return False
            counts = np.bincount((column.sortable - column.sortable.min()).astype(int))
        unevenness += float(np.square(np.diff(counts), dtype=float).sum())
        chance += float((counts[1:] + counts[:-1]).sum())
    return unevenness < (0.6 if columns[0].distinct > FEW_VALUES else 0.1) * chance


def is_grid(column: Column) -> bool:
    """Whether a formula spaced its values. Those of data have gaps of all sizes side by side."""
    if column.numbers is None or column.distinct < 3 or np.ptp(column.tally[1]) > 1:
        return False
    gaps = np.diff(np.unique(column.numbers[np.isfinite(column.numbers)]))
    return len(gaps) > 1 and bool(np.median(np.abs(np.diff(np.log(gaps)))) < 0.2)


def fixed_part(samples: list[Columns], fixed: list[Name]) -> tuple[list[Name], bool] | None:
    """Columns that are too varied to be mere strata, and whether they are a shuffled table."""
    in_order = [name for name in fixed if is_identical([sample[name] for sample in samples])]
    shuffled = [name for name in fixed if name not in in_order]
    found = []
    for names in filter(None, [shuffled, *([name] for name in shuffled), in_order]):
        each = [together(sample, names) for sample in samples]
        counts = each[0].tally[1]
        is_varied = each[0].is_fine or (len(counts) > FEW_VALUES and not is_balanced(each))
        is_varied = is_varied or (names is in_order and _has_no_pattern(each[0]))
        if len(each[0]) >= 20 and is_varied and is_tied(each):
            is_planned = names is in_order or all(
                is_grid(samples[0][name]) or is_balanced([samples[0][name]]) for name in names
            )
            found.append((names, each[0].is_fine and not is_planned and is_repeat(counts, counts)))
    return max(found, key=lambda part: part[1], default=None)


def _has_no_pattern(column: Column) -> bool:
    """Whether its order is that of draws, and not of blocks or turns: it packs no smaller."""
    codes = np.unique(column.keys, return_inverse=True)[1].astype(np.uint8)
    shuffled = np.random.default_rng(0).permutation(codes)
    as_it_is, by_chance = (len(zlib.compress(each.tobytes())) for each in (codes, shuffled))
    return as_it_is > max(_TELLING_BYTES, 0.8 * by_chance)


def _numbers_the_rows(column: Column) -> bool:
    """Of a column that never changes: whether it counts rows, groups of rows, or days."""
    if column.distinct <= FEW_VALUES and column.distinct < len(column):
        return False
    if column.is_time:
        return True
    if not column.is_whole or len(np.unique(np.diff(np.unique(column.sortable)))) != 1:
        return False
    return is_sorted(column.sortable) or bool(np.ptp(column.tally[1]) <= 1)


def _ranks_one_of(column: Column, others: list[Column]) -> bool:
    """Whether it holds percentiles, which are a shuffled grid in the order of a drawn column."""
    if not is_grid(column) or is_sorted(column.sortable):
        return False
    order = np.argsort(column.sortable)
    return any(other.is_fine and is_sorted(other.sortable[order]) for other in others)


def _is_counter(column: Column) -> bool:
    """Whether it looks like row numbers with some left out, or like the readings of a clock."""
    if column.numbers is not None and 0 < np.isnan(column.numbers).mean() < 1:
        column = Column(column.values[~np.isnan(column.numbers)])
    all_differ = column.distinct == len(column)
    if column.numbers is None or not (all_differ or column.distinct > FEW_VALUES):
        return False
    if column.is_whole or column.is_time:
        return is_sorted(column.numbers) or (all_differ and (column.is_time or _is_dense(column)))
    if not (all_differ and len(column) > 2 and is_sorted(column.numbers)):
        return False
    gaps = np.abs(np.diff(column.numbers))
    ticks = gaps / gaps.min()
    return bool(ticks.mean() < _SPARSEST and np.abs(ticks - ticks.round()).max() < 0.01)


def is_sorted(numbers: Array) -> bool:
    return bool((numbers[1:] >= numbers[:-1]).all() or (numbers[1:] <= numbers[:-1]).all())


def _is_dense(column: Column) -> bool:
    if not column.is_whole:
        return False
    return bool(np.ptp(column.sortable) <= min(_SPARSEST * len(column), 4 * len(column) + 10**7))


def _points_into_a_table(counter: list[Column], others: list[list[Column]]) -> bool:
    """Whether rows that have the same number in two samples are alike in another column.

    Numbers in order may be a clock, and then a season would make such rows alike too.
    """
    if (
        counter[0].is_time
        or counter[0].distinct < len(counter[0])
        or is_sorted(counter[0].sortable)
    ):
        return False
    shared = {
        (a, b): np.intersect1d(counter[a].sortable, counter[b].sortable, return_indices=True)[1:]
        for a, b in itertools.combinations(range(len(counter)), 2)
    }
    for other in others:
        steps = []
        for (a, b), (in_a, in_b) in shared.items():
            values = np.concatenate([other[a].sortable[in_a], other[b].sortable[in_b]])
            ranks = np.unique(values, return_inverse=True)[1].reshape(2, -1)
            steps.append(np.diff(ranks).astype(float))
        products = np.prod(np.hstack(steps), axis=0)
        if products.sum() > 8 * math.sqrt(np.square(products).sum()):
            return True
    return False
