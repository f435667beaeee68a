"""Whether a claim holds only because a world has some of its luck from a fixed seed.

Its generators are reseeded once it is built, so what it drew until then, such as the means of its
arms, stays as it was.
"""

import itertools
from typing import Any

from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.retest import may_certify, refutation
from repaudit.engine.pairs.samples import Samples
from repaudit.engine.values.walk import Walk
from repaudit.engine.worlds.generators import is_generator, reseed
from repaudit.findings import FIXED_LUCK
from repaudit.record.parts import Finding, found

_MOST_OBJECTS = 10_000


def guard(audit: Audit) -> list[Finding]:
    if not (any(FIXED_LUCK in each.message for each in audit.findings) and may_certify(audit)):
        return []
    if not (seen := refutation(audit, _WithFreshLuck)):
        return []
    message = (
        "The pairs agree because the world draws from a fixed seed as it is used. Once each run "
        f"had other draws, {seen}. Make any draws that are meant to be fixed at the top level."
    )
    return [found("shared-luck", message)]


class _WithFreshLuck(Samples):
    def _take(self, role: int, size: int, index: int) -> Any:
        world = super()._take(role, size, index)
        luck = self._subject.streams(role, self._pair, index)
        parts = itertools.islice(Walk().reachable([world]), _MOST_OBJECTS)
        for place, generator in enumerate(list(filter(is_generator, parts))):
            reseed(generator, luck.branch(str(place)).integer())
        return world
