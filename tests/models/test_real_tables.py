"""--order, --holdout, --weights, --replace and a column of text, through whole audits."""

import json
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import repaudit
from repaudit.errors import RepauditError
from repaudit.report.command_lines import check_command
from repaudit.testing import assert_not_refuted
from tests.models.support import audit, classes, linear, table


def dated(draw=linear, rows=400):
    return table(draw, rows).assign(day=pd.date_range("2020-01-01", periods=rows).astype(str))


def text(result):
    return " ".join(str(result).split())


class Columns(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.seen_ = list(X)
        return self


def test_an_algorithm_gets_the_order_and_an_estimator_does_not():
    def has_days_in_order(data):
        return data[0].day.is_monotonic_increasing

    options = {"data": dated().sample(frac=1, random_state=0), "order": "day", "features": ["a"]}
    assert audit(has_days_in_order, loss=lambda result: result, **options).loss == 1
    lacks_it = {"output": lambda model: 0, "loss": lambda model: model.seen_ == ["a"]}
    assert audit(Columns(), **lacks_it, **options).loss == 1


def test_an_order_never_certifies():
    options = {"data": dated(rows=3_000), "target": "y", "order": "day", "n": 10, "rho": 0.3}
    result = audit(lambda data: len(data[1]), pairs=100, **options)
    assert (result.verdict, result.estimate, result.high) == ("inconclusive", 0, None)
    assert "in windows by day" in text(result) and "--resample" not in text(result)
    assert repaudit.verify(result).ok


@pytest.mark.slow
def test_an_order_passes_no_assertion_about_a_claim():
    options = {"data": dated(), "order": "day", "n": 10, "rho": 0.3, "max_pairs": 40}
    with pytest.raises(RepauditError, match="could not fail"):
        assert_not_refuted(len, **options)


def test_the_scope_says_when_a_sorted_table_is_shuffled():
    options = {"features": ["a"], "tolerance": 1}
    assert "sorted by day but shuffled here: --order" in text(
        audit(Ridge(), data=dated(), **options)
    )
    assert "--order" not in text(audit(Ridge(), data=table(), **options))


def test_a_holdout_gives_every_probe_row_and_the_table_none():
    holdout = (table(rows=30) + 9).assign(y=np.arange(30.0))
    result = audit(
        DummyRegressor(strategy="constant", constant=0), data=table(), holdout=holdout, n=None
    )
    assert (result.n, result.probes) == (200, 30)
    assert result.loss == pytest.approx(np.mean(holdout.y**2)) and repaudit.verify(result).ok
    unlabelled = audit(Ridge(), data=table(), holdout=holdout.drop(columns="y"), probes=7)
    assert (unlabelled.probes, unlabelled.loss_name) == (7, None)
    with pytest.raises(RepauditError, match="only 30 rows"):
        audit(Ridge(), data=table(), holdout=holdout, probes=31)
    with pytest.raises(RepauditError, match="--holdout has no use"):
        audit(len, data=table(), holdout=holdout)


def weighted():
    """Every other row has a wild target and no weight."""
    rows = table().assign(w=np.arange(400) % 2)
    return rows.assign(y=np.where(rows.w, 0.0, 1e6))


@pytest.mark.parametrize(
    "model",
    [
        Ridge(),
        make_pipeline(StandardScaler(), make_pipeline(Ridge())),
        GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": [1]}, cv=2),
    ],
)
def test_weights_reach_the_last_step(model):
    result = audit(model, data=weighted(), weights="w", tolerance=1e-9)
    assert result.estimate == 0 and "weighted by w" in text(result)


def test_weights_follow_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(Ridge().set_fit_request(sample_weight=True))
        assert audit(model, data=weighted(), weights="w", tolerance=1e-9).estimate == 0


@pytest.mark.parametrize(
    "model", [KNeighborsRegressor(), make_pipeline(KNeighborsRegressor()), len]
)
def test_weights_that_no_fit_would_take_are_refused(model):
    with pytest.raises(RepauditError, match="leave out --weights"):
        audit(model, data=weighted(), weights="w")


def reviews():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    return pl.DataFrame(
        {"said": [f"{('bad', 'good')[k]} film {i}" for i, k in enumerate(y)], "y": y}
    )


def test_one_column_of_text_goes_to_a_vectorizer():
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=100))
    for each in (model, GridSearchCV(model, {"logisticregression__C": [100]}, cv=2)):
        result = audit(each, data=reviews(), pairs=2)
        assert (result.verdict, result.loss) == ("estimated", 0)
    with pytest.raises(RepauditError, match="one column of text"):
        audit(model, data=reviews().with_columns(stars=3))


@pytest.mark.slow
def test_the_control_can_change_weighted_texts():
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=100))
    data = reviews().with_columns(w=2)
    result = repaudit.check(model, data=data, target="y", weights="w", pairs=2)
    assert (result.estimate, result.guards.control) == (0, "passed")


def is_positive(data):
    return np.mean(data) > 0


def normal(n, rng):
    return rng.normal(size=n)


@pytest.mark.parametrize("on_table", [False, True])
def test_replace_changes_that_share_of_the_rows(on_table):
    """Means of correlation c differ in sign with chance arccos(c) / pi. False alarms: 1e-6."""
    values = np.random.default_rng(0).normal(size=20_000)
    rows = {"data": pd.DataFrame({"x": values - values.mean()}), "target": None}
    result = audit(
        is_positive, **(rows if on_table else {"sample": normal}), replace=0.1, pairs=400
    )
    assert result.estimate == pytest.approx(np.arccos(0.9) / np.pi, abs=0.09)
    assert "10% of the rows replaced" in text(result) and not result.exact
    assert repaudit.verify(result).ok


@pytest.mark.slow
def test_a_claim_under_replace_is_dealt_under_replace():
    """rho is 0.045, and 0.5 on independent samples."""
    result = repaudit.check(is_positive, normal, n=100, rho=0.3, replace=0.01, confidence=0.9999)
    assert (result.verdict, result.checks["dealing"]) == ("certified", "passed")
    assert "samples that share 99% of rows" in text(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample": normal, "replace": 1}, "strictly between"),
        ({"sample": normal, "replace": 0.001}, "replaces no row"),
        ({"sample": lambda n: np.random.default_rng().random(n), "replace": 0.1}, "cannot keep"),
        ({"sample": normal, "replace": 0.1, "list": 2}, "Leave out --replace"),
        ({"sample": normal, "holdout": "test.csv"}, "Give the table with --data"),
    ],
)
def test_options_that_cannot_apply(options, message):
    with pytest.raises(RepauditError, match=message):
        audit(is_positive, **options)


@pytest.mark.slow
def test_every_setting_is_recorded_and_used_again(write, folder, start):
    rows = dated(classes, 500).assign(w=np.arange(500) % 3 + 1, a=lambda each: each.a.round(9))
    (folder / "private").mkdir()
    rows[:400].to_csv("train.csv", index=False)
    rows[400:].to_csv("private/test.csv", index=False)
    rows[401:].to_csv("other.csv", index=False)
    file = write("from sklearn.linear_model import LogisticRegression as L\nestimator = L()")
    files = {"data": "train.csv", "holdout": str(folder / "private/test.csv")}
    options = {"target": "y", "order": "day", "weights": "w", "replace": 0.5, "pairs": 6}
    result = repaudit.check(file, json="r.json", **files, **options)
    saved = (folder / "r.json").read_text()
    assert "private" not in saved and "2021-0" not in saved and str(rows.a[450]) not in saved

    assert repaudit.verify("r.json", replay=file, fresh=file, **files).status == "replayed"
    with pytest.raises(RepauditError, match="with --holdout"):
        repaudit.verify("r.json", replay=file, data="train.csv")
    changed = files | {"holdout": "other.csv"}
    assert "other.csv has changed" in repaudit.verify("r.json", replay=file, **changed).problems[0]
    with pytest.raises(RepauditError, match=r"--replace has changed.*the data has changed"):
        repaudit.check(file, json="r.json", resume=True, **changed, **options | {"replace": 0.2})

    again = start(*shlex.split(check_command(result))[1:], "--json", "-").communicate()[0]
    assert json.loads(again)["evidence"] == json.loads(saved)["evidence"]
