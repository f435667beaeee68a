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
from repaudit.engine.streams import FIRST, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.rows import fingerprint
from repaudit.engine.workers import warm_parents
from repaudit.engine.workers.copies import copies_of
from repaudit.errors import RepauditError
from repaudit.record import Finding, Result
from repaudit.record.kinds import audits_of
from repaudit.record.result import for_publishing
from repaudit.studies.options import OpenStudy
from repaudit.testing import messages
from repaudit.testing.examples import FALSE_ALARMS, current_examples
from repaudit.testing.guard import Attempt, ReplayGuard
from repaudit.testing.memory import memory_of
from repaudit.testing.power import POWER, caught_from, fewest_to_fail, too_few
from repaudit.testing.running import Asserted, current_test
from repaudit.testing.snapshot import Snapshot

_FUNCTIONS = ("environment", "output", "loss", "first_stage", "parameters")
_NEED_WORKERS = ("timeout", "executor", "scheduler", "keep")


def audit(
    algorithm: Any, sample: Any, given: Mapping[str, Any], site: str, *, must_certify: bool
) -> tuple[Result, str | None]:
    """The result, and the failure message if the assertion fails."""
    _keep_warm_parents()
    test, examples = current_test(), current_examples()
    options = with_defaults(given, seed=test.seed)
    functions = {"algorithm": algorithm, "sample": sample}
    functions |= {name: options.pop(name) for name in _FUNCTIONS if name in options}
    false_alarms = None if must_certify else examples.spend() if examples else FALSE_ALARMS
    earlier = False
    if examples is None:
        result = _run(copies_of(functions), options, false_alarms, in_place=False)
    else:
        guard = examples.guards.setdefault(site, ReplayGuard())
        earlier, shrinking = guard.failure is not None, examples.has_failed
        result = _run_example(guard, functions, options, false_alarms, shrinking=shrinking)
    catches, too_small = None, None
    if result.verdict == "not-refuted" and (rule := result.rule):
        too_small = _why_too_small(result, is_chosen="max_pairs" in options)
        if result.rho is not None:
            budget = result.pairs if result.out_of_time else rule.budget
            errors = rule.certify_error, rule.refute_error
            catches = functools.partial(caught_from, result.rho, budget, *errors)
            result = result._with(findings=[*result.findings, _power_finding(catches())])
    failed, row = not result or too_small is not None, messages.row_of(result)
    if too_small:
        row = row._replace(verdict="inconclusive")
    if examples is not None:
        examples.has_failed |= failed
    shown = for_publishing(result) if failed and test.is_published else result
    report = too_small or (messages.report(shown, earlier=earlier) if failed else [])
    given_at = site if examples else None
    asserted = Asserted(row, failed, None if earlier else result, given_at, catches)
    return result, test.conclude(asserted, report)


def _why_too_small(result: Result, *, is_chosen: bool) -> list[str] | None:
    """The failure of a test whose pairs could not have refuted one of its claims.

    A default budget counts as too small only if it ran out: a test that passed sooner needed no
    more. One that the user chose (`is_chosen`) always counts.
    """
    for each in audits_of(result):
        needed = max(fewest_to_fail(bound, each.rule.refute_error) for bound in each._bounds)
        budget = each.pairs if each.out_of_time else each.rule.budget
        if budget < needed and (is_chosen or each.pairs == budget):
            more = "Raise `time`" if each.out_of_time else f"Give max_pairs={needed} or more"
            if each.resample == "blocks":
                more += ', with a smaller n or resample="bootstrap" if the table is too small'
            return too_few(messages.row_of(each), "pair", budget, needed, more)
    return None


@functools.cache
def _keep_warm_parents() -> None:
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


def _run_example(
    guard: ReplayGuard,
    functions: Mapping[str, Any],
    options: Mapping[str, Any],
    false_alarms: float | None,
    *,
    shrinking: bool,
) -> Result:
    is_file = isinstance(functions["algorithm"], str | os.PathLike)
    needs_workers = is_file or any(name in options for name in _NEED_WORKERS)
    snapshot = Snapshot(functions)
    if not options.get("replay", True):
        in_place = not (needs_workers or guard.may_write)
        result = _run(copies_of(functions), options, false_alarms, in_place=in_place)
        guard.may_write = result._unsaved.wrote_files and not in_place
        snapshot.restore()
        return result
    guard.every_example |= needs_workers
    memory = memory_of(functions)

    def attempt(in_place: bool) -> Attempt:
        copies = copies_of(functions)
        before = memory_of(copies).digest
        result = _run(copies, {**options, "replay": not in_place}, false_alarms, in_place=in_place)
        remembered = before is None or memory_of(copies).digest != before
        remembered |= any(finding.name == "carried-state" for finding in result.findings)
        constant = any(finding.name == "constant-output" for finding in result.findings)
        trivial = constant and not needs_workers and _is_point_mass(copies, options)
        # A late import also changes the snapshot, harmlessly. So the memory must differ too.
        irreversible = not snapshot.restore() and memory_of(functions).digest != memory.digest
        return Attempt(result, remembered, trivial, irreversible)

    return guard.audit(memory.code, attempt, shrinking)


def _opened(
    functions: Mapping[str, Any], options: Mapping[str, Any], in_place: bool
) -> AbstractContextManager[tuple[OpenStudy, Callable[[OpenStudy], Result]]]:
    options = {**options, **functions}
    algorithm, sample = options.pop("algorithm"), options.pop("sample")
    return open_check(algorithm, sample, options, in_place=in_place)


def _run(
    functions: Mapping[str, Any],
    options: Mapping[str, Any],
    false_alarms: float | None,
    *,
    in_place: bool,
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
