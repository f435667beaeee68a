"""What a study is: three plain functions, for which everything else is written once."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from repaudit.engine.audit.plan import error_of_each_end
from repaudit.engine.audit.request import Request
from repaudit.record.result import Result
from repaudit.report.document import Document
from repaudit.studies.options import Observer

R = TypeVar("R", bound=Result)


@dataclass(frozen=True, kw_only=True)
class Part:
    """One audit of a study, given by how it differs from the study as a whole.

    The runner makes the audit from this, and `verify` holds the recorded audit to it.
    """

    case: Mapping[str, str] = field(default_factory=dict)
    """Its own n, rho or settings, as Python literals."""
    searched: Collection[str] = ()
    """The settings whose values a search chooses."""
    seed: str | None = None
    """Added to the study's seed, to give the audit random streams of its own."""
    decides: bool = True
    """False for an estimate, even where the study has a claim."""
    refute_shares: int = 1
    """It gets one of this many shares of the chance to refute a true claim."""
    confidence_shares: int = 1
    """Its interval is one of this many that must all hold together."""
    adapt: Callable[[Request], Request] = field(default=lambda request: request, compare=False)
    """Any other change to its request, for running it and for replaying it."""
    sample: str | None = None
    """What its scope calls the distribution, if `adapt` draws the samples."""
    model: str | None = None
    """Its name, if each audit has code of its own. The study then checks their scopes itself."""

    def seed_from(self, seed: int | str) -> int | str:
        return seed if self.seed is None else f"{seed}/{self.seed}"

    def confidence_from(self, confidence: float) -> float:
        shares = self.confidence_shares
        return confidence if shares == 1 else float(f"{1 - (1 - confidence) / shares:.15g}")

    def request_from(self, request: Request, values: Mapping[str, Any]) -> Request:
        """This audit's request, given the study's and the values of `case` and `searched`."""
        own = {name: values[name] for name in ("n", "rho") if name in values}
        settings = {name: value for name, value in values.items() if name not in own}
        request = replace(
            request,
            parameters={**(request.parameters or {}), **settings},
            seed=self.seed_from(request.seed),
            confidence=self.confidence_from(request.confidence),
            decide=self.decides,
            **own,
        )
        if request.bounds:
            error = request.refute_error or error_of_each_end(request.confidence)
            request = replace(request, refute_error=error / self.refute_shares)
        return self.adapt(request)


@dataclass(frozen=True)
class Rerun:
    """What a referee gave for `--replay` or `--fresh`. All code that is run comes from `file`."""

    file: str
    options: Mapping[str, Any]
    """Any of data, grid, parameters, jobs, timeout, executor, scheduler and json."""
    observer: Observer | None = None
    notes: list[str] = field(default_factory=list)
    """What the referee should know about the rerun, whatever its result."""


@dataclass(frozen=True, kw_only=True)
class Study(Generic[R]):
    """A kind of record, with the functions that plan it, conclude it and show it."""

    record: type[R]
    section: str = ""
    """The field of the record that says which audits it has, unless they are always the same."""
    plan: Callable[[Any], list[Part]] = lambda _: [Part()]
    """Its audits, from that section alone."""
    conclude: Callable[[R], R] = lambda record: record
    """Its figures and verdict, from its audits. To verify is to conclude again and compare."""
    document: Callable[[R], Document]

    noun: str = "audit"
    """What messages call one of its audits."""
    searches: bool = False
    """Whether it chooses each audit once the one before has ended. If not, they take turns."""
    problems: Callable[[R], Iterable[str]] = lambda _: ()
    """What else `verify` holds against a record, in sentences."""
    replay: Callable[[R, Rerun], None] | None = None
    fresh: Callable[[R, Rerun, str], Result] | None = None
    """In place of the usual `--replay` and `--fresh`, which are in `review.reproduce`."""

    def parts(self, record: R) -> list[Part]:
        return self.plan(getattr(record, self.section, None))

    def name(self, part: Part, index: int) -> str:
        return part.model or f"{self.noun} {index + 1}"
