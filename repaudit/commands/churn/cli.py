"""`repaudit churn`."""

from typing import Any

import click

from repaudit.commands.churn.run import STUDY, churn
from repaudit.console.flags import COUNT, flags, gate_flags
from repaudit.console.running import run_and_report
from repaudit.record.parts import DIALECT


@click.command("churn")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--baseline", metavar="FILE", help="Set each file against this one.")
@click.option("--truth", metavar="FILE", help="The right answers. Adds the loss, and flips.")
@click.option("--key", metavar="COLUMN", help="Match rows by this column.")
@click.option("--column", metavar="COLUMN", help="The prediction, if several columns remain.")
@click.option("--target", metavar="COLUMN", help="The right answer, if --truth has other columns.")
@click.option("--by", metavar="COLUMN", help="Churn for each segment, worst first.")
@click.option(
    "--compare",
    metavar="WHAT",
    help="predictions (the default), probabilities, support for selected features, or top:K.",
)
@click.option(
    "--out-of", metavar="N", type=COUNT, help="How many features there were to select from."
)
@gate_flags
@flags("tolerance", "confidence", *DIALECT)
@click.option("--show-rows", is_flag=True, help="Let the record name segments and features.")
@flags("json", "force")
def command(files: tuple[str, ...], **options: Any) -> int:
    """Measure churn from saved predictions.

    Each FILE holds one model's predictions on the same rows, as a table or a .npy file. Every file
    is set against every other, or against --baseline. No code is run.

    Exits 0, or 1 if a gate fails, or 2 on bad input.
    """
    return run_and_report(lambda options, _: churn(files, **options), STUDY.document, options)
