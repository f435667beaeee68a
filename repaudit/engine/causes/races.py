"""Experiments that say whether threads, or a GPU's kernels, make a run differ from itself."""

from collections import Counter
from pathlib import Path

from repaudit.engine.job import RunFailure
from repaudit.engine.process import gpu
from repaudit.engine.subject.contract import Subject
from repaudit.engine.workers.fresh_runs import Replayer, second_run
from repaudit.engine.workers.pool import InterpreterKind

# A run that differs for another reason passes for a race in under 2% of cases, whatever its rate.
_RUNS, _FEWEST_STRAYS = 10, 4
_NO_SUCH_KERNEL = "does not have a deterministic implementation"


def cause_in_a_race(replayer: Replayer, pair: int) -> str | None:
    """A sentence or two, if a run that varies repeats once its work is done in a fixed order."""
    if replayer.on_gpu and (cause := _in_kernels(replayer, pair)):
        return cause
    if not _settles(replayer, pair, threads=1):
        return None
    way_out = "Use --threads 1, or round the result."
    if replayer.session.source.threads == 1:
        way_out = (
            "A library here starts threads of its own. Limit it, as with n_jobs=1, "
            "NUMBA_NUM_THREADS=1 or POLARS_MAX_THREADS=1."
        )
    return f"Threads are the cause: with only one, {_RUNS} runs gave one output. {way_out}"


def _in_kernels(replayer: Replayer, pair: int) -> str | None:
    try:
        if _settles(replayer, pair, deterministic=True):
            return (
                f"A GPU kernel is not deterministic: with {gpu.SWITCH}, {_RUNS} runs gave one "
                "output. Call that at the top level, and set CUBLAS_WORKSPACE_CONFIG=:4096:8."
            )
    except RunFailure as failure:
        before, refused, _ = failure.trace.rpartition(_NO_SUCH_KERNEL)
        if refused:
            kernel = before.rpartition("Error: ")[2].strip()
            return f"Under {gpu.SWITCH}, torch says that {kernel} is not deterministic. Avoid it."
    return None


def _settles(
    replayer: Replayer, pair: int, threads: int | None = None, deterministic: bool = False
) -> bool:
    """Whether runs repeat with this change, and often differ without it."""

    def strays(threads: int | None, deterministic: bool, enough: int) -> int:
        kind = InterpreterKind(single_use=True, threads=threads)
        arguments = (pair, replayer.kept_in, deterministic, enough)
        count, runs = replayer.call(_count_strays, *arguments, kind=kind)
        replayer.runs += runs
        return count

    if strays(threads, deterministic, enough=1):
        return False
    return strays(None, False, _FEWEST_STRAYS) >= _FEWEST_STRAYS


def _count_strays(
    subject: Subject, pair: int, kept_in: Path | None, deterministic: bool, enough: int
) -> tuple[int, int]:
    """How many runs missed the commonest output, and how many were made."""
    if deterministic:
        gpu.make_deterministic()
    outputs: Counter[bytes] = Counter()
    strays = 0
    while strays < enough and outputs.total() < _RUNS:
        outputs[second_run(subject, pair, kept_in).digest] += 1
        strays = outputs.total() - max(outputs.values())
    return strays, outputs.total()
