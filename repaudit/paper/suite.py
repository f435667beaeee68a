"""A run of many statements, each in a child interpreter that can be stopped if it hangs."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

from msgspec import structs

from repaudit.engine import validation
from repaudit.engine.audit.announcing import Announcer
from repaudit.engine.audit.checkpoints import Checkpointer
from repaudit.engine.audit.progress import Meter, Show
from repaudit.engine.audit.record_file import RecordFile, sole_writer
from repaudit.engine.audit.resuming import changes_of_provenance, changes_of_values, require_same
from repaudit.engine.job import RunFailure
from repaudit.engine.source import Source, source_of
from repaudit.engine.workers.calls import Workers
from repaudit.engine.workers.dispatch import Call, Tick, TimeUp
from repaudit.errors import RepauditError
from repaudit.paper import inside
from repaudit.paper.catalogue import STATEMENTS
from repaudit.paper.search import FALSE_ALARM, filled, require_effort
from repaudit.paper.statement import Case
from repaudit.paper.values import SIGNATURES
from repaudit.record.file_hashes import hash_file
from repaudit.record.kinds import PaperRecord
from repaudit.record.paper import JUDGED, StatementResult, Suite, verdict_of
from repaudit.record.replacing import THE_PAPER

File = str | os.PathLike[str]

# One call takes well under a second in every case, so by default this much longer is a hang.
_HANG_SECONDS = 10.0


def run(
    *ids: str,
    statements: File | None = None,
    using: File | None = None,
    seed: int | str = 0,
    effort: float = 1.0,
    case: Case | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    time: float | str | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    json: File | None = None,
    resume: bool = False,
    force: bool = False,
    _show: Show | None = None,
    _tell: Callable[[str], None] = lambda _: None,
) -> PaperRecord:
    """Check the statements with these ids, or all that apply, as `repaudit paper` does.

    `statements` names a file whose list of that name takes the place of the paper's.

    The verdict is `not-refuted` if all hold, `refuted` if one is violated, `inconclusive` if one
    is untested, and `invalid` if code raised, hung, crashed or gave a value that it must not.

    >>> run("3.6.1", effort=0.1).verdict
    'not-refuted'
    """
    validation.check_setup(
        {"jobs": jobs, "timeout": timeout, "executor": executor, "scheduler": scheduler}
    )
    deadline = monotonic() + validation.duration(time)
    source = source_for(statements, using)
    suite = Suite(
        file=None if statements is None else Path(statements).name,
        using=None if using is None else Path(using).name,
        effort=require_effort(effort),
        timeout=timeout,
        false_alarm=FALSE_ALARM,
        case=case,
    )
    limit = timeout or (None if using is None else _HANG_SECONDS)
    with ExitStack() as stack:
        stack.enter_context(sole_writer(json))
        subject = suite.source or THE_PAPER
        record_file = RecordFile(json, "paper", subject, resume=resume, force=force, tell=_tell)
        previous = record_file.resumed(PaperRecord)
        describe = partial(inside.describe, suite=suite, seed=validation.seed(seed), ids=ids)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="repaudit-paper-")))
        workers = Workers(source, jobs=jobs and int(jobs), timeout=limit, executor=executor)
        record, headings, paths = stack.enter_context(closing(workers)).load(describe)
        record._unsaved.path = source.typed_path
        if previous is not None:
            kept = _kept(previous, record, Path(source.path or ".").parent)
            record = _with_results(record, list(headings), kept, previous.provenance.files)
        if scheduler is not None:
            workers.move_to(scheduler, paths)
        checkpointer = Checkpointer(lambda: record, record_file.checkpoint)
        meter = Meter(Announcer(_show, deadline))

        def tick() -> None:
            meter.update("statements", len(record.statements), len(headings))
            checkpointer.tick(len(record.statements), soon=True)

        with checkpointer.saving_on_interrupt(), suppress(TimeUp), workers.until(deadline):
            for result, files in _examined(workers, record, headings, scratch, tick):
                record = _with_results(record, list(headings), [result], files)
        record_file.finish(record)
    return record


def source_for(statements: File | None, using: File | None) -> Source:
    if statements is not None and using is not None:
        raise RepauditError(
            "--using puts your mechanisms into the paper's statements. With --statements, leave "
            "it out, and call them in your checks."
        )
    file = using if statements is None else statements
    if file is None:
        return Source(search_path=tuple(map(os.path.abspath, sys.path)))
    if not isinstance(file, str | os.PathLike):
        raise RepauditError(f"Give the path of a Python file, not a {type(file).__name__}.")
    wanted = f"any of {', '.join(SIGNATURES)}" if statements is None else "the list `statements`"
    if not Path(file).exists():
        raise RepauditError(
            f"There is no file {os.fspath(file)}. Name a Python file that defines {wanted}."
        )
    if Path(file).suffix in (".ipynb", ".json", ".csv"):
        raise RepauditError(f"{file} is not a Python file. Name one that defines {wanted}.")
    return source_of(file, {})


def _with_results(
    record: PaperRecord, ids: list[str], results: list[StatementResult], files: dict[str, str]
) -> PaperRecord:
    """The record with more statements done. `ids` gives their order, whichever ended first."""
    done = {each.id: each for each in [*record.statements, *results]}
    statements = [done[id] for id in ids if id in done]
    suite = structs.replace(record.suite, pending=[id for id in ids if id not in done])
    files = dict(sorted((files | record.provenance.files).items()))
    return record._with(
        verdict=verdict_of(statements, suite),
        finished=not suite.pending,
        provenance=structs.replace(record.provenance, files=files),
        statements=statements,
        suite=suite,
    )


def _examined(
    workers: Workers,
    record: PaperRecord,
    headings: dict[str, StatementResult],
    scratch: Path,
    tick: Tick,
) -> Iterator[tuple[StatementResult, dict[str, str]]]:
    """What `inside.examine` gives for each pending statement, as they end."""
    suite = record.suite
    notes = {id: scratch / str(number) for number, id in enumerate(suite.pending)}

    def examining(id: str, *, here: bool) -> Call[Any]:
        arguments = suite, record.seed, id, notes[id] if here else None
        return Call(inside.examine, None, arguments, local=here)

    waiting = [examining(id, here=workers.is_local) for id in reversed(suite.pending)]
    for call, answer in workers.map(
        lambda: waiting.pop() if waiting else None, lambda: workers.most, tick
    ):
        id = call.arguments[2]
        try:
            yield answer.result()
        except RunFailure as failure:
            if not call.local:  # Only a worker on this machine can leave a note of its case.
                waiting.append(examining(id, here=True))
                continue
            mechanism = STATEMENTS[id].mechanism if suite.file is None else None
            who = SIGNATURES.get(mechanism or "", "A trial")
            yield _cut_short(headings[id], who, failure, notes[id], workers.timeout), {}


def _cut_short(
    blank: StatementResult, who: str, failure: RunFailure, note: Path, limit: float | None
) -> StatementResult:
    """The result of a statement that hung, crashed or raised, in words that name no pair."""
    case, cases = inside.last_case(note)
    ended = partial(filled, blank, cases=cases, counterexample=case)
    if failure.name == "timeout":
        return ended("timeout", message=f"{who} did not return within {limit:g} s. See --timeout.")
    if failure.name == "crash":
        return ended("crash", message=f"{who} {failure.text}\n{failure.printed}".strip())
    return ended("raised", message=f"The check raised an exception.\n{failure.trace}")


def _kept(previous: PaperRecord, blank: PaperRecord, folder: Path) -> list[StatementResult]:
    """What `--resume` keeps. A statement that hung, crashed or raised is tried again."""
    changed = changes_of_values(_identity(previous), _identity(blank))
    hashes = {
        name: blank.provenance.files.get(name) or hash_file(folder / name)
        for name in previous.provenance.files
    }
    files = {name: digest for name, digest in hashes.items() if digest}
    require_same(changed + changes_of_provenance(previous.provenance, blank.provenance, files))
    return [each for each in previous.statements if each.status in JUDGED]


def _identity(record: PaperRecord) -> dict[str, Any]:
    suite = record.suite
    return {
        "--statements": suite.file,
        "--using": suite.using,
        "the list of ids": sorted([*(each.id for each in record.statements), *suite.pending]),
        "the seed": record.seed,
        "--effort": suite.effort,
        "--case": suite.case,
    }
