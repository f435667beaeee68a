"""Which examples of a `@given` test are replayed in fresh processes.

The first is, and the others run in the test's own process. One example cannot clear an algorithm
that remembers its runs, since a cache does no harm at p = 0 and hides everything at p = 0.5. So
each example also checks that its runs left the functions' memory as it was. If they did not,
every example is replayed.
"""

import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from repaudit.engine.workers.copies import copies_of
from repaudit.errors import RepauditError
from repaudit.record import Finding, Result
from repaudit.testing.memory import memory_of
from repaudit.testing.snapshot import Snapshot

Named = Mapping[str, Any]
_NEED_WORKERS = ("timeout", "executor", "scheduler", "keep")
_NOT_REPLAYED = Finding(
    "not-replayed",
    "note",
    "This example ran in the test's own process. Another example of the same test passed the "
    "replay in fresh processes, and these runs changed nothing that the functions hold.",
)
_STOPPED = frozenset({"crash", "timeout"})


@dataclass
class ReplayGuard:
    """What the replay has shown of one assertion, in one run of a test."""

    every_example: bool = False
    irreversible: bool = False
    """Whether runs left a change that cannot be undone, which fresh processes would inherit."""
    failure: Result | None = None
    may_write: bool = True
    """With no replay: false once an example has been seen, in a worker, to write no file."""
    passed: set[tuple[Hashable, bool]] = field(default_factory=set)
    """The code that has passed a replay, and whether that was on a trivial example.

    In a trivial one every run has the same sample and the same output, so a replay shows little.
    """

    def audit(
        self,
        functions: Named,
        options: Named,
        run: Callable[[Named, Named, bool], Result],
        is_point_mass: Callable[[Named, Named], bool],
        *,
        shrinking: bool,
    ) -> Result:
        """Audit one example by `run(functions, options, in_place)`."""
        is_file = isinstance(functions["algorithm"], str | os.PathLike)
        needs_workers = is_file or any(name in options for name in _NEED_WORKERS)
        snapshot = Snapshot(functions)
        if not options.get("replay", True):
            in_place = not (needs_workers or self.may_write)
            result = run(copies_of(functions), options, in_place)
            self.may_write = result._unsaved.wrote_files and not in_place
            snapshot.restore()
            return result
        self.every_example |= needs_workers
        memory = memory_of(functions)

        def attempt(in_place: bool) -> tuple[Result, bool]:
            copies = copies_of(functions)
            before = memory_of(copies).digest
            result = run(copies, {**options, "replay": not in_place}, in_place)
            found = {finding.name for finding in result.findings}
            remembered = before is None or memory_of(copies).digest != before
            may_be_trivial = "constant-output" in found and not needs_workers
            trivial = may_be_trivial and is_point_mass(copies, options)
            # A late import also changes the snapshot, harmlessly. So the memory must differ too.
            is_restored = snapshot.restore()
            self.irreversible = not is_restored and memory_of(functions).digest != memory.digest
            self.every_example |= remembered or "carried-state" in found or self.irreversible
            return result, trivial

        return self._attempted(memory.code, attempt, shrinking)

    def _attempted(
        self, code: Hashable, attempt: Callable[[bool], tuple[Result, bool]], shrinking: bool
    ) -> Result:
        """Try in this process if an earlier replay of this `code` allows it, and else replay."""
        if self.failure is not None:
            return self.failure  # A replay may fail only by chance, and Hypothesis needs a repeat.
        if (shrinking or self._covers(code, trivial=True)) and not self.every_example:
            result, trivial = attempt(True)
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
        result, trivial = attempt(False)
        replay = result.guards and result.guards.replay
        self.every_example |= any(each.name in _STOPPED for each in result.findings)
        self.every_example |= result._unsaved.wrote_files  # Only a worker has a private copy.
        if replay == "failed":
            self.failure = result
        elif replay == "passed":
            self.passed.add((code, trivial))
        return result

    def _covers(self, code: Hashable, trivial: bool) -> bool:
        """The replay of a trivial example stands only for other trivial ones."""
        return (code, False) in self.passed or (code, trivial) in self.passed
