"""Lists of statements: the paper's, which the tests and the manual read too, or a file's."""

import json
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from repaudit.errors import RepauditError
from repaudit.paper import (
    cases,
    convex,
    decisions,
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
    sampling.correlated,
    lipschitz.convergence,
    sampling.law,
    sampling.coupling,
    lipschitz.replicable,
    sampling.utility,
    lipschitz.excess_risk,
    rounding.error,
    rounding.disagreement,
    rounding.foams,
    strongly_convex.concentration,
    strongly_convex.replicable,
    strongly_convex.accuracy,
    convex.concentration,
    convex.replicable,
    convex.stability,
    convex.excess_risk,
    initialisation.linearisation,
    network.concentration,
    network.replicable,
    network.theorem,
    initialisation.margin,
    initialisation.kinks,
    initialisation.output,
    table1.rates,
    *decisions.STATEMENTS,
)

STATEMENTS: Mapping[str, Statement] = MappingProxyType({each.id: each for each in _IN_ORDER})


def select(
    ids: Iterable[str], among: Sequence[Statement] = _IN_ORDER, where: str = "The paper"
) -> list[Statement]:
    """The statements with these ids, in the order of the list. 3.6 names both of its parts."""
    chosen: set[str] = set()
    known = [each.id for each in among]
    for name in ids:
        key = str(name).lower()
        found = {full for full in known if key == full.lower()}
        found = found or {full for full in known if key == _proposition(full.lower())}
        if not found:
            raise RepauditError(
                f"{where} has no statement {name!r}. The ids are: {', '.join(known)}."
            )
        chosen |= found
    return [each for each in among if each.id in chosen]


def unasked(among: Sequence[Statement]) -> list[Statement]:
    """What a run with no id checks. The decisions and blocks are not the paper's."""
    return [each for each in among if each not in decisions.STATEMENTS]


def listed_in(namespace: Mapping[str, Any], where: str) -> Sequence[Statement]:
    """The list `statements` of a user's file."""
    found = namespace.get("statements")
    advice = "Write `statements = [Statement(...), ...]`, with Statement from repaudit.paper."
    if found is None:
        raise RepauditError(f"{where} defines no `statements`. {advice}")
    if not isinstance(found, list | tuple):
        kind = type(found).__name__
        raise RepauditError(f"`statements` in {where} is a {kind}, not a list. {advice}")
    if not found:
        raise RepauditError(f"`statements` in {where} is empty, so there is nothing to check.")
    ids: set[str] = set()
    for each in found:
        if not isinstance(each, Statement):
            raise RepauditError(f"`statements` in {where} holds a {type(each).__name__}. {advice}")
        if each.id.lower() in ids:
            raise RepauditError(f"{where} has two statements with the id {each.id!r}. Rename one.")
        ids.add(each.id.lower())
    return found


def require_case(statements: list[Statement], case: object) -> Case:
    """Refuse what cannot be a case, as JSON, of the one statement chosen."""
    if len(statements) != 1:
        raise RepauditError("A case belongs to one statement. Name exactly one id, such as 3.6.2.")
    (statement,) = statements
    try:
        plain: Case = json.loads(json.dumps(case, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise RepauditError(f"A case holds finite numbers, text and lists: {error}.") from None
    if STATEMENTS.get(statement.id) is statement:
        _require_like_anchors(statement, plain)
    try:
        why = statement.misfit(cases.plain(cases.arguments(plain)))
    except (TypeError, ValueError, LookupError, ArithmeticError) as error:
        why = f"{error}."
    if why:
        raise RepauditError(f"That is not a case of {statement.id}: {why}")
    return plain


def _require_like_anchors(statement: Statement, case: Case) -> None:
    anchors = statement.anchors
    fitting = [each for each in anchors if isinstance(case, dict) and each.keys() == case.keys()]
    if anchors and not (
        fitting and all(any(_is_like(case[key], each[key]) for each in fitting) for key in case)
    ):
        raise RepauditError(
            f"That is not a case of {statement.id}, which looks like {json.dumps(anchors[0])}."
        )


def _is_like(value: object, example: object) -> bool:
    if isinstance(example, list):
        return isinstance(value, list) and {_is_like(v, example[0]) for v in value} == {True}
    return isinstance(value, int | float if isinstance(example, int | float) else type(example))


def _proposition(full: str) -> str | None:
    return full.rpartition(".")[0] if full.count(".") == 2 else None
