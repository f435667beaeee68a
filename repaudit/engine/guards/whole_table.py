"""Code that uses the whole of the audited table, so that both runs of a pair share its rows.

It may only want the table's columns, categories or ranges. So runs are made again where the table
still has those, and is otherwise n of its rows repeated.
"""

import contextlib
import os
import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from repaudit.engine.guards.contract import (
    NOT_APPLICABLE,
    NOT_NEEDED,
    PASSED,
    Audit,
    Checked,
    judged,
    not_made,
)
from repaudit.engine.guards.second_pairs import refused
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.process.file_watch import watch
from repaudit.engine.process.private_copy import real
from repaudit.engine.streams import ROWS, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.held_tables import held_by_the_algorithm, overwrite
from repaudit.engine.workers.pool import InterpreterKind
from repaudit.errors import RepauditError
from repaudit.record.parts import Finding

if TYPE_CHECKING:
    from repaudit.tables import Table

Rows = NDArray[np.intp]
_EXCERPTS, _RUNS_EACH = 4, 10
"""Forty runs, so that a change in a tenth of the outputs is seen 98% of the time."""
_MOST_CATEGORIES = 200


def check(audit: Audit) -> Checked:
    table, job, state = audit.session.source.table, audit.job, audit.state
    if table is None or state.record.resample != "blocks" or not state.record._bounds:
        return NOT_APPLICABLE
    if not audit.claim_stands:
        return NOT_NEEDED
    runs = min(_RUNS_EACH, state.pairs)
    if not (usual := audit.session.call(_outputs_if_suspected, job, runs, local=True)):
        return PASSED
    way_on = "Compute everything from the sample, and fit nothing to the whole table."
    try:
        trials = [_with_an_excerpt(audit, table, excerpt, usual) for excerpt in range(_EXCERPTS)]
    except (RunFailure, RepauditError) as error:
        trace = refused(error).trace if isinstance(error, RunFailure) else str(error)
        why = f"The code uses {table.name} itself, and failed when that was cut to n rows."
        return not_made(why, way_on, trace)
    changed = [each for outputs, _ in trials for each in outputs]
    state.extra_runs += runs + len(changed)
    if not any(changed) and any(read_it_whole for _, read_it_whole in trials):
        why = f"The code reads {table.name} itself, in a way that we cannot cut it to n rows."
        return not_made(why, f"{way_on} Or read a CSV or Parquet file, by a relative path.")
    if not any(changed):
        return PASSED
    message = (
        f"The algorithm uses rows of {table.name} beyond its sample, and both runs of a pair share "
        f"them. With the rest of the table cut to n rows, {sum(changed)} of {len(changed)} runs "
        f"gave another output on the same sample. {way_on}"
    )
    # Either run of a pair may change, so half of rho is enough to break the claim.
    matters = 2 * sum(changed) >= (job.rho or 0) * len(changed)
    return judged([Finding("overlapping-samples", "error" if matters else "warning", message)])


def _outputs_if_suspected(subject: Subject, runs: int) -> list[Any]:
    source = subject.source
    assert source.table is not None
    is_suspected = bool(held_by_the_algorithm(subject.source.names, source.table.rows))
    if (file := source.table._file) is not None:
        # Compiled readers open a file unseen.
        is_suspected |= bool(
            re.search(re.escape(os.fsencode(file.name)) + rb"""["']""", source.text)
        )
        is_suspected |= str(file) in map(real, watch.inputs)
    return _outputs(subject, runs) if is_suspected else []


def _outputs(subject: Subject, runs: int) -> list[Any]:
    return [run_once(subject, pair, SECOND, replaying=True).outputs[0] for pair in range(runs)]


def _with_an_excerpt(
    audit: Audit, table: "Table", excerpt: int, usual: list[Any]
) -> tuple[list[bool], bool]:
    rows = audit.session.call(_rows_of_an_excerpt, audit.job, excerpt, local=True)
    with tempfile.TemporaryDirectory(prefix="repaudit-") as folder:
        swap, stand_in = None, Path(folder, "excerpt")
        if table._file is not None and (content := _file_of(table, table._file, rows)):
            stand_in.write_bytes(content)
            swap = os.path.realpath(table._file), str(stand_in)
        kind = InterpreterKind(single_use=True, stand_in=swap)
        return audit.session.call(
            _changed, audit.job, rows, usual, swap is not None, kind=kind, local=True
        )


def _rows_of_an_excerpt(subject: Subject, excerpt: int) -> Rows:
    """For each row, the one to take its place. Those that stay are their own."""
    table = subject.source.table
    assert table is not None
    rng = subject.streams(ROWS, excerpt).branch("excerpt").generator()
    units = np.arange(table.rows) if table.groups is None else table.groups
    chosen = np.flatnonzero(rng.permutation(table.units)[units] < subject.job.n)
    rows = rng.choice(chosen, table.rows)
    staying = list(chosen)
    columns = [column for _, column in table.frame.items()]
    for column in columns if table.target is None else [*columns, table.target]:
        with contextlib.suppress(TypeError, ValueError):  # Not all cells can be hashed or ordered.
            if len(firsts := column.drop_duplicates().index) <= _MOST_CATEGORIES:
                staying += list(firsts)
            staying += [column.isna().argmax(), column.argmin(), column.argmax()]
    rows[staying] = staying
    return rows


def _file_of(table: "Table", file: Path, rows: Rows) -> bytes | None:
    """The table's file with these rows, if it is Parquet or has a row on each line."""
    content = file.read_bytes() if file.is_file() else b""
    if content.startswith(b"PAR1"):
        import pandas as pd

        return pd.read_parquet(file).take(rows).to_parquet()
    lines, numbers = content.splitlines(), table.where.lines
    if numbers is None or b"\0" in content or len(lines) < numbers.max():
        return None
    moved = np.arange(len(lines))
    moved[numbers - 1] = numbers[rows] - 1
    return b"".join(lines[each] + b"\n" for each in moved)


def _changed(
    subject: Subject, rows: Rows, usual: list[Any], has_stand_in: bool
) -> tuple[list[bool], bool]:
    """Which outputs changed, and whether the true file was still read. It spoils the process."""
    table = subject.source.table
    assert table is not None
    for held in held_by_the_algorithm(subject.source.names, len(rows)):
        overwrite(held, held.take(rows, axis=0))
    outputs = zip(usual, _outputs(subject, len(usual)), strict=True)
    read = watch.inputs if has_stand_in else map(real, watch.inputs)
    return [not subject.agree(*both) for both in outputs], str(table._file) in read
