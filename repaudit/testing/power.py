"""What the budget of a test that can only refute is able to catch."""

import functools
import math
from decimal import ROUND_CEILING, Context

from repaudit.stats import SequentialTest, detectable_rate
from repaudit.testing.running import SummaryRow

POWER = 0.9  # The usual choice in planning a study, and the one that the manual states.
_detectable_rate = functools.lru_cache(maxsize=256)(detectable_rate)


def caught_from(bound: float, budget: int, pass_error: float, false_alarms: float) -> float | None:
    """A true rate that fails the test in 90% of seeds, rounded up. None if no rate does."""
    errors = {"certify_error": pass_error, "refute_error": _level(false_alarms)}
    rate = _detectable_rate(bound, max_pairs=budget, power=POWER, **errors)
    return rate and rounded_up(rate)


@functools.lru_cache(maxsize=256)
def fewest_to_fail(bound: float, false_alarms: float) -> int:
    """With a smaller budget the test passes even if every trial violates the claim."""
    level = _level(false_alarms)
    return SequentialTest(bound, certify_error=level, refute_error=level).fewest_to_refute()


def too_few(row: SummaryRow, unit: str, budget: int, needed: int, remedy: str) -> list[str]:
    return [
        f"INCONCLUSIVE  {row.claim}",
        f"  Violations seen: {row.evidence}. Even if every {unit} is one, it takes {needed:,} to "
        f"refute the claim, so a budget of {budget:,} could catch nothing. {remedy}.",
    ]


def _level(false_alarms: float) -> float:
    """Rounded down to a power of ten, so that the examples of `@given` share cached answers.

    That understates what a test can catch, which is the safe side.
    """
    return 10.0 ** math.floor(round(math.log10(false_alarms), 9))


def rounded_up(rate: float) -> float:
    return float(Context(3, ROUND_CEILING).create_decimal(f"{rate:.9g}"))
