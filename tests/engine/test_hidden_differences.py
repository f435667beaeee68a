"""Differences that a sampler scales away.

An honest subject has rho below 0.03 and a mistaken one, as meant, above 0.5. With a claim of 0.2,
a wrong verdict has a chance below 1e-6.
"""

import pytest

import repaudit
from tests.engine.support import named

pytestmark = pytest.mark.slow

FINE_MEAN = "u + round(np.mean(data) / 0.002 - u)"
SCALED = {
    "mean and standard deviation": ("10 + 2 * (x - x.mean()) / x.std()", FINE_MEAN),
    "mean": ("(x - x.mean()).astype('float32')", FINE_MEAN),
    "median": ("x - np.median(x)", "u + round(np.median(data) / 0.002 - u)"),
    "maximum": ("pd.DataFrame({'x': x / x.max()})", "u + round(data.x.max() / 1e-4 - u)"),
}
NOT_SCALED_AWAY = {
    "scaling that does not matter": ("(x - x.mean()) / x.std()", "np.median(data) > 1"),
    # Dealing repeats no fresh row, as drawing with replacement would.
    "clipping": ("x.clip(0, 3) - 1", "len(set(data)) > 140 or data.mean()"),
    "a fixed design": ("X, X + x", "len(set(data[1])) == 200 or data[1].mean()"),
}


@pytest.fixture
def audited(write):
    def run(sample, output):
        path = write(f"""
            import numpy as np, pandas as pd
            X = np.random.default_rng(0).normal(size=200)
            def sample(n, rng):
                x = rng.gamma(2, size=n)
                return {sample}
            def algorithm(data, rng):
                u = rng.random()
                return {output}
        """)
        return repaudit.check(path, n=200, rho=0.2)

    return run


@pytest.mark.parametrize("summary", SCALED)
def test_a_claim_that_rests_on_scaling_each_sample_is_invalid(summary, audited):
    result = audited(*SCALED[summary])
    assert (result.verdict, named(result, "error")) == ("invalid", {"dependent-rows"})


@pytest.mark.parametrize("name", NOT_SCALED_AWAY)
def test_a_claim_that_does_not_is_certified(name, audited):
    assert audited(*NOT_SCALED_AWAY[name]).verdict == "certified"


def test_a_printed_array_is_compared_as_the_text_that_it_is(audited):
    printed = "str(np.r_[[u] * 30, data, [data.mean() > 9] * 1_000])"
    assert audited("x", printed).verdict == "certified"
