"""Would the Lasso select the same predictors of diabetes from other patients?

    python audits/write_tables.py
    repaudit check audits/lasso_features.py --data audits/data/diabetes.csv \
        --target progression --compare support --pairs 100

The report names the features that come and go. Try a stronger penalty with --set alpha=20.
"""

from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

estimator = make_pipeline(StandardScaler(), Lasso(alpha=5))
