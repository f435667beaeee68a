"""`repaudit calibrate`."""

from functools import partial
from typing import Any

import click

from repaudit.commands.calibrate.run import STUDY, run_calibrate
from repaudit.console.flags import COUNT, flags
from repaudit.console.help import TopicalCommand
from repaudit.console.running import run_and_report


@click.command(
    "calibrate",
    cls=TopicalCommand,
    common="rho n data target json",
    examples=[
        "repaudit calibrate my_algo.py --rho 0.1 --out grid.json",
        "repaudit calibrate scores.py --rho 0.1 --decide best",
    ],
)
@click.argument("file", required=False)
@click.option(
    "--out", metavar="FILE", default="grid.json", help="Save the grid here. Default grid.json."
)
@click.option(
    "--pilot", metavar="K", type=COUNT, help="Pairs of fits that choose the grid. Default 100."
)
@click.option(
    "--decide",
    metavar="RULE",
    help="Turn scores into a decision by this rule: best, top:K, ranking or above:T.",
)
@flags(without=("grid", "list", "churn"))
def command(file: str | None, **options: Any) -> int:
    """Fit a rounding that makes an algorithm replicable, then audit it afresh.

    FILE is an audit file whose `algorithm` returns a real array, or whose `estimator` is a linear
    scikit-learn model. With --decide it returns a score for each candidate, higher for better, and
    the grid is the least noise that makes the decision replicable. The grid is written unless its
    one audit is refuted or invalid.

    Exits 0 if certified, 1 if refuted, 2 if invalid, and 3 if inconclusive.
    """
    return run_and_report(partial(run_calibrate, file, None), STUDY.document, options)
