"""A randomised tree, for table.csv."""

from sklearn.tree import ExtraTreeClassifier

estimator = ExtraTreeClassifier(max_depth=2)
