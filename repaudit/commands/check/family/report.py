"""The report of a family: one verdict, a row for each case, and the worst of them."""

import re
from functools import partial

from repaudit.commands.check.family.summary import listed
from repaudit.record.kinds import FamilyRecord
from repaudit.report import churn, defaults, phrases, rows
from repaudit.report.charts import intervals_chart
from repaudit.report.command_lines import check_command, verify_commands
from repaudit.report.document import Document
from repaudit.report.phrases import SYMBOLS, Notation
from repaudit.report.text import lines_for, table_lines
from repaudit.studies import cases


def document(result: FamilyRecord) -> Document:
    count = phrases.plural(cases.count_of(result.cases.over), "case")
    scope, audits = f"{count} of {phrases.scope(result)}", rows.shown_audits(result)
    only = "This covers the listed cases only." if result.verdict == "certified" else None
    whole, commands = rows.row(result) | {"Scope": scope}, verify_commands(result)
    advice, ending = lines_for(only, tone="aside"), "."
    if (place := result.cases.worst) is not None:
        worst, case = result.audits[place], cases.named(listed(result)[place])
        commands["Audit its worst case alone"] = check_command(worst)
        if audits:
            whole["Scope"] += f"; worst case: {case}"
        figures = f". In the worst case, {case}, {defaults.evidence(worst)}."
        ending = " ".join(filter(None, [figures, only, _told(result)]))
        if worst.verdict == result.verdict:
            advice = defaults.pair_to_debug(worst) + advice
    return defaults.document_for(
        result,
        claim=partial(_claim, result),
        scope=f"for {scope}",
        body=[*_body(result), *defaults.audited(result)],
        advice=advice,
        sentence=defaults.sentence(result, _claim(result, SYMBOLS), scope, ending),
        rows=[whole, *(rows.row(a) | {"Verdict": rows.verdict_cell(result, a)} for a in audits)],
        legend=f"{rows.legend(result)}\nA family's first row has its verdict, all its pairs, and "
        f"its worst figures.\n{phrases.ONE_AT_A_TIME}",
        data=[rows.data(audit) | {"family_verdict": result.verdict} for audit in audits]
        or [rows.data(result)],
        commands=commands,
        chart=intervals_chart(result, listed(result)),
    )


def _claim(result: FamilyRecord, notation: Notation) -> str:
    suffix = phrases.halves(result) if result._bounds else " at worst"
    return phrases.claim(result, notation) + suffix


def _body(result: FamilyRecord) -> defaults.Body:
    place, state = result.cases.worst, defaults.state(result, "case")
    case = None if place is None else cases.named(listed(result)[place])
    if result.verdict == "invalid":
        return [*lines_for(case and f"it went wrong at {case}"), *state]
    if result.verdict == "inconclusive" and result.finished and place is not None:
        state.append(phrases.what_would_settle(result.audits[place]))
    settings = [{name: cases.as_cell(each[name]) for name in each} for each in listed(result)]
    return [
        *table_lines(rows.point_rows(result, settings), str.rjust),
        *lines_for(case and f"worst case: {case}"),
        *state,
        *lines_for(_told(result), phrases.ONE_AT_A_TIME, rows.CHURN * churn.is_measured(result)),
        *defaults.limits(result),
        *defaults.conduct(result),
    ]


def _told(result: FamilyRecord) -> str | None:
    """Names the varied settings that go to both `sample` and the algorithm.

    That is harmless for a dimension, but an algorithm that is given the answer needs no data.
    """
    calls = result.audited.algorithm, result.audited.sample or ""
    told = [
        name
        for name in result.cases.over
        if name != "rho" and all(re.search(rf"\b{re.escape(name)} in ", call) for call in calls)
    ]
    if not told:
        return None
    return f"The algorithm is told the {' and '.join(told)} of each case's distribution."
