"""The report of one audit."""

from typing import Any

from repaudit.commands.check.chart import audit_chart
from repaudit.record.kinds import AuditRecord
from repaudit.record.result import Result
from repaudit.report import advice, churn, defaults, evidence, phrases, rows
from repaudit.report.command_lines import check_command, verify_commands
from repaudit.report.defaults import Body, document_for
from repaudit.report.document import Document, as_sentences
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
        *lines_for(*as_sentences(churn.mean(audit))),
        churn.over_pairs(audit),
        *counts(audit),
        evidence.global_stability(audit),
        evidence.commonest(audit),
        evidence.loss(audit),
        *churn.changes(audit),
        *evidence.spread(audit),
        evidence.drawn(audit),
        evidence.parting(audit),
    ]
    steps = [*_steps(audit), *advice.if_refuted(audit), *defaults.debugging(audit)]
    return document_for(
        audit, answer=_estimate(audit), body=body, culprit=audit, steps=steps, **parts(audit)
    )


def _estimate(audit: Result) -> str | None:
    if audit.verdict != "estimated" or audit.list_size or audit.estimate is None:
        return None
    said = f"{phrases.claim(audit)}: {phrases.disagreement(audit)}"
    return churn.answer(audit) or f"{said} in {phrases.share(audit.estimate)} of pairs"


def counts(audit: Result) -> Body:
    return lines_for(*as_sentences(evidence.of_rho(audit), evidence.accuracy(audit)))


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


def _steps(audit: AuditRecord) -> Body:
    if audit.verdict == "estimated":
        gate = "To fail a build when the churn is too high, use `repaudit compare --limit`."
        return lines_for(gate if audit._churn else "To test a claim, give --rho.")
    if audit.verdict != "certified":
        return [advice.to_settle(audit)]
    if audit.table is not None:
        return lines_for("This covers the one distribution behind this table. Audit others anew.")
    return lines_for(
        "This covers one distribution. To look for a worse one, give `repaudit hunt` a `family` "
        "of distributions, with the same claim and the same settings of the algorithm."
    )
