"""Summing up what changed in each pair: rows, classes, nearness to a boundary, and features."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from repaudit.engine.privacy import encodable, storable
from repaudit.record.changes import ChangeLog, Changes, FlippingRow, Swap

if TYPE_CHECKING:
    from repaudit.tables import Table

K = TypeVar("K")

# All of these are choices. The first two keep a report short, and the next two a checkpoint small.
_SHOWN, _FEATURES_SHOWN = 5, 20
_MOST_NAMES, _LONGEST_LOG = 1_000, 800_000  # names, bytes
_FEWEST_FLIPS_FOR_A_SHARE = 20  # With fewer, the 90th percentile is little more than the largest.


def add(log: ChangeLog, pair: ChangeLog) -> None:
    if len(log.probed) < _LONGEST_LOG:
        log.probed += pair.probed
        log.flipped += pair.flipped
    for name, others in pair.swaps.items():
        add_counts(log.swaps.setdefault(name, {}), others)
    add_counts(log.nearness, pair.nearness)
    add_counts(log.chosen, pair.chosen)
    log.selections += pair.selections


def add_counts(totals: dict[K, int], counts: dict[K, int], most: int = _MOST_NAMES) -> None:
    """Add to the totals, which take no new key once they have `most`."""
    for key, times in counts.items():
        if key in totals or len(totals) < most:
            totals[key] = totals.get(key, 0) + times


def changes_in(log: ChangeLog, table: Table | None, *, with_values: bool) -> Changes | None:
    swaps = {(a, b): times for a, others in log.swaps.items() for b, times in others.items()}
    flips = sum(swaps.values())
    found = Changes(
        rows=[] if table is None else _flipping_rows(log, table.holdout or table, with_values),
        swaps=[
            Swap((storable(a), storable(b)), times / flips)
            for (a, b), times in ranked(swaps, _SHOWN)
        ],
        near_boundary=_holding_most_flips(log.nearness),
        chosen={
            storable(name): times / log.selections
            for name, times in ranked(log.chosen, _FEATURES_SHOWN)
            if not log.names_left_out
        },
    )
    return None if found == Changes() else found


def ranked(counts: dict[K, int], most: int) -> list[tuple[K, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:most]


def flipping_most(rows: np.ndarray, flips: np.ndarray, probed: np.ndarray) -> list[list[int]]:
    """Of the rows that flipped at least twice, those that flip most often, with both counts.

    They are ranked as if each had been probed four more times without a flip. That is a choice, so
    that a row which was seldom probed does not lead by luck.
    """
    rates = np.where(flips > 1, flips / (probed + 4), 0)
    worst = np.argsort(-rates, kind="stable")[: min(_SHOWN, np.count_nonzero(rates))]
    return [[int(each[k]) for each in (rows, flips, probed)] for k in worst]


def _flipping_rows(log: ChangeLog, table: Table, with_values: bool) -> list[FlippingRow]:
    rows, flips = np.unique(np.frombuffer(log.flipped, "<u4"), return_counts=True)
    probed = np.bincount(np.frombuffer(log.probed, "<u4"))[rows]
    return [
        FlippingRow(table.where(row), row, times, of, _values(table, row) if with_values else None)
        for row, times, of in flipping_most(rows, flips, probed)
    ]


def _values(table: Table, row: int) -> dict[str, str]:
    columns = [*table.frame.items(), *[(table.target_name, table.target)]]
    cells = ((name, column.iloc[row]) for name, column in columns if column is not None)
    return {encodable(str(name)): encodable(str(value)) for name, value in cells}


def _holding_most_flips(nearness: dict[int, int]) -> float | None:
    flips = np.repeat(list(nearness), list(nearness.values()))
    if len(flips) < _FEWEST_FLIPS_FOR_A_SHARE:
        return None
    return float(np.quantile(flips, 0.9, method="inverted_cdf")) / 100
