"""The replay guard: a run must give the same output in a process that has run nothing else."""

import os
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import closing
from dataclasses import replace

from msgspec import structs

from repaudit.engine.guards.causes import UNKNOWN
from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.diagnosis import diagnose
from repaudit.engine.guards.fresh_runs import Replayer, remembers, second_runs
from repaudit.engine.guards.leftovers import replay_without_leftovers
from repaudit.engine.guards.named_by_seed import kept_elsewhere
from repaudit.engine.pairs.replay_choice import few_of
from repaudit.engine.scoring.state import DIGEST_KEPT
from repaudit.engine.values.hashing import stable_hash
from repaudit.engine.workers.calls import InPlace
from repaudit.engine.workers.copies import copies_of
from repaudit.engine.workers.dispatch import Call
from repaudit.record.parts import Finding
from repaudit.stats import clopper_pearson

_RUNS_IN_THE_CALLER, _LOADS_COMPARED = 3, 4


def guard(audit: Audit) -> list[Finding]:
    state, progress = audit.state, audit.state.progress
    if state.guards.replay != "pending":
        return _suspected(state.file_use.read_from_earlier_run)
    expected = state.digests_to_replay()
    if state.guards.isolation == "every-run":
        expected[0] = audit.first_pair.second[:DIGEST_KEPT]  # The one run that had a past.
    wait([audit.session.second_load()])
    if state.guards.loads == 2 and not (state.file_use.may_leave or _unsteady_load(audit)):
        expected = few_of(expected)
    progress.replayed = {
        pair: same for pair, same in progress.replayed.items() if pair in expected or not same
    }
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
    replayer.runs = len(progress.replayed)
    needs_leftovers = replay_without_leftovers(replayer, state.file_use, progress.replayed)
    replayer.runs -= len(progress.replayed)
    progress.replayed = dict(sorted(progress.replayed.items()))  # Whichever worker was quicker.
    findings = []
    if needs_leftovers:
        findings = [needs_leftovers]
    elif mismatched := sorted(pair for pair, same in progress.replayed.items() if not same):
        findings = list(_explained(audit, replayer, mismatched))
    elif state.disagreement.decision != "refuted":
        findings = _drawn_at_load(audit, replayer) or _differs_in_the_caller(audit, replayer)
        findings = findings or kept_elsewhere(replayer)
    state.extra_runs += replayer.runs
    state.set_guards(replay="failed" if findings else "passed")
    return findings


def _suspected(path: str | None) -> list[Finding]:
    """With no replay to clear it, a file that passes between runs is enough."""
    if path is None:
        return []
    message = (
        f"One run saves {os.path.basename(path)}, and a run on another sample loads it. Only the "
        "replay could show that this does no harm. Turn the checkpoint or cache off for the audit."
    )
    return [Finding("carried-state", "error", message)]


def _explained(audit: Audit, replayer: Replayer, mismatched: list[int]) -> Iterator[Finding]:
    state, size = audit.state, len(replayer.expected)
    seen = f"{len(mismatched):,} of {size:,} runs gave another output in a fresh process"
    cause = diagnose(replayer, mismatched, seen)
    is_of_files = replayer.holds_files and cause.name == "carried-state"
    advice = "" if is_of_files else _unsteady_load(audit)
    if advice and (cause.name == "unshared-randomness" or _loads_differ(replayer, mismatched[0])):
        cause = structs.replace(cause, message=cause.message.replace(f" {UNKNOWN}", "") + advice)
    if cause.name != "unshared-randomness":
        yield cause
        return
    # Two runs on one sample never differ more often than two on independent samples do.
    # If they seem to, something else is keeping the pairs together: their one load, or a memory.
    errors = {"low_error": 1e-4, "high_error": 1e-4}
    of_replays, _ = clopper_pearson(min(len(mismatched), size), size, **errors)
    _, of_pairs = clopper_pearson(state.progress.unequal_digests, state.pairs, **errors)
    if of_replays > of_pairs and _unsteady_load(audit):
        yield cause
        return
    yield structs.replace(cause, level="warning") if not state.record._bounds else cause
    if of_replays > of_pairs:
        yield remembers(f"{seen}, far more than differ within pairs")


def _loads_differ(replayer: Replayer, pair: int) -> bool:
    """Whether it shows in an output. An address or a process id also changes with each load."""
    apart = replace(replayer, runs=0)
    apart.can_fork = False
    is_unsteady = len(set(apart.again([pair] * _LOADS_COMPARED))) > 1
    replayer.runs += apart.runs
    return is_unsteady


def _unsteady_load(audit: Audit) -> str:
    """Advice, if a second load of the code leaves it with other values than the first did."""
    first, again = audit.session.description, audit.session.second_load().result()
    calls_sampler = audit.mode.keep_in is None  # The replay never calls an unseeded one.
    for role, values in first.loaded.items():
        if values != again.loaded.get(role) and (role != "sample" or calls_sampler):
            return (
                f" A value that `{role}` uses changes each time the code is loaded. Draw "
                "nothing at the top level without a seed."
            )
    if first.drawn_at_load != again.drawn_at_load and calls_sampler:
        return " Loading the code draws without a seed. Seed everything at the top level."
    return ""


def _drawn_at_load(audit: Audit, replayer: Replayer) -> list[Finding]:
    """Forks share one load of the code. If loads differ, each run needs a load of its own."""
    if not ((replayer.can_fork or replayer.on_gpu) and (advice := _unsteady_load(audit))):
        return []
    replayer.can_fork = False
    if all(digest == replayer.expected[p] for p, digest in replayer.again(list(replayer.expected))):
        return []
    message = f"A run gave another output in a fresh process.{advice}"
    return [Finding("unshared-randomness", "error", message)]


def _differs_in_the_caller(audit: Audit, replayer: Replayer) -> list[Finding]:
    """Workers import modules afresh, and so miss a patch or a setting made by the caller."""
    source = audit.session.source
    if source.path is not None or isinstance(source.given, bytes):
        return []
    looks_alike = stable_hash(source.given, imported=True) == audit.session.description.code
    pairs = list(replayer.expected)[-_RUNS_IN_THE_CALLER if looks_alike else 0 :]
    replayer.runs += len(pairs)
    with closing(InPlace(replace(source, given=copies_of(source.given)))) as here:
        answer = here.submit(Call(second_runs, audit.job, (pairs, [], replayer.kept_in, False)))
    if answer.result() == [replayer.expected[pair] for pair in pairs]:
        return []
    message = (
        "The algorithm gives other outputs in this process than in a fresh one, so the workers "
        "did not audit what you called. It depends on something set here, such as a patched "
        "module, a library option or a filled cache. Pass that as a parameter instead."
    )
    return [Finding("carried-state", "error", message)]
