"""The reports of one audit: lines for the terminal, and a document. Other commands reuse parts."""

import json

from repaudit.commands.check.chart import interval_chart
from repaudit.engine.scoring.means import mean_churn
from repaudit.record.parts import Accuracy, columns_of
from repaudit.record.result import Result
from repaudit.record.typed import AuditRecord, ScopedRecord, as_audit
from repaudit.report import churn, phrases, shell
from repaudit.report.command_lines import audit_file, check_command, verify_commands
from repaudit.report.document import RHO, SYMBOLS, Document, Value, as_sentences, facts_of
from repaudit.report.resampling import about_resampling, whose
from repaudit.report.text import Line, finding_lines, lines_for, verbatim
from repaudit.review.outcomes import first_miss

SAME_AUDIT = "Run the same audit"
LEGEND = (
    f"{RHO} is the chance that two runs, on independent samples and with the same randomness, "
    "give different outputs. Intervals are at 95% confidence unless stated. Each row holds for "
    "its own scope only."
)
MISSES = "Misses are the share of runs whose loss is above eps."
CHURN = "Churn is the mean share of answers that change, and its interval is approximate."
_NAMED_ELSEWHERE = ("estimator", "command", "environment")
_METHODS = {
    "sequential": "a sequential test, valid at any stopping time",
    "clopper-pearson": "a fixed number of pairs, with a Clopper-Pearson interval",
    "betting": "a fixed number of pairs, with a betting interval",
    None: "a fixed number of pairs, with no interval",
}


def lines(result: Result) -> list[Line]:
    return [
        phrases.first_line(result),
        *lines_for(churn.mean(result), churn.over_pairs(result)),
        *lines_for(phrases.evidence(result), phrases.accuracy(result)),
        *lines_for(*limits(result), phrases.loss(result)),
        *lines_for(*churn.changes(result), *phrases.details(result), audited(result)),
        *finding_lines(result.findings),
        *differing_pair(result),
        *_what_next(result),
    ]


def limits(result: Result) -> list[str | None]:
    said = (phrases.what_would_settle, phrases.caveat, phrases.held_out, phrases.unclaimed)
    return [each(result) for each in (phrases.one_at_a_time, *said, phrases.checks)]


def audited(result: Result) -> str | None:
    if result.audited is None:
        return None
    used = ", ".join(f"`{name}`" for name in result.audited.used if name not in _NAMED_ELSEWHERE)
    return f"audited {result.audited.algorithm.removesuffix('()')}" + (used and f", using {used}")


def last_printed(result: Result) -> list[Line]:
    """The end of what a failed run printed."""
    printed = result._unsaved.printed.splitlines()[-12:]
    return [Line("The last that it printed:"), *verbatim(*printed)] if printed else []


def first_difference(result: Result) -> list[Line]:
    """Where the outputs first differ or miss, in a refutation."""
    if (pair := _inaccurate_pair(result)) is not None:
        return [Line(f"Pair {pair:,} is the first with a loss above eps, or NaN")]
    if result.verdict != "refuted" or result.witness is None:
        return []
    witness, difference = result.witness, result._unsaved.difference
    values = f": {' against '.join(difference)}" if difference else ""
    return [Line(f"Pair {witness.pair:,} first differs at {witness.path}{values}")]


def _inaccurate_pair(result: Result) -> int | None:
    is_refuted = result.accuracy is not None and result.accuracy.verdict == "refuted"
    return first_miss(as_audit(result)) if is_refuted else None


def differing_pair(result: Result) -> list[Line]:
    """A pair to look at: the first that differs in a refutation, or the one that failed."""
    found, pair = last_printed(result) + first_difference(result), result._unsaved.failed_pair
    if (missed := _inaccurate_pair(result)) is not None:
        pair = missed
    elif result.verdict == "refuted" and result.witness is not None:
        pair = result.witness.pair
    if pair is not None:
        found += [
            Line("To run that pair in a debugger:"),
            *verbatim(check_command(result, pair=pair)),
        ]
    return found


def _what_next(result: Result) -> list[Line]:
    if result.verdict != "certified":
        return []
    file = audit_file(result)
    if result.table is not None:
        return [Line("This covers the one distribution behind this table.", tone="aside")]
    hunt = "repaudit.hunt" if file is None else shell.join(["repaudit", "hunt", file])
    return [Line(f"This covers one distribution. `{hunt}` looks for a worse one.", tone="aside")]


def document(result: Result) -> Document:
    result = as_audit(result)
    return Document(
        verdict=result.verdict,
        headline=f"{claim(result)}{phrases.halves(result)} for {phrases.scope(result)}",
        subject=subject(result),
        caveats=caveats(result),
        sentence=sentence(result),
        paragraphs=as_sentences(
            churn.over_pairs(result),
            phrases.what_would_settle(result),
            phrases.loss(result),
            *churn.changes(result),
            *phrases.details(result, with_meaning=False),
        ),
        rows=[row(result)],
        legend=legend(result),
        data=[data(result)],
        findings=result.findings,
        commands={**verify_commands(result), SAME_AUDIT: check_command(result)},
        facts=facts(result),
        chart=(None if _inaccurate_pair(result) is not None else churn.churn_chart(result))
        or interval_chart(result),
    )


def claim(result: Result) -> str:
    return phrases.claim(result, SYMBOLS)


def subject(result: ScopedRecord) -> str:
    """The algorithm, by the name that tells it from others."""
    file, call = result.audited.file, result.audited.algorithm.removesuffix("()")
    return call if file is None else file if call == "algorithm" else f"{call} in {file}"


def caveats(result: ScopedRecord) -> list[str]:
    said = []
    if not result.exact:
        said.append(
            f"This is agreement under the named comparison ({phrases.comparison(result)}), "
            "not the exact equality of Arora and Zhang's Definition 2.1."
        )
    said += about_resampling(result)
    certificate = f"The certificate of {subject(result)}"
    said += filter(None, [phrases.probes_only(result), phrases.held_out(result)])
    said += filter(None, [phrases.unclaimed(result, certificate)])
    said += filter(None, [phrases.checks(result, subject(result))])
    if warnings := phrases.finding_names(result, "warning"):
        said.append(f"The audit of {subject(result)} warned of {warnings}.")
    return said


def sentence(result: ScopedRecord) -> str:
    what = f"{subject(result)} on {phrases.scope(result)}"
    if result.verdict == "invalid":
        errors = phrases.finding_names(result, "error")
        return f"The audit of {what}, was invalid ({errors or 'guards'}), and gives no {RHO}."
    found = what_was_found(result, f"{claim(result)}{phrases.halves(result)}")
    limit = {
        "certified": " This covers that distribution only.",
        "not-refuted": " That does not prove it.",
    }.get(result.verdict, "")
    return f"An audit with repaudit {found} for {what}: {evidence(result)}.{limit}"


def what_was_found(result: Result, claimed: str) -> str:
    """The verb of a sentence about a valid audit, and its object."""
    asked = f"the claim {claimed}" if result._bounds else RHO
    return {
        "certified": f"certified {claimed}",
        "estimated": f"estimated {claimed}",
        "refuted": f"refuted {asked}",
        "not-refuted": f"did not refute {asked}",
        "inconclusive": f"was inconclusive about {asked}",
    }[result.verdict]


def evidence(result: ScopedRecord) -> str:
    if result.estimate is None:
        return "no pair was finished"
    pairs = phrases.plural(result.pairs, "pair")
    text = f"{result.disagreements:,.0f} of {pairs} of runs differed"
    if result.churn is not None:
        text += f" by more than {phrases.percent(result.churn)}"
    if result.rule.repeats > 1:
        share = f"{phrases.rate(result.estimate)} of {result.rule.repeats} random seeds"
        text = f"{pairs} of fits differed, on average, on a share {share}"
    text += _in_brackets(result, result.low, result.high)
    text = "; ".join(filter(None, [churn.mean(result), text]))
    if (found := result.accuracy) is None or found.estimate is None:
        return text
    missed = f"{phrases.miss(result)} was estimated at {phrases.rate(found.estimate)}"
    return f"{text}, and {missed}{_in_brackets(result, found.low, found.high)}"


def _in_brackets(result: Result, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return ""
    return f" ({phrases.level(result)} interval {phrases.bounds(low, high)}{whose(result)})"


def interval_cell(result: Result) -> str:
    if result.low is None or result.high is None:
        return "none"
    level = phrases.level(result)
    at = "" if level == "95%" else f" at {level}"
    return phrases.bounds(result.low, result.high) + at


def row(result: ScopedRecord) -> dict[str, str]:
    return {
        "Algorithm": subject(result),
        "Scope": phrases.scope(result),
        "Claim": "none" if result.rho is None else phrases.rho_claim(result, SYMBOLS),
        "Accuracy": _accuracy_cell(result),
        "Verdict": result.verdict,
        "Churn": churn_cell(result),
        "Pairs": f"{result.pairs:,}",
        "Estimate": "none" if result.estimate is None else phrases.rate(result.estimate),
        "Interval": interval_cell(result),
        "Misses": misses_cell(result.accuracy),
    }


def has_churn(result: Result) -> bool:
    return any(each._churn is not None for each in (result, *result.audits))


def churn_cell(result: Result) -> str:
    found = mean_churn(result)
    return "" if found is None else f"{phrases.share(found.estimate)} {churn.ends(found)}".strip()


def _accuracy_cell(result: Result) -> str:
    if result._delta is not None:
        return phrases.accuracy_claim(result, SYMBOLS)
    return "" if result.accuracy is None else f"{phrases.miss(result)}, no claim"


def misses_cell(found: Accuracy | None) -> str:
    if found is None or found.estimate is None:
        return ""
    ends = "" if found.low is None or found.high is None else phrases.bounds(found.low, found.high)
    return f"{phrases.rate(found.estimate)} {ends}".strip()


def legend(result: Result) -> str:
    said = [LEGEND, *[CHURN, f"Estimate and Interval are those of {RHO}."] * has_churn(result)]
    return "\n".join(said + [MISSES, phrases.ONE_AT_A_TIME] * (result.accuracy is not None))


def data(result: ScopedRecord) -> dict[str, Value]:
    figures = ("n", "confidence", "pairs", "disagreements", "estimate", "low", "high", "loss")
    scope: tuple[str, ...] = (
        "seed",
        "method",
        "compare",
        "tolerance",
        "output",
        "probes",
        "resample",
        "exact",
    )
    scope += ("independent_rows",)
    return {
        "kind": result.kind,
        "verdict": result.verdict,
        "file": result.audited.file,
        "algorithm": result.audited.algorithm,
        "distribution": phrases.distribution(result),
        "parameters": json.dumps(result.parameters, ensure_ascii=False),
        **{name: getattr(result, name) for name in ("rho", *figures, *scope, "runs")},
        **columns_of(result.accuracy),
        **churn_columns(result),
        "scope": phrases.scope(result),
        "findings": " ".join(finding.name for finding in result.findings),
        "checks": " ".join(f"{name}={its}" for name, its in (result.checks or {}).items()),
    }


def churn_columns(result: Result) -> dict[str, Value]:
    if (found := mean_churn(result)) is None:
        return {}
    return {**churn.columns(found), "churn_limit": result.churn}


def facts(result: AuditRecord) -> dict[str, str]:
    most = "at most " if result.rule.sequential or result.out_of_time else ""
    how = "pairs until the time ran out" if result.out_of_time else _METHODS[result.method]
    method = f"{how}; {most}{phrases.plural(result.rule.budget, 'pair')}"
    return {
        **facts_of(result, Method=method, Runs=f"{result.runs:,}"),
        **({f"Digest of {result.table.name}": result.table.sha256} if result.table else {}),
        "Digest of the outputs": result.evidence.digest,
    }
