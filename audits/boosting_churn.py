"""How many diagnoses would change, had the boosted model been trained on other patients?

    python audits/write_tables.py
    repaudit check audits/boosting_churn.py --data audits/data/breast_cancer.csv \
        --target diagnosis --pairs 30

Most pairs of models disagree on some probe row, so rho is high. The churn says on how many.
"""

from sklearn.ensemble import GradientBoostingClassifier

estimator = GradientBoostingClassifier(n_estimators=30, max_depth=2, max_features="sqrt")
