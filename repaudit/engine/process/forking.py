"""Making a call in a throwaway copy of this process, so that it leaves no state behind."""

import contextlib
import os
import pickle
import sys
import threading
from collections.abc import Callable
from glob import glob
from pathlib import Path
from typing import TypeVar

from repaudit.engine.job import RunFailure
from repaudit.engine.process.failures import as_failure, crash

T = TypeVar("T")

# No run waits for these. The allocator behind Arrow and polars starts the first again after a
# fork. With the second, polars deletes the files that it has spilled to disk.
_HARMLESS_THREADS = ("jemalloc_bg_thd", "polars-ooc-clea")
_GPU_DEVICES = ("/dev/nvidia", "/dev/kfd", "/dev/dxg")  # Of CUDA, of ROCm, and under WSL.


def fork_is_safe() -> bool:
    """Whether a fork of this process can be relied on.

    A fork has none of its parent's other threads, and would wait for them for ever. Nor can it
    use a GPU's driver that its parent has opened, as even `torch.cuda.is_available()` does.
    """
    if sys.platform != "linux" or threading.active_count() > 1 or not hasattr(os, "fork"):
        return False
    if any(os.path.realpath(file).startswith(_GPU_DEVICES) for file in glob("/proc/self/fd/*")):
        return False
    if _threads() > 1:
        forked(lambda: None)  # Some pools, such as OpenBLAS's, end by themselves before a fork.
    return _threads() == 1


def _threads() -> int:
    """How many this process has, those of compiled libraries included. 0 if that is unknown."""
    try:
        names = [Path(file).read_text().strip() for file in glob("/proc/self/task/*/comm")]
    except OSError:
        return 0
    return sum(name not in _HARMLESS_THREADS for name in names)


def forked(call: Callable[[], T], pair: int | None = None) -> T:
    """What `call` returns in a fork. Whatever goes wrong there comes out as a RunFailure."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            answer: T | RunFailure
            try:
                answer = call()
            except BaseException as error:
                answer = as_failure(error, pair)
            with open(writer, "wb") as pipe:
                pickle.dump(answer, pipe, pickle.HIGHEST_PROTOCOL)
        finally:
            try:
                _end_descendants()
            finally:
                os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        try:
            received: T | RunFailure = pickle.load(pipe)
        except (EOFError, pickle.UnpicklingError):
            raise crash(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), pair) from None
    os.waitpid(child, 0)
    if isinstance(received, RunFailure):
        raise received
    return received


def _end_descendants() -> None:
    """End the processes that a run left, such as joblib's, which would wait for work for ever."""
    with contextlib.suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
        import psutil

        # A resource tracker ignores this signal, cleans up after the pool and ends by itself.
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                process.terminate()
