"""Running a second test: the audit's claims again, on samples that a check has changed."""

import time
from collections.abc import Iterator
from dataclasses import replace

from repaudit.engine.guards.contract import Audit
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.pair import Batch
from repaudit.engine.pairs.samples import MakeSamples
from repaudit.engine.scoring.second_test import SecondTest
from repaudit.engine.workers.batching import Batcher
from repaudit.engine.workers.dispatch import Call, TimeUp
from repaudit.record.progress import PairOutcome
from repaudit.record.result import Result

PAIRS_FROM = 2**41
"""The number of its first pair: beyond any audit's own, so that it has streams of its own."""

_BATCH_SECONDS = 0.5


def second_test(audit: Audit, samples: MakeSamples, claims: Result | None = None) -> SecondTest:
    """A whole second test, by default of the audit's claims. Only `certified` is a pass."""
    test = SecondTest(audit.state.record if claims is None else claims, audit.state.rule)
    for _ in second_pairs(audit, test, samples):
        audit.state.extra_runs += 2
    return test


def second_pairs(audit: Audit, test: SecondTest, samples: MakeSamples) -> Iterator[None]:
    """Add pairs to the test, in order, until it is over or the time is up. It yields after each.

    The code need not accept samples that its author never draws. So a run that fails is no fault
    of the code, and is raised as `guard-failed`.
    """
    end = audit.end_of_turn()
    mode = replace(audit.mode, keep_in=None, samples=samples)
    batcher, workers = Batcher(test.pairs, test.budget, (), _BATCH_SECONDS), 1
    ahead: dict[int, PairOutcome | RunFailure] = {}

    def width() -> int:
        nonlocal workers
        workers = audit.width(max(test.fewest_to_pass(), test.pairs // 2), test.budget)
        return workers

    def next_call() -> Call[Batch] | None:
        likely = max(test.fewest_to_pass(), test.pairs // 8)
        span = None if test.is_over else batcher.next_batch(test.pairs, workers, 1, likely)
        return span and audit.batch(PAIRS_FROM + span[0], PAIRS_FROM + span[1], mode)

    for call, answer in audit.session.workers.map(next_call, width, audit.tick):
        start, stop = (number - PAIRS_FROM for number in call.arguments[:2])
        try:
            batch = answer.result()
        except RunFailure as failure:
            batch = Batch(start, failure=failure)
        ahead.update(enumerate(batch.outcomes, start))
        reached = start + len(batch.outcomes)
        batcher.timed(len(batch.outcomes), batch.seconds)
        batcher.give_back(reached, stop)
        if batch.failure is not None:
            ahead[reached] = batch.failure
            batcher.end_at(reached)
        while not test.is_over and (outcome := ahead.pop(test.pairs, None)) is not None:
            if isinstance(outcome, RunFailure):
                raise refused(outcome)
            test.add(outcome)
            yield
            if time.monotonic() > end and not test.is_over:
                raise TimeUp
        if test.is_over:
            return


def refused(failure: RunFailure) -> RunFailure:
    """A failure of a run in a second test, as the reason why that test could not be made."""
    if failure.name == "guard-failed":
        return failure
    text = f"A run on the check's own samples failed ({failure.name}). Let the code accept them."
    return RunFailure("guard-failed", text, trace=failure.trace or failure.text)
