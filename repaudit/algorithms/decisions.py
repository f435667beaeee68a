"""Decisions that come out the same on a fresh sample: a winner, a set, an order.

`scores` is an array, a dict or a Series, and higher is better. A result holds positions for an
array and keys otherwise. A candidate's noise is made from `rng` and its key alone, so neither the
order of the keys nor the other candidates change it.
"""

import hashlib
from typing import Any

import numpy as np

from repaudit.algorithms import _checks as checks
from repaudit.algorithms._checks import Array
from repaudit.algorithms._scores import is_one_number, read_scores
from repaudit.errors import RepauditError


def choose(scores: Any, temperature: float, rng: np.random.Generator) -> Any:
    """The candidate with the highest score + temperature x Gumbel noise.

    Its law is the softmax of scores / temperature. At temperature 0 it is the plain best, and a
    tie goes to the first position, or to the key that sorts first as text.

    >>> choose({"ridge": 0.91, "tree": 0.72}, temperature=0.01, rng=np.random.default_rng(7))
    'ridge'
    """
    return ranking(scores, temperature, rng)[0]


def top_k(scores: Any, k: int, temperature: float, rng: np.random.Generator) -> set[Any]:
    """The set of the k candidates with the highest score + temperature x Gumbel noise.

    >>> sorted(top_k([0.9, 0.1, 0.8], k=2, temperature=0.01, rng=np.random.default_rng(7)))
    [0, 2]
    """
    checks.whole(k=k)
    ranked = ranking(scores, temperature, rng)
    if k > len(ranked):
        raise RepauditError(f"k = {k} is more than the number of candidates, {len(ranked)}.")
    return set(ranked[: int(k)])


def ranking(scores: Any, temperature: float, rng: np.random.Generator) -> list[Any]:
    """All candidates, best first, by score + temperature x Gumbel noise.

    >>> ranking({"a": 0.2, "b": 0.9, "c": 0.5}, temperature=0.01, rng=np.random.default_rng(7))
    ['b', 'c', 'a']
    """
    checks.non_negative(temperature=temperature)
    checks.generator(rng)
    keys, names, values = read_scores(scores)
    noise = _gumbel(names, rng) * (temperature > 0)
    # Where floating point loses the noise beside a large score, it still breaks the ties.
    order = np.lexsort((-noise, -values, -(values + temperature * noise)))
    return [keys[place] for place in order.tolist()]


def above(scores: Any, threshold: float, width: float, rng: np.random.Generator) -> set[Any] | bool:
    """The set of candidates whose score is over one cut, uniform on threshold +- width / 2.

    For a single number the result is a truth value.

    >>> above({"a": 0.9, "b": 0.1}, threshold=0.5, width=0.2, rng=np.random.default_rng(7))
    {'a'}
    """
    checks.finite(threshold=threshold)
    checks.non_negative(width=width)
    checks.generator(rng)
    if is_one_number(scores):
        return bool(above([scores], threshold, width, rng))
    keys, _, values = read_scores(scores)
    cut = threshold + width * (rng.random() - 0.5)
    return {keys[place] for place in np.flatnonzero(values > cut).tolist()}


def _gumbel(names: list[str], rng: np.random.Generator) -> Array:
    """One standard Gumbel draw for each name. Stored records depend on these very bits."""
    seed = rng.bytes(16)
    digests = (hashlib.blake2b(seed + name.encode(), digest_size=8).digest() for name in names)
    bits = np.frombuffer(b"".join(digests), dtype="<u8") >> np.uint64(12)
    return np.asarray(-np.log(-np.log((bits + 0.5) / 2.0**52)))
