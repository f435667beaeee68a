"""Documents as the bytes of a file, in the format that its ending names."""

import csv
import io
import json
from collections.abc import Sequence

from repaudit.report.citation import as_bibtex
from repaudit.report.document import Document, Value, one_line
from repaudit.report.latex import as_latex
from repaudit.report.markdown import as_markdown
from repaudit.report.page import as_html
from repaudit.report.seal import sealed


def _as_csv(documents: Sequence[Document]) -> str:
    """The figures of the records, unrounded, and an empty column for `sealed`."""
    rows = [
        {**row, "caveats": " ".join(document.caveats)}
        for document in documents
        for row in document.data
    ]
    headings = [*dict.fromkeys(heading for row in rows for heading in row), "file seal"]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, headings))
    writer.writerows([_cell(row.get(heading)) for heading in headings] for row in rows)
    return text.getvalue()


def _cell(value: Value) -> Value:
    """A spreadsheet would run text that starts like a formula. An apostrophe keeps it text."""
    if isinstance(value, list | dict):
        return json.dumps(value)
    if not isinstance(value, str):
        return value
    text = one_line(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


_TEXTS = {"html": as_html, "tex": as_latex, "md": as_markdown, "csv": _as_csv, "bib": as_bibtex}
ENDINGS = (*_TEXTS, "svg", "pdf", "png")


def render(documents: Sequence[Document], ending: str) -> bytes:
    if ending in _TEXTS:
        return sealed(_TEXTS[ending](documents).encode(), ending)
    from repaudit.report.figure import as_image  # A table has no need of matplotlib.

    return sealed(as_image(documents, ending), ending)
