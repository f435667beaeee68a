"""The samples of one step: the number t of ones in each pair, and its 2n flips."""

import copy
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from repaudit.commands.check.coins.cells import Cell, LawOfOnes, Span
from repaudit.engine.audit.request import Request
from repaudit.engine.streams import FIRST, ROWS, Streams
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.loading import LEFT_OUT
from repaudit.record.sections import CoinStep
from repaudit.stats.wealth import Floats

Flips = NDArray[np.bool_]

_GOLDEN = (math.sqrt(5) - 1) / 2


def fair_coin(n: int, rng: np.random.Generator) -> Flips:
    return rng.random(n) < 0.5


def fair_count(n: int, rng: np.random.Generator) -> int:
    return int(rng.binomial(n, 0.5))


def functions(counts: bool) -> dict[str, Any]:
    """What replaces the file's own functions.

    Checks draw from `sample` for runs outside the pairs. `loss` goes, since a cell has no single p.
    """
    return {"sample": fair_count if counts else fair_coin, "loss": LEFT_OUT}


def name_of(step: CoinStep, counts: bool) -> str:
    if step.p is None:
        return "the count of every coin" if counts else "every coin"
    return f"{'count' if counts else 'coin'}(p={step.p})"


def spans_of(n: int, step: CoinStep) -> tuple[Span, ...]:
    return tuple((Cell(n, first).at(0), Cell(n, last).at(1)) for first, last in step.cells)


@functools.lru_cache(maxsize=100)  # More than the rounds of a record, which each checkpoint sums.
def ones_of(n: int, spans: tuple[Span, ...], seed: int | str, pairs: int) -> Floats:
    """The t of each pair of a round. It follows from the seed, so no record can choose it."""
    law, streams = LawOfOnes(n, spans), Streams(seed)
    return np.array([law.draw(streams(ROWS, pair).generator()) for pair in range(pairs)], float)


def cells_by_pair(step: CoinStep) -> NDArray[np.int64]:
    """Where cells share no pairs, the cell of each. They alternate, so that any few span [0, 1]."""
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
    counts: bool
    then: Callable[[Subject], Subject] | None

    def __call__(self, subject: Subject) -> Subject:
        is_round = self.step.p is None
        rows = (_of_round if is_round else _of_coin)(subject, self.step, self.counts)
        calls = {**subject.calls, "sample": name_of(self.step, self.counts)}
        subject = replace(subject, table_rows=rows, calls=calls, is_round=is_round)
        return subject if self.then is None else self.then(subject)


def dealt(request: Request, step: CoinStep, counts: bool) -> Request:
    """The request, with its samples drawn as the step says."""
    return replace(request, adapt=_Dealing(step, counts, request.adapt))


def law_by_pair(n: int, step: CoinStep) -> Callable[[int], LawOfOnes]:
    if step.shared:
        law = LawOfOnes(n, spans_of(n, step))  # Made now, so that no run is charged for its time.
        return lambda _: law
    numbers = cells_by_pair(step).tolist()
    of_cell = functools.lru_cache(1_024)(lambda number: LawOfOnes(n, (Cell(n, number).span,)))
    return lambda pair: of_cell(numbers[pair % len(numbers)])


def _of_round(subject: Subject, step: CoinStep, counts: bool) -> Callable[[int, int], Any]:
    n = subject.job.n
    law_of = law_by_pair(n, step)

    @functools.lru_cache(maxsize=1)
    def both(pair: int) -> tuple[Any, ...]:
        rng = subject.streams(ROWS, pair).generator()
        ones = law_of(pair).draw(rng)
        if not counts:
            return tuple(deal(ones, 2 * n, rng).reshape(2, n))
        in_first = int(rng.hypergeometric(ones, 2 * n - ones, n))
        return in_first, ones - in_first

    return lambda pair, side: copy.copy(both(pair)[side != FIRST])


def _of_coin(subject: Subject, step: CoinStep, counts: bool) -> Callable[[int, int], Any]:
    n, p = subject.job.n, step.p or 0.0

    def sample(pair: int, side: int) -> Any:
        rng = subject.streams(side, pair).generator()
        return int(rng.binomial(n, p)) if counts else rng.random(n) < p

    return sample
