"""The report of a hunt: its confirmations, and what was searched."""

from msgspec import structs

from repaudit.commands.check.chart import interval_chart
from repaudit.commands.hunt.verdict import worst_case
from repaudit.findings import OF_REPLAY
from repaudit.record.kinds import AuditRecord, HuntRecord
from repaudit.record.result import Result
from repaudit.record.sections import Failure
from repaudit.report import churn, defaults, phrases, rows
from repaudit.report.command_lines import check_command, verify_commands
from repaudit.report.document import Document
from repaudit.report.phrases import RHO, SYMBOLS
from repaudit.report.text import Line, lines_for
from repaudit.studies.conclusion import badness, remembers

_ENDED = ("refuted", "invalid")
_PROVES_NOTHING = (
    "This proves nothing: a worse distribution may lie between those tried, or outside."
)


def document(result: HuntRecord) -> Document:
    worst, verdict, commands = worst_case(result), result.verdict, _commands(result)
    halves = phrases.halves(result) if verdict == "refuted" else ""
    # The scope is that of the distribution that ended the hunt, or else of the whole family.
    scope = phrases.scope(worst if worst is not None and verdict in _ENDED else result)
    doubts = [_PROVES_NOTHING] if verdict == "not-refuted" else []
    audits, row, chart = rows.shown_audits(result), rows.row(result) | {"Scope": scope}, None
    if worst is not None and audits:
        row = rows.row(worst) | {"Verdict": verdict}
        if verdict != "refuted":
            row["Scope"] = f"{scope}; worst case seen {phrases.distribution(worst)}"
        if chart := interval_chart(worst):
            chart = chart._replace(caption=f"On {phrases.distribution(worst)}. {chart.caption}")
    method = (
        f"a search, and then at most {result.search.shares} audits on fresh pairs, which "
        f"hold together at {phrases.percent(result.confidence)} confidence"
    )
    return defaults.document_for(
        result,
        claim=lambda notation: phrases.claim(result, notation) + halves,
        scope=f"for {scope}",
        body=_body(result, worst),
        advice=_pair(result, worst)
        + defaults.command_lines(commands)
        + lines_for(*doubts, tone="aside"),
        caveats=defaults.caveats(result) + doubts,
        sentence=_sentence(result, worst),
        rows=[row, *(_confirmation_row(audit) for audit in audits if audit is not worst)],
        data=[rows.data(result)],
        commands=verify_commands(result) | commands,
        facts=defaults.facts(result, Method=method),
        chart=chart,
    )


def _body(result: HuntRecord, worst: AuditRecord | None) -> defaults.Body:
    said: list[str | Line | None] = [phrases.why_undecided(result)]
    if (failure := result.search.failure) is not None:
        settings = ", ".join(f"{name}={text}" for name, text in failure.literals.items())
        said.insert(0, f"it went wrong at {settings}")
    if result.verdict == "invalid":
        return [*said, _searched(result)]
    if worst is not None and result.verdict == "refuted":
        said += [f"on fresh pairs, {phrases.evidence(worst)}"]
        said += [churn.mean(worst), phrases.accuracy(worst), phrases.loss(worst)]
        said.append(phrases.commonest(worst))
    elif worst is not None:
        said += [_confirmation("worst case seen", worst), churn.mean(worst), phrases.loss(worst)]
    others = [a for a in result.audits if a is not worst and (a.finished or a.out_of_time)]
    said += [_confirmation("also tried afresh", audit) for audit in others]
    said += [_left_open(result), phrases.one_at_a_time(result), *defaults.limits(result)]
    return [*said, _searched(result), _replay(result) if result.finished else None]


def _pair(result: HuntRecord, worst: AuditRecord | None) -> list[Line]:
    """The pair that ended the hunt, in a confirmation or in the search."""
    said = []
    if worst is not None and result.verdict == "refuted":
        said = defaults.first_difference(worst)
    elif worst is not None and worst.verdict == "invalid":
        said = defaults.pair_to_debug(worst)
    return said + (defaults.pair_to_debug(result) if result.search.failure else [])


def _confirmation_row(audit: AuditRecord) -> dict[str, str]:
    verdict = "holds" if audit.verdict == "certified" else audit.verdict
    return rows.row(audit) | {"Verdict": f"{verdict} on this suspect"}


def _confirmation(lead: str, audit: Result) -> str:
    outcome = "the claim holds there" if audit.verdict == "certified" else audit.verdict
    found = ", and ".join(filter(None, [phrases.evidence(audit), phrases.accuracy(audit)]))
    return f"{lead}: {phrases.distribution(audit)}, where {found}; {outcome}"


def _left_open(result: Result) -> str | None:
    unsettled = [a for a in result.audits if a.finished and a.verdict == "inconclusive"]
    if not unsettled or result.verdict != "not-refuted":
        return None
    nearest = max(unsettled, key=badness)
    return (
        f"{phrases.plural(len(unsettled), 'confirmation')} ended inconclusive, so the claim may "
        f"well fail at {phrases.distribution(nearest)}. {phrases.what_would_settle(nearest)}"
    )


def _searched(result: HuntRecord) -> str:
    search = result.search
    family = ", ".join(f"{name} in {words}" for name, words in search.family.items())
    tried = phrases.plural(search.distributions, "distribution")
    if search.boundaries:
        tried += f", {search.boundaries:,} of them found by bisection,"
    return (
        f"searched {family}: {tried} in {search.runs:,} runs, of a budget of {search.budget:,}; "
        f"{phrases.plural(result.runs, 'run')} with confirmations and guards"
    )


def _replay(result: HuntRecord) -> str | None:
    every = result.guards.replayed + result.search.replayed
    return phrases.replay(result._with(guards=structs.replace(result.guards, replayed=every)))


def _commands(result: HuntRecord) -> dict[str, str]:
    """The `check` that makes the decisive audit again, or meets the search's error again."""
    search, worst = result.search, worst_case(result)
    if search.failure is not None:
        # No single `check` can show state that is carried from one distribution to the next.
        across = search.failure.pair is None and any(f.name in OF_REPLAY for f in search.findings)
        return {} if across else {"To reproduce it": _failing_check(result, search.failure)}
    if worst is None or remembers(worst):
        return {}
    ended = result.verdict in _ENDED
    return {"To reproduce it" if ended else "To audit the worst case again": check_command(worst)}


def _failing_check(result: HuntRecord, failure: Failure) -> str:
    failing = result._with(
        seed=failure.seed,
        audited=structs.replace(
            result.audited, literals=result.audited.literals | failure.literals
        ),
        rule=structs.replace(result.rule, sequential=False, budget=(failure.pair or 0) + 1),
    )
    return check_command(failing, timeout=failure.timeout)


def _sentence(result: HuntRecord, worst: AuditRecord | None) -> str:
    if worst is not None and result.verdict == "refuted":
        return f"{defaults.sentence(worst)} A search found that distribution."
    what = f"A search for a distribution on which {phrases.subject(result)} breaks the claim"
    what += f" {phrases.claim(result, SYMBOLS)}, over {phrases.scope(result)},"
    if result.verdict == "invalid":
        errors = phrases.finding_names(result, "error")
        return f"{what} was invalid ({errors}), and gives no {RHO}."
    if result.verdict == "inconclusive":
        return f"{what} was inconclusive."
    unsettled = sum(audit.verdict == "inconclusive" for audit in result.audits)
    doubt = f" {phrases.plural(unsettled, 'confirmation')} ended inconclusive." if unsettled else ""
    return f"{what} confirmed none, which does not prove the claim.{doubt}"
