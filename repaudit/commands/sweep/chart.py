"""The chart of a sweep: rho and the loss against the swept value."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import cycle
from typing import TYPE_CHECKING, Any

from repaudit.engine.privacy import shown
from repaudit.engine.scoring.means import mean_churn
from repaudit.record.kinds import SweepRecord
from repaudit.report import churn, phrases
from repaudit.report.charts import ABOVE, GREY, INK, TARGET_LINE, rho_axis
from repaudit.report.document import Chart
from repaudit.studies import cases

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_COLOURS = (INK, "#b35c00", "#1b7f5c", "#8a3f8f", "#4f8fc7", GREY)
_MARKERS = "osD^PX*"

Curves = list[tuple[str, SweepRecord]]


def as_cell(value: object) -> object:
    return value if isinstance(value, int | float | str) else shown(value)


def sweep_chart(result: SweepRecord, curves: Curves) -> Chart | None:
    if not (curves and result.points):
        return None
    intervals = f"{phrases.percent(result.confidence)} intervals{phrases.whose(result)}"
    of_churn = churn.is_measured(result) and result.sweep.bound is None
    shown = "Mean churn" if of_churn else phrases.rho_name(result, phrases.SYMBOLS)
    caption = f"{shown} against {result.sweep.over}"
    if of_churn or result.points[0].high is not None:
        caption += f", with {'approximate ' * of_churn}{intervals}"
    if result.sweep.bound is not None:
        caption += ". A dash-dotted line is the author's own bound"
    return Chart(lambda axes: _draw(axes, result, curves, of_churn), f"{caption}.", height=3.1)


def _draw(axes: Axes, result: SweepRecord, curves: Curves, of_churn: bool) -> None:
    places, estimates = _places(axes, result), [point.estimate for point in result.points]
    if result.sweep.over == "n" and any(estimates) and not of_churn:
        axes.set_yscale("log")
    for (name, curve), colour, marker in zip(curves, cycle(_COLOURS), cycle(_MARKERS)):
        figures = map(mean_churn, curve.audits) if of_churn else curve.points
        label, width = name or ("churn" if of_churn else "estimate"), int(bool(name) or of_churn)
        _draw_points(axes, places, figures, colour, label=label, marker=marker, linewidth=width)
        own = sorted(zip(places, curve.sweep.bounds, strict=False))
        axes.plot([x for x, _ in own], [min(1.0, y) for _, y in own], "-.", color=colour, lw=1)
    (_mark_churn if of_churn else _mark_rho)(axes, result)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            _label_plainly(axis)
    axes.set(xlabel=result.sweep.over, ylabel="churn" if of_churn else rho_axis(result))
    handles = axes.get_legend_handles_labels()[0]
    handles += [] if result.sweep.by else _draw_loss(axes, places, result)
    axes.legend(handles=handles, ncols=3, **ABOVE)


def _draw_points(
    axes: Axes, places: list[float], figures: Iterable[Any], colour: str, **style: Any
) -> None:
    """Each figure is a `Point`, or a mean churn where there is one."""
    known = [(x, each) for x, each in zip(places, figures, strict=False) if each is not None]
    known.sort(key=lambda each: each[0])
    logarithmic = axes.get_yscale() == "log"
    seen = [(x, each.estimate or 0.0) for x, each in known if each.estimate or not logarithmic]
    axes.plot([x for x, _ in seen], [y for _, y in seen], color=colour, markersize=4, **style)
    for x, each in known:
        if logarithmic and not each.estimate:
            # A logarithmic axis has no zero, so such a point is drawn as the most that it could be.
            axes.plot([x], [each.high or 1 / each.pairs], "v", color=colour, markerfacecolor="none")
        elif each.low is not None and each.high is not None:
            axes.plot([x, x], [each.low, each.high], "_-", color=colour, linewidth=1)


def _mark_rho(axes: Axes, result: SweepRecord) -> None:
    if result.sweep.bound is not None:
        axes.plot([], [], "-.", color=GREY, linewidth=1, label=f"bound: {result.sweep.bound}")
    if axes.get_yscale() == "log" and not all(point.estimate for point in result.points):
        axes.plot([], [], "v", color=INK, markerfacecolor="none", label="none differed")
    _draw_law(axes, result)
    if result.rho is not None:
        axes.axhline(result.rho, label=f"target {phrases.number(result.rho)}", **TARGET_LINE)
    if axes.get_yscale() != "log":
        axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])


def _mark_churn(axes: Axes, result: SweepRecord) -> None:
    from matplotlib.ticker import PercentFormatter

    if result.churn is not None:
        axes.axhline(result.churn, label=f"limit {phrases.percent(result.churn)}", **TARGET_LINE)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _label_plainly(axis: Axis) -> None:
    """Label a logarithmic axis in plain digits. The default labels need mathtext, which is off."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axis.set_major_formatter(
        FuncFormatter(lambda x, _: f"{x:,g}".replace("e+0", "e").replace("e+", "e"))
    )
    axis.set_minor_formatter(NullFormatter())


def _places(axes: Axes, result: SweepRecord) -> list[float]:
    """The x of each point: its value if all are numbers, and otherwise its place in the list."""
    values = cases.from_literals(result.sweep.values[: len(result.points)])
    numbers = [float(v) for v in values if isinstance(v, int | float) and not isinstance(v, bool)]
    if len(numbers) < len(values):
        axes.set_xticks(range(len(values)), [str(as_cell(value))[:20] for value in values])
        return list(range(len(values)))
    over_n = result.sweep.over == "n"
    if min(numbers) > 0 and (over_n or max(numbers) >= 30 * min(numbers)):
        axes.set_xscale("log")
    return numbers


def _draw_law(axes: Axes, result: SweepRecord) -> None:
    law, exponent = result.sweep.law, result.exponent
    if law is None or law.log_scale is None or exponent is None:
        return
    ends = [law.fitted[0], law.fitted[-1]]
    spans = [(ends, "-", f"fit, exponent {exponent:.2f}")]
    reach = result.n_needed if result._delta is None else law.n_replicable
    if law.extrapolated and reach is not None:
        spans.append(([ends[reach > ends[1]], reach], ":", "extrapolation"))
    for sizes, style, label in spans:
        heights = [math.exp(law.log_scale + exponent * math.log(n)) for n in sizes]
        axes.plot(sizes, heights, style, color=INK, linewidth=1, label=label)


def _draw_loss(axes: Axes, places: list[float], result: SweepRecord) -> list[Any]:
    points = zip(places, result.points, strict=True)
    known = sorted((x, point.loss) for x, point in points if point.loss is not None)
    if not known:
        return []
    twin, name = axes.twinx(), f"mean {result.loss_name or 'loss'}"
    twin.spines["right"].set_visible(True)
    twin.set_ylabel(name, color=GREY)
    style: dict[str, Any] = {"color": GREY, "markersize": 3.5, "linewidth": 0.8}
    drawn = twin.plot(*zip(*known, strict=True), "s--", label=f"{name} (right)", **style)
    # Include zero, or the noise in a steady loss would fill the whole height.
    twin.update_datalim([(known[0][0], 0.0)])
    twin.autoscale_view()
    return list(drawn)
