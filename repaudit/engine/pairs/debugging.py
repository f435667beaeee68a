"""Running one pair in this process, where a debugger can follow it."""

import bdb
import copy
import pdb
from dataclasses import replace
from types import FrameType
from typing import Any

from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import for_side, run_once
from repaudit.engine.process.installed import is_installed
from repaudit.engine.streams import FIRST, SECOND, Stream
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.learner import Stage
from repaudit.errors import RepauditError
from repaudit.outputs import Difference, difference


def rerun_pair(subject: Subject, pair: int, step: bool) -> tuple[Any, Any, Difference | None]:
    """What the two runs of a pair are compared by, and their first difference.

    An exception comes out as it was raised, so that a debugger stops there.
    """
    values: list[Any] = []

    def keep(value: Any, probes: Any) -> Any:
        value = value if subject.view is None else subject.view(value, probes)
        values.append(copy.deepcopy(value))
        return value

    fit = _stepped(subject.fit) if step else subject.fit
    observed = replace(subject, fit=fit, view=keep, loss=None, held_out=None)
    sides = []
    for side in (FIRST, SECOND):
        try:
            outputs = run_once(for_side(observed, side), pair, side).outputs
        except RunFailure as failure:
            raise failure.__context__ or RepauditError(failure.message) from None
        sides.append(list(zip(values[-len(outputs) :], outputs, strict=True)))
    for (first, one), (second, other) in zip(*sides, strict=True):
        if not subject.agree(one, other):
            return first, second, difference(one, other, tolerance=subject.job.tolerance)
    return sides[0][0][0], sides[1][0][0], None


class _UsersDebugger(pdb.Pdb):
    """Steps through the user's code only. A breakpoint still stops anywhere."""

    def stop_here(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        return not (is_installed(file) or file.startswith("<")) and super().stop_here(frame)


def _stepped(fit: Stage) -> Stage:
    def stepped(data: Any, r: Stream) -> Any:
        finished = _UsersDebugger(nosigint=True).runcall(lambda: [fit(data, r)])
        if finished is None:
            raise bdb.BdbQuit
        return finished[0]

    return stepped
