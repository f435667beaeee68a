"""Algorithms 1 and 2 on their own: the law of one run, and how often two runs differ.

Q0 is uniform on the unit cube, and densities and losses are steps along its last coordinate, so
every probability is known exactly. With `atoms`, Q0 is finite: one point for each half of a step.
With a `rarity`, Q0 makes the first step that many times less likely, in favour of the second.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from repaudit.algorithms import bounds, uniform_ball
from repaudit.algorithms.sampling import Propose, Score
from repaudit.errors import RepauditError
from repaudit.paper.lab import Array, Lab, Reading, Trial, norm
from repaudit.paper.statement import Case, cases_from, stated

_DIMENSIONS = (1, 2, 3, 8, 32)
_ETAS = (1.0, 2.0, 0.5, 10.0, 0.01, 300.0, 1e5)
_WEIGHTS = (
    [1, 1], [1, 0], [0, 1], [1, 3], [1, 1, 0], [0, 1, 1], [1, 2, 3], [3, 2, 1], [5, 0, 4, 1],
    [1] * 9 + [0], [0] + [1] * 9, [9, 10, 11, 10], [1, 1, 1, 1, 20],
)  # fmt: skip
_ENERGIES = (  # eta times the loss
    [0, 1], [0, 0], [1, 0], [0, 0.2], [3, 0], [1, 2], [2, 0, 1], [0, 1, 2, 3, 4], [2, 2.5, 3],
    [0, 40], [4, 4, 0, 4, 4, 4, 4, 4],
)  # fmt: skip
_CHANGES = {"all": [1.0], "every other": [1.0, 0], "seesaw": [1.0, -1], "uneven": [0.5, 1, -0.2]}
# One candidate in 4,096 will do, so a sampler that looks at a fixed number of them goes wrong.
_RARE = 2048


def _cube(d: int, atoms: int) -> Propose:
    def propose(k: int, rng: np.random.Generator) -> Array:
        points = rng.random((k, d))
        return (np.floor(points * atoms) + 0.5) / atoms if atoms else points

    return propose


def _skewed(d: int, steps: int, atoms: bool, rarity: float) -> tuple[Propose, Array]:
    """Q0, and its density on each step."""
    uniform, density = _cube(d, 2 * steps * atoms), np.ones(steps)
    if rarity == 1:
        return uniform, density
    if rarity < 1 or steps < 2:
        raise RepauditError("The rarity must be 1, or above 1 with at least two steps.")
    density[:2] = 1 / rarity, 2 - 1 / rarity

    def propose(k: int, rng: np.random.Generator) -> Array:
        points = uniform(k, rng)
        points[:, -1] += ((points[:, -1] < 1 / steps) & (rng.random(k) >= 1 / rarity)) / steps
        return points

    return propose, density


def _steps(heights: Array) -> Callable[[ArrayLike], Array]:
    def height(candidates: ArrayLike) -> Array:
        places = np.asarray(candidates)[:, -1] * len(heights)
        return np.asarray(heights.take(places.astype(np.intp), mode="clip"))

    return height


def _heights(values: Sequence[float]) -> Array:
    heights = np.array(values, float)
    if heights.min() < 0:
        raise RepauditError("The statement assumes that no weight or loss is negative.")
    return heights


def _position(
    lab: Lab, d: int, score: Score, reference: Propose, parameter: float, rng: np.random.Generator
) -> float:
    """The last coordinate of one output, or NaN if that was never a candidate."""
    offered: list[Array] = []

    def propose(k: int, rng: np.random.Generator) -> Array:
        offered.append(reference(k, rng))
        return offered[-1].copy()

    output = lab.call(d, score, propose, parameter, rng)
    was_offered = any((batch == output).all(axis=1).any() for batch in reversed(offered))
    return float(output[-1]) if was_offered else math.nan


def _check_positions(
    lab: Lab, position: Callable[[Trial], float], masses: Array, cost: float
) -> Reading:
    stranger = "an output was not one of the candidates that `propose` returned"
    return lab.law(position, masses, what="last coordinate", if_nan=stranger, cost=cost)


def _cost(steps: float) -> float:
    """What to divide a case's trials by, since a user's sampler may take its steps one by one."""
    return max(1.0, steps / 4)


def _laws(
    p: list[float], q: list[float], headroom: float = 1.0, d: int = 1, atoms: bool = False
) -> Case:
    return {"p": p, "q": q, "headroom": headroom, "d": d, "atoms": atoms, "rarity": 1}


@stated(
    id="alg1",
    title="Correlated sampling",
    assumptions="normalised densities under one ceiling",
    bound="the output has law P, and P[two runs differ] <= 2 TV / (1 + TV)",
    latex=r"the output has law $P$, and $\Pr[\mbox{two runs differ}] \le 2\,TV / (1 + TV)$",
    strategy=cases_from(
        _laws, p=_WEIGHTS, q=_WEIGHTS, headroom=(1.0, 1.5, 4.0), d=_DIMENSIONS, atoms=(False, True)
    ),
    anchors=[
        _laws([1, 1, 0], [0, 1, 1]),
        _laws([1, 3, 8], [1, 4, 7]),
        _laws([1, 1, 1, 0], [0, 1, 1, 1], 4.0),
        _laws([1, 2, 3], [1, 2, 3], 20.0, 2),
        _laws([1, 3], [1, 2], d=2, atoms=True),
        {**_laws([1, 0], [1, 0]), "rarity": _RARE},
    ],
    cases=30,
    trials=1500,
    mechanism="correlated_sample",
)
def correlated(
    lab: Lab, *, p: list[float], q: list[float], headroom: float, d: int, atoms: bool, rarity: float
) -> Reading:
    if not (any(p) and any(q)):
        raise RepauditError("Neither p nor q may be all 0.")
    size = math.lcm(len(p), len(q))
    one, other = (np.repeat(w / w.mean(), size // len(w)) for w in (_heights(p), _heights(q)))
    propose, reference = _skewed(d, size, atoms, rarity)
    ceiling = float(max(1, headroom) * (np.maximum(one, other) / reference).max())
    first, second = _steps(one / reference), _steps(other / reference)

    def position(trial: Trial) -> float:
        return _position(lab, d, first, propose, ceiling, trial.first())

    masses, cost = np.repeat(one, 2) / (2 * size), _cost(ceiling)
    _check_positions(lab, position, masses, 2 * cost)
    bound = bounds.correlated_disagreement(tv=min(1.0, float(np.abs(one - other).mean()) / 2))
    differs = lab.outputs_differ(d, (first, second), propose, ceiling)
    return lab.probability(differs, bound, what="the two outputs differed", cost=cost)


def _losses(energies: list[float], eta: float, d: int = 1, atoms: bool = False) -> Case:
    return {"losses": [energy / eta for energy in energies], "eta": eta, "d": d, "atoms": atoms}


def _law(
    energies: list[float], eta: float, d: int = 1, atoms: bool = False, rarity: float = 1
) -> Case:
    return {**_losses(energies, eta, d, atoms), "rarity": rarity}


@stated(
    id="3.2.1",
    title="Exponential mechanism: law",
    assumptions="loss >= 0",
    bound="the output has density proportional to exp(-eta L)",
    latex=r"the output has density proportional to $\exp(-\eta L)$",
    strategy=cases_from(_law, energies=_ENERGIES, eta=_ETAS, d=_DIMENSIONS, atoms=(False, True)),
    anchors=[
        _law([0, 2.5], 1.0),
        _law([0, 1, 2, 3], 10.0, 2),
        _law([1, 0], 0.01, atoms=True),
        _law([7, 5], 2.0),
        _law([0, 40], 1.0, rarity=_RARE),
    ],
    cases=50,
    trials=2000,
    mechanism="exponential_mechanism",
    note="An exact law, so it has no tightness.",
)
def law(
    lab: Lab, *, losses: list[float], eta: float, d: int, atoms: bool, rarity: float
) -> Reading:
    if eta < 0:
        raise RepauditError("The statement assumes that eta is not negative.")
    heights = _heights(losses)
    loss, (propose, reference) = _steps(heights), _skewed(d, len(heights), atoms, rarity)
    weights = np.repeat(reference * np.exp(-eta * heights), 2)

    def position(trial: Trial) -> float:
        return _position(lab, d, loss, propose, eta, trial.shared())

    return _check_positions(lab, position, weights / weights.sum(), _cost(1 / weights.mean()))


def _two_losses(
    energies: list[float], gap: float, change: str, eta: float, d: int = 1, atoms: bool = False
) -> Case:
    moved = np.maximum(energies + gap * np.resize(_CHANGES[change], len(energies)), 0)
    return {"others": (moved / eta).tolist(), **_losses(energies, eta, d, atoms)}


@stated(
    id="3.2.2",
    title="Exponential mechanism agrees",
    assumptions="both losses >= 0",
    bound="P[two runs differ] <= eta sup |L - L'|",
    latex=r"$\Pr[\mbox{two runs differ}] \le \eta \sup |L - L'|$",
    strategy=cases_from(
        _two_losses,
        energies=_ENERGIES,
        gap=(0.4, 0.1, 0.8, 0.01, 0),
        change=tuple(_CHANGES),
        eta=_ETAS,
        d=_DIMENSIONS,
        atoms=(False, True),
    ),
    anchors=[
        _two_losses([0, 0], 0.08, "all", 1.0),
        _two_losses([2, 2], 0.4, "seesaw", 10.0, 2),
        _two_losses([0, 40, 2], 0.4, "all", 0.01),
    ],
    cases=50,
    trials=4000,
    mechanism="exponential_mechanism",
)
def coupling(
    lab: Lab, *, losses: list[float], others: list[float], eta: float, d: int, atoms: bool
) -> Reading:
    if len(losses) != len(others):
        raise RepauditError("losses and others must be equally long.")
    one, other = _heights(losses), _heights(others)
    propose = _cube(d, 2 * len(one) * atoms)
    differs = lab.outputs_differ(d, (_steps(one), _steps(other)), propose, eta)
    bound = bounds.exponential_disagreement(eta=eta, gap=float(np.abs(one - other).max()))
    cost = _cost(1 / np.exp(-eta * one).mean())
    return lab.probability(differs, bound, what="the two outputs differed", cost=cost)


def _needle(d: int, sharpness: float, delta: float, cap: float, radius: float, eta: float) -> Case:
    """A needle on which rejection takes about `sharpness` steps, and whose bound is delta."""
    lipschitz = sharpness ** (1 / d) / (eta * radius)
    shape: dict[str, Any] = {"eta": eta, "d": d, "radius": radius, "lipschitz": lipschitz}
    low, alpha = 0.0, 100 / eta
    for _ in range(20):
        middle = (low + alpha) / 2
        too_likely = bounds.exponential_tail(alpha=middle, **shape) > delta
        low, alpha = (middle, alpha) if too_likely else (low, middle)
    return {"alpha": alpha, "height": cap * alpha, **shape}


@stated(
    id="3.4",
    title="Exponential mechanism: utility",
    assumptions="an L-Lipschitz loss >= 0 on a ball of radius B",
    bound="P[L(h) - min L >= alpha] <= exp(-eta alpha / 2) max((4 B L / alpha)^d, 1)",
    latex=r"$\Pr[L(h) - \min L \ge \alpha] \le e^{-\eta\alpha/2} \max((4BL/\alpha)^d, 1)$",
    strategy=cases_from(
        _needle,
        d=(1, 2, 3),
        sharpness=(10, 20, 5, 40),
        delta=(0.5, 0.2, 0.8, 0.05),
        cap=(2.0, 1.01, 0.7, 0.6, 0.5, 0.4),
        radius=(1.0, 0.01, 50.0),
        eta=_ETAS,
    ),
    anchors=[_needle(1, 20, 0.2, 2.0, 1.0, 10.0), _needle(1, 20, 0.2, 0.6, 1.0, 1.0)],
    cases=100,
    trials=300,
    mechanism="exponential_mechanism",
)
def utility(
    lab: Lab, *, alpha: float, height: float, eta: float, d: int, radius: float, lipschitz: float
) -> Reading:
    """The loss rises from a point on the ball's edge, where the good h have the least room."""
    tip, propose = -radius * np.eye(d)[0], uniform_ball(d, radius=radius)

    def loss(candidates: ArrayLike) -> Array:
        distances = np.linalg.norm(np.asarray(candidates) - tip, axis=1)
        return np.asarray(np.minimum(lipschitz * distances, height))

    def excess(trial: Trial) -> float:
        return min(lipschitz * norm(lab.call(d, loss, propose, eta, trial.shared()) - tip), height)

    delta = bounds.exponential_tail(alpha=alpha, eta=eta, d=d, radius=radius, lipschitz=lipschitz)
    return lab.tail(excess, alpha, delta, what="L(h) - min L", largest=2 * radius * lipschitz)
