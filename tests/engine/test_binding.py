"""What each parameter of a user's function is given."""

import functools
import random

import numpy as np
import pytest

from repaudit import RepauditError
from tests.engine.support import bernoulli, check_here, rounded_mean


def test_settings_and_the_claim_reach_every_function_that_takes_them():
    seen = {}

    def sample(n, rng, p=0.5, d=1):
        seen["sample"] = n, p, d
        return rng.random(n)

    def algorithm(data, seed, n, /, rho=0.9, *, d=1):
        seen["algorithm"] = n, rho, d, 0 <= seed < 2**31
        return seed

    def loss(result, p, d, n):
        seen["loss"] = p, d, n
        return 2

    result = check_here(algorithm, sample, n=30, rho=0.5, parameters={"d": 3}, loss=loss)
    assert seen == {"sample": (30, 0.5, 3), "algorithm": (30, 0.5, 3, True), "loss": (0.5, 3, 30)}
    assert (result.parameters, result.loss) == ({"d": 3}, 2)
    assert result.audited.sample == "sample(p=0.5, d=3)"


def test_a_keyword_fixed_by_partial_is_not_replaced_by_the_claim():
    algorithm = functools.partial(lambda data, rng, rho: rho, rho=0.01)
    assert check_here(
        algorithm, bernoulli, rho=0.5, loss=lambda result: result
    ).loss == pytest.approx(0.01)


def test_draw_gives_fresh_points_and_leaves_r_alone():
    def algorithm(draw):
        first, second = draw(3), draw(4.0)
        assert len({*first, *second}) == 7
        return random.random(), np.random.random()

    result = check_here(algorithm, lambda n: np.random.random(n), pairs=20)
    assert (result.estimate, result.n, result.drawn_mean, result.drawn_most) == (0, None, 7, 7)


@pytest.mark.parametrize(
    ("options", "scope"),
    [
        ({"output": lambda result: result["label"]}, "same values of <lambda>(result)"),
        ({"tolerance": 1.0}, "same values within 1"),
    ],
)
def test_a_weaker_sameness_is_named(options, scope):
    def algorithm(data, rng):
        return {"label": rng.integers(100), "mean": data.mean() + data[0] / 7}

    assert check_here(algorithm, bernoulli, rho=0.1, n=10**4).verdict == "refuted"
    result = check_here(algorithm, bernoulli, rho=0.1, **options)
    assert (result.verdict, result.exact) == ("certified", False)
    assert scope in str(result)
    assert "less than equal outputs" in str(result)


def test_a_loss_that_is_not_finite_has_no_mean():
    result = check_here(rounded_mean, bernoulli, pairs=3, loss=lambda result: np.inf)
    assert (result.verdict, result.loss) == ("estimated", None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": lambda X, y: 0}, "X, y = data"),
        ({"algorithm": lambda rng, data: 0}, r"`rng` first"),
        ({"algorithm": lambda: 0}, "no first parameter"),
        ({"algorithm": lambda data, p: 0}, "needs `p`"),
        ({"algorithm": lambda data, rho: 0}, "--rho"),
        ({"algorithm": 3}, "must be a function"),
        ({"sample": None}, "has no `sample`"),
        ({"loss": lambda w, X, y: 0}, "rename it, say to `my_loss`"),
        ({"output": "out.csv"}, "reserved"),
        ({"first_stage": lambda data, rng: 0}, "may use no randomness"),
        ({"parameters": {"widht": 1}}, "Did you mean `width`"),
        ({"parameters": {"rng": 1}}, "Cannot set `rng`"),
        ({"parameters": {"n": 5}, "n": 6}, "given twice"),
        *(({"rho": rho}, "between 0 and 1") for rho in (0, 1, -0.1, float("nan"), "0.1", True)),
        *(({"n": n}, "whole number") for n in (0, -1, 2.5, "ten", True, float("inf"))),
        ({"rho": 0.1, "confidence": 0.8}, "0.9 or more"),
        ({"rho": 0.1, "pairs": 5, "max_pairs": 5}, "not both"),
        ({"max_pairs": 5}, "there is none"),
        ({"tolerance": -1}, "tolerance"),
        ({"tolerance": float("inf")}, "tolerance"),
        ({"seed": 0.5}, "integer or text"),
        ({"jobs": 0}, "jobs"),
        ({"timeout": 0}, "time-out"),
        ({"target": "y"}, "--data"),
        ({"resume": True}, "--json"),
        ({"rho_": 0.1}, "no option `rho_`"),
    ],
)
def test_bad_usage_shows_the_way_out(options, message):
    with pytest.raises(RepauditError, match=message):
        check_here(**{"algorithm": rounded_mean, "sample": bernoulli, **options})
