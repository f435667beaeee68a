"""Handing one run its data."""

import copy
import itertools
import operator
import os
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import numpy as np

from repaudit.engine.job import Job, RunFailure
from repaudit.engine.process import file_watch, heartbeat
from repaudit.engine.process.failures import as_failure
from repaudit.engine.process.file_watch import watch
from repaudit.engine.streams import (
    FIRST,
    PROBES,
    SAMPLER_CHECK,
    SECOND,
    SHARED,
    Stream,
    globals_restored,
)
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.columns import Column, columns_of
from repaudit.engine.values.overlap import is_beyond_chance
from repaudit.engine.values.parts import layout_of
from repaudit.engine.values.rows import fingerprint
from repaudit.engine.values.splicing import spliced
from repaudit.engine.worlds.world import World

_EAGER = frozenset({np.ndarray, tuple, list})  # Known not to be lazy, which saves a microsecond.
_MOST_SEEN = 50_000  # Fingerprints of an unseeded sampler's samples. A choice, to bound memory.
_SEEN: WeakKeyDictionary[Job, dict[bytes | None, tuple[int, ...]]] = WeakKeyDictionary()


def draw_points(subject: Subject, size: int, stream: Stream) -> Any:
    assert subject.sample is not None
    points = subject.sample(size, stream)
    if type(points) in _EAGER or subject.interacts or not hasattr(type(points), "__next__"):
        return points
    # A lazy sample would be drawn during the run, from generators that are then seeded with r.
    items = list(itertools.islice(points, size + 1))
    if len(items) > size:
        raise RunFailure(
            "wrong-sample-size",
            f"`sample` yields more than the {size:,} points it was asked for. Stop at n.",
        )
    return _Drawn(items)


def draw_apart(subject: Subject, size: int, index: int, stream: Stream | None = None) -> Any:
    """A sample for a guard, outside any run."""
    heartbeat.begin()
    try:
        with file_watch.setting_up():
            return draw_points(subject, size, stream or subject.streams(SAMPLER_CHECK, 0, index))
    except BaseException as error:
        raise as_failure(error, None) from None
    finally:
        heartbeat.rest()


def try_size(subject: Subject, size: int, index: int = 0) -> Any:
    """A sample of a size that the user never asked for, and so need not support."""
    try:
        return draw_apart(subject, size, index)
    except RunFailure:
        return None


def drew_the_same(subject: Subject, pair: int, glimpse: bytes) -> bool:
    """Whether a pair whose samples begin alike had one sample twice, beyond any chance."""
    if subject.sample is None or len(set(glimpse)) < 16:
        return False
    n = subject.job.n
    marks = {
        fingerprint(draw_apart(subject, n, 0, subject.streams(side, pair)))
        for side in (FIRST, SECOND)
    }
    if len(marks) > 1:
        return False
    streams = [
        subject.streams(FIRST, pair),
        *(subject.streams(SAMPLER_CHECK, 0, k) for k in range(3)),
    ]
    for stream in streams:
        stream.pair = pair  # All of them are of this pair's instance.
    twice, *others = (_columns(draw_apart(subject, n, 0, each), n) for each in streams)
    return is_beyond_chance(twice, others)


def _columns(sample: Any, n: int) -> dict[str, Column]:
    return columns_of(sample, layout_of(sample, n))


class _Drawn(list[Any]):
    """The items of a lazy sample."""


def _as_given(points: Any) -> Any:
    return iter(points) if type(points) is _Drawn else points


class Samples:
    """The samples of one run, drawn from their own streams or taken from the table."""

    given: Any = None
    asked: Any = None
    """The probe rows."""
    world: World | None = None
    mixed_luck = False
    """Whether a world and the algorithm drew from one generator, so that the run is void."""

    def __init__(self, subject: Subject, pair: int, side: int) -> None:
        self._subject, self._pair, self._side = subject, pair, side
        self.sizes: list[int] = []

    def restart(self) -> None:
        """Forget a run that must be made again."""
        self.sizes.clear()

    def data(self) -> Any:
        """The algorithm's first argument. From here on it is the algorithm that runs."""
        if self._subject.chooses_size:
            self.given = self.draw
        elif self._subject.interacts:
            self.world = self._new_world()
            self.given = self.world.given
        else:
            self.given = _as_given(self._take(self._side, self._subject.job.n, 0))
        watch.phase = "algorithm"
        return self.given

    def fit(self, data: Any, r: Stream) -> Any:
        """Call the algorithm on what `data` returned."""
        subject = self._subject
        result = subject.fit((data, self.asked) if subject.learner.takes_probes else data, r)
        if self.world is None:
            return result
        self.sizes.append(self.world.calls)
        self.mixed_luck = not self.world.was_kept_apart()
        return self.world.close(result)

    def _new_world(self) -> World:
        streams, built = self._subject.streams, self._take(self._side, self._subject.job.n, 0)
        luck = streams(self._side, self._pair).branch("world")
        return World(built, luck, streams(SHARED, self._pair), thorough=self.mixed_luck)

    def probes(self) -> Any:
        probes = self._take(PROBES, self._subject.job.probes, 0)
        # A copy, since a sampler may hand out the same buffer again for the sample.
        self.asked = probes if self._subject.table_rows else copy.deepcopy(probes)
        return self.asked

    def draw(self, k: Any) -> Any:
        """k fresh points, for an algorithm that chooses its own sample size."""
        size = int(k) if isinstance(k, float) and k.is_integer() else operator.index(k)
        if size < 0:
            raise ValueError(f"draw({k}) asks for fewer than no points")
        self.sizes.append(size)
        watch.phase = "sampler"
        with globals_restored():
            points = self._take(self._side, size, len(self.sizes))
        watch.phase = "algorithm"
        return _as_given(points)

    def _take(self, role: int, size: int, index: int) -> Any:
        subject = self._subject
        if subject.table_rows is not None:
            return subject.table_rows(self._pair, role)
        stream = subject.streams(role, self._pair, index)
        if role != FIRST or subject.job.replaced is None:
            return draw_points(subject, size, stream)
        # A copy, since a sampler may hand out the same buffer again.
        kept = copy.deepcopy(draw_points(subject, size, subject.streams(SECOND, self._pair, index)))
        return self._partly_replaced(kept, draw_points(subject, size, stream), size, index)

    def _partly_replaced(self, kept: Any, fresh: Any, size: int, index: int) -> Any:
        rng = self._subject.streams(FIRST, self._pair, index).branch("replaced").generator()
        share = self._subject.job.replaced or 1
        return spliced(kept, fresh, rng.permutation(size) < round(share * size))


MakeSamples = Callable[[Subject, int, int], Samples]
"""Given a pair and a side, the samples of that run."""


class KeptSamples(Samples):
    """For a sampler that cannot draw the same points twice: keeps them on disk for the replay."""

    def __init__(self, subject: Subject, pair: int, side: int, file: Path, replaying: bool) -> None:
        super().__init__(subject, pair, side)
        self._file, self._replaying = file, replaying
        self._kept, self._start = _read_all(file), file.stat().st_size if file.exists() else 0

    def restart(self) -> None:
        super().restart()
        self._kept = _read_all(self._file)
        if not self._replaying and self._file.exists():
            os.truncate(self._file, self._start)

    def _take(self, role: int, size: int, index: int) -> Any:
        phase, watch.phase = watch.phase, None
        try:
            if self._replaying:
                return next(self._kept, None)
            if role == PROBES and self._side == SECOND:
                return next(_read_all(self._file))
            watch.phase = phase
            points = super()._take(role, size, index)
            watch.phase = None
            _require_new(self._subject, points, size, (self._pair, role, index))
            if role in (PROBES, SECOND):
                with self._file.open("ab") as file:
                    cloudpickle.dump(points, file)
            return points
        finally:
            watch.phase = phase


def samples_to_replay(subject: Subject, pair: int, kept_in: Path | None) -> Samples:
    """The samples that the second run of a pair had."""
    if kept_in is None:
        return Samples(subject, pair, SECOND)
    return KeptSamples(subject, pair, SECOND, kept_in / str(pair), replaying=True)


def _require_new(subject: Subject, points: Any, size: int, address: tuple[int, ...]) -> None:
    """Fail if an unseeded sampler repeats a sample, as one with a fixed list or seed would."""
    seen = _SEEN.setdefault(subject.job, {})
    if len(seen) >= _MOST_SEEN:
        seen.clear()
    if seen.setdefault(fingerprint(points), address) == address or not size:
        return
    if is_beyond_chance(_columns(points, size)):
        raise RunFailure(
            "repeated-sample",
            "`sample` gave two runs the very same points. It goes round a fixed list, or "
            "something reseeds its generator. Draw every sample from the `rng` that it is given.",
        )


def _read_all(path: Path) -> Iterator[Any]:
    if path.exists():
        with path.open("rb") as file:
            while file.peek(1):
                yield pickle.load(file)
