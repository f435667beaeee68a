"""Running rounds of cells, and audits of suspect coins, until the claim is decided."""

import itertools
import logging
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import structs

from repaudit.commands.check.coins.cells import whole_count
from repaudit.commands.check.coins.dealing import functions
from repaudit.commands.check.coins.ledger import Ledger
from repaudit.commands.check.coins.report import document
from repaudit.commands.check.coins.strategy import next_step, pairs_to_go
from repaudit.commands.check.coins.suitability import first_plan
from repaudit.commands.check.coins.summary import conclude, is_spoilt, plan, problems
from repaudit.engine.audit.plan import Plan
from repaudit.engine.audit.progress import Meter, ProgressUpdate
from repaudit.engine.audit.request import Request, resolved
from repaudit.engine.audit.resuming import changes, require_same
from repaudit.errors import RepauditError
from repaudit.record.kinds import CoinsRecord
from repaudit.record.parts import usual_budget
from repaudit.record.result import Result
from repaudit.record.sections import Coins, CoinStep
from repaudit.review.reproduce import afresh, replay_all
from repaudit.studies.options import OpenStudy
from repaudit.studies.series import Series
from repaudit.studies.study import Rerun, Study

_BUDGET_OF_A_COIN = 5
"""The budget for one suspect coin, as a multiple of an audit's usual one.

A choice, and a generous one: the audit stops early unless its coin is near the claim.
"""

_log = logging.getLogger("repaudit")


def usual_pairs(n: int, rho: float) -> int:
    return whole_count(n) * usual_budget([rho])


def coins_in(study: OpenStudy, sample: Any = None, counts: bool = False) -> CoinsRecord:
    """Decide the claim. A caller's `sample` only shows what the algorithm expects as data."""
    request = resolved(study.session, replace(study.request, independent_rows=True))
    return _Search(study, request, first_plan(study.session, request, sample, counts), counts).run()


class _Search:
    """Chooses each step from the outcomes of those before it."""

    def __init__(self, study: OpenStudy, request: Request, first: Plan, counts: bool) -> None:
        self._request = replace(request, max_pairs=None)
        before = study.record_file.resumed(CoinsRecord)
        usual = usual_pairs(first.job.n, request.rho or 1) if before is None else before.rule.budget
        rule = structs.replace(first.rule, budget=request.max_pairs or usual)
        section = Coins(shared=True, counts=counts)
        self._blank = first.record._as(CoinsRecord, rule=rule, coins=section)
        if before is not None and before.progress and not before.coins.shared:
            require_same(changes(study.session, before, self._blank))
            kept, before = study.record_file.set_aside(), None
            _log.warning(
                "The cells of this record share no pairs, and it takes fewer to start again than "
                f"to go on. So the audit starts again, and the record is now {kept}."
            )
        if before is not None and before.pairs > rule.budget:
            raise RepauditError(f"The record has {before.pairs:,} pairs, more than --max-pairs.")
        self._steps = [] if before is None else before.coins.steps[:]
        self._ledger, self._meter = Ledger(self._blank), Meter(study.show)
        self._pairs = self._expected = 0
        self._detail = ""
        shown = replace(study, show=study.show and self._show)
        self._series = Series(STUDY, shown, self._blank, searched=self._with_steps)

    def run(self) -> CoinsRecord:
        return self._series.run(self._work)

    def _work(self) -> bool:
        coins_tried, kept, budget = 0, len(self._steps), self._blank.rule.budget
        for number in itertools.count(1):
            if number > kept:
                if (step := next_step(self._ledger, coins_tried, self._pairs, budget)) is None:
                    break
                self._steps.append(step)
            step = self._steps[number - 1]
            if number >= kept:
                self._look_ahead(tell=number == max(1, kept))
            coins_tried += step.p is not None
            audit = self._series.audit(self._request_of(step, number))
            if is_spoilt(audit) or (step.p is not None and audit.verdict == "refuted"):
                return audit.finished
            self._ledger.add(step, audit)
            self._pairs += audit.pairs
        return True

    def _request_of(self, step: CoinStep, number: int) -> Request:
        section = structs.replace(self._blank.coins, steps=self._steps)
        request = plan(section)[number - 1].request_from(self._request, {})
        if step.p is None:
            return replace(request, pairs=step.shared)
        room, usual = self._blank.rule.budget - self._pairs, usual_budget([self._blank.rho])
        return replace(request, max_pairs=max(1, min(_BUDGET_OF_A_COIN * usual, room)))

    def _look_ahead(self, *, tell: bool) -> None:
        ledger = self._ledger
        cover = ledger.cover()
        self._expected = self._pairs + pairs_to_go(ledger)
        self._detail = f"{sum(map(ledger.is_certified, cover)):,} of {len(cover):,} cells certified"
        if tell:
            guess = "" if self._pairs else " if the worst coin is at half the claim"
            _log.warning(
                f"{len(cover):,} cells cover every coin. Expect about "
                f"{float(f'{self._expected:.2g}'):,.0f} pairs to certify them{guess}. "
                f"It stops at {self._blank.rule.budget:,}."
            )

    def _show(self, status: ProgressUpdate) -> None:
        """One bar for the whole audit, in place of one for each step."""
        if status.phase.endswith(": pairs"):
            done = self._pairs + status.done
            self._meter.update("pairs", done, max(done + 1, self._expected), self._detail)

    def _with_steps(self, record: CoinsRecord) -> CoinsRecord:
        steps = self._steps[: len(record.audits)]
        return record._with(coins=structs.replace(record.coins, steps=steps))


def _with_our_sample(record: CoinsRecord, rerun: Rerun) -> Rerun:
    return replace(rerun, options={**rerun.options, **functions(record.coins.counts)})


def _replay(record: CoinsRecord, rerun: Rerun) -> None:
    replay_all(record, _with_our_sample(record, rerun), plan(record.coins))


def _fresh(record: CoinsRecord, rerun: Rerun, seed: str) -> Result:
    # Use at least the usual budget: the author may have cut it to suit their own seed.
    rule = structs.replace(
        record.rule, budget=max(record.rule.budget, usual_pairs(record.n, record.rho))
    )
    run = partial(coins_in, counts=record.coins.counts)
    return afresh(record._with(rule=rule), _with_our_sample(record, rerun), seed, run)


STUDY = Study(
    record=CoinsRecord,
    section="coins",
    plan=plan,
    conclude=conclude,
    document=document,
    noun="step",
    searches=True,
    problems=problems,
    replay=_replay,
    fresh=_fresh,
)
