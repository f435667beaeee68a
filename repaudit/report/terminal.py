"""Printing lines: in colour on a terminal, and as plain text into a pipe."""

from collections.abc import Iterable
from typing import TextIO

from repaudit.report.text import Line, Tone, plain

_STYLES: dict[Tone, str] = {
    "plain": "bold",
    "good": "bold green",
    "bad": "bold red",
    "doubt": "bold yellow",
    "aside": "cyan",
}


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
        text = Text(line.text, "dim" if line.tone == "aside" and not line.label else "")
        if line.label:
            text = Text.assemble((line.label, _STYLES[line.tone]), "  ", text)
        room = max(20, console.width - line.indent - 2)
        for number, part in enumerate(text.wrap(console, room) if line.wraps else [text]):
            part.rstrip()
            console.print(Text(" " * (line.indent + 2 * bool(number))) + part)
