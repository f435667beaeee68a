"""Turning what went wrong in a user's code into words, with none of our frames."""

import os
import signal
import traceback
from dataclasses import replace
from pathlib import Path

from repaudit.engine.job import RunFailure
from repaudit.engine.process import heartbeat
from repaudit.outputs import Uncomparable
from repaudit.outputs.advice import way_out
from repaudit.outputs.snapshot import at_home
from repaudit.record.parts import found

_OURS = os.path.join(Path(__file__).parents[2], "")
_HIDDEN = (_OURS, "<frozen importlib")


def users_traceback(error: BaseException) -> str:
    summary = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = summary
    while link is not None:
        link.stack[:] = [frame for frame in link.stack if not frame.filename.startswith(_HIDDEN)]
        link = link.__cause__ or link.__context__
    return at_home("".join(summary.format()).rstrip())


def without_our_frames(printed: str) -> str:
    """Tidy the stack that a crashing interpreter prints."""
    kept = (
        line[:300]
        for line in printed.splitlines()
        if line.strip() and _OURS not in line and not line.startswith("Extension modules:")
    )
    return "\n".join(kept)


def place(pair: int | None) -> str:
    return "A trial call before the pairs" if pair is None else f"A run of pair {pair:,}"


def as_failure(error: BaseException, pair: int | None, hint: str = "") -> RunFailure:
    if isinstance(error, KeyboardInterrupt) and not heartbeat.is_attached():
        raise error  # In the caller's own process, this is the person at the keyboard.
    if isinstance(error, RunFailure):
        return replace(error, pair=pair)
    if isinstance(error, Uncomparable):
        return RunFailure("uncomparable-output", f"{error} {way_out(error)}{hint}", pair)
    verb = "called sys.exit" if isinstance(error, SystemExit) else "raised an exception"
    text = f"{verb}. To skip it would bias the result, so the audit stopped.{hint}"
    return RunFailure("run-error", text, pair, who=place(pair), trace=users_traceback(error))


def how_it_ended(returncode: int) -> str:
    if returncode < 0:
        return signal.strsignal(-returncode) or f"signal {-returncode}"
    return f"exit code {returncode}"


def crash(returncode: int, pair: int | None, printed: str = "", what: str = "") -> RunFailure:
    how = how_it_ended(returncode)
    return RunFailure("crash", f"ended its process ({how}).", pair, printed, what or place(pair))


def broke(error: Exception) -> RunFailure:
    """For an exception in our own work during a check."""
    finding = found("guard-failed", f"Our own code raised {type(error).__name__}.")
    return RunFailure(finding.name, finding.message, trace=str(error)[:200])
