"""A step of the replay: does an estimator repeat itself with the threads that it asks for?

The audit gives it another number of threads, as a rule one, and that would hide a race.
"""

from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from repaudit.engine.guards.contract import NOT_APPLICABLE, PASSED, Audit, Checked
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import samples_to_replay
from repaudit.engine.streams import SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.workers.calls import usable_cores
from repaudit.engine.workers.pool import InterpreterKind
from repaudit.findings import Level
from repaudit.record.parts import Finding

# XGBoost's gblinear was seen to race in about 40% of pairs, which eight samples miss 2% of the
# time. A slow estimator gets one sample, since its fits are what the user waits for.
_SAMPLES_IF_QUICK, _SLOW_SECONDS = 8, 0.25


def check(audit: Audit) -> Checked:
    state, asked = audit.state, ", ".join(audit.outline.threads_asked)
    if not asked or state.guards.replay != "passed" or state.disagreement.decision == "refuted":
        return NOT_APPLICABLE
    most = 1 if (state.run_seconds or 0) >= _SLOW_SECONDS else _SAMPLES_IF_QUICK
    made, races = audit.session.call(
        _run_twice,
        replace(audit.job, own_threads=True),
        *(list(state.progress.replayed)[-most:], audit.mode.keep_in),
        kind=InterpreterKind(single_use=True),
        local=audit.serial,
    )
    state.extra_runs += made
    if not races:
        return PASSED
    state.set_guards(replay="failed")
    message = (
        f"With the threads that the estimator asks for ({asked}), two runs on the same sample and "
        "seed gave different outputs. With the audit's own number they repeated, so the threads "
        "are the cause, and rho as measured leaves them out. Ask for one thread."
    )
    level: Level = "error" if state.record._bounds else "warning"
    return Checked("failed", [Finding("unshared-randomness", level, message)])


def _run_twice(subject: Subject, pairs: list[int], kept_in: Path | None) -> tuple[int, bool]:
    """How many runs were made, and whether the last two differed."""
    # `n_jobs=-1` takes as many threads as OpenMP allows, and the audit has set that to one.
    with threadpool_limits(max(2, usable_cores()), user_api="openmp"):
        for done, pair in enumerate(pairs, 1):
            one, other = (
                run_once(subject, pair, SECOND, samples_to_replay(subject, pair, kept_in), True)
                for _ in range(2)
            )
            if not all(map(subject.agree, one.outputs, other.outputs)):
                return 2 * done, True
    return 2 * len(pairs), False
