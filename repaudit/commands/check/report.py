"""The report of one audit."""

from typing import Any

from repaudit.commands.check.chart import audit_chart
from repaudit.record.kinds import AuditRecord
from repaudit.record.result import Result
from repaudit.report import churn, defaults, phrases, rows, shell
from repaudit.report.command_lines import audit_file, check_command, verify_commands
from repaudit.report.defaults import Body, document_for
from repaudit.report.document import Document
from repaudit.report.text import lines_for

SAME_AUDIT = "Run the same audit"
_METHODS = {
    "sequential": "a sequential test, valid at any stopping time",
    "clopper-pearson": "a fixed number of pairs, with a Clopper-Pearson interval",
    "betting": "a fixed number of pairs, with a betting interval",
    None: "a fixed number of pairs, with no interval",
}


def document(audit: AuditRecord) -> Document:
    body = [
        *lines_for(churn.mean(audit)),
        churn.over_pairs(audit),
        *lines_for(phrases.evidence(audit), phrases.accuracy(audit)),
        phrases.global_stability(audit),
        phrases.commonest(audit),
        *limits(audit),
        phrases.loss(audit),
        *churn.changes(audit),
        *details(audit),
    ]
    advice = defaults.pair_to_debug(audit) + lines_for(_what_it_covers(audit), tone="aside")
    return document_for(audit, body=body, advice=advice, **parts(audit))


def limits(audit: Result) -> Body:
    settle = phrases.what_would_settle(audit)
    return [*lines_for(phrases.one_at_a_time(audit)), settle, *defaults.limits(audit)]


def details(audit: Result) -> Body:
    of_outputs = [*phrases.spread(audit), phrases.drawn(audit), phrases.parting(audit)]
    return [*of_outputs, *defaults.conduct(audit), *defaults.audited(audit)]


def parts(audit: AuditRecord) -> dict[str, Any]:
    """The fields of a `Document` in which one audit differs from a study of several."""
    most = "at most " if audit.rule.sequential or audit.out_of_time else ""
    how = "pairs until the time ran out" if audit.out_of_time else _METHODS[audit.method]
    method = f"{how}; {most}{phrases.plural(audit.rule.budget, 'pair')}"
    return {
        "rows": [rows.row(audit)],
        "data": [rows.data(audit)],
        "commands": verify_commands(audit) | {SAME_AUDIT: check_command(audit)},
        "facts": defaults.facts(audit, Method=method)
        | {"Digest of the outputs": audit.evidence.digest},
        "chart": audit_chart(audit),
    }


def _what_it_covers(audit: Result) -> str | None:
    if audit.verdict != "certified":
        return None
    if audit.table is not None:
        return "This covers the one distribution behind this table."
    file = audit_file(audit)
    flags = ["--list", str(audit.list_size)] if audit.list_size else []
    hunt = "repaudit.hunt" if file is None else shell.join(["repaudit", "hunt", file, *flags])
    return f"This covers one distribution. `{hunt}` looks for a worse one."
