import math
import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy.integrate import quad

from repaudit.algorithms import bounds, round_to_foam, round_to_grid
from repaudit.errors import RepauditError
from tests.algorithms.laws import assert_frequency, assert_uniform, disagreements, draws

round_on_axes = partial(round_to_grid, basis="axes")
SCHEMES = [round_to_grid, round_on_axes, round_to_foam]


def rotated_law(d, t):
    """P[differ] at distance t a <= a, by inclusion and exclusion over the axes."""
    return -sum(
        math.comb(d, j)
        * (-t / math.sqrt(math.pi)) ** j
        * math.gamma(d / 2)
        / math.gamma((d + j) / 2)
        for j in range(1, d + 1)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("d", "t", "p"), [(1, 0.3, 0.3), (2, 0.5, 0.557042), (5, 0.1, 0.175160), (20, 0.1, 0.306652)]
)
def test_rotated_grid_disagrees_by_the_exact_law(d, t, p):
    assert rotated_law(d, t) == pytest.approx(p, abs=1e-6)
    x, a = np.linspace(-40, 7, d), 2.5
    moved = x + t * a * np.eye(d)[0]
    hits = disagreements(partial(round_to_grid, x, a), partial(round_to_grid, moved, a), 5000)
    assert_frequency(hits, 5000, p)


@pytest.mark.parametrize("d", [1, 2, 5, 20])
def test_crossing_rate_is_the_slope_of_that_law(d):
    assert bounds.crossing_rate(d=d) == pytest.approx(rotated_law(d, 1e-9) / 1e-9)


@pytest.mark.parametrize("step", [[0.1, -0.1, 0.1, 0.1], [0.3, 0, 0, 0], [1.5, 0, 0, 0], [0, 0]])
def test_axis_grid_disagrees_by_the_exact_law(step):
    x, a = np.zeros(len(step)), 0.01
    moved = x + a * np.array(step)
    hits = disagreements(partial(round_on_axes, x, a), partial(round_on_axes, moved, a), 3000)
    assert_frequency(hits, 3000, 1 - np.prod(np.maximum(1 - np.abs(step), 0)))


def test_rounded_bernoulli_mean_disagrees_by_the_exact_law():
    samples = np.random.default_rng(2)

    def run(rng):
        return round_to_grid(samples.binomial(1000, 0.3) / 1000, 0.1, rng)

    assert_frequency(disagreements(run, run, 8000), 8000, 0.163489)


def test_axis_error_is_uniform_on_the_cell():
    x = np.random.default_rng(0).normal(scale=1e4, size=10**5)
    assert_uniform((round_on_axes(x, 3.0, np.random.default_rng(1)) - x) / 3 + 0.5)


def test_rotated_error_is_a_uniform_point_of_a_cell_in_a_uniform_direction():
    x = np.array([3e5, -0.2])
    errors = (draws(partial(round_to_grid, x, 0.5), 5000) - x) / 0.5
    lengths = np.linalg.norm(errors, axis=1)
    assert lengths.max() <= math.sqrt(2) / 2 + 1e-9
    assert_frequency((lengths < 0.5).sum(), 5000, math.pi / 4)
    corners = errors[lengths > 0.5]  # without a rotation these would hug the diagonals
    assert_uniform(np.arctan2(*corners.T) / (np.pi / 2) % 1)


def test_foam_error_has_the_squared_cosine_law():
    x = np.array([0.3, -17.1, 4.0])
    errors = (draws(partial(round_to_foam, x, 2.0), 3000) - x).ravel() / 2
    assert np.abs(errors).max() <= 0.5
    assert_uniform(errors + 0.5 + np.sin(2 * np.pi * errors) / (2 * np.pi))


def test_foams_disagree_by_the_exact_law():
    t = 0.1

    def overlap(z):
        return 2 * min(math.sin(math.pi * z) ** 2, math.sin(math.pi * (z + t)) ** 2)

    # The outputs agree when both take one shift, and that shift puts no wall between the points.
    common = quad(overlap, 0, 1, points=[(1 - t) / 2, 1 - t / 2])[0]
    p = 1 - quad(overlap, 0, 1 - t, points=[(1 - t) / 2])[0] / (2 - common)
    hits = disagreements(partial(round_to_foam, 0.0, 1), partial(round_to_foam, t, 1), 3000)
    assert_frequency(hits, 3000, p)
    assert p <= bounds.foam_disagreement(distance=t, a=1)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("shape", [(), (1,), (2, 3)])
def test_shape_is_kept_and_input_is_untouched(scheme, shape):
    x = np.full(shape, 0.25)
    assert scheme(x, 1.0, np.random.default_rng(0)).shape == shape
    assert (x == 0.25).all()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_dtype_and_layout_do_not_change_the_bits(scheme):
    x = np.arange(6).reshape(2, 3)
    forms = [x, x.tolist(), x.astype(np.float32), np.asfortranarray(x, dtype=float)]
    assert len({scheme(form, 0.7, np.random.default_rng(3)).tobytes() for form in forms}) == 1


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("x", "a", "message"),
    [
        ([1.0], 0, "a must be a finite number > 0"),
        ([1.0], -1, "a must be"),
        ([1.0], math.nan, "a must be"),
        ([1.0, math.nan], 1, "NaN"),
        ([-math.inf], 1, "infinity"),
        ([1j], 1, "real numbers"),
        ([[1], [1, 2]], 1, "real numbers"),
        ([], 1, "empty"),
        ([1.0], 1e-17, "too fine"),
        ([1e308], 1e308, "overflow"),
    ],
)
def test_bad_input_is_named(scheme, x, a, message):
    with pytest.raises(RepauditError, match=message):
        scheme(x, a, np.random.default_rng(0))


def test_a_seed_is_not_a_generator():
    with pytest.raises(RepauditError, match="default_rng"):
        round_to_grid([1.0], 1, 0)


def test_a_huge_rotation_is_refused_before_it_is_allocated():
    x = np.zeros(10**6)
    tracemalloc.start()
    try:
        with pytest.raises(RepauditError, match='basis="axes"'):
            round_to_grid(x, 1, np.random.default_rng(0))
        assert tracemalloc.get_traced_memory()[1] < x.nbytes
    finally:
        tracemalloc.stop()


def test_foams_refuse_a_dimension_that_they_cannot_finish():
    with pytest.raises(RepauditError, match=r"exponential in d.*round_to_grid"):
        round_to_foam(np.zeros(2000), 1, np.random.default_rng(0))
