"""Letting Hypothesis propose values, from a worker of its own.

Hypothesis wants to call a test, and the search wants to ask for the next value. So Hypothesis
runs in a thread whose test hands each value over and waits to hear how it did. It never runs
the algorithm, and never sees a seed of the pairs.
"""

import queue
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from repaudit.commands.hunt.family import as_literal
from repaudit.commands.hunt.spaces import Case, Drawn, Space
from repaudit.engine.job import RunFailure
from repaudit.engine.process import heartbeat
from repaudit.engine.process.failures import users_traceback
from repaudit.engine.source import LoadedSource
from repaudit.engine.workers.pool import InterpreterKind
from repaudit.engine.workers.session import Session
from repaudit.errors import RepauditError
from repaudit.private_api import isolated_hypothesis

# No other request has this hash seed, so each reply reaches the same interpreter.
_OWN_INTERPRETER = InterpreterKind(hash_seed=1_000)
_EXAMPLES = 40  # In one run. Tuned with the numbers in search.py.


class Proposer:
    """Runs of Hypothesis, one at a time. The same seed and replies give the same proposals."""

    def __init__(self, session: Session, spaces: Mapping[str, Space]) -> None:
        self._session, self._is_waiting = session, False
        self.names = [name for name, space in spaces.items() if isinstance(space, Drawn)]
        self.simplest: Case = {}
        if self.names:
            with self.running(0, examples=1) as first:
                self.simplest = first or {}

    @contextmanager
    def running(self, seed: int, examples: int = _EXAMPLES) -> Iterator[Case | None]:
        """Gives the first proposal."""
        try:
            yield self._call(_start, self.names, seed, examples)
        finally:
            if self._is_waiting:
                with suppress(RepauditError):
                    self._call(_send_reply, None)

    def reply(self, score: float, *, is_bad: bool = False) -> Case | None:
        """The next proposal: one that may score higher or, after a bad one, a simpler one."""
        return self._call(_send_reply, (score, is_bad)) if self._is_waiting else None

    def _call(self, function: Callable[..., Case | None], *arguments: Any) -> Case | None:
        self._is_waiting = False  # If the call fails or is interrupted, there is nothing to stop.
        try:
            values = self._session.call(
                function, None, *arguments, kind=_OWN_INTERPRETER, local=True
            )
        except RunFailure as failure:
            raise RepauditError(f"A strategy in `family` failed: {failure}") from None
        self._is_waiting = values is not None
        return values


class _Stopped(BaseException):
    """Ends a run early. Hypothesis would take an ordinary Exception for a failing example."""


class _Bad(Exception):
    """A failing example, which Hypothesis goes on to shrink."""


class _Run(threading.Thread):
    """One run of Hypothesis, in the worker."""

    def __init__(self, strategies: dict[str, Any], seed: int, examples: int) -> None:
        super().__init__(daemon=True)
        self._strategies, self._seed, self._examples = strategies, seed, examples
        self._proposals = queue.SimpleQueue[Case | RepauditError | None]()
        self.replies = queue.SimpleQueue[tuple[float, bool] | None]()

    def next_proposal(self) -> Case | None:
        heartbeat.begin()
        proposal = self._proposals.get()
        heartbeat.rest()
        if isinstance(proposal, RepauditError):
            raise proposal
        return proposal

    def run(self) -> None:
        failure = None
        try:
            with isolated_hypothesis(), suppress(_Stopped):
                self._propose()
        except RepauditError as error:
            failure = error
        except BaseException as error:
            failure = RepauditError(f"A strategy in `family` failed.\n{users_traceback(error)}")
        self._proposals.put(failure)

    def _propose(self) -> None:
        import hypothesis
        from hypothesis import HealthCheck, Phase, Verbosity

        replies: dict[str, tuple[float, bool]] = {}

        @hypothesis.seed(self._seed)
        @hypothesis.settings(
            max_examples=self._examples,
            database=None,
            deadline=None,
            phases=(Phase.generate, Phase.target, Phase.shrink),
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
            report_multiple_bugs=False,
            backend="hypothesis",
        )
        @hypothesis.given(hypothesis.strategies.fixed_dictionaries(self._strategies))
        def propose(drawn: dict[str, Any]) -> None:
            values = {name: as_literal(name, drawn[name]) for name in self._strategies}
            if repr(values) not in replies:
                self._proposals.put(values)
                if (reply := self.replies.get()) is None:
                    raise _Stopped
                replies[repr(values)] = reply
            score, is_bad = replies[repr(values)]
            hypothesis.target(score)
            if is_bad:
                raise _Bad

        # Hypothesis gives up shrinking after five minutes, and counts the wait for our replies. A
        # new start passes the known replies at once, so the clock never decides the outcome.
        known = None
        while known != len(replies):
            known = len(replies)
            with suppress(_Bad):
                return propose()


_run: _Run | None = None


def _start(source: LoadedSource, names: list[str], seed: int, examples: int) -> Case | None:
    global _run
    _run = _Run({name: source.names["family"][name] for name in names}, seed, examples)
    _run.start()
    return _run.next_proposal()


def _send_reply(_: LoadedSource, reply: tuple[float, bool] | None) -> Case | None:
    if _run is None:
        raise RepauditError("The process that drew from the strategies was lost. Try --resume.")
    _run.replies.put(reply)
    return _run.next_proposal()
