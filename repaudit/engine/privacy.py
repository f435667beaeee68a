"""Keeping paths, user names and data out of a record, which goes to blind review."""

import contextlib
import math
import os
import re
from typing import Any

import numpy as np

_QUOTED_PATH = re.compile(r"""(["'])(?:~?/|[A-Za-z]:\\)[^"'\n]*[/\\]([^"'\n/\\]*)\1""")
_BARE_PATH = re.compile(r"""(?<![\w./:)\]])(?:~?/|[A-Za-z]:\\)(?:[^\s/\\"']+[/\\])+""")
_ANY_HOME = r"""(?:/home|/Users|[A-Za-z]:\\+Users)[/\\]+[^\s/\\"']+"""
_LONGEST_LIST = 32


def encodable(text: str) -> str:
    """Text without lone surrogates, which no record can hold."""
    return text.encode(errors="replace").decode()


def without_paths(text: str) -> str:
    """Shorten every absolute path in a message to its last part."""
    text = _without_user(encodable(text))
    return _BARE_PATH.sub("", _QUOTED_PATH.sub(r"\1\2\1", text))


def _without_user(text: str) -> str:
    """A home folder ends in the user's name, and a space hides the rest of a path from patterns."""
    if "/" not in text and "\\" not in text:
        return text
    known = [os.path.expanduser("~")]
    with contextlib.suppress(OSError):
        known += [above] if " " in (above := os.path.dirname(os.getcwd())) else []
    folders = sorted({re.escape(each) for each in known if len(each) > 3}, key=len, reverse=True)
    return re.sub(rf"(?<![\w./])(?:{'|'.join([*folders, _ANY_HOME])})(?![\w-])", "~", text)


def storable(value: Any) -> Any:
    """A parameter as JSON. Anything large enough to be data is stored by its type alone."""
    if isinstance(value, np.generic | np.ndarray) and value.size <= _LONGEST_LIST:
        value = value.tolist()
    if isinstance(value, str | os.PathLike):
        text = encodable(os.fsdecode(value))
        if os.path.isabs(text):
            return os.path.basename(_without_user(text).rstrip(os.sep))
        return without_paths(text)
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, list | tuple) and len(value) <= _LONGEST_LIST:
        items = [storable(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, dict) and len(value) <= _LONGEST_LIST:
        entries = [(storable(key), storable(item)) for key, item in value.items()]
        if all(type(key) in (str, int) for key, _ in entries):
            return dict(entries)
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def shown(value: Any) -> str:
    """A parameter in a few characters, for a scope such as `sample(p=0.5)`."""
    stored = storable(value)
    by_type = isinstance(stored, str) and not isinstance(value, str | os.PathLike)
    text = stored if by_type else repr(stored)
    return text if len(text) <= 60 else f"{text[:57]}..."
