"""Saying how long the work will take, in lines that reach a log as well as a terminal."""

import logging
import math
import time

from repaudit.engine.audit.progress import ProgressUpdate, Show

# Choices, about what a person will wait for without a word. Nothing is said in the first
# seconds, or about a short wait. The pause between lines doubles, up to nine minutes, so that a CI
# service does not take the silence for a hang.
_QUIET_SECONDS, _SHORT_WAIT = 2.0, 5.0
_FIRST_PAUSE, _LONGEST_PAUSE = 30.0, 540.0

_log = logging.getLogger("repaudit.progress")


class Announcer:
    """A `Show` that logs the wait now and then, and passes every update on to `bar`."""

    def __init__(self, bar: Show | None, deadline: float = math.inf) -> None:
        self._bar, self._deadline = bar, deadline
        self._due, self._pause = time.monotonic() + _QUIET_SECONDS, _FIRST_PAUSE

    def __call__(self, status: ProgressUpdate) -> None:
        now, left = time.monotonic(), status.seconds_left or 0
        if now >= self._due and min(left, self._deadline - now) >= _SHORT_WAIT:
            _log.warning(_line(status, left, self._deadline - now))
            self._due, self._pause = now + self._pause, min(2 * self._pause, _LONGEST_PAUSE)
        if self._bar is not None:
            self._bar(status)


def _line(status: ProgressUpdate, left: float, allowed: float) -> str:
    if (fits := status.fits) is None:
        work = f"{status.phase}: {status.done:,} of about {status.expected:,} done. The rest"
    else:
        more = f"About {float(f'{fits.left:.2g}'):,.0f} more {'is' if fits.left == 1 else 'are'}"
        work = f"A fit takes {_in_words(fits.seconds)}. {more} expected, which"
    cut = f" --time stops the work in {_in_words(allowed)}." if allowed < left else ""
    return f"{work} will take about {_in_words(left)}.{cut}"


def _in_words(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{float(f'{seconds:.2g}'):g} s" if seconds >= 0.001 else "under 0.001 s"
