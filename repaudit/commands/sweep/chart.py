"""The chart of a sweep: what was measured against the swept value, and the n that is needed."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from repaudit.commands.sweep.summary import Need
from repaudit.engine.privacy import shown
from repaudit.engine.scoring.means import mean_churn, shown_loss_interval
from repaudit.record.kinds import AuditRecord, SweepRecord
from repaudit.record.parts import Figure
from repaudit.report import charts, churn, phrases
from repaudit.report.charts import ACCENT, GREY, INK, TARGET_LINE, rho_axis
from repaudit.report.document import Chart
from repaudit.studies import cases

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_MOST_TICKS = 6  # Set by eye: the values that can each have a label.
_BOUND: dict[str, Any] = {"linestyle": "-.", "linewidth": 0.7, "markerfacecolor": "white"}

Curves = list[tuple[str, SweepRecord]]


def as_cell(value: object) -> object:
    return value if isinstance(value, int | float | str) else shown(value)


def sweep_chart(result: SweepRecord, curves: Curves, needs: list[Need]) -> Chart | None:
    """It shows what the author's bound bounds. With none, it shows all that the sweep found."""
    if not (curves and result.points):
        return None
    bounded = result.sweep.bounded if result.sweep.bound else None
    if bounded == "n" and any(need.n for need in needs):
        return _needs_chart(result, needs)
    measured = "churn" if churn.is_measured(result) else "rho"
    measured = bounded if bounded in ("rho", "loss") else measured
    name = phrases.rho_name(result, phrases.SYMBOLS) if measured == "rho" else f"Mean {measured}"
    caption = f"{name} against {result.sweep.over}"
    if measured != "rho" or result.points[0].high is not None:
        caption += phrases.with_intervals(result, approximate=measured != "rho")
    if bounded == measured:
        caption += ". A dash-dotted line is the author's own bound"
    chart = Chart(lambda axes: _draw(axes, result, curves, measured), f"{caption}.")
    if bounded or result.sweep.complexity is None:
        return chart
    both = (_needs_chart(result, needs), chart)
    return Chart(partial(_stack, both), " Below: ".join(c.caption for c in both), 2 * chart.height)


def _stack(charts: tuple[Chart, ...], axes: Axes) -> None:
    figure, place = axes.figure, axes.get_subplotspec()
    assert place is not None
    axes.remove()
    grid = place.subgridspec(len(charts), 1)
    for row, chart in enumerate(charts):
        chart.draw(figure.add_subplot(grid[row]))


def _needs_chart(result: SweepRecord, needs: list[Need]) -> Chart:
    by, law = result.sweep.by or "", result.sweep.complexity

    def draw(axes: Axes) -> None:
        places = _places(axes, [need.value for need in needs], logarithmic=True)
        axes.set_yscale("log")
        placed = sorted(zip(places, needs, strict=True), key=lambda each: each[0])
        for is_outside, label, face in ((False, "n needed", INK), (True, "extrapolated", "none")):
            if own := [(x, e.n) for x, e in placed if e.n and e.is_extrapolated == is_outside]:
                axes.plot(*zip(*own, strict=True), "o", color=INK, mfc=face, label=label)
        for x, need in placed:
            if need.interval and need.interval[1]:
                axes.plot([x, x], [need.interval[0], need.interval[1]], "_-", color=INK)
        if law is not None:
            ends = [placed[0][0], placed[-1][0]]
            heights = [math.exp(law.log_scale + law.exponent * math.log(x)) for x in ends]
            axes.plot(ends, heights, color=INK, label=f"fit, exponent {law.exponent:.2f}")
        if own_bounds := [(x, need.bound) for x, need in placed if need.bound]:
            label = f"bound on n: {result.sweep.bound}"
            axes.plot(*zip(*own_bounds, strict=True), "-.", color=ACCENT, label=label)
        _finish(axes, by, "n needed")
        if axes.get_xscale() == "log" and len(places) <= _MOST_TICKS:
            axes.set_xticks(places)

    caption = f"The n that the claim needs against {by}"
    if any(need.interval for need in needs):
        caption += f", with approximate {phrases.percent(result.confidence)} intervals"
    return Chart(draw, f"{caption}.")


def _draw(axes: Axes, result: SweepRecord, curves: Curves, measured: str) -> None:
    section = result.sweep
    places = _places(axes, section.values[: len(result.points)], logarithmic=section.over == "n")
    if section.over == "n" and measured == "rho" and any(p.estimate for p in result.points):
        axes.set_yscale("log")
    has_bound = section.bound is not None and section.bounded == measured
    for (name, curve), style in zip(curves, charts.series_styles(), strict=False):
        mean = mean_churn if measured == "churn" else _mean_loss
        figures = curve.points if measured == "rho" else map(mean, curve.audits)
        label = name or ("estimate" if measured == "rho" else measured)
        line = {} if name or measured != "rho" else {"linestyle": ""}
        _draw_points(axes, places, figures, style | line | {"label": label})
        own = sorted(zip(places, curve.sweep.bounds if has_bound else [], strict=False))
        heights = [min(1.0, y) if measured == "rho" else y for _, y in own]
        axes.plot([x for x, _ in own], heights, **style | _BOUND)
    if has_bound:
        label = f"bound on {phrases.RHO if measured == 'rho' else 'the loss'}: {section.bound}"
        axes.plot([], [], color=GREY, label=label, **_BOUND)
    if measured != "loss":
        (_mark_churn if measured == "churn" else _mark_rho)(axes, result)
    beside = [] if section.by or measured == "loss" else _draw_loss(axes, places, result)
    axis = {"rho": rho_axis(result), "churn": "churn", "loss": f"mean {result.loss_name}"}
    _finish(axes, section.over, axis[measured], *beside)


def _mean_loss(audit: AuditRecord) -> Figure | None:
    return None if audit.loss is None else Figure(audit.loss, *shown_loss_interval(audit) or ())


def _finish(axes: Axes, across: str, up: str, *twins: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            _label_plainly(axis)
    axes.set(xlabel=across, ylabel=up)
    charts.draw_legend(axes, *twins)


def _draw_points(
    axes: Axes, places: list[float], figures: Iterable[Any], style: dict[str, Any]
) -> None:
    """Each figure is a `Point`, or a mean where there is one."""
    known = [(x, each) for x, each in zip(places, figures, strict=False) if each is not None]
    known.sort(key=lambda each: each[0])
    logarithmic, colour = axes.get_yscale() == "log", style["color"]
    seen = [(x, each.estimate or 0.0) for x, each in known if each.estimate or not logarithmic]
    axes.plot([x for x, _ in seen], [y for _, y in seen], **style)
    for x, each in known:
        if logarithmic and not each.estimate:
            # A logarithmic axis has no zero, so such a point is drawn as the most that it could be.
            axes.plot([x], [each.high or 1 / each.pairs], "v", color=colour, markerfacecolor="none")
        elif each.low is not None and each.high is not None:
            axes.plot([x, x], [each.low, each.high], "_-", color=colour)


def _mark_rho(axes: Axes, result: SweepRecord) -> None:
    if axes.get_yscale() == "log" and not all(point.estimate for point in result.points):
        axes.plot([], [], "v", color=INK, markerfacecolor="none", label="none differed")
    _draw_law(axes, result)
    if result.rho is not None:
        axes.axhline(result.rho, label=f"target {phrases.number(result.rho)}", **TARGET_LINE)
    if axes.get_yscale() != "log":
        axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])


def _mark_churn(axes: Axes, result: SweepRecord) -> None:
    if result.churn is not None:
        axes.axhline(result.churn, label=f"limit {phrases.percent(result.churn)}", **TARGET_LINE)
    axes.set_ylim(bottom=0)
    charts.show_percent(axes.yaxis)


def _label_plainly(axis: Axis) -> None:
    """Label a logarithmic axis in plain digits. The default labels need mathtext, which is off."""
    from matplotlib.ticker import LogLocator

    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 40 * low else (1,)))
    axis.set_major_formatter(lambda x, _: f"{x:,g}".replace("e+0", "e").replace("e+", "e"))
    axis.set_minor_formatter("")


def _places(axes: Axes, literals: list[str], *, logarithmic: bool) -> list[float]:
    """The x of each point: its value if all are numbers, and otherwise its place in the list."""
    values = cases.from_literals(literals)
    numbers = [float(v) for v in values if isinstance(v, int | float) and not isinstance(v, bool)]
    if len(numbers) < len(values):
        letters = max(4, 36 // len(values))  # They share the width of a column.
        labels = [charts.fitted(str(as_cell(value)), letters) for value in values]
        axes.set_xticks(range(len(values)), labels)
        return list(range(len(values)))
    if min(numbers) > 0 and (logarithmic or max(numbers) >= 30 * min(numbers)):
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
        axes.plot(sizes, heights, style, color=INK, label=label)


def _draw_loss(axes: Axes, places: list[float], result: SweepRecord) -> list[Axes]:
    points = zip(places, result.points, strict=True)
    known = sorted((x, point.loss) for x, point in points if point.loss is not None)
    if not known:
        return []
    twin, name = axes.twinx(), f"mean {result.loss_name or 'loss'}"
    twin.spines["right"].set_visible(True)
    twin.set_ylabel(name, color=GREY)
    twin.plot(*zip(*known, strict=True), "s:", color=GREY, mfc="none", label=f"{name} (right)")
    # Include zero, or the noise in a steady loss would fill the whole height.
    twin.update_datalim([(known[0][0], 0.0)])
    twin.autoscale_view()
    return [twin]
