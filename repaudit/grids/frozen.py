"""Imputers and encoders as plain data: for each raw column, the features that it becomes."""

from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from repaudit.errors import RepauditError

Array = NDArray[np.float64]
Level = str | bool | int | float | None


class FrozenColumn(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a pipeline's first steps did to one column in the pilot."""

    kind: Literal["number", "category", "unused"]
    name: str | None = None
    fill: float | None = None
    """What stands in for a missing number, if anything does."""
    marker: float | None = None
    """The number that means "missing", if that is not NaN."""
    flagged: bool = False
    """Whether a second feature says that the number was missing."""
    levels: tuple[Level, ...] = ()
    """The categories, commonest first. Null is a missing one."""
    shares: tuple[float, ...] = ()
    codes: tuple[tuple[float, ...], ...] = ()
    """The features of each level. A level that is not listed gets their mean."""
    missing_is_none: bool = False
    """Whether a missing cell was None and not NaN. scikit-learn treats the two differently."""

    def __post_init__(self) -> None:
        sizes = {len(self.levels), len(self.shares), len(self.codes)}
        ragged = len(sizes) > 1 or len(set(map(len, self.codes))) > 1
        if ragged or (self.kind == "category") != bool(self.levels):
            raise ValueError("the levels of a frozen column do not fit their codes")

    @property
    def width(self) -> int:
        if self.kind == "number":
            return 1 + self.flagged
        return len(self.codes[0]) if self.codes else 0

    def features(self, cells: Any) -> Array:
        """The features of a Series of cells, with a row for each."""
        if self.kind == "unused":
            return np.empty((len(cells), 0))
        if self.kind == "category":
            codes, places = np.array(self.codes), {level: k for k, level in enumerate(self.levels)}
            table = np.vstack([codes, np.array(self.shares) @ codes])
            which, seen = cells.factorize()  # -1 where it is missing
            rows = np.array([places.get(each, -1) for each in (*seen, None)])
            return np.asarray(table[rows[which]])
        numbers = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        missing = np.isnan(numbers) if self.marker is None else numbers == self.marker
        filled = numbers if self.fill is None else np.where(missing, self.fill, numbers)
        return np.column_stack([filled, missing][: self.width])


Frozen = tuple[FrozenColumn, ...]


def encode(frozen: Frozen, X: Any) -> Array:
    frame = as_frame(X)
    if frame.shape[1] != len(frozen):
        raise RepauditError(f"X must have rows of {len(frozen)} features, not shape {frame.shape}.")
    parts = []
    for column, (name, cells) in zip(frozen, frame.items(), strict=True):
        try:
            parts.append(column.features(cells))
        except (TypeError, ValueError):
            raise RepauditError(f"Column {name} of X must hold numbers, as in the pilot.") from None
    return np.hstack(parts)


def dense(X: Any) -> Any:
    return X.toarray() if hasattr(X, "toarray") else X


def as_frame(X: Any) -> Any:
    import pandas as pd

    rows = dense(X)
    is_mixed = isinstance(rows, np.ndarray) and rows.dtype == object
    return pd.DataFrame(rows, dtype=object if is_mixed else None)  # pandas would turn None to NaN.
