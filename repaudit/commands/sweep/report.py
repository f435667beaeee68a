"""The reports of a sweep: a table, and over n what the points say about more samples."""

from collections.abc import Iterator
from typing import Any

from repaudit.commands.check import report as check
from repaudit.commands.sweep.chart import as_cell, sweep_chart
from repaudit.commands.sweep.churn import shows_churn
from repaudit.commands.sweep.summary import curves_of, varied
from repaudit.record.parts import columns_of
from repaudit.record.result import Result
from repaudit.record.sweep import ChurnLaw, Law, Point
from repaudit.record.typed import AuditRecord, SweepRecord, as_sweep
from repaudit.report import phrases
from repaudit.report.command_lines import check_command, verify_commands
from repaudit.report.document import RHO, SYMBOLS, Document, as_sentences, facts_of
from repaudit.report.phrases import WORDS, Notation
from repaudit.report.resampling import whose
from repaudit.report.text import Line, aligned, finding_lines, lines_for
from repaudit.studies import cases

_NO_LAW = {
    "one-point": "One sample size shows no trend. Give two or more to fit a power law.",
    "all-agree": "No pair differed at any n, so there is no law to fit. Try more --pairs.",
    "saturated": "{rho} is too near 1 at these sizes to fit a power law. Try a larger n; if it "
    "stays there, the output needs rounding, or a looser comparison.",
    "too-fast": "{rho} falls to 0 too fast for these points to give an exponent. Try sizes in "
    "between, or more --pairs.",
    "not-falling": "{rho} is not falling with n, as far as these pairs can tell, so more samples "
    "may not help at all.",
}


def lines(result: Result) -> list[Line]:
    result = as_sweep(result)
    said = [
        phrases.headline(
            result, f"{_measured(result, WORDS)} against {swept(result)}  for {scope(result)}"
        )
    ]
    if result.verdict != "invalid":
        said += _aligned(rows(result))
    said += lines_for(*about_the_laws(result, WORDS), *remarks(result))
    said += finding_lines(result.findings)
    return said + (check.differing_pair(result.audits[-1]) if result.verdict == "invalid" else [])


def _measured(result: SweepRecord, notation: Notation) -> str:
    return "churn" if shows_churn(result) else notation.rho


def swept(result: SweepRecord) -> str:
    counts_groups = result.sweep.over == "n" and phrases.unit(result) == "group"
    return "n groups" if counts_groups else result.sweep.over


def scope(result: SweepRecord) -> str:
    """The scope that all points share."""
    return phrases.scope(result, with_size="n" not in varied(result.sweep))


def _points(result: SweepRecord) -> Iterator[tuple[dict[str, str], Point, AuditRecord]]:
    listed = cases.cases_of(varied(result.sweep))
    return zip(listed, result.points or [], result.audits, strict=False)


def rows(result: SweepRecord) -> list[dict[str, str]]:
    """The cells of each finished point, by heading."""
    found, level = [], phrases.percent(result.confidence)
    leads = shows_churn(result)
    for index, (case, point, audit) in enumerate(_points(result)):
        row = {
            **{name: cases.as_cell(text) for name, text in case.items()},
            **({"churn": check.churn_cell(audit)} if leads else {}),
            "pairs": f"{point.pairs:,}",
            "rho" if leads else "estimate": "none"
            if point.estimate is None
            else phrases.rate(point.estimate),
        }
        if point.low is not None and point.high is not None:
            row[f"{level} interval"] = phrases.bounds(point.low, point.high)
        if result.sweep.bounds:
            row["your bound"] = phrases.rate(result.sweep.bounds[index])
        if point.accuracy is not None:
            row[phrases.miss(audit)] = check.misses_cell(point.accuracy) or "none"
        if name := next((each.loss_name for each in result.audits if each.loss_name), None):
            row[f"mean {name}"] = "none" if point.loss is None else f"{point.loss:.4g}"
        if audit.drawn_mean is not None:
            row["calls" if phrases.interacts(audit) else "points drawn"] = (
                f"{audit.drawn_mean:,.0f}"
            )
        found.append(row)
    return found


def _aligned(table: list[dict[str, str]]) -> list[Line]:
    headings = list(dict.fromkeys(heading for row in table for heading in row))
    cells = [headings, *([row.get(heading, "") for heading in headings] for row in table)]
    return aligned(cells, str.rjust, "   ")


def about_the_laws(result: SweepRecord, notation: Notation) -> list[str]:
    said = []
    for name, curve in curves_of(result) if result.verdict != "invalid" else []:
        if (law := curve.sweep.law) is not None:
            texts = _about_churn(curve, law.churn, notation) if law.churn else []
            # Where nearly all pairs differ, rho has no law, and churn says all there is.
            if not (law.churn and (curve.churn or curve.exponent is None)):
                texts += _about_rho(curve, law, notation)
            texts += _about_accuracy(curve, law, notation)
            said += [f"For {name}: {' '.join(texts)}"] if name else texts
    return said


def _about_churn(result: SweepRecord, law: ChurnLaw, notation: Notation) -> list[str]:
    said = [] if law.exponent is None else [f"Churn goes like n^{law.exponent:.2f}."]
    if result.churn is None:
        return [*said, "Give --churn G to learn about how many samples would bring it down to G."]
    limit, sizes = phrases.percent(result.churn), [audit.n or 0 for audit in result.audits]
    goals = {f"a mean churn of {limit} or less": law.n_mean}
    if result.rho is not None:
        claim = phrases.rho_claim(result, notation)
        goals[f"{claim}, where {notation.rho} is the chance of a churn above {limit}"] = law.n_claim
    for goal, n in goals.items():
        if n is None:
            said.append(f"These points do not show what n would give {goal}.")
        else:
            size = f"n = {n:,} at most" if n == min(sizes) else f"about n = {n:,}"
            said.append(f"It takes {size} for {goal}.")
    if max(law.n_mean or 0, law.n_claim or 0) > max(sizes):
        said.append(f"Past n = {max(sizes):,} that is an extrapolation, and the law may not hold.")
    return said


def _about_accuracy(result: SweepRecord, law: Law, notation: Notation) -> list[str]:
    if result._delta is None:
        return []
    goal = phrases.accuracy_claim(result, notation)
    if law.n_accurate is None:
        return [f"{goal} fails at the largest n tried, so no n is known at which the claim holds."]
    said = [f"The estimates meet {goal} from n = {law.n_accurate:,} on."]
    if result.rho is not None and result.n_needed is not None:
        said.append(f"Both halves hold from about n = {result.n_needed:,}.")
    return said


def _about_rho(result: SweepRecord, law: Law, notation: Notation) -> list[str]:
    if result._delta is not None:
        result = result._with(n_needed=law.n_replicable)
    said = [_NO_LAW[law.trend].format(rho=notation.rho)] if law.trend in _NO_LAW else []
    if result.exponent is not None:
        said.append(_exponent(result, law, notation))
    if not law.fits:
        said.append("The points do not follow one power law, so that exponent is only an average.")
    if law.trend == "falling":
        said.append(_samples_needed(result, law, notation))
    if law.n_enough is not None and result.n_needed is None and result.rho is not None:
        target = phrases.number(result.rho)
        said.append(f"From n = {law.n_enough:,} on, each interval lies at or below {target}.")
    return said


def _exponent(result: Result, law: Law, notation: Notation) -> str:
    verb = "falls like" if law.trend == "falling" and law.fits else "goes like"
    text = f"{notation.rho} {verb} n^{result.exponent:.2f}"
    if law.exponent_low is None or law.exponent_high is None:
        text += ", with no interval, since all points come from the same rows"
    else:
        level = phrases.percent(result.confidence)
        text += f", {level} interval [{law.exponent_low:.2f}, {law.exponent_high:.2f}]"
    text += whose(result)
    if any(point.n not in law.fitted for point in result.points or []):
        text += f", from n = {law.fitted[0]:,} on; below that it is too near 1"
    return f"{text}."


def _samples_needed(result: Result, law: Law, notation: Notation) -> str:
    if result.rho is None:
        return "Give --rho to learn about how many samples would reach it."
    goal = phrases.rho_claim(result, notation)
    if result.n_needed is None:
        return f"These points do not show what n would give {goal}."
    text = f"{goal} needs about n = {result.n_needed:,}"
    if law.n_low is not None:
        text += f" ({law.n_low:,} {'or more' if law.n_high is None else f'to {law.n_high:,}'})"
    if not law.fits:
        text += ", going by the two points on either side"
    if law.extrapolated:
        edge = law.fitted[-1] if result.n_needed > law.fitted[-1] else law.fitted[0]
        text += f". That is an extrapolation past n = {edge:,}, where the law may not hold"
    return f"{text}. To certify the claim, run `repaudit check` at an n well above that."


def remarks(result: SweepRecord, *, in_document: bool = False) -> list[str]:
    said = [result.reason, phrases.out_of_time(result)]
    if result.verdict == "inconclusive" and not result.finished:
        count = cases.count_of(varied(result.sweep))
        done = f"{len(result.points or [])} of {count} are"
        said = [f"{result.reason} {done}. {phrases.HOW_TO_RESUME}"]
    if result.verdict == "invalid":
        said = ["One point is invalid, and its cause may affect the others, so no rho is given."]
    else:
        if not in_document:  # There they are the legend and the caveats.
            said += [check.CHURN * shows_churn(result), phrases.caveat(result)]
        said += [*phrases.table(result, with_meaning=not in_document), phrases.replay(result)]
    return [text for text in said if text]


def document(result: Result) -> Document:
    result = as_sweep(result)
    subject = f"{swept(result)} for {scope(result)}"
    law = about_the_laws(result, SYMBOLS)
    what = f"For {check.subject(result)}, repaudit"
    measured = _measured(result, SYMBOLS)
    opening = f"{what} estimated {measured} against {subject}."
    if result.verdict != "estimated":
        opening = f"{what}'s sweep of {RHO} against {subject}, was {result.verdict}."
    commands = verify_commands(result)
    if result.audits:
        commands["Run its last point"] = check_command(result.audits[-1])
    return Document(
        verdict=result.verdict,
        headline=f"{measured} against {subject}",
        caveats=check.caveats(result),
        sentence=" ".join([opening, *law]),
        paragraphs=as_sentences(*remarks(result, in_document=True)),
        rows=[{"Algorithm": check.subject(result), **row} for row in rows(result)],
        legend=f"Estimates of {measured} against {subject}. Each interval holds for its own row."
        + f"\n{check.CHURN}" * shows_churn(result),
        data=_data(result),
        findings=result.findings,
        commands=commands,
        facts=facts_of(result, Runs=f"{result.runs:,}"),
        chart=sweep_chart(result),
    )


def _data(result: SweepRecord) -> list[dict[str, Any]]:
    section, found = result.sweep, []
    for index, (case, point, audit) in enumerate(_points(result)):
        values = dict(zip(case, map(as_cell, cases.from_literals(case.values())), strict=True))
        law = section.curves[index // len(section.values)] if section.curves else result
        row: dict[str, Any] = check.data(audit) | {
            name: getattr(point, name) for name in cases.FIGURES
        }
        row |= columns_of(point.accuracy)
        row |= {"kind": "sweep", "verdict": result.verdict, "rho": result.rho}
        row |= {"exponent": law.exponent, "n_needed": law.n_needed}
        row |= {"over": section.over, "value": values[section.over]}
        row |= {"by": section.by, "by_value": values[section.by]} if section.by else {}
        found.append(row | ({"bound": section.bounds[index]} if section.bounds else {}))
    return found
