"""What a check is: a function from an audit under way to an outcome and its findings."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from repaudit.engine.job import Job
from repaudit.engine.pairs.pair import Batch, RunMode, run_pairs
from repaudit.engine.scoring.state import AuditState
from repaudit.engine.subject.description import Outline
from repaudit.engine.values.hashing import stable_hash
from repaudit.engine.workers.dispatch import Call, Tick
from repaudit.engine.workers.pool import InterpreterKind
from repaudit.engine.workers.session import Session
from repaudit.record.checks import Outcome
from repaudit.record.parts import Finding
from repaudit.record.progress import FirstPair

T = TypeVar("T")
_LEAST_SECONDS = 0.5  # A choice: even late work gets this long, so each resume gets somewhere.
_OF_THE_SAMPLER: WeakKeyDictionary[object, dict[object, Any]] = WeakKeyDictionary()


@dataclass(frozen=True, kw_only=True)
class Audit:
    session: Session
    job: Job
    outline: Outline
    state: AuditState
    first_pair: FirstPair
    mode: RunMode
    serial: bool
    """Runs must be made one at a time, on this machine."""
    deadline: float
    """When the `--time` is up, on the monotonic clock. A step that stops there is not made."""
    tick: Tick
    """Shows progress and saves a checkpoint. Call it while waiting."""

    def end_of_turn(self) -> float:
        """When work that begins now must stop for the `--time`."""
        return max(self.deadline, time.monotonic() + _LEAST_SECONDS)

    @property
    def kind(self) -> InterpreterKind:
        """That of the interpreters which run pairs."""
        return InterpreterKind(pristine=self.mode.isolated)

    def width(self, left: int, most: int) -> int:
        """How many batches to run at once, with about `left` pairs to go, and `most` in all."""
        if self.serial:
            return 1
        return self.session.width(
            self.job,
            calls_left=left,
            seconds_left=2 * left * (self.state.run_seconds or 0),
            most_calls=most,
            imports=self.state.imports,
            kind=self.kind,
        )

    def batch(self, start: int, stop: int, mode: RunMode, enough: int | None = None) -> Call[Batch]:
        """The call that runs these pairs."""
        arguments = (start, stop, mode, enough)
        return Call(run_pairs, self.job, arguments, kind=self.kind, local=self.serial)

    @property
    def size(self) -> int:
        """The most points that a run asks the sampler for at once."""
        return self.first_pair.largest_draw or self.job.n

    @property
    def claim_stands(self) -> bool:
        """Whether the pairs may certify a claim. If not, a second test has nothing to protect."""
        return self.outline.is_round or self.state.board.certifies(self.state.record)

    def of_the_sampler(
        self,
        function: Callable[..., T],
        *arguments: Any,
        is_final: Callable[[T], bool] = lambda _: True,
    ) -> T:
        """`function(subject, size, *arguments)`, whose answer depends on the sampler alone.

        The cases of a family that give the sampler the same settings share one final answer.
        """
        job, session = self.job, self.session
        given = {**job.parameters, "rho": job.rho}
        takes = session.description.parameters
        settings = [given.get(k) for role in ("instance", "sample") for k in takes.get(role, ())]
        depends_on = [settings, job.n, self.size, job.seed, job.independent_rows]
        key = function, self.outline.calls.get("sample"), stable_hash(depends_on)
        known = _OF_THE_SAMPLER.setdefault(session.workers, {})
        if key not in known or not is_final(known[key]):
            known[key] = session.call(function, job, self.size, *arguments, local=True)
        answer: T = known[key]
        return answer


class Checked(NamedTuple):
    """What one step of a check came to."""

    outcome: Outcome
    findings: Sequence[Finding] = ()


Step = Callable[[Audit], Checked]
"""It catches no failure in order to pass: whatever it raises, the engine counts as not made.
One whose work has no bound raises TimeUp at `end_of_turn`."""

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


def out_of_time(name: str) -> Finding:
    """For a check that `--time` stopped, and that cannot go on from halfway."""
    message = (
        f"The time ran out during the check `{name}`, so it was not made. It starts again on "
        "--resume: give that a longer --time, or none."
    )
    return Finding("guard-failed", "warning", message)


def not_made(why: str, way_on: str, trace: str = "") -> Checked:
    """Two sentences: what stopped the check, and how the user can let it be made."""
    message = f"{why} {way_on}\n{trace}".strip()
    return Checked("not-made", [Finding("guard-failed", "error", message)])
