"""Which examples of a `@given` test are replayed in fresh processes.

The first is, and the others run in the test's own process. One example cannot clear an algorithm
that remembers its runs, since a cache does no harm at p = 0 and hides everything at p = 0.5. So
each example also checks that its runs left the functions' memory as it was. If they did not,
every example is replayed.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from repaudit.errors import RepauditError
from repaudit.record import Finding, Result

_NOT_REPLAYED = Finding(
    "not-replayed",
    "note",
    "This example ran in the test's own process. Another example of the same test passed the "
    "replay in fresh processes, and these runs changed nothing that the functions hold.",
)
_STOPPED = frozenset({"crash", "timeout"})


class Attempt(NamedTuple):
    result: Result
    remembered: bool
    """Whether the runs that were made in this process changed what the functions hold."""
    trivial: bool
    """Whether every run had the same sample and the same output, so that a replay shows little."""
    irreversible: bool
    """Whether they left a change that cannot be undone, which fresh processes would inherit."""


@dataclass
class ReplayGuard:
    """What the replay has shown of one assertion, in one run of a test."""

    every_example: bool = False
    irreversible: bool = False
    failure: Result | None = None
    may_write: bool = True
    """With no replay: false once an example has been seen, in a worker, to write no file."""
    passed: set[tuple[Hashable, bool]] = field(default_factory=set)
    """The code that has passed a replay, and whether that was on a trivial example."""

    def audit(self, code: Hashable, attempt: Callable[[bool], Attempt], shrinking: bool) -> Result:
        """Audit one example by `attempt(in_place)`. Examples may differ in their `code`."""
        if self.failure is not None:
            return self.failure  # A replay may fail only by chance, and Hypothesis needs a repeat.
        if (shrinking or self._covers(code, trivial=True)) and not self.every_example:
            result, remembered, trivial, self.irreversible = attempt(True)
            self.every_example = remembered or self.irreversible
            if not self.every_example:
                if not result:
                    return result
                if self._covers(code, trivial):
                    return result._with(findings=[*result.findings, _NOT_REPLAYED])
        if self.irreversible:
            raise RepauditError(
                "Runs in the test's own process changed an object that the functions hold, and "
                "that cannot be undone, so no process would now be fresh. Pass a `timeout`, such "
                "as timeout=60, to run every example in other processes."
            )
        result, remembered, trivial, self.irreversible = attempt(False)
        replay = result.guards and result.guards.replay
        stopped = any(each.name in _STOPPED for each in result.findings)
        self.every_example |= remembered or stopped or self.irreversible
        self.every_example |= result._unsaved.wrote_files  # Only a worker has a private copy.
        if replay == "failed":
            self.failure = result
        elif replay == "passed":
            self.passed.add((code, trivial))
        return result

    def _covers(self, code: Hashable, trivial: bool) -> bool:
        """The replay of a trivial example stands only for other trivial ones."""
        return (code, False) in self.passed or (code, trivial) in self.passed
