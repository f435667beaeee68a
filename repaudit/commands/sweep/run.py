"""Estimate rho and the loss against n, or against any other parameter."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Unpack

from msgspec import structs

from repaudit.commands.sweep.bound import Bound, bound_at, read_bound
from repaudit.commands.sweep.report import document
from repaudit.commands.sweep.summary import conclude, plan, problems, varied
from repaudit.errors import RepauditError
from repaudit.record.kinds import SweepRecord
from repaudit.record.result import Result
from repaudit.record.sections import Curve, Sweep
from repaudit.review.reproduce import afresh
from repaudit.studies import cases
from repaudit.studies.options import Observer, OpenStudy, Options, open_study
from repaudit.studies.series import PlannedAudit, Series, prepared
from repaudit.studies.study import Rerun, Study


def sweep(
    algorithm: Any = None,
    sample: Any = None,
    *,
    over: Mapping[str, Iterable[Any]],
    bound: Bound | None = None,
    **options: Unpack[Options],
) -> SweepRecord:
    """Estimate rho at each value of one parameter, such as `over={"n": [1_000, 10_000]}`.

    Each point is an audit of `pairs` pairs, with the default of `check`, on streams of its own. The
    other arguments are those of `check`. No claim is decided, so the verdict is `estimated`.

    Over n, a power law is fitted: `exponent` is its slope, and `n_needed` is about where it
    reaches `rho`. Either is None where the points cannot support it, and `sweep.law` says why.
    With an accuracy claim, `n_needed` is a size at which both halves hold.

    A second parameter gives a curve for each of its values, in `sweep.curves`. With n, it also
    gives `sweep.complexity`: the power of that parameter with which `n_needed` grows.

    `bound` is your own bound on rho, to draw beside the estimates: a function of n and the
    parameters, or its name in the file. `bound={"loss": f}` bounds the mean loss instead, and
    `bound={"n": f}` the n that each value of the second parameter needs.

    >>> def sample(n, rng):
    ...     return rng.random(n)
    >>> result = sweep(lambda data: data.mean(), sample, over={"n": [10, 100]}, pairs=5)
    >>> [(point.n, point.estimate) for point in result.points]
    [(10, 1.0), (100, 1.0)]
    """
    return run_sweep(algorithm, sample, {**options, "over": over, "bound": bound})


def run_sweep(
    algorithm: Any, sample: Any, options: Mapping[str, Any], observer: Observer | None = None
) -> SweepRecord:
    options = dict(options)
    over, bound = _swept(options.pop("over"), options), options.pop("bound", None)
    with open_study("sweep", algorithm, sample, options, observer) as study:
        return sweep_in(study, over, bound)


def sweep_in(study: OpenStudy, over: cases.Over, bound: Bound | None = None) -> SweepRecord:
    """Of two names, the first has a curve for each value."""
    *second, name = over
    section = Sweep(
        over=name,
        values=cases.as_literals(over[name]),
        by=second[0] if second else None,
        curves=[Curve(value=text) for by in second for text in cases.as_literals(over[by])],
    )
    blank, planned = prepared(STUDY, study, section, over)
    if bound is not None:
        blank = blank._with(sweep=_with_bound(study, blank, planned, bound))
    return Series(STUDY, study, blank, planned).run()


def _with_bound(
    study: OpenStudy, blank: SweepRecord, planned: list[PlannedAudit], bound: Bound
) -> Sweep:
    (what, formula), section = read_bound(bound), blank.sweep
    has_target = blank._bounds or blank.churn or section.by == "rho"
    if what == "n" and not (section.over == "n" and section.by and has_target):
        raise RepauditError(
            "A bound on n is set beside the n that a claim needs at each value of a parameter. "
            "Give --rho, --over n=..., and a second --over."
        )
    if what == "loss" and blank.loss_name is None:
        raise RepauditError("A bound on the loss needs a loss. Define `loss(result)`.")
    bounds = [study.session.call(bound_at, p.plan.job, what, formula, local=True) for p in planned]
    name = getattr(formula, "__name__", str(formula))
    return structs.replace(section, bound=name, bounded=what, bounds=bounds)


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


def _fresh(record: SweepRecord, rerun: Rerun, seed: str) -> Result:
    """It leaves out the author's own bound, which nothing checks."""
    over = {name: cases.from_literals(texts) for name, texts in varied(record.sweep).items()}
    return afresh(record, rerun, seed, partial(sweep_in, over=over))


STUDY = Study(
    record=SweepRecord,
    section="sweep",
    plan=plan,
    conclude=conclude,
    document=document,
    noun="point",
    problems=problems,
    fresh=_fresh,
)
