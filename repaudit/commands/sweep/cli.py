"""`repaudit sweep`."""

from functools import partial
from typing import Any

import click

from repaudit.commands.sweep.run import STUDY, run_sweep
from repaudit.console.flags import flags, over_flag
from repaudit.console.help import TopicalCommand
from repaudit.console.running import run_and_report


@click.command(
    "sweep",
    cls=TopicalCommand,
    common="over n rho pairs data target json",
    examples=["repaudit sweep my_algo.py --over n=1e3,1e4,1e5 --rho 0.1 --json sweep.json"],
)
@click.argument("file", required=False)
@over_flag("What to vary: n or any parameter. Repeat it for a curve at each value.", required=True)
@click.option(
    "--bound",
    metavar="[WHAT=]NAME",
    help="Draw this function of FILE as a bound on WHAT: rho (the default), loss or n.",
)
@flags(without=("max_pairs",))
def command(file: str | None, **options: Any) -> int:
    """Estimate rho and the loss against n, or any parameter.

    Each point gets --pairs pairs, by default as under `check`. Over n, it also fits a power law,
    and says about how many samples reach the file's `rho`, or that of --rho. Over n and one more
    parameter, it fits the power of that parameter with which the n needed grows.

    Exits 0 when estimated, 2 if any point is invalid, and 3 if inconclusive.
    """
    return run_and_report(partial(run_sweep, file, None), STUDY.document, options)
