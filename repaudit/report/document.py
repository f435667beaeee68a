"""What a report says, in no format yet.

The module `report` of each command supplies `document(result)`. All its strings are
plain text, which each format escapes. Write RHO and AT_MOST for the two symbols.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from repaudit.record.parts import Finding, Verdict
from repaudit.record.typed import PaperRecord, ScopedRecord
from repaudit.report.phrases import Notation
from repaudit.report.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RHO = "\N{GREEK SMALL LETTER RHO}"
AT_MOST = "\N{LESS-THAN OR EQUAL TO}"
SYMBOLS = Notation(RHO, AT_MOST)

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
    subject: str = ""
    """The algorithm, for a figure, which has no sentence to name it."""
    caveats: list[str] = field(default_factory=list)
    """What may not be left out of any rendering, not even of a figure or a table."""
    sentence: str
    """The result as a paper would state it."""
    paragraphs: list[str] = field(default_factory=list)
    rows: list[dict[str, str]]
    """Cells by heading. Rows with the same headings share a table, less its empty columns."""
    legend: str = ""
    """How to read the rows. A table's caption has each line once."""
    data: list[dict[str, Value]]
    """The rows for a program, unrounded."""
    findings: list[Finding] = field(default_factory=list)
    commands: dict[str, str] = field(default_factory=dict)
    """How to reproduce it: each command, by what it does."""
    facts: dict[str, str] = field(default_factory=dict)
    """Seeds, versions and hashes."""
    chart: Chart | None = None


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


def facts_of(result: ScopedRecord | PaperRecord, **own: str) -> dict[str, str]:
    """The seed, then a command's `own` facts, then the machine and the hashes."""
    made = result.provenance
    versions = {"repaudit": made.repaudit, **made.packages}
    return {
        "Seed": str(result.seed),
        **own,
        "Machine": f"{made.python} on {made.platform}",
        "Packages": ", ".join(f"{name} {version}" for name, version in versions.items()),
        **{f"SHA-256 of {name}": digest for name, digest in made.files.items()},
        **({"Hash of the functions and large settings": made.code} if made.code else {}),
    }
