"""One run: draw a sample, call the algorithm, and capture what it returned."""

import copy
import hashlib
import random
import sys
import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.samples import Samples
from repaudit.engine.pairs.saved_files import named_files
from repaudit.engine.process import file_watch, heartbeat
from repaudit.engine.process.failures import as_failure
from repaudit.engine.process.file_watch import watch
from repaudit.engine.streams import FIRST, LOSS, SECOND, SECOND_STAGE, SHARED, Reseeded, Stream
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.models.predictions import OF_EACH_ROW, is_flat
from repaudit.engine.subject.models.rejections import explain
from repaudit.engine.values.rows import fingerprint, glimpse
from repaudit.outputs import Captured, capture
from repaudit.record.progress import GlobalPlaces, Sign

T = TypeVar("T")

# Checks that cost as much as a cheap run are made on the first so many pairs only. Each number is
# a choice between that cost and the chance to see a rare fault.
_EARLY_PAIRS = 2
_PAIRS_CHECKED_FOR_USE_OF_R = 32
PAIRS_CHECKED_FOR_STEP = 1_000
_PAIRS_WITH_MARGINS = 16
REPEATS_WITH_LOSS = 8
"""The values of r at which a second stage's loss is taken. A choice, since a loss may be slow.
Stored records depend on it."""


class Run:
    """What one run left behind. With a second stage, it has one output for each value of r."""

    # Defaults on the class: to set each of them for every run would slow a cheap algorithm.
    trivial: float | None = None
    margins: Any = None
    signs = 0
    glimpse = b""
    position: tuple[object, GlobalPlaces] | None = None
    losses: tuple[float, ...] = ()
    bound = 0.0
    """The eps or mean of its instance, where the claim has one."""
    saved: dict[str, str] | None = None
    """Texts of the output that name what a run saved, each with a hash of that."""
    digest: bytes
    """A hash of all its outputs."""

    def __init__(self, sizes: list[int]) -> None:
        self.outputs: list[Captured] = []
        self.sizes = sizes


def for_side(subject: Subject, side: int) -> Subject:
    """The subject for one side of a pair. With `--list`, the first run has an r of its own."""
    if side != FIRST or subject.job.list_size is None:
        return subject
    return replace(subject, streams=Reseeded(subject.job.seed))


def run_once(
    subject: Subject, pair: int, side: int, samples: Samples | None = None, replaying: bool = False
) -> Run:
    """Run one side of a pair."""
    samples = samples or Samples(subject, pair, side)
    run = guarded(subject, samples, _run, pair, (subject, pair, side, samples, replaying))
    if (pair < _EARLY_PAIRS or watch.use.may_leave) and not replaying:
        if not watch.has_swept and file_watch.may_write_unseen():
            file_watch.require_links_unwritten(watch.start)
        run.saved = named_files(run.outputs[0])
    return run


def guarded(
    subject: Subject,
    samples: Samples,
    body: Callable[..., T],
    pair: int | None = None,
    arguments: tuple[Any, ...] = (),
) -> T:
    """Make one run, timed and watched. Whatever goes wrong comes out as a RunFailure."""
    had_torch = "torch" in sys.modules
    close = file_watch.begin_run(is_early=pair is not None and pair < _EARLY_PAIRS)
    heartbeat.begin(heartbeat.NO_PAIR if pair is None else pair)
    try:
        answer = body(*arguments)
    except BaseException as error:
        raise as_failure(error, pair, explain(subject.source, error, samples.given)) from None
    finally:
        file_watch.end_run(close)
    # Make the run again if it imported torch, which was then unseeded, or mixed a world's luck.
    if (had_torch or "torch" not in sys.modules) and not samples.mixed_luck:
        return answer
    samples.restart()
    return guarded(subject, samples, body, pair, arguments)


def _run(subject: Subject, pair: int, side: int, samples: Samples, replaying: bool) -> Run:
    run = Run(samples.sizes)
    probes = samples.probes() if subject.job.probes else None
    data, world = samples.data(), samples.world
    run.glimpse = b"" if world else glimpse(data)
    if subject.held_out is not None:
        run.trivial = subject.held_out.of_trivial(data, probes)
    checked = pair < _EARLY_PAIRS and not (
        world or callable(data) or hasattr(type(data), "__next__")
    )
    before = fingerprint(data) if checked else None
    r = subject.streams(SHARED, pair)
    result = samples.fit(data, r)
    if world is not None:
        run.signs |= world.signs
    if pair < PAIRS_CHECKED_FOR_STEP:
        _note_position(run, pair, r)
    if checked and fingerprint(data) != before:
        run.signs |= Sign.MUTATES_INPUT
    if subject.second_stage is None:
        _keep(subject, run, result, probes, None if replaying else (pair, side))
        run.digest = run.outputs[0].digest
    else:
        _repeat(subject, run, pair, side, result, probes, replaying)
    run.signs |= subject.learner.signs()
    return run


def _repeat(
    subject: Subject, run: Run, pair: int, side: int, fit: Any, probes: Any, replaying: bool
) -> None:
    """Give an untouched fit to each value of r. A replay goes backwards, which exposes state."""
    assert subject.second_stage is not None
    for index in range(subject.repeats)[:: -1 if replaying else 1]:
        r = subject.streams(SECOND_STAGE, pair, index)
        result = subject.second_stage(copy.deepcopy(fit), r)
        if index == 0 and pair < PAIRS_CHECKED_FOR_STEP:
            _note_position(run, pair, r)
        with_loss = index < REPEATS_WITH_LOSS and not replaying
        _keep(subject, run, result, probes, (pair, 2 * index + side) if with_loss else None)
    if replaying:
        run.outputs.reverse()
    digests = b"".join(output.digest for output in run.outputs)
    run.digest = hashlib.blake2b(digests, digest_size=16).digest()


def _keep(
    subject: Subject, run: Run, result: Any, probes: Any, loss_address: tuple[int, int] | None
) -> None:
    value = subject.compared(result, probes)
    run.outputs.append(capture(value))
    if subject.job.compare in OF_EACH_ROW and is_flat(value):
        run.signs |= Sign.FLAT
    if loss_address is None:
        return
    if subject.loss is not None:
        loss = subject.loss(result, subject.streams(LOSS, *loss_address))
        # numpy gives 0 as the `item` of a masked value, such as the mean of nothing.
        if hasattr(loss, "filled"):
            loss = np.where(np.ma.getmask(loss), np.nan, loss)
        run.losses += (as_number(loss),)
    elif subject.held_out is not None:
        run.losses += (subject.held_out.of_model(result, value, probes),)
    if subject.bound_of_instance is not None:
        run.bound = subject.bound_of_instance(subject.streams(LOSS, *loss_address))
    pair, place = loss_address
    if subject.margins is not None and pair < _PAIRS_WITH_MARGINS and place == SECOND:
        run.margins = None if subject.output else subject.margins(result, probes)


def as_number(loss: Any) -> float:
    try:
        return float(loss.item() if hasattr(loss, "item") else loss + 0.0)
    except (TypeError, ValueError):
        raise RunFailure(
            "run-error", f"`loss(result)` must return one number, not {type(loss).__name__}."
        ) from None


def _note_position(run: Run, pair: int, r: Stream) -> None:
    """Record how far the run read into r, and on early pairs whether it read at all."""
    rng = r.issued
    of_globals = place_in_globals()
    of_rng = rng and rng.bit_generator.state["state"]
    run.position = of_rng, of_globals
    if pair >= _PAIRS_CHECKED_FOR_USE_OF_R:
        return
    r.seed_globals()
    if of_globals != place_in_globals():
        run.signs |= Sign.USES_R | Sign.GLOBAL_RNG
    if rng is not None:
        spawned = "_stock" in vars(rng.bit_generator.seed_seq)
        if spawned or of_rng != r.generator().bit_generator.state["state"]:
            run.signs |= Sign.USES_R


def place_in_globals() -> GlobalPlaces:
    torch = sys.modules.get("torch")
    # torch's state is read and not drawn from, since stored records depend on what it draws next.
    in_torch = zlib.crc32(torch.get_rng_state().numpy()) if torch else None
    return random.random(), np.random.random(), in_torch
