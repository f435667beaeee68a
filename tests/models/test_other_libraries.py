"""Clusterers with no `predict`, selectors with only a mask, and advice on a constant."""

import numpy as np
import pytest
from boruta import BorutaPy
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from repaudit.engine.subject.models.fitted import selected
from repaudit.engine.subject.models.predictions import keep_rows, nearest_labels
from repaudit.outputs import Uncomparable
from tests.engine.support import bernoulli, check_here, named
from tests.models.support import audit, blobs, linear


@pytest.mark.parametrize(
    "estimator",
    [
        HDBSCAN(min_cluster_size=10, copy=True),
        DBSCAN(eps=5, metric="manhattan"),
        make_pipeline(StandardScaler(), AgglomerativeClustering(3)),
    ],
)
def test_stable_clusters_agree_on_the_probes(estimator):
    result = audit(estimator, blobs, compare="clusters")
    assert (result.estimate, named(result, "warning", "error")) == (0, set())
    assert "nearest-row" in named(result)


def test_clusters_cut_from_noise_differ():
    noise = lambda n, rng: rng.random((n, 3))  # noqa: E731
    assert audit(AgglomerativeClustering(5), noise, compare="clusters").estimate == 1


def test_the_nearest_row_is_found_by_the_estimators_own_metric():
    rows = np.array([[1.0, 0.0], [9.0, 9.0]])
    for metric, label in [("euclidean", 0), ("cosine", 1)]:
        model = DBSCAN(eps=0.01, min_samples=1, metric=metric).fit(rows)
        keep_rows(model, rows)
        assert nearest_labels(model, [[1.0, 1.0]]).tolist() == [label]


def test_boruta_is_compared_by_its_mask():
    X, y = linear(200, np.random.default_rng(0))
    selector = BorutaPy(RandomForestRegressor(max_depth=3), 10, max_iter=12, random_state=0)
    kept = selected(selector.fit(X, y))
    assert {str(name).lstrip("x") for name in kept} == set(
        map(str, np.flatnonzero(selector.support_))
    )
    assert kept
    with pytest.raises(Uncomparable):  # Its `support_` numbers rows.
        selected(SVR().fit(X, y))


@pytest.mark.parametrize("loss", [{}, {"loss": lambda result: 0.0}])
def test_a_constant_is_asked_for_a_loss_only_if_it_has_none(loss):
    result = check_here(lambda data: 1, bernoulli, pairs=3, **loss)
    (warning,) = (each for each in result.findings if each.name == "constant-output")
    assert ("`loss`" in warning.message) == (not loss)
