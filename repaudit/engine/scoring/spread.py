"""How different the outputs are, beside whether they differ."""

import statistics
from collections import Counter

from repaudit.engine.pairs.pair import PAIRS_WITH_GAP
from repaudit.engine.privacy import storable
from repaudit.engine.scoring.changes import ranked
from repaudit.engine.scoring.means import (
    SHARE,
    approximate_mean,
    figure,
    interval_of_mean,
    loss_quantity,
)
from repaudit.record.parts import Figure, Spread
from repaudit.record.progress import Progress
from repaudit.record.result import Result
from repaudit.stats import betting_interval, mean_interval, median_interval

_FLIPS_SHOWN = 10  # A choice, to keep a report short.


def spread_of(record: Result, progress: Progress) -> Spread | None:
    kind, pairs = progress.gap_kind, min(record.pairs, PAIRS_WITH_GAP)
    if kind is None or kind == "none":
        return None
    # These intervals need independent pairs, which halves of one table are not.
    error = None if record.resample == "halves" else 1 - (record.confidence or 0.95)
    if kind.endswith("distance"):
        apart = [gap for gap in progress.gaps if gap]  # 0 stands for "within the tolerance"
        if not apart:
            return None
        ends = median_interval(apart, error=error) if error else ()
        return Spread(kind=kind, pairs=pairs, value=figure(statistics.median(apart), ends))
    when_equal = 1.0 if kind == "overlap" else 0.0
    values = progress.gaps + [when_equal] * (pairs - len(progress.gaps))
    ends = mean_interval(values, error=error) if error else ()
    flips = {} if progress.changes.names_left_out else progress.flips
    worst = ranked(flips, _FLIPS_SHOWN)
    # The worst were picked after the fact, so each gets its share of the error.
    each = error and error / 2 / max(1, len(progress.flips))
    tally = dict(sorted(Counter(values).items())) if _shows_churn(record, kind, values) else {}
    return Spread(
        kind=kind,
        pairs=pairs,
        approximate=approximate_mean(tally, record, SHARE) if tally else None,
        tally=tally,
        value=figure(statistics.fmean(values), ends),
        flips={storable(name): _rate(times, pairs, each) for name, times in worst},
    )


def _shows_churn(record: Result, kind: str, values: list[float]) -> bool:
    """Whether to give the mean churn. For an output of one label it would only repeat rho."""
    has_rows = record.compare != "exact" or record.churn or any(0 < value < 1 for value in values)
    return kind == "churn" and bool(has_rows and values)


def loss_interval(record: Result, progress: Progress) -> tuple[float, float] | None:
    first, squares, mean = progress.first_loss, progress.loss_squares, record.loss
    if mean is None or first is None or not squares:
        return None
    squares -= record.pairs * (mean - first) ** 2
    quantity = loss_quantity(record, is_signed=progress.has_negative_loss or mean < 0)
    return interval_of_mean(mean, squares, record.pairs, record, quantity)


def _rate(times: int, pairs: int, error: float | None) -> Figure:
    tally = {0.0: pairs - times, 1.0: times}
    ends = betting_interval(tally, low_error=error, high_error=error) if error else ()
    return figure(times / pairs, ends)
