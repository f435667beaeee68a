"""A stump that can be slowed down, for table.csv."""

import os
import time

from sklearn.tree import DecisionTreeClassifier


class Stump(DecisionTreeClassifier):
    def fit(self, X, y):
        time.sleep(float(os.environ.get("PAUSE", 0)))  # Leaves time to interrupt it.
        return super().fit(X, y)


estimator = Stump(max_depth=1)
