"""Numbers, claims and scopes in words, which every rendering shares."""

import math
from typing import NamedTuple

from repaudit.findings import CATALOGUE, Level
from repaudit.record.kinds import ScopedRecord
from repaudit.record.parts import ON_PROBES, Accuracy, Verdict, top_of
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

ONE_AT_A_TIME = "Each interval holds by itself, not all of them at once."
_MOST_TYPED = 12  # A choice: a bound with more characters was computed, and is shown rounded.

_COMPARISONS = {
    "exact": "exact comparison",
    "predictions": "same predictions",
    "probabilities": "same probabilities",
    "support": "same support",
    "clusters": "same clusters up to relabelling",
    "subspace": "same subspace up to sign and rotation",
    "params": "same fitted parameters",
}

_IN_THE_SCOPE = {
    "ignores-data": "an output that ignored the data",
    "shared-luck": "luck that runs may share",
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


def with_intervals(record: Result, *, approximate: bool = True) -> str:
    """The end of a caption or a legend, which says what kind its intervals are."""
    kind = f"{'approximate ' * approximate}{percent(record.confidence)}"
    return f", with {kind} intervals{whose(record)}"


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
    """The bound on the loss. A function that gave several values is shown by its name."""
    value = getattr(claim, claim._key)
    if claim.function is None:
        return number(value) if len(number(value)) <= _MOST_TYPED else f"{value:.6g}"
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


def answer(result: Result, claim: str, *, explained: bool = True, where: str = "") -> str:
    """What the verdict says of the claim. If `explained`, also what the claim means."""
    if result.verdict == "invalid":
        known = (each for each in result.findings if each.name in CATALOGUE)
        causes = (CATALOGUE[each.name].meaning for each in known if each.level == "error")
        cause = next(causes, "A check failed").partition(". ")[0].removesuffix(".")
        what = f"{claim} could not be judged" if result._bounds else "nothing was measured"
        return f"{what}: {cause[0].lower()}{cause[1:]}"
    if result.verdict == "inconclusive" and result._bounds:
        return f"{claim} is undecided: this shows neither that it holds nor that it fails"
    said = {
        "certified": f"{claim} hold{'s' * (len(result._bounds) < 2)}{where}",
        "refuted": f"{claim}{'' if halves(result) else ' is false'}{where}",
        "not-refuted": f"{claim} was not shown to be false, which does not prove it",
        "inconclusive": f"{claim}, from an audit that is not complete",
    }.get(result.verdict, claim)
    if explained and result.verdict in ("certified", "refuted") and (meant := _meant(result)):
        said += f": {meant}"
    return said + _reservation(result) * (result.verdict == "certified")


def _reservation(result: Result) -> str:
    """The "but" that ends a certificate's first line, since some will read no further."""
    if result.guards and result.guards.replay == "skipped":
        return ", but the runs were not replayed"
    warnings = finding_names(result, "warning")
    named = (f"with {words}" for name, words in _IN_THE_SCOPE.items() if name in warnings)
    return warnings and f", but {next(named, 'see the warnings')}"


def disagreement(result: Result) -> str:
    """The event whose chance is rho. Under --replace it is a far weaker test, so it says so."""
    data = f"samples that share {percent(1 - result.replace)} of rows" if result.replace else ""
    return f"two runs on {data or 'different data'} disagree"


def _meant(result: Result) -> str:
    """A certified or refuted claim without symbols. Of two halves, those that have that verdict."""
    often, said = "at most" if result.verdict == "certified" else "more than", []
    only_misses = result.accuracy and result.accuracy.verdict == "refuted"
    if result.rho is not None and (not only_misses or "both fail" in halves(result)):
        event = disagreement(result)
        if result.list_size:
            event = "a run falls outside the best list"
        elif result.churn is not None:
            event = f"retraining changes over {percent(result.churn)} of the answers"
        said.append(f"{event} {often} {percent(result.rho)} of the time")
    if (found := result.accuracy) and result._delta and found.verdict == result.verdict:
        of_mean = f"the mean loss is {often} its limit"
        of_runs = f"the loss is too high {often} {percent(found.delta)} of the time"
        said.append(of_mean if found.within else of_runs)
    return ", and ".join(said)


def release(result: Result) -> str:
    return f"repaudit {result.provenance.repaudit}" if result.provenance else "repaudit"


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
    """The n of a scope. A sample's rows lead if they exceed n, as do an environment's calls."""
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
    names = {finding.name for finding in findings}
    return ", ".join([*parts, *(words for name, words in _IN_THE_SCOPE.items() if name in names)])
