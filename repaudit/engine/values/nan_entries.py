"""The entries of an output that are NaN, and Python code that leaves them out."""

from typing import Any

import numpy as np

from repaudit.outputs.describe import describe
from repaudit.outputs.snapshot import Captured, contents

Entries = Any
"""For a number, True. For an array, a mask. For a container, a dict of those by member, or None."""

_MOST_LISTED = 20


def nan_entries(output: Captured, known: dict[bytes, Entries] | None = None) -> Entries:
    known = {} if known is None else known  # An output may hold one part many times.
    if output.digest not in known:
        kind, data = output.kind, output.data
        if kind == "number":
            found: Entries = True if data != data else None
        elif kind == "block" and not isinstance(data.cells, tuple):
            mask = np.isnan(data.cells) if data.cells.dtype.kind in "fc" else np.zeros(0, bool)
            found = mask if mask.any() else None
        else:
            inside = {key: nan_entries(each, known) for key, each in contents(output)}
            found = {key: each for key, each in inside.items() if each is not None} or None
        known[output.digest] = found
    return known[output.digest]


def in_both(one: Entries, other: Entries) -> Entries:
    if isinstance(one, dict) and isinstance(other, dict):
        inside = {key: in_both(each, other.get(key)) for key, each in one.items()}
        return {key: each for key, each in inside.items() if each is not None} or None
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        shortest = min(len(one), len(other))
        return mask if (mask := one[:shortest] & other[:shortest]).any() else None
    return True if one is True and other is True else None


def without(entries: Entries, output: Captured, code: str) -> str:
    """An expression for the value of `code`, which gave this output, less these entries."""
    if entries is True or (isinstance(entries, np.ndarray) and entries.all()):
        return "None"
    if isinstance(entries, np.ndarray):
        places = np.flatnonzero(entries).tolist()
        listed = places if len(places) <= _MOST_LISTED else f"np.isnan(np.ravel({code}))"
        return f"np.delete(np.ravel({code}), {listed})"
    inside = dict(contents(output))
    if output.kind == "record":
        steps = [field.step for field in output.data.fields]
        kept = [
            without(entries[k], inside[k], code + k) if k in entries else code + k for k in steps
        ]
        return f"[{', '.join(each for each in kept if each != 'None')}]"
    keys = {key: describe(key) if output.kind == "dict" else str(key) for key in entries}
    changes = [f"{keys[k]}: {without(entries[k], inside[k], f'{code}[{keys[k]}]')}" for k in keys]
    whole = code if output.kind == "dict" else f"dict(enumerate({code}))"
    return f"{{**{whole}, {', '.join(changes)}}}"
