"""Differences that a sampler scales away, or that printing leaves out.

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
WEIGHTS = "np.r_[[u] * 30, data, [data.mean() > 9] * 1_000]"
PRINTED = {
    "an array": f"str({WEIGHTS})",
    "its hash": f"{{'model': hashlib.md5(repr({WEIGHTS}).encode()).hexdigest()}}",
    "a frame": f"repr(pd.DataFrame({WEIGHTS}))",
    "a polars frame": f"str(__import__('polars').DataFrame({WEIGHTS}))",
}
PRINTED_HARMLESSLY = {
    "dots in a sentence": "f'so far... {data.mean() > 9}'",
    "a hash of the bytes": "hashlib.md5((data > 99).tobytes()).hexdigest()",
    "an array whose middle agrees": "str(np.full(2_000, data.mean() > 9))",
}


@pytest.fixture
def audited(write):
    def run(sample, output):
        path = write(f"""
            import hashlib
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


@pytest.mark.parametrize("name", PRINTED)
def test_a_claim_that_rests_on_what_printing_leaves_out_is_invalid(name, audited):
    result = audited("x", PRINTED[name])
    assert (result.verdict, named(result, "error")) == ("invalid", {"uncomparable-output"})
    assert "printed in full" in result.findings[0].message


@pytest.mark.parametrize("name", PRINTED_HARMLESSLY)
def test_other_text_is_certified(name, audited):
    assert audited("x", PRINTED_HARMLESSLY[name]).verdict == "certified"


def test_code_that_fails_when_arrays_are_printed_in_full_is_not_certified(audited):
    result = audited("x", "(text := str(np.zeros(2_000))), text.index('...')")
    assert (result.checks["control"], named(result, "error")) == ("not-made", {"guard-failed"})
