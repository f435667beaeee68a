"""Search a family of distributions for one that refutes a claim."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from repaudit import limits
from repaudit.commands.check.run import check_in
from repaudit.commands.hunt.family import read_family
from repaudit.commands.hunt.report import document
from repaudit.commands.hunt.search import targets, usual_runs
from repaudit.commands.hunt.stages import Hunt
from repaudit.commands.hunt.verdict import conclude, plan, problems
from repaudit.engine import validation
from repaudit.engine.audit.plan import DEFAULT_N
from repaudit.engine.audit.request import resolved
from repaudit.engine.job import RunFailure
from repaudit.errors import RepauditError
from repaudit.record.kinds import HuntRecord
from repaudit.record.result import Result
from repaudit.review.reproduce import afresh, replay_all
from repaudit.review.rerun import require_same_files
from repaudit.studies.options import Observer, OpenStudy, Options, open_study
from repaudit.studies.study import Rerun, Study

_LEAST_BUDGET = 100  # A choice: fewer runs would try only a handful of distributions.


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
    return Hunt(STUDY, replace(study, request=request), spaces, budget).run()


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
