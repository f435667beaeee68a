"""The parts that reports share, and `document_for`, which puts them together."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from repaudit.record.kinds import ScopedRecord
from repaudit.record.result import Result
from repaudit.report import advice, churn, evidence, gate, phrases, rows
from repaudit.report.charts import intervals_chart
from repaudit.report.command_lines import check_command, verify_commands
from repaudit.report.document import Document, as_sentences
from repaudit.report.phrases import RHO, SYMBOLS, WORDS, Notation
from repaudit.report.text import Line, finding_lines, lines_for, table_lines, verbatim

Body = Sequence[str | Line | None]
"""A `str` is a paragraph in every format. A `Line` is for the terminal alone, since a page has
the same facts in its sentence, tables or caveats. None is skipped."""

_PRINTED_LINES = 12  # Half a screen, so that the finding above them stays in view.
NEXT = Line("What to do next:")


def document_for(
    record: Result,
    *,
    claim: Callable[[Notation], str] | None = None,
    answer: str | None = None,
    where: str = "",
    scope: str | None = None,
    body: Body | None = None,
    culprit: Result | None = None,
    steps: Body = (),
    **own: Any,
) -> Document:
    """The report of a record. The defaults suit a study, and show each of its audits.

    A terminal prints `answer`, `scope`, the evidence in `body`, the findings, and the `steps` to
    take next. By default the answer says that `claim` holds or is false, and `where`. `culprit` is
    the audit whose pair failed or refuted the claim. `own` sets any other field of `Document`.
    """
    is_usual, claim = claim is None, claim or partial(_claim, record)
    answer = answer or phrases.answer(record, claim(WORDS), explained=is_usual, where=where)
    if record.verdict in ("refuted", "estimated") and phrases.whose(record) not in answer:
        answer += phrases.whose(record)
    scope = scope or phrases.scope(record)
    failed = next((each for each in record.audits if each.verdict == "invalid"), None)
    if failed is not None and culprit is None:
        culprit, steps = failed, [*steps, *debugging(failed)]
    if body is None:
        body = table_lines(rows.point_rows(record, rows.settings_that_vary(record)), str.rjust)
    said = _in_sentences([record.reason, *body, *_conduct(record)])
    steps = _in_sentences([*advice.for_any(record), *gate.steps(record), *steps])
    call = record.audited.algorithm.removesuffix("()") if record.audited else None
    whole_scope = f"{call} on {scope}" if call and record.comparison is None else scope
    parts: dict[str, Any] = {
        "headline": f"{claim(SYMBOLS)} for {scope}",
        "scope": whole_scope,
        "paragraphs": [each for each in said if isinstance(each, str)],
        "steps": [each for each in steps if isinstance(each, str)],
        "findings": record.findings,
        **{name: default(record) for name, default in _DEFAULTS.items() if name not in own},
        **own,
    }
    if not parts["rows"]:  # In a table of several records, one with no figures must still show.
        row = {"Algorithm": parts["subject"], "Audit": parts["headline"], "Verdict": record.verdict}
        parts |= {"rows": [row], "legend": ""}
    if not parts["data"]:
        parts["data"] = [{"kind": record.kind, "verdict": record.verdict}]
    lines = [
        Line(answer, record.verdict.upper(), phrases.TONES[record.verdict], indent=0),
        Line(whole_scope, "Scope:"),
        *(Line(each) if isinstance(each, str) else each for each in said),
        *([] if culprit is None else lines_for(_first_difference(culprit))),
        *finding_lines(parts["findings"], with_notes=record.verdict != "invalid"),
        *([] if culprit is None else _last_printed(culprit)),
        *next_lines(steps),
    ]
    return gate.led_by_gate(Document(lines=lines, **parts), record)


def _in_sentences(body: Body) -> list[str | Line]:
    return [as_sentences(each)[0] if isinstance(each, str) else each for each in body if each]


def next_lines(steps: Sequence[str | Line]) -> list[Line]:
    lines = (Line(each) if isinstance(each, str) else each for each in steps)
    return [NEXT] * bool(steps) + [line._replace(indent=max(4, line.indent)) for line in lines]


def _claim(record: Result, notation: Notation) -> str:
    tests_nothing = record.verdict == "estimated" or not record._bounds
    if record.audits and record.estimate is None and tests_nothing:
        # Each of its audits has a figure, and the whole has none.
        return phrases.rho_name(record, notation)
    at_worst = " at worst" * (record.cases is not None and not record._bounds)
    return phrases.claim(record, notation) + phrases.halves(record) + at_worst


def _unshown(record: Result) -> list[str | None]:
    return [*evidence.on_probes(record), evidence.unclaimed(record), evidence.checks(record)]


def caveats(record: ScopedRecord) -> list[str]:
    inexact = (
        f"This is agreement under the named comparison ({phrases.comparison(record)}), "
        "not the exact equality of Arora and Zhang's Definition 2.1."
    )
    if record.replace:
        inexact = "The two samples share rows, and those of Definition 2.1 are independent."
    warnings = phrases.finding_names(record, "warning")
    said = [inexact * (not record.exact), *phrases.about_resampling(record), *_unshown(record)]
    return list(filter(None, [*said, warnings and f"The audit warned of {warnings}."]))


def _conduct(record: Result) -> Body:
    """How the runs were made, and what they do not show. A page has the second in `caveats`."""
    said: list[str | Line | None] = []
    if (used := record.table) is not None:
        size = f"{phrases.plural(used.rows, 'row')} and {phrases.plural(used.columns, 'column')}"
        groups = f", in {phrases.plural(used.units, 'group')} by {used.group}" if used.group else ""
        said += [f"the audit read {size} from {used.name}{groups}", *used.notes]
    if record.verdict == "invalid":
        return said
    # What an older record says of its intervals is not true of those that are shown now.
    meaning = [used.meaning] if used and not record._is_older else phrases.about_resampling(record)
    is_loose = record.verdict == "certified" and not (record.exact or churn.is_measured(record))
    loose = "It certifies agreement as the scope names it, which is less than equal outputs."
    unshown = lines_for(*meaning, loose * is_loose, *_unshown(record))
    return [*said, evidence.replay(record), *unshown]


def sentence(record: ScopedRecord, scope: str | None = None, ending: str | None = None) -> str:
    """The result as a paper would state it. `ending` follows the scope, and gives the evidence."""
    release = phrases.release(record)
    what = f"{phrases.subject(record)} on {scope or phrases.scope(record)}"
    if record.verdict == "invalid":
        errors = phrases.finding_names(record, "error") or "guards"
        return f"An audit with {release} of {what}, was invalid ({errors}), and gives no {RHO}."
    claim = _claim(record, SYMBOLS)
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
    ending = ending or f": {figures(record)}.{limit}"
    return f"An audit with {release} {found} for {what}{ending}"


def figures(audit: ScopedRecord) -> str:
    """The figures of one audit, for a sentence."""
    if audit.estimate is None:
        return "no pair was finished"
    text = evidence.counted(audit, "of runs differed")
    if audit.rule.repeats > 1:
        text += f", and differed on a share {phrases.rate(audit.estimate)}"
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


def _last_printed(audit: Result) -> list[Line]:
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


def _first_difference(audit: Result) -> str | None:
    """Where the outputs first differ or miss, in a refutation."""
    if (pair := first_miss(audit)) is not None:
        return f"Pair {pair:,} is the first with a loss that is too high, or NaN."
    if audit.verdict != "refuted" or audit.witness is None:
        return None
    witness, difference = audit.witness, audit._unsaved.difference
    values = f": {' against '.join(difference)}" if difference else ""
    return f"Pair {witness.pair:,} first differs at {witness.path}{values}."


def debugging(audit: Result) -> list[Line]:
    """The command that runs again the pair that refutes the claim, or that failed."""
    if (pair := first_miss(audit)) is None:
        witness = audit.witness if audit.verdict == "refuted" else None
        pair = witness.pair if witness else audit._unsaved.failed_pair
    if pair is None:
        return []
    return command_lines({f"To run pair {pair:,} in a debugger": check_command(audit, pair=pair)})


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
