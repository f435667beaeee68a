"""Bounds from outside the paper, for `repaudit paper --statements audits/classical_bounds.py`.

Each check has its constant as a last argument, so that wrong_constants.py can spoil it.
A deviation t is drawn as z / sqrt(n), which keeps a bound away from both 0 and 1.
"""

import math

import numpy as np
from hypothesis import strategies as st
from scipy.special import rel_entr

from repaudit.algorithms import bounds, statistical_query
from repaudit.paper import Statement


def hundredths(low, high):
    """Round numbers make a counterexample easy to read."""
    return st.integers(low, high).map(lambda k: k / 100)


def hoeffding(lab, n, p, z, constant=2):
    t = z / math.sqrt(n)
    bound = math.exp(-constant * n * t**2)
    return lab.probability(lambda rng: rng.binomial(n, p) / n - p >= t, bound)


def dvoretzky_kiefer_wolfowitz(lab, n, z, constant=2):
    t, steps = z / math.sqrt(n), np.arange(1, n + 1) / n

    def strays(rng):
        gaps = steps - np.sort(rng.random(n))  # uniform points stand for any continuous law
        return max(gaps.max(), 1 / n - gaps.min()) > t

    return lab.probability(strays, constant * math.exp(-2 * n * t**2))


def query_replicates(lab, p, rho, tolerance, constant=1):
    claim = {"rho": rho, "tolerance": tolerance}
    n = bounds.statistical_query_samples(**claim)

    def answer(rng):
        counts = rng.multinomial(n, [1 - p, p])
        return statistical_query([0, 1], rng.shared(), counts=counts, **claim)

    return lab.probability(lambda rng: answer(rng) != answer(rng), constant * rho)


def largest_mean(lab, n, k, constant=2):
    def largest(rng):
        return 2 * rng.binomial(n, 0.5, k).max() / n - 1

    return lab.mean(largest, math.sqrt(constant * math.log(k) / n), within=(-1, 1))


def pinsker(lab, p, q, constant=2):
    return lab.always(constant * (p - q) ** 2, rel_entr([p, 1 - p], [q, 1 - q]).sum())


statements = [
    Statement(
        id="hoeffding",
        title="Hoeffding's inequality",
        bound="for the mean m of n coins of bias p, P[m - p >= t] <= exp(-2 n t^2)",
        latex=r"for the mean $m$ of $n$ coins of bias $p$, $\Pr[m - p \ge t] \le e^{-2nt^2}$",
        strategy={"n": st.integers(1, 50), "p": hundredths(1, 99), "z": hundredths(40, 120)},
        check=hoeffding,
    ),
    Statement(
        id="dkw",
        title="Dvoretzky-Kiefer-Wolfowitz",
        bound="for the empirical law of n points, P[sup |F_n - F| > t] <= 2 exp(-2 n t^2)",
        strategy={"n": st.integers(1, 100), "z": hundredths(70, 150)},
        check=dvoretzky_kiefer_wolfowitz,
        cases=100,
        note="The factor 2 in front is Massart's (1990).",
    ),
    Statement(
        id="query",
        title="statistical_query replicates",
        bound="with the n that it asks for, two runs of statistical_query differ w.p. at most rho",
        strategy={"p": (0.5, 0.1, 0.9, 0.3, 0.7), "rho": (0.5, 0.2, 0.1), "tolerance": (0.1, 0.01)},
        check=query_replicates,
        trials=1000,
    ),
    Statement(
        id="maximum",
        title="The largest of k means",
        bound="of k means of n fair signs each, the largest has expectation <= sqrt(2 ln(k) / n)",
        strategy={"n": st.integers(1, 100), "k": st.integers(2, 100)},
        check=largest_mean,
    ),
    Statement(
        id="pinsker",
        title="Pinsker's inequality",
        bound="for coins of biases p and q, 2 (p - q)^2 <= KL(p, q)",
        strategy={"p": st.floats(0, 1), "q": st.floats(0, 1)},
        check=pinsker,
    ),
]
