"""The one list of statements. The command, the tests and the manual all read it."""

import json
from collections.abc import Iterable, Mapping
from types import MappingProxyType

from repaudit.errors import RepauditError
from repaudit.paper import (
    convex,
    initialisation,
    lipschitz,
    network,
    rounding,
    sampling,
    strongly_convex,
    table1,
)
from repaudit.paper.statement import Case, Statement

_IN_ORDER = (
    sampling.CORRELATED,
    lipschitz.CONVERGENCE,
    sampling.LAW,
    sampling.COUPLING,
    lipschitz.REPLICABLE,
    sampling.UTILITY,
    lipschitz.EXCESS,
    rounding.ERROR,
    rounding.DISAGREEMENT,
    rounding.FOAMS,
    strongly_convex.CONCENTRATION,
    strongly_convex.REPLICABLE,
    strongly_convex.DISTANCE,
    convex.CONCENTRATION,
    convex.REPLICABLE,
    convex.STABILITY,
    convex.EXCESS,
    initialisation.LINEARISATION,
    network.CONCENTRATION,
    network.REPLICABLE,
    network.THEOREM,
    initialisation.MARGIN,
    initialisation.KINKS,
    initialisation.OUTPUT,
    table1.RATES,
)

STATEMENTS: Mapping[str, Statement] = MappingProxyType({each.id: each for each in _IN_ORDER})


def select(ids: Iterable[str]) -> list[Statement]:
    """The statements with these ids, in the paper's order. 3.6 names both of its parts."""
    chosen: set[str] = set()
    for name in ids:
        key = str(name).lower()
        found = {full for full in STATEMENTS if key in (full.lower(), _proposition(full))}
        if not found:
            raise RepauditError(
                f"The paper has no statement {name!r}. The ids are: {', '.join(STATEMENTS)}."
            )
        chosen |= found
    return [each for each in _IN_ORDER if each.id in chosen]


def require_case(statements: list[Statement], case: object) -> Case:
    """Refuse what cannot be a case of the one statement chosen."""
    if len(statements) != 1:
        raise RepauditError("A case belongs to one statement. Name exactly one id, such as 3.6.2.")
    anchors = statements[0].anchors
    try:
        plain: Case = json.loads(json.dumps(case, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise RepauditError(f"A case holds finite numbers, text and lists: {error}.") from None
    if not (
        isinstance(plain, dict)
        and plain.keys() == anchors[0].keys()
        and all(any(_is_like(plain[key], anchor[key]) for anchor in anchors) for key in plain)
    ):
        raise RepauditError(
            f"That is not a case of {statements[0].id}, which looks like {json.dumps(anchors[0])}."
        )
    return plain


def _is_like(value: object, example: object) -> bool:
    if isinstance(example, list):
        return isinstance(value, list) and {_is_like(v, example[0]) for v in value} == {True}
    return isinstance(value, int | float if isinstance(example, int | float) else type(example))


def _proposition(full: str) -> str | None:
    return full.rpartition(".")[0] if full.count(".") == 2 else None
