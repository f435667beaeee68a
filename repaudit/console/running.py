"""What every command does around its work: progress, the report, the record and the exit code."""

import sys
from collections.abc import Callable
from contextlib import closing
from typing import Any

from repaudit.console.progress import Display
from repaudit.engine.audit.checkpoints import Interrupted
from repaudit.record.parts import EXIT_CODES
from repaudit.record.result import Result, to_json
from repaudit.report.document import Document
from repaudit.report.text import print_lines, printable_lines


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
        code = EXIT_CODES[result.verdict]
    except Interrupted as interrupted:
        result, code = interrupted.result, 130
    print_lines(printable_lines(document(result).lines), sys.stderr if to_stdout else sys.stdout)
    if to_stdout:
        sys.stdout.write(to_json(result))
    return code
