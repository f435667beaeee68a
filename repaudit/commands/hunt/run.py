"""A hunt from start to end: search a family, simplify, confirm, guard."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Unpack

from msgspec import structs

from repaudit import limits
from repaudit.commands.check.run import check_in
from repaudit.commands.hunt.family import read_family
from repaudit.commands.hunt.family_guard import FamilyGuard, jobs_to_guard
from repaudit.commands.hunt.measuring import Candidate, FailedAt, Measurer, failing_at
from repaudit.commands.hunt.report import document
from repaudit.commands.hunt.search import Searcher, targets, usual_runs
from repaudit.commands.hunt.spaces import Case, Space, centre_of
from repaudit.commands.hunt.strategies import Proposer
from repaudit.commands.hunt.verdict import conclude, plan, problems
from repaudit.engine import validation
from repaudit.engine.audit.plan import DEFAULT_N, plan_audit
from repaudit.engine.audit.progress import Meter
from repaudit.engine.audit.request import resolved
from repaudit.engine.audit.resuming import changes_of_values, retried
from repaudit.engine.guards.first_pair import run_first_pair
from repaudit.engine.guards.sampler import UNSEEDED_SAMPLER, is_seeded
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.pair import RunMode
from repaudit.engine.privacy import without_paths
from repaudit.errors import RepauditError
from repaudit.record.kinds import AuditRecord, HuntRecord
from repaudit.record.parts import Finding
from repaudit.record.progress import FirstPair
from repaudit.record.result import Result
from repaudit.record.sections import Failure, Search
from repaudit.review.reproduce import afresh, replay_all
from repaudit.review.rerun import require_same_files
from repaudit.studies.options import Observer, OpenStudy, Options, open_study
from repaudit.studies.series import Series, generalised
from repaudit.studies.study import Rerun, Study

_LEAST_BUDGET = 100  # A choice: fewer runs would try only a handful of distributions.
# These three are choices. They share out the runs, and no verdict's validity rests on one.
_SHARES = 5  # The most confirmations for each claim.
_KEPT_TO_SIMPLIFY = 0.15  # The share of the budget for simplifying suspects.
_WORTH_CONFIRMING = 1.0  # The log likelihood ratio at which a runner-up is confirmed in the end.
_PILOT_RUNS = 2


def hunt(
    algorithm: Any = None,
    sample: Any = None,
    *,
    budget: int | None = None,
    **options: Unpack[Options],
) -> HuntRecord:
    """Search `family` for a distribution on which the claim fails: `rho`, or `eps` and `delta`.

    `family` maps keywords of `sample` to a `(low, high)` tuple, a list of choices, a Hypothesis
    strategy, or a `Simplex` or a `Box` from `repaudit.families`. `budget` is the most runs for the
    search, by default 1,000 / rho, and up to 50,000 more for accuracy. The other arguments are
    those of `check`; `max_pairs` limits each confirmation.

    The verdict is `refuted`, with the distribution in `parameters`, or `not-refuted`, which proves
    nothing. However many distributions are tried, a true claim is refuted no more often than by
    one `check` at the same confidence.

    >>> def sample(n, rng, p=0.1):
    ...     return rng.binomial(n, p) / n
    >>> result = hunt(lambda mean: mean > 0.5, sample, family={"p": [0.1, 0.5]}, rho=0.1)
    >>> result.verdict, result.parameters
    ('refuted', {'p': 0.5})
    """
    return run_hunt(algorithm, sample, {**options, "budget": budget})


def run_hunt(
    algorithm: Any, sample: Any, options: Mapping[str, Any], observer: Observer | None = None
) -> HuntRecord:
    options = dict(options)
    budget = options.pop("budget", None)
    if options.get("data") is not None:
        raise RepauditError(
            "A hunt varies the distribution, and a table is just one. Leave out --data and give "
            "`sample` a `family`, or audit the table with `repaudit check`."
        )
    if options.get("replace") is not None:
        raise RepauditError("A hunt draws its two samples apart. Leave out `replace`.")
    with open_study("hunt", algorithm, sample, options, observer) as study:
        return hunt_in(study, budget)


def hunt_in(study: OpenStudy, budget: int | None = None) -> HuntRecord:
    request = resolved(study.session, study.request)
    try:
        spaces = study.session.call(
            read_family, None, request.n or DEFAULT_N, list(request.parameters or {}), local=True
        )
    except RunFailure as failure:
        raise RepauditError(f"Cannot read `family`: {failure}") from None
    if not request.bounds:
        raise RepauditError(
            "A hunt needs a claim to refute. State one with --rho, or as `rho = 0.1` in the file."
        )
    if request.confidence < 0.9:
        raise RepauditError(f"A claim needs a confidence of 0.9 or more, not {request.confidence}.")
    if budget is None:
        budget = usual_runs(targets(request.rho, request.loss_bound))
    budget = validation.count("budget", budget, "10000")
    limits.SEARCH_RUNS.check(budget)
    if budget < _LEAST_BUDGET:
        raise RepauditError(f"A search needs a --budget of {_LEAST_BUDGET} runs or more.")
    return _Hunt(replace(study, request=request), spaces, budget).run()


class _Hunt:
    """The search that chooses which distributions get an audit."""

    def __init__(self, study: OpenStudy, spaces: dict[str, Space], budget: int) -> None:
        self._study, self._budget = study, budget
        self._request = request = study.request
        self._targets = targets(request.rho, request.loss_bound)
        family = {name: str(space) for name, space in spaces.items()}
        self._search = Search(family=family, budget=budget, shares=_SHARES * len(self._targets))
        self._parts, proposer = plan(self._search), Proposer(study.session, spaces)
        centre = centre_of(spaces, proposer.simplest)
        example = replace(self._parts[0].request_from(request, centre), seed=request.seed)
        first = plan_audit(study.session, example)
        blank = generalised(study, first, family)._as(
            HuntRecord, confidence=request.confidence, search=self._search
        )
        previous = study.record_file.resumed(HuntRecord)
        changed = [] if previous is None else _changes(previous, blank)
        self._series = Series(STUDY, study, blank, searched=self._with_search, changed=changed)
        self._resumed = None if previous is None else previous.search
        self._findings = [] if self._resumed is None else retried(self._resumed.findings)
        log = b"" if self._resumed is None else self._resumed.log
        self._measurer = Measurer(study.session, first.job, first.rule, log, self._tick)
        self._measurer.files = self._series.files
        self._measurer.runs = first.trial_runs
        self._searchers = [
            Searcher(self._measurer, spaces, proposer, each, request.seed) for each in self._targets
        ]
        self._guard, self._phase = FamilyGuard(study.session, self._tick, self._resumed), "search"
        self._failed: FailedAt | None = None
        self._meter = Meter(study.show)

    def run(self) -> HuntRecord:
        return self._series.run(self._work)

    def _work(self) -> bool:
        try:
            return self._hunt()
        except FailedAt as failed:
            self._failed = failed
            return failed.failure.name not in ("crash", "timeout", "run-error")

    def _hunt(self) -> bool:
        first = self._searchers[0]
        pilot = self._run_pilot(first.family.centre)
        for done, searcher in enumerate(self._searchers, 1):
            # Each search has its part of the budget, and whatever the one before it left.
            end = self._budget * usual_runs(self._targets[:done]) // usual_runs(self._targets)
            start = 0 if searcher is first else self._measurer.runs
            for suspect in self._suspects(searcher, start, end):
                audit = self._confirm(searcher, suspect, end - start)
                if audit.verdict in ("refuted", "invalid"):
                    return audit.finished
        self._guard_the_family(first, pilot)
        return True

    def _suspects(self, searcher: Searcher, start: int, end: int) -> Iterator[Candidate]:
        """The candidates to confirm. The search may use the runs from number `start` to `end`."""
        self._measurer.limit = start + math.floor((end - start) * (1 - _KEPT_TO_SIMPLIFY))
        yield from searcher.suspects(most=_SHARES - 1)
        # The worst is always confirmed, so that no hunt ends without one fully guarded audit.
        worst, *others = searcher.worst() or [searcher.candidate(searcher.family.centre)]
        for candidate in [worst, *(s for s in others if s.evidence >= _WORTH_CONFIRMING)]:
            if candidate not in searcher.confirmed and len(searcher.confirmed) < _SHARES:
                yield candidate

    def _run_pilot(self, case: Case) -> FirstPair:
        session = self._study.session
        job = self._measurer.job_for(case, f"{self._request.seed}/pilot")
        with failing_at(job):
            seeded = session.call(is_seeded, job, local=True)
            if not seeded:
                self._findings.append(UNSEEDED_SAMPLER)
            _, pilot, _ = session.call(run_first_pair, job, RunMode(), local=True)
        session.workers.room_on_gpu = pilot.room_on_gpu
        self._measurer.runs += _PILOT_RUNS
        # Workers would repeat each other's samples, or overwrite each other's files.
        self._measurer.serial = not seeded or pilot.shares_files
        return pilot

    def _confirm(self, searcher: Searcher, suspect: Candidate, budget: int) -> AuditRecord:
        """Simplify, freeze the distribution, and audit it on streams that nothing has used."""
        measurer = self._measurer
        candidate, limit = suspect, measurer.limit
        if suspect.rate > searcher.bound:
            # A vector is thinned as well as rounded, so each gets one more share, if it is left.
            share = _KEPT_TO_SIMPLIFY * (1 + len(searcher.family.vectors))
            measurer.limit = min(self._budget, measurer.runs + int(budget * share))
            candidate, measurer.limit = searcher.simplified(suspect), limit
        searcher.confirmed.add(candidate)
        number = sum(len(each.confirmed) for each in self._searchers)
        request = self._parts[number - 1].request_from(self._request, candidate.case)
        return self._series.audit(request, whole=candidate.case)

    def _guard_the_family(self, searcher: Searcher, pilot: FirstPair) -> None:
        session, request, tried = self._study.session, self._request, searcher.tried
        jobs, deadline = jobs_to_guard(searcher, request.seed), session.workers.deadline
        self._phase = "guards"
        with session.workers.until(math.inf):  # The guard itself knows where it can stop.
            self._guard.check_samplers(jobs, pilot.largest_draw, deadline)
            if request.replay and not session.in_place:
                self._guard.replay(jobs, deadline)
        if silent := sum(candidate.silent == candidate.pairs for candidate in tried):
            message = (
                f"On {silent:,} of {len(tried):,} distributions every run returned None or "
                "NaN, which always agree."
            )
            self._findings.append(Finding("no-output", "warning", message))

    def _with_search(self, record: HuntRecord) -> HuntRecord:
        measurer, guard, failed = self._measurer, self._guard, self._failed
        candidates = [candidate for each in self._searchers for candidate in each.tried]
        search = structs.replace(
            self._search,
            runs=measurer.runs,
            distributions=len(candidates),
            boundaries=sum(candidate.on_boundary for candidate in candidates),
            guard_runs=guard.runs,
            replayed=guard.replayed,
            outputs_vary=guard.outputs_vary,
            findings=list(self._findings),
            log=b"" if record.finished else bytes(measurer.log),
        )
        if self._resumed is not None and measurer.is_catching_up and failed is None:
            search = structs.replace(self._resumed, findings=search.findings, failure=None)
        if failed is not None:
            failure, job = failed.failure, failed.job
            case = {name: job.parameters[name] for name in search.family}
            error = Finding(failure.name, "error", without_paths(failure.message))
            search = structs.replace(
                search,
                findings=[error, *search.findings],
                failure=Failure(
                    literals={name: repr(value) for name, value in case.items()},
                    seed=str(job.seed),
                    pair=failure.pair,
                    timeout=self._study.session.workers.timeout,
                ),
            )
            record = record._with(parameters=record.parameters | case)
            record._unsaved.printed = failure.printed
        return record._with(search=search)

    def _tick(self) -> None:
        tried = f"runs, on {sum(len(each.candidates) for each in self._searchers):,} distributions"
        self._meter.update(self._phase, self._measurer.runs, self._budget, tried)
        self._series.checkpointer.tick()


def _changes(previous: HuntRecord, blank: HuntRecord) -> list[str]:
    before, now, found = previous.search, blank.search, []
    if before.family != now.family:
        found.append("`family` has changed")
    found += changes_of_values({"--budget": before.budget}, {"--budget": now.budget})
    old, new = previous.rule, blank.rule
    if old.sequential and new.sequential:
        found += changes_of_values({"--max-pairs": old.budget}, {"--max-pairs": new.budget})
    if not previous.finished and UNSEEDED_SAMPLER in previous.findings:
        found.append("its sampler is unseeded, and might draw the earlier samples again")
    return found


def _replay(record: HuntRecord, rerun: Rerun) -> None:
    if not record.audits:
        raise RepauditError(
            "This hunt ended before any confirmation, so there is no audit to replay. "
            "--fresh FILE hunts again."
        )
    replay_all(record, rerun, plan(record.search))
    rerun.notes.append("The confirmations were replayed. The search that proposed them was not.")


def _fresh(record: HuntRecord, rerun: Rerun, seed: str) -> Result:
    """A refutation is tested on its distribution. Any other verdict takes a new hunt."""
    if record.verdict == "refuted":
        require_same_files(rerun, record.provenance, record.audited.file)
        return afresh(record.audits[-1], rerun, seed, check_in)

    def run(study: OpenStudy) -> HuntRecord:
        # Use at least the usual budgets: the author may have cut them to suit their own seed.
        budget = max(record.search.budget, usual_runs(targets(record.rho, record._delta)))
        return hunt_in(replace(study, request=replace(study.request, pairs=None)), budget)

    return afresh(record, rerun, seed, run)


STUDY = Study(
    record=HuntRecord,
    section="search",
    plan=plan,
    conclude=conclude,
    document=document,
    noun="confirmation",
    searches=True,
    problems=problems,
    replay=_replay,
    fresh=_fresh,
)
