"""Noticing that an input file is really a checkpoint left by an earlier audit.

Runs that find their checkpoints already there only read, so the file watch sees nothing wrong.
Here one run is shown a disk without them. If it then tries to save one, it was a cache.
"""

import errno
import os
import sys
from typing import Any

from repaudit.engine.inside import file_watch
from repaudit.engine.inside.run import run_once
from repaudit.engine.inside.subject import Subject
from repaudit.engine.job import RunFailure
from repaudit.engine.streams import FIRST


class _Stopped(BaseException):
    """Ends the run before it can change anything."""


def saved_when_missing(subject: Subject, inputs: list[str], pair: int) -> str | None:
    """The input that a run would write if it were not there. This spoils the process."""
    hidden = set(inputs)
    saved: list[str] = []
    real_stat = os.stat

    def refuse(path: Any) -> None:
        if isinstance(path, str | os.PathLike) and os.path.abspath(path) in hidden:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)

    def stat(path: Any, **options: Any) -> os.stat_result:
        refuse(path)
        return real_stat(path, **options)

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if file_watch.watch.phase != "algorithm":
            return
        if event in ("socket.getaddrinfo", "socket.connect", "subprocess.Popen", "os.system"):
            raise _Stopped  # A missing download is no checkpoint, and must not be fetched again.
        if not (use := file_watch.touched(event, arguments)):
            return
        path, reads, writes, _ = use
        if writes:
            # Careful code writes a draft beside the file, under a name that begins alike.
            saved.extend(name for name in inputs if path.startswith(name))
            if saved:
                raise _Stopped
        if reads:
            refuse(path)

    os.stat = stat
    sys.addaudithook(hook)
    before = {path: _modified(real_stat, path) for path in inputs}
    try:
        run_once(subject, pair, FIRST)
    except RunFailure:
        pass  # An honest input is simply missed.
    finally:
        os.stat = real_stat
    saved += [path for path in inputs if _modified(real_stat, path) != before[path]]
    return saved[0] if saved else None


def _modified(stat: Any, path: str) -> int | None:
    try:
        return int(stat(path).st_mtime_ns)
    except OSError:
        return None
