"""A step of the replay: does the instance reach the algorithm through the sample alone?

A global, a closure or an attribute that `instance` or `sample` sets holds the latest draw. So we
draw for another pair between a run's sample and its algorithm, and the output must stay the same.
"""

import copy
import time
from pathlib import Path
from typing import Any

from repaudit.engine.guards.contract import (
    NOT_APPLICABLE,
    NOT_NEEDED,
    PASSED,
    Audit,
    Checked,
    judged,
)
from repaudit.engine.guards.second_pairs import refused
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import Samples, draw_points, samples_to_replay
from repaudit.engine.streams import PROBES, SAMPLER_CHECK, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.workers.dispatch import TimeUp
from repaudit.record.parts import found


def check(audit: Audit) -> Checked:
    state = audit.state
    if "instance" not in audit.session.description.used or state.guards.replay != "passed":
        return NOT_APPLICABLE
    if state.record._bounds and not audit.claim_stands:
        return NOT_NEEDED
    expected, end = state.digests_to_replay(), audit.end_of_turn()

    def output(pair: int, other: int, *, copied: bool) -> bytes:
        if time.monotonic() > end:
            raise TimeUp
        state.extra_runs += 1
        audit.tick()
        arguments = (pair, other, copied, audit.mode.keep_in)
        return audit.session.call(_run, audit.job, *arguments, local=audit.serial)

    def stays(pair: int, digest: bytes, *, copied: bool) -> bool:
        try:
            return output(pair, pair + 1, copied=copied).startswith(digest)
        except RunFailure:  # As when the other instance has another size.
            return False

    for pair in sorted(expected.keys() & state.progress.replayed.keys()):
        if stays(pair, expected[pair], copied=False):
            continue
        # A sampler may reuse its buffer. A copy is safe from that, but may round sums otherwise.
        try:
            ordinary = output(pair, pair, copied=True)
        except RunFailure as failure:
            raise refused(failure) from None
        if not stays(pair, ordinary, copied=True):
            seen = (
                f"A run of pair {pair:,} came out otherwise, on the same sample and the same seed, "
                "once another instance had been drawn."
            )
            return judged([found("leaked-instance", seen)])
    return PASSED


def _run(subject: Subject, pair: int, other: int, copied: bool, kept_in: Path | None) -> bytes:
    """A pair's second run, with a draw for the pair `other` after each of its own."""
    ordinary = samples_to_replay(subject, pair, kept_in)

    class Interrupted(Samples):
        def _take(self, role: int, size: int, index: int) -> Any:
            points = ordinary._take(role, size, index)
            if role != PROBES:
                points = copy.deepcopy(points) if copied else points
                draw_points(subject, size, subject.streams(SAMPLER_CHECK, other, index))
            return points

    samples = Interrupted(subject, pair, SECOND)
    return run_once(subject, pair, SECOND, samples, replaying=True).digest
