"""From refuted to certified: a logistic regression for who sees a doctor in a year.

    repaudit check audits/health_visits.py        refuted
    repaudit calibrate audits/health_visits.py    certified, at the price that it prints

The distribution is the 20,190 person-years of the RAND Health Insurance Experiment, as shipped in
statsmodels, drawn with replacement. So the certificate speaks of that table, not of its population.
"""

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.datasets import randhie

TABLE = randhie.load_pandas().data
FEATURES = TABLE.drop(columns="mdvis").to_numpy(dtype=float)
ANY_VISIT = TABLE["mdvis"].to_numpy() > 0

n = 20_000
rho = 0.1
estimator = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky"))


def sample(n, rng):
    rows = rng.integers(len(TABLE), size=n)
    return FEATURES[rows], ANY_VISIT[rows]
