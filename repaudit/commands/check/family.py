"""`check --over`: one audit for each listed case, and one verdict for them all."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from msgspec import structs

from repaudit.engine.audit.request import resolved
from repaudit.record.kinds import FamilyRecord
from repaudit.record.parts import Accuracy
from repaudit.record.progress import Progress
from repaudit.record.result import Result
from repaudit.record.sections import Cases, Point
from repaudit.report import advice, churn, defaults, phrases, rows
from repaudit.report.charts import intervals_chart
from repaudit.report.command_lines import check_command, verify_commands
from repaudit.report.document import Document
from repaudit.report.text import lines_for, table_lines
from repaudit.review.reproduce import afresh
from repaudit.studies import cases
from repaudit.studies.conclusion import badness, nearness
from repaudit.studies.options import OpenStudy
from repaudit.studies.series import run_study
from repaudit.studies.study import Part, Rerun, Study

_OF_THE_WORST_CASE = ("estimate", "low", "high", "loss", "method")


def listed(record: FamilyRecord) -> list[dict[str, str]]:
    """The literals of each case."""
    return cases.cases_of(record.cases.over)


def plan(section: Cases) -> list[Part]:
    """Any case can refute the claim, so they share that error. To certify it takes them all."""
    every = cases.cases_of(section.over)
    return [Part(case=case, refute_shares=len(every)) for case in every]


def problems(record: FamilyRecord) -> Iterator[str]:
    over = record.cases.over
    if not cases.are_literals(over) or cases.count_of(over) > cases.MOST_CASES:
        yield "Its cases are not lists of Python literals, or are too many."


def conclude(record: FamilyRecord) -> FamilyRecord:
    """A point for each case, and the figures of the worst."""
    audits, is_open = record.audits, record.verdict == "inconclusive"
    trusted = record.verdict != "invalid"
    ended = list(takewhile(cases.has_ended, audits)) if is_open else audits
    place = max(range(len(ended)), key=lambda k: _gravity(ended[k]), default=None)
    worst = None if place is None else ended[place]
    points = [
        structs.replace(
            cases.point_of(audit, record.cases.over, trusted=trusted),
            verdict=audit.verdict if trusted else "invalid",
        )
        for audit in ended
    ]
    goes_on = not record.finished or (is_open and any(audit.progress for audit in audits))
    shown = _OF_THE_WORST_CASE if trusted and worst is not None else ()
    return record._with(
        points=points,
        cases=structs.replace(record.cases, worst=place),
        parameters=record.parameters | ({} if worst is None else worst.parameters),
        accuracy=_accuracy(record, points),
        audits=audits if goes_on else [audit._with(progress=None) for audit in audits],
        progress=Progress() if goes_on else None,
        **{name: getattr(worst, name) for name in shown},
    )


def _accuracy(record: FamilyRecord, points: list[Point]) -> Accuracy | None:
    """That of the least accurate case, which need not be the worst for rho."""
    found = [point.accuracy for point in points if point.accuracy is not None]
    if not found or record.verdict == "invalid":
        return record.accuracy
    least = max(
        found, key=lambda a: (a.verdict == "refuted", a.verdict == "inconclusive", nearness(a))
    )
    is_settled = least.verdict == "refuted" or len(found) == cases.count_of(record.cases.over)
    return least if is_settled else structs.replace(least, verdict="inconclusive")


def _gravity(audit: Result) -> tuple[bool, bool, bool, float]:
    is_refuted, ratio = badness(audit)
    return audit.verdict == "invalid", is_refuted, audit.verdict == "inconclusive", ratio


def document(result: FamilyRecord) -> Document:
    count = phrases.plural(cases.count_of(result.cases.over), "case")
    scope, audits = f"{count} of {phrases.scope(result)}", rows.shown_audits(result)
    only = "This covers the listed cases only." if result.verdict == "certified" else None
    whole, commands = rows.row(result) | {"Scope": scope}, verify_commands(result)
    steps: defaults.Body = lines_for(only and f"{only} `repaudit hunt` looks for a worse one.")
    worst, case, where, ending = None, None, "", "."
    if (place := result.cases.worst) is not None:
        worst, case = result.audits[place], cases.named(listed(result)[place])
        commands["Audit its worst case alone"] = check_command(worst)
        if audits:
            whole["Scope"] += f"; worst case: {case}"
        figures = f". In the worst case, {case}, {defaults.figures(worst)}."
        ending = " ".join(filter(None, [figures, only, _told(result)]))
        if worst.verdict == result.verdict:
            settle = advice.to_settle(worst) if result.finished else None
            steps = [*steps, settle, *advice.if_refuted(worst), *defaults.debugging(worst)]
        where = " in every listed case" if only else f" at {case}"
    return defaults.document_for(
        result,
        where=where,
        scope=scope,
        body=_body(result, worst, case),
        culprit=worst,
        steps=steps,
        sentence=defaults.sentence(result, scope, ending),
        rows=[whole, *(rows.row(a) | {"Verdict": rows.verdict_cell(result, a)} for a in audits)],
        legend=f"{rows.legend(result)}\nThe row of a whole family has its verdict, all its "
        f"pairs, and its worst figures.\n{phrases.ONE_AT_A_TIME}",
        data=[rows.data(audit) | {"family_verdict": result.verdict} for audit in audits]
        or [rows.data(result)],
        commands=commands,
        chart=intervals_chart(result, listed(result)),
    )


def _body(result: FamilyRecord, worst: Result | None, case: str | None) -> defaults.Body:
    if result.verdict == "invalid":
        return lines_for(case and f"It went wrong at {case}. That may affect the other cases too.")
    if result.verdict == "inconclusive" and worst is not None:
        case = f"{case}. {worst.reason or ''}".strip(" .")
    settings = [{name: cases.as_cell(each[name]) for name in each} for each in listed(result)]
    return [
        *table_lines(rows.point_rows(result, settings), str.rjust),
        *lines_for(case and f"The worst case is {case}."),
        *lines_for(_told(result), phrases.ONE_AT_A_TIME, rows.CHURN * churn.is_measured(result)),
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


def family_in(study: OpenStudy, over: cases.Over) -> FamilyRecord:
    request, previous = study.request, study.record_file.resumed(FamilyRecord)
    if request.max_pairs is None and previous is not None:
        request = replace(request, max_pairs=previous.cases.max_pairs)
    literals = {name: cases.as_literals(values) for name, values in over.items()}
    section = Cases(over=literals, max_pairs=resolved(study.session, request).max_pairs)
    return run_study(STUDY, replace(study, request=request), section, over)


def _fresh(record: FamilyRecord, rerun: Rerun, seed: str) -> Result:
    over = {name: cases.from_literals(texts) for name, texts in record.cases.over.items()}

    def run(study: OpenStudy) -> FamilyRecord:
        request = study.request
        if not record.rule.may_certify:  # An `assert_not_refuted`, which has a level of its own.
            error = record.rule.refute_error * len(record._bounds) * cases.count_of(over)
            request = replace(request, may_certify=False, refute_error=error)
        return family_in(replace(study, request=request), over)

    return afresh(record, rerun, seed, run)


STUDY = Study(
    record=FamilyRecord,
    section="cases",
    plan=plan,
    conclude=conclude,
    document=document,
    noun="case",
    problems=problems,
    fresh=_fresh,
)
