"""The script that starts a child interpreter, and ties its life to its parent's.

It imports nothing heavy before the tie is made.
"""

import gc
import os
import signal
import sys
from importlib import machinery, util


def _end_with_parent(lifeline: int, scratch: str) -> None:
    """Fork a sentinel that kills this process group once the parent has gone, however it went.

    A thread could not do it: a run stuck in C never lets go of the interpreter's lock.
    """
    if os.fork() != 0:
        os.close(lifeline)
        return
    try:
        os.closerange(0, 3)
        os.read(lifeline, 1)
        group = os.getpgrp()
        os.setsid()
        os.killpg(group, signal.SIGKILL)
    finally:
        import shutil

        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def _import_package_from(root: str) -> None:
    """The parent's own copy, even if another is installed."""
    spec = machinery.PathFinder.find_spec("repaudit", [root])
    assert spec and spec.loader
    sys.modules["repaudit"] = package = util.module_from_spec(spec)
    spec.loader.exec_module(package)


if __name__ == "__main__":
    _, _root, _scratch, *_rest = sys.argv
    _is_warm = _scratch == "--warm"
    if hasattr(os, "fork") and not _is_warm:
        _end_with_parent(int(_rest[0]), _scratch)
    gc.set_threshold(50_000)  # Imports make little garbage. The worker undoes this once loaded.
    _import_package_from(_root)
    from repaudit.engine.workers.child import serve

    if _is_warm:
        import repaudit.engine.workers.fresh_runs  # noqa: F401 (or each fork imports the engine)
        from repaudit.engine.workers.fork_server import next_fork

        _scratch, _lifeline = next_fork()
        _end_with_parent(_lifeline, _scratch)
    serve(_scratch)
