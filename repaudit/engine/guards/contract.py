"""What a check is: a function from an audit under way to an outcome and its findings."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from repaudit.engine.job import Job
from repaudit.engine.pairs.pair import RunMode
from repaudit.engine.scoring.state import AuditState
from repaudit.engine.subject.description import Outline
from repaudit.engine.workers.dispatch import Tick
from repaudit.engine.workers.session import Session
from repaudit.record.checks import Outcome
from repaudit.record.parts import Finding
from repaudit.record.progress import FirstPair


@dataclass(frozen=True, kw_only=True)
class Audit:
    session: Session
    job: Job
    outline: Outline
    state: AuditState
    findings: Sequence[Finding]
    """Those of the guards before."""
    first_pair: FirstPair
    mode: RunMode
    serial: bool
    """Runs must be made one at a time, on this machine."""
    deadline: float
    """When the `--time` is up, on the monotonic clock. Only work that can be resumed heeds it."""
    tick: Tick
    """Shows progress and saves a checkpoint. Call it while waiting."""

    @property
    def size(self) -> int:
        """The most points that a run asks the sampler for at once."""
        return self.first_pair.largest_draw or self.job.n

    @property
    def claim_stands(self) -> bool:
        """Whether the pairs bear out a claim. If not, a costly check has nothing to protect."""
        return self.state.board.bears_out_claims()


class Checked(NamedTuple):
    """What one step of a check came to."""

    outcome: Outcome
    findings: Sequence[Finding] = ()


Step = Callable[[Audit], Checked]
"""It catches no failure in order to pass: whatever it raises, the engine counts as not made."""

PASSED = Checked("passed")
NOT_APPLICABLE = Checked("not-applicable")
SKIPPED = Checked("skipped")
DECLARED = Checked("declared")
NOT_NEEDED = Checked("not-made")
"""For a step that only a certificate needs, in an audit that will give none."""


def judged(findings: Iterable[Finding]) -> Checked:
    """Failed if any finding is an error, and otherwise passed."""
    listed = list(findings)
    return Checked("failed" if any(each.level == "error" for each in listed) else "passed", listed)


def not_made(why: str, way_on: str) -> Checked:
    """Two sentences: what stopped the check, and how the user can let it be made."""
    return Checked("not-made", [Finding("guard-failed", "error", f"{why} {way_on}")])
