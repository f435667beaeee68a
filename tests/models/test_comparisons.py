import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN, KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import repaudit
from repaudit.engine.subject.models.fitted import parameters, selected, subspace
from repaudit.engine.subject.models.predictions import predictions
from repaudit.errors import RepauditError
from repaudit.outputs import Uncomparable, capture, difference
from repaudit.report import phrases
from tests.engine.support import named
from tests.models.support import audit, blobs, classes, linear, table

X, Y = table()[list("dcba")], table().y


def test_float_labels_of_a_classifier_are_still_labels():
    def sample(n, rng):
        X, y = classes(n, rng)
        return X, y.astype(float)

    for algorithm in (LogisticRegression(), lambda data: LogisticRegression().fit(*data)):
        result = audit(algorithm, sample, compare="predictions")
        assert (result.spread.kind, result.loss_name) == ("churn", "held-out error rate")
        assert "same predictions on 100 probe rows" in phrases.scope(result)
        assert not result.exact


def test_distance_and_losses_of_a_regressor_are_those_worked_out_by_hand():
    calls = []

    def algorithm(data):
        calls.append(data[1].mean())
        level = calls[-1]
        return lambda X: level + X[:, 0]

    def sample(n, rng):
        """Seven probes have the target 10, and a sample has one random target throughout."""
        return np.zeros((n, 1)), np.full(n, 10.0) if n == 7 else rng.random(n)

    result = audit(algorithm, sample, compare="predictions", probes=7, pairs=5)
    assert result.runs == len(calls) == 11
    levels = np.reshape(calls[1:], (5, 2))
    assert result.spread.kind == "rms-distance"
    assert result.spread.value.estimate == pytest.approx(np.median(np.abs(np.diff(levels))))
    assert result.loss == pytest.approx(np.mean((levels - 10) ** 2))
    assert result.trivial_loss == pytest.approx(result.loss)


def test_both_runs_see_one_set_of_probes_and_each_pair_another():
    seen = []

    def predict(X):
        seen.append(frozenset(X.a))
        return X.a

    audit(lambda data: predict, data=table(), compare="predictions", pairs=3)
    assert seen[1::2] == seen[2::2] and len(set(seen[1:])) == 3


@pytest.mark.parametrize("form", ["frame", "array", "formula"])
def test_a_statsmodels_result_predicts_with_its_constant(form):
    from statsmodels.regression.linear_model import OLS
    from statsmodels.tools import add_constant

    used = X[["a", "b"]]
    probes = used.to_numpy() if form == "array" else X
    if form == "formula":
        result = OLS.from_formula("y ~ a + b", table()).fit()
    else:
        result = OLS(Y, add_constant(used if form == "frame" else probes)).fit()
    assert predictions(result, probes) == pytest.approx(
        LinearRegression().fit(used, Y).predict(used)
    )
    assert parameters(result).shape == (3,)


@pytest.mark.slow
def test_a_torch_module_is_compared_by_weights_or_by_predictions():
    torch = pytest.importorskip("torch")

    def algorithm(data, learns=True):
        net = torch.nn.Sequential(torch.nn.Linear(4, 1), torch.nn.Dropout())
        net[0].bias.data += learns * data[1].mean()
        return net

    for compare in ("exact", "params", "predictions"):
        for learns in (False, True):
            result = audit(algorithm, data=table(), compare=compare, parameters={"learns": learns})
            assert result.estimate == learns
    assert result.loss_name == "held-out squared error"


@pytest.mark.parametrize(
    "estimator",
    [
        Lasso(0.5),
        SelectKBest(f_regression, k=2),
        DecisionTreeRegressor(max_depth=3),
        make_pipeline(FunctionTransformer(np.asarray), StandardScaler(), Lasso(0.5)),
        make_pipeline(SelectKBest(f_regression, k=3), Lasso(0.5)),
        make_pipeline(SelectKBest(f_regression, k=2), KNeighborsRegressor()),
        GridSearchCV(make_pipeline(StandardScaler(), Lasso()), {"lasso__alpha": [0.5, 9]}, cv=2),
    ],
)
def test_support_is_in_the_names_of_the_table(estimator):
    assert selected(estimator.fit(X, Y)) == {"a", "b"}


def test_support_and_subspace_refuse_columns_whose_meaning_depends_on_the_fit():
    with pytest.raises(Uncomparable, match="meaning changes"):
        selected(make_pipeline(PCA(3), Lasso(0.1)).fit(X, Y))
    with pytest.raises(Uncomparable, match="meaning changes"):
        subspace(make_pipeline(PCA(3), PCA(2)).fit(X))


def test_a_series_gives_named_flips_and_their_overlap():
    signs = []

    def algorithm(data):
        signs.append(data[0, 0] > 0)
        return pd.Series({"always": 1.0, "never": 0.0, "at times": float(signs[-1])})

    result = audit(algorithm, lambda n, rng: linear(n, rng)[0], compare="support", pairs=40)
    flipped = np.mean(np.not_equal(signs[::2], signs[1::2]))
    assert result.probes is None
    assert {name: each.estimate for name, each in result.spread.flips.items()} == {
        "at times": flipped
    }
    overlap = result.spread.value
    assert overlap.low < overlap.estimate == pytest.approx(1 - flipped / 2)


def test_clusters_agree_up_to_relabelling():
    # Each of 20 pairs names its three clusters alike with chance near 1/6.
    assert audit(KMeans(3), blobs, pairs=20).estimate > 0
    for algorithm in (KMeans(3), lambda data, seed: KMeans(3, random_state=seed).fit(data)):
        result = audit(algorithm, blobs, compare="clusters")
        assert (result.estimate, result.probes, result.spread.value.estimate) == (0, 100, 0)


def test_a_plain_vector_of_labels_needs_no_probes():
    def of_fixed_points(data):
        return np.argsort(data[0])[[0, 0, 1, 2]]

    result = audit(of_fixed_points, blobs, compare="clusters")
    assert (result.estimate, result.probes) == (0, None)
    assert "probe" not in phrases.scope(result) and "unaligned-labels" not in named(result)


@pytest.mark.parametrize(
    ("algorithm", "source"),
    [
        (lambda X: X.argmax(1), {"sample": blobs}),
        (lambda data: list(data[0][:, 0] > 0), {"sample": classes}),
        (lambda data: data[0].a > 0, {"data": table()}),
        (lambda data: data[0].a > 0, {"data": table().assign(g=[*range(200)] * 2), "group": "g"}),
    ],
)
def test_labels_of_the_sample_s_own_rows_are_invalid_and_refute_nothing(algorithm, source):
    result = audit(algorithm, compare="clusters", n=50, rho=0.1, pairs=None, **source)
    assert (result.verdict, named(result, "error")) == ("invalid", {"unaligned-labels"})
    assert result.pairs < 2 and repaudit.verify(result).ok


def test_labels_of_fixed_points_or_of_nodes_are_compared_though_there_are_n():
    halves = np.arange(100) < 50

    def graph(n, rng):
        return rng.random((n, n)) + 9 * np.equal.outer(halves, halves)

    def stations(n, rng):
        return rng.random(n) + 9 * halves

    for algorithm, sample, declared, warned in [
        (lambda X: halves, blobs, {}, False),
        (lambda weights: weights[:, 0] > 5, graph, {}, True),
        (lambda rain: rain > 5, stations, {"independent_rows": False}, True),
    ]:
        result = audit(algorithm, sample, compare="clusters", **declared)
        assert (result.verdict, result.estimate) == ("estimated", 0)
        assert ("unaligned-labels" in named(result)) == warned


def test_a_subspace_agrees_up_to_rotation_within_a_stated_tolerance():
    def flat(n, rng, noise=0.0):
        return rng.normal(size=(n, 2)) @ [[1, 2, 3], [0, 1, -1]] + rng.normal(0, noise, (n, 3))

    result = audit(PCA(2), flat, compare="subspace")
    assert (result.estimate, result.tolerance, result.spread) == (0, 1e-9, None)
    assert "within 1e-09" in phrases.scope(result)
    assert audit(PCA(2), flat, compare="subspace", parameters={"noise": 0.01}).estimate == 1


def test_params_count_a_pipelines_transformers():
    def fitted(X):
        columns = make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), ["a"]), (OneHotEncoder(), ["kind"])
        )
        return make_pipeline(columns, Ridge()).fit(X, Y)

    one = X.assign(kind=["p", "q"] * 200)
    for other in (one.assign(a=2 * one.a), one.assign(kind=["r", "s"] * 200)):
        assert (fitted(one)[-1].coef_ == fitted(other)[-1].coef_).all()
        assert capture(parameters(fitted(one))) != capture(parameters(fitted(other)))
    assert capture(parameters(fitted(one))) == capture(parameters(fitted(one)))


@pytest.mark.parametrize(
    "build",
    [
        lambda X, y: FrozenEstimator(Ridge().fit(X, y)),
        lambda X, y: Binarizer(threshold=y.mean()).fit(X),
        lambda X, y: FunctionTransformer(lambda rows: rows - y.mean()).fit(X),
    ],
)
def test_params_see_what_an_algorithm_fitted_by_hand(build):
    assert audit(lambda data: build(*data), linear, compare="params").estimate == 1


def test_a_prediction_that_is_not_compared_cannot_fail_the_audit():
    data = table().assign(code=[f"c{row}" for row in range(400)])
    encoded = make_column_transformer((OneHotEncoder(), ["code"]), remainder="passthrough")
    estimator = make_pipeline(encoded, Lasso(0.5))
    result = audit(estimator, data=data, compare="support", pairs=1)
    assert (result.verdict, result.loss) == ("estimated", None)
    assert "handle_unknown" in audit(estimator, data=data).findings[0].message


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (PCA(2), {}, "has no `predict`. Use --compare subspace or --compare params"),
        (PCA(4), {"compare": "subspace"}, "spans the whole"),
        (DBSCAN(), {}, "Use --compare clusters: each probe"),
        (lambda data: DBSCAN().fit(data[0]), {"compare": "clusters"}, "KNeighborsClassifier"),
        (Ridge(), {"compare": "exact"}, "Use --compare predictions"),
        (Ridge(), {"compare": "clusters"}, "predicts numbers"),
        (Ridge(), {"compare": "subspace"}, "no `components_`"),
        (KNeighborsRegressor(), {"compare": "support"}, "Use --compare predictions, or add"),
        (KNeighborsRegressor(), {"compare": "params"}, "known to determine it"),
        (RandomForestRegressor(2), {"compare": "params"}, "known to determine it"),
        (HistGradientBoostingRegressor(max_iter=2), {"compare": "params"}, "known to determine it"),
        (make_pipeline(StandardScaler(), SVR()), {"compare": "params"}, "holds SVR"),
        (KMeans(2), {"compare": "clusters", "tolerance": 1}, "--tolerance has no meaning"),
        (PCA(2), {"compare": "subspace", "probes": 5}, "--probes has no use"),
        (len, {"probes": 5}, "--probes has no use"),
    ],
)
def test_a_comparison_that_cannot_work_is_a_usage_error(estimator, options, message):
    with pytest.raises(RepauditError, match=message):
        audit(estimator, linear, **options)


def test_output_gets_the_fitted_model_and_is_compared_exactly():
    result = audit(Ridge(), linear, output=lambda model: np.sign(model.coef_[:2]))
    assert (result.compare, result.estimate, result.exact) == ("exact", 0, False)
    assert 0 < result.loss < result.trivial_loss


def test_distance_is_over_the_pairs_that_differ_beyond_the_tolerance():
    seen = []

    def algorithm(data):
        seen.append(data[0])
        return data[0]

    result = audit(algorithm, lambda n, rng: rng.random(n), tolerance=0.3, pairs=60)
    gaps = np.abs(np.subtract(seen[::2], seen[1::2]))
    assert result.disagreements == (gaps > 0.3).sum()
    assert result.spread.value.estimate == pytest.approx(np.median(gaps[gaps > 0.3]))


def test_churn_leaves_out_labels_within_the_tolerance():
    def algorithm(data):
        return np.array([1, 0, 5, 0]) * (data[0] > 0.5)

    result = audit(algorithm, lambda n, rng: rng.random(n), tolerance=1, pairs=40)
    assert result.spread.value.estimate == pytest.approx(result.estimate / 4) != 0


@pytest.mark.slow
def test_a_trial_run_does_not_hide_a_checkpoint(folder):
    path = folder / "cached.py"
    path.write_text(
        "import numpy as np, os\n"
        "def sample(n, rng):\n    return rng.normal(size=(n, 2))\n"
        "def algorithm(data):\n"
        "    if not os.path.exists('w.npy'):\n        np.save('w.npy', data[0])\n"
        "    weights = np.load('w.npy')\n    return lambda X: X @ weights\n"
    )
    result = repaudit.check(path, compare="predictions", rho=0.2)
    assert result.verdict == "invalid" and "carried-state" in named(result)


def test_equal_numbers_on_other_columns_are_another_model():
    rows = np.random.default_rng(0).normal(size=(20, 3))
    tables = [pd.DataFrame(rows, columns=list(names)) for names in ("abc", "abd")]
    for view, estimator in ((parameters, Ridge), (subspace, lambda: PCA(1))):
        first, second = (capture(view(estimator().fit(X, rows[:, 0]))) for X in tables)
        assert difference(first, second, tolerance=1.0) is not None
