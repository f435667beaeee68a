"""A Dask cluster as the executor of our tasks.

Each task drives a child interpreter on its Dask worker, just as it does locally. So a run that
crashes takes down only that child, and Dask reruns a task only when a worker is really lost.
"""

from __future__ import annotations

import contextlib
import logging
import socket
import time
import warnings
from collections import OrderedDict
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from typing import TYPE_CHECKING, Any

from repaudit.engine import depot
from repaudit.engine.job import Parcel, RunFailure
from repaudit.errors import RepauditError

if TYPE_CHECKING:
    from distributed import Client

_KNOCK_SECONDS = 2
_CONNECT_SECONDS = 15
_SENT_EVERY_TIME = 2**16
_PARCELS_KEPT = 8

_log = logging.getLogger("repaudit")
_received: OrderedDict[str, Parcel] = OrderedDict()


@contextlib.contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise RepauditError(
            "--scheduler needs Dask. Install repaudit with its `dask` extra."
        ) from None
    try:
        _knock(address)
        with warnings.catch_warnings(action="ignore"):
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RepauditError(
            f"There is no Dask scheduler at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints, such as tcp://127.0.0.1:8786."
        ) from None
    cluster = Cluster(client)
    try:
        yield cluster
    finally:
        cluster.shutdown()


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
    """Runs `depot.serve`. A large parcel travels to a worker once, when that worker asks."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._sessions: set[str] = set()
        self._tasks: set[Any] = set()
        self._threads, self._counted_at = -1, -float("inf")

    @property
    def _max_workers(self) -> int:
        """The name that the standard executors give their size. Workers come and go."""
        if time.monotonic() - self._counted_at > 1:
            self._counted_at, before = time.monotonic(), self._threads
            with contextlib.suppress(OSError, RuntimeError, AttributeError):
                self._threads = sum(self._client.nthreads().values())
            if self._threads == 0 and before != 0:
                _log.warning("The scheduler has no workers. Waiting for `dask worker` to add one.")
        return max(1, self._threads)

    def submit(self, fn: Any, /, *args: Any, **_: Any) -> Future[Any]:
        source, job, request = args
        self._sessions.add(source.key)
        answer: Future[Any] = Future()
        self._send(answer, (source, job), request, asked_by=None)
        return answer

    def _send(
        self, answer: Future[Any], parcels: tuple[Any, Any], request: Any, asked_by: str | None
    ) -> None:
        sent = parcels if asked_by else tuple(map(_light, parcels))
        where = {"workers": [asked_by], "allow_other_workers": True} if asked_by else {}
        try:
            with warnings.catch_warnings(action="ignore"):  # Dask frowns on a large argument.
                task = self._client.submit(_serve, _Opaque((*sent, request)), pure=False, **where)
        except Exception as error:
            answer.set_exception(_lost(error))
            return
        self._tasks.add(task)
        task.add_done_callback(lambda _: self._finish(task, answer, parcels, request))

    def _finish(self, task: Any, answer: Future[Any], parcels: Any, request: Any) -> None:
        from distributed import KilledWorker

        try:
            reply = task.result()
            if isinstance(reply, str):
                self._send(answer, parcels, request, asked_by=reply)
            elif answer.set_running_or_notify_cancel():
                answer.set_result(reply)
        except BaseException as error:
            failure = error if isinstance(error, RunFailure) else _lost(error)
            if isinstance(error, KilledWorker):
                message = "A run brought down each Dask worker that it was given to."
                failure = RunFailure("crash", message)
            if not answer.done():
                answer.set_exception(failure)
        finally:
            self._tasks.discard(task)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        client = self._client
        with contextlib.suppress(Exception):
            client.cancel(list(self._tasks))
            client.run(_forget, self._sessions, on_error="ignore", callback_timeout=1)
        with contextlib.suppress(Exception):
            client.close(timeout=1)


class _Opaque:
    """Keeps Dask from looking for tasks inside our arguments."""

    def __init__(self, content: tuple[Any, ...]) -> None:
        self.content = content


def _light(parcel: Parcel | None) -> Parcel | str | None:
    return parcel.key if parcel and len(parcel.content) > _SENT_EVERY_TIME else parcel


def _serve(arguments: _Opaque) -> tuple[bytes, str] | str:
    """On a worker: the reply, or the worker's own address if it lacks a parcel."""
    from distributed import get_worker

    *sent, request = arguments.content
    parcels = []
    for parcel in sent:
        if isinstance(parcel, str):
            parcel = _received.get(parcel)
            if parcel is None:
                return str(get_worker().address)
        if isinstance(_light(parcel), str):
            _received[parcel.key] = parcel
            _received.move_to_end(parcel.key)
        parcels.append(parcel)
    while len(_received) > _PARCELS_KEPT:
        _received.popitem(last=False)
    return depot.serve(parcels[0], parcels[1], request)


def _forget(sessions: set[str]) -> None:
    for session in sessions:
        _received.pop(session, None)
        depot.close(session)


def _lost(error: BaseException) -> RepauditError:
    return RepauditError(
        f"The cluster could not run a task ({type(error).__name__}: {error}). The scheduler must "
        "stay up, and it and its workers need this version of repaudit. With --json, --resume "
        "goes on from the pairs so far."
    )
