"""`repaudit compare`."""

from functools import partial
from typing import Any

import click

from repaudit.commands.compare.run import NOT_FOR_COMPARE, ROUNDS, STUDY, run_compare
from repaudit.console.flags import COUNT, flags, gate_flags
from repaudit.console.help import TopicalCommand
from repaudit.console.running import run_and_report


@click.command(
    "compare",
    cls=TopicalCommand,
    common="data target n pairs json",
    examples=[
        "repaudit compare forest.py linear.py --data table.csv --target label",
        "repaudit compare model.py --data table.csv --target label --limit 2%",
    ],
)
@click.argument("files", nargs=-1, required=True)
@click.option(
    "--vary",
    metavar="WHAT",
    help="What changes between two fits: data, seed or both, or a list of them. Default data.",
)
@click.option(
    "--pairs", metavar="K", type=COUNT, help=f"Rounds of fits for each model. Default {ROUNDS}."
)
@gate_flags
@flags(without=(*NOT_FOR_COMPARE, "pairs"))
def command(files: tuple[str, ...], **options: Any) -> int:
    """Say which model is steadiest, and why.

    Each FILE is an audit file. All are fitted on the same samples and seeds, and each later one is
    set against the first. No claim is decided.

    --limit and --max-loss make it a gate, which every model must pass. One that is no better than
    a trivial guess fails it.

    Exits 0, 1 if the gate fails, 2 if invalid, or 3 if --time cuts the gate short.
    """
    return run_and_report(partial(run_compare, files, None), STUDY.document, options)
