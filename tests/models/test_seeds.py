"""Every seed comes from r, however it is spelt, and a seed that changes nothing is noted."""

import random
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBClassifier

from repaudit.engine.job import Job
from repaudit.engine.streams import SHARED, Streams
from repaudit.engine.subject.models.estimators import learner
from tests.engine.support import bernoulli, check_here, named
from tests.models.support import audit, classes

DATA = classes(100, np.random.default_rng(0))


def fits(estimator, **settings):
    """Under one r twice, and then under another."""
    fit = learner(estimator, Job(n=1, parameters=settings), ()).fit
    return [fit(DATA, Streams(0)(SHARED, pair)) for pair in (0, 0, 1)]


class OwnCatBoost(CatBoostClassifier):
    def __init__(self, **settings):
        super().__init__(**settings)


CAT = {"iterations": 2, "depth": 2, "verbose": 0}
BOOSTERS = {
    "catboost": lambda: CatBoostClassifier(**CAT),
    "catboost, random_state": lambda: CatBoostClassifier(**CAT, random_state=1),
    "catboost, subclass": lambda: OwnCatBoost(**CAT),
    "lightgbm": lambda: LGBMClassifier(n_estimators=3, extra_trees=True, verbose=-1),
    "xgboost": lambda: XGBClassifier(n_estimators=3, subsample=0.5),
}
WRAPPERS = {
    "alone": lambda model: model,
    "pipeline": lambda model: make_pipeline(StandardScaler(), model),
    "search": lambda model: GridSearchCV(model, {"learning_rate": [0.1]}, cv=2),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("booster", BOOSTERS)
def test_a_booster_follows_r_and_leaves_no_file(booster, wrapper, folder):
    models = fits(WRAPPERS[wrapper](BOOSTERS[booster]()))
    first, again, other = (model.predict_proba(DATA[0]).tolist() for model in models)
    assert first == again != other
    assert not list(folder.iterdir())


def test_a_setting_that_catboost_does_not_list_can_be_set():
    model = fits(make_pipeline(CatBoostClassifier(**CAT)), rsm=0.5)[0]
    assert model[-1].get_params()["rsm"] == 0.5


class Hides(BaseEstimator):
    def __init__(self, seed=0):
        self._luck = np.random.default_rng(seed)

    def get_params(self, deep=True):
        return {}

    def fit(self, X, y):
        self.drawn_ = self._luck.random()


class SeedsWhenBuilt(Hides):
    def __init__(self, randomSeed=0):
        self.randomSeed, self._luck = randomSeed, random.Random(randomSeed)

    get_params = BaseEstimator.get_params


class TakesAGenerator(BaseEstimator):
    def __init__(self, rng=None, dice=None):
        self.rng, self.dice = rng, dice

    def fit(self, X, y):
        self.drawn_ = (self.dice or self.rng).random()


class TakesADict(BaseEstimator):
    def __init__(self, params, class_weight=None):
        self.params, self.class_weight = params, class_weight

    def fit(self, X, y):
        self.drawn_ = random.Random(self.params["seed"]).random()


class SeedsInFit(BaseEstimator):
    def fit(self, X, y, seed=0):
        self.drawn_ = random.Random(seed).random()


@pytest.mark.parametrize(
    "estimator",
    [
        Hides(),
        SeedsWhenBuilt(),
        TakesAGenerator(),
        TakesAGenerator(rng=np.random.RandomState(0)),
        TakesAGenerator(dice=random.Random(0)),
        TakesADict({"seed": 0}),
        SeedsInFit(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_other_spellings_of_a_seed(estimator):
    first, again, other = (model.drawn_ for model in fits(estimator))
    assert first == again != other


def jitter(X, dice=None, *, seed=None):
    return X + (dice or np.random.default_rng(seed)).normal(size=X.shape)


def by_forest(X, y, forest):
    return forest.fit(X, y).feature_importances_


class Jitter:
    def __init__(self):
        self.seed, self.itself = 0, self

    def __call__(self, X):
        return jitter(X, seed=self.seed)


@dataclass(frozen=True)
class Config:
    seed: int = 0


class TakesAnObject(BaseEstimator):
    def __init__(self, setup):
        self.setup = setup

    def fit(self, X, y):
        self.scores_ = np.random.default_rng(self.setup.seed).random(1)


TREES = ExtraTreesClassifier(2)
HIDDEN = {
    "grid": GridSearchCV(TREES, {"random_state": [42]}, cv=2),
    "grids of a pipeline": GridSearchCV(
        make_pipeline(TREES), [{"extratreesclassifier__random_state": np.arange(2)}], cv=2
    ),
    "random search": RandomizedSearchCV(TREES, {"random_state": range(1)}, n_iter=1, cv=2),
    "partial": SelectKBest(partial(mutual_info_classif, random_state=0), k=2),
    "estimator in a partial": SelectKBest(
        partial(by_forest, forest=ExtraTreesClassifier(2, random_state=0)), k=2
    ),
    "generator in a partial": FunctionTransformer(
        partial(lambda dice, X: jitter(X, dice), np.random.default_rng(0))
    ),
    "kw_args": FunctionTransformer(jitter, kw_args={"seed": 0}),
    "callable object": FunctionTransformer(Jitter()),
    "dataclass": TakesAnObject(Config()),
    "namespace": TakesAnObject(SimpleNamespace(seed=0)),
}


@pytest.mark.parametrize("place", HIDDEN)
def test_a_seed_inside_a_parameter_follows_r(place):
    def drawn(model):
        if isinstance(model, SelectKBest) and "random_state" in model.score_func.keywords:
            return model.score_func.keywords["random_state"]  # It only breaks ties.
        if hasattr(model, "scores_"):
            return model.scores_.tolist()
        return (getattr(model, "predict_proba", None) or model.transform)(-DATA[0]).tolist()

    before = repr(HIDDEN[place])
    first, again, other = map(drawn, fits(HIDDEN[place]))
    assert first == again != other
    assert repr(HIDDEN[place]) == before


def test_a_search_keeps_its_other_values_and_as_many_seeds():
    grid = {"max_depth": [1, 2], "random_state": [0, 1], "class_weight": [{0: 1, 1: 2}]}
    sown = fits(GridSearchCV(TREES, grid, cv=2))[0].param_grid
    assert len(set(sown.pop("random_state")) - {0, 1}) == 2
    assert sown == {"max_depth": [1, 2], "class_weight": [{0: 1, 1: 2}]}


def test_a_class_called_seed_keeps_its_weight():
    assert fits(TakesADict({"seed": 0}, {"seed": 2}))[0].class_weight == {"seed": 2}


@pytest.mark.slow
def test_catboost_is_audited_over_all_seeds_and_not_at_its_default():
    """rho is about 0.2 over seeds. 300 pairs read under 0.1 with chance below 1e-4."""

    def sample(n, rng):
        X = rng.normal(size=(n, 4))
        return X, (X[:, 0] + X[:, 3] + rng.normal(size=n) > 0).astype(int)

    stump = CatBoostClassifier(iterations=1, depth=1, rsm=0.8, verbose=0)
    result = audit(
        stump, sample, n=300, pairs=300, output=lambda model: model.feature_importances_.argmax()
    )
    assert result.estimate > 0.1


def boosted(data, seed):
    return LGBMClassifier(n_estimators=3, random_state=seed, n_jobs=1, verbose=-1).fit(*data)


@pytest.mark.parametrize(
    ("algorithm", "is_idle"),
    [
        (LGBMClassifier(n_estimators=3, verbose=-1), True),
        (boosted, True),
        (LGBMClassifier(n_estimators=3, subsample=0.5, subsample_freq=1, verbose=-1), False),
        (ExtraTreesClassifier(2), False),
        (BaggingClassifier(n_estimators=2), False),
    ],
)
def test_a_seed_that_changes_nothing_is_noted(algorithm, is_idle):
    result = audit(algorithm, classes, compare="predictions", pairs=2)
    assert ("ignores-randomness" in named(result)) == is_idle


@pytest.mark.slow
def test_a_draw_from_torch_is_a_use_of_r():
    torch = pytest.importorskip("torch")

    def algorithm(data):
        offset = torch.rand(()).item()
        return offset + round(data.mean() - offset)

    assert named(check_here(algorithm, bernoulli, pairs=3)) == {"global-rng"}
    assert "ignores-randomness" in named(check_here(np.mean, bernoulli, pairs=3))
