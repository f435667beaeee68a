"""Keeping the workers busy with pairs until the audit has all that it needs."""

import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from repaudit.engine.audit.checkpoints import uninterrupted
from repaudit.engine.guards.contract import Audit
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.pair import Batch, FirstRun, finish_pair, run_pairs, start_pair
from repaudit.engine.workers.batching import Batcher
from repaudit.engine.workers.dispatch import Call, TimeUp
from repaudit.engine.workers.pool import REPLAY

# How long a batch should take. Choices: a round trip to the worker must be small beside it, and
# an audit that is decided may still have to wait for one batch.
_LOCAL_BATCH_SECONDS = 0.2
_REMOTE_BATCH_SECONDS = 0.8


class Collector:
    """Sends batches of pairs to the workers, and files their outcomes in the audit's state."""

    def __init__(self, audit: Audit) -> None:
        self._deadline = audit.end_of_turn()
        self._most_kept_back = (self._deadline - time.monotonic()) / 2
        self._audit, self._state = audit, audit.state
        is_local, state = audit.session.workers.is_local, audit.state
        seconds = _LOCAL_BATCH_SECONDS if is_local else _REMOTE_BATCH_SECONDS
        self._batcher = Batcher(state.pairs, state.rule.budget, state.progress.ahead, seconds)
        self._failures: dict[int, RunFailure] = {}
        self._width = self._to_certify = self._to_refute = 1
        self._half_done: list[tuple[int, FirstRun]] = []

    def run(self) -> None:
        """Run pairs until the audit is complete or the time is up.

        It raises the failure of the first pair that fails. A failure past the deciding pair is
        ignored: with one worker it would never have run.
        """
        audit, state = self._audit, self._state
        if state.is_complete:
            return
        with suppress(TimeUp), audit.session.workers.until(self._deadline):
            for call, answer in audit.session.workers.map(self._next, self._look_ahead, audit.tick):
                with uninterrupted():
                    self._receive(answer, call)
                if state.is_complete:
                    return
                if state.pairs in self._failures:
                    raise self._failures[state.pairs]

    def _look_ahead(self) -> int:
        """Note how soon the audit could end, and return how many batches to run at once."""
        state, budget = self._state, self._state.rule.budget
        self._to_certify, self._to_refute = state.board.fewest_to_decide()
        # An undecided test tends to go on for about as long again.
        left = min(max(self._to_certify, state.pairs), budget - state.pairs)
        self._width = self._audit.width(left, budget)
        return self._width

    def _next(self) -> Call[Any] | None:
        audit, job, imports = self._audit, self._audit.job, self._state.imports
        if self._half_done:
            return Call(finish_pair, job, (*self._half_done.pop(0), imports), kind=audit.kind)
        if self._is_late():
            return None
        sure = min(self._to_certify, self._to_refute)
        span = self._batcher.next_batch(self._state.pairs, self._width, sure, self._to_certify)
        if span is None:
            return None
        if self._state.guards.loads == 2:
            self._batcher.give_back(span[0] + 1, span[1])
            return Call(start_pair, job, (span[0], imports), kind=REPLAY)
        # A lone worker stops where the test could, so it makes no run in vain.
        enough = self._state.board.differences_to_refute() if self._width == 1 else None
        return audit.batch(*span, audit.mode, enough)

    def _is_late(self) -> bool:
        """Whether a pair that began now would leave too little of the `--time` for the replay."""
        state = self._state
        replays = min(state.pairs, state.replay_window) * (state.guards.replay == "pending")
        kept_back = (state.run_seconds or 0) * (2 + replays / self._width)
        return time.monotonic() + min(kept_back, self._most_kept_back) > self._deadline

    def _receive(self, answer: Future[Any], call: Call[Any]) -> None:
        start = call.arguments[0]
        stop = call.arguments[1] if call.function is run_pairs else start + 1
        try:
            batch = answer.result()
        except RunFailure as failure:
            batch = Batch(start, failure=failure)
        if isinstance(batch, FirstRun):
            self._state.note(batch.inventory)
            self._half_done.append((start, batch))
            return
        self._state.file(batch)
        self._batcher.timed(len(batch.outcomes), batch.seconds)
        reached = start + len(batch.outcomes)
        if batch.failure is not None:
            pair = max(reached, batch.failure.pair or 0)
            self._failures[pair] = batch.failure
            self._batcher.end_at(pair)
        self._batcher.give_back(reached, stop)
        self._state.take_ready()
