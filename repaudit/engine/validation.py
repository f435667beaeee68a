"""Checks on what users type, with the way out in each message."""

import math
import numbers
import re
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

from repaudit.errors import RepauditError
from repaudit.record.parts import COMPARISONS, OF_A_TABLE, SAMENESS

_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3_600, "d": 86_400}

_MOST_THREADS = 1_024  # A choice: more is likelier a slip than a machine.


def count(name: str, value: Any, example: str = "1000") -> int:
    """A whole number of at least 1, which may be written as a float such as 1e5."""
    whole = isinstance(value, numbers.Integral) or (is_real(value) and value % 1 == 0)
    if isinstance(value, bool) or not whole or value < 1:
        raise RepauditError(
            f"{name} must be a whole number of at least 1, such as {example}, not {value!r}."
        )
    return int(value)


def probability(name: str, value: Any, example: float) -> float:
    if not is_real(value) or not 0 < value < 1:
        raise RepauditError(
            f"{name} must be a number strictly between 0 and 1, such as {example}, not {value!r}."
        )
    return float(value)


def duration(value: Any) -> float:
    """Seconds, from a number or from text such as `5m`. None is no limit."""
    if value is None:
        return math.inf
    seconds = value
    if isinstance(value, str) and (written := re.fullmatch(r" *(\d*\.?\d+) *([a-z]*) *", value)):
        seconds = float(written[1]) * _SECONDS.get(written[2], 0)
    if not (is_real(seconds) and seconds > 0):
        raise RepauditError(
            f"--time must be a length of time, such as 90s, 5m or 2h, not {value!r}."
        )
    return float(seconds)


def is_real(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise RepauditError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def sameness(value: Any) -> str:
    if not (isinstance(value, str) and re.fullmatch(SAMENESS, value)):
        raise RepauditError(
            f"--compare must be one of {', '.join(COMPARISONS)}, not {value!r}. "
            "K is a whole number from 1, as in top:10."
        )
    return value


def tolerance(value: Any) -> float | str:
    """A number, or a percentage in its one spelling. At 100% any two of one sign would agree."""
    if isinstance(value, str) and re.fullmatch(r"\d*\.?\d+(e-?\d+)? ?%", value):
        if (percent := float(value[:-1])) < 100:
            return f"{repr(percent).removesuffix('.0')}%" if percent else 0.0
    elif is_real(value) and value >= 0:
        return float(value)
    raise RepauditError(
        "The tolerance must be a number of 0 or more, or a percentage under 100 such as 5%, "
        f"not {value!r}."
    )


def seed(value: Any) -> int | str:
    """A seed as records store it. The integer 7 and the text "7" are one seed, stored as 7."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral | str):
        raise RepauditError(f"The seed must be an integer or text, not {value!r}.")
    text = str(value).encode(errors="replace").decode()
    digits = text.removeprefix("-")
    # Longer integers are kept as text, since many JSON tools would round them.
    is_small = digits.isascii() and digits.isdigit() and len(digits) <= 15
    return int(text) if is_small and str(int(text)) == text else text


def check_setup(setup: Mapping[str, Any]) -> None:
    for name in ("jobs", "threads"):
        if setup.get(name) is not None:
            count(name, setup[name], "2")
    if (setup.get("threads") or 1) > _MOST_THREADS:
        raise RepauditError(f"A run can have at most {_MOST_THREADS:,} threads. Lower --threads.")
    timeout, executor = setup.get("timeout"), setup.get("executor")
    if timeout is not None and not (is_real(timeout) and timeout > 0):
        raise RepauditError(f"The time-out must be a positive number of seconds, not {timeout!r}.")
    if executor is not None and not isinstance(executor, Executor):
        raise RepauditError("`executor` must be a concurrent.futures.Executor.")
    if executor is not None and setup.get("scheduler") is not None:
        raise RepauditError("Give `executor` or `scheduler`, not both.")
    for name in OF_A_TABLE:
        if setup.get(name) is not None and setup.get("data") is None:
            raise RepauditError(f"--{name} is about a table. Give the table with --data.")
