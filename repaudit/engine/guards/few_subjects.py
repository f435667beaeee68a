"""A table whose rows belong to a few subjects, as after a join, and that was not grouped.

Measurements that always come together give the subjects away. They may also be all the products of
a shop, so the claim stands if it is certified again with other subjects in the two samples.
"""

import itertools
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.retest import in_words, may_certify, retest
from repaudit.engine.pairs.samples import Samples
from repaudit.engine.streams import FIRST, PROBES, ROWS
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.models import plain_rows
from repaudit.record.parts import Finding

if TYPE_CHECKING:
    from pandas import DataFrame

_FEWEST_SUBJECTS, _FEWEST_ROWS_EACH, _MOST_COLUMNS = 20, 3, 12
_TOLD_APART, _MOST_IN_STEP = 0.8, 0.9


def guard(audit: Audit) -> list[Finding]:
    table = audit.session.source.table
    if table is None or table.groups is not None or audit.state.record.resample != "blocks":
        return []
    if not may_certify(audit):
        return []
    names = measured_once_a_subject(table.frame)
    if names is None:
        return []
    subjects = table.frame.groupby(names, dropna=False).ngroup().to_numpy()
    test = retest(audit, partial(_OfOtherSubjects, subjects=subjects))
    holds = test.decision == "certified"
    message = (
        f"`{names[0]}` and `{names[1]}` come in only {subjects.max() + 1:,} combinations, as if "
        "the rows were of that many subjects. When the two samples had none in common, "
        f"{in_words(test)}, which {'bears' if holds else 'does not bear'} out the claim. Name each "
        "row's subject with --group. For just these subjects, group by a column of row numbers."
    )
    is_vouched_for = table._is_numbered and 3 * table.duplicate_rows > table.rows
    return [Finding("duplicate-rows", "warning" if holds or is_vouched_for else "error", message)]


def measured_once_a_subject(frame: "DataFrame") -> list[Any] | None:
    """Two columns of fractions that each nearly fix the other, though not as x fixes log x."""
    levels = {
        name: count
        for name, column in frame.items()
        if column.dtype.kind == "f" and (column % 1 > 0).any()
        if _FEWEST_SUBJECTS <= (count := column.nunique()) <= len(frame) / _FEWEST_ROWS_EACH
    }
    finest = sorted(levels, key=lambda name: -levels[name])[:_MOST_COLUMNS]
    for one, other in itertools.combinations(finest, 2):
        both = frame[[one, other]].dropna().drop_duplicates()
        if _FEWEST_SUBJECTS <= len(both) <= levels[other] / _TOLD_APART:
            if abs(both.corr("spearman").to_numpy()[0, 1]) < _MOST_IN_STEP:
                return [one, other]
    return None


class _OfOtherSubjects(Samples):
    """Each pair splits the subjects into halves, and each of its runs draws rows from one."""

    def __init__(self, subject: Subject, pair: int, side: int, subjects: NDArray[Any]) -> None:
        super().__init__(subject, pair, side)
        self._subjects = subjects

    def _take(self, role: int, size: int, index: int) -> Any:
        subject = self._subject
        rng = subject.streams(ROWS, self._pair).generator()
        is_first = rng.permutation(self._subjects.max() + 1)[self._subjects] % 2 == 0
        pool = np.flatnonzero((is_first == (role == FIRST)) | (role == PROBES))
        rows = subject.streams(role, self._pair).generator().choice(pool, size, size > len(pool))
        return plain_rows.taker(subject.definition, subject.job)(rows)
