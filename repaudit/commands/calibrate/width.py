"""The narrowest cells that an audit is still likely to certify."""

import math

import numpy as np

from repaudit.algorithms.lattices import nearest_points, random_shifts
from repaudit.engine.audit.plan import Plan
from repaudit.grids.linear import Array
from repaudit.stats import pairs_to_settle

# These are choices. A higher aim gives narrower cells, and a longer audit that may not certify.
_USUAL_AIM = 0.8
"""The disagreement to aim at, as a share of rho. Near 1, the pairs needed grow without bound."""
HIGHEST_AIM = 0.92
"""The share that a decision may reach if its pilot read low by two standard errors."""
_SHARE_OF_BUDGET = 0.8  # that the audit is expected to need, at most
_NARROWEST, _WIDEST = 2.0**-10, 2.0**30  # the widths searched, in spreads of the fits
_DISAGREEMENTS_WANTED = 3_000  # The simulated rate is then right to about 2%.
_MOST_NUMBERS_TRIED = 4_000_000  # 32 MB an array


def aim_for(plan: Plan, share: float = _USUAL_AIM) -> float:
    """The most disagreement that the audit could certify well within its budget, up to a share."""
    rho, rule = plan.record.rho, plan.rule
    assert rho is not None

    def pairs_needed(aim: float) -> float:
        return pairs_to_settle({aim: 1}, rho, error=rule.certify_error) or math.inf

    if plan.record.resample in ("halves", "bootstrap") or pairs_needed(0.0) > rule.budget:
        return _USUAL_AIM * rho  # Nothing could be certified, so a wider grid would buy nothing.
    aims = np.linspace(share * rho, 0.05 * rho, 33).tolist()
    affordable = (aim for aim in aims if pairs_needed(aim) <= _SHARE_OF_BUDGET * rule.budget)
    return float(next(affordable, aims[-1]))


def tune_width(steps: Array, aim: float, rng: np.random.Generator) -> tuple[float, float]:
    """A width, and the disagreement that it gives on these differences between fits.

    It leaves a margin of about two standard errors of the pilot. With none, half of all grids
    would disagree more often than `aim`.
    """
    count, d = steps.shape
    each = max(8, min(int(_DISAGREEMENTS_WANTED / aim), _MOST_NUMBERS_TRIED // d) // count)
    starts, pair = random_shifts(count * each, d, rng), np.repeat(np.arange(count), each)
    cells = nearest_points(starts)
    margin = (2 + 10 / count) / math.sqrt(count)
    # Cells are convex, so a trial that disagrees at one width does so at every narrower one.
    disagreed, open_trials = np.zeros(count), np.arange(len(starts))
    narrow, wide = _NARROWEST, _WIDEST
    while wide > 1.002 * narrow:
        width = math.sqrt(narrow * wide)
        moved = nearest_points(starts[open_trials] + steps[pair[open_trials]] / width)
        differs = (moved != cells[open_trials]).any(axis=1)
        counts = disagreed + np.bincount(pair[open_trials[differs]], minlength=count)
        if (counts.mean() + margin * counts.std(ddof=1)) / each <= aim:
            wide, disagreed, open_trials = width, counts, open_trials[~differs]
        else:
            narrow, open_trials = width, open_trials[differs]
    return wide, float(disagreed.mean() / each)
