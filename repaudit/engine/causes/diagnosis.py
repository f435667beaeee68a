"""Telling stray randomness, hash order and a memory of earlier runs apart."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from repaudit.engine.causes.left_files import blame
from repaudit.engine.causes.races import cause_in_a_race
from repaudit.engine.causes.stray import cause_in_one_process
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.replay_choice import DIGEST_KEPT
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import samples_to_replay
from repaudit.engine.streams import FIRST, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.workers.fresh_runs import Replayer, await_next_second
from repaudit.engine.workers.pool import InterpreterKind
from repaudit.record.parts import Finding, found

Digests = set[tuple[int, bytes]]

# Chosen for cost. Even a fair coin comes out alike in two runs of six pairs only once in 64 times.
_PAIRS_EXAMINED = 6
_LEAST_RUNS = 4
UNKNOWN = (
    "No experiment showed why. Look for a generator with no seed, the clock, or threads that race."
)


def diagnose(replayer: Replayer, mismatched: Sequence[int], seen: str) -> Finding:
    """The error for a failed replay. `seen` says what the replay saw, with no full stop."""
    with suppress(RunFailure):  # Then no cause was shown, and the replay has failed all the same.
        if cause := _shown_cause(replayer, mismatched, seen):
            return cause
    return found("replay-differs", f"{seen}, and no experiment showed why.")


def memory_beside_randomness(replayer: Replayer, mismatched: Sequence[int]) -> list[Finding]:
    """For runs that differ from themselves afresh: does a worker repeat its first outputs?"""
    pairs = _examined(replayer, mismatched)
    original = {(pair, replayer.expected[pair]) for pair in pairs}
    with suppress(RunFailure):
        if not replayer.change_between_loads(anew=True):
            if _after_other_runs(replayer, pairs, in_a_worker=True) == original:
                return [_remembers("A worker that has made these runs before repeats its outputs")]
    return []


def _examined(replayer: Replayer, mismatched: Sequence[int]) -> list[int]:
    return [pair for pair in mismatched if pair in replayer.expected][:_PAIRS_EXAMINED]


def _shown_cause(replayer: Replayer, mismatched: Sequence[int], seen: str) -> Finding | None:
    pairs = _examined(replayer, mismatched)
    original = {(pair, replayer.expected[pair]) for pair in pairs}
    afresh: Digests = set()
    if replayer.change_between_loads():
        # Forks of the early load first, and then a load for each run.
        afresh = set(replace(replayer).again(pairs))
        replayer.runs, replayer.can_fork = replayer.runs + len(pairs), False
    # Randomness that shows only now and then needs as many runs to be seen again.
    rounds = math.ceil(2 * len(replayer.expected) / len(mismatched))
    afresh |= set(replayer.again(pairs * max(2, rounds, _LEAST_RUNS // len(mismatched))))
    await_next_second()
    if len(afresh) == len(pairs):
        afresh |= set(
            replayer.again(pairs, lambda p: replayer.kind_for(p)._replace(single_use=True))
        )
    if len(afresh) > len(pairs) or afresh == original:
        message = (
            f"{seen}, on the same sample and seed. {_source_of_randomness(replayer, pairs[0])}"
        )
        return Finding("unshared-randomness", "error", message)
    like_a_worker = InterpreterKind(pristine=True, single_use=True)
    alone = set(replayer.again(pairs, lambda _: like_a_worker))
    if alone == original:
        message = (
            f"{seen} with another hash seed. The output depends on the order of a set, or on "
            "hash(), so it changes when Python restarts."
        )
        return found("hash-seed", message)
    if replayer.session.forks_work and (of_files := blame(replayer, pairs[0], seen)):
        return of_files
    # A worker has the longest past, but it is a fair match only if all loads are alike.
    in_a_worker = not replayer.change_between_loads(anew=True)
    return _remembers(seen) if _after_other_runs(replayer, pairs, in_a_worker) != alone else None


def _source_of_randomness(replayer: Replayer, pair: int) -> str:
    varies, cause, runs = replayer.call(cause_in_one_process, pair, replayer.kept_in)
    replayer.runs += runs
    if not varies:
        return replayer.change_between_loads(anew=True) or UNKNOWN
    if cause := cause or cause_in_a_race(replayer, pair):
        return cause
    is_program = "command" in replayer.session.description.used
    return UNKNOWN + is_program * " Seed the program from {seed}, and keep times out of its output."


def _after_other_runs(replayer: Replayer, pairs: list[int], in_a_worker: bool) -> Digests:
    """The second runs of these pairs, each made right after its first in one process."""
    kept_in = replayer.kept_in

    def in_turn(subject: Subject) -> Digests:
        digests = set()
        for pair in pairs:
            run_once(subject, pair, FIRST)
            second = run_once(subject, pair, SECOND, samples_to_replay(subject, pair, kept_in))
            digests.add((pair, second.digest[:DIGEST_KEPT]))
        return digests

    replayer.runs += 2 * len(pairs)
    return replayer.call(in_turn, kind=InterpreterKind(single_use=not in_a_worker))


def _remembers(seen: str) -> Finding:
    return found(
        "carried-state",
        f"{seen}. The code remembers earlier runs, through a cache, a warm start or a "
        "generator of its own, and that hides disagreement.",
    )
