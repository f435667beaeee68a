"""An entry that is NaN in every run compares nothing. The other entries here always agree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from tests.engine.support import bernoulli, check_here, named

NAN = float("nan")


@dataclass
class Fit:
    slope: float
    error: float


# Each holds `x` beside something that is always NaN.
OUTPUTS = {
    "an array": lambda x: np.array([[x, NAN], [1, 2]]),
    "a long array": lambda x: np.r_[x, [NAN] * 50],
    "a tuple": lambda x: (x, NAN),
    "a mixed list": lambda x: ["fit", np.array([NAN, x]), NAN],
    "a dict": lambda x: {"weights": np.full(3, NAN), "more": {"x": x, 7: NAN}},
    "a dataclass": lambda x: Fit(x, NAN),
    "a frame": lambda x: pd.DataFrame({"a": [x, NAN], "b": NAN}),
    "a series": lambda x: pd.Series({"age": x, "income": NAN}),
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_the_printed_line_leaves_out_the_nan_and_nothing_else(name):
    def steady(data, rng):
        return OUTPUTS[name](rng.random())

    result = check_here(steady, bernoulli, rho=0.5)
    assert (result.verdict, named(result, "error")) == ("invalid", {"no-output"})
    assert result.checks["control"] == "failed"
    added = {}
    exec(result.findings[0].message.partition("\n")[2], added)
    assert check_here(steady, bernoulli, rho=0.5, output=added["output"]).verdict == "certified"
    unsteady = check_here(
        lambda data: OUTPUTS[name](data.mean()), bernoulli, rho=0.5, output=added["output"]
    )
    assert unsteady.verdict == "refuted"


def test_an_entry_that_is_only_sometimes_nan_is_compared():
    def algorithm(data, rng):
        return np.where(rng.permutation(4) < 3, NAN, 1.0)

    # One entry is NaN in all of the 36 pairs or more with a chance below 2e-4.
    assert check_here(algorithm, bernoulli, rho=0.1).verdict == "certified"


@pytest.mark.parametrize(
    ("claim", "verdict"), [({"rho": 0.5}, "refuted"), ({"pairs": 5}, "estimated")]
)
def test_what_certifies_nothing_gets_a_warning(claim, verdict):
    result = check_here(lambda data: (data.mean(), NAN), bernoulli, **claim)
    assert (result.verdict, named(result, "warning")) == (verdict, {"no-output"})
    assert "seeded-world" not in named(result)
