"""A child interpreter: it loads the user's code, and then answers its parent's requests."""

import faulthandler
import gc
import mmap
import os
import pickle
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cloudpickle

from repaudit.engine.job import Reply, RunFailure
from repaudit.engine.process import file_watch, heartbeat, private_copy, run_folders
from repaudit.engine.process.failures import as_failure, broke
from repaudit.engine.process.file_changes import Baseline
from repaudit.engine.source import LoadedSource, Source
from repaudit.engine.subject.contract import Subject, prepare
from repaudit.engine.subject.loading import load
from repaudit.engine.subject.pickling import Unsendable
from repaudit.engine.workers.bundle import unbundled
from repaudit.errors import RepauditError

_USUAL_GC_THRESHOLD = 700  # That of Python 3.11 and 3.12.
# An exception of ours in these modules fails one check, and does not end the audit.
_EXPERIMENTS = tuple(
    f"repaudit.engine.{name}" for name in ("guards", "causes", "notes", "workers.fresh_runs")
)
_for_good = ExitStack()  # Never closed: a worker stays in its private copy until it ends.


class Host:
    """Holds the loaded code and its current subject, in a worker or in the caller's process."""

    def __init__(self, source: LoadedSource) -> None:
        self._source = source
        self._subject: Subject | None = None

    def answer(self, function: Any, job: Any, arguments: tuple[Any, ...]) -> Any:
        """Call a function with the subject for a job or, given no job, with the source."""
        if job is None:
            return function(self._source, *arguments)
        if self._subject is None or self._subject.job is not job:
            self._subject = prepare(self._source, job)
        try:
            return function(self._subject, *arguments)
        except (RepauditError, RunFailure):
            raise
        except Exception as error:
            # What the user's code raises in a run has become a RunFailure by now.
            if not function.__module__.startswith(_EXPERIMENTS):
                raise
            raise broke(error) from None


def serve(scratch: str) -> None:
    """Answer each request of `Interpreter.ask`, until the parent closes the pipe."""
    # The pipes move aside, so that the user's code can print and read without touching them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    with open(Path(scratch, "heartbeat"), "r+b") as file:
        heartbeat.attach(mmap.mmap(file.fileno(), heartbeat.SIZE))
    host = job = None
    while requests.peek(1):
        new_source, new_job, uses_job, call = pickle.load(requests)
        os.lseek(2, 0, os.SEEK_END)  # The parent has emptied it, and Windows does not append.
        try:
            if host is None:
                host = Host(_load_in_a_copy(pickle.loads(new_source), Path(scratch)))
                del new_source
                gc.freeze()  # Or each fork would copy every page that the collector visits.
                gc.set_threshold(_USUAL_GC_THRESHOLD)
            if new_job is not None:
                job = _unpickled(new_job)
            function, arguments = pickle.loads(call)
            answer = host.answer(function, job if uses_job else None, arguments)
            pickler = pickle if isinstance(answer, Reply) else cloudpickle
            succeeded, reply = True, pickler.dumps(answer)
        except (RepauditError, RunFailure, Unsendable) as error:
            succeeded, reply = False, pickle.dumps(error)
        except BaseException as error:
            succeeded, reply = False, pickle.dumps(as_failure(error, None))
        heartbeat.rest()
        pickle.dump((host is not None, succeeded, reply), replies)
        replies.flush()


def _load_in_a_copy(source: Source, scratch: Path) -> LoadedSource:
    """Copy the project, move into the copy, and load the code there."""
    source = unbundled(source, scratch)
    file_watch.reset(source.began)
    run_folders.of_worker = scratch
    copy = private_copy.PrivateCopy(scratch).take_in_projects(source)
    tempfile.tempdir = str(copy.private_temporary_folder())
    _for_good.enter_context(private_copy.entered(copy))
    os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), tempfile.tempdir), PWD=os.getcwd())
    if own := copy.import_paths():  # For the programs that runs start.
        inherited = filter(None, [os.environ.get("PYTHONPATH")])
        os.environ["PYTHONPATH"] = os.pathsep.join([*own, *inherited])
    sys.path[:] = dict.fromkeys([*map(copy.moved, source.search_path), *sys.path, *own])
    loaded = load(source)
    with file_watch.unwatched():
        file_watch.baseline = Baseline(copy)
    return loaded


def _unpickled(job: bytes) -> Any:
    try:
        return pickle.loads(job)
    except Exception as error:
        raise RepauditError(f"A parameter cannot be sent to another process: {error}") from None
