"""The interpreters of whichever process an executor runs our tasks in, kept between tasks."""

import os
import threading
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from repaudit.engine.interpreter import Interpreter
from repaudit.engine.job import Parcel, RunFailure

WORKER_HASH_SEED = 1
_IDLE_SECONDS = 10.0


class Kind(NamedTuple):
    """Which interpreters may serve a request."""

    pristine: bool = False
    """It has run nothing itself, and makes every run in a fork."""
    hash_seed: int = WORKER_HASH_SEED
    single_use: bool = False


class Request(NamedTuple):
    kind: Kind
    call: bytes
    timeout: float | None
    another: bool
    """Start one more interpreter, even if one is idle."""
    expires: bool
    """Nobody will come to close this session here, so its interpreters go when idle."""


@dataclass
class _Shelf:
    idle: dict[Kind, list[Interpreter]] = field(default_factory=dict)
    everyone: list[Interpreter] = field(default_factory=list)
    busy: int = 0
    last_used: float = 0.0


_shelves: dict[str, _Shelf] = {}
_closed: set[str] = set()
_lock = threading.Lock()


def _disown() -> None:
    """A fork of this process, such as a pool's worker, must leave our interpreters alone."""
    global _lock
    _lock = threading.Lock()
    for shelf in _shelves.values():
        for interpreter in shelf.everyone:
            interpreter.disown()
    _shelves.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)


def serve(source: Parcel, job: Parcel | None, request: Request) -> tuple[bytes, str]:
    """The task that executors run: a pickled reply, and what the user's code printed."""
    shelf, interpreter = _borrow(source.key, request)
    try:
        reply = interpreter.ask(source, job, request.call, request.timeout)
        return reply, interpreter.printed()
    finally:
        reusable = interpreter.alive and interpreter.loaded and not request.kind.single_use
        with _lock:
            shelf.busy -= 1
            shelf.last_used = time.monotonic()
            if reusable:
                shelf.idle.setdefault(request.kind, []).append(interpreter)
            else:
                shelf.everyone.remove(interpreter)
        if not reusable:
            interpreter.close()


def start_early(session: str, kind: Kind) -> None:
    """Start an interpreter now, so that it has imported numpy by the time it is needed."""
    with _lock:
        shelf = _shelves.setdefault(session, _Shelf())
        shelf.everyone.append(Interpreter(kind.hash_seed))
        shelf.idle.setdefault(kind, []).append(shelf.everyone[-1])


def close(session: str, *, for_good: bool = True) -> None:
    with _lock:
        shelf = _shelves.get(session, _Shelf())
        if for_good:
            _closed.add(session)
        elif shelf.busy:
            return
        _shelves.pop(session, None)
        interpreters = list(shelf.everyone)
    for interpreter in interpreters:
        interpreter.hang_up()
    deadline = time.monotonic() + 0.5
    for interpreter in interpreters:
        interpreter.close(patience=deadline - time.monotonic())


def _borrow(session: str, request: Request) -> tuple[_Shelf, Interpreter]:
    with _lock:
        if session in _closed:
            raise RunFailure("crash", "The audit has already ended.")
        if session not in _shelves and request.expires:
            threading.Thread(target=_expire, args=(session,), daemon=True).start()
        shelf = _shelves.setdefault(session, _Shelf())
        idle = shelf.idle.get(request.kind)
        if idle and not request.another:
            interpreter = idle.pop()
        else:
            interpreter = Interpreter(request.kind.hash_seed)
            shelf.everyone.append(interpreter)
        shelf.busy += 1
    return shelf, interpreter


def _expire(session: str) -> None:
    while shelf := _shelves.get(session):
        if not shelf.busy and time.monotonic() - shelf.last_used > _IDLE_SECONDS:
            close(session, for_good=False)
        time.sleep(1)
