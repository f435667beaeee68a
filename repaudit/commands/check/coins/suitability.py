"""Whether an algorithm that was written for the user's `sample` can be given our samples instead.

One that cannot often runs all the same, gives a constant, and would be certified.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from repaudit.engine.job import Job, RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.streams import FIRST, SAMPLER_CHECK, SECOND, Streams, globals_restored
from repaudit.engine.subject.binding import (
    Instances,
    arguments_for,
    bind,
    signature_of,
    takes_instances,
)
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.parts import shape_of
from repaudit.engine.workers.session import Session

_NUMBERS = {"i": int, "u": int, "f": float}
_PAIRS, _TIMES = 8, 4  # Choices: the pairs tried as booleans and as numbers, and how often each.


def objection(
    session: Session, job: Job, sample: Callable[..., Any] | None, counts: bool
) -> str | None:
    """Why not, as the end of a sentence. `sample` is the caller's, or None for the file's."""
    try:
        if sample is None:
            kind = session.call(_kind_in_file, job, local=True)
        else:
            with globals_restored():
                kind = _kind(sample, job)
        if kind is None or (counts and kind == "count"):
            return None
        if counts:
            return (
                "with --counts gives the algorithm the number of ones, where your `sample` gives "
                "it something else. Let `sample` return that number, or leave out --counts"
            )
        if kind not in ("b", *_NUMBERS):
            return (
                "gives the algorithm n booleans, where your `sample` gives it something other than "
                "n numbers. Let `sample` return the flips. For the number of ones, give --counts"
            )
        if kind in _NUMBERS and session.call(_booleans_hide, job, _NUMBERS[kind], local=True):
            return (
                "gives the algorithm booleans, on which it does not do what it does on the numbers "
                "of your `sample`. Begin it with `data = data.astype(int)`"
            )
    except RunFailure:
        pass  # If the algorithm failed, it will again in the audit, which reports that in full.
    return None


def _kind_in_file(subject: Subject) -> str | None:
    namespace = subject.source.namespace
    return _kind(namespace.get("sample"), subject.job, namespace.get("instance"))


def _kind(sample: Any, job: Job, instance: Any = None) -> str | None:
    """numpy's letter for its n points, "count" for one number of ones, or "O" for all else."""
    try:
        signature, streams, drawn = signature_of("sample", sample), Streams(job.seed), {}
        if takes_instances(sample, instance):
            draw = signature_of("instance", instance)
            drawn["instance"] = Instances(bind(draw, arguments_for(draw, job)), streams)
        points = bind(signature, arguments_for(signature, job, drawn))(
            job.n, streams(SAMPLER_CHECK)
        )
    except Exception:
        return None  # The audit needs no `sample`, so one that is missing or broken says nothing.
    if isinstance(points, int | np.integer) and 0 <= points <= job.n:
        return "count"
    if hasattr(type(points), "__next__"):
        points = [point for point, _ in zip(points, range(job.n), strict=False)]
    if shape_of(points) != (job.n,) or any(map(np.ndim, points[:1])):
        return "O"
    return np.asarray(points).dtype.kind


def _booleans_hide(subject: Subject, number: type) -> bool:
    """Whether a pair agrees as booleans, and differs as the same ones and zeros."""

    def agrees(pair: int, dtype: type) -> bool:
        def flips(pair: int, side: int) -> Any:
            rng = subject.streams(side, pair).generator()
            return (rng.random(subject.job.n) < rng.random()).astype(dtype)

        dealt = replace(subject, table_rows=flips)
        first, second = (run_once(dealt, pair, side).outputs for side in (FIRST, SECOND))
        return all(map(subject.agree, first, second))

    # Several times, so that stray randomness is left to the guards that name it.
    return any(
        all(agrees(pair, bool) and not agrees(pair, number) for _ in range(_TIMES))
        for pair in range(_PAIRS)
    )
