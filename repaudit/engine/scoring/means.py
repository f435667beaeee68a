"""The approximate interval of a mean over pairs: of churn, of a loss, or of a paired difference.

Audits, `verify` and the reports all work it out here. It is Student's, widened where the pairs
reuse the rows of one table, and cut to the range of its quantity. No verdict rests on it.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from repaudit.record.parts import Figure
from repaudit.record.result import Result
from repaudit.stats import t_interval

_MOST_LUCK = 10
"""The largest `luck_of_the_table` for which an interval is given. A choice: beyond it, one would
reach six standard deviations of a single pair to each side."""
_UNBOUNDED_METRICS = ("neg_", "r2", "d2_", "explained_variance")
_METRICS_FROM_MINUS_ONE = ("adjusted_", "matthews")


class Quantity(NamedTuple):
    """What an interval must know about the thing that is averaged."""

    least: float
    most: float
    is_own_loss: bool = False

    @property
    def difference(self) -> "Quantity":
        """One value of it less another."""
        return self._replace(least=self.least - self.most, most=self.most - self.least)

    def clip(self, ends: tuple[float, float]) -> tuple[float, float]:
        return max(self.least, ends[0]), min(self.most, ends[1])


SHARE, DISTANCE = Quantity(0.0, 1.0), Quantity(0.0, math.inf)


def loss_quantity(audit: Result, *, is_signed: bool) -> Quantity:
    """The range of a loss. The user's own is taken to start at 0, unless one was seen below."""
    if audit.loss_name == "loss":
        return Quantity(-math.inf if is_signed else 0.0, math.inf, is_own_loss=True)
    if audit.metric is None:
        return SHARE if audit.loss_name == "held-out error rate" else DISTANCE
    if audit.metric.startswith(_METRICS_FROM_MINUS_ONE):
        return Quantity(0.0, 2.0)
    return DISTANCE if audit.metric.startswith(_UNBOUNDED_METRICS) else SHARE


def luck_of_the_table(record: Result, quantity: Quantity) -> float | None:
    """How much the mean varies between tables, as a multiple of the variance between pairs.

    Under halves that is taken to be the share f of the table that a pair uses, after Hoeffding's
    bound for U-statistics. But rows that play one part in nearly every pair move all the pairs
    together, and then it is up to f / (1 - f). That goes for the probe rows, and for the samples
    under the user's own loss, which need look at no other rows. Windows overlap those of other
    pairs part for part, so there it goes for all rows. None means too much to bound.
    """
    if record.resample != "halves" or record.table is None:
        return 0.0
    samples, probes, units = 2 * (record.n or 0), record._own_probes, record.table.units
    in_one_part = samples if quantity.is_own_loss else probes
    if record._order:
        in_one_part = samples + probes
    if in_one_part >= _MOST_LUCK * (units - in_one_part):
        return None
    return max((samples + probes) / units, in_one_part / (units - in_one_part))


def interval_of_mean(
    mean: float, squares: float, count: int, record: Result, quantity: Quantity
) -> tuple[float, float] | None:
    """`squares` is the sum of the squared deviations of `count` values from their mean."""
    if (luck := luck_of_the_table(record, quantity)) is None:
        return None
    ends = t_interval(mean, squares, count, error=1 - (record.confidence or 0.95), shared=luck)
    return ends and quantity.clip(ends)


def approximate_mean(tally: Mapping[float, int], record: Result, quantity: Quantity) -> Figure:
    """The mean of values that are given with their counts, and its interval."""
    count = sum(tally.values())
    mean = math.fsum(value * times for value, times in tally.items()) / count
    squares = math.fsum(times * (value - mean) * (value - mean) for value, times in tally.items())
    ends = interval_of_mean(mean, squares, count, record, quantity) or ()
    return figure(mean, ends)


def figure(estimate: float, ends: tuple[float, ...]) -> Figure:
    """An estimate with the ends of its interval, if any. JSON cannot hold an infinite end."""
    return Figure(float(estimate), *(float(end) if math.isfinite(end) else None for end in ends))


def mean_churn(audit: Result) -> Figure | None:
    """The mean churn, worked out again from the pairs' values and not read from the record."""
    tally = audit.spread and audit.spread.tally
    return approximate_mean(tally, audit, SHARE) if tally else None


def shown_loss_interval(audit: Result) -> tuple[float, float] | None:
    """The stored interval of the loss, cut to the loss's range.

    None for an older record by halves, whose interval does not allow for the luck of the table.
    """
    if audit.loss_interval is None or (audit._is_older and audit.resample == "halves"):
        return None
    return loss_quantity(audit, is_signed=True).clip(audit.loss_interval)
