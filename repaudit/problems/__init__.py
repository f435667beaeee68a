"""Distributions with known answers, for audits and for checking bounds.

In an audit file, `sample = axes(3).sample` is enough. Every support is finite, so risks are exact
and `sample_counts` draws a sample of any size in constant time.
"""

from repaudit.problems.classification import Classification, separable, xor
from repaudit.problems.optimisation import Problem, axes, cone, flat, linear, needle, two_wells

__all__ = [
    "Classification",
    "Problem",
    "axes",
    "cone",
    "flat",
    "linear",
    "needle",
    "separable",
    "two_wells",
    "xor",
]
