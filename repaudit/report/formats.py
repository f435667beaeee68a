"""Documents as the bytes of a file, in the format that its ending names."""

from collections.abc import Sequence

from repaudit.report.document import Document
from repaudit.report.figure import as_image
from repaudit.report.latex import as_latex
from repaudit.report.markdown import as_markdown
from repaudit.report.page import as_html
from repaudit.report.seal import sealed
from repaudit.report.sheet import as_csv

_TEXTS = {"html": as_html, "tex": as_latex, "md": as_markdown, "csv": as_csv}
ENDINGS = (*_TEXTS, "svg", "pdf", "png")


def render(documents: Sequence[Document], ending: str) -> bytes:
    report = _TEXTS[ending](documents).encode() if ending in _TEXTS else as_image(documents, ending)
    return sealed(report, ending)
