"""An output that is a printed array, or a hash of one, with the middle left out as `...`."""

import sys

import numpy as np

from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.retest import SPOILT, may_certify, refutation
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import MakeSamples, Samples
from repaudit.engine.process import heartbeat
from repaudit.engine.streams import SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.record.parts import Finding
from repaudit.record.progress import Sign

_RUNS = 2


def guard(audit: Audit) -> list[Finding]:
    if not audit.state.count_with(Sign.PRINTED):
        return []
    if not may_certify(audit):
        return []
    audit.state.extra_runs += 2 * _RUNS
    if not audit.session.call(_printing_matters, audit.job, kind=SPOILT, local=True):
        return []
    if not (seen := refutation(audit, _printing_in_full, kind=SPOILT)):
        return []
    message = (
        "The output holds text, and long arrays and tables are printed with `...` for their "
        f"middle. With them printed in full, {seen}. Return the values themselves."
    )
    return [Finding("uncomparable-output", "error", message)]


def _printing_matters(subject: Subject) -> bool:
    def digests(samples: MakeSamples) -> list[bytes]:
        return [
            run_once(subject, k, SECOND, samples(subject, k, SECOND), replaying=True).digest
            for k in range(_RUNS)
        ]

    try:
        return digests(Samples) != digests(_printing_in_full)
    except RunFailure:
        return False  # The code need not work under options that it never set.
    finally:
        heartbeat.rest()


def _printing_in_full(subject: Subject, pair: int, side: int) -> Samples:
    """This spoils the process."""
    np.set_printoptions(threshold=sys.maxsize)
    if pandas := sys.modules.get("pandas"):
        for limit in ("max_rows", "max_columns", "max_seq_items", "max_colwidth"):
            pandas.set_option(f"display.{limit}", None)
    if polars := sys.modules.get("polars"):
        polars.Config.set_tbl_rows(-1).set_tbl_cols(-1)
    if torch := sys.modules.get("torch"):
        torch.set_printoptions(threshold=sys.maxsize)
    return Samples(subject, pair, side)
