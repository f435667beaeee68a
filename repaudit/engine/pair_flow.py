"""Keeping the workers busy with pairs until the ledger has all that it needs."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from repaudit.engine.depot import Kind
from repaudit.engine.dispatch import Dispatch
from repaudit.engine.inside.pairs import Batch, Handling, run_pairs
from repaudit.engine.inside.requests import get_ready
from repaudit.engine.interrupts import uninterrupted
from repaudit.engine.job import Job, RunFailure
from repaudit.engine.ledger import Ledger
from repaudit.engine.session import Session

_TICK = 0.2
# Long beside a round trip to the worker, and short beside the wait that it can cause.
_LOCAL_BATCH_SECONDS = 0.2
_REMOTE_BATCH_SECONDS = 0.8


def collect_pairs(
    session: Session,
    job: Job,
    ledger: Ledger,
    handling: Handling,
    *,
    serial: bool,
    tick: Callable[[], None],
) -> None:
    """Run pairs until the ledger is complete. Raises the failure of the first pair that fails.

    A failure past the deciding pair is ignored: with one worker that pair would never have run.
    """
    batch_seconds = _LOCAL_BATCH_SECONDS if session.workers.is_local else _REMOTE_BATCH_SECONDS
    dispatch = Dispatch(ledger.pairs, ledger.rule.budget, ledger.progress.ahead, batch_seconds)
    kind = Kind(pristine=handling.isolated)
    running: dict[Future[Batch], tuple[int, int]] = {}
    failures: dict[int, RunFailure] = {}
    try:
        while not ledger.is_complete:
            if ledger.pairs in failures:
                raise failures[ledger.pairs]
            to_certify = to_refute = ledger.rule.budget - ledger.pairs
            if ledger.test is not None:
                to_certify = min(to_certify, ledger.test.fewest_to_certify())
                to_refute = ledger.test.fewest_to_refute()
            width = 1 if serial else _width(session, job, ledger, kind, to_certify)
            sure = min(to_certify, to_refute)
            while len(running) < width and (
                span := dispatch.next_batch(ledger.pairs, width, sure, to_certify)
            ):
                # A lone worker stops where the test could, so it makes no run in vain.
                enough = to_refute if width == 1 else None
                future = session.workers.submit(
                    run_pairs, job, *span, handling, enough, kind=kind, local=serial
                )
                running[future] = span
            done, _ = wait(running, _TICK, FIRST_COMPLETED)
            with uninterrupted():
                for future in done:
                    start, stop = running.pop(future)
                    reached = _receive(future, start, ledger, dispatch, failures)
                    dispatch.give_back(reached, stop)
                ledger.take_ready()
            tick()
    finally:
        for future in running:
            future.cancel()


def _receive(
    future: Future[Batch],
    start: int,
    ledger: Ledger,
    dispatch: Dispatch,
    failures: dict[int, RunFailure],
) -> int:
    """File a batch's outcomes, and return the first of its pairs that is still to be run."""
    try:
        batch = future.result()
    except RunFailure as failure:
        batch = Batch(start, failure=failure)
    file_batch(ledger, batch)
    dispatch.timed(len(batch.outcomes), batch.seconds)
    reached = start + len(batch.outcomes)
    if batch.failure is not None:
        pair = max(reached, batch.failure.pair or 0)
        failures[pair] = batch.failure
        dispatch.end_at(pair)
    return reached


def file_batch(ledger: Ledger, batch: Batch) -> None:
    if batch.inventory is not None:
        ledger.note(batch.inventory)
    ledger.progress.ahead.update(enumerate(batch.outcomes, batch.start))
    if batch.outcomes:
        ledger.run_seconds = batch.seconds / (2 * len(batch.outcomes))
    if batch.difference is not None:
        ledger.differences[batch.difference[0]] = batch.difference[1:]


def _width(session: Session, job: Job, ledger: Ledger, kind: Kind, to_certify: int) -> int:
    """How many batches to run at once. A further worker counts only once it has loaded."""
    workers = session.workers
    if not workers.is_local:
        return workers.most
    warm = session.warm.setdefault(kind, [])
    wanted = workers.jobs and min(workers.jobs, ledger.rule.budget)
    if wanted is None:
        # An undecided test tends to go on for about as long again.
        pairs_left = min(max(to_certify, ledger.pairs), ledger.rule.budget - ledger.pairs)
        seconds_left = pairs_left * 2 * (ledger.run_seconds or 0)
        wanted = min(
            workers.most, pairs_left, 1 + int(seconds_left / (2 * session.start_up_seconds))
        )
    while 1 + len(warm) < wanted:
        warm.append(workers.submit(get_ready, job, ledger.imports, kind=kind, another=True))
    return 1 + sum(future.done() for future in warm)
