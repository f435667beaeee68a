"""What a report says, in no format yet.

Each kind of record has a function `document(record)`, which calls `defaults.document_for`. All
strings are plain text, which each format escapes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from repaudit.record.parts import Finding, Verdict
from repaudit.report.text import Line, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Value = str | int | float | bool | None


class Chart(NamedTuple):
    draw: Callable[[Axes], None]
    caption: str
    height: float = 2.7
    """In inches."""


@dataclass(frozen=True, kw_only=True)
class Document:
    verdict: Verdict
    headline: str
    """The claim and its whole scope."""
    subject: str
    """The algorithm, for a figure, which has no sentence to name it."""
    caveats: list[str]
    """What may not be left out of any rendering, not even of a figure or a table."""
    sentence: str
    """The result as a paper would state it."""
    paragraphs: list[str]
    rows: list[dict[str, str]]
    """Cells by heading. Rows with the same headings share a table, less its empty columns."""
    legend: str
    """How to read the rows. A table's caption has each line once."""
    data: list[dict[str, Value]]
    """The rows for a program, unrounded."""
    findings: list[Finding]
    commands: dict[str, str]
    """How to reproduce it: each command, by what it does."""
    facts: dict[str, str]
    """Seeds, versions and hashes."""
    chart: Chart | None
    lines: list[Line]
    """The report as a terminal shows it."""


def labelled(document: Document, label: str) -> Document:
    """The document with the author's own name for it. Its sentence still names the code."""
    return replace(
        document,
        subject=f"{label}: {document.subject}" if document.subject else label,
        rows=[row | {"Algorithm": label} for row in document.rows],
        data=[{"label": label, **row} for row in document.data],
    )


class ShownTable(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    caption: str


def tables_of(documents: Sequence[Document], *, stand_alone: bool = False) -> list[ShownTable]:
    """One table for each set of headings. A lone document has its caveats above its table."""
    with_caveats = stand_alone or len(documents) > 1
    rows: dict[tuple[str, ...], list[list[str]]] = {}
    captions: dict[tuple[str, ...], dict[str, None]] = {}
    for document in documents:
        for row in document.rows:
            rows.setdefault(tuple(row), []).append(list(row.values()))
            notes = [*document.legend.splitlines(), *document.caveats * with_caveats]
            captions.setdefault(tuple(row), {}).update(dict.fromkeys(filter(None, notes)))
    texts = [" ".join(notes) for notes in captions.values()]
    if not stand_alone:  # Tables that follow each other share a caption, under the last.
        texts = ["" if text == later else text for text, later in pairwise([*texts, ""])]
    return [_table(key, rows[key], text) for key, text in zip(rows, texts, strict=True)]


def _table(headings: Sequence[str], rows: list[list[str]], caption: str) -> ShownTable:
    kept = [k for k in range(len(headings)) if any(row[k] for row in rows)]
    cells = [[row[k] or "none" for k in kept] for row in rows]
    return ShownTable([headings[k] for k in kept], cells, caption)


def as_sentences(*texts: str | None) -> list[str]:
    """Each text that is not None or empty, with a capital and a full stop."""
    return [f"{text[0].upper()}{text[1:].removesuffix('.')}." for text in texts if text]


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ")
