"""Looking for distributions on which the claim fails. Nothing here counts as evidence.

The search goes in rounds. Each bisects along some lines, screens new distributions with a few
pairs each, lets Hypothesis propose where the family has strategies, and tries neighbours of the
worst so far. After each of these steps, the most suspect distributions get more pairs.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from repaudit.commands.hunt.bisection import SearchLine, boundaries
from repaudit.commands.hunt.measuring import BudgetSpent, Candidate, Measurer, Target
from repaudit.commands.hunt.spaces import Case, Product, Space, Vectors
from repaudit.commands.hunt.strategies import Proposer
from repaudit.engine.streams import STUDY, Streams

# The numbers in this search were tuned on ten of the planted flaws in benchmarks/hunt_flaws.py, and
# none is derived. They divide the budget between the steps, and no verdict's validity rests on one.
_BOUNDARIES = 16  # places of change that one batch of lines follows
_BATCHES_OF_LINES = 6  # in a round
_SCREENED = 24  # points in each Latin hypercube
_NEIGHBOURS = 16  # tried in a round
_LEADERS = 3  # candidates that get more pairs at once
# For a Simplex or a Box, chosen so that its paths cost about as much as the lines of a range. Each
# path has samples of its own, since one unlucky sample shifts every place of change that it shows.
_PATHS, _STOPS, _BOUNDARIES_ON_PATHS = 3, 12, 6
# A distribution gets _BATCH / bound pairs at a time, and at most about _MOST / bound in all.
_BATCH, _MOST = 0.4, 40
_CONVINCING = 4.0  # the log likelihood ratio at which a candidate is confirmed: odds of 55 to 1
RUNS_TIMES_BOUND = 1_000  # the default budget is this over the bound
_LEAST_BOUND_ON_MISSES = 0.02
"""Screening for rarer misses would take too long. A confirmation still tests delta itself."""
_MOST_SHRINKS = 60  # Values to take from Hypothesis. A choice: each may cost a few dozen pairs.


def targets(rho: float | None, delta: float | None) -> list[Target]:
    found = [] if rho is None else [Target(rho, False)]
    return found if delta is None else [*found, Target(max(delta, _LEAST_BOUND_ON_MISSES), True)]


def usual_runs(searched: Iterable[Target]) -> int:
    return sum(math.ceil(round(RUNS_TIMES_BOUND / target.bound, 6)) for target in searched)


class Searcher:
    """The search for one target, and every candidate that it has tried."""

    def __init__(
        self,
        measurer: Measurer,
        spaces: Mapping[str, Space],
        proposer: Proposer,
        target: Target,
        seed: int | str,
    ) -> None:
        self.measurer, self.proposer, self.bound = measurer, proposer, target.bound
        self._target, self._seed = target, f"{seed}/misses" if target.for_misses else str(seed)
        self.family = Product(spaces, proposer.simplest, Streams(self._seed)(STUDY).generator())
        self.batch = max(3, math.ceil(_BATCH / self.bound))
        self.candidates: dict[str, Candidate] = {}
        self.origins: dict[str, tuple[int, list[float]]] = {}
        """For each proposal of Hypothesis, the seed and the scores that lead to it again."""
        self.confirmed: set[Candidate] = set()
        self._lines = itertools.count()

    @property
    def tried(self) -> list[Candidate]:
        return [each for each in self.candidates.values() if each.pairs]

    def candidate(self, case: Case) -> Candidate:
        fresh = Candidate(case, f"{self._seed}/search-{len(self.candidates)}", self._target)
        return self.candidates.setdefault(repr(case), fresh)

    def worst(self) -> list[Candidate]:
        """The candidates that have pairs, worst first.

        Each rate is pulled towards 0.3 of the bound, so that a lucky start does not rank first.
        """

        def rank(each: Candidate) -> tuple[float, bool]:
            shrunk = (each.failing + 0.6) / (each.pairs + 2 / self.bound) if each.failing else 0
            return -shrunk, each.silent > 0

        return sorted(self.tried, key=rank)

    def suspects(self, most: int) -> Iterator[Candidate]:
        """Spend the budget, and yield up to `most` candidates as soon as they look convincing."""
        with suppress(BudgetSpent):
            for number in itertools.count():
                before = self.measurer.runs
                steps = [self._bisect, self._ask_hypothesis, self._screen, self._try_neighbours]
                for step in steps if number else [self._try_the_centre, *steps]:
                    spent = self.measurer.runs
                    step(number)
                    allowance = max(self.measurer.runs - spent, 40 * self.batch)
                    leaders = self._measure_leaders(allowance)
                    yield from (each for each in leaders if len(self.confirmed) < most)
                if self.measurer.runs == before:
                    return  # A small family, each member of which has had all its pairs.

    def simplified(self, suspect: Candidate) -> Candidate:
        """The simplest candidate that is about as bad as this one, within the measurer's limit."""
        simplifier = _Simplifier(self, suspect)
        with suppress(BudgetSpent):
            simplifier.shrink()
            simplifier.round()
        return simplifier.best

    def _measure_leaders(self, allowance: int) -> Iterator[Candidate]:
        """Give more pairs to the candidates that lie furthest above the claim."""
        end = self.measurer.runs + allowance
        above = [candidate for candidate in self.candidates.values() if candidate.rate > self.bound]
        while True:
            above = [s for s in above if s.rate > self.bound and s not in self.confirmed]
            above.sort(key=lambda each: each.evidence, reverse=True)
            # Each false alarm has cost a confirmation, so the next must be more convincing.
            if above and above[0].evidence >= _CONVINCING + 2 * len(self.confirmed):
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

    def _try_the_centre(self, _: int) -> None:
        """Measure the centre first, so that it is the one confirmed if no pair ever differs."""
        self._try([self.family.centre], 1)

    def _bisect(self, number: int) -> None:
        """Bisect along each range through the centre in round 0, and along random lines later."""
        family = self.family
        for name in family.vectors:
            self._bisect_along(self._paths(name, number), _BOUNDARIES_ON_PATHS)
        if not family.ranges:
            return
        if number == 0:
            self._bisect_along([self._line(family.centre, [name]) for name in family.ranges][:6])
            return
        # Take more lines while they prove cheap, since a flaw may lie on only a few of them.
        end = self.measurer.runs + 30 * _BOUNDARIES
        for batch in range(_BATCHES_OF_LINES if len(family.spaces) > 1 else 1):
            if self.measurer.runs < end:
                self._bisect_along(self._random_lines(through_the_worst=batch == 0))

    def _random_lines(self, *, through_the_worst: bool) -> list[SearchLine]:
        family, names = self.family, list(self.family.ranges)
        bases = [family.anywhere(), family.corner()]
        if len(family.spaces) > 1:
            worst = self.worst()[: int(through_the_worst)]
            bases.append(worst[0].case if worst else family.anywhere())
        lines = [self._line(base, [family.pick(names)]) for base in bases]
        return [*lines, self._line(family.anywhere(), names)] if len(names) > 1 else lines

    def _paths(self, name: str, number: int) -> list[SearchLine]:
        """Through a Simplex or a Box: by its landmarks in round 0, and later by random points."""
        family, space = self.family, self.family.vectors[name]

        def path(base: Case, stops: list[Any]) -> SearchLine:
            return SearchLine(family.path(base, name, stops), self._next_seed(), len(stops))

        if number == 0:  # Each corner costs a run, and they may take an eighth of the budget.
            most = self.measurer.limit // (8 * len(family.vectors))
            corners = family.rng.permutation(space.size)[:most]
            return [path(family.centre, space.landmarks(corners[k::_PATHS])) for k in range(_PATHS)]
        points = (family.corner, family.anywhere, family.anywhere)
        return [
            path(family.anywhere(), [family.pick(points)()[name] for _ in range(_STOPS)])
            for _ in range(_PATHS)
        ]

    def _next_seed(self) -> str:
        return f"{self._seed}/line-{next(self._lines)}"

    def _line(self, base: Case, names: list[str]) -> SearchLine:
        return SearchLine(self.family.segment(base, names), self._next_seed())

    def _bisect_along(self, lines: list[SearchLine], in_all: int = _BOUNDARIES) -> None:
        most = max(1, min(in_all, self.measurer.limit // 60) // len(lines))
        for candidate in self._try(boundaries(self.measurer, lines, most, self.family.rng), 2):
            candidate.on_boundary = True

    def _screen(self, number: int) -> None:
        """Some corners, and two spreads: one that favours the ends, and one even."""
        family, ranges = self.family, self.family.ranges
        cases = family.spread(_SCREENED, evenly=False) + family.spread(_SCREENED, evenly=True)
        corners = [family.corner() for _ in range(_SCREENED // 2) if ranges or family.vectors]
        if number == 0 and len(ranges) <= 4 and not family.vectors:
            ends = itertools.product(*(span.extremes for span in ranges.values()))
            corners = [family.anywhere() | dict(zip(ranges, each, strict=True)) for each in ends]
        self._try(corners + cases, 1)

    def _try_neighbours(self, _: int) -> None:
        parents = [candidate for candidate in self.worst()[:4] if candidate.failing]
        turns = itertools.islice(itertools.cycle(parents), _NEIGHBOURS)
        self._try([self.family.neighbour(parent.case) for parent in turns], 3)

    def _ask_hypothesis(self, _: int) -> None:
        """Try Hypothesis's values. The other keys are as in the worst case so far, or random."""
        if not self.proposer.names:
            return
        family, scores = self.family, list[float]()
        seed = int(family.rng.integers(2**31))
        with self.proposer.running(seed) as values:
            while values is not None:
                self.origins.setdefault(repr(values), (seed, scores[:]))
                family.proposed.append(values)
                bases = [family.anywhere(), *(s.case for s in self.worst()[:1] if s.failing)]
                (candidate,) = self._try([family.pick(bases) | values], 2)
                if candidate.evidence >= 2 * _CONVINCING and candidate not in self.confirmed:
                    return
                scores.append(candidate.rate)
                values = self.proposer.reply(candidate.rate)


class _Simplifier:
    """Makes a suspect distribution easy to read. It is confirmed afterwards, on fresh pairs."""

    def __init__(self, searcher: Searcher, suspect: Candidate) -> None:
        self._searcher, self.best = searcher, suspect
        # A simpler case must keep half of the excess over the bound, counted up to four bounds.
        self._least_rate = (min(suspect.rate, 4 * searcher.bound, 1.0) + searcher.bound) / 2
        self._most_pairs = 2 * suspect.pairs + 6 * searcher.batch

    def round(self) -> None:
        for name, space in self._searcher.family.spaces.items():
            value, accepts = self.best.case[name], partial(self._accepts_value, name)
            if isinstance(space, Vectors):
                space.simplify(value, accepts)
            else:
                any(map(accepts, space.simpler(value)))

    def _accepts_value(self, name: str, value: Any) -> bool:
        return self._accepts({name: value})

    def shrink(self) -> None:
        """Let Hypothesis shrink the values that came from strategies.

        It shrinks only a failure of its own run. So that run is repeated up to the suspect's
        values, which are then reported as bad.
        """
        proposer = self._searcher.proposer
        origin = self._searcher.origins.get(repr({k: self.best.case[k] for k in proposer.names}))
        if origin is None:
            return
        seed, scores = origin
        with proposer.running(seed):
            for score in scores:
                proposer.reply(score)
            values = proposer.reply(1.0, is_bad=True)
            for _ in range(_MOST_SHRINKS):
                values = values and proposer.reply(0.0, is_bad=self._accepts(values))

    def _accepts(self, changes: Case) -> bool:
        """Run pairs until the changed case disagrees too rarely, or is convincing by itself."""
        searcher = self._searcher
        candidate = searcher.candidate(self.best.case | changes)
        if candidate is self.best:
            return True
        if candidate in searcher.confirmed:
            return False
        while candidate.pairs < 4 * searcher.batch or candidate.evidence < _CONVINCING:
            # Allow one disagreement less, or an unlucky start would reject too many.
            if (
                candidate.failing + 1 < self._least_rate * candidate.pairs
                or candidate.pairs >= self._most_pairs
            ):
                return False
            searcher.measurer.measure([(candidate, max(2 * searcher.batch, candidate.pairs // 2))])
        if candidate.rate >= self._least_rate:
            self.best = candidate
        return self.best is candidate
