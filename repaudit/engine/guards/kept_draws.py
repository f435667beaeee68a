"""A sampler with state or files of its own, which may keep a part of its first sample for good.

The claim is tested again with each sample drawn by a process that has drawn none. A generator at
the top level then repeats itself, so that the pairs agree and nothing is said.
"""

from typing import Any

from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.fresh_runs import fork_time_limit
from repaudit.engine.guards.retest import may_certify, refutation
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.samples import Samples, files_of_a_draw
from repaudit.engine.process import mirror
from repaudit.engine.process.file_watch import CLOCK_SLACK
from repaudit.engine.process.forking import fork_is_safe, forked
from repaudit.engine.streams import FIRST, PROBES
from repaudit.engine.workers.pool import InterpreterKind
from repaudit.errors import RepauditError
from repaudit.record.parts import Finding


def guard(audit: Audit) -> list[Finding]:
    if not may_certify(audit):
        return []
    use, since = audit.state.file_use, audit.session.loaded_at - CLOCK_SLACK
    if audit.mode.keep_in is None:
        size = audit.first_pair.largest_draw or audit.job.n
        read = use.prepared and audit.session.call(files_of_a_draw, audit.job, size, local=True)
        if not use.prepared & read:
            return []
    view = mirror.View(since, originals=use.originals, keeps_folders=True)
    kind = InterpreterKind(single_use=True, view=view)
    limit = fork_time_limit(audit.state.run_seconds)
    try:
        seen = refutation(audit, _EachTheFirst, kind=kind, limit=limit)
    except (RunFailure, RepauditError):
        return []  # Some libraries fail in a fork or a mirror.
    if not seen:
        return []
    message = (
        "`sample` keeps something from one call to the next, and that makes samples alike. When "
        f"each was the first of its process, {seen}. Draw all of a sample in every call or, if a "
        "part is meant to be fixed, draw that at the top level."
    )
    return [Finding("repeated-sample", "error", message)]


class _EachTheFirst(Samples):
    _probes: Any = None

    def _take(self, role: int, size: int, index: int) -> Any:
        take = super()._take
        if not fork_is_safe() or self._subject.interacts:
            raise RunFailure("guard-failed", "This sample cannot be drawn in a fork.")
        mirror.entered().clear()
        if role != PROBES:
            return forked(lambda: take(role, size, index))
        if self._side == FIRST:  # An unseeded sampler would not give the second run the same.
            _EachTheFirst._probes = forked(lambda: take(role, size, index))
        return self._probes
