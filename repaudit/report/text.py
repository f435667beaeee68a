"""A report as lines of text: in colour on a terminal, and plain in a pipe."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TextIO

from repaudit.findings import Level
from repaudit.record.parts import Finding

Tone = Literal["plain", "good", "bad", "doubt", "aside"]

_TONES: dict[Level, Tone] = {"error": "bad", "warning": "doubt", "note": "aside"}
_STYLES: dict[Tone, str] = {
    "plain": "bold",
    "good": "bold green",
    "bad": "bold red",
    "doubt": "bold yellow",
    "aside": "cyan",
}
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Line(NamedTuple):
    """`label` is coloured by `tone`. Neither it nor `text` is ever read as markup."""

    text: str
    label: str = ""
    tone: Tone = "plain"
    indent: int = 2
    wraps: bool = True
    """False for commands, tables and tracebacks, which must not be broken."""


def lines_for(*texts: str | None) -> list[Line]:
    """A line for each text that is not None or empty."""
    return [Line(text) for text in texts if text]


def verbatim(*texts: str) -> list[Line]:
    """Indented lines that are never wrapped, for a command or a traceback."""
    return [Line(text, indent=6, wraps=False) for text in texts]


def finding_lines(findings: list[Finding], *, with_notes: bool) -> list[Line]:
    found = []
    for finding in (each for each in findings if with_notes or each.level != "note"):
        first, *rest = finding.message.split("\n")
        found.append(Line(first, f"{finding.level} {finding.name}:", _TONES[finding.level]))
        found += verbatim(*rest)
    return found


def table_lines(
    rows: Sequence[Mapping[str, str]], pad: Callable[[str, int], str] = str.ljust, gap: int = 3
) -> list[Line]:
    """Rows of cells by heading as a table, less its empty columns. `pad` aligns a cell."""
    every = dict.fromkeys(heading for row in rows for heading in row)
    headings = [heading for heading in every if any(row.get(heading) for row in rows)]
    cells = [headings, *([row.get(heading, "") for heading in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    texts = [(" " * gap).join(map(pad, row, widths)).rstrip() for row in cells if row]
    return [Line(text, wraps=False) for text in texts]


def printable_lines(lines: Iterable[Line]) -> list[Line]:
    return [line._replace(text=printable(line.text), label=printable(line.label)) for line in lines]


def plain(line: Line) -> str:
    return (" " * line.indent + "  ".join(filter(None, [line.label, line.text]))).rstrip()


def printable(text: str) -> str:
    """Show control characters, so that a user's text cannot repaint the terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_lines(lines: Iterable[Line], stream: TextIO) -> None:
    if not stream.isatty():
        whole = "".join(f"{plain(line)}\n" for line in lines)
        encoding = stream.encoding or "utf-8"
        stream.write(whole.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(file=stream, highlight=False, soft_wrap=True)
    for line in lines:
        text = Text.assemble((line.label, _STYLES[line.tone]), "  " * bool(line.label), line.text)
        room = max(20, console.width - line.indent - 2)
        for number, part in enumerate(text.wrap(console, room) if line.wraps else [text]):
            part.rstrip()
            console.print(Text(" " * (line.indent + 2 * bool(number))) + part)
