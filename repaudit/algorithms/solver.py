"""Minimise a strongly convex empirical risk, and certify the distance to its minimiser.

If F is mu-strongly convex then |h - argmin F| <= |grad F(h)| / mu. So the search needs no trust:
the certificate is one more gradient, with its floating-point error added.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from repaudit.algorithms import _checks as checks
from repaudit.algorithms._checks import Array
from repaudit.algorithms._lbfgs import descend, norm
from repaudit.algorithms._sample import Sample, read_sample
from repaudit.algorithms.losses import EPSILON, Loss, row_norms
from repaudit.errors import RepauditError

_BLOCK = 2**16  # Entries in one block of gradients. A choice: 512 kB stays in the cache.


@dataclass(frozen=True)
class Solution:
    """An unrounded minimiser, which is not replicable. The exact one is within `distance` of it."""

    h: Array
    distance: float
    steps: int


def minimise_risk(
    loss: Loss,
    data: Any,
    *,
    mu: float,
    tau: float,
    regularise: bool = False,
    d: int | None = None,
    counts: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    max_steps: int = 10_000,
) -> Solution:
    """h_S to within tau: the minimiser of L_S(h), plus mu |h|^2 / 2 if `regularise`.

    Without `regularise` the loss itself must be mu-strongly convex. Raises if the distance cannot
    be certified.

    >>> minimise_risk(mean_loss(), np.array([[1.0], [2.0]]), mu=1, tau=1e-9).h.round(6)
    array([1.5])
    """
    sample = read_sample(data, counts, weights)
    return solve(loss, sample, sample.dimension(d), mu, tau, regularise, max_steps)


def solve(
    loss: Loss,
    sample: Sample,
    d: int,
    mu: float,
    tau: float,
    regularise: bool,
    max_steps: int,
    lipschitz: float = math.inf,
    gradient_bound: float = math.inf,
) -> Solution:
    """`minimise_risk` on a checked sample. It refuses either bound if the rows disprove it."""
    checks.positive(mu=mu, tau=tau)
    checks.whole(max_steps=max_steps)
    if not isinstance(loss, Loss):
        raise RepauditError("loss must be a Loss, such as Loss(value, gradient) or huber_loss().")
    if not regularise and loss.strong_convexity is not None and loss.strong_convexity < mu:
        raise RepauditError(
            f"The loss is only {loss.strong_convexity:.6g}-strongly convex, but mu = {mu:.6g}. "
            "Lower mu, give the loss a ridge, or use regularised_erm."
        )
    checks.fits_in_memory(400.0 * d, f"The solver, with d = {d:,},", "Use fewer coordinates.")
    risk = _Risk(loss, sample, d, ridge=mu if regularise else 0.0)
    origin = np.zeros(d)
    first_value, first_gradient = risk.value(origin), risk.gradient(origin)
    # The other half of tau is left for floating-point error.
    h, steps = descend(risk.gradient, origin, first_gradient, mu, mu * tau / 2, int(max_steps))

    gradient, error, steepest = risk.checked_gradient(h)
    _check_convexity(h, mu, first_value, first_gradient, risk.value(h), gradient, steepest)
    if steepest > lipschitz * (1 + 1e-6):
        raise RepauditError(
            f"The loss is not {lipschitz:.6g}-Lipschitz: one row's gradient has norm "
            f"{steepest:.6g}. Raise lipschitz, or clip each row to a norm that is fixed beforehand."
        )
    distance = (norm(gradient) + error) / mu * (1 + (d + 4) * EPSILON)
    solution = certified(Solution(h, distance, steps), tau, error / mu)
    least = risk.least_gradient_bound(solution, mu) if steepest > gradient_bound else 0.0
    if least > gradient_bound * (1 + 1e-6):
        raise RepauditError(
            f"gradient_bound = {gradient_bound:.6g} is too small: whatever h* is, a row of this "
            f"sample has a gradient of norm at least {least:.6g} there. Raise it to a bound for "
            "the whole distribution, or clip each row to a norm that is fixed beforehand."
        )
    return solution


def certified(solution: Solution, tau: float, floating_point_error: float) -> Solution:
    """The solution if it is within tau, as the grid assumes."""
    if solution.distance <= tau:
        return solution
    way_out = (
        f"Floating-point error alone accounts for {floating_point_error:.3g}: pass a larger tau, "
        "the same in every run, or centre and scale the data."
        if floating_point_error > tau / 2
        else "Check that the loss is convex and differentiable. Then put the features on one "
        "scale, or raise max_steps, mu or tau."
    )
    raise RepauditError(
        f"The solver did not converge: after {solution.steps:,} steps it can certify a distance "
        f"of {solution.distance:.3g} from the optimum, and the grid allows tau = {tau:.3g}. "
        + way_out
    )


@dataclass(frozen=True)
class _Risk:
    """L_S(h) + ridge |h|^2 / 2, summed over blocks of rows."""

    loss: Loss
    sample: Sample
    d: int
    ridge: float

    @property
    def block(self) -> int:
        return max(1, min(_BLOCK // self.d, 8192, len(self.sample.shares)))

    def value(self, h: Array) -> float:
        total = self.ridge / 2 * (h @ h)
        for rows, shares in self.sample.blocks(self.block):
            values = self.loss.value(h, rows)
            total += shares @ checks.finite_array("loss.value(h, rows)", values, shares.shape)
        return float(total)

    def gradient(self, h: Array) -> Array:
        total = self.ridge * h
        for rows, shares in self.sample.blocks(self.block):
            if self.loss.weighted_gradient is None:
                total += shares @ self._gradients(h, rows, len(shares))
            else:
                total += np.asarray(self.loss.weighted_gradient(h, rows, shares))
        return total

    def checked_gradient(self, h: Array) -> tuple[Array, float, float]:
        """The gradient, a bound on its floating-point error, and the longest row's gradient."""
        total = self.ridge * h
        magnitude, error, steepest = norm(total), 0.0, 0.0
        for rows, shares in self.sample.blocks(self.block):
            gradients = self._gradients(h, rows, len(shares))
            lengths = row_norms(gradients)
            total += shares @ gradients
            magnitude += float(shares @ lengths)
            steepest = max(steepest, lengths.max())
            if self.loss.gradient_error is not None:
                error += shares @ np.asarray(self.loss.gradient_error(h, rows))
        checks.finite_array("loss.gradient(h, rows)", total)
        # A sum of k terms, in any order, is off by at most k ulps of the sum of their sizes.
        # 64 more cover the shares and each row's own last places.
        terms = self.block + len(self.sample.shares) / self.block + 64
        return total, float(error + terms * EPSILON * magnitude), float(steepest)

    def least_gradient_bound(self, solution: Solution, mu: float) -> float:
        """What M must at least be, or 0 if the loss does not tell its smoothness beta.

        h_S is within M / mu of h*, so no row's gradient at h_S is longer than M (1 + beta / mu).
        """
        if self.loss.smoothness is None:
            return 0.0
        least = 0.0
        for rows, shares in self.sample.blocks(self.block):
            beta = np.asarray(self.loss.smoothness(rows))
            lengths = row_norms(self._gradients(solution.h, rows, len(shares)))
            least = max(least, np.max((lengths - beta * solution.distance) / (1 + beta / mu)))
        return float(least)

    def _gradients(self, h: Array, rows: Any, k: int) -> Array:
        gradients = checks.real_array("loss.gradient(h, rows)", self.loss.gradient(h, rows))
        if gradients.shape != (k, self.d):
            raise RepauditError(
                f"loss.gradient(h, rows) must return one gradient for each row, shape "
                f"{(k, self.d)}, not {gradients.shape}. If h does not have {self.d} coordinates, "
                "pass d."
            )
        return gradients


def _check_convexity(
    h: Array, mu: float, f0: float, g0: Array, f1: float, g1: Array, steepest: float
) -> None:
    """Hold the two ends of the search, 0 and h, to the definition of strong convexity."""
    curve = mu / 2 * (h @ h)
    # Generous: terms may cancel inside a loss, and that is no reason to refuse it.
    slack = 1e-6 * (abs(f0) + abs(f1) + (norm(g0) + steepest) * norm(h)) + 1e-14
    if not g0 @ h + curve - slack <= f1 - f0 <= g1 @ h - curve + slack:
        raise RepauditError(
            f"The objective is not {mu:.6g}-strongly convex, or loss.gradient is not the gradient "
            "of loss.value, so no distance from the optimum can be certified. Check both."
        )
