"""Finding where the output changes along a line of distributions, with r held.

Where it changes whatever r is, two samples fall on either side about half of the time. Such a
place can be far too narrow to hit by chance, and bisection reaches it in some twenty runs.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise, repeat
from typing import NamedTuple

from numpy.random import Generator

from repaudit.commands.hunt.measuring import Measurer
from repaudit.commands.hunt.spaces import Case

# Both are choices. A line is scanned in so many pieces, and more would find changes that lie closer
# together, at one run each. The halvings then place a change to within 2^-20 of the line.
_PIECES, _HALVINGS = 8, 17
_HALVINGS_BETWEEN_STOPS = 20  # The same precision, since a whole segment is one piece.


class SearchLine(NamedTuple):
    """A segment of the family. Its runs have one seed, so they share r and the sampler's stream."""

    at: Callable[[float], Case]
    seed: str
    stops: int = 0
    """For a path through so many points, which is scanned at those. Otherwise t runs to 1."""


class _End(NamedTuple):
    """A place on a line, and the label of the output there."""

    t: float
    label: int


class _Bracket(NamedTuple):
    """A piece of a line whose ends gave different outputs."""

    line: SearchLine
    left: _End
    right: _End


def boundaries(
    measurer: Measurer, lines: Sequence[SearchLine], most: int, rng: Generator
) -> list[Case]:
    """Up to `most` places of change on each line. Where there are more, it picks at random."""
    brackets = [each for line in lines for each in _some(_scan(measurer, line, rng), most, rng)]
    found: list[_Bracket] = []
    for _ in range(_HALVINGS_BETWEEN_STOPS if lines[0].stops else _HALVINGS):
        found += filter(_is_closed, brackets)
        halves = _halve(measurer, [each for each in brackets if not _is_closed(each)])
        by_line = groupby(halves, key=lambda each: each.line)
        brackets = [half for _, own in by_line for half in _some(list(own), most, rng)]
    cases = [line.at(right.t) for line, _, right in found + brackets]
    # Between two whole numbers, either may be the one at which samples disagree.
    return cases + [line.at(left.t) for line, left, _ in found]


def _scan(measurer: Measurer, line: SearchLine, rng: Generator) -> list[_Bracket]:
    inner = ((k + rng.uniform(-0.5, 0.5)) / _PIECES for k in range(1, _PIECES))
    places: Sequence[float] = range(line.stops) or [0.0, *inner, 1.0]
    cases = list(map(line.at, places))
    labels = measurer.label_outputs(zip(cases, [None, *cases], repeat(line.seed)))
    for k in range(1, len(labels)):
        labels[k] = labels[k] or labels[k - 1]
    return _brackets(line, map(_End, places, labels))


def _halve(measurer: Measurer, brackets: list[_Bracket]) -> Iterator[_Bracket]:
    middles = [(each, (each.left.t + each.right.t) / 2) for each in brackets]
    runs = ((line.at(t), line.at(left.t), line.seed) for (line, left, _), t in middles)
    for ((line, left, right), t), label in zip(middles, measurer.label_outputs(runs), strict=True):
        yield from _brackets(line, [left, _End(t, label or left.label), right])


def _brackets(line: SearchLine, ends: Iterable[_End]) -> list[_Bracket]:
    return [_Bracket(line, a, b) for a, b in pairwise(ends) if a.label != b.label]


def _is_closed(bracket: _Bracket) -> bool:
    """Whether nothing lies between its ends, as happens with whole numbers."""
    line, left, right = bracket
    values = zip(line.at(left.t).values(), line.at(right.t).values(), strict=True)
    return all(a == b or (type(a) is int and abs(a - b) == 1) for a, b in values)


def _some(brackets: list[_Bracket], most: int, rng: Generator) -> list[_Bracket]:
    if len(brackets) <= most:
        return brackets
    return [brackets[k] for k in sorted(rng.choice(len(brackets), most, replace=False))]
