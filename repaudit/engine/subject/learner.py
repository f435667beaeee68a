"""What a function, an estimator and a program all become: a way to make one fit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from repaudit.engine.streams import Stream

Stage = Callable[[Any, Stream], Any]


@dataclass(frozen=True, kw_only=True)
class Learner:
    fit: Stage
    """Given a sample and r, returns a result. It takes all its randomness from r."""
    call: str = ""
    """Its name and settings, for the scope of a verdict. A function's come from its signature."""
    reads_seed: bool
    """Whether r arrives as an integer that is used. A generator's use is seen as it runs."""
    chooses_size: bool = False
    """Whether it is given `draw` in place of a sample."""
    takes_probes: bool = False
    """Whether it is given the sample and the probe rows, as a pair."""
    takes_n: bool = True
    view: Callable[[Any, Any], Any] | None = None
    """What to compare of an output, unless `--compare` says."""
    signs: Callable[[], int] = lambda: 0
    """What its last fit showed, as bits of `Sign`."""
    overridden: tuple[str, ...] = ()
    """The settings that the audit has changed, such as `n_jobs=1`."""
    threads_asked: tuple[str, ...] = ()
    """Those of them that asked for several threads, as they were written."""
