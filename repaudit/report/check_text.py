"""The report of one audit. Other commands reuse its parts."""

import shlex

from repaudit.record.parts import Finding, Level
from repaudit.record.result import Result
from repaudit.report import phrases
from repaudit.report.commands import audit_file, rerun
from repaudit.report.text import Line, Tone

_TONES: dict[Level, Tone] = {"error": "bad", "warning": "doubt", "note": "aside"}


def lines(result: Result) -> list[Line]:
    return [
        headline(result),
        *measurements(result),
        *finding_lines(result.findings),
        *differing_pair(result),
        *_what_next(result),
    ]


def headline(result: Result) -> Line:
    text = f"{phrases.claim(result)}  for {phrases.scope(result)}"
    return Line(text, result.verdict.upper(), phrases.TONES[result.verdict], indent=0)


def measurements(result: Result) -> list[Line]:
    audited = result.audited
    what = audited and f"audited {audited.algorithm.removesuffix('()')}"
    used = [name for name in (audited.used if audited else []) if name != "estimator"]
    texts = [
        phrases.evidence(result),
        phrases.what_would_settle(result),
        phrases.caveat(result),
        phrases.loss(result),
        *phrases.spread(result),
        phrases.drawn(result),
        *phrases.table(result),
        phrases.replay(result),
        what and what + (f", using {', '.join(f'`{name}`' for name in used)}" if used else ""),
    ]
    return [Line(text) for text in texts if text]


def finding_lines(findings: list[Finding]) -> list[Line]:
    found = []
    for finding in findings:
        first, *rest = finding.message.split("\n")
        found.append(Line(first, f"{finding.level} {finding.name}:", _TONES[finding.level]))
        found += [Line(text, indent=6, wraps=False) for text in rest]
    return found


def differing_pair(result: Result) -> list[Line]:
    """A pair to look at: the first that differs in a refutation, or the one that failed."""
    unsaved, found = result._unsaved, []
    pair = unsaved.failed_pair
    if unsaved.printed:
        found.append(Line("The last that it printed:"))
        found += [Line(text, indent=6, wraps=False) for text in unsaved.printed.splitlines()[-12:]]
    if result.verdict == "refuted" and result.witness is not None:
        pair = result.witness.pair
        values = f": {' against '.join(unsaved.difference)}" if unsaved.difference else ""
        found.append(Line(f"Pair {pair:,} first differs at {result.witness.path}{values}"))
    if pair is not None:
        found.append(Line("To run that pair in a debugger:"))
        found.append(Line(rerun(result, pair=pair), indent=6, wraps=False))
    return found


def _what_next(result: Result) -> list[Line]:
    if result.verdict != "certified":
        return []
    file = audit_file(result)
    if result.table is not None:
        return [Line("This covers the one distribution behind this table.", tone="aside")]
    hunt = "repaudit.hunt" if file is None else shlex.join(["repaudit", "hunt", file])
    return [Line(f"This covers one distribution. `{hunt}` looks for a worse one.", tone="aside")]
