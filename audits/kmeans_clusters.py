"""Would k-means group new wines in the same way, had it seen other wines?

    python audits/write_tables.py
    repaudit check audits/kmeans_clusters.py --data audits/data/wine.csv \
        --compare clusters --pairs 100

The wines come from three cultivars. With --set n_clusters=5 the groups are far less stable.
"""

from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

estimator = make_pipeline(StandardScaler(), KMeans(n_clusters=3, n_init=5))
