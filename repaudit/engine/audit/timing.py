"""Spending the `--time`."""

import math
import time
from collections.abc import Callable, Iterator

from repaudit.engine.guards.contract import Audit

# A choice: with less of the time left than this share, another round would be mostly checks.
_WORTH_ANOTHER_TURN = 0.15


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
