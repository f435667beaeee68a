"""What a random network does at and near its start: Lemmas A.1 to A.3, and 3.14."""

import math

import numpy as np

from repaudit import problems
from repaudit.algorithms import Network, bounds, initial_network
from repaudit.paper.lab import Array, Lab, Reading, Trial
from repaudit.paper.statement import stated
from repaudit.problems import Classification

_DATA = {"problem": ("line", "xor", "cone"), "n": (1, 2, 10, 1000)}
_DELTAS = (0.2, 0.05, 0.5, 0.01)
_WIDE = (400, 1000, 4000)  # 25 ln(2 n / delta) is below 400 for every n and delta above


def labelled(name: str) -> Classification:
    """Data that meets Assumption 1."""
    if name == "xor":
        return problems.xor()
    return {"line": problems.separable(1, gamma=0.5), "cone": problems.separable(3)}[name]


def witness(task: Classification, start: Network) -> Array:
    """The direction U of Lemma A.1, which separates the linearised data."""
    return start.signs[:, None] * task.witness(start.weights) / math.sqrt(len(start.signs))


def linearised(start: Network, move: Array, x: Array) -> Array:
    """<grad f(x; W0), move> for each row of x."""
    gated = (x @ start.weights.T > 0) * (x @ move.T)
    return np.asarray(gated @ start.signs / math.sqrt(len(start.signs)))


def _draw(task: Classification, n: int, m: int, trial: Trial) -> tuple[Network, Array, Array]:
    """A network, and the distinct points of a sample."""
    counts = trial.first().multinomial(n, task.probabilities)
    start = initial_network(m, task.d, trial.shared())
    return start, task.points[counts > 0], task.labels[counts > 0]


@stated(
    id="A.1",
    title="Margin at the start",
    assumptions="Assumption 1 with margin gamma",
    bound="every y <grad f, U> >= gamma - sqrt(2 ln(n/delta) / m), w.p. 1 - delta",
    latex=r"every $y\langle\nabla f, U\rangle \ge \gamma - \sqrt{2\ln(n/\delta)/m}$, w.p. $1 - "
    r"\delta$",
    strategy={**_DATA, "m": (100, 30, *_WIDE), "delta": _DELTAS},
    anchors=[{"problem": "line", "n": 1, "m": 400, "delta": 0.02}],
    cases=30,
    trials=400,
)
def margin(lab: Lab, *, problem: str, n: int, m: int, delta: float) -> Reading:
    task = labelled(problem)

    def shortfall(trial: Trial) -> float:
        start, x, y = _draw(task, n, m, trial)
        return task.gamma - float((y * linearised(start, witness(task, start), x)).min())

    bound = task.gamma - bounds.initial_margin(m=m, n=n, gamma=task.gamma, delta=delta)
    return lab.tail(shortfall, bound, delta, what="gamma less the least margin", largest=task.gamma)


@stated(
    id="A.2",
    title="Units near their kink",
    assumptions="|x| = 1",
    bound="share with |<w, x>| <= e is <= sqrt(2/pi) e + sqrt(ln(n/delta) / (2 m)), w.p. 1 - delta",
    latex=r"share with $|\langle w, x\rangle| \le e$ is $\le \sqrt{2/\pi}\,e + "
    r"\sqrt{\ln(n/\delta)/(2m)}$, w.p. $1 - \delta$",
    strategy={**_DATA, "m": (100, 30, *_WIDE), "epsilon": (0.3, 0.1, 0.01, 1.0), "delta": _DELTAS},
    anchors=[{"problem": "line", "n": 1, "m": 10_000, "epsilon": 0.3, "delta": 0.2}],
    cases=30,
    trials=150,
)
def kinks(lab: Lab, *, problem: str, n: int, m: int, epsilon: float, delta: float) -> Reading:
    task = labelled(problem)

    def share(trial: Trial) -> float:
        start, x, _ = _draw(task, n, m, trial)
        return float((np.abs(x @ start.weights.T) <= epsilon).mean(axis=1).max())

    bound = bounds.near_kink_fraction(m=m, n=n, epsilon=epsilon, delta=delta)
    return lab.tail(share, bound, delta, what="the share of units near their kink", largest=1)


@stated(
    id="A.3",
    title="Output at the start",
    assumptions="|x| = 1, m >= 25 ln(2 n / delta)",
    bound="every |f(x; W0)| <= sqrt(2 ln(4 n / delta)), w.p. 1 - delta",
    latex=r"every $|f(x; W_0)| \le \sqrt{2\ln(4n/\delta)}$, w.p. $1 - \delta$",
    strategy={**_DATA, "m": _WIDE, "delta": _DELTAS},
    anchors=[{"problem": "line", "n": 1, "m": 400, "delta": 0.02}],
    cases=30,
    trials=400,
)
def output(lab: Lab, *, problem: str, n: int, m: int, delta: float) -> Reading:
    task, m = labelled(problem), max(m, bounds.least_units(n=n, delta=delta))

    def size(trial: Trial) -> float:
        start, x, _ = _draw(task, n, m, trial)
        return float(np.abs(start.output(x)).max())

    return lab.tail(size, bounds.initial_output(n=n, delta=delta), delta, what="|f(x; W0)|")


@stated(
    id="3.14",
    title="Network is nearly linear",
    assumptions="as in A.3; W in H_r",
    bound="|f(x; W) - <grad f, W - W0>| <= C(m, n, delta, r), w.p. 1 - 2 delta",
    latex=r"$|f(x; W) - \langle\nabla f, W - W_0\rangle| \le C(m, n, \delta, r)$, w.p. $1 - "
    r"2\delta$",
    strategy={**_DATA, "m": (400, 1000), "r": (1.0, 0.1, 5.0, 30.0), "delta": (0.2, 0.05, 0.4)},
    anchors=[
        {"problem": "line", "n": 1, "m": 400, "r": 0.1, "delta": 0.01},
        {"problem": "line", "n": 1, "m": 400, "r": 15.0, "delta": 0.2},
    ],
    cases=24,
    trials=200,
)
def linearisation(lab: Lab, *, problem: str, n: int, m: int, r: float, delta: float) -> Reading:
    task, m = labelled(problem), max(m, bounds.least_units(n=n, delta=delta))

    def gap(start: Network, x: Array, sign: int) -> float:
        """The supremum over H_r: every unit of one sign goes all the way across its kink."""
        across = np.where(start.weights @ x > 0, -1.0, 1.0) * (start.signs == sign)
        move = r / math.sqrt(m) * np.outer(across, x)
        moved = Network(start.weights + move, start.signs)
        return abs(float((moved.output(x[None]) - linearised(start, move, x[None]))[0]))

    def supremum(trial: Trial) -> float:
        start, points, _ = _draw(task, n, m, trial)
        return max(gap(start, x, sign) for x in points for sign in (1, -1))

    bound = bounds.linearisation_error(m=m, n=n, r=r, delta=delta)
    return lab.tail(supremum, bound, 2 * delta, what="sup |f - its linearisation|")
