"""The check `dealing`: does the claim still hold when we deal the rows ourselves?

The pairs as drawn stay the measurement. Dealing hides rows that move together, as those of a
series do, so it can only be a second test.
"""

import copy
from functools import partial
from typing import Any

from repaudit.engine.guards.contract import (
    DECLARED,
    NOT_APPLICABLE,
    NOT_NEEDED,
    PASSED,
    Audit,
    Checked,
    judged,
    not_made,
)
from repaudit.engine.guards.sampler import survey
from repaudit.engine.guards.second_pairs import second_pairs
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.samples import Samples, draw_apart, draw_points
from repaudit.engine.scoring.second_test import SecondTest
from repaudit.engine.streams import FIRST, PROBES, ROWS, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.dealing import dealt, holds_only_counts
from repaudit.engine.values.parts import Layout, as_rows, parts_at, with_parts
from repaudit.engine.workers.dispatch import TimeUp
from repaudit.record.parts import found
from repaudit.record.progress import OutputCounts

_TRIAL_DEALS = 4
_MOST_DRAWS = 50
"""For one pair. If a fifth of all pairs of samples can be pooled, one in 70,000 finds none."""
_DECLARE = "If the rows are not meant to be independent, write `independent_rows = False`."


def check(audit: Audit) -> Checked:
    state = audit.state
    if not audit.job.independent_rows:
        return DECLARED
    if audit.session.source.table is not None or not state.record._bounds:
        return NOT_APPLICABLE
    if not audit.claim_stands:
        return NOT_NEEDED
    layout = audit.of_the_sampler(_layout_to_deal)
    if layout is None:
        return NOT_APPLICABLE
    if not layout.is_known:
        why = "The rows could not be dealt, since we could not tell where the sample has them."
        return not_made(why, f"Let `sample` accept n // 2, and return arrays or lists. {_DECLARE}")
    try:
        test = _on_dealt_rows(audit, layout)
    except RunFailure as failure:
        return not_made(f"The rows could not be dealt. {failure.text}", _DECLARE, failure.trace)
    if test.decision != "refuted":
        return PASSED if test.decision else Checked("not-made")  # The verdict says how to go on.
    seen = (
        "A check pooled the rows of two samples and dealt them out again, which changes nothing if "
        f"they are independent. Then {test}, against the claim. So `sample` makes two samples too "
        "alike, as a fixed seed, noise drawn once, drawing without replacement, scaling or strata "
        "can."
    )
    return judged([found("dependent-rows", seen)])


def _layout_to_deal(subject: Subject, n: int) -> Layout | None:
    """None where there are no points to deal, or where we draw them ourselves."""
    if subject.table_rows is not None or subject.interacts or n < 1:
        return None
    layout = survey(subject, n)
    if layout.rows or not layout.is_known:
        return layout
    for trial in range(_TRIAL_DEALS if layout.counts else 0):
        both = draw_apart(subject, n, 2 * trial), draw_apart(subject, n, 2 * trial + 1)
        if holds_only_counts(both, n, layout):
            return layout
    return None


def _on_dealt_rows(audit: Audit, layout: Layout) -> SecondTest:
    """It goes on from a checkpoint. If a run fails, it starts again with ids left in place."""
    state = audit.state
    if state.guards.dealt is None:
        state.progress.dealt_outputs = OutputCounts()
    test = SecondTest(state.record, state.rule, state.guards.dealt, state.progress.dealt_outputs)
    samples = partial(_Dealt, layout=layout, keeping_ids=state.guards.dealt_keeping_ids)
    try:
        for _ in second_pairs(audit, test, samples):
            state.set_guards(dealt=test.stored)
    except TimeUp:
        state.ran_out_of_time = True
    except RunFailure:
        if state.guards.dealt_keeping_ids:
            raise
        state.set_guards(dealt=None, dealt_keeping_ids=True)
        return _on_dealt_rows(audit, layout)
    return test


_for_the_second_run: dict[tuple[int, ...], Any] = {}
"""What the first run of a pair drew for both. An unseeded sampler could not draw it again."""


class _Dealt(Samples):
    def __init__(
        self, subject: Subject, pair: int, side: int, *, layout: Layout, keeping_ids: bool
    ) -> None:
        super().__init__(subject, pair, side)
        self._layout, self._keeping_ids = layout, keeping_ids
        if side == FIRST:
            _for_the_second_run.clear()

    def _take(self, role: int, size: int, index: int) -> Any:
        key = (self._pair, role == PROBES, size, index)
        if self._side == SECOND and key in _for_the_second_run:
            return _for_the_second_run.pop(key)
        if role == PROBES:
            probes = super()._take(role, size, index)
            hands = probes, copy.deepcopy(probes)
        else:
            hands = self._hands(size, index)
            if self._subject.job.replaced:
                hands = (
                    self._partly_replaced(hands[SECOND], hands[FIRST], size, index),
                    hands[SECOND],
                )
        if self._side == FIRST:
            _for_the_second_run[key] = hands[SECOND]
        return hands[self._side]

    def _hands(self, size: int, index: int) -> tuple[Any, Any]:
        """Samples that cannot be pooled are drawn again. As drawn, they would test nothing."""
        subject, layout = self._subject, self._layout
        for attempt in range(_MOST_DRAWS):
            # Runs that choose unequal sizes must not be dealt from overlapping pools.
            first, second, deal = (
                subject.streams(role, self._pair, index).branch(str(size) + " again" * attempt)
                for role in (FIRST, SECOND, ROWS)
            )
            sample = draw_points(subject, size, first)
            # Copies, since a sampler may hand out the same buffer again.
            parts = parts_at(sample, [*layout.rows, *layout.counts])
            sample = with_parts(sample, {at: copy.copy(as_rows(x)) for at, x in parts.items()})
            both = sample, draw_points(subject, size, second)
            hands = dealt(both, size, layout, deal.generator(), keeping_ids=self._keeping_ids)
            if hands or not size:
                return hands or both
        raise RunFailure(
            "guard-failed",
            f"In {_MOST_DRAWS} tries no two samples had the same form. Give every sample the same "
            "columns, as one-hot coding of a fixed list of categories does.",
        )
