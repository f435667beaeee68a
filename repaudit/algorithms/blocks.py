"""The field's building blocks, after Impagliazzo, Lei, Pitassi and Sorrell (2022).

Each is rho-replicable on every distribution, and meets its tolerance with probability 1 - delta
(by default rho/4). A sample too small for that is refused, with the n that it needs.
`counts[i]` says how often row i was drawn, which makes a huge sample of few values cheap.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from repaudit.algorithms import _checks as checks
from repaudit.algorithms._checks import Array
from repaudit.algorithms._sample import read_sample
from repaudit.algorithms.bounds import blocks as bounds
from repaudit.algorithms.rounding import round_to_grid
from repaudit.errors import RepauditError


def statistical_query(
    values: ArrayLike,
    rng: np.random.Generator,
    *,
    tolerance: float,
    rho: float,
    delta: float | None = None,
    counts: ArrayLike | None = None,
) -> float:
    """The mean of `values`, which lie in [0, 1], to within `tolerance` of the true mean.

    The sample's mean is rounded to the middle of its cell in a randomly shifted grid.

    >>> values, rng = np.tile([0, 1], 5_000), np.random.default_rng(7)
    >>> abs(statistical_query(values, rng, tolerance=0.1, rho=0.1) - 0.5) <= 0.1
    True
    """
    claim: dict[str, Any] = {"tolerance": tolerance, "rho": rho, "delta": delta}
    points, shares = _numbers(values, counts, bounds.statistical_query_samples(**claim))
    if points.min() < 0 or points.max() > 1:
        raise RepauditError(
            f"values must lie in [0, 1], but they run from {points.min():.6g} to "
            f"{points.max():.6g}. Rescale them by limits that are fixed beforehand."
        )
    rounded = round_to_grid(points @ shares, bounds.statistical_query_width(**claim), rng)
    return min(max(float(rounded), 0.0), 1.0)


def heavy_hitters(
    items: Iterable[Hashable],
    rng: np.random.Generator,
    *,
    threshold: float,
    tolerance: float,
    rho: float,
    delta: float | None = None,
    counts: ArrayLike | None = None,
) -> set[Any]:
    """The items whose share of the sample reaches one random cut near `threshold`.

    The set holds every item of probability threshold + tolerance or more, and none of probability
    threshold - tolerance or less. It may be empty.

    >>> claim, rng = {"threshold": 0.5, "tolerance": 0.2, "rho": 0.2}, np.random.default_rng(7)
    >>> heavy_hitters(["a"] * 9_000 + ["b"] * 1_000, rng, **claim)
    {'a'}
    """
    claim: dict[str, Any] = {"threshold": threshold, "tolerance": tolerance, "rho": rho}
    needed = bounds.heavy_hitters_samples(**claim, delta=delta)
    checks.generator(rng)
    tally = _tally(items, counts)
    if any(map(_holds_nan, tally)):
        raise RepauditError("items holds NaN, which equals nothing. Drop it or give it a name.")
    _require(size := sum(tally.values()), needed)
    cut = threshold + bounds.heavy_hitters_width(**claim, delta=delta) * (rng.random() - 0.5)
    return {item for item, count in tally.items() if count / size >= cut}


def quantile(
    values: ArrayLike,
    rng: np.random.Generator,
    *,
    candidates: ArrayLike,
    tolerance: float,
    rho: float,
    q: float = 0.5,
    delta: float | None = None,
    counts: ArrayLike | None = None,
) -> float:
    """A candidate x with P[X <= x] >= q - tolerance and P[X < x] <= q + tolerance.

    `candidates` are the possible answers, fixed beforehand. A value counts as the next candidate
    at or above it, or as the last. The search is a bisection, and each step compares the sample's
    distribution function with a random level of its own near q.

    >>> ages, rng = np.repeat([20, 30, 40], 10_000), np.random.default_rng(7)
    >>> quantile(ages, rng, candidates=range(100), tolerance=0.1, rho=0.3)
    30
    """
    checks.finite(q=q)
    if not 0 <= q <= 1:
        raise RepauditError(f"q must be in [0, 1], not {q!r}.")
    checks.generator(rng)
    if checks.finite_array("candidates", candidates).ndim != 1:
        raise RepauditError("candidates must list the possible answers, such as range(100).")
    if not (answers := np.unique(np.asarray(candidates))).size:
        raise RepauditError("candidates is empty: list the answers that are possible.")
    claim: dict[str, Any] = {"candidates": answers.size, "tolerance": tolerance, "rho": rho}
    points, shares = _numbers(values, counts, bounds.quantile_samples(**claim, delta=delta))
    width = bounds.quantile_width(**claim, delta=delta)
    low, high, ends = 0, answers.size - 1, _upper_ends(answers.astype(float))
    for level in q + width * (rng.random(bounds.bisection_steps(answers.size)) - 0.5):
        if low < high:
            middle = (low + high) // 2
            reached = shares @ (points <= ends[middle]) >= level
            low, high = (low, middle) if reached else (middle + 1, high)
    answer: float = answers.tolist()[low]
    return answer


def _upper_ends(answers: Array) -> Array:
    """The largest value that counts as each candidate but the last.

    It lies just above the candidate, so that 0.9 counts as 3 * 0.3, and a float32 0.1 as 0.1.
    """
    sizes = np.maximum(np.abs(answers[:-1]), np.diff(answers))
    return np.asarray(answers[:-1] + np.minimum(1e-6 * sizes, 1e-3 * np.diff(answers)))


def _holds_nan(item: Any) -> bool:
    if isinstance(item, tuple):
        return any(map(_holds_nan, item))
    return isinstance(item, float | np.generic) and bool(item != item)


def _numbers(values: ArrayLike, counts: ArrayLike | None, needed: int) -> tuple[Array, Array]:
    if np.ma.is_masked(values):
        raise RepauditError("values has masked entries. Drop or fill those rows first.")
    points = checks.finite_array("values", values)
    if points.ndim != 1:
        raise RepauditError(f"values must hold one number a row, but has shape {points.shape}.")
    if not points.size:
        _require(0, needed)
    sample = read_sample(points, counts, None)
    _require(sample.size, needed)
    return sample.arrays[0], sample.shares


def _tally(items: Any, counts: ArrayLike | None) -> Mapping[Any, float]:
    if isinstance(items, Mapping) or getattr(items, "ndim", 1) != 1:
        raise RepauditError(
            "items must be a sequence with one item for each draw. Give rows as tuples, and a "
            "tally as its items with counts=."
        )
    if np.ma.is_masked(items):
        raise RepauditError("items has masked entries. Drop or fill those rows first.")
    holds_times = isinstance(items, np.ndarray) and items.dtype.kind in "mM"  # tolist gives ints.
    try:
        drawn = items.tolist() if hasattr(items, "tolist") and not holds_times else list(items)
        if counts is None or not drawn:
            return Counter(drawn)
        read_sample(np.arange(len(drawn)), counts, None)
        tally = dict.fromkeys(drawn, 0.0)
        for item, count in zip(drawn, np.asarray(counts).tolist(), strict=True):
            tally[item] += count
    except TypeError as error:
        raise RepauditError(f"items must be numbers, strings or tuples of them: {error}") from None
    return tally


def _require(size: float, needed: int) -> None:
    if size < needed:
        raise RepauditError(
            f"This tolerance, rho and delta need n >= {needed:,}, but the sample has {size:,.0f} "
            "points. Draw more, or raise tolerance or rho."
        )
