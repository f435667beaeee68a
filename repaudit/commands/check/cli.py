"""`repaudit check`."""

import bdb
import sys
from functools import partial
from typing import Any

import click

from repaudit.commands.check.report import document
from repaudit.commands.check.run import check_in, run_check, run_pair_here
from repaudit.commands.records import document_of
from repaudit.console.flags import COUNT, flags, over_flag
from repaudit.console.help import TopicalCommand
from repaudit.console.running import run_and_report
from repaudit.engine.process.failures import users_traceback
from repaudit.errors import RepauditError
from repaudit.record.kinds import AuditRecord
from repaudit.report.text import printable
from repaudit.review.consistency import audit_problems
from repaudit.review.reproduce import afresh
from repaudit.studies.study import Study

STUDY = Study(
    record=AuditRecord,
    document=document,
    problems=audit_problems,
    fresh=partial(afresh, run=check_in),
)
"""One audit, which is its own record."""


@click.command(
    "check",
    cls=TopicalCommand,
    common="n rho parameters data target time json",
    examples=[
        "repaudit check my_algo.py -n 1000 --rho 0.1 --json result.json",
        "repaudit check model.py --data table.csv --target label",
    ],
)
@click.argument("file", required=False)
@flags()
@over_flag("Decide the claim at each of these values. Repeat it for every combination.")
@click.option("--every-coin", is_flag=True, help="Decide rho for every distribution on {0, 1}.")
@click.option(
    "--counts", is_flag=True, help="With --every-coin, give the algorithm just the number of ones."
)
@click.option("--debug-pair", metavar="K", type=COUNT, help="Run only pair K, in the debugger.")
def command(file: str | None, debug_pair: int | None, **options: Any) -> int:
    """Estimate rho, or decide a claim.

    rho is the chance that two runs differ, on independent samples and with the same seed.

    FILE defines `algorithm(data, rng)` and `sample(n, rng)`, and may state `n` and `rho`.
    FILE:NAME audits another of its functions.

    Exits 0 if certified or estimated, 1 if refuted, 2 if invalid, and 3 if inconclusive.
    """
    if debug_pair is not None:
        return _debug(file, debug_pair, options)
    return run_and_report(partial(run_check, file, None), document_of, options)


def _debug(file: str | None, pair: int, options: dict[str, Any]) -> int:
    try:
        first, second, found = run_pair_here(file, None, pair, options, step=sys.stdin.isatty())
    except RepauditError:
        raise
    except bdb.BdbQuit:
        return 130
    except (Exception, SystemExit) as error:
        raise RepauditError(f"Pair {pair:,} failed.\n{users_traceback(error)}") from None
    click.echo(printable(f"first:  {first!r}\nsecond: {second!r}"))
    if found is None:
        click.echo(f"Pair {pair:,} agrees.")
        return 0
    where = f"{found.path}: {found.first} against {found.second}"
    click.echo(printable(f"Pair {pair:,} first differs at {where}"))
    return 1
