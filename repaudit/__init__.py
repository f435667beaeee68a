"""Audit claims of replicability: P[A(S; r) != A(S'; r)] <= rho.

Every pytest run imports this package for its plugin, so each name loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from repaudit.errors import RepauditError
from repaudit.version import __version__ as __version__

if TYPE_CHECKING:
    from repaudit.certificate import verify
    from repaudit.commands.calibrate.run import calibrate
    from repaudit.commands.check.run import check, debug
    from repaudit.commands.churn.run import churn
    from repaudit.commands.compare.run import compare
    from repaudit.commands.hunt.run import hunt
    from repaudit.commands.sweep.run import sweep
    from repaudit.record import Result, load

__all__ = [
    "RepauditError",
    "Result",
    "calibrate",
    "check",
    "churn",
    "compare",
    "debug",
    "hunt",
    "load",
    "sweep",
    "verify",
]

_HOMES = {
    "Result": "record",
    "load": "record",
    "verify": "certificate",
    "debug": "commands.check.run",
}
"""Any other name is that of a command, and is in its folder."""


def _load(name: str) -> object:
    if name == "families":
        return import_module("repaudit.families")
    if name not in __all__:
        raise AttributeError(f"module 'repaudit' has no attribute {name!r}")
    return getattr(import_module(f"repaudit.{_HOMES.get(name, f'commands.{name}.run')}"), name)


if not TYPE_CHECKING:  # The type checker would take any misspelt name for one of ours.
    __getattr__ = _load


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
