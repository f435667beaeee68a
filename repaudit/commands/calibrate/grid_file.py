"""The file named by `--out`. It is checked before any work, and written after the audit."""

import os
from pathlib import Path

from repaudit.errors import RepauditError
from repaudit.record.atomic import require_writable
from repaudit.record.result import Result

File = str | os.PathLike[str]


def require_own_file(out: File, record: File | None) -> None:
    if not isinstance(out, str | os.PathLike) or os.fspath(out) in ("", "-"):
        raise RepauditError(f"--out names the grid's file, such as grid.json, not {out!r}.")
    require_writable(out)
    if record is not None and Path(out).resolve() == Path(record).resolve():
        raise RepauditError(
            f"--json names {out} too. Give the grid a file of its own, such as grid.json."
        )


def is_worth_keeping(result: Result) -> bool:
    """A grid that failed its audit must not be left where a pipeline would pick it up."""
    return result.finished and result.verdict in ("certified", "inconclusive")
