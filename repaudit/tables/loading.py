"""From a file or a DataFrame to a `Table`: choose the columns, check them, hash them."""

import difflib
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from repaudit.errors import RepauditError
from repaudit.tables.cells import TypedTable, count, listing
from repaudit.tables.copies import exact_copies, numbers_the_rows
from repaudit.tables.dialect import Dialect
from repaudit.tables.digest import column_digest, combine
from repaudit.tables.files import read_file
from repaudit.tables.table import Table

_INDEX_UNUSED = "The index is not used: reset_index() would make it a column."
_ONE_COLUMN = (
    " Only one column was read. If the file has more, give the line of their names with --header, "
    "and what separates them with --sep, such as --sep space."
)


def load_table(
    source: str | os.PathLike[str] | pd.DataFrame,
    *,
    target: str | None = None,
    features: Sequence[str] | None = None,
    group: str | None = None,
    **written: Any,
) -> Table:
    """Read a CSV, TSV, Parquet or xlsx file, or copy a DataFrame.

    The features are the named columns, or else all but the target and the group. The other
    keywords are those of `Dialect`.

    >>> import pandas as pd
    >>> table = load_table(pd.DataFrame({"age": [31, 45, 27], "ill": [0, 1, 0]}), target="ill")
    >>> list(table.frame), table.rows
    (['age'], 3)
    """
    dialect = Dialect.of(written)
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise RepauditError(
            f"The data must be a file's path or a pandas DataFrame, not {type(source).__name__}. "
            "An array becomes one with pandas.DataFrame(array)."
        )
    name = "DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name
    roles = {"target": target, "group": group}
    try:
        return _select(read_whole(source, dialect), name, roles, features, dialect)
    except RepauditError as error:
        raise RepauditError(f"{name or source}: {error}") from error.__cause__


def read_whole(source: str | os.PathLike[str] | pd.DataFrame, dialect: Dialect) -> TypedTable:
    """Every column of a file or a frame."""
    if isinstance(source, pd.DataFrame):
        dialect.refuse("a DataFrame")
        has_names = any(name is not None for name in source.index.names)
        reading = TypedTable(source, (_INDEX_UNUSED,) * has_names)
    else:
        reading = read_file(Path(source), dialect)
    _check_shape(reading.frame)
    return reading


def _select(
    reading: TypedTable,
    name: str,
    roles: Mapping[str, str | None],
    features: Sequence[str] | None,
    dialect: Dialect,
) -> Table:
    """`roles` names the column, if any, for each use other than as a feature."""
    whole = reading.frame
    columns = {str(label): column for label, column in whole.items()}
    named = {role: find(each, reading, role) for role, each in roles.items() if each is not None}
    chosen = _features(features, reading, named)
    for each in (*chosen, named.get("target")):  # a group is only a label, however it is spelled
        if each is not None and each in reading.doubts:
            raise RepauditError(reading.doubts[each])
    special = {role: complete(columns[each], role, reading) for role, each in named.items()}
    digests = {name: column_digest(column) for name, column in columns.items()}
    used = [digests[each] for each in chosen]
    used += [part for role, each in named.items() for part in (role, digests[each])]
    is_used = pd.Index(columns).isin([*chosen, *named.values()])
    unused = whole.loc[:, ~is_used]
    target, group = special.get("target"), special.get("group")
    return Table(
        frame=_own_copy(whole.iloc[:, [reading.names[each] for each in chosen]]),
        target=None if target is None else _own_copy(target.to_frame()).iloc[:, 0],
        groups=None if group is None else pd.factorize(group)[0],
        target_name=named.get("target"),
        group_name=named.get("group"),
        columns=len(columns),
        name=name,
        notes=reading.notes,
        where=reading.where,
        dialect=dialect,
        sha256=combine(used),
        content_sha256=combine(digests.values()),
        copied_rows=exact_copies(whole.loc[:, is_used], unused) if group is None else 0,
        _is_numbered=any(numbers_the_rows(column) for _, column in unused.items()),
    )


def _own_copy(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy with each column in one piece: Arrow would join the pieces again for every sample."""
    copy = frame.copy()
    copy.index = pd.RangeIndex(len(copy))
    copy.attrs = {}
    for place, dtype in enumerate(copy.dtypes):
        values = copy.iloc[:, place].array
        if isinstance(values, pd.arrays.ArrowExtensionArray):
            pieces = pa.array(values)
            if isinstance(pieces, pa.ChunkedArray):
                copy.isetitem(place, dtype.__from_arrow__(pieces.combine_chunks()))
    return copy


def _check_shape(whole: pd.DataFrame) -> None:
    if whole.empty:
        lack = "column names but no rows" if len(whole.columns) else "no columns"
        raise RepauditError(f"The table is empty: it has {lack}. Check how it was exported.")
    if repeated := _repeated(map(str, whole.columns)):
        raise RepauditError(
            f"More than one column is named {listing(repeated)}. If those are not the names, "
            "give --header LINE or --header none. Otherwise give each a name of its own."
        )


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, times in Counter(names).items() if times > 1]


def find(wanted: object, reading: TypedTable, role: str) -> str:
    """The column's name as the table spells it."""
    for spelling in (str(wanted), unicodedata.normalize("NFC", str(wanted).strip())):
        if spelling in reading.names:
            return spelling
    names = list(reading.names)
    folded = {name.casefold(): name for name in names}
    nearest = difflib.get_close_matches(str(wanted).casefold(), folded, n=1, cutoff=0)
    is_unsplit = len(names) == 1 and reading.where.word == "line"
    raise RepauditError(
        f"There is no column {wanted!r} to use as {'a' if role == 'feature' else 'the'} {role}. "
        f"The nearest name is {folded[nearest[0]]!r}. The columns are {listing(names, most=12)}."
        + _ONE_COLUMN
        * is_unsplit
    )


def _features(
    wanted: Sequence[str] | None, reading: TypedTable, named: Mapping[str, str]
) -> list[str]:
    role_of: dict[str, str] = {}
    for role, name in named.items():
        if role_of.setdefault(name, role) != role:
            raise RepauditError(
                f"Column {name!r} is both the {role_of[name]} and the {role}. Name another for one."
            )
    if wanted is None:
        chosen = [name for name in reading.names if name not in role_of]
    else:
        wanted = [wanted] if isinstance(wanted, str) else wanted
        chosen = [find(name, reading, "feature") for name in wanted]
    if taken := [name for name in chosen if name in role_of]:
        raise RepauditError(
            f"Column {taken[0]!r} is the {role_of[taken[0]]}, so it cannot be a feature too. "
            "Take it out of --features."
        )
    if repeated := _repeated(chosen):
        raise RepauditError(f"--features names {repeated[0]!r} twice. Name it once.")
    if not chosen:
        raise RepauditError(
            "No column is left as a feature. Name one with --features, or leave out --target."
        )
    return chosen


def complete(column: pd.Series, role: str, reading: TypedTable) -> pd.Series:
    """The column, if it has a value in every row."""
    missing = np.flatnonzero(column.isna())
    if len(missing):
        is_text = reading.where.lines is not None and column.dtype.kind == "O"
        raise RepauditError(
            f"The {role} {str(column.name)!r} is missing in {len(missing):,} of "
            f"{count(len(column), 'row')}, first on {reading.where(missing[0])}. "
            "Fill them in or remove those rows: an audit never drops a row for you."
            + " If a word such as NA is a value there, --na= keeps it."
            * is_text
        )
    return column
