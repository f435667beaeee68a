"""What a hunt searches: a space of values for each key of the family, and their product."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from repaudit.commands.hunt.vectors import Vectors
from repaudit.engine.privacy import shown

Case = dict[str, Any]
"""One distribution: a value for each key of the family."""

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
