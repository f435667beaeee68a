"""Looking for distributions on which the claim fails. Nothing here counts as evidence.

The search goes in rounds. Each bisects along some lines, screens new distributions with a few
pairs each, lets Hypothesis propose where the family has strategies, and tries neighbours of the
worst so far. After each of these steps, the most suspect distributions get more pairs.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from typing import NamedTuple

from repaudit.commands.hunt.bisection import SearchLine, boundaries
from repaudit.commands.hunt.family import MIDDLE, Axis, Case, Drawn, Range
from repaudit.commands.hunt.measuring import BudgetSpent, Candidate, Measurer
from repaudit.commands.hunt.strategies import Feedback, Proposer
from repaudit.engine.streams import STUDY, Streams
from repaudit.engine.workers.session import Session

# The numbers in this search were tuned on ten of the planted flaws in benchmarks/hunt_flaws.py, and
# none is derived. They divide the budget between the steps, and no verdict's validity rests on one.
_BOUNDARIES = 16  # places of change that one batch of lines follows
_BATCHES_OF_LINES = 6  # in a round
_SCREENED = 24  # points in each Latin hypercube
_NEIGHBOURS = 16  # tried in a round
_EXAMPLES = 40  # that Hypothesis proposes in a round
_LEADERS = 3  # candidates that get more pairs at once
# A distribution gets _BATCH / bound pairs at a time, and at most about _MOST / bound in all.
_BATCH, _MOST = 0.4, 40
CONVINCING = 4.0  # the log likelihood ratio at which a candidate is confirmed: odds of 55 to 1
RUNS_TIMES_BOUND = 1_000  # the default budget is this over the bound
_LEAST_BOUND_ON_MISSES = 0.02
"""Screening for rarer misses would take too long. A confirmation still tests delta itself."""


class Target(NamedTuple):
    """The bound that one search tries to break: rho, or with `for_misses` the delta of accuracy."""

    bound: float
    for_misses: bool


def targets(rho: float | None, delta: float | None) -> list[Target]:
    found = [] if rho is None else [Target(rho, False)]
    return found if delta is None else [*found, Target(max(delta, _LEAST_BOUND_ON_MISSES), True)]


def usual_runs(searched: Iterable[Target]) -> int:
    return sum(math.ceil(round(RUNS_TIMES_BOUND / target.bound, 6)) for target in searched)


class Origin(NamedTuple):
    """How to make Hypothesis propose a value again: its seed, and the replies until then."""

    seed: int
    scores: list[float]


def centre_of(session: Session, axes: Mapping[str, Axis]) -> Case:
    """The middle of each range or list, and the simplest value of each strategy."""
    simplest: Case = {}
    if drawn := [name for name, axis in axes.items() if isinstance(axis, Drawn)]:
        with closing(Proposer(session, drawn, 0, 1)) as proposer:
            simplest = proposer.proposal or {}
    return {
        name: simplest[name] if isinstance(axis, Drawn) else axis.at(MIDDLE)
        for name, axis in axes.items()
    }


class Searcher:
    """The search for one target, and every candidate that it has tried."""

    def __init__(
        self,
        session: Session,
        measurer: Measurer,
        axes: Mapping[str, Axis],
        centre: Case,
        target: Target,
        seed: str,
    ) -> None:
        self.measurer, self.axes, self.centre = measurer, axes, centre
        self.bound, self.for_misses = target
        self.batch = max(3, math.ceil(_BATCH / self.bound))
        self.drawn = [name for name, axis in axes.items() if isinstance(axis, Drawn)]
        self.candidates: dict[str, Candidate] = {}
        self.origins: dict[str, Origin] = {}
        self.confirmed: set[Candidate] = set()
        self._session, self._seed, self._rng = session, seed, Streams(seed)(STUDY).generator()
        self._ranges = {name: axis for name, axis in axes.items() if isinstance(axis, Range)}
        self._proposed = [{name: centre[name] for name in self.drawn}]
        self._lines = itertools.count()

    def candidate(self, case: Case) -> Candidate:
        case = {name: case[name] for name in self.axes}
        fresh = Candidate(case, f"{self._seed}/search-{len(self.candidates)}", self.for_misses)
        return self.candidates.setdefault(repr(case), fresh)

    def proposer(self, seed: int) -> Proposer:
        return Proposer(self._session, self.drawn, seed, _EXAMPLES)

    def evidence(self, candidate: Candidate) -> float:
        """The log likelihood ratio of its own rate to the claim, negative below the claim."""
        sides = ((candidate.rate, self.bound), (1 - candidate.rate, 1 - self.bound))
        ratio = candidate.pairs * sum(p * math.log(p / claimed) for p, claimed in sides if p)
        return ratio if candidate.rate > self.bound else -ratio

    def worst(self) -> list[Candidate]:
        """The candidates that have pairs, worst first.

        Each rate is pulled towards 0.3 of the bound, so that a lucky start does not rank first.
        """

        def rank(each: Candidate) -> tuple[float, bool]:
            shrunk = (each.failing + 0.6) / (each.pairs + 2 / self.bound) if each.failing else 0
            return -shrunk, each.silent > 0

        return sorted((each for each in self.candidates.values() if each.pairs), key=rank)

    def suspects(self, most: int) -> Iterator[Candidate]:
        """Spend the budget, and yield up to `most` candidates as soon as they look convincing."""
        with suppress(BudgetSpent):
            for number in itertools.count():
                before = self.measurer.runs
                steps = [self._bisect, self._ask_hypothesis, self._screen, self._try_neighbours]
                for step in steps if number else [self._try_the_centre, *steps]:
                    spent = self.measurer.runs
                    step(number)
                    for candidate in self._measure_leaders(
                        max(self.measurer.runs - spent, 40 * self.batch)
                    ):
                        if len(self.confirmed) < most:
                            yield candidate
                if self.measurer.runs == before:
                    return  # A small family, each member of which has had all its pairs.

    def _measure_leaders(self, allowance: int) -> Iterator[Candidate]:
        """Give more pairs to the candidates that lie furthest above the claim."""
        end = self.measurer.runs + allowance
        above = [candidate for candidate in self.candidates.values() if candidate.rate > self.bound]
        while True:
            above = [s for s in above if s.rate > self.bound and s not in self.confirmed]
            above.sort(key=self.evidence, reverse=True)
            # Each false alarm has cost a confirmation, so the next must be more convincing.
            if above and self.evidence(above[0]) >= CONVINCING + 2 * len(self.confirmed):
                if above[0].pairs >= 3 * self.batch:
                    yield above.pop(0)
                    continue
            leaders = list(filter(self._may_get_more, above))[:_LEADERS]
            if not leaders or self.measurer.runs >= end:
                return
            self.measurer.measure([(s, max(2 * self.batch, s.pairs // 2)) for s in leaders])

    def _may_get_more(self, candidate: Candidate) -> bool:
        return candidate.pairs < _MOST / self.bound

    def _try(self, cases: Iterable[Case], batches: int) -> list[Candidate]:
        candidates, pairs = list(dict.fromkeys(map(self.candidate, cases))), batches * self.batch
        self.measurer.measure([(s, pairs) for s in candidates if self._may_get_more(s)])
        return candidates

    def _case(self, positions: Mapping[str, float], *, evenly: bool) -> Case:
        """With `evenly`, values are uniform in each range. Otherwise they favour its ends."""
        positions = dict(positions)
        for name, span in self._ranges.items() if evenly else ():
            positions[name] = span.position(span.low + positions[name] * (span.high - span.low))
        drawn = self._proposed[self._rng.integers(len(self._proposed))] if self.drawn else {}
        return {
            name: drawn[name] if isinstance(axis, Drawn) else axis.at(positions[name])
            for name, axis in self.axes.items()
        }

    def _anywhere(self) -> Case:
        positions = {name: self._rng.random() for name in self.axes}
        return self._case(positions, evenly=self._rng.random() < 0.5)

    def _corner(self) -> Case:
        return self._anywhere() | {
            name: axis.at(int(self._rng.integers(2))) for name, axis in self._ranges.items()
        }

    def _try_the_centre(self, _: int) -> None:
        """Measure the centre first, so that it is the one confirmed if no pair ever differs."""
        self._try([self.centre], 1)

    def _bisect(self, number: int) -> None:
        """Bisect along each range through the centre in round 0, and along random lines later."""
        if not self._ranges:
            return
        if number == 0:
            self._bisect_along([self._line(self.centre, [name]) for name in self._ranges][:6])
            return
        # Take more lines while they prove cheap, since a flaw may lie on only a few of them.
        end = self.measurer.runs + 30 * _BOUNDARIES
        for batch in range(_BATCHES_OF_LINES if len(self.axes) > 1 else 1):
            if self.measurer.runs < end:
                self._bisect_along(self._random_lines(through_the_worst=batch == 0))

    def _random_lines(self, *, through_the_worst: bool) -> list[SearchLine]:
        names = list(self._ranges)
        bases = [self._anywhere(), self._corner()]
        if len(self.axes) > 1:
            worst = self.worst()[: int(through_the_worst)]
            bases.append(worst[0].case if worst else self._anywhere())
        lines = [self._line(base, [names[self._rng.integers(len(names))]]) for base in bases]
        return [*lines, self._line(self._anywhere(), names)] if len(names) > 1 else lines

    def _bisect_along(self, lines: list[SearchLine]) -> None:
        most = max(1, min(_BOUNDARIES, self.measurer.limit // 60) // len(lines))
        for candidate in self._try(boundaries(self.measurer, lines, most, self._rng), 2):
            candidate.on_boundary = True

    def _line(self, base: Case, names: list[str]) -> SearchLine:
        flips = self._rng.integers(2, size=len(names)).tolist()
        moves = {n: (self._ranges[n], k, 1 - k) for n, k in zip(names, flips, strict=True)}
        return SearchLine(base, moves, f"{self._seed}/line-{next(self._lines)}")

    def _screen(self, number: int) -> None:
        """Some corners, and two Latin hypercubes: one even, and one that favours the ends."""
        cases = []
        for evenly in (False, True):
            strata = {name: self._rng.permutation(_SCREENED) for name in self.axes}
            for k in range(_SCREENED):
                positions = {
                    n: float(strata[n][k] + self._rng.random()) / _SCREENED for n in strata
                }
                cases.append(self._case(positions, evenly=evenly))
        corners = [self._corner() for _ in range(_SCREENED // 2)] if self._ranges else []
        if number == 0 and len(self._ranges) <= 4:
            ends = itertools.product(*((axis.low, axis.high) for axis in self._ranges.values()))
            corners = [self._anywhere() | dict(zip(self._ranges, e, strict=True)) for e in ends]
        self._try(corners + cases, 1)

    def _try_neighbours(self, _: int) -> None:
        parents = [candidate for candidate in self.worst()[:4] if candidate.failing]
        turns = itertools.islice(itertools.cycle(parents), _NEIGHBOURS)
        self._try([self._neighbour(parent.case) for parent in turns], 3)

    def _neighbour(self, case: Case) -> Case:
        """Move about two coordinates: by a step of any scale, to an end, or to anywhere."""
        rng, names, moved = self._rng, list(self.axes), dict(case)
        for index in rng.integers(len(names), size=2):
            name, axis, kind = names[index], self.axes[names[index]], rng.random()
            if not isinstance(axis, Range) or kind < 0.15:
                moved[name] = self._anywhere()[name]
            elif kind < 0.3:
                moved[name] = axis.at(round(axis.position(case[name])))
            else:
                scale = 10 ** rng.uniform(*((-1.5, -0.5) if kind < 0.85 else (-4, -1.5)))
                moved[name] = axis.at(axis.position(case[name]) + scale * rng.normal())
        return moved

    def _ask_hypothesis(self, _: int) -> None:
        """Try Hypothesis's values. The other keys are as in the worst case so far, or random."""
        if not self.drawn:
            return
        seed, scores = int(self._rng.integers(2**31)), list[float]()
        with closing(self.proposer(seed)) as proposer:
            while (values := proposer.proposal) is not None:
                self.origins.setdefault(repr(values), Origin(seed, scores[:]))
                self._proposed.append(values)
                bases = [self._anywhere(), *(s.case for s in self.worst()[:1] if s.failing)]
                (candidate,) = self._try([bases[self._rng.integers(len(bases))] | values], 2)
                if self.evidence(candidate) >= 2 * CONVINCING and candidate not in self.confirmed:
                    return
                scores.append(candidate.rate)
                proposer.reply(Feedback(candidate.rate))
