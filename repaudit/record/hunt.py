"""The section of a hunt's record."""

from msgspec import Struct

from repaudit.record.parts import Finding


class Failure(Struct, frozen=True, kw_only=True):
    """Where the search met an error, with what `check` needs to meet it again."""

    literals: dict[str, str]
    seed: str
    pair: int | None = None
    timeout: float | None = None


class Search(Struct, frozen=True, kw_only=True):
    """What was searched. The search only proposes; the evidence is in the record's `audits`."""

    family: dict[str, str]
    """Each keyword of `sample`, and its values in words."""
    budget: int
    """The most runs that the search may make. Confirmations and guards come on top."""
    shares: int
    """The most confirmations. Each gets this share of the error that `confidence` allows."""
    runs: int = 0
    distributions: int = 0
    """How many were given pairs."""
    boundaries: int = 0
    """How many of those bisection found, as places where the output changes."""
    guard_runs: int = 0
    replayed: int = 0
    """Runs that followed other distributions under the same r, and were then made afresh."""
    outputs_vary: bool = False
    """Whether two of those runs, on different distributions, gave different outputs."""
    findings: list[Finding] = []
    """Those that belong to no confirmation."""
    failure: Failure | None = None
    log: bytes = b""
    """While unfinished: four bytes for each pair or single run so far, in the search's order."""
