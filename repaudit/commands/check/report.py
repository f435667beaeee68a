"""The report of one audit. Its chart shows the interval narrowing, or the spread of the churn."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from repaudit.record.kinds import AuditRecord
from repaudit.record.parts import Spread
from repaudit.record.result import Result
from repaudit.report import advice, charts, churn, defaults, evidence, phrases, rows
from repaudit.report.charts import BAND, INK, TARGET_LINE, Chance, chance_shown, draw_claim
from repaudit.report.command_lines import check_command, verify_commands
from repaudit.report.defaults import Body, document_for, first_miss
from repaudit.report.document import Chart, Document, as_sentences
from repaudit.report.text import lines_for
from repaudit.review.outcomes import history

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Set by eye: the fewest steps at which a curve looks smooth, and the most bars that stay distinct.
_STEPS, _MOST_BARS = 80, 30
SAME_AUDIT = "Run the same audit"
_METHODS = {
    "sequential": "a sequential test, valid at any stopping time",
    "clopper-pearson": "a fixed number of pairs, with a Clopper-Pearson interval",
    "betting": "a fixed number of pairs, with a betting interval",
    None: "a fixed number of pairs, with no interval",
}


def document(audit: AuditRecord) -> Document:
    body = [
        *lines_for(*as_sentences(churn.mean(audit))),
        churn.over_pairs(audit),
        *counts(audit),
        evidence.global_stability(audit),
        evidence.commonest(audit),
        evidence.loss(audit),
        *churn.changes(audit),
        *evidence.spread(audit),
        evidence.drawn(audit),
        evidence.parting(audit),
    ]
    steps = [*_steps(audit), *advice.if_refuted(audit), *defaults.debugging(audit)]
    return document_for(
        audit, answer=_estimate(audit), body=body, culprit=audit, steps=steps, **parts(audit)
    )


def _estimate(audit: Result) -> str | None:
    if audit.verdict != "estimated" or audit.list_size or audit.estimate is None:
        return None
    said = f"{phrases.claim(audit)}: {phrases.disagreement(audit)}"
    return churn.answer(audit) or f"{said} in {phrases.share(audit.estimate)} of pairs"


def counts(audit: Result) -> Body:
    return lines_for(*as_sentences(evidence.of_rho(audit), evidence.accuracy(audit)))


def parts(audit: AuditRecord) -> dict[str, Any]:
    """The fields of a `Document` in which one audit differs from a study of several."""
    most = "at most " if audit.rule.sequential or audit.out_of_time else ""
    how = "pairs until the time ran out" if audit.out_of_time else _METHODS[audit.method]
    method = f"{how}; {most}{phrases.plural(audit.rule.budget, 'pair')}"
    return {
        "rows": [rows.row(audit)],
        "data": [rows.data(audit)],
        "commands": verify_commands(audit) | {SAME_AUDIT: check_command(audit)},
        "facts": defaults.facts(audit, Method=method)
        | {"Digest of the outputs": audit.evidence.digest},
        "chart": _chart(audit),
    }


def _steps(audit: AuditRecord) -> Body:
    if audit.verdict == "estimated":
        gate = "To fail a build when the churn is too high, use `repaudit compare --limit`."
        return lines_for(gate if audit._churn else "To test a claim, give --rho.")
    if audit.verdict != "certified":
        return [advice.to_settle(audit)]
    if audit.table is not None:
        return lines_for("This covers the one distribution behind this table. Audit others anew.")
    return lines_for(
        "This covers one distribution. To look for a worse one, give `repaudit hunt` a `family` "
        "of distributions, with the same claim and the same settings of the algorithm."
    )


def _chart(audit: AuditRecord) -> Chart | None:
    if (spread := audit.spread) is None or audit._churn is None or first_miss(audit) is not None:
        return interval_chart(audit)
    caption = f"The churn of each of {phrases.plural(spread.pairs, 'pair')} of runs."
    return Chart(lambda axes: _draw_churn(axes, audit, spread), caption)


def interval_chart(audit: AuditRecord) -> Chart | None:
    if audit.estimate is None:
        return None
    chance = chance_shown(audit, audit)
    caption = f"The estimate of {chance.name} as the pairs came in"
    if audit.rule.sequential:
        caption += ", with an interval that holds at every pair at once."
    elif audit.low is not None:
        caption += ". The number of pairs was fixed, so there is an interval only at the end."
    else:
        caption += ". This audit gives no interval."
    return Chart(lambda axes: _draw_interval(axes, audit, chance), caption)


def _draw_interval(axes: Axes, audit: AuditRecord, chance: Chance) -> None:
    name, axis, bound, estimate, low, high, (least, most) = chance
    steps = history(audit, _STEPS, of_accuracy=name == phrases.miss(audit))
    pairs, estimates, lows, highs = zip(*steps, strict=True)
    label = f"{phrases.level(audit)} interval"
    axes.plot(pairs, estimates, color=INK, linewidth=1.3, label="estimate", zorder=3)
    if audit.rule.sequential:
        axes.fill_between(pairs, lows, highs, color=BAND, linewidth=0, label=label)
    ends = None
    if low is not None and high is not None:
        ends = [[max(0, estimate - low)], [max(0, high - estimate)]]
    axes.errorbar(
        *([audit.pairs], [estimate], ends),
        color=INK,
        fmt="o",
        capsize=3,
        clip_on=False,
        zorder=4,
        label=label if ends and not audit.rule.sequential else None,
    )
    if bound is not None:
        draw_claim(axes, name, bound)
    highest = max(least if bound is None else bound, estimate if high is None else high)
    height = min(most - least, 2.5 * (highest - least) or 0.1)
    axes.set(xlim=(0, audit.pairs * 1.02), ylim=(least - 0.015 * height, least + 1.015 * height))
    axes.set(xlabel="pairs of runs", ylabel=axis)
    axes.locator_params("x", nbins=5, integer=True, steps=[1, 2, 5, 10])
    axes.xaxis.set_major_formatter("{x:,.0f}")
    charts.draw_legend(axes)


def _draw_churn(axes: Axes, result: Result, spread: Spread) -> None:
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
    charts.show_percent(axes.xaxis)
    axes.locator_params("y", nbins=5, integer=True, steps=None)
    charts.draw_legend(axes)
