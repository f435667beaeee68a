import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model, preprocessing, svm
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from repaudit.errors import RepauditError
from repaudit.grids import Grid, RoundedEstimator
from repaudit.grids.folding import linear_form

RNG = np.random.default_rng(0)
Z = RNG.normal(size=(200, 3))
X = pd.DataFrame(Z * [1e6, 1, 1e-3] + [1e9, 0, 5], columns=["a", "b", "c"])
REAL = Z.sum(axis=1) + RNG.normal(size=200)
TWO, THREE = np.where(REAL > 0, "yes", "no"), np.digitize(REAL, [-1, 1])


def scaled(*steps):
    return make_pipeline(preprocessing.StandardScaler(), *steps)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (scaled(linear_model.LogisticRegression()), TWO),
        (scaled(PCA(2), linear_model.LogisticRegression()), THREE),
        (scaled(linear_model.SGDClassifier("log_loss", alpha=0.1, random_state=0)), THREE),
        (scaled(svm.LinearSVC()), THREE),
        (scaled(LinearDiscriminantAnalysis()), THREE),
        (scaled(linear_model.Lasso(10)), REAL),
        (scaled(linear_model.Ridge(fit_intercept=False)), np.c_[REAL, -REAL]),
        (scaled(linear_model.PoissonRegressor()), THREE),
        (make_pipeline(preprocessing.MinMaxScaler(), linear_model.RidgeClassifier()), TWO),
        (GridSearchCV(scaled(linear_model.Ridge()), {"ridge__alpha": [1]}, cv=2), REAL),
    ],
)
def test_the_folded_model_answers_as_the_pipeline_does(model, y):
    linear = linear_form(model.fit(X, y))
    for method in ("predict", "decision_function", "predict_proba"):
        if hasattr(model, method):
            theirs = getattr(model, method)(X)
            close = pytest.approx(theirs, rel=1e-7, abs=1e-7) if theirs.dtype == float else theirs
            assert np.all(getattr(linear, method)(X) == close)
    with pytest.raises(RepauditError, match="in that order"):
        linear.predict(X.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RandomForestClassifier(2), "no coefficients"),
        (svm.SVC(), "no coefficients"),
        (svm.SVC(kernel="linear"), "does not predict from"),
        (PLSRegression(1), "does not predict from"),
        (scaled(preprocessing.PolynomialFeatures(), linear_model.Ridge()), "cannot be folded"),
        (make_pipeline(preprocessing.MinMaxScaler(clip=True), linear_model.Ridge()), "folded"),
        (make_pipeline(SimpleImputer(), linear_model.Ridge()), "cannot be folded"),
    ],
)
def test_what_its_coefficients_do_not_describe_is_refused(model, message):
    with pytest.raises(RepauditError, match=message):
        linear_form(model.fit(Z + 1, THREE))


@pytest.mark.parametrize(
    "step",
    [
        preprocessing.OneHotEncoder(handle_unknown="ignore"),
        preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        preprocessing.TargetEncoder(),
        Nystroem(n_components=3, random_state=0),
        make_pipeline(SimpleImputer()),
    ],
)
def test_a_step_that_only_looks_linear_on_made_up_rows_is_refused(step):
    front = make_column_transformer((step, ["code"]), remainder=preprocessing.StandardScaler())
    model = make_pipeline(front, linear_model.Ridge()).fit(X.assign(code=THREE + 1e3), REAL)
    with pytest.raises(RepauditError, match="cannot be folded"):
        linear_form(model)


def test_a_column_that_the_pipeline_drops_may_hold_text():
    front = make_column_transformer((preprocessing.StandardScaler(), ["b"]))
    model, frame = make_pipeline(front, linear_model.Ridge()), X[["b"]].assign(name=TWO)
    grid = Grid(
        rounds="linear-model",
        shape=(1, 3),
        lattice="A2",
        metric="",
        width=1e-9,
        basis=[1, 1],
        unrounded=[1],
    )
    rounded = RoundedEstimator(model, grid).fit(frame, REAL)
    expected = pytest.approx(model.fit(frame, REAL).predict(frame), abs=1e-6)
    assert rounded.predict(frame) == expected and rounded.model_.predict(frame) == expected
    assert frame["name"].tolist() == TWO.tolist()


def test_the_meta_estimator_seeds_a_splitter_as_the_audit_does():
    splitter = ShuffleSplit(1)
    search = GridSearchCV(linear_model.Ridge(), {"alpha": [1, 10, 30]}, cv=splitter)
    before = np.random.get_state()[1:3]
    RoundedEstimator(search, 0.1).fit(Z, REAL)
    np.testing.assert_equal(np.random.get_state()[1:3], before)
    assert splitter.random_state is None


def test_the_meta_estimator_keeps_nothing_of_the_unrounded_fit():
    """Other samples, even of another size, leave the very same pickle if they share a cell."""
    basis = [1e-6, 1, 1e3, 1e4] * 3
    grid = Grid(
        rounds="linear-model", shape=(3, 4), lattice="D12+", metric="", width=1e9, basis=basis
    )

    def fitted(rows, seed):
        model = RoundedEstimator(scaled(linear_model.SGDClassifier()), grid, random_state=seed)
        return model.fit(X[rows], THREE[rows])

    first = fitted(slice(120), 7)
    assert pickle.dumps(first) == pickle.dumps(fitted(slice(120, 200), 7))
    assert not np.isin(first.coef_, fitted(slice(120), 8).coef_).any()
    assert (pickle.loads(pickle.dumps(first)).predict(X) == first.model_.predict(X)).all()
    assert not hasattr(first, "predict_proba")
    with pytest.raises(RepauditError, match="3 features and 3 rows of coefficients"):
        first.fit(X, TWO)


@pytest.mark.slow
@pytest.mark.parametrize("inner", [linear_model.LogisticRegression(), linear_model.Ridge()])
def test_scikit_learns_own_checks(inner):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(RoundedEstimator(inner, 0.001), on_fail=None)
    assert len(results) > 40
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
