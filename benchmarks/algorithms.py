"""The library's speed and memory beside plain numpy and scikit-learn, as ratios from one run.

Run `python benchmarks/algorithms.py`. It exits 1 if a target is missed.
"""

import math
import sys
import time
import tracemalloc

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from repaudit.algorithms import (
    bounds,
    exponential_mechanism,
    logistic_loss,
    minimise_risk,
    regularised_erm,
    round_to_grid,
)


def time_ratio(first, second, rounds=5):
    """The best time of `first` over the best time of `second`, run in turns."""
    best = [math.inf, math.inf]
    for _ in range(rounds):
        for side, job in enumerate((first, second)):
            start = time.perf_counter()
            job()
            best[side] = min(best[side], time.perf_counter() - start)
    return best[0] / best[1]


def axis_grid():
    rng = np.random.default_rng(0)
    x, a = rng.standard_normal(10**7), 0.1

    def bare():
        shift = rng.random(x.size)
        return a * (np.floor(x / a + shift) + 0.5 - shift)

    ratio = time_ratio(lambda: round_to_grid(x, a, rng, basis="axes"), bare)
    yield "axis grid on 1e7 coordinates: time / bare numpy", ratio, "<=", 2


def rejection():
    eta, runs = 1e4, 40  # with loss h on [0, 1], a run takes eta steps on average

    def propose(k, rng):
        return rng.random((k, 1))

    def loss(h):
        return h[:, 0]

    def one_at_a_time(loss, propose, eta, rng):
        while True:
            candidate = propose(1, rng)
            if rng.random() < math.exp(-eta * loss(candidate)[0]):
                return candidate[0]

    def many(mechanism):
        return lambda: [
            mechanism(loss, propose, eta, np.random.default_rng(r)) for r in range(runs)
        ]

    ratio = time_ratio(many(one_at_a_time), many(exponential_mechanism))
    yield "Algorithm 2 at 1e4 steps: one-candidate loop / ours", ratio, ">=", 20


def logistic_erm():
    n, d, mu = 10**6, 10, 1e-3
    rng = np.random.default_rng(0)
    correlation = 0.9 ** np.abs(np.subtract.outer(np.arange(d), np.arange(d)))
    x = rng.standard_normal((n, d)) @ np.linalg.cholesky(correlation).T
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    y = np.where(rng.logistic(size=n) < x @ rng.normal(scale=2, size=d), 1.0, -1.0)
    exact = minimise_risk(logistic_loss(), (x, y), mu=mu, tau=1e-8, regularise=True).h
    tau = bounds.solver_tolerance(n=n, mu=mu, gradient_bound=1)

    def ours():
        return regularised_erm(logistic_loss(), (x, y), rng, rho=0.1, lipschitz=1, mu=mu)

    def theirs(tol):
        model = LogisticRegression(C=1 / (mu * n), fit_intercept=False, tol=tol, max_iter=1000)
        return model.fit(x, y).coef_[0]

    # scikit-learn gets the loosest tolerance that happens to land within tau. It need not prove it.
    tol = next(t for t in 1e-3 / 2.0 ** np.arange(30) if np.linalg.norm(theirs(t) - exact) <= tau)
    ratio = time_ratio(ours, lambda: theirs(tol))
    yield f"logistic ERM, n = 1e6, d = 10, to {tau:.0e}: time / scikit-learn", ratio, "<=", 1

    tracemalloc.start()
    ours()
    _, extra = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    size = x.nbytes + y.nbytes
    yield "logistic ERM: peak memory, data included / data", (size + extra) / size, "<=", 3


def main():
    all_met = True
    with threadpool_limits(1):
        for benchmark in (axis_grid, rejection, logistic_erm):
            for name, ratio, sense, target in benchmark():
                met = ratio <= target if sense == "<=" else ratio >= target
                all_met &= met
                print(f"{name:66} {ratio:6.2f}  {sense} {target:<3} {'met' if met else 'MISSED'}")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
