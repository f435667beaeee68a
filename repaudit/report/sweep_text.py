"""The report of a sweep: a table, and over n what the points say about more samples."""

import ast

from repaudit.engine.privacy import shown
from repaudit.record.result import Result
from repaudit.record.sweep import Law
from repaudit.report import phrases
from repaudit.report.check_text import differing_pair, finding_lines
from repaudit.report.text import Line

_NO_LAW = {
    "one-point": "One sample size shows no trend. Give two or more to fit a power law.",
    "all-agree": "No pair differed at any n, so there is no law to fit. Try more --pairs.",
    "saturated": "rho is too near 1 at these sizes to fit a power law. Try a larger n; if it "
    "stays there, the output needs rounding, or a looser comparison.",
    "too-fast": "rho falls to 0 too fast for these points to give an exponent. Try sizes in "
    "between, or more --pairs.",
    "not-falling": "rho is not falling with n, as far as these pairs can tell, so more samples "
    "may not help at all.",
}


def lines(result: Result) -> list[Line]:
    label, tone = result.verdict.upper(), phrases.TONES[result.verdict]
    said = [Line(f"rho against {subject(result)}", label, tone, indent=0)]
    if result.verdict != "invalid":
        said += _aligned(rows(result))
    said += [Line(text) for text in (*about_the_law(result), *remarks(result))]
    said += finding_lines(result.findings)
    return said + (differing_pair(result.audits[-1]) if result.verdict == "invalid" else [])


def subject(result: Result) -> str:
    """What was swept, and the scope that all points share."""
    assert result.sweep is not None
    scope = phrases.scope(result)
    if result.sweep.over == "n":
        scope = scope.replace(f", {phrases.size(result)}", "", 1)
    groups = " groups" if result.sweep.over == "n" and phrases.unit(result) == "group" else ""
    return f"{result.sweep.over}{groups}  for {scope}"


def values(result: Result) -> list[object]:
    assert result.sweep is not None
    return [ast.literal_eval(text) for text in result.sweep.values]


def rows(result: Result) -> list[dict[str, str]]:
    """The cells of each finished point, by heading."""
    assert result.sweep is not None
    found, level = [], phrases.percent(result.confidence)
    for value, point, audit in zip(
        values(result), result.points or [], result.audits, strict=False
    ):
        row = {
            result.sweep.over: f"{value:,}" if type(value) is int else shown(value),
            "pairs": f"{point.pairs:,}",
            "estimate": "none" if point.estimate is None else phrases.rate(point.estimate),
        }
        if audit.monte_carlo_error is not None and point.estimate is not None:
            row["Monte Carlo error"] = phrases.rate(audit.monte_carlo_error)
        elif point.low is not None and point.high is not None:
            row[f"{level} interval"] = phrases.bounds(point.low, point.high)
        if any(each.loss_name for each in result.audits):
            name = next(each.loss_name for each in result.audits if each.loss_name)
            row[f"mean {name}"] = "none" if point.loss is None else f"{point.loss:.4g}"
        if audit.drawn_mean is not None:
            row["points drawn"] = f"{audit.drawn_mean:,.0f}"
        found.append(row)
    return found


def _aligned(table: list[dict[str, str]]) -> list[Line]:
    headings = list(dict.fromkeys(heading for row in table for heading in row))
    cells = [headings, *([row.get(heading, "") for heading in headings] for row in table)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [Line("   ".join(map(str.rjust, row, widths)), wraps=False) for row in cells if row]


def about_the_law(result: Result) -> list[str]:
    law = result.sweep.law if result.sweep else None
    if law is None:
        return []
    said = [_NO_LAW[law.trend]] if law.trend in _NO_LAW else []
    if result.exponent is not None:
        said.append(_exponent(result, law))
    if not law.fits:
        said.append("The points do not follow one power law, so that exponent is only an average.")
    if law.trend == "falling":
        said.append(_samples_needed(result, law))
    if law.n_enough is not None and result.n_needed is None and result.rho is not None:
        target = phrases.number(result.rho)
        said.append(f"From n = {law.n_enough:,} on, each interval lies at or below {target}.")
    return said


def _exponent(result: Result, law: Law) -> str:
    verb = "falls like" if law.trend == "falling" and law.fits else "goes like"
    text = f"rho {verb} n^{result.exponent:.2f}"
    if law.exponent_low is None or law.exponent_high is None:
        text += ", with no interval, since all points come from the same rows"
    else:
        level = phrases.percent(result.confidence)
        text += f", {level} interval [{law.exponent_low:.2f}, {law.exponent_high:.2f}]"
    if any(point.n not in law.fitted for point in result.points or []):
        text += f", from n = {law.fitted[0]:,} on; below that it is too near 1"
    return f"{text}."


def _samples_needed(result: Result, law: Law) -> str:
    if result.rho is None:
        return "Give --rho to learn about how many samples would reach it."
    goal = f"rho <= {phrases.number(result.rho)}"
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


def remarks(result: Result) -> list[str]:
    assert result.sweep is not None
    said = [result.reason]
    if result.verdict == "inconclusive" and not result.finished:
        done = f"{len(result.points or [])} of {len(result.sweep.values)} are"
        said = [f"{result.reason} {done}. With --json, --resume goes on from here."]
    if result.verdict == "invalid":
        said = ["One point is invalid, and its cause may affect the others, so no rho is given."]
    else:
        said += [phrases.caveat(result), *phrases.table(result), phrases.replay(result)]
    return [text for text in said if text]
