"""Running pair 0 under close watch, to learn how the other pairs must be run."""

import contextlib
import time
from dataclasses import replace
from typing import Any

from repaudit.engine.guards.hash_order import is_hash_sensitive
from repaudit.engine.guards.sampler import is_seeded
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.pair import Batch, RunMode, run_pairs
from repaudit.engine.pairs.run import run_once
from repaudit.engine.process import gpu
from repaudit.engine.process.file_watch import shares_files
from repaudit.engine.streams import SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.inventory import Inventory, take_inventory
from repaudit.record.progress import FirstPair


def run_first_pair(subject: Subject, mode: RunMode) -> tuple[Batch, FirstPair, float]:
    """Pair 0, what it showed, and the seconds that the quicker of its fits took."""
    clock = _RunClock(subject)
    batch = run_pairs(replace(subject, fit=clock.timed), 0, 1, mode)
    if batch.failure is not None:
        raise batch.failure
    names = subject.source.names
    roots = [names.get(role) for role in ("algorithm", "estimator", "first_stage", "output")]
    roots += [names.get("sample"), names.get("instance")]
    roots += [*subject.job.parameters.values(), clock.last_data]
    pilot = FirstPair(
        largest_draw=clock.largest_draw,
        hash_sensitive=is_hash_sensitive(roots),
        shares_files=shares_files(),
        room_on_gpu=gpu.room(),
        second=batch.outcomes[0].second,
        in_globals=batch.in_globals,
    )
    return batch, pilot, min(clock.seconds)


class _RunClock:
    """Times a subject's fits, and notes what they are fed."""

    def __init__(self, subject: Subject) -> None:
        self.seconds: list[float] = []
        self.largest_draw = 0
        self.last_data: Any = None
        self._fit, self._chooses_size = subject.fit, subject.chooses_size

    def timed(self, data: Any, r: Any) -> Any:
        began = time.monotonic()
        result = self._fit(data, r)
        self.seconds.append(time.monotonic() - began)
        if self._chooses_size:
            self.largest_draw = max([self.largest_draw, *data.__self__.sizes])
        else:
            self.last_data = data
        return result


def files_of_a_pair(subject: Subject) -> Inventory:
    """Run pair 0 only to learn which files the code uses."""
    with contextlib.suppress(RunFailure):
        is_seeded(subject)
        run_once(subject, 0, SECOND)
    return take_inventory(subject.source)
