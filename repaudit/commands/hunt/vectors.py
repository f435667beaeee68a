"""Searching a Simplex or a Box: their corners, faces and near ties, and their plainest points."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.random import Generator

from repaudit.families import Box, Simplex
from repaudit.record.literals import Vector

Accepts = Callable[[Vector], bool]
"""Whether the claim fails about as badly at a point. The last point accepted is the one kept."""

_MOST_DIGITS = 9  # A choice: bisection places a point to about seven.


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
