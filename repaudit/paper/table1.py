"""Table 1: how each learner's excess risk falls with n.

A rate with hidden constants and logarithms cannot be refuted by a fitted slope. So the slope is
reported, and the verdict rests on the explicit bound behind the rate, over the same sizes.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from repaudit import problems
from repaudit.algorithms import (
    bounds,
    initial_network,
    mean_loss,
    minimise_surrogate,
    strongly_convex_erm,
    train_network,
)
from repaudit.paper import lipschitz
from repaudit.paper.convex import cone_excess, mean_excess
from repaudit.paper.lab import Lab, Reading, Trial
from repaudit.paper.network import rounding_cost, surrogate_losses
from repaudit.paper.statement import Case, cases_from, stated
from repaudit.paper.strongly_convex import SOLVER_ALLOWANCE
from repaudit.problems import Problem
from repaudit.record.paper import Rate

# The setting is a choice: small enough to run in seconds. The exponents depend on none of it.
_RHO, _DELTA, _D = 0.5, 0.125, 2  # delta is the learners' default, rho / 4
_UNITS, _RADIUS = 16, 4.0  # of the network
_SIZES = 7  # values of n that a slope is fitted to


class RateRow(NamedTuple):
    """A learner on one problem: the table's exponent, and how to measure and bound its excess."""

    problem: str
    exponent: float
    decades: tuple[int, int]
    excess: Callable[[int, Trial], float]
    bound: Callable[[int], float]
    delta: float | None
    """How often the bound may fail, or None if it bounds the mean."""

    @property
    def sizes(self) -> list[int]:
        return [round(n) for n in np.logspace(*self.decades, _SIZES)]


def lipschitz_row(name: str, problem: Problem, method: lipschitz.Method) -> RateRow:
    def excess(n: int, trial: Trial) -> float:
        h = lipschitz.learn(problem, n, trial, trial.first(), rho=_RHO, method=method)
        return problem.excess_risk(h)

    def bound(n: int) -> float:
        return bounds.exponential_excess(n=n, rho=_RHO, **lipschitz.constants(problem))

    return RateRow(f"{name}, d = 1", -0.5, (7, 10), excess, bound, 2 * _DELTA)


def _mean_excess(n: int, trial: Trial) -> float:
    points, counts = problems.axes(_D).sample_counts(n, trial.first())
    h = strongly_convex_erm(
        mean_loss(), points, trial.shared(), counts=counts, rho=_RHO, mu=1, gradient_bound=1
    )
    return float(h @ h) / 2


def _mean_bound(n: int) -> float:
    distance = bounds.strongly_convex_distance(n=n, d=_D, rho=_RHO, mu=1, gradient_bound=1)
    return bounds.smooth_excess(distance=distance, smoothness=1)


def convex_row(name: str, noise: float) -> RateRow:
    def excess(n: int, trial: Trial) -> float:
        return cone_excess(trial, _D, n, 1.0, noise, rho=_RHO, optimum_norm=1.0)

    def bound(n: int) -> float:
        return bounds.convex_excess(n=n, d=_D, rho=_RHO, lipschitz=1, optimum_norm=1)

    return RateRow(f"{name}, d = {_D}", -0.25, (4, 13), excess, bound, None)


def _network_mu(n: int) -> float:
    """The mu of Theorem 3.17, at our width and radius."""
    return math.sqrt(2 * rounding_cost(n, _UNITS * _D, _RHO, 1)) / _RADIUS


def _network_excess(n: int, trial: Trial) -> float:
    x, y, counts = problems.xor().sample_counts(n, trial.first())
    start = initial_network(_UNITS, _D, trial.shared())
    c = bounds.linearisation_error(m=_UNITS, n=n, r=_RADIUS, delta=_DELTA)
    trained = train_network(
        (x, y), trial.shared(), counts=counts, rho=_RHO, m=_UNITS, r=_RADIUS, mu=_network_mu(n)
    )
    best = minimise_surrogate(start, (x, y), r=_RADIUS, mu=1e-3, c=c, tau=1e-4)
    risk, least = (surrogate_losses(start, w, x, y, c).mean() for w in (trained.weights, best.h))
    return max(0.0, float(risk - least))


def _network_bound(n: int) -> float:
    """The argument of Proposition 3.13, on the surrogate loss over H_r."""
    mu = _network_mu(n)
    stability = bounds.stability_rate(n=n, mu=mu, lipschitz=1)
    return mu * _RADIUS**2 / 2 + stability + rounding_cost(n, _UNITS * _D, _RHO, mu)


ROWS = {
    "Lipschitz": lipschitz_row("two wells", problems.two_wells(1, p=0.55), "race"),
    "strongly convex": RateRow(
        f"mean of +-e_i, d = {_D}", -1.0, (4, 13), _mean_excess, _mean_bound, _DELTA
    ),
    "convex": convex_row("noisy cone", 0.3),
    "network": RateRow(
        f"xor, surrogate loss, d = {_D}, m = {_UNITS}, r = {_RADIUS:g}",
        -0.25, (9, 15), _network_excess, _network_bound, None,
    ),
}  # fmt: skip


def measure_rates(lab: Lab) -> list[Rate]:
    from statsmodels.regression.linear_model import OLS

    rates, runs, trials = [], lab.trials, map(lab.trial, range(2**62))
    for learner, row in ROWS.items():
        sizes = row.sizes
        excess = [sum(row.excess(n, next(trials)) for _ in range(runs)) / runs for n in sizes]
        design = np.column_stack([np.ones(_SIZES), np.log(sizes)])
        fit = OLS(np.log(excess), design).fit()
        low, high = fit.conf_int(0.05)[1]
        of_bound = OLS(np.log([row.bound(n) for n in sizes]), design).fit()
        rates.append(
            Rate(
                learner=learner,
                problem=f"{row.problem}, rho = {_RHO}",
                sizes=sizes,
                runs=runs,
                excess=excess,
                exponent=float(fit.params[1]),
                low=float(low),
                high=float(high),
                table=row.exponent,
                bound=float(of_bound.params[1]),
            )
        )
    return rates


def _size(learner: str, index: int) -> Case:
    return {"learner": learner, "n": ROWS[learner].sizes[index]}


@stated(
    id="table1",
    title="Rates of the four learners",
    assumptions="those of 3.5, 3.9 with smoothness, 3.13 and 3.16",
    bound="excess risk falls as n^-1/2, n^-1, n^-1/4 and n^-1/4, up to logarithms",
    latex=r"excess risk falls as $n^{-1/2}$, $n^{-1}$, $n^{-1/4}$ and $n^{-1/4}$, up to logarithms",
    strategy=cases_from(_size, learner=tuple(ROWS), index=range(_SIZES)),
    anchors=[_size(learner, -1) for learner in ROWS],
    cases=12,
    trials=40,
    note="Each learner is held to the explicit bound behind its rate. The network is narrow, and "
    "what is measured is its surrogate loss, which the proof of 3.17 bounds its error by.",
    rates=measure_rates,
)
def rates(lab: Lab, *, learner: str, n: int) -> Reading:
    row = ROWS[learner]
    bound = row.bound(n)
    allowance = 2 * SOLVER_ALLOWANCE * bound
    excess = partial(row.excess, n)
    if row.delta is None:
        return mean_excess(lab, excess, bound, allowance)
    return lab.tail(excess, bound, row.delta, what="the excess risk", allowance=allowance)
