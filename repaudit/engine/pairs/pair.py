"""The one pair loop: two runs on independent samples, with one r, and then compare."""

import math
import pickle
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from msgspec import msgpack

from repaudit.engine.job import Reply, RunFailure
from repaudit.engine.pairs.changes import changes_of, name_of, parting
from repaudit.engine.pairs.replay_choice import stride
from repaudit.engine.pairs.run import Run, for_side, run_once
from repaudit.engine.pairs.samples import KeptSamples, MakeSamples, Samples, drew_the_same
from repaudit.engine.pairs.saved_files import require_same_files
from repaudit.engine.privacy import encodable
from repaudit.engine.process import gpu, heartbeat
from repaudit.engine.process.file_watch import watch
from repaudit.engine.process.forking import forked
from repaudit.engine.streams import FIRST, LOSS, SECOND, Reseeded
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.inventory import (
    Inventory,
    import_libraries,
    note_modules_of_fork,
    take_inventory,
)
from repaudit.engine.subject.models.comparing import gap_between
from repaudit.engine.values.nan_entries import nan_entries
from repaudit.outputs import difference, has_nan_part, is_nothing, near_miss
from repaudit.record.comparison import Round
from repaudit.record.parts import MEAN_STEPS, found
from repaudit.record.progress import Detail, GlobalPlaces, PairOutcome, Sign

# Looks that cost about as much as a cheap run are taken on the first so many pairs only. Each
# number is a choice between that cost and the precision of what is reported.
PAIRS_WITH_GAP = 2_000
PAIRS_WITH_NEAR_MISS = 256
PAIRS_WITH_NAN_CHECK = 32
_PAIRS_WITH_NAMES = 100
_PAIRS_THAT_SHOW_THE_KIND_OF_GAP = 8
_LONGEST_BATCH_SECONDS = 1.0  # A choice: about how stale progress and checkpoints may be.


@dataclass(frozen=True, kw_only=True)
class RunMode:
    """How runs are carried out. For a sound subject, none of it changes an outcome."""

    isolated: bool = False
    """Make each run in a fork of its own."""
    keep_in: Path | None = None
    """Where to keep the samples that a replay of `kept` pairs may need, for an unseeded sampler."""
    kept: int = 0
    samples: MakeSamples = Samples
    """What gives each run its data. A second test passes its own, to change the samples."""


@dataclass
class Batch(Reply):
    """The outcomes of consecutive pairs. It may end early, and the rest is then asked for again."""

    start: int
    outcomes: list[PairOutcome] = field(default_factory=list)
    failure: RunFailure | None = None
    difference: tuple[int, str, str] | None = None
    """Its first differing pair, and the two values there."""
    seconds: float = 0.0
    inventory: Inventory | None = None
    in_globals: GlobalPlaces | None = None
    """Where the second run of pair 0 left the global generators."""

    def __getstate__(self) -> dict[str, Any]:
        # Pickling outcomes one by one would cost as much as comparing them did.
        return {**vars(self), "outcomes": msgpack.encode(self.outcomes)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, outcomes=msgpack.decode(state["outcomes"], type=list[PairOutcome]))


def run_pairs(
    subject: Subject, start: int, stop: int, mode: RunMode, enough: int | None = None
) -> Batch:
    """Run pairs start to stop - 1, or until `enough` of them have differed."""
    batch, began, differed = Batch(start), time.monotonic(), 0
    try:
        for pair in range(start, stop):
            outcome = _outcome(subject, pair, mode, batch)
            batch.outcomes.append(outcome)
            differed += outcome.differing > 0
            if differed == enough or time.monotonic() - began > _LONGEST_BATCH_SECONDS:
                break
    except RunFailure as failure:
        batch.failure = failure
    heartbeat.rest()
    gpu.rest()
    batch.seconds = time.monotonic() - began
    batch.inventory = take_inventory(subject.source)
    return batch


@dataclass
class FirstRun(Reply):
    """A pair's first run, on its way to the load that makes the second."""

    run: bytes
    seconds: float
    inventory: Inventory


def start_pair(subject: Subject, pair: int, imports: list[str]) -> FirstRun:
    import_libraries(imports)
    began = time.monotonic()
    run = pickle.dumps(run_side(subject, pair, FIRST, RunMode(isolated=True)))
    return FirstRun(run, time.monotonic() - began, take_inventory(subject.source))


def finish_pair(subject: Subject, pair: int, first: FirstRun, imports: list[str]) -> Batch:
    import_libraries(imports)
    batch, began = Batch(pair), time.monotonic()
    second = run_side(subject, pair, SECOND, RunMode(isolated=True))
    batch.outcomes.append(score(subject, pair, pickle.loads(first.run), second, batch))
    batch.seconds = first.seconds + time.monotonic() - began
    batch.inventory = take_inventory(subject.source)
    return batch


def _outcome(subject: Subject, pair: int, mode: RunMode, batch: Batch) -> PairOutcome:
    if subject.job.retraining is not None:
        return _round(subject, pair, subject.job.retraining.vary, mode, batch)
    if mode.keep_in is not None:  # Drop the samples that the replay can no longer ask for.
        (mode.keep_in / str(pair)).unlink(missing_ok=True)
        if (old := pair - mode.kept) % stride(pair, mode.kept):
            (mode.keep_in / str(old)).unlink(missing_ok=True)
    runs = run_side(subject, pair, FIRST, mode), run_side(subject, pair, SECOND, mode)
    return score(subject, pair, *runs, batch)


def _round(
    subject: Subject, pair: int, vary: Sequence[str], mode: RunMode, batch: Batch
) -> PairOutcome:
    """A round of `compare`: one pair for each thing that varies, made of two or three runs.

    The second run is always that of an audit, and is made last. Each other run shares its sample or
    its r, so the replay, which makes second runs again, would show a cache of either.
    """

    def run(variant: Subject, side: int) -> Run:
        return run_side(variant, pair, side, mode)

    reseeded = replace(subject, streams=Reseeded(subject.job.seed), margins=None)
    if len(vary) > 1:
        third, first, second = run(reseeded, SECOND), run(subject, FIRST), run(subject, SECOND)
        every = {"data": (first, second), "seed": (third, second), "both": (first, third)}
        pairs = [every[each] for each in vary]
    else:
        first = run(subject if "data" in vary else reseeded, SECOND if "seed" in vary else FIRST)
        second = run(subject, SECOND)
        pairs = [(first, second)]
        if "data" not in vary:
            first.position = second.position  # Runs on two values of r have no step to keep.
    outcome = score(subject, pair, first, second, batch)
    outcome.detail = outcome.detail or Detail()
    outcome.detail.round = Round(
        [len(_differing(subject, *runs)) / len(first.outputs) for runs in pairs],
        [_change(subject, *runs) for runs in pairs],
        outcome.loss if outcome.loss is not None and math.isfinite(outcome.loss) else None,
    )
    return outcome


def _change(subject: Subject, one: Run, other: Run) -> float | None:
    if one.outputs[0].digest == other.outputs[0].digest:
        return 0.0
    gap = gap_between(subject.job, one.outputs[0], other.outputs[0])
    if gap is None or not math.isfinite(gap.value):
        return None
    return float(1 - gap.value if gap.kind == "overlap" else gap.value)


def run_side(subject: Subject, pair: int, side: int, mode: RunMode) -> Run:
    subject = for_side(subject, side)

    def in_a_fork() -> tuple[Run, dict[str, Any]]:
        before = set(sys.modules)
        run = run_once(subject, pair, side, mode.samples(subject, pair, side))
        note_modules_of_fork(before)
        return run, vars(watch)

    if mode.isolated:
        run, files = forked(in_a_fork, pair)
        vars(watch).update(files)
        return run
    if mode.keep_in is None:
        return run_once(subject, pair, side, mode.samples(subject, pair, side))
    samples = KeptSamples(subject, pair, side, mode.keep_in / str(pair), replaying=False)
    return run_once(subject, pair, side, samples)


def score(subject: Subject, pair: int, first: Run, second: Run, batch: Batch) -> PairOutcome:
    """Compare the two runs of a pair. The batch is told of its first difference."""
    signs = first.signs | second.signs
    if pair == 0 and second.position is not None:
        batch.in_globals = second.position[1]
    if first.position != second.position:
        signs |= Sign.OUT_OF_STEP
    if is_nothing(first.outputs[0]) and is_nothing(second.outputs[0]):
        signs |= Sign.NO_OUTPUT
    elif pair < PAIRS_WITH_NAN_CHECK and has_nan_part(first.outputs[0]):
        signs |= Sign.NAN_PART
    if pair == 0 and nan_entries(first.outputs[0]) is not None:
        signs |= Sign.NAN_ENTRY
    if first.glimpse == second.glimpse and drew_the_same(subject, pair, first.glimpse):
        signs |= Sign.SAME_SAMPLE
    differing = [] if first.digest == second.digest else _differing(subject, first, second)
    if (first.saved or second.saved) and not differing:
        require_same_files(first.saved or {}, second.saved or {}, pair)
    detail = None
    if differing or pair < PAIRS_WITH_GAP:
        detail = _detail(subject, pair, first, second, differing, batch)
    losses = first.losses + second.losses
    trivial, counts_draws = None, subject.chooses_size or subject.interacts
    if first.trivial is not None and second.trivial is not None:
        trivial = float(first.trivial + second.trivial) / 2
    return PairOutcome(
        len(differing),
        first.digest,
        second.digest,
        signs,
        float(sum(losses)) / len(losses) if losses else None,
        trivial,
        (sum(first.sizes), sum(second.sizes)) if counts_draws else None,
        detail,
        count_of(subject, pair, losses, first.bound) if losses else 0,
    )


def count_of(subject: Subject, pair: int, losses: Sequence[float], of_instance: float) -> int:
    """How many losses are above eps or, for a claim on the mean, their mean in steps.

    `of_instance` is the bound that the pair's instance gives, or else 0.
    """
    if (claim := subject.accuracy) is None:
        return 0
    if claim.within is None:
        # NaN fails every comparison, so it is a miss.
        return sum(not loss <= (claim.eps or of_instance) for loss in losses)
    low, high = claim.within
    for place, value in enumerate([*losses, *[of_instance] * claim.by_instance]):
        if not low <= value <= high:
            what = "A loss" if place < len(losses) else "The bound"
            seen = f"{what} in pair {pair:,} was {value!r}, and `within` is ({low:g}, {high:g})."
            raise RunFailure("loss-out-of-range", found("loss-out-of-range", seen).message, pair)
    share = claim._as_share(math.fsum(losses) / len(losses) - of_instance)
    # Rounding up or down at random keeps the mean exactly, and lets a byte hold the score.
    luck = subject.streams(LOSS, pair).branch("rounding").integer() / 2**31
    return min(MEAN_STEPS, int(MEAN_STEPS * share + luck))


def _differing(subject: Subject, first: Run, second: Run) -> list[int]:
    """The values of r, by index, at which the outputs differ."""
    outputs = enumerate(zip(first.outputs, second.outputs, strict=True))
    return [index for index, (one, other) in outputs if not subject.agree(one, other)]


def _detail(
    subject: Subject, pair: int, first: Run, second: Run, differing: list[int], batch: Batch
) -> Detail | None:
    detail, job = Detail(), subject.job
    if pair < _PAIRS_WITH_NAMES and subject.repeats == 1 and not (job.tolerance or job.churn):
        names = name_of(first.outputs[0]), name_of(second.outputs[0])
        detail.names = names if any(names) else ()
    if job.list_size:  # Two runs with an r each may differ, and that shows nothing.
        return detail if detail.names else None
    if differing:
        one, other = first.outputs[differing[0]], second.outputs[differing[0]]
        if batch.difference is None:
            where = difference(one, other, tolerance=job.tolerance)
            assert where is not None, "unequal digests of equal outputs"
            detail.path, batch.difference = encodable(where.path), (pair, where.first, where.second)
        if pair < PAIRS_WITH_NEAR_MISS and (miss := near_miss(one, other)):
            detail.near_miss = (miss.kind, miss.flag)
        if subject.interacts and pair < PAIRS_WITH_GAP:
            detail.parted_at = parting(one, other, job.tolerance)
    apart = first.outputs[0].digest != second.outputs[0].digest
    if pair < (PAIRS_WITH_GAP if apart else _PAIRS_THAT_SHOW_THE_KIND_OF_GAP):
        gap = gap_between(job, first.outputs[0], second.outputs[0])
        detail.gap_kind = "none" if gap is None else gap.kind
        if gap is not None and apart:
            detail.gap, detail.flipped = float(gap.value), tuple(map(encodable, gap.flipped))
    if pair < PAIRS_WITH_GAP and subject.job.compare != "exact":
        outputs = first.outputs[0], second.outputs[0]
        detail.changes = changes_of(subject, pair, *outputs, second.margins)
    return detail if detail != Detail() else None
