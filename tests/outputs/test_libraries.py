"""polars, Arrow, graphs and sympy are compared by value, however they were made."""

import datetime as dt

import igraph
import networkx as nx
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import sympy

from repaudit.outputs import Uncomparable, capture, difference, gap

x, y = sympy.symbols("x y")


def used(graph):
    graph.degree(0), graph.edges, graph.nodes, nx.to_dict_of_dicts(graph)
    return graph


def asked(expression):
    hash(expression), expression.is_positive, expression.is_real
    return expression


def tagged(value, tag):
    value.tag = tag
    return value


def weighted(weight):
    return nx.Graph([(0, 1, {"weight": weight})])


def integral():
    t = sympy.Dummy("t")
    return sympy.Integral(t * x, (t, 0, 1))


def moments(*nanoseconds, tz=None):
    return pa.array(nanoseconds, pa.timestamp("ns", tz))


SAME = {
    "polars chunks": lambda: (
        pl.DataFrame({"a": [1, 2]}),
        pl.concat([pl.DataFrame({"a": [1]}), pl.DataFrame({"a": [2]})], rechunk=False),
    ),
    "polars widths": lambda: (pl.Series([1, 2], dtype=pl.UInt8), pl.Series([1.0, 2.0])),
    "polars categories": lambda: (
        pl.Series(["b", "a"], dtype=pl.Categorical),
        pl.Series(["b", "a"]),
    ),
    "polars nesting": lambda: [pl.Series([{"a": [1, None]}, None]) for _ in range(2)],
    "arrow slices": lambda: (pa.table({"a": [[0], [1, 2]]})[1:], pa.table({"a": [[1, 2]]})),
    "arrow chunks": lambda: (pa.chunked_array([[1], [None]]), pa.array([1, None])),
    "arrow encodings": lambda: (pa.array(["b", "a"]).dictionary_encode(), pa.array(["b", "a"])),
    "arrow batch": lambda: (pa.record_batch({"a": [1]}), pa.table({"a": [1]})),
    "graph after use": lambda: (nx.path_graph(3), used(nx.path_graph(3))),
    "graph in another order": lambda: (nx.Graph([(0, 1), (1, 2)]), nx.Graph([(2, 1), (1, 0)])),
    "subgraph view": lambda: (nx.path_graph(5).subgraph([0, 1]), nx.path_graph(2)),
    "frozen graph": lambda: (nx.freeze(nx.DiGraph([(0, 1)])), nx.DiGraph([(0, 1)])),
    "edges": lambda: (nx.Graph([(0, 1), (1, 2)]).edges, nx.Graph([(2, 1), (1, 0)]).edges),
    "degrees": lambda: (nx.path_graph(2).degree, {0: 1, 1: 1}),
    "igraph": lambda: (igraph.Graph([(0, 1), (1, 2)]), igraph.Graph([(2, 1), (1, 0)])),
    "expanded": lambda: (sympy.expand((x + 1) ** 2), asked(1 + 2 * x + x**2)),
    "sympy number": lambda: (sympy.Rational(1, 2), 0.5),
    "dummies": lambda: (integral(), integral()),
    "matrices": lambda: (sympy.Matrix([x, 1]), sympy.ImmutableMatrix([x, 1])),
    "functions": lambda: [
        sympy.Piecewise((sympy.Function("f")(x), x > 0), (sympy.pi, True)) for _ in "ab"
    ],
}
DIFFERENT = {
    "polars cell": lambda: (pl.DataFrame({"a": [1.0]}), pl.DataFrame({"a": [1.5]})),
    "polars name": lambda: (pl.DataFrame({"a": [1]}), pl.DataFrame({"b": [1]})),
    "polars order": lambda: (pl.Series(["a", "b"]), pl.Series(["b", "a"])),
    "polars null": lambda: (pl.Series([1.0, None]), pl.Series([1.0, np.nan])),
    "polars large": lambda: (pl.Series([2**53, None]), pl.Series([2**53 + 1, None])),
    "polars dates": lambda: [pl.Series([dt.date(2020, 1, day)]) for day in (1, 2)],
    "polars tag": lambda: [tagged(pl.DataFrame({"a": [1]}), tag) for tag in (1, 2)],
    "arrow lists": lambda: (pa.array([[1], [2, 3]]), pa.array([[1, 2], [3]])),
    "arrow nanosecond": lambda: (moments(1, None), moments(2, None)),
    "arrow zone": lambda: (moments(1), moments(1, tz="UTC")),
    "arrow metadata": lambda: [pa.table({"a": [1]}, metadata={"w": w}) for w in "12"],
    "arrow scalar": lambda: (pa.scalar(1), pa.scalar(2)),
    "weight": lambda: (weighted(1), weighted(2)),
    "direction": lambda: (nx.DiGraph([(0, 1)]), nx.DiGraph([(1, 0)])),
    "lone node": lambda: (nx.empty_graph(2), nx.empty_graph(3)),
    "parallel edge": lambda: (nx.MultiGraph([(0, 1)]), nx.MultiGraph([(0, 1), (0, 1)])),
    "graph tag": lambda: [tagged(nx.path_graph(2), tag) for tag in (1, 2)],
    "weights of edges": lambda: (weighted(1).edges, weighted(2).edges),
    "igraph weight": lambda: [igraph.Graph([(0, 1)], edge_attrs={"w": [w]}) for w in (1, 2)],
    "symbol": lambda: (x + 1, y + 1),
    "assumption": lambda: (x, sympy.Symbol("x", positive=True)),
    "function": lambda: (sympy.sin(x), sympy.cos(x)),
    "unknown function": lambda: (sympy.Function("f")(x), sympy.Function("g")(x)),
    "last bit": lambda: (0.1 * x, np.nextafter(0.1, 1) * x),
    "polynomial": lambda: (sympy.Poly(x + 1), sympy.Poly(x + 2)),
}


@pytest.mark.parametrize("name", [*SAME, *DIFFERENT])
def test_values_alone_count(name):
    first, second = map(capture, (SAME | DIFFERENT)[name]())
    assert (first == second) == (name in SAME)
    assert (difference(first, second) is None) == (name in SAME)


@pytest.mark.parametrize(
    "make", [weighted, lambda w: w * x + y, lambda w: pl.DataFrame({"w": [w]}), pa.scalar]
)
def test_a_tolerance_reaches_their_numbers(make):
    first, second = capture(make(1.25)), capture(make(1.5))
    assert difference(first, second, tolerance=0.25) is None
    assert difference(first, second, tolerance=0.2) is not None


def test_a_difference_names_its_cell_and_labels_have_a_churn():
    first, second = (capture(pl.DataFrame({"a": [1, 2], "b": ["u", v]})) for v in "vw")
    assert difference(first, second).path == 'output["b"][1]'
    assert gap(capture(pl.Series(["a", "b"])), capture(pl.Series(["a", "c"]))).value == 0.5


def test_nodes_that_only_identity_tells_apart_are_refused():
    class Node:
        pass

    with pytest.raises(Uncomparable, match="identity"):
        capture(nx.cycle_graph([Node() for _ in range(6)]))
