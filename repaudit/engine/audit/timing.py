"""Sharing the `--time` among the audits of a study."""

import time
from collections.abc import Callable, Iterator

# A choice: with less of the time left than this share, another round would be mostly checks.
_WORTH_ANOTHER_TURN = 0.15


def turns(deadline: float, unfinished: Callable[[], list[int]]) -> Iterator[tuple[int, float]]:
    """Each unfinished audit with a deadline of its own: an equal share of the time that is left.

    Quick audits leave time over, so the slow ones may get another turn.
    """
    enough = _WORTH_ANOTHER_TURN * (deadline - time.monotonic())
    while waiting := unfinished():
        for served, index in enumerate(waiting):
            now = time.monotonic()
            yield index, now + (deadline - now) / (len(waiting) - served)
        if deadline - time.monotonic() <= max(enough, 0):
            return
