"""The parent's handle on one child interpreter.

Process pools cannot say which run crashed, stop one that hangs, or choose a hash seed, and they
leave orphans when their parent is killed. So each task of an executor drives one of these.
"""

import contextlib
import math
import mmap
import os
import pickle
import shutil
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import cloudpickle

from repaudit.engine.job import RunFailure
from repaudit.engine.process import heartbeat, private_copy, run_folders
from repaudit.engine.process.failures import crash, place, without_our_frames
from repaudit.engine.process.temporary_space import require_room
from repaudit.engine.workers import warm_parents
from repaudit.engine.workers.keeping import keep_written
from repaudit.engine.workers.process_tree import ProcessTree
from repaudit.findings import remedy

# All four are choices. Loading gets this many seconds beyond --timeout, for slow imports.
_LOADING_ALLOWANCE = 30.0
_TICK = 0.1  # Seconds between the watchdog's looks, and so how late a time-out may come.
# Of what the code prints, enough is shown for a traceback, and too little is kept to fill a disk.
_PRINTED_BYTES, _MOST_PRINTED_BYTES = 16_000, 2**26


@dataclass(frozen=True)
class Pickled:
    """A pickled value with a key, so that a process which has it is not sent it again."""

    key: str
    content: bytes = field(repr=False)

    @classmethod
    def of(cls, value: object) -> Self:
        return cls(os.urandom(16).hex(), cloudpickle.dumps(value))


class Interpreter:
    """Starts at once; loads the source with its first request. One thread uses it at a time."""

    def __init__(
        self, hash_seed: int, threads: int | None, imports: tuple[str, ...], keep: str | None
    ) -> None:
        require_room()
        self._keep, self._working, self._began = keep, Path.cwd(), time.time()
        self.scratch = Path(tempfile.mkdtemp(prefix="repaudit-"))
        self._printed = self.scratch / "printed"
        with open(self.scratch / "heartbeat", "w+b") as file:
            file.truncate(heartbeat.SIZE)
            self._beat: heartbeat.Shared = mmap.mmap(file.fileno(), heartbeat.SIZE)
        environment = warm_parents.environment_for(hash_seed, threads)
        lifeline, self._lifeline = os.pipe()
        self._tree: ProcessTree | warm_parents.Forked
        with self._printed.open("ab") as printed:
            if warm_parents.are_used():
                self._tree = warm_parents.fork(
                    environment, imports, self.scratch, printed.fileno(), lifeline
                )
            else:
                self._tree = ProcessTree(
                    [*warm_parents.PYTHON, str(self.scratch), str(lifeline)],
                    lifeline,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=printed,
                    env=environment,
                )
        self._process = self._tree.root
        os.close(lifeline)
        self.loaded = False
        self._job_key: str | None = None
        self._limit: float | None = None
        self._patience = math.inf
        self._fell_silent = False
        self._asked_at: float | None = None
        self._overran = False
        self._closed = threading.Event()
        self._closing = threading.Lock()
        threading.Thread(target=self._watch, name="repaudit-watchdog", daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self._closed.is_set() and self._process.poll() is None

    @property
    def beat(self) -> heartbeat.Beat:
        return heartbeat.read(self._beat)

    def ask(
        self,
        source: Pickled,
        job: Pickled | None,
        call: bytes,
        timeout: float | None,
        patience: float,
    ) -> bytes:
        """Send one request and return the pickled reply.

        `timeout` limits each run within it. `patience` also limits our own work between runs.
        """
        assert self._process.stdin is not None and self._process.stdout is not None
        new_job = job.content if job is not None and job.key != self._job_key else None
        request = (None if self.loaded else source.content, new_job, job is not None, call)
        heartbeat.rest(self._beat)
        self._limit, self._patience, self._asked_at = timeout, patience, time.monotonic()
        try:
            os.truncate(self._printed, 0)
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            self.loaded, succeeded, reply = pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            raise self._cause_of_death() from None
        finally:
            self._asked_at = None
        if job is not None or not succeeded:
            self._job_key = job.key if job and succeeded else None
        return bytes(reply)

    def printed(self) -> str:
        """The end of what the user's code printed during the last request."""
        try:
            with self._printed.open("rb") as file:
                file.seek(max(0, self._printed.stat().st_size - _PRINTED_BYTES))
                text = without_our_frames(file.read().decode(errors="replace"))
                return text.replace(str(self.scratch.resolve() / private_copy.BASE), "")
        except OSError:
            return ""

    def _cause_of_death(self) -> RunFailure:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        pair, printed = self.beat.pair, self.printed()
        complaints = run_folders.last_words_under(self.scratch)
        self.close()
        what = place(pair) if self.loaded or pair is not None else "Loading the audit's code"
        if self._fell_silent:
            seen = f"It gave no sign of life for {self._patience:.0f} s."
            return RunFailure(
                "guard-failed", f"{seen} If it is only slow, give a longer --timeout."
            )
        if not self._overran:
            return crash(self._process.returncode or 0, pair, printed, what)
        text = f"went past the time limit of {self._limit:g} s. {remedy('timeout')}"
        return RunFailure("timeout", text, pair, printed, what, complaints)

    def _watch(self) -> None:
        """The watchdog's thread: kill an interpreter that is past its time limit or silent."""
        while not self._closed.wait(_TICK):
            asked_at, limit = self._asked_at, self._limit
            with contextlib.suppress(OSError):
                if self._printed.stat().st_size > _MOST_PRINTED_BYTES:
                    os.truncate(self._printed, 0)
            if asked_at is None:
                continue
            beat = self.beat
            if limit is not None and (beat.started or not self.loaded):
                since = beat.started or asked_at + _LOADING_ALLOWANCE
                self._overran |= time.monotonic() - since > limit
            self._fell_silent |= (
                not self._overran and time.monotonic() - beat.since > self._patience
            )
            if self._overran or self._fell_silent or self._process.poll() is not None:
                # Also when it has died: a grandchild may hold its pipe open.
                self._kill()

    def hang_up(self) -> None:
        """Let an idle interpreter exit by itself, so that the user's clean-up code runs."""
        if self._asked_at is None and self.loaded and self._process.stdin is not None:
            with contextlib.suppress(OSError):
                self._process.stdin.close()
        else:
            self._kill()

    def disown(self) -> None:
        """In a fork of the parent: let go of the pipes, so that they end with the parent."""
        pipes = [pipe for pipe in (self._process.stdin, self._process.stdout) if pipe]
        if not self._closed.is_set():
            with open(os.devnull, "r+b") as nowhere:
                for descriptor in (self._lifeline, *(pipe.fileno() for pipe in pipes)):
                    os.dup2(nowhere.fileno(), descriptor, inheritable=False)
        self._process.returncode = 0

    def close(self, patience: float = 0.0) -> None:
        with self._closing:
            if self._closed.is_set():
                return
            deadline = time.monotonic() + patience
            while self._process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.002)
            self._kill()
            self._closed.set()
            self._tree.wait()
            os.close(self._lifeline)
            for pipe in (self._process.stdin, self._process.stdout):
                with contextlib.suppress(OSError):
                    assert pipe is not None
                    pipe.close()
            self._beat = bytearray(self._beat)  # Windows will not remove a mapped file.
            try:
                if self._keep is not None:
                    keep_written(self.scratch, self._working, self._began, self._keep)
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)  # It follows no link.

    def _kill(self) -> None:
        if self._closed.is_set():
            return
        with contextlib.suppress(OSError):
            self._tree.kill()
