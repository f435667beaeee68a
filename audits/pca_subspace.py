"""Would other wines give the same first two principal components?

    python audits/write_tables.py
    repaudit check audits/pca_subspace.py --data audits/data/wine.csv \
        --compare subspace --tolerance 0.15 --pairs 100

Two samples never give exactly one plane. The tolerance is on each entry of its projector.
"""

from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

estimator = make_pipeline(StandardScaler(), PCA(n_components=2))
