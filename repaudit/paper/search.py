"""Looking for a case that breaks a statement, and failing that for its tightest.

Hypothesis draws the cases and never a seed. A case's randomness comes from a hash of its values
and its verdict is remembered, so asking again cannot change the answer. The i-th distinct case may
raise a false alarm with probability proportional to 1 / (i (i + 1)), and these sum to a constant
however long the search and the shrinking go on.
"""

import json
import math
import reprlib
import traceback
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from heapq import nlargest
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.errors import HypothesisDeprecationWarning, Unsatisfiable, UnsatisfiedAssumption
from msgspec import structs

from repaudit.engine import validation
from repaudit.engine.privacy import without_paths
from repaudit.engine.process import heartbeat
from repaudit.engine.process.failures import users_traceback
from repaudit.engine.streams import STUDY, Streams
from repaudit.errors import RepauditError
from repaudit.paper.cases import Case, arguments, key, plain
from repaudit.paper.catalogue import STATEMENTS
from repaudit.paper.lab import Lab, Reading
from repaudit.paper.statement import Statement
from repaudit.paper.values import Fault, guarded
from repaudit.record.paper import Rate, StatementResult, StatementStatus, Tightest, own_tightest

FALSE_ALARM = 1e-6
"""For a whole run. Each statement gets an equal share, whichever others are run."""

# These are choices, of power against time. They do not change the chance of a false alarm.
_ANCHOR, _FRESH = 4, 10  # times the usual trials, for an anchor and for measuring a tightest case
_SHRINKS = 200  # further cases that shrinking may try
_FINALISTS = 8  # cases that take the place of anchors, if a statement has none

_FILTERED = Reading("it fails an `assume`", vacuous=True)


class _Found(Exception):
    """Tells Hypothesis to shrink."""


@dataclass(kw_only=True)
class CaseSearch:
    """One run of one statement."""

    statement: Statement
    implementation: Callable[..., Any] | None = None
    twin: Callable[..., Any] | None = None
    """A copy of the implementation that shares no state with it, for the second run of a pair."""
    seed: int | str = 0
    effort: float = 1.0
    """The work grows about in proportion: half through more cases, half through more trials."""
    on_case: Callable[[Case, int], None] = lambda case, number: None
    """Told of each case before it runs, in case it never comes back."""
    listed: int = len(STATEMENTS)
    """How many statements share the chance of a false alarm."""
    _seen: dict[str, Reading] = field(default_factory=dict)
    """The reading of each case so far, by its JSON."""
    _filtered: int = 0
    _reads: int = 0

    def __post_init__(self) -> None:
        self.seed, self.effort = validation.seed(self.seed), require_effort(self.effort)

    def run(self, *, shrink: bool = True) -> StatementResult:
        try:
            failing = self._search(shrink)
        except Fault as fault:
            return self._result(fault.status, message=fault.message)
        if failing:
            return self._failed(failing[-1], self._reading(failing[-1]))
        return self._measure(self._tightest(), with_rates=True)

    def _search(self, shrink: bool) -> list[Case]:
        """Failing cases, with the simplest last."""
        failing = self._first_to_fail(map(_plain, self.statement.anchors))
        if shrink or not failing:
            failing += self._generate(shrink)
        if not failing and not self.statement.anchors:
            failing = self._first_to_fail(self._finalists(), again=True)
            if failing:  # Hypothesis takes the same path again, comes to that case, and shrinks.
                failing += self._generate(shrink)
        return failing

    def _first_to_fail(self, cases: Iterable[Case], *, again: bool = False) -> list[Case]:
        for case in cases:
            if self._reading(case, _ANCHOR, again=again).status != "holds":
                return [case]
        return []

    def run_case(self, case: Case) -> StatementResult:
        """One case, with every trial that a full run could have given it."""
        if (seen := self._reading(case, _ANCHOR)).status != "holds":
            return self._failed(case, seen)
        return self._measure([case], with_rates=False)

    def read(self, case: Case, error: float, *, times: int = 1, stage: str = "search") -> Reading:
        """Run the check once, with this chance of a false alarm and `times` the usual trials."""
        self.on_case(case, len(self._seen))
        lab = self._lab(f"{stage} {key(case)}", error, times)
        heartbeat.begin()
        try:
            # Anchors and replays run outside Hypothesis, where `assume` works but warns.
            with warnings.catch_warnings(action="ignore", category=HypothesisDeprecationWarning):
                returned = self.statement.check(lab, **arguments(case))
            return _conclusion(lab.readings, returned)
        except UnsatisfiedAssumption:
            return _FILTERED
        except Fault as fault:
            return Reading(fault.message, fault=fault.status)
        except RepauditError as refusal:
            return Reading(f"This case cannot be checked. {refusal}", fault="raised")
        except (Exception, SystemExit) as error:
            if why := self.statement.misfit(case):
                return Reading(f"On this case {why}", fault="raised")
            is_ours = STATEMENTS.get(self.statement.id) is self.statement
            trace = traceback.format_exc() if is_ours else users_traceback(error)
            return Reading(f"The check raised an exception.\n{trace}", fault="raised")
        finally:
            heartbeat.rest()

    def _lab(self, name: str, error: float, times: int) -> Lab:
        statement, mechanism = self.statement, self.statement.mechanism
        lab = Lab(
            source=Streams(f"{self.seed} {statement.id} {name}"),
            error=error,
            trials=times * self._scaled(statement.trials),
            stops_early=times == 1,
        )
        if mechanism:
            lab.call = guarded(mechanism, self.implementation)
            lab.twin = guarded(mechanism, self.twin or self.implementation)
        return lab

    def _scaled(self, count: int) -> int:
        return math.ceil(count * math.sqrt(self.effort))

    def _share(self, number: int) -> float:
        """Half of a statement's chance of a false alarm goes to its search, half to measuring."""
        return FALSE_ALARM / self.listed / 2 / (number * (number + 1))

    def _reading(self, case: Case, times: int = 1, *, again: bool = False) -> Reading:
        """The remembered reading of a case. A new one spends the next share of the error."""
        if (text := key(case)) not in self._seen or again:
            self._reads += 1
            self._seen[text] = self.read(case, self._share(self._reads), times=times)
            self._filtered += self._seen[text] is _FILTERED
        return self._seen[text]

    def _finalists(self) -> list[Case]:
        """The cases nearest their bound, to run longer: a few dozen trials cannot rank them."""
        promise = {
            text: seen.ratio - seen.standard_error
            for text, seen in self._seen.items()
            if seen.ratio is not None and seen.standard_error
        }
        return list(map(json.loads, nlargest(_FINALISTS, promise, key=promise.__getitem__)))

    def _generate(self, shrink: bool) -> list[Case]:
        """The failing cases that Hypothesis finds. It ends by running its simplest again."""
        cases = self._scaled(self.statement.cases)
        most = len(self._seen) + cases + _SHRINKS
        failing: list[Case] = []

        @hypothesis.seed(Streams(f"{self.seed} {self.statement.id}")(STUDY).integer())
        @hypothesis.settings(
            max_examples=cases,
            phases=[Phase.generate, Phase.target, *[Phase.shrink] * shrink],
            backend="hypothesis",
            database=None,
            deadline=None,
            derandomize=False,
            print_blob=False,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        @hypothesis.given(self.statement.strategy)
        def holds(drawn: Case) -> None:
            case = _plain(drawn)
            if len(self._seen) - self._filtered >= most and key(case) not in self._seen:
                return
            seen = self._reading(case)
            hypothesis.assume(seen is not _FILTERED)
            if seen.status == "holds":
                if seen.ratio is not None:
                    hypothesis.target(seen.score)
            # A violation must not shrink to an exception, nor the other way round.
            elif not failing or seen.status == self._reading(failing[0]).status:
                failing.append(case)
                raise _Found

        try:
            holds()
        except (_Found, Unsatisfiable):
            pass
        except Exception as error:
            if not failing and isinstance(error, Fault):
                raise
            if not failing:
                trace = users_traceback(error)
                raise Fault("raised", f"The strategy raised an exception.\n{trace}") from None
        return failing

    def _tightest(self) -> list[Case]:
        """The case with the best score in each group."""
        rated = [(s.among, s.score, text) for text, s in self._seen.items() if s.ratio is not None]
        best = {among: text for among, _, text in sorted(rated)}
        return list(map(json.loads, best.values()))

    def _measure(self, cases: list[Case], *, with_rates: bool) -> StatementResult:
        """Measure these cases on fresh trials: the largest of many noisy ratios reads high."""
        tightest = []
        for number, case in enumerate(cases, 1):
            reading = self.read(case, self._share(number), times=_FRESH, stage="fresh")
            if not reading.vacuous:  # So many trials could have broken the bound after all.
                self._seen[key(case)] = replace(self._reading(case), vacuous=False)
            if reading.status != "holds":
                return self._failed(case, reading)
            if reading.ratio is not None:
                tightest.append(
                    Tightest(
                        among=reading.among,
                        case=case,
                        tightness=reading.ratio,
                        standard_error=reading.standard_error,
                        trials=reading.trials,
                    )
                )
        if all(seen.vacuous for seen in self._seen.values()):
            return self._result("untested", message=self._why_untested())
        rates: list[Rate] = []
        if with_rates and self.statement.rates is not None:
            rates = self.statement.rates(self._lab("rates", 0.0, 1))
        own = found.tightness if (found := own_tightest(tightest)) else None
        return self._result("holds", tightness=own, tightest=tightest, rates=rates)

    def _why_untested(self) -> str:
        run = [seen for seen in self._seen.values() if seen is not _FILTERED]
        if not run:
            return "Every case was filtered out. Draw cases that meet the assumptions."
        return (
            f"No case could have broken the bound. On the last, {run[-1].message}. Draw cases "
            "where the bound says more, or give it more trials with --effort."
        )

    def _failed(self, case: Case, seen: Reading) -> StatementResult:
        return self._result(seen.status, counterexample=case, message=seen.message)

    def _result(self, status: StatementStatus, **more: Any) -> StatementResult:
        vacuous = sum(seen.vacuous and not seen.violated for seen in self._seen.values())
        blank = heading(self.statement)
        return filled(blank, status, cases=len(self._seen), vacuous=vacuous, **more)


def heading(statement: Statement) -> StatementResult:
    """The result before any case is checked."""
    return StatementResult(
        id=statement.id,
        status="untested",
        cases=0,
        tightness=None,
        counterexample=None,
        title=statement.title,
        bound=statement.bound,
        latex=statement.latex,
        note=statement.note,
    )


def filled(
    blank: StatementResult, status: StatementStatus, *, message: str | None = None, **more: Any
) -> StatementResult:
    return structs.replace(blank, status=status, message=message and without_paths(message), **more)


def require_effort(effort: Any) -> float:
    if not (validation.is_real(effort) and 0.01 <= effort <= 1e6):
        raise RepauditError(f"The effort must lie from 0.01 to 1e6, such as 10, not {effort!r}.")
    return float(effort)


def _plain(case: object) -> Case:
    try:
        return plain(case)
    except RepauditError as refusal:
        raise Fault("bad-value", str(refusal)) from None


def _conclusion(readings: list[Reading], returned: object) -> Reading:
    """Any bound that broke. Otherwise the one that the check returned, or else the tightest."""
    if broken := [each for each in readings if each.violated]:
        return broken[0]
    if isinstance(returned, Reading):
        return returned
    if readings and returned is None:
        return max(readings, key=lambda each: (not each.vacuous, each.score))
    raise Fault(
        "bad-value",
        f"The check must return what lab.always, lab.probability or lab.mean gives, not "
        f"{reprlib.repr(returned)}. To leave a case out, use hypothesis.assume.",
    )
