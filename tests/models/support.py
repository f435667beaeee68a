"""Small data sets for the tests of models."""

import numpy as np
import pandas as pd

from tests.engine.support import check_here


def linear(n, rng):
    X = rng.normal(size=(n, 4))
    return X, 3 * X[:, 0] - 2 * X[:, 1] + rng.normal(size=n)


def classes(n, rng):
    X, y = linear(n, rng)
    return X, (y > 0).astype(int)


def blobs(n, rng):
    """Three clusters so far apart that no point is ever in doubt."""
    return 100 * np.eye(3)[rng.integers(3, size=n)] + rng.random((n, 3))


def table(draw=linear, rows=400):
    X, y = draw(rows, np.random.default_rng(0))
    return pd.DataFrame(X, columns=list("abcd")).assign(y=y)


def audit(algorithm, sample=None, **options):
    on_table = {"target": "y"} if "data" in options else {}
    return check_here(algorithm, sample, **{"n": 100, "pairs": 4, **on_table, **options})
