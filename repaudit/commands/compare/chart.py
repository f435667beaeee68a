"""The chart of a comparison: each model's churn against its loss."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING, Any

from repaudit.commands.compare import answers
from repaudit.commands.compare.summary import is_share, loss_name, mean_loss
from repaudit.record.kinds import ComparisonRecord
from repaudit.report import phrases
from repaudit.report.charts import ABOVE, ACCENT, GREY, INK
from repaudit.report.document import Chart, one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS, _COLOURS = "osD^vP", (INK, ACCENT, "#2e7d4f", "#7a4fa3", GREY)
_FILLS: dict[str, Any] = {"data": "left", "seed": "none", "both": "full"}
_LONGEST_NAME = 22  # Two such names fit side by side in the legend.


def comparison_chart(record: ComparisonRecord) -> Chart | None:
    if not record.rows:
        return None
    has_losses = all(row.loss is not None for row in record.rows)
    what = f"Each model's {answers.measure(record)}"
    what += f" against its {loss_name(record)}" * has_losses
    level = phrases.percent(record.confidence)
    caption = f"{what}, with approximate {level} intervals{phrases.whose(record)}. Lower is better."
    return Chart(lambda axes: _draw(axes, record, has_losses), caption, height=3.3)


def _draw(axes: Axes, record: ComparisonRecord, has_losses: bool) -> None:
    from matplotlib.lines import Line2D
    from matplotlib.ticker import PercentFormatter

    names, keys = record.comparison.names, []
    labels = [one_line(name)[-_LONGEST_NAME:] for name in names]
    varied = record.retraining.vary
    for model, (name, marker, colour) in enumerate(zip(names, cycle(_MARKERS), cycle(_COLOURS))):
        style: dict[str, Any] = {"marker": marker, "color": colour, "markersize": 6, "linewidth": 0}
        keys.append(Line2D([], [], **style))
        height, ends = float(-model), None
        if has_losses and (loss := mean_loss(record, model)):
            height, ends = loss.estimate, [end for end in (loss.low, loss.high) if end is not None]
        for row in (row for row in record.rows if row.name == name):
            fill = _FILLS[row.vary] if len(varied) > 1 else "full"
            axes.plot([row.churn], [height], fillstyle=fill, clip_on=False, zorder=3, **style)
            if row.low is not None and row.high is not None:
                axes.plot([row.low, row.high], [height] * 2, "|-", color=colour, linewidth=0.8)
            if ends and row.vary == answers.main_vary(record):
                axes.plot([row.churn] * 2, ends, "_-", color=colour, linewidth=0.8)
    if has_losses:
        axes.set_ylabel(str(loss_name(record)))
    else:
        axes.set_yticks([-model for model in range(len(names))], labels)
        axes.set_ylim(0.5 - len(names), 0.5)
    for vary in varied if len(varied) > 1 else ():
        keys.append(Line2D([], [], marker="o", color="k", linewidth=0, fillstyle=_FILLS[vary]))
        labels.append(f"{vary} varied")
    axes.set(xlabel=answers.measure(record), xlim=(0, None))
    if is_share(record):
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(keys, labels, ncols=2, **ABOVE)
