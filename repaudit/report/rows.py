"""Audits as the rows of a table: rounded for a reader, or whole for a program."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from repaudit.engine.scoring.means import mean_churn
from repaudit.record.kinds import ScopedRecord
from repaudit.record.parts import columns_of
from repaudit.record.result import Result
from repaudit.report import churn, phrases
from repaudit.report.document import Value
from repaudit.report.phrases import RHO, SYMBOLS

DIFFER = "Differ counts the pairs that did."
LEGEND = (
    f"{RHO} is the chance that two runs on independent samples, with the same randomness, give "
    f"different outputs.\n{DIFFER}\nIntervals are at 95% unless stated. Each row holds for its own "
    "scope only."
)
_STOPPED = (
    "An audit stops as soon as its interval clears the claim, so an interval that ends near the "
    "claim only shows where it stopped."
)
CHURN = "Churn is the mean share of answers that change, and its interval is approximate."
_MISSES = "Misses are the share of runs whose loss is above eps."
_MEAN = "Where a claim is on the mean loss, Misses holds that mean."
_LIST = (
    "Where each run has its own r, Differ, Estimate and Interval are of the runs outside the best "
    "list of outputs."
)
_COLUMNS = (
    *("rho", "n", "confidence", "pairs", "disagreements", "estimate", "low", "high", "loss"),
    *("seed", "method", "compare", "tolerance", "output", "probes", "resample", "exact"),
    *("independent_rows", "runs"),
)
"""The fields of an audit that a CSV file has as they are."""


def shown_audits(study: Result) -> list[Any]:
    """The audits that have figures. One invalid audit hides all: its fault may touch them too."""
    if study.verdict == "invalid":
        return []
    return list(study.audits[: None if study.points is None else len(study.points)])


def settings_that_vary(study: Result) -> list[dict[str, str]]:
    """For each audit, its values of the settings that the study varies."""
    every = [{"n": each.n, "rho": each.rho, **each.parameters} for each in study.audits]
    # The study keeps the values that all its audits share, so one audit is enough to tell.
    fixed = {"n": study.n, "rho": every[0]["rho"] if every else None, **study.parameters}
    varied = {k for own in every for k in own if k not in fixed or fixed[k] != own[k]}
    return [{k: repr(value) for k, value in own.items() if k in varied} for own in every]


def point_rows(study: Result, settings: Sequence[Mapping[str, str]]) -> list[dict[str, str]]:
    """A short row for each audit of a study: its `settings`, and then its figures."""
    has_more_rates = churn.is_measured(study) or study.accuracy is not None
    of_rho = "outside" if study.list_size else "rho" if has_more_rates else "estimate"
    found = []
    for own, audit in zip(settings, shown_audits(study), strict=False):
        cells = {
            "verdict": "" if study.sweep else verdict_cell(study, audit),
            "churn": _churn_cell(audit),
            "pairs": f"{audit.pairs:,}",
            of_rho: "none" if audit.estimate is None else phrases.rate(audit.estimate),
            f"{phrases.level(study)} interval": phrases.ends(audit),
            phrases.miss(study): _misses_cell(audit),
            **_loss_cells(audit),
        }
        found.append({**own, **{heading: cell for heading, cell in cells.items() if cell}})
    return found


def _loss_cells(audit: Result) -> dict[str, str]:
    """The case's own bound, and its loss unless the claim's column is that already."""
    claim, cells = audit.accuracy, {}
    if claim and claim.function and not claim.by_instance:
        cells[claim.function] = f"{getattr(claim, claim._key):.4g}"
    if audit.loss_name and not (claim and claim.within and not claim.by_instance):
        cells[f"mean {audit.loss_name}"] = "none" if audit.loss is None else f"{audit.loss:.4g}"
    return cells


def verdict_cell(study: Result, audit: Result) -> str:
    """Once one audit has refuted the claim, the others need no answer."""
    is_spared = (study.verdict, audit.verdict) == ("refuted", "inconclusive")
    return "left open" if is_spared else audit.verdict


def row(record: ScopedRecord) -> dict[str, str]:
    """A row that states its own scope, so that it can stand among those of other records."""
    ends, level = phrases.ends(record), phrases.level(record)
    return {
        "Algorithm": phrases.subject(record),
        "Churn": _churn_cell(record),
        "Differ": _count_cell(record),
        "Pairs": f"{record.pairs:,}",
        "Estimate": "" if record.estimate is None else phrases.rate(record.estimate),
        "Interval": f"{ends} at {level}" if ends and level != "95%" else ends,
        "Verdict": record.verdict,
        "Misses": _misses_cell(record),
        "Claim": "" if record.rho is None else phrases.rho_claim(record, SYMBOLS),
        "Accuracy": _accuracy_cell(record),
        "Scope": phrases.scope(record),
    }


def _count_cell(record: ScopedRecord) -> str:
    """Such as 3/120. The estimate of a study, or of pairs with several r, rests on no one count."""
    each = 2 if record.list_size else 1
    if record.disagreements is None or record.audits or record.rule.repeats > 1:
        return ""
    return f"{each * record.disagreements:,.0f}/{each * record.pairs:,}"


def _churn_cell(record: Result) -> str:
    found = mean_churn(record)
    return "" if found is None else f"{phrases.share(found.estimate)} {churn.ends(found)}".strip()


def _accuracy_cell(record: Result) -> str:
    if record._delta is not None:
        return phrases.accuracy_claim(record, SYMBOLS)
    return "" if record.accuracy is None else f"{phrases.miss(record)}, no claim"


def _misses_cell(record: Result) -> str:
    if (found := record.accuracy) is None or found.estimate is None:
        return ""
    return f"{phrases.accuracy_figure(found)} {phrases.ends(found)}".strip()


def legend(record: Result) -> str:
    """How to read `row`."""
    said = [LEGEND, *[_LIST] * bool(record.list_size)]
    if record.rule and record.rule.sequential and record.verdict in ("certified", "refuted"):
        said.append(_STOPPED)
    if churn.is_measured(record):
        said += [CHURN, f"Estimate and Interval are those of {RHO}."]
    if record.accuracy is not None:
        said += [_MEAN if record.accuracy.within else _MISSES, phrases.ONE_AT_A_TIME]
    return "\n".join(said)


def data(record: ScopedRecord) -> dict[str, Value]:
    mean = mean_churn(record)
    return {
        "kind": record.kind,
        "verdict": record.verdict,
        "file": record.audited.file,
        "algorithm": record.audited.algorithm,
        "distribution": phrases.distribution(record),
        "parameters": json.dumps(record.parameters, ensure_ascii=False),
        **{name: getattr(record, name) for name in _COLUMNS},
        **({"list_size": record.list_size} if record.list_size else {}),
        **columns_of(record.accuracy),
        **({} if mean is None else {**churn.columns(mean), "churn_limit": record.churn}),
        "scope": phrases.scope(record),
        "findings": " ".join(finding.name for finding in record.findings),
        "checks": " ".join(f"{name}={its}" for name, its in (record.checks or {}).items()),
    }
