"""A `check` is of one distribution, of a listed family, or of every coin. Each has its modules."""

from collections.abc import Iterator

from repaudit.commands.check import report, verify
from repaudit.commands.contract import Reporter, Verifier
from repaudit.record.result import Result
from repaudit.report.document import Document
from repaudit.review.rerun import Rerun


def _modules(record: Result) -> tuple[Verifier, Reporter]:
    if record.cases is not None:
        from repaudit.commands.check.family import report as of_family
        from repaudit.commands.check.family import verify as family

        return family, of_family
    if record.coins is not None:
        from repaudit.commands.check.coins import report as of_coins
        from repaudit.commands.check.coins import verify as coins

        return coins, of_coins
    return verify, report


def problems(record: Result) -> Iterator[str]:
    return _modules(record)[0].problems(record)


def replay(record: Result, rerun: Rerun) -> None:
    _modules(record)[0].replay(record, rerun)


def fresh(record: Result, rerun: Rerun, seed: str) -> Result:
    return _modules(record)[0].fresh(record, rerun, seed)


def document(record: Result) -> Document:
    return _modules(record)[1].document(record)
