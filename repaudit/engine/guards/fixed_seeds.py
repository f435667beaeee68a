"""Whether a claim holds only because `sample` makes some draws from one seed every time.

Such draws may be parameters, a fixed design or a forgotten seed. That matters only if the claim
fails once they vary, so they are made to vary in two ways. Each alone could break honest code:
another seed also moves the population's parameters, and resampled rows lose their places. A
graph or a summary has no rows to resample. There, the draws are data if a larger n takes more.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from repaudit.engine.guards import contrasts
from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.retest import Resampled, may_certify, refutation
from repaudit.engine.guards.seed_shift import Seeding, seeds_shifted
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.samples import Samples, draw_apart, try_size
from repaudit.engine.streams import PROBES
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.rows import fingerprint, longest, parts_of
from repaudit.findings import RESEEDED
from repaudit.record.parts import Finding

_DRAWS, _SHIFTS = 3, 2


class _Fixed(NamedTuple):
    where: str
    has_rows: bool
    grows_with_n: bool


def guard(audit: Audit) -> list[Finding]:
    if not may_certify(audit):
        return []
    size = audit.first_pair.largest_draw or audit.job.n
    fixed = audit.session.call(_fixed_seeds, audit.job, size, local=True)
    if fixed is None or not (seen := refutation(audit, _UnderOtherSeeds)):
        return []
    cause = f"Some draws come from {RESEEDED}{fixed.where}."
    if not (refutation(audit, Resampled) if fixed.has_rows else fixed.grows_with_n):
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


def _fixed_seeds(subject: Subject, size: int) -> _Fixed | None:
    """About the seeds that every sample has, if it depends on them."""
    if subject.sample is None or subject.interacts:
        return None
    fixed: dict[str, Seeding] = {}
    try:
        for index in range(_DRAWS):
            with seeds_shifted(0) as seen:
                sample = draw_apart(subject, size, index)
            fixed = {seed: each for seed, each in seen.items() if seed in fixed or not index}
            if not fixed:
                return None
        usual, ends = fingerprint(sample), _ends(seen, fixed)
        has_rows = 4 * longest(parts_of(sample, size)) >= size
        has_rows = has_rows and fingerprint(contrasts.resampled(0)(sample, size)) != usual
        for shift in range(_SHIFTS):
            with seeds_shifted(shift + 1, only=fixed):
                if fingerprint(draw_apart(subject, size, index)) != usual:
                    break
        else:
            return None
    except RunFailure:
        return None  # The code need not work with other seeds.
    with seeds_shifted(0) as seen:
        grows = not has_rows and try_size(subject, 2 * size) is not None
    lines = dict.fromkeys(line for each in fixed.values() for line in each.lines)
    where = "".join(f", at {line}" for line in list(lines)[:2])
    return _Fixed(where, has_rows, grows and _ends(seen, fixed) != ends)


def _ends(seen: dict[str, Seeding], fixed: Iterable[str]) -> bytes | None:
    """Equal if as many generators were seeded, and the fixed ones got as far."""
    return fingerprint([len(seen), *(seen[seed].state() for seed in fixed if seed in seen)])


class _UnderOtherSeeds(Samples):
    def _take(self, role: int, size: int, index: int) -> Any:
        if role == PROBES:
            return super()._take(role, size, index)
        with seeds_shifted(1 + 2 * self._pair + role):
            return super()._take(role, size, index)
