"""Whole audits against the exact law of a rounded Bernoulli mean."""

import numpy as np
import pytest
from scipy.stats import binom

from tests.engine.support import bernoulli, check_here, rounded_mean


def exact_rho(n, p, width):
    """E min(1, |X - X'| / (n width)), for independent binomials X and X'."""
    mass = binom.pmf(np.arange(n + 1), n, p)
    gaps = np.abs(np.arange(-n, n + 1))
    return float(np.convolve(mass, mass[::-1]) @ np.minimum(1, gaps / (n * width)))


CASES = [(100, 0.5, 0.1, 0.513663), (1_000, 0.3, 0.1, 0.163489), (10_000, 0.5, 0.05, 0.112837)]


@pytest.mark.slow
@pytest.mark.parametrize(("n", "p", "width", "known"), CASES)
def test_the_interval_holds_the_exact_rho(n, p, width, known):
    """A false alarm has a chance of 1e-7 for each case."""
    assert exact_rho(n, p, width) == pytest.approx(known, abs=1e-6)
    settings = {"p": p, "width": width}
    result = check_here(
        rounded_mean, bernoulli, n=n, parameters=settings, pairs=6_000, confidence=1 - 1e-7
    )
    assert result.method == "clopper-pearson"
    assert result.low <= known <= result.high
    assert result.high - result.low < 0.07


@pytest.mark.slow
@pytest.mark.parametrize(("claim", "verdict"), [(0.13, "refuted"), (0.2, "certified")])
def test_the_sequential_test_decides_on_either_side_of_it(claim, verdict):
    """The true rho is 0.163, and the wrong verdict has a chance of 1e-7."""
    options = {"parameters": {"p": 0.3, "width": 0.1}, "confidence": 1 - 2e-7, "max_pairs": 10**5}
    result = check_here(rounded_mean, bernoulli, n=1_000, rho=claim, **options)
    assert result.verdict == verdict
    assert result.low <= 0.163489 <= result.high


@pytest.mark.slow
def test_a_first_stage_measures_the_same_rho_from_fewer_fits():
    """False alarms: 1e-7. Scoring one r a pair, 300 pairs would leave an interval of 0.3."""
    result = check_here(
        lambda mean, rng: rounded_mean(np.array(mean), rng, width=0.1),
        bernoulli,
        first_stage=lambda data: data.mean(),
        n=100,
        pairs=300,
        confidence=1 - 1e-7,
    )
    assert (result.method, result.runs, result.rule.repeats) == ("betting", 600, 64)
    assert result.low <= 0.513663 <= result.high
    assert result.high - result.low < 0.28
    assert result.disagreements == pytest.approx(300 * result.estimate)


def test_each_value_of_r_gets_an_untouched_fit():
    def algorithm(fit, rng):
        fit.append(rng.uniform())
        return len(fit)

    result = check_here(algorithm, bernoulli, first_stage=lambda data: [], pairs=3, loss=float)
    assert result.loss == 1
