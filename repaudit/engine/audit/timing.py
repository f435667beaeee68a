"""Spending the `--time`, and warning of a long wait where there is none."""

import logging
import math
import time
from collections.abc import Callable, Iterator

from repaudit.engine.guards.contract import Audit

# Both are choices, about what a person will wait for.
_LONG_WAIT = 30.0  # Seconds of default pairs from which the user is warned.
_WORTH_ANOTHER_TURN = 0.15  # With less of the time left, another round would be mostly checks.

_log = logging.getLogger("repaudit")


class Allowance:
    """The time that an audit's pairs may take, so that its guards end near the deadline too."""

    def __init__(self, audit: Audit) -> None:
        self.deadline, self._state = audit.end_of_turn(), audit.state
        self._most_kept_back = (self.deadline - time.monotonic()) / 2

    def is_spent(self, width: int) -> bool:
        """Whether a pair that began now would leave too little for the replay."""
        state = self._state
        replays = min(state.pairs, state.replay_window) * (state.guards.replay == "pending")
        kept_back = min((state.run_seconds or 0) * (2 + replays / width), self._most_kept_back)
        return self.deadline < math.inf and time.monotonic() + kept_back > self.deadline


def turns(deadline: float, unfinished: Callable[[], list[int]]) -> Iterator[tuple[int, float]]:
    """Each unfinished audit with a deadline of its own: an equal share of the time that is left.

    Quick audits leave time over, so the slow ones may get another turn.
    """
    enough = _WORTH_ANOTHER_TURN * (deadline - time.monotonic())
    while waiting := unfinished():
        for served, index in enumerate(waiting):
            now = time.monotonic()
            yield index, now + (deadline - now) / (len(waiting) - served)
        if deadline - time.monotonic() <= max(enough, 0):
            return


def warn_of_long_default(audit: Audit) -> None:
    """Warn if the default number of pairs will take long, going by the first pair's time."""
    state, record = audit.state, audit.state.record
    workers = 1 if audit.serial else audit.session.workers.most
    run_seconds, left = state.run_seconds or 0, state.rule.budget - state.pairs
    seconds = run_seconds * (2 * left + min(left, state.replay_window)) / workers
    if seconds >= _LONG_WAIT:
        _log.warning(
            f"A run of {record.audited.file or 'this algorithm'} takes {run_seconds:.2g} s, so the "
            f"default of {state.rule.budget:,} pairs will take about {_in_words(seconds)}. For an "
            "answer sooner, give fewer --pairs or a --time."
        )


def _in_words(seconds: float) -> str:
    for unit, length in (("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{round(seconds, -1):.0f} seconds"
