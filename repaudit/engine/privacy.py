"""Keeping paths, user names, secrets and data out of a record, which goes to blind review."""

import contextlib
import math
import os
import re
from typing import Any

import numpy as np

from repaudit.record.literals import Vector

_QUOTED_PATH = re.compile(r"""(["'])(?:~?/|[A-Za-z]:\\)[^"'\n]*[/\\]([^"'\n/\\]*)\1""")
_BARE_PATH = re.compile(r"""(?<![\w./:)\]])(?:~?/|[A-Za-z]:\\)(?:[^\s/\\"']+[/\\])+""")
_ANY_HOME = r"""(?:/home|/Users|[A-Za-z]:\\+Users)[/\\]+[^\s/\\"']+"""
_LONGEST_LIST = 32  # A choice: a longer list is likelier to be data than a setting.
_SECRETS_NAME = re.compile("PASSW|SECRET|(PASS|PHRASE|_PWD?|TOKEN|KEY)$", re.IGNORECASE)
_WORDS = re.compile(r"[A-Za-z_ -]*")
# Shorter values, such as `1`, `true` or `3.12.1`, turn up in other text by chance.
_SHORTEST_SECRET, _SHORTEST_VALUE = 6, 8
_HIDDEN_TEXT = "<str>"


def encodable(text: str) -> str:
    """Text without lone surrogates, which no record can hold."""
    return text.encode(errors="replace").decode()


def without_paths(text: str) -> str:
    """Shorten every absolute path to its last part, and name each value from the environment."""
    text = _without_user(encodable(without_secrets(text)))
    return _BARE_PATH.sub("", _QUOTED_PATH.sub(r"\1\2\1", text))


def secrets_of_environment() -> dict[str, str]:
    """The name of the variable that holds each value to hide, longest value first."""
    found = {value: name for name, value in os.environ.items() if _may_be_secret(name, value)}
    return dict(sorted(found.items(), key=lambda each: -len(each[0])))


def without_secrets(text: str, secrets: dict[str, str] | None = None) -> str:
    """Put each secret's name in its place. For many texts, look the `secrets` up once."""
    for value, name in (secrets_of_environment() if secrets is None else secrets).items():
        text = text.replace(value, f"<{name}>")
    return text


def _may_be_secret(name: str, value: str) -> bool:
    """Whether to hide the value of an environment variable wherever it appears.

    Plain words, such as a CI job's name, also appear in harmless text, so they are hidden only if
    the variable is named like a secret. Paths are shortened and not hidden.
    """
    if os.path.isabs(value) and os.path.exists(value):
        return False
    if _SECRETS_NAME.search(name):
        return len(value) >= _SHORTEST_SECRET
    return len(value) >= _SHORTEST_VALUE and not _WORDS.fullmatch(value)


def _without_user(text: str) -> str:
    """Replace home folders, which end in the user's name, with `~`.

    So too the working folder's parent if it holds a space, where the patterns for paths would stop.
    """
    if "/" not in text and "\\" not in text:
        return text
    known = [os.path.expanduser("~")]
    with contextlib.suppress(OSError):
        known += [above] if " " in (above := os.path.dirname(os.getcwd())) else []
    folders = sorted({re.escape(each) for each in known if len(each) > 3}, key=len, reverse=True)
    return re.sub(rf"(?<![\w./])(?:{'|'.join([*folders, _ANY_HOME])})(?![\w-])", "~", text)


def storable(value: Any) -> Any:
    """A parameter as JSON. What may be data or a secret is stored by its type alone."""
    if isinstance(value, np.generic | np.ndarray) and value.size <= _LONGEST_LIST:
        value = value.tolist()
    if isinstance(value, str | os.PathLike):
        text = encodable(os.fsdecode(value))
        if without_secrets(text) != text:
            return _HIDDEN_TEXT
        if os.path.isabs(text):
            return os.path.basename(_without_user(text).rstrip(os.sep))
        return without_paths(text)
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)
    if value is None or type(value) in (bool, int, float, Vector):
        return value
    if isinstance(value, list | tuple) and len(value) <= _LONGEST_LIST:
        items = [storable(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, dict) and len(value) <= _LONGEST_LIST:
        entries = [(storable(key), storable(item)) for key, item in value.items()]
        if all(type(key) in (str, int) for key, _ in entries):
            return dict(entries)
    return type_of(value)


def type_of(value: Any) -> str:
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def shown(value: Any) -> str:
    """A parameter in a few characters, for a scope such as `sample(p=0.5)`."""
    stored = storable(value)
    is_text = isinstance(value, str | os.PathLike) and stored != _HIDDEN_TEXT
    return shortened(stored if isinstance(stored, str) and not is_text else repr(stored))


def shortened(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:57]}..."
