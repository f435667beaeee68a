"""The leftovers: runs must give the same outputs without the files that earlier runs left.

A cache of one stage passes the control, since the rest of the output still follows the data. So
where runs may leave files, the replay is made in a mirror that lacks them.
"""

import contextlib
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from repaudit.engine.guards.fresh_runs import Replayer, fork_time_limit, remembers
from repaudit.engine.guards.loaded_files import loaded_and_named
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.process import file_watch, mirror
from repaudit.engine.process.file_watch import CLOCK_SLACK, FileUse, watch
from repaudit.engine.process.mirror import Mirror, View, series
from repaudit.engine.streams import SECOND, SECOND_STAGE, SHARED, Stream, Streams
from repaudit.engine.subject.contract import Subject
from repaudit.engine.workers.pool import InterpreterKind
from repaudit.errors import RepauditError
from repaudit.record.parts import Finding

_PAIRS_EXAMINED = 2
_INPUTS_SPARED = 3
_NAMES_GIVEN = 3
_FAILED = (RunFailure, RepauditError)


class MirrorFailed(Exception):
    """Runs come out otherwise in a mirror even if it lacks nothing."""

    def __init__(self) -> None:
        super().__init__("runs do not repeat in a copy of the working folder")


class _Stale(NamedTuple):
    saved_again: frozenset[str] = frozenset()
    handles: frozenset[str] = frozenset()
    runs: int = 0


def replay_without_leftovers(
    replayer: Replayer, use: FileUse, same: dict[int, bool]
) -> Finding | None:
    """Replay in the barest mirror in which the code runs, and leave the replayer there.

    `same` is filled with whether each pair's run came out as at first. An input can be taken for a
    leftover, and then runs fail. Each further mirror lacks less.
    """

    def replay() -> None:
        left = sorted(replayer.expected.keys() - same.keys())
        for pair, digest in replayer.again(left, together=replayer.on_gpu):
            same[pair] = digest == replayer.expected[pair]

    since = replayer.session.loaded_at - CLOCK_SLACK
    lenient = View(since, use.prepared, originals=use.originals, keeps_folders=True)
    reloaded = _reloaded_results(replayer, lenient)
    if not (use.may_leave or reloaded):
        replay()
        return None
    stale = _Stale()
    if use.may_read:
        with contextlib.suppress(*_FAILED):
            stale = _in_mirror(replayer, lenient, _stale_files, local=True)
    replayer.runs += stale.runs
    replayer.holds_files = bool(stale.handles)
    saved_again = stale.saved_again | reloaded
    bare = View(lenient.since, lenient.prepared, saved_again | stale.handles)
    for view in dict.fromkeys([bare, replace(lenient, stale=saved_again), lenient]):
        replayer.view = view
        with contextlib.suppress(*_FAILED):
            replay()
            if _misses_only_folders(replayer, view, [pair for pair in same if not same[pair]]):
                replayer.view = replace(view, keeps_folders=True)
                same.clear()
                replay()
            return None
    replayer.view = None
    replay()
    pairs = list(replayer.expected)[-_PAIRS_EXAMINED:]
    if _digests(replayer, pairs, View()) is None:
        raise MirrorFailed
    return Finding(
        "carried-state",
        "error",
        "Runs fail without the files that were written during the audit, so they depend on what "
        "earlier runs left, or on an input that has changed. Turn the checkpoint or cache off for "
        "the audit, and let no run change an input.",
    )


def _reloaded_results(replayer: Replayer, view: View) -> frozenset[str]:
    """The series of files that the top level loads, and that a run saves when they are missing."""
    found = set[str]()
    suspects = replayer.session.call(_loaded_files, replayer.job, local=True)
    for suspect in list(dict.fromkeys(map(series, suspects)))[:_INPUTS_SPARED]:
        without = replace(view, stale=frozenset([suspect]))
        with contextlib.suppress(*_FAILED):  # The code needs it, so it is an input.
            found |= {suspect} & _in_mirror(replayer, without, _series_saved, local=True)
            replayer.runs += 1
    return frozenset(found)


def _loaded_files(subject: Subject) -> list[str]:
    return loaded_and_named(subject, by_suffix=True)


def _series_saved(subject: Subject) -> set[str]:
    sys.addaudithook(_stay_offline)
    here = mirror.entered()
    made_by_loading = set(map(here.real, watch.written_in_setup))
    return set(map(series, _written_by_a_run(subject, 0, here)[0] - made_by_loading))


def _misses_only_folders(replayer: Replayer, view: View, mismatched: list[int]) -> bool:
    """A script that cannot write to a folder which it expects may carry on, and not fail."""
    first = {pair: replayer.expected[pair] for pair in sorted(mismatched)[:_PAIRS_EXAMINED]}
    if view.keeps_folders or not first:
        return False
    with_folders = _digests(replayer, list(first), replace(view, keeps_folders=True))
    return with_folders == first != _digests(replayer, list(first), view)


def blame_files(replayer: Replayer, mismatched: Sequence[int], seen: str) -> Finding:
    """For runs that repeat in the mirror, but not as they first came out: is it the files?"""
    pairs, view = list(mismatched[:_PAIRS_EXAMINED]), replayer.view
    without, at_home = (_digests(replayer, pairs, each) for each in (view, None))
    if view is None or without == at_home:
        return remembers(seen)
    as_at_first = at_home == {pair: replayer.expected[pair] for pair in pairs}
    if as_at_first and _digests(replayer, pairs, View()) in (without, None):
        raise MirrorFailed
    names: list[str] = []
    with contextlib.suppress(*_FAILED):
        names = _in_mirror(replayer, view, _files_in_question, pairs[0], local=replayer.serial)
    listed = f", such as {', '.join(names[:_NAMES_GIVEN])}" if names else ""
    return Finding(
        "carried-state",
        "error",
        f"{seen} without the files that earlier runs left{listed}. So a run takes over what one "
        "on another sample saved, and that hides disagreement. Turn the checkpoint or cache off "
        "for the audit.",
    )


def _digests(replayer: Replayer, pairs: list[int], view: View | None) -> dict[int, bytes] | None:
    other = replace(replayer, view=view, runs=0)
    other.can_fork &= not (view and replayer.holds_files)
    try:
        return dict(other.again(pairs))
    except _FAILED:
        return None
    finally:
        replayer.runs += other.runs


def _in_mirror(replayer: Replayer, view: View, function: Any, *arguments: Any, local: bool) -> Any:
    kind = InterpreterKind(single_use=True, view=view)
    limit = fork_time_limit(replayer.run_seconds)
    return replayer.session.call(
        function, replayer.job, *arguments, kind=kind, local=local, limit=limit
    )


class UnusedR(Streams):
    """Values of r that no earlier audit had, so that no cache holds a result for them."""

    def __init__(self, seed: Any) -> None:
        super().__init__(seed)
        self._salt = os.urandom(16).hex()

    def __call__(self, role: int, pair: int = 0, index: int = 0) -> Stream:
        stream = super().__call__(role, pair, index)
        return stream.branch(self._salt) if role in (SHARED, SECOND_STAGE) else stream


def _written_by_a_run(subject: Subject, pair: int, here: Mirror) -> tuple[set[str], bool]:
    """The real paths of what a run writes, and whether it got to its end."""
    before, finished = here.stamps(), False
    here.veil.asked.clear()
    file_watch.watch_closely()
    with contextlib.suppress(RunFailure):
        finished = bool(run_once(subject, pair, SECOND, replaying=True))
    written = {path for path, time in here.stamps().items() if before.get(path) != time}
    written |= watch.run.saved | watch.run.logged
    written |= {path for path in here.veil.asked if here.shadow(path).exists()}
    return set(map(here.real, written)), finished


def _stale_files(subject: Subject) -> _Stale:
    """Which older files are really leftovers of an earlier audit. This spoils the process.

    They are those that a run saves under a new r, or saves when they are missing.
    """
    here = mirror.entered()

    def run() -> tuple[set[str], bool]:
        return _written_by_a_run(replace(subject, streams=UnusedR(subject.job.seed)), 0, here)

    if "command" in subject.definition.names:
        (written, _), read = here.reads_of(run)
        inputs = [path for path in read if path not in watch.read_in_setup]
    else:
        (written, _), seen = run(), watch.run.read
        # Compiled code could save over a file outside the mirror, so hide only what Python opens.
        inputs = [path for path, opened in seen.items() if opened or here.real(path) != path]
    inputs = [path for path in inputs if here.real(path) not in written]
    inputs = list({series(path): path for path in inputs}.values())
    sys.addaudithook(_stay_offline)
    runs = 1
    for spared in range(min(len(inputs), _INPUTS_SPARED + 1)):  # The first may be true inputs.
        with here.without(inputs[spared:]):
            saved, finished = run()
        written, runs = written | saved, runs + 1
        if finished:
            break
    handles = map(here.real, watch.handles)
    return _Stale(frozenset(map(series, written)), frozenset(map(series, handles)), runs)


class _Offline(BaseException):
    pass


def _stay_offline(event: str, _: tuple[Any, ...]) -> None:
    """A missing download is no checkpoint, and must not be fetched again."""
    if event in file_watch.CALLS_A_SERVER:
        raise _Offline


def _files_in_question(subject: Subject, pair: int) -> list[str]:
    here = mirror.entered()
    written, _ = _written_by_a_run(subject, pair, here)
    shadows = {str(here.shadow(path)) for path in here.veil.asked}
    left = [path for path in (written - shadows) | here.veil.asked if here.leaves_out(path)]
    logs = set(map(here.real, watch.run.logged))
    return list(dict.fromkeys(map(os.path.basename, sorted(left, key=lambda p: (p in logs, p)))))
