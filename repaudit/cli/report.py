"""`repaudit report`."""

import click

from repaudit.report.text import printable


@click.command("report")
@click.argument("records", metavar="RECORD...", nargs=-1, required=True)
@click.option("-o", "--out", metavar="OUT", required=True, help="The file to write.")
def command(records: tuple[str, ...], out: str) -> int:
    """Render records as a page, a table or a figure.

    The ending of OUT picks the format: html, tex, md, csv, svg, pdf or png. Several records make
    one table. A record that fails `repaudit verify` is refused.
    """
    from repaudit.report.formats import write_report

    write_report(records, out)
    click.echo(f"Wrote {printable(click.format_filename(out))}")
    return 0
