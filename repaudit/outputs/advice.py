"""What to return in place of an output that was refused."""

import json
from collections.abc import Iterator
from typing import Any

from repaudit.outputs.libraries import is_fitted_model
from repaudit.outputs.objects import attributes
from repaudit.outputs.snapshot import Uncomparable
from repaudit.outputs.walk import capture

_FITTED = ("coef_", "params", "cluster_centers_", "components_", "support_", "feature_importances_")
_CONVERTERS = ("collect", "edge_list", "tolist", "to_list", "to_numpy", "to_dict", "getvalue")
_MOST_PARTS = 4  # A choice: as many as fit a suggested `return` line.


def way_out(refusal: Uncomparable) -> str:
    """Advice that fits the type of what was refused, with code wherever it can be written."""
    place = "result"
    for step, value in refusal._trail:
        place += step
        if is_fitted_model(value) or hasattr(type(value), "predict"):
            return _for_a_model(value, place)
    if refusal._trail:
        whole, culprit = refusal._trail[0][1], refusal._trail[-1][1]
        if place == "result" and callable(culprit):
            return "Compare its answers on probe rows, with --compare predictions."
        if (converted := _converted(culprit, place)) is not None:
            return f"Return its values in its place:{_output(converted)}"
        if 0 < len(parts := list(_comparable_parts(whole))) <= _MOST_PARTS:
            return f"Leave it out, if the rest is what matters:{_output(', '.join(parts))}"
    return "Return the part to compare, as numbers, text or arrays, from `def output(result):`."


def _for_a_model(model: Any, place: str) -> str:
    if hasattr(model, "labels_") and not hasattr(model, "predict"):
        return "Name it as `estimator`, and use --compare clusters."
    ways = []
    if hasattr(model, "predict"):
        flag = "Compare what it does, with --compare predictions"
        ways.append(f"{flag}." if place == "result" else f"{flag} and:{_output(place)}")
    if fitted := next((name for name in _FITTED if _holds_numbers(model, name)), None):
        lead = "Or compare" if ways else "Compare"
        ways.append(f"{lead} a part of it:{_output(f'{place}.{fitted}')}")
    return "\n".join(ways) or "Return the part of it to compare, from `def output(result):`."


def _holds_numbers(model: Any, name: str) -> bool:
    try:
        return hasattr(getattr(model, name), "dtype")
    except Exception:  # A property may raise anything where it does not apply.
        return False


def _converted(value: Any, place: str) -> str | None:
    is_iterator = hasattr(type(value), "__next__") and not hasattr(type(value), "fileno")
    if is_iterator or type(value) is type({}.values()):
        return f"list({place})"
    if type(value) is type({}.items()) or type(value) is type(vars(object)):
        return f"dict({place})"
    method = next((name for name in _CONVERTERS if hasattr(type(value), name)), None)
    return method and f"{place}.{method}()"


def _comparable_parts(whole: Any) -> Iterator[str]:
    parts: dict[str, Any]
    if isinstance(whole, dict):
        parts = {f"[{json.dumps(k)}]": v for k, v in dict.items(whole) if type(k) in (str, int)}
    elif isinstance(whole, list | tuple):
        parts = {f"[{position}]": part for position, part in enumerate(whole)}
    else:
        parts = {f".{k}": v for k, v in attributes(whole).items() if not str(k).startswith("_")}
    for step, part in parts.items():
        try:
            capture(part)
        except Uncomparable:
            continue
        yield f"result{step}"


def _output(returned: str) -> str:
    return f"\ndef output(result):\n    return {returned}"
