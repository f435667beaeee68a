"""The report of a calibration: that of its audit, with the price of rounding."""

from typing import Any

from repaudit.commands.calibrate.summary import percent
from repaudit.commands.check import report as check
from repaudit.record.calibration import Movement, Regret
from repaudit.record.files import name_of
from repaudit.record.kinds import CalibrationRecord
from repaudit.record.result import Result
from repaudit.report import advice, defaults, evidence, phrases
from repaudit.report.command_lines import check_command, holds_its_grid
from repaudit.report.document import Document
from repaudit.report.text import lines_for

_NO_RETRY = "Trying seeds until one passes would void the certificate. Use a larger --pilot."
_GUARANTEE = (
    "The guarantee is for this distribution, this n and this grid, which all runs must share "
    "along with their randomness."
)
_CANDIDATES_SHOWN = 20  # About four lines of a terminal.


def document(result: CalibrationRecord) -> Document:
    section, parts = result.calibration, check.parts(result)
    means = {
        "Loss": result.loss,
        "No noise" if section.decide else "Unrounded": result.loss_unrounded,
    }
    parts["rows"][0] |= {k: "none" if mean is None else f"{mean:.4g}" for k, mean in means.items()}
    parts["data"][0] |= _columns(result)
    if result.audited.grid:
        parts["facts"]["Checksum of the grid"] = result.audited.grid
    if holds_its_grid(result):  # The record can then stand in for the grid's file.
        parts["commands"][check.SAME_AUDIT] = check_command(result, grid_file=name_of(result))
    if section.grid is None:  # Only the first command, which runs no code, does without a grid.
        parts["commands"] = dict(list(parts["commands"].items())[:1])
    drawn = evidence.drawn(result)
    guarantee = [_GUARANTEE] if result.verdict == "certified" else []
    how = " once the output is rounded" if section.decide is None else " with shared noise"
    grid = section.grid or {}
    where = how * bool(grid.get("temperature") or grid.get("lattice", "none") != "none")
    # No command to debug a pair follows: it would need the grid's file, which is not written.
    return defaults.document_for(
        result,
        where=where,
        body=[*check.counts(result), _losses(result), *_prices(result), _pilot(result), drawn],
        culprit=result,
        steps=[advice.to_settle(result), *lines_for(_going_on(result), _grid(result), *guarantee)],
        caveats=defaults.caveats(result) + guarantee,
        **parts,
    )


def _columns(result: CalibrationRecord) -> dict[str, float | None]:
    section, cost = result.calibration, result.calibration.price
    figures = {
        "loss_unrounded": result.loss_unrounded,
        "price": cost.loss if cost else None,
        "distance": cost.distance if cost else None,
        "halved_at": cost.halved_at if cost else None,
    }
    if (moved := section.movement) is not None:
        name = moved.measure.replace("-", "_")
        figures |= {f"mean_{name}": moved.rounded, f"mean_{name}_unrounded": moved.unrounded}
    if section.regret is not None and section.grid is not None:
        figures |= {"temperature": section.grid["temperature"], "regret": section.regret.with_noise}
    return figures


def _going_on(result: Result) -> str | None:
    if not result.finished or result.progress is None or result.resample is not None:
        return None
    return "Add --resume to the larger budget, so that the same audit goes on with the same grid."


def _grid(result: CalibrationRecord) -> str | None:
    path = result._unsaved.grid
    if result.verdict == "refuted":
        return f"The grid failed its one audit, so no file was written. {_NO_RETRY}"
    if result.verdict == "invalid" or not result.finished:
        return "No grid file was written."
    what = "The grid" if result.verdict == "certified" else "The grid, which is not certified,"
    if not holds_its_grid(result):
        return f"{what} is in a file of its own: this record leaves out its levels or candidates."
    grid = result.calibration.grid or {}
    holds = " It holds the candidates' names." if grid.get("candidates") else ""
    if grid.get("frozen"):
        holds = " It holds values from your data: each encoder's levels and each imputer's fill."
    if path is None:
        return f"{what} is in this result. repaudit.grids.load_grid reads it.{holds}"
    use = "Use it with --grid, or in your own code with repaudit.grids."
    return f"{what} is in {path}. {use}{holds}"


def _losses(result: CalibrationRecord) -> str | None:
    section = result.calibration
    noiseless = section.grid is not None and section.grid.get("temperature") == 0
    if result.loss is None or result.loss_unrounded is None or noiseless:
        return evidence.loss(result)
    cause = "rounding" if section.decide is None else "the noise"
    text = (
        f"the mean {result.loss_name} is {result.loss:.4g} with {cause}, and "
        f"{result.loss_unrounded:.4g} without it in the pilot"
    )
    if result.trivial_loss is not None:
        return f"{text}; {result.trivial_loss:.4g} for the trivial predictor"
    if section.trivial_loss is not None and section.grid is not None:
        rival = "all zeros" if section.grid["rounds"] == "array" else "the trivial predictor"
        return f"{text}; {section.trivial_loss:.4g} for {rival}"
    return text


def _prices(result: CalibrationRecord) -> list[str | None]:
    section = result.calibration
    if result.verdict == "invalid" or section.grid is None:
        return []
    if section.regret is None:
        return [_movement(section.movement), _price(result)]
    return [_regret(section.regret, section.grid), _chosen(section.regret, section.grid)]


def _movement(moved: Movement | None) -> str | None:
    if moved is None or not moved.unrounded or moved.measure != "churn":
        return None
    after, before = percent(moved.rounded), percent(moved.unrounded)
    return f"the mean churn is about {after} with rounding, and {before} without it"


def _regret(regret: Regret, grid: dict[str, Any]) -> str:
    text = (
        f"the price: a decision scores {regret.with_noise:.2g} below the best on average, against "
    )
    if grid["temperature"]:
        text += f"{regret.without_noise:.2g} with no noise, and "
    return f"{text}{regret.blind:.2g} for a blind decision"


def _chosen(regret: Regret, grid: dict[str, Any]) -> str:
    if not grid["candidates"]:
        return f"the answer is yes in {regret.chosen[0]:.1%} of runs"
    shares = sorted(zip(grid["candidates"], regret.chosen, strict=False), key=lambda row: -row[1])
    text = ", ".join(f"{name} ({share:.1%})" for name, share in shares[:_CANDIDATES_SHOWN])
    if rest := shares[_CANDIDATES_SHOWN:]:
        text += f", and {len(rest):,} more at {rest[0][1]:.1%} or less"
    return f"how often each {'comes first' if grid['rule'] == 'ranking' else 'is chosen'}: {text}"


def _price(result: CalibrationRecord) -> str | None:
    found = result.calibration.price
    if not found or not found.distance:
        return None
    text = f"the price: rounding moves the output by {found.distance:.3g} (root mean square)"
    if found.loss is not None and found.standard_error is not None:
        if found.loss <= 2 * found.standard_error:
            return f"{text}, with no measurable rise in the loss"
        text = f"the price: on the same fits, rounding adds about {found.loss:.2g} to the loss"
    if found.halved_at is None:
        return text
    if result.n is None or abs(found.halved_at) > 1e9:
        return f"{text}; about {found.halved_at:.2g} times the data would halve that"
    amount = phrases.plural(int(float(f"{found.halved_at * result.n:.2g}")), phrases.unit(result))
    return f"{text}; about {amount} in each sample would halve that"


def _pilot(result: CalibrationRecord) -> str:
    section = result.calibration
    size = phrases.plural(section.pilot_pairs, "pair")
    if section.grid is None or section.expected_rho is None:
        return f"the pilot stopped after {len(section.pilot or ()):,} of {size}, with no grid"
    expected = f"expected rho = {phrases.rate(section.expected_rho)}"
    shrinks = " shrank the noisiest directions," if section.grid.get("shrink") else ""
    found = f"chose the grid,{shrinks} and {expected}"
    if section.plain_rho is not None:
        then = f"and {expected} with it" if section.grid["temperature"] else "so none is added"
        found = f"found rho = {phrases.rate(section.plain_rho)} with no noise, {then}"
    elif section.grid["lattice"] == "none":
        found = "found nothing to round"
    return f"a pilot of {size} {found}; {result.runs:,} fits in all"
