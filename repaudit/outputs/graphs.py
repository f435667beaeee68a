"""Graphs of networkx and igraph, by their nodes, edges and attributes, in any order."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

from repaudit import private_api
from repaudit.outputs.libraries import is_instance
from repaudit.outputs.objects import Parts, attributes, with_additions
from repaudit.outputs.snapshot import Captured, Uncomparable

Visit = Callable[[Any], Captured]

_REPORTS = "networkx.classes.reportviews"


def graph_value(value: Any, visit: Visit) -> Parts | dict[Any, Any] | None:
    """A simpler form of a graph or of a view into one, or None for any other value."""
    if is_instance(value, "networkx", "Graph"):
        return _networkx(value, visit)
    if is_instance(value, "igraph", "Graph"):
        return with_additions(value, _igraph(value), "igraph", ())
    if type(value).__module__ not in (_REPORTS, "networkx.classes.coreviews"):
        return None
    if is_instance(value, _REPORTS, "OutEdgeView", "OutEdgeDataView"):
        return _edges(value, visit)
    # All other views map nodes to something. Those that are no Mapping yield pairs.
    return dict(value.items() if isinstance(value, Mapping) else iter(value))


def _networkx(graph: Any, visit: Visit) -> Parts:
    nx, state = sys.modules["networkx"], attributes(graph)
    nodes, neighbours = private_api.networkx_nodes_and_neighbours(state)
    _require_distinct(nodes, visit)
    cls = {
        (False, False): nx.Graph,
        (True, False): nx.DiGraph,
        (False, True): nx.MultiGraph,
        (True, True): nx.MultiDiGraph,
    }[isinstance(graph, nx.DiGraph), isinstance(graph, nx.MultiGraph)]
    # Reading `degree` or `edges` leaves a view behind, and freezing replaces the methods.
    machinery = {name for name in state if isinstance(getattr(cls, name, None), cached_property)}
    if blocked := {name for name, item in state.items() if item is nx.classes.function.frozen}:
        machinery |= blocked | private_api.NETWORKX_VIEW_ATTRIBUTES
    fields = [(".nodes", nodes), (".adj", neighbours), (".graph", state["graph"])]
    parts = Parts(f"networkx {cls.__name__}", fields)
    return with_additions(graph, parts, "networkx", private_api.NETWORKX_ATTRIBUTES | machinery)


def _edges(view: Any, visit: Visit) -> Parts:
    directed = type(view).__name__.startswith(("Out", "In"))
    multiple = is_instance(view, _REPORTS, "OutMultiEdgeView")
    if isinstance(view, Mapping):
        view = view(data=True, keys=True) if multiple else view(data=True)  # type: ignore[operator]
    edges = defaultdict(list)
    for start, end, *rest in view:
        edges[(start, end) if directed else frozenset((start, end))].append(rest)
    _require_distinct({node for ends in edges for node in ends}, visit)
    return Parts("directed edges" if directed else "edges", [("", dict(edges))])


def _require_distinct(nodes: Iterable[Any], visit: Visit) -> None:
    """Refuse a graph in which two nodes are captured alike.

    Its edges could not say which of them they join, so a hexagon would equal two triangles.
    """
    captured = visit(Parts("nodes", [(".nodes", frozenset(nodes))])).data.fields[0].value.data
    if len(set(captured)) < len(captured):
        raise Uncomparable("is a graph with nodes that only their identity tells apart")


def _igraph(graph: Any) -> Parts:
    edges = defaultdict(list)
    for edge in graph.es:
        ends = edge.tuple if graph.is_directed() else tuple(sorted(edge.tuple))
        edges[ends].append(edge.attributes())
    fields = [
        (".is_directed()", graph.is_directed()),
        (".vcount()", graph.vcount()),
        (".vs", {name: graph.vs[name] for name in graph.vertex_attributes()}),
        (".es", dict(edges)),
        ("", {name: graph[name] for name in graph.attributes()}),
    ]
    return Parts("igraph Graph", fields, exact=(".vcount()",))
