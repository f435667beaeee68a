"""What the losses of a pair count for in a claim of accuracy."""

import math
from collections.abc import Sequence

from repaudit.engine.job import RunFailure
from repaudit.engine.streams import LOSS
from repaudit.engine.subject.contract import Subject
from repaudit.record.parts import MEAN_STEPS, found


def count_of(subject: Subject, pair: int, losses: Sequence[float], of_instance: float) -> int:
    """How many are above eps or, for a claim on the mean, their mean in steps of its range.

    `of_instance` is the bound that the pair's instance gives, or else 0.
    """
    if (claim := subject.accuracy) is None:
        return 0
    if claim.within is None:
        # NaN fails every comparison, so it is a miss.
        return sum(not loss <= (claim.eps or of_instance) for loss in losses)
    low, high = claim.within
    for place, value in enumerate([*losses, *[of_instance] * claim.by_instance]):
        if not low <= value <= high:
            what = "A loss" if place < len(losses) else "The bound"
            seen = f"{what} in pair {pair:,} was {value!r}, and `within` is ({low:g}, {high:g})."
            raise RunFailure("loss-out-of-range", found("loss-out-of-range", seen).message, pair)
    share = claim._as_share(math.fsum(losses) / len(losses) - of_instance)
    # Rounding up or down at random keeps the mean exactly, and lets a byte hold the score.
    luck = subject.streams(LOSS, pair).branch("rounding").integer() / 2**31
    return min(MEAN_STEPS, int(MEAN_STEPS * share + luck))
