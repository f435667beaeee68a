"""Which pairs to run next. No choice here can make a verdict wrong; a poor one only costs pairs."""

import math
from collections.abc import Sequence

from scipy.special import rel_entr

from repaudit.commands.check.coins.cells import Cell, mass, whole_count
from repaudit.commands.check.coins.ledger import Ledger
from repaudit.record.sections import CoinStep
from repaudit.stats import pairs_to_settle

# All of these are choices. The first four count pairs, in units of 1 / rho.
_FIRST_LOOK = 0.8  # For each cell at first: enough to show a coin at which most pairs differ.
_LEAST_ROUND_PER_CELL = 0.5  # So that a round's guards cost little beside its pairs.
_BEFORE_A_SPLIT = 100  # A cell's rate is then known to about a tenth of rho.
_WEIGHT_OF_THE_GUESS = 10  # What the forecast's guess of a cell's rate counts for.
_LEAST_GROWTH, _MOST_GROWTH = 0.25, 3  # A cell's next pairs, as a multiple of those it has had.
_SUSPECT = 4.0
"""The log likelihood ratio at which a cell's coin is audited. Each false alarm raises it by 1."""
_CELLS_IN_A_FORECAST = 200
"""At the largest n there are 14,000 cells, and each takes milliseconds to work out."""


def next_step(ledger: Ledger, tried: Sequence[float], room: int) -> CoinStep | None:
    """None once every cell is decided, or there is no `room` for more pairs."""
    undecided = [cell for cell in ledger.cover() if not ledger.is_certified(cell)]
    if not undecided or room <= 0:
        return None
    suspects = [cell for cell in undecided if _suspicion(ledger, cell) >= _SUSPECT + len(tried)]
    for cell in sorted(suspects, key=lambda cell: -_suspicion(ledger, cell)):
        if cell.coin not in tried:
            return CoinStep(p=cell.coin)
    parts = [part for c in undecided for part in (c.halves if _is_too_wide(ledger, c) else [c])]
    cells = [cell for cell in parts if not (ledger.pairs(cell) and ledger.test(cell).decision)]
    # A round has its own guards, so a few last cells get many pairs each.
    least = _LEAST_ROUND_PER_CELL * whole_count(ledger.n) / ledger.rho / max(1, len(cells))
    pairs = {}
    for cell in cells:
        if wanted := min(room, math.ceil(max(least, _wanted(ledger, cell)))):
            pairs[cell.number] = wanted
            room -= wanted
    return CoinStep(pairs=pairs) if pairs else None


def _wanted(ledger: Ledger, cell: Cell) -> float:
    done = ledger.pairs(cell)
    if not (done or cell.depth):
        return _FIRST_LOOK / ledger.rho
    needed = ledger.test(cell).fewest_to_certify()
    if not done:
        return needed
    return min(max(needed, _LEAST_GROWTH * done), _MOST_GROWTH * done)


def _divergence(rate: float, bound: float) -> float:
    return float(rel_entr(rate, bound) + rel_entr(1 - rate, 1 - bound))


def _suspicion(ledger: Ledger, cell: Cell) -> float:
    rate = ledger.rate(cell)
    return ledger.pairs(cell) * _divergence(rate, ledger.rho) if rate > ledger.rho else 0.0


def _cost(ledger: Ledger, cell: Cell, rate: float) -> float:
    """About how many pairs in all certify a cell whose pairs differ at this rate."""
    bound = ledger.rho / mass(cell)
    tally = {0.0: round(1e9 * (1 - rate)), 1.0: round(1e9 * rate)}
    settled = pairs_to_settle(tally, bound, error=ledger.error(cell))
    return settled if settled and rate < bound else math.inf


def _is_too_wide(ledger: Ledger, cell: Cell) -> bool:
    """Whether its halves, with their smaller M, would be cheaper than going on."""
    done, rate = ledger.pairs(cell), ledger.rate(cell)
    if not cell.halves or done < _BEFORE_A_SPLIT / ledger.rho:
        return False
    return _cost(ledger, cell, rate) - done >= sum(_cost(ledger, c, rate) for c in cell.halves)


def pairs_to_go(ledger: Ledger) -> int:
    """A forecast, from evenly spaced cells among those that are still open.

    Until its pairs say more, a cell is taken to be that of a rounded mean at half the claim.
    """
    total, weight = 0.0, _WEIGHT_OF_THE_GUESS / ledger.rho
    undecided = [cell for cell in ledger.cover() if not ledger.is_certified(cell)]
    chosen = undecided[:: 1 + len(undecided) // _CELLS_IN_A_FORECAST]
    for cell in chosen:
        p, done = cell.at(0.5), ledger.pairs(cell)
        guess = ledger.rho * math.sqrt(p * (1 - p))
        rate = (ledger.rate(cell) * done + guess * weight) / (done + weight)
        cost = _cost(ledger, cell, min(rate, 0.85 * ledger.rho / mass(cell)))
        total += max(min(cost, 1e12) - done, ledger.test(cell).fewest_to_certify())
    return math.ceil(total * len(undecided) / max(1, len(chosen)))
