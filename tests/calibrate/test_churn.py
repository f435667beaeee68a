"""The churn that a calibration reports, against a direct count on fresh fits."""

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

from repaudit.commands.calibrate.summary import problems
from repaudit.grids import load_grid

from .support import calibrated, findings


def sample(n, rng):
    X = rng.normal(size=(n, 2))
    return X, X[:, 0] + rng.normal(size=n) > 0


@pytest.mark.slow
def test_churn_is_given_before_and_after_and_a_rise_is_pointed_out():
    result = calibrated(RidgeClassifier(), sample, n=4_000, rho=0.3, pilot=150, pairs=2)
    grid, moved, rng = load_grid(result), result.calibration.movement, np.random.default_rng(0)
    rows, before, after = sample(2_000, rng)[0], [], []
    for pair in range(150):
        models = [RidgeClassifier().fit(*sample(4_000, rng)) for _ in range(2)]
        before.append(np.mean(np.not_equal(*(model.predict(rows) for model in models))))
        for r in range(8):
            rounded = [grid.round(model, np.random.default_rng([pair, r])) for model in models]
            after.append(np.mean(np.not_equal(*(model.predict(rows) for model in rounded))))
    # Each tolerance is over four standard errors of the ratio.
    assert moved.unrounded == pytest.approx(np.mean(before), rel=0.3)
    assert moved.rounded == pytest.approx(np.mean(after), rel=0.45)
    advice = findings(result)["more-churn"].message
    assert "--churn" in advice and "--decide" in advice and "mean churn is about" in str(result)
    assert list(problems(result)) == []
    assert any("more-churn" in each for each in problems(result._with(findings=[])))
