"""One struct for each kind of record. A new field gets a default, so that old records load."""

# ruff: noqa: RUF012  # msgspec gives each record its own copy of an empty default.

from typing import Any, Literal

from repaudit.record.calibration import Calibration
from repaudit.record.changes import Changes
from repaudit.record.comparison import Comparison, ModelDifference, Retraining, Round, Row
from repaudit.record.gate import Gate
from repaudit.record.paper import StatementResult, Suite
from repaudit.record.parts import Audited, Evidence, Guards, Provenance, Rule
from repaudit.record.predictions import Predictions
from repaudit.record.result import Result
from repaudit.record.sections import Cases, Coins, Point, Search, Sweep
from repaudit.table import study_tagged


class ScopedRecord(Result, kw_only=True):
    """A record that says which algorithm was audited, and how."""

    confidence: float
    audited: Audited
    rule: Rule
    guards: Guards
    provenance: Provenance


class AuditRecord(ScopedRecord, kw_only=True):
    """One audit, with the outcome of each pair."""

    evidence: Evidence
    changes: Changes | None = None
    retraining: Retraining | None = None
    """Only for a model of `compare`, as are `rounds`."""
    rounds: list[Round] = []


class CalibrationRecord(AuditRecord, kw_only=True):
    """The audit of a calibrated grid, with the pilot that chose it."""

    kind: str = "calibrate"
    loss_unrounded: float | None = None
    calibration: Calibration


class SeriesRecord(ScopedRecord, kw_only=True):
    """Several audits under one scope. A study adds a section that says which."""

    audits: list[AuditRecord] = []


class FamilyRecord(SeriesRecord, kw_only=True):
    points: list[Point] = []
    cases: Cases


class CoinsRecord(SeriesRecord, kw_only=True):
    rho: float
    n: int
    coins: Coins


class HuntRecord(SeriesRecord, kw_only=True):
    kind: str = "hunt"
    search: Search


class SweepRecord(SeriesRecord, kw_only=True):
    kind: str = "sweep"
    points: list[Point] = []
    exponent: float | None = None
    n_needed: int | None = None
    sweep: Sweep


class ComparisonRecord(SeriesRecord, kw_only=True):
    kind: str = "compare"
    retraining: Retraining
    rows: list[Row] = []
    differences: list[ModelDifference] = []
    comparison: Comparison
    gate: Gate | None = None


class ChurnRecord(Result, kw_only=True):
    """Saved predictions. `estimate` is their mean churn, and `loss` the mean of their losses."""

    kind: str = "churn"
    confidence: float
    provenance: Provenance
    interval_over: Literal["models", "rows"] | None = None
    baseline_loss: float | None = None
    right_to_wrong: float | None = None
    """The share of the rows that the baseline gets right and a model wrong, on average."""
    wrong_to_right: float | None = None
    agreement: float | None = None
    """Of selections, corrected for chance: 1 if they are equal, and about 0 if they are random."""
    predictions: Predictions
    changes: Changes | None = None
    gate: Gate | None = None

    def _figures(self) -> list[dict[str, Any]]:
        """One row for all the models, and then one for each segment and for each model."""
        section = self.predictions
        whole: dict[str, Any] = {
            "model": None,
            "segment": None,
            "rows": section.rows,
            "churn": self.estimate,
        }
        whole |= {"churn_low": self.low, "churn_high": self.high}
        names: tuple[str, ...] = ("interval_over", "loss", "trivial_loss", "baseline_loss")
        names += ("right_to_wrong", "wrong_to_right", "agreement")
        segments = [each.figures() for each in section.segments]
        whole |= {name: getattr(self, name) for name in names}
        return [whole, *segments, *section.figures_by_model()]


class PaperRecord(Result, kw_only=True):
    kind: str = "paper"
    provenance: Provenance
    statements: list[StatementResult]
    suite: Suite


def audits_of(record: Result) -> list[AuditRecord]:
    """The audits that a record is made of. That may be the record itself."""
    if isinstance(record, AuditRecord):
        return [record]
    return record.audits if isinstance(record, SeriesRecord) else []


_STRUCTS: dict[str, type[Result]] = {
    "check": AuditRecord,
    "check:cases": FamilyRecord,
    "check:coins": CoinsRecord,
    "hunt": HuntRecord,
    "sweep": SweepRecord,
    "compare": ComparisonRecord,
    "churn": ChurnRecord,
    "calibrate": CalibrationRecord,
    "paper": PaperRecord,
}


def struct_tagged(tag: str) -> type[Result]:
    """A study may define its own. Those above are found without loading the engine."""
    return _STRUCTS.get(tag) or study_tagged(tag).record
