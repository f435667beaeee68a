"""Imputers and encoders, frozen as plain data."""

import msgspec
import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as steps
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

from repaudit.errors import RepauditError
from repaudit.grids import RoundedEstimator, load_grid
from repaudit.grids.folding import linear_form, steps_to_freeze
from repaudit.grids.frozen import Frozen
from tests.calibrate.support import calibrated, checked


def sample(n, rng):
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.normal(40, 10, n)),
            "visits": rng.poisson(2, n),
            "town": rng.choice(np.array(["x", "y", "z", np.nan], dtype=object), n),
            "code": rng.choice([10, 20, 40], n),
            "note": [f"row {k}" for k in rng.integers(10**9, size=n)],
        }
    )
    signal = (X["age"].fillna(40) - 40) / 10 + (X["town"] == "y") - (X["code"] == 20)
    return X, (signal + rng.logistic(size=n) > 0).to_numpy()


def pipeline(numbers=None, categories=None, *rest):
    numbers = make_pipeline(numbers or SimpleImputer(), steps.StandardScaler())
    categories = categories or steps.OneHotEncoder(handle_unknown="ignore")
    front = make_column_transformer((numbers, ["age", "visits"]), (categories, ["town", "code"]))
    return make_pipeline(front, *rest, LogisticRegression())


X, Y = sample(400, np.random.default_rng(0))
OTHER = sample(400, np.random.default_rng(1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "features"),
    [
        (pipeline(), 7),
        (pipeline(SimpleImputer(add_indicator=True), steps.OneHotEncoder(drop="first")), 8),
        (pipeline(None, steps.OrdinalEncoder(encoded_missing_value=-1)), 4),
        (pipeline(None, steps.TargetEncoder()), 4),
        (pipeline(None, steps.OneHotEncoder(sparse_output=False), PCA(4)), 7),
    ],
)
def test_the_frozen_pipeline_answers_as_the_fitted_one_on_new_rows(model, features):
    frozen = steps_to_freeze(model.fit(X, Y), X)
    frozen = msgspec.json.decode(msgspec.json.encode(frozen), type=Frozen, strict=False)
    linear = linear_form(model, frozen)
    assert linear.coef_.shape == (1, features)
    assert linear.predict_proba(OTHER[0]) == pytest.approx(model.predict_proba(OTHER[0]), abs=1e-6)


@pytest.mark.parametrize(
    ("rows", "step"),
    [
        (X[["age", "visits"]].to_numpy(), SimpleImputer(strategy="median")),
        (X[["visits", "code"]].to_numpy(), SimpleImputer(missing_values=0)),
        (np.array([["a"], [None], ["b"], ["a"]] * 100), steps.OneHotEncoder()),
        (
            X[["visits", "age"]].convert_dtypes().sort_values("age", na_position="first"),
            SimpleImputer(),
        ),
        (X[["town"]].astype("category"), steps.OneHotEncoder()),
        (X[["visits"]] > 1, steps.OneHotEncoder(drop="if_binary")),
    ],
)
def test_arrays_markers_and_other_types_are_frozen_too(rows, step):
    model = make_pipeline(step, Ridge()).fit(rows, Y)
    linear = linear_form(model, steps_to_freeze(model, rows))
    assert linear.predict(rows) == pytest.approx(model.predict(rows))


def test_a_later_fit_keeps_its_own_slopes_and_gets_the_pilots_fill():
    frozen, later = steps_to_freeze(pipeline().fit(X, Y), X), pipeline().fit(*OTHER)
    assert frozen[0].fill == pytest.approx(X["age"].mean())
    filled = X.fillna({"age": X["age"].mean()})
    ours = linear_form(later, frozen).decision_function(X)
    assert ours == pytest.approx(later.decision_function(filled))


def test_columns_in_another_order_do_not_get_each_others_fills():
    frozen, swapped = steps_to_freeze(pipeline().fit(X, Y), X), X.iloc[:, [1, 0, 2, 3, 4]]
    with pytest.raises(RepauditError, match=r"columns \['age', 'visits', .*in that order"):
        linear_form(pipeline().fit(swapped, Y), frozen)


def test_levels_that_the_pilot_or_a_fit_never_saw():
    model, rarest = pipeline(None, steps.OneHotEncoder()), X["code"].value_counts().index[-1]
    frozen, kept = steps_to_freeze(model.fit(X, Y), X), X["code"] != rarest
    linear = linear_form(model.fit(X[kept], Y[kept]), frozen)
    whole = X[kept].dropna(subset="age")
    assert linear.decision_function(whole) == pytest.approx(model.decision_function(whole))
    row = X.iloc[[0] * len(X)]
    mean = linear.decision_function(row.assign(code=X["code"].to_numpy())).mean()
    assert linear.decision_function(row.assign(code=99)) == pytest.approx(mean)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (pipeline(KNNImputer()), "depends on the others"),
        (pipeline(None, None, steps.PolynomialFeatures(interaction_only=True)), "on the others"),
        (pipeline(make_pipeline(SimpleImputer(), steps.PowerTransformer())), "column age is"),
    ],
)
def test_steps_that_mix_or_bend_columns_are_refused(model, message):
    with pytest.raises(RepauditError, match=message):
        steps_to_freeze(model.fit(X, Y), X)


def test_a_curve_through_a_few_counts_is_not_taken_for_an_encoder():
    model = make_pipeline(steps.FunctionTransformer(np.arcsinh), Ridge()).fit(X[["visits"]], Y)
    with pytest.raises(RepauditError, match="column visits is neither"):
        steps_to_freeze(model, X[["visits"]])


@pytest.mark.slow
def test_a_pipeline_is_certified_and_its_file_serves_two_labs(tmp_path):
    path = tmp_path / "grid.json"
    result = calibrated(pipeline(), sample, n=2_000, out=path, pilot=30)
    assert result.verdict == "certified"
    assert "imputers and encoders frozen on the pilot" in " ".join(str(result).split())
    assert load_grid(path).format == 2 and "row " not in path.read_text()
    assert checked(pipeline(), sample, n=2_000, grid=path, seed=1, pairs=3).estimate < 1
    labs = [sample(20_000, np.random.default_rng(lab)) for lab in (2, 3)]
    answers = [
        [RoundedEstimator(pipeline(), path, random_state=r).fit(*d).predict_proba(X) for d in labs]
        for r in range(12)
    ]
    # At ten times the n, rho is about 0.13: twelve disagreements have a chance of 1e-10.
    assert any(np.array_equal(*pair) for pair in answers)
