"""From a file or a DataFrame to a `Table`: choose the columns, check them, hash them."""

import difflib
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from repaudit.errors import RepauditError
from repaudit.tables.cells import TypedTable, count, listing
from repaudit.tables.copies import exact_copies, numbers_the_rows
from repaudit.tables.dialect import BorrowedDialect, Dialect
from repaudit.tables.digest import column_digest, combine
from repaudit.tables.files import from_arrow, read_file
from repaudit.tables.holdout import beside, require_later, require_other_groups
from repaudit.tables.order import ranks_in, sorted_by_date
from repaudit.tables.table import Table, is_text

_INDEX_UNUSED = "The index is not used: reset_index() would make it a column."
_ONE_COLUMN = (
    " Only one column was read. If the file has more, give the line of their names with --header, "
    "and what separates them with --sep, such as --sep space."
)


def load_table(
    source: Any,
    *,
    target: str | None = None,
    features: Sequence[str] | None = None,
    group: str | None = None,
    order: str | None = None,
    weights: str | None = None,
    holdout: Any = None,
    **written: Any,
) -> Table:
    """Read a CSV, TSV, Parquet or xlsx file, or copy a frame of pandas, polars or Arrow.

    The features are the named columns, or else all that have no other role. `holdout` is a second
    file or frame, which has the probe rows. The other keywords are those of `Dialect`.

    >>> import pandas as pd
    >>> table = load_table(pd.DataFrame({"age": [31, 45, 27], "ill": [0, 1, 0]}), target="ill")
    >>> list(table.frame), table.rows
    (['age'], 3)
    """
    dialect = Dialect.of(written)
    roles = {"target": target, "group": group, "order": order, "weights": weights}
    with naming(_name_of(source) or source):
        reading = read_whole(source, dialect)
        table = _select(reading, _name_of(source), roles, features, dialect)
    if holdout is None:
        return table
    name = _name_of(holdout)
    with naming(f"The holdout {name or holdout}"):
        held = _held_out(table, reading, read_whole(holdout, BorrowedDialect.of(written)), name)
    notes = (*table.notes, *(f"The holdout {name}: {note}" for note in held.notes))
    return replace(table, holdout=held, notes=notes)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _name_of(source: Any) -> str:
    return Path(source).name if is_path(source) else "DataFrame"


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Begins each error with the name of the file that it is about."""
    try:
        yield
    except RepauditError as error:
        raise RepauditError(f"{name}: {error}") from error.__cause__


def read_whole(source: Any, dialect: Dialect) -> TypedTable:
    """Every column of a file or a frame."""
    reading = read_file(source, dialect) if is_path(source) else _adopted(source, dialect)
    if reading.frame.empty:
        lack = "column names but no rows" if len(reading.frame.columns) else "no columns"
        raise RepauditError(f"The table is empty: it has {lack}. Check how it was exported.")
    if repeated := _repeated(map(str, reading.frame.columns)):
        raise RepauditError(
            f"More than one column is named {listing(repeated)}. If those are not the names, "
            "give --header LINE or --header none. Otherwise give each a name of its own."
        )
    return reading


def _adopted(frame: Any, dialect: Dialect) -> TypedTable:
    dialect.refuse("a DataFrame")
    if isinstance(frame, pd.DataFrame):
        has_names = any(name is not None for name in frame.index.names)
        return TypedTable(frame, (_INDEX_UNUSED,) * has_names)
    try:
        return from_arrow(pa.RecordBatchReader.from_stream(frame).read_all())
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise RepauditError(
            "The data must be a file's path or a frame of pandas, polars or Arrow, not "
            f"{type(frame).__name__}. An array becomes one with pandas.DataFrame(array), and a "
            "lazy frame with its collect()."
        ) from error


def _held_out(table: Table, whole: TypedTable, reading: TypedTable, name: str) -> Table:
    """The holdout needs the table's features and order, and may have its target and group."""
    roles = {"target": table.target_name, "group": table.group_name}
    roles = {role: each for role, each in roles.items() if each in reading.columns}
    roles["order"] = table.order_name
    held = _select(reading, name, roles, list(map(str, table.frame)), table.dialect)
    for role, check in (("group", require_other_groups), ("order", require_later)):
        if (column := roles.get(role)) is not None:
            check(whole.columns[column], reading.columns[column])
    where = replace(held.where, word=f"holdout {held.where.word}")
    return beside(table, replace(held, where=where, _order_only=table._order_only))


def _select(
    reading: TypedTable,
    name: str,
    roles: Mapping[str, str | None],
    features: Sequence[str] | None,
    dialect: Dialect,
) -> Table:
    """`roles` names the column, if any, for each use other than as a feature."""
    whole, columns = reading.frame, reading.columns
    named = {role: find(each, reading, role) for role, each in roles.items() if each is not None}
    chosen = _features(features, reading, named)
    for each in (*chosen, *named.values()):
        if each in reading.doubts and each != named.get("group"):  # A label may be spelled anyhow.
            raise RepauditError(reading.doubts[each])
    special = {role: complete(columns[each], role, reading) for role, each in named.items()}
    digests = {name: column_digest(column) for name, column in columns.items()}
    used = [digests[each] for each in chosen]
    used += [part for role, each in named.items() for part in (role, digests[each])]
    is_used = pd.Index(columns).isin([*chosen, *named.values()])
    unused = whole.loc[:, ~is_used]
    target, group, order, weights = map(special.get, ("target", "group", "order", "weights"))
    added = [named["order"]] if order is not None and named["order"] not in chosen else []
    places = pd.Index(columns).get_indexer(pd.Index([*chosen, *added]))
    return Table(
        frame=_own_copy(whole.iloc[:, np.sort(places) if features is None else places]),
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
        order_name=named.get("order"),
        times=None if order is None else ranks_in(order, reading.where),
        sorted_by=sorted_by_date(whole) if order is None else None,
        weights_name=named.get("weights"),
        weights=None if weights is None else _as_weights(weights, reading),
        _order_only=tuple(columns[each].name for each in added),
        _is_numbered=any(numbers_the_rows(column) for _, column in unused.items()),
    )


def _as_weights(column: pd.Series, reading: TypedTable) -> NDArray[np.float64]:
    weights = np.full(len(column), np.nan) if is_text(column) else np.array(column, dtype=float)
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise RepauditError(
            f"The weights {str(column.name)!r} must be finite numbers of 0 or more, and the one on "
            f"{reading.where(bad[0])} is not. Correct it, or name another column."
        )
    if not weights.any():
        raise RepauditError(f"The weights {str(column.name)!r} are all 0. Name another column.")
    return weights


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


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, times in Counter(names).items() if times > 1]


def find(wanted: object, reading: TypedTable, role: str) -> str:
    """The column's name as the table spells it."""
    for spelling in (str(wanted), unicodedata.normalize("NFC", str(wanted).strip())):
        if spelling in reading.columns:
            return spelling
    names = list(reading.columns)
    folded = {name.casefold(): name for name in names}
    nearest = difflib.get_close_matches(str(wanted).casefold(), folded, n=1, cutoff=0)
    is_unsplit = len(names) == 1 and reading.where.word == "line"
    raise RepauditError(
        f"There is no column {wanted!r} to use as {'a' if role == 'feature' else 'the'} {role}. "
        f"The nearest name is {folded[nearest[0]]!r}. The columns are {listing(names, most=12)}."
        + (_ONE_COLUMN if is_unsplit else "")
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
        chosen = [name for name in reading.columns if name not in role_of]
    else:
        wanted = [wanted] if isinstance(wanted, str) else wanted
        chosen = [find(name, reading, "feature") for name in wanted]
    if taken := [name for name in chosen if role_of.get(name, "order") != "order"]:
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
        may_be_a_word = reading.where.lines is not None and column.dtype.kind == "O"
        raise RepauditError(
            f"The {role} {str(column.name)!r} is missing in {len(missing):,} of "
            f"{count(len(column), 'row')}, first on {reading.where(missing[0])}. "
            "Fill them in or remove those rows: an audit never drops a row for you."
            + (" If a word such as NA is a value there, --na= keeps it." if may_be_a_word else "")
        )
    return column
