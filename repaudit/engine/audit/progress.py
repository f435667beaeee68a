"""How far a command has come, for a progress display."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from repaudit.engine.scoring.state import AuditState
from repaudit.record.parts import dealt_pairs


class Fits(NamedTuple):
    """A forecast of an audit's fits, with those of its checks."""

    seconds: float
    """How long one fit takes."""
    left: int
    in_all: int


@dataclass(frozen=True)
class ProgressUpdate:
    phase: str
    done: int
    expected: int
    detail: str = ""
    seconds_left: float | None = None
    fits: Fits | None = None

    def followed_by(self, audits: int) -> "ProgressUpdate":
        """With a forecast that covers so many further audits like this one."""
        if self.fits is None or self.seconds_left is None:
            return self
        left = self.fits.left + audits * self.fits.in_all
        seconds = self.seconds_left * left / self.fits.left
        return replace(self, seconds_left=seconds, fits=self.fits._replace(left=left))


Show = Callable[[ProgressUpdate], None]

_SHOW_SECONDS = 0.2  # A choice: five updates a second can still be read.
_NOT_REPLAYED = ("skipped", "impossible")


class Meter:
    """Shows progress a few times a second, with the time left at the speed seen so far."""

    def __init__(self, show: Show | None) -> None:
        self._show, self._due = show, time.monotonic() + _SHOW_SECONDS
        self._origins: dict[str, tuple[float, int]] = {}

    def update(self, phase: str, done: int, expected: int, detail: str = "") -> None:
        now = time.monotonic()
        began, at_start = self._origins.setdefault(phase, (now, done))
        if self._show is not None and now >= self._due:
            self._due = now + _SHOW_SECONDS
            pace = (now - began) / (done - at_start) if done > at_start else None
            left = None if pace is None else (expected - done) * pace
            self._show(ProgressUpdate(phase, done, expected, detail, left))

    def update_audit(self, state: AuditState, workers: int) -> None:
        """Show an audit's progress. The time left is that of its further fits on these workers."""
        if self._show is None or (now := time.monotonic()) < self._due:
            return
        self._due, pairs = now + _SHOW_SECONDS, _expected_pairs(state)
        replays = min(pairs, state.replay_window) * (state.guards.replay not in _NOT_REPLAYED)
        replayed, dealt = len(state.progress.replayed), dealt_pairs(state.guards)
        record = state.record
        # Dealing tests twice the claim, which takes about half the pairs.
        deals = bool(record._bounds) and record.table is None and record.independent_rows
        to_deal = max(dealt + 1, pairs // 2) * deals
        if state.is_complete and state.guards.replay == "pending":
            status = ProgressUpdate("replay", replayed, replays)
        elif dealt:
            status = ProgressUpdate("dealt pairs", dealt, to_deal)
        else:
            status = ProgressUpdate("pairs", state.pairs, pairs, _so_far(state))
        if (seconds := state.run_seconds) is not None:
            per_pair = record.retraining.fits if record.retraining else 2
            in_all = per_pair * pairs + replays + 2 * to_deal
            left = max(1, in_all - max(1, per_pair * state.pairs + replayed + 2 * dealt))
            wait = seconds * math.ceil(left / workers)
            status = replace(status, seconds_left=wait, fits=Fits(seconds, left, in_all))
        self._show(status)


def _expected_pairs(state: AuditState) -> int:
    """How many pairs there will be in all. Before the first, the fewest that could certify."""
    if state.is_complete:
        return state.pairs
    return state.board.expected_pairs() if state.pairs else state.board.fewest_to_decide()[0]


def _so_far(state: AuditState) -> str:
    if not state.pairs:
        return ""
    record = state.record
    of_rho, *others = (each.standing(record) for each in state.board.scores)
    detail = f"{'outside' if record.list_size else 'rho ='} {of_rho.estimate:.3f}"
    detail += "" if of_rho.low is None else f" [{of_rho.low:.3f}, {of_rho.high:.3f}]"
    if (claim := record.accuracy) is None:
        return detail
    figure = claim._as_figure(others[0].estimate)
    return f"{detail}  {'mean loss' if claim.within else 'misses'} {figure:.3f}"
