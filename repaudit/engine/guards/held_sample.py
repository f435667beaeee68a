"""An algorithm that holds a sample from the top level, and may read it in place of its own.

A sampler's fixed design is the sampler's too, and the order of probe points shows in the output.
What is neither, and looks like a sample of n rows, is replaced with each run's own.
"""

from typing import Any

import numpy as np

from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.retest import SPOILT, may_certify, refutation
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import Samples, draw_apart
from repaudit.engine.process import heartbeat
from repaudit.engine.streams import PROBES, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.columns import columns_of
from repaudit.engine.values.design import is_sorted
from repaudit.engine.values.held_tables import held_by_the_algorithm, held_rows, overwrite
from repaudit.engine.values.rows import parts_of
from repaudit.record.parts import Finding

_FEWEST_ROWS, _RUNS = 20, 8
_WIDEST_GAP = 4
"""In units of 1 / sqrt(n). Two samples of one distribution exceed it with a chance below 1e-6."""


def guard(audit: Audit) -> list[Finding]:
    if audit.mode.keep_in or not may_certify(audit):
        return []
    if not audit.session.call(_holds_a_sample, audit.job, local=True):
        return []
    audit.state.extra_runs += 2 * _RUNS
    if audit.session.call(_order_matters, audit.job, kind=SPOILT, local=True):
        return []
    if not (seen := refutation(audit, _AlsoHeld, kind=SPOILT)):
        return []
    message = (
        "The algorithm reads data from the top level that looks like a sample, and both runs of a "
        f"pair share it. With each run's own sample in its place, {seen}. Read only the argument. "
        "If that data is meant to be fixed, compute what you need from it at the top level."
    )
    return [Finding("repeated-sample", "error", message)]


def _holds_a_sample(subject: Subject) -> bool:
    return bool(_held_parts(subject))


def _held_parts(subject: Subject) -> list[tuple[Any, int]]:
    """Each with the place of the part of a sample that it looks like."""
    names, n = subject.definition.names, subject.job.n
    if subject.sample is None or subject.interacts or subject.chooses_size or n < _FEWEST_ROWS:
        return []
    if not (held := held_by_the_algorithm(names, n)):
        return []
    of_the_sampler = set(map(id, held_rows([names["sample"]], n)))
    parts = parts_of(draw_apart(subject, n, 0), n)
    return [
        (each, places[0])
        for each in held
        if id(each) not in of_the_sampler
        if (places := [k for k, part in enumerate(parts) if _looks_like(each, part, n)])
    ]


def _looks_like(held: Any, part: Any, n: int) -> bool:
    if type(held) is not type(part) or held.shape != part.shape:
        return False
    ours, theirs = columns_of([held], n), columns_of([part], n)
    if ours.keys() != theirs.keys() or all(is_sorted(each.sortable) for each in ours.values()):
        return False
    for name, column in ours.items():
        if column.numbers is not None and theirs[name].numbers is not None:
            one, other = np.sort(column.sortable), np.sort(theirs[name].sortable)
            gaps = one.searchsorted(one, "right") - other.searchsorted(one, "right")
            if np.abs(gaps).max() > _WIDEST_GAP * n**0.5:
                return False
    return True


def _order_matters(subject: Subject) -> bool:
    """In most runs, as sums in another order may move a few. This spoils the process."""

    def outputs() -> list[Any]:
        return [run_once(subject, k, SECOND, replaying=True).outputs[0] for k in range(_RUNS)]

    usual, order = outputs(), np.random.default_rng(0).permutation(subject.job.n)
    for held, _ in _held_parts(subject):
        overwrite(held, held.take(order, axis=0))
    try:
        return 2 * sum(map(subject.agree, usual, outputs())) < _RUNS
    except RunFailure:
        return True
    finally:
        heartbeat.rest()


class _AlsoHeld(Samples):
    _held: list[tuple[Any, int]] | None = None

    def __init__(self, subject: Subject, pair: int, side: int) -> None:
        super().__init__(subject, pair, side)
        if self._held is None:
            _AlsoHeld._held = _held_parts(subject)

    def _take(self, role: int, size: int, index: int) -> Any:
        sample = super()._take(role, size, index)
        if role != PROBES:
            for held, place in self._held or ():
                overwrite(held, parts_of(sample, size)[place])
        return sample
