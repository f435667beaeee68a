"""Audit claims of replicability: P[A(S; r) != A(S'; r)] <= rho.

Every pytest run imports this package for its plugin, so each name loads on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from repaudit.errors import RepauditError

if TYPE_CHECKING:
    from repaudit.certificate import verify
    from repaudit.record import Result, load
    from repaudit.studies.calibrate import calibrate
    from repaudit.studies.check import check, debug
    from repaudit.studies.hunt import hunt
    from repaudit.studies.sweep import sweep

__version__ = "0.1.0"
__all__ = [
    "RepauditError",
    "Result",
    "calibrate",
    "check",
    "debug",
    "hunt",
    "load",
    "sweep",
    "verify",
]

_HOMES = {
    "Result": "record",
    "calibrate": "studies.calibrate",
    "check": "studies.check",
    "debug": "studies.check",
    "hunt": "studies.hunt",
    "load": "record",
    "sweep": "studies.sweep",
    "verify": "certificate",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'repaudit' has no attribute {name!r}")
        return getattr(importlib.import_module(f"repaudit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
