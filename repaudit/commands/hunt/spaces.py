"""What a hunt searches: a space of values for each key of the family, and their product."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from repaudit.engine.privacy import shown
from repaudit.families import Box, Simplex
from repaudit.record.literals import Vector

Case = dict[str, Any]
"""One distribution: a value for each key of the family."""
Accepts = Callable[[Vector], bool]
"""Whether the claim fails about as badly at a point. The last point accepted is the one kept."""

_MOST_DIGITS = 9  # Of a simplified vector. A choice: bisection places a point to about seven.
_KNOTS = 60  # Points on the curve near each end. A choice: any number that makes it smooth will do.
# The positions that run evenly through the middle 90% of a range. A choice, which gives the low end
# more positions than the high one, since small probabilities and scales are where flaws hide.
_LINEAR_FROM, _LINEAR_TO = 0.33, 0.79
_MIDDLE = 0.56  # Halfway between those two, and so the position of a range's midpoint.


@dataclass(frozen=True)
class Range:
    """Real or whole numbers. A position in [0, 1] runs through them, slowly near the ends."""

    low: float
    high: float
    whole: bool
    n: int
    default: Any = None

    @cached_property
    def _knots(self) -> tuple[np.ndarray, np.ndarray]:
        """Positions, and the share of the range at each, to interpolate between.

        The outer twentieth of the positions gives each end exactly. The next ones move away from
        it on a log scale, starting a tenth of 1/n away or less, where a sample first shows it.
        """
        width = self.high - self.low
        near = [min(0.1 / self.n / max(width, 1.0), 1e-4)] * 2
        if self.whole:
            near = [min(0.4 / width, 0.02)] * 2
        for side, end in enumerate((self.low, self.high)):
            near[side] = max(min(near[side], 0.1 * abs(end) / width or 1.0), 1e-15)
        positions: list[Any] = [
            [0.05],
            np.linspace(0.051, _LINEAR_FROM, _KNOTS),
            np.linspace(_LINEAR_TO, 0.949, _KNOTS),
        ]
        shares: list[Any] = [
            [0],
            np.geomspace(near[0], 0.05, _KNOTS),
            1 - np.geomspace(0.05, near[1], _KNOTS),
        ]
        return np.hstack([*positions, [0.95]]), np.hstack([*shares, [1]])

    def at(self, position: float) -> float:
        share = float(np.interp(position, *self._knots))
        value = self.high if share == 1 else self.low + share * (self.high - self.low)
        return min(max(round(value) if self.whole else value, self.low), self.high)

    def position(self, value: float) -> float:
        positions, shares = self._knots
        return float(np.interp((value - self.low) / (self.high - self.low), shares, positions))

    @property
    def extremes(self) -> Sequence[float]:
        return self.low, self.high

    def segment(self, rng: Generator) -> Callable[[float], float]:
        start = int(rng.integers(2))
        return lambda t: self.at(start + t * (1 - 2 * start))

    def simpler(self, value: float) -> list[float]:
        """The sampler's own default, and then `value` with one digit, two digits, and so on."""
        kind = int if self.whole else float
        options = [kind(self.default)] if type(self.default) in (int, kind) else []
        if abs(value) < 0.01 * (self.high - self.low):
            options.append(kind(0))
        options += [kind(float(f"{value:.{digits}g}")) for digits in range(1, 13)]
        options = list(dict.fromkeys([*options, value]))
        return [each for each in options[: options.index(value)] if self.low <= each <= self.high]

    def __str__(self) -> str:
        return f"{self.low}..{self.high}" if self.whole else f"[{self.low:g}, {self.high:g}]"


@dataclass(frozen=True)
class Choices:
    """A list of values. The first counts as the simplest."""

    extremes: tuple[Any, ...]

    def at(self, position: float) -> Any:
        return self.extremes[min(int(position * len(self.extremes)), len(self.extremes) - 1)]

    def simpler(self, value: Any) -> list[Any]:
        return [] if repr(value) == repr(self.extremes[0]) else [self.extremes[0]]

    def __str__(self) -> str:
        more = f", and {len(self.extremes) - 6:,} more" if len(self.extremes) > 6 else ""
        return f"{{{', '.join(map(shown, self.extremes[:6]))}{more}}}"


@dataclass(frozen=True)
class Drawn:
    """A Hypothesis strategy. It stays in the worker, and only its description comes here."""

    text: str
    extremes = ()

    def simpler(self, _: Any) -> list[Any]:
        return []  # Hypothesis shrinks these.

    def __str__(self) -> str:
        return self.text


class Vectors(ABC):
    """A convex set of vectors. A weight from 0 to 1 for each coordinate picks one of its points."""

    def __init__(self, text: str, low: np.ndarray, high: np.ndarray, n: int) -> None:
        self._text, self._low, self._high, self.size, self._n = text, low, high, len(low), n

    def __str__(self) -> str:
        return self._text

    @abstractmethod
    def _of(self, weights: np.ndarray) -> Vector: ...

    @abstractmethod
    def _uniform(self, rng: Generator) -> np.ndarray:
        """The weights of a uniformly random point."""

    @abstractmethod
    def _only(self, point: Vector, kept: Sequence[int]) -> Vector:
        """The plainest point that has these coordinates of the given one."""

    @abstractmethod
    def _rounded(self, point: Vector, digits: int) -> Vector: ...

    def _inside(self, point: np.ndarray) -> Vector:
        """The point, with each coordinate held to its bounds."""
        return Vector(np.clip(point, self._low, self._high).tolist())

    @property
    def centre(self) -> Vector:
        return self._of(np.full(self.size, 0.5))

    @property
    def extremes(self) -> list[Vector]:
        return [self._face([0]), self._face([self.size - 1])]

    def _face(self, coordinates: Iterable[int]) -> Vector:
        """The middle of a face of a simplex, or a corner of a box."""
        return self._of(np.isin(np.arange(self.size), list(coordinates)).astype(float))

    def _some(self, rng: Generator) -> np.ndarray:
        """One or more coordinates. A few are as likely as many."""
        return rng.permutation(self.size)[: int((self.size + 1) ** rng.random())]

    def corner(self, rng: Generator) -> Vector:
        return self._face(self._some(rng))

    def landmarks(self, coordinates: Iterable[int]) -> list[Vector]:
        """The centre between the extremes, and the corner with all its weight on each of these."""
        first, last = self.extremes
        return [first, self.centre, last, *(self._face([k]) for k in coordinates)]

    def anywhere(self, rng: Generator, *, evenly: bool) -> Vector:
        """A uniform point, or else one whose coordinates tie at two levels.

        The lower level is near 0 or near the upper one, on a log scale that goes down past 1/n. So
        these points have rare outcomes and near ties, which uniform ones all but never have.
        """
        if evenly:
            return self._of(self._uniform(rng))
        gap, upper = (0.1 / self._n) ** (rng.random() ** 2), 1 - rng.random()
        weights = np.zeros(self.size)
        weights[self._some(rng) if rng.random() < 0.5 else slice(None)] = rng.choice([gap, 1 - gap])
        weights[self._some(rng)] = 1
        return self._of(upper * weights)

    def between(self, start: Vector, end: Vector, t: float) -> Vector:
        """The point at t on a segment. It slows near both ends, where a small step counts most."""
        return self._inside(start + t * t * (3 - 2 * t) * np.subtract(end, start))

    def simplify(self, point: Vector, accepts: Accepts) -> None:
        """Keep the coordinates that matter, round them, and put the largest first."""
        if accepts(self.centre):
            return
        # Thinning that stops halfway can leave more different numbers than it found.
        point = min(self._thinned(point, accepts), point, key=lambda each: len(set(each) - {0}))
        accepts(point)
        rounded = (self._rounded(point, digits) for digits in range(1, _MOST_DIGITS + 1))
        point = next(filter(accepts, rounded), point)
        ordered = self._inside(np.sort(point)[::-1])
        if len(repr(ordered)) <= len(repr(point)):
            accepts(ordered)

    def _thinned(self, point: Vector, accepts: Accepts) -> Vector:
        """A binary search for coordinates that keep the claim false by themselves."""
        kept = sorted((k for k, value in enumerate(point) if value), key=lambda k: -point[k])
        thinned, parts = point, [kept[:1], kept[-1:]]  # Often the largest or smallest will do.
        while len(kept) > 1:
            parts += [kept[: len(kept) // 2], kept[len(kept) // 2 :]]
            part = next((each for each in parts if accepts(self._only(point, each))), None)
            if part is None:
                break
            kept, thinned, parts = part, self._only(point, part), []
        return thinned


def _to_digits(point: Vector, digits: int) -> np.ndarray:
    return np.array([float(f"{value:.{digits}g}") for value in point])


class SimplexSpace(Vectors):
    def __init__(self, simplex: Simplex, n: int) -> None:
        super().__init__(str(simplex), np.zeros(simplex.k), np.ones(simplex.k), n)

    def _of(self, weights: np.ndarray) -> Vector:
        weights = weights / weights.max()  # So equal weights give exactly 1/k.
        return self._inside(weights / weights.sum())

    def _uniform(self, rng: Generator) -> np.ndarray:
        return rng.exponential(size=self.size)

    def _only(self, point: Vector, kept: Sequence[int]) -> Vector:
        """The mass of the others goes to the largest of them."""
        is_kept = np.isin(np.arange(self.size), kept)
        return self._filled(np.where(is_kept, point, 0.0), np.argmax(np.where(is_kept, -1, point)))

    def _rounded(self, point: Vector, digits: int) -> Vector:
        """The largest takes what the others leave, if they leave any."""
        rounded = self._filled(_to_digits(point, digits), np.argmax(point))
        return rounded if min(rounded) >= 0 else point

    @staticmethod
    def _filled(masses: np.ndarray, taker: np.intp) -> Vector:
        masses[taker] = 0
        # Rounding removes the error of floats, which would print 0.3 as 0.29999999999999993.
        masses[taker] = round(1 - math.fsum(masses), 15) + 0.0
        return Vector(masses.tolist())


class BoxSpace(Vectors):
    def __init__(self, box: Box, n: int) -> None:
        low, high = (np.full(box.d, end, float) for end in (box.low, box.high))
        super().__init__(str(box), low, high, n)

    @property
    def extremes(self) -> list[Vector]:
        return [self._face(range(self.size)), self._face([])]

    def _of(self, weights: np.ndarray) -> Vector:
        return self._inside((1 - weights) * self._low + weights * self._high)

    def _uniform(self, rng: Generator) -> np.ndarray:
        return rng.random(self.size)

    def _only(self, point: Vector, kept: Sequence[int]) -> Vector:
        """The others go as near to 0 as the box allows."""
        return self._inside(np.where(np.isin(np.arange(self.size), kept), point, 0.0))

    def _rounded(self, point: Vector, digits: int) -> Vector:
        return self._inside(_to_digits(point, digits))


Space = Range | Choices | Drawn | Vectors
"""Each has a `str` for the record, and the `extremes` that the guards visit."""


def _at(spaces: Mapping[str, Space], positions: Mapping[str, float], others: Case) -> Case:
    return {
        name: space.at(positions[name]) if isinstance(space, Range | Choices) else others[name]
        for name, space in spaces.items()
    }


def centre_of(spaces: Mapping[str, Space], simplest: Case) -> Case:
    """The middle of each space, and the simplest value of each strategy."""
    vectors = {name: each.centre for name, each in spaces.items() if isinstance(each, Vectors)}
    return _at(spaces, dict.fromkeys(spaces, _MIDDLE), simplest | vectors)


class Product:
    """All the spaces of a family, and random cases in it.

    `simplest` has the first value of each strategy. Others are taken from those in `proposed`.
    """

    def __init__(self, spaces: Mapping[str, Space], simplest: Case, rng: Generator) -> None:
        self.spaces, self.proposed, self.rng = spaces, [simplest], rng
        self.ranges = {name: each for name, each in spaces.items() if isinstance(each, Range)}
        self.vectors = {name: each for name, each in spaces.items() if isinstance(each, Vectors)}
        self.centre = centre_of(spaces, simplest)

    def _point(self, positions: dict[str, float], *, evenly: bool) -> Case:
        """With `evenly`, values are uniform in each range. Otherwise they favour its ends."""
        for name, span in self.ranges.items() if evenly else ():
            positions[name] = span.position(span.low + positions[name] * (span.high - span.low))
        vectors = {name: v.anywhere(self.rng, evenly=evenly) for name, v in self.vectors.items()}
        return _at(self.spaces, positions, self.pick(self.proposed) | vectors)

    def pick(self, options: Sequence[Any]) -> Any:
        return options[int(self.rng.integers(len(options)))]

    def anywhere(self) -> Case:
        positions = {name: self.rng.random() for name in self.spaces}
        return self._point(positions, evenly=self.rng.random() < 0.5)

    def corner(self) -> Case:
        case = self.anywhere() | {name: self.pick(r.extremes) for name, r in self.ranges.items()}
        return case | {name: each.corner(self.rng) for name, each in self.vectors.items()}

    def spread(self, size: int, *, evenly: bool) -> list[Case]:
        """A Latin hypercube: each key has one position in each of `size` equal strata."""
        rng = self.rng
        strata = {name: rng.permutation(size).tolist() for name in self.spaces}
        return [
            self._point({n: (strata[n][k] + rng.random()) / size for n in strata}, evenly=evenly)
            for k in range(size)
        ]

    def segment(self, base: Case, names: Iterable[str]) -> Callable[[float], Case]:
        """From 0 to 1, these keys cross their spaces together, and the rest stay as in `base`."""
        moves = {name: self.ranges[name].segment(self.rng) for name in names}
        return lambda t: base | {name: move(t) for name, move in moves.items()}

    def path(self, base: Case, name: str, stops: Sequence[Any]) -> Callable[[float], Case]:
        """One vector goes straight from stop to stop, and is at stop number t for a whole t."""
        space, ends = self.vectors[name], [*stops[1:], stops[-1]]
        return lambda t: base | {name: space.between(stops[int(t)], ends[int(t)], t % 1)}

    def neighbour(self, case: Case) -> Case:
        """Move about two keys: by a step of any scale, to an end, or to anywhere."""
        rng, moved = self.rng, dict(case)
        for name in [self.pick(list(self.spaces)) for _ in range(2)]:
            span, kind = self.ranges.get(name), rng.random()
            if name in self.vectors:
                goal = (self.corner() if kind < 0.5 else self.anywhere())[name]
                moved[name] = self.vectors[name].between(case[name], goal, rng.random() ** 2)
            elif span is None or kind < 0.15:
                moved[name] = self.anywhere()[name]
            elif kind < 0.3:
                moved[name] = span.at(round(span.position(case[name])))
            else:
                scale = 10 ** rng.uniform(*((-1.5, -0.5) if kind < 0.85 else (-4, -1.5)))
                moved[name] = span.at(span.position(case[name]) + scale * rng.normal())
        return moved
