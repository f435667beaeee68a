"""`AnchoredEstimator`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import repaudit
from repaudit import RepauditError
from repaudit.engine.subject.models import seeds
from repaudit.estimators import AnchoredEstimator
from tests.churn.support import labelled

X, Y = labelled(300, np.random.default_rng(0))
OLD = LogisticRegression().fit(*labelled(300, np.random.default_rng(1)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        AnchoredEstimator(
            LogisticRegression(tol=1e-10), DummyClassifier().fit([0, 0], [0, 1]), 0.1
        ),
        AnchoredEstimator(Ridge(tol=1e-10), DummyRegressor().fit([0], [0]), 0.1),
    ],
    ids=["classifier", "regressor"],
)
@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_checks_of_scikit_learn(model):
    """They use tables of many widths, so the anchor is one that takes any."""
    check_estimator(model)


@pytest.mark.parametrize("strength", [0, 0.3, 1])
def test_a_classifier_learns_the_mixed_target(strength):
    """A full tree has a leaf for each row, which holds that row's target."""
    model = AnchoredEstimator(DecisionTreeClassifier(), OLD, strength).fit(X, Y)
    target = (1 - strength) * (Y[:, None] == OLD.classes_) + strength * OLD.predict_proba(X)
    assert model.predict_proba(X) == pytest.approx(target, abs=1e-6)
    assert list(model.classes_) == ["no", "yes"]


def test_strength_0_is_the_plain_fit():
    forest = RandomForestClassifier(5, random_state=0)
    anchored = AnchoredEstimator(forest, OLD, 0).fit(X, Y)
    plain = clone(forest).fit(X, Y, sample_weight=np.ones(len(Y)))
    assert np.array_equal(anchored.predict_proba(-X), plain.predict_proba(-X))


@pytest.mark.parametrize("y", [X[:, 0], X[:, :2]], ids=["one target", "two"])
def test_a_regressor_learns_the_mixed_target_and_needs_no_weights(y):
    anchor = LinearRegression().fit(X, y + 10)
    model = AnchoredEstimator(KNeighborsRegressor(1), anchor, 0.3).fit(X, y)
    assert model.predict(X) == pytest.approx(y + 3)


def test_weights_multiply_and_a_class_that_y_lacks_stays_out():
    anchor = DummyClassifier().fit([0] * 4, ["a", "b", "b", "gone"])
    model = AnchoredEstimator(DummyClassifier(), anchor, 1).fit([[0], [0]], ["a", "b"], [3, 1])
    assert list(model.classes_) == ["a", "b"]
    assert model.predict_proba([[0]])[0, 0] == pytest.approx((3 * 0.5 + 0.25) / 4)


@pytest.mark.parametrize("strength", [0, 0.7, 1])
@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(class_weight="balanced"),
        LogisticRegression(class_weight={"yes": 4}),
        LGBMClassifier(scale_pos_weight=4, n_estimators=300, n_jobs=1, verbose=-1),
    ],
)
def test_class_weights_count_once_so_a_model_anchored_to_itself_stays(estimator, strength):
    """One binary feature, so that the fit is each half's weighted share of "yes"."""
    x = np.repeat([[0.0], [100.0]], 100, axis=0)
    y = np.repeat(["yes", "no", "yes", "no"], [10, 90, 30, 70])
    anchor = clone(estimator).fit(x, y)
    model = AnchoredEstimator(estimator, anchor, strength).fit(x, y)
    assert model.predict_proba(x) == pytest.approx(anchor.predict_proba(x), abs=1e-3)


def test_an_anchor_without_probabilities_gives_its_labels():
    anchor = LinearSVC().fit(X, Y)
    model = AnchoredEstimator(DecisionTreeClassifier(), anchor, 0.6).fit(X, Y)
    assert np.array_equal(model.predict(X), anchor.predict(X))


@pytest.mark.parametrize("is_cached", [False, True])
def test_the_first_steps_of_a_pipeline_see_the_real_rows(is_cached, tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b", "c"], index=np.arange(300)[::-1])
    steps = SelectKBest(k=1), make_pipeline(StandardScaler(), LogisticRegression())
    pipeline = make_pipeline(*steps, memory=str(tmp_path) if is_cached else None)
    anchor = LogisticRegression().fit(frame, Y)
    model = AnchoredEstimator(pipeline, anchor, 0.9).fit(frame, pd.Series(Y))
    assert model.estimator_[0].scores_ == pytest.approx(SelectKBest(k=1).fit(X, Y).scores_)
    assert list(model.feature_names_in_) == ["a", "b", "c"] and model.score(frame, Y) > 0.6


def test_the_anchor_survives_cloning_seeding_pickling_and_a_search():
    anchor = LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1, random_state=7).fit(X, Y)
    model = clone(AnchoredEstimator(DecisionTreeClassifier(), anchor, 0.5))
    seeds.sow(seeds.sites(model), lambda _: 1)
    assert model.anchor is anchor and (anchor.random_state, model.estimator.random_state) == (7, 1)
    assert not [name for name in model.get_params() if name.startswith("anchor__")]
    search = GridSearchCV(pickle.loads(pickle.dumps(model)), {"strength": [0, 0.9]}, cv=2)
    assert search.fit(X, Y).best_score_ > 0.6


@pytest.mark.parametrize(
    ("estimator", "anchor", "strength", "said"),
    [
        (KNeighborsClassifier(), OLD, 0.5, "no parameter `sample_weight`"),
        (KMeans(), OLD, 0.5, "Only a classifier or a regressor"),
        (LogisticRegression(), OLD, 1.5, "from 0 to 1"),
        (LogisticRegression(), None, 0.5, "a fitted model"),
        (LogisticRegression(), LogisticRegression(), 0.5, "must be fitted"),
        (LogisticRegression(), LogisticRegression().fit(X[:, :2], Y), 0.5, "same columns"),
        (LogisticRegression(), OLD, 0.5, "spell its labels"),
        (LogisticRegression(), Ridge().fit(X, X[:, 0]), 0.5, "must be a classifier"),
        (Ridge(), LogisticRegression().fit(X, 1 * (Y == "yes")), 0.5, "a finite number"),
    ],
)
def test_what_the_method_does_not_fit_is_refused(estimator, anchor, strength, said):
    with pytest.raises(RepauditError, match=said):
        AnchoredEstimator(estimator, anchor, strength).fit(X, 1 * (Y == "yes"))


@pytest.mark.slow
def test_a_sweep_of_the_strength_shows_churn_against_loss():
    """Churn falls from about 30% to about 3%, and 4 pairs measure each to within 2 points."""
    model = AnchoredEstimator(DecisionTreeClassifier(), OLD, 0.5)
    result = repaudit.sweep(model, labelled, over={"strength": [0, 0.9]}, n=300, pairs=4)
    plain, anchored = (audit.spread.value.estimate for audit in result.audits)
    assert result.verdict == "estimated" and anchored < plain / 2
    assert "churn against strength" in str(result) and "error rate" in str(result)
