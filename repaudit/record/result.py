"""What every kind of record has in common. `kinds` adds what each has of its own."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import msgspec

from repaudit.record.atomic import write_atomically
from repaudit.record.calibration import Calibration
from repaudit.record.changes import Changes
from repaudit.record.checks import Outcome
from repaudit.record.comparison import Comparison, ModelDifference, Retraining, Round, Row
from repaudit.record.gate import Gate
from repaudit.record.paper import StatementResult, Suite
from repaudit.record.parts import (
    EXIT_CODES,
    Accuracy,
    Audited,
    CommonOutput,
    Evidence,
    Figure,
    Finding,
    Guards,
    Method,
    Parting,
    Percentage,
    Provenance,
    Resample,
    Rule,
    Sameness,
    Spread,
    TableUse,
    Verdict,
    Witness,
)
from repaudit.record.progress import Progress
from repaudit.record.publishing import published
from repaudit.record.replacing import require_own_record, subject_of
from repaudit.record.sections import Cases, Coins, Point, Search, Sweep
from repaudit.record.strict_json import checksum
from repaudit.table import reports, tag_of

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas as pd

FORMAT = 1
EDITION = 3
"""Raised when runs are seeded, compared or checked otherwise, or an approximate figure changes.

It only says which release wrote a record: every audit follows today's rules.
"""
_COMMITS = {1: "b8d5cef", 2: "7a5f1d5"}
"""Of the two releases that both call themselves 0.1.0."""
_POSITIONS = 1_000
"""Without a table, a whole number below this is taken for an index, and a larger one for an ID."""

R = TypeVar("R", bound="Result")


@dataclass
class Unsaved:
    """Details for the terminal, such as paths and printed text, that a saved record leaves out."""

    path: str | None = None
    """The audit file, as it was typed."""
    command: str | None = None
    data: str | None = None
    holdout: str | None = None
    grid: str | None = None
    difference: tuple[str, str] | None = None
    """The witness's two values."""
    failed_pair: int | None = None
    printed: str = ""
    """The end of what a failed run printed."""
    wrote_files: bool = False
    """Whether the code was seen to write a file or to start a process."""
    shows_rows: bool = False
    """Whether the user lets the saved record hold values from the data."""
    public_names: frozenset[str] = frozenset()
    """Text that it may hold in any case: the table's column names and the file's literals."""


class _Blanks:
    """What a record gives, as an attribute and in its JSON, for a field of another kind."""

    __slots__ = ()
    evidence: Evidence | None = None
    changes: Changes | None = None
    retraining: Retraining | None = None
    rounds: Sequence[Round] = []
    audits: Sequence[Result] = []
    search: Search | None = None
    points: list[Point] | None = None
    exponent: float | None = None
    n_needed: int | None = None
    sweep: Sweep | None = None
    loss_unrounded: float | None = None
    calibration: Calibration | None = None
    statements: list[StatementResult] | None = None
    suite: Suite | None = None
    cases: Cases | None = None
    coins: Coins | None = None
    rows: list[Row] | None = None
    differences: list[ModelDifference] | None = None
    comparison: Comparison | None = None
    gate: Gate | None = None


BLANKS = {name: getattr(_Blanks, name) for name in _Blanks.__annotations__}


class Result(msgspec.Struct, _Blanks, kw_only=True, dict=True):
    """A verdict with its scope and its evidence. A figure that cannot honestly be given is None."""

    format: int = FORMAT
    edition: int = 1
    """Numbers the rules of the release that wrote it. The first release wrote no number."""
    kind: str = "check"
    """The command that wrote it."""
    verdict: Verdict
    reason: str | None = None
    """Why the verdict is `inconclusive`."""
    finished: bool = True
    out_of_time: bool = False
    """`--time` stopped it. Such an audit is unfinished, but has had its guards."""
    rho: float | None = None
    list_size: int | None = None
    """L of `--list`. Each run then has its own r, and rho and its figures are of the share of runs
    outside the best list of L outputs."""
    n: int | None = None
    confidence: float | None = None

    pairs: int = 0
    disagreements: int | float | None = None
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    monte_carlo_error: float | None = None
    pairs_needed: int | None = None
    rows_needed: int | None = None
    accuracy: Accuracy | None = None

    seed: int | str = 0
    method: Method | None = None
    compare: Sameness = "exact"
    tolerance: float | Percentage = 0.0
    """Absolute, or else relative and written as `5%`."""
    churn: float | None = None
    """The share of the rows on which two runs may differ. The measured churn is in `spread`."""
    output: str | None = None
    probes: int | None = None
    resample: Resample | None = None
    replace: float | None = None
    """The share of the rows in which two samples differ. `compare` has it in `retraining`."""
    exact: bool = True
    threads: int = 1
    parameters: dict[str, Any] = {}
    independent_rows: bool = True
    """False where the author declared that the rows of a sample are not independent draws."""

    runs: int = 0
    drawn_mean: float | None = None
    drawn_most: int | None = None
    sample_rows: int | None = None
    """How many rows a sample held, where that was more than the sampler was asked for."""
    loss: float | None = None
    loss_name: str | None = None
    metric: str | None = None
    trivial_loss: float | None = None
    loss_interval: tuple[float, float] | None = None
    """A t-interval, which is approximate and decides nothing."""
    spread: Spread | None = None
    parting: Parting | None = None
    commonest: list[CommonOutput] = []
    findings: list[Finding] = []
    witness: Witness | None = None

    audited: Audited | None = None
    table: TableUse | None = None
    rule: Rule | None = None
    guards: Guards | None = None
    checks: dict[str, Outcome] | None = None
    """What each check came to. None in a record from before they were listed."""
    provenance: Provenance | None = None
    progress: Progress | None = None

    @cached_property
    def _unsaved(self) -> Unsaved:
        return Unsaved()

    @property
    def _tag(self) -> str:
        return tag_of(msgspec.structs.asdict(self))

    @property
    def _is_older(self) -> bool:
        """Whether a release with other checks and other approximate figures wrote it."""
        return self.edition < EDITION

    @property
    def _order(self) -> str | None:
        return self.table.order if self.table else None

    @property
    def _own_probes(self) -> int:
        """How many units of its table each pair uses up as probes."""
        return 0 if self.table and self.table.holdout else self.probes or 0

    @property
    def _delta(self) -> float | None:
        """The bound of the claim of accuracy: delta, or the mean as a share of its range."""
        return self.accuracy._bound if self.accuracy else None

    @property
    def _churn(self) -> Figure | None:
        """The mean churn, where that leads the reports."""
        return self.spread.approximate if self.spread else None

    @property
    def _bounds(self) -> list[float]:
        """The bound of each claim that it makes."""
        return [bound for bound in (self.rho, self._delta) if bound is not None]

    @property
    def _outcome(self) -> str:
        """The verdict, or for an estimate with a gate, what the gate came to."""
        if self.gate is None or self.verdict != "estimated":
            return self.verdict
        return "gate passed" if self.gate.passed else "gate failed"

    @property
    def _exit_code(self) -> int:
        return 1 if self._outcome == "gate failed" else EXIT_CODES[self.verdict]

    def _with(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        changed = msgspec.structs.replace(self, **changes)
        changed.__dict__["_unsaved"] = self._unsaved
        return changed

    def _as(self, struct: type[R], **changes: Any) -> R:
        """A record of another kind, with the fields that both kinds have."""
        shared = {*struct.__struct_fields__} & {*self.__struct_fields__} - {"kind"}
        changed = struct(**{name: getattr(self, name) for name in shared} | changes)
        changed.__dict__["_unsaved"] = self._unsaved
        return changed

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the record as JSON, whole or not at all.

        Without `force`, it replaces nothing but a record of the same subject.
        """
        files = [each._unsaved.path for each in (self, *self.audits) if each._unsaved.path]
        require_own_record(path, subject_of(self), files, force=force)
        write_atomically(path, to_json(self).encode())

    def to_frame(self) -> pd.DataFrame:
        """The unrounded figures: a row for an audit, or for each point, model or statement."""
        frame: pd.DataFrame = reports().as_frame(self)
        return frame

    def to_figure(self) -> matplotlib.figure.Figure:
        """The figure of `repaudit report -o FILE.pdf`, to change or save: one column, no title."""
        figure: matplotlib.figure.Figure = reports().as_figure(self)
        return figure

    def __bool__(self) -> bool:
        # Otherwise `assert repaudit.check(...)` would pass on a refuted claim.
        return self._exit_code == 0

    def __repr__(self) -> str:
        shown = ("kind", "verdict", "rho", "n", "pairs", "estimate", "low", "high")
        return f"Result({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    def __str__(self) -> str:
        return str(reports().as_text(self))

    def _repr_html_(self) -> str:
        return str(reports().as_fragment(self))


def to_json(result: Result) -> str:
    """The record as it may be published, with a checksum that shows a later edit."""
    fields = msgspec.json.decode(msgspec.json.encode(for_publishing(result)))
    for each in (fields, *fields.get("audits", ())):
        each |= {name: each.pop(name, blank) for name, blank in BLANKS.items()}
    fields["checksum"] = checksum(fields)
    return json.dumps(fields, indent=2) + "\n"


def for_publishing(result: Result) -> Result:
    known = [each._unsaved for each in (result, *result.audits)]
    if "_file_name" in result.__dict__ or any(each.shows_rows for each in known):
        return result  # One that was read from a file stays as it was.
    public = {name for each in known for name in each.public_names}
    return published(result, public, result.table.columns if result.table else _POSITIONS)


def release_of(edition: int, version: str) -> str:
    """What to install, to run a record under the rules that wrote it."""
    return f"repaudit {version}" + (f" (commit {_COMMITS[edition]})" if edition in _COMMITS else "")
