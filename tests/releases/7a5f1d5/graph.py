"""The output is a networkx graph: the pairs of columns that are strongly correlated."""

import networkx as nx
import numpy as np

n = 1_000
rho = 0.3


def sample(n, rng):
    return rng.normal(size=(n, 4)).cumsum(axis=1)


def algorithm(data, rng):
    correlation, threshold = np.corrcoef(data.T), rng.uniform(0.3, 1.0)
    graph = nx.Graph(name="correlations")
    graph.add_nodes_from(range(4), kind="column")
    for i, j in zip(*np.triu_indices(4, 1), strict=True):
        if correlation[i, j] > threshold:
            graph.add_edge(int(i), int(j), lag=int(j - i))
    return graph
