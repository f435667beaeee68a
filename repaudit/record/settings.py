"""The text among a record's settings. It may be code, as a formula or an awk program is."""

import re
from collections.abc import Iterator
from typing import Any

from repaudit.record.literals import is_literal, value_of
from repaudit.record.result import Result

LEFT_OUT = r"<(?:<lambda>|(?!lambda>)\w+)>"
"""What a record has in place of a value that it does not hold, such as `<ndarray>` or `<str>`."""

_PLAIN = re.compile(r"(\w+(-\w+)*)?|-?(inf|\d*\.?\d+(e[-+]?\d+)?)")


def texts_in(value: Any) -> Iterator[str]:
    """Each text in a stored value, keys included, apart from the marks of what was left out."""
    if isinstance(value, dict):
        # The cases of `paper` tag a type with a key such as `$tuple`.
        keys = [key.removeprefix("$") if isinstance(key, str) else key for key in value]
        value = [*keys, *value.values()]
    if isinstance(value, list | tuple | set):
        for item in value:
            yield from texts_in(item)
    elif isinstance(value, bytes):
        yield repr(value)
    elif isinstance(value, str) and not re.fullmatch(rf"{LEFT_OUT}|-?inf|nan", value):
        yield value


def settings_to_repeat(record: Result) -> dict[str, list[Any]]:
    """By name, the values that hold more than numbers and plain words, in a record that stands."""
    found: dict[str, list[Any]] = {}
    for name, value in _settings(record):
        if not all(map(_PLAIN.fullmatch, texts_in(value))) and value not in found.get(name, []):
            found.setdefault(name, []).append(value)
    return found


def _settings(record: Result) -> Iterator[tuple[str, Any]]:
    """Every value that a rerun could take from the record and pass to the user's code."""
    literals: list[tuple[str, str]] = []
    for audit in (record, *record.audits):
        literals += audit.audited.literals.items() if audit.audited else ()
    if record.cases is not None:
        literals += [(name, text) for name, texts in record.cases.over.items() for text in texts]
    if (sweep := record.sweep) is not None:
        literals += [(sweep.over, text) for text in sweep.values]
        literals += [(sweep.by or "", curve.value) for curve in sweep.curves]
    for name, text in literals:
        if is_literal(text):
            yield name, value_of(text)
    if record.suite is not None:
        yield from (record.suite.case or {}).items()
