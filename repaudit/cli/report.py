"""`repaudit report`."""

from functools import partial
from pathlib import Path

import click

from repaudit.commands.records import verified_document
from repaudit.console.flags import flags
from repaudit.console.help import TopicalCommand
from repaudit.errors import RepauditError
from repaudit.record.atomic import require_writable, write_atomically
from repaudit.record.files import load
from repaudit.record.replacing import require_replaceable
from repaudit.report.document import labelled, one_line
from repaudit.report.seal import is_our_report
from repaudit.report.text import printable


@click.command(
    "report",
    cls=TopicalCommand,
    common="force",
    examples=[
        "repaudit report result.json -o figure.pdf",
        "repaudit report a.json b.json --label Ours --label Baseline -o table.tex",
        "repaudit report result.json -o repaudit.bib",
    ],
)
@click.argument("records", metavar="RECORD...", nargs=-1)
@click.option("-o", "--out", metavar="OUT", required=True, help="The file to write.")
@click.option(
    "--label",
    "labels",
    metavar="TEXT",
    multiple=True,
    help="Your name for a record. Give one for each.",
)
@flags("force")
def command(records: tuple[str, ...], out: str, labels: tuple[str, ...], force: bool) -> int:
    """Make a page, a table, a figure or a citation.

    Each RECORD is a file that --json saved. One that fails `repaudit verify` is refused.

    The ending of OUT picks the format: html or md for a page, tex or csv for a table, and pdf or
    svg for a paper's figure. A png has its verdict as a title. A bib cites the release that wrote
    the records, or with no RECORD this one.
    """
    if labels and len(labels) != len(records):
        raise RepauditError(
            f"Give --label once for each record, in their order: {len(records)}, not {len(labels)}."
        )
    if not all(map(str.strip, labels)):
        raise RepauditError("A --label names a row, so it cannot be empty.")
    from repaudit.report.formats import ENDINGS, render  # --help has no need of Jinja.

    ending = Path(out).suffix.lower().removeprefix(".")
    if ending not in ENDINGS:
        listed = ", ".join(f".{each}" for each in ENDINGS)
        raise RepauditError(f"The ending of {out} picks the format. Use one of {listed}.")
    if not records and ending != "bib":
        raise RepauditError("Name a RECORD, which is a file that --json saved.")
    require_writable(out)
    is_ours = partial(is_our_report, ending=ending)
    require_replaceable(out, is_ours, "a report as repaudit wrote it", force=force)
    documents = [verified_document(load(path), path) for path in records]
    if labels:
        documents = list(map(labelled, documents, labels))
    write_atomically(out, render(documents, ending))
    click.echo(f"Wrote {printable(click.format_filename(out))}")
    if ending in ("pdf", "svg", "png"):
        click.echo("For its caption:")
        for each in documents:
            said = [each.chart.caption if each.chart else "", each.sentence, *each.caveats]
            click.echo(one_line(" ".join(said)).strip())
    return 0
