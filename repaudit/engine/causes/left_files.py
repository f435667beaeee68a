"""The experiment that shows a run taking over the files that another one left."""

import os
from functools import partial
from pathlib import Path

from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import samples_to_replay
from repaudit.engine.process import file_watch
from repaudit.engine.process.forking import fork_is_safe, forked
from repaudit.engine.streams import FIRST, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.workers.fresh_runs import Replayer
from repaudit.record.parts import Finding, found


def blame(replayer: Replayer, pair: int, seen: str) -> Finding | None:
    """For a failed replay: the finding, if files alone can carry something from run to run."""
    names = replayer.call(_carried_by_files, pair, replayer.kept_in)
    replayer.runs += 3
    return taken_over(seen, names) if names else None


def taken_over(seen: str, paths: list[str]) -> Finding:
    names = list(dict.fromkeys(map(os.path.basename, paths)))[:3]
    return found(
        "carried-state",
        f"{seen} without the files that earlier runs left, such as {', '.join(names)}. So a run "
        "takes over what one on another sample saved, and that hides disagreement.",
    )


def second_among_files(subject: Subject, pair: int, kept_in: Path | None) -> bytes:
    """The digest of a pair's second run, made among whatever files there now are."""
    samples = samples_to_replay(subject, pair, kept_in)
    return run_once(subject, pair, SECOND, samples, replaying=True).digest


def _carried_by_files(subject: Subject, pair: int, kept_in: Path | None) -> list[str]:
    """Forks share files and no memory, so only files can make the two second runs differ."""
    if not fork_is_safe():
        return []
    second = partial(second_among_files, subject, pair, kept_in)
    alone = forked(second)
    file_watch.restore()
    forked(lambda: run_once(subject, pair, FIRST, replaying=True).digest)
    left = left_inside()
    return left if left and forked(second) != alone else []


def left_inside() -> list[str]:
    """Files before folders, and logs last."""
    changes = file_watch.baseline.changes() if file_watch.baseline else []
    return sorted(changes, key=lambda path: (path.endswith(".log"), os.path.isdir(path), path))
