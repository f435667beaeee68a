"""Reading `family` beside the user's code, into plain data that the search can walk."""

import ast
import difflib
import math
import numbers
import os
import re
import sys
from collections.abc import Mapping
from inspect import Parameter
from typing import Any

import numpy as np

from repaudit.commands.hunt.spaces import BoxSpace, Choices, Drawn, Range, SimplexSpace, Space
from repaudit.engine.privacy import encodable, shown, storable, without_paths
from repaudit.engine.source import LoadedSource
from repaudit.engine.subject.binding import RANDOM_NAMES
from repaudit.engine.subject.contract import signatures
from repaudit.engine.subject.models import estimators
from repaudit.engine.validation import is_real
from repaudit.errors import RepauditError
from repaudit.families import Box, Simplex

_EXAMPLE = 'family = {"p": (0.0, 1.0), "shape": ["flat", "peaked"]}'
_INSIDE_AN_OPEN_END = 1e-12  # As a share of the range. A choice, some thousand times the rounding.


def read_family(source: LoadedSource, n: int, given: list[str]) -> dict[str, Space]:
    """The space of each key. `given` are the names that --set has fixed."""
    family = source.names.get("family")
    if family is None or (isinstance(family, Mapping) and not family):
        raise RepauditError(
            f"{source.where} has {'no' if family is None else 'an empty'} `family`, so there "
            f"is nothing to search. Give keywords of `sample` their values, as in:\n{_EXAMPLE}"
        )
    if not isinstance(family, Mapping):
        raise RepauditError(
            f"`family` must be a dict, not {type(family).__name__}. Write it as:\n{_EXAMPLE}"
        )
    for name in family:
        _check_key(name, source, given)
    keywords = _keywords(source)
    return {name: _space(name, values, keywords[name], n) for name, values in family.items()}


def _keywords(source: LoadedSource) -> dict[str, Parameter]:
    """The parameters that choose the distribution."""
    functions = signatures(source)
    roles = [role for role in ("instance", "sample") if role in functions]
    found = {name: each for role in roles for name, each in functions[role].rest.items()}
    taken = {*RANDOM_NAMES, "n", "rho", *({"instance"} & functions.keys())}
    return {name: each for name, each in found.items() if name not in taken}


def _check_key(name: Any, source: LoadedSource, given: list[str]) -> None:
    functions, estimator = signatures(source), source.names.get("estimator")
    takes = list(_keywords(source))
    if name in ("n", "rho"):
        raise RepauditError(
            f"`{name}` is part of the claim, so it cannot be in `family`. "
            f"To vary it, use `repaudit sweep --over {name}=...`."
        )
    if name not in takes:
        close = difflib.get_close_matches(str(name), takes, n=1)
        hint = f"Its keywords are: {', '.join(takes)}." if takes else "Add it as a keyword."
        raise RepauditError(
            f"`family` has the key {name!r}, which is not a setting that `sample` takes. "
            + (f"Did you mean {close[0]!r}?" if close else hint)
        )
    told: list[str] = [
        r for r in ("algorithm", "first_stage") if r in functions and name in functions[r].rest
    ]
    if estimator is not None and name in estimators.settable(estimator):
        told.append("estimator")
    if "command" in source.names and name in source.names["command"].command.placeholders:
        told.append("command")
    if told:
        raise RepauditError(
            f"`{name}` is in `family`, and `{told[0]}` takes it too. An algorithm may not be told "
            "its distribution. If these are two things, rename one."
        )
    if name in given:
        raise RepauditError(
            f"`{name}` is in `family` and is also given by --set. Leave out --set to search it, "
            "or take it out of `family` to fix it."
        )


def _space(name: str, values: Any, keyword: Parameter, n: int) -> Space:
    if isinstance(values, Simplex):
        return SimplexSpace(values, n)
    if isinstance(values, Box):
        return BoxSpace(values, n)
    hypothesis = sys.modules.get("hypothesis.strategies")
    if hypothesis is not None and isinstance(values, hypothesis.SearchStrategy):
        text = without_paths(re.sub(r" at 0x\w+", "", repr(values)))
        if ends := _plain_bounds(text):
            return _range(name, ends, text.startswith("integers"), keyword, n)
        return Drawn(text if len(text) <= 100 else f"{text[:97]}...")
    if isinstance(values, tuple):
        if not _is_pair(values):
            raise RepauditError(
                f"family[{name!r}] is a tuple, so it must be (low, high) with two finite numbers. "
                "For choices, use a list."
            )
        return _range(name, values, _is_whole(values, keyword), keyword, n)
    if isinstance(values, range) and values.step == 1 and values:
        return _range(name, (values[0], values[-1]), True, keyword, n)
    if isinstance(values, list | range) or (isinstance(values, np.ndarray) and values.ndim == 1):
        if not len(values):
            raise RepauditError(f"family[{name!r}] has no choices. List at least one.")
        choices = tuple(as_literal(name, value) for value in values)
        _refuse_a_vector(name, choices, keyword.default)
        return Choices(choices)
    raise RepauditError(
        f"family[{name!r}] is {type(values).__name__}. It must be a (low, high) tuple, "
        "a list of choices, a Simplex, a Box or a Hypothesis strategy."
    )


def _refuse_a_vector(name: str, choices: tuple[Any, ...], default: Any) -> None:
    """Refuse a list that looks like one range for each coordinate, such as `[(0, 1)] * 5`.

    It would be read as five choices, and the hunt would pass without having searched the ranges.
    """
    size, different = len(choices), len(set(map(repr, choices)))
    are_pairs = all(map(_is_pair, choices))
    fits_default = (
        isinstance(default, list | tuple | np.ndarray)
        and np.shape(np.asarray(default, object)) == (size,)
        and not _is_pair(tuple(default))
    )
    if different == 1 < size or (are_pairs and (different < size or fits_default)):
        low, high = choices[0] if are_pairs else (0.0, 1.0)
        raise RepauditError(
            f"family[{name!r}] is a list, so `sample` would get one entry at a time, such as "
            f"{shown(choices[0])}. To search {size} numbers together, use "
            f"repaudit.families.Box({size}, {low}, {high}). If these are choices, list each once."
        )


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2 and all(map(is_real, value))


def _range(name: str, ends: tuple[Any, ...], whole: bool, keyword: Parameter, n: int) -> Space:
    low, high = map(int, ends) if whole else map(float, ends)
    if low > high:
        raise RepauditError(
            f"The range of family[{name!r}] is reversed. Write it as ({ends[1]}, {ends[0]})."
        )
    if not math.isfinite(high - low):
        raise RepauditError(f"The range of family[{name!r}] is too wide to search. Narrow it.")
    default = keyword.default if type(keyword.default) in (int, float) else None
    return Choices((low,)) if low == high else Range(low, high, whole, n, default)


def _is_whole(ends: tuple[Any, ...], keyword: Parameter) -> bool:
    """Two integers mean whole numbers, unless the sampler or the range (0, 1) says otherwise."""
    if not all(isinstance(end, numbers.Integral) for end in ends):
        return False
    if keyword.annotation in (int, "int", float, "float"):
        return keyword.annotation in (int, "int")
    return not isinstance(keyword.default, float) and ends != (0, 1)


def _plain_bounds(text: str) -> tuple[float, float] | None:
    """The ends of a bare `floats(a, b)` or `integers(a, b)`, which can then be bisected."""
    ends = r"(?:floats|integers)\(min_value=([-+.\de]+), max_value=([-+.\de]+)"
    flags = r"(?:, (?:allow_nan=False|allow_infinity=False|exclude_m(?:in|ax)=True))*"
    if not (match := re.fullmatch(rf"{ends}{flags}\)", text)):
        return None
    low, high = ast.literal_eval(match[1]), ast.literal_eval(match[2])
    # The very next float after 0 would overflow in most samplers, and tell nobody anything.
    step = max(_INSIDE_AN_OPEN_END * abs(high - low), math.ulp(low), math.ulp(high))
    return (
        low + step if "exclude_min" in text else low,
        high - step if "exclude_max" in text else high,
    )


def as_literal(name: str, value: Any) -> Any:
    """The value as `--set` would give it, so that the line printed for it is the same audit."""
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) in (list, tuple):
        return type(value)(as_literal(name, item) for item in value)
    if type(value) is dict and all(type(key) is str for key in value):
        return {as_literal(name, key): as_literal(name, item) for key, item in value.items()}
    if type(value) is str and storable(value) == "<str>" != value:
        raise RepauditError(
            f"family[{name!r}] gives a value from the environment. A record holds none, so nobody "
            "could check a refutation. Give a name, and let `sample` look the value up."
        )
    if type(value) is str and _is_private(value):
        raise RepauditError(
            f"family[{name!r}] gives an absolute path, to {shown(value)}. A record holds none, so "
            "nobody could check a refutation. Give a name, and let `sample` add the folder."
        )
    is_text = type(value) is str and encodable(value) == value
    if is_text or value is None or (type(value) in (bool, int, float) and abs(value) < math.inf):
        return value
    raise RepauditError(
        f"family[{name!r}] gives {shown(value)}, of type {type(value).__name__}, which a record "
        "and --set cannot carry, so nobody could check a refutation. Use finite numbers, text, "
        "lists, tuples and dicts with text keys, and let `sample` build the rest from those."
    )


def _is_private(text: str) -> bool:
    """Whether it names a folder of this machine, unlike random text with a slash in it."""
    tops = re.findall(r"(?:/|[A-Za-z]:\\)\w+", text)
    return storable(text) != text and any(map(os.path.isdir, tops))
