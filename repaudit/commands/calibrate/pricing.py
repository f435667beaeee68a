"""What rounding costs: in the user's own loss, and in how far apart two runs are.

Its error has the same distribution wherever the fit lies, so it can be tried around any fit.
"""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from repaudit.algorithms.lattices import nearest_points, random_shifts
from repaudit.commands.calibrate.fits import Anchor
from repaudit.grids import Grid
from repaudit.grids.linear import Array
from repaudit.record.calibration import Movement, Price

Losses = Callable[[Array, Sequence[int]], Array]
"""The loss at each offset from a fit. Offsets with the same number share a fit and all noise."""

# These are choices, of precision against calls of the user's loss.
_MOST_FOR_WHOLE_CURVATURE = 24  # dimensions, which take d (d + 1) calls; more get a diagonal
_DRAWS_FOR_PRICE, _DRAWS_FOR_HALVING = 96, 32  # errors tried, at three calls each
_MOST_DOUBLINGS = 24  # of the sample, in search of the size that halves the price
_TRIALS, _MOST_NUMBERS_TRIED = 3_000, 2_000_000  # for the movement, which calls no loss


def unit_errors(count: int, d: int, rng: np.random.Generator) -> Array:
    shifts = random_shifts(count, d, rng)
    return nearest_points(shifts) - shifts


def balanced_errors(d: int, rng: np.random.Generator) -> Array:
    """Errors with exactly equal second moments, which rank quadratic losses without noise."""
    errors = unit_errors(min(max(32, 2 * d), 96), d, rng)
    if len(errors) < 2 * d:
        return errors
    return np.asarray(np.linalg.qr(errors).Q * math.sqrt((errors**2).sum() / d))


def along(axes: Array, errors: Array) -> Array:
    return errors * axes if axes.ndim == 1 else errors @ axes.T


def increases(losses: Losses, offsets: Array, bias: Array | None = None) -> Array:
    """The rise in the loss for each offset, averaged with its opposite to cancel the slope.

    `bias` has a row for each fit, which moves the offsets around that fit.
    """
    moved = 0 if bias is None else np.resize(bias, offsets.shape)
    tried = np.stack([moved + offsets, moved - offsets, 0 * offsets], axis=1)
    tried = tried.reshape(3 * len(offsets), -1)
    ahead, behind, here = losses(tried, [k // 3 for k in range(len(tried))]).reshape(-1, 3).T
    with np.errstate(invalid="ignore"):
        return np.asarray((ahead + behind) / 2 - here)


def curvature(losses: Losses, axes: Array, step_length: float) -> Array | None:
    """The loss as a quadratic form, or None if it does not rise.

    The steps are as long as a real error, since at a finer scale an accuracy is flat.
    """
    d = len(axes)
    pairs = list(itertools.combinations(range(d), 2)) if d <= _MOST_FOR_WHOLE_CURVATURE else []
    unit = np.eye(d)
    steps = step_length * np.array([*unit, *((unit[i] + unit[j]) / math.sqrt(2) for i, j in pairs)])
    offsets = np.vstack([np.zeros(d), along(axes, steps), along(axes, -steps)])
    found = losses(offsets, [0] * len(offsets))
    if not np.isfinite(found).all():
        return None
    rises = found[1:].reshape(2, -1).mean(axis=0) - found[0]
    form = np.diag(rises[:d])
    for (i, j), rise in zip(pairs, rises[d:], strict=False):
        form[i, j] = form[j, i] = rise - (rises[i] + rises[j]) / 2
    heights, directions = np.linalg.eigh(form)
    if heights.mean() <= 0:
        return None
    # Every direction must cost something, and a negative eigenvalue shows the size of the noise.
    heights = np.maximum(heights, max(1e-3 * heights.mean(), -heights.min())) / heights.max()
    back = directions.T @ np.linalg.inv(axes / np.abs(axes).max())
    return np.asarray(back.T * heights @ back)


def price_of(losses: Losses | None, axes: Array, bias: Array, rng: np.random.Generator) -> Price:
    """How far rounding moves a fit, how much the loss rises, and what sample would halve that.

    With k times as many rows, errors fall by sqrt(k) and the bias of shrinking by k.
    """
    offsets = along(axes, unit_errors(_DRAWS_FOR_PRICE, len(axes), rng))
    moves = offsets + np.resize(bias, offsets.shape)
    distance = float(np.hypot.reduce(moves.ravel())) / math.sqrt(len(offsets))
    if losses is None:
        return Price(distance=distance, halved_at=4.0)
    rises = increases(losses, offsets, bias)
    if not np.isfinite(rises).all():
        return Price(distance=distance)
    mean, error = float(rises.mean()), float(rises.std(ddof=1)) / math.sqrt(len(rises))
    halved_at = None
    if mean > 2 * error:
        first = float(rises[:_DRAWS_FOR_HALVING].mean())
        halved_at = _halving(losses, offsets[:_DRAWS_FOR_HALVING], bias, first)
    return Price(distance=distance, loss=mean, standard_error=error, halved_at=halved_at)


def _halving(losses: Losses, offsets: Array, bias: Array, price: float) -> float | None:
    last = price
    for doublings in range(1, _MOST_DOUBLINGS if price > 0 else 0):
        more = 2**doublings
        now = float(increases(losses, offsets / math.sqrt(more), bias / more).mean())
        if now <= price / 2:
            share = math.log(2 * last / price) / math.log(last / now) if now > 0 else 1
            return float(2 ** (doublings - 1 + share))
        last = now
    return None


def movement(
    grid: Grid, anchors: Sequence[Anchor], differences: Array, rng: np.random.Generator
) -> Movement:
    """How far apart two runs are on average, with rounding and without it.

    Rounded runs seldom differ, but then by a whole cell, which on average is further than before.
    Each of the pilot's differences is added to one fit, and judged on another fit's rows.
    """
    has_rows = all(anchor.rows is not None for anchor in anchors)
    regresses = anchors[0].link in ("identity", "exp")

    def apart(trial: int, one: Array, other: Array) -> float:
        rows = anchors[(trial + 1) % len(anchors)].rows
        if not has_rows or rows is None or np.array_equal(one, other):
            return float(np.hypot.reduce(one - other))
        scores = np.array([rows @ each.reshape(grid.shape).T for each in (one, other)])
        if regresses:
            first, second = np.exp(np.minimum(scores, 300)) if anchors[0].link == "exp" else scores
            return float(np.sqrt(np.mean((first - second) ** 2)))
        first, second = scores > 0 if grid.shape[0] == 1 else scores.argmax(axis=2)
        return float(np.mean(first != second))

    def fits(trial: int) -> tuple[Array, Array]:
        fit = anchors[trial % len(anchors)].numbers.ravel()
        return fit, fit + differences[trial % len(differences)]

    def rounded(trial: int) -> list[Array]:
        seed = rng.integers(2**63)
        return [grid._round_flat(fit, np.random.default_rng(seed)) for fit in fits(trial)]

    trials = max(len(differences), min(_TRIALS, _MOST_NUMBERS_TRIED // differences.shape[1]))
    return Movement(
        measure="distance" if not has_rows else "rms-distance" if regresses else "churn",
        unrounded=float(np.mean([apart(k, *fits(k)) for k in range(len(differences))])),
        rounded=float(np.mean([apart(k, *rounded(k)) for k in range(trials)])),
    )
