"""A child interpreter: it loads the user's code, and then answers its parent's requests."""

import dataclasses
import faulthandler
import gc
import mmap
import os
import pickle
import sys
import time
from pathlib import Path
from typing import Any

import cloudpickle

from repaudit.engine.job import Reply, RunFailure, Source, Unsendable
from repaudit.engine.process import file_watch, heartbeat, mirror, run_folders
from repaudit.engine.process.failures import as_failure, broke
from repaudit.engine.process.file_lookups import route_through_os
from repaudit.engine.subject.contract import Subject, prepare
from repaudit.engine.subject.loading import load
from repaudit.errors import RepauditError

_USUAL_GC_THRESHOLD = 700


class Host:
    """Holds the loaded code and its current subject, in a worker or in the caller's process."""

    def __init__(self, source: Source) -> None:
        self._definition = load(source)
        self._subject: Subject | None = None

    def answer(self, function: Any, job: Any, arguments: tuple[Any, ...]) -> Any:
        """Call a function with the subject for a job or, given no job, with the definition."""
        if job is None:
            return function(self._definition, *arguments)
        if self._subject is None or self._subject.job is not job:
            self._subject = prepare(self._definition, job)
        try:
            return function(self._subject, *arguments)
        except (RepauditError, RunFailure):
            raise
        except Exception as error:
            # What the user's code raises in a run has become a RunFailure by now.
            if not function.__module__.startswith("repaudit.engine.guards."):
                raise
            raise broke(error) from None


def serve(scratch: str) -> None:
    # The pipes move aside, so that the user's code can print and read without touching them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    route_through_os()
    with open(Path(scratch, "heartbeat"), "r+b") as file:
        heartbeat.attach(mmap.mmap(file.fileno(), heartbeat.SIZE))
    host = job = None
    while requests.peek(1):
        new_source, new_job, uses_job, call = pickle.load(requests)
        os.lseek(2, 0, os.SEEK_END)  # The parent has emptied it, and Windows does not append.
        try:
            if host is None:
                host = _host_for(pickle.loads(new_source), Path(scratch))
                del new_source
                gc.freeze()  # Or each fork would copy every page that the collector visits.
                gc.set_threshold(_USUAL_GC_THRESHOLD)
            if new_job is not None:
                job = _unpickled(new_job)
            function, arguments = pickle.loads(call)
            answer = host.answer(function, job if uses_job else None, arguments)
            succeeded, reply = True, _pickled(answer)
        except (RepauditError, RunFailure, Unsendable) as error:
            succeeded, reply = False, pickle.dumps(error)
        except BaseException as error:
            succeeded, reply = False, pickle.dumps(as_failure(error, None))
        heartbeat.rest()
        pickle.dump((host is not None, succeeded, reply), replies)
        replies.flush()


def _host_for(source: Source, scratch: Path) -> Host:
    view = pickle.loads(file.read_bytes()) if (file := scratch / "view").exists() else None
    source = _unpacked(source, scratch, view or mirror.View())
    file_watch.reset(source.began, backups=scratch)
    run_folders.of_worker = scratch
    if view is not None:
        mirror.current = mirror.Mirror(view, scratch)
        source = mirror.current.enter(source)
    sys.path[:] = dict.fromkeys([*source.search_path, *sys.path])
    host = Host(source)
    if mirror.current is not None:
        mirror.current.note_loaded()
    return host


def _pickled(answer: Any) -> bytes:
    return pickle.dumps(answer) if isinstance(answer, Reply) else cloudpickle.dumps(answer)


def _unpickled(job: bytes) -> Any:
    try:
        return pickle.loads(job)
    except Exception as error:
        raise RepauditError(f"A parameter cannot be sent to another process: {error}") from None


def _unpacked(source: Source, scratch: Path, view: mirror.View) -> Source:
    """On another machine, give the source its files."""
    if source.bundle is not None:

        def here(path: str) -> Path:
            return scratch.resolve().joinpath("files", *Path(path).parts[1:])

        for path, content in source.bundle.files.items():
            here(path).parent.mkdir(parents=True, exist_ok=True)
            if not view.is_stale(path):
                here(path).write_bytes(content)
                here(path).chmod(0o700)  # It may be the program of a command.
        here(source.bundle.folder).mkdir(parents=True, exist_ok=True)
        os.chdir(here(source.bundle.folder))
        source = dataclasses.replace(
            source,
            path=source.path and str(here(source.path)),
            search_path=tuple(str(here(entry)) for entry in source.search_path),
            bundle=None,
        )
        time.sleep(file_watch.CLOCK_SLACK)  # So that these files are older than the audit.
    return source
