"""Processes that have imported libraries and run no user code, from which interpreters are forked.

A heavy import is then paid once for each hash seed. `multiprocessing`'s fork server cannot do
this: there is one of it, with its parent's environment.
"""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Importing it sets a variable. If that came later, parents started early would go unused.
import threadpoolctl  # noqa: F401

from repaudit.engine.process.run_folders import USERS_HASH_SEED
from repaudit.engine.process.threads import variables

BOOTSTRAP = Path(__file__).with_name("bootstrap.py")
PYTHON = [sys.executable, "-P", "-u", str(BOOTSTRAP), str(BOOTSTRAP.parents[3])]

# Any two fixed values would do, but records that depend on them must replay.
WORKER_HASH_SEED, REPLAY_HASH_SEED = 1, 2

_MOST = 8  # Idle parents that are kept. A choice: each holds its libraries in memory.
# These change often, and each fork sets them for itself, so they need no parent of their own.
_NOT_READ_BY_IMPORTS = ("PYTEST_CURRENT_TEST", "PWD", "OLDPWD")

_parents: dict[str, "_WarmParent"] = {}
_holders = 0
_lock = threading.Lock()


def environment_for(hash_seed: int, threads: int | None) -> dict[str, str]:
    own = {"PYTHONHASHSEED": str(hash_seed), "PYTHONIOENCODING": "utf-8:backslashreplace"}
    users = {USERS_HASH_SEED: os.environ.get("PYTHONHASHSEED") or "random"}
    return {**users, **os.environ, **variables(threads), **own}


class Forked:
    """A fork of a warm parent. It stands in for a process tree, and for that tree's root."""

    def __init__(self, stdin: int, stdout: int, news: int) -> None:
        self.root = self
        self.stdin, self.stdout = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb")
        self.returncode: int | None = None
        self._news, self._reading = os.fdopen(news, "rb", buffering=0), threading.Lock()
        self._pid: int | None = None

    def _hear(self, timeout: float | None) -> None:
        """The warm parent sends the process's number, and later its exit code."""
        if self.returncode is None and select.select([self._news], [], [], timeout)[0]:
            with self._reading:
                if self.returncode is None and select.select([self._news], [], [], 0)[0]:
                    word = self._news.read(4)
                    number = int.from_bytes(word, signed=True) if word else -signal.SIGKILL
                    if self._pid is None and word:
                        self._pid = number
                    else:
                        self.returncode = number

    def poll(self) -> int | None:
        self._hear(0)
        return self.returncode

    def wait(self, timeout: float | None = None) -> None:
        for _ in range(2):
            self._hear(timeout)

    def kill(self) -> None:
        while self._pid is None and self.returncode is None:
            self._hear(0.05)
        if self._pid is not None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._pid, signal.SIGKILL)
            if self.poll() is None:  # It may not have a group of its own yet.
                os.kill(self._pid, signal.SIGKILL)

    def __del__(self) -> None:
        self._news.close()


class _WarmParent:
    def __init__(self, environment: dict[str, str]) -> None:
        self.socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            self.process = subprocess.Popen(
                [*PYTHON, "--warm"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=environment,
                start_new_session=True,
            )
        self.forks: list[Forked] = []

    @property
    def is_idle(self) -> bool:
        self.forks = [fork for fork in self.forks if fork.poll() is None]
        return not self.forks

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.socket.close()


def are_used() -> bool:
    return _holders > 0 and sys.platform == "linux" and hasattr(os, "fork")


@contextmanager
def kept() -> Iterator[None]:
    """Warm parents are used inside this, and end with the last such block."""
    global _holders
    with _lock:
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders = max(0, _holders - 1)
            while _parents and not _holders:
                _parents.popitem()[1].close()


def start_early() -> None:
    """Start the two that most audits need, so that they import numpy while this process does."""
    if are_used():
        for hash_seed in (WORKER_HASH_SEED, REPLAY_HASH_SEED):
            environment = environment_for(hash_seed, None)
            with contextlib.suppress(OSError):  # The audit tries again, and reports it.
                _parents[_key(environment, None)] = _WarmParent(environment)


def fork(
    environment: dict[str, str],
    imports: tuple[str, ...],
    scratch: Path,
    printed: int,
    lifeline: int,
) -> Forked:
    """Returns at once. The process starts when its parent has finished its imports."""
    (stdin, to_it), (from_it, stdout), (news, of_it) = os.pipe(), os.pipe(), os.pipe()
    forked = Forked(to_it, from_it, news)
    own = {name: environment.get(name) for name in _NOT_READ_BY_IMPORTS}
    order = json.dumps([str(scratch), os.getcwd(), own, imports]).encode()
    try:
        with _lock:
            parent = _parent_for(environment, imports)
            socket.send_fds(parent.socket, [order], [stdin, stdout, printed, lifeline, of_it])
            parent.forks.append(forked)
    finally:
        for descriptor in (stdin, stdout, of_it):
            os.close(descriptor)
    return forked


def _key(environment: dict[str, str], imports: tuple[str, ...] | None) -> str:
    """`imports` is None for a parent that has not yet been told any."""
    return json.dumps([environment | dict.fromkeys(_NOT_READ_BY_IMPORTS), imports], sort_keys=True)


def _parent_for(environment: dict[str, str], imports: tuple[str, ...]) -> _WarmParent:
    key = _key(environment, imports)
    parent = _parents.pop(key, None) or _parents.pop(_key(environment, None), None)
    if parent is not None and parent.process.poll() is not None:
        parent.close()
        parent = None
    idle = [name for name, other in _parents.items() if other.is_idle]
    for name in idle[: max(0, len(idle) + 1 - _MOST)]:
        _parents.pop(name).close()
    _parents[key] = parent or _WarmParent(environment)
    return _parents[key]


def _disown() -> None:
    global _holders, _lock
    _holders, _lock = 0, threading.Lock()
    for parent in _parents.values():
        parent.socket.close()
        parent.process.returncode = 0
    _parents.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
