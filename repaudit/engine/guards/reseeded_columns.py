"""Whether a claim holds only because `sample` draws some columns from one seed every time.

Such columns may be a fixed design or a forgotten seed. That matters only if the claim fails once
they vary, so they are made to vary in two ways. Each alone could break honest code: another seed
may also move the population's parameters, and resampled rows lose their order.
"""

from typing import Any

from repaudit.engine.guards import contrasts
from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.seed_shift import seeds_shifted
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import Samples
from repaudit.engine.process import heartbeat
from repaudit.engine.streams import FIRST, PROBES, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.findings import RESEEDED
from repaudit.record.parts import Finding
from repaudit.stats import SequentialTest

_CERTIFY_ERROR, _REFUTE_ERROR = 0.01, 0.001
_FEWEST_PAIRS = 200


def guard(audit: Audit) -> list[Finding]:
    state, rho = audit.state, audit.job.rho
    is_suspect = any(RESEEDED in each.message for each in audit.findings)
    if not (is_suspect and rho and state.guards.replay == "passed"):
        return []
    if state.disagreement.total_of_first(state.pairs) >= rho * state.pairs:
        return []
    for samples in (_UnderOtherSeeds, _Resampled):
        arguments = (samples, rho, max(_FEWEST_PAIRS, state.pairs))
        test = audit.session.call(_test_claim, audit.job, *arguments, local=audit.serial)
        state.extra_runs += 2 * test.pairs
        if test.decision != "refuted":
            return []
    message = (
        f"The pairs agree because some columns come from {RESEEDED}. Once those varied from sample "
        f"to sample, {test.total:.0f} of {test.pairs} pairs differed. Draw them from `rng` or, if "
        "they are meant to be a fixed design, at the top level."
    )
    return [Finding("repeated-sample", "error", message)]


def _test_claim(subject: Subject, samples: type[Samples], rho: float, most: int) -> SequentialTest:
    test = SequentialTest(rho, certify_error=_CERTIFY_ERROR, refute_error=_REFUTE_ERROR)
    try:
        while test.decision is None and (pair := test.pairs) < most:
            one, other = (
                run_once(subject, pair, side, samples(subject, pair, side), replaying=True).outputs
                for side in (FIRST, SECOND)
            )
            test.add([1 - sum(map(subject.agree, one, other)) / len(one)])
    except RunFailure:
        pass  # The code need not accept samples that its sampler never draws.
    heartbeat.rest()
    return test


class _UnderOtherSeeds(Samples):
    def _take(self, role: int, size: int, index: int) -> Any:
        if role == PROBES:
            return super()._take(role, size, index)
        with seeds_shifted(1 + 2 * self._pair + role):
            return super()._take(role, size, index)


class _Resampled(Samples):
    """Both runs of a pair draw their rows from one sample, and so independently given it."""

    def _take(self, role: int, size: int, index: int) -> Any:
        if role == PROBES:
            return super()._take(role, size, index)
        return contrasts.resampled(2 * self._pair + role)(super()._take(SECOND, size, index), size)
