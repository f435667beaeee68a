"""The report of a sweep: a table, and over n what the points say about more samples."""

from typing import Any

from repaudit.commands.sweep.chart import as_cell, sweep_chart
from repaudit.commands.sweep.summary import Need, curves_of, needs_of, varied
from repaudit.record.kinds import SweepRecord
from repaudit.record.parts import columns_of
from repaudit.record.sections import ChurnLaw, Law
from repaudit.report import churn, defaults, phrases, rows
from repaudit.report.command_lines import check_command, verify_commands
from repaudit.report.document import Document
from repaudit.report.phrases import SYMBOLS, WORDS, Notation
from repaudit.report.text import lines_for, table_lines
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


def document(result: SweepRecord) -> Document:
    over, name = varied(result.sweep), phrases.subject(result)
    curves = [] if result.verdict == "invalid" else curves_of(result)
    shows_churn = bool(curves) and churn.is_measured(result)
    counts_groups = result.sweep.over == "n" and phrases.unit(result) == "group"
    swept = "n groups" if counts_groups else result.sweep.over
    scope, release = phrases.scope(result, with_size="n" not in over), phrases.release(result)

    def measured(notation: Notation) -> str:
        return f"{'churn' if shows_churn else phrases.rho_name(result, notation)} against {swept}"

    def claim(notation: Notation) -> str:
        needed = f"the n needed against {result.sweep.by}"
        return needed if result.sweep.complexity else measured(notation)

    opening = f"For {name}, {release} estimated {claim(SYMBOLS)} for {scope}."
    if result.verdict != "estimated":
        sweep = f"sweep of {phrases.rho_name(result, SYMBOLS)} against {swept} for {scope}"
        opening = f"For {name}, a {sweep}, with {release}, was {result.verdict}."
    table, commands = _table(result), verify_commands(result)
    if result.audits:
        commands["Run its last point"] = check_command(result.audits[-1])
    needs = needs_of(result.sweep, curves)
    needs_table = [_need_row(result, need) for need in needs]
    estimates = f"Estimates are of {phrases.rho_name(result, SYMBOLS)}"
    estimates += ", and each n needed comes from those at several n" * bool(needs)
    body = [
        *lines_for(*_about_complexity(result, needs, WORDS)[result.verdict == "estimated" :]),
        *table_lines(needs_table, str.rjust),
        *table_lines(table, str.rjust),
        *lines_for(*_about_the_laws(curves, WORDS)),
        *lines_for(rows.CHURN * shows_churn),
        None if result.finished else f"{len(result.points)} of {cases.count_of(over)} are done",
    ]
    found = [*_about_complexity(result, needs, SYMBOLS), *_about_the_laws(curves, SYMBOLS)]
    return defaults.document_for(
        result,
        claim=claim,
        answer=_answer(result, table, measured(WORDS)) if result.verdict == "estimated" else None,
        scope=scope,
        body=body,
        steps=[_about_the_bound(result), *lines_for(_step(result) if curves else None)],
        sentence=" ".join([opening, *found]),
        rows=[{"Algorithm": name, **row} for row in [*needs_table, *table]],
        legend=f"{estimates}. Each interval holds for its own row."
        + f"\n{rows.CHURN}" * shows_churn,
        data=_data(result),
        commands=commands,
        chart=sweep_chart(result, curves, needs),
    )


def _answer(result: SweepRecord, table: list[dict[str, str]], measured: str) -> str | None:
    """The n that was asked for, or else the range of the figures."""
    law, of_churn = result.sweep.law, churn.is_measured(result)
    if result.sweep.complexity:
        return _about_complexity(result, [], WORDS)[0].removesuffix(".")
    goal, n = phrases.claim(result), result.n_needed
    if law and law.churn and result.churn:
        goal, n = f"a mean churn of {phrases.percent(result.churn)} or less", law.churn.n_mean
    if n is not None and n > min(sizes := [audit.n or 0 for audit in result.audits]):
        return f"{goal} needs about n = {n:,}{', by extrapolation' * (n > max(sizes))}"
    figures: dict[str, Any] = {}
    for row, audit in zip(table, result.audits, strict=False):
        at = cases.named({name: row[name] for name in varied(result.sweep)})
        if (found := audit._churn if of_churn else audit) is not None:
            figures[at] = found.estimate
    shown = phrases.share if of_churn else phrases.rate
    ends = dict.fromkeys(pick(figures, key=figures.__getitem__) for pick in (max, min) if figures)
    return f"{measured}: {', down to '.join(f'{shown(figures[at])} at {at}' for at in ends)}"


def _step(result: SweepRecord) -> str | None:
    if churn.is_measured(result):
        if result.sweep.over == "n" and result.churn is None:
            return "Give --churn G to learn what n would bring the churn down to G."
        return "Pick a value, and confirm its churn with `repaudit compare --limit`."
    if result.rho is None:
        return "Give --rho to learn what n would reach it." * (result.sweep.over == "n")
    return "To certify the claim, run `repaudit check` at a point where rho is well below it."


def _table(result: SweepRecord) -> list[dict[str, str]]:
    listed = cases.cases_of(varied(result.sweep))
    settings = [{name: cases.as_cell(case[name]) for name in case} for case in listed]
    table = rows.point_rows(result, settings)
    bounds, bounded = result.sweep.bounds, result.sweep.bounded
    for index, (row, audit) in enumerate(zip(table, result.audits, strict=False)):
        if bounds and bounded != "n":
            shown = phrases.rate(bounds[index]) if bounded == "rho" else f"{bounds[index]:.4g}"
            row[f"your bound on {bounded}"] = shown
        if audit.drawn_mean is not None:
            heading = "calls" if phrases.interacts(audit) else "points drawn"
            row[heading] = f"{audit.drawn_mean:,.0f}"
    return table


def _need_row(result: SweepRecord, need: Need) -> dict[str, str]:
    low, high = need.interval or (None, None)
    ends = "" if low is None else f"{low:,} or more" if high is None else f"[{low:,}, {high:,}]"
    return {
        result.sweep.by or "": cases.as_cell(need.value),
        "n needed": "not shown" if need.n is None else f"{need.n:,}",
        f"{phrases.level(result)} interval": ends,
        "your bound on n": "" if need.bound is None else f"{need.bound:,.0f}",
        "note": "extrapolated" * need.is_extrapolated,
    }


def _about_complexity(result: SweepRecord, needs: list[Need], notation: Notation) -> list[str]:
    if (law := result.sweep.complexity) is None:
        return []
    by, goal = result.sweep.by, "the claim"
    if result.rho is not None and result._delta is None:
        goal = phrases.rho_claim(result, notation)
    text = f"The n that {goal} needs goes like {by}^{law.exponent:.2f}"
    said = [f"{text}{_interval(result, law.low, law.high)}."]
    if not law.fits:
        said.append("The values do not follow one power law, so that exponent is only an average.")
    if left_out := [need.value for need in needs if need.value not in law.fitted]:
        said.append(
            f"It leaves out {by} = {', '.join(left_out)}, where these points do not show the n. "
            "Try more sizes, or more --pairs."
        )
    return said


def _about_the_bound(result: SweepRecord) -> str | None:
    section = result.sweep
    if section.bounded != "rho" or min(section.bounds, default=0) < 1:
        return None
    return (
        f"`{section.bound}` was taken as a bound on rho. It is 1 or more at every point, so it "
        f"says nothing. If it bounds something else, write --bound loss={section.bound} or "
        f"--bound n={section.bound}."
    )


def _interval(result: SweepRecord, low: float | None, high: float | None) -> str:
    """That of an exponent, as the end of a sentence."""
    text = ", with no interval, since all points come from the same rows"
    if low is not None and high is not None:
        text = f", {phrases.percent(result.confidence)} interval [{low:.2f}, {high:.2f}]"
    return text + phrases.whose(result)


def _about_the_laws(curves: list[tuple[str, SweepRecord]], notation: Notation) -> list[str]:
    said = []
    for name, curve in curves:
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
        return said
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
    notation = notation._replace(rho=phrases.rho_name(result, notation))
    if result._delta is not None:
        result = result._with(n_needed=law.n_replicable)
    said = [_NO_LAW[law.trend].format(rho=notation.rho)] if law.trend in _NO_LAW else []
    if result.exponent is not None:
        said.append(_exponent(result, law, notation))
    if not law.fits:
        said.append("The points do not follow one power law, so that exponent is only an average.")
    if law.trend == "falling" and result.rho is not None:
        said.append(_samples_needed(result, law, notation))
    if law.n_enough is not None and result.n_needed is None and result.rho is not None:
        target = phrases.number(result.rho)
        said.append(f"From n = {law.n_enough:,} on, each interval lies at or below {target}.")
    return said


def _exponent(result: SweepRecord, law: Law, notation: Notation) -> str:
    verb = "falls like" if law.trend == "falling" and law.fits else "goes like"
    text = f"{notation.rho} {verb} n^{result.exponent:.2f}"
    text += _interval(result, law.exponent_low, law.exponent_high)
    if any(point.n not in law.fitted for point in result.points):
        text += f", from n = {law.fitted[0]:,} on; below that it is too near 1"
    return f"{text}."


def _samples_needed(result: SweepRecord, law: Law, notation: Notation) -> str:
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
    return f"{text}."


def _data(result: SweepRecord) -> list[dict[str, Any]]:
    section, found = result.sweep, []
    every = zip(cases.cases_of(varied(section)), result.points, result.audits, strict=False)
    for index, (case, point, audit) in enumerate(every):
        values = dict(zip(case, map(as_cell, cases.from_literals(case.values())), strict=True))
        law = section.curves[index // len(section.values)] if section.curves else result
        row: dict[str, Any] = rows.data(audit)
        row |= {name: getattr(point, name) for name in cases.FIGURES}
        row |= columns_of(point.accuracy)
        row |= {"kind": "sweep", "verdict": result.verdict, "rho": result.rho}
        row |= {"exponent": law.exponent, "n_needed": law.n_needed}
        row |= {"over": section.over, "value": values[section.over]}
        row |= {"by": section.by, "by_value": values[section.by]} if section.by else {}
        if (fitted := section.complexity) is not None:
            row |= {"by_exponent": fitted.exponent, "by_low": fitted.low, "by_high": fitted.high}
        if section.bounds:
            row |= {"bound": section.bounds[index], "bounded": section.bounded}
        found.append(row)
    return found
