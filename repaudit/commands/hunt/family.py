"""Reading `family` beside the user's code, into plain data that the search can walk."""

import ast
import difflib
import math
import numbers
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter
from typing import Any

import numpy as np

from repaudit.engine.privacy import shown, storable, without_paths
from repaudit.engine.source import LoadedSource
from repaudit.engine.subject.binding import RANDOM_NAMES
from repaudit.engine.subject.contract import signatures
from repaudit.engine.subject.models import estimators
from repaudit.engine.validation import is_real
from repaudit.errors import RepauditError

Case = dict[str, Any]
"""One distribution: a value for each key of the family."""

_EXAMPLE = 'family = {"p": (0.0, 1.0), "shape": ["flat", "peaked"]}'
_KNOTS = 60  # Points on the curve near each end. A choice: any number that makes it smooth will do.
_INSIDE_AN_OPEN_END = 1e-12  # As a share of the range. A choice, some thousand times the rounding.
# The positions that run evenly through the middle 90% of a range. A choice, which gives the low end
# more positions than the high one, since small probabilities and scales are where flaws hide.
_LINEAR_FROM, _LINEAR_TO = 0.33, 0.79
MIDDLE = 0.56  # Halfway between those two, and so the position of a range's midpoint.


@dataclass(frozen=True)
class Range:
    """Real or whole numbers. A position in [0, 1] runs through them, slowly near the ends."""

    low: float
    high: float
    whole: bool
    n: int
    default: Any = None

    @cached_property
    def _knots(self) -> tuple[np.ndarray, np.ndarray]:
        """Positions, and the share of the range at each, to interpolate between.

        The outer twentieth of the positions gives each end exactly. The next ones move away from
        it on a log scale, starting a tenth of 1/n away or less, where a sample first shows it.
        """
        width = self.high - self.low
        near = [min(0.1 / self.n / max(width, 1.0), 1e-4)] * 2
        if self.whole:
            near = [min(0.4 / width, 0.02)] * 2
        for side, end in enumerate((self.low, self.high)):
            near[side] = max(min(near[side], 0.1 * abs(end) / width or 1.0), 1e-15)
        positions: list[Any] = [
            [0.05],
            np.linspace(0.051, _LINEAR_FROM, _KNOTS),
            np.linspace(_LINEAR_TO, 0.949, _KNOTS),
        ]
        shares: list[Any] = [
            [0],
            np.geomspace(near[0], 0.05, _KNOTS),
            1 - np.geomspace(0.05, near[1], _KNOTS),
        ]
        return np.hstack([*positions, [0.95]]), np.hstack([*shares, [1]])

    def at(self, position: float) -> float:
        share = float(np.interp(position, *self._knots))
        value = self.high if share == 1 else self.low + share * (self.high - self.low)
        return min(max(round(value) if self.whole else value, self.low), self.high)

    def position(self, value: float) -> float:
        positions, shares = self._knots
        return float(np.interp((value - self.low) / (self.high - self.low), shares, positions))

    def simpler(self, value: float) -> list[float]:
        """The sampler's own default, and then `value` with one digit, two digits, and so on."""
        kind = int if self.whole else float
        options = [kind(self.default)] if type(self.default) in (int, kind) else []
        if abs(value) < 0.01 * (self.high - self.low):
            options.append(kind(0))
        options += [kind(float(f"{value:.{digits}g}")) for digits in range(1, 13)]
        options = list(dict.fromkeys([*options, value]))
        return [each for each in options[: options.index(value)] if self.low <= each <= self.high]

    def __str__(self) -> str:
        return f"{self.low}..{self.high}" if self.whole else f"[{self.low:g}, {self.high:g}]"


@dataclass(frozen=True)
class Choices:
    """A list of values. The first counts as the simplest."""

    values: tuple[Any, ...]

    def at(self, position: float) -> Any:
        return self.values[min(int(position * len(self.values)), len(self.values) - 1)]

    def simpler(self, value: Any) -> list[Any]:
        return [] if repr(value) == repr(self.values[0]) else [self.values[0]]

    def __str__(self) -> str:
        more = f", and {len(self.values) - 6:,} more" if len(self.values) > 6 else ""
        return f"{{{', '.join(map(shown, self.values[:6]))}{more}}}"


@dataclass(frozen=True)
class Drawn:
    """A Hypothesis strategy. It stays in the worker, and only its description comes here."""

    text: str

    def __str__(self) -> str:
        return self.text


Axis = Range | Choices | Drawn


def read_family(source: LoadedSource, n: int, given: list[str]) -> dict[str, Axis]:
    """The axes of the family. `given` are the names that --set has fixed."""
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
    keywords = signatures(source)["sample"].rest
    return {name: _axis(name, values, keywords[name], n) for name, values in family.items()}


def _check_key(name: Any, source: LoadedSource, given: list[str]) -> None:
    functions, estimator = signatures(source), source.names.get("estimator")
    takes = [key for key in functions["sample"].rest if key not in (*RANDOM_NAMES, "n", "rho")]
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


def _axis(name: str, values: Any, keyword: Parameter, n: int) -> Axis:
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
        "a list of choices or a Hypothesis strategy."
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
            f"{shown(choices[0])}. To search {size} numbers together, give each a key of its own, "
            f"or use Hypothesis: st.lists(st.floats({low}, {high}), min_size={size}, "
            f"max_size={size}). If these are choices, list each once."
        )


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2 and all(map(is_real, value))


def _range(name: str, ends: tuple[Any, ...], whole: bool, keyword: Parameter, n: int) -> Axis:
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
    if value is None or type(value) in (bool, int):
        return value
    if type(value) is str and value.encode(errors="replace").decode() == value:
        return value
    if type(value) is float and math.isfinite(value):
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
