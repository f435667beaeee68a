"""What the assertions remember from one example of a `@given` test to the next."""

import sys
import traceback
from dataclasses import dataclass, field
from types import FrameType

from repaudit.private_api import suspend_hypothesis_deadline
from repaudit.testing.guard import ReplayGuard

FALSE_ALARMS = 1e-6


@dataclass
class Examples:
    """One run of a `@given` test."""

    frame: FrameType
    calls: int = 0
    has_failed: bool = False
    guards: dict[str, ReplayGuard] = field(default_factory=dict)
    """By the line of the assertion."""


_latest: Examples | None = None


def current_examples() -> Examples | None:
    """The `@given` test that this call is a part of, if there is one."""
    global _latest
    hypothesis = sys.modules.get("hypothesis")
    if hypothesis is None or not hypothesis.currently_in_test_context():
        return None
    suspend_hypothesis_deadline()
    frame = _outermost_hypothesis_frame()
    if _latest is None or _latest.frame is not frame:
        _latest = Examples(frame)
    return _latest


def next_false_alarms() -> float:
    """The false-alarm rate of an assertion. Over all the examples of `@given` these sum to 1e-6.

    After a failure it stays the same, or the failing example might pass when it is run again.
    """
    if (examples := current_examples()) is None:
        return FALSE_ALARMS
    if not (examples.has_failed and examples.calls):
        examples.calls += 1
    return FALSE_ALARMS / (examples.calls * (examples.calls + 1))


def _outermost_hypothesis_frame() -> FrameType:
    """The call of the decorated test. Nothing else identifies one run of that test."""
    frames = [frame for frame, _ in traceback.walk_stack(None)]
    theirs = [
        each for each in frames if each.f_globals.get("__name__", "").startswith("hypothesis.")
    ]
    return theirs[-1] if theirs else frames[0]
