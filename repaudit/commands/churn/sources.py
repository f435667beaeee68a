"""From what the user gave to the section of a record: name it, read it, match it and count."""

import os
from collections.abc import Iterable, Iterator, Mapping, ValuesView
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from repaudit.commands.churn import forms
from repaudit.commands.churn.counting import Counts
from repaudit.commands.churn.reading import (
    Columns,
    SavedFile,
    aligned,
    hashed,
    read,
    require_unique_keys,
)
from repaudit.engine.privacy import encodable
from repaudit.errors import RepauditError
from repaudit.limits import SAVED_MODELS
from repaudit.outputs.tolerance import Tolerance
from repaudit.record.changes import Changes
from repaudit.record.parts import top_of
from repaudit.record.predictions import Predictions
from repaudit.tables.cells import listing, quote
from repaudit.tables.dialect import BorrowedDialect, Dialect
from repaudit.tables.loading import is_path, read_whole

_READERS = 4  # Files read at once. A choice: each takes several times its size while it is read.

Source = tuple[str, Any]
"""A name, and a path or the predictions themselves."""


def named(given: Any, baseline: Any, truth: Any, options: Mapping[str, Any]) -> list[Source]:
    """The models, and then the baseline and the truth where they are given."""
    models = _models(given, baseline, [options.get("key"), options.get("by")])
    SAVED_MODELS.check(len(models))
    if len(models) < 1 + (baseline is None):
        raise RepauditError(
            "Churn is a difference between models. Give the predictions of two or more, or set one "
            "against a --baseline."
            + " In one array, each row is a model and each column a case."
            * (isinstance(given, np.ndarray) and given.ndim > 1)
        )
    extras = {"the baseline": baseline, "the truth": truth}
    sources = [*models, *(each for each in extras.items() if each[1] is not None)]
    paths = {
        k: Path(os.path.abspath(os.path.expanduser(each)))
        for k, (_, each) in enumerate(sources)
        if is_path(each)
    }
    seen: dict[Path, int] = {}
    for k, path in paths.items():
        if seen.setdefault(path.resolve(), k) != k:
            raise RepauditError(
                f"{sources[k][1]} is given twice, and a file always agrees with itself. Name each "
                "once, and leave --baseline and --truth out of the other files."
            )
        if k >= len(models) or not isinstance(given, Mapping):
            sources[k] = _shortest_name(path, paths.values()), sources[k][1]
    return [(encodable(name), source) for name, source in sources]


def _shortest_name(path: Path, paths: Iterable[Path]) -> str:
    """The end of the path that no other has. A record is published, so it names no more folders."""
    others, parts = [each.parts for each in paths if each != path], path.parts[1:]
    endings = (parts[-depth:] for depth in range(1, len(parts)))
    own = (end for end in endings if all(other[-len(end) :] != end for other in others))
    return "/".join(next(own, parts))


def _models(given: Any, baseline: Any, roles: list[Any]) -> list[Source]:
    if isinstance(given, Mapping):
        return [(str(name), each) for name, each in given.items()]
    if baseline is None and hasattr(type(given), "columns"):
        frame = read_whole(given, Dialect()).frame
        kept = [name for name in frame if name in [x for x in roles if isinstance(x, str | int)]]
        return [(str(name), frame[[*kept, name]]) for name in frame if name not in kept]
    if isinstance(given, Iterator | ValuesView):
        given = list(given)
    if isinstance(given, np.ndarray):
        is_one = given.ndim < 2 or len(given) > given.shape[1]  # Cases outnumber models.
    elif isinstance(given, list | tuple):
        first = next(iter(given), None)
        may_be_label = not (baseline is None or is_path(baseline))
        is_file = isinstance(first, str) and (not may_be_label or os.path.exists(first))
        is_one = np.isscalar(first) and not is_file
    else:
        is_one = True
    return [(f"model {k}", each) for k, each in enumerate([given] if is_one else given, 1)]


def measured(
    sources: list[Source],
    has: tuple[bool, bool],
    compare: str,
    tolerance: Tolerance,
    options: Mapping[str, Any],
) -> tuple[Predictions, Changes | None]:
    """`has` says whether the sources end in a baseline, and in the truth."""
    has_baseline, has_truth = has
    by, top = options.get("by"), top_of(compare)
    columns = Columns(
        key=options.get("key"),
        column=options.get("column"),
        target=options.get("target"),
        by=by if isinstance(by, str) else None,
        compare=compare,
    )
    every = _read(sources, columns, BorrowedDialect.of(options), has_truth)
    files, truth = every[: len(every) - has_truth], every[-1] if has_truth else None
    rows: int | None = len(files[0].values)
    if compare == "support":
        arrays, rows = forms.selections(files, options.get("out_of"))
    elif top:
        arrays = forms.rankings(files, top)
    else:
        arrays = forms.predictions(files, truth, compare, tolerance)
    counts = Counts(arrays, tolerance, options.get("metric"), has_baseline=has_baseline)
    models = [counts.model(place, file) for place, file in enumerate(files)]
    if truth and columns.target is None and columns.column in truth.values:
        if truth.sha256 in (each.sha256 for each in models):
            raise RepauditError(
                f"Column {quote(str(columns.column))} of {truth.name} equals a model's answers. "
                "Name the column of right answers with --target."
            )
    section = Predictions(
        form=arrays.form,
        rows=rows,
        models=models[: len(models) - has_baseline],
        baseline=models[-1] if has_baseline else None,
        truth=counts.truth(truth) if truth else None,
        changed=counts.changed,
        tally={} if compare == "support" else counts.tally(),
        segments=[] if by is None else counts.segments(_with_segments(every, by)),
        options={k: each for k, each in options.items() if k != "by" or isinstance(each, str)},
        notes=[*_notes(every), *filter(None, [arrays.note])],
    )
    return section, counts.changes(files[0])


def _read(
    sources: list[Source], columns: Columns, dialect: Dialect, has_truth: bool
) -> list[SavedFile]:
    """Every file, with its rows in the order of the first, unless they are selections."""

    def opened(place: int) -> SavedFile:
        is_truth = has_truth and place == len(sources) - 1
        file = read(*sources[place], columns, dialect, is_truth=is_truth)
        if columns.compare == "support":
            return hashed(file)
        if file.values.empty or (columns.is_ranked and not file.values.notna().any(axis=None)):
            raise RepauditError(f"{file.name} holds no predictions.")
        if place:
            return hashed(aligned(file, first.result()))
        require_unique_keys(file)
        return hashed(file)

    pool = ThreadPoolExecutor(min(_READERS, os.cpu_count() or 1))  # Arrow releases the GIL.
    try:
        first = pool.submit(opened, 0)
        others = pool.map(opened, range(1, len(sources)))
        return [first.result(), *others]
    finally:
        pool.shutdown(cancel_futures=True)


def _with_segments(files: list[SavedFile], by: Any) -> SavedFile:
    """The file whose column gives the segments. The truth is asked first, and then the baseline."""
    if not isinstance(by, str):
        if np.shape(by) != (len(files[0].values),):
            raise RepauditError("`by` must name a column, or hold one value for each row.")
        return replace(files[0], segments=pd.Series(np.asarray(by)))
    for file in reversed(files):
        if file.segments is not None:
            return file
    raise RepauditError(f"No file has a column {quote(by)} for --by.")


def _notes(files: list[SavedFile]) -> list[str]:
    """What the reader said, each once."""
    names: dict[str, list[str]] = {}
    for file in files:
        for note in file.notes:
            names.setdefault(note, []).append(file.name)
    return [f"In {listing(own, most=3)}: {note}" for note, own in names.items()]
