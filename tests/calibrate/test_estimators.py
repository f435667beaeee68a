import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import repaudit
from tests.calibrate.support import calibrated, checked, findings

FEW = {"pilot": 6, "pairs": 3}


def labelled(n, rng):
    X = rng.normal(size=(n, 2))
    return 100 * X + 7, np.where(X.sum(axis=1) + rng.normal(size=n) > 0, "yes", "no")


def line(n, rng):
    X = rng.normal(size=(n, 1))
    return X, 5 + 0.1 * X[:, 0] + rng.normal(size=n)


@pytest.mark.slow
def test_a_scaled_classifier_agrees_to_the_last_bit(folder):
    model = make_pipeline(StandardScaler(), RidgeClassifier())
    result = calibrated(model, labelled, n=400, out="grid.json", **FEW)
    assert (result.compare, result.exact, result.calibration.grid["shape"]) == (
        "exact",
        True,
        [1, 3],
    )
    assert result.estimate < 1 and result.runs == 2 * 6 + 4 + 2 * 3
    assert result.loss_unrounded < 0.3 < result.trivial_loss
    assert repaudit.verify(result).ok
    by_predictions = checked(
        model, labelled, n=400, grid="grid.json", compare="predictions", pairs=3
    )
    assert by_predictions.estimate <= result.estimate and not by_predictions.exact


@pytest.mark.slow
def test_the_users_loss_is_set_against_the_best_constant():
    def loss(model):
        return float(np.mean((model.predict([[-1], [1]]) - [4.9, 5.1]) ** 2))

    result = calibrated(LinearRegression(), line, n=200, rho=0.01, loss=loss, **FEW)
    assert result.calibration.trivial_loss < 0.2
    assert "no better than the trivial" in findings(result)["no-better-than-trivial"].message


@pytest.mark.slow
def test_a_tree_has_nothing_to_round_but_its_output_may():
    tree = DecisionTreeClassifier(max_depth=3)
    result = calibrated(tree, labelled, **FEW)
    assert "DecisionTreeClassifier has no coefficients" in str(result) and result.runs == 0
    result = calibrated(tree, labelled, output=lambda model: model.feature_importances_, **FEW)
    assert result.pairs == 3 and result.loss is None
