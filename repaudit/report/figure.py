"""Charts as SVG, PDF or PNG: legible in grey, with embedded fonts, and the same bytes each time."""

from __future__ import annotations

import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from repaudit.errors import RepauditError
from repaudit.report.document import Chart, Document, one_line

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS = 12  # Already a metre of paper, at three inches or more each.
# In inches. 5.5 is the width of the text in a NeurIPS paper, and the others were set by eye.
_WIDTH, _WIDTH_IN_A_PAGE, _TITLE_LINE, _BESIDE_A_LEGEND = 5.5, 4.8, 0.165, 0.9
_STYLE: dict[str, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "repaudit",
    "text.parse_math": False,
}
_UNDATED: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
    "png": {},
}


def as_image(documents: Sequence[Document], ending: str) -> bytes:
    """One panel for each record, under its verdict and scope, so that it can stand alone."""
    from matplotlib.figure import Figure

    if len(documents) > _MOST_PANELS:
        raise RepauditError(
            f"A figure holds at most {_MOST_PANELS} records. Name fewer, or make a table of them."
        )
    titles = [_title(document) for document in documents]
    heights = [
        _TITLE_LINE * len(title) + 0.12 + (document.chart.height if document.chart else 0)
        for title, document in zip(titles, documents, strict=True)
    ]
    with _chart_style():
        figure = Figure(figsize=(_WIDTH, sum(heights)), layout="constrained")
        panels = figure.subfigures(len(documents), squeeze=False, height_ratios=heights)[:, 0]
        for panel, title, document in zip(panels, titles, documents, strict=True):
            where = {"x": 0.01} if document.chart else {"x": 0.01, "y": 0.9}
            panel.suptitle("\n".join(title), ha="left", fontsize=9, **where)
            if document.chart is not None:
                document.chart.draw(panel.subplots())
        return _saved(figure, ending)


def as_inline_svg(chart: Chart) -> str:
    """The chart alone, as an element of a page, which gives it a caption."""
    from matplotlib.figure import Figure

    with _chart_style():
        figure = Figure(figsize=(_WIDTH_IN_A_PAGE, chart.height), layout="constrained")
        chart.draw(figure.subplots())
        svg = _saved(figure, "svg").decode()
    return re.sub(r' xmlns(:\w+)?="[^"]*"', "", svg[svg.index("<svg") :])


def _title(document: Document) -> list[str]:
    texts = [document.subject, f"{document.verdict.upper()}: {document.headline}"]
    return [line for text in [*texts, *document.caveats] for line in _wrapped(text)]


def _wrapped(text: str) -> list[str]:
    """At most 8 lines. A longer text loses its middle, since its end names the comparison."""
    lines = textwrap.wrap(one_line(text), width=78, break_on_hyphens=False)
    return lines if len(lines) <= 8 else [*lines[:4], "[...]", *lines[-3:]]


@contextmanager
def _chart_style() -> Iterator[None]:
    from matplotlib import style

    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _saved(figure: Figure, ending: str) -> bytes:
    # A legend that is wider than its axes would squeeze them to nothing.
    legends = filter(None, (axes.get_legend() for axes in figure.get_axes()))
    widest = max((each.get_window_extent().width / figure.dpi for each in legends), default=0)
    figure.set_figwidth(max(figure.get_figwidth(), round(widest + _BESIDE_A_LEGEND, 1)))
    content = io.BytesIO()
    figure.savefig(content, format=ending, dpi=300, metadata=_UNDATED[ending])
    return content.getvalue()
