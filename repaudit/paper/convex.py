"""Section 3.4: regularised ERM for convex Lipschitz losses."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from repaudit.algorithms import Loss, bounds, minimise_risk, regularised_erm
from repaudit.algorithms.bounds.rounding import Rule
from repaudit.paper.families import Family, lipschitz_family, noisy_cone
from repaudit.paper.lab import Array, Lab, Reading, Trial, norm
from repaudit.paper.statement import Case, stated
from repaudit.paper.strongly_convex import SOLVER_ALLOWANCE, group

_PROBLEM: dict[str, Any] = {
    "loss": ("linear", "logistic", "huber"),
    "d": (1, 2, 3, 8, 32),
    "n": (10_000, 100, 1, 10**6, 10**12),
    "mu": (1.0, 0.05, 50.0),
    "lipschitz": (1.0, 0.1, 5.0),
}
_CONES: dict[str, Any] = {
    "d": _PROBLEM["d"],
    "n": (10**6, 10**4, 100, 10**12),
    "rho": (0.5, 0.9, 0.1),
    "optimum": (1.0, 0.1, -5.0),
    "mu": (None, 1.0, 0.05, 20.0),
    "noise": (0.3, 0.05, 0.45),
}
_PLAIN: Case = {name: values[0] for name, values in _PROBLEM.items()}


def _minimiser(family: Family, counts: Array, mu: float, tau: float) -> Array:
    return minimise_risk(family.loss, family.data, mu=mu, tau=tau, regularise=True, counts=counts).h


@stated(
    id="3.10",
    title="Regularised ERM concentrates",
    assumptions="a convex L-Lipschitz loss, regularised by mu",
    bound="|h_S - h_S'| <= 2 L k / (mu sqrt(n)), w.p. 1 - 2 delta",
    latex=r"$\|h_S - h_{S'}\| \le 2Lk/(\mu\sqrt{n})$, w.p. $1 - 2\delta$",
    strategy={**_PROBLEM, "delta": (0.25, 0.1, 0.45)},
    anchors=[_PLAIN | {"mu": 50.0, "delta": 0.02}, _PLAIN | {"d": 32, "delta": 0.25}],
    cases=30,
    trials=100,
)
def concentration(
    lab: Lab, *, loss: str, d: int, n: int, mu: float, lipschitz: float, delta: float
) -> Reading:
    family = lipschitz_family(loss, d, lipschitz)
    tau = bounds.solver_tolerance(n=n, mu=mu, gradient_bound=lipschitz)

    def apart(trial: Trial) -> float:
        samples = trial.first(), trial.second()
        one, other = (_minimiser(family, family.counts(n, rng), mu, tau) for rng in samples)
        return norm(one - other)

    bound = bounds.pair_distance(n=n, mu=mu, gradient_bound=lipschitz, delta=delta)
    largest = 2 * lipschitz / mu
    return lab.tail(
        apart, bound, 2 * delta, what="|h_S - h_S'|", allowance=2 * tau, largest=largest
    )


@stated(
    id="3.11",
    title="Regularised ERM replicates",
    assumptions="as in 3.10, delta < rho/2, a = 2 L k sqrt(d) / ((rho - 2 delta) mu sqrt(n))",
    bound="P[two runs differ] <= rho",
    latex=r"$\Pr[\mbox{two runs differ}] \le \rho$",
    strategy={**_PROBLEM, "rho": (0.5, 0.7, 0.2), "rule": ("paper", "moment")},
    anchors=[
        _PLAIN | {"d": 32, "rho": 0.7, "rule": "paper"},
        _PLAIN | {"d": 8, "lipschitz": 5.0, "rho": 0.3, "rule": "moment"},
    ],
    cases=24,
    trials=150,
)
def replicable(
    lab: Lab, *, loss: str, d: int, n: int, mu: float, lipschitz: float, rho: float, rule: Rule
) -> Reading:
    family = lipschitz_family(loss, d, lipschitz)

    def learn(trial: Trial, sample: np.random.Generator) -> Array:
        return regularised_erm(
            family.loss, family.data, trial.shared(), counts=family.counts(n, sample),
            rho=rho, lipschitz=lipschitz, mu=mu, rule=rule,
        )  # fmt: skip

    return lab.replicates("hypotheses", learn, rho, group(rule))


@stated(
    id="3.12",
    title="Uniform stability",
    assumptions="as in 3.10; S and S' differ in one point",
    bound="sup |loss(h_S, z) - loss(h_S', z)| <= 2 L^2 / (mu n)",
    latex=r"$\sup |\ell(h_S, z) - \ell(h_{S'}, z)| \le 2L^2/(\mu n)$",
    strategy=_PROBLEM | {"n": (10, 1, 2, 1000, 10**6)},
    anchors=[_PLAIN | {"n": 10}, _PLAIN | {"n": 1000, "mu": 50.0, "lipschitz": 5.0}],
    cases=60,
    trials=6,
)
def stability(lab: Lab, *, loss: str, d: int, n: int, mu: float, lipschitz: float) -> Reading:
    family = lipschitz_family(loss, d, lipschitz)
    bound = bounds.stability_rate(n=n, mu=mu, lipschitz=lipschitz)
    tau = 1e-4 * bound / lipschitz

    def change(trial: Trial) -> float:
        others = family.counts(n - 1, trial.first())
        losses = []
        for row in trial.second().choice(family.size, 2, replace=False):
            counts = others + (np.arange(family.size) == row)
            losses.append(family.loss.value(_minimiser(family, counts, mu, tau), family.data))
        return float(np.abs(np.diff(np.array(losses), axis=0)).max())

    return lab.always(change, bound, what="the change in loss", allowance=2 * lipschitz * tau)


def cone_excess(
    trial: Trial, /, d: int, n: int, optimum: float, noise: float, **options: Any
) -> float:
    """The excess risk of one run on a cone with this much noise."""
    cone = noisy_cone(d, optimum, noise)
    points, counts = cone.sample_counts(n, trial.first())
    loss = Loss(cone.loss, cone.gradient)
    return cone.excess_risk(
        regularised_erm(loss, points, trial.shared(), counts=counts, lipschitz=1, **options)
    )


def mean_excess(
    lab: Lab, excess: Callable[[Trial], float], bound: float, allowance: float
) -> Reading:
    """Hold the mean excess risk to a bound. The test needs a ceiling, and clipping is safe."""
    most, what = 16 * bound, "the excess risk"

    def clipped(trial: Trial) -> float:
        return min(excess(trial), most)

    return lab.mean(clipped, bound, within=(0, most), what=what, allowance=allowance)


@stated(
    id="3.13",
    title="Regularised ERM: excess risk",
    assumptions="as in 3.11, delta = rho/4",
    bound="E excess <= mu |h*|^2 / 2 + 2 L^2 k (d + 1) / (mu rho sqrt(n))",
    latex=r"E excess $\le \mu\|h^*\|^2/2 + 2L^2 k(d + 1)/(\mu\rho\sqrt{n})$",
    strategy=_CONES,
    anchors=[
        {"d": 32, "n": 10**6, "rho": 0.5, "optimum": 0.1, "mu": 0.05, "noise": 0.05},
        {"d": 1, "n": 10**12, "rho": 0.5, "optimum": 1.0, "mu": None, "noise": 0.3},
    ],
    cases=30,
    trials=32,
)
def excess_risk(
    lab: Lab, *, d: int, n: int, rho: float, optimum: float, mu: float | None, noise: float = 0.0
) -> Reading:
    """With no mu, the learner takes that of Remark 3."""
    choice = {"optimum_norm": abs(optimum)} if mu is None else {"mu": mu}
    bound = bounds.convex_excess(n=n, d=d, rho=rho, lipschitz=1, optimum_norm=abs(optimum), mu=mu)
    excess = partial(cone_excess, d=d, n=n, optimum=optimum, noise=noise, rho=rho, **choice)
    return mean_excess(lab, excess, bound, SOLVER_ALLOWANCE * bound)
