"""Which rows of one table make up each pair of samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from repaudit.errors import RepauditError
from repaudit.tables.cells import Indices, count
from repaudit.tables.table import Table

Mode = Literal["halves", "bootstrap", "blocks"]

_MEANINGS = {
    "blocks": (
        "No {unit} is used twice, so the pairs are independent. The result holds for the "
        "population behind the table if its {unit}s are independent draws, and it may certify."
    ),
    "halves": (
        "Every pair is a new split of the same {unit}s. That gives an estimate and no certificate. "
        "Intervals allow for what another table could give, so past a point only more {unit}s "
        "narrow them."
    ),
    "windows": (
        "Each pair fits on two windows of consecutive {unit}s, one after the other, and is probed "
        "on what comes later. Windows need not be independent, so this never decides a claim."
    ),
    "bootstrap": (
        "Samples draw {unit}s with replacement, so every figure and interval is for this table's "
        "own distribution, not for the population behind it. It may refute, and never certifies."
    ),
}


@dataclass(frozen=True, eq=False)
class _Members:
    """Group g has the rows `rows[starts[g] : starts[g + 1]]`."""

    rows: Indices
    starts: Indices

    def of(self, groups: Indices) -> Indices:
        sizes = self.starts[groups + 1] - self.starts[groups]
        shifts = self.starts[groups] - (np.cumsum(sizes) - sizes)
        places: Indices = np.repeat(shifts, sizes) + np.arange(sizes.sum())
        return self.rows[places]


@dataclass(frozen=True, eq=False)
class _Windows:
    """Runs of consecutive units, each wholly later than the one before.

    Where a window ends among rows of one time, the rest of those are skipped.
    """

    sizes: list[int]
    later: Indices
    """For each place in time order, the first place that is later than it and all before it."""
    starts: int
    """From how many places the first window can start, with room left for the others."""

    def places(self, rng: np.random.Generator) -> Indices:
        begin, parts = int(rng.integers(self.starts)), []
        for size in self.sizes:
            parts.append(np.arange(begin, begin + size))
            begin = self.later[begin + size - 1]
        return np.concatenate(parts)


@dataclass(frozen=True, eq=False)
class Resampling:
    """A rule that gives each pair its rows. `n`, `probes` and `units` count rows or groups."""

    mode: Mode
    n: int
    probes: int
    _pool: Indices = field(repr=False)
    _members: _Members | None = field(repr=False)
    _held_out: int = 0
    """How many rows the holdout has. The probes are then rows of that."""
    _windows: _Windows | None = field(default=None, repr=False)
    """For a table with an order, whose halves are windows of the pool."""

    @property
    def units(self) -> int:
        """How many units may be drawn: all but the reserved ones."""
        return len(self._pool)

    @property
    def capacity(self) -> int | None:
        """The most pairs that the table can give, or None if there is no limit."""
        return self.units // self.units_needed(1) if self.mode == "blocks" else None

    @property
    def meaning(self) -> str:
        """What this mode may claim, in plain words."""
        meaning = _MEANINGS["windows" if self._windows else self.mode]
        meaning += " Figures on probe rows are for the holdout alone." * bool(self._held_out)
        return meaning.format(unit="row" if self._members is None else "group")

    @property
    def _own_probes(self) -> int:
        return 0 if self._held_out else self.probes

    def units_needed(self, pairs: int) -> int:
        """How many units that many pairs would use up under blocks, whatever this mode is."""
        return pairs * (2 * self.n + self._own_probes)

    def rows(
        self, pair: int, rng: np.random.Generator, replaced: float | None = None
    ) -> tuple[Indices, Indices, Indices]:
        """The row numbers of a pair's two samples and of its probes, shuffled or in time order.

        With `replaced`, the samples differ in that share of their units only.
        """
        units = self._pool[self._places(pair, rng)]
        parts = np.split(units, [self.n, 2 * self.n])
        if replaced is not None:
            fresh = round(replaced * self.n)
            if self._windows:  # The window has moved on by so many units.
                parts[0] = units[self.n - fresh : 2 * self.n - fresh]
            else:
                parts[0] = np.concatenate([parts[0][:fresh], parts[1][fresh:]])
        if self._members is not None:
            parts = [self._members.of(part) for part in parts]
            parts = parts if self._windows else [rng.permutation(part) for part in parts]
        first, second, probe = parts
        if self._held_out:
            probe = np.sort(rng.choice(self._held_out, self.probes, replace=False))
        return first, second, probe

    def _places(self, pair: int, rng: np.random.Generator) -> Indices:
        """Places in the pool: n for each sample, then the probes."""
        size, own = self.units_needed(1), self._own_probes
        if self._windows:
            return self._windows.places(rng)
        if self.mode == "halves":
            return rng.choice(self.units, size, replace=False)
        if self.mode == "bootstrap":
            probes = rng.choice(self.units, own, replace=False)
            ranks = rng.integers(self.units - own, size=2 * self.n)
            # Turn ranks among the rest into places, without listing the rest.
            skipped = np.searchsorted(np.sort(probes) - np.arange(own), ranks, "right")
            return np.concatenate([ranks + skipped, probes])
        if not 0 <= pair < self.units // size:
            raise RepauditError(
                f"The table gives {self.capacity:,} pairs of blocks, so there is no pair "
                f"number {pair:,}. Lower n, or use a larger table."
            )
        return np.arange(pair * size, (pair + 1) * size)


def default_probes(table: Table) -> int:
    """Probe units for each pair: 100, or a tenth of a small table, or the whole holdout.

    >>> import pandas as pd
    >>> default_probes(load_table(pd.DataFrame({"x": range(500)})))
    50
    """
    return table.holdout.rows if table.holdout else min(100, max(1, table.units // 10))


def plan_resampling(
    table: Table,
    *,
    mode: Mode | None,
    n: int | None,
    probes: int,
    pairs_needed: int | None,
    pairs_wanted: int,
    order: np.random.Generator,
    reserved: Sequence[int] | Indices | None = None,
) -> Resampling:
    """Settle the mode and n, and check that the table is large enough for them.

    `pairs_needed` is the fewest pairs that could certify the claim, or None with no claim.
    `order` gives the one shuffle for blocks, and `reserved` units are never drawn.

    >>> import pandas as pd
    >>> table, order = load_table(pd.DataFrame({"x": range(1_000)})), np.random.default_rng(0)
    >>> sizes = {"n": 10, "probes": 0, "pairs_needed": 45, "pairs_wanted": 2_000}
    >>> plan = plan_resampling(table, mode=None, order=order, **sizes)
    >>> plan.mode, plan.capacity
    ('blocks', 50)
    """
    if mode is not None and mode not in get_args(Mode):
        raise RepauditError(f"Cannot resample by {mode!r}. Choose halves, bootstrap or blocks.")
    if n is None and pairs_needed is not None:
        raise RepauditError("A claim about a table needs a sample size. Give one with -n.")
    _refuse_copies(table)
    pool = np.delete(np.arange(table.units), [] if reserved is None else reserved)
    held_out = table.holdout.rows if table.holdout else 0
    if table.holdout and probes > held_out:
        raise RepauditError(f"{table.holdout.name} has only {held_out:,} rows. Lower --probes.")
    own, members = 0 if held_out else probes, _members(table)
    if table.times is not None:
        if mode not in (None, "halves"):
            raise RepauditError(
                f"--resample {mode} shuffles the rows, and --order keeps them in "
                "order. Leave one of them out."
            )
        most = _largest_n(table, "halves", n, own, len(pool))
        # Half of the most, since windows of the largest size would fit in one place only.
        n = n or max(1, most // 2)
        pool, windows = _in_time(table, members, pool, [n, n, own] if own else [n, n])
        return Resampling("halves", n, probes, pool, members, held_out, windows)
    if mode is None:
        can_settle = n and pairs_needed and pairs_needed * (2 * n + own) <= len(pool)
        mode = "blocks" if can_settle else "halves"
    most = _largest_n(table, mode, n, own, len(pool))
    if n is None:
        n = _default_block(len(pool), own, pairs_wanted) if mode == "blocks" else most
    if mode == "blocks":
        pool = order.permutation(pool)
    return Resampling(mode, n, probes, pool, members, held_out)


def _in_time(
    table: Table, members: _Members | None, pool: Indices, sizes: list[int]
) -> tuple[Indices, _Windows]:
    """The pool by the time at which each unit begins, and its windows."""
    first = last = np.asarray(table.times)
    if members is not None:
        times = first[members.rows]
        first, last = times[members.starts[:-1]], times[members.starts[1:] - 1]
    pool = pool[np.argsort(first[pool], kind="stable")]
    later = np.searchsorted(first[pool], np.maximum.accumulate(last[pool]), "right")
    begins = ends = np.arange(len(pool))
    for size in sizes:
        ends = begins + size
        begins = later.take(ends - 1, mode="clip")
    if not (starts := int(np.count_nonzero(ends <= len(pool)))):
        why = "too many rows share a time" if members is None else "the groups overlap in time"
        raise RepauditError(
            f"By {table.order_name!r}, {table.name} has no room for two windows of n = "
            f"{sizes[0]:,} and their probes, each wholly later than the one before: {why}. "
            f"Lower -n, or {'use a finer time' if members is None else 'leave out --group'}."
        )
    return pool, _Windows(sizes, later, starts)


def _refuse_copies(table: Table) -> None:
    if table.copied_rows:
        raise RepauditError(
            f"{table.copied_rows:,} of the {table.rows:,} rows of {table.name} are copies of "
            "others, beyond what chance would give. A model would be tested on rows that it has "
            "seen, so every figure would read too low. Remove the copies, or name each row's "
            "subject with --group. If the rows really are independent draws, group by a column of "
            "row numbers."
        )


def _largest_n(table: Table, mode: Mode, n: int | None, probes: int, units: int) -> int:
    """The most that the mode allows. Raises if that is nothing, or less than n."""
    unit = "row" if table.groups is None else "group"
    stock = f"{table.name} has {count(units, unit)}"
    if units < table.units:
        stock += f" besides the {table.units - units:,} that a calibration used"
    if probes:
        stock += f", and each pair sets {probes:,} aside as probes"
    if units - probes < 2:
        way_out = "Lower --probes, or use" if probes > 1 and units > 2 else "Use"
        raise RepauditError(f"{stock}: too few for two samples. {way_out} a larger table.")
    most = units if mode == "bootstrap" else (units - probes) // 2
    if n is not None and n > most:
        why = "larger than the table" if mode == "bootstrap" else f"that share a {unit}"
        raise RepauditError(
            f"n = {n:,} is too large: {stock}. Resampling by {mode} gives no samples {why}, "
            f"so n can be at most {most:,}. Lower -n, or use a larger table."
        )
    return most


def _default_block(units: int, probes: int, pairs_wanted: int) -> int:
    """Blocks trade n against pairs: keep n at 100 or more, unless that leaves under 30 pairs."""
    roomy = units // (2 * 100 + probes)
    cramped = min(30, units // (2 * 10 + probes))
    pairs = max(1, min(pairs_wanted, max(roomy, cramped)))
    return (units // pairs - probes) // 2


def _members(table: Table) -> _Members | None:
    if table.groups is None:
        return None
    starts = np.concatenate([[0], np.cumsum(np.bincount(table.groups))])
    keys = [table.groups] if table.times is None else [table.times, table.groups]
    return _Members(np.lexsort(keys), starts)
