"""`repaudit hunt`."""

from functools import partial
from typing import Any

import click

from repaudit.commands.hunt.run import STUDY, run_hunt
from repaudit.console.flags import COUNT, flags
from repaudit.console.help import TopicalCommand
from repaudit.console.running import run_and_report
from repaudit.record.parts import OF_A_TABLE


@click.command(
    "hunt",
    cls=TopicalCommand,
    common="n rho parameters time json",
    examples=["repaudit hunt my_algo.py --rho 0.1 --time 5m --json hunt.json"],
)
@click.argument("file", required=False)
@click.option(
    "--budget",
    metavar="RUNS",
    type=COUNT,
    help="Search with at most this many runs. Default 1000/rho, for a claim on rho alone.",
)
@flags(without=("data", "resample", "replace", *OF_A_TABLE))
@click.option("--data", hidden=True)  # Accepted so that the error can explain why hunt refuses it.
def command(file: str | None, **options: Any) -> int:
    """Search for a distribution that refutes a claim.

    FILE is an audit file with a claim `rho` and a `family`, such as {"p": (0.0, 1.0)}. Suspect
    distributions are confirmed on fresh pairs, and --max-pairs limits each confirmation. With an
    accuracy claim, a second search looks for misses.

    Exits 1 if refuted, 0 if not, which proves nothing, 2 if invalid, and 3 if inconclusive.
    """
    return run_and_report(partial(run_hunt, file, None), STUDY.document, options)
