"""Which pairs to run next. No choice here can make a verdict wrong; a poor one only costs pairs."""

import math
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean, median

import numpy as np
from scipy.special import rel_entr

from repaudit.commands.check.coins.cells import Cell
from repaudit.commands.check.coins.ledger import Ledger
from repaudit.record.sections import CoinStep
from repaudit.stats import pairs_to_settle

# All of these are choices, tried on simulated rounded means. The first two are weights of pairs,
# in units of 1 / rho.
_FIRST_LOOK = 0.8  # For each cell at first: enough to show a coin at which most pairs differ.
_WEIGHT_OF_THE_GUESS = 10  # What the forecast's guess of a cell's rate counts for.
_GROWTH = 0.3  # An open cell's next weight, as a multiple of what it has had.
_LEAST_ROUND = 0.03  # As a share of the pairs so far, since each round has checks of its own.
_SUSPECT = 4.0
"""The log likelihood ratio at which a cell's coin is audited. Each false alarm doubles it."""
_CELLS_IN_A_FORECAST = 200


def next_step(ledger: Ledger, coins_tried: int, pairs: int, budget: int) -> CoinStep | None:
    """None once every cell is certified, or the `pairs` so far have used up the budget."""
    if pairs >= budget or not (cells := ledger.open_cells()):
        return None
    suspect = max(cells, key=lambda cell: _suspicion(ledger, cell))
    if _suspicion(ledger, suspect) >= _SUSPECT * 2**coins_tried:
        return CoinStep(p=suspect.coin)
    weight = _FIRST_LOOK / ledger.rho
    if pairs:
        done = median(ledger.test(cell).weight for cell in cells)
        weight = max(_GROWTH * done, ledger.fewest_to_certify - done)
    wanted = math.ceil(max(weight * _pairs_per_weight(cells), _LEAST_ROUND * pairs))
    return CoinStep(shared=min(wanted, budget - pairs), cells=_stretches(cells))


def _stretches(cells: Sequence[Cell]) -> list[tuple[int, int]]:
    runs = (list(run) for _, run in groupby(enumerate(cells), lambda e: e[1].number - e[0]))
    return [(run[0][1].number, run[-1][1].number) for run in runs]


def _pairs_per_weight(cells: Sequence[Cell]) -> float:
    """About how many pairs of a round give each of its cells a weight of 1.

    That is the sum of their joint envelope. One bell curve is sqrt(2 pi) standard deviations wide.
    """
    angles = np.arcsin(np.sqrt([cell.at(0.5) for cell in cells]))
    bells_apart = np.diff(angles) * 2 * math.sqrt(2 * cells[0].n) / math.sqrt(2 * math.pi)
    return 1 + float(np.minimum(bells_apart, 1).sum())


def _suspicion(ledger: Ledger, cell: Cell) -> float:
    rate, rho = min(ledger.rate(cell), 1.0), ledger.rho
    if rate <= rho:
        return 0.0
    return ledger.test(cell).weight * float(rel_entr(rate, rho) + rel_entr(1 - rate, 1 - rho))


def pairs_to_go(ledger: Ledger) -> int:
    """A forecast, from evenly spaced cells among those that are still open.

    Until its pairs say more, a cell is taken to be that of a rounded mean at half the claim.
    """
    if not (cells := ledger.open_cells()):
        return 0
    prior, lacking = _WEIGHT_OF_THE_GUESS / ledger.rho, []
    for cell in cells[:: 1 + len(cells) // _CELLS_IN_A_FORECAST]:
        p, test, limit = cell.at(0.5), ledger.test(cell), ledger.limit(cell)
        guess = ledger.rho * math.sqrt(p * (1 - p))
        rate = min((test.differing + guess * prior) / (test.weight + prior), 0.85 * limit)
        tally = {0.0: round(1e9 * (1 - rate)), 1.0: round(1e9 * rate)}
        needed = pairs_to_settle(tally, limit, error=ledger.error(cell)) or 0
        lacking.append(max(needed - test.weight, _GROWTH * test.weight, 1))
    return math.ceil(fmean(lacking) * _pairs_per_weight(cells))
