"""The command line. Each command is the `command` of the module with its name."""

import gc
import importlib
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

import repaudit
from repaudit.errors import RepauditError

COMMANDS = ("check", "hunt", "sweep", "calibrate", "paper", "verify", "report")


class _Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"repaudit.cli.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(repaudit.__version__, prog_name="repaudit")
def group() -> None:
    """Audit claims of replicability: P[A(S; r) != A(S'; r)] <= rho.

    Start with `repaudit check my_algo.py`.
    """


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    stopped_by = [signal.SIGINT]

    def stop(number: int, _: object) -> None:
        stopped_by[0] = signal.Signals(number)
        raise KeyboardInterrupt

    # Also SIGINT, which a shell leaves ignored for a job in the background.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    code = run(arguments)
    gc.freeze()  # The collection at exit would be an eighth of a short command.
    sys.exit(128 + stopped_by[0] if code == 130 else code)


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. Only a refutation or a failed check gives 1."""
    try:
        code: int = group.main(arguments, "repaudit", standalone_mode=False)
    except (click.Abort, KeyboardInterrupt):
        return 130
    except click.ClickException as error:
        error.show()
    except RepauditError as error:
        from repaudit.report.text import printable

        click.echo(f"Error: {printable(str(error))}", err=True)
    except SystemExit:
        pass  # click's answer to a closed pipe, with the code of a refutation.
    except Exception:
        import traceback

        traceback.print_exc()
        click.echo("That is a fault in repaudit, and no verdict was reached.", err=True)
    else:
        return code
    return 2
