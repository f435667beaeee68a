"""Finding where the output changes along a line of distributions, with r held.

Where it changes whatever r is, two samples fall on either side about half of the time. Such a
place can be far too narrow to hit by chance, and bisection reaches it in some twenty runs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from numpy.random import Generator

from repaudit.commands.hunt.family import Case, Range
from repaudit.commands.hunt.measuring import Measurer, SingleRun

# Both are choices. A line is scanned in so many pieces, and more would find changes that lie closer
# together, at one run each. The halvings then place a change to within 2^-20 of the line.
_PIECES, _HALVINGS = 8, 17


@dataclass(frozen=True)
class SearchLine:
    """The cases that equal `base`, but for some ranges that move between two positions."""

    base: Case
    moves: Mapping[str, tuple[Range, float, float]]
    seed: str

    def at(self, t: float) -> Case:
        moved = {name: axis.at(a + t * (b - a)) for name, (axis, a, b) in self.moves.items()}
        return self.base | moved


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
    for _ in range(_HALVINGS):
        found += [each for each in brackets if _is_closed(each)]
        brackets = [each for each in brackets if not _is_closed(each)]
        middles = [(left.t + right.t) / 2 for _, left, right in brackets]
        runs = [
            SingleRun(line.at(t), line.seed, line.at(left.t))
            for (line, left, _), t in zip(brackets, middles, strict=True)
        ]
        labels = measurer.label_outputs(runs)
        halves: list[_Bracket] = []
        for (line, left, right), t, label in zip(brackets, middles, labels, strict=True):
            halves += _brackets(line, [left, _End(t, label or left.label), right])
        brackets = [
            half
            for line in lines
            for half in _some([each for each in halves if each.line is line], most, rng)
        ]
    cases = [line.at(right.t) for line, _, right in found + brackets]
    # Between two whole numbers, either may be the one at which samples disagree.
    return cases + [line.at(left.t) for line, left, _ in found]


def _scan(measurer: Measurer, line: SearchLine, rng: Generator) -> list[_Bracket]:
    inner = ((k + rng.uniform(-0.5, 0.5)) / _PIECES for k in range(1, _PIECES))
    places = [0.0, *inner, 1.0]
    cases = [line.at(t) for t in places]
    labels = measurer.label_outputs(
        list(map(SingleRun, cases, [line.seed] * len(cases), [None, *cases]))
    )
    ends: list[_End] = []
    for t, label in zip(places, labels, strict=True):
        ends.append(_End(t, label or ends[-1].label))
    return _brackets(line, ends)


def _brackets(line: SearchLine, ends: list[_End]) -> list[_Bracket]:
    return [_Bracket(line, a, b) for a, b in pairwise(ends) if a.label != b.label]


def _is_closed(bracket: _Bracket) -> bool:
    """Whether nothing lies between its ends, as happens with whole numbers."""
    line, left, right = bracket
    one, other = line.at(left.t), line.at(right.t)
    return all(
        abs(one[name] - other[name]) <= axis.whole for name, (axis, _, _) in line.moves.items()
    )


def _some(brackets: list[_Bracket], most: int, rng: Generator) -> list[_Bracket]:
    if len(brackets) <= most:
        return brackets
    return [brackets[k] for k in sorted(rng.choice(len(brackets), most, replace=False))]
