"""Candidates with their scores, in an order and under names that every run shares."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from repaudit.algorithms import _checks as checks
from repaudit.algorithms._checks import Array
from repaudit.errors import RepauditError


class NamedScores(NamedTuple):
    keys: Sequence[Any]  # positions, for an array
    names: list[str]
    values: Array


def read_scores(scores: Any) -> NamedScores:
    """Check an array, dict or Series of scores. Keys are sorted by name."""
    if hasattr(scores, "columns"):
        raise RepauditError("scores must hold one number for each candidate, not a table.")
    if isinstance(scores, Mapping) or hasattr(scores, "items"):
        named = sorted(((name_of(k), k, v) for k, v in scores.items()), key=lambda row: row[0])
        names = [name for name, _, _ in named]
        read = NamedScores(
            [_plain(key) for _, key, _ in named], names, _numbers([v for *_, v in named])
        )
        if len(set(names)) < len(names):
            twice = Counter(names).most_common(1)[0][0]
            raise RepauditError(f"Two candidates are called {twice}. Each needs its own key.")
    else:
        values = _numbers(scores)
        read = NamedScores(range(len(values)), [str(place) for place in range(len(values))], values)
    if not read.names:
        raise RepauditError("scores is empty: there are no candidates to decide among.")
    if not (finite := np.isfinite(read.values)).all():
        first = int(finite.argmin())
        what = "NaN" if np.isnan(read.values[first]) else "infinite"
        raise RepauditError(
            f"The score of candidate {read.names[first]} is {what}. Every score must be finite: "
            "give a candidate that failed a fixed low one."
        )
    return read


def is_one_number(scores: Any) -> bool:
    return isinstance(scores, Real) or getattr(scores, "ndim", None) == 0


def name_of(key: Any) -> str:
    """Text that is the same for equal keys in every process. A key's noise is made from it."""
    key = _plain(key)
    if isinstance(key, str):
        return str.__repr__(key)
    if isinstance(key, int) or (isinstance(key, float) and key.is_integer()):
        return str(int(key))
    if isinstance(key, tuple):
        return f"({', '.join(map(name_of, key))})"
    if isinstance(key, frozenset):
        return f"{{{', '.join(sorted(map(name_of, key)))}}}"
    if re.search(r" at 0x[0-9a-fA-F]+", name := repr(key)):
        raise RepauditError(
            f"A key of type {type(key).__name__} has no name that two runs share. Use strings, "
            "numbers or tuples of them as keys."
        )
    return name


def _plain(key: Any) -> Any:
    return key.item() if isinstance(key, np.number | np.character | np.bool_) else key


def _numbers(scores: Any) -> Array:
    if np.ma.is_masked(scores):
        raise RepauditError("scores has masked entries. Every candidate needs a score.")
    values = checks.real_array("scores", scores)
    if values.ndim != 1:
        raise RepauditError(
            "scores must hold one number for each candidate, as an array, a dict or a Series, "
            f"but its shape is {values.shape}."
        )
    return values
