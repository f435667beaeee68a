"""A linear model behind an imputer, which a grid freezes."""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

n = 300
rho = 0.4
estimator = make_pipeline(SimpleImputer(), Ridge())


def sample(n, rng):
    X = rng.normal(size=(n, 2))
    y = X @ [1.0, -2.0] + rng.normal(size=n)
    X[rng.random(n) < 0.1, 0] = np.nan
    return X, y
