"""What `--every-coin` refuses: options, claims and algorithms that do not suit its samples."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from repaudit.commands.check.coins.cells import LARGEST_N
from repaudit.commands.check.coins.dealing import dealt
from repaudit.engine.audit.plan import Plan, plan_audit
from repaudit.engine.audit.request import Request
from repaudit.engine.job import Job, RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.streams import FIRST, SAMPLER_CHECK, SECOND, Streams, globals_restored
from repaudit.engine.subject.binding import (
    Instances,
    arguments_for,
    bind,
    signature_of,
    takes_instances,
)
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.parts import shape_of
from repaudit.engine.workers.session import Session
from repaudit.errors import RepauditError
from repaudit.record.sections import CoinStep

_REFUSED = {
    "list": "each coin has a list of its own. Use --over, or `repaudit hunt`",
    "data": "a table is one distribution of its own. Leave out --data",
    "replace": "its two samples are independent. Leave out --replace",
    "over": "--over lists distributions of its own. Leave it out",
    "environment": "an environment is no sample. Leave it out",
    "pairs": "it stops once that is decided. Limit its pairs with --max-pairs, not --pairs",
}
_NUMBERS = {"i": int, "u": int, "f": float}
_PAIRS, _TIMES = 8, 4  # Choices: the pairs tried as booleans and as numbers, and how often each.


def require_coin_options(options: Mapping[str, Any]) -> None:
    for name, why in _REFUSED.items():
        if options.get(name) is not None:
            raise _refusal(why)


def _refusal(why: str) -> RepauditError:
    return RepauditError(f"--every-coin decides rho for every distribution on {{0, 1}}, and {why}.")


def first_plan(session: Session, request: Request, sample: Any, counts: bool) -> Plan:
    """The plan of one round. Raises unless the claim and the algorithm suit every coin."""
    if request.loss_claim is not None:
        raise _refusal("accuracy depends on p. Leave out --eps, or the file's with --no-accuracy")
    if request.rho is None:
        raise RepauditError("--every-coin decides a claim. State one with --rho.")
    if not request.may_certify:
        raise _refusal("that is for a certificate. Use `assert_replicable`")
    if request.probes is not None or request.compare in ("predictions", "probabilities"):
        raise _refusal("probe rows would depend on p. Compare the outputs themselves")
    plan = plan_audit(session, dealt(request, CoinStep(pairs={0: 1}), counts))
    if plan.job.probes or session.call(attrgetter("chooses_size"), plan.job, local=True):
        raise _refusal("it deals n flips and no more. Write `algorithm(data, rng)` for that sample")
    if plan.job.n > LARGEST_N:
        raise _refusal(f"its cost grows with n, which may be {LARGEST_N:,} at most")
    # If the algorithm fails, it will again in the audit, which reports that in full.
    with suppress(RunFailure):
        _require_like_data(session, plan.job, sample, counts)
    return plan


def _require_like_data(session: Session, job: Job, sample: Any, counts: bool) -> None:
    """Refuse an algorithm that was written for other data than our samples.

    It often runs all the same, gives a constant, and would be certified. `sample` is the
    caller's, or None for the file's.
    """
    if sample is None:
        kind = session.call(_kind_in_file, job, local=True)
    else:
        with globals_restored():
            kind = _kind(sample, job)
    if kind is None or (counts and kind == "count"):
        return
    if counts:
        raise _refusal(
            "with --counts gives the algorithm the number of ones, where your `sample` gives "
            "it something else. Let `sample` return that number, or leave out --counts"
        )
    if kind not in ("b", *_NUMBERS):
        raise _refusal(
            "gives the algorithm n booleans, where your `sample` gives it something other than "
            "n numbers. Let `sample` return the flips. For the number of ones, give --counts"
        )
    if kind in _NUMBERS and session.call(_booleans_hide, job, _NUMBERS[kind], local=True):
        raise _refusal(
            "gives the algorithm booleans, on which it does not do what it does on the numbers "
            "of your `sample`. Begin it with `data = data.astype(int)`"
        )


def _kind_in_file(subject: Subject) -> str | None:
    namespace = subject.source.namespace
    return _kind(namespace.get("sample"), subject.job, namespace.get("instance"))


def _kind(sample: Any, job: Job, instance: Any = None) -> str | None:
    """numpy's letter for its n points, "count" for one number of ones, or "O" for all else."""
    try:
        signature, streams, drawn = signature_of("sample", sample), Streams(job.seed), {}
        if takes_instances(sample, instance):
            draw = signature_of("instance", instance)
            drawn["instance"] = Instances(bind(draw, arguments_for(draw, job)), streams)
        points = bind(signature, arguments_for(signature, job, drawn))(
            job.n, streams(SAMPLER_CHECK)
        )
    except Exception:
        return None  # The audit needs no `sample`, so one that is missing or broken says nothing.
    if isinstance(points, int | np.integer) and 0 <= points <= job.n:
        return "count"
    if hasattr(type(points), "__next__"):
        points = [point for point, _ in zip(points, range(job.n), strict=False)]
    if shape_of(points) != (job.n,) or any(map(np.ndim, points[:1])):
        return "O"
    return np.asarray(points).dtype.kind


def _booleans_hide(subject: Subject, number: type) -> bool:
    """Whether a pair agrees as booleans, and differs as the same ones and zeros."""

    def agrees(pair: int, dtype: type) -> bool:
        def flips(pair: int, side: int) -> Any:
            rng = subject.streams(side, pair).generator()
            return (rng.random(subject.job.n) < rng.random()).astype(dtype)

        flipped = replace(subject, table_rows=flips)
        first, second = (run_once(flipped, pair, side).outputs for side in (FIRST, SECOND))
        return all(map(subject.agree, first, second))

    # Several times, so that stray randomness is left to the guards that name it.
    return any(
        all(agrees(pair, bool) and not agrees(pair, number) for _ in range(_TIMES))
        for pair in range(_PAIRS)
    )
