"""How far a command has come, for a progress display."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from repaudit.engine.scoring.state import AuditState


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
        detail = ""
        if state.pairs:
            of_rho, *of_accuracy = (each.standing(state.record) for each in state.board.scores)
            detail = f"rho = {of_rho.estimate:.3f}"
            detail += "" if of_rho.low is None else f" [{of_rho.low:.3f}, {of_rho.high:.3f}]"
            detail += "".join(f"  misses {each.estimate:.3f}" for each in of_accuracy)
        self.update("pairs", state.pairs, state.board.expected_pairs(), detail)
