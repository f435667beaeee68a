"""Stochastic optimisation problems, most of them chosen to make one bound nearly tight."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from repaudit.errors import RepauditError
from repaudit.problems import _support as support
from repaudit.problems._support import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """A distribution on the rows of `points`, a loss, its minimiser and its constants.

    `loss(h, z)` maps one hypothesis and n rows to n losses, or k hypotheses, shape (k, d), to a
    (k, n) table. `gradient(h, z)` gives one hypothesis's (n, d) gradients; at a kink it picks a
    side. A constant that does not apply is infinite, or 0 for mu.
    """

    name: str
    points: Array = field(repr=False)
    probabilities: Array = field(repr=False)
    loss: Callable[[Array, Array], Array] = field(repr=False)
    gradient: Callable[[Array, Array], Array] = field(repr=False)
    h_star: Array
    radius: float = math.inf  # B: H is this ball around 0
    lipschitz: float = math.inf  # L
    loss_bound: float = math.inf  # M0, with 0 <= loss <= M0
    gradient_bound: float = math.inf  # M, at h_star
    mu: float = 0.0  # strong convexity
    smoothness: float = math.inf  # beta

    @property
    def d(self) -> int:
        """The dimension of h."""
        return len(self.h_star)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """n independent points, one a row."""
        return self.points[support.draw_rows(self.probabilities, n, rng)]

    def sample_counts(self, n: int, rng: np.random.Generator) -> tuple[Array, NDArray[np.int64]]:
        """n independent points as (points, counts), at a cost that does not grow with n."""
        return self.points.copy(), support.draw_counts(self.probabilities, n, rng)

    def risk(self, h: ArrayLike) -> float:
        """L_D(h), exactly."""
        point = support.vector("h", h)
        if point.shape != (self.d,):
            raise RepauditError(f"h must have shape ({self.d},), not {point.shape}.")
        return float(self.loss(point, self.points) @ self.probabilities)

    def excess_risk(self, h: ArrayLike) -> float:
        """L_D(h) - L_D(h*)."""
        return self.risk(h) - self.risk(self.h_star)


def flat(d: int = 1) -> Problem:
    """The loss is a fair coin z, whatever h is. All of L_S - L_D is noise, as in Lemma 3.1.

    >>> flat().risk(np.array([0.3]))
    0.5
    """
    d = support.whole("d", d, 10**9)
    return Problem(
        name="flat",
        points=np.array([[0.0], [1.0]]),
        probabilities=np.full(2, 0.5),
        loss=lambda h, z: np.zeros((*h.shape[:-1], 1)) + z[:, 0],
        gradient=lambda h, z: np.zeros((len(z), d)),
        h_star=np.zeros(d),
        radius=1, lipschitz=0, loss_bound=1, gradient_bound=0, smoothness=0,
    )  # fmt: skip


def needle(alpha: float = 0.1) -> Problem:
    """min(h + 1, alpha) on [-1, 1], without noise: the good h are hard to hit, as in Lemma 3.4.

    >>> needle(0.1).risk(np.array([-1.0])), needle(0.1).risk(np.array([0.0]))
    (0.0, 0.1)
    """
    support.within("alpha", alpha, 0, 2)
    return Problem(
        name="needle",
        points=np.zeros((1, 1)),
        probabilities=np.ones(1),
        loss=lambda h, z: np.minimum(h + 1, alpha) + np.zeros(len(z)),
        gradient=lambda h, z: np.full((len(z), 1), float(h[0] + 1 < alpha)),
        h_star=np.array([-1.0]),
        radius=1, lipschitz=1, loss_bound=alpha, gradient_bound=1,
    )  # fmt: skip


def axes(d: int = 1) -> Problem:
    """|h - z|^2 / 2 with z uniform on +-e_i. h_S is the mean, and as noisy as Lemma 3.7 allows.

    >>> axes(2).excess_risk(np.array([1.0, 0.0]))
    0.5
    """
    points = support.signed_axes(d)
    return Problem(
        name="axes",
        points=points,
        probabilities=np.full(len(points), 1 / len(points)),
        loss=lambda h, z: _squared_distances(h, z) / 2,
        gradient=lambda h, z: h - z,
        h_star=np.zeros(points.shape[1]),
        gradient_bound=1, mu=1, smoothness=1,
    )  # fmt: skip


def linear(d: int = 1) -> Problem:
    """<h, z> with z uniform on +-e_i. The risk is 0, and regularised ERM gives -mean / mu.

    >>> linear(2).risk(np.array([1.0, 2.0]))
    0.0
    """
    return replace(
        axes(d),
        name="linear",
        loss=lambda h, z: h @ z.T,
        gradient=lambda h, z: z.copy(),
        lipschitz=1, mu=0.0, smoothness=0,
    )  # fmt: skip


def cone(h_star: ArrayLike = (1.0,), *, smoothing: float = 0.01) -> Problem:
    """|h - h*|, Huberised within `smoothing` of h*, without noise: every step off h* costs L.

    >>> round(cone([1.0]).excess_risk(np.array([3.0])), 3)
    1.995
    """
    tip = support.vector("h_star", h_star)
    if tip.ndim != 1 or tip.size == 0 or not np.isfinite(tip).all():
        raise RepauditError(f"h_star must be a vector of finite numbers, not {h_star!r}.")
    support.within("smoothing", smoothing, 0, 1e300)

    def loss(h: Array, z: Array) -> Array:
        distance = np.sqrt(_squared_distances(h, z))
        inner = np.minimum(distance, smoothing)
        return np.asarray(inner / smoothing * (distance - inner / 2))

    def gradient(h: Array, z: Array) -> Array:
        distance = np.sqrt(_squared_distances(h, z))
        return np.asarray((h - z) / np.maximum(distance, smoothing)[:, None])

    return Problem(
        name="cone",
        points=tip[None, :].copy(),
        probabilities=np.ones(1),
        loss=loss,
        gradient=gradient,
        h_star=tip,
        lipschitz=1, gradient_bound=0, smoothness=1 / smoothing,
    )  # fmt: skip


def two_wells(d: int = 1, *, p: float = 0.7) -> Problem:
    """min(|h - z|, 1/2) on the unit ball, with z = e_1/2 w.p. p and -e_1/2 otherwise: not convex.

    The risk is (1 - p)/2 at h* = e_1/2, p/2 at the local minimum -e_1/2, and 1/2 off both wells.

    >>> [round(two_wells().risk(np.array([h])), 2) for h in (0.5, -0.5)]
    [0.15, 0.35]
    """
    support.within("p", p, 0.5, 1)
    points = np.zeros((2, support.whole("d", d, 10**9)))
    points[:, 0] = 0.5, -0.5

    def gradient(h: Array, z: Array) -> Array:
        distance = np.sqrt(_squared_distances(h, z))[:, None]
        return np.asarray((h - z) / np.where((distance > 0) & (distance < 0.5), distance, np.inf))

    return Problem(
        name="two_wells",
        points=points,
        probabilities=np.array([p, 1 - p]),
        loss=lambda h, z: np.minimum(np.sqrt(_squared_distances(h, z)), 0.5),
        gradient=gradient,
        h_star=points[0].copy(),
        radius=1, lipschitz=1, loss_bound=0.5,
    )  # fmt: skip


def _squared_distances(h: Array, z: Array) -> Array:
    steps = h[..., None, :] - z
    return np.asarray(np.einsum("...i,...i->...", steps, steps))
