"""The most that we take on. Each limit is far above real use, and is checked before the work."""

from typing import NamedTuple

from repaudit.errors import RepauditError


class Limit(NamedTuple):
    most: int
    of: str
    way_out: str

    def check(self, amount: float) -> None:
        if amount > self.most:
            raise RepauditError(
                f"This is over the limit of {self.most:,} {self.of}. {self.way_out}"
            )


TABLE_BYTES = Limit(
    2 * 10**9,
    "bytes for a table, packed or unpacked",
    "Keep only the columns that you need, or pass a DataFrame to repaudit.check.",
)
WORKBOOK_BYTES = Limit(10**9, "bytes for a workbook, unpacked", "Save the sheet as CSV.")
SHEET_CELLS = Limit(
    5 * 10**7, "cells for a sheet", "Clear any cells outside the table, or save it as CSV."
)
SAVED_MODELS = Limit(500, "models", "Give fewer.")
SEGMENTS = Limit(10_000, "segments", "Give --by a column with fewer values.")
PAIRS = Limit(2 * 10**8, "pairs", "Ask for fewer with --pairs.")
PILOT = Limit(10**6, "pairs of pilot fits", "Ask for fewer with --pilot.")
SEARCH_RUNS = Limit(10**9, "runs for a search", "Ask for fewer with --budget.")
COORDINATES = 1_000
"""For a Simplex or a Box. A counterexample must fit on a command line."""
SMALLEST_CLAIM = 1e-6
"""For rho and delta. Its usual budget is the limit on pairs."""
