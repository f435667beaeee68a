"""The one runner of studies. It saves as the work goes, keeps to `--time`, and resumes."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Generic, NamedTuple

from msgspec import structs

from repaudit.engine.audit.checkpoints import Checkpointer
from repaudit.engine.audit.plan import Plan, plan_audit
from repaudit.engine.audit.progress import ProgressUpdate
from repaudit.engine.audit.request import Request, resolved
from repaudit.engine.audit.resuming import changes, require_same
from repaudit.engine.audit.running import run_audit
from repaudit.engine.guards.sampler import is_seeded
from repaudit.engine.job import RunFailure
from repaudit.engine.privacy import storable
from repaudit.engine.scoring.state import AuditState
from repaudit.engine.subject.description import outline
from repaudit.engine.workers.dispatch import TimeUp
from repaudit.errors import RepauditError
from repaudit.record.kinds import AuditRecord
from repaudit.record.literals import value_of
from repaudit.record.parts import usual_budget
from repaudit.studies import cases
from repaudit.studies.conclusion import S, badness, concluded
from repaudit.studies.options import OpenStudy
from repaudit.studies.study import Part, Study

# A choice: with less of the time left than this share, another round would be mostly checks.
_WORTH_ANOTHER_TURN = 0.15
_FIRST_LOOK = 1 / 8
"""The share of the usual budget that every audit gets before any gets more, so that one near its
bound does not hold up one that plainly fails. A choice: 25 / rho pairs refute a plain failure."""

_log = logging.getLogger("repaudit")


class PlannedAudit(NamedTuple):
    opened: OpenStudy
    """The loaded code, with this audit's request."""
    plan: Plan

    @property
    def unstarted(self) -> AuditRecord:
        return AuditState(self.plan.record).result([])


def run_study(
    study: Study[S], opened: OpenStudy, section: Any = None, over: cases.Over | None = None
) -> S:
    """Run or resume the audits that `study.plan(section)` lists, and conclude."""
    return Series(study, opened, *prepared(study, opened, section, over)).run()


def prepared(
    study: Study[S], opened: OpenStudy, section: Any, over: cases.Over | None = None
) -> tuple[S, list[PlannedAudit]]:
    """A record with no audits yet, and their plans, which find a bad value before any work.

    `over` has the values of the cases, of which a record's literals may hold only the types.
    """
    session, parts = opened.session, study.plan(section)
    if not parts:
        raise RepauditError(f"There is nothing to run: these arguments give no {study.noun}.")
    values = cases.cases_of(over) if over else [_values_of(part) for part in parts]
    over = over or {name: cases.from_literals(texts) for name, texts in _varied(parts).items()}
    whole = resolved(session, opened.request)
    requests = [
        resolved(session, part.request_from(whole, own))
        for part, own in zip(parts, values, strict=True)
    ]
    planned = [PlannedAudit(replace(opened, request=r), plan_audit(session, r)) for r in requests]
    first = planned[0].plan.record
    if "n" in over and first.n is None:
        raise RepauditError(
            "This algorithm chooses its own sample size, so n changes nothing. Vary a parameter "
            "that it takes, such as rho."
        )
    if len({each.plan.record.resample for each in planned}) > 1:
        raise RepauditError("These cases would use the table in different ways. Give --resample.")
    claimed = [each.rho for each in requests if each.rho and each.decide]
    ranges = {name: cases.in_words(each) for name, each in over.items()}
    blank = generalised(opened, planned[0].plan, ranges)._as(
        study.record,
        seed=whole.seed,
        confidence=whole.confidence,
        rho=max(claimed, default=None if "rho" in over else whole.rho),
        accuracy=first.accuracy
        and whole.loss_claim
        and structs.replace(first.accuracy, delta=whole.loss_claim.delta, tested=True),
        n=None if "n" in over else first.n,
        **({study.section: section} if study.section else {}),
    )
    return blank, planned


def _values_of(part: Part) -> dict[str, Any]:
    return {name: value_of(text) for name, text in part.case.items()}


def _varied(parts: list[Part]) -> dict[str, list[str]]:
    """The distinct literals of each name that the audits vary."""
    names = dict.fromkeys(name for part in parts for name in part.case)
    return {k: list(dict.fromkeys(p.case[k] for p in parts if k in p.case)) for k in names}


def _listed(parts: list[Part]) -> str:
    words = [f"{name}={','.join(texts)}" for name, texts in _varied(parts).items()]
    return " ".join(words) or str([part.model or part.seed for part in parts])


def generalised(opened: OpenStudy, example: Plan, ranges: Mapping[str, str]) -> AuditRecord:
    """The blank record of one example, with words for the values of the parameters that vary."""
    record, audited = example.record, example.record.audited
    calls = opened.session.call(outline, replace(example.job, ranges=ranges), local=True).calls
    return record._with(
        parameters={name: value for name, value in record.parameters.items() if name not in ranges},
        output=record.output and calls["output"].removesuffix("()"),
        audited=structs.replace(
            audited,
            algorithm=calls["algorithm"],
            sample=calls.get("sample"),
            literals={name: text for name, text in audited.literals.items() if name not in ranges},
        ),
    )


class Series(Generic[S]):
    """The audits of one study so far.

    A study that lists its audits gives them as `planned`, and they take turns. One that searches
    asks for each with `audit`, and its `searched` writes the search's state into a record.
    `changed` says how a search differs from the one in the record to resume, which is then refused.
    """

    def __init__(
        self,
        study: Study[S],
        opened: OpenStudy,
        blank: S,
        planned: Sequence[PlannedAudit] = (),
        searched: Callable[[S], S] = lambda record: record,
        changed: Sequence[str] = (),
    ) -> None:
        self._study, self._opened, self._blank = study, opened, blank
        self._planned, self._searched = planned, searched
        self._audits, self._asked_for, self._has_worked = list(blank.audits), 0, False
        self.files = dict(blank.provenance.files)
        self.checkpointer = Checkpointer(self._record, opened.record_file.checkpoint)
        self._previous = opened.record_file.resumed(study.record)
        if self._previous is not None:
            self._resume(self._previous, list(changed))

    def _resume(self, previous: S, changed: list[str]) -> None:
        study, blank = self._study, self._blank
        before, now = study.parts(previous), study.parts(blank)
        if not study.searches and before != now:
            changed = [f"the {study.noun}s have changed from {_listed(before)} to {_listed(now)}"]
        require_same(changed + changes(self._opened.session, previous, blank))
        self.files |= previous.provenance.files
        self._audits = list(previous.audits)
        previous.__dict__["_unsaved"] = replace(blank._unsaved)
        for index, audit in enumerate(self._audits):
            like = self._planned[index].plan.record if self._planned else blank
            audit.__dict__["_unsaved"] = replace(like._unsaved)

    def run(self, search: Callable[[], bool] | None = None) -> S:
        """Do the work and save the record. A `search` says whether it got to its end."""
        if self._previous is not None and self._previous.finished and not self._previous.progress:
            return self._previous
        self._forget_older_audits()
        with self.checkpointer.saving_on_interrupt():
            try:
                result = self._record(finished=(search or self._run_planned)())
            except TimeUp:
                result = self._record(out_of_time=True)
        self._opened.record_file.finish(result)
        return result

    def _forget_older_audits(self) -> None:
        """Drop the audits that an earlier release finished, since they lack today's checks."""
        older = [
            k for k, audit in enumerate(self._audits) if audit._is_older and not audit.progress
        ]
        if not older:
            return
        _log.warning(
            f"An earlier release finished {len(older):,} of this record's {self._study.noun}s. "
            "They are run again on the same seeds, under today's checks."
        )
        if self._study.searches:
            del self._audits[older[0] :]
        for index in older if self._planned else ():
            self._audits[index] = self._planned[index].unstarted

    def audit(self, request: Request, whole: Iterable[str] = ()) -> AuditRecord:
        """A search's next audit. The settings named in `whole` are literals, stored unabridged."""
        index, self._asked_for = self._asked_for, self._asked_for + 1
        if self._goes_on(index, request):
            if self._is_out_of_time():
                raise TimeUp
            label = f"{self._study.noun} {index + 1}"
            self._advance(index, replace(self._opened, request=request), label, whole)
        audit = self._audits[index]
        if audit.out_of_time and audit.verdict != "invalid":
            raise TimeUp
        return audit

    def _run_planned(self) -> bool:
        """Give every audit a first look, and then the rest of its budget, worst first."""
        every = range(len(self._planned))
        finished = self._take_turns([self._first_look(index) for index in every], every)
        if any(audit.verdict in ("refuted", "invalid") for audit in self._audits):
            return finished
        whole = [_limited(each, each.plan.rule.budget) for each in self._planned]
        worst_first = sorted(every, key=lambda index: badness(self._audits[index]), reverse=True)
        return self._take_turns(whole, worst_first, until_refuted=True)

    def _first_look(self, index: int) -> OpenStudy:
        planned = self._planned[index]
        opened, budget = planned.opened, planned.plan.rule.budget
        if planned.plan.rule.sequential and len(self._planned) > 1 and _can_pause(planned):
            so_far = [each.rule.budget for each in self._audits[index : index + 1] if each.pairs]
            look = math.ceil(_FIRST_LOOK * usual_budget(opened.request.bounds))
            budget = min(budget, max([look, *so_far]))
        return _limited(planned, budget)

    def _take_turns(
        self, audits: list[OpenStudy], order: Sequence[int], *, until_refuted: bool = False
    ) -> bool:
        """Run them up to one that is invalid, and say whether that is the end of the work.

        They share the `--time`, so that each has an estimate when it is up.
        """
        deadline, parts = self._opened.session.workers.deadline, self._study.parts(self._blank)
        shares_time = deadline < math.inf and not until_refuted

        def place_in_line(index: int) -> tuple[bool, int]:
            """An older audit is first, so that a refusal to resume it leaves the record untouched.

            Then come those with the fewest pairs, if the time may run out.
            """
            audit = self._audits[index] if index < len(self._audits) else None
            if audit is None:
                return True, 0
            return not audit._is_older, audit.pairs if shares_time else 0

        def waiting() -> list[int]:
            going_on = (k for k in order if self._goes_on(k, audits[k].request))
            return sorted(going_on, key=place_in_line)

        for index, own_deadline in _turns(deadline, waiting):
            # Models can be compared only on the rounds that all have, so none is passed over.
            if self._is_out_of_time() and not parts[index].model:
                break
            label = parts[index].model or f"{self._study.noun} {index + 1} of {len(parts)}"
            with audits[index].session.workers.until(own_deadline):
                audit = self._advance(index, audits[index], label)
            if audit.verdict == "invalid" or (until_refuted and audit.verdict == "refuted"):
                return audit.finished
        if waiting():
            raise TimeUp
        return True

    def _is_out_of_time(self) -> bool:
        """Whether to stop. One audit always gets a turn, so that each resume gets somewhere."""
        return self._has_worked and time.monotonic() > self._opened.session.workers.deadline

    def _goes_on(self, index: int, request: Request) -> bool:
        """Whether an audit is unfinished, was left open by a smaller budget, or lacks a check."""
        if index >= len(self._audits):
            return True
        audit = self._audits[index]
        has_room = audit.progress is not None and audit.rule.budget < (request.max_pairs or 0)
        return not audit.finished or has_room or audit._is_older

    def _advance(
        self, index: int, opened: OpenStudy, label: str, whole: Iterable[str] = ()
    ) -> AuditRecord:
        values = {name: (opened.request.parameters or {})[name] for name in whole}
        previous, show = None, opened.show
        if index < len(self._audits):
            previous = _storing(self._audits[index], {k: storable(v) for k, v in values.items()})

        def keep(audit: AuditRecord) -> None:
            audit = _storing(audit, values)
            # A search never returns to an audit. A listed one may later get a larger budget.
            is_final = audit.finished and self._study.searches
            self._audits[index : index + 1] = [audit._with(progress=None) if is_final else audit]
            # Save without the usual pause: the audit's next checkpoint may be minutes away.
            self.checkpointer.tick(soon=True)

        def shown(status: ProgressUpdate) -> None:
            begun = {index} | {k for k, audit in enumerate(self._audits) if audit.pairs}
            status = status.followed_by(max(0, len(self._planned) - len(begun)))
            if show is not None:
                show(replace(status, phase=f"{label}: {status.phase}"))

        keep(
            run_audit(
                opened.session, opened.request, previous=previous, checkpoint=keep, show=shown
            )
        )
        self._has_worked = True
        return self._audits[index]

    def _record(self, *, finished: bool = False, out_of_time: bool = False) -> S:
        provenance = self._blank.provenance
        files, packages = self.files, provenance.packages
        for audit in self._audits:
            files, packages = audit.provenance.files | files, audit.provenance.packages | packages
        provenance = structs.replace(
            provenance, files=dict(sorted(files.items())), packages=dict(sorted(packages.items()))
        )
        record = self._blank._with(
            finished=finished,
            out_of_time=out_of_time,
            audits=list(self._audits),
            provenance=provenance,
        )
        return concluded(self._study, self._searched(record))


def _limited(planned: PlannedAudit, budget: int) -> OpenStudy:
    """A sequential audit that stops at this many pairs. Any other stays as it is."""
    opened = planned.opened
    if not planned.plan.rule.sequential:
        return opened
    return replace(opened, request=replace(opened.request, max_pairs=budget))


def _can_pause(planned: PlannedAudit) -> bool:
    """Whether an audit can stop and go on later, which needs a seeded sampler."""
    try:
        return planned.opened.session.call(is_seeded, planned.plan.job, local=True)
    except RunFailure:
        return False  # Its audit will fail too, and is reported in full.


def _storing(audit: AuditRecord, values: Mapping[str, Any]) -> AuditRecord:
    """The audit with these settings in its record, as values and as literals."""
    literals = audit.audited.literals | {name: repr(value) for name, value in values.items()}
    audited = structs.replace(audit.audited, literals=literals)
    return audit._with(parameters=audit.parameters | dict(values), audited=audited)


def _turns(deadline: float, unfinished: Callable[[], list[int]]) -> Iterator[tuple[int, float]]:
    """Each unfinished audit with a deadline of its own: an equal share of the time that is left.

    Quick audits leave time over, so the slow ones may get another turn.
    """
    enough = _WORTH_ANOTHER_TURN * (deadline - time.monotonic())
    while waiting := unfinished():
        for served, index in enumerate(waiting):
            now = time.monotonic()
            yield index, now + (deadline - now) / (len(waiting) - served)
        if deadline - time.monotonic() <= max(enough, 0):
            return
