"""Section 3.5: training the network."""

import math
from typing import Any

import numpy as np

from repaudit.algorithms import Network, bounds, initial_network, minimise_surrogate, train_network
from repaudit.algorithms.bounds.rounding import Rule
from repaudit.paper.initialisation import labelled, linearised, witness
from repaudit.paper.lab import Array, Lab, Reading, Trial, norm
from repaudit.paper.statement import Case, stated
from repaudit.paper.strongly_convex import SOLVER_ALLOWANCE, group

_PROBLEM: dict[str, Any] = {
    "problem": ("coin", "xor", "cone"),
    "m": (16, 4, 64),
    "n": (10**4, 100, 10**10),
    "r": (30.0, 1.0, 5.0),
    "mu": (1.0, 0.2, 20.0),
}
_PLAIN: Case = {name: values[0] for name, values in _PROBLEM.items()}


def _sample(problem: str, n: int, rng: np.random.Generator) -> tuple[tuple[Array, Array], Any]:
    """Data and counts. Replicability needs no margin, and is hardest on one x with a fair coin."""
    if problem == "coin":
        return (np.ones((2, 1)), np.array([1.0, -1.0])), rng.multinomial(n, [0.5, 0.5])
    x, y, counts = labelled(problem).sample_counts(n, rng)
    return (x, y), counts


def surrogate_losses(start: Network, weights: Array, x: Array, y: Array, c: float) -> Array:
    return np.asarray(np.logaddexp(0, c - y * linearised(start, weights - start.weights, x)))


def rounding_cost(n: int, size: int, rho: float, mu: float) -> float:
    """a sqrt(m d) / 2 with the a of Proposition 3.16, written out as the proof of 3.17 has it."""
    return 2 * size * (1 + math.sqrt(2 * math.log(4 / rho))) / (rho * mu * math.sqrt(n))


@stated(
    id="3.15",
    title="Network weights concentrate",
    assumptions="|x| = 1; W0, the signs and C are shared",
    bound="|W_S - W_S'| <= 2 k / (mu sqrt(n)), w.p. 1 - 2 delta",
    latex=r"$\|W_S - W_{S'}\| \le 2k/(\mu\sqrt{n})$, w.p. $1 - 2\delta$",
    strategy={**_PROBLEM, "delta": (0.25, 0.1, 0.45)},
    anchors=[_PLAIN | {"mu": 20.0, "delta": 0.02}, _PLAIN | {"mu": 20.0, "delta": 0.25}],
    cases=24,
    trials=100,
)
def concentration(
    lab: Lab, *, problem: str, m: int, n: int, r: float, mu: float, delta: float
) -> Reading:
    tau = bounds.solver_tolerance(n=n, mu=mu, gradient_bound=1)
    c = bounds.linearisation_error(m=m, n=n, r=r, delta=delta)

    def fit(trial: Trial, sample: np.random.Generator) -> Array:
        data, counts = _sample(problem, n, sample)
        start = initial_network(m, data[0].shape[1], trial.shared())
        return minimise_surrogate(start, data, counts=counts, r=r, mu=mu, c=c, tau=tau).h

    def apart(trial: Trial) -> float:
        return norm(fit(trial, trial.first()) - fit(trial, trial.second()))

    bound = bounds.pair_distance(n=n, mu=mu, gradient_bound=1, delta=delta)
    largest = 2 * min(r, 1 / mu)
    return lab.tail(
        apart, bound, 2 * delta, what="|W_S - W_S'|", allowance=2 * tau, largest=largest
    )


@stated(
    id="3.16",
    title="Network replicates",
    assumptions="as in 3.15, delta = rho/4, a = 4 k sqrt(m d) / (rho mu sqrt(n))",
    bound="P[two runs differ] <= rho",
    latex=r"$\Pr[\mbox{two runs differ}] \le \rho$",
    strategy={**_PROBLEM, "rho": (0.5, 0.7, 0.2), "rule": ("paper", "moment")},
    anchors=[
        _PLAIN | {"mu": 20.0, "rho": 0.7, "rule": "paper"},
        _PLAIN | {"mu": 20.0, "rho": 0.4, "rule": "moment"},
    ],
    cases=24,
    trials=150,
)
def replicable(
    lab: Lab, *, problem: str, m: int, n: int, r: float, mu: float, rho: float, rule: Rule
) -> Reading:
    def train(trial: Trial, sample: np.random.Generator) -> Array:
        data, counts = _sample(problem, n, sample)
        network = train_network(
            data, trial.shared(), counts=counts, rho=rho, m=m, r=r, mu=mu, rule=rule
        )
        return np.column_stack([network.weights, network.signs])

    return lab.replicates("networks", train, rho, group(rule))


@stated(
    id="3.17",
    title="Network: error (formulas)",
    assumptions="Assumption 1, m >= (163 sqrt(ln(4 n / delta)) + 39 ln(1/epsilon))^2 / gamma^4"
    ", k as in 3.16",
    bound="error <= 2 epsilon + 4 r sqrt(m d k / (rho sqrt(n))) + O(r / sqrt(n)), w.p. 1 - 4 delta",
    latex=r"error $\le 2\epsilon + 4r\sqrt{mdk/(\rho\sqrt{n})} + O(r/\sqrt{n})$, w.p. $1 - "
    r"4\delta$",
    strategy={
        "n": (1e4, 1.0, 100.0, 1e12, 1e33, 1e60),
        "d": (1, 2, 32, 1000),
        "rho": (0.1, 0.9, 0.01),
        "gamma": (0.5, 0.25, 0.01),
        "epsilon": (0.1, 0.01, 0.999, 1e-12, 1e-300),
        "delta": (0.05, 0.24, 1e-9),
    },
    anchors=[
        {"n": 1e60, "d": 1, "rho": 0.1, "gamma": 0.5, "epsilon": 0.999, "delta": 0.05},
        {"n": 1.0, "d": 1, "rho": 0.1, "gamma": 0.5, "epsilon": 1e-300, "delta": 0.24},
    ],
    cases=100,
    trials=1,
    note="Its width is in the millions, so only the formulas of its proof are checked there. "
    "The proof's training step is run at m = 32.",
)
def theorem(
    lab: Lab, *, n: float, d: int, rho: float, gamma: float, epsilon: float, delta: float
) -> Reading:
    """Each step of the proof at the theorem's m, r and mu. The tightness is that of the width."""
    setting: Case = {"n": n, "d": d, "rho": rho, "gamma": gamma, "epsilon": epsilon, "delta": delta}
    m, r, mu = bounds.network_parameters(**setting)
    union, twelfth = math.log(n / delta), r * gamma / 12
    margin = bounds.initial_margin(m=m, n=n, gamma=gamma, delta=delta)
    c = bounds.linearisation_error(m=m, n=n, r=r, delta=delta)
    a = bounds.paper_width(n=n, d=m * d, rho=rho, mu=mu, gradient_bound=1)
    empirical = epsilon + mu * r**2 / 2 + bounds.rounding_error(a=a, d=m * d)
    sampling = r / (2 * math.sqrt(n)) + 3 * math.sqrt(math.log(2 / delta) / (2 * n))
    flips = math.sqrt(2 / math.pi) * r**2 / math.sqrt(m)
    steps = {
        "8 ln(n/delta) / gamma^2": (8 * union / gamma**2, m),
        "sqrt(2 ln(4 n / delta))": (bounds.initial_output(n=n, delta=delta), twelfth),
        "r sqrt(ln(n/delta) / (2 m))": (r * math.sqrt(union / (2 * m)), twelfth),
        "the surrogate loss at W0 + r U": (float(np.logaddexp(0, c - r * margin)), epsilon),
        "the proof's error": (2 * (empirical + sampling), bounds.network_error(**setting)),
    }
    for what, (value, bound) in steps.items():
        lab.always(value, bound, what=what, allowance=0)
    _training_step(lab, rho)
    return lab.always(flips, twelfth, what="sqrt(2/pi) r^2 / sqrt(m)")


def _training_step(lab: Lab, rho: float) -> None:
    """The proof's inequality (4) holds at any width, so it is tried on a real, narrow network."""
    task, m, n, r, mu = labelled("xor"), 32, 10**14, 8.0, 0.01
    trial = lab.trial()
    x, y, counts = task.sample_counts(n, trial.first())
    start = initial_network(m, task.d, trial.shared())
    trained = train_network((x, y), trial.shared(), counts=counts, rho=rho, m=m, r=r, mu=mu)
    c = bounds.linearisation_error(m=m, n=n, r=r, delta=rho / 4)
    reached, reference = (
        float(counts @ surrogate_losses(start, weights, x, y, c)) / n
        for weights in (trained.weights, start.weights + r * witness(task, start))
    )
    rounding = rounding_cost(n, m * task.d, rho, mu)
    what, bound = f"the surrogate loss on xor at m = {m}", reference + mu * r**2 / 2 + rounding
    lab.always(reached, bound, what=what, allowance=SOLVER_ALLOWANCE * rounding)
