"""Short descriptions of captured values and of the paths into them."""

import json
from fractions import Fraction

import numpy as np

from repaudit.outputs.cells import cell
from repaudit.outputs.snapshot import Captured

_WIDTH, _SHOWN = 60, 4  # Characters and items to show. Choices, so that a value fits on a line.


def describe(value: Captured, *, depth: int = 2, whole: bool = False) -> str:
    """About one line, the same in every process. With `whole`, no text or cell is left out."""
    kind, data = value.kind, value.data
    if kind == "text":
        shown = data if whole or len(data) <= _WIDTH else data[:_WIDTH] + "..."
        return json.dumps(shown, ensure_ascii=False).encode(errors="backslashreplace").decode()
    if kind in ("missing", "atom"):
        return str(data)
    if kind == "bytes":
        return repr(data[:_WIDTH]) + "..." * (len(data) > _WIDTH)
    if kind in ("number", "bool"):
        if isinstance(data, int | Fraction) and max(map(abs, data.as_integer_ratio())) > 10**_WIDTH:
            return f"a number of over {_WIDTH} digits (#{value.digest.hex()[:6]})"
        return str(data)
    if kind == "record":
        return str(data.label).rpartition("<locals>.")[2]
    if kind == "sparse":
        return f"sparse array of shape {data.shape}"
    if kind == "block" and data.label not in ("list", "tuple"):
        return f"{data.label} of shape {data.shape}"
    name, size = (data.label, data.shape[0]) if kind == "block" else (kind, len(data))
    if kind == "dict" or depth == 0 or (size > _SHOWN and not whole):
        return f"{name} of {size} item{'s' * (size != 1)}"
    members = [cell(data.cells, i) for i in range(size)] if kind == "block" else data
    items = [describe(member, depth=depth - 1, whole=whole) for member in members]
    if kind == "set":
        return "{" + ", ".join(sorted(items)) + "}" if items else "set()"
    return f"[{', '.join(items)}]" if name == "list" else f"({', '.join(items)}{',' * (size == 1)})"


def key_step(key: Captured) -> str:
    return f"[{describe(key)}]"


def index_step(position: int, shape: tuple[int, ...]) -> str:
    return f"[{', '.join(map(str, np.unravel_index(position, shape)))}]"
