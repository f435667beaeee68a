"""Would another study of the same size find the same coefficients significant?

    python audits/write_tables.py
    repaudit check audits/significant_coefficients.py --data audits/data/diabetes.csv \
        --target progression --compare support --pairs 100

The report says how often each coefficient is significant in just one study of a pair.
"""

from statsmodels.regression.linear_model import OLS
from statsmodels.tools import add_constant


def algorithm(data):
    X, y = data
    return OLS(y, add_constant(X)).fit()


def output(result, level=0.05):
    return result.pvalues.drop("const") < level
