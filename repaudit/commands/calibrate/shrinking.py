"""Shrinking the directions that matter least, before rounding.

With correlated features, the fits spread most along directions that hardly change a prediction.
Pulled to 0, those need no rounding, and the cells can be narrower along all the others. The
directions are the axes of the spread, and the weakest is that in which a fit is smallest beside its
own noise. The loss chooses how many fade. They go to 0, so the grid holds no centre.
"""

import numpy as np
from numpy.typing import NDArray

from repaudit.grids.linear import Array

Mask = NDArray[np.bool_]
# Both are choices. With a sharper edge, pilots would differ more in which of two close directions
# they fade. Each count tried costs three calls of the loss for each anchor.
_SHARPNESS, _MOST_COUNTS_TRIED = 4, 16


def counts_to_try(pulled: Mask) -> list[int]:
    """Numbers of directions to fade. One is always kept, or the output would be a constant."""
    most = int(pulled.sum()) - 1
    counts = np.linspace(1, most, _MOST_COUNTS_TRIED if most > 0 else 0)
    return sorted({round(count) for count in counts.tolist()})


def shrinkage(pairs: Array, used: Mask | slice, *, count: int, pulled: Mask) -> Array:
    """The matrix that fades out the `count` weakest directions, whatever each number's unit is.

    `pairs[used]` are the pairs of fits to learn from. Numbers that are not `pulled`, which are
    intercepts, move with the others as they do in the fits. Directions of about equal strength fade
    together.
    """
    fits = np.concatenate(pairs[used])
    centred = fits - fits.mean(axis=0)
    covariance = centred.T @ centred
    own = covariance[np.ix_(pulled, pulled)]
    sizes = np.sqrt(np.diag(own) + 1e-300)
    precision = np.linalg.inv(own / sizes / sizes[:, None] + 1e-9 * np.eye(len(own)))
    units = sizes / np.sqrt(np.diag(precision))
    spreads, axes = np.linalg.eigh(own / units / units[:, None])
    spreads = np.maximum(spreads, 1e-12 * spreads.max() + 1e-300)
    strengths = np.log1p((fits.mean(axis=0)[pulled] / units @ axes) ** 2 / spreads)
    edge = np.sort(strengths)[count - 1 : count + 1].mean()
    lost = (1 - np.tanh(_SHARPNESS * (strengths - edge))) / 2
    matrix = np.eye(len(covariance))
    matrix[:, pulled] -= covariance[:, pulled] / units @ (axes * lost / spreads) @ axes.T / units
    return matrix
