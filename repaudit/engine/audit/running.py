"""One audit from start to end: the first pair, the checks before, the pairs, the checks after."""

import math
import tempfile
import time
from concurrent.futures import wait
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from repaudit.engine.audit.checkpoints import Checkpointer, Save, uninterrupted
from repaudit.engine.audit.collecting import Collector
from repaudit.engine.audit.plan import Plan, plan_audit
from repaudit.engine.audit.progress import Meter, Show
from repaudit.engine.audit.request import Request
from repaudit.engine.audit.resuming import continued
from repaudit.engine.guards.checklist import Checklist, patience_for
from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.first_pair import run_first_pair
from repaudit.engine.guards.sampler import UNSEEDED_SAMPLER, is_seeded
from repaudit.engine.job import RunFailure
from repaudit.engine.notes.of_the_pairs import about_the_pairs
from repaudit.engine.notes.setting import about_the_setting
from repaudit.engine.pairs.pair import Batch, RunMode, finish_pair, run_pairs, start_pair
from repaudit.engine.scoring.changes import changes_in
from repaudit.engine.scoring.state import AuditState
from repaudit.engine.scoring.verdict import would_certify
from repaudit.engine.subject.description import get_ready
from repaudit.engine.workers.dispatch import TICK_SECONDS, Call
from repaudit.engine.workers.fresh_runs import fork_time_limit
from repaudit.engine.workers.pool import REPLAY, InterpreterKind
from repaudit.engine.workers.session import Session
from repaudit.record.kinds import AuditRecord
from repaudit.record.parts import dealt_pairs, gravest_first
from repaudit.record.progress import FirstPair

ISOLATED_FROM_SECONDS = 0.25
"""From this length on, each run gets a fork of its own. A fork takes about 5 ms, so 2% of it."""


def run_audit(
    session: Session,
    request: Request,
    *,
    previous: AuditRecord | None = None,
    checkpoint: Save[AuditRecord] | None = None,
    show: Show | None = None,
) -> AuditRecord:
    """Audit a claim, going on from `previous` if it is given.

    `checkpoint` is handed the unfinished record every second or so. On Ctrl-C it gets one more,
    and Interrupted is raised.
    """
    began = time.monotonic()
    plan = plan_audit(session, request)
    record = plan.record
    if previous is not None:
        if request.max_pairs is None and previous.rule.sequential and plan.rule.sequential:
            record = record._with(rule=structs.replace(plan.rule, budget=previous.rule.budget))
        record = continued(session, previous, record)
        if record.finished:
            return record
    deadline = session.workers.deadline
    with session.workers.until(math.inf):  # Each step knows where it can stop.
        return _Auditor(session, plan, AuditState(record), checkpoint, show).run(began, deadline)


class _Auditor:
    def __init__(
        self,
        session: Session,
        plan: Plan,
        state: AuditState,
        save: Save[AuditRecord] | None,
        show: Show | None,
    ) -> None:
        self._session, self._plan, self._state = session, plan, state
        self._findings = [*state.progress.retried, *plan.findings]
        self._findings += about_the_setting(session, plan.record)
        self._checklist = Checklist(self._findings)
        self._checkpointer = Checkpointer(lambda: self._result(finished=False), save)
        self._meter, self._serial = Meter(show), False

    def run(self, began: float, deadline: float) -> AuditRecord:
        out_of_time = False
        try:
            with self._checkpointer.saving_on_interrupt(), ExitStack() as stack:
                self._tick()
                audit = self._begin(stack, deadline)
                # By now the code has been loaded, and has drawn samples and made runs.
                start_up = self._session.start_up_seconds + time.monotonic() - began
                is_doomed = any(each.level == "error" for each in self._plan.findings)
                if not is_doomed and self._passes(audit, start_up, after_the_pairs=False):
                    Collector(audit).run()
                    self._passes(audit, start_up, after_the_pairs=True)
                    self._findings += about_the_pairs(audit)
                    out_of_time = self._state.ran_out_of_time or not self._state.is_complete
        except RunFailure as failure:
            self._findings.append(failure.finding)
            self._state.record._unsaved.printed = failure.printed
            self._state.record._unsaved.failed_pair = failure.pair
            return self._result(finished=False)
        return self._result(finished=not out_of_time, out_of_time=out_of_time)

    def _passes(self, audit: Audit, start_up: float, *, after_the_pairs: bool) -> bool:
        patience = patience_for(max(start_up, self._state.run_seconds or 0))
        return self._checklist.make(audit, after_the_pairs=after_the_pairs, patience=patience)

    def _begin(self, stack: ExitStack, deadline: float) -> Audit:
        """Learn from the sampler and from pair 0 how the rest must be run."""
        session, job, state = self._session, self._plan.job, self._state
        mode = RunMode()
        seeded = session.call(is_seeded, job, local=True)
        if not seeded:
            self._findings.append(UNSEEDED_SAMPLER)
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="repaudit-"))
            mode = RunMode(keep_in=Path(folder), kept=state.replay_window)
        self._serial = not seeded
        first = state.progress.pilot or self._run_first_pair(mode, seeded)
        session.workers.room_on_gpu = first.room_on_gpu
        # Workers would repeat each other's samples, or overwrite each other's files.
        self._serial |= first.shares_files
        return Audit(
            session=session,
            job=job,
            outline=self._plan.outline,
            state=state,
            first_pair=first,
            mode=replace(mode, isolated=state.guards.isolation == "every-run"),
            serial=self._serial,
            deadline=deadline,
            tick=self._tick,
        )

    def _run_first_pair(self, mode: RunMode, seeded: bool) -> FirstPair:
        session, state = self._session, self._state
        call, starts = Call(run_first_pair, self._plan.job, (mode,), local=not seeded), set[float]()
        answer = session.workers.submit(call)
        while wait([answer], TICK_SECONDS).not_done:
            # The first fit has ended once the second has begun, so the wait can be forecast.
            starts |= session.workers.starts_of_runs()
            if len(starts) == 2:
                state.run_seconds = max(starts) - min(starts)
            self._tick()
        batch, first, seconds = answer.result()
        state.run_seconds = seconds
        self._tick()
        if batch.inventory is not None:
            state.note(batch.inventory)
        in_forks, loads = None, self._loads_for(first)
        # Forks start from one state of any top-level generator, so they need the replay's check.
        forks_pay = seconds >= ISOLATED_FROM_SECONDS and first.room_on_gpu is None
        if forks_pay and seeded and state.guards.replay == "pending":
            in_forks = self._first_pair_in_forks(fork_time_limit(batch.seconds), loads)
        with uninterrupted():
            if in_forks is not None:
                state.set_guards(isolation="every-run", loads=loads)
                # The trial's second run has now been made again in a fork, which is its replay.
                state.progress.replayed[0] = in_forks.outcomes[0].second == first.second
            state.file(in_forks or batch)
            state.run_seconds = seconds  # The batch's time includes imports and first-pair checks.
            state.progress.pilot = first
            state.take_ready()
        return first

    def _loads_for(self, first: FirstPair) -> int:
        """How many loads of the code the two runs of a pair are spread over.

        With two, randomness drawn at load time shows in rho itself, and few replays are needed.
        One is used where the whole replay is needed anyway, since that names a cause better.
        """
        job = self._plan.job
        needs_replay = first.hash_sensitive or first.shares_files or self._state.file_use.may_leave
        return 1 if needs_replay or job.retraining else 2

    def _first_pair_in_forks(self, limit: float, loads: int) -> Batch | None:
        """Pair 0 again, each run in a fork. None if that fails, and runs then share a process."""
        session, job, imports = self._session, self._plan.job, self._state.imports
        kind = InterpreterKind(pristine=True)
        try:
            if not session.call(get_ready, job, imports, kind=kind):
                return None
            if loads == 2:
                first = session.call(start_pair, job, 0, imports, kind=REPLAY, limit=limit)
                return session.call(finish_pair, job, 0, first, imports, kind=kind, limit=limit)
            mode = RunMode(isolated=True)
            batch = session.call(run_pairs, job, 0, 1, mode, kind=kind, limit=limit)
        except RunFailure:
            return None
        return batch if batch.outcomes else None

    def _result(self, **ending: Any) -> AuditRecord:
        """The record so far. A check that broke is an error only if it blocks a certificate."""
        state = self._state
        retraining, is_isolated = self._plan.job.retraining, state.guards.isolation == "every-run"
        # In forks, pair 0 was made twice, and one of those further runs counts as its replay.
        runs = (retraining.fits if retraining else 2) * (state.pairs + is_isolated) - is_isolated
        runs += self._plan.trial_runs + len(state.progress.replayed) + state.extra_runs
        runs += state.guards.control_runs + 2 * dealt_pairs(state.guards)
        state.record._unsaved.wrote_files = state.file_use.writes
        ending |= {"checks": self._checklist.outcomes, "runs": runs}
        as_warnings = [
            structs.replace(each, level="warning") if each.name == "guard-failed" else each
            for each in self._findings
        ]
        record = state.result(gravest_first(as_warnings), **ending)
        if as_warnings != self._findings and would_certify(record, state.board.decision):
            record = state.result(gravest_first(self._findings), **ending)
        log, table = state.progress.changes, self._session.source.table
        changes = changes_in(log, table, with_values=self._session.unsaved.shows_rows)
        return record._with(changes=None if record.verdict == "invalid" else changes)

    def _tick(self) -> None:
        state, progress = self._state, self._state.progress
        self._meter.update_audit(state, 1 if self._serial else self._session.workers.most)
        self._checkpointer.tick(
            (state.pairs, len(progress.ahead), len(progress.replayed), state.guards.dealt)
        )
