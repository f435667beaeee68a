"""`repaudit verify`."""

import sys
from contextlib import closing
from typing import Any

import click

from repaudit.certificate.run import run_verify
from repaudit.certificate.verification import Verification, lines
from repaudit.console.flags import flags, values_set
from repaudit.console.help import TopicalCommand
from repaudit.console.running import Display
from repaudit.engine.audit.checkpoints import Interrupted
from repaudit.errors import RepauditError
from repaudit.record.result import to_json
from repaudit.report.text import print_lines, printable

_WORST_FIRST = (1, 2, 3, 0)


@click.command(
    "verify",
    cls=TopicalCommand,
    common="parameters data",
    examples=["repaudit verify result.json", "repaudit verify result.json --fresh my_algo.py"],
)
@click.argument("records", metavar="RECORD...", nargs=-1, required=True)
@click.option("--replay", metavar="FILE", help="Run FILE on the record's seed, and compare.")
@click.option("--fresh", metavar="FILE", help="Audit the same claim with FILE, on a new seed.")
@click.option(
    "--set",
    "parameters",
    metavar="NAME=VALUE",
    multiple=True,
    callback=lambda _, __, pairs: {k: v if v[1:] else v[0] for k, v in values_set(pairs).items()},
    help="Supply or repeat a setting, once for each of its values.",
)
@flags("command", "data", "holdout", "grid", "jobs", "timeout", "scheduler", "json", "force")
def command(records: tuple[str, ...], replay: str | None, fresh: str | None, **options: Any) -> int:
    """Check someone's certificates.

    Recomputes the stopping point, the interval and the verdict from the record's outcomes, and
    runs none of the author's code. --replay and --fresh check the hashes and then run FILE, so
    read it first. --set supplies a value that the record left out. It must also repeat each
    value that holds more than numbers and plain words, since that may be code.

    Exits 0 if the record stands, whatever its verdict, 1 if it does not, and 2 on an error or in a
    different environment. With --fresh it exits as `check` does, and --json saves the new audit.
    Of several records, each is checked, and the exit code is that of the worst.
    """
    if len(records) == 1:
        return _verify(records[0], replay, fresh, options)
    if options["json"] is not None:
        raise RepauditError("--json saves one fresh audit, so it goes with one record.")
    codes = []
    for record in records:
        click.echo(f"{printable(click.format_filename(record))}:")
        try:
            codes.append(_verify(record, replay, fresh, options))
        except RepauditError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            codes.append(2)
        click.echo()
    click.echo(f"{codes.count(0)} of {len(records)} records pass.")
    return min(codes, key=_WORST_FIRST.index)


def _verify(record: str, replay: str | None, fresh: str | None, options: dict[str, Any]) -> int:
    to_stdout = options["json"] == "-" and fresh is not None
    if to_stdout:
        options["json"] = None
    with closing(Display()) as display:
        try:
            found = run_verify(record, replay, fresh, options, display)
        except Interrupted as stopped:
            display.close()
            display.tell(f"Interrupted on the seed {stopped.result.seed}. Nothing was verified.")
            raise
    print_lines(lines(found), sys.stderr if to_stdout else sys.stdout)
    if to_stdout and found.fresh is not None:
        sys.stdout.write(to_json(found.fresh))
    return _exit_code(found, asked_afresh=fresh is not None)


def _exit_code(found: Verification, *, asked_afresh: bool) -> int:
    if asked_afresh:
        if found.fresh is None:
            return 2
        return 1 if found.problems else found.fresh._exit_code
    return {"failed": 1, "different-environment": 2}.get(found.status, 0)
