"""The one loop that submits calls to the workers and waits for their answers."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, TypeVar

from repaudit.engine.job import Job, RunFailure
from repaudit.engine.workers.pool import ORDINARY, InterpreterKind
from repaudit.errors import RepauditError

T = TypeVar("T")
Tick = Callable[[], None]

TICK_SECONDS = 0.2  # A choice: often enough for a progress display to look alive.


@dataclass(frozen=True, eq=False)
class Call(Generic[T]):
    """`function(subject, *arguments)`, or with no job `function(loaded_source, *arguments)`."""

    function: Callable[..., T]
    job: Job | None
    arguments: tuple[Any, ...] = ()
    _: KW_ONLY
    kind: InterpreterKind = ORDINARY
    local: bool = False
    """Keep the call on this machine."""
    another: bool = False
    """Start one more interpreter for it, even if one is idle."""
    limit: float | None = None
    """The seconds that a run may take, if the user gave no --timeout."""


class TimeUp(KeyboardInterrupt):
    """The `--time` is up. Work that does not expect this is saved as it is on Ctrl-C."""


class Dispatcher(ABC):
    """Makes calls in a process that has loaded the user's code."""

    deadline = math.inf
    """On the monotonic clock. From then on `map` raises TimeUp."""
    patience = math.inf
    """How long a worker may go without beginning or ending a run before its call fails."""

    @contextmanager
    def waiting_at_most(self, patience: float) -> Iterator[None]:
        usual, self.patience = self.patience, patience
        try:
            yield
        finally:
            self.patience = usual

    @contextmanager
    def until(self, deadline: float) -> Iterator[None]:
        """Work to another deadline for a while."""
        usual, self.deadline = self.deadline, deadline
        try:
            yield
        finally:
            self.deadline = usual

    def require_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise TimeUp

    def starts_of_runs(self) -> set[float]:
        """When each run that is under way began, where that can be seen from this process."""
        return set()

    @abstractmethod
    def submit(self, call: Call[T]) -> Future[T]: ...

    def load(self, describe: Callable[..., T]) -> T:
        """Load the code, and call `describe` on it. A failure is bad usage, and no finding."""
        try:
            return self.submit(Call(describe, None, local=True)).result()
        except RunFailure as failure:
            raise RepauditError(f"{failure}\n{failure.printed}".strip()) from None

    def map(
        self, next_call: Callable[[], Call[T] | None], width: Callable[[], int], tick: Tick
    ) -> Iterator[tuple[Call[T], Future[T]]]:
        """Keep `width()` calls running, and yield each as it finishes.

        It ends when none is running and `next_call` has none. Leaving early cancels the rest.
        """
        running: dict[Future[T], Call[T]] = {}
        try:
            while True:
                most = width()
                while len(running) < most and (call := next_call()):
                    running[self.submit(call)] = call
                if not running:
                    return
                self.require_time()
                wait(running, TICK_SECONDS, FIRST_COMPLETED)
                for answer in [each for each in running if each.done()]:
                    yield running.pop(answer), answer
                tick()
        finally:
            for answer in running:
                answer.cancel()

    def map_in_order(
        self, calls: Iterable[Call[T]], width: Callable[[], int], tick: Tick
    ) -> Iterator[Future[T]]:
        """The finished answers in the order of the calls, whichever worker was quicker."""
        order = list(calls)
        waiting, finished, turn = iter(order), {}, 0
        for call, answer in self.map(lambda: next(waiting, None), width, tick):
            finished[call] = answer
            while turn < len(order) and order[turn] in finished:
                yield finished.pop(order[turn])
                turn += 1
