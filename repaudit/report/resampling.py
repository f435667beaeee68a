"""What the figures from one table are true of, in words."""

from repaudit.record.result import Result

_CAVEATS = {
    "bootstrap": "The bootstrap speaks of the table itself, not of the population behind it.",
    "halves": "Halves of one table give an estimate and no certificate. Intervals allow for what "
    "another table could give. A figure without one may be far from the population's.",
    "blocks": "Blocks assume that the {unit}s are independent draws.",
}


def unit(result: Result) -> str:
    return "group" if result.table and result.table.group else "row"


def whose(result: Result) -> str:
    """To follow a figure. No width would make the bootstrap's hold for the population."""
    return ", for this table's own distribution" * (result.resample == "bootstrap")


def about_resampling(result: Result) -> list[str]:
    """The caveat of a document, if there is a table."""
    return [_CAVEATS[result.resample].format(unit=unit(result))] if result.resample else []
