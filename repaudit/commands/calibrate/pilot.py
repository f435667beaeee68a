"""Running the pilot on the workers. Its outcome does not depend on how many there are."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from msgspec import convert

from repaudit.commands.calibrate import fits
from repaudit.engine.audit.checkpoints import uninterrupted
from repaudit.engine.guards.sampler import check_sampler, is_seeded, seconds_until
from repaudit.engine.job import Job, RunFailure
from repaudit.engine.workers.dispatch import Call
from repaudit.engine.workers.session import Session
from repaudit.grids import Decision
from repaudit.grids.frozen import Frozen
from repaudit.grids.linear import Array
from repaudit.record.calibration import Calibration

T = TypeVar("T")

ANCHORS = 4  # Further fits, around which the loss is explored. A choice, to keep the pilot cheap.
_BATCH_SECONDS = 0.1  # A choice: long beside a request's overhead, and short for progress.
_LOSSES_AT_ONCE = 96  # in one request, for the same reasons


class Pilot:
    """The pilot's fits so far, in `pairs` by number. `tick` is called whenever they may grow."""

    def __init__(
        self,
        session: Session,
        job: Job,
        kept: Calibration,
        tick: Callable[[str], None],
        decision: Decision | None,
    ) -> None:
        self._session, self._job, self._tick = session, job, tick
        self.size, self.layout = kept.pilot_pairs, _layout_in(kept)
        self.pairs, self.first_fits = dict(kept.pilot or {}), dict(kept.pilot_firsts or {})
        self.decision = decision
        self.anchors: list[fits.Anchor] = []
        self._serial = session.in_place
        self._seconds_per_pair: float | None = None

    def run(self) -> None:
        # Workers would repeat each other's samples, and then the audit's might be the pilot's.
        self._serial |= not self._session.call(is_seeded, self._job, local=True)
        self._collect_pairs()
        if self.decision is not None:
            return
        assert self.layout is not None
        frozen = self.layout.frozen
        calls = [self._call(fits.fit_anchor, self.size + k, frozen) for k in range(ANCHORS)]
        self.anchors = self._each(calls)
        for anchor in self.anchors:
            fits.require_shape(anchor.numbers.shape, self.layout.shape)

    def check_sampler(self) -> None:
        """Refuse a broken sampler now. The audit would too, but only after all the pilot's fits."""
        seconds = seconds_until(self._session.workers.deadline)
        findings, _ = self._session.call(check_sampler, self._job, self._job.n, seconds, local=True)
        for finding in findings:
            if finding.level == "error":
                raise RunFailure.of(finding)

    @property
    def differences(self) -> Array:
        return np.array([np.frombuffer(self.pairs[k].difference, "<f8") for k in range(self.size)])

    @property
    def firsts(self) -> Array | None:
        kept = [self.first_fits.get(k, b"") for k in range(self.size)]
        return np.array([np.frombuffer(each, "<f8") for each in kept]) if all(kept) else None

    @property
    def mean_loss(self) -> float | None:
        losses = [pair.loss for _, pair in sorted(self.pairs.items()) if pair.loss is not None]
        return sum(losses) / self.size if len(losses) == self.size else None

    def losses(self, offsets: Array, draws: Sequence[int]) -> Array:
        """The loss at each offset, as `pricing.Losses`. Draw k is near anchor k % ANCHORS."""
        numbers, calls, places = np.asarray(draws), [], []
        for index, anchor in enumerate(self.anchors):
            own = np.flatnonzero(numbers % ANCHORS == index)
            for start in range(0, len(own), _LOSSES_AT_ONCE):
                part = own[start : start + _LOSSES_AT_ONCE]
                near = anchor, offsets[part], numbers[part].tolist()
                calls.append(self._call(fits.losses_near, *near))
                places.append(part)
        losses = np.empty(len(offsets))
        losses[np.concatenate(places)] = np.concatenate(self._each(calls))
        return losses

    def _collect_pairs(self) -> None:
        left = [k for k in range(self.size) if k not in self.pairs]

        def next_call() -> Call[fits.PilotBatch] | None:
            if not left:
                return None
            most = 1 + int(_BATCH_SECONDS / (self._seconds_per_pair or _BATCH_SECONDS * 2))
            start = left[0]
            count = sum(k == start + at for at, k in enumerate(left[:most]))
            del left[:count]
            return self._call(
                fits.run_pilot_pairs, start, start + count, self.layout, self.decision
            )

        for call, answer in self._session.workers.map(
            next_call, lambda: self._width(len(left)), lambda: self._tick("pilot")
        ):
            batch, (start, stop, *_) = answer.result(), call.arguments
            with uninterrupted():
                self._take(batch, start)
            left[:0] = range(start + len(batch.pairs), stop)

    def _take(self, batch: fits.PilotBatch, start: int) -> None:
        self.pairs.update(enumerate(batch.pairs, start))
        self.first_fits.update(batch.firsts)
        self.layout = batch.layout
        self._serial |= batch.shares_files
        self._seconds_per_pair = max(batch.seconds / len(batch.pairs), 1e-6)

    def _width(self, pairs_left: int = 0) -> int:
        if self._serial or self._seconds_per_pair is None:
            return 1
        seconds = pairs_left * self._seconds_per_pair
        return self._session.width(
            self._job, calls_left=pairs_left, seconds_left=seconds, most_calls=self.size
        )

    def _call(self, function: Callable[..., T], *arguments: Any) -> Call[T]:
        return Call(function, self._job, arguments, local=self._serial)

    def _each(self, calls: Sequence[Call[T]]) -> list[T]:
        workers = self._session.workers
        answers = workers.map_in_order(calls, self._width, lambda: self._tick("pricing"))
        return [answer.result() for answer in answers]


def _layout_in(checkpoint: Calibration) -> fits.PilotLayout | None:
    if checkpoint.pilot_shape is None:
        return None
    return fits.PilotLayout(checkpoint.pilot_shape, convert(checkpoint.pilot_frozen, Frozen | None))
