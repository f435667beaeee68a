"""`repaudit paper`."""

import json
from typing import Any

import click

from repaudit.commands.paper.verify import STUDY
from repaudit.console.flags import flags
from repaudit.console.help import TopicalCommand
from repaudit.console.running import Display, run_and_report
from repaudit.record.result import Result


def _case(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"it is not JSON ({error}). Copy it from a violation.") from None


@click.command(
    "paper",
    cls=TopicalCommand,
    examples=[
        "repaudit paper --statements lemmas.py --json lemmas.json",
        "repaudit paper 3.6.1 --using my_rounding.py",
    ],
)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--statements", metavar="FILE", help="Check the statements that this file lists.")
@click.option("--using", metavar="FILE", help="Check the paper's bounds on this file's code.")
@click.option("--effort", metavar="E", type=float, help="Do about E times the work. Default 1.")
@click.option("--case", metavar="JSON", callback=_case, help="Check this one case, with no search.")
@flags("seed", "jobs", "timeout", "time", "scheduler", "json", "resume", "force")
def command(ids: tuple[str, ...], **options: Any) -> int:
    """Check stated bounds: your own, or the paper's.

    An ID is a statement's number in Arora and Zhang's paper, such as 3.6, 3.2.2 or A.1, or one of
    alg1, foams and table1. With none, all of the paper's that apply are checked. Those of our
    decisions and blocks, such as choose and quantile, run when named.

    The file of --statements defines `statements`, a list of repaudit.paper.Statement, and the IDs
    are then its own. That of --using defines any of `round_to_grid(x, a, rng)`,
    `correlated_sample(density, propose, ceiling, rng)` and `exponential_mechanism(loss, propose,
    eta, rng)`.

    Exits 0 if all hold, 1 if one is violated, 2 on an error, and 3 if one is untested.
    """
    from repaudit.paper import run  # Hypothesis is slow to import, and --help does not need it.

    def work(options: dict[str, Any], display: Display) -> Result:
        given = {name: value for name, value in options.items() if value is not None}
        return run(*ids, **given, _show=display.show, _tell=display.tell)

    return run_and_report(work, STUDY.document, options)
