"""From a bound at a given n to the n for a given bound."""

from collections.abc import Callable

from repaudit.errors import RepauditError


def samples_needed(bound: Callable[[int], float], target: float) -> int:
    """The least n with bound(n) <= target, for a bound that stays below target once it is there."""
    low, high = 0, 1
    while bound(high) > target:
        low, high = high, 2 * high
        if high > 1e300:
            raise RepauditError(f"No n brings the bound down to {target:.6g}. Ask for less.")
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if bound(middle) > target else (low, middle)
    return high
