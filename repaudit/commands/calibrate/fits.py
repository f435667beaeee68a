"""The pilot's calls of the user's code. They run beside it, on streams that no audit uses."""

import math
import pickle
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from repaudit.commands.calibrate.cells import MOST_DENSE
from repaudit.engine.pairs.run import as_number, guarded
from repaudit.engine.pairs.samples import Samples
from repaudit.engine.process import heartbeat
from repaudit.engine.process.file_watch import shares_files
from repaudit.engine.streams import FIRST, LOSS, SECOND, SECOND_STAGE, SHARED, Stream, Streams
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.models.anatomy import features_and_target, is_estimator
from repaudit.errors import RepauditError
from repaudit.grids import LinearModel, values
from repaudit.grids.decision import Decision, require_same_candidates
from repaudit.grids.folding import steps_to_freeze
from repaudit.grids.frozen import Frozen, dense
from repaudit.grids.grid import MOST_NUMBERS
from repaudit.grids.linear import Array, Link
from repaudit.record.calibration import PilotPair
from repaudit.studies.rounded_subject import (
    DETACHED,
    Piece,
    as_unroundable,
    piece_of,
    result_with,
    scores_of,
)

T = TypeVar("T")
Shape = tuple[Any, ...]
_LONGEST_BATCH_SECONDS = 0.5  # A choice: progress and checkpoints wait for a batch to end.
# Choices. The rows give each second moment to about 2%, and the cells keep an anchor within 8 MB.
_ROWS_FOR_MOMENTS, _MOST_CELLS_KEPT = 5_000, 1_000_000


class PilotStreams(Streams):
    """The pilot's random streams, which are independent of an audit's whatever its seed is."""

    def __call__(self, role: int, pair: int = 0, index: int = 0) -> Stream:
        stream = super().__call__(role, pair, index).branch("pilot")
        stream.pair += 2**42  # Beyond an audit's pairs, so that the instances are others too.
        return stream


@dataclass(frozen=True)
class PilotLayout:
    """What the first fit settles for all the others."""

    shape: Shape
    """That of the numbers to round, or the names of a decision's candidates."""
    frozen: Frozen | None = None


@dataclass
class PilotBatch:
    """Pairs by their number. A batch may end early, and the rest is then asked for again."""

    pairs: dict[int, PilotPair] = field(default_factory=dict)
    firsts: dict[int, bytes] = field(default_factory=dict)
    layout: PilotLayout | None = None
    seconds: float = 0.0
    shares_files: bool = False


@dataclass(frozen=True, kw_only=True)
class Anchor:
    """One fit, around which the loss is explored."""

    pair: int
    piece: bytes
    """Pickled, since only a worker has the user's classes."""
    form: values.Form
    numbers: Array
    has_loss: bool
    detached: bool
    """Whether the loss looks at a result that rounding the output would leave as it is."""
    moments: Array | None
    """For a linear model, the mean of x x^T over its rows (with a 1 added), or the diagonal."""
    trivial_loss: float
    rows: Array | None = None
    """For a linear model, some of its rows with a 1 added."""
    link: Link | None = None


def run_pilot_pairs(
    subject: Subject, pairs: list[int], layout: PilotLayout | None, decision: Decision | None
) -> PilotBatch:
    """Fit these pairs. The fits of a pair share r, as an audit's runs do."""
    subject, batch, began = _on_pilot_streams(subject), PilotBatch(layout=layout), time.monotonic()

    def to_round(pair: int, side: int, result: Any, samples: Samples) -> tuple[Array, float]:
        known = batch.layout
        frozen = known.frozen if known else _steps_to_freeze(subject, result, samples)
        piece = piece_of(subject, result, frozen)
        numbers = values.numbers_in(piece.value)
        require_shape(numbers.shape, known)
        batch.layout = PilotLayout(numbers.shape, frozen)
        whole = piece.value if subject.output is None else piece.result
        stream = subject.streams(LOSS, pair, side)
        return numbers, _loss(subject, whole, _probes(subject, pair), stream)

    def to_decide(pair: int, side: int, result: Any, _: Samples) -> tuple[Array, float]:
        assert decision is not None
        scores, stream = scores_of(subject, result).value, subject.streams(LOSS, pair, side)
        with as_unroundable():
            names, numbers = decision._read(scores)
            require_same_candidates(names, batch.layout.shape if batch.layout else None)
            plain = decision.round(scores, np.random.default_rng(0))
        batch.layout = PilotLayout(names)
        return numbers, as_number(subject.loss(plain, stream)) if subject.loss else math.nan

    measured = to_round if decision is None else to_decide
    for pair in pairs:
        sides = [_fitted(subject, pair, k, partial(measured, pair, k)) for k in (FIRST, SECOND)]
        fits, losses = zip(*sides, strict=True)
        difference = (fits[0] - fits[1]).astype("<f8").tobytes()
        loss = sum(losses) / 2
        may_shrink = fits[0].size <= MOST_DENSE
        if decision or may_shrink:
            batch.firsts[pair] = fits[0].astype("<f8").tobytes()
        batch.pairs[pair] = PilotPair(difference, loss if math.isfinite(loss) else None)
        if time.monotonic() - began > _LONGEST_BATCH_SECONDS:
            break
    batch.seconds = time.monotonic() - began
    batch.shares_files = shares_files()
    return batch


def require_shape(shape: Shape, known: PilotLayout | None) -> None:
    with as_unroundable():
        if known is not None and known.shape != shape:
            raise RepauditError(
                f"One run returned the shape {known.shape} and another {shape}, but a grid needs a "
                "fixed shape. For a classifier, every sample must hold every class."
            )
        if (size := math.prod(shape)) > MOST_NUMBERS:
            raise RepauditError(
                f"The output has {size:,} numbers, and a grid can be calibrated for at most "
                f"{MOST_NUMBERS:,}. Return fewer, or use repaudit.algorithms.round_to_lattice."
            )


def fit_anchor(subject: Subject, pair: int, frozen: Frozen | None) -> Anchor:
    subject = _on_pilot_streams(subject)

    def anchor(result: Any, samples: Samples) -> Anchor:
        piece = piece_of(subject, result, frozen)
        numbers = values.numbers_in(piece.value)
        has_loss = subject.loss is not None or subject.held_out is not None
        moved = _moved(piece, numbers + 1 + np.abs(numbers))
        detached = has_loss and result_with(subject, moved) is DETACHED
        is_linear = isinstance(piece.value, LinearModel)
        features, target = features_and_target(samples.given)
        rows, trivial = _rows(piece.value, features) if is_linear else None, math.nan
        if subject.loss is not None and not detached:
            constant = _constant_model(piece.value, target) if is_linear else 0 * numbers
            trivial = _loss_at(subject, piece, constant, None, subject.streams(LOSS, pair))
        return Anchor(
            pair=pair,
            piece=cloudpickle.dumps(piece if has_loss and not detached else None),
            form=values.form_of(piece.value),
            numbers=numbers,
            has_loss=has_loss,
            detached=detached,
            moments=None if rows is None else _moments(rows, numbers),
            trivial_loss=trivial,
            rows=None if rows is None else rows[: _MOST_CELLS_KEPT // rows.shape[1]],
            link=piece.value.link if is_linear else None,
        )

    return _fitted(subject, pair, FIRST, anchor)


def losses_near(subject: Subject, anchor: Anchor, offsets: Array, draws: list[int]) -> Array:
    """The loss at each offset from a fit. Those with one number in `draws` share their noise."""
    subject = _on_pilot_streams(subject)

    def body() -> Array:
        losses = []
        piece, probes = pickle.loads(anchor.piece), _probes(subject, anchor.pair)
        for offset, draw in zip(offsets, draws, strict=True):
            heartbeat.begin()
            numbers = anchor.numbers + offset.reshape(anchor.numbers.shape)
            stream = subject.streams(LOSS, anchor.pair, draw)
            losses.append(_loss_at(subject, piece, numbers, probes, stream))
        return np.array(losses)

    return guarded(subject, Samples(subject, anchor.pair, FIRST), body)


def _on_pilot_streams(subject: Subject) -> Subject:
    return replace(subject, streams=PilotStreams(subject.job.seed))


def _probes(subject: Subject, pair: int) -> Any:
    return Samples(subject, pair, FIRST).probes() if subject.held_out is not None else None


def _fitted(subject: Subject, pair: int, side: int, use: Callable[[Any, Samples], T]) -> T:
    """One guarded fit, and what `use` makes of it."""
    samples = Samples(subject, pair, side)

    def body() -> T:
        result = samples.fit(samples.data(), subject.streams(SHARED, pair))
        if subject.second_stage is not None:
            result = subject.second_stage(result, subject.streams(SECOND_STAGE, pair))
        return use(result, samples)

    return guarded(subject, samples, body)


def _moved(piece: Piece, numbers: Array) -> Piece:
    return Piece(values.with_numbers(piece.value, numbers), piece.result)


def _loss(subject: Subject, result: Any, probes: Any, stream: Stream) -> float:
    if subject.loss is not None:
        return as_number(subject.loss(result, stream))
    return subject.held_out.of_model(result, None, probes) if subject.held_out else math.nan


def _loss_at(subject: Subject, piece: Piece, numbers: Array, probes: Any, stream: Stream) -> float:
    """The loss with these numbers in the fit, or NaN if it raises. The audit would report that."""
    try:
        result = result_with(subject, _moved(piece, numbers))
        with np.errstate(all="ignore"):
            return math.nan if result is DETACHED else _loss(subject, result, probes, stream)
    except Exception:
        return math.nan


def _constant_model(model: LinearModel, target: Any) -> Array:
    """The numbers of the best constant model: no slopes, and intercepts that fit the target."""
    table = np.zeros_like(model._table())
    try:
        with np.errstate(all="ignore"):
            if model.classes_ is None:
                mean = np.asarray(target, dtype=float).mean(axis=0)
                table[:, -1] = np.log(mean) if model.link == "exp" else mean
            else:
                logs = np.log((np.reshape(target, (-1, 1)) == model.classes_).mean(axis=0))
                table[:, -1] = logs if len(table) > 1 else logs[1] - logs[0]
    except (TypeError, ValueError):
        pass
    return table if np.isfinite(table).all() else np.zeros_like(table)


def _steps_to_freeze(subject: Subject, result: Any, samples: Samples) -> Frozen | None:
    model = result if subject.output is None else subject.output(result)
    if not is_estimator(model):
        return None
    with as_unroundable():
        return steps_to_freeze(model, features_and_target(samples.given)[0])


def _rows(model: LinearModel, features: Any) -> Array | None:
    try:
        head = model._features(features[:_ROWS_FOR_MOMENTS])
        rows = np.asarray(dense(head), dtype=float)
    except (TypeError, ValueError, KeyError, IndexError, RepauditError):
        return None
    return np.column_stack([rows, np.ones(len(rows))]) if np.isfinite(rows).all() else None


def _moments(rows: Array, table: Array) -> Array:
    moments = rows.T @ rows if table.size <= MOST_DENSE else (rows**2).sum(axis=0)
    return np.asarray(moments / len(rows))
