"""Documents as the bytes of a file, in the format that its ending names."""

import csv
import io
import json
import re
from collections.abc import Sequence

from repaudit.report.document import Document, Value, one_line
from repaudit.report.latex import as_latex
from repaudit.report.markdown import as_markdown
from repaudit.report.page import as_html
from repaudit.report.seal import sealed
from repaudit.version import __version__

# A test holds CITATION.cff to the same words.
_CITATION = """@misc{%s,
  author = {{The repaudit project}},
  title = {{repaudit}: Audit claims of replicability in learning algorithms},
  howpublished = {Software, version %s},
}
"""


def _as_bibtex(documents: Sequence[Document]) -> str:
    """An entry for each release that wrote a record, or with no record for this release."""
    # A record may hold any text as its version, and BibTeX has no way to escape a brace.
    named = (re.sub(r"[^A-Za-z0-9.+!-]", "-", each.version) for each in documents)
    versions = list(dict.fromkeys(named)) or [__version__]
    keys = [f"repaudit-{each}" for each in versions] if len(versions) > 1 else ["repaudit"]
    return "\n".join(_CITATION % each for each in zip(keys, versions, strict=True))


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


_TEXTS = {"html": as_html, "tex": as_latex, "md": as_markdown, "csv": _as_csv, "bib": _as_bibtex}
ENDINGS = (*_TEXTS, "svg", "pdf", "png")


def render(documents: Sequence[Document], ending: str) -> bytes:
    if ending in _TEXTS:
        return sealed(_TEXTS[ending](documents).encode(), ending)
    from repaudit.report.figure import as_image  # A table has no need of matplotlib.

    return sealed(as_image(documents, ending), ending)
