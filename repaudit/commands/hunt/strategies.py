"""Letting Hypothesis propose values, from a worker of its own.

Hypothesis wants to call a test, and the search wants to ask for the next value. So Hypothesis
runs in a thread whose test hands each value over and waits to hear how it did. It never runs
the algorithm, and never sees a seed of the pairs.
"""

import contextlib
import queue
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from repaudit.commands.hunt.family import Case, as_literal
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


class Feedback(NamedTuple):
    """What the search found at a proposed value."""

    score: float
    """Hypothesis steers towards high scores."""
    is_bad: bool = False
    """From the first bad value on, it proposes simpler ones."""


class Proposer:
    """One run of Hypothesis. The same seed and replies give the same proposals."""

    def __init__(self, session: Session, names: list[str], seed: int, examples: int) -> None:
        self._session = session
        self.proposal: Case | None = self._call(_start, names, seed, examples)

    def reply(self, reply: Feedback) -> None:
        self.proposal = None  # If the call fails or is interrupted, there is nothing to close.
        self.proposal = self._call(_send_reply, reply)

    def close(self) -> None:
        if self.proposal is not None:
            self.proposal = None
            with contextlib.suppress(RepauditError):
                self._call(_send_reply, None)

    def _call(self, function: Callable[..., Case | None], *arguments: Any) -> Case | None:
        try:
            return self._session.call(function, None, *arguments, kind=_OWN_INTERPRETER, local=True)
        except RunFailure as failure:
            raise RepauditError(f"A strategy in `family` failed: {failure}") from None


class _Channel(NamedTuple):
    proposals: queue.SimpleQueue[Case | RepauditError | None]
    replies: queue.SimpleQueue[Feedback | None]


_channel: _Channel | None = None


class _Stopped(BaseException):
    """Ends a run early. Hypothesis would take an ordinary Exception for a failing example."""


class _Bad(Exception):
    """A failing example, which Hypothesis goes on to shrink."""


def _start(source: LoadedSource, names: list[str], seed: int, examples: int) -> Case | None:
    global _channel
    _channel = _Channel(queue.SimpleQueue(), queue.SimpleQueue())
    strategies = {name: source.names["family"][name] for name in names}
    arguments = (_channel, strategies, seed, examples)
    threading.Thread(target=_propose, args=arguments, daemon=True).start()
    return _next_proposal(_channel)


def _send_reply(_: LoadedSource, reply: Feedback | None) -> Case | None:
    if _channel is None:
        raise RepauditError("The process that drew from the strategies was lost. Try --resume.")
    _channel.replies.put(reply)
    return _next_proposal(_channel)


def _next_proposal(channel: _Channel) -> Case | None:
    heartbeat.begin()
    proposal = channel.proposals.get()
    heartbeat.rest()
    if isinstance(proposal, RepauditError):
        raise proposal
    return proposal


def _propose(channel: _Channel, strategies: dict[str, Any], seed: int, examples: int) -> None:
    failure = None
    try:
        with isolated_hypothesis():
            _run_hypothesis(channel, strategies, seed, examples)
    except _Stopped:
        pass
    except RepauditError as error:
        failure = error
    except BaseException as error:
        failure = RepauditError(f"A strategy in `family` failed.\n{users_traceback(error)}")
    channel.proposals.put(failure)


def _run_hypothesis(
    channel: _Channel, strategies: dict[str, Any], seed: int, examples: int
) -> None:
    import hypothesis
    from hypothesis import HealthCheck, Phase, Verbosity

    replies: dict[str, Feedback] = {}

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=(Phase.generate, Phase.target, Phase.shrink),
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
        report_multiple_bugs=False,
        backend="hypothesis",
    )
    @hypothesis.given(hypothesis.strategies.fixed_dictionaries(strategies))
    def propose(drawn: dict[str, Any]) -> None:
        values = {name: as_literal(name, drawn[name]) for name in strategies}
        if repr(values) not in replies:
            channel.proposals.put(values)
            if (reply := channel.replies.get()) is None:
                raise _Stopped
            replies[repr(values)] = reply
        hypothesis.target(float(replies[repr(values)].score))
        if replies[repr(values)].is_bad:
            raise _Bad

    # Hypothesis gives up shrinking after five minutes, and counts the wait for our replies. A run
    # that starts again passes the known replies at once, so the clock never decides the outcome.
    known = None
    while known != len(replies):
        known = len(replies)
        with contextlib.suppress(_Bad):
            return propose()
