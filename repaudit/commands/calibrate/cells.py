"""The shape and width of a grid's cells, from the spread of the fits and the cost of an error.

Take coordinates in which an error e costs |e|^2, and the fits spread by sigma_i along axis i. Two
fits part in proportion to sqrt(sum sigma_i^2 / a_i^2) within a round cell of sides a_i, and the
blocks add up. At a given cost that is least for a_i = sigma_i^(1/2) / (its block's mean)^(1/6).

A metric is that cost as a matrix, or the diagonal of one. None takes the spread itself as the unit.
"""

import math
from collections.abc import Callable

import numpy as np

from repaudit.algorithms.lattices import block_sizes, inverse_of, nearest_points, random_shifts
from repaudit.commands.calibrate.shrinking import Mask
from repaudit.grids.linear import Array

MOST_DENSE = 256
"""With more numbers than this, a pilot cannot learn a whole matrix, and cells follow the axes."""

# These and MOST_DENSE are choices, of precision against time. None is fitted to data.
_FOLDS = 10  # A basis is fitted on nine tenths of the pairs, and judged on the rest.
_SHRINKAGES = (1e-8, 1e-4, 0.01, 0.05, 0.15, 0.4, 0.7, 1.0)  # the weights of a prior to try
_LEAST_SIGMA = 1e-6  # of the largest, so that no side of a cell is zero
_NARROWEST, _WIDEST = 2.0**-10, 2.0**30  # the widths searched, in spreads of the fits
_DISAGREEMENTS_WANTED = 3_000  # The simulated rate is then right to about 2%.
_MOST_NUMBERS_TRIED = 4_000_000  # 32 MB an array


def basis_and_steps(
    differences: Array, metric: Array | None, shrink: Callable[[Mask | slice], Array] | None = None
) -> tuple[Array, Array]:
    """A basis, and each difference in the coordinates of a basis that was fitted without it.

    A basis flatters the differences that it was fitted to, most of all when there are few. So does
    a shrinking matrix, which `shrink` fits to the pairs that it is given.
    """
    scales = _spreads(differences)
    scaled, cost = differences / scales, _in_units(metric, scales)
    dense = scaled.shape[1] <= MOST_DENSE

    def shrunk(used: Mask | slice) -> Array:
        if shrink is None:
            return scaled
        return differences @ shrink(used).T / scales

    whole = shrunk(slice(None))
    shrinkage = _best_shrinkage(whole, cost) if dense else None

    def fitted(rows: Array) -> Array:
        if shrinkage is None:
            return _diagonal_basis(_spreads(rows), cost)
        return _dense_basis(_covariance(rows, *shrinkage), cost)

    steps = np.empty_like(scaled)
    for held in _folds(len(scaled), _FOLDS):
        rows = shrunk(~held)
        basis = fitted(rows[~held])
        steps[held] = np.linalg.solve(basis, rows[held].T).T if dense else rows[held] / basis
    return fitted(whole) * (scales[:, None] if dense else scales), steps


def _folds(count: int, folds: int) -> list[Mask]:
    return [np.arange(count) % folds == fold for fold in range(min(folds, count))]


def _spreads(differences: Array) -> Array:
    """The root mean square of each column. A column of zeros gets the least of the others."""
    largest = np.abs(differences).max(axis=0)
    moved = largest > 0
    if not moved.any():
        return np.ones(len(moved))
    spreads = largest * np.sqrt(np.mean((differences / np.where(moved, largest, 1)) ** 2, axis=0))
    return np.asarray(np.where(moved, spreads, spreads[moved].min()))


def _in_units(metric: Array | None, scales: Array) -> Array | None:
    if metric is None:
        return None
    units = np.maximum(scales / scales.max(), 1e-100)
    if len(scales) > MOST_DENSE:
        return np.asarray(metric * units**2)
    cost = (np.diag(metric) if metric.ndim == 1 else metric) * units * units[:, None]
    cost = cost / np.diag(cost).max()
    return np.asarray(cost + np.diag(1e-10 * np.diag(cost) + 1e-14))


def _covariance(rows: Array, share: float, prior: Array | None) -> Array:
    """The differences' second moments, shrunk towards a multiple of a prior or their diagonal."""
    variances = _spreads(rows) ** 2
    sample = rows.T @ rows / len(rows)
    np.fill_diagonal(sample, variances)
    target = np.diag(variances)
    if prior is not None:
        target = prior * np.trace(np.linalg.solve(prior, sample)) / len(prior)
    return np.asarray((1 - share) * sample + share * target + np.diag(1e-10 * variances))


def _best_shrinkage(rows: Array, cost: Array | None) -> tuple[float, Array | None]:
    """The weight and the prior for `_covariance` that give held-out rows the best likelihood.

    One prior is the inverse of the cost, since a maximum-likelihood fit spreads as the inverse of
    its loss's curvature.
    """

    def misfit(choice: tuple[float, Array | None]) -> float:
        total = 0.0
        for held in _folds(len(rows), 5):
            try:
                root = np.linalg.cholesky(_covariance(rows[~held], *choice))
            except np.linalg.LinAlgError:
                return np.inf
            total += (np.linalg.solve(root, rows[held].T) ** 2).sum()
            total += 2 * held.sum() * np.log(np.diag(root)).sum()
        return total

    priors: list[Array | None] = [None] if cost is None else [None, inverse_of(cost)]
    return min(((share, prior) for prior in priors for share in _SHRINKAGES), key=misfit)


def _dense_basis(covariance: Array, cost: Array | None) -> Array:
    root = np.linalg.cholesky(covariance)
    if cost is None:
        return np.asarray(root)
    squares, axes = np.linalg.eigh(root.T @ cost @ root)
    return np.asarray(root @ axes[:, ::-1] * _stretch(squares[::-1]))


def _diagonal_basis(spreads: Array, cost: Array | None) -> Array:
    return spreads if cost is None else spreads * _stretch(cost * spreads**2)


def _stretch(squares: Array) -> Array:
    """a_i / sigma_i, scaled so that a difference has unit variance in the mean coordinate."""
    sigmas = np.sqrt(np.maximum(squares / squares.max(), _LEAST_SIGMA**2))
    sizes = block_sizes(len(sigmas))
    means = np.add.reduceat(sigmas, np.cumsum([0, *sizes[:-1]])) / sizes
    stretch = sigmas**-0.5 * np.repeat(means, sizes) ** (-1 / 6)
    return np.asarray(stretch * np.sqrt(np.mean(stretch**-2)))


def tune_width(steps: Array, aim: float, rng: np.random.Generator) -> tuple[float, float]:
    """The narrowest width within `aim` on these differences between fits, and its disagreement.

    It leaves a margin of about two standard errors of the pilot. With none, half of all grids
    would disagree more often than `aim`.
    """
    count, d = steps.shape
    each = max(8, min(int(_DISAGREEMENTS_WANTED / aim), _MOST_NUMBERS_TRIED // d) // count)
    starts, pair = random_shifts(count * each, d, rng), np.repeat(np.arange(count), each)
    cells = nearest_points(starts)
    margin = (2 + 10 / count) / math.sqrt(count)
    # Cells are convex, so a trial that disagrees at one width does so at every narrower one.
    disagreed, open_trials = np.zeros(count), np.arange(len(starts))
    narrow, wide = _NARROWEST, _WIDEST
    while wide > 1.002 * narrow:
        width = math.sqrt(narrow * wide)
        moved = nearest_points(starts[open_trials] + steps[pair[open_trials]] / width)
        differs = (moved != cells[open_trials]).any(axis=1)
        counts = disagreed + np.bincount(pair[open_trials[differs]], minlength=count)
        if (counts.mean() + margin * counts.std(ddof=1)) / each <= aim:
            wide, disagreed, open_trials = width, counts, open_trials[~differs]
        else:
            narrow, open_trials = width, open_trials[differs]
    return wide, float(disagreed.mean() / each)
