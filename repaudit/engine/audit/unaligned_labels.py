"""Whether a vector of cluster labels is for the sample's own rows.

Two samples hold different rows, so such vectors differ however stable the rule is.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.process import heartbeat
from repaudit.engine.streams import FIRST
from repaudit.engine.subject.contract import Subject
from repaudit.record.parts import Finding, found

_SEEN = (
    "The output has one label for each row of its sample. Unless a row stands for the same thing "
    "in every sample, as a graph's node may, their labels are not comparable."
)
_ERROR, _WARNING = found("unaligned-labels", _SEEN), found("unaligned-labels", _SEEN, "warning")


def findings(subject: Subject, labels: Any, sample: Any) -> tuple[Finding, ...]:
    """An error if the labels follow the rows, and a warning if they may be for a graph's nodes.

    There may be as many fixed points as rows by chance. One more run, less a row, tells.
    """
    shape = _shape(sample)
    if np.shape(labels) not in (shape[:1], (subject.job.n,)):
        return ()
    if shape == np.shape(labels) * 2 or not subject.job.independent_rows:
        return (_WARNING,)  # A square matrix is taken for a graph.
    shapes: list[tuple[int, ...]] = []
    shortened = replace(
        subject,
        fit=lambda data, r: subject.fit(_less_a_row(data), r),
        view=lambda output, _: shapes.append(np.shape(output)),
        loss=None,
        held_out=None,
    )
    with suppress(RunFailure):
        run_once(shortened, 0, FIRST)
    heartbeat.rest()
    if not shapes:
        return (_WARNING,)
    return () if shapes[0] == np.shape(labels) else (_ERROR,)


def _shape(sample: Any) -> tuple[int, ...]:
    """That of its features, or of its first column."""
    if isinstance(sample, tuple | Mapping) and sample:
        return _shape(next(iter(sample.values() if isinstance(sample, Mapping) else sample)))
    return (len(sample),) if isinstance(sample, list) else tuple(getattr(sample, "shape", ()))


def _less_a_row(sample: Any) -> Any:
    if isinstance(sample, Mapping):
        return {name: _less_a_row(part) for name, part in sample.items()}
    return tuple(map(_less_a_row, sample)) if isinstance(sample, tuple) else sample[:-1]
