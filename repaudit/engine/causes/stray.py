"""Experiments in one process that say why a run differs from itself."""

import functools
import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from repaudit import private_api
from repaudit.engine.process.entropy import swapped
from repaudit.engine.process.installed import users_line
from repaudit.engine.subject.contract import Subject
from repaudit.engine.workers.fresh_runs import second_run
from repaudit.outputs import Captured

_RUNS = 4  # Chosen for cost. An output that is a fair coin is seen to vary in 7 cases of 8.


def cause_in_one_process(
    subject: Subject, pair: int, kept_in: Path | None
) -> tuple[bool, str | None, int]:
    """Whether the run varies here, why if that was shown, and how many runs were made."""
    one, *rest = (second_run(subject, pair, kept_in) for _ in range(_RUNS))
    other = next((run for run in rest if run.digest != one.digest), None)
    if other is None:
        return False, None, _RUNS
    digests, cause = set(), None
    for _ in range(_RUNS):
        with _entropy_fixed() as lines:
            digests.add(second_run(subject, pair, kept_in).digest)
    if lines and len(digests) == 1:
        where = " or ".join(list(dict.fromkeys(lines))[:3])
        cause = (
            f"A generator is made with no seed at {where}, and runs repeat once it is given one. "
            "Seed it from `rng` or `seed`."
        )
    elif _in_any_order(one.outputs[0]) == _in_any_order(other.outputs[0]):
        cause = "The outputs hold the same values in another order. Sort them."
    return True, cause, 2 * _RUNS


@contextmanager
def _entropy_fixed() -> Iterator[list[str]]:
    """Give unseeded generators the same seeds each time, and list the user's lines that ask."""
    lines: list[str] = []
    source = random.Random(0)

    def bits(count: int) -> int:
        lines.extend(users_line(sys._getframe(1)))
        return source.getrandbits(count)

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        plain_seed(self, bits(128) if a is None else a, version)

    def urandom(size: int) -> bytes:
        return bits(8 * size).to_bytes(size)

    plain_seed = random.Random.seed
    with swapped(
        (random.Random, "seed", seed),
        (random, "seed", functools.partial(seed, random.seed.__self__)),  # type: ignore[attr-defined]
        (*private_api.URANDOM_OF_RANDOM, urandom),
        (os, "urandom", urandom),
    ):
        yield lines


def _in_any_order(part: Any) -> str:
    """A text that is the same for outputs whose lists, arrays and columns hold the same values."""
    if isinstance(part, Captured):
        if part.kind == "block":
            return repr(sorted(map(_in_any_order, part.data.cells)))
        if part.kind == "record":
            return repr([_in_any_order(field.value) for field in part.data.fields])
        if part.kind == "dict":
            return repr(sorted((key.digest, _in_any_order(item)) for key, item in part.data))
    return repr(part)
