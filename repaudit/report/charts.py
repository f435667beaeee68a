"""What charts share: one style, the legend, and the chart with a row for each name.

A chart is a function that draws on axes, so matplotlib loads only when one is drawn.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple

from repaudit.record.parts import Figure
from repaudit.record.result import Result
from repaudit.report import phrases, rows
from repaudit.report.document import Chart, one_line
from repaudit.report.phrases import AT_MOST, RHO

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

INK, BAND, ACCENT, GREY = "#14375a", "#c3d8ec", "#b3381b", "#6b6b6b"
TARGET_LINE: dict[str, Any] = {"color": ACCENT, "linestyle": (0, (5, 2)), "linewidth": 1.2}
"""The style of the line at a claim, a target or a bound."""
RHO_AXIS = f"{RHO}, the chance of differing"
_COLOURS = (INK, "#b35c00", "#1b7f5c", "#8a3f8f", "#4f8fc7", GREY)
_LINES = ("-", (0, (3, 1)), (0, (1, 1)), (0, (7, 1)), (0, (3, 1, 1, 1, 1, 1)))
# Letters to a line, at the width of a column: of a row's name, each axis's label, and a legend.
_ROW_NAME, _ALONG_X, _ALONG_Y, _IN_A_LEGEND = 20, 44, 29, 32
_MARGINS = 0.2  # Inches, on both sides of a figure together.


class Chance(NamedTuple):
    """What a chart shows: rho, the chance of a miss, or the mean loss."""

    name: str
    axis: str
    bound: float | None
    estimate: float
    low: float | None
    high: float | None
    span: tuple[float, float] = (0.0, 1.0)
    """The values that it can take."""


def chance_shown(audit: Result, whole: Result) -> Chance:
    """Rho, unless accuracy is the only claim of the `whole` record or the one that failed."""
    found, claim = audit.accuracy, whole.accuracy
    if found and claim and claim._bound and (whole.rho is None or claim.verdict == "refuted"):
        name, figures = phrases.miss(audit), (found.estimate or 0.0, found.low, found.high)
        axis = name if found.within else f"{name}, the chance of a miss"
        return Chance(name, axis, found._limit, *figures, span=found._span)
    name = phrases.rho_name(audit, phrases.SYMBOLS)
    return Chance(name, rho_axis(audit), audit.rho, audit.estimate or 0.0, audit.low, audit.high)


def rho_axis(result: Result) -> str:
    return RHO_AXIS if result.list_size is None else phrases.rho_name(result)


def draw_claim(axes: Axes, name: str, bound: float) -> None:
    axes.axhline(bound, label=f"claim {name} {AT_MOST} {phrases.number(bound)}", **TARGET_LINE)


def series_styles() -> Iterator[dict[str, Any]]:
    """Each differs from the others in its marker and its line too, for a paper printed in grey."""
    for colour, marker, line in zip(cycle(_COLOURS), cycle("osD^PX*"), cycle(_LINES)):
        yield {"color": colour, "marker": marker, "linestyle": line}


def fitted(name: str, letters: int = _ROW_NAME) -> str:
    """A user's name in lines of so many letters. One too long for three loses its middle."""
    lines = textwrap.wrap(one_line(name), letters)
    return "\n".join(lines if len(lines) <= 3 else [lines[0], "...", lines[-1]])


def draw_legend(axes: Axes, *twins: Axes) -> None:
    """Above the axes, in as many columns as fit beside their labels, which it wraps first."""
    handles, names = [], []
    for each in (axes, *twins):
        each.xaxis.label.set_text(fitted(each.get_xlabel(), _ALONG_X))
        each.yaxis.label.set_text(fitted(each.get_ylabel(), _ALONG_Y))
        own_handles, own_names = each.get_legend_handles_labels()
        handles += own_handles
        names += [fitted(name.lstrip(), _IN_A_LEGEND) for name in own_names]
    beside = axes.yaxis.get_tightbbox()
    room = axes.figure.bbox.width - _MARGINS * axes.figure.dpi - (beside.width if beside else 0)
    for columns in range(min(3, len(names)), 0, -1):
        legend = axes.legend(handles, names, ncols=columns, loc="lower left", bbox_to_anchor=(0, 1))
        if legend.get_window_extent().width <= room:
            break


def rows_chart(
    entries: Sequence[tuple[str, Figure | str, float | None]],
    caption: str,
    axis: str,
    *,
    key: str = "",
    least: float = 0.0,
    in_percent: bool = False,
) -> Chart:
    """For each name, its figure or the reason why it has none, and a dashed line at its bound.

    `key` names that line in a legend.
    """
    names = [fitted(name) for name, _, _ in entries]

    def draw(axes: Axes) -> None:
        for row, (_, found, bound) in enumerate(entries):
            if isinstance(found, str):
                axes.text(least, row, f" {found}", va="center", fontsize=7, style="italic")
            else:
                axes.plot([found.estimate], [row], "o", color=INK, clip_on=False)
                if found.low is not None and found.high is not None:
                    axes.plot([found.low, found.high], [row, row], "|-", color=INK)
            if bound is not None:
                axes.plot([bound] * 2, [row - 0.5, row + 0.5], **TARGET_LINE)
        axes.set_yticks(range(len(names)), names)
        axes.grid(axis="y", color="0.85", linewidth=0.4)
        axes.update_datalim([(least, 0)])
        axes.set(xlabel=axis, xlim=(least, None), ylim=(len(names) - 0.5, -0.5))
        axes.locator_params("x", nbins=4)
        if in_percent:
            show_percent(axes.xaxis)
        if key and any(bound is not None for _, _, bound in entries):
            axes.plot([], [], label=key, **TARGET_LINE)
        draw_legend(axes)

    lines = max(name.count("\n") + 1 for name in names)
    return Chart(draw, caption, height=0.55 + (0.04 + 0.11 * lines) * len(names))


def show_percent(axis: Axis) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:.6g}%")


def intervals_chart(study: Result, settings: Sequence[Mapping[str, str]]) -> Chart | None:
    """A row for each audit, named by its `settings`."""
    if not (chances := [chance_shown(audit, study) for audit in rows.shown_audits(study)]):
        return None
    entries = [
        (", ".join(map(" = ".join, own.items())), Figure(c.estimate, c.low, c.high), c.bound)
        for own, c in zip(settings, chances, strict=False)
    ]
    caption = "Each case's estimate and interval. A dashed line marks the claim."
    return rows_chart(entries, caption, chances[0].axis, key="claim", least=chances[0].span[0])
