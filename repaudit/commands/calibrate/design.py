"""From a finished pilot to a grid: try each metric at its own width, and keep the cheapest."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from repaudit.algorithms.lattices import inverse_of, lattice_name
from repaudit.commands.calibrate import pricing
from repaudit.commands.calibrate.cells import MOST_DENSE, basis_and_steps, tune_width
from repaudit.commands.calibrate.fits import Anchor
from repaudit.commands.calibrate.shrinking import counts_to_try, shrinkage
from repaudit.engine.streams import Stream
from repaudit.grids import Grid
from repaudit.grids.linear import Array
from repaudit.record.calibration import Price

Places = NDArray[np.intp]
_ALL = slice(None)
# These four are choices, and none is fitted to data.
_RARE = 3
"""If any number differs in this few pairs, all are rounded: others may differ in unseen pairs."""
_FARTHEST_CELL = 2.0**36
"""The most cells between a fit and the origin: 1/256 of where rounding refuses, as fits vary."""
_SHRINKAGES_TUNED = 3
"""How many amounts of shrinking get a width and a price. Each takes hundreds of losses."""
_WORTH_A_BIAS = 0.9
"""Shrinking must bring the price below this share, since the plain grid is unbiased."""


@dataclass(frozen=True)
class GridDesign:
    """A grid, with the disagreement and the price that the pilot predicts for it."""

    grid: Grid
    expected_rho: float
    price: Price


@dataclass(frozen=True)
class _Cells:
    """One candidate for the grid. `cost` is the matrix of the metric that `metric` names."""

    metric: str
    basis: Array
    width: float
    expected_rho: float
    cost: Array | None = None
    shrink: Array | None = None

    @property
    def axes(self) -> Array:
        return self.width * self.basis

    def bias(self, fits: Array) -> Array:
        return 0 * fits if self.shrink is None else fits @ self.shrink.T - fits


def design_grid(
    differences: Array,
    anchors: Sequence[Anchor],
    losses: pricing.Losses | None,
    aim: float,
    r: Stream,
    firsts: Array | None = None,
) -> GridDesign:
    """`differences` has a row for each pair of fits, and `losses` takes offsets of that length.

    Given the first fit of each pair, the design may also shrink.
    """
    moving = _moving(differences)
    size, d, first = differences.shape[1], len(moving), anchors[0]

    def frozen(cells: _Cells, price: Price) -> GridDesign:
        grid = Grid(
            rounds=first.form,
            shape=first.numbers.shape,
            lattice=lattice_name(d) if d else "none",
            metric=cells.metric,
            width=cells.width,
            basis=cells.basis.tolist(),
            unrounded=np.setdiff1d(np.arange(size), moving).tolist(),
            shrink=None if cells.shrink is None else cells.shrink.tolist(),
        )
        return GridDesign(grid, cells.expected_rho, price)

    if not d:
        return frozen(_Cells("none", np.zeros(0), 1.0, 0.0), Price(distance=0.0))

    apart = differences[:, moving]
    pairs = (
        np.empty(0) if firsts is None else np.stack([firsts, firsts - differences], 1)[..., moving]
    )
    # Shrinking pulls every number towards 0 but a linear model's intercepts, which end its rows.
    pulled = ((moving + 1) % (first.numbers.shape or (1,))[-1] > 0) | (first.form == "array")

    def tuned(name: str, metric: Array | None, faded: int = 0) -> _Cells:
        shrink = partial(shrinkage, pairs, count=faded, pulled=pulled) if faded else None
        basis, steps = basis_and_steps(apart, metric, shrink)
        width, expected = tune_width(steps, aim, r.branch("width").generator())
        # Fits that differ in their last bits only still need cells that a float can tell apart.
        places = pricing.along(inverse_of(basis), first.numbers.ravel()[None, moving])
        width = max(width, float(np.abs(places).max()) / _FARTHEST_CELL)
        return _Cells(name, basis, width, expected, metric, shrink(_ALL) if shrink else None)

    metrics = _metrics(anchors, moving)
    fits = np.array([anchor.numbers.ravel()[moving] for anchor in anchors])
    priced = None if losses is None else partial(_losses_of_moving, losses, moving, size)
    if priced is None or d == 1:
        best = tuned(*next(metrics))
    else:
        best = _cheapest([tuned(*each) for each in metrics], tuned, priced, r)
        if d <= min(MOST_DENSE, len(pairs) / 2):
            matrices = {
                count: shrinkage(pairs, _ALL, count=count, pulled=pulled)
                for count in counts_to_try(pulled)
            }
            best = _shrunk(best, matrices, tuned, priced, fits, r)
    rng = r.branch("price").generator()
    return frozen(best, pricing.price_of(priced, best.axes, best.bias(fits), rng))


def _losses_of_moving(
    losses: pricing.Losses, moving: Places, size: int, offsets: Array, draws: Sequence[int]
) -> Array:
    whole = np.zeros((len(offsets), size))
    whole[:, moving] = offsets
    return losses(whole, draws)


def _moving(differences: Array) -> Places:
    times = np.count_nonzero(differences, axis=0)
    if ((times > 0) & (times <= _RARE)).any():
        return np.arange(len(times))
    return np.flatnonzero(times)


def _metrics(anchors: Sequence[Anchor], moving: Places) -> Iterator[tuple[str, Array | None]]:
    """The metrics that need no loss, with the best guess first."""
    moments = [anchor.moments for anchor in anchors if anchor.moments is not None]
    if moments:
        mean, scores = np.mean(moments, axis=0), len(anchors[0].numbers)
        if mean.ndim == 1:
            yield "predictions", np.tile(mean, scores)[moving]
        else:
            yield "predictions", np.kron(np.eye(scores), mean).astype(float)[np.ix_(moving, moving)]
    elif anchors[0].form == "linear-model":
        yield "spread", None
    yield "euclidean", np.ones(len(moving))
    if moments or anchors[0].form == "array":
        yield "spread", None


def _cheapest(
    candidates: list[_Cells],
    tuned: Callable[[str, Array], _Cells],
    losses: pricing.Losses,
    r: Stream,
) -> _Cells:
    d = len(candidates[0].basis)
    errors = pricing.balanced_errors(d, r.branch("errors").generator())

    def cost(cells: _Cells) -> float:
        rise = float(pricing.increases(losses, pricing.along(cells.axes, errors)).mean())
        return rise if math.isfinite(rise) else math.inf

    costs = [cost(cells) for cells in candidates]
    best = candidates[costs.index(min(costs))]
    reach = math.sqrt((errors**2).sum() / len(errors))
    form = pricing.curvature(losses, best.axes, reach) if d <= MOST_DENSE else None
    if form is not None and cost(curved := tuned("loss", form)) < min(costs):
        return curved
    return best


def _shrunk(
    plain: _Cells,
    matrices: dict[int, Array],
    tuned: Callable[[str, Array | None, int], _Cells],
    losses: pricing.Losses,
    fits: Array,
    r: Stream,
) -> _Cells:
    """The cheapest cells with shrinking, or `plain` if shrinking saves too little.

    `matrices[k]` fades k directions. Tuning is slow, so only the most promising k are tuned.
    """
    d = len(plain.basis)
    errors = pricing.balanced_errors(d, r.branch("shrinking").generator())

    def rises(cells: _Cells, errors: Array = errors) -> Array:
        found = pricing.increases(losses, pricing.along(cells.axes, errors), cells.bias(fits))
        return np.where(np.isfinite(found), found, np.inf)

    before = rises(plain)
    price = float(before.mean())
    if math.isinf(price) or price <= 2 * before.std() / math.sqrt(len(before)):
        return plain

    def guess(count: int) -> float:
        """A quick estimate: the loss from the bias, plus a price for the directions left."""
        bias = rises(replace(plain, shrink=matrices[count]), 0 * fits).mean()
        return float(bias + price * (1 - count / d) ** 2)

    enough, guesses = _WORTH_A_BIAS * price, sorted((guess(count), count) for count in matrices)
    counts = [count for cost, count in guesses[:_SHRINKAGES_TUNED] if cost < enough]
    candidates = [tuned(plain.metric, plain.cost, count) for count in counts]
    costs = [enough, *(float(rises(cells).mean()) for cells in candidates)]
    return [plain, *candidates][costs.index(min(costs))]
