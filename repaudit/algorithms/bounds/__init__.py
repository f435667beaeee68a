"""Every bound and parameter rule of the paper, as a pure function with keyword arguments.

Names follow the paper, but for B (`radius`), L (`lipschitz`), M0 (`loss_bound`), M
(`gradient_bound`) and |h*| (`optimum_norm`). An optional delta defaults to rho/4. Bounds on a
probability are not capped at 1. Each `*_samples` function answers "how many points do I need?".
"""

from repaudit.algorithms.bounds.convex import (
    balanced_mu,
    convex_excess,
    convex_samples,
    smooth_excess,
    stability_rate,
    strongly_convex_distance,
    strongly_convex_samples,
)
from repaudit.algorithms.bounds.network import (
    NetworkParameters,
    initial_margin,
    initial_output,
    least_units,
    linearisation_error,
    near_kink_fraction,
    network_error,
    network_parameters,
    network_samples,
)
from repaudit.algorithms.bounds.rounding import (
    concentration_radius,
    crossing_rate,
    foam_disagreement,
    grid_width,
    moment_width,
    pair_distance,
    paper_width,
    rounding_disagreement,
    rounding_error,
    solver_tolerance,
)
from repaudit.algorithms.bounds.sampling import (
    correlated_disagreement,
    exponential_disagreement,
    exponential_excess,
    exponential_samples,
    exponential_tail,
    temperature,
    uniform_deviation,
    uniform_samples,
)

__all__ = [
    "NetworkParameters",
    "balanced_mu",
    "concentration_radius",
    "convex_excess",
    "convex_samples",
    "correlated_disagreement",
    "crossing_rate",
    "exponential_disagreement",
    "exponential_excess",
    "exponential_samples",
    "exponential_tail",
    "foam_disagreement",
    "grid_width",
    "initial_margin",
    "initial_output",
    "least_units",
    "linearisation_error",
    "moment_width",
    "near_kink_fraction",
    "network_error",
    "network_parameters",
    "network_samples",
    "pair_distance",
    "paper_width",
    "rounding_disagreement",
    "rounding_error",
    "smooth_excess",
    "solver_tolerance",
    "stability_rate",
    "strongly_convex_distance",
    "strongly_convex_samples",
    "temperature",
    "uniform_deviation",
    "uniform_samples",
]
