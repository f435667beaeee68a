"""Running rounds of cells, and audits of suspect coins, until the claim is decided."""

import itertools
import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from repaudit.commands.check.coins.cells import LARGEST_N, whole_count
from repaudit.commands.check.coins.dealing import dealt
from repaudit.commands.check.coins.ledger import Ledger
from repaudit.commands.check.coins.strategy import next_step, pairs_to_go
from repaudit.commands.check.coins.suitability import objection
from repaudit.commands.check.coins.summary import (
    conclude_coins,
    error_of_coin,
    is_spoilt,
    step_seed,
)
from repaudit.engine.audit.plan import Plan, plan_audit
from repaudit.engine.audit.progress import Meter, ProgressUpdate
from repaudit.engine.audit.request import Request, resolved
from repaudit.engine.subject.contract import Subject
from repaudit.errors import RepauditError
from repaudit.record.forms import Coins, Step
from repaudit.record.parts import usual_budget
from repaudit.record.result import Result
from repaudit.record.typed import as_coins
from repaudit.studies.options import Study
from repaudit.studies.series import Series

_BUDGET_OF_A_COIN = 5
"""Times the usual one. The audit stops early unless its coin is near the claim."""
_REFUSED = {
    "data": "a table is one distribution of its own. Leave out --data",
    "over": "--over lists distributions of its own. Leave it out",
    "environment": "an environment is no sample. Leave it out",
    "pairs": "each cell stops when it is decided. Limit them all with --max-pairs, not --pairs",
}

_log = logging.getLogger("repaudit")


def require_coin_options(options: Mapping[str, Any]) -> None:
    for name, why in _REFUSED.items():
        if options.get(name) is not None:
            raise _refusal(why)


def usual_pairs(n: int, rho: float) -> int:
    return whole_count(n) * usual_budget([rho])


def coins_in(study: Study, sample: Any = None) -> Result:
    """`sample` is one that the caller gave. It draws no pair."""
    request = resolved(study.session, replace(study.request, independent_rows=True))
    if request.eps is not None:
        raise _refusal("accuracy depends on p. Leave out --eps, or the file's with --no-accuracy")
    if request.rho is None:
        raise RepauditError("--every-coin decides a claim. State one with --rho.")
    if not request.may_certify:
        raise _refusal("that is for a certificate. Use `assert_replicable`")
    if request.probes is not None or request.compare in ("predictions", "probabilities"):
        raise _refusal("probe rows would depend on p. Compare the outputs themselves")
    plan = plan_audit(study.session, dealt(request, Step(pairs={0: 1})))
    if plan.job.probes or study.session.call(_chooses_size, plan.job, local=True):
        raise _refusal("it deals n flips and no more. Write `algorithm(data, rng)` for that sample")
    if plan.job.n > LARGEST_N:
        raise _refusal(f"its cost grows with n, which may be {LARGEST_N:,} at most")
    if why := objection(study.session, plan.job, sample):
        raise _refusal(why)
    return _Run(study, request, plan).run()


def _chooses_size(subject: Subject) -> bool:
    return subject.chooses_size


def _refusal(why: str) -> RepauditError:
    return RepauditError(f"--every-coin decides rho for every distribution on {{0, 1}}, and {why}.")


class _Run:
    def __init__(self, study: Study, request: Request, plan: Plan) -> None:
        self._request, previous = replace(request, max_pairs=None), study.record_file.previous
        before = as_coins(previous) if previous is not None and previous.coins else None
        usual = (
            before.rule.budget if before is not None else usual_pairs(plan.job.n, request.rho or 1)
        )
        rule = structs.replace(plan.rule, budget=request.max_pairs or usual)
        self._blank = as_coins(plan.record._with(evidence=None, rule=rule, coins=Coins()))
        if previous is not None and previous.pairs > rule.budget:
            raise RepauditError(f"The record has {previous.pairs:,} pairs, more than --max-pairs.")
        self._steps = [] if before is None else before.coins.steps[:]
        self._ledger, self._meter = Ledger(self._blank), Meter(study.show)
        self._pairs = self._expected = 0
        self._detail = ""
        shown = replace(study, show=study.show and self._show)
        self._series = Series(shown, self._blank, self._record, _changes)

    def run(self) -> Result:
        return self._series.run(self._work)

    def _work(self) -> bool:
        tried: list[float] = []
        kept, budget = len(self._steps), self._blank.rule.budget
        for number in itertools.count(1):
            if number > kept:
                if (step := next_step(self._ledger, tried, budget - self._pairs)) is None:
                    break
                self._steps.append(step)
            step = self._steps[number - 1]
            if number >= kept:
                self._look_ahead(tell=number == max(1, kept))
            tried += [] if step.p is None else [step.p]
            audit = self._series.audit(self._request_of(step, number, len(tried)), f"step {number}")
            if is_spoilt(audit) or (step.p is not None and audit.verdict == "refuted"):
                return audit.finished
            self._ledger.add(step, audit)
            self._pairs += audit.pairs
        return True

    def _request_of(self, step: Step, number: int, coins_tried: int) -> Request:
        request = dealt(replace(self._request, seed=step_seed(self._request.seed, number)), step)
        if step.p is None:
            return replace(request, pairs=sum(step.pairs.values()))
        rule, usual = self._blank.rule, usual_budget([self._blank.rho])
        most = min(_BUDGET_OF_A_COIN * usual, rule.budget - self._pairs)
        error = error_of_coin(rule.refute_error, coins_tried)
        return replace(request, max_pairs=max(1, most), refute_error=error)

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
        if status.phase.endswith("pairs"):
            done = self._pairs + status.done
            self._meter.update("pairs", done, max(done + 1, self._expected), self._detail)

    def _record(self, record: Result) -> Result:
        return conclude_coins(record._with(coins=Coins(steps=self._steps[: len(record.audits)])))


def _changes(previous: Result) -> list[str]:
    return ["it was made without --every-coin"] if previous.coins is None else []
