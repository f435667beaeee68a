"""A record as lines of text. The module `<kind>_text` of each command supplies `lines`."""

import importlib
import re
from typing import Literal, NamedTuple

from repaudit.record.result import Result

Tone = Literal["plain", "good", "bad", "doubt", "aside"]

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Line(NamedTuple):
    """`label` is coloured by `tone`. Neither it nor `text` is ever read as markup."""

    text: str
    label: str = ""
    tone: Tone = "plain"
    indent: int = 2
    wraps: bool = True
    """False for commands, tables and tracebacks, which must not be broken."""


def lines(result: Result) -> list[Line]:
    module = importlib.import_module(f"repaudit.report.{result.kind}_text")
    return [
        line._replace(text=printable(line.text), label=printable(line.label))
        for line in module.lines(result)
    ]


def as_text(result: Result) -> str:
    return "\n".join(map(plain, lines(result)))


def plain(line: Line) -> str:
    return (" " * line.indent + "  ".join(filter(None, [line.label, line.text]))).rstrip()


def printable(text: str) -> str:
    """Show control characters, so that a user's text cannot repaint the terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
