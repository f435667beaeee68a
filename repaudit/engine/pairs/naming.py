"""A small output in a few characters, for the list of the commonest."""

import functools
import math

from repaudit.engine.privacy import shortened, shown
from repaudit.outputs import Captured
from repaudit.outputs.cells import cell
from repaudit.outputs.describe import describe

_MOST_ITEMS = 10  # A choice: more would not fit on a line.
_shown = functools.lru_cache(maxsize=256)(shown)  # Each call searches the environment for secrets.


def name_of(value: Captured) -> str | None:
    """None for anything but a plain value, or a short sequence or set of those."""
    if value.kind == "text":
        return _shown(value.data)
    if value.kind in ("number", "bool", "missing", "atom"):
        return describe(value)
    if value.kind == "set" and len(value.data) <= _MOST_ITEMS:
        members, form = value.data, "{{{}}}"
    elif value.kind == "block" and (size := math.prod(value.data.shape)) <= _MOST_ITEMS:
        members, form = [cell(value.data.cells, k) for k in range(size)], "[{}]"
    else:
        return None
    names = list(filter(None, map(name_of, members)))
    if value.kind == "set":
        names.sort(key=lambda name: (len(name), name))
    return shortened(form.format(", ".join(names))) if len(names) == len(members) else None
