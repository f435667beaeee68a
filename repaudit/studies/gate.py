"""`--limit` and `--max-loss`, as a gate that has judged nothing yet."""

from typing import Any

from repaudit.engine.validation import is_real
from repaudit.errors import RepauditError
from repaudit.outputs.tolerance import Tolerance, size_of
from repaudit.record.gate import Gate

NEEDS_TOLERANCE = (
    "--limit bounds the share of predictions that change, and these are numbers. Say with "
    "--tolerance how far one may move and still count as unchanged."
)


def require_room_to_differ(tolerance: Tolerance) -> None:
    """For probabilities, where 5 is a slip for 5% that would pass any model."""
    if size_of(tolerance) >= 1:
        raise RepauditError(
            f"Numbers from 0 to 1 never differ by more than --tolerance {tolerance:g}. Give a "
            "smaller one, such as 0.05, or a relative one, such as 5%."
        )


def gate_of(limit: Any, max_loss: Any) -> Gate | None:
    if limit is not None and not (is_real(limit) and 0 <= limit < 1):  # Everything is within 100%.
        raise RepauditError(f"--limit is a share under 1, such as 0.05 for 5%, not {limit!r}.")
    if max_loss is not None and not is_real(max_loss):
        raise RepauditError(f"--max-loss must be a finite number, such as 0.3, not {max_loss!r}.")
    given = {"limit": limit, "max_loss": max_loss}
    limits: dict[str, Any] = {k: float(value) for k, value in given.items() if value is not None}
    return Gate(**limits) if limits else None
