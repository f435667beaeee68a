"""Experiments that say where a run's stray randomness comes from."""

import contextlib
import os
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from repaudit.engine.pairs.run import Run, run_once
from repaudit.engine.pairs.samples import samples_to_replay
from repaudit.engine.process import mirror
from repaudit.engine.process.installed import users_line
from repaudit.engine.streams import SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.outputs import Captured, near_miss

_RUNS = 4
LAST_BITS = "The outputs differ only in their last bits."
UNKNOWN = (
    "No experiment showed why. Look for a generator with no seed, the clock, or threads that race."
)
_OF_A_PROGRAM = " Seed the program from {seed}, and keep times out of its output."


def cause_of_stray_randomness(subject: Subject, pair: int, kept_in: Path | None) -> tuple[str, int]:
    """A sentence or two, and the number of runs that it took. This spoils the process."""

    def run() -> Run:
        if mirror.current is not None:
            mirror.current.clear()
        samples = samples_to_replay(subject, pair, kept_in)
        return run_once(subject, pair, SECOND, samples, replaying=True)

    started: list[bool] = []

    def note_thread(*_: Any) -> None:
        started.append(True)
        sys.setprofile(None)

    threading.setprofile(note_thread)
    free = [run() for _ in range(_RUNS)]
    other = next((each for each in free if each.digest != free[0].digest), None)
    if other is None:
        return UNKNOWN, _RUNS
    fixed = set()
    for _ in range(_RUNS):
        with _entropy_fixed() as lines:
            fixed.add(run().digest)
    if lines and len(fixed) == 1:
        where = " or ".join(list(dict.fromkeys(lines))[:3])
        return (
            f"A generator is made with no seed at {where}, and runs repeat once it is given one. "
            "Seed it from `rng` or `seed`.",
            2 * _RUNS,
        )
    one, two = free[0].outputs[0], other.outputs[0]
    hint = _OF_A_PROGRAM if "command" in subject.definition.names else ""
    threads = " The run uses several threads." if started or _has_threads() else ""
    if _in_any_order(one) == _in_any_order(two):
        return f"The outputs hold the same values in another order. Sort them.{threads}", 2 * _RUNS
    if (miss := near_miss(one, two)) and miss.kind == "last-bits" and threads:
        return f"{LAST_BITS}{threads} Sums that they share can come out in any order.", 2 * _RUNS
    return UNKNOWN + threads + hint, 2 * _RUNS


def _has_threads() -> bool:
    with contextlib.suppress(OSError):
        return len(os.listdir("/proc/self/task")) > 1
    return threading.active_count() > 1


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
    swaps: list[tuple[Any, str, Any]] = [
        (np.random.bit_generator, "randbits", bits),
        (random.Random, "seed", seed),
        (random, "_urandom", urandom),
        (os, "urandom", urandom),
    ]
    with contextlib.ExitStack() as stack:
        for home, name, stand_in in swaps:
            stack.callback(setattr, home, name, getattr(home, name))
            setattr(home, name, stand_in)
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
