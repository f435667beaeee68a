"""A subject whose outputs are rounded, or whose scores become a decision. It runs in a worker."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from repaudit.engine.job import RunFailure
from repaudit.engine.streams import Stream
from repaudit.engine.subject.contract import Subject
from repaudit.errors import RepauditError
from repaudit.grids import Decision, Grid, LinearModel, values
from repaudit.grids.frozen import Frozen

DETACHED = object()
"""In place of a result that a rounded output cannot be put back into."""


@dataclass(frozen=True)
class Piece:
    """The part of a result that a grid rounds: `output(result)`, or else all of it."""

    value: Any
    result: Any = None
    """The whole, if `value` is only a part."""

    def __deepcopy__(self, _: Any) -> Self:
        return self  # Nothing changes a piece, so every value of r may share one.


@contextmanager
def as_unroundable() -> Iterator[None]:
    """An output that cannot be rounded ends the audit. It never counts as the same."""
    try:
        yield
    except RepauditError as error:
        raise RunFailure("unroundable-output", str(error)) from None


def piece_of(subject: Subject, result: Any, frozen: Frozen | None) -> Piece:
    part = result if subject.output is None else subject.output(result)
    with as_unroundable():
        value = values.plain(part, frozen)
        value = values.with_numbers(value, values.numbers_in(value))
    return Piece(value, None if subject.output is None else result)


def result_with(subject: Subject, piece: Piece) -> Any:
    """What `loss` is given: a copy of the result, with the piece's value in its place."""
    if subject.output is None:
        return piece.value
    old, numbers = subject.output(piece.result), values.numbers_in(piece.value)
    try:
        result = copy.deepcopy(piece.result, {id(old): piece.value})
    except TypeError:  # It holds something like an open file.
        return DETACHED
    if _holds(subject.output(result), numbers):
        return result
    view = subject.output(result)
    is_own = isinstance(view, np.ndarray) and not np.may_share_memory(view, old)
    if is_own and view.flags.writeable and view.dtype.kind == "f":
        view[...] = numbers
        if _holds(subject.output(result), numbers.astype(view.dtype)):
            return result
    return DETACHED


def _holds(part: Any, numbers: Any) -> bool:
    try:
        return np.array_equal(values.numbers_in(values.plain(part)), numbers)
    except RepauditError:
        return False


def in_two_stages(
    subject: Subject, take: Callable[[Subject, Any], Piece], finish: Callable[[Piece, Stream], Any]
) -> Subject:
    """`take` runs once for each of the user's results, and `finish` for each value of r."""

    def fit(data: Any, r: Stream) -> Any:
        result = subject.fit(data, r)
        return result if subject.second_stage else take(subject, result)

    def second_stage(fitted: Any, r: Stream) -> Any:
        if subject.second_stage is not None:
            return finish(take(subject, subject.second_stage(fitted, r)), r)
        r.seed_globals()  # As any stage does, or the guards would see them as used.
        return finish(fitted, r)

    return replace(subject, fit=fit, second_stage=second_stage, reads_seed=True)


@dataclass(frozen=True)
class Rounding:
    """A `Request.adapt`. With no grid it rounds nothing, and serves to plan a calibration."""

    grid: Grid | None

    def __call__(self, subject: Subject) -> Subject:
        def round_piece(piece: Piece, r: Stream) -> Piece:
            if self.grid is None:
                return piece
            with as_unroundable():
                rounded = self.grid.round(piece.value, r.branch("grid").generator())
            return Piece(rounded, piece.result)

        take = partial(piece_of, frozen=self.grid.frozen if self.grid else None)
        rounded = replace(
            in_two_stages(subject, take, round_piece),
            output=_compared if subject.view is None else lambda piece: piece.value,
            loss=None,
            held_out=None,
        )
        if subject.output is not None and self.grid is not None and not self.grid.prices_loss:
            return rounded
        return _with_losses(rounded, subject)


def _compared(piece: Piece) -> Any:
    """All of a model, as plain values, which are several times quicker to compare."""
    model = piece.value
    if not isinstance(model, LinearModel):
        return model
    classes = None if model.classes_ is None else model.classes_.tolist()
    labels = repr((model.link, classes, model.feature_names_in_))
    return {"parameters": model._table(), "labels": labels}


def _with_losses(rounded: Subject, subject: Subject) -> Subject:
    def measured(measure: Any) -> Any:
        def of_piece(piece: Piece, *rest: Any) -> Any:
            result = result_with(subject, piece)
            return math.nan if result is DETACHED else measure(result, *rest)

        return of_piece

    held_out = subject.held_out
    return replace(
        rounded,
        loss=subject.loss and measured(subject.loss),
        held_out=held_out and replace(held_out, of_model=measured(held_out.of_model)),
    )


def scores_of(subject: Subject, result: Any) -> Piece:
    return Piece(result if subject.output is None else subject.output(result))


@dataclass(frozen=True)
class Deciding:
    """A `Request.adapt`. What is compared, and what `loss` gets, is the decision."""

    decision: Decision

    def __call__(self, subject: Subject) -> Subject:
        def decide(scores: Piece, r: Stream) -> Any:
            with as_unroundable():
                return self.decision.round(scores.value, r.branch("grid").generator())

        return replace(in_two_stages(subject, scores_of, decide), output=None, held_out=None)
