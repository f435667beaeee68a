"""Churn and what changes, in words and as a chart."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import TYPE_CHECKING

from repaudit.engine.scoring.means import mean_churn
from repaudit.record.changes import Changes
from repaudit.record.parts import Figure, Spread
from repaudit.record.result import Result
from repaudit.report import phrases
from repaudit.report.document import Chart
from repaudit.report.figure import BAND, INK, TARGET_LINE
from repaudit.report.resampling import whose

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 30
_SCATTERED = 0.8  # Flips at random would give 0.9.


def what_changes(result: Result, link: str = "") -> str:
    """The things of which churn is a share, then `link`, then what they do."""
    by = f" by over {phrases.number(result.tolerance)}" if result.tolerance else ""
    things, verb = {
        "clusters": ("points", "change cluster"),
        "probabilities": ("rows", "have a probability move"),
        "predictions": ("predictions", "change"),
    }.get(result.compare, ("labels", "change"))
    return f"{things} {link}{verb}{by}"


def ends(figure: Figure) -> str:
    """The interval, unless there is no spread from which to judge it."""
    if figure.low is None or figure.high is None or figure.low == figure.high:
        return ""
    return f"[{phrases.share(figure.low)}, {phrases.share(figure.high)}]"


def columns(figure: Figure) -> dict[str, float | None]:
    """A mean churn for a sheet, which has an interval only where the text has one."""
    low, high = (figure.low, figure.high) if ends(figure) else (None, None)
    return {"churn": figure.estimate, "churn_low": low, "churn_high": high}


def mean(result: Result) -> str | None:
    if (found := mean_churn(result)) is None or result.spread is None:
        return None
    text = f"{phrases.share(found.estimate)} of {what_changes(result)} on retraining"
    if result.spread.pairs < result.pairs:
        text += f", over the first {result.spread.pairs:,} pairs"
    interval = f", approximate {phrases.percent(result.confidence)} interval {ends(found)}"
    return text + interval * bool(ends(found)) + whose(result)


def over_pairs(result: Result) -> str | None:
    if result.spread is None or len(result.spread.tally) < 2:
        return None
    least, median, usual, most = (
        phrases.share(result.spread.quantile(q)) for q in (0, 0.5, 0.9, 1)
    )
    return f"over pairs, from {least} to {most}: half are within {median}, 9 in 10 within {usual}"


def changes(result: Result) -> list[str]:
    found = result.changes
    if found is None:
        return []
    said = []
    if len(found.swaps) == 1:
        said.append(f"every flip is between {' and '.join(found.swaps[0].classes)}")
    elif found.swaps:
        listed = (f"{' and '.join(each.classes)} ({each.share:.0%})" for each in found.swaps)
        said.append(f"flips are between {', '.join(listed)}")
    if found.near_boundary is not None and found.near_boundary > _SCATTERED:
        said.append("flips are not confined to the probe rows near the decision boundary")
    elif found.near_boundary is not None:
        said.append(
            f"9 in 10 flips lie among the {found.near_boundary:.0%} of probe rows nearest the "
            "decision boundary"
        )
    if found.chosen:
        listed = (f"{name} {share:.0%}" for name, share in found.chosen.items())
        said.append(f"how often each is chosen: {', '.join(listed)}")
    return said + _rows(found)


def _rows(found: Changes) -> list[str]:
    if not found.rows:
        return []
    listed = ", ".join(f"{row.place} ({row.flips} of {row.probed})" for row in found.rows)
    said = [f"rows that flip most, of the pairs that probed them: {listed}"]
    for row in found.rows:
        if row.values is not None:
            said.append(f"{row.place}: {', '.join(f'{k} = {v}' for k, v in row.values.items())}")
    return said


def churn_chart(result: Result) -> Chart | None:
    if (spread := result.spread) is None or result._churn is None:
        return None
    caption = f"The churn of each of {phrases.plural(spread.pairs, 'pair')} of runs."
    return Chart(lambda axes: _draw(axes, result, spread), caption)


def _draw(axes: Axes, result: Result, spread: Spread) -> None:
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    values = sorted(spread.tally)
    right = 1.08 * max(values[-1], result.churn or 0) or 0.05
    # Churn is a whole number of rows, so a bar must span a whole number of those steps.
    step = min((b - a for a, b in pairwise(values)), default=right / _MOST_BARS)
    width = step * math.ceil(right / _MOST_BARS / step)
    edges = [k * width - step / 2 for k in range(int(right / width) + 3)]
    counts = [spread.tally[value] for value in values]
    axes.hist(values, edges, weights=counts, color=BAND, edgecolor=INK, linewidth=0.4)
    label = f"mean {phrases.share(spread.value.estimate)}"
    axes.axvline(spread.value.estimate, color=INK, linewidth=1.5, label=label)
    if result.churn is not None:
        axes.axvline(result.churn, label=f"limit {phrases.percent(result.churn)}", **TARGET_LINE)
    axes.set(xlim=(-step / 2, right + width / 2), ylabel="pairs of runs")
    axes.set_xlabel("churn, the share that changes on retraining")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0.1)
