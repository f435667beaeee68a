"""How large a violation a test that passed would have caught."""

import functools
import math

from repaudit.stats import detectable_rate

POWER = 0.9


def caught_from(
    bound: float, *, pass_error: float, false_alarms: float, budget: int
) -> float | None:
    """A true rate that fails the test in 90% of seeds, rounded up. None if no rate does."""
    # Each example of a `@given` test has a rate of its own. A stricter one errs on the safe side.
    level = 10.0 ** math.floor(round(math.log10(false_alarms), 9))
    return _caught_from(bound, pass_error, level, budget)


@functools.lru_cache(maxsize=256)
def _caught_from(bound: float, pass_error: float, level: float, budget: int) -> float | None:
    found = detectable_rate(
        bound, certify_error=pass_error, refute_error=level, max_pairs=budget, power=POWER
    )
    return None if found is None else rounded_up(found)


def rounded_up(rate: float) -> float:
    places = 2 - math.floor(math.log10(rate))
    return min(1.0, math.ceil(round(rate * 10**places, 6)) / 10**places)
