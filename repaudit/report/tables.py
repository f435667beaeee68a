"""The rows of several documents as tables that say once what their rows share."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from repaudit.report.document import Document, as_sentences
from repaudit.report.rows import DIFFER

BLANK = "\N{EN DASH}"
_SAID_ONCE = ("Algorithm", "Code", "Claim", "Accuracy")
"""The columns that go to the caption where all their cells are the same. So do parts of a scope."""
_NEEDS_NO_HEADING = ("Scope", "Audit", "Statement", "Bound")
_BRACKETS = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
# Ems of a letter in a book face, to within a tenth. The others are as wide as a digit.
_EMS = dict.fromkeys(" .,:;'[]()ijlftr", 0.36) | dict.fromkeys("%=<>+mwMW", 0.85)


class ShownTable(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    """The first cell of a row names it."""
    caption: str
    """What was audited."""
    notes: str
    """How to read it, and the caveats."""

    def columns(self) -> list[tuple[str, ...]]:
        return list(zip(self.headings, *self.rows, strict=True))

    def left_over(self, row: list[str], kept: list[int]) -> list[str]:
        """The cells after a row's name whose columns do not fit, for a line of their own."""
        return [
            cell if heading in _NEEDS_NO_HEADING else f"{heading}: {cell}"
            for k, (heading, cell) in enumerate(zip(self.headings, row, strict=True))
            if k not in (0, *kept) and cell != BLANK
        ]


Entry = tuple[Document, dict[str, str]]
"""A row, with the document that it is from."""


def entries_by_table(documents: Sequence[Document]) -> list[list[Entry]]:
    alike: dict[tuple[str, ...], list[Entry]] = {}
    for document in documents:
        for row in document.rows:
            alike.setdefault(tuple(row), []).append((document, row))
    return list(alike.values())


def tables_of(documents: Sequence[Document]) -> list[ShownTable]:
    """For a page, which has a lone document's scope and caveats above its tables."""
    tables = [table_of(each, alone=len(documents) > 1) for each in entries_by_table(documents)]
    notes = [each.notes for each in tables]
    return [  # Tables that follow each other share their notes, under the last.
        table._replace(notes="" if own == later else own)
        for table, (own, later) in zip(tables, pairwise([*notes, ""]), strict=True)
    ]


def table_of(entries: Sequence[Entry], *, alone: bool) -> ShownTable:
    """A table that stands `alone` has every scope and caveat of its documents."""
    documents = list({id(document): document for document, _ in entries}.values())
    columns = {heading: [row[heading] for _, row in entries] for heading in entries[0][1]}
    has_scope = not columns.keys().isdisjoint(("Scope", "Audit"))
    shared = {k: columns.pop(k)[0] for k in _SAID_ONCE if len(set(columns.get(k, ()))) == 1}
    if "Scope" in columns:
        shared["Scope"], columns["Scope"] = _shared_parts(columns["Scope"])
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    if all(columns.get("Differ", [""])):  # Each count, such as 3/120, has its pairs.
        del columns["Pairs"]
    name = next((k for k in ("Algorithm", "Scope") if k in columns), None)
    headings = sorted(columns, key=lambda heading: heading != name)
    caption = [f"{heading}: {cell}" for heading, cell in shared.items() if cell]
    notes = list(dict.fromkeys(line for each in documents for line in each.legend.splitlines()))
    notes = [line for line in notes if line != DIFFER or "Differ" in columns]
    if alone:
        notes += _attributed(documents, lambda each: each.caveats)
    if alone and not has_scope:
        caption = (
            _attributed(documents, lambda each: as_sentences(f"{each.outcome}: {each.headline}"))
            + caption
        )
    rows = [[columns[k][place] or BLANK for k in headings] for place in range(len(entries))]
    return ShownTable(headings, rows, " ".join(as_sentences(*caption)), " ".join(notes))


def _attributed(documents: list[Document], texts: Callable[[Document], list[str]]) -> list[str]:
    """Each text once. Those that are not true of every document come last, and say of which."""
    names = [each.label or each.subject or each.headline for each in documents]
    if len(set(names)) < len(names):
        names = [each.label or f"{each.subject} ({each.headline})" for each in documents]
    whose: dict[str, list[str]] = {}
    for name, each in zip(names, documents, strict=True):
        for text in dict.fromkeys(texts(each)):
            whose.setdefault(text, []).append(name)
    groups: dict[str, list[str]] = {"": []}
    for text, own in whose.items():
        groups.setdefault(f"For {', '.join(own)}:" * (own != names), []).append(text)
    return [" ".join([lead, *said]).strip() for lead, said in groups.items() if said]


def _shared_parts(scopes: list[str]) -> tuple[str, list[str]]:
    """What all the scopes say, and what is left of each."""
    split = list(map(_parts, scopes))
    shared = [part for part in split[0] if all(part in own for own in split)]
    return ", ".join(shared), [", ".join(p for p in own if p not in shared) for own in split]


def _parts(scope: str) -> list[str]:
    """Cut at each comma or semicolon that is outside all brackets."""
    parts, start, depth = [], 0, 0
    for found in re.finditer(r"[()\[\]{}]|[,;] ", scope):
        depth += _BRACKETS.get(found[0], 0)
        if depth == 0 and found[0] not in _BRACKETS:
            parts.append(scope[start : found.start()])
            start = found.end()
    return [*parts, scope[start:]]


def ems(text: str) -> float:
    """About how wide it is printed."""
    return sum(
        _EMS.get(char, 0.75 if char.isupper() or not char.isascii() else 0.53) for char in text
    )


def columns_that_fit(widths: Sequence[float], room: float) -> list[int]:
    """Figures come first, from the left. Then the names, unless they are short, and long texts."""

    def turn(k: int) -> int:
        return int(widths[0] > room / 5) if k == 0 else 2 * (widths[k] > room / 3)

    kept: list[int] = []
    for k in sorted(range(len(widths)), key=turn):
        if widths[k] <= room - sum(widths[each] for each in kept):
            kept.append(k)
    return sorted(kept)
