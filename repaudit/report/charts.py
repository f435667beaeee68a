"""What charts share: colours, marks, and the chart of a study's intervals.

A chart is a function that draws on axes, so matplotlib loads only when one is drawn.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from repaudit.record.result import Result
from repaudit.report import phrases, rows
from repaudit.report.document import Chart
from repaudit.report.phrases import AT_MOST, RHO

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, BAND, ACCENT, GREY = "#14375a", "#c3d8ec", "#b3381b", "#6b6b6b"
TARGET_LINE: dict[str, Any] = {"color": ACCENT, "linestyle": (0, (5, 2)), "linewidth": 1.2}
"""The style of the line at a claim, a target or a bound."""
ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.1}
"""The place of a legend, where it hides no data."""
RHO_AXIS = f"{RHO}, the chance of differing"
_LONGEST_LABEL = 40  # About half the width of a figure.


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


def intervals_chart(study: Result, settings: Sequence[Mapping[str, str]]) -> Chart | None:
    """A row for each audit, named by its `settings`."""
    if not (audits := rows.shown_audits(study)):
        return None

    def draw(axes: Axes) -> None:
        for row, audit in enumerate(audits):
            chance = chance_shown(audit, study)
            axes.plot([chance.estimate], [row], "o", color=INK, markersize=4, clip_on=False)
            if chance.low is not None and chance.high is not None:
                axes.plot([chance.low, chance.high], [row, row], "|-", color=INK, linewidth=1)
            if chance.bound is not None:
                axes.plot([chance.bound] * 2, [row - 0.5, row + 0.5], **TARGET_LINE)
        names = [", ".join(map(" = ".join, own.items())) for own in settings[: len(audits)]]
        axes.set_yticks(range(len(audits)), [name[:_LONGEST_LABEL] for name in names])
        axes.set(xlabel=chance.axis, xlim=(chance.span[0], None), ylim=(len(audits) - 0.5, -0.5))

    caption = "Each case's estimate and interval. A dashed line marks the claim."
    return Chart(draw, caption, height=0.7 + 0.22 * len(audits))
