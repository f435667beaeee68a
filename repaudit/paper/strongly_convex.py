"""Section 3.3: the minimiser of a strongly convex risk, before and after rounding."""

from functools import partial
from typing import Any

import numpy as np

from repaudit.algorithms import bounds, minimise_risk, strongly_convex_erm
from repaudit.algorithms.bounds.rounding import Rule
from repaudit.paper.families import bowl, diagonal
from repaudit.paper.lab import Array, Lab, Reading, Trial, norm
from repaudit.paper.statement import Case, cases_from, stated

# The learners certify their minimiser to within tau, and widen their grids for it by up to 0.15%.
SOLVER_ALLOWANCE = 0.002

_PROBLEM: dict[str, Any] = {
    "d": (1, 2, 3, 8, 32),
    "n": (10_000, 100, 1, 10**6, 10**12),
    "mu": (1.0, 0.01, 50.0),
    "gradient_bound": (1.0, 0.1, 30.0),
    "condition": (1.0, 10.0),
    "optimum": (0.0, 1.0, -5.0),
}
_PLAIN: Case = {name: values[0] for name, values in _PROBLEM.items()}
_RARE = 0.01  # A choice: the few dozen trials of a case say nothing of a smaller delta.


def _exact_if_rare(*, d: int, n: int, delta: float, **rest: Any) -> Case:
    if delta < _RARE:
        d, n = 1, min(n, 10**6)
    return {"d": d, "n": n, **rest, "delta": delta}


@stated(
    id="3.7",
    title="ERM concentrates",
    assumptions="a mu-strongly convex loss with |grad loss(h*, z)| <= M",
    bound="|h_S - h*| <= M k / (mu sqrt(n)), w.p. 1 - delta",
    latex=r"$\|h_S - h^*\| \le Mk/(\mu\sqrt{n})$, w.p. $1 - \delta$",
    strategy=cases_from(_exact_if_rare, **_PROBLEM, delta=(0.5, 0.1, 0.9, 1e-4, 1e-12)),
    anchors=[
        _PLAIN | {"delta": 1e-12},
        _PLAIN | {"d": 32, "delta": 0.9},
        _PLAIN | {"d": 3, "n": 10**12, "condition": 10.0, "optimum": -5.0, "delta": 0.2},
    ],
    cases=50,
    trials=60,
)
def concentration(
    lab: Lab, *, d: int, n: int, mu: float, gradient_bound: float, condition: float,
    optimum: float, delta: float,
) -> Reading:  # fmt: skip
    h_star = diagonal(d, optimum)
    family = bowl(d, mu, gradient_bound, condition, h_star)
    tau = bounds.solver_tolerance(n=n, mu=mu, gradient_bound=gradient_bound)
    bound = bounds.concentration_radius(n=n, mu=mu, gradient_bound=gradient_bound, delta=delta)

    def distance(counts: Array) -> float:
        return norm(
            minimise_risk(family.loss, family.data, mu=mu, tau=tau, counts=counts).h - h_star
        )

    if d == 1 and delta < _RARE:
        from scipy.stats import binom

        # No simulation reaches this quantile, but here the sample that attains it is known.
        fewer = binom.ppf(delta / 2, n, 0.5)
        what = "the (1 - delta) quantile of |h_S - h*|"
        return lab.always(distance(np.array([fewer, n - fewer])), bound, what=what, allowance=tau)

    def sampled(trial: Trial) -> float:
        return distance(family.counts(n, trial.first()))

    return lab.tail(sampled, bound, delta, what="|h_S - h*|", allowance=tau)


def _learn(
    family: Any, n: int, trial: Trial, sample: np.random.Generator, /, **options: Any
) -> Array:
    counts = family.counts(n, sample)
    return strongly_convex_erm(family.loss, family.data, trial.shared(), counts=counts, **options)


@stated(
    id="3.8",
    title="ERM replicates",
    assumptions="as in 3.7, delta < rho/2, a = 2 M k sqrt(d) / ((rho - 2 delta) mu sqrt(n))",
    bound="P[two runs differ] <= rho",
    latex=r"$\Pr[\mbox{two runs differ}] \le \rho$",
    strategy={
        **_PROBLEM,
        "rho": (0.5, 0.7, 0.2),
        "rule": ("paper", "moment"),
        "basis": ("rotated", "axes"),
    },
    anchors=[
        _PLAIN | {"d": 32, "rho": 0.7, "rule": "paper", "basis": "rotated"},
        _PLAIN | {"d": 8, "mu": 0.01, "rho": 0.3, "rule": "moment", "basis": "rotated"},
    ],
    cases=30,
    trials=150,
)
def replicable(
    lab: Lab, *, d: int, n: int, mu: float, gradient_bound: float, condition: float,
    optimum: float, rho: float, rule: Rule, basis: str,
) -> Reading:  # fmt: skip
    family = bowl(d, mu, gradient_bound, condition, diagonal(d, optimum))
    options = {"rho": rho, "mu": mu, "gradient_bound": gradient_bound, "rule": rule, "basis": basis}
    return lab.replicates("hypotheses", partial(_learn, family, n, **options), rho, group(rule))


def group(rule: Rule) -> str:
    """The group for a case's tightness. The moment rule's grid is far finer, so it is apart."""
    return "" if rule == "paper" else "moment rule"


def _with_delta(*, rho: float, share: float, **problem: Any) -> Case:
    return {**problem, "rho": rho, "delta": share * rho}


@stated(
    id="3.9",
    title="ERM: distance",
    assumptions="as in 3.8",
    bound="|R(h_S) - h*| <= M k (d + 1) / ((rho - 2 delta) mu sqrt(n)), w.p. 1 - delta",
    latex=r"$\|R(h_S) - h^*\| \le Mk(d + 1)/((\rho - 2\delta)\mu\sqrt{n})$, w.p. $1 - \delta$",
    strategy=cases_from(_with_delta, **_PROBLEM, rho=(0.5, 0.7, 0.2), share=(0.25, 0.45, 0.1)),
    anchors=[
        _PLAIN | {"d": 8, "rho": 0.5, "delta": 0.05},
        _PLAIN | {"d": 2, "n": 10**12, "optimum": 1.0, "rho": 0.5, "delta": 0.2},
    ],
    cases=30,
    trials=80,
)
def accuracy(
    lab: Lab, *, d: int, n: int, mu: float, gradient_bound: float, condition: float,
    optimum: float, rho: float, delta: float,
) -> Reading:  # fmt: skip
    h_star = diagonal(d, optimum)
    family = bowl(d, mu, gradient_bound, condition, h_star)
    options: dict[str, Any] = {"rho": rho, "mu": mu, "gradient_bound": gradient_bound}

    def distance(trial: Trial) -> float:
        return norm(_learn(family, n, trial, trial.first(), delta=delta, **options) - h_star)

    bound = bounds.strongly_convex_distance(n=n, d=d, delta=delta, **options)
    return lab.tail(
        distance, bound, delta, what="|R(h_S) - h*|", allowance=SOLVER_ALLOWANCE * bound
    )
