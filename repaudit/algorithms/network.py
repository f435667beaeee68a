"""The two-layer ReLU network of section 3.5, trained through its linearisation."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from repaudit.algorithms import _checks as checks
from repaudit.algorithms import bounds
from repaudit.algorithms._checks import Array
from repaudit.algorithms._sample import Sample, read_sample
from repaudit.algorithms.bounds.rounding import Rule
from repaudit.algorithms.losses import EPSILON, check_labels, logistic_slope, row_norms
from repaudit.algorithms.rounding import Basis, check_basis, round_to_grid
from repaudit.algorithms.solver import Solution, certified
from repaudit.errors import RepauditError

_BLOCK = 2**18  # Activations handled at a time. A choice, which keeps them to 2 MB.
_SMOOTHNESS = 1 / 4  # of the logistic loss, on features of norm at most 1


@dataclass(frozen=True, eq=False)
class Network:
    """f(x) = sum_s signs[s] max(0, <weights[s], x>) / sqrt(m). `weights` has shape (m, d)."""

    weights: Array
    signs: Array

    def output(self, x: ArrayLike) -> Array:
        """f at each row of x."""
        m, d = self.weights.shape
        rows = checks.finite_array("x", x)
        if rows.shape[1:] != (d,):
            raise RepauditError(f"x must have shape (k, {d}), not {rows.shape}.")
        outputs = np.empty(len(rows))
        for block in _blocks(len(rows), m):
            outputs[block] = np.maximum(rows[block] @ self.weights.T, 0) @ self.signs
        return outputs / math.sqrt(m)

    def predict(self, x: ArrayLike) -> NDArray[np.int64]:
        """The label, -1 or +1, of each row of x."""
        return np.where(self.output(x) > 0, 1, -1)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Network)
            and np.array_equal(self.weights, other.weights)
            and np.array_equal(self.signs, other.signs)
        )


def train_network(
    data: tuple[ArrayLike, ArrayLike],
    rng: np.random.Generator,
    *,
    rho: float,
    m: int,
    r: float,
    mu: float,
    rule: Rule = "paper",
    basis: Basis = "axes",
    delta: float | None = None,
    tau: float | None = None,
    counts: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    n: float | None = None,
    max_steps: int = 10_000,
) -> Network:
    """Initialise, minimise the surrogate in H_r, round, project: rho-replicable by 3.16.

    `data` is (X, y), with rows of unit norm and labels -1 or +1. Any width m, reach r and
    regularisation mu are replicable; `bounds.network_parameters` gives those of Theorem 3.17.
    `delta`, by default rho/4, is that of Lemma 3.14: it enters C and not the grid. The grid has
    m d dimensions, so by default it is not rotated. The rest is as in `strongly_convex_erm`.

    >>> data, rng = (np.eye(2), [1, -1]), np.random.default_rng(7)
    >>> network = train_network(data, rng, counts=[10**12] * 2, rho=0.1, m=256, r=16, mu=0.02)
    >>> network.predict(np.eye(2))
    array([ 1, -1])
    """
    checks.probability(rho=rho)
    sample = read_sample(data, counts, weights)
    x, y = _labelled_unit_rows(sample)
    n, d = sample.guaranteed_n(n), x.shape[1]
    c = bounds.linearisation_error(m=m, n=n, r=r, delta=rho / 4 if delta is None else delta)
    _check_memory(m, d, len(x))
    check_basis(basis, m * d)
    if tau is None:
        tau = bounds.solver_tolerance(n=n, mu=mu, gradient_bound=1)
    a = bounds.grid_width(
        n=n, d=m * d, rho=rho, mu=mu, gradient_bound=1, rule=rule, basis=basis, tau=tau
    )
    start = initial_network(m, d, rng)
    solution = _solve(start, x, y, sample.shares, r, mu, c, tau, max_steps)
    rounded = round_to_grid(solution.h, a, rng, basis=basis)
    return Network(start.weights + _project(rounded - start.weights, r), start.signs)


def initial_network(m: int, d: int, rng: np.random.Generator) -> Network:
    """Standard normal weights W0 and uniform signs. They are part of the shared randomness.

    >>> initial_network(8, 2, np.random.default_rng(7)).weights.shape
    (8, 2)
    """
    checks.whole(m=m, d=d)
    checks.generator(rng)
    _check_memory(m, d, 0)
    weights = rng.standard_normal((int(m), int(d)))
    return Network(weights, np.where(rng.random(int(m)) < 0.5, -1.0, 1.0))


def minimise_surrogate(
    start: Network,
    data: tuple[ArrayLike, ArrayLike],
    *,
    r: float,
    mu: float,
    c: float,
    tau: float,
    counts: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    max_steps: int = 10_000,
) -> Solution:
    """W_S to within tau, unrounded, as the (m, d) array `h` of the result.

    It minimises the mean of logistic(y <grad f(x; W0), W - W0> - c), plus mu |W - W0|^2 / 2, over
    H_r: each row of W within r / sqrt(m) of its start. The paper's c is `linearisation_error`.

    >>> start = initial_network(8, 2, np.random.default_rng(7))
    >>> found = minimise_surrogate(start, (np.eye(2), [1, -1]), r=1, mu=0.1, c=0, tau=1e-6)
    >>> found.h.shape, found.distance <= 1e-6
    ((8, 2), True)
    """
    sample = read_sample(data, counts, weights)
    x, y = _labelled_unit_rows(sample)
    m, d = start.weights.shape
    if x.shape[1] != d:
        raise RepauditError(f"The network takes {d} features, but X has {x.shape[1]} columns.")
    _check_memory(m, d, len(x))
    return _solve(start, x, y, sample.shares, r, mu, c, tau, max_steps)


def _solve(
    start: Network, x: Array, y: Array, shares: Array,
    r: float, mu: float, c: float, tau: float, max_steps: int,
) -> Solution:  # fmt: skip
    """Accelerated projected gradient on the move V = W - W0.

    One projected step T contracts by q = 1 / (1 + 4 mu), so T(V) is within
    q / (1 - q) |T(V) - V| = |T(V) - V| / (4 mu) of the optimum. That is the certificate.
    """
    checks.positive(r=r, mu=mu, tau=tau)
    checks.finite(c=c)
    checks.whole(max_steps=max_steps)
    m, d = start.weights.shape
    blocks = _blocks(len(x), m)
    active = [x[block] @ start.weights.T > 0 for block in blocks]
    signed_x, scale = y[:, None] * x, start.signs[:, None] / math.sqrt(m)

    def gradient(move: Array) -> Array:
        scaled, total = scale * move, np.zeros((m, d))
        for block, mask in zip(blocks, active, strict=True):
            gates, rows = mask.astype(np.float64), signed_x[block]
            margins = np.einsum("ij,ij->i", gates @ scaled, rows) - c
            total += gates.T @ ((shares[block] * logistic_slope(margins))[:, None] * rows)
        return scale * total + mu * move

    # Floating point: each margin sums m + d terms, and each gradient one for every row of a block.
    sums = len(active[0]) + len(blocks) + abs(c) + 64
    storing = EPSILON * (float(np.linalg.norm(start.weights)) + r)
    root = math.sqrt(mu / (_SMOOTHNESS + mu))
    momentum = (1 - root) / (1 + root)
    move = ahead = np.zeros((m, d))
    steps, distance, error = 0, math.inf, 0.0
    while distance > tau >= error and steps < max_steps:
        stepped = _project(ahead - gradient(ahead) / (_SMOOTHNESS + mu), r)
        gradient_error = EPSILON * (sums + (m + d + 16) * (1 + mu) * float(np.linalg.norm(ahead)))
        error = 2 * gradient_error / mu + storing
        residual = float(np.linalg.norm(stepped - ahead)) * (1 + (m + 8) * d * EPSILON)
        distance = _SMOOTHNESS / mu * residual + error
        move, ahead = stepped, stepped + momentum * (stepped - move)
        steps += 1
    return certified(Solution(start.weights + move, distance, steps), tau, error)


def _project(move: Array, r: float) -> Array:
    """The nearest move whose rows all have norm at most r / sqrt(m)."""
    radius = r / math.sqrt(len(move))
    return np.asarray(move * (radius / np.maximum(row_norms(move), radius))[:, None])


def _blocks(rows: int, m: int) -> list[slice]:
    size = max(1, _BLOCK // m)
    return [slice(first, first + size) for first in range(0, rows, size)]


def _labelled_unit_rows(sample: Sample) -> tuple[Array, Array]:
    arrays = sample.arrays
    if [array.ndim for array in arrays] != [2, 1]:
        raise RepauditError("The network needs data = (X, y), a tuple, of shapes (n, d) and (n,).")
    x, y = checks.finite_array("X", arrays[0]), checks.real_array("y", arrays[1])
    check_labels(y)
    lengths = row_norms(x)
    if abs((worst := lengths[np.abs(lengths - 1).argmax()]) - 1) > 1e-6:
        raise RepauditError(
            f"The network needs rows of unit norm, but one has norm {worst:.8g}. "
            "Pass X / np.linalg.norm(X, axis=1, keepdims=True)."
        )
    return x / lengths[:, None], y  # rows stored in single precision are a little off


def _check_memory(m: int, d: int, rows: int) -> None:
    # A byte for each activation, and about ten arrays the size of W.
    checks.fits_in_memory(
        float(m) * (rows + 10 * 8 * d),
        f"A network of width m = {m:,}",
        "Use a smaller m: replicability (Proposition 3.16) holds at any width.",
    )
