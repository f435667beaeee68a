"""Holding a record's loss against a fresh audit's. No outcome in a record vouches for its loss."""

import math
from collections.abc import Iterator
from statistics import NormalDist

from repaudit.engine.scoring.means import loss_quantity, luck_of_the_table
from repaudit.record.result import Result

_STANDARD_ERRORS = 8
"""How far two losses may lie apart. A wide choice, since losses are often far from normal."""
_UNSEEN_PAIRS = 5
"""A choice: so many pairs of one audit may have had a rare loss that the other never saw."""


def contradictions(record: Result, fresh: Result, notes: list[str]) -> Iterator[str]:
    """Losses that are too good. One that is too poor is only noted: a rare outlier gives that."""
    for old, new in zip(_with_loss(record), _with_loss(fresh), strict=False):
        assert old.loss is not None and new.loss is not None
        if (old.n, old.parameters) != (new.n, new.parameters):
            continue
        if abs(new.loss - old.loss) > _margin(old, new, max(abs(old.loss), abs(new.loss))):
            seen = f"At n = {new.n:,} it is {new.loss:.3g}, and the record says {old.loss:.3g}."
            if new.loss > old.loss:
                yield f"The fresh loss contradicts the record. {seen} Chance does not explain that."
            else:
                notes.append(f"The fresh loss is much lower than the record's. {seen}")


def _with_loss(record: Result) -> list[Result]:
    # A hunt is refuted by its last audit, and a sweep has one for each point.
    audits = record.audits[-1:] if record.kind == "hunt" else record.audits
    return [audit for audit in audits or [record] if audit.loss is not None and audit.pairs]


def _margin(old: Result, new: Result, size: float) -> float:
    assert new.pairs and old.pairs and new.confidence and new.loss is not None
    luck = luck_of_the_table(new, loss_quantity(new, is_signed=True))
    if luck is None:
        return math.inf  # With no interval, nothing says how far the two may differ by chance.
    # Only the fresh interval is trusted. It gives the variance of both means, once the luck of the
    # table, which they share, is taken out. One of its ends may have been cut short.
    low, high = new.loss_interval or (new.loss, new.loss)
    reach = max(high - new.loss, new.loss - low) / math.sqrt(1 + luck * new.pairs)
    standard_error = reach / NormalDist().inv_cdf((1 + new.confidence) / 2)
    variance = standard_error * standard_error * (1 + new.pairs / old.pairs)
    if new.table is not None:
        # The pairs reuse rows, so their losses all move with the seed's split of the table.
        rows = min(new.probes or new.table.rows, new.table.rows)
        variance += size * max(size, new.trivial_loss or 0.0) / rows
    return _STANDARD_ERRORS * math.sqrt(variance) + size * _UNSEEN_PAIRS / min(old.pairs, new.pairs)
