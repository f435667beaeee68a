"""Opening saved predictions, and putting the rows of every file in one order."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from repaudit.errors import RepauditError
from repaudit.record.parts import top_of
from repaudit.tables.cells import NUMBER, Places, TypedTable, count, listing, quote
from repaudit.tables.copies import has_fractions
from repaudit.tables.dialect import Dialect
from repaudit.tables.digest import column_digest, combine
from repaudit.tables.files import reading_from
from repaudit.tables.loading import complete, find, is_path, naming, read_whole
from repaudit.tables.table import is_text

_ROWS_LOOKED_AT = 1_000  # Enough to tell probabilities from other numbers. All are checked later.
_ROUNDING = 0.02  # Probabilities saved to two or three places add up to 1 within this.


@dataclass(frozen=True)
class Columns:
    """What the user said of the columns."""

    key: str | None = None
    column: str | None = None
    target: str | None = None
    by: str | None = None
    compare: str = "predictions"

    @property
    def is_ranked(self) -> bool:
        return bool(top_of(self.compare))


@dataclass(frozen=True)
class SavedFile:
    """The parts of one file that are used."""

    name: str
    values: pd.DataFrame
    where: Places
    notes: tuple[str, ...]
    keys: pd.Index | None = None
    ids: Mapping[str, pd.Index] = field(default_factory=dict)
    """With no key: the index and the unused columns, which may show the rows in disorder."""
    segments: pd.Series | None = None
    sha256: str = ""


def read(
    name: str, source: Any, columns: Columns, dialect: Dialect, *, is_truth: bool = False
) -> SavedFile:
    with naming(name):
        table, is_array = _opened(source, dialect, columns)
        if is_array and columns.key is not None:
            raise RepauditError("An array has no column for --key. Save a table with that column.")
        frame, key = table.frame, columns.key and find(columns.key, table, "key")
        if is_array:
            chosen = list(frame.columns)
        else:
            chosen = _answer_columns(table, columns, key, is_truth=is_truth)
            _require_known_header(table, columns, dialect)
        for each in chosen:
            if each in table.doubts:
                raise RepauditError(table.doubts[each])
            if not columns.is_ranked:  # One list may be shorter than another.
                complete(frame[each], "truth" if is_truth else "prediction", table)
        file = SavedFile(name, _of_plain_types(frame[chosen], columns), table.where, table.notes)
        unused = frame.drop(columns=chosen)
        if columns.by in table.columns and not is_array:
            file = replace(file, segments=frame[columns.by])
        if key:
            file = replace(file, keys=pd.Index(complete(frame[key], "key", table)))
        elif not is_array:
            file = replace(file, ids=_possible_ids(unused))
        if columns.compare == "support" and not marks_features(file):
            _require_no_marks(unused)
        return _as_lists(file, unused) if columns.is_ranked else file


def _require_known_header(table: TypedTable, columns: Columns, dialect: Dialect) -> None:
    """Refuse a list whose first line could be a name or an item. As a name it would be lost."""
    is_list = columns.is_ranked or columns.compare == "support"
    is_declared = dialect.header is not None or columns.column is not None
    if not is_list or is_declared or table.where.lines is None or len(table.columns) > 1:
        return
    ((name, column),) = table.frame.items()
    if is_text(column) or NUMBER.fullmatch(str(name)):
        raise RepauditError(
            f"Nothing shows whether {quote(str(name))} is the first item or the column's name. If "
            "it is an item, give --header none. If it is the name, give it as --column."
        )


def _possible_ids(unused: pd.DataFrame) -> dict[str, pd.Index]:
    """The index, and each column of text or whole numbers, by name."""
    plain = (own for _, own in unused.items() if not (has_fractions(own) or _is_nested(own)))
    found = {str(own.name): pd.Index(own) for own in plain}
    return {str(unused.index.name or ""): unused.index, **found}


def _is_nested(column: pd.Series) -> bool:
    return not all(map(pd.api.types.is_hashable, column.dropna().head()))


def _are_marks(column: pd.Series) -> bool:
    """Whether it holds truth values, coefficients, or 0, 1 and -1 over and over."""
    are_signs = column.dtype.kind in "iuf" and column.isin([-1, 0, 1]).all()
    return column.dtype.kind == "b" or (are_signs and not column.is_unique) or has_fractions(column)


def marks_features(file: SavedFile) -> bool:
    """Whether a selection has a row for every feature, and not a list of those that it chose."""
    return file.keys is not None or _are_marks(file.values.iloc[:, 0])


def _require_no_marks(unused: pd.DataFrame) -> None:
    """Refuse names beside a column of marks: they list every feature, so all models agree."""
    for name, column in unused.items():
        if _are_marks(column) and (column == 0).any():
            raise RepauditError(
                f"Column {quote(str(name))} seems to mark some listed features as left out. Give "
                "it as --column and their names as --key, or leave it out of the file."
            )


def hashed(file: SavedFile) -> SavedFile:
    """The file with its digest. Its text becomes categories, which take far less time and room."""
    columns, digests = {}, []
    for name, column in file.values.items():
        columns[name], parts = column.array, [column]
        if column.dtype.kind == "O":
            codes, labels = pd.factorize(column)
            columns[name] = pd.Categorical.from_codes(codes, pd.Index(np.asarray(labels)))
            parts = [pd.Series(codes), pd.Series(labels)]
        digests += [column_digest(each.rename("")) for each in parts]
    return replace(file, values=pd.DataFrame(columns, copy=False), sha256=combine(digests))


def _opened(source: Any, dialect: Dialect, columns: Columns) -> tuple[TypedTable, bool]:
    """The table, and whether it was an array, whose columns have no names."""
    if is_path(source) and os.fspath(source).lower().endswith(".npy"):
        source = _npy(source)
    if isinstance(source, pd.Series):
        source = source.to_frame()
    wanted = {columns.key, columns.by} - {None}
    if isinstance(source, pd.DataFrame) and wanted & {*source.index.names}:
        source = source.reset_index(allow_duplicates=True)
    if is_path(source) or hasattr(type(source), "columns"):
        table = read_whole(source, dialect)
        return replace(table, frame=table.frame.rename(columns=str)), False
    if isinstance(source, set | frozenset):
        source = sorted(source, key=str)
    try:
        if not isinstance(source, list | tuple):
            frame = pd.DataFrame(np.asanyarray(source))
        else:
            frame = _padded(source) if source and _is_list(source[0]) else pd.DataFrame(source)
    except (ValueError, TypeError):
        raise RepauditError(
            "Predictions must be a file, a frame, or an array with one row for each case."
        ) from None
    if frame.columns.empty:
        return TypedTable(pd.DataFrame({"0": []})), True
    return TypedTable(frame.rename(columns=str)), isinstance(frame.columns, pd.RangeIndex)


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def _padded(rows: Sequence[Any]) -> pd.DataFrame:
    lists = [list(row) if _is_list(row) else [] for row in rows]
    width = max(map(len, lists))
    padded = [row + [None] * (width - len(row)) for row in lists]
    return pd.DataFrame(padded, dtype=object).infer_objects()


def _npy(name: str | os.PathLike[str]) -> np.ndarray:
    """A .npy file's array. Mapping it never unpickles, nor believes a size that is too large."""
    try:
        with reading_from(name) as path:
            array = np.array(np.lib.format.open_memmap(path, mode="r"))
        return array.astype(str if array.dtype.kind == "S" else array.dtype.newbyteorder("="))
    except RepauditError:
        raise
    except Exception as error:  # A damaged header raises several kinds.
        raise RepauditError(
            f"This is not a whole .npy file of numbers or text ({error}). Python objects are never "
            "unpickled, so save labels with .astype(str)."
        ) from None


def _answer_columns(
    table: TypedTable, columns: Columns, key: str | None, *, is_truth: bool
) -> list[str]:
    role, flag = ("truth", "--target") if is_truth else ("prediction", "--column")
    if (wanted := columns.target if is_truth else columns.column) is not None:
        if (found := find(wanted, table, role)) == key:
            raise RepauditError(
                f"Column {quote(found)} is the key, so it cannot be the {role} too."
            )
        return [found]
    left = [name for name in table.columns if name not in (key, columns.by)]
    left = [name for name in left if name != columns.target] or left
    if not left:
        raise RepauditError(f"No column is left for the {role}. Name it with {flag}.")
    if is_truth and columns.column in left:
        return [str(columns.column)]
    is_wide = columns.compare == "probabilities" or adds_up_to_one(table.frame[left])
    if columns.is_ranked:  # A user's number or a rank, taken for an item, would hide churn.
        is_wide = len({re.sub(r"\d+", "0", name) for name in left}) == 1
    if len(left) > 1 and (is_truth or not is_wide):
        raise RepauditError(
            f"The columns {listing(left)} could each be the {role}. Name it with {flag}, and any "
            "column that identifies the rows with --key."
            + " The places of a list may also be columns such as item1, item2."
            * columns.is_ranked
        )
    return left


def _of_plain_types(values: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Numbers that are stored as objects, decimals or categories become plain numbers."""
    for name, column in values.items():
        if column.dtype.kind not in "Oc" or isinstance(column.dtype, pd.StringDtype):
            continue
        kind = pd.api.types.infer_dtype(cells := column.astype(object))
        if kind in ("floating", "mixed-integer-float", "decimal"):
            values = values.assign(**{str(name): cells.astype(float)})
        elif kind == "complex" or _is_nested(cells):
            if not columns.is_ranked:
                raise RepauditError(
                    "Cells must be labels or real numbers. Give each part of an answer a column of "
                    "its own. For ranked lists, give --compare top:K."
                )
        else:
            values = values.assign(**{str(name): cells.infer_objects()})
    return values


def adds_up_to_one(frame: pd.DataFrame) -> bool:
    """Whether the columns look like the probabilities of classes."""
    if frame.shape[1] < 2 or any(dtype.kind not in "fiu" for dtype in frame.dtypes):
        return False
    head = frame.head(_ROWS_LOOKED_AT)
    adds_up = ((head.sum(axis=1) - 1).abs() <= _ROUNDING).all() and head.min().min() >= 0
    return bool(adds_up) and any(dtype.kind == "f" for dtype in frame.dtypes)


def _as_lists(file: SavedFile, unused: pd.DataFrame) -> SavedFile:
    """One ranked list in each row. A lone column has one in each cell, for each key, or in all."""
    if file.values.shape[1] > 1 or file.values.empty:
        return file
    items = file.values.iloc[:, 0]
    if _is_list(items.iloc[0]):
        return replace(file, values=_padded(items.tolist()))
    lists, keys = pd.factorize(np.zeros(len(items)) if file.keys is None else file.keys)
    _require_sorted(unused.select_dtypes("number").astype(float).groupby(lists).diff())
    items = items.astype("Int64") if items.dtype.kind == "i" else items  # Gaps would make floats.
    places = items.groupby(lists).cumcount()
    wide = items.set_axis(pd.MultiIndex.from_arrays([lists, places])).unstack()
    firsts = _taken(file, np.flatnonzero(places == 0))
    return replace(firsts, values=wide, keys=None if file.keys is None else pd.Index(keys), ids={})


def _require_sorted(steps: pd.DataFrame) -> None:
    """If numbers vary within the lists, such as a rank or a score, the rows must follow one."""
    rises, falls = (steps > 0).any(), (steps < 0).any()
    if (rises & falls).any() and not (rises ^ falls).any():
        raise RepauditError(
            f"The lists are not in the order of {listing(list(steps.columns[rises]))}. Sort each "
            "list, best first. If that is no rank or score, leave it out of the file."
        )


def _taken(file: SavedFile, rows: np.ndarray) -> SavedFile:
    lines = rows + 1 if file.where.lines is None else file.where.lines[rows]
    where = Places(file.where.word, lines)
    segments = None if file.segments is None else file.segments.iloc[rows]
    return replace(file, values=file.values.iloc[rows], where=where, segments=segments)


def require_unique_keys(file: SavedFile) -> None:
    if file.keys is not None and not file.keys.is_unique:
        again = int(file.keys.duplicated().argmax())
        raise RepauditError(
            f"{file.name}: The key {quote(str(file.keys[again]))} comes again on "
            f"{file.where(again)}. Each row needs a key of its own."
        )


def aligned(file: SavedFile, first: SavedFile) -> SavedFile:
    """The file with its rows in the order of the first. Raises unless both have the same rows."""
    if file.keys is None or first.keys is None:
        _require_same_order(file, first)
    elif not file.keys.equals(first.keys):
        require_unique_keys(file)
        ours, theirs = file.keys, first.keys
        if (ours.dtype.kind in "iuf") != (theirs.dtype.kind in "iuf"):
            ours, theirs = ours.astype(str), theirs.astype(str)
        rows = ours.get_indexer(theirs)
        if len(ours) != len(theirs) or rows.min() < 0:
            _refuse_missing_keys({first.name: theirs, file.name: ours})
        file = _taken(file, rows)
    # Twenty copies of the keys and the line numbers would take more memory than the predictions.
    where = file.where if file.segments is not None else Places()
    return replace(file, keys=None, ids={}, where=where)


def _require_same_order(file: SavedFile, first: SavedFile) -> None:
    skipped = [note for each in (file, first) for note in each.notes if "empty row" in note]
    if len(file.values) != len(first.values):
        raise RepauditError(
            f"{file.name} has {count(len(file.values), 'row')}, but {first.name} has "
            f"{len(first.values):,}. Every file must be of the same rows."
            + (" An empty row was skipped: it may be a missing prediction." if skipped else "")
        )
    if len(skipped) > 1 and not np.array_equal(_steps(file), _steps(first)):
        raise RepauditError(
            f"{file.name} and {first.name} have empty rows in other places, which may be missing "
            "predictions. Fill them in, or match the rows with --key."
        )
    shared = {name: (own, first.ids[name]) for name, own in file.ids.items() if name in first.ids}
    # An index that only counts the rows agrees in any two files. A named column is evidence.
    named = {name: both for name, both in shared.items() if name}
    agreeing = [ours for ours, theirs in named.values() if ours.equals(theirs)]
    differing = [name for name, both in shared.items() if _are_other_ids(*both)]
    if not differing and len(agreeing) < len(named):  # A shop and a day may be a key together.
        together = map(pd.MultiIndex.from_arrays, zip(*named.values(), strict=True))
        differing = [", ".join(named)] * _are_other_ids(*together)
    if differing and not (agreeing and pd.MultiIndex.from_arrays(agreeing).is_unique):
        what = f"column {quote(differing[-1])}" if differing[-1] else "index"
        raise RepauditError(
            f"The {what} of {file.name} is not that of {first.name}, so their rows may not be in "
            "one order. Match the rows by a named column with --key, sort the files alike, or "
            "leave it out of them."
        )


def _are_other_ids(ours: pd.Index, theirs: pd.Index) -> bool:
    """Whether both identify rows, and differ. The default index counts only if it is reordered."""
    if ours.equals(theirs) or not (ours.is_unique and theirs.is_unique):
        return False
    default = pd.RangeIndex(len(ours))
    has_default = ours.name is None and (ours.equals(default) or theirs.equals(default))
    return not has_default or bool(ours.isin(theirs).all())


def _steps(file: SavedFile) -> np.ndarray:
    """How many lines there are from each row to the next."""
    return np.diff([] if file.where.lines is None else file.where.lines)


def _refuse_missing_keys(keys: Mapping[str, pd.Index]) -> None:
    for has, lacks in (list(keys), list(keys)[::-1]):
        if len(missing := keys[has].difference(keys[lacks], sort=False)):
            raise RepauditError(
                f"{lacks} lacks {count(len(missing), 'key')} that {has} has, such as "
                f"{quote(str(missing[0]))}. Every file must be of the same rows."
            )
