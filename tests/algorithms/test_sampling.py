import math
from functools import partial

import numpy as np
import pytest

from repaudit.algorithms import (
    bounds,
    correlated_sample,
    exponential_mechanism,
    finite_reference,
    poisson_race,
    uniform_ball,
)
from repaudit.errors import RepauditError
from tests.algorithms.laws import (
    assert_frequency,
    assert_uniform,
    disagreements,
    draws,
    unit_interval,
)

MECHANISMS = [exponential_mechanism, poisson_race]


def height(h):
    return h[:, 0]


def bowl(centre):
    return lambda h: (h[:, 0] - centre) ** 2


def test_correlated_sample_has_the_density():
    run = partial(correlated_sample, lambda h: 3 * height(h) ** 2, unit_interval, 30)
    assert_uniform(height(draws(run, 4000)) ** 3)


def test_correlated_sample_meets_its_bound_exactly_on_shifted_intervals():
    def window(start):
        def density(h):
            return 2.0 * (np.abs(height(h) - start - 0.25) < 0.25)

        return partial(correlated_sample, density, unit_interval, 2)

    hits = disagreements(window(0), window(0.15), 5000)
    assert_frequency(hits, 5000, bounds.correlated_disagreement(tv=0.3))


def test_correlated_sample_on_a_weighted_finite_reference():
    density = {"a": 2.0, "b": 0.0, "c": 1.0, "never": 2.0}
    propose = finite_reference(list(density), weights=[1, 1, 2, 0])
    run = partial(correlated_sample, lambda names: [density[s] for s in names], propose, 2)
    names = draws(run, 3000)
    assert set(names) == {"a", "c"}
    assert_frequency((names == "a").sum(), 3000, 0.5)


@pytest.mark.parametrize("mechanism", MECHANISMS)
@pytest.mark.parametrize("eta", [2, 60])  # the second needs several batches
def test_output_has_the_gibbs_law(mechanism, eta):
    h = height(draws(partial(mechanism, height, unit_interval, eta), 4000))
    assert_uniform(np.expm1(-eta * h) / math.expm1(-eta))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "eta", "p"),
    [
        (height, lambda h: 1 - height(h), 1, 1 - math.exp(-0.5)),
        (bowl(0.4), bowl(0.5), 1, 0.047120),
        (bowl(0.4), bowl(0.5), 5, 0.183487),
        (height, lambda h: height(h) + 0.1, 5, 1 - math.exp(-0.5)),
        (height, lambda h: height(h) + 0.01, 50, 1 - math.exp(-0.5)),
    ],
)
def test_algorithm_2_disagrees_by_the_exact_law(first, second, eta, p):
    runs = [partial(exponential_mechanism, loss, unit_interval, eta) for loss in (first, second)]
    assert_frequency(disagreements(*runs, 5000), 5000, p)


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_two_points_disagree_by_the_exact_law(mechanism):
    propose = finite_reference([[0.0], [1.0]])
    runs = [partial(mechanism, loss, propose, 1) for loss in (height, lambda h: 1 - height(h))]
    assert_frequency(disagreements(*runs, 5000), 5000, 0.462117)


def test_race_disagrees_by_the_exact_law_and_less_than_algorithm_2():
    h = (np.arange(500) + 0.5) / 500
    f, g = np.exp(-5 * (h - 0.4) ** 2), np.exp(-5 * (h - 0.5) ** 2 - 0.5)
    agree = np.mean(1 / np.maximum(f / f[:, None], g / g[:, None]).mean(axis=1))
    assert agree > np.minimum(f, g).mean() / np.maximum(f, g).mean()
    losses = bowl(0.4), lambda h: bowl(0.5)(h) + 0.1
    runs = [partial(poisson_race, loss, unit_interval, 5) for loss in losses]
    assert_frequency(disagreements(*runs, 5000), 5000, 1 - agree)


def test_lower_bound_shortens_the_race_and_never_changes_its_winner():
    steps = {-1.0: 0, -0.5: 0}

    def race(lower_bound, rng):
        def loss(h):
            steps[lower_bound] += len(h)
            return height(h) - 0.5

        return poisson_race(loss, unit_interval, 12, rng, lower_bound=lower_bound)

    assert disagreements(partial(race, -1.0), partial(race, -0.5), 200) == 0
    assert steps[-1.0] > 50 * steps[-0.5]


def test_step_limit_is_exact_and_does_not_change_the_stream():
    def run(rng, **options):
        return exponential_mechanism(
            lambda h: np.full(len(h), 3.0), unit_interval, 1, rng, **options
        )

    finished = 0
    for seed in range(2000):
        try:
            limited = run(np.random.default_rng(seed), max_steps=20)
        except RepauditError:
            continue
        finished += 1
        assert limited == run(np.random.default_rng(seed))
    assert_frequency(finished, 2000, 1 - (1 - math.exp(-3)) ** 20)


def test_ball_is_uniform():
    centre = np.array([5.0, -2.0, 1.0])
    points = uniform_ball(3, radius=2, centre=centre)(50_000, np.random.default_rng(0)) - centre
    lengths = np.linalg.norm(points, axis=1)
    assert_uniform((lengths / 2) ** 3)
    assert_uniform((points.sum(axis=1) / math.sqrt(3) / lengths + 1) / 2)  # Archimedes


@pytest.mark.parametrize(
    ("mechanism", "score", "constant", "message"),
    [
        (correlated_sample, lambda h: height(h) + 2, 2, "above its ceiling"),
        (correlated_sample, lambda h: -height(h), 2, "density must be >= 0"),
        (correlated_sample, height, 0, "ceiling must be"),
        (correlated_sample, lambda h: 0 * height(h), 1, "exponential.*round_to_grid"),
        (exponential_mechanism, lambda h: -height(h), 1, "negative loss"),
        (exponential_mechanism, lambda h: height(h) * np.nan, 1, "NaN"),
        (exponential_mechanism, lambda h: h, 1, r"shape \(16,\)"),
        (exponential_mechanism, height, -1, "eta must be"),
        (exponential_mechanism, lambda h: height(h) + 1, 99, "exponential.*poisson_race"),
        (poisson_race, lambda h: -height(h), 1, "below lower_bound"),
        (poisson_race, lambda h: height(h) + 1, 99, "exponential.*lower_bound"),
    ],
)
def test_broken_assumption_is_named(mechanism, score, constant, message):
    with pytest.raises(RepauditError, match=message):
        mechanism(score, unit_interval, constant, np.random.default_rng(0), max_steps=1000)


def test_bad_reference_is_named():
    with pytest.raises(RepauditError, match="must return k rows"):
        exponential_mechanism(height, lambda k, rng: np.ones((1, 1)), 1, np.random.default_rng(0))
    with pytest.raises(RepauditError, match="weights must be >= 0"):
        finite_reference([1, 2], weights=[2, -1])
    with pytest.raises(RepauditError, match="centre must have shape"):
        uniform_ball(2, centre=[0.0])


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_race_whose_scores_overflow_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(RepauditError, match=r"eta \* loss"):
        poisson_race(lambda c: np.full(len(c), 1e300), uniform_ball(1), 1e300, rng)


def test_ragged_points_are_refused():
    with pytest.raises(RepauditError, match="equally long"):
        finite_reference([[1], [1, 2]])
