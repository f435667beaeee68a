"""The figures of one or more records, unrounded, as CSV."""

import csv
import io
from collections.abc import Sequence

from repaudit.report.document import Document, Value, one_line


def as_csv(documents: Sequence[Document]) -> str:
    rows = [
        {**row, "caveats": " ".join(document.caveats)}
        for document in documents
        for row in document.data
    ]
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, headings))
    writer.writerows([_cell(row.get(heading)) for heading in headings] for row in rows)
    return text.getvalue()


def _cell(value: Value) -> Value:
    """A spreadsheet would run text that starts like a formula. An apostrophe keeps it text."""
    if not isinstance(value, str):
        return value
    text = one_line(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
