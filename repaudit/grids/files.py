"""Reading a grid: strict JSON with a version and a checksum."""

import json
import os
from pathlib import Path
from typing import Any

import msgspec

from repaudit.errors import RepauditError
from repaudit.grids.decision import Decision
from repaudit.grids.grid import FORMAT, Grid
from repaudit.record.publishing import INCOMPLETE
from repaudit.record.result import Result
from repaudit.record.strict_json import checksum, read_json, require_known_format


def load_grid(source: str | os.PathLike[str] | Result) -> Grid | Decision:
    """The grid or decision in a grid file, or in the result or the record of a calibration.

    >>> from repaudit import calibrate
    >>> result = calibrate(lambda x: x.mean(), lambda n, rng: rng.random(n), rho=0.5, pilot=20)
    >>> grid = load_grid(result)
    >>> first, second = (grid.round(x, np.random.default_rng(7)) for x in (0.5, 0.50001))
    >>> bool(first == second)
    True
    """
    if isinstance(source, Result):
        return _whole(source.calibration and source.calibration.grid, "This result")
    if not isinstance(source, str | os.PathLike):
        raise RepauditError(f"A grid is named by its file's path, not by {type(source).__name__}.")
    fields = read_json(Path(source), "grid")
    if isinstance(fields, dict) and isinstance(fields.get("calibration"), dict):
        fields = fields["calibration"].get("grid")
    return _whole(fields, os.fspath(source))


def _whole(fields: Any, name: str) -> Grid | Decision:
    grid = from_fields(fields, name)
    if INCOMPLETE in fields:
        raise RepauditError(
            f"{name} leaves out the levels or candidates of its grid, which may be values from "
            "the data. Use the grid's own file, as in --grid grid.json."
        )
    return grid


def from_fields(fields: Any, name: str) -> Grid | Decision:
    """A record's copy may be incomplete. It then tells what the grid is, and must not be used."""
    kind = fields.get("kind") if isinstance(fields, dict) else None
    if not isinstance(fields, dict) or not (kind in ("grid", "decision") or "lattice" in fields):
        raise RepauditError(
            f"{name} holds no grid. `repaudit calibrate FILE --out grid.json` writes one."
        )
    version = fields.get("format")
    require_known_format(name, "grid", version, FORMAT)
    try:
        if version not in range(1, FORMAT + 1):
            raise RepauditError(f"There is no format {version!r}.")
        # Not strict, since some tools write 3 as 3.0. The checksum catches any real change.
        form: type[Grid | Decision] = Decision if kind == "decision" else Grid
        grid = msgspec.json.decode(json.dumps(fields), type=form, strict=False)
        grid._check()
        intact = fields.get("checksum") == checksum(fields)
        intact |= INCOMPLETE in fields and "checksum" in fields
    except (msgspec.DecodeError, RepauditError, RecursionError, OverflowError) as error:
        raise RepauditError(
            f"{name} is a damaged grid: {str(error).rstrip('.')}. Fetch it again."
        ) from None
    if not intact:
        raise RepauditError(
            f"{name} was changed after it was written, so it is not the grid that was audited. "
            "Fetch it again, or calibrate a new one."
        )
    grid.__dict__["_as_read"] = fields
    return grid
