"""Churn: on which probe rows, or which labels, two runs differ, and whether that can be told."""

import math

import numpy as np

from repaudit.engine.job import Job
from repaudit.outputs import Captured
from repaudit.outputs.cells import is_numeric
from repaudit.outputs.gaps import changed_cells, looks_like_labels, matching_blocks
from repaudit.outputs.tolerance import beyond

# By default a churn at its limit is this many changed rows. A choice between the cost of probes and
# the noise of that count, which is then about a fifth of it.
_ROWS_AT_THE_LIMIT = 20


def changed_rows(job: Job, a: Captured, b: Captured) -> np.ndarray | None:
    """True for each probe row with any other answer. None if the answers do not line up."""
    if job.compare == "probabilities":
        both = class_probabilities(a, b)
        return None if both is None else np.asarray(beyond(*both, job.tolerance).any(axis=0))
    changed = changed_cells(a, b, job.tolerance)
    if changed is None:
        return None
    by_row = job.compare == "predictions"
    return np.asarray(changed.reshape(len(changed) if by_row else changed.size, -1).any(axis=1))


def class_probabilities(a: Captured, b: Captured) -> tuple[np.ndarray, np.ndarray] | None:
    """Each run's probabilities, by class and row. A class that a run never saw has none."""
    first, second = ({name: column.data.cells for name, column in x.data} for x in (a, b))
    rows, *others = {len(column) for column in (*first.values(), *second.values())}
    if others:
        return None
    x, y = ([run.get(name, np.zeros(rows)) for name in first | second] for run in (first, second))
    return np.array(x), np.array(y)


def probes_for(churn: float, rows_at_the_limit: int = _ROWS_AT_THE_LIMIT) -> int:
    """So many probe rows that a share `churn` of them is that many rows."""
    return math.ceil(round(rows_at_the_limit / churn, 6))


def holds_labels(output: Captured) -> bool:
    """Whether it is a list or array of text, truth values or whole numbers."""
    blocks = matching_blocks(output, output)
    if blocks is None or not is_numeric(cells := blocks[0].cells):
        return blocks is not None and looks_like_labels(output)
    values = np.asarray(cells)
    return bool(np.all(values == np.round(values)))
