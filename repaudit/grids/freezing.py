"""Freezing a pipeline's imputers and encoders, and reading later fits in those frozen terms.

Both work by changing one cell of a row at a time and watching what comes out. So they need no
private attribute of any step, and they cover every step that treats each column on its own.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np
from msgspec import structs

from repaudit.engine.subject.models.anatomy import parts
from repaudit.errors import RepauditError
from repaudit.grids.frozen import Array, Frozen, FrozenColumn, as_frame, dense

# These are choices. More cells and rows take longer, and miss fewer steps that are not linear.
MOST_LEVELS = 500  # of one categorical column
_REAL_CELLS_TRIED, _MIXED_ROWS = 50, 12
LONG_STEP = 2.0**30
"""A step this long measures a slope precisely, however large the feature's offset is."""
_NEAR, _BETWEEN, _FAR = 0.37, -2.61, LONG_STEP + 0.37
"""Cells to try, picked to be unlike any category or marker of a missing value."""
REJECTIONS = (ValueError, TypeError, KeyError, AttributeError)
"""What a step raises on rows that it cannot take."""
Respond = Callable[[Sequence[Any]], Array]


def freeze(front: list[Any], X: Any) -> Frozen:
    """What these fitted steps do to each column of X, the rows that they were fitted on."""
    frame = as_frame(X)
    base = [_plain(next(iter(cells.dropna()), math.nan)) for _, cells in frame.items()]
    stated = [getattr(part, "missing_values", None) for _, part in parts(front)]
    markers = sorted({float(each) for each in stated if isinstance(each, Real) and each == each})

    def column(place: int, name: Any, cells: Any) -> FrozenColumn:
        def respond(values: Sequence[Any]) -> Array:
            return _through(front, [base, *_varied(base, place, values)])[1:]

        counts = cells.value_counts(sort=False).sort_values(ascending=False, kind="stable")
        counts = counts[counts > 0]
        seen = [_plain(each) for each in counts.index]
        numeric = all(isinstance(each, Real) for each in seen)
        found = _number(respond, seen, markers) if numeric else _unused(respond, seen)
        found = found or _category(respond, cells, seen, counts.tolist(), numeric)
        if found is None:
            raise _refusal(front, f"column {name} is neither a number nor a category to them")
        return structs.replace(found, name=name if isinstance(name, str) else None)

    return tuple(column(place, *each) for place, each in enumerate(frame.items()))


def in_frozen_terms(front: list[Any], weights: Array, frozen: Frozen) -> tuple[Array, Array]:
    """The slopes and the shift with which the frozen features best give front(X) @ weights."""
    if (given := front[0].n_features_in_) != len(frozen):
        raise RepauditError(f"The grid is for a model with {len(frozen)} columns, not {given}.")
    names, theirs = [each.name for each in frozen], getattr(front[0], "feature_names_in_", ())
    if set(theirs) == set(names) and list(theirs) != names:
        raise RepauditError(f"The grid is for the columns {names}, in that order.")
    tried = [_cells_to_try(column) for column in frozen]
    base, rng = [cells[0] for cells in tried], np.random.default_rng(0)
    singles = [row for place, cells in enumerate(tried) for row in _varied(base, place, cells)]
    picks = np.array([_picks(*each, rng) for each in zip(frozen, tried, strict=True)])
    mixed = [[cells[k] for cells, k in zip(tried, row, strict=True)] for row in picks.T]
    outputs = _through(front, singles + mixed)
    if np.isnan(outputs[0]).any():
        raise _refusal(front, "they reject the categories that were commonest in the pilot")
    changes = (outputs - outputs[0]) @ weights
    *effects, together = np.split(changes, np.cumsum([len(cells) for cells in tried]))
    apart = sum(effect[rows] for effect, rows in zip(effects, picks, strict=True))
    room = 1e-6 * (np.abs(outputs[len(singles) :]) + np.abs(outputs[0])) @ np.abs(weights)
    if (np.abs(together - apart) > room).any():
        raise _refusal(front, "what they make of one column depends on the others")
    slopes, shifts = zip(*map(_fitted, frozen, effects), strict=True)
    return np.vstack(slopes), outputs[0] @ weights + sum(shifts)


def _number(respond: Respond, seen: list[Any], markers: list[float]) -> FrozenColumn | None:
    real = sorted(set(seen) - set(markers))
    real = [*real[:: 1 + len(real) // _REAL_CELLS_TRIED], *real[-1:]]
    values = np.array([_NEAR, _FAR, _BETWEEN, *real, math.nan, *markers], dtype=float)
    outputs = respond(values.tolist())
    slope = (outputs[1] - outputs[0]) / (_FAR - _NEAR)

    def is_at(value: float, output: Array) -> bool:
        room = 1e-6 * (np.abs(output) + np.abs(outputs[0])) + 1e-12
        return bool((np.abs(outputs[0] + (value - _NEAR) * slope - output) <= room).all())

    if not all(map(is_at, values[: 3 + len(real)], outputs)):
        return None
    special = list(zip(values.tolist(), outputs, strict=True))[3 + len(real) :]
    for marker, output in special[::-1]:
        if np.isfinite(output).all() and not is_at(marker, output):
            fill = _NEAR + float((output - outputs[0]) @ slope / (slope @ slope or 1))
            stated = None if math.isnan(marker) else marker
            return FrozenColumn(
                kind="number", fill=fill, marker=stated, flagged=not is_at(fill, output)
            )
    return FrozenColumn(kind="number")


def _unused(respond: Respond, seen: list[Any]) -> FrozenColumn | None:
    outputs = respond(["", *seen[:MOST_LEVELS]])
    return FrozenColumn(kind="unused") if (outputs == outputs[0]).all() else None


def _category(
    respond: Respond, cells: Any, seen: list[Any], counts: list[int], numeric: bool
) -> FrozenColumn | None:
    storable = all(isinstance(each, str | int | float) for each in seen)
    if len(seen) > MOST_LEVELS or not storable:
        return None
    # An encoder gives all unseen values one output. A function of a number would tell them apart.
    strangers = respond([_NEAR, _BETWEEN, _FAR] if numeric else ["never seen", "nor this"])
    if not all(np.array_equal(each, strangers[0], equal_nan=True) for each in strangers):
        return None
    gaps = cells[cells.isna()]
    is_none = len(gaps) > 0 and gaps.iloc[0] is None
    outputs = respond([*seen, None if is_none else math.nan])
    levels, times = [*seen, None], np.array([*counts, len(gaps)])
    # "Missing" is a level if the pilot had missing cells, or if an imputer makes it another level.
    is_filled = (outputs[:-1] == outputs[-1]).all(axis=1).any()
    order = np.argsort(-times, kind="stable")[: len(seen) + bool(len(gaps) or is_filled)]
    if np.isnan(outputs[order]).any():
        return None
    return FrozenColumn(
        kind="category",
        levels=tuple(levels[k] for k in order),
        shares=tuple((times[order] / times.sum()).tolist()),
        codes=tuple(map(tuple, _independent(outputs[order] - outputs[order[0]]).tolist())),
        missing_is_none=is_none,
    )


def _independent(codes: Array) -> Array:
    """The sparsest columns that span the rest. Each further one would be a number to round."""
    kept, span = [], np.empty((len(codes), 0))
    for place in np.argsort(np.count_nonzero(codes, axis=0), kind="stable"):
        left = codes[:, place] - span @ (span.T @ codes[:, place])
        if np.linalg.norm(left) > 1e-6 * np.linalg.norm(codes[:, place]) + 1e-12:
            kept.append(place)
            span = np.column_stack([span, left / np.linalg.norm(left)])
    return codes[:, sorted(kept)]


def _cells_to_try(column: FrozenColumn) -> list[Any]:
    if column.kind == "category":
        gap = None if column.missing_is_none else math.nan
        return [gap if level is None else level for level in column.levels]
    if column.kind == "unused":
        return [""]
    gaps = [] if column.fill is None else [math.nan if column.marker is None else column.marker]
    return [_NEAR, _FAR, _BETWEEN, *gaps]


def _picks(column: FrozenColumn, cells: list[Any], rng: np.random.Generator) -> Any:
    if column.kind == "category":
        return rng.choice(len(cells), _MIXED_ROWS, p=column.shares)
    return rng.choice([k for k, cell in enumerate(cells) if cell != _FAR], _MIXED_ROWS)


def _fitted(column: FrozenColumn, effects: Array) -> tuple[Array, Array]:
    """A column's slopes and its part of the intercept, from the effect of each cell tried."""
    if column.kind == "unused":
        return effects[:0], effects[0]
    if column.kind == "number":
        slope = effects[1] / (_FAR - _NEAR)
        flag = [effects[3] - slope * ((column.fill or 0) - _NEAR)] if column.flagged else []
        return np.array([slope, *flag]), -_NEAR * slope
    known = ~np.isnan(effects).any(axis=1)  # This fit may never have seen a rare level.
    roots = np.sqrt(np.array(column.shares)[known, None])
    design = np.column_stack([np.array(column.codes), np.ones(len(effects))])[known]
    solved = np.linalg.lstsq(roots * design, roots * effects[known])[0]
    return solved[:-1], solved[-1]


def _varied(base: list[Any], place: int, values: Sequence[Any]) -> Iterator[list[Any]]:
    return ([*base[:place], value, *base[place + 1 :]] for value in values)


def _through(front: list[Any], rows: list[list[Any]]) -> Array:
    """What the steps make of each row, and NaN for one that they reject."""

    def answers(rows: list[list[Any]]) -> list[Any]:
        try:
            return list(_transformed(front, rows))
        except REJECTIONS:
            half = len(rows) // 2
            return answers(rows[:half]) + answers(rows[half:]) if half else [np.array([np.nan])]

    outputs = np.array(np.broadcast_arrays(*answers(rows)))
    outputs[~np.isfinite(outputs).all(axis=1)] = np.nan
    return outputs


def _transformed(front: list[Any], rows: list[list[Any]]) -> Array:
    given: Any = as_frame(np.array(rows, dtype=object))
    for place, cells in given.items():
        if not any(cell is None or isinstance(cell, str) for cell in cells):
            given[place] = cells.infer_objects()
    if hasattr(front[0], "feature_names_in_"):
        given.columns = front[0].feature_names_in_
    else:
        given = given.to_numpy()
    return apply_steps(front, given)


def apply_steps(front: list[Any], rows: Any) -> Array:
    for step in front:
        rows = step.transform(rows)
    return np.asarray(dense(rows), dtype=np.float64)


def _plain(cell: Any) -> Any:
    return cell.item() if isinstance(cell, np.number | np.bool_ | np.str_) else cell


def _refusal(front: list[Any], why: str) -> RepauditError:
    names = " and ".join(type(step).__name__ for step in front)
    return RepauditError(
        f"{names} cannot be folded into the coefficients or frozen: {why}. Scalers, SimpleImputer "
        f"and encoders of up to {MOST_LEVELS} levels can. Apply a fixed version of any other step "
        "to the data beforehand."
    )
