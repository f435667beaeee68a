"""Testing a claim again on samples that vary in what the audit's own samples all shared.

Where samples may be more alike than was meant, that matters only if the claim then fails.
"""

from typing import Any

from repaudit.engine.guards import contrasts
from repaudit.engine.guards.contract import Audit
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import MakeSamples, Samples
from repaudit.engine.process import heartbeat
from repaudit.engine.streams import FIRST, PROBES, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.workers.pool import InterpreterKind
from repaudit.stats import SequentialTest

SPOILT = InterpreterKind(single_use=True)
"""For a test that leaves its process unfit for other runs."""

_CERTIFY_ERROR, _REFUTE_ERROR = 0.01, 0.001
_FEWEST_PAIRS = 200


def may_certify(audit: Audit) -> bool:
    state = audit.state
    differing = state.disagreement.total_of_first(state.pairs)
    return state.guards.replay == "passed" and differing < (audit.job.rho or 0) * state.pairs


def refutation(audit: Audit, samples: MakeSamples, **how: Any) -> str | None:
    """How many pairs of such samples differed, in words, if that refutes the claim."""
    test = retest(audit, samples, **how)
    return in_words(test) if test.decision == "refuted" else None


def in_words(test: SequentialTest) -> str:
    return f"{test.total:.0f} of {test.pairs} pairs differed"


def retest(audit: Audit, samples: MakeSamples, **how: Any) -> SequentialTest:
    """`how` is as for a `Call`."""
    arguments = (samples, audit.job.rho, max(_FEWEST_PAIRS, audit.state.pairs))
    test = audit.session.call(_test_claim, audit.job, *arguments, local=audit.serial, **how)
    audit.state.extra_runs += 2 * test.pairs
    return test


def _test_claim(subject: Subject, samples: MakeSamples, rho: float, most: int) -> SequentialTest:
    test = SequentialTest(rho, certify_error=_CERTIFY_ERROR, refute_error=_REFUTE_ERROR)
    try:
        while test.decision is None and (pair := test.pairs) < most:
            one, other = (
                run_once(subject, pair, side, samples(subject, pair, side), replaying=True).outputs
                for side in (FIRST, SECOND)
            )
            test.add([1 - sum(map(subject.agree, one, other)) / len(one)])
    except RunFailure:
        pass  # The code need not accept samples that the audit never draws.
    heartbeat.rest()
    return test


class Resampled(Samples):
    """Both runs of a pair draw their rows from one sample, and so independently given it."""

    def _take(self, role: int, size: int, index: int) -> Any:
        if role == PROBES:
            return super()._take(role, size, index)
        return contrasts.resampled(2 * self._pair + role)(super()._take(SECOND, size, index), size)
