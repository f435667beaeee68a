"""The report of `repaudit paper`: a row for each statement, and how each failure arose."""

import json
from collections.abc import Iterator

import msgspec

from repaudit.findings import Level
from repaudit.record.kinds import PaperRecord
from repaudit.record.paper import JUDGED, Rate, StatementResult, Tightest, own_tightest
from repaudit.record.parts import Figure, Finding
from repaudit.report import defaults, phrases, shell
from repaudit.report.charts import rows_chart
from repaudit.report.command_lines import verify_line
from repaudit.report.document import Document, Value, one_line
from repaudit.report.mathematics import formula
from repaudit.report.text import lines_for, table_lines

_NUMBERING = (
    "Statements are numbered as in Arora and Zhang's Replicable Machine Learning. The manual of "
    "repaudit gives their assumptions, and w.p. means with probability at least. "
)
_LEGEND = (
    "Tightness is the observed value over its bound, on the tightest case found, measured again "
    "afresh."
)
_CAPTION = "How near each statement came to its bound, with one standard error."
_WIDEST_TITLE = 48  # With the other columns, a row then fits in 100.
_VISIBLY_ABOVE = 1.005  # The least tightness that does not round to 1.00.


def document(result: PaperRecord) -> Document:
    statements, suite = result.statements, result.suite
    code = suite.source or "repaudit.algorithms"
    failed = [each for each in statements if each.status != "holds"]
    whose = "" if suite.file else ", against Arora and Zhang's statements"
    cases = phrases.plural(sum(each.cases for each in statements), "case")
    others = "".join(f" {each.id}: {each.status}." for each in failed)
    entries = [(each.id, _tightest(each), 1.0) for each in statements]
    paragraphs = [*(_rate(rate) for each in statements for rate in each.rates), *_notes(result)]
    to_see = {f"To see how {each.id} fails": _case_command(result, each) for each in failed}
    return defaults.document_for(
        result,
        claim=lambda _: _summary(result),
        answer=_summary(result),
        scope=_scope(result),
        body=[
            *table_lines(list(map(_cells, statements)), gap=2),
            *lines_for(*paragraphs, *_limits(result)),
        ],
        steps=defaults.command_lines(to_see) or lines_for("To search harder, raise --effort."),
        subject="",
        caveats=["A search that finds no violation proves nothing."],
        sentence=(
            f"Checked by {phrases.release(result)} on {cases}, for {_scope(result)}{whose}: "
            f"{_summary(result)}.{others} "
            f"{'A true statement' if suite.file else 'Correct code'} is accused with probability "
            f"at most {suite.false_alarm:g}, over the whole run."
        ),
        paragraphs=paragraphs,
        rows=[_row(each, suite.source or "repaudit") for each in statements],
        legend=_LEGEND if suite.file else _NUMBERING + _LEGEND,
        data=[_data(result, each, code) for each in statements],
        findings=[*map(_finding, failed), *result.findings],
        commands={
            "Check the record, running no code": verify_line(result),
            "Replay its cases": verify_line(result, "--replay", code),
            "Search again on a new seed": verify_line(result, "--fresh", code),
            **to_see,
        },
        facts=defaults.facts(result, Effort=phrases.number(suite.effort)),
        chart=rows_chart(entries, _CAPTION, "observed / bound") if statements else None,
    )


def _summary(result: PaperRecord) -> str:
    statuses = [each.status for each in result.statements]
    asked = len(statuses) + len(result.suite.pending)
    others = {
        "violated": statuses.count("violated"),
        "untested": statuses.count("untested"),
        "could not be checked": sum(status not in JUDGED for status in statuses),
        "not yet checked": len(result.suite.pending),
    }
    noun = "statement holds" if asked == 1 else "statements hold"
    parts = [f"{statuses.count('holds')} of {asked} {noun}"]
    parts += [f"{count} {words}" for words, count in others.items() if count]
    return ", ".join(parts)


def _scope(result: PaperRecord) -> str:
    suite = result.suite
    scope = suite.file or suite.using or "repaudit.algorithms"
    if suite.case is not None:
        return f"{scope}, on one case"
    is_part = (suite.listed or 0) > len(result.statements) + len(suite.pending)
    return f"{scope}, which lists {suite.listed}" if is_part else scope


def _notes(result: PaperRecord) -> Iterator[str]:
    for each in result.statements:
        if each.note:
            yield f"{each.id}: {each.note}"
        if any(own.tightness - 3 * own.standard_error > _VISIBLY_ABOVE for own in each.tightest):
            yield f"{each.id}: it read above its bound, too narrowly to refute it. Raise --effort."


def _limits(result: PaperRecord) -> list[str]:
    suite = result.suite
    accused = "any true statement" if suite.file else "correct code"
    return [
        "Tightness is observed / bound on the tightest case: at 1 it is met exactly.",
        f"`holds` means that a search found no violation, and is no proof. The chance of accusing "
        f"{accused} is at most {suite.false_alarm:g}.",
    ]


def _case_command(result: PaperRecord, statement: StatementResult) -> str:
    """The command that checks the counterexample again, on the same randomness."""
    suite = result.suite
    words = ["repaudit", "paper", statement.id]
    if suite.file is not None:
        words += ["--statements", result._unsaved.path or suite.file]
    if suite.using is not None:
        words += ["--using", result._unsaved.path or suite.using]
    words += ["--seed", str(result.seed)]
    if suite.effort != 1:
        words += ["--effort", phrases.number(suite.effort)]
    if suite.timeout is not None:
        words += ["--timeout", phrases.number(suite.timeout)]
    if statement.counterexample is not None:
        words += ["--case", json.dumps(statement.counterexample)]
    return shell.join(words)


def _counterexample(statement: StatementResult) -> list[str]:
    return [f"{name} = {_shown(value)}" for name, value in (statement.counterexample or {}).items()]


def _shown(value: object) -> str:
    """A stored value as Python would write it. JSON holds a tuple or array as a tagged dict."""
    match value:
        case list():
            return f"[{', '.join(map(_shown, value))}]"
        case {"$tuple": list(items)}:
            return f"({_shown(items)[1:-1]}{',' * (len(items) == 1)})"
        case {"$array": [items, *_]}:
            return f"array({_shown(items)})"
        case dict() if len(value) == 1:
            ((tag, inner),) = value.items()
            return f"{tag.lstrip('$')}({_shown(inner)})"
    return repr(value)


def _cells(statement: StatementResult) -> dict[str, str]:
    figures = "; ".join(map(_tightness, statement.tightest)) or "-"
    title = statement.title or one_line(statement.bound)
    title = title if len(title) <= _WIDEST_TITLE else f"{title[: _WIDEST_TITLE - 3]}..."
    named = {"id": statement.id, "statement": title, "status": statement.status}
    return named | {"cases": _cases(statement), "tightness": figures}


def _cases(statement: StatementResult) -> str:
    matters = statement.vacuous > 0 and statement.status in ("holds", "untested")
    return f"{statement.cases:,}" + f" ({statement.vacuous:,} vacuous)" * matters


def _tightness(found: Tightest) -> str:
    error = f" +- {found.standard_error:.3f}" if found.standard_error >= 0.0005 else ""
    return f"{found.among}: " * bool(found.among) + f"{found.tightness:.3f}{error}"


def _rate(rate: Rate) -> str:
    sizes = f"{min(rate.sizes, default=0):.0e} to {max(rate.sizes, default=0):.0e}"
    return (
        f"The excess risk of {rate.learner} on {rate.problem} went as n^{rate.exponent:.3f} (95% "
        f"interval [{rate.low:.3f}, {rate.high:.3f}]), for n from {sizes}. Table 1 has "
        f"{rate.table:.2f}, or {rate.bound:.3f} with its logarithms. Faster is no violation."
    )


def _row(statement: StatementResult, code: str) -> dict[str, str]:
    return {
        "Id": statement.id,
        "Statement": statement.title,
        "Code": code,
        "Status": statement.status,
        "Cases": _cases(statement),
        "Tightness": "" if statement.tightness is None else f"{statement.tightness:.3f}",
        "Bound": formula(statement.bound, statement.latex),
    }


def _data(result: PaperRecord, statement: StatementResult, code: str) -> dict[str, Value]:
    own = own_tightest(statement.tightest)
    return {
        "kind": result.kind,
        "verdict": result.verdict,
        "file": code,
        **msgspec.to_builtins(statement),
        "standard_error": own.standard_error if own else None,
        "seed": result.seed,
    }


def _finding(statement: StatementResult) -> Finding:
    level: Level = "warning" if statement.status == "untested" else "error"
    said = [
        statement.bound or statement.title,
        *_counterexample(statement),
        statement.message or "",
    ]
    return Finding(f"{statement.id} {statement.status}", level, "\n".join(said).rstrip())


def _tightest(statement: StatementResult) -> Figure | str:
    if (own := own_tightest(statement.tightest)) is None:
        return "holds; no ratio to measure" if statement.status == "holds" else statement.status
    error = abs(own.standard_error)
    return Figure(own.tightness, own.tightness - error, own.tightness + error)
