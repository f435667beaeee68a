"""Where the user's code runs: in child interpreters behind an executor, or in this process."""

import os
import pickle
import time
import weakref
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from repaudit import private_api
from repaudit.engine.job import Job, Reply, RunFailure
from repaudit.engine.process import file_watch, private_copy, threads
from repaudit.engine.process.temporary_space import require_room
from repaudit.engine.source import Source
from repaudit.engine.streams import globals_restored
from repaudit.engine.subject.loading import load
from repaudit.engine.subject.pickling import Unsendable, pickled_forms
from repaudit.engine.workers import pool
from repaudit.engine.workers.bundle import bundled
from repaudit.engine.workers.child import Host
from repaudit.engine.workers.dispatch import Call, Dispatcher
from repaudit.engine.workers.heavy_imports import heavy_imports
from repaudit.engine.workers.interpreter import Pickled
from repaudit.engine.workers.keeping import keep_written
from repaudit.engine.workers.pool import ORDINARY, InterpreterKind, Message
from repaudit.errors import RepauditError

T = TypeVar("T")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class _Answer(Future[T]):
    def result(self, timeout: float | None = None) -> T:
        while timeout is None and not self.done():
            wait([self], 0.2)  # Windows delivers Ctrl-C only between waits.
        return super().result(timeout)


class Workers(Dispatcher):
    """Makes calls in child interpreters. `load` comes first."""

    room_on_gpu: int | None = None
    """How many fit in a GPU's memory, once a run has been seen to use one."""

    def __init__(
        self,
        source: Source,
        *,
        jobs: int | None = None,
        timeout: float | None = None,
        executor: Executor | None = None,
        keep: str | None = None,
    ) -> None:
        self.jobs, self.timeout, self._keep = jobs, timeout, keep
        self._source, self._executor = source, executor
        self._jobs: weakref.WeakKeyDictionary[Job, Pickled] = weakref.WeakKeyDictionary()
        # One thread more than workers, for the replay interpreter that loads meanwhile.
        self._threads = ThreadPoolExecutor((jobs or usable_cores()) + 1, "repaudit")
        self._closing = ExitStack()
        self._closing.callback(self._threads.shutdown, cancel_futures=True)
        self.close = self._closing.close

    def load(
        self,
        describe: Callable[..., T],
        kinds: Iterable[InterpreterKind] = (ORDINARY,),
        read_table: Callable[[], Any] | None = None,
    ) -> T:
        """Start an interpreter of each kind, and send the source to the first.

        The table is read while they import their libraries, and then goes with the source.
        """
        for source in pickled_forms(self._source):
            key, self._imports = os.urandom(16).hex(), heavy_imports(source, bool(read_table))
            self._closing.callback(pool.close, key)
            for kind in kinds:
                pool.start_early(key, self._completed(kind))
            source = replace(source, table=read_table() if read_table else None)
            self._sent = self._sent_abroad = Pickled(key, cloudpickle.dumps(source))
            try:
                return super().load(describe)
            except Unsendable as error:
                reason = error
                pool.close(key)
        raise reason

    @property
    def is_local(self) -> bool:
        return self._executor is None

    @property
    def most(self) -> int:
        """How many tasks can usefully run at once."""
        fitting = max(1, usable_cores() // self._source.threads)
        fitting = min(fitting, self.room_on_gpu or fitting)
        return self.jobs or private_api.executor_size(self._executor) or fitting

    def starts_of_runs(self) -> set[float]:
        return pool.starts_of_runs(self._sent.key)

    def move_to(self, scheduler: Any, files: Iterable[str]) -> None:
        """From now on use a Dask cluster. `files` are those that loading the source has read."""
        from repaudit.engine.workers.cluster import connect

        self._executor = self._closing.enter_context(connect(scheduler))
        self._sent_abroad = Pickled.of(bundled(pickle.loads(self._sent.content), files))

    def submit(self, call: Call[T]) -> Future[T]:
        executor = self._threads if call.local or self._executor is None else self._executor
        abroad = executor is not self._threads
        content = cloudpickle.dumps((call.function, call.arguments))
        kind = self._completed(call.kind)
        limit = self.timeout or call.limit
        # A run's own limit must end it first, so that the message is the right one.
        patience = max(self.patience, 2 * (limit or 0))
        request = Message(kind, content, limit, call.another, abroad, patience)
        source = self._sent_abroad if abroad else self._sent
        answer: Future[T] = _Answer()
        try:
            task = executor.submit(pool.serve, source, self._pickled(call.job), request)
        except RuntimeError as error:
            raise RepauditError(f"The executor takes no work: {error}.") from None
        task.add_done_callback(lambda done: _deliver(done, answer))
        answer.add_done_callback(lambda done: done.cancelled() and task.cancel())
        return answer

    def _completed(self, kind: InterpreterKind) -> InterpreterKind:
        """The kind with the settings that hold for all of these workers."""
        kind = kind._replace(imports=self._imports)
        if kind.hash_seed == ORDINARY.hash_seed and not kind.single_use:
            kind = kind._replace(keep=self._keep)  # Only those that run the pairs save files.
        is_settled = kind.threads is not None or self._source.threads == 1
        return kind if is_settled else kind._replace(threads=self._source.threads)

    def _pickled(self, job: Job | None) -> Pickled | None:
        if job is not None and job not in self._jobs:
            try:
                self._jobs[job] = Pickled.of(job)
            except Exception as error:
                raise RepauditError(
                    f"A parameter cannot be sent to another process: {error}"
                ) from None
        return None if job is None else self._jobs[job]


def _deliver(task: Future[tuple[bytes, str]], answer: Future[Any]) -> None:
    if not answer.set_running_or_notify_cancel():
        return
    try:
        reply, printed = task.result()
        value = pickle.loads(reply)
        failure = value.failure if isinstance(value, Reply) else value
        if isinstance(failure, RunFailure):
            failure.printed = printed
            require_room(failure.message)
        if isinstance(value, BaseException):
            raise value
    except BaseException as error:
        answer.set_exception(_blamed(error))
    else:
        answer.set_result(value)


def _blamed(error: BaseException) -> BaseException:
    """The error to report: ours if the temporary folder is full, since the code is not at fault."""
    try:
        if isinstance(error, RunFailure | OSError | RepauditError):
            require_room(str(error))
    except RepauditError as ours:
        return ours
    return error


class InPlace(Dispatcher):
    """The same calls, made at once in this process. Nothing can stop a run that hangs here."""

    jobs = most = 1
    timeout = None
    room_on_gpu: int | None = None
    is_local = True

    def __init__(self, source: Source, *, private: bool = False, keep: str | None = None) -> None:
        """If `private`, each call works in a copy of the project, and the caller does not."""
        file_watch.reset()
        self._inside: Callable[[], AbstractContextManager[None]] = nullcontext
        with ExitStack() as stack:
            if private:
                copy = stack.enter_context(private_copy.made(source))
                self._inside = partial(private_copy.entered, copy)
                if keep is not None:
                    stack.callback(keep_written, copy.scratch, Path.cwd(), time.time(), keep)
            stack.enter_context(globals_restored())
            stack.enter_context(threads.limited_to(source.threads))
            with self._inside():
                self._host = Host(load(source))
            self.close = stack.pop_all().close

    def submit(self, call: Call[T]) -> Future[T]:
        answer: Future[T] = Future()
        try:
            with self._inside():
                answer.set_result(self._host.answer(call.function, call.job, call.arguments))
        except (RepauditError, RunFailure) as error:
            answer.set_exception(error)
        return answer
