"""Telling what the files hold, and turning that into arrays that can be compared."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from repaudit.commands.churn.reading import (
    SavedFile,
    adds_up_to_one,
    aligned,
    marks_features,
    require_unique_keys,
)
from repaudit.errors import RepauditError
from repaudit.outputs.tolerance import Tolerance
from repaudit.record.predictions import Form
from repaudit.studies.gate import require_room_to_differ
from repaudit.tables.cells import count, listing, quote
from repaudit.tables.copies import has_fractions

_SAME_KIND = "Save the same kind of prediction in every file."
_PROBABILITY_OF = re.compile(r"^p(rob(a|ability)?)?(_|(?=\d))")
_WHOLE = re.compile(r"(-?\d+)\.0+")


@dataclass(frozen=True)
class Arrays:
    form: Form
    values: np.ndarray
    """By model, row and column. Labels and items are places in `names`, and -1 is no item."""
    names: list[str] = field(default_factory=list)
    truth: np.ndarray | None = None
    """By row and column, in the same form."""
    is_right: np.ndarray | None = None
    """By model and row, where the answers stand for classes."""
    note: str | None = None
    chances: np.ndarray | None = None
    """By model, row and class, where the files hold probabilities."""


def _name(value: Any) -> str:
    """One spelling for a label, since formats differ on whether it is 1, 1.0, "1" or True."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else {"false": "0", "true": "1"}.get(text.lower(), text)


def _coded(frame: pd.DataFrame, names: dict[str, int]) -> np.ndarray:
    """Each label's place in `names`, which takes in any that are new."""
    columns = []
    for _, column in frame.items():
        codes, labels = pd.factorize(column)
        places = [names.setdefault(_name(each), len(names)) for each in labels.tolist()]
        columns.append(np.array([*places, -1], np.min_scalar_type(-len(names) - 1))[codes])
    return np.column_stack(columns)


def _is_numeric(file: SavedFile) -> bool:
    return all(dtype.kind in "biuf" for dtype in file.values.dtypes)


def _has_fractions(file: SavedFile) -> bool:
    return any(has_fractions(column) for _, column in file.values.items())


def _numbers(file: SavedFile) -> np.ndarray:
    if not _is_numeric(file):
        raise RepauditError(
            f"{file.name} holds text, where --tolerance or the other files call for numbers."
        )
    values = file.values.to_numpy(float)
    if not np.isfinite(values).all():
        raise RepauditError(f"{file.name} holds an infinite number. Correct it or remove its row.")
    return values


def _are_chances(values: np.ndarray) -> bool:
    return bool(values.min() >= 0 and values.max() <= 1)


def predictions(
    files: Sequence[SavedFile], truth: SavedFile | None, compare: str, tolerance: Tolerance
) -> Arrays:
    """Labels, numbers or probabilities. Text and whole numbers are labels, without a tolerance."""
    is_declared = compare == "probabilities"
    reals = [each for each in files if _has_fractions(each)]
    _require_one_form(files, reals, is_declared=is_declared, has_tolerance=bool(tolerance))
    columns = _shared_columns(files)
    frames = [
        each.values[columns] if {*each.values} == {*columns} else each.values for each in files
    ]
    are_classes = all(map(adds_up_to_one, frames))
    if not (reals or is_declared or are_classes or tolerance or (truth and _has_fractions(truth))):
        return _labels(frames, truth)
    for each in files:
        numbers = _numbers(each)
        if (is_declared or are_classes) and not _are_chances(numbers):
            raise RepauditError(
                f"{each.name} holds numbers outside 0 to 1 in {listing(columns)}, so they are "
                "not all probabilities. Name one column with --column, and any key with --key."
            )
    values = np.stack([frame.to_numpy(float) for frame in frames])
    if _are_chances(values):
        require_room_to_differ(tolerance)
    if len(columns) > 1 and (is_declared or are_classes):
        as_labels = compare == "predictions" and not tolerance
        return _of_classes(values, columns, truth, as_labels=as_labels)
    form: Form = "probabilities" if is_declared else "numbers"
    if truth is None:
        return Arrays(form, values)
    right = _like(values, _numbers(truth), truth)
    if not (_are_chances(values) and np.isin(right, (0, 1)).all()):
        return Arrays(form, values, truth=right)
    is_right = ((values > 0.5) == right).all(axis=2)
    return Arrays("probabilities", values, ["0", "1"], right, is_right, chances=values)


def _require_one_form(
    files: Sequence[SavedFile], reals: list[SavedFile], *, is_declared: bool, has_tolerance: bool
) -> None:
    """Whole numbers may stand beside fractions only where a flag says that they are no labels."""
    if not reals or len(reals) == len(files):
        return
    are_chances = _are_chances(_numbers(reals[0]))
    for each in files:
        is_real = all(dtype.kind == "f" for dtype in each.values.dtypes)
        is_number = (is_declared and is_real) if are_chances else has_tolerance
        if not (_has_fractions(each) or (is_number and _is_numeric(each))):
            raise RepauditError(
                f"{each.name} holds labels, but {reals[0].name} holds "
                f"{'probabilities' if are_chances else 'real numbers'}. {_SAME_KIND}"
                + " If both are numbers, give a --tolerance."
                * (not are_chances and _is_numeric(each))
            )


def _shared_columns(files: Sequence[SavedFile]) -> list[str]:
    """Several columns are matched by name, and those of an array by position."""
    width = files[0].values.shape[1]
    positions = list(map(str, range(width)))
    named = next((each for each in files if list(each.values.columns) != positions), files[0])
    for each in files:
        own = list(each.values.columns)
        if len(own) != width or (width > 1 and own != positions and {*own} != {*named.values}):
            other = named if len(own) == width else files[0]
            raise RepauditError(
                f"{each.name} has the columns {listing(own)}, but {other.name} has "
                f"{listing(list(other.values.columns))}. {_SAME_KIND}"
            )
    return list(named.values.columns)


def _like(values: np.ndarray, right: np.ndarray, truth: SavedFile) -> np.ndarray:
    if right.shape != values.shape[1:]:
        raise RepauditError(
            f"A prediction has {values.shape[2]} columns, but {truth.name} has {right.shape[1]}."
        )
    return right


def _labels(frames: Sequence[pd.DataFrame], truth: SavedFile | None) -> Arrays:
    names: dict[str, int] = {}
    values = np.stack([_coded(frame, names) for frame in frames])
    predicted, right, is_right = list(names), None, None
    if truth is not None:
        right = _like(values, _coded(truth.values, names), truth)
        if right.min() >= len(predicted):
            raise RepauditError(
                f"{truth.name} has the labels {listing(list(names)[len(predicted) :])}, and none "
                f"of those that are predicted, {listing(predicted)}. Spell them alike in each file."
            )
        is_right = (values == right).all(axis=2)
    words = {"0": "False", "1": "True"} if frames[0].dtypes.iloc[0].kind == "b" else {}
    shown = [words.get(name, name) for name in names]
    return Arrays("labels", values, shown, right, is_right, _near_twins(names))


def _near_twins(names: Collection[str]) -> str | None:
    """A note if labels differ only in spelling, which may be meant. It quotes no cell."""
    plain = {unicodedata.normalize("NFKC", name).casefold().strip().rstrip(".") for name in names}
    if len(plain) == len(names):
        return None
    return "Some labels differ only in case, width, spaces or a full stop, and count as different."


def _of_classes(
    values: np.ndarray, columns: list[str], truth: SavedFile | None, *, as_labels: bool
) -> Arrays:
    """From the probability of each class. A column is named as its class, or as `p_` and that."""
    classes = [_PROBABILITY_OF.sub("", name) for name in columns]
    classes = classes if len({*map(_name, classes)}) == len(columns) else columns
    likeliest, right, is_right = values.argmax(axis=2, keepdims=True), None, None
    if truth is not None:
        names = {_name(name): place for place, name in enumerate(classes)}
        right = _like(likeliest, _coded(truth.values, names), truth)
        if unknown := list(names)[len(classes) :]:
            raise RepauditError(
                f"{truth.name} has the label {quote(unknown[0])}, but the probabilities are of "
                f"{listing(classes)}. Name each column as its class. An array's are 0, 1 and so on."
            )
        is_right = (likeliest == right).all(axis=2)
    if as_labels:
        note = "Each row's likeliest class was compared. A --tolerance compares the probabilities."
        return Arrays("labels", likeliest, classes, right, is_right, note, values)
    certain = None if right is None else (right == np.arange(len(classes))).astype(float)
    return Arrays("probabilities", values, classes, certain, is_right, chances=values)


def rankings(files: Sequence[SavedFile], top: int) -> Arrays:
    """The first items of each list as a set: sorted, with no item twice."""
    names: dict[str, int] = {}
    if (longest := max(each.values.shape[1] for each in files)) < top:
        raise RepauditError(
            f"The top {top:,} cannot be compared, since the longest list has "
            f"{count(longest, 'item')}. Give each item a row or a column of its own, or lower K."
        )
    values = np.full((len(files), len(files[0].values), top), -1, np.int32)
    for each, own in zip(files, values, strict=True):
        if _has_fractions(each):
            raise RepauditError(
                f"{each.name} holds real numbers, such as scores. Save the items themselves, best "
                "first, and name their column with --column."
            )
        own[:, : each.values.shape[1]] = _coded(each.values.iloc[:, :top], names)
        own.sort()
        own[:, 1:][own[:, 1:] == own[:, :-1]] = -1
    return Arrays("rankings", values)


def selections(files: Sequence[SavedFile], out_of: int | None) -> tuple[Arrays, int | None]:
    """A row for each feature that is ever selected, and how many there were to choose from.

    A file lists its features, or has a row for every feature, with 0 or False if it is left out.
    """
    if wide := [each.name for each in files if each.values.shape[1] > 1]:
        raise RepauditError(f"{wide[0]} has several columns. A selection takes one.")
    if any(map(marks_features, files)):
        require_unique_keys(first := files[0])
        labels = range(len(first.values)) if first.keys is None else first.keys.tolist()
        offered = np.array(list(map(_name, labels)), dtype=object)
        chosen = [{*offered[_marks(each, first)]} for each in files]
        out_of = out_of or len(offered)
    else:
        chosen = list(map(_listed, files))
    names = sorted(set().union(*chosen))
    if out_of is not None and out_of < len(names):
        raise RepauditError(f"--out-of is {out_of:,}, but the files name {len(names):,} features.")
    values = np.array([[name in own for name in names] for own in chosen], dtype=bool)
    return Arrays("selections", values[:, :, None], names), out_of


def _marks(file: SavedFile, first: SavedFile) -> np.ndarray:
    if not _is_numeric(file):
        raise RepauditError(
            f"{file.name} holds text, where --key or another file calls for a mark on each "
            "feature: 0 or False if it is left out. A list of selected ones needs only --column."
        )
    return np.asarray(aligned(file, first).values.iloc[:, 0] != 0)


def _listed(file: SavedFile) -> set[str]:
    features = {*map(_name, file.values.iloc[:, 0].tolist())}
    if len(features) < len(file.values):
        raise RepauditError(
            f"{file.name} repeats a value, so it is no list of features. Name each selected one "
            "once, or mark every feature with 1 or 0."
        )
    return features
