"""Guessing whether a user's code could depend on the order of a set of strings.

Every replay has another hash seed than the pairs had. But a small set often keeps its order under
one other seed, so such code is replayed under several. Each costs an interpreter.
"""

import contextlib
import dis
import functools
import gc
from collections.abc import Iterable
from itertools import islice
from types import CodeType
from typing import Any

from repaudit.engine.values.walk import Walk, attribute

_SET_NAMES = frozenset({"set", "frozenset", "hash", "keys", "items"})
_SET_OPERATORS = ("&", "|", "^", "-")
_FIRST_ITEMS = 20  # More than a table of settings holds as a rule, and far fewer than data.


def is_hash_sensitive(roots: Iterable[Any]) -> bool:
    """Whether the user's own code and values, reached from `roots`, hold both sets and text."""
    has_sets = has_text = False
    for value in _SamplingWalk().reachable(roots):
        with contextlib.suppress(Exception):  # `isinstance` raises on a proxy with no target.
            has_sets |= isinstance(value, set | frozenset) or _builds_sets(value)
            has_text |= isinstance(value, str | bytes) or _is_table_with_text(value)
        if has_sets and has_text:
            return True
    return False


def _builds_sets(code: Any) -> bool:
    if not isinstance(code, CodeType):
        return False
    steps = list(dis.get_instructions(code))
    names = _SET_NAMES.intersection(code.co_names)
    views_combined = names and any(step.argrepr in _SET_OPERATORS for step in steps)
    return bool(
        names - {"keys", "items"}
        or views_combined
        or any(step.opname == "BUILD_SET" for step in steps)
    )


def _is_table_with_text(value: Any) -> bool:
    kind = attribute(attribute(value, "dtype"), "kind")
    return kind in ("U", "S", "O", "T") or type(value).__name__ == "DataFrame"


class _SamplingWalk(Walk):
    """Takes the start of each collection, and one item of each type from the rest of it.

    It leaves out the names of attributes, which would count as text.
    """

    def parts(self, value: Any) -> Iterable[Any]:
        if isinstance(value, dict):
            return [*self.parts(list(value)), *self.parts(list(value.values()))]
        if isinstance(value, list | tuple | set | frozenset):
            return [*islice(value, _FIRST_ITEMS), *{type(item): item for item in value}.values()]
        return super().parts(value)

    def of_object(self, value: Any) -> Iterable[Any]:
        if isinstance(value, CodeType):
            steps = dis.get_instructions(value)
            formats = ["" for name in ("str", "repr", "format", "chr") if name in value.co_names]
            return formats + [step.argval for step in steps if step.opname == "LOAD_CONST"]
        if isinstance(value, functools.partial):
            return [value.func, *value.args, *value.keywords.values()]
        members = attribute(value, "__dict__") or {}
        held = [item for name, item in members.items() if name == "__wrapped__" or name[:2] != "__"]
        if not members and hasattr(type(value), "__getattr__"):
            held = gc.get_referents(value)  # A proxy that keeps its target in a slot.
        return [*held, type(value), attribute(value, "__func__")]
