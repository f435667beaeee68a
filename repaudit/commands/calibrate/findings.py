"""What a calibration has to say beyond its audit. `verify` derives the same from the record."""

from collections.abc import Iterator

from repaudit.findings import Level
from repaudit.record.calibration import Regret
from repaudit.record.kinds import CalibrationRecord
from repaudit.record.parts import Finding, found

NAMES = frozenset({"no-better-than-trivial", "unpriced-loss", "nothing-to-round", "more-churn"})
_LEAST_GAIN_KEPT = 0.1
"""A grid that keeps less of the gain over a trivial answer gets a warning. It is a choice."""


def about_the_grid(result: CalibrationRecord) -> Iterator[Finding]:
    section = result.calibration
    if section.grid is None or result.estimate is None:
        return
    if section.regret is not None:
        yield from _against_blind(section.regret)
    if section.price is None:
        return
    if section.grid["lattice"] == "none":
        message = "The two fits of every pilot pair were equal, so the grid changes nothing."
        yield Finding("nothing-to-round", "note", message)
        return
    moved = section.movement
    if moved is not None and moved.measure == "churn" and moved.rounded > moved.unrounded:
        yield found(
            "more-churn",
            f"Rounding raises the mean churn from {percent(moved.unrounded)} to "
            f"{percent(moved.rounded)}: two runs seldom differ, but then by much more.",
        )
    if not section.grid["prices_loss"]:
        yield Finding(
            "unpriced-loss",
            "warning",
            "The grid rounds what `output` computes, and the loss looks at the result behind it, "
            "which stays as it was. So no loss is given. Have `output` return a part of the "
            "result as it is, or do its work in `algorithm`.",
        )
    elif section.price.loss == 0 and section.price.standard_error == 0:
        message = "Rounding never changed the loss. Make sure that it looks at the rounded numbers."
        yield Finding("unpriced-loss", "warning", message)
    else:
        yield from _against_trivial(result, section.grid["rounds"] == "array")


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _against_blind(regret: Regret) -> Iterator[Finding]:
    """Among ties a blind choice is as good as any, and then there is nothing to warn of."""
    gain, kept = regret.blind - regret.without_noise, regret.blind - regret.with_noise
    if gain > regret.blind / 2 and kept <= _LEAST_GAIN_KEPT * gain:
        yield Finding(
            "no-better-than-trivial",
            "warning",
            "With this much noise the decision is hardly better than one that ignores the scores: "
            f"its regret is {regret.with_noise:.3g} against {regret.blind:.3g}. Use more rows, "
            "fewer candidates or a larger rho.",
        )


def _against_trivial(result: CalibrationRecord, is_array: bool) -> Iterator[Finding]:
    loss, unrounded = result.loss, result.loss_unrounded
    of_zeros = result.trivial_loss is None and is_array
    trivial = (
        result.calibration.trivial_loss if result.trivial_loss is None else result.trivial_loss
    )
    if loss is None or unrounded is None or trivial is None:
        return
    if trivial - loss > _LEAST_GAIN_KEPT * max(0, trivial - unrounded):
        return
    rival = "an output of all zeros" if of_zeros else "the trivial predictor, which ignores X"
    message = (
        f"The rounded result is {'no' if loss >= trivial else 'hardly'} better than {rival}: its "
        f"loss is {loss:.4g} against {trivial:.4g}. "
    )
    if unrounded < trivial:
        advice = "It is of no use at this n. Use more rows, fewer parameters or a larger rho."
        yield Finding("no-better-than-trivial", "warning", message + advice)
    else:  # Zero may simply be the right answer.
        level: Level = "note" if of_zeros else "warning"
        yield Finding("no-better-than-trivial", level, f"{message}Nor is the unrounded one.")
