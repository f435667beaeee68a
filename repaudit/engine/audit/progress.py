"""How far a command has come, for a progress display."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from repaudit.engine.scoring.state import AuditState
from repaudit.engine.scoring.verdict import interval


@dataclass(frozen=True)
class ProgressUpdate:
    phase: str
    done: int
    expected: int
    detail: str = ""
    seconds_left: float | None = None


Show = Callable[[ProgressUpdate], None]

_SHOW_SECONDS = 0.2  # A choice: five updates a second can still be read.


class Meter:
    """Shows progress a few times a second, with the time left at the speed seen so far."""

    def __init__(self, show: Show | None) -> None:
        self._show, self._due = show, 0.0
        self._origins: dict[str, tuple[float, int]] = {}

    def update(self, phase: str, done: int, expected: int, detail: str = "") -> None:
        now = time.monotonic()
        began, at_start = self._origins.setdefault(phase, (now, done))
        if self._show is not None and now >= self._due:
            self._due = now + _SHOW_SECONDS
            pace = (now - began) / (done - at_start) if done > at_start else None
            left = None if pace is None else (expected - done) * pace
            self._show(ProgressUpdate(phase, done, expected, detail, left))

    def update_pairs(self, state: AuditState) -> None:
        if self._show is None or time.monotonic() < self._due:
            return
        record, tally, pairs = state.record, state.disagreement.tally, state.pairs
        detail = ""
        if pairs:
            detail = f"rho = {sum(score * times for score, times in tally.items()) / pairs:.3f}"
            low, high = interval(record, tally)
            detail += "" if low is None else f" [{low:.3f}, {high:.3f}]"
        if pairs and record.accuracy is not None:
            detail += f"  misses {state.board.inaccuracy.total_of_first(pairs) / pairs:.3f}"
        self.update("pairs", pairs, state.board.expected_pairs(), detail)
