"""A Dask cluster as the executor of our tasks.

Each task drives a child interpreter on its Dask worker, just as it does locally. So a run that
crashes takes down only that child, and Dask reruns a task only when a worker is really lost.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import signal
import socket
import time
import warnings
from collections import OrderedDict, defaultdict
from collections.abc import Coroutine, Iterator
from concurrent.futures import Executor, Future
from typing import TYPE_CHECKING, Any, TypeVar

from repaudit.engine.job import RunFailure
from repaudit.engine.process.failures import crash
from repaudit.engine.workers import pool
from repaudit.engine.workers.interpreter import Pickled
from repaudit.errors import RepauditError

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")

# Choices: a wrong address should fail at once, and a busy scheduler should not.
_KNOCK_SECONDS, _CONNECT_SECONDS = 2, 15
# A job of up to this many bytes goes with each task. A worker keeps larger ones, and sources,
# for the last few audits. Both are choices between traffic and memory.
_SENT_EVERY_TIME, _PICKLES_KEPT = 2**16, 8
_POLL_SECONDS = 0.5  # A choice: how soon a lost worker is noticed.
_ALLOWED_LOSSES = 3  # The default of Dask's own `allowed-failures`.
_SETTLING_SECONDS = 2.0  # A choice: jobs that began together reach their wall time together.
_LOSES_WORKERS = (
    "One task lost its Dask worker again and again, so the audit has stopped. A job's wall time "
    "may be too short for a pair of fits, or its memory too small: the workers' logs say which. "
    "With --json, --resume goes on from the pairs so far."
)
_TLS_SETTINGS = (
    "For TLS, begin the address with tls://, and name the cluster's certificates in Dask's "
    "settings distributed.comm.tls.ca-file, .client.cert and .client.key."
)
_NO_WORKERS = "The scheduler has no workers. Waiting for one to join."

_log = logging.getLogger("repaudit")
_received: OrderedDict[str, Pickled] = OrderedDict()


@contextlib.contextmanager
def connect(scheduler: Any) -> Iterator[Cluster]:
    """`scheduler` is an address, or one of Dask's cluster objects, which brings its own keys."""
    try:
        from distributed import Client
    except ImportError:
        raise RepauditError(
            "--scheduler needs Dask. Install repaudit with its `dask` extra."
        ) from None
    address = str(getattr(scheduler, "scheduler_address", scheduler))
    try:
        _knock(address)
    except (OSError, ValueError) as error:
        raise RepauditError(
            f"There is no Dask scheduler at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints, such as tcp://127.0.0.1:8786."
        ) from None
    try:
        with warnings.catch_warnings(action="ignore"):
            client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise RepauditError(
            f"Something listens at {address}, but Dask could not connect ({error}). {_TLS_SETTINGS}"
        ) from None
    cluster = Cluster(client)
    # Dask logs a traceback if the scheduler is lost while a message is on its way there.
    with _muted("distributed.batched"):
        try:
            yield cluster
        finally:
            cluster.shutdown()


@contextlib.contextmanager
def _muted(name: str) -> Iterator[None]:
    log = logging.getLogger(name)
    was_disabled, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was_disabled


def _knock(address: str) -> None:
    """Fail quickly where nothing listens. Dask must be patient, since a scheduler may be busy."""
    from distributed.comm import get_address_host_port

    deadline = time.monotonic() + _KNOCK_SECONDS
    while True:
        try:
            socket.create_connection(get_address_host_port(address), _KNOCK_SECONDS).close()
            return
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


class Cluster(Executor):
    """Runs `pool.serve`. The source travels to a worker once, when that worker asks.

    All waiting is done in the client's own event loop, so that no thread of ours can be left
    waiting for a scheduler that has gone.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._sessions: set[str] = set()
        self._deliveries: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._threads: dict[str, int] = {}
        self._counting = self._start(self._count_threads())

    @property
    def _max_workers(self) -> int:
        """The name that the standard executors give their size."""
        return max(1, sum(self._threads.values()))

    def submit(self, fn: Any, /, *args: Any, **_: Any) -> Future[Any]:
        source, job, request = args
        self._sessions.add(source.key)
        return self._start(self._watched(self._answer(source, job, request)))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        client = self._client
        self._counting.cancel()
        if client.status == "running":
            with contextlib.suppress(Exception):
                client.run(_forget, self._sessions, on_error="ignore", callback_timeout=1)
        # Dask logs a traceback if it is closed while it tries to reconnect.
        with _muted("distributed.client"), contextlib.suppress(Exception):
            client.close(timeout=0.5)

    def _start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        loop: Any = self._client.loop
        return asyncio.run_coroutine_threadsafe(work, loop.asyncio_loop)

    async def _count_threads(self) -> None:
        """Keep the count of the cluster's threads up to date, since workers come and go."""
        warned = False
        while self._client.status == "running":
            with contextlib.suppress(OSError):
                self._threads = await self._client.nthreads()
                if not self._threads and not warned:
                    _log.warning(_NO_WORKERS)
                warned = not self._threads
            await asyncio.sleep(_POLL_SECONDS)

    async def _watched(self, work: Coroutine[Any, Any, T]) -> T:
        """Await `work`, but fail if the scheduler is lost, where Dask could wait for ever."""
        task = asyncio.ensure_future(work)
        try:
            while not task.done() and self._client.status == "running":
                await asyncio.wait([task], timeout=_POLL_SECONDS)
        finally:
            unfinished = task.cancel()
        error = None if unfinished or task.cancelled() else task.exception()
        if isinstance(error, RunFailure | RepauditError):
            raise error
        if error is not None and self._client.status == "running":
            raise _lost(f"{type(error).__name__}: {error}")
        if error is not None or unfinished or task.cancelled():
            raise _lost("the connection to the scheduler was lost")
        return task.result()

    async def _answer(self, source: Pickled, job: Pickled | None, request: Any) -> Any:
        is_large = job is not None and len(job.content) > _SENT_EVERY_TIME
        kept = [source, job] if job is not None and is_large else [source]
        arguments = _Opaque((source.key, job.key if job and is_large else job, request))
        worker, losses = None, 0
        while not isinstance(reply := await self._attempt(arguments, worker), tuple):
            # Dask counts a task's lost workers too, but each attempt is a new task to it.
            losses += reply is None or await self._has_left(worker)
            if losses > _ALLOWED_LOSSES:
                raise RepauditError(_LOSES_WORKERS)
            if (worker := reply) is not None:
                await self._deliver(kept, worker)
        return reply

    async def _attempt(self, arguments: _Opaque, worker: str | None) -> Any:
        """What `_serve` says, by preference on this worker, or None if its worker was lost.

        Dask would never start such a task again, if for a moment it had no workers at all.
        """
        from distributed import KilledWorker

        where = {"workers": [worker], "allow_other_workers": True} if worker else {}
        task = asyncio.ensure_future(self._client.submit(_serve, arguments, pure=False, **where))
        try:
            while not task.done() and not await self._has_left(worker):
                await asyncio.wait([task], timeout=_POLL_SECONDS)
            return task.result() if task.done() else None
        except KilledWorker:
            await asyncio.sleep(_SETTLING_SECONDS)
            return None
        finally:
            task.cancel()

    async def _has_left(self, worker: str | None) -> bool:
        if worker is None or worker in self._threads:
            return False
        return worker not in await self._client.nthreads()

    async def _deliver(self, pickles: list[Pickled], worker: str) -> None:
        """Send a worker the pickles that it lacks: once, although each of its threads asks."""
        run = self._client.run
        async with self._deliveries[worker]:
            try:
                for pickled in pickles:
                    if not (await run(_has, pickled.key, workers=[worker]))[worker]:
                        await run(_keep, pickled, workers=[worker])
            except OSError:
                if worker in await self._client.nthreads():
                    raise  # Otherwise it was lost meanwhile, and another will ask.


class _Opaque:
    """Keeps Dask from looking for tasks inside our arguments."""

    def __init__(self, content: tuple[Any, ...]) -> None:
        self.content = content


def _serve(arguments: _Opaque) -> tuple[bytes, str] | str | None:
    """On a worker: the reply, or the worker's own address if it lacks the source or job.

    It is None if the child was told to end, as all of a job's processes are at its wall time.
    """
    from distributed import get_worker

    source, job, request = arguments.content
    try:
        source, job = _take(source), _take(job) if isinstance(job, str) else job
    except KeyError:
        return str(get_worker().address)
    try:
        return pool.serve(source, job, request)
    except RunFailure as failure:
        if failure.text != crash(-signal.SIGTERM, None).text:
            raise
    time.sleep(_SETTLING_SECONDS)  # This worker may be next, and should take no other task.
    return None


def _has(key: str) -> bool:
    return key in _received


def _keep(pickled: Pickled) -> None:
    _received[pickled.key] = pickled
    while len(_received) > _PICKLES_KEPT:
        _received.popitem(last=False)


def _take(key: str) -> Pickled:
    _received.move_to_end(key)
    return _received[key]


def _forget(sessions: set[str]) -> None:
    for session in sessions:
        _received.pop(session, None)
        pool.close(session)


def _lost(cause: str) -> RepauditError:
    return RepauditError(
        f"The cluster could not run a task ({cause}). The scheduler must stay up, and it and its "
        "workers need this version of repaudit. With --json, --resume goes on from the pairs "
        "so far."
    )
