"""One record made of several audits, saved as it grows and resumed where it stopped."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from msgspec import structs

from repaudit.engine.audit.checkpoints import Checkpointer
from repaudit.engine.audit.plan import Plan
from repaudit.engine.audit.progress import Show
from repaudit.engine.audit.request import Request
from repaudit.engine.audit.resuming import changes, require_same
from repaudit.engine.audit.running import run_audit
from repaudit.engine.audit.timing import turns
from repaudit.engine.privacy import storable
from repaudit.engine.subject.description import outline
from repaudit.engine.workers.dispatch import TimeUp
from repaudit.findings import gravest_first
from repaudit.record.checks import CHECK_NAMES, Outcome, weakest
from repaudit.record.parts import Accuracy, Control, Finding, Guards, Replay, Verdict
from repaudit.record.progress import Progress
from repaudit.record.result import Result
from repaudit.record.typed import AuditRecord, ScopedRecord, as_audit, as_scoped
from repaudit.studies.options import Study

_WEAKEST_FIRST: tuple[Replay, ...] = ("failed", "impossible", "skipped", "pending", "passed")


class Series:
    """`summarise` completes a copy of `blank` that holds the audits so far.

    `other_changes` says how a checkpoint differs in what only its own command knows of.
    """

    def __init__(
        self,
        study: Study,
        blank: ScopedRecord,
        summarise: Callable[[Result], Result],
        other_changes: Callable[[Result], list[str]],
    ) -> None:
        self._study, self._blank, self._summarise = study, blank, summarise
        self._previous = previous = study.record_file.previous
        self._audits: list[AuditRecord] = []
        self._next = 0
        self.checkpointer = Checkpointer(
            lambda: self._record(finished=False), study.record_file.checkpoint
        )
        self.files = dict(blank.provenance.files)
        if previous is not None:
            previous = as_scoped(previous)
            require_same(other_changes(previous) + changes(study.session, previous, blank))
            self.files |= previous.provenance.files
            self._audits = list(map(as_audit, previous.audits))
            for record in (previous, *previous.audits):
                record.__dict__["_unsaved"] = replace(blank._unsaved)

    @property
    def audits(self) -> Sequence[AuditRecord]:
        return self._audits

    def run(self, work: Callable[[], bool]) -> Result:
        """Do the work, which says whether it got to its end, and save the record."""
        if self._previous is not None and self._previous.finished and not self._previous.progress:
            return self._previous
        with self.checkpointer.saving_on_interrupt():
            try:
                result = self._record(finished=work())
            except TimeUp:
                result = self._record(finished=False, out_of_time=True)
        self._study.record_file.save(result)
        return result

    def audit(self, request: Request, label: str, whole: Iterable[str] = ()) -> AuditRecord:
        """The next audit. The parameters named in `whole` are literals, stored unabridged."""
        self._next += 1
        audit = self._audit(self._next - 1, request, label, whole)
        if audit.out_of_time and audit.verdict != "invalid":
            raise TimeUp
        return audit

    def estimates(
        self, requests: Sequence[Request], noun: str, until_refuted: Sequence[int] | None = None
    ) -> bool:
        """Run all, up to one that is invalid, and say whether that is the end of the work.

        They share the `--time`, so that each has an estimate when it is up. With `until_refuted`,
        those audits go on, in that order, and a refutation is an end too.
        """
        workers, audits = self._study.session.workers, self._audits

        def unfinished() -> list[int]:
            order = range(len(requests)) if until_refuted is None else until_refuted
            return [k for k in order if k >= len(audits) or _goes_on(audits[k], requests[k])]

        for served, (index, deadline) in enumerate(turns(workers.deadline, unfinished)):
            if served and time.monotonic() > workers.deadline:
                break
            with workers.until(deadline):
                label = f"{noun} {index + 1} of {len(requests)}"
                audit = self._audit(index, requests[index], label)
            if audit.verdict == "invalid" or (until_refuted and audit.verdict == "refuted"):
                return audit.finished
        if unfinished():
            raise TimeUp
        return True

    def _audit(
        self, index: int, request: Request, label: str, whole: Iterable[str] = ()
    ) -> AuditRecord:
        session = self._study.session
        values = {name: (request.parameters or {})[name] for name in whole}
        previous = self._audits[index] if index < len(self._audits) else None
        if previous is not None and not _goes_on(previous, request):
            return previous
        if previous is not None:
            previous = _storing(previous, {name: storable(v) for name, v in values.items()})

        def keep(audit: Result) -> None:
            audit = _storing(as_audit(audit), values)
            is_final = audit.finished and self._blank.cases is None  # A case may get more pairs.
            self._audits[index : index + 1] = [audit._with(progress=None) if is_final else audit]
            # An audit paces itself, and may have nothing more to save for minutes.
            self.checkpointer.tick(soon=True)

        show = self._labelled(label)
        keep(run_audit(session, request, previous=previous, checkpoint=keep, show=show))
        return self._audits[index]

    def _labelled(self, label: str) -> Show | None:
        show = self._study.show
        return show and (lambda status: show(replace(status, phase=f"{label}: {status.phase}")))

    def _record(self, *, finished: bool, out_of_time: bool = False) -> Result:
        provenance = self._blank.provenance
        files, packages = self.files, provenance.packages
        for audit in self._audits:
            files, packages = audit.provenance.files | files, audit.provenance.packages | packages
        return self._summarise(
            self._blank._with(
                finished=finished,
                out_of_time=out_of_time,
                audits=list(self._audits),
                provenance=structs.replace(
                    provenance,
                    files=dict(sorted(files.items())),
                    packages=dict(sorted(packages.items())),
                ),
                progress=None if finished else Progress(),
            )
        )


def _goes_on(audit: AuditRecord, request: Request) -> bool:
    """Whether it is unfinished, or was left open by a smaller budget."""
    has_room = audit.progress is not None and audit.rule.budget < (request.max_pairs or 0)
    return not audit.finished or has_room


def _storing(audit: AuditRecord, values: Mapping[str, Any]) -> AuditRecord:
    literals = audit.audited.literals | {name: repr(value) for name, value in values.items()}
    audited = structs.replace(audit.audited, literals=literals)
    return audit._with(parameters=audit.parameters | dict(values), audited=audited)


def generalised(study: Study, example: Plan, ranges: Mapping[str, str]) -> ScopedRecord:
    """The blank record of one example, with words for the values of the parameters that vary."""
    record, audited = example.record, example.record.audited
    calls = study.session.call(outline, replace(example.job, ranges=ranges), local=True).calls
    return record._with(
        evidence=None,
        parameters={name: value for name, value in record.parameters.items() if name not in ranges},
        output=record.output and calls["output"].removesuffix("()"),
        audited=structs.replace(
            audited,
            algorithm=calls["algorithm"],
            sample=calls.get("sample"),
            literals={name: text for name, text in audited.literals.items() if name not in ranges},
        ),
    )


def weakest_guards(record: Result) -> Guards | None:
    """What can be said of the guards of all of a record's audits."""
    every = [audit.guards for audit in record.audits if audit.guards is not None]
    if record.guards is None or not every:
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
    halves = [
        (audit.estimate, audit.rho),
        (audit.accuracy and audit.accuracy.estimate, audit._delta),
    ]
    ratios = [(estimate or 0.0) / bound for estimate, bound in halves if bound]
    return audit.verdict == "refuted", max(ratios, default=audit.estimate or 0.0)


def accuracy_of(record: Result, verdict: Verdict, worst: Result | None) -> Accuracy | None:
    """The accuracy section of a series with this verdict. Its figures are those of `worst`."""
    if record.accuracy is None:
        return None
    found = None if worst is None else worst.accuracy
    if verdict == "refuted" and (found is None or found.verdict != "refuted"):
        verdict = "not-refuted"
    if record._delta is None and verdict not in ("invalid", "inconclusive"):
        verdict = "estimated"
    claim = Accuracy(eps=record.accuracy.eps, delta=record._delta)
    return structs.replace(found or claim, verdict=verdict)


def findings_at(places: Iterable[str], audits: Iterable[Result]) -> list[Finding]:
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
    """Places that share one name with the first need only their values."""
    name = first.partition(" = ")[0]
    values = [other.removeprefix(f"{name} = ") for other in others]
    return "; ".join(others) if any(" = " in each for each in values) else ", ".join(values)


def remembers(audit: Result) -> bool:
    """Whether the algorithm carried state between runs, perhaps from another distribution.

    If so, even a refutation says nothing of this distribution, and `check` may not repeat it.
    """
    return any(finding.name == "carried-state" for finding in audit.findings)
