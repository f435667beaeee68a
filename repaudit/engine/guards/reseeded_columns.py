"""Whether a claim holds only because `sample` draws some columns from one seed every time.

Such columns may be a fixed design or a forgotten seed. That matters only if the claim fails once
they vary, so they are made to vary in two ways. Each alone could break honest code: another seed
may also move the population's parameters, and resampled rows lose their places.
"""

from typing import Any

from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.retest import Resampled, may_certify, refutation
from repaudit.engine.guards.seed_shift import seeds_shifted
from repaudit.engine.pairs.samples import Samples
from repaudit.engine.streams import PROBES
from repaudit.findings import RESEEDED
from repaudit.record.parts import Finding


def guard(audit: Audit) -> list[Finding]:
    if not (any(RESEEDED in each.message for each in audit.findings) and may_certify(audit)):
        return []
    if not (seen := refutation(audit, _UnderOtherSeeds) and refutation(audit, Resampled)):
        return []
    message = (
        f"The pairs agree because some columns come from {RESEEDED}. Once those varied from sample "
        f"to sample, {seen}. Draw them from `rng` or, if they are meant to be a fixed design, at "
        "the top level."
    )
    return [Finding("repeated-sample", "error", message)]


class _UnderOtherSeeds(Samples):
    def _take(self, role: int, size: int, index: int) -> Any:
        if role == PROBES:
            return super()._take(role, size, index)
        with seeds_shifted(1 + 2 * self._pair + role):
            return super()._take(role, size, index)
