"""Verifying a record of `repaudit check`."""

import math
from collections.abc import Iterator
from dataclasses import replace

from repaudit.certificate.audit import audit_problems
from repaudit.certificate.rerun import Rerun, require_same_files_used
from repaudit.certificate.rerunning import claim_of, note_limits_of_fresh, reopened, replay_audit
from repaudit.engine.audit import run_audit
from repaudit.engine.plan import BUDGET_TIMES_RHO
from repaudit.record.result import Result

_OF_OTHER_KINDS = (
    *("audits", "search", "points", "exponent", "n_needed", "sweep"),
    *("loss_unrounded", "calibration", "statements", "suite"),
)


def problems(record: Result) -> Iterator[str]:
    yield from audit_problems(record)
    for name in _OF_OTHER_KINDS:
        if getattr(record, name) not in (None, []):
            yield f"`{name}` has no place in a record of `check`."


def replay(record: Result, rerun: Rerun) -> None:
    with reopened(record, rerun) as study:
        replay_audit(study, record, rerun)


def fresh(record: Result, rerun: Rerun, seed: str) -> Result:
    assert record.audited and record.provenance
    with reopened(record, rerun) as study:
        claim = replace(claim_of(study, record, rerun), seed=seed, replay=True)
        if claim.max_pairs is not None and record.rho is not None:
            # A budget may have been cut to fit the author's seed.
            usual = math.ceil(round(BUDGET_TIMES_RHO / record.rho, 6))
            claim = replace(claim, max_pairs=max(claim.max_pairs, usual))
        journal = study.journal
        result = run_audit(study.session, claim, checkpoint=journal.checkpoint, show=study.show)
        journal.save(result)
    assert result.provenance is not None
    require_same_files_used(rerun, record.provenance, result.provenance, record.audited.file)
    note_limits_of_fresh(record, rerun)
    return result
