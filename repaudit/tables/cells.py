"""The stages between a file and a frame, and the words that messages use for them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

Indices = NDArray[np.intp]

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
# Among numbers, any of these in any letter case is a missing value.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", "nil"}
    | {"missing", "?", ".", "..", "-", "--", "\u2013", "\u2014", "\\n"}
)


@dataclass(eq=False)
class Cells:
    """The text of a table from its header down: one Arrow array of strings for each column."""

    columns: list[pa.Array]
    lines: NDArray[np.int64]  # where each row starts in the file, from 1
    separator: str | None  # None for a worksheet
    notes: list[str]

    @property
    def where(self) -> "Places":
        return Places("row" if self.separator is None else "line", self.lines)


@dataclass(frozen=True, eq=False)
class Places:
    """Called with a row's position, it says where that is in the user's file: `line 12`."""

    word: str = "row"
    lines: NDArray[np.int64] | None = field(default=None, repr=False)

    def __call__(self, row: int) -> str:
        return f"{self.word} {row + 1 if self.lines is None else self.lines[row]}"


@dataclass(frozen=True, eq=False)
class TypedTable:
    """A whole table with typed columns.

    `doubts` says, by column name, why a column cannot be trusted. That stops an audit only if
    it uses the column.
    """

    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    doubts: Mapping[str, str] = field(default_factory=dict)
    where: Places = field(default_factory=Places)

    @cached_property
    def columns(self) -> dict[str, pd.Series]:
        """Each column, by its name as text."""
        return {str(label): column for label, column in self.frame.items()}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quote(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listing(names: Sequence[str], *, most: int = 5) -> str:
    shown = ", ".join(quote(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
