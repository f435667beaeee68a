"""Holding one case to a bound, with a known chance of a false alarm.

A check gets a `Lab` and the values of its case. It says what to measure in each trial, and which
shape of bound that must meet: `always`, `probability` or `mean`. The methods after those three
are bounds on probabilities too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from repaudit.engine import streams
from repaudit.engine.process import heartbeat
from repaudit.paper import values as checked
from repaudit.record.paper import StatementStatus
from repaudit.stats import SequentialTest

Array = NDArray[np.float64]

# The allowance for floating point: this share of a bound, plus this share of the inputs' size.
# They are choices, far above a double's rounding and far below a mistake in a formula.
BOUND_ALLOWANCE = 1e-9
INPUT_ALLOWANCE = 1e-12

# These are choices too. They trade time against power, and do not change the false-alarm rate.
_FIRST_BATCH = 32  # trials before a test is first looked at
_LOOSEST_RATED = 0.75  # above this bound on a probability any code is tight, so no ratio is given
_EARLY_PASS = 0.01  # how often a case that breaks its bound may be dropped early as a pass
_CAPS = (2, 16, math.inf)  # the values at which `mean` clips, as multiples of its bound


@dataclass(frozen=True)
class Reading:
    """How one case stands against one bound, or else why its code gave no answer."""

    message: str
    trials: int = 0
    violated: bool = False
    vacuous: bool = False
    """No outcome of its trials could have broken the bound."""
    ratio: float | None = None
    """Observed over bound. None where that says little."""
    standard_error: float = 0.0
    among: str = ""
    """Names a group of cases whose tightness is shown apart from the statement's own."""
    fault: StatementStatus | None = None

    @property
    def status(self) -> StatementStatus:
        return self.fault or ("violated" if self.violated else "holds")

    @property
    def score(self) -> float:
        """The ratio less three standard errors, so that the search does not chase noise."""
        return -math.inf if self.ratio is None else self.ratio - 3 * self.standard_error


class Trial(np.random.Generator):
    """An ordinary generator, with three more streams for a pair of runs.

    Each call of `shared`, `first` or `second` starts that stream again.
    """

    __slots__ = ("_number", "_shared", "_source")
    _number: int
    _shared: streams.Stream | None
    _source: streams.Streams

    @classmethod
    def numbered(cls, bits: np.random.BitGenerator, source: streams.Streams, number: int) -> Self:
        trial = cls(bits)
        trial._source, trial._number, trial._shared = source, number, None
        return trial

    def shared(self) -> np.random.Generator:
        self._shared = self._shared or self._source(streams.SHARED, self._number)
        return self._shared.generator()

    def first(self) -> np.random.Generator:
        return self._source(streams.FIRST, self._number).generator()

    def second(self) -> np.random.Generator:
        return self._source(streams.SECOND, self._number).generator()


class _Bet(NamedTuple):
    """The scores of the trials' values lie in [0, 1], and their mean is at most `claim`."""

    scores: Callable[[Array], NDArray[Any]]
    claim: float


def _no_mechanism(*arguments: Any) -> Array:
    raise TypeError("This statement names no mechanism to call.")


@dataclass(kw_only=True)
class Lab:
    """What a statement's check gets. The case fails if any bound stated through it is broken.

    In each shape, `what` names the quantity in messages, `allowance` is added to the bound, and
    `cost` divides the number of trials.
    """

    source: streams.Streams
    error: float
    """This case's chance of a false alarm."""
    trials: int
    stops_early: bool
    """Whether to leave a case as soon as it is plainly within its bound."""
    call: Callable[..., Array] = _no_mechanism
    """Runs the rounding or the sampler under test."""
    twin: Callable[..., Array] = _no_mechanism
    """The same mechanism, as the other party to a replication would have it."""
    readings: list[Reading] = field(default_factory=list)
    _tests: int = 0
    _bits: np.random.BitGenerator | None = None

    def always(
        self,
        value: float | Callable[[Trial], float],
        bound: float,
        *,
        what: str = "the value",
        allowance: float = INPUT_ALLOWANCE,
        cost: float = 1.0,
    ) -> Reading:
        """A number, or `value(rng)` in every trial, is at most the bound."""
        bound = checked.quantity("the bound", bound)
        trials = self._budget(cost) if callable(value) else 1
        worst = max(
            checked.quantity(what, value(self.trial(number)) if callable(value) else value)
            for number in range(trials)
        )
        violated = worst > _widened(bound, allowance)
        digits = 12 if violated and f"{worst:.6g}" == f"{bound:.6g}" else 6
        message = f"{what} reached {worst:.{digits}g}; the bound is {bound:.{digits}g}"
        drowned = 0 < abs(bound) < allowance and not violated
        if drowned:
            message += ", below the allowance. Pass allowance=0"
        vacuous = drowned or bound == math.inf or worst == -math.inf
        reading = Reading(message, trials, violated, vacuous)
        return self._keep(reading, worst, 0.0, bound, rated=bound > 1000 * allowance)

    def probability(
        self,
        event: Callable[[Trial], bool],
        bound: float,
        *,
        what: str = "the event happened",
        allowance: float = 0.0,
        cost: float = 1.0,
        among: str = "",
    ) -> Reading:
        """`event(rng)` is true with probability at most the bound."""
        checked.require_function("the event", event)
        bound = checked.quantity("the bound", bound)
        bet = _Bet(lambda hits: hits, _widened(bound, allowance))
        hits, violated, vacuous = self._test(lambda trial: checked.truth(event(trial)), [bet], cost)
        share, trials = float(hits.mean()), len(hits)
        message = (
            f"{what} in {hits.sum():,.0f} of {trials:,} trials ({share:.3g}); "
            f"the bound is {bound:.3g}"
        )
        spread = math.sqrt((share * (1 - share) + 1 / trials) / trials)
        reading = Reading(message, trials, violated, vacuous, among=among)
        return self._keep(reading, share, spread, bound, rated=bound < _LOOSEST_RATED)

    def mean(
        self,
        value: Callable[[Trial], float],
        bound: float,
        *,
        within: tuple[float, float],
        what: str = "the value",
        allowance: float = 0.0,
        cost: float = 1.0,
    ) -> Reading:
        """`value(rng)` lies within (low, high), and its expectation is at most the bound."""
        checked.require_function(what, value)
        bound, (low, high) = checked.quantity("the bound", bound), checked.interval(within)
        room = _widened(bound, allowance) - low

        def capped(cap: float) -> _Bet:
            return _Bet(lambda values: ((values - low) / cap).clip(0, 1), room / cap)

        # The test has little power if the bound is small beside the range, so clipped values are
        # tested too. Clipping only lowers a mean, so it cannot make a true bound fail.
        span = max(high - low, math.ulp(0))
        caps = sorted({min(span, times * room) for times in _CAPS}) if room > 0 else [span]
        values, violated, vacuous = self._test(
            lambda trial: checked.inside(what, value(trial), low, high),
            [capped(cap) for cap in caps],
            cost,
        )
        mean, trials = float(values.mean()), len(values)
        message = f"{what} averaged {mean:.4g} over {trials:,} trials; the bound is {bound:.4g}"
        spread = float(values.std()) / trials**0.5
        reading = Reading(message, trials, violated, vacuous or bound >= high)
        return self._keep(reading, mean, spread, bound, rated=bound < high)

    def tail(
        self,
        value: Callable[[Trial], float],
        bound: float,
        delta: float,
        *,
        what: str = "the value",
        allowance: float = 0.0,
        largest: float = math.inf,
        cost: float = 1.0,
    ) -> Reading:
        """`value(rng)` is above the bound with probability at most delta.

        The ratio is that of the (1 - delta) quantile. A bound of `largest` or more says nothing.
        """
        checked.require_function(what, value)
        bound, delta = checked.quantity("the bound", bound), checked.quantity("delta", delta)
        limit = _widened(bound, allowance)
        bet = _Bet(lambda values: values > limit, delta)
        values, violated, vacuous = self._test(
            lambda trial: checked.quantity(what, value(trial)), [bet], cost
        )
        above, trials = np.count_nonzero(values > limit), len(values)
        message = (
            f"{what} was above its bound of {bound:.4g} in {above:,} of {trials:,} trials "
            f"({above / trials:.3g}); at most {delta:.3g} is allowed"
        )
        level = min(max(delta, 0.0), 1.0)
        levels = 1 - level + np.array([-1, 0, 1]) * math.sqrt(level * (1 - level) / trials)
        low, middle, high = np.quantile(values, levels.clip(0, 1), method="inverted_cdf").tolist()
        reading = Reading(message, trials, violated, vacuous or bound >= largest)
        rated = bound < largest and delta < 1
        return self._keep(reading, middle, (high - low) / 2, bound, rated=rated)

    def law(
        self,
        position: Callable[[Trial], float],
        masses: Array,
        *,
        what: str = "position",
        if_nan: str = "a position was NaN",
        cost: float = 1.0,
    ) -> Reading:
        """A position in [0, 1) falls into equal bins with these probabilities, and is never NaN.

        If the law is wrong, some run of bins is too likely. The error is split over all runs, so
        it is fair to test only the one that looks worst.
        """
        size = len(masses)
        starts, ends = np.triu_indices(size + 1, 1)
        cumulative = np.concatenate([[0], masses.cumsum()])
        claims = cumulative[ends] - cumulative[starts] + BOUND_ALLOWANCE
        starts, ends, claims = (array[claims < 1] for array in (starts, ends, claims))
        error = self._spend() / len(claims)
        places: list[float] = []
        violation = ""
        while not violation and len(places) < self._budget(cost):
            batch = range(len(places), 2 * len(places) or 4 * _FIRST_BATCH)
            places += [position(self.trial(number)) for number in batch]
            bins = np.floor(np.array(places) * size)
            if np.isnan(bins).any():
                violation = if_nan
                break
            below = np.searchsorted(np.sort(bins), np.arange(size + 1)) / len(bins)
            shares = below[ends] - below[starts]
            worst = np.argmax(np.arcsin(np.sqrt(shares)) - np.arcsin(np.sqrt(claims)))
            test = SequentialTest(float(claims[worst]), certify_error=1e-12, refute_error=error)
            test.add(((starts[worst] <= bins) & (bins < ends[worst])).tolist())
            if test.decision == "refuted":
                violation = (
                    f"{shares[worst]:.3g} of {len(bins):,} outputs had their {what} in "
                    f"[{starts[worst] / size:.3g}, {ends[worst] / size:.3g}); "
                    f"the law gives {claims[worst] - BOUND_ALLOWANCE:.3g}"
                )
        reading = Reading(violation or "the outputs fit the law", len(places), bool(violation))
        self.readings.append(reading)
        return reading

    def replicates(
        self, outputs: str, learn: Callable[..., Array], rho: float, among: str = ""
    ) -> Reading:
        """`learn(trial, sample_rng)` differs between two samples with probability at most rho."""

        def event(trial: Trial) -> bool:
            return differ(learn(trial, trial.first()), learn(trial, trial.second()))

        return self.probability(event, rho, what=f"the two {outputs} differed", among=among)

    def outputs_differ(self, d: int, inputs: Any, *options: Any) -> Callable[[Trial], bool]:
        """The event that the mechanism on one of two inputs and its twin on the other differ."""

        def event(trial: Trial) -> bool:
            # An implementation may change its input, and the next trial needs it whole.
            first, second = (x.copy() if isinstance(x, np.ndarray) else x for x in inputs)
            one = self.call(d, first, *options, trial.shared())
            return differ(one, self.twin(d, second, *options, trial.shared()))

        return event

    def trial(self, number: int = 0) -> Trial:
        heartbeat.begin()
        if number == 0 or self._bits is None:  # Seeding costs more than many a trial does.
            self._bits = self.source(streams.STUDY).generator().bit_generator
        return Trial.numbered(self._bits, self.source, number)

    def _test(
        self, value: Callable[[Trial], float], bets: list[_Bet], cost: float
    ) -> tuple[Array, bool, bool]:
        """Run trials until one bet is refuted, all are plainly true, or the budget is spent.

        Returns their values, whether they refuted a bet, and whether they never could have.
        """
        error, budget = self._spend() / len(bets), self._budget(cost)
        claim = min(bet.claim for bet in bets)
        if not 0 <= claim < 1:
            values = np.array([value(self.trial(k)) for k in range(_FIRST_BATCH)], float)
            return values, claim < 0, claim >= 1
        early = _EARLY_PASS if self.stops_early else 1e-12
        tests = [
            SequentialTest(max(bet.claim, INPUT_ALLOWANCE), certify_error=early, refute_error=error)
            for bet in bets
        ]
        vacuous = all(test.fewest_to_refute() > budget for test in tests)
        found: list[float] = []
        while (done := len(found)) < budget:  # In batches, since a test costs more than a trial.
            end = min(budget, done + (done // 2 or _FIRST_BATCH))
            found += [value(self.trial(number)) for number in range(done, end)]
            for bet, test in zip(bets, tests, strict=True):
                test.add(bet.scores(np.array(found[done:], float)).tolist())
            decisions = {test.decision for test in tests}
            if "refuted" in decisions or (decisions == {"certified"} and self.stops_early):
                break
        return np.array(found, float), any(test.decision == "refuted" for test in tests), vacuous

    def _keep(
        self, reading: Reading, observed: float, spread: float, bound: float, *, rated: bool
    ) -> Reading:
        """Note a reading, with its ratio if that is `rated` and finite."""
        if rated and 0 < bound < math.inf and math.isfinite(observed / bound + 3 * spread / bound):
            reading = replace(reading, ratio=observed / bound, standard_error=spread / bound)
        self.readings.append(reading)
        return reading

    def _budget(self, cost: float) -> int:
        return max(min(self.trials, _FIRST_BATCH), round(self.trials / cost))

    def _spend(self) -> float:
        """The next test's share of the error. The shares sum to 1, and fall slowly."""
        self._tests += 1
        return self.error * (1 / (self._tests * (self._tests + 1)))


def differ(first: Array, second: Array) -> bool:
    """Whether two arrays differ in any bit but the sign of a zero, as in an audit."""
    if first.tobytes() == second.tobytes():
        return False
    return (first + 0.0).tobytes() != (second + 0.0).tobytes()


def norm(vector: Array) -> float:
    return math.sqrt(np.vdot(vector, vector))


def _widened(bound: float, allowance: float) -> float:
    widened = bound * (1 + math.copysign(BOUND_ALLOWANCE, bound))
    return widened + checked.number("the allowance", allowance)
