"""Time in a table: the order that a column of numbers or dates gives its rows."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from repaudit.errors import RepauditError
from repaudit.tables.cells import Indices, Places, quote

_GLANCE = 50  # Rows, spread over a column, that nearly always show it to be no sorted date.
_LONGEST_DATE = 40  # Characters. A date in words with its time and zone is shorter.


def ranks_in(column: pd.Series, where: Places) -> Indices:
    """Each row's place in time, from 0. Rows of one time share a place."""
    if column.dtype.kind in "iufmM" or getattr(column.dtype, "ordered", False):
        readings = [column]
    else:
        numbers = pd.to_numeric(column.astype(str), errors="coerce")
        readings = _as_dates(column) if numbers.hasnans else [numbers]
    name = quote(str(column.name))
    ranks = [pd.factorize(each, sort=True)[0] for each in readings if not each.hasnans]
    if not ranks:
        row = max((int(each.isna().argmax()) for each in readings), default=0)
        raise RepauditError(
            f"The order {name} has {quote(str(column.iloc[row]))} on {where(row)}. Write the whole "
            "column as numbers, or as dates such as 2024-01-31 and 2024-01-31 09:30."
        )
    if not np.array_equal(ranks[0], ranks[-1]):
        row = int(np.argmax(ranks[0] != ranks[-1]))
        raise RepauditError(
            f"The order {name} has {quote(str(column.iloc[row]))} on {where(row)}, and nothing "
            "shows whether the day or the month comes first. Write the dates as 2024-01-31."
        )
    return ranks[0]


def sorted_by_date(frame: pd.DataFrame) -> str | None:
    """The name of a column of dates that the rows follow, forwards or backwards."""
    for name, column in frame.items():
        if column.dtype.kind in "OM":
            parts = (column.iloc[:: max(1, len(column) // _GLANCE)], column)
            if all(any(map(_is_sorted, _as_dates(part.dropna()))) for part in parts):
                return str(name)
    return None


def _is_sorted(dates: pd.Series) -> bool:
    is_monotonic = dates.is_monotonic_increasing or dates.is_monotonic_decreasing
    return is_monotonic and not dates.hasnans and dates.nunique() > 1


def _as_dates(column: pd.Series) -> list[pd.Series]:
    """The column in each form of date that its first cell allows. A cell of another is NaT."""
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return [column]
    if column.empty or len(first := str(column.iloc[0])) > _LONGEST_DATE:
        return []
    if re.match(r"\d{4}[-/]\d", first):
        forms = ["ISO8601"]
    else:
        with warnings.catch_warnings(action="ignore"):  # It warns when only one way round fits.
            guesses = {guess_datetime_format(first, dayfirst=way) or "" for way in (False, True)}
        forms = sorted(form for form in guesses if "%Y" in form and re.search("%[mbB]", form))
    return [pd.to_datetime(column.astype(str), format=f, errors="coerce", utc=True) for f in forms]
