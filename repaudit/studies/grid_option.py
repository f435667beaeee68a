"""`--grid`: a claim about the rounded output, on rows that the grid's pilot never saw."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from repaudit.engine.audit.request import Request
from repaudit.engine.workers.session import Session
from repaudit.errors import RepauditError
from repaudit.grids import Decision, Grid, load_grid
from repaudit.record.result import Result
from repaudit.studies.rounded_subject import Deciding, Rounding

_ANOTHER_TABLE = (
    "The grid was calibrated on another table, so no rows are left out. The result holds only "
    "if the two tables share none."
)


def with_grid(
    session: Session,
    request: Request,
    source: str | os.PathLike[str] | Grid | Decision | Result,
    data: Any = None,
) -> Request:
    """`data` is the table as it was given, with the columns that this audit does not use."""
    grid = source if isinstance(source, Grid | Decision) else load_grid(source)
    if isinstance(source, str | os.PathLike):
        session.unsaved.grid = os.fspath(source)
    request = rounded(request, grid)
    table = session.source.table
    if table is None or grid.pilot_rows is None:
        return request
    from repaudit.studies.pilot_rows import find_rows, whole_frame

    used = find_rows(grid.pilot_rows, whole_frame(table, data), table.name)
    if used is None:
        _note(session, _ANOTHER_TABLE)
        return request
    units = used if table.groups is None else np.unique(table.groups[used])
    note = f"The {len(used):,} rows of the grid's pilot are left out"
    if table.groups is not None and np.isin(table.groups, units).sum() > len(used):
        note += ", and so is the rest of their groups. That leaves small groups more often"
    _note(session, f"{note}.")
    return replace(request, reserved=units.tolist())


def rounded(request: Request, grid: Grid | Decision | None) -> Request:
    """The request with its outputs rounded. They are then compared exactly, models included."""
    if isinstance(grid, Decision):
        if request.compare not in (None, "exact") or request.tolerance:
            raise RepauditError(
                "Decisions are compared exactly. Leave out --compare and --tolerance."
            )
    elif request.compare == "support":
        raise RepauditError(
            "A shifted grid turns zeros into other numbers, so under --compare support all "
            "rounded outputs would agree. Leave out --compare, or audit without a grid."
        )
    return replace(
        request,
        adapt=Deciding(grid) if isinstance(grid, Decision) else Rounding(grid),
        grid=grid.sha256 if grid else None,
        grid_scope=grid._scope if grid else None,
        compare=request.compare or "exact",
    )


def _note(session: Session, text: str) -> None:
    table = session.source.table
    assert table is not None
    session.source = replace(session.source, table=replace(table, notes=(*table.notes, text)))
