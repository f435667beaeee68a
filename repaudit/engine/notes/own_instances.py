"""Whether a refuted audit's sampler draws a new distribution for each sample.

The two runs of a pair then solve different problems, and no algorithm could make them agree.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.sampler import survey
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.samples import draw_apart
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.columns import columns_of
from repaudit.engine.values.parts import Layout, parts_at
from repaudit.engine.worlds.following import settings_of
from repaudit.record.parts import Finding, found

# Choices. The ratio is that of an analysis of variance, which is about 1 for one distribution.
# With 8 samples of normal means, chance takes it past 20 less than once in 10^20.
_SAMPLES, _TELLING_RATIO, _FEWEST_ROWS = 8, 20, 20


def findings(audit: Audit) -> Iterator[Finding]:
    description = audit.session.description
    may_draw = audit.job.independent_rows and "instance" not in description.used
    if may_draw and audit.state.disagreement.decision == "refuted":
        with suppress(RunFailure):  # It is only a hint.
            if seen := audit.of_the_sampler(_sign_of_instances):
                yield found(
                    "own-instance", f"{seen}, so the two runs may solve different problems."
                )


def _sign_of_instances(subject: Subject, n: int) -> str | None:
    if subject.sample is None or subject.table_rows is not None:
        return None
    samples = (draw_apart(subject, n, index) for index in range(_SAMPLES))
    if subject.interacts:
        differ = settings_of(next(samples)) != settings_of(next(samples))
        return "Two worlds differ as soon as `environment` has built them" if differ else None
    if n < _FEWEST_ROWS:
        return None
    layout = survey(subject, n)
    with np.errstate(all="ignore"), suppress(ValueError, TypeError):  # They may differ in form.
        means, variances = np.array([_moments(each, n, layout) for each in samples]).swapaxes(0, 1)
        between = means.var(axis=0, ddof=1)
        is_beyond_rounding = ~np.isclose(means, means[0], atol=0).all(axis=0)
        if (is_beyond_rounding & (between > _TELLING_RATIO * variances.mean(axis=0))).any():
            return "Samples differ from each other far more than draws from one distribution would"
    return None


def _moments(sample: Any, n: int, layout: Layout) -> tuple[Any, Any]:
    """Some means of a sample, and the variance that each has under independent draws."""
    if not layout.rows:
        parts = parts_at(sample, layout.counts).values() if layout.counts else [sample]
        counts = np.concatenate([np.ravel(part) for part in parts])
        if counts.dtype.kind not in "iu" or not ((counts >= 0) & (counts <= n)).all():
            raise ValueError("these are no counts")
        return counts, counts  # A count's variance is at most its mean.
    columns = [each.values for each in columns_of(sample, layout).values()]
    numbers = [each.astype(float) for each in columns if each.dtype.kind in "biuf"]
    # Products with the last column show a regression whose true weights were drawn.
    moments = [(x.mean(), x.var() / len(x)) for each in numbers for x in (each, each * numbers[-1])]
    means, variances = zip(*moments, strict=True)
    return means, variances
