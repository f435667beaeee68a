"""A step of the replay, for a sampler with randomness or state of its own.

Such a sampler cannot be replayed, and may keep a draw from its first call for good. So the claim
is tested again with each run in a process that has drawn nothing.
"""

import time
from typing import Any

from repaudit.engine.guards.contract import (
    NOT_APPLICABLE,
    NOT_NEEDED,
    PASSED,
    Audit,
    Checked,
    judged,
    not_made,
)
from repaudit.engine.guards.second_pairs import PAIRS_FROM
from repaudit.engine.pairs.pair import Batch, score
from repaudit.engine.pairs.run import Run, for_side, run_once
from repaudit.engine.pairs.samples import Samples
from repaudit.engine.scoring.second_test import SecondTest
from repaudit.engine.streams import FIRST, PROBES, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.description import get_ready
from repaudit.engine.workers.dispatch import TimeUp
from repaudit.engine.workers.fresh_runs import afresh
from repaudit.engine.workers.pool import REPLAY, InterpreterKind
from repaudit.record.parts import Finding
from repaudit.record.progress import PairOutcome

_FROM_RNG = "Draw all of a sample in every call, from the `rng` that `sample` is given."


def check(audit: Audit) -> Checked:
    state, session = audit.state, audit.session
    if audit.mode.keep_in is None or state.guards.replay != "passed":
        return NOT_APPLICABLE
    if not audit.claim_stands:
        return NOT_NEEDED if state.record._bounds else NOT_APPLICABLE
    test, in_forks = SecondTest(state.record, state.rule), _forks_will_do(audit)
    how = {"kind": REPLAY if in_forks else InterpreterKind(single_use=True), "local": True}
    end = audit.end_of_turn()
    while not test.is_over:
        if time.monotonic() > end:
            raise TimeUp
        pair = PAIRS_FROM + test.pairs
        first = session.call(_first_run, audit.job, pair, in_forks, **how)
        test.add(session.call(_second_run, audit.job, pair, in_forks, *first, **how))
        state.extra_runs += 2
        audit.tick()
    seen = f"When each sample was the first that its process drew, {test}."
    if test.decision is None:
        return not_made(f"{seen} That does not bear out the claim.", _FROM_RNG)
    if test.decision == "certified":
        return PASSED
    message = f"`sample` keeps something between calls that makes samples alike. {seen} {_FROM_RNG}"
    return judged([Finding("repeated-sample", "error", message)])


def _forks_will_do(audit: Audit) -> bool:
    """Forks are many times quicker than new interpreters, but share what a load has drawn."""
    session, one = audit.session, audit.session.description
    other = session.second_load().result()
    return (
        (one.loaded, one.drawn_at_load) == (other.loaded, other.drawn_at_load)
        and session.forks_work
        and session.workers.room_on_gpu is None
        and session.call(get_ready, audit.job, audit.state.imports, kind=REPLAY, local=True)
    )


def _first_run(subject: Subject, pair: int, in_a_fork: bool) -> tuple[Run, Any]:
    samples = Samples(subject := for_side(subject, FIRST), pair, FIRST)
    return afresh(lambda: (run_once(subject, pair, FIRST, samples), samples.asked), in_a_fork)


def _second_run(
    subject: Subject, pair: int, in_a_fork: bool, first: Run, probes: Any
) -> PairOutcome:
    class WithTheSameProbes(Samples):
        def _take(self, role: int, size: int, index: int) -> Any:
            drawn = super()._take(role, size, index)  # It keeps both runs' generators in step.
            return probes if role == PROBES else drawn

    samples = WithTheSameProbes(subject, pair, SECOND)
    second = afresh(lambda: run_once(subject, pair, SECOND, samples), in_a_fork)
    return score(subject, pair, first, second, Batch(pair))
