"""The reports of a comparison: its answers first, then its tables, then what changes."""

import msgspec

from repaudit.commands.check import report as check
from repaudit.commands.compare import answers
from repaudit.commands.compare.chart import comparison_chart
from repaudit.commands.compare.summary import (
    ComparisonRecord,
    as_comparison,
    is_share,
    loss_name,
    with_figures,
)
from repaudit.record.comparison import Row
from repaudit.record.parts import Figure
from repaudit.record.result import Result
from repaudit.report import churn, phrases
from repaudit.report.command_lines import compare_command, verify_commands
from repaudit.report.document import Document, Value, as_sentences, facts_of
from repaudit.report.resampling import about_resampling, whose
from repaudit.report.text import Line, aligned, finding_lines, lines_for


def lines(result: Result) -> list[Line]:
    record = with_figures(as_comparison(result))
    said = [phrases.headline(record, f"{_what(record)}  for {phrases.scope(record)}")]
    said += lines_for(*answers.answers(record), *_state(record))
    if record.rows:
        said += [Line(""), *_tables(record), Line(""), *lines_for(_legend(record), _hint(record))]
    said += lines_for(*_changes(record), *phrases.table(record), phrases.replay(record))
    said += finding_lines(record.findings)
    failed = [audit for audit in record.audits if audit.verdict == "invalid"]
    return said + (check.differing_pair(failed[0]) if failed else [])


def _what(record: ComparisonRecord) -> str:
    names = record.comparison.names
    of = names[0] if len(names) == 1 else f"{len(names)} models"
    return f"{answers.measure(record) if record.rows else 'comparison'} of {of}"


def _state(record: ComparisonRecord) -> list[str | None]:
    if record.verdict == "invalid":
        return ["One model's audit is invalid, so no figures are given."]
    return [
        record.reason and f"{record.reason} {phrases.HOW_TO_RESUME}",
        phrases.out_of_time(record),
    ]


def _legend(record: ComparisonRecord) -> str:
    what = f"Means of {phrases.plural(record.pairs, 'round')}"
    if record.comparison.measure == "churn":
        what = f"Churn: the share of {churn.what_changes(record, 'that ')}. {what}"
    paired = " Differences are paired." * (len(record.audits) > 1)
    level = phrases.percent(record.confidence)
    return f"{what}, with approximate {level} intervals{whose(record)}.{paired}"


def _hint(record: ComparisonRecord) -> str | None:
    if {"data", "seed"} <= set(record.retraining.vary):
        return None
    return "--vary data,seed,both says whether the data or the seed is to blame."


def _cells(record: ComparisonRecord, row: Row) -> tuple[dict[str, str], dict[str, str]]:
    """Those about churn and those about loss, by heading."""
    as_share, first = is_share(record), record.comparison.names[0]
    against = {
        each.measure: answers.with_ends(
            Figure(each.estimate, each.low, each.high),
            as_share=as_share and each.measure == "churn",
            sign="+",
        )
        for each in record.differences
        if (each.name, each.vary) == (row.name, row.vary)
    }
    own = answers.with_ends(Figure(row.churn, row.low, row.high), as_share=as_share)
    of_churn = {"varied": row.vary, answers.measure(record): own}
    of_churn[f"less that of {first}"] = against.get("churn", "")
    if record.churn is not None:
        of_churn[f"pairs above {phrases.percent(record.churn)}"] = f"{row.estimate:.0%}"
    name = loss_name(record)
    of_loss = {name: "none" if row.loss is None else answers.mean_loss(row.loss)} if name else {}
    return of_churn, of_loss and of_loss | {f"less that of {first}": against.get("loss", "")}


def _split_rows(record: ComparisonRecord) -> list[list[dict[str, str]]]:
    """A table of churn, and one of loss if there is any."""
    cells = [(row.name, *_cells(record, row)) for row in record.rows]
    of_churn = [{"model": name, **own} for name, own, _ in cells]
    of_loss = {name: {"model": name, **own} for name, _, own in cells if own}
    return [table for table in (of_churn, list(of_loss.values())) if table]


def _tables(record: ComparisonRecord) -> list[Line]:
    said: list[Line] = []
    for table in _split_rows(record):
        headings = [heading for heading in table[0] if any(row[heading] for row in table)]
        cells = [headings, *([row[heading] for heading in headings] for row in table)]
        said += [*[Line("")] * bool(said), *aligned(cells, str.ljust, "   ")]
    return said


def _changes(record: ComparisonRecord) -> list[str]:
    """Of the pairs that vary the data, unless one other thing alone is varied."""
    if record.verdict == "invalid":
        return []
    every = zip(record.comparison.names, record.audits, strict=True)
    said = {name: churn.changes(audit) for name, audit in every}
    first, *others = said.values()
    shared = [text for text in first if all(text in texts for texts in others)]
    own = [f"in {name}, {text}" for name in said for text in said[name] if text not in shared]
    return shared + own


def document(result: Result) -> Document:
    record = with_figures(as_comparison(result))
    what = f"{_what(record)} for {phrases.scope(record)}"
    said = " ".join(filter(None, [*answers.answers(record), *_state(record)]))
    read = phrases.table(record, with_meaning=False)
    commands = verify_commands(result)
    return Document(
        verdict=record.verdict,
        headline=what,
        subject=", ".join(record.comparison.names),
        caveats=about_resampling(record),
        sentence=said,
        paragraphs=as_sentences(*_changes(record), *read, phrases.replay(record)),
        rows=[
            {heading[0].upper() + heading[1:]: cell for heading, cell in row.items()}
            for table in _split_rows(record)
            for row in table
        ],
        legend=_legend(record),
        data=[_data(record, row) for row in record.rows],
        findings=record.findings,
        commands={**commands, "Run the same comparison": compare_command(record)},
        facts=_facts(record),
        chart=comparison_chart(record),
    )


def _data(record: ComparisonRecord, row: Row) -> dict[str, Value]:
    own = {"kind": "compare", "verdict": record.verdict, **msgspec.structs.asdict(row)}
    own |= churn.columns(Figure(row.churn, own.pop("low"), own.pop("high")))
    for each in record.differences:
        if (each.name, each.vary) == (row.name, row.vary):
            ends = {"": each.estimate, "_low": each.low, "_high": each.high}
            own |= {f"{each.measure}_difference{end}": value for end, value in ends.items()}
    about = {"measure": record.comparison.measure, "pairs": record.pairs, "n": record.n}
    return {**own, **about, "scope": phrases.scope(record)}


def _facts(record: ComparisonRecord) -> dict[str, str]:
    facts = facts_of(record, Runs=f"{record.runs:,}")
    facts = {name: fact for name, fact in facts.items() if not name.startswith("SHA-256")}
    for model, audit in zip(record.comparison.names, record.audits, strict=True):
        facts[f"Model {model}"] = audit.audited.algorithm.removesuffix("()")
        for name, digest in audit.provenance.files.items():
            facts[f"SHA-256 of {model if name == audit.audited.file else name}"] = digest
    return facts | ({f"Digest of {record.table.name}": record.table.sha256} if record.table else {})
