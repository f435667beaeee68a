"""The chart of a sweep: rho and the loss against the swept value."""

from __future__ import annotations

import math
from itertools import cycle
from typing import TYPE_CHECKING, Any

from repaudit.commands.sweep.summary import swept_values
from repaudit.engine.privacy import shown
from repaudit.engine.scoring.means import mean_churn
from repaudit.record.kinds import SweepRecord
from repaudit.record.result import Result
from repaudit.report import churn, phrases
from repaudit.report.charts import ABOVE, GREY, INK, RHO_AXIS, TARGET_LINE
from repaudit.report.document import Chart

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
    if churn.is_measured(result) and result.sweep.bound is None:
        caption = f"Mean churn against {result.sweep.over}, with approximate {intervals}."
        return Chart(lambda axes: _draw_churn(axes, result, curves), caption, height=3.1)
    caption = f"{phrases.RHO} against {result.sweep.over}"
    if result.points[0].high is not None:
        caption += f", with {intervals}"
    if result.sweep.bound is not None:
        caption += ". A dash-dotted line is the author's own bound"
    return Chart(lambda axes: _draw(axes, result, curves), f"{caption}.", height=3.1)


def _draw(axes: Axes, result: SweepRecord, curves: Curves) -> None:
    points, places = result.points or [], _places(axes, result)
    logarithmic = result.sweep.over == "n" and any(point.estimate for point in points)
    for (name, curve), colour, marker in zip(curves, cycle(_COLOURS), cycle(_MARKERS)):
        _draw_points(axes, places, curve, logarithmic, label=name, color=colour, marker=marker)
        own = sorted(zip(places, curve.sweep.bounds, strict=False))
        axes.plot([x for x, _ in own], [min(1.0, y) for _, y in own], "-.", color=colour, lw=1)
    if result.sweep.bound is not None:
        axes.plot([], [], "-.", color=GREY, linewidth=1, label=f"bound: {result.sweep.bound}")
    if logarithmic and not all(point.estimate for point in points):
        axes.plot([], [], "v", color=INK, markerfacecolor="none", label="none differed")
    _draw_law(axes, result)
    if result.rho is not None:
        label = f"target {phrases.number(result.rho)}"
        axes.axhline(result.rho, label=label, **TARGET_LINE)
    if logarithmic:
        axes.set_yscale("log")
        _label_plainly(axes.yaxis)
    else:
        axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])
    _finish(axes, places, result, RHO_AXIS)


def _draw_churn(axes: Axes, result: SweepRecord, curves: Curves) -> None:
    from matplotlib.ticker import PercentFormatter

    places = _places(axes, result)
    for (name, curve), colour, marker in zip(curves, cycle(_COLOURS), cycle(_MARKERS)):
        means = zip(places, map(mean_churn, curve.audits), strict=False)
        known = sorted(((x, mean) for x, mean in means if mean), key=lambda each: each[0])
        style: dict[str, Any] = {"color": colour, "linewidth": 1, "markersize": 4}
        heights = [mean.estimate for _, mean in known]
        axes.plot([x for x, _ in known], heights, marker=marker, label=name or "churn", **style)
        for x, mean in known:
            if mean.low is not None and mean.high is not None:
                axes.plot([x, x], [mean.low, mean.high], "_-", **style)
    if result.churn is not None:
        axes.axhline(result.churn, label=f"limit {phrases.percent(result.churn)}", **TARGET_LINE)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _finish(axes, places, result, "churn")


def _finish(axes: Axes, places: list[float], result: SweepRecord, measured: str) -> None:
    if axes.get_xscale() == "log":
        _label_plainly(axes.xaxis)
    axes.set(xlabel=result.sweep.over, ylabel=measured)
    handles = axes.get_legend_handles_labels()[0]
    handles += [] if result.sweep.by else _draw_loss(axes, places, result)
    axes.legend(handles=handles, ncols=3, **ABOVE)


def _draw_points(
    axes: Axes, places: list[float], curve: Result, logarithmic: bool, label: str, **style: Any
) -> None:
    """A curve with a label is one of several, and its points are joined."""
    points = sorted(zip(places, curve.points or [], strict=False), key=lambda each: each[0])
    seen = [(x, point.estimate or 0.0) for x, point in points if point.estimate or not logarithmic]
    style |= {"markersize": 4, "linewidth": 1 if label else 0}
    axes.plot([x for x, _ in seen], [y for _, y in seen], label=label or "estimate", **style)
    for x, point in points:
        if logarithmic and not point.estimate:
            # A logarithmic axis has no zero, so such a point is drawn as the most that it could be.
            top = point.high or 1 / point.pairs
            axes.plot([x], [top], "v", color=style["color"], markerfacecolor="none")
        elif point.low is not None and point.high is not None:
            axes.plot([x, x], [point.low, point.high], "_-", color=style["color"], linewidth=1)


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
    values = swept_values(result)[: len(result.points or [])]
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


def _draw_loss(axes: Axes, places: list[float], result: Result) -> list[Any]:
    points = zip(places, result.points or [], strict=True)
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
