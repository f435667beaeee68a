"""Hints on why a run raised, such as the columns at fault, which a model's error leaves out."""

import re
from typing import Any

import numpy as np

from repaudit.engine.source import LoadedSource
from repaudit.engine.subject.models.anatomy import features_and_target
from repaudit.engine.subject.models.table_samples import seen_by
from repaudit.outputs import Uncomparable

_ABOUT_MISSING = re.compile(r"\bnans?\b|NAType|missing|did not converge", re.IGNORECASE)
_ABOUT_TEXT = re.compile(r"string|\bstr\b|dtypes?\b|non-numeric|input types", re.IGNORECASE)
_ABOUT_LABELS = re.compile(r"Invalid classes|Unknown label type")
_ABOUT_TARGET = re.compile(r"argument: 'y'|requires y|y cannot be None")
_MOST_NAMED = 12  # A choice, to keep the message short.


def explain(source: LoadedSource, error: BaseException, data: Any) -> str:
    """A sentence to follow the report of `error`, or nothing."""
    if isinstance(error, Uncomparable):
        has_output = "output" in source.names
        return "\nHere `result` is what your `output` returns now." if has_output else ""
    message = str(error)
    if "unknown categories" in message:
        return (
            " The probe rows hold a category that the sample lacks. Let the encoder take that, as "
            'with OneHotEncoder(handle_unknown="ignore").'
        )
    if _ABOUT_LABELS.search(message):
        return " The target's values are not classes that this model takes. XGBoost needs 0, 1, 2."
    if _ABOUT_TARGET.search(message) and features_and_target(data)[1] is None:
        return " The model needs a target: name it with --target, or have `sample` return (X, y)."
    about_missing, about_text = _ABOUT_MISSING.search(message), _ABOUT_TEXT.search(message)
    if not (about_missing or about_text):
        return ""
    table = source.table and seen_by(source, source.table)
    text, missing = _suspects(table, features_and_target(data)[0])
    hint = ""
    if about_text and text:
        hint += f" Columns that hold text: {_listed(text)}. Encode them, or leave them out."
    if about_missing and missing:
        hint += f" Columns with missing values: {_listed(missing)}. Impute, or leave them out."
    if about_text and table is not None and table.target is not None and not hint:
        if table.target.dtype.kind not in "biuf":
            hint = f" The target {table.target_name} holds text, which needs a classifier."
    return hint


def _suspects(table: Any, features: Any) -> tuple[list[str], list[str]]:
    """The columns with text, and those with missing values."""
    if table is not None:
        return list(table.text_columns()), list(table.columns_with_missing())
    if hasattr(features, "columns") and hasattr(features, "isna"):
        columns = list(features.items())
        return (
            [str(name) for name, column in columns if column.dtype.kind not in "biufc"],
            [str(name) for name, column in columns if column.hasnans],
        )
    if isinstance(features, np.ndarray) and features.ndim == 2 and features.dtype.kind == "f":
        return [], [f"x{position}" for position in np.flatnonzero(np.isnan(features).any(axis=0))]
    return [], []


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
