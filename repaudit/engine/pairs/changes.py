"""Describing the two outputs of a pair: what they are, what changed, and where they part."""

import functools
import math
from collections import Counter

import numpy as np

from repaudit.engine.privacy import encodable, shortened, shown
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.models.churn import changed_rows
from repaudit.outputs import Captured, difference
from repaudit.outputs.cells import cell
from repaudit.outputs.compare import matching_parts
from repaudit.outputs.describe import describe
from repaudit.outputs.gaps import matching_blocks
from repaudit.outputs.tolerance import Tolerance
from repaudit.record.changes import ChangeLog

Cells = np.ndarray | tuple[Captured, ...]

# A choice for privacy: with more labels than this, one of them might identify a single row.
_MOST_CLASSES = 30
_MOST_ITEMS = 10  # A choice: more would not fit on a line.
_SHORTEST_SEQUENCE = 8  # A choice that affects only the report: fewer values are likely separate.
_shown = functools.lru_cache(maxsize=256)(shown)  # Each call searches the environment for secrets.


def name_of(value: Captured) -> str | None:
    """An output in a few characters. None unless it is plain, or a short list or set of those."""
    if value.kind == "text":
        return _shown(value.data)
    if value.kind in ("number", "bool", "missing", "atom"):
        return describe(value)
    if value.kind == "set" and len(value.data) <= _MOST_ITEMS:
        members, form = value.data, "{{{}}}"
    elif value.kind == "block" and (size := math.prod(value.data.shape)) <= _MOST_ITEMS:
        members, form = [cell(value.data.cells, k) for k in range(size)], "[{}]"
    else:
        return None
    names = list(filter(None, map(name_of, members)))
    if value.kind == "set":
        names.sort(key=lambda name: (len(name), name))
    return shortened(form.format(", ".join(names))) if len(names) == len(members) else None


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


def parting(a: Captured, b: Captured, tolerance: Tolerance) -> int | None:
    """The first position that differs, from 0, in the outputs or in a sequence that they hold."""
    if a.kind == b.kind == "block" and len(a.data.shape) == len(b.data.shape) == 1:
        if max(a.data.shape + b.data.shape) >= _SHORTEST_SEQUENCE:
            return _first_unequal(a.data.cells, b.data.cells, tolerance)
    elif a.kind == "block":
        return None
    found = (parting(x, y, tolerance) for _, x, y, _ in matching_parts(a, b) or () if x != y)
    return next((position for position in found if position is not None), None)


def _first_unequal(one: Cells, other: Cells, tolerance: Tolerance) -> int | None:
    common = min(len(one), len(other))
    suspects = np.arange(common)
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray) and one.dtype == other.dtype:
        suspects = np.flatnonzero(one[:common] != other[:common])
    for position in suspects.tolist():
        if difference(cell(one, position), cell(other, position), tolerance=tolerance):
            return int(position)
    return None if len(one) == len(other) else common
