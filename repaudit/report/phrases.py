"""The sentences that every rendering shares, so that all of them say the same."""

import math
from typing import NamedTuple

from repaudit.engine.scoring.commonest import SHOWN
from repaudit.engine.scoring.means import shown_loss_interval
from repaudit.findings import Level
from repaudit.record.checks import Outcome
from repaudit.record.kinds import ScopedRecord
from repaudit.record.parts import ON_PROBES, Accuracy, Figure, Verdict, dealt_pairs, top_of
from repaudit.record.result import Result
from repaudit.report.text import Tone

TONES: dict[Verdict, Tone] = {
    "certified": "good",
    "estimated": "plain",
    "not-refuted": "plain",
    "refuted": "bad",
    "invalid": "bad",
    "inconclusive": "doubt",
}

HOW_TO_RESUME = "With --json, --resume goes on from here."
ONE_AT_A_TIME = "Each interval holds by itself, not all of them at once."

_OF_THE_HOLDOUT = "The figures are for the holdout's rows, and may be others on new rows."

_COMPARISONS = {
    "exact": "exact comparison",
    "predictions": "same predictions",
    "probabilities": "same probabilities",
    "support": "same support",
    "clusters": "same clusters up to relabelling",
    "subspace": "same subspace up to sign and rotation",
    "params": "same fitted parameters",
}

_OUTCOMES: dict[Outcome, str] = {
    "passed": "passed",
    "not-applicable": "not applicable",
    "declared": "declared by the author",
    "skipped": "skipped",
}
_UNCHECKED = {
    "replay": "state carried between runs",
    "control": "whether a difference can be seen",
    "dealing": "the independence of rows",
}
_RESAMPLING = {
    "bootstrap": "The bootstrap speaks of the table itself, not of the population behind it.",
    "halves": "Halves of one table give an estimate and no certificate. Intervals allow for what "
    "another table could give. A figure without one may be far from the population's.",
    "windows": "Windows of one table need not be independent. They give an estimate for the period "
    "that it covers, and no certificate.",
    "blocks": "Blocks assume that the {unit}s are independent draws.",
}


class Notation(NamedTuple):
    """How a claim is written: in `WORDS` on a terminal, and in `SYMBOLS` in a file."""

    rho: str
    at_most: str


RHO, AT_MOST = "\N{GREEK SMALL LETTER RHO}", "\N{LESS-THAN OR EQUAL TO}"
WORDS, SYMBOLS = Notation("rho", "<="), Notation(RHO, AT_MOST)


def rate(value: float) -> str:
    return f"{value:.{_places(value)}f}"


def _places(value: float) -> int:
    return 3 if value >= 0.01 or value <= 0 else 1 - math.floor(math.log10(value))


def bounds(low: float, high: float) -> str:
    """An interval, rounded outwards so that the printed one is never the narrower."""
    places = _places(max(high, -low))
    scale = 10**places
    down, up = math.floor(round(low * scale, 6)), math.ceil(round(high * scale, 6))
    return f"[{down / scale:.{places}f}, {up / scale:.{places}f}]"


def ends(figure: Result | Accuracy) -> str:
    """Its interval, or nothing if it has none."""
    return "" if figure.low is None or figure.high is None else bounds(figure.low, figure.high)


def interval(audit: Result, figure: Result | Accuracy, form: str) -> str:
    """An interval with its level, in place of the {} in `form`. Nothing if there is none."""
    return ends(figure) and form.format(f"{level(audit)} interval {ends(figure)}{whose(audit)}")


def number(value: float | str) -> str:
    """A claim or a setting, with all its digits."""
    return value if isinstance(value, str) else repr(value).removesuffix(".0")


def percent(confidence: float | None) -> str:
    return f"{100 * (confidence or 0):.10g}%"


def share(value: float, sign: str = "") -> str:
    """A measured share as a percentage, with two digits or more."""
    places = (
        1 if abs(value) >= 0.01 else 0 if not value else -1 - math.floor(math.log10(abs(value)))
    )
    return f"{value:{sign * bool(value)}.{places}%}"


def level(result: Result) -> str:
    """The confidence of an audit's interval, as a percentage that is never rounded up."""
    rule = result.rule
    if rule is None or rule.may_certify or rule.certify_error == rule.refute_error:
        return percent(result.confidence)
    return percent(math.floor(1e4 * (1 - rule.certify_error - rule.refute_error)) / 1e4)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def claim(result: Result, notation: Notation = WORDS) -> str:
    """The whole claim, or the estimates where there is none."""
    claims = result._bounds
    of_rho = [rho_claim(result, notation)] if result.rho is not None or not claims else []
    shown = result.accuracy is not None and (result._delta is not None or not claims)
    return " and ".join([*of_rho, *[accuracy_claim(result, notation)] * shown])


def rho_name(result: Result, notation: Notation = WORDS) -> str:
    """What a record's `rho` bounds."""
    size = result.list_size
    return notation.rho if size is None else f"P[outside the best list of {size:,}]"


def rho_claim(result: Result, notation: Notation = WORDS) -> str:
    rho, at_most = rho_name(result, notation), notation.at_most
    if result.cases is not None and "rho" in result.cases.over:
        return f"{rho} {at_most} each of {', '.join(result.cases.over['rho'])}"
    if result.rho is not None:
        return f"{rho} {at_most} {number(result.rho)}"
    if result._churn is not None:
        return f"churn = {share(result._churn.estimate)}"
    return f"no figure for {rho}" if result.estimate is None else f"{rho} = {rate(result.estimate)}"


def miss(result: Result) -> str:
    """The probability or the mean that an accuracy claim bounds."""
    claim, loss = result.accuracy, result.loss_name or "loss"
    if claim is None or claim.within is None:
        return f"P[{loss} > {'eps' if claim is None else _eps_or_mean(result, claim)}]"
    return f"E[{loss} - {claim.function}]" if claim.by_instance else f"E[{loss}]"


def _eps_or_mean(result: Result, claim: Accuracy) -> str:
    """A function stands for itself wherever it has more than one value."""
    value = getattr(claim, claim._key)
    if claim.function is None:
        return number(value)
    return claim.function if claim.by_instance or result.evidence is None else f"{value:.4g}"


def accuracy_figure(claim: Accuracy) -> str:
    estimate = claim.estimate or 0.0
    return rate(estimate) if claim.within is None else f"{estimate:.4g}"


def accuracy_claim(result: Result, notation: Notation = WORDS) -> str:
    claim = result.accuracy
    if claim is not None and result._delta is not None:
        most = claim.delta or (0.0 if claim.by_instance else _eps_or_mean(result, claim))
        return f"{miss(result)} {notation.at_most} {number(most)}"
    if claim is None or claim.estimate is None:
        return f"no figure for {miss(result)}"
    return f"{miss(result)} = {accuracy_figure(claim)}"


def halves(result: Result) -> str:
    """Where both replicability and accuracy are claimed, which failed or is open, in brackets."""
    if result.accuracy is None or result.rho is None or result._delta is None:
        return ""
    audits = [result] if result.cases is None else result.audits
    both = {
        "replicability": [(each.low, each.high, each.rho or 0) for each in audits],
        "accuracy": [(result.accuracy.low, result.accuracy.high, result.accuracy._limit or 0)],
    }
    failed = [k for k in both if any(low is not None and low >= bound for low, _, bound in both[k])]
    undecided = [k for k in both if any(high is None or high > bound for _, high, bound in both[k])]
    if result.verdict == "refuted" and failed:
        return " (both fail)" if len(failed) == 2 else f" ({failed[0]} fails)"
    if result.verdict == "inconclusive" and len(undecided) == 1:
        return f" ({undecided[0]} is undecided)"
    return ""


def finding_names(result: Result, level: Level) -> str:
    return ", ".join(sorted({each.name for each in result.findings if each.level == level}))


def subject(result: ScopedRecord) -> str:
    """The algorithm, by the name that tells it from others."""
    file, call = result.audited.file, result.audited.algorithm.removesuffix("()")
    return call if file is None else file if call == "algorithm" else f"{call} in {file}"


def unit(result: Result) -> str:
    return "group" if result.table and result.table.group else "row"


def whose(result: Result) -> str:
    """The words after a figure from the bootstrap, which says nothing of the population."""
    return ", for this table's own distribution" * (result.resample == "bootstrap")


def about_resampling(result: Result) -> list[str]:
    """What the figures from one table are true of."""
    mode = "windows" if result._order else result.resample
    return [_RESAMPLING[mode].format(unit=unit(result))] if mode else []


def distribution(result: Result) -> str:
    if (table := result.table) is None:
        return (result.audited and result.audited.sample) or "no distribution"
    said = ", ".join(f"{flag} {value!r}" for flag, value in table.written.items())
    text = f"{table.name}{said and f' ({said})'} "
    text += f"in windows by {table.order}" if table.order else f"by {result.resample}"
    text += " (its own distribution, not the population)" * (result.resample == "bootstrap")
    if table.sorted_by is not None:
        text += f" (sorted by {table.sorted_by} but shuffled here: --order keeps that order)"
    if table.weights is not None:
        text += f", fits weighted by {table.weights}"
    return text + (f", holdout {table.holdout.name}" if table.holdout else "")


def interacts(result: Result) -> bool:
    return result.audited is not None and "environment" in result.audited.used


def size(result: Result) -> str:
    """With a sample's rows if they are more than n, or an environment's calls."""
    every = result.audits or [result]
    if rows := max(each.sample_rows or 0 for each in every):
        up_to = "" if all(each.sample_rows == rows for each in every) else "up to "
        return f"{up_to}{rows:,} rows a sample (given {_n(result)})"
    audits = [each for each in (result, *result.audits) if each.drawn_most]
    if not (interacts(result) and audits):
        return _n(result)
    most = max(each.drawn_most or 0 for each in audits)
    up_to = "" if all(each.drawn_mean == most for each in audits) else "up to "
    return f"{up_to}{plural(most, 'call')} a run (given {_n(result)})"


def _n(result: Result) -> str:
    if result.cases is not None and "n" in result.cases.over:
        return f"n in {{{', '.join(result.cases.over['n'])}}}"
    sizes = dict.fromkeys(str(each.n) for each in result.audits if each.n)
    if result.n is None and len(sizes) > 1:
        return f"n in {{{', '.join(sizes)}}}"
    if (result.drawn_most is not None and not interacts(result)) or result.n is None:
        given = "" if result.n is None else f" (given n = {result.n:,})"
        return f"n chosen by the algorithm{given}"
    return f"n = {result.n:,}{' groups' if unit(result) == 'group' else ''}"


def _probe_rows(result: Result) -> str:
    return plural(result.probes or 0, f"probe {unit(result) if result._own_probes else 'row'}")


def comparison(result: Result) -> str:
    top = top_of(result.compare)
    text = f"same top {top:,} in any order" if top else _COMPARISONS[result.compare]
    if result.compare == "exact" and not result.exact:
        text = "same labels" if result.churn else "same values"
    but = f"all but {percent(result.churn)}" if result.churn else ""
    if top:
        text += but and f" for {but} of the items"
        text += f" with {_probe_rows(result)}" if result.probes else ""
    elif result.compare in (*ON_PROBES, "clusters") and result.probes:
        text += f" on {but and f'{but} of '}{_probe_rows(result)}"
    elif but:
        text += f" in {but} of the places"
    if result.output is not None:
        text += f" of {result.output}" if result.compare == "exact" else f", after {result.output}"
        text += "" if result.output.endswith(")") else "(result)"
    return text + (f" within {number(result.tolerance)}" if result.tolerance else "")


def scope(result: Result, *, with_size: bool = True) -> str:
    with_size |= any(each.sample_rows for each in result.audits)
    parts = [distribution(result), *[size(result)] * with_size, comparison(result)]
    if result.list_size is not None:
        parts.append("each run with its own r")
    if result.accuracy and (span := result.accuracy.within):
        parts.append(f"loss clipped to [{number(span[0])}, {number(span[1])}]")
    if result.audited and result.audited.grid:
        parts.append(result.audited.grid_scope or "rounded to a shared grid")
    if result.retraining and result.kind == "check":
        parts.append(f"varying {' and '.join(result.retraining.vary)}")
    if replaced := (result.retraining.replace if result.retraining else result.replace):
        parts.append(f"{percent(replaced)} of the {unit(result)}s replaced")
    if result.threads != 1:
        parts.append(plural(result.threads, "thread"))
    if not result.independent_rows:
        parts.append("dependent rows")
    if result.guards and result.guards.replay in ("skipped", "impossible"):
        parts.append("not replayed")
    if result.guards and result.guards.control in (None, "impossible"):
        parts.append("no control")
    findings = [finding for each in (result, *result.audits) for finding in each.findings]
    # An older certificate had no dealing, and gave this warning where a column never changed.
    if result._is_older and ("repeated-sample", "warning") in {(f.name, f.level) for f in findings}:
        parts.append("fixed design")
    findings = result.findings if result.search else findings  # A hunt keeps those that hold.
    parts += sorted({"ignores-data", "shared-luck"} & {finding.name for finding in findings})
    return ", ".join(parts)


def caveat(result: Result) -> str | None:
    if result.exact:
        return None
    said = "This is agreement under the named comparison, not the exact equality of Definition 2.1."
    if result.replace:
        said = "The two samples share rows, and those of Definition 2.1 are independent."
    return " ".join(filter(None, [said, probes_only(result)]))


def probes_only(result: Result) -> str | None:
    if result.churn is None or not result.probes or result.verdict != "certified":
        return None
    if not result._own_probes:
        return _OF_THE_HOLDOUT
    return "Churn on the whole population may be above the limit about twice as often."


def evidence(result: Result) -> str | None:
    if result.estimate is None or result.disagreements is None:
        return None
    text = f"{result.disagreements:,.0f} of {plural(result.pairs, 'pair')} differ"
    if result.churn is not None:
        text += f" by more than {percent(result.churn)}"
    if result.rule and result.rule.repeats > 1:
        text = f"{plural(result.pairs, 'pair')} of fits, each on {result.rule.repeats} values of r"
    if result.list_size is None:
        text += f": rho = {rate(result.estimate)}"
    else:
        text = f"{outside_the_list(result)}: a share of {rate(result.estimate)}"
    if ends(result):
        return text + interval(result, result, ", {}")
    if result.resample == "halves":
        return f"{text} on this table, which gives no interval for it"
    return f"{text}, with no interval until all the pairs are done"


def outside_the_list(result: Result) -> str:
    runs = f"{2 * (result.disagreements or 0):,.0f} of {2 * result.pairs:,} runs"
    held = (
        "commonest output" if result.list_size == 1 else f"{result.list_size:,} commonest outputs"
    )
    return f"{runs} fell outside the {held}"


def global_stability(result: Result) -> str | None:
    if result.list_size != 1 or result.low is None or result.high is None:
        return None
    span = bounds(1 - result.high, 1 - result.low)
    return f"the global stability, the chance of the likeliest output, lies in {span}"


def commonest(result: Result) -> str | None:
    """A record may leave out the values, and then only a list needs their shares."""
    shown = result.commonest[:SHOWN]
    if not (any(each.value for each in shown) or (shown and result.list_size)):
        return None
    listed = (
        f"{each.value or f'#{place}'} ({share(each.runs / (2 * result.pairs))})"
        for place, each in enumerate(shown, 1)
    )
    return f"commonest outputs: {', '.join(listed)}"


def accuracy(result: Result) -> str | None:
    found = result.accuracy
    if found is None or found.estimate is None:
        return None
    runs = 2 * result.pairs
    text = f"{round(found.estimate * runs):,} of {runs:,} runs miss"
    if result.rule and result.rule.repeats > 1:
        text = f"{runs:,} fits, each on several values of r"
    if found.within is not None:
        text = f"over {runs:,} runs"
    return f"{text}: {miss(result)} = {accuracy_figure(found)}{interval(result, found, ', {}')}"


def one_at_a_time(result: Result) -> str | None:
    return None if result.accuracy is None or result.accuracy.high is None else ONE_AT_A_TIME


def held_out(result: Result) -> str | None:
    if result.accuracy is None or result.loss_name in (None, "loss") or not result.probes:
        return None
    if result.accuracy.within is not None:
        return None  # Noise in each loss does not move their mean.
    if not result._own_probes:
        return _OF_THE_HOLDOUT
    rows = plural(result.probes, f"held-out {unit(result)}")
    return (
        f"Each loss is measured on {rows}. The loss on the whole population may be above eps "
        "about twice as often."
    )


def unclaimed(result: Result, name: str = "This certificate") -> str | None:
    """Says which of replicability and accuracy a certificate does not cover."""
    if result.verdict != "certified" or len(result._bounds) != 1:
        return None
    return f"{name} makes no {'accuracy' if result._delta is None else 'replicability'} claim."


def replay(result: Result) -> str | None:
    guards = result.guards
    if guards is None:
        return None
    text = {
        "passed": f"replayed {plural(guards.replayed, 'run')} in fresh processes: same outputs",
        "failed": "the replay in fresh processes failed",
        "skipped": "replay skipped: state carried between runs would go unseen",
        "impossible": "not replayed: the runs were made in the caller's process",
        "pending": None,
    }[guards.replay]
    if text and guards.isolation == "every-run":
        text += "; every run had a process of its own"
    if text and guards.control == "passed":
        text += "; a very different sample changed the output"
    return text


def checks(result: Result, name: str = "") -> str | None:
    """The checks that a certificate rests on, what went unchecked, and what the audit set."""
    if result.verdict != "certified" or result.checks is None:
        return None
    said = [
        f"{', '.join(names)} {words}"
        for outcome, words in _OUTCOMES.items()
        if (names := [check for check, its in result.checks.items() if its == outcome])
    ]
    # Where we draw the rows ourselves, dealing would add nothing.
    is_drawn_by_us = result.table is not None or result.coins is not None or interacts(result)
    unchecked = [
        what
        for check, what in _UNCHECKED.items()
        if result.checks.get(check) != "passed" and not (check == "dealing" and is_drawn_by_us)
    ]
    left = f" Unchecked: {'; '.join(unchecked)}." if unchecked else ""
    ours = ["one thread"] * (result.threads == 1)
    ours += result.audited.overridden if result.audited else []
    left += f" Set by the audit: {', '.join(ours)}." if ours else ""
    return f"Checks{name and f' of {name}'}: {'; '.join(said)}.{left}"


def loss(result: Result) -> str | None:
    if result.loss is None:
        failed = result.loss_name and result.estimate is not None
        return "the mean loss is not a finite number" if failed else None
    if (claim := result.accuracy) and claim.within and claim.estimate == result.loss:
        if result.trivial_loss is None:
            return None  # The claim's own line has it, with an interval that assumes nothing.
    text = f"mean {result.loss_name or 'loss'} {result.loss:.4g}"
    if (span := shown_loss_interval(result)) and span[0] < span[1]:
        text += f" (approximately [{span[0]:.3g}, {span[1]:.3g}]{whose(result)})"
    if result.trivial_loss is not None:
        text += f", against {result.trivial_loss:.4g} for the trivial predictor"
    return text


def drawn(result: Result) -> str | None:
    if result.drawn_mean is None:
        return None
    what = f"drew {result.drawn_mean:,.0f} points"
    if interacts(result):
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
    found = result.spread
    if found is None or found.approximate is not None:
        return []
    what = {
        "churn": "churn (the share of labels that differ)",
        "overlap": "overlap of the two sets (Jaccard)",
        "distance": "median distance between outputs that differ",
        "rms-distance": "median distance between predictions that differ (root mean square)",
    }.get(found.kind, found.kind)
    first = f", over the first {found.pairs:,} pairs" if found.pairs < result.pairs else ""
    if found.kind in ("churn", "overlap") and result.rule and result.rule.repeats > 1:
        first += ", under one r for each pair"
    texts = [f"{what}: {_figure(found.value)}{first}{whose(result)}"]
    if found.flips:
        flips = "; ".join(f"{name}: {_figure(each)}" for name, each in found.flips.items())
        texts.append(f"how often each is in just one output: {flips}")
    return texts


def _figure(figure: Figure) -> str:
    if figure.low is None or figure.high is None:
        return f"{figure.estimate:.3g}"
    return f"{figure.estimate:.3g} [{figure.low:.3g}, {figure.high:.3g}]"


def out_of_time(result: Result) -> str | None:
    """For an answer that rests on fewer pairs than were planned."""
    if not result.out_of_time or result.verdict in ("inconclusive", "invalid"):
        return None
    return f"The time ran out before all the pairs and checks were done. {HOW_TO_RESUME}"


def why_undecided(result: Result) -> str | None:
    if result.verdict != "inconclusive":
        return None
    return result.reason if result.finished else f"{result.reason} {HOW_TO_RESUME}"


def what_would_settle(result: Result) -> str | None:
    """For an inconclusive audit: why, and roughly how much more it needs."""
    if result.verdict != "inconclusive":
        return out_of_time(result)
    text, needed = result.reason or "", result.pairs_needed
    if result.out_of_time and result.resample == "halves":
        text = f"The time ran out, but more would not help. {text}"
    elif not result.finished:
        return f"{text} {HOW_TO_RESUME}"
    if result.guards and result.guards.replay == "pending":
        return text
    if result.guards and (dealt := dealt_pairs(result.guards)):
        how = HOW_TO_RESUME if result.method == "sequential" else "Leave out --pairs."
        return f"{text} Try --max-pairs {2 * dealt}. {how}"
    if result._order:
        return f"{text} For a limit on churn in time order, use `repaudit compare --limit`."
    if result.rows_needed is not None and result.table and result.rows_needed > result.table.units:
        amount = f"{'About' if needed else 'At least'} {plural(result.rows_needed, unit(result))}"
        return f"{text} {amount} would settle it with --resample blocks, or try a smaller n."
    if result.resample in ("halves", "bootstrap"):
        return f"{text} The table may be large enough for --resample blocks."
    if needed is not None:
        sequential = result.rule and result.rule.sequential
        flag = f"--max-pairs {2 * needed}" if sequential else "a new audit without --pairs"
        return f"{text} About {needed:,} pairs in all would settle it: try {flag}."
    if result.guards and result.guards.replay == "impossible":
        return text
    near = "rho" if result._delta is None and not result.list_size else "An estimate"
    return f"{text} {near} is so near the claim that no likely --max-pairs would settle it."
