"""A command as a learner: each fit is one run of the program, with a folder of its own."""

import contextlib
import difflib
import json
import os
import shutil
import signal
import subprocess
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from repaudit.engine.job import Job, RunFailure
from repaudit.engine.privacy import without_paths
from repaudit.engine.process import heartbeat, run_folders, threads
from repaudit.engine.process.failures import how_it_ended
from repaudit.engine.process.file_watch import unwatched, watch
from repaudit.engine.process.private_copy import moved
from repaudit.engine.process.temporary_space import lack_of_room
from repaudit.engine.streams import Stream
from repaudit.engine.subject.defaults import shown_command
from repaudit.engine.subject.learner import Learner
from repaudit.engine.subject.models.anatomy import features_and_target
from repaudit.engine.subject.programs.command import OURS, ProgramCommand
from repaudit.engine.subject.programs.inputs import write_csv
from repaudit.engine.subject.programs.results import (
    as_predictions,
    may_have_decimal_commas,
    read_path,
    with_numbers,
)
from repaudit.engine.subject.programs.scripts import (
    as_seen_here,
    folder_to_run_in,
    note_named_files,
)
from repaudit.errors import RepauditError
from repaudit.outputs.snapshot import at_home
from repaudit.record.progress import Sign

_OUT = Path("written", "out")


@dataclass(frozen=True)
class Program:
    command: ProgramCommand
    folder: Path
    """Where it runs."""

    @classmethod
    def of(cls, given: Any, of_audit_file: Path | None, source: bytes) -> "Program":
        """`of_audit_file` and `source` are the folder and text of the file that defines it."""
        command = ProgramCommand.of(given)
        folder = folder_to_run_in(command.words, of_audit_file)
        command = replace(command, words=tuple(as_seen_here(w, folder) for w in command.words))
        text = at_home(command.text)
        text = without_paths(text) if of_audit_file is None else shown_command(text, source)
        command, folder = replace(command, text=text), moved(folder)
        note_named_files(list(command.words), folder)
        return cls(command, folder)

    @property
    def predicts(self) -> bool:
        return "probes" in self.command.placeholders


def settable(program: Program) -> set[str]:
    return set(program.command.placeholders) - set(OURS)


def learner(program: Program, job: Job, taken: Collection[str]) -> Learner:
    settings = _settings(program.command, job)
    values = {k: as_seen_here(_as_word(value), program.folder) for k, value in settings.items()}
    words = program.command.filled(values)
    _require_program(words[0], program.folder)
    if values:
        note_named_files(words, program.folder)
    settings.pop("n", None)
    text = f"`{program.command.text}`"
    runner = _Runner(program, values, reads_numbers=bool(job.tolerance) or program.predicts)
    return Learner(
        fit=runner.fit,
        signs=lambda: runner.signs,
        call=job.as_called(f"{text} ", settings) if settings else text,
        reads_seed="seed" in program.command.placeholders,
        takes_probes=program.predicts,
        view=(lambda output, _: with_numbers(output)) if job.tolerance else None,
    )


def _settings(command: ProgramCommand, job: Job) -> dict[str, Any]:
    known = {"n": job.n, **({} if job.rho is None else {"rho": job.rho}), **job.parameters}
    wanted = [name for name in command.placeholders if name not in OURS]
    for name in wanted:
        if name not in known:
            close = difflib.get_close_matches(name.lower(), OURS, n=1)
            hint = f"Did you mean {{{close[0]}}}? Otherwise give" if close else "Give"
            raise RepauditError(
                f"The command has the unknown placeholder {{{name}}}. {hint} it a value with "
                f"--set {name}=VALUE, or double the braces to keep them. The built-in ones are "
                "{data}, {probes}, {seed}, {out} and {n}."
            )
    return {name: known[name] for name in wanted}


def _as_word(value: Any) -> str:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple):
        return ",".join(map(_as_word, value))
    return json.dumps(value, default=str) if isinstance(value, dict) else str(value)


def _require_program(name: str, folder: Path) -> None:
    if shutil.which(folder / name if os.path.dirname(name) else name):
        return
    advice = "Install it, or give its full path."
    if os.path.isfile(folder / name):
        advice = f"Put its interpreter first, or make it executable and write ./{Path(name).name}."
    elif "=" in name:
        advice = f"No shell runs the command, so set a variable with `env {name} ...`."
    raise RepauditError(f"There is no program `{name}` to run. {advice}")


class _Runner:
    def __init__(self, program: Program, values: dict[str, str], reads_numbers: bool) -> None:
        self._program, self._values, self._reads_numbers = program, values, reads_numbers
        self.signs = 0
        self._uses = set(program.command.placeholders)
        self._out_is_folder = any("{out}/" in word for word in program.command.words)

    def fit(self, given: Any, r: Stream) -> Any:
        data, probes = given if self._program.predicts else (given, None)
        r.seed_globals()
        watch.run.starts_processes = True
        with unwatched(), run_folders.for_a_run() as folder:
            files = {name: folder / f"{name}.csv" for name in ("data", "probes")}
            files["out"] = folder / _OUT
            (files["out"] if self._out_is_folder else files["out"].parent).mkdir(parents=True)
            write_csv(data, files["data"])
            if probes is not None:
                probes = features_and_target(probes)[0]
                write_csv(probes, files["probes"])
            values = {name: str(path) for name, path in files.items()} | {"seed": str(r.integer())}
            words = self._program.command.filled(self._values | values)
            self._run(words, folder, os.devnull if "data" in self._uses else files["data"])
            written = self._written(words[0], folder, files["out"])
            self.signs = Sign.COMMAS * (self._reads_numbers and may_have_decimal_commas(written))
            result = read_path(written, folder)
            if probes is not None:
                result = _for_each(probes, result, words[0], folder)
                self.signs |= Sign.STRAY_WORD * result.has_words_among_decimals()
            return result

    def _run(self, words: list[str], folder: Path, stdin: str | Path) -> None:
        (temporary := folder / "tmp").mkdir()
        environment = os.environ | threads.for_every_pool(threads.allowed())
        environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary))
        environment |= {"PWD": str(self._program.folder), "PYTHONDONTWRITEBYTECODE": "1"}
        if hash_seed := environment.pop(run_folders.USERS_HASH_SEED, None):
            environment["PYTHONHASHSEED"] = hash_seed
        # A worker is killed with its whole process group. Outside one, the run needs its own.
        alone = os.name == "posix" and not heartbeat.is_attached()
        with contextlib.ExitStack() as stack:
            try:
                process = subprocess.Popen(
                    words,
                    cwd=self._program.folder,
                    env=environment,
                    stdin=stack.enter_context(open(stdin, "rb")),
                    stdout=stack.enter_context(open(folder / run_folders.STDOUT, "wb")),
                    stderr=stack.enter_context(open(folder / run_folders.STDERR, "wb")),
                    start_new_session=alone,
                )
            except OSError as error:
                raise _failure(words[0], f"could not start: {error.strerror}.", folder) from None
            if alone:
                stack.callback(_end_group, process)
            if code := process.wait():
                what = f"failed ({how_it_ended(code)}). Dropping that run would bias rho."
                names_a_folder = f"{folder / _OUT}/" in run_folders.last_words(folder)
                if names_a_folder and not self._out_is_folder:
                    what += " If it needs a folder that exists already, write `{out}/`."
                raise _failure(words[0], what, folder)

    def _written(self, name: str, folder: Path, out: Path) -> Path:
        if "out" not in self._uses:
            if not (folder / run_folders.STDOUT).read_bytes().strip():
                what = "printed nothing. Print the result, or add {out} and write it there."
                raise _failure(name, what, folder, "no-output")
            return folder / run_folders.STDOUT
        # A program may add a suffix to the name, as numpy.save does.
        if not any(each.is_file() and each.stat().st_size for each in out.parent.rglob("*")):
            what = "wrote nothing to {out}. If it prints its result, leave {out} out."
            raise _failure(name, what, folder, "no-output")
        first, *others = out.parent.iterdir()
        return out.parent if others else first


def _for_each(probes: Any, result: Any, name: str, folder: Path) -> Any:
    rows = len(next(iter(probes.values())) if isinstance(probes, dict) else probes)
    if (predicted := as_predictions(result, rows)) is None:
        each = f"each of the {rows:,} rows of {{probes}}"
        raise _failure(name, f"must write one prediction for {each}, and no more.", folder)
    return predicted


def _failure(program: str, what: str, folder: Path, name: str = "run-error") -> RunFailure:
    # Asked now, since there may be room again once the run's folder has gone.
    trace = f"{at_home(run_folders.last_words(folder))}\n{lack_of_room()}".strip()
    return RunFailure(name, f"`{Path(program).name}` {what}", trace=trace)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
