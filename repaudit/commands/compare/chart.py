"""The chart of a comparison: each model's churn against its loss."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from repaudit.commands.compare import answers
from repaudit.commands.compare.summary import is_share, loss_name, mean_loss
from repaudit.record.kinds import ComparisonRecord
from repaudit.report import charts, phrases
from repaudit.report.document import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FILLS: dict[str, Any] = {"data": "left", "seed": "none", "both": "full"}


def comparison_chart(record: ComparisonRecord) -> Chart | None:
    if not record.rows:
        return None
    has_losses = all(row.loss is not None for row in record.rows)
    what = f"Each model's {answers.measure(record)}"
    what += f" against its {loss_name(record)}" * has_losses
    level = phrases.percent(record.confidence)
    caption = f"{what}, with approximate {level} intervals{phrases.whose(record)}. Lower is better."
    return Chart(lambda axes: _draw(axes, record, has_losses), caption)


def _draw(axes: Axes, record: ComparisonRecord, has_losses: bool) -> None:
    names, varied = record.comparison.names, record.retraining.vary
    for model, (name, style) in enumerate(zip(names, charts.series_styles(), strict=False)):
        style.update(markersize=5.5, linestyle="")
        if has_losses:  # The space keeps a name such as _old in the legend.
            axes.plot([], [], label=f" {name}", **style)
        height, ends = float(-model), None
        if has_losses and (loss := mean_loss(record, model)):
            height, ends = loss.estimate, [end for end in (loss.low, loss.high) if end is not None]
        for row in (row for row in record.rows if row.name == name):
            fill = _FILLS[row.vary] if len(varied) > 1 else "full"
            axes.plot([row.churn], [height], fillstyle=fill, clip_on=False, zorder=3, **style)
            if row.low is not None and row.high is not None:
                axes.plot(
                    [row.low, row.high], [height] * 2, "|-", color=style["color"], linewidth=0.8
                )
            if ends and row.vary == answers.main_vary(record):
                axes.plot([row.churn] * 2, ends, "_-", color=style["color"], linewidth=0.8)
    if has_losses:
        axes.set_ylabel(str(loss_name(record)))
    else:
        axes.set_yticks([-model for model in range(len(names))], list(map(charts.fitted, names)))
        axes.set_ylim(0.5 - len(names), 0.5)
    for vary in varied if len(varied) > 1 else ():
        axes.plot([], [], "ko", markersize=5.5, fillstyle=_FILLS[vary], label=f"{vary} varied")
    axes.set(xlabel=answers.measure(record), xlim=(0, None))
    if is_share(record):
        charts.show_percent(axes.xaxis)
    charts.draw_legend(axes)
