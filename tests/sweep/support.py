"""What the sweep's tests share."""

import numpy as np
from scipy.stats import binom

from repaudit.commands.sweep.run import sweep_in
from repaudit.studies.options import open_study


def coin_mean(n, rng, p=0.5):
    return rng.binomial(n, p) / n


def rounded(mean, rng, width=0.1):
    offset = rng.uniform(0, width)
    return offset + width * round((mean - offset) / width)


def exact_rho(n, width=0.1):
    """E min(1, |X - X'| / (n width)). For a fair coin, X - X' + n is Binomial(2n, 1/2)."""
    gaps = np.arange(-n, n + 1)
    return binom.pmf(gaps + n, 2 * n, 0.5) @ np.minimum(1, abs(gaps) / (n * width))


def sweep_here(algorithm, sample, name, values, by=None, bound=None, **options):
    """`repaudit.sweep` with no child processes and so no replay, which is many times quicker."""
    options = {"replay": False, **options}
    with open_study("sweep", algorithm, sample, options, in_place=True) as study:
        return sweep_in(study, {**(by or {}), name: values}, bound)
