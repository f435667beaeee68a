"""Charts as figures one column wide: legible in grey, with embedded fonts, and repeatable."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from string import ascii_lowercase
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from repaudit.errors import RepauditError
from repaudit.report.document import Chart, Document, one_line

_MOST_PANELS = 12  # Already three pages, at two inches or more each.
# In inches. 3.25 is the width of a column in an ICML paper, and the others were set by eye.
_COLUMN, _WITH_A_TITLE, _TITLE_LINE = 3.25, 4.5, 0.135
_LETTERS_TO_THE_INCH = 15
_STYLE: dict[str, Any] = {
    "font.size": 8,
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), 7),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.borderaxespad": 0.1,
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "savefig.dpi": 300,
    "svg.hashsalt": "repaudit",
    "text.parse_math": False,
}
_UNDATED: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
    "png": {},
}


class PaperFigure(Figure):
    """Matplotlib reads the type of font only on saving, so this figure brings its style along."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _chart_style():
            super().savefig(*arguments, **options)

    def _repr_svg_(self) -> str:
        return _saved(self, "svg").decode()


def figure_of(documents: Sequence[Document], *, titled: bool = False) -> Figure:
    """One panel for each record. Without titles, several panels are told apart by their names."""
    if len(documents) > _MOST_PANELS:
        raise RepauditError(
            f"A figure holds at most {_MOST_PANELS} records. Name fewer, or make a table of them."
        )
    panels = []
    for letter, each in zip(ascii_lowercase, documents, strict=False):
        title = [f"({letter}) {each.label or each.subject}"] if len(documents) > 1 else []
        if titled or each.chart is None:
            title = [each.subject, f"{each.outcome.upper()}: {each.headline}"]
        panels.append((title, each.chart))
    return _drawn(panels, _WITH_A_TITLE if titled else _COLUMN)


def as_image(documents: Sequence[Document], ending: str) -> bytes:
    """A paper gives a PDF or an SVG its caption. A PNG is passed round alone, so it has a title."""
    return _saved(figure_of(documents, titled=ending == "png"), ending)


def as_inline_svg(chart: Chart) -> str:
    """The chart alone, as an element of a page, which gives it a caption."""
    svg = _saved(_drawn([([], chart)], _COLUMN), "svg").decode()
    return re.sub(r' xmlns(:\w+)?="[^"]*"', "", svg[svg.index("<svg") :])


def _drawn(panels: Sequence[tuple[list[str], Chart | None]], width: float) -> Figure:
    with _chart_style():
        figure, heights = PaperFigure(figsize=(width, 1), layout="constrained"), []
        grid = figure.add_gridspec(len(panels), 1)
        for row, (texts, chart) in enumerate(panels):
            panel = figure.add_subfigure(grid[row])
            title = [line for text in texts for line in _wrapped(text, width)]
            if title:
                where = {"x": 0.01} if chart else {"x": 0.01, "y": 0.9}
                panel.suptitle("\n".join(title), ha="left", fontsize=8, **where)
            if chart is not None:
                chart.draw(panel.subplots())
            legends = filter(None, (axes.get_legend() for axes in panel.axes))
            above = sum(each.get_window_extent().height for each in legends) / figure.dpi
            heights.append(_TITLE_LINE * len(title) + above + (chart.height if chart else 0.2))
        grid.set_height_ratios(heights)
        figure.set_figheight(sum(heights))
    return figure


def _wrapped(text: str, width: float) -> list[str]:
    """At most 8 lines. A longer text loses its middle, since its end names the comparison."""
    lines = textwrap.wrap(one_line(text), int(width * _LETTERS_TO_THE_INCH), break_on_hyphens=False)
    return lines if len(lines) <= 8 else [*lines[:4], "[...]", *lines[-3:]]


@contextmanager
def _chart_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _saved(figure: Figure, ending: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=ending, metadata=_UNDATED[ending])
    return content.getvalue()
