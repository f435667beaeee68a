"""Whether a claim holds only because `sample` makes some draws from one seed every time.

Such draws may be parameters, a fixed design or a forgotten seed. That matters only if the claim
fails once they vary, so they are made to vary in two ways. Each alone could break honest code:
another seed also moves the population's parameters, and resampled rows lose their places.
"""

from typing import Any

from repaudit import editions
from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.retest import Resampled, may_certify, refutation
from repaudit.engine.guards.seed_shift import seeds_shifted
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.samples import Samples, draw_apart
from repaudit.engine.streams import PROBES
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.rows import fingerprint
from repaudit.findings import RESEEDED
from repaudit.record.parts import Finding

_DRAWS, _SHIFTS = 3, 2


def guard(audit: Audit) -> list[Finding]:
    if audit.job.edition == editions.FIRST or not may_certify(audit):
        return []
    size = audit.first_pair.largest_draw or audit.job.n
    where = audit.session.call(_where_seeds_are_fixed, audit.job, size, local=True)
    if where is None or not (seen := refutation(audit, _UnderOtherSeeds)):
        return []
    cause = f"The pairs agree because some draws come from {RESEEDED}{where}."
    if not refutation(audit, Resampled):
        message = (
            f"{cause} That is right if they define the distribution. With other seeds in each "
            f"sample, {seen}."
        )
        return [Finding("repeated-sample", "note", message)]
    message = (
        f"{cause} Once those varied from sample to sample, {seen}. Draw them from `rng` or, if "
        "they are meant to be fixed, at the top level."
    )
    return [Finding("repeated-sample", "error", message)]


def _where_seeds_are_fixed(subject: Subject, size: int) -> str | None:
    """The user's lines that give a seed which every sample has, and depends on."""
    if subject.sample is None or subject.interacts:
        return None
    fixed: dict[str, list[str]] = {}
    try:
        for index in range(_DRAWS):
            with seeds_shifted(0) as seen:
                sample = draw_apart(subject, size, index)
            fixed = {seed: lines for seed, lines in seen.items() if seed in fixed or not index}
            if not fixed:
                return None
        usual = fingerprint(sample)
        for shift in range(_SHIFTS):
            with seeds_shifted(shift + 1, only=fixed):
                if fingerprint(draw_apart(subject, size, index)) != usual:
                    lines = dict.fromkeys(line for each in fixed.values() for line in each)
                    return "".join(f", at {line}" for line in list(lines)[:2])
    except RunFailure:
        pass  # The code need not work with other seeds.
    return None


class _UnderOtherSeeds(Samples):
    def _take(self, role: int, size: int, index: int) -> Any:
        if role == PROBES:
            return super()._take(role, size, index)
        with seeds_shifted(1 + 2 * self._pair + role):
            return super()._take(role, size, index)
