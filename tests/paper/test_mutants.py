"""The suite can fail: every statement catches a one-line mistake in the code that it runs."""

import math

import numpy as np
import pytest

from repaudit import problems
from repaudit.algorithms import (
    exponential_learner,
    mean_loss,
    regularised_erm,
    round_to_grid,
    strongly_convex_erm,
)
from repaudit.paper import STATEMENTS, assert_holds
from repaudit.paper.search import CaseSearch
from tests.algorithms.laws import assert_frequency, disagreements, draws
from tests.paper.mutants import CAUGHT, HALF_WIDTH, ONE_OFFSET, apply, first


@pytest.mark.slow
@pytest.mark.parametrize("name", CAUGHT)
def test_a_mutant_is_caught_by_the_statement_it_breaks(name, monkeypatch):
    apply(CAUGHT[name], monkeypatch)
    result = CaseSearch(statement=STATEMENTS[CAUGHT[name].breaks], effort=0.25).run(shrink=False)
    assert result.status == "violated", result.message


@pytest.mark.parametrize(
    ("id", "anchor", "learner"),
    [
        ("3.13", 1, regularised_erm),
        ("table1", 2, regularised_erm),
        ("table1", 0, exponential_learner),
    ],
)
def test_a_learner_that_reads_one_point_is_caught(id, anchor, learner, monkeypatch):
    """The problems need noise, or one point would be as good as all."""
    line = "counts = sum(counts) * rng.spawn(1)[0].multinomial(1, counts / sum(counts))"
    apply(first(id, learner, line), monkeypatch)
    statement = STATEMENTS[id]
    assert CaseSearch(statement=statement).read(statement.anchors[anchor], 1e-6, times=20).violated


def test_every_statement_has_a_mutant():
    assert {mutant.breaks for mutant in CAUGHT.values()} == set(STATEMENTS)


def assert_rotated_law():
    """In two dimensions, points t cells apart are parted with probability (4 t - t^2) / pi."""
    x, y, trials = np.zeros(2), np.full(2, 0.3), 2000
    hits = disagreements(
        lambda rng: round_to_grid(x, 1, rng), lambda rng: round_to_grid(y, 1, rng), trials
    )
    t = math.hypot(*y)
    assert_frequency(hits, trials, (4 * t - t**2) / math.pi)


@pytest.mark.slow
def test_one_offset_for_all_axes_meets_the_bounds_and_breaks_the_law(monkeypatch):
    """Each axis still has a uniform offset, and the proof's union bound needs no independence."""
    assert_rotated_law()
    apply(ONE_OFFSET, monkeypatch)
    assert_holds("3.6", effort=0.01)
    with pytest.raises(AssertionError, match="expected"):
        assert_rotated_law()


def assert_width_of_3_8():
    """Rounding moves the mean by over a quarter of the paper's a exactly half of the time."""
    n, rho, trials = 10**6, 0.1, 400
    a = 4 * (1 + math.sqrt(2 * math.log(4 / rho))) / (rho * math.sqrt(n))
    options = {"rho": rho, "mu": 1, "gradient_bound": 1, "counts": [n // 2, n // 2], "tau": 1e-12}
    points = problems.axes(1).points
    moved = draws(lambda rng: strongly_convex_erm(mean_loss(), points, rng, **options), trials)
    assert_frequency(np.count_nonzero(np.abs(moved) > a / 4), trials, 0.5)


@pytest.mark.slow
def test_half_the_papers_width_meets_the_bounds_and_breaks_the_law(monkeypatch):
    """Half the paper's width is still wider than the moment rule's, which is replicable."""
    assert_width_of_3_8()
    apply(HALF_WIDTH, monkeypatch)
    assert_holds("3.8", effort=0.05)
    assert_holds("3.9", effort=0.05)
    with pytest.raises(AssertionError, match="expected"):
        assert_width_of_3_8()
