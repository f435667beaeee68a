"""What a report says, in no format yet.

Each kind of record has a function `document(record)`, which calls `defaults.document_for`. All
strings are plain text, which each format escapes.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from repaudit.record.parts import Finding
from repaudit.report.text import Line, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Value = str | int | float | bool | list[Any] | dict[str, Any] | None


class Chart(NamedTuple):
    draw: Callable[[Axes], None]
    caption: str
    height: float = 1.9
    """In inches, at the width of a column and without the legend."""


@dataclass(frozen=True, kw_only=True)
class Document:
    scope: str
    """All that the answer covers."""
    headline: str
    """The claim and its whole scope."""
    subject: str
    """The algorithm, for a figure, which has no sentence to name it."""
    caveats: list[str]
    """What every page and table says, and the caption that is printed for a figure."""
    sentence: str
    """The result as a paper would state it."""
    paragraphs: list[str]
    steps: list[str]
    """What to do next. They follow the findings, to which they may refer."""
    rows: list[dict[str, str]]
    """Cells by heading. Rows with the same headings share a table, less its empty columns."""
    legend: str
    """How to read the rows. A table's notes have each line once."""
    data: list[dict[str, Value]]
    """The rows for a program, unrounded."""
    findings: list[Finding]
    commands: dict[str, str]
    """How to reproduce it: each command, by what it does."""
    facts: dict[str, str]
    """Seeds, versions and hashes."""
    chart: Chart | None
    lines: list[Line]
    """The report as a terminal shows it. The first line is the answer, which heads a page too."""
    version: str = ""
    """The release of repaudit that wrote the record."""
    label: str = ""

    @property
    def outcome(self) -> str:
        """What opens the answer, and so each title and caption: "certified" or "gate failed"."""
        return self.lines[0].label.lower()


def labelled(document: Document, label: str) -> Document:
    """The document with the author's own name for it. Its sentence still names the code."""
    return replace(
        document,
        label=label,
        subject=f"{label}: {document.subject}" if document.subject else label,
        rows=[row | {"Algorithm": label} for row in document.rows],
        data=[{"label": label, **row} for row in document.data],
    )


def as_sentences(*texts: str | None) -> list[str]:
    """Each text that is not None or empty, with a capital and a full stop."""
    return [f"{text[0].upper()}{text[1:].removesuffix('.')}." for text in texts if text]


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ")
