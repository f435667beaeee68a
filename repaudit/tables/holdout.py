"""Whether a holdout can stand for new rows of its table. Messages quote none of its cells."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from repaudit.errors import RepauditError
from repaudit.tables.cells import Places, count, quote
from repaudit.tables.copies import kinds_of_row, numbers_the_rows
from repaudit.tables.order import ranks_in
from repaudit.tables.table import Table, is_text

_DEVIATIONS = 5
"""Standard deviations allowed to chance, both in the table's own repeats and in the overlap."""


def beside(table: Table, holdout: Table) -> Table:
    """The holdout with the table's column labels. Raises if it has other kinds or the same rows."""
    frame = holdout.frame.set_axis(table.frame.columns, axis=1)
    for name, column in table.frame.items():
        if is_text(column) and frame[name].isna().all():  # Read as numbers, for want of any text.
            frame[name] = frame[name].astype(object).astype(column.dtype)
    ours, theirs = (
        pd.concat([features, *[each.target] * (holdout.target is not None)], axis=1)
        for features, each in ((table.frame, table), (frame, holdout))
    )
    for (name, own), (_, other) in zip(ours.items(), theirs.items(), strict=True):
        if is_text(own) != is_text(other) and own.notna().any():
            raise RepauditError(
                f"Column {quote(str(name))} holds {'text' if is_text(other) else 'numbers'} here, "
                f"and not in {table.name}. Write it alike in both, or save both as Parquet."
            )
    notes = [*holdout.notes, *_overlap(ours, theirs.set_axis(ours.columns, axis=1), table.name)]
    if table.target is not None and holdout.target is None:
        notes.append(f"There is no column {quote(table.target_name or '')}, so there is no loss.")
    elif table.target is not None and holdout.target is not None and is_text(table.target):
        are_classes = table.target.duplicated(keep=False).all()
        if are_classes and not holdout.target.isin(table.target.unique()).any():
            raise RepauditError(
                f"Its {quote(table.target_name or '')} has none of the labels of {table.name}, so "
                "every prediction would be wrong. Spell them alike in both."
            )
    return replace(holdout, frame=frame, notes=tuple(notes))


def _overlap(ours: pd.DataFrame, theirs: pd.DataFrame, name: str) -> list[str]:
    """A note on shared rows. Raises if they are far commoner than the table's own repeats."""
    kinds = kinds_of_row(pd.concat([ours, theirs], ignore_index=True))
    own, held = kinds[: len(ours)], kinds[len(ours) :]
    shared, repeats = int(np.isin(held, own).sum()), int((np.bincount(own)[own] > 1).sum())
    expected = len(held) / len(own) * (repeats + _DEVIATIONS * math.sqrt(2 * repeats + 1))
    said = f"{shared:,} of its {count(len(held), 'row')} can also be found in {name}"
    if shared > expected + _DEVIATIONS * math.sqrt(expected):
        raise RepauditError(
            f"{said}, beyond what chance would give. A model would be tested on rows that it has "
            "seen, so every figure would read too low. Remove them from one of the two."
        )
    return [f"{said}."] * bool(shared)


def require_other_groups(ours: pd.Series, theirs: pd.Series) -> None:
    if not numbers_the_rows(ours) and (shared := theirs[theirs.isin(ours)].nunique()):
        raise RepauditError(
            f"It shares {count(shared, 'group')} of {quote(str(ours.name))} with the table. A "
            "model would be tested on subjects that it has seen. Remove them from one of the two."
        )


def require_later(ours: pd.Series, theirs: pd.Series) -> None:
    try:
        times = ranks_in(pd.concat([ours, theirs], ignore_index=True), Places())
    except RepauditError:
        raise RepauditError(
            f"The order {quote(str(ours.name))} is written otherwise than in the table, so nothing "
            "shows which is later. Write both as numbers, or as dates such as 2024-01-31."
        ) from None
    if early := int((times[len(ours) :] <= times[: len(ours)].max()).sum()):
        raise RepauditError(
            f"By {quote(str(ours.name))}, {early:,} of its {count(len(theirs), 'row')} are no "
            "later than the table's last, and probe rows must come after every sample. Cut the two "
            "at one time, or leave out --order."
        )
