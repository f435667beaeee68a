"""What changed between the two outputs of one pair."""

from collections import Counter

import numpy as np

from repaudit.engine.privacy import encodable
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.models.churn import changed_rows
from repaudit.outputs import Captured
from repaudit.outputs.cells import cell
from repaudit.outputs.describe import describe
from repaudit.outputs.gaps import matching_blocks
from repaudit.record.changes import ChangeLog

# A choice for privacy: with more labels than this, one of them might identify a single row.
_MOST_CLASSES = 30


def changes_of(
    subject: Subject, pair: int, one: Captured, other: Captured, margins: np.ndarray | None
) -> ChangeLog | None:
    job = subject.job
    if job.compare == "support":
        chosen = Counter(_name(member) for output in (one, other) for member in output.data)
        return ChangeLog(selections=2, chosen=dict(chosen))
    if not job.flips_rows or (changed := changed_rows(job, one, other)) is None:
        return None
    log = ChangeLog()
    if subject.probe_rows is not None and len(rows := subject.probe_rows(pair)) == len(changed):
        log.probed, log.flipped = (each.astype("<u4").tobytes() for each in (rows, rows[changed]))
    if job.compare == "predictions" and job.answers == "labels" and changed.any():
        log.swaps = _swaps(one, other, changed)
        if margins is not None and margins.shape == changed.shape:
            as_near = np.searchsorted(np.sort(margins), margins[changed], "right")
            log.nearness = dict(Counter((-(-100 * as_near // len(margins))).tolist()))
    return log if log != ChangeLog() else None


def may_name_classes(classes: int, rows: int) -> bool:
    return classes <= min(_MOST_CLASSES, rows / 2)


def _swaps(one: Captured, other: Captured, changed: np.ndarray) -> dict[str, dict[str, int]]:
    blocks = matching_blocks(one, other)
    if blocks is None or len(blocks[0].cells) != len(changed):
        return {}
    first, second = (block.cells for block in blocks)
    if not may_name_classes(len(set(first)), len(changed)):
        return {}
    rows = np.flatnonzero(changed).tolist()
    labels = [(first[row], second[row]) for row in rows]
    example, swaps = dict(zip(labels, rows, strict=True)), dict[str, dict[str, int]]()
    for both, times in Counter(labels).items():
        low, high = sorted(_name(cell(cells, example[both])) for cells in (first, second))
        swaps.setdefault(low, {})[high] = swaps.get(low, {}).get(high, 0) + times
    return swaps


def _name(value: Captured) -> str:
    return encodable(value.data if value.kind == "text" else describe(value, whole=True))
