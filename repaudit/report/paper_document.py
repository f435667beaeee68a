"""The document of `repaudit paper`."""

from __future__ import annotations

import json
import shlex
from typing import TYPE_CHECKING

from repaudit.record.files import name_of
from repaudit.record.paper import Rate, StatementResult, Suite, Tightest
from repaudit.record.parts import Finding
from repaudit.record.result import Result
from repaudit.report import phrases
from repaudit.report.document import Chart, Document, Value, one_line, provenance_facts
from repaudit.report.figure import ACCENT, BAND, INK
from repaudit.report.paper_text import rerun

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEGEND = (
    "Statements are numbered as in Arora and Zhang's Replicable Machine Learning. Tightness is "
    "the observed value over its bound, on the tightest case found, measured again afresh."
)


def document(result: Result) -> Document:
    statements, suite = result.statements or [], result.suite or Suite()
    code = suite.using or "repaudit.algorithms"
    failed = [each for each in statements if each.status != "holds"]
    held = f"{len(statements) - len(failed)} of {phrases.plural(len(statements), 'statement')}"
    cases = phrases.plural(sum(each.cases for each in statements), "case")
    others = "".join(f"; {each.id}: {each.status}" for each in failed)
    verify = ["repaudit", "verify", name_of(result)]
    return Document(
        verdict=result.verdict,
        tone=phrases.TONES[result.verdict],
        headline=f"{held} held for {code}" + (", on one case" if suite.case else ""),
        caveats=["A search that finds no violation proves nothing."],
        sentence=(
            f"Checked by repaudit on {cases}, {held} of Arora and Zhang held for {code}{others}. "
            f"Correct code is accused with probability at most {suite.false_alarm:g}."
        ),
        paragraphs=[
            *(_rate(rate) for each in statements for rate in each.rates),
            *(f"{each.id}: {each.note}" for each in statements if each.note),
        ],
        rows=[_row(each, suite.using or "repaudit") for each in statements],
        legend=_LEGEND,
        data=[_data(result, each, code) for each in statements],
        findings=[*map(_finding, failed), *result.findings],
        commands={
            "Check the record, running no code": shlex.join(verify),
            "Replay its cases": shlex.join([*verify, "--replay", code]),
            "Search again on a new seed": shlex.join([*verify, "--fresh", code]),
            **{f"See how {each.id} fails": rerun(result, each) for each in failed},
        },
        facts={
            "Seed": str(result.seed),
            "Effort": phrases.number(suite.effort),
            **provenance_facts(result),
        },
        chart=_chart(statements),
    )


def _rate(rate: Rate) -> str:
    return (
        f"The excess risk of {rate.learner} on {rate.problem} went as n to the power "
        f"{rate.exponent:.3f} (95% interval [{rate.low:.3f}, {rate.high:.3f}]). Table 1 has "
        f"{rate.table:.2f}, and its bound with the logarithms {rate.bound:.3f}."
    )


def _row(statement: StatementResult, code: str) -> dict[str, str]:
    return {
        "Id": statement.id,
        "Statement": statement.title,
        "Code": code,
        "Status": statement.status,
        "Cases": f"{statement.cases:,}",
        "Tightness": "none" if statement.tightness is None else f"{statement.tightness:.3f}",
    }


def _data(result: Result, statement: StatementResult, code: str) -> dict[str, Value]:
    own, case = _own(statement), statement.counterexample
    return {
        "kind": result.kind,
        "verdict": result.verdict,
        "file": code,
        **{name: getattr(statement, name) for name in ("id", "status", "cases", "tightness")},
        "standard_error": own.standard_error if own else None,
        "counterexample": None if case is None else json.dumps(case),
        "seed": result.seed,
    }


def _own(statement: StatementResult) -> Tightest | None:
    return next((each for each in statement.tightest if not each.among), None)


def _finding(statement: StatementResult) -> Finding:
    case = [f"{name} = {value!r}" for name, value in (statement.counterexample or {}).items()]
    lines = [statement.bound or statement.title, *case, statement.message or ""]
    return Finding(f"{statement.id} {statement.status}", "error", "\n".join(lines).rstrip())


def _chart(statements: list[StatementResult]) -> Chart:
    caption = "How near each statement came to its bound, with one standard error."
    return Chart(lambda axes: _draw(axes, statements), caption, 0.8 + 0.19 * len(statements))


def _draw(axes: Axes, statements: list[StatementResult]) -> None:
    for place, statement in enumerate(statements):
        if (own := _own(statement)) is not None:
            axes.barh(place, own.tightness, 0.65, color=BAND, edgecolor=INK, linewidth=0.5)
            axes.errorbar(own.tightness, place, xerr=abs(own.standard_error), color=INK)
        else:
            held = statement.status == "holds"
            text = "holds; no ratio to measure" if held else statement.status
            axes.text(0.01, place, text, va="center", fontsize=8, color=INK if held else ACCENT)
    axes.axvline(1, color=ACCENT, linestyle=(0, (5, 2)), linewidth=1.2)
    axes.set_yticks(range(len(statements)), [one_line(each.id) for each in statements])
    axes.set(xlim=(0, None), ylim=(len(statements) - 0.4, -0.6), xlabel="observed / bound")
