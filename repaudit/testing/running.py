"""The test that is running. The plugin describes it, and without the plugin there is a default."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from repaudit.record import Result

_ON_ANOTHER_MACHINE = "  On another machine, first add the failing arguments as an `@example(...)`."


class SummaryRow(NamedTuple):
    """One assertion, in the words of the summary table."""

    verdict: str
    claim: str
    evidence: str = ""
    warnings: tuple[str, ...] = ()
    comparison: str = ""
    """Given unless it is exact equality of the whole output."""
    catches: str = ""
    is_seeded: bool = True


class Asserted(NamedTuple):
    """What an assertion tells the plugin."""

    row: SummaryRow
    failure: Sequence[str]
    """The lines of its message, and none if it passed."""
    record: Result | None = None
    site: str | None = None
    """Inside `@given`, the line of the assertion. Its examples share one row."""
    catches: Callable[[], float | None] | None = None
    """The rate that a passing test would have caught. A function, since it is slow to find."""


class RunningTest(NamedTuple):
    name: str = ""
    run_seed: str = "0"
    command: Callable[[], str] | None = None
    """Gives the command line that runs this test again."""
    keep: Callable[[Asserted], None] = lambda _: None
    is_published: bool = False
    """Whether a failure's message goes into a report file, and so must hold no cell."""
    checkpoint: Callable[[Result], None] | None = None
    """Saves an unfinished record, so that a test which is stopped leaves one."""

    @property
    def seed(self) -> int:
        # Folders are left out, since they change with pytest's root directory.
        file, _, within = self.name.partition("::")
        text = "\0".join([self.run_seed, file.rpartition("/")[2], within])
        digest = hashlib.sha256(text.encode(errors="backslashreplace")).digest()
        return int.from_bytes(digest[:6])

    def conclude(self, asserted: Asserted) -> str | None:
        """Tell the plugin. If the assertion failed, return its message and how to see it again."""
        self.keep(asserted)
        if not asserted.failure:
            return None
        rerun = ["  The seed is fixed, so running the test again repeats this."]
        if self.command is not None:
            rerun = ["  To run this test again:", f"      {self.command()}"]
        if asserted.site is not None:
            rerun.append(_ON_ANOTHER_MACHINE)
        return "\n".join([*asserted.failure, *rerun])


_running_tests: list[RunningTest] = []


def current_test() -> RunningTest:
    if _running_tests:
        return _running_tests[-1]
    name = os.environ.get("PYTEST_CURRENT_TEST", "")
    return RunningTest(re.sub(r" \((setup|call|teardown)\)$", "", name))


@contextmanager
def running(test: RunningTest) -> Iterator[None]:
    _running_tests.append(test)
    try:
        yield
    finally:
        _running_tests.pop()
