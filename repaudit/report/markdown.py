"""A report for a README or a review."""

import re
from collections.abc import Sequence

from repaudit.record.parts import Finding
from repaudit.report.document import Document, one_line
from repaudit.report.tables import ShownTable, tables_of
from repaudit.report.text import printable

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "&#36;", "~": "&#126;", "@": "&#64;"}
_MARKUP = re.compile(
    r"[\\`*|#]|(?<![^\W_])_|_(?![^\W_])"  # An underscore inside a word is no emphasis.
    r"|\[(?![\d., ]+\](?![(\[:]))|(?<=\])\("  # Nor is an interval a link.
    r"|:(?=//)|(?<=www)\.|^[-+=]",
    re.IGNORECASE,
)


def as_markdown(documents: Sequence[Document]) -> str:
    tables = [block for table in tables_of(documents) for block in _table(table)]
    if len(documents) == 1:
        blocks = [*_verdict(documents[0], "#"), *tables, *_details(documents[0], "##")]
    else:
        blocks = ["# Replicability audits", *tables]
        for document in documents:
            blocks += [*_verdict(document, "##"), *_details(document, "###")]
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", one_line(text).strip())
    escaped = re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)  # It would start a list.
    return escaped.translate(str.maketrans(_ENTITIES))


def _verdict(document: Document, heading: str) -> list[str]:
    return [
        f"{heading} {document.outcome.upper()}: {escape(document.lines[0].text)}",
        f"**Scope:** {escape(document.scope)}",
        *map(escape, [document.sentence, *document.caveats]),
    ]


def _details(document: Document, heading: str) -> list[str]:
    blocks = ["\n".join(f"- {escape(paragraph)}" for paragraph in document.paragraphs)]
    if document.findings:
        blocks.append(f"{heading} Findings")
        blocks += [block for finding in document.findings for block in _finding(finding)]
    if document.steps:
        blocks += [f"{heading} What to do next", *map(escape, document.steps)]
    commands = [f"# {purpose}\n{command}" for purpose, command in document.commands.items()]
    facts = [f"- {escape(name)}: {escape(fact)}" for name, fact in document.facts.items()]
    reproduce = _verbatim("\n".join(commands), "sh")
    return [*blocks, f"{heading} How to reproduce it", reproduce, "\n".join(facts)]


def _finding(finding: Finding) -> list[str]:
    first, _, rest = finding.message.partition("\n")
    lead = f"**{finding.level} {escape(finding.name)}:** {escape(first)}"
    return [lead, _verbatim(rest, "text")] if rest else [lead]


def _verbatim(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def _table(table: ShownTable) -> list[str]:
    rows = [list(map(escape, cells)) for cells in [table.headings, *table.rows]]
    rows.insert(1, ["---"] * len(table.headings))
    grid = "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
    return [escape(table.caption), grid, escape(table.notes)]
