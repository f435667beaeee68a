"""The stated constants, against the losses themselves. False alarms total under 1e-6."""

import math

import numpy as np
import pytest

from repaudit import problems
from repaudit.errors import RepauditError
from tests.algorithms.laws import assert_frequency

PROBLEMS = [
    problems.flat(2),
    problems.needle(0.4),
    problems.axes(3),
    problems.linear(3),
    problems.cone([0.2, -0.1], smoothing=0.3),
    problems.two_wells(1),
    problems.two_wells(2, p=0.6),
]
LAWS = [
    problems.separable(1, gamma=0.5),
    problems.separable(5),
    problems.separable(3, gamma=0.1, directions=4),
    problems.xor(),
]


def hypotheses(problem):
    rng = np.random.default_rng(0)
    h = rng.uniform(-1, 1, (300, problem.d))
    return h[np.linalg.norm(h, axis=1) <= problem.radius]


@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda problem: problem.name)
def test_constants_bound_the_loss(problem):
    h, z = hypotheses(problem), problem.points
    values = problem.loss(h, z)
    np.testing.assert_allclose(values, [problem.loss(point, z) for point in h])
    if math.isfinite(problem.loss_bound):
        assert 0 <= values.min() <= values.max() == problem.loss_bound

    gradients = np.array([problem.gradient(point, z) for point in h])
    steps = 1e-7 * np.eye(problem.d)
    slopes = [(problem.loss(h + step, z) - problem.loss(h - step, z)) / 2e-7 for step in steps]
    np.testing.assert_allclose(gradients, np.stack(slopes, axis=-1), atol=1e-6)
    if math.isfinite(problem.lipschitz):
        assert np.linalg.norm(gradients, axis=-1).max() == pytest.approx(problem.lipschitz)
    if math.isfinite(problem.gradient_bound):
        at_optimum = np.linalg.norm(problem.gradient(problem.h_star, z), axis=1)
        assert at_optimum.max() == pytest.approx(problem.gradient_bound)

    moves, turns = np.diff(h, axis=0)[:, None, :], np.diff(gradients, axis=0)
    lengths = np.linalg.norm(moves, axis=-1)
    assert (np.linalg.norm(turns, axis=-1) <= problem.smoothness * lengths + 1e-12).all()
    convex = ((moves * turns).sum(axis=-1) >= problem.mu * lengths**2 - 1e-12).all()
    assert convex == (problem.name not in ("needle", "two_wells"))


@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda problem: problem.name)
def test_h_star_is_a_minimiser(problem):
    assert min(problem.excess_risk(h) for h in hypotheses(problem)) >= -1e-15


@pytest.mark.parametrize(
    ("problem", "h", "risk"),
    [
        (problems.flat(), 0.3, 0.5),
        (problems.needle(0.4), -0.9, 0.1),
        (problems.axes(2), [3, 4], 13),
        (problems.linear(2), [3, 4], 0),
        (problems.cone([3, 4], smoothing=0.2), [0, 0], 4.9),
        (problems.two_wells(), 0.5, 0.15),
        (problems.two_wells(), -0.5, 0.35),
        (problems.two_wells(), 0, 0.5),
    ],
)
def test_risk_matches_the_closed_form(problem, h, risk):
    assert problem.risk(h) == pytest.approx(risk)


def test_rows_and_counts_have_the_same_law():
    wells, rng = problems.two_wells(2), np.random.default_rng(0)
    rows = wells.sample(10**5, rng)
    assert_frequency((rows == wells.h_star).all(axis=1).sum(), 10**5, 0.7)
    assert_frequency(wells.sample_counts(10**5, rng)[1][0], 10**5, 0.7)
    assert wells.sample_counts(1e12, rng)[1].sum() == 10**12


def test_labelled_rows_and_counts_have_the_same_law():
    xor, rng = problems.xor(), np.random.default_rng(0)
    x, y = xor.sample(10**5, rng)
    assert (y == np.abs(x) @ [1, -1]).all()
    assert_frequency((x[:, 1] == -1).sum(), 10**5, 0.25)
    assert_frequency(xor.sample_counts(10**5, rng)[2][3], 10**5, 0.25)


def test_changing_a_sample_does_not_change_the_problem():
    axes, xor, rng = problems.axes(), problems.xor(), np.random.default_rng(0)
    for array in (*axes.sample_counts(5, rng), *xor.sample_counts(5, rng)):
        array[...] = 0
    assert (axes.risk(0), xor.error(lambda x: np.abs(x) @ [1, -1])) == (0.5, 0)


@pytest.mark.parametrize("law", LAWS, ids=lambda law: f"{law.name}-{law.d}")
def test_margin_is_gamma_at_every_point(law):
    np.testing.assert_allclose(np.linalg.norm(law.points, axis=1), 1)
    w = np.random.default_rng(0).standard_normal((200_000, law.d))
    v = law.witness(w)
    assert np.linalg.norm(v, axis=1).max() <= 1 + 1e-12
    margins = law.labels * ((v @ law.points.T) * (w @ law.points.T > 0)).mean(axis=0)
    np.testing.assert_allclose(margins, law.gamma, atol=0.016)  # Hoeffding: 2e-11 a point


def test_error_is_exact():
    separable = problems.separable()
    assert separable.error(lambda x: x[:, 0]) == 0
    assert separable.error(lambda x: np.ones(len(x))) == 0.5
    assert separable.error(lambda x: np.full(len(x), np.nan)) == 1
    assert problems.xor().error(lambda x: x @ [1, 2] + 1.5) == 0.25


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: problems.axes(0), "d must be"),
        (lambda: problems.linear(10**6), "d must be"),
        (lambda: problems.needle(math.nan), "alpha must"),
        (lambda: problems.cone([math.nan]), "h_star must"),
        (lambda: problems.two_wells(p=0.5), "p must"),
        (lambda: problems.separable(gamma=0.6), "gamma must"),
        (lambda: problems.separable(1), "gamma=0.5"),
        (lambda: problems.axes(2).risk([1.0]), "shape"),
        (lambda: problems.xor().error(lambda x: x), "one number for each row"),
        (lambda: problems.flat().sample(10**12, np.random.default_rng(0)), "sample_counts"),
        (lambda: problems.flat().sample_counts(0.5, np.random.default_rng(0)), "n must be"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(RepauditError, match=message):
        build()


def test_a_seed_for_a_generator_or_text_for_a_vector_is_refused():
    with pytest.raises(RepauditError, match="default_rng"):
        problems.xor().sample(5, 0)
    with pytest.raises(RepauditError, match="vector of numbers"):
        problems.axes(2).risk("a")
