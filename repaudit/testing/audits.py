"""An audit as an assertion: choose its seed and its rule, run it, and tell the plugin."""

import atexit
import functools
import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from typing import Any

from repaudit.commands.check.run import open_check
from repaudit.engine.audit.plan import error_of_each_end, plan_audit
from repaudit.engine.audit.request import resolved
from repaudit.engine.pairs.samples import draw_points
from repaudit.engine.scoring.lists import fewest_pairs_to_refute
from repaudit.engine.streams import FIRST, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.rows import fingerprint
from repaudit.engine.workers import warm_parents
from repaudit.engine.workers.copies import copies_of
from repaudit.errors import RepauditError
from repaudit.record import Finding, Result
from repaudit.record.kinds import audits_of
from repaudit.record.parts import FUNCTIONS
from repaudit.studies.options import OpenStudy
from repaudit.testing import messages
from repaudit.testing.examples import current_examples, next_false_alarms
from repaudit.testing.guard import ReplayGuard
from repaudit.testing.power import POWER, caught_from, fewest_to_fail, too_few
from repaudit.testing.running import Asserted, current_test


def audit(
    algorithm: Any, sample: Any, given: Mapping[str, Any], site: str, *, must_certify: bool
) -> tuple[Result, Asserted]:
    keep_warm_parents()
    test, examples = current_test(), current_examples()
    options = with_defaults(given, seed=test.seed)
    functions = {"algorithm": algorithm, "sample": sample}
    functions |= {name: options.pop(name) for name in (*FUNCTIONS, "parameters") if name in options}
    run = functools.partial(_run, false_alarms=None if must_certify else next_false_alarms())
    earlier = False
    if examples is None:
        result = run(copies_of(functions), options, False)
    else:
        guard = examples.guards.setdefault(site, ReplayGuard())
        earlier = guard.failure is not None
        result = guard.audit(functions, options, run, _is_point_mass, shrinking=examples.has_failed)
    catches, too_small = None, None
    if result.verdict == "not-refuted" and (rule := result.rule):
        too_small = _why_too_small(result, is_chosen="max_pairs" in options)
        if result.rho is not None and result.list_size is None:  # A list's depends on its shares.
            budget = result.pairs if result.out_of_time else rule.budget
            errors = rule.certify_error, rule.refute_error
            catches = functools.partial(caught_from, result.rho, budget, *errors)
            result = result._with(findings=[*result.findings, _power_finding(catches())])
    row, failure = messages.row_of(result), too_small or []
    if too_small:
        row = row._replace(verdict="inconclusive")
    elif not result:
        failure = messages.report(result, earlier=earlier)
    return result, Asserted(row, failure, None if earlier else result, catches=catches)


def _why_too_small(result: Result, *, is_chosen: bool) -> list[str] | None:
    """The failure of a test whose pairs could not have refuted one of its claims.

    A default budget counts as too small only if it ran out: a test that passed sooner needed no
    more. One that the user chose (`is_chosen`) always counts.
    """
    for each in audits_of(result):
        needed = max(fewest_to_fail(bound, each.rule.refute_error) for bound in each._bounds)
        if each.list_size and each.rho:
            needed = max(
                needed, fewest_pairs_to_refute(each.list_size, each.rho, each.rule.refute_error)
            )
        budget = each.pairs if each.out_of_time else each.rule.budget
        if budget < needed and (is_chosen or each.pairs == budget):
            more = "Raise `time`" if each.out_of_time else f"Give max_pairs={needed} or more"
            if each.resample == "blocks":
                more += ', with a smaller n or resample="bootstrap" if the table is too small'
            return too_few(messages.row_of(each), "pair", budget, needed, more)
    return None


@functools.cache
def keep_warm_parents() -> None:
    """A test run makes many audits, which can all share their imports."""
    stack = ExitStack()
    stack.enter_context(warm_parents.kept())
    atexit.register(stack.close)


def with_defaults(given: Mapping[str, Any], *, seed: int | str) -> dict[str, Any]:
    options = {name: value for name, value in given.items() if value is not None}
    for name in sorted(options.keys() & {"json", "resume"}):
        raise RepauditError(
            f"An assertion has no `{name}`: it audits afresh each time. To keep the record, call "
            "`.save(path)` on its result, or run pytest with --repaudit-dir."
        )
    if "PYTEST_XDIST_WORKER" in os.environ and not options.keys() & {"executor", "scheduler"}:
        options.setdefault("jobs", 1)  # The other cores have tests of their own.
    return {"seed": seed, **options}


def _opened(
    functions: Mapping[str, Any], options: Mapping[str, Any], in_place: bool
) -> AbstractContextManager[tuple[OpenStudy, Callable[[OpenStudy], Result]]]:
    options = {**options, **functions}
    algorithm, sample = options.pop("algorithm"), options.pop("sample")
    return open_check(algorithm, sample, options, in_place=in_place)


def _run(
    functions: Mapping[str, Any],
    options: Mapping[str, Any],
    in_place: bool,
    *,
    false_alarms: float | None,
) -> Result:
    """With `false_alarms`, the audit can only refute."""
    with _opened(functions, options, in_place) as (study, run):
        request = resolved(study.session, study.request)
        if not request.bounds and "rho" not in options.get("over", ()):
            raise RepauditError(
                "An assertion needs a claim, such as rho=0.1. `repaudit.check` estimates rho."
            )
        if false_alarms is not None:
            if request.pairs is not None:
                raise RepauditError("`assert_not_refuted` stops when it can. Give it `max_pairs`.")
            level = min(false_alarms, error_of_each_end(request.confidence))
            request = replace(request, may_certify=False, refute_error=level)
        result = run(replace(study, request=request))
    if result.verdict == "not-refuted" and result._order:
        raise RepauditError(
            "Windows in an `order` can never refute a claim, so this test could not fail. Use "
            "`assert_churn_at_most`."
        )
    if result.verdict == "not-refuted" and result.resample == "halves":
        raise RepauditError(
            "Halves of one table can never refute a claim, so this test could not fail. Pass "
            'resample="bootstrap", or use a smaller n so that the table gives enough blocks.'
        )
    return result


def _is_point_mass(functions: Mapping[str, Any], options: Mapping[str, Any]) -> bool:
    def repeats(subject: Subject) -> bool:
        first, second = (
            fingerprint(draw_points(subject, subject.job.n, subject.streams(side)))
            for side in (FIRST, SECOND)
        )
        return first == second

    if options.keys() & {"data", "over", "every_coin"} or "environment" in functions:
        return False
    with _opened(functions, options, in_place=True) as (study, _):
        return study.session.call(repeats, plan_audit(study.session, study.request).job)


def _power_finding(rate: float | None) -> Finding:
    if rate is None:
        message = "So few pairs could not catch any violation. Allow more."
        return Finding("detectable-violation", "warning", message)
    message = f"A true rho of {rate:g} or more would be caught at least {POWER:.0%} of the time."
    return Finding("detectable-violation", "note", message)
