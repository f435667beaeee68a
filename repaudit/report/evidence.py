"""What an audit saw, and what it does not show, in sentences that every rendering shares."""

from repaudit.engine.scoring.commonest import SHOWN
from repaudit.engine.scoring.means import shown_loss_interval
from repaudit.record.checks import NONE_MADE
from repaudit.record.parts import Figure
from repaudit.record.result import Result
from repaudit.report import phrases
from repaudit.report.phrases import interval, plural, rate, share, whose

_LOOKS_FOR = {
    "replay": "unrepeatable runs",
    "control": "hidden differences",
    "samples": "reused samples",
    "dealing": "dependent rows",
    "luck": "shared luck",
}
"""The mistake that each check looks for. To pass is to find no error, which proves no absence."""
_OUTCOMES = {
    "passed": "Checked for",
    "not-applicable": "Not applicable:",
    "declared": "Declared by the author, so unchecked:",
    "skipped": "Skipped the checks for",
    "not-made": "Could not check for",
}


def counted(result: Result, differ: str = "differ") -> str:
    """How many pairs went against the claim, or with a list how many runs."""
    count, pairs, size = result.disagreements or 0, plural(result.pairs, "pair"), result.list_size
    if size is not None:
        held = "commonest output" if size == 1 else f"{size:,} commonest outputs"
        return f"{2 * count:,.0f} of {2 * result.pairs:,} runs fell outside the {held}"
    if result.rule and result.rule.repeats > 1:
        return f"{pairs} of fits were compared, each on {result.rule.repeats} random seeds"
    if result.churn is not None:
        return f"{count:,.0f} of {pairs} {differ} by more than {phrases.percent(result.churn)}"
    return f"{count:,.0f} of {pairs} {differ}" + " in at least one answer" * bool(result._churn)


def of_rho(result: Result) -> str | None:
    if result.estimate is None:
        return None
    if result._churn and result.churn is None and result.rho is None:
        return counted(result)  # The question was how much changes, and rho does not answer it.
    text = f"{counted(result)}: {'a share of' if result.list_size else 'rho ='} "
    text += rate(result.estimate)
    if phrases.ends(result):
        return text + interval(result, result, ", {}")
    if result.resample == "halves":
        return f"{text} on this table, which gives no interval for it"
    return f"{text}, with no interval until all the pairs are done"


def global_stability(result: Result) -> str | None:
    if result.list_size != 1 or result.low is None or result.high is None:
        return None
    span = phrases.bounds(1 - result.high, 1 - result.low)
    return f"the global stability, the chance of the likeliest output, lies in {span}"


def commonest(result: Result) -> str | None:
    """The commonest outputs. If the record hides their values, they are shown only for a list."""
    shown = result.commonest[:SHOWN]
    if not (any(each.value for each in shown) or (shown and result.list_size)):
        return None
    listed = (
        f"{each.value or f'#{place}'} ({share(each.runs / (2 * result.pairs))})"
        for place, each in enumerate(shown, 1)
    )
    return f"the commonest outputs: {', '.join(listed)}"


def accuracy(result: Result) -> str | None:
    if (found := result.accuracy) is None or found.estimate is None:
        return None
    runs = 2 * result.pairs
    text = f"{round(found.estimate * runs):,} of {runs:,} runs miss the accuracy asked for"
    if found.within is not None or (result.rule and result.rule.repeats > 1):
        text = f"over {runs:,} runs"
    figure = f"{phrases.miss(result)} = {phrases.accuracy_figure(found)}"
    return f"{text}: {figure}{interval(result, found, ', {}')}"


def loss(result: Result) -> str | None:
    if result.loss is None:
        failed = result.loss_name and result.estimate is not None
        return "the mean loss is not a finite number" if failed else None
    if (claim := result.accuracy) and claim.within and claim.estimate == result.loss:
        if result.trivial_loss is None:
            return None  # The claim's own line has it, with an interval that assumes nothing.
    text = f"the mean {result.loss_name or 'loss'} is {result.loss:.4g}"
    if (span := shown_loss_interval(result)) and f"{span[0]:.4g}" != f"{span[1]:.4g}":
        text += f" (approximately [{span[0]:.4g}, {span[1]:.4g}]{whose(result)})"
    if result.trivial_loss is not None:
        text += f", against {result.trivial_loss:.4g} for the trivial predictor"
    return text


def drawn(result: Result) -> str | None:
    if result.drawn_mean is None:
        return None
    what = f"drew {result.drawn_mean:,.0f} points"
    if phrases.interacts(result):
        what = f"made {plural(round(result.drawn_mean), 'call')} to its environment"
    return f"a run {what} on average, and {result.drawn_most:,} at most"


def parting(result: Result) -> str | None:
    if (found := result.parting) is None:
        return None
    return (
        f"sequences that differ first part at position {found.median:,}, counted from 0 "
        f"(the median of {plural(found.pairs, 'pair')}; the earliest is {found.earliest:,})"
    )


def spread(result: Result) -> list[str]:
    """How far apart the outputs are. With one label, that would only repeat rho."""
    found = result.spread
    if found is None or found.approximate or (found.kind == "churn" and not result._is_older):
        return []
    if found.kind == "overlap" and found.value.estimate == 1:
        return ["outputs that differ hold the same items, in another order"] * bool(result.estimate)
    what = {
        "churn": "the churn (the share of labels that differ)",
        "overlap": "the mean share of items that two outputs have in common (Jaccard)",
        "rms-distance": "the median distance between predictions that differ (root mean square)",
    }.get(found.kind, "the median distance between outputs that differ")
    first = f", over the first {found.pairs:,} pairs" if found.pairs < result.pairs else ""
    flips = "; ".join(f"{name}: {_figure(each)}" for name, each in found.flips.items())
    of_flips = [f"how often each is in just one output of a pair: {flips}"] * bool(flips)
    return [f"{what} is {_figure(found.value)}{first}{whose(result)}", *of_flips]


def _figure(figure: Figure) -> str:
    if figure.low is None or figure.high is None or figure.low == figure.high:
        return f"{figure.estimate:.3g}"
    return f"{figure.estimate:.3g} [{figure.low:.3g}, {figure.high:.3g}]"


def replay(result: Result) -> str | None:
    """The replay, if it passed. The scope or a finding tells of one that did not."""
    guards, search = result.guards, result.search
    if guards is None or guards.replay != "passed" or (search and not result.finished):
        return None
    runs = plural(guards.replayed + (search.replayed if search else 0), "run")
    return f"a check replayed {runs} in fresh processes, and each repeated its own output"


def on_probes(result: Result) -> list[str]:
    """What a claim on churn or on the loss leaves open, since it was measured on a few rows."""
    of_churn = result.churn is not None and result.verdict == "certified"
    # Noise in each loss does not move their mean.
    of_loss = result.accuracy and not result.accuracy.within and result.loss_name != "loss"
    measured = ["churn"] * of_churn + ["loss"] * bool(of_loss and result.loss_name)
    if not (result.probes and measured):
        return []
    if not result._own_probes:
        return ["The figures are for the holdout's rows, and may be others on new rows."]
    rows = plural(result.probes, f"held-out {phrases.unit(result)}")
    return [
        f"The {what} is measured on {rows}. On the whole population it may be above its limit "
        "about twice as often."
        for what in measured
    ]


def unclaimed(result: Result) -> str | None:
    """Says which of replicability and accuracy a certificate does not cover."""
    if result.verdict != "certified" or len(result._bounds) != 1:
        return None
    left = "accuracy" if result._delta is None else "replicability"
    return f"The certificate makes no {left} claim."


def checks(result: Result) -> str | None:
    """The checks that a certificate rests on, what went unchecked, and what the audit set."""
    if result.verdict != "certified" or result.checks is None:
        return None
    outcomes = {**NONE_MADE, **result.checks}
    # Where we draw the rows ourselves, dealing would add nothing.
    is_drawn_by_us = result.table or result.coins or phrases.interacts(result)
    for check in ("replay", "control") if is_drawn_by_us else ("replay", "control", "dealing"):
        if outcomes[check] == "not-applicable":  # Its mistake may be there all the same.
            outcomes[check] = "not-made"
    said = [
        f"{words} {', '.join(mistakes)}."
        for outcome, words in _OUTCOMES.items()
        if (mistakes := [what for check, what in _LOOKS_FOR.items() if outcomes[check] == outcome])
    ]
    ours = ["one thread"] * (result.threads == 1)
    ours += result.audited.overridden if result.audited else []
    return " ".join(said) + f" Set by the audit: {', '.join(ours)}." * bool(ours)
