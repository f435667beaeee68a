"""The one rule for every file that we write: without `--force`, it replaces only its own kind."""

import os
from collections.abc import Callable
from pathlib import Path

from repaudit.errors import RepauditError
from repaudit.record.atomic import is_stream


def require_replaceable(
    path: str | os.PathLike[str], is_ours: Callable[[Path], bool], ours: str, *, force: bool
) -> None:
    """Raise if writing this file or folder would lose something. Call it before any work.

    `ours` says in words what `is_ours` accepts. A link is judged by what it leads to, since that
    is what gets written.
    """
    if force or not os.path.exists(path) or is_stream(path):
        return
    target = Path(path)
    try:
        is_empty = not (any(target.iterdir()) if target.is_dir() else target.stat().st_size)
        if is_empty or is_ours(target):
            return
    except (RepauditError, OSError):  # What we cannot read is not ours.
        pass
    raise RepauditError(
        f"Writing {path} would overwrite something that is not {ours}. "
        "Give another name, or replace it with --force (force=True in Python)."
    )
