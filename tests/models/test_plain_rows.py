"""A model gets arrays in place of a frame only where that changes no bit of its answers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import all_estimators

from repaudit.engine.subject.models import table_samples
from repaudit.outputs import capture
from repaudit.tables import load_table
from tests.models.support import audit, classes, table

ROWS = np.random.default_rng(0).permutation(120)[:80]
NUMBERS = np.random.default_rng(1).random((120, 12))
FRAMES = {
    "one block": pd.DataFrame(NUMBERS).add_prefix("x"),
    "with counts": pd.DataFrame(NUMBERS).add_prefix("x").assign(k=np.arange(120) % 7),
}


def answers(estimator, take):
    np.random.seed(0)
    model = clone(estimator)
    try:
        model.fit(*take(ROWS[:60]))
        asks = [name for name in ("predict", "predict_proba", "transform") if hasattr(model, name)]
        return capture([getattr(model, name)(take(ROWS[60:])[0]) for name in asks])
    except Exception as error:
        return type(error)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("frame", FRAMES)
def test_every_estimator_that_gets_arrays_answers_as_it_would_on_a_frame(frame):
    loaded = load_table(FRAMES[frame].assign(y=(NUMBERS[:, 0] > 0.5).astype(int)), target="y")
    take, changed, fitted = table_samples.arrays_of(loaded), [], 0
    for name, cls in all_estimators():
        try:
            estimator = cls()
        except TypeError:
            continue  # It wraps another.
        if table_samples.cannot_tell(estimator, set(loaded.frame.columns)):
            on_frame = answers(estimator, loaded.take)
            fitted += not isinstance(on_frame, type)
            changed += [name] * (on_frame != answers(estimator, take))
    assert changed == []
    assert fitted > 80


class Own(Ridge):
    pass


@pytest.mark.parametrize(
    "estimator",
    [
        Own(),
        GridSearchCV(Ridge(), {"alpha": [1]}),
        HistGradientBoostingClassifier(monotonic_cst={"a": 1}),
        make_pipeline(make_column_transformer((StandardScaler(), [0])), Ridge()),
        make_pipeline(FunctionTransformer(lambda rows: rows[["a"]]), Ridge()),
        make_pipeline(StandardScaler().set_output(transform="pandas"), Ridge()),
    ],
)
def test_what_could_tell_gets_a_frame(estimator):
    assert not table_samples.cannot_tell(estimator, {"a"})


def test_an_audit_is_the_same_on_arrays(monkeypatch):
    data = table(classes).assign(y=lambda rows: np.where(rows.y, "yes", "no"))
    model = make_pipeline(StandardScaler(), LogisticRegression())
    made, arrays_of = [], table_samples.arrays_of
    monkeypatch.setattr(table_samples, "arrays_of", lambda t: made.append(t) or arrays_of(t))
    quick = audit(model, data=data, compare="probabilities", pairs=2)
    assert made
    monkeypatch.setattr(table_samples, "cannot_tell", lambda *_: False)
    plain = audit(model, data=data, compare="probabilities", pairs=2)
    assert (quick.evidence, quick.loss, quick.spread) == (plain.evidence, plain.loss, plain.spread)


@pytest.mark.parametrize("metric", [None, "f1"])
def test_a_run_predicts_once_for_its_churn_and_its_loss(metric):
    calls = []

    class Counts(LogisticRegression):
        def predict(self, X):
            calls.append(len(X))
            return super().predict(X)

    def calls_for(pairs):
        calls.clear()
        assert audit(Counts(), classes, metric=metric, pairs=pairs).loss > 0
        return len(calls)

    assert calls_for(4) - calls_for(2) == 4
