"""What every command does around its work: progress, the report, the record and the exit code."""

from __future__ import annotations

import datetime
import sys
import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any

from repaudit.engine.audit.checkpoints import Interrupted
from repaudit.record.result import Result, to_json
from repaudit.report.document import Document
from repaudit.report.text import print_lines, printable, printable_lines

if TYPE_CHECKING:
    from rich.progress import Progress

    from repaudit.engine.audit.progress import ProgressUpdate


_QUIET_SECONDS = 0.4
"""The wait before a bar appears. A choice: a shorter command should print only its answer."""


def run_and_report(
    work: Callable[[dict[str, Any], Display], Result],
    document: Callable[[Any], Document],
    options: dict[str, Any],
) -> int:
    """Call `work(options, display)`, which saves the record if `json` names a file."""
    to_stdout = options.get("json") == "-"
    try:
        with closing(Display()) as display:
            result = work({**options, "json": None} if to_stdout else options, display)
        code = result._exit_code
    except Interrupted as interrupted:
        result, code = interrupted.result, 130
    print_lines(printable_lines(document(result).lines), sys.stderr if to_stdout else sys.stdout)
    if to_stdout:
        sys.stdout.write(to_json(result))
    return code


class Display:
    """Notes and a progress bar on standard error. The bar shows only on a terminal."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._shows_from = time.monotonic() + _QUIET_SECONDS

    def tell(self, message: str) -> None:
        print(printable(message), file=sys.stderr)

    def show(self, status: ProgressUpdate) -> None:
        if not sys.stderr.isatty() or time.monotonic() < self._shows_from:
            return
        self._bar = self._bar or _start_bar()
        words = [f"{status.done:,} of about {status.expected:,}", status.detail]
        if status.seconds_left is not None:
            words.append(f"{datetime.timedelta(seconds=round(status.seconds_left))} left")
        self._bar.update(
            self._bar.task_ids[0],
            description=printable(status.phase),
            completed=status.done,
            total=status.expected,
            words=printable("  ".join(filter(None, words))),
            refresh=True,
        )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()


def _start_bar() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=16),
        TextColumn("{task.fields[words]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    )
    bar.add_task("", words="")
    bar.start()
    return bar
