"""The report of a calibration."""

from repaudit.record.result import Result
from repaudit.report import calibrate_phrases as said
from repaudit.report import check_text, phrases
from repaudit.report.text import Line

_NO_RETRY = "Trying seeds until one passes would void the certificate. Use a larger --pilot."


def lines(result: Result) -> list[Line]:
    plain_loss = phrases.loss(result)
    first, rest = [], check_text.measurements(result)
    if rest and result.estimate is not None:
        first, rest = rest[:1], rest[1:]
    priced = [Line(text) for text in (said.losses(result), said.price(result)) if text]
    # The pair to debug needs a grid file, and a failed audit leaves none.
    printed = [Line("The last that it printed:")] if result._unsaved.printed else []
    printed += [
        Line(text, indent=6, wraps=False) for text in result._unsaved.printed.splitlines()[-12:]
    ]
    closing = _grid(result), _going_on(result), said.guarantee(result)
    return [
        check_text.headline(result),
        *first,
        *priced,
        *(Line(text) for text in [said.pilot(result)] if text),
        *(line for line in rest if line.text != plain_loss),
        *check_text.finding_lines(result.findings),
        *printed,
        *(Line(text, tone="aside") for text in closing if text),
    ]


def _going_on(result: Result) -> str | None:
    if not result.finished or result.progress is None or result.resample is not None:
        return None
    return "Add --resume to the larger budget, so that the same audit goes on with the same grid."


def _grid(result: Result) -> str | None:
    path = result._unsaved.grid
    if result.verdict == "refuted":
        return f"The grid failed its one audit, so no file was written. {_NO_RETRY}"
    if result.verdict == "invalid" or not result.finished:
        return "No grid file was written."
    what = "The grid" if result.verdict == "certified" else "The grid, which is not certified,"
    if path is None:
        return f"{what} is in this record. repaudit.grids.load_grid reads it."
    return f"{what} is in {path}. Use it with --grid, or in your own code with repaudit.grids."
