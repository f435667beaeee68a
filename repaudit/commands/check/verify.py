"""Verifying a record of `repaudit check`."""

from dataclasses import replace

from repaudit.commands.check.run import check_in
from repaudit.record.parts import usual_budget
from repaudit.record.result import Result
from repaudit.record.typed import as_audit
from repaudit.review.consistency import audit_problems
from repaudit.review.reproduce import note_limits_of_fresh, reopened, replay_audit, request_of
from repaudit.review.rerun import Rerun, require_same_code

problems = audit_problems


def replay(record: Result, rerun: Rerun) -> None:
    record = as_audit(record)
    with reopened(record, rerun) as study:
        replay_audit(study, record, rerun)


def fresh(record: Result, rerun: Rerun, seed: str) -> Result:
    record = as_audit(record)
    with reopened(record, rerun) as study:
        request = request_of(study, record, rerun)
        request = replace(request, seed=seed, replay=True)
        if request.max_pairs is not None and record._bounds:
            # Use at least the usual budget: the author may have cut it to suit their own seed.
            usual = usual_budget(record._bounds)
            request = replace(request, max_pairs=max(request.max_pairs, usual))
        result = check_in(replace(study, request=request))
    require_same_code(rerun, record, as_audit(result))
    note_limits_of_fresh(record, rerun)
    return result
