"""The reports of a family: one verdict, a row for each case, and the worst of them."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from repaudit.commands.check import chart as check_chart
from repaudit.commands.check import report as check
from repaudit.commands.check.family.summary import listed
from repaudit.record.result import Result
from repaudit.record.typed import AuditRecord, FamilyRecord, as_family
from repaudit.report import phrases
from repaudit.report.command_lines import check_command, verify_commands
from repaudit.report.document import RHO, Chart, Document, as_sentences, facts_of
from repaudit.report.figure import INK, TARGET_LINE
from repaudit.report.text import Line, aligned, finding_lines, lines_for
from repaudit.studies import cases

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ONLY_THESE = "This covers the listed cases only."


def lines(result: Result) -> list[Line]:
    result = as_family(result)
    worst = _worst(result)
    said = [phrases.headline(result, f"{_claim(result, phrases.claim)}  for {_scope(result)}")]
    if result.verdict != "invalid" and result.points:
        said += aligned(_table(result), str.rjust, "   ")
    said += lines_for(_worst_in_words(result), *_remarks(result), check.audited(result))
    said += finding_lines(result.findings)
    if worst is not None and worst.verdict == result.verdict:
        said += check.differing_pair(worst)
    return said + lines_for(_ONLY_THESE if result.verdict == "certified" else None, tone="aside")


def _worst(result: FamilyRecord) -> AuditRecord | None:
    return None if result.cases.worst is None else result.audits[result.cases.worst]


def _claim(result: FamilyRecord, in_words: Callable[[Result], str]) -> str:
    return in_words(result) + (phrases.halves(result) if result._bounds else " at worst")


def _scope(result: FamilyRecord) -> str:
    count = cases.count_of(result.cases.over)
    return f"{phrases.plural(count, 'case')} of {phrases.scope(result)}"


def _worst_in_words(result: FamilyRecord) -> str | None:
    if result.cases.worst is None:
        return None
    lead = "it went wrong at" if result.verdict == "invalid" else "worst case:"
    return f"{lead} {cases.named(listed(result)[result.cases.worst])}"


def _table(result: FamilyRecord) -> list[list[str]]:
    interval, has_misses = f"{phrases.level(result)} interval", result.accuracy is not None
    has_churn = check.has_churn(result)
    headings = [
        *result.cases.over,
        "verdict",
        *["churn"] * has_churn,
        "pairs",
        "rho" if has_misses or has_churn else "estimate",
        interval,
    ]
    rows = [headings + [phrases.miss(result)] * has_misses]
    for case, point, audit in zip(listed(result), result.points or [], result.audits, strict=False):
        low, high = point.low, point.high
        cells = [*map(cases.as_cell, case.values()), _verdict_cell(result, audit)]
        cells += [check.churn_cell(audit)] * has_churn
        cells += [f"{point.pairs:,}", phrases.rate(point.estimate or 0.0)]
        cells.append("none" if low is None or high is None else phrases.bounds(low, high))
        rows.append(cells + [check.misses_cell(point.accuracy)] * has_misses)
    return rows


def _verdict_cell(result: FamilyRecord, audit: AuditRecord) -> str:
    is_spared = (result.verdict, audit.verdict) == ("refuted", "inconclusive")
    return "left open" if is_spared else audit.verdict


def _remarks(result: FamilyRecord, *, in_document: bool = False) -> list[str | None]:
    if result.verdict == "invalid":
        return ["One case is invalid, and its cause may affect the others, so no rho is given."]
    said, worst = [result.reason, phrases.out_of_time(result)], _worst(result)
    if result.verdict == "inconclusive" and not (result.finished or result.out_of_time):
        said.append(phrases.HOW_TO_RESUME)
    elif result.verdict == "inconclusive" and result.finished and worst is not None:
        said.append(phrases.what_would_settle(worst))
    if not in_document:  # There they are in the sentence, the legend and the caveats.
        said += [_told(result), phrases.ONE_AT_A_TIME, check.CHURN * check.has_churn(result)]
        said += [phrases.caveat(result), phrases.held_out(result), phrases.unclaimed(result)]
        said.append(phrases.checks(result))
    return [*said, *phrases.table(result, with_meaning=not in_document), phrases.replay(result)]


def _told(result: FamilyRecord) -> str | None:
    """That is right for a dimension, but an algorithm that is told the answer needs no data."""
    calls = result.audited.algorithm, result.audited.sample or ""
    told = [
        name
        for name in result.cases.over
        if name != "rho" and all(re.search(rf"\b{re.escape(name)} in ", call) for call in calls)
    ]
    if not told:
        return None
    return f"The algorithm is told the {' and '.join(told)} of each case's distribution."


def document(result: Result) -> Document:
    result = as_family(result)
    worst, commands = _worst(result), verify_commands(result)
    if worst is not None:
        commands["Audit its worst case alone"] = check_command(worst)
    audits = [] if result.verdict == "invalid" else result.audits[: len(result.points or [])]
    whole = check.row(result) | {"Scope": _scope(result)}
    if result.verdict != "invalid" and (named := _worst_in_words(result)):
        whole["Scope"] += f"; {named}"
    return Document(
        verdict=result.verdict,
        headline=f"{_claim(result, check.claim)} for {_scope(result)}",
        subject=check.subject(result),
        caveats=check.caveats(result),
        sentence=_sentence(result),
        paragraphs=as_sentences(*_remarks(result, in_document=True)),
        rows=[whole, *(check.row(a) | {"Verdict": _verdict_cell(result, a)} for a in audits)],
        legend=f"{check.legend(result)}\nA family's first row has its verdict, all its pairs, and "
        f"its worst figures.\n{phrases.ONE_AT_A_TIME}",
        data=[check.data(a) | {"family_verdict": result.verdict} for a in audits]
        or [check.data(result)],
        findings=result.findings,
        commands=commands,
        facts=facts_of(result, Runs=f"{result.runs:,}"),
        chart=_chart(result, audits),
    )


def _sentence(result: FamilyRecord) -> str:
    worst, what = _worst(result), f"{check.subject(result)} on {_scope(result)}"
    if result.verdict == "invalid" or worst is None:
        return f"The audit of {what}, was {result.verdict}, and gives no {RHO}."
    found = check.what_was_found(result, _claim(result, check.claim))
    limits = _ONLY_THESE if result.verdict == "certified" else None, _told(result)
    limit = "".join(f" {each}" for each in limits if each)
    case = cases.named(listed(result)[result.cases.worst or 0])
    figures = f"In the worst case, {case}, {check.evidence(worst)}"
    return f"An audit with repaudit {found} for {what}. {figures}.{limit}"


def _chart(result: FamilyRecord, audits: list[AuditRecord]) -> Chart | None:
    if not audits:
        return None

    def draw(axes: Axes) -> None:
        for row, audit in enumerate(audits):
            half = check_chart.half_shown(audit, like=result)
            axes.plot([half.estimate], [row], "o", color=INK, markersize=4, clip_on=False)
            if half.low is not None and half.high is not None:
                axes.plot([half.low, half.high], [row, row], "|-", color=INK, linewidth=1)
            if half.bound is not None:
                axes.plot([half.bound] * 2, [row - 0.5, row + 0.5], **TARGET_LINE)
        names = [cases.named(case)[:40] for case in listed(result)[: len(audits)]]
        axes.set_yticks(range(len(audits)), names)
        axes.set(xlabel=f"{half.name}, the chance of {half.event}", ylim=(len(audits) - 0.5, -0.5))
        axes.set_xlim(left=0)

    caption = "Each case's estimate and interval. A dashed line marks the claim."
    return Chart(draw, caption, height=0.7 + 0.22 * len(audits))
