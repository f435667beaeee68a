"""The samples of one step: which cell each pair belongs to, and its 2n flips."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from repaudit.commands.check.coins.cells import Cell, draw_ones
from repaudit.engine.audit.request import Request
from repaudit.engine.streams import FIRST, ROWS
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.loading import LEFT_OUT
from repaudit.record.sections import CoinStep

Flips = NDArray[np.bool_]

EVERY_COIN = "every coin"
_GOLDEN = (math.sqrt(5) - 1) / 2


def fair_coin(n: int, rng: np.random.Generator) -> Flips:
    """The `sample` that guards draw from, for runs outside the pairs."""
    return rng.random(n) < 0.5


FUNCTIONS: dict[str, Any] = {"sample": fair_coin, "loss": LEFT_OUT}
"""What replaces the file's own functions. `loss` is left out, since a cell has no single p."""


def name_of(step: CoinStep) -> str:
    return EVERY_COIN if step.p is None else f"coin(p={step.p})"


def cells_by_pair(step: CoinStep) -> NDArray[np.int64]:
    """The cell of each pair. Cells alternate, so that any few pairs span [0, 1]."""
    numbers = sorted(step.pairs)
    in_order = np.repeat(numbers, [step.pairs[number] for number in numbers])
    total = len(in_order)
    stride = next(k for k in range(round(_GOLDEN * total), total + 1) if math.gcd(k, total) == 1)
    return in_order[(total // 2 + stride * np.arange(total)) % total]


def deal(ones: int, places: int, rng: np.random.Generator) -> Flips:
    """Flips with exactly so many ones, in a uniformly random order. A shuffle is slower."""
    flips = rng.random(places) < ones / places
    surplus = np.count_nonzero(flips) - ones
    flips[rng.choice(np.flatnonzero(flips == (surplus > 0)), abs(surplus), replace=False)] ^= True
    return flips


@dataclass(frozen=True)
class _Dealing:
    step: CoinStep
    then: Callable[[Subject], Subject] | None

    def __call__(self, subject: Subject) -> Subject:
        rows = _of_cells if self.step.p is None else _of_coin
        calls = {**subject.calls, "sample": name_of(self.step)}
        subject = replace(subject, table_rows=rows(subject, self.step), calls=calls)
        return subject if self.then is None else self.then(subject)


def dealt(request: Request, step: CoinStep) -> Request:
    """The request, with its samples drawn as the step says."""
    return replace(request, adapt=_Dealing(step, request.adapt))


def _of_cells(subject: Subject, step: CoinStep) -> Callable[[int, int], Flips]:
    n, numbers = subject.job.n, cells_by_pair(step).tolist()

    @functools.lru_cache(maxsize=1)
    def both(pair: int) -> Flips:
        rng = subject.streams(ROWS, pair).generator()
        return deal(draw_ones(Cell(n, numbers[pair % len(numbers)]), rng), 2 * n, rng)

    return lambda pair, side: (both(pair)[:n] if side == FIRST else both(pair)[n:]).copy()


def _of_coin(subject: Subject, step: CoinStep) -> Callable[[int, int], Flips]:
    n, p = subject.job.n, step.p or 0.0
    return lambda pair, side: subject.streams(side, pair).generator().random(n) < p
