"""The replay: is a run the same in a process and a folder that have run nothing?"""

import math
import os
import re
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from repaudit.engine.causes.diagnosis import diagnose, memory_beside_randomness
from repaudit.engine.guards import files
from repaudit.engine.guards.contract import PASSED, SKIPPED, Audit, Checked, not_made
from repaudit.engine.pairs.replay_choice import DIGEST_KEPT, few_of
from repaudit.engine.process import private_copy
from repaudit.engine.process.file_watch import FileUse
from repaudit.engine.values.hashing import stable_hash
from repaudit.engine.workers.calls import InPlace
from repaudit.engine.workers.copies import copies_of
from repaudit.engine.workers.dispatch import Call
from repaudit.engine.workers.fresh_runs import Replayer, await_next_second, second_runs
from repaudit.record.parts import Finding
from repaudit.stats import clopper_pearson

_RUNS_IN_THE_CALLER = 3  # Chosen for cost. A patch there changes every run, as a rule.
_OWN_RANDOMNESS = (
    "The algorithm has randomness of its own. A list allows that, but a certificate needs runs "
    "that can be made again, to show that they share nothing. Draw from `rng` or `seed`."
)
_READS_THE_CLOCK = re.compile(rb"\b(time|time_ns|now|utcnow)\(\)")


def check(audit: Audit) -> Checked:
    state, progress = audit.state, audit.state.progress
    if state.guards.replay != "pending":
        if findings := _suspected(state.file_use.read_from_earlier_run):
            return Checked("failed", findings)
        return SKIPPED if state.guards.replay == "skipped" else Checked("not-made")
    replayer = _replayer(audit)
    progress.replayed = {
        pair: same
        for pair, same in progress.replayed.items()
        if pair in replayer.expected or not same
    }
    _replay_in_time(audit, replayer)
    replayer.runs = 0  # The record counts those by `replayed`.
    progress.replayed = dict(sorted(progress.replayed.items()))  # Whichever worker was quicker.
    checked = PASSED
    if mismatched := [pair for pair, same in progress.replayed.items() if not same]:
        checked = Checked("failed", _explained(audit, replayer, mismatched))
        if audit.job.list_size and [f.name for f in checked.findings] == ["unshared-randomness"]:
            state.extra_runs += replayer.runs
            message = f"{_OWN_RANDOMNESS} {checked.findings[0].message}"
            return Checked("not-made", [Finding("guard-failed", "warning", message)])
    elif state.disagreement.decision != "refuted":
        checked = files.check(replayer, state.file_use)
        if checked == PASSED:
            checked = _same_in_the_caller(replayer, state.file_use)
    state.extra_runs += replayer.runs
    state.set_guards(replay="failed" if checked.outcome == "failed" else "passed")
    if checked.outcome == "passed" and replayer.expected.keys() - progress.replayed.keys():
        state.ran_out_of_time = True
        return Checked("not-made", checked.findings)
    return checked


def _replay_in_time(audit: Audit, replayer: Replayer) -> None:
    """Replay the runs that are left, until the time is up. A resume goes on with the rest."""
    replayed, end = audit.state.progress.replayed, audit.end_of_turn()
    left = {pair: digest for pair, digest in replayer.expected.items() if pair not in replayed}
    first = few_of(left) if left and end < math.inf else {}  # These are made however late it is.
    order = [*first, *sorted(left.keys() - first.keys())]
    for pair, digest in replayer.again(order, together=replayer.on_gpu):
        replayed[pair] = digest == left[pair]
        if time.monotonic() > end and first.keys() <= replayed.keys():
            return


def _replayer(audit: Audit) -> Replayer:
    """Choose the pairs to replay, and whether forks of one load of the code will do for them."""
    state = audit.state
    expected = state.digests_to_replay()
    if state.guards.isolation == "every-run":
        expected[0] = audit.first_pair.second[:DIGEST_KEPT]  # The trial run shared a process.
    audit.session.second_load().result()
    replayer = Replayer(
        session=audit.session,
        job=audit.job,
        expected=expected,
        imports=state.imports,
        kept_in=audit.mode.keep_in,
        run_seconds=state.run_seconds,
        serial=audit.serial,
        hash_sensitive=audit.first_pair.hash_sensitive,
        tick=audit.tick,
    )
    reads_the_clock = _reads_the_clock(audit)
    if reads_the_clock and time.time() < audit.session.loaded_at + 2:
        await_next_second()  # Or so short an audit may see one seed from start to end.
    if replayer.change_between_loads(anew=reads_the_clock):
        # Forks share what their load drew, so a certificate needs a load for each run.
        if state.disagreement.decision != "refuted":
            replayer.can_fork = replayer.may_share = False
    elif state.guards.loads == 2 and not state.file_use.may_leave:
        replayer.expected = few_of(expected)
    return replayer


def _reads_the_clock(audit: Audit) -> bool:
    paths = audit.session.description.inventory.paths.values()
    modules = [Path(path) for path in paths if path.endswith(".py") and os.path.isfile(path)]
    return any(map(_READS_THE_CLOCK.search, map(Path.read_bytes, modules)))


def _suspected(path: str | None) -> list[Finding]:
    """With no replay to clear it, a file that passes between runs is enough."""
    if path is None:
        return []
    message = (
        f"One run saves {os.path.basename(path)}, and a run on another sample loads it. Only the "
        "replay could show that this does no harm. Turn the checkpoint or cache off for the audit."
    )
    return [Finding("carried-state", "error", message)]


def _explained(audit: Audit, replayer: Replayer, mismatched: list[int]) -> list[Finding]:
    """The cause. Stray randomness leaves an estimate standing, if the pairs have counted it."""
    state = audit.state
    size = min(len(replayer.expected), len(state.progress.replayed))
    seen = f"{len(mismatched):,} of {size:,} runs gave another output in a fresh process"
    cause = diagnose(replayer, mismatched, seen)
    if cause.name != "unshared-randomness":
        return [cause]
    # Two runs on one sample never differ more often than two on independent samples do. If they
    # seem to, at a level that chance all but never reaches, something held the pairs together.
    errors = {"low_error": 1e-4, "high_error": 1e-4}
    of_replays, _ = clopper_pearson(min(len(mismatched), size), size, **errors)
    _, of_pairs = clopper_pearson(state.progress.unequal_digests, state.pairs, **errors)
    if of_replays > of_pairs:
        return [cause, *memory_beside_randomness(replayer, mismatched)]
    return [cause if state.record._bounds else structs.replace(cause, level="warning")]


def _same_in_the_caller(replayer: Replayer, use: FileUse) -> Checked:
    """Workers import modules afresh, and so miss a patch or a setting made by the caller."""
    session = replayer.session
    source = session.source
    if source.path is not None:
        return PASSED
    if use.writes and any(name.endswith(".py") for name in session.description.inventory.paths):
        # Here such a module has its real `__file__`, so a run could overwrite the user's files.
        if stable_hash(source.given) == session.description.code:
            return PASSED
        return not_made(
            "The functions hold other values in this process than in a fresh one. They write "
            "files, so they were not run here to see if that matters.",
            "Pass such values as parameters, or use an audit file.",
        )
    looks_alike = stable_hash(source.given, imported=True) == session.description.code
    pairs = list(replayer.expected)[-_RUNS_IN_THE_CALLER if looks_alike else 0 :]
    replayer.runs += len(pairs)
    with ExitStack() as stack:
        if use.writes:
            copy = stack.enter_context(private_copy.made(source))
            stack.enter_context(private_copy.entered(copy))
        here = stack.enter_context(closing(InPlace(replace(source, given=copies_of(source.given)))))
        answer = here.submit(Call(second_runs, replayer.job, (pairs, [], replayer.kept_in, False)))
    if answer.result() == [replayer.expected[pair] for pair in pairs]:
        return PASSED
    message = (
        "The algorithm gives other outputs in this process than in a fresh one, so the workers "
        "did not audit what you called. It depends on something set here, such as a patched "
        "module, a library option or a filled cache. Pass that as a parameter instead."
    )
    return Checked("failed", [Finding("carried-state", "error", message)])
