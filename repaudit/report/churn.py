"""Churn, and what changes on retraining, in words."""

from repaudit.engine.scoring.means import mean_churn
from repaudit.record.parts import Figure, top_of
from repaudit.record.result import Result
from repaudit.report import phrases

_SCATTERED = 0.8  # Flips at random would give 0.9.


def is_measured(record: Result) -> bool:
    return any(each._churn is not None for each in (record, *record.audits))


def what_changes(result: Result, link: str = "") -> str:
    """Such as "labels change". With the `link` "that ", it is "labels that change"."""
    by = f" by over {phrases.number(result.tolerance)}" if result.tolerance else ""
    things, verb = {
        "clusters": ("points", "change cluster"),
        "probabilities": ("rows", "have a probability move"),
        "predictions": ("predictions", "change"),
        "top": (f"the top {top_of(result.compare)}", "drop out"),
    }.get(result.compare.partition(":")[0], ("labels", "change"))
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


def answer(result: Result) -> str | None:
    if (found := mean_churn(result)) is None:
        return None
    return f"{phrases.share(found.estimate)} of {what_changes(result)} on retraining"


def mean(result: Result) -> str | None:
    if (found := mean_churn(result)) is None or result.spread is None:
        return None
    text = f"the mean churn is {phrases.share(found.estimate)}"
    if result.spread.pairs < result.pairs:
        text += f", over the first {result.spread.pairs:,} pairs"
    interval = f", approximate {phrases.percent(result.confidence)} interval {ends(found)}"
    return text + interval * bool(ends(found)) + phrases.whose(result)


def over_pairs(result: Result) -> str | None:
    if result.spread is None or len(result.spread.tally) < 2:
        return None
    least, median, usual, most = (
        phrases.share(result.spread.quantile(q)) for q in (0, 0.5, 0.9, 1)
    )
    return f"pairs range from {least} to {most}: half are within {median}, 9 in 10 within {usual}"


def changes(result: Result, *, has_baseline: bool = False) -> list[str]:
    """Which answers change, and where. A change has a direction only against a baseline."""
    found = result.changes
    if found is None:
        return []
    said = []
    word, link = ("from", " to ") if has_baseline else ("between", " and ")
    if len(found.swaps) > 1 or (found.swaps and has_baseline):
        listed = (f"{link.join(each.classes)} ({each.share:.0%})" for each in found.swaps)
        said.append(f"the changes are {word} {', '.join(listed)}")
    if found.near_boundary is not None and found.near_boundary > _SCATTERED:
        said.append("the changes are not confined to the probe rows near the decision boundary")
    elif found.near_boundary is not None:
        said.append(
            f"9 in 10 changes lie among the {found.near_boundary:.0%} of probe rows nearest the "
            "decision boundary"
        )
    if found.chosen:
        listed = (f"{name} {share:.0%}" for name, share in found.chosen.items())
        said.append(f"how often each is chosen: {', '.join(listed)}")
    if found.rows:
        worst = ", ".join(f"{row.place} ({row.flips} of {row.probed} pairs)" for row in found.rows)
        said.append(f"the rows that change most often: {worst}")
    for row in found.rows:
        if row.values is not None:
            said.append(f"{row.place}: {', '.join(f'{k} = {v}' for k, v in row.values.items())}")
    return said
