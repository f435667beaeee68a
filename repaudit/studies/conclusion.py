"""What any study's audits amount to, before its own `conclude` adds to that."""

from collections.abc import Iterable
from typing import TypeVar, get_args

from msgspec import structs

from repaudit.record.checks import CHECK_NAMES, Outcome, weakest
from repaudit.record.kinds import SeriesRecord
from repaudit.record.parts import Accuracy, Control, Finding, Guards, Replay, Verdict, gravest_first
from repaudit.record.progress import Progress
from repaudit.record.result import Result
from repaudit.studies import cases
from repaudit.studies.study import Study

S = TypeVar("S", bound=SeriesRecord)

_GIVEN = (
    *("format", "edition", "finished", "out_of_time", "provenance", "audits", "gate"),
    *("rho", "list_size", "accuracy", "n", "confidence", "seed", "rule", "guards", "checks"),
    *("audited", "table", "resample", "replace", "independent_rows", "retraining", "threads"),
    *("compare", "tolerance", "churn", "output", "probes", "exact", "loss_name", "metric"),
)
"""The fields that say what was asked and run. Every other field follows from these."""
_WEAKEST_FIRST: tuple[Replay, ...] = ("failed", "impossible", "skipped", "pending", "passed")


def concluded(study: Study[S], record: S) -> S:
    """The record with all that follows from its audits. No figure that it held is kept."""
    parts, audits = study.parts(record), record.audits
    verdict, reason = _verdict(record, len(parts), study.noun)
    places = (cases.named(part.case) or study.name(part, k) for k, part in enumerate(parts))
    settings = {*record.audited.literals, *(name for part in parts for name in part.searched)}
    kept = {*_GIVEN, study.section} & {*record.__struct_fields__}
    common = study.record(verdict=verdict, **{name: getattr(record, name) for name in kept})
    common.__dict__["_unsaved"] = record._unsaved
    return study.conclude(
        common._with(
            reason=reason,
            parameters={k: value for k, value in record.parameters.items() if k in settings},
            accuracy=accuracy_of(record, verdict, None),
            pairs=sum(audit.pairs for audit in audits),
            runs=sum(audit.runs for audit in audits),
            findings=_findings_at(places, audits),
            guards=_weakest_guards(record),
            checks=weakest_checks(record),
            progress=None if record.finished else Progress(),
        )
    )


def _verdict(record: SeriesRecord, count: int, noun: str) -> tuple[Verdict, str | None]:
    """Any one audit can refute the whole, and to certify it takes them all."""
    audits = record.audits
    verdicts = {audit.verdict for audit in audits}
    if "invalid" in verdicts or any(map(remembers, audits)):
        return "invalid", None
    if "refuted" in verdicts:
        return "refuted", None
    if not has_all_audits(record, count):
        return "inconclusive", f"The audit stopped before all its {noun}s were done."
    if left := sum(audit.verdict == "inconclusive" for audit in audits):
        return (
            "inconclusive",
            f"{left} of {count} {noun}s {'is' if left == 1 else 'are'} undecided.",
        )
    return ("estimated" if "estimated" in verdicts else audits[0].verdict), None


def has_all_audits(record: SeriesRecord, count: int) -> bool:
    ended = sum(map(cases.has_ended, record.audits))
    return 0 < count == ended and (record.finished or record.out_of_time)


def _weakest_guards(record: SeriesRecord) -> Guards:
    """What can be said of the guards of all of a record's audits."""
    if not (every := [audit.guards for audit in record.audits]):
        return record.guards
    isolations = {guards.isolation for guards in every}
    # The runs of a search always share their processes.
    alike = len(isolations) == 1 and (record.search is None or "in-place" in isolations)
    return Guards(
        replay=min((guards.replay for guards in every), key=_WEAKEST_FIRST.index),
        replayed=sum(guards.replayed for guards in every),
        isolation=isolations.pop() if alike else "shared",
        control=min((guards.control for guards in every), key=[None, *get_args(Control)].index),
        loads=min(guards.loads for guards in every) if alike else 1,
        control_runs=sum(guards.control_runs for guards in every),
    )


def weakest_checks(record: Result) -> dict[str, Outcome] | None:
    """For each check, the weakest of its outcomes in a record's audits, if they all list them."""
    every = [audit.checks for audit in record.audits if audit.checks is not None]
    if len(every) < len(record.audits):
        return None
    if not every:
        return record.checks
    return {name: weakest(each.get(name, "not-made") for each in every) for name in CHECK_NAMES}


def badness(audit: Result) -> tuple[bool, float]:
    """Orders audits: a refuted one is worst, and then the highest estimate beside its bound."""
    ratios = [(audit.estimate or 0.0) / audit.rho] if audit.rho else []
    ratios += [nearness(audit.accuracy)] if audit.accuracy and audit._delta else []
    return audit.verdict == "refuted", max(ratios, default=audit.estimate or 0.0)


def nearness(claim: Accuracy) -> float:
    """Its mean score beside its bound, which makes cases with unlike bounds comparable."""
    return 0.0 if claim.estimate is None else claim._as_share(claim.estimate) / (claim._bound or 1)


def accuracy_of(record: Result, verdict: Verdict, worst: Result | None) -> Accuracy | None:
    """The accuracy section of a series with this verdict. Its figures are those of `worst`."""
    if record.accuracy is None:
        return None
    found = None if worst is None else worst.accuracy
    if verdict == "refuted" and (found is None or found.verdict != "refuted"):
        verdict = "not-refuted"
    if record._delta is None and verdict not in ("invalid", "inconclusive"):
        verdict = "estimated"
    return (
        structs.replace(found, verdict=verdict)
        if found
        else record.accuracy._without_figures(verdict)
    )


def _findings_at(places: Iterable[str], audits: Iterable[Result]) -> list[Finding]:
    """Each kind once, in the words of the first audit that has it, and with where it was found."""
    seen: dict[tuple[str, str], list[tuple[str, Finding]]] = {}
    for place, audit in zip(places, audits, strict=False):
        for finding in audit.findings:
            seen.setdefault((finding.name, finding.level), []).append((place, finding))
    found = []
    for (place, first), *others in seen.values():
        also = dict.fromkeys(other for other, _ in others if other != place)
        where = f"At {place}" + (f" (also {_after(place, list(also))})" if also else "")
        found.append(Finding(first.name, first.level, f"{where}: {first.message}"))
    return gravest_first(found)


def _after(first: str, others: list[str]) -> str:
    """A list of further places, such as "2, 3" after "p = 1", with no name repeated."""
    name = first.partition(" = ")[0]
    values = [other.removeprefix(f"{name} = ") for other in others]
    return "; ".join(others) if any(" = " in each for each in values) else ", ".join(values)


def remembers(audit: Result) -> bool:
    """Whether the algorithm carried state between runs, perhaps from another distribution.

    If so, even a refutation says nothing of this distribution, and `check` may not repeat it.
    """
    return any(finding.name == "carried-state" for finding in audit.findings)
