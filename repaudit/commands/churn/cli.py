"""`repaudit churn`."""

from typing import Any

import click

from repaudit.commands.churn.run import STUDY, churn
from repaudit.console.flags import COUNT, flags, gate_flags
from repaudit.console.help import TopicalCommand
from repaudit.console.running import run_and_report
from repaudit.record.parts import DIALECT


@click.command(
    "churn",
    cls=TopicalCommand,
    common="baseline truth key column target by limit max_loss json",
    examples=[
        "repaudit churn run1.npy run2.npy run3.npy",
        "repaudit churn new.csv --baseline live.csv --key id --limit 2%",
    ],
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--baseline", metavar="FILE", help="Compare each file with this one only.")
@click.option("--truth", metavar="FILE", help="The right answers, to measure the loss too.")
@click.option("--key", metavar="COLUMN", help="Match rows by this column.")
@click.option("--column", metavar="COLUMN", help="The column that holds the prediction.")
@click.option("--target", metavar="COLUMN", help="The column of --truth that holds the answer.")
@click.option("--by", metavar="COLUMN", help="Give churn for each value of this column.")
@click.option(
    "--compare",
    metavar="WHAT",
    help="What the files hold: predictions (the default), probabilities, support for selected "
    "features, or top:K for rankings.",
)
@click.option(
    "--out-of", metavar="N", type=COUNT, help="How many features there were to select from."
)
@gate_flags
@flags("metric", "tolerance", "confidence", *DIALECT)
@click.option("--show-rows", is_flag=True, help="Let the record name segments and features.")
@flags("json", "force")
def command(files: tuple[str, ...], **options: Any) -> int:
    """Measure churn from saved predictions.

    Churn is the share of rows on which two models answer differently.

    Each FILE holds one model's predictions on the same rows, as a table or a .npy file. Every file
    is compared with every other, or with --baseline. No code is run.

    Exits 0, or 1 if a gate fails, or 2 on bad input.
    """
    return run_and_report(lambda options, _: churn(files, **options), STUDY.document, options)
