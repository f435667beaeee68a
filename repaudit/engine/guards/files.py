"""The part of the replay that concerns files: could a cache have escaped it?

The replay starts from a new copy of the project, so it sees what runs leave there. It misses a
cache that was full before the audit, and one outside the copy. So where runs use files, one pair is
made under an r that no cache can hold, and we look at what it leaves.
"""

import contextlib
import glob
import itertools
import os
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from repaudit.engine.causes.left_files import left_inside, second_among_files, taken_over
from repaudit.engine.guards.contract import PASSED, Checked
from repaudit.engine.pairs.run import run_once
from repaudit.engine.process import file_watch, private_copy
from repaudit.engine.process.file_changes import (
    CLOCK_SLACK,
    read_since_written,
    under,
    written_since,
)
from repaudit.engine.process.file_watch import FileUse, is_outside, users_path, watch
from repaudit.engine.process.library_files import is_librarys_own
from repaudit.engine.streams import FIRST, SHARED, Reseeded
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.programs.scripts import texts_of_scripts
from repaudit.engine.workers.fresh_runs import Replayer, afresh
from repaudit.engine.workers.pool import REPLAY
from repaudit.record.parts import found

T = TypeVar("T")

_USUAL_PLACES = ("/tmp", "/var/tmp", "~/.cache", "~")
_MOST_ENTRIES = 10_000  # In each usual place. They take a few hundredths of a second.
_SPELT_OUT = re.compile(r"""(?<![\w./:)}])(?:~|\.\.)?(?:/[\w.+@-]+)+""")
_NUMBERS = re.compile(r"\d+")


class _Left(NamedTuple):
    digest: bytes
    """Of the second run."""
    inside: list[str]
    outside: list[str]


def check(replayer: Replayer, use: FileUse) -> Checked:
    """For a replay in which every run came out as at first."""
    if use.read_outside:
        return _not_made(use.read_outside)
    if not (use.may_leave or use.has_inputs):
        return PASSED
    pair, salt = max(replayer.expected), os.urandom(16).hex()
    since = use.first_run or replayer.session.loaded_at

    def experiment(function: Callable[..., T], *arguments: Any) -> T:
        kind = REPLAY._replace(single_use=not replayer.can_fork)
        arguments = (salt, function, pair, replayer.kept_in, *arguments)
        answer: T = replayer.call(_under_an_unused_r, replayer.can_fork, *arguments, kind=kind)
        return answer

    left = experiment(_pair_and_its_files, since)
    replayer.runs += 2 + bool(left.inside)
    if left.outside:
        return _not_made(left.outside[0])
    if left.inside and experiment(second_among_files) != left.digest:
        return Checked("failed", [taken_over("A run gave another output", left.inside)])
    return PASSED


def _not_made(path: str) -> Checked:
    message = (
        f"{path} changed during the runs, and a later run may read it. It lies outside the copy "
        "of the project that runs work in, so the replay cannot show that it is no cache."
    )
    return Checked("not-made", [found("outside-files", message)])


def _under_an_unused_r(
    subject: Subject, fork: bool, salt: str, function: Callable[..., T], *arguments: Any
) -> T:
    subject = replace(subject, streams=Reseeded(subject.job.seed, salt))
    return afresh(partial(function, subject, *arguments), fork)


def _pair_and_its_files(subject: Subject, pair: int, kept_in: Path | None, since: float) -> _Left:
    """This spoils the process."""
    sought, began = _note_what_is_sought(), time.time() - CLOCK_SLACK
    run_once(subject, pair, FIRST, replaying=True)
    inside, first = left_inside(), watch.run
    places = {path for path in sought - first.saved - first.logged if os.path.isfile(path)}
    places |= first.listed
    is_unseen = file_watch.may_write_unseen()
    if first.starts_processes or first.reads_unseen:
        places |= first.saved
    if is_unseen:
        places |= {*_spelt_out(subject), *_named_by(subject.streams(SHARED, pair).integer())}
        places -= set() if first.starts_processes else first.saved | first.logged
    places = {os.path.realpath(path) for path in places - watch.written_in_setup | watch.handles}
    places = {path for path in places if is_outside(path) and not private_copy.is_broad(Path(path))}
    before = {path: os.stat(path) for path in written_since(since - CLOCK_SLACK, places)}
    between = time.time()
    time.sleep(CLOCK_SLACK)
    digest = second_among_files(subject, pair, kept_in)
    if is_unseen or file_watch.may_write_unseen():
        file_watch.require_links_unwritten(since)
    logs = {_NUMBERS.sub("", path) for path in before if _only_grew(path, before[path])}
    changed = written_since(since - CLOCK_SLACK, places)
    outside = [path for path in changed if _NUMBERS.sub("", path) not in logs]
    if is_unseen and private_copy.current is not None:
        outside += read_since_written(began, between, {*places, *private_copy.current.linked})
    return _Left(digest, inside, [*filter(None, [watch.use.read_outside]), *sorted(outside)])


def _note_what_is_sought() -> set[str]:
    """A test of whether a file exists raises no event, and compiled code may then open it."""
    sought, stat = set[str](), os.stat

    def noting_stat(path: Any, **options: Any) -> os.stat_result:
        if watch.phase and (named := users_path(path)) and not is_librarys_own(named):
            sought.add(named)
        return stat(path, **options)

    os.stat = noting_stat
    return sought


def _only_grew(path: str, before: os.stat_result) -> bool:
    """A log grows in the second run, and is not read there. A cache stays as it is."""
    with contextlib.suppress(OSError):
        after = os.stat(path)
        return after.st_size > before.st_size and after.st_atime_ns == before.st_atime_ns
    return False


def _spelt_out(subject: Subject) -> Iterator[str]:
    """The paths that the code and its settings hold. A name may go on in a variable."""
    texts = [os.fsdecode(subject.source.text), repr(dict(subject.job.parameters))]
    folder = Path.cwd()
    if program := subject.source.names.get("command"):
        texts += [*program.command.words, *texts_of_scripts()]
        folder = program.folder
    for text in map(os.path.expandvars, texts):
        for spelt in _SPELT_OUT.findall(text):
            if path := users_path(folder / os.path.expanduser(spelt)):
                if os.path.exists(path):
                    yield path
                elif spelt.count("/") > 1:  # One slash alone may be a division.
                    yield from glob.glob(f"{glob.escape(path)}*")


def _named_by(seed: int) -> Iterator[str]:
    """What has this seed in its name, in the places where caches are usually kept."""
    assert private_copy.current is not None
    above = os.path.dirname(private_copy.real(Path.cwd()))
    usual = map(os.path.expanduser, _USUAL_PLACES)
    for place in {str(private_copy.current.temporary), above, *usual}:
        entries = itertools.islice(under(place), _MOST_ENTRIES)
        yield from (entry.path for entry in entries if str(seed) in entry.name)
