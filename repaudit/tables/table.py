"""A table that has been read and checked, from which rows are taken."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from repaudit.tables.cells import Indices, Places
from repaudit.tables.copies import different_rows
from repaudit.tables.dialect import Dialect

_Data = TypeVar("_Data", pd.DataFrame, pd.Series)


@dataclass(frozen=True, eq=False)
class Table:
    """Features, with an optional target and optional groups, all in the order read.

    A *unit* is what gets resampled: a row, or with `groups` all the rows of one group.
    Groups are numbered from 0 in order of first appearance.
    """

    frame: pd.DataFrame = field(repr=False)
    target: pd.Series | None = field(repr=False)
    groups: Indices | None = field(repr=False)
    target_name: str | None
    group_name: str | None
    columns: int
    """How many the file has, used or not."""
    name: str
    notes: tuple[str, ...]
    sha256: str
    content_sha256: str
    copied_rows: int = 0
    """How many rows are evidently copies of others."""
    dialect: Dialect = field(default_factory=Dialect)
    where: Places = field(default_factory=Places)
    order_name: str | None = None
    times: Indices | None = field(default=None, repr=False)
    """With `order_name`, each row's place in that order. Rows may share one."""
    sorted_by: str | None = None
    """With no order, a column of dates by which the rows are sorted."""
    weights_name: str | None = None
    weights: NDArray[np.float64] | None = field(default=None, repr=False)
    holdout: "Table | None" = None
    """The probe rows, where those are not the table's own."""
    _order_only: tuple[Hashable, ...] = ()
    """The order's column in `frame`, unless it was also named as a feature."""
    _is_numbered: bool = False
    """Whether a column that is not used numbers the rows, to say that they are independent."""

    @property
    def rows(self) -> int:
        return len(self.frame)

    @cached_property
    def units(self) -> int:
        return self.rows if self.groups is None else int(self.groups.max()) + 1

    def take(self, indices: ArrayLike) -> pd.DataFrame | tuple[pd.DataFrame, pd.Series]:
        """A fresh copy of these rows, numbered from 0: `(X, y)` if there is a target."""
        rows = np.asarray(indices, dtype=np.intp)
        features = _fresh(self.frame, rows)
        return features if self.target is None else (features, _fresh(self.target, rows))

    def text_columns(self) -> tuple[str, ...]:
        """The features that hold something other than numbers or truth values."""
        return tuple(str(name) for name, column in self.frame.items() if is_text(column))

    def columns_with_missing(self) -> tuple[str, ...]:
        """The features that lack a value in some row."""
        return tuple(str(name) for name, column in self.frame.items() if column.hasnans)

    @cached_property
    def duplicate_rows(self) -> int:
        """How many rows repeat an earlier one, in the features, target and group."""
        parts = [column for _, column in self.frame.items()]
        parts += [pd.Series(extra) for extra in (self.target, self.groups) if extra is not None]
        return self.rows - len(different_rows(pd.concat(parts, axis=1, ignore_index=True))[0])


def _fresh(data: _Data, rows: Indices) -> _Data:
    if isinstance(data, pd.Series):  # Its own `take` spends most of its time on the index.
        return pd.Series(data.array.take(rows), dtype=data.dtype, name=data.name, copy=False)
    taken = data.take(rows)
    if len(rows) == len(data):  # asked for every row in order, pandas shares the memory
        taken = taken.copy()
    taken.index = pd.RangeIndex(len(rows))
    return taken


def is_text(column: pd.Series) -> bool:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    kind = pd.api.types.infer_dtype(values, skipna=True)
    return kind not in {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
