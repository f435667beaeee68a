"""Guards across the family, for a search that has found nothing.

A confirmation guards one distribution. But a broken sampler or a cache can make the search read
zero just where the claim fails, so that no confirmation ever goes there. So the sampler is
checked on many distributions, and runs that follow other distributions under the same r are
replayed: an algorithm that remembers gives the earlier answer, and a fresh process does not.
"""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from repaudit.commands.hunt.measuring import failing_at
from repaudit.commands.hunt.search import Searcher
from repaudit.engine.causes.diagnosis import diagnose
from repaudit.engine.guards import files
from repaudit.engine.guards.checklist import patience_for
from repaudit.engine.guards.sampler import OUT_OF_TIME, check_sampler, is_seeded, seconds_until
from repaudit.engine.job import Job, RunFailure
from repaudit.engine.pairs.pair import RunMode, run_pairs
from repaudit.engine.pairs.replay_choice import DIGEST_KEPT
from repaudit.engine.subject.contract import Subject
from repaudit.engine.workers.dispatch import TimeUp
from repaudit.engine.workers.fresh_runs import Replayer
from repaudit.engine.workers.session import Session
from repaudit.record.parts import Finding
from repaudit.record.sections import Search

# Choices, which keep the guard to a few hundred runs.
_MOST, _SPREAD = 64, 12  # The distributions guarded, and how many are spread over those tried.
_SHARING_R = 8  # So many distributions in a row are run with one r.


def jobs_to_guard(searcher: Searcher, seed: int | str) -> list[Job]:
    """Those that repeated a sample, each choice, each end of a range, and a spread of others."""
    tried, family = searcher.tried, searcher.family
    cases = [candidate.case for candidate in tried if candidate.repeats_samples][:_SHARING_R]
    for name, space in family.spaces.items():
        cases += [family.centre | {name: value} for value in space.extremes]
    spread = [candidate.case for candidate in tried[:: max(1, len(tried) // _SPREAD)]]
    distinct = {repr(case): case for case in cases[: _MOST - _SPREAD] + spread}
    return [
        searcher.measurer.job_for(case, f"{seed}/guard-{index // _SHARING_R}")
        for index, case in enumerate(distinct.values())
    ]


def _check_sampler(subject: Subject, n: int, seconds: float) -> list[Finding]:
    # The end of a range is often a point mass, which repeats honestly wherever its draws are from.
    return check_sampler(replace(subject, sampler_reads_stream=True), n, seconds)[0]


class FamilyGuard:
    """Each check raises FailedAt. `runs` and `replayed` count what has been done.

    Of the jobs that passed before a resume, whole groups that share r are not run again.
    """

    def __init__(self, session: Session, tick: Callable[[], None], resumed: Search | None) -> None:
        self._session, self._tick = session, tick
        passed = resumed.replayed if resumed else 0
        self.replayed = passed - passed % _SHARING_R
        self.outputs_vary = bool(resumed and resumed.outputs_vary)
        self._first_output: dict[int | str, bytes] = {}
        self.runs = 3 * self.replayed

    def check_samplers(self, jobs: Sequence[Job], largest_draw: int, deadline: float) -> None:
        """Raises TimeUp if they cannot all be checked in time. A resume then starts them again."""
        end = time.monotonic() + seconds_until(deadline)
        for job in jobs:
            size, seconds = largest_draw or job.n, end - time.monotonic()
            with self._guarding(job):
                findings = self._session.call(_check_sampler, job, size, seconds, local=True)
                for error in (each for each in findings if each.level == "error"):
                    raise RunFailure.of(error)
            if OUT_OF_TIME in findings:
                raise TimeUp
            self._tick()

    def replay(self, jobs: Sequence[Job], deadline: float) -> None:
        """Run one pair of each job in turn in one worker, and its second run again afresh."""
        for job in jobs[self.replayed :]:
            with tempfile.TemporaryDirectory(prefix="repaudit-") as folder, self._guarding(job):
                self._replay_one(job, Path(folder))
            self.replayed += 1
            self._tick()
            can_stop = self.replayed < len(jobs) and not self.replayed % _SHARING_R
            if can_stop and time.monotonic() > deadline:
                raise TimeUp

    @contextmanager
    def _guarding(self, job: Job) -> Iterator[None]:
        """Limit the wait for a call: the search has run each case within the hunt's time so far."""
        so_far = time.time() - self._session.loaded_at
        with failing_at(job), self._session.workers.waiting_at_most(patience_for(so_far)):
            yield

    def _replay_one(self, job: Job, folder: Path) -> None:
        session = self._session
        kept_in = None if session.call(is_seeded, job, local=True) else folder
        batch = session.call(run_pairs, job, 0, 1, RunMode(keep_in=kept_in, kept=1), local=True)
        if batch.failure is not None:
            raise batch.failure
        output = batch.outcomes[0].second
        self.outputs_vary |= self._first_output.setdefault(job.seed, output) != output
        replayer = Replayer(
            session=session,
            job=job,
            expected={0: output[:DIGEST_KEPT]},
            imports=batch.inventory.late_imports if batch.inventory else [],
            kept_in=kept_in,
            run_seconds=batch.seconds,
            serial=True,
            hash_sensitive=False,
            tick=self._tick,
        )
        seen = "A run that followed runs on other distributions gave another output afresh"
        cause = None
        if dict(replayer.again([0])) != replayer.expected:
            cause = diagnose(replayer, [0], seen)
        elif batch.inventory is not None:
            cause = next(iter(files.check(replayer, batch.inventory.use).findings), None)
        self.runs += 2 + replayer.runs
        if cause is not None:
            raise RunFailure.of(cause)
