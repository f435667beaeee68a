"""The report of a hunt: its confirmations, and what was searched."""

from msgspec import structs

from repaudit.commands.check.report import interval_chart
from repaudit.commands.hunt.verdict import worst_case
from repaudit.findings import OF_REPLAY
from repaudit.record.kinds import AuditRecord, HuntRecord
from repaudit.record.result import Result
from repaudit.record.sections import Failure
from repaudit.report import advice, churn, defaults, evidence, phrases, rows
from repaudit.report.command_lines import check_command, verify_commands
from repaudit.report.document import Document
from repaudit.report.text import Line, lines_for
from repaudit.studies.conclusion import badness, remembers

_ENDED = ("refuted", "invalid")
_PROVES_NOTHING = (
    "This proves nothing: a worse distribution may lie between those tried, or outside."
)


def document(result: HuntRecord) -> Document:
    worst, verdict, commands = worst_case(result), result.verdict, _commands(result)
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
    # An invalid confirmation is the culprit by default.
    culprit = result if result.search.failure else worst if verdict == "refuted" else None
    steps: defaults.Body = defaults.debugging(result) if result.search.failure else []
    if doubts:
        steps = [_left_open(result) or Line("To search further, raise --budget.")]
    return defaults.document_for(
        result,
        where=" on a distribution that the search found",
        scope=scope,
        body=[*_body(result, worst), *lines_for(*doubts)],
        culprit=culprit,
        steps=[*steps, *defaults.command_lines(commands)],
        caveats=defaults.caveats(result) + doubts,
        sentence=_sentence(result, worst),
        rows=[row, *(_confirmation_row(audit) for audit in audits if audit is not worst)],
        data=[rows.data(result)],
        commands=verify_commands(result) | commands,
        facts=defaults.facts(result, Method=method),
        chart=chart,
    )


def _body(result: HuntRecord, worst: AuditRecord | None) -> defaults.Body:
    said: list[str | None] = []
    if (failure := result.search.failure) is not None:
        settings = ", ".join(f"{name}={text}" for name, text in failure.literals.items())
        said.append(f"it went wrong at {settings}")
    if result.verdict == "invalid":
        return [*said, _searched(result)]
    if worst is not None:
        lead = "fresh pairs tested" if result.verdict == "refuted" else "the worst case seen is"
        said += [_confirmation(lead, worst), churn.mean(worst), evidence.loss(worst)]
        said.append(evidence.commonest(worst))
    others = [a for a in result.audits if a is not worst and (a.finished or a.out_of_time)]
    said += [_confirmation("it also tried", audit) for audit in others]
    return [*said, _searched(result)]


def _confirmation_row(audit: AuditRecord) -> dict[str, str]:
    verdict = "holds" if audit.verdict == "certified" else audit.verdict
    return rows.row(audit) | {"Verdict": f"{verdict} on this suspect"}


def _confirmation(lead: str, audit: Result) -> str:
    outcome = "the claim holds there" if audit.verdict == "certified" else audit.verdict
    found = ", and ".join(filter(None, [evidence.of_rho(audit), evidence.accuracy(audit)]))
    return f"{lead} {phrases.distribution(audit)}, where {found}; {outcome}"


def _left_open(result: HuntRecord) -> str | None:
    unsettled = [a for a in result.audits if a.finished and a.verdict == "inconclusive"]
    if not unsettled:
        return None
    nearest = max(unsettled, key=badness)
    settle = advice.to_settle(nearest) or nearest.reason
    return (
        f"{phrases.plural(len(unsettled), 'confirmation')} ended inconclusive, so the claim may "
        f"well fail at {phrases.distribution(nearest)}. {settle}"
    )


def _searched(result: HuntRecord) -> str:
    search = result.search
    family = ", ".join(f"{name} in {words}" for name, words in search.family.items())
    tried = phrases.plural(search.distributions, "distribution")
    return f"the search tried {tried} with {family}, in {search.runs:,} of {search.budget:,} runs"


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
    unsettled = sum(audit.verdict == "inconclusive" for audit in result.audits)
    doubt = f" {phrases.plural(unsettled, 'confirmation')} ended inconclusive." if unsettled else ""
    tried = phrases.plural(result.search.distributions, "distribution")
    return defaults.sentence(result, ending=f", in a search of {tried}. That is no proof.{doubt}")
