"""Section 3.1: the learner for bounded Lipschitz losses, and the lemma that it rests on."""

import math
from functools import partial
from typing import Any, Literal

import numpy as np

from repaudit import problems
from repaudit.algorithms import bounds, exponential_learner
from repaudit.paper.lab import Array, Lab, Reading, Trial
from repaudit.paper.statement import Case, cases_from, stated
from repaudit.problems import Problem

Method = Literal["rejection", "race"]

_COINS = 100_000  # A choice: so many that the lemma's covering term outweighs its other one.


def _problem(name: str, d: int) -> Problem:
    if name == "needle":
        return problems.needle(0.5)
    return {"flat": problems.flat, "two wells": problems.two_wells}[name](d)


def constants(problem: Problem) -> dict[str, Any]:
    names = ("d", "radius", "lipschitz", "loss_bound")
    return {name: getattr(problem, name) for name in names}


def learn(
    problem: Problem, n: int, trial: Trial, sample: np.random.Generator, **options: Any
) -> Array:
    points, counts = problem.sample_counts(n, sample)
    return exponential_learner(
        problem.loss, points, trial.shared(), counts=counts, **constants(problem), **options
    )


def _check_coins(lab: Lab, epsilon: float, delta: float) -> Reading:
    """Lemma 3.1 on [-1, 1], for a loss that interpolates between many independent fair coins.

    Some coin is always lopsided, so the lemma would fail here without its covering term.
    """
    from scipy.special import bdtrik

    ball = {"radius": 1, "lipschitz": (_COINS - 1) / 2, "loss_bound": 1}
    n = bounds.uniform_samples(epsilon=epsilon, delta=delta, d=1, **ball)

    def deviation(trial: Trial) -> float:
        """The supremum is at the most lopsided coin, whose rank is the least of all theirs."""
        return 0.5 - math.ceil(float(bdtrik(trial.beta(1, _COINS) / 2, n, 0.5))) / n

    return lab.tail(deviation, epsilon, delta, what="sup |L_S - L_D|", largest=0.5)


@stated(
    id="3.1",
    title="Uniform convergence",
    assumptions="n >= 2 M0^2 (ln(2/delta) + d ln(8 B L / epsilon + 1)) / epsilon^2",
    bound="sup |L_S - L_D| <= epsilon, w.p. 1 - delta",
    latex=r"$\sup |L_S - L_D| \le \epsilon$, w.p. $1 - \delta$",
    strategy=cases_from(
        lambda **case: case | {"d": 1} if case["problem"] == "coins" else case,
        problem=("flat", "two wells", "coins"),
        d=(1, 2, 5, 32),
        epsilon=(0.1, 0.3, 0.01, 1e-5),
        delta=(0.2, 0.05, 0.5, 0.01, 0.9),
    ),
    anchors=[
        {"problem": "flat", "d": 1, "epsilon": 0.01, "delta": 0.02},
        {"problem": "coins", "d": 1, "epsilon": 0.01, "delta": 0.5},
    ],
    cases=40,
    trials=1000,
)
def convergence(lab: Lab, *, problem: str, d: int, epsilon: float, delta: float) -> Reading:
    if problem == "coins":
        return _check_coins(lab, epsilon, delta)
    task = _problem(problem, d)
    n = bounds.uniform_samples(epsilon=epsilon, delta=delta, **constants(task))
    # On these problems the supremum is reached at the bottom of a well.
    losses = task.loss(np.array([task.h_star, -task.h_star]), task.points)

    def deviation(trial: Trial) -> float:
        _, counts = task.sample_counts(n, trial.first())
        return float(np.abs(losses @ (counts / n - task.probabilities)).max())

    return lab.tail(deviation, epsilon, delta, what="sup |L_S - L_D|", largest=task.loss_bound)


def _at_temperature(
    problem: str, d: int, rho: float, share: float, eta: float, method: Method = "rejection"
) -> Case:
    """The n at which the learner uses about this eta, which is what sets its running time."""
    task, delta = _problem(problem, d), share * rho
    epsilon = (rho - 2 * delta) / (2 * eta)
    n = bounds.uniform_samples(epsilon=epsilon, delta=delta, **constants(task))
    return {"problem": problem, "d": task.d, "n": n, "rho": rho, "delta": delta, "method": method}


def _accurate(problem: str, d: int, rho: float, share: float, eta: float) -> Case:
    method: Method = "rejection" if problem == "needle" else "race"
    return _at_temperature(problem, d, rho, share, eta / d**2, method)


@stated(
    id="3.3",
    title="Lipschitz learner replicates",
    assumptions="n as in 3.1, delta < rho/2, eta = (rho - 2 delta) / (2 epsilon)",
    bound="P[two runs differ] <= rho",
    latex=r"$\Pr[\mbox{two runs differ}] \le \rho$",
    strategy=cases_from(
        _at_temperature,
        problem=("flat", "two wells"),
        d=(1, 2, 5, 32),
        rho=(0.5, 0.7, 0.2, 0.1),
        share=(0.25, 0.1, 0.01, 0.45),
        eta=(1.0, 0.2, 6.0),
        method=("rejection", "race"),
    ),
    anchors=[_at_temperature("flat", 1, 0.7, 0.05, 1.0)],
    cases=30,
    trials=200,
)
def replicable(
    lab: Lab, *, problem: str, d: int, n: int, rho: float, delta: float, method: Method
) -> Reading:
    run = partial(learn, _problem(problem, d), n, rho=rho, delta=delta, method=method)
    return lab.replicates("hypotheses", run, rho)


@stated(
    id="3.5",
    title="Lipschitz learner: excess risk",
    assumptions="as in 3.3; s = rho - 2 delta, l = ln(1/delta)",
    bound="excess <= 2 epsilon (1 + 2 (l + [d ln(s B L / (epsilon l))]_+) / s), w.p. 1 - 2 delta",
    latex=r"excess $\le 2\epsilon (1 + 2(l + [d \ln(sBL/(\epsilon l))]_+)/s)$, w.p. $1 - 2\delta$",
    strategy=cases_from(
        _accurate,
        problem=("needle", "two wells"),
        d=(1, 2),
        rho=(0.5, 0.7, 0.2),
        share=(0.25, 0.1, 0.45),
        eta=(40.0, 25.0, 100.0, 300.0),
    ),
    anchors=[_accurate("needle", 1, 0.5, 0.05, 40.0)],
    cases=30,
    trials=150,
)
def excess_risk(
    lab: Lab, *, problem: str, d: int, n: int, rho: float, delta: float, method: Method
) -> Reading:
    task = _problem(problem, d)

    def excess(trial: Trial) -> float:
        h = learn(task, n, trial, trial.first(), rho=rho, delta=delta, method=method)
        return task.excess_risk(h)

    bound = bounds.exponential_excess(n=n, rho=rho, delta=delta, **constants(task))
    largest = task.loss_bound - task.risk(task.h_star)
    return lab.tail(excess, bound, 2 * delta, what="the excess risk", largest=largest)
