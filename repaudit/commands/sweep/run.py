"""Estimate rho and the loss against n, or against any other parameter."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Unpack

from msgspec import structs

from repaudit.commands.sweep.bound import Bound, bound_at
from repaudit.commands.sweep.summary import conclude_sweep, point_seed, varied
from repaudit.engine.audit.plan import plan_audit
from repaudit.engine.audit.request import resolved
from repaudit.errors import RepauditError
from repaudit.record.result import Result
from repaudit.record.sweep import Curve, Sweep
from repaudit.studies import cases
from repaudit.studies.options import Observer, Options, Study, open_study
from repaudit.studies.series import Series, generalised


def sweep(
    algorithm: Any = None,
    sample: Any = None,
    *,
    over: Mapping[str, Iterable[Any]],
    bound: Bound | None = None,
    **options: Unpack[Options],
) -> Result:
    """Estimate rho at each value of one parameter, such as `over={"n": [1_000, 10_000]}`.

    Each point is an audit of `pairs` pairs, with the default of `check`, on streams of its own. The
    other arguments are those of `check`. No claim is decided, so the verdict is `estimated`.

    Over n, a power law is fitted: `exponent` is its slope, and `n_needed` is about where it
    reaches `rho`. Either is None where the points cannot support it, and `sweep.law` says why.
    With an accuracy claim, `n_needed` is a size at which both halves hold.

    A second parameter gives a curve for each of its values, in `sweep.curves`. `bound` is your own
    bound on rho, to draw beside them: a function of n and the parameters, or its name in the file.

    >>> def sample(n, rng):
    ...     return rng.random(n)
    >>> result = sweep(lambda data: data.mean(), sample, over={"n": [10, 100]}, pairs=5)
    >>> [(point.n, point.estimate) for point in result.points]
    [(10, 1.0), (100, 1.0)]
    """
    return run_sweep(algorithm, sample, {**options, "over": over, "bound": bound})


def run_sweep(
    algorithm: Any, sample: Any, options: Mapping[str, Any], observer: Observer | None = None
) -> Result:
    options = dict(options)
    over, bound = _swept(options.pop("over"), options), options.pop("bound", None)
    with open_study("sweep", algorithm, sample, options, observer) as study:
        return sweep_in(study, over, bound)


def sweep_in(study: Study, over: cases.Over, bound: Bound | None = None) -> Result:
    """Of two names, the first has a curve for each value."""
    session, request = study.session, resolved(study.session, study.request)
    requests = [
        replace(cases.request_at(request, case), seed=point_seed(request.seed, k), decide=False)
        for k, case in enumerate(cases.cases_of(over))
    ]
    # Planning them all first finds a bad value before hours go into the good ones.
    plans = [plan_audit(session, each) for each in requests]
    first, (*second, name) = plans[0].record, over
    cases.require_sized(over, first)
    section = Sweep(
        over=name,
        values=cases.as_literals(over[name]),
        by=second[0] if second else None,
        curves=[Curve(value=text) for by in second for text in cases.as_literals(over[by])],
        bound=None if bound is None else getattr(bound, "__name__", str(bound)),
        bounds=[session.call(bound_at, plan.job, bound, local=True) for plan in plans if bound],
    )
    ranges = {name: cases.in_words(values) for name, values in over.items()}
    blank = generalised(study, plans[0], ranges)._with(
        kind="sweep",
        seed=request.seed,
        rho=None if "rho" in over else request.rho,
        accuracy=first.accuracy and structs.replace(first.accuracy, delta=request.delta),
        n=None if "n" in over else first.n,
        sweep=section,
    )
    series = Series(study, blank, conclude_sweep, lambda previous: _changes(previous, section))
    return series.run(lambda: series.estimates(requests, "point"))


def _swept(given: Any, options: Mapping[str, Any]) -> cases.Over:
    if isinstance(given, Mapping) and not 1 <= len(given) <= 2:
        raise RepauditError(f"A sweep varies one parameter or two, {cases.USAGE}.")
    over = cases.read_over(given, options)
    if options.get("max_pairs") is not None:
        raise RepauditError(
            "--max-pairs is the budget for deciding a claim, and a sweep only estimates. "
            "--pairs sets the pairs at each point."
        )
    if len(over) == 2:
        cases.require_few(over)
    along = "n" if "n" in over else next(iter(over))
    return {name: over[name] for name in sorted(over, key=lambda name: name == along)}


def _changes(previous: Result, section: Sweep) -> list[str]:
    before = previous.sweep
    if before is None:
        return ["the record is not that of a sweep"]
    old, new = (
        " ".join(f"{name}={','.join(values)}" for name, values in varied(each).items())
        for each in (before, section)
    )
    return [] if old == new else [f"--over has changed from {old} to {new}"]
