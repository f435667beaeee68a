"""Whether the rows of a table can be taken for independent draws, where no `--group` joins them.

Exact copies are refused before any run. These steps act on the other signs in `tables.copies`.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from repaudit.engine.guards.contract import NOT_APPLICABLE, PASSED, Audit, Checked, judged
from repaudit.engine.guards.second_pairs import second_test
from repaudit.engine.pairs.samples import Samples
from repaudit.engine.streams import FIRST, PROBES, ROWS, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.models import table_samples
from repaudit.record.parts import Finding

_WAYS_ON = (
    "Name each row's subject with --group. If the rows really are independent draws, group by a "
    "column of row numbers."
)


def near_copies(audit: Audit) -> Checked:
    """Rows that are copies up to a little noise spoil the figures, unless in time order."""
    table = audit.session.source.table
    if table is None or table.groups is not None or table.times is not None:
        return NOT_APPLICABLE
    from repaudit.tables.copies import near_twins  # It imports pandas.

    columns = [column for _, column in table.frame.items()]
    if not (twins := near_twins(columns if table.target is None else [*columns, table.target])):
        return PASSED
    seen = (
        f"Most rows of {table.name} have near copies: about {twins:,} that lie far closer than any "
        "other row, as augmented rows do. So every figure would read too low."
    )
    return judged([Finding("duplicate-rows", "error", f"{seen} {_WAYS_ON}")])


def few_subjects(audit: Audit) -> Checked:
    """Rows may belong to a few subjects, as after a join, or those may be all a shop's products.

    So a claim stands if it holds again when the two samples have no subject in common.
    """
    table = audit.session.source.table
    if table is None or table.groups is not None:
        return NOT_APPLICABLE
    from repaudit.tables.copies import measured_once_a_subject  # It imports pandas.

    if (names := measured_once_a_subject(table.frame)) is None:
        return PASSED
    subjects = table.frame.groupby(names, dropna=False).ngroup().to_numpy()
    seen = (
        f"`{names[0]}` and `{names[1]}` come in only {subjects.max() + 1:,} combinations, as if "
        "the rows were of that many subjects."
    )
    # Numbering the repeated rows, in a column that is left out, says that they are separate draws.
    is_vouched_for = table._is_numbered and 3 * table.duplicate_rows > table.rows
    if is_vouched_for or audit.state.record.resample != "blocks" or not audit.claim_stands:
        message = f"{seen} The figures are for those subjects, and not for new ones. {_WAYS_ON}"
        return judged([Finding("duplicate-rows", "warning", message)])
    test = second_test(audit, partial(_OfOtherSubjects, subjects=subjects))
    holds = test.decision == "certified"
    message = (
        f"{seen} When the two samples had none in common, {test}, which "
        f"{'bears' if holds else 'does not bear'} out the claim. {_WAYS_ON}"
    )
    return judged([Finding("duplicate-rows", "warning" if holds else "error", message)])


class _OfOtherSubjects(Samples):
    """Each pair splits the subjects into halves, and each of its runs draws rows from one."""

    def __init__(self, subject: Subject, pair: int, side: int, subjects: NDArray[Any]) -> None:
        super().__init__(subject, pair, side)
        self._subjects = subjects

    def _take(self, role: int, size: int, index: int) -> Any:
        subject, table = self._subject, self._subject.source.table
        assert table is not None
        take = table_samples.takers(subject.source, subject.job, table)
        if role == PROBES:
            return take.probes(self._rows(role, size, table.holdout.rows if table.holdout else 0))
        rows = self._rows(role, size)
        if role == FIRST and subject.job.replaced:
            fresh = round(subject.job.replaced * size)
            rows[fresh:] = self._rows(SECOND, size)[fresh:]
        return take.sample(rows)

    def _rows(self, role: int, size: int, held_out: int = 0) -> NDArray[np.intp]:
        streams = self._subject.streams
        rng = streams(ROWS, self._pair).generator()
        is_first = rng.permutation(self._subjects.max() + 1)[self._subjects] % 2 == 0
        own = np.flatnonzero((is_first == (role == FIRST)) | (role == PROBES))
        pool = np.arange(held_out) if held_out else own
        return streams(role, self._pair).generator().choice(pool, size, size > len(pool))
