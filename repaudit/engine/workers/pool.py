"""The interpreters of whichever process an executor runs our tasks in, kept between tasks."""

import math
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from repaudit.engine.job import RunFailure
from repaudit.engine.workers.interpreter import Interpreter, Pickled
from repaudit.engine.workers.warm_parents import REPLAY_HASH_SEED, WORKER_HASH_SEED

# A choice: longer than the pauses of an audit, and short for memory that is held on a cluster.
_IDLE_SECONDS = 7.0


class InterpreterKind(NamedTuple):
    """Which interpreters may serve a request."""

    pristine: bool = False
    """It has run nothing itself, and makes every run in a fork."""
    hash_seed: int = WORKER_HASH_SEED
    single_use: bool = False
    threads: int | None = None
    """None is the session's setting. 1 also holds back libraries that choose their own number."""
    imports: tuple[str, ...] = ()
    """What its warm parent has imported, where it has one."""
    keep: str | None = None
    """Where to save what its runs wrote."""

    def start(self) -> Interpreter:
        return Interpreter(self.hash_seed, self.threads, self.imports, self.keep)


ORDINARY = InterpreterKind()
REPLAY = InterpreterKind(pristine=True, hash_seed=REPLAY_HASH_SEED)
"""It has another hash seed than the pairs, so an output that depends on that fails the replay."""


class Message(NamedTuple):
    """A pickled `Call`, with what `serve` needs to know about it."""

    kind: InterpreterKind
    call: bytes
    timeout: float | None
    another: bool
    expires: bool
    """Whether idle interpreters end by themselves, as they must on an executor that is not ours."""
    patience: float = math.inf


@dataclass
class _Pool:
    idle: dict[InterpreterKind, list[Interpreter]] = field(default_factory=dict)
    everyone: list[Interpreter] = field(default_factory=list)
    busy: int = 0
    last_used: float = 0.0


_pools: dict[str, _Pool] = {}
_closed: set[str] = set()
_lock = threading.Lock()


def _disown() -> None:
    """A fork of this process, such as a pool's worker, must leave our interpreters alone."""
    global _lock
    _lock = threading.Lock()
    for pool in _pools.values():
        for interpreter in pool.everyone:
            interpreter.disown()
    _pools.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)


def serve(source: Pickled, job: Pickled | None, request: Message) -> tuple[bytes, str]:
    """The task that executors run: a pickled reply, and what the user's code printed."""
    pool, interpreter = _borrow(source.key, request)
    try:
        reply = interpreter.ask(source, job, request.call, request.timeout, request.patience)
        return reply, interpreter.printed()
    finally:
        reusable = interpreter.alive and interpreter.loaded and not request.kind.single_use
        with _lock:
            pool.busy -= 1
            pool.last_used = time.monotonic()
            if reusable:
                pool.idle.setdefault(request.kind, []).append(interpreter)
            else:
                pool.everyone.remove(interpreter)
        if not reusable:
            interpreter.close()


def start_early(session: str, kind: InterpreterKind) -> None:
    """Start an interpreter now, so that it has imported numpy by the time it is needed."""
    with _lock:
        pool = _pools.setdefault(session, _Pool())
        pool.everyone.append(kind.start())
        pool.idle.setdefault(kind, []).append(pool.everyone[-1])


def starts_of_runs(session: str) -> set[float]:
    beats = [interpreter.beat for interpreter in list(_pools.get(session, _Pool()).everyone)]
    return {beat.started for beat in beats if beat.started and beat.pair is not None}


def close(session: str, *, for_good: bool = True) -> None:
    with _lock:
        pool = _pools.get(session, _Pool())
        if for_good:
            _closed.add(session)
        elif pool.busy:
            return
        _pools.pop(session, None)
        interpreters = list(pool.everyone)
    for interpreter in interpreters:
        interpreter.hang_up()
    with ThreadPoolExecutor(len(interpreters) or 1) as threads:  # Removing a copy is slow.
        list(threads.map(lambda interpreter: interpreter.close(patience=0.5), interpreters))


def _borrow(session: str, request: Message) -> tuple[_Pool, Interpreter]:
    with _lock:
        if session in _closed:
            raise RunFailure("crash", "The audit has already ended.")
        is_new = session not in _pools
        pool = _pools.setdefault(session, _Pool(last_used=time.monotonic()))
        if is_new and request.expires:  # Only now, or the thread may find no pool and end.
            threading.Thread(target=_expire, args=(session,), daemon=True).start()
        idle = pool.idle.get(request.kind)
        if idle and not request.another:
            interpreter = idle.pop()
        else:
            interpreter = request.kind.start()
            pool.everyone.append(interpreter)
        pool.busy += 1
    return pool, interpreter


def _expire(session: str) -> None:
    while pool := _pools.get(session):
        if not pool.busy and time.monotonic() - pool.last_used > _IDLE_SECONDS:
            close(session, for_good=False)
        time.sleep(1)
