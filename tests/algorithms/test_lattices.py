import itertools
import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from repaudit.algorithms import round_to_lattice
from repaudit.algorithms.lattices import block_sizes, lattice_name, nearest_points, random_shifts
from repaudit.errors import RepauditError
from tests.algorithms.laws import assert_frequency, disagreements

# Quarters land on walls and corners, where a decoder has to break ties.
COORDINATES = st.floats(-50, 50) | st.integers(-12, 12).map(lambda k: k / 4)


def candidates(x):
    """Every point of one block's lattice that could be the nearest, from its definition."""
    d = len(x)
    if d == 2:
        basis = np.array([[math.sqrt(2), 0], [math.sqrt(0.5), math.sqrt(1.5)]])
        near = np.array(list(itertools.product(range(-2, 3), repeat=2)))
        return (near + np.rint(x @ np.linalg.inv(basis))) @ basis
    # A coordinate that is off by more than 1 could move by 2, and stay in the lattice.
    corners = (np.arange(2**d)[:, None] >> np.arange(d)) & 1
    found = []
    for glue in (0, 0.5) if d > 5 else (0,):
        whole = np.floor(x - glue) + corners
        found.append(whole[whole.sum(axis=1) % 2 == 0] + glue)
    return np.vstack(found)


def is_in_lattice(point):
    if len(point) == 2:
        return np.abs(candidates(point) - point).sum(axis=1).min() < 1e-9
    whole = point - (point[0] % 1 if len(point) > 5 else 0)
    return point[0] % 0.5 == 0 and not (whole % 1).any() and whole.sum() % 2 == 0


@settings(max_examples=150, deadline=None)
@given(st.integers(1, 27).flatmap(lambda d: st.lists(COORDINATES, min_size=d, max_size=d)))
def test_the_nearest_point_is_that_of_a_brute_force_search(x):
    x = np.array(x)
    cuts = np.cumsum(block_sizes(len(x)))[:-1]
    found = nearest_points(np.array([x, x + 0.3]))[0]
    for part, point in zip(np.split(x, cuts), np.split(found, cuts), strict=True):
        assert is_in_lattice(point)
        least = ((candidates(part) - part) ** 2).sum(axis=1).min()
        assert ((point - part) ** 2).sum() == pytest.approx(least, abs=1e-9)


@pytest.mark.parametrize(
    ("d", "mean_square"),
    [(1, 1 / 3), (2, 5 / 36), (3, 1 / 8), (4, 13 / 120), (8, 929 / 12960), (16, 929 / 12960)],
)
def test_the_error_is_uniform_on_the_cell_wherever_the_point_is(d, mean_square):
    """Conway and Sloane's second moments. Six standard errors: false alarms below 1e-6 in all."""
    shifts = random_shifts(20_000, d, np.random.default_rng(d))
    for x in (0.0, 0.37):
        errors = nearest_points(x + shifts) - shifts - x
        excess = np.column_stack([errors, (errors**2).mean(axis=1) - mean_square])
        assert (np.abs(excess.mean(axis=0)) < 6 * excess.std(axis=0) / math.sqrt(20_000)).all()


def test_e8_errs_a_third_less_than_cubes_that_part_as_often():
    """In the limit of small steps the ratio is 1.525. Each rate has a relative error of 1.3%."""
    rng = np.random.default_rng(0)
    starts, steps = random_shifts(60_000, 8, rng), 0.02 * rng.normal(size=(60_000, 8))

    def error_times_rate(nearest):
        parted = (nearest(starts) != nearest(starts + steps)).any(axis=1).mean()
        return -math.log1p(-parted) * (nearest(starts) - starts).std()

    assert 1.33 < error_times_rate(np.rint) / error_times_rate(nearest_points) < 1.72


def test_one_dimension_disagrees_by_the_exact_law():
    first, second = (partial(round_to_lattice, x, 0.5) for x in (7.0, 7.3))
    assert_frequency(disagreements(first, second, 1000), 1000, 0.3)


def test_the_basis_sets_the_metric_even_in_very_different_units():
    basis = np.random.default_rng(0).normal(size=(9, 9)) * np.logspace(-9, 9, 9)[:, None]
    place = np.arange(9.0)
    plain = round_to_lattice(place, 2, np.random.default_rng(1))
    stretched = round_to_lattice(basis @ place, 2, np.random.default_rng(1), basis=basis)
    np.testing.assert_allclose(stretched, basis @ plain, rtol=1e-9)
    again = round_to_lattice(basis @ (place + 1e-9), 2, np.random.default_rng(1), basis=basis)
    assert again.tobytes() == stretched.tobytes()


def test_names():
    names = {1: "A1", 5: "D5", 7: "D7+", 8: "E8", 10: "D10+", 17: "E8 x D9+", 24: "E8^3"}
    assert {d: lattice_name(d) for d in names} == names


@pytest.mark.parametrize(
    ("x", "basis", "message"),
    [
        ([1, np.nan], None, "NaN"),
        ([], None, "empty"),
        ([1, 2], [1, 2, 3], "2 coordinates"),
        ([1, 2], [[1, 2], [2, 4]], "singular"),
        ([1, 2], [1, 0], "singular"),
        ([1e18, 2], None, "too fine"),
    ],
)
def test_bad_input(x, basis, message):
    with pytest.raises(RepauditError, match=message):
        round_to_lattice(x, 1, np.random.default_rng(0), basis=basis)
