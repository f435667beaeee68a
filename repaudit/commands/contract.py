"""What each command's folder offers for the records that it writes."""

from collections.abc import Iterator
from typing import Protocol

from repaudit.record.result import Result
from repaudit.report.document import Document
from repaudit.review.rerun import Rerun


class Verifier(Protocol):
    """The module `verify` of a command. A record is rerun only if it has no problems."""

    def problems(self, record: Result, /) -> Iterator[str]:
        """Each way in which the record contradicts itself, in words."""

    def replay(self, record: Result, rerun: Rerun, /) -> None:
        """Run it again, and raise Discrepancy unless it comes out the same."""

    def fresh(self, record: Result, rerun: Rerun, seed: str, /) -> Result:
        """Test the same claim on a new seed, and return the new record."""


class Reporter(Protocol):
    """The module `report` of a command."""

    def document(self, record: Result, /) -> Document: ...
