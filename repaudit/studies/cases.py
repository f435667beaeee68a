"""The cases that `--over` lists, for a sweep and for a family: their values, and their points."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from repaudit.engine import validation
from repaudit.engine.privacy import shown, storable
from repaudit.errors import RepauditError
from repaudit.record.kinds import AuditRecord
from repaudit.record.literals import is_literal, value_of
from repaudit.record.sections import Point

MOST_CASES = 200
"""A choice. Cases share the error of a refutation, so a larger family is better hunted."""
FIGURES = ("disagreements", "estimate", "low", "high", "loss")
USAGE = "such as --over n=1e3,1e4,1e5, or over={'n': [1_000, 10_000]} in Python"

Over = Mapping[str, Sequence[Any]]
Case = dict[str, Any]


def read_over(over: Any, options: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The values of each name, once they are known to be usable."""
    if not isinstance(over, Mapping) or not over:
        raise RepauditError(f"Give a parameter's name and a list of its values, {USAGE}.")
    return {name: _values(name, given, options) for name, given in over.items()}


def _values(name: Any, given: Any, options: Mapping[str, Any]) -> list[Any]:
    if not isinstance(name, str) or isinstance(given, str) or not isinstance(given, Iterable):
        raise RepauditError(f"Give a parameter's name and a list of its values, {USAGE}.")
    values = [value.item() if getattr(value, "shape", None) == () else value for value in given]
    if not values:
        raise RepauditError(f"There are no values of {name}. List some, {USAGE}.")
    settings = options.get("parameters")
    by_flag = name in ("n", "rho") and options.get(name) is not None
    if by_flag or (isinstance(settings, Mapping) and name in settings):
        raise RepauditError(f"{name} is in --over, and is also given one value. Leave that out.")
    return [validation.count("n", value) for value in values] if name == "n" else values


def count_of(over: Over) -> int:
    return math.prod(map(len, over.values()))


def require_few(over: Over) -> None:
    if (count := count_of(over)) > MOST_CASES:
        raise RepauditError(
            f"--over makes {count:,} cases, and the most is {MOST_CASES}. List fewer values, or "
            "search a large family with `repaudit hunt`."
        )


def cases_of(over: Over) -> list[Case]:
    """Every combination. The last name changes fastest."""
    return [dict(zip(over, values, strict=True)) for values in itertools.product(*over.values())]


def as_literals(values: Iterable[Any]) -> list[str]:
    return [repr(storable(value)) for value in values]


def are_literals(over: Mapping[str, list[str]]) -> bool:
    return bool(over) and all(texts and all(map(is_literal, texts)) for texts in over.values())


def from_literals(texts: Iterable[str]) -> list[Any]:
    return list(map(value_of, texts))


def in_words(values: Sequence[Any]) -> str:
    listed = ", ".join(map(shown, values)) if len(values) <= 4 else f"{len(values)} values"
    return f"{{{listed}}}"


def as_cell(literal: str) -> str:
    value = value_of(literal)
    return f"{value:,}" if type(value) is int else shown(value)


def named(literals: Mapping[str, str]) -> str:
    """A case in a sentence."""
    return ", ".join(f"{name} = {text}" for name, text in literals.items())


def has_ended(audit: AuditRecord) -> bool:
    return audit.finished or audit.out_of_time or audit.verdict == "invalid"


def point_of(audit: AuditRecord, varied: Iterable[str], *, trusted: bool) -> Point:
    """An audit's figures. None are `trusted` if any audit is invalid, as all may be affected."""
    accuracy = audit.accuracy
    if accuracy is not None and not trusted:
        accuracy = accuracy._without_figures("invalid")
    return Point(
        parameters=audit.parameters | ({"rho": audit.audited.rho} if "rho" in varied else {}),
        n=audit.n,
        pairs=audit.pairs,
        accuracy=accuracy,
        **{name: getattr(audit, name) if trusted else None for name in FIGURES},
    )
