"""Halve, and then remove, each term of each of the paper's bounds. Does some case need it?

Run `python benchmarks/terms.py [ID ...]`. docs/errata.md lists the terms that no case needs.
"""

import sys
from pathlib import Path

import pytest

from repaudit.algorithms import bounds
from repaudit.algorithms.bounds import network, sampling
from repaudit.paper import STATEMENTS, Lab, table1
from repaudit.paper.search import CaseSearch

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.paper.mutants import Mutant, apply

REMOVED = 1e-9  # A factor of 0 could ask for a sample of no points.


def scaled(function, text):
    """`text` of the function's source, times K."""
    return function, text, f"(K * {text})"


def whole(function):
    return function, "return ", "return K * "


def k_of(function, old, delta):
    """For a bound that shares k with the grid's width, which must stay as it is."""
    root = f"math.sqrt(-2 * math.log({delta}))"
    return {
        "the 1 in k": (function, old, f"{old} * (K + {root}) / (1 + {root})"),
        "the logarithm in k": (function, old, f"{old} * (1 + K * {root}) / (1 + {root})"),
    }


def excess_of(bias, variance):
    old = "    if mu is None:\n"
    new = (
        "    mu = mu or math.sqrt(2 * variance) / optimum_norm\n"
        "    root = math.sqrt(2 * math.log(4 / rho))\n"
        f"    return {bias} * mu / 2 * optimum_norm**2 + {variance} * variance / mu\n"
    )
    return bounds.convex_excess, old, new + old


K_TERMS = {
    "the 1 in k": (bounds.concentration_radius, "(1 + math", "(K + math"),
    "the logarithm in k": scaled(bounds.concentration_radius, "math.sqrt(-2 * math.log(delta))"),
}
RHO = {"the whole": (Lab.replicates, "event, rho,", "event, K * rho,")}
UNION = {"ln n": (network._union, "events * n)", "events * n**K)")}
KINKS = scaled(bounds.near_kink_fraction, "math.sqrt(2 / math.pi) * epsilon")
KINK_NOISE = scaled(bounds.near_kink_fraction, "math.sqrt(_union(1, n, delta) / (2 * m))")
TERMS = {
    "alg1": {"the whole": whole(bounds.correlated_disagreement)},
    "3.1": {
        "ln(2/delta)": scaled(sampling._uniform_size, "math.log(2 / delta)"),
        "the covering term": (sampling._uniform_size, "+ cover", "+ K * cover"),
    },
    "3.2.2": {"the whole": whole(bounds.exponential_disagreement)},
    "3.3": RHO,
    "3.4": {
        "the whole": (bounds.exponential_tail, "return math", "return K * math"),
        "the power d": (bounds.exponential_tail, "= d * math", "= K * d * math"),
    },
    "3.5": {
        "the 1": (bounds.exponential_excess, "(1 + 2 / spare", "(K + 2 / spare"),
        "l": (bounds.exponential_excess, "(tail + volume)", "(K * tail + volume)"),
        "the term in d": (bounds.exponential_excess, "(tail + volume)", "(tail + K * volume)"),
    },
    "3.6.1": {"the whole": whole(bounds.rounding_error)},
    "3.6.2": {"the whole": whole(bounds.rounding_disagreement)},
    "foams": {"the whole": whole(bounds.foam_disagreement)},
    "3.7": K_TERMS,
    "3.8": RHO | K_TERMS,
    "3.9": {
        "the d in d + 1": (bounds.strongly_convex_distance, "return (d + 1)", "return (K * d + 1)"),
        "the 1 in d + 1": (bounds.strongly_convex_distance, "return (d + 1)", "return (d + K)"),
        **k_of(bounds.strongly_convex_distance, "return (d + 1) * radius", "delta"),
    },
    "3.10": K_TERMS,
    "3.11": RHO | K_TERMS,
    "3.12": {"the whole": whole(bounds.stability_rate)},
    "3.13": {
        "mu |h*|^2 / 2": excess_of("K", "1"),
        "the d in d + 1": excess_of("1", "(K * d + 1) / (d + 1)"),
        "the 1 in d + 1": excess_of("1", "(d + K) / (d + 1)"),
        "the 1 in k": excess_of("1", "(K + root) / (1 + root)"),
        "the logarithm in k": excess_of("1", "(1 + K * root) / (1 + root)"),
    },
    "3.14": {
        "the output at the start": whole(bounds.initial_output),
        "the term in r^2": KINKS,
        "the term in r": KINK_NOISE,
    },
    "3.15": K_TERMS,
    "3.16": RHO | K_TERMS,
    "3.17": {
        "163 in m": scaled(bounds.network_parameters, "163"),
        "39 in m": scaled(bounds.network_parameters, "39"),
        "2 epsilon": scaled(bounds.network_error, "2 * epsilon"),
        "the rounding's term": scaled(bounds.network_error, "4 * r"),
        "r / sqrt(n)": (bounds.network_error, "(r + 3", "(K * r + 3"),
        "sqrt(ln(2/delta) / n)": (bounds.network_error, "(r + 3", "(r + K * 3"),
    },
    "A.1": {"the root": (bounds.initial_margin, "- math.sqrt", "- K * math.sqrt"), **UNION},
    "A.2": {"sqrt(2/pi) e": KINKS, "the root": KINK_NOISE, **UNION},
    "A.3": {"the whole": whole(bounds.initial_output), **UNION},
    "table1": {  # The other three rows have the bounds of 3.5, 3.9 and 3.13.
        "the network's mu r^2 / 2": scaled(table1._network_bound, "mu * _RADIUS**2"),
        "the network's stability": (table1._network_bound, "+ stability", "+ K * stability"),
        "the network's rounding": (table1._network_bound, "+ rounding", "+ K * rounding"),
    },
}


def is_refuted(id, term, factor):
    function, old, new = term
    with pytest.MonkeyPatch.context() as patch:
        apply(Mutant(id, function, old, new.replace("K", str(factor))), patch)
        result = CaseSearch(statement=STATEMENTS[id]).run(shrink=False)
    assert result.status in ("holds", "violated"), result.message
    return result.status == "violated"


def need_of(id, name, term):
    if is_refuted(id, term, 0.5):
        return "needed: half is refuted"
    if name != "the whole" and not is_refuted(id, term, REMOVED):
        return "not needed"
    return "half will do"


if __name__ == "__main__":
    for id in sys.argv[1:] or TERMS:
        for name, term in TERMS[id].items():
            print(f"{id:<7} {name:<26} {need_of(id, name, term)}", flush=True)
