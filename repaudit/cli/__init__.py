"""The command line. It joins the table of studies with `verify` and `report`."""

import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import click

from repaudit.engine.workers import warm_parents
from repaudit.errors import RepauditError
from repaudit.table import STUDIES
from repaudit.version import __version__

_MODULES = {tag: module for tag, module in STUDIES.items() if ":" not in tag}
_MODULES |= {"verify": "repaudit.cli.verify", "report": "repaudit.cli.report"}
# Errors of the disk or the pipe, which are no fault in repaudit.
_OF_THE_MACHINE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE, errno.EIO, errno.EROFS)


class _Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(_MODULES[cmd_name]).command if cmd_name in _MODULES else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="repaudit")
def group() -> None:
    """Audit claims of replicability: P[A(S; r) != A(S'; r)] <= rho.

    Start with `repaudit check my_algo.py`.
    """


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    stopped_by = [signal.SIGINT]

    def stop(number: int, _: object) -> None:
        stopped_by[0] = signal.Signals(number)
        raise KeyboardInterrupt

    # SIGINT needs a handler too: a shell starts a background job with that signal ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows a pipe takes few letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warm_parents.kept():
        if not STUDIES.keys().isdisjoint((arguments or sys.argv[1:])[:1]):
            warm_parents.start_early()
        code = run(arguments)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again at exit, and then exit with 120.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()  # Skips the garbage collection at exit, an eighth of a short command's time.
    sys.exit(128 + stopped_by[0] if code == 130 else code)


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. Only a refutation or a failed check gives 1."""
    try:
        return _run(arguments)
    except (OSError, SystemExit):
        return 2  # Not even the message could be written. click would exit with 1.


def _run(arguments: Sequence[str] | None) -> int:
    # On Windows click expands wildcards itself, even quoted ones, such as the mark in --na "***".
    expand = {"--na", "--sep"}.isdisjoint(sys.argv)
    try:
        code: int = group.main(
            arguments, "repaudit", standalone_mode=False, windows_expand_args=expand
        )
        click.echo(nl=False)  # This flushes.
    except (click.Abort, KeyboardInterrupt):
        return 130
    except click.ClickException as error:
        error.show()
    except RepauditError as error:
        from repaudit.report.text import printable

        click.echo(f"Error: {printable(str(error))}", err=True)
    except SystemExit:  # This is how click and rich answer a closed pipe.
        click.echo("Error: The output was cut short, since its pipe was closed.", err=True)
    except MemoryError:
        click.echo("Error: There is not enough memory. Try a smaller n or fewer --jobs.", err=True)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _OF_THE_MACHINE:
            what = error.filename or "the output"
            click.echo(f"Error: Cannot write {what}: {error.strerror}.", err=True)
            return 2
        import traceback

        traceback.print_exc()
        click.echo("That is a fault in repaudit, and no verdict was reached.", err=True)
    else:
        return code
    return 2
