"""A frozen metric, width and lattice. The shift always comes from the shared randomness."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, field

from repaudit.algorithms import _checks as checks
from repaudit.algorithms.lattices import inverse_of, lattice_name, round_in_frame
from repaudit.errors import RepauditError
from repaudit.grids import values
from repaudit.grids.frozen import Frozen
from repaudit.grids.linear import Array
from repaudit.grids.stored import Count, Stored

FORMAT = 2
"""The newest format. A grid without `shrink` or `frozen` says 1, so every release can read it."""
MOST_NUMBERS = 10_000  # A choice, which bounds the time of a design and the size of a checkpoint.


class Grid(Stored, frozen=True, kw_only=True):
    """The rounding that `repaudit calibrate` chose. Read one with `load_grid`.

    Its points are width * basis @ (p - shift), for p in the lattice. Its certificate holds for
    the distribution and the n that it was audited on.
    """

    kind: Literal["grid"] = "grid"
    rounds: values.Form
    shape: tuple[Count, ...]
    """For a linear model: a row for each score, and a column for each feature and the intercept."""
    lattice: str
    metric: str
    width: Annotated[float, Meta(gt=0)]
    basis: list[Any]
    """A square matrix, or the diagonal of one."""
    unrounded: list[int] = field(default_factory=list)
    """The places of numbers that never differed in the pilot, and so are left as they are."""
    prices_loss: bool = True
    """False if `loss` looked at a result that the rounding of its output did not change."""
    shrink: list[list[float]] | None = None
    """A matrix that the numbers are multiplied by before they are rounded."""
    frozen: Frozen | None = None
    """For a pipeline, what its imputers and encoders did to each column in the pilot."""

    def round(self, x: Any, rng: np.random.Generator) -> Any:
        """Round an array, or a fitted linear scikit-learn model, which gives a LinearModel.

        `rng` is the shared randomness: runs that should agree need generators in the same state.
        """
        checks.generator(rng)
        value = values.plain(x, self.frozen)
        numbers, form = values.numbers_in(value), values.form_of(value)
        if (form, numbers.shape) != (self.rounds, self.shape):
            raise RepauditError(
                f"The grid is for {values.describe(self.rounds, self.shape)}, but the output is "
                f"{values.describe(form, numbers.shape)}. Every run must return one shape, and "
                "the grid must have been calibrated for it."
            )
        rounded = self._round_flat(numbers.ravel(), rng)
        return values.with_numbers(value, rounded.reshape(self.shape))

    def _round_flat(self, numbers: Array, rng: np.random.Generator) -> Array:
        flat, (moving, axes, inverse) = numbers.copy(), self._frame
        if self.shrink is not None:  # Not `@`, whose last bits depend on the processor.
            flat[moving] = (self._shrink * flat[moving]).sum(axis=1)
        if len(moving):
            flat[moving] = round_in_frame(flat[moving], axes, inverse, rng)
        return flat

    @property
    def _scope(self) -> str | None:
        """How a verdict describes this grid, or None if the usual words will do."""
        if self.frozen is None:
            return None
        return "rounded to a shared grid, with imputers and encoders frozen on the pilot"

    def _check(self) -> None:
        d = len(self._frame[0])
        if self.shrink is not None and self._shrink.shape != (d, d):
            raise RepauditError(f"The shrinking matrix does not fit the shape {self.shape}.")

    @cached_property
    def _shrink(self) -> Array:
        return checks.finite_array("shrink", self.shrink)

    @cached_property
    def _frame(self) -> tuple[Any, Array, Array]:
        """The places that are rounded, the lattice's axes, and their inverse."""
        size = math.prod(self.shape)
        if size > MOST_NUMBERS or (self.rounds == "linear-model" and len(self.shape) != 2):
            raise RepauditError(f"No grid has the shape {self.shape}.")
        moving = np.array(sorted(set(range(size)) - set(self.unrounded)), dtype=np.intp)
        d, axes = len(moving), self.width * checks.finite_array("basis", self.basis)
        if d + len(self.unrounded) != size or axes.shape not in ((d,), (d, d)):
            raise RepauditError(f"The basis does not fit the shape {self.shape}.")
        if self.lattice != (lattice_name(d) if d else "none"):
            raise RepauditError(f"There is no lattice {self.lattice!r} in {d} dimensions.")
        return moving, axes, inverse_of(axes)

    def __repr__(self) -> str:
        what = values.describe(self.rounds, self.shape)
        return f"<Grid for {what}: lattice {self.lattice}, width {self.width:.3g}>"
