"""Notes on global generators and constant outputs say only what is true of the code."""

import random

import numpy as np
import pytest

import repaudit
from tests.engine.support import bernoulli, check_here, named


def reseeds_from_entropy(data, rng):
    random.seed()
    return data.mean() + rng.random()


def seeds_and_never_draws(data, seed):
    np.random.seed(seed)
    return data.mean()


def seeds_and_draws(data, seed):
    np.random.seed(seed)
    return data.mean() + np.random.random()


def draws_before_it_seeds(data, seed):
    offset = np.random.random()
    np.random.seed(seed)
    return data.mean() + offset


def seeds_one_and_draws_from_another(data, seed):
    np.random.seed(seed)
    return data.mean() + 0 * random.random()


def seeds_and_falls_out_of_step(data, seed):
    np.random.seed(seed)
    return np.random.random(1 + data.sum())[-1]


@pytest.mark.parametrize(
    ("algorithm", "notes"),
    [
        (reseeds_from_entropy, set()),
        (seeds_and_never_draws, set()),
        (seeds_and_draws, set()),
        (draws_before_it_seeds, {"global-rng"}),
        (seeds_one_and_draws_from_another, {"global-rng"}),
        (seeds_and_falls_out_of_step, {"stream-out-of-step"}),
    ],
)
def test_a_global_generator_is_named_only_if_the_audit_seeded_its_draws(algorithm, notes):
    assert named(check_here(algorithm, bernoulli, n=10_000, pairs=5)) == notes


@pytest.mark.slow
def test_code_that_seeds_torch_itself_gets_no_note():
    torch = pytest.importorskip("torch")

    def algorithm(data, seed):
        torch.manual_seed(seed)
        return data.mean() + torch.rand(()).item()

    assert named(check_here(algorithm, bernoulli, pairs=3)) == set()


def is_biased(data):
    return bool(abs(data.mean() - 0.5) > 0.25)


def level_of_constant_output(result):
    (finding,) = (each for each in result.findings if each.name == "constant-output")
    return finding.level


def test_a_constant_output_is_a_note_once_the_control_has_moved_it():
    result = repaudit.check(is_biased, bernoulli, rho=0.5)
    assert (result.verdict, level_of_constant_output(result)) == ("certified", "note")
    assert level_of_constant_output(check_here(is_biased, bernoulli, rho=0.5)) == "warning"


def test_a_constant_output_is_a_note_once_it_is_certified_accurate():
    result = check_here(is_biased, bernoulli, loss=lambda said: said, rho=0.5, eps=0.5, delta=0.5)
    assert (result.verdict, level_of_constant_output(result)) == ("certified", "note")
