"""The parts that reports share, and `document_for`, which puts them together."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from repaudit.record.kinds import ScopedRecord
from repaudit.record.result import Result
from repaudit.report import churn, gate, phrases, rows
from repaudit.report.charts import intervals_chart
from repaudit.report.command_lines import check_command, verify_commands
from repaudit.report.document import Document, as_sentences
from repaudit.report.phrases import RHO, SYMBOLS, WORDS, Notation
from repaudit.report.text import Line, finding_lines, lines_for, table_lines, verbatim

Body = Sequence[str | Line | None]
"""A `str` is a paragraph in every format. A `Line` is for the terminal alone, since a page has
the same facts in its sentence, tables or caveats. None is skipped."""

_PRINTED_LINES = 12  # Half a screen, so that the finding above them stays in view.
_NAMED_ELSEWHERE = ("estimator", "command", "environment")


def document_for(
    record: Result,
    *,
    claim: Callable[[Notation], str] | None = None,
    scope: str | None = None,
    body: Body | None = None,
    advice: Sequence[Line] | None = None,
    **own: Any,
) -> Document:
    """The report of a record. The defaults suit a study, and show each of its audits.

    The headline is `claim` and then `scope`, which starts with a word such as "for". A terminal
    prints it, then `body`, the findings and `advice`. `own` sets any other field of `Document`.
    """
    claim = claim or partial(_claim, record)
    scope = f"for {phrases.scope(record)}" if scope is None else scope
    said = [each for each in (_body(record) if body is None else body) if each]
    parts: dict[str, Any] = {
        "headline": f"{claim(SYMBOLS)} {scope}",
        "paragraphs": as_sentences(*(each for each in said if isinstance(each, str))),
        "findings": record.findings,
        **{name: default(record) for name, default in _DEFAULTS.items() if name not in own},
        **own,
    }
    if not parts["rows"]:  # In a table of several records, one with no figures must still show.
        row = {"Algorithm": parts["subject"], "Audit": parts["headline"], "Verdict": record.verdict}
        parts |= {"rows": [row], "legend": ""}
    if not parts["data"]:
        parts["data"] = [{"kind": record.kind, "verdict": record.verdict}]
    tone = phrases.TONES[record.verdict]
    lines = [
        Line(f"{claim(WORDS)}  {scope}", record.verdict.upper(), tone, indent=0),
        *(Line(each) if isinstance(each, str) else each for each in said),
        *finding_lines(record.findings),
        *(_invalid_pair(record) if advice is None else advice),
    ]
    document = Document(verdict=record.verdict, lines=lines, **parts)
    return gate.led_by_gate(document, record)


def _claim(record: Result, notation: Notation) -> str:
    tests_nothing = record.verdict == "estimated" or not record._bounds
    if record.audits and record.estimate is None and tests_nothing:
        # Each of its audits has a figure, and the whole has none.
        return phrases.rho_name(record, notation)
    return phrases.claim(record, notation) + phrases.halves(record)


def _body(record: Result) -> Body:
    table = table_lines(rows.point_rows(record, rows.settings_that_vary(record)), str.rjust)
    return [*table, *state(record), *limits(record), *conduct(record), *audited(record)]


def state(record: Result, noun: str = "audit") -> list[str | None]:
    """Why a study has no answer yet, or none at all. `noun` is its word for one of its audits."""
    if record.verdict == "invalid":
        return [f"One {noun} is invalid, and its cause may affect the others, so no rho is given."]
    return [phrases.why_undecided(record), phrases.out_of_time(record)]


def limits(record: Result) -> list[Line]:
    """What a result does not show, in the terminal's words. A page has `caveats` instead."""
    said = (phrases.caveat, phrases.held_out, phrases.unclaimed, phrases.checks)
    return lines_for(*(each(record) for each in said))


def caveats(record: ScopedRecord) -> list[str]:
    name, warnings = phrases.subject(record), phrases.finding_names(record, "warning")
    inexact = (
        f"This is agreement under the named comparison ({phrases.comparison(record)}), "
        "not the exact equality of Arora and Zhang's Definition 2.1."
    )
    said = [
        phrases.caveat(record) if record.exact or record.replace else inexact,
        *phrases.about_resampling(record),
        phrases.probes_only(record),
        phrases.held_out(record),
        phrases.unclaimed(record, f"The certificate of {name}"),
        phrases.checks(record, name),
        warnings and f"The audit of {name} warned of {warnings}.",
    ]
    return list(filter(None, said))


def conduct(record: Result) -> Body:
    """How the runs were made: the table that was read, and the replay."""
    if (used := record.table) is None:
        return [phrases.replay(record)]
    size = f"{phrases.plural(used.rows, 'row')} and {phrases.plural(used.columns, 'column')}"
    groups = f", in {phrases.plural(used.units, 'group')} by {used.group}" if used.group else ""
    # What an older record says of its intervals is not true of those that are shown now.
    meaning = phrases.about_resampling(record) if record._is_older else [used.meaning]
    return [
        f"read {size} from {used.name}{groups}",
        *used.notes,
        *([] if record.verdict == "invalid" else lines_for(*meaning)),
        phrases.replay(record),
    ]


def audited(record: Result) -> list[Line]:
    if record.audited is None:
        return []
    used = ", ".join(f"`{name}`" for name in record.audited.used if name not in _NAMED_ELSEWHERE)
    call = record.audited.algorithm.removesuffix("()")
    return [Line(f"audited {call}" + (used and f", using {used}"))]


def sentence(
    record: ScopedRecord,
    claim: str | None = None,
    scope: str | None = None,
    ending: str | None = None,
) -> str:
    """The result as a paper would state it. `ending` follows the scope, and gives the evidence."""
    what = f"{phrases.subject(record)} on {scope or phrases.scope(record)}"
    if record.verdict == "invalid":
        errors = phrases.finding_names(record, "error")
        return f"The audit of {what}, was invalid ({errors or 'guards'}), and gives no {RHO}."
    claim = claim or _claim(record, SYMBOLS)
    asked = f"the claim {claim}" if record._bounds else phrases.rho_name(record, SYMBOLS)
    found, limit = {
        "certified": (f"certified {claim}", " This covers that distribution only."),
        "estimated": (f"estimated {claim}", ""),
        "refuted": (f"refuted {asked}", ""),
        "not-refuted": (f"did not refute {asked}", " That does not prove it."),
        "inconclusive": (f"was inconclusive about {asked}", ""),
    }[record.verdict]
    if ending is None and record.audits:
        ending = f", in {phrases.plural(len(record.audits), 'audit')}."
    ending = ending or f": {evidence(record)}.{limit}"
    return f"An audit with repaudit {found} for {what}{ending}"


def evidence(audit: ScopedRecord) -> str:
    """The figures of one audit, for a sentence."""
    if audit.estimate is None:
        return "no pair was finished"
    pairs = phrases.plural(audit.pairs, "pair")
    text = f"{audit.disagreements:,.0f} of {pairs} of runs differed"
    if audit.churn is not None:
        text += f" by more than {phrases.percent(audit.churn)}"
    if audit.rule.repeats > 1:
        share = f"{phrases.rate(audit.estimate)} of {audit.rule.repeats} random seeds"
        text = f"{pairs} of fits differed, on average, on a share {share}"
    if audit.list_size is not None:
        text = phrases.outside_the_list(audit)
    text += phrases.interval(audit, audit, " ({})")
    text = "; ".join(filter(None, [churn.mean(audit), text]))
    if (found := audit.accuracy) is None or found.estimate is None:
        return text
    missed = f"{phrases.miss(audit)} was estimated at {phrases.accuracy_figure(found)}"
    return f"{text}, and {missed}{phrases.interval(audit, found, ' ({})')}"


def facts(record: Result, **own: str) -> dict[str, str]:
    """The seed, then a kind's `own` facts, then the machine and the hashes."""
    made = record.provenance
    assert made is not None
    versions = {"repaudit": made.repaudit, **made.packages}
    return {
        "Seed": str(record.seed),
        **own,
        **({"Runs": f"{record.runs:,}"} if record.audited else {}),
        "Machine": f"{made.python} on {made.platform}",
        "Packages": ", ".join(f"{name} {version}" for name, version in versions.items()),
        **{f"SHA-256 of {name}": digest for name, digest in made.files.items()},
        **({"Hash of the functions and large settings": made.code} if made.code else {}),
        **({f"Digest of {record.table.name}": record.table.sha256} if record.table else {}),
    }


def command_lines(commands: dict[str, str]) -> list[Line]:
    """Each command under its purpose."""
    return [line for why in commands for line in [Line(f"{why}:"), *verbatim(commands[why])]]


def last_printed(audit: Result) -> list[Line]:
    """The end of what a failed run printed."""
    printed = audit._unsaved.printed.splitlines()[-_PRINTED_LINES:]
    return [Line("The last that it printed:"), *verbatim(*printed)] if printed else []


def first_miss(audit: Result) -> int | None:
    """The first pair with a loss above eps, if the claim of accuracy was refuted."""
    if not (audit.evidence and audit.accuracy and audit.accuracy.verdict == "refuted"):
        return None
    if audit.accuracy.within is not None:
        return None  # No one pair refutes a mean.
    return next((pair for pair, missed in enumerate(audit.evidence.misses) if missed), None)


def first_difference(audit: Result) -> list[Line]:
    """Where the outputs first differ or miss, in a refutation."""
    if (pair := first_miss(audit)) is not None:
        return [Line(f"Pair {pair:,} is the first with a loss above eps, or NaN")]
    if audit.verdict != "refuted" or audit.witness is None:
        return []
    witness, difference = audit.witness, audit._unsaved.difference
    values = f": {' against '.join(difference)}" if difference else ""
    return [Line(f"Pair {witness.pair:,} first differs at {witness.path}{values}")]


def pair_to_debug(audit: Result) -> list[Line]:
    """The pair that refutes the claim or that failed, and the command that runs it again."""
    said, pair = last_printed(audit) + first_difference(audit), first_miss(audit)
    if pair is None:
        witness = audit.witness if audit.verdict == "refuted" else None
        pair = witness.pair if witness else audit._unsaved.failed_pair
    if pair is None:
        return said
    return said + command_lines({"To run that pair in a debugger": check_command(audit, pair=pair)})


def _invalid_pair(record: Result) -> list[Line]:
    return next((pair_to_debug(each) for each in record.audits if each.verdict == "invalid"), [])


_DEFAULTS: dict[str, Callable[[Any], Any]] = {
    "subject": phrases.subject,
    "caveats": caveats,
    "sentence": sentence,
    "rows": lambda record: list(map(rows.row, rows.shown_audits(record))),
    "legend": rows.legend,
    "data": lambda record: list(map(rows.data, rows.shown_audits(record))),
    "commands": verify_commands,
    "facts": facts,
    "chart": lambda record: intervals_chart(record, rows.settings_that_vary(record)),
}
