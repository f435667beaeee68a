"""From a file or a DataFrame to a `Table`: choose the columns, check them, hash them."""

import difflib
import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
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
    try:
        reading = (
            _adopt(source, dialect)
            if isinstance(source, pd.DataFrame)
            else read_file(Path(source), dialect)
        )
        return replace(_select(reading, name, target, features, group), dialect=dialect)
    except RepauditError as error:
        raise RepauditError(f"{name or source}: {error}") from error.__cause__


def _adopt(frame: pd.DataFrame, dialect: Dialect) -> TypedTable:
    dialect.refuse("a DataFrame")
    if not any(name is not None for name in frame.index.names):
        return TypedTable(frame)
    return TypedTable(frame, ("The index is not used: reset_index() would make it a column.",))


def _select(
    reading: TypedTable,
    name: str,
    target: str | None,
    features: Sequence[str] | None,
    group: str | None,
) -> Table:
    whole = reading.frame
    names = [str(label) for label in whole.columns]
    _check_shape(whole, names)
    try:
        target_at = None if target is None else _find(target, names, "target")
        group_at = None if group is None else _find(group, names, "group")
        features_at = _feature_places(features, names, target_at, group_at)
    except RepauditError as error:
        if len(names) > 1 or reading.where.word != "line":
            raise
        raise RepauditError(
            f"{error} Only one column was read. If the file has more, give the line of their "
            "names with --header, and what separates them with --sep, such as --sep space."
        ) from None
    for place in (*features_at, target_at):  # a group is only a label, however it is spelled
        if place is not None and names[place] in reading.doubts:
            raise RepauditError(reading.doubts[names[place]])

    frame = _own_copy(whole.iloc[:, features_at])
    labels = groups = None
    if target_at is not None:
        labels = _own_copy(_complete(reading, target_at, "target").to_frame()).iloc[:, 0]
    if group_at is not None:
        groups = pd.factorize(_complete(reading, group_at, "group"))[0].astype(np.intp)

    digests = [column_digest(column) for _, column in whole.items()]
    used = [digests[place] for place in features_at]
    for role, place in (("target", target_at), ("group", group_at)):
        if place is not None:
            used += [role, digests[place]]
    used_at = {*features_at, target_at, group_at}
    is_used = np.array([place in used_at for place in range(len(names))])
    unused = whole.loc[:, ~is_used]
    return Table(
        frame=frame,
        target=labels,
        groups=groups,
        target_name=None if target_at is None else names[target_at],
        group_name=None if group_at is None else names[group_at],
        rows=len(whole),
        columns=len(names),
        units=len(whole) if groups is None else int(groups.max()) + 1,
        name=name,
        notes=reading.notes,
        where=reading.where,
        sha256=combine(used),
        content_sha256=combine(digests),
        copied_rows=exact_copies(whole.loc[:, is_used], unused) if groups is None else 0,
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


def _check_shape(whole: pd.DataFrame, names: list[str]) -> None:
    if whole.empty:
        lack = "column names but no rows" if names else "no columns"
        raise RepauditError(f"The table is empty: it has {lack}. Check how it was exported.")
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        raise RepauditError(
            f"More than one column is named {listing(repeated)}. If those are not the names, "
            "give --header LINE or --header none. Otherwise give each a name of its own."
        )


def _find(wanted: object, names: list[str], role: str) -> int:
    for spelling in (str(wanted), unicodedata.normalize("NFC", str(wanted).strip())):
        if spelling in names:
            return names.index(spelling)
    folded = {name.casefold(): name for name in names}
    nearest = difflib.get_close_matches(str(wanted).casefold(), folded, n=1, cutoff=0)
    raise RepauditError(
        f"There is no column {wanted!r} to use as {'a' if role == 'feature' else 'the'} {role}. "
        f"The nearest name is {folded[nearest[0]]!r}. The columns are {listing(names, most=12)}."
    )


def _feature_places(
    features: Sequence[str] | None, names: list[str], target_at: int | None, group_at: int | None
) -> list[int]:
    if target_at is not None and target_at == group_at:
        raise RepauditError(
            f"Column {names[target_at]!r} is both the target and the group. "
            "The group is the column that says which rows belong to one subject."
        )
    if features is None:
        places = [place for place in range(len(names)) if place not in (target_at, group_at)]
    else:
        wanted = [features] if isinstance(features, str) else features
        places = [_find(feature, names, "feature") for feature in wanted]
    for place, times in Counter(places).items():
        if place in (target_at, group_at):
            role = "target" if place == target_at else "group"
            raise RepauditError(
                f"Column {names[place]!r} is the {role}, so it cannot be a feature too. "
                "Take it out of --features."
            )
        if times > 1:
            raise RepauditError(f"--features names {names[place]!r} twice. Name it once.")
    if not places:
        raise RepauditError(
            "No column is left as a feature. Name one with --features, or leave out --target."
        )
    return places


def _complete(reading: TypedTable, place: int, role: str) -> pd.Series:
    column = reading.frame.iloc[:, place]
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
