import math
import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from repaudit import problems
from repaudit.algorithms import (
    Network,
    bounds,
    initial_network,
    logistic_loss,
    minimise_risk,
    minimise_surrogate,
    round_to_grid,
    train_network,
)
from repaudit.errors import RepauditError

XOR = problems.xor()
DATA = XOR.points, XOR.labels


def features(start, x):
    """The gradient of f in W at the start, written out densely."""
    gates = (x @ start.weights.T > 0) * start.signs / math.sqrt(len(start.signs))
    return (gates[:, :, None] * x[:, None, :]).reshape(len(x), -1)


def test_output_is_the_real_network():
    network = Network(np.array([[1.0, 0], [0, 2], [-1, 0], [1, 1]]), np.array([1.0, -1, 1, 1]))
    x = [[1.0, 0.0], [0.0, 1.0], [0.0, -1.0]]
    assert network.output(x).tolist() == [1.0, -0.5, 0.0]
    assert network.predict(x).tolist() == [1, -1, -1]
    with pytest.raises(RepauditError, match=r"shape \(k, 2\)"):
        network.output([1.0, 0.0])


def test_surrogate_without_constraint_or_shift_is_logistic_regression():
    rng = np.random.default_rng(0)
    x, y = problems.separable(2, directions=1).sample(5000, rng)  # two blocks at this width
    start = initial_network(64, 2, rng)
    ours = minimise_surrogate(start, (x, y), r=1e3, mu=0.05, c=0, tau=1e-6)
    dense = minimise_risk(
        logistic_loss(), (features(start, x), y), mu=0.05, tau=1e-9, regularise=True
    )
    assert np.linalg.norm((ours.h - start.weights).ravel() - dense.h) <= ours.distance + 1e-9


@pytest.mark.parametrize("tau", [0.3, 1e-3, 1e-8])
def test_constrained_surrogate_is_within_its_certificate_of_slsqp(tau):
    m, r, mu, c, counts = 8, 2.0, 0.05, 1.5, np.array([4, 3, 2, 1])
    start = initial_network(m, 2, np.random.default_rng(0))
    signed, p = XOR.labels[:, None] * features(start, XOR.points), counts / counts.sum()
    theirs = minimize(
        lambda v: p @ np.logaddexp(0, c - signed @ v) + mu / 2 * v @ v,
        np.zeros(2 * m),
        jac=lambda v: mu * v - (p * expit(c - signed @ v)) @ signed,
        constraints={"type": "ineq", "fun": lambda v: r**2 / m - (v.reshape(m, 2) ** 2).sum(1)},
        method="SLSQP",
        tol=1e-15,
    ).x.reshape(m, 2)
    assert np.linalg.norm(theirs, axis=1).max() == pytest.approx(r / math.sqrt(m))
    ours = minimise_surrogate(start, DATA, r=r, mu=mu, c=c, tau=tau, counts=counts)
    assert np.linalg.norm(ours.h - start.weights - theirs) <= ours.distance + 1e-6
    assert ours.distance <= tau


@pytest.mark.parametrize("basis", ["axes", "rotated"])
@pytest.mark.parametrize("rule", ["paper", "moment"])
def test_training_follows_section_3_5(rule, basis):
    m, r, mu, n, tau = 16, 6.0, 0.05, 10**8, 1e-8
    counts = [n // 4] * 4
    rng = np.random.default_rng(0)
    start = initial_network(m, 2, rng)
    c = bounds.linearisation_error(m=m, n=n, r=r, delta=0.025)
    solved = minimise_surrogate(start, DATA, r=r, mu=mu, c=c, tau=tau, counts=counts).h
    if rule == "paper":
        a = 4 * math.sqrt(2 * m) / 0.1 * ((1 + math.sqrt(2 * math.log(40))) / (mu * 1e4) + tau)
    else:
        a = bounds.crossing_rate(d=2 * m, basis=basis) * (2**0.5 / (mu * 1e4) + 2 * tau) / 0.1
    move = round_to_grid(solved, a, rng, basis=basis) - start.weights
    lengths = np.linalg.norm(move, axis=1, keepdims=True)
    assert lengths.max() > 1.5  # so the projection has work to do
    trained = train_network(
        DATA, np.random.default_rng(0), counts=counts,
        rho=0.1, m=m, r=r, mu=mu, tau=tau, rule=rule, basis=basis,
    )  # fmt: skip
    expected = start.weights + move * np.minimum(1, 1.5 / lengths)
    np.testing.assert_allclose(trained.weights, expected, atol=1e-9)
    assert (trained.signs == start.signs).all()


@pytest.mark.parametrize("problem", [XOR, problems.separable(5, directions=20)], ids=["xor", "d=5"])
def test_network_learns_and_replicates(problem):
    samples = np.random.default_rng(0)

    def run(seed):
        x, y, counts = problem.sample_counts(10**10, samples)
        return train_network(
            (x, y), np.random.default_rng(seed), counts=counts,
            rho=0.1, m=256, r=16, mu=0.02, rule="moment",
        )  # fmt: skip

    pairs = [(run(seed), run(seed)) for seed in range(20)]
    assert sum(one != other for one, other in pairs) < 12  # false alarm 6e-8 at rho = 0.1
    assert pairs[0][0] != pairs[1][0]
    assert np.median([problem.error(one.output) for one, _ in pairs]) < 0.05


train = partial(train_network, rho=0.1, m=8, r=4, mu=0.1)


def test_single_precision_rows_are_unit_enough():
    x, y = problems.separable(7, directions=9).sample(50, np.random.default_rng(0))
    assert train((x.astype(np.float32), y), np.random.default_rng(0)).weights.shape == (8, 7)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ((XOR.points * 1.01, XOR.labels), {}, "unit norm"),
        ((XOR.points, XOR.labels > 0), {}, "-1 or \\+1"),
        ((XOR.points * np.nan, XOR.labels), {}, "NaN"),
        (XOR.points, {}, r"data = \(X, y\)"),
        (DATA, {"max_steps": 1}, "did not converge"),
        (DATA, {"tau": 1e-18}, "Floating-point error"),
        (DATA, {"m": 2.5}, "m must be a whole"),
        (DATA, {"r": 0}, "r must be"),
        (DATA, {"mu": -1}, "mu must be"),
    ],
)
def test_broken_assumption_is_named(data, options, message):
    with pytest.raises(RepauditError, match=message):
        train(data, np.random.default_rng(0), **options)


def test_what_cannot_fit_is_refused_before_it_is_allocated():
    theorem = bounds.network_parameters(n=4, d=2, rho=0.1, gamma=0.01, epsilon=0.1, delta=0.025)
    tracemalloc.start()
    try:
        with pytest.raises(RepauditError, match="smaller m"):
            train(DATA, np.random.default_rng(0), **theorem._asdict())
        with pytest.raises(RepauditError, match='basis="axes"'):
            train(DATA, np.random.default_rng(0), m=10**6, basis="rotated")
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()
