"""Estimate rho, or decide a claim, on one distribution."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, Unpack

from repaudit.engine.audit.plan import plan_audit
from repaudit.engine.audit.running import run_audit
from repaudit.engine.process import private_copy
from repaudit.engine.source import source_of
from repaudit.errors import RepauditError
from repaudit.outputs import Difference
from repaudit.record.kinds import AuditRecord
from repaudit.record.result import Result
from repaudit.studies import cases
from repaudit.studies.options import Observer, OpenStudy, Options, open_study


class CheckOptions(Options, total=False):
    over: Mapping[str, Iterable[Any]] | None
    every_coin: bool
    counts: bool


def check(algorithm: Any = None, sample: Any = None, **options: Unpack[CheckOptions]) -> Result:
    """Audit P[A(S; r) != A(S'; r)]: decide the claim `rho`, or estimate it if there is none.

    `algorithm` is a function `algorithm(data, rng)`, a scikit-learn style estimator, or the path
    of an audit file. `sample(n, rng)` draws the data, unless a table is given as `data`.

    `eps` and `delta` claim P[loss > eps] <= delta too, which is decided on the same pairs.
    `over={"p": [0.1, 0.5]}` decides the claim on every listed case, as one verdict.
    `every_coin=True` decides rho for every distribution on {0, 1}, and needs no `sample`.
    The algorithm gets n booleans, or with `counts=True` the number of ones.

    Every flag of `repaudit check` is a keyword, with `parameters` for --set and `replay=False`
    for --no-replay. So is each name of an audit file, such as `output`, `loss` or `accuracy`.
    `executor` runs the pairs on any `concurrent.futures.Executor`.

    Bad usage raises RepauditError. An audit that cannot be trusted returns the verdict `invalid`.

    >>> result = check(lambda data: data.mean(), lambda n, rng: rng.random(n), rho=0.1)
    >>> result.verdict, result.disagreements, result.pairs
    ('refuted', 3, 3)
    """
    return run_check(algorithm, sample, options)


def run_check(
    algorithm: Any, sample: Any, options: Mapping[str, Any], observer: Observer | None = None
) -> Result:
    with open_check(algorithm, sample, options, observer) as (study, run):
        return run(study)


@contextmanager
def open_check(
    algorithm: Any,
    sample: Any,
    options: Mapping[str, Any],
    observer: Observer | None = None,
    *,
    in_place: bool = False,
) -> Iterator[tuple[OpenStudy, Callable[[OpenStudy], Result]]]:
    """The study, and the function that runs the form of `check` that the options ask for."""
    options = dict(options)
    run: Callable[[OpenStudy], Result] = check_in
    counts = bool(options.pop("counts", False))
    if options.pop("every_coin", False):
        from repaudit.commands.check.coins.dealing import functions
        from repaudit.commands.check.coins.run import coins_in
        from repaudit.commands.check.coins.suitability import require_coin_options

        require_coin_options(options)
        options |= functions(counts)
        run, sample = partial(coins_in, sample=sample, counts=counts), options.pop("sample")
    elif counts:
        raise RepauditError(
            "--counts goes with --every-coin. On one distribution, let `sample` return the count."
        )
    if (over := options.pop("over", None)) is not None:
        from repaudit.commands.check.family import family_in

        over = cases.read_over(over, options)
        cases.require_few(over)
        run = partial(family_in, over=over)
    with open_study("check", algorithm, sample, options, observer, in_place=in_place) as study:
        yield study, run


def check_in(study: OpenStudy) -> AuditRecord:
    file = study.record_file
    previous, save = file.resumed(AuditRecord), file.checkpoint
    result = run_audit(
        study.session, study.request, previous=previous, checkpoint=save, show=study.show
    )
    file.finish(result)
    return result


def debug(
    algorithm: Any = None, sample: Any = None, *, pair: int, **options: Unpack[Options]
) -> tuple[Any, Any]:
    """Run one pair of an audit in this process, under any debugger, and return its two outputs.

    Give it the arguments that `check` had. Exceptions are raised, not reported.

    >>> debug(lambda data: len(data), lambda n, rng: rng.random(n), n=5, pair=0)
    (5, 5)
    """
    return run_pair_here(algorithm, sample, pair, options)[:2]


def run_pair_here(
    algorithm: Any, sample: Any, pair: int, options: Mapping[str, Any], step: bool = False
) -> tuple[Any, Any, Difference | None]:
    from repaudit.engine.pairs.debugging import rerun_pair

    if isinstance(pair, bool) or not isinstance(pair, int) or not 0 <= pair < 2**63:
        raise RepauditError(f"Pairs are numbered 0, 1, 2 and so on, so there is no pair {pair!r}.")
    if options.get("over") or options.get("every_coin"):
        raise RepauditError("A pair belongs to one distribution. Name that with --set.")
    left_out = {"json", "resume", "keep", "force", "over", "every_coin", "counts"}
    options = {name: options[name] for name in options.keys() - left_out}
    arguments, search_path = sys.argv[:], sys.path[:]
    try:
        source = source_of(algorithm, {"command": options.get("command")})
        with (
            private_copy.made(source) as copy,
            private_copy.entered(copy),
            open_study("check", algorithm, sample, options, in_place=True) as study,
        ):
            job = plan_audit(study.session, study.request).job
            return study.session.call(rerun_pair, job, pair, step)
    finally:
        if isinstance(algorithm, str | os.PathLike):
            sys.argv[:], sys.path[:] = arguments, search_path
