"""Saving unfinished work as it goes, and on Ctrl-C or SIGTERM, so that no pair is lost."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic

from repaudit.record.result import R, Result

Save = Callable[[R], None]
default_save: ContextVar[Save[Result] | None] = ContextVar("default_save", default=None)
"""What takes the checkpoints of work that has no record file. The pytest plugin has one."""

# Choices: a kill loses about a second of work, unless saving would then take over 5% of the time.
_LEAST_PAUSE = 1.0
_PAUSE_TIMES_COST = 20


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with what was known by then."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and SIGTERM until the sums of an audit agree with each other again."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: held.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
        if callable(signal.getsignal(number))
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


class Checkpointer(Generic[R]):
    """Hands `save` the unfinished record, seldom enough that saving takes little of the time."""

    def __init__(self, unfinished: Callable[[], R], save: Save[R] | None) -> None:
        self._unfinished, self._save = unfinished, save or default_save.get()
        self._saved_at, self._cost = -math.inf, 0.0
        self._version: object = None

    def tick(self, version: object = None, *, soon: bool = False) -> None:
        """Save if it is time, unless this `version` of the work is saved already."""
        now = time.monotonic()
        pause = max(0.0 if soon else _LEAST_PAUSE, _PAUSE_TIMES_COST * self._cost)
        is_new = version is None or version != self._version
        if self._save is not None and is_new and now >= self._saved_at + pause:
            with uninterrupted():
                self._save(self._unfinished())
            self._saved_at, self._cost, self._version = now, time.monotonic() - now, version

    @contextmanager
    def saving_on_interrupt(self) -> Iterator[None]:
        """On Ctrl-C, save once more and raise Interrupted."""
        try:
            yield
        except KeyboardInterrupt:
            with uninterrupted():
                result = self._unfinished()
                if self._save is not None:
                    self._save(result)
            raise Interrupted(result) from None
