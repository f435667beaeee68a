"""One HTML page that needs no other file, no network and no script."""

import functools
from collections.abc import Sequence

import jinja2
from markupsafe import Markup

from repaudit.report.document import Chart, Document
from repaudit.report.tables import ShownTable, columns_that_fit, ems, tables_of
from repaudit.report.text import printable

# In ems of a table's type: the page, less a sixth since a screen's face is wide; a cell's padding;
# and the room in which a name wraps.
_ROOM, _PADDING, _NAME = 50, 1, 9


def as_html(documents: Sequence[Document]) -> str:
    return fill("page.html", documents=documents, tables=tables_of(documents))


def fill(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def _kept(table: ShownTable) -> list[int]:
    """The columns that fit the page. A heading wraps, and so does a row's name."""
    widths = [max(map(ems, [*name.split(), *cells])) for name, *cells in table.columns()]
    return columns_that_fit([_PADDING + w for w in (min(widths[0], _NAME), *widths[1:])], _ROOM)


def _svg(chart: Chart) -> Markup:
    from repaudit.report.figure import as_inline_svg  # Only a chart needs matplotlib.

    return Markup(as_inline_svg(chart))


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("repaudit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_printable,
    )
    environment.filters.update(svg=_svg, kept=_kept)
    return environment
