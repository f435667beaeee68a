"""L-BFGS, as a search for a small gradient of a convex function. `solver` certifies what it finds.

SciPy's cannot take its place. Its line search compares values of the function, which stop changing
in floating point long before the gradient does. It stalls at a gradient of about 1e-11 where this
one, which reads only gradients, reaches 5e-16. The fine grid of a large n needs that precision.
"""

import math
from collections import deque
from collections.abc import Callable

from repaudit.algorithms import _checks as checks
from repaudit.algorithms._checks import Array

# Both are choices, of work against the chance of stopping short. The certificate rests on neither.
_MEMORY = 20  # pairs of steps and changes in gradient that are kept
_PATIENCE = 500  # give up after twice the steps that found the best point, plus this many


def descend(
    gradient: Callable[[Array], Array], h: Array, g: Array, mu: float, goal: float, max_steps: int
) -> tuple[Array, int]:
    """The best point and the steps taken, once |gradient| <= goal or it can get no further."""
    checks.finite_array("loss.gradient(h, rows)", g)
    history: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)
    best, least, found_at = h, norm(g), 0
    for step in range(max_steps):
        if least <= goal or step > 2 * found_at + _PATIENCE:
            return best, step
        direction = _direction(g, history) if history else -g / max(mu, norm(g))
        new_h, new_g = _line_search(gradient, h, g, direction, least)
        if (new_h - h) @ (new_g - g) > 0:
            history.append((new_h - h, new_g - g))
        elif history:
            history.clear()
        else:
            return best, step
        h, g = new_h, new_g
        if norm(g) < least:
            best, least, found_at = h, norm(g), step
    return best, max_steps


def _direction(g: Array, history: deque[tuple[Array, Array]]) -> Array:
    """The two-loop recursion (Nocedal, 1980)."""
    direction, alphas = -g, []
    for s, y in reversed(history):
        alphas.append(s @ direction / (s @ y))
        direction -= alphas[-1] * y
    s, y = history[-1]
    direction *= s @ y / (y @ y)
    for (s, y), alpha in zip(history, reversed(alphas), strict=True):
        direction += (alpha - y @ direction / (s @ y)) * s
    return direction


def _line_search(
    gradient: Callable[[Array], Array], h: Array, g: Array, direction: Array, least: float
) -> tuple[Array, Array]:
    """A step that clearly lowers the least |gradient|, or flattens the slope but keeps its sign.

    By convexity, the second kind lowers the objective.
    """
    first_slope = float(g @ direction)
    low, low_slope, high, high_slope = 0.0, first_slope, math.inf, math.inf
    t, downhill = 1.0, (h, g)
    for _ in range(60 if first_slope < 0 else 0):
        new_h = h + t * direction
        new_g = gradient(new_h)
        slope = float(new_g @ direction)
        if norm(new_g) <= 0.9 * least or 0.9 * first_slope <= slope <= 0:
            return new_h, new_g
        if slope < 0:
            low, low_slope, downhill = t, slope, (new_h, new_g)
        else:
            high, high_slope = t, slope if math.isfinite(slope) else math.inf
        secant = low_slope / (low_slope - high_slope)
        t = 4 * t if high == math.inf else low + (high - low) * min(max(secant, 0.1), 0.9)
    return downhill


def norm(vector: Array) -> float:
    return math.sqrt(vector @ vector)
