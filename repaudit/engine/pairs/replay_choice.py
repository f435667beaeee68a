"""Which pairs the replay takes: half from the end, and half spread over the rest.

State tends to build up, which the last pairs show best. But a cache with a size limit stops
acting, and only earlier pairs show that.
"""

import math

from repaudit.record.result import Result

DIGEST_KEPT = 8
"""The bytes of a digest that the replay compares. Unequal outputs share them once in 2**64."""
REPLAYS_TIMES_RHO = 4
"""A fault in a share rho of the runs escapes 4/rho replays with chance exp(-4), under 2%."""
REPLAYS_WITH_NO_CLAIM = 40
"""As for a claim of 0.1."""
REPLAYS_AFTER_TWO_LOADS = 6
"""Where each run had its own process and a pair had two loads, stray randomness counts in rho
itself. The replay has then only to name it, and six find a fault in half the runs 98% of the time.
"""
REPLAYS_IN_A_COMPARISON = 8
"""Chosen for cost: `compare` certifies nothing, and its fits are slow."""


def replay_window(audit: Result) -> int:
    """How many runs are replayed."""
    if audit.rho is None:
        return REPLAYS_WITH_NO_CLAIM if audit.retraining is None else REPLAYS_IN_A_COMPARISON
    return math.ceil(round(REPLAYS_TIMES_RHO / audit.rho, 6))


def stride(pairs: int, window: int) -> int:
    """Earlier pairs are kept at multiples of this. It only doubles, so none is missed later."""
    return 1 << (pairs // window).bit_length()


def chosen(recent: dict[int, bytes], earlier: dict[int, bytes]) -> dict[int, bytes]:
    """The digests to replay: `recent`, with its older half given up for pairs of `earlier`."""
    first = min(recent, default=0)
    older = sorted(pair for pair in earlier if pair < first)
    count = min(len(older), len(recent) // 2)
    spread = [older[k * len(older) // count] for k in range(count)]
    return {pair: earlier[pair] for pair in spread} | dict(list(recent.items())[count:])


def few_of(digests: dict[int, bytes]) -> dict[int, bytes]:
    """The first pair, the last, and others evenly between them."""
    pairs, gaps = sorted(digests), REPLAYS_AFTER_TWO_LOADS - 1
    kept = (pairs[step * (len(pairs) - 1) // gaps] for step in range(gaps + 1))
    return {pair: digests[pair] for pair in kept}
