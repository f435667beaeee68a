"""Testing a bound on the probability of any event, by the rule and the streams of an audit."""

import math
import reprlib
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from repaudit.engine import validation
from repaudit.engine.streams import SHARED, Streams, globals_restored
from repaudit.errors import RepauditError
from repaudit.record.parts import usual_budget
from repaudit.report import phrases
from repaudit.stats import SequentialTest, betting_interval
from repaudit.testing.examples import next_false_alarms
from repaudit.testing.power import POWER, caught_from, fewest_to_fail, rounded_up, too_few
from repaudit.testing.running import Asserted, SummaryRow, current_test

_PASS_ERROR = 0.025  # That of the upper end of a 95% interval, as in an audit.
_MOST_TRIALS = 20_000  # The budget of an audit at rho = 0.01.
_SMALLEST_BOUND = 1e-12  # A smaller bound overflows, and no budget could tell the two apart.


@dataclass(frozen=True, kw_only=True)
class Frequency:
    """How often an event happened, and what that says of its probability."""

    verdict: Literal["not-refuted", "refuted"]
    bound: float
    seed: int | str
    max_trials: int
    false_alarms: float
    trials: int = 0
    occurrences: int = 0
    low: float = 0.0
    high: float = 1.0
    first: int | None = None
    """The first trial in which the event happened, counted from 0."""

    @property
    def estimate(self) -> float | None:
        return self.occurrences / self.trials if self.trials else None

    @property
    def detectable(self) -> float | None:
        """A true probability of this or more is caught 90% of the time. None if none is."""
        if self.bound >= 1:
            return None
        if self.bound == 0:
            return rounded_up(1 - (1 - POWER) ** (1 / self.max_trials))
        bound = max(self.bound, _SMALLEST_BOUND)
        return caught_from(bound, self.max_trials, _PASS_ERROR, self.false_alarms)


class _BrokenTrial(Exception):
    """The event did not say whether it happened."""


def try_event(
    event: Callable[..., Any], bound: float, max_trials: int | None, seed: int | str | None
) -> tuple[Frequency, Asserted]:
    if not callable(event):
        raise RepauditError(
            f"The event must be a function, such as `lambda rng: rng.random() < 0.01`, "
            f"not {reprlib.repr(event)}."
        )
    if not (bound == math.inf or validation.is_real(bound)) or bound < 0:
        raise RepauditError(f"The bound must be a number of 0 or more, not {bound!r}.")
    false_alarms = next_false_alarms()
    needed = fewest_to_fail(max(bound, _SMALLEST_BOUND), false_alarms) if 0 < bound < 1 else 0
    budget = min(max(usual_budget([max(bound, _SMALLEST_BOUND)]), needed), _MOST_TRIALS)
    if max_trials is not None:
        budget = validation.count("max_trials", max_trials)
    found = Frequency(
        verdict="not-refuted",
        bound=float(bound),
        seed=validation.seed(current_test().seed if seed is None else seed),
        max_trials=budget,
        false_alarms=false_alarms,
    )
    claim = f"P <= {found.bound:.6g}"
    try:
        if bound < 1:
            with globals_restored():
                found = _count_events(event, found)
    except _BrokenTrial as broken:
        row = SummaryRow("invalid", claim)
        report = [f"INVALID  {claim}", *(f"  {text}" for text in str(broken).splitlines())]
    else:
        seen = f"{found.occurrences:,} of {phrases.plural(found.trials, 'trial')}"
        evidence = f"happened in {seen}, P in {phrases.bounds(found.low, found.high)}"
        row, report = SummaryRow(found.verdict, claim, evidence), list[str]()
        if found.verdict == "refuted":
            report = [
                f"REFUTED  {claim} is false: the event happens more often",
                f"  It {evidence}.",
                f"  It first happened in trial {found.first:,}, with seed={found.seed!r}.",
            ]
        if not report and budget < needed and (max_trials or found.trials == budget):
            row, more = row._replace(verdict="inconclusive"), f"Give max_trials={needed} or more"
            report = too_few(row, "trial", budget, needed, more)
    return found, Asserted(row, report, catches=lambda: found.detectable)


def _count_events(event: Callable[..., Any], blank: Frequency) -> Frequency:
    bound, streams = max(blank.bound, _SMALLEST_BOUND), Streams(blank.seed)
    rule = SequentialTest(bound, certify_error=_PASS_ERROR, refute_error=blank.false_alarms)
    seen: list[bool] = []
    is_refuted = False
    while not (is_refuted or rule.decision) and (done := len(seen)) < blank.max_trials:
        # Updating the rule costs more than a cheap trial, so it gets them in batches.
        size = max(1, done // 8, min(rule.fewest_to_certify(), rule.fewest_to_refute()))
        batch = range(done, min(blank.max_trials, done + size))
        seen += [_happens(event, streams, trial) for trial in batch]
        rule.add(seen[done:])
        is_refuted = rule.decision == "refuted" or (blank.bound == 0 and rule.total > 0)
    del seen[rule.pairs :]
    low, high = betting_interval(
        rule.tally, rho=bound, low_error=blank.false_alarms, high_error=_PASS_ERROR
    )
    return replace(
        blank,
        verdict="refuted" if is_refuted else "not-refuted",
        trials=len(seen),
        occurrences=sum(seen),
        low=low,
        high=high,
        first=seen.index(True) if any(seen) else None,
    )


def _happens(event: Callable[..., Any], streams: Streams, trial: int) -> bool:
    stream = streams(SHARED, trial)
    stream.seed_globals()
    try:
        answer = event(stream.generator())
    except (Exception, SystemExit) as error:
        users_frames = error.__traceback__ and error.__traceback__.tb_next
        trace = "".join(traceback.format_exception(type(error), error, users_frames))
        raise _BrokenTrial(
            f"In trial {trial:,}, event(rng) raised. Dropping it would bias the count.\n{trace}"
        ) from None
    is_scalar = getattr(answer, "shape", None) == ()
    if isinstance(answer, bool) or (is_scalar and np.asarray(answer).dtype == bool):
        return bool(answer)
    raise _BrokenTrial(
        f"In trial {trial:,}, event(rng) returned {reprlib.repr(answer)}. It must return one True "
        "or False, such as the result of a comparison."
    )
