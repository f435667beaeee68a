"""What the figures from one table are true of, in words."""

from repaudit.record.result import Result


def whose(result: Result) -> str:
    """To follow a figure. No width would make the bootstrap's hold for the population."""
    return ", for this table's own distribution" * (result.resample == "bootstrap")
