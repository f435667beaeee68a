"""Telling the assertions which test is running, and keeping what they find."""

import hashlib
import itertools
import json
import logging
import os
import re
import sys
from collections.abc import Generator
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import pytest

from repaudit.errors import RepauditError
from repaudit.pytest_plugin.summary import PROPERTY, Summary, table_rows
from repaudit.report import shell
from repaudit.testing.running import Asserted, RunningTest, current_test, running


def pytest_configure(config: pytest.Config) -> None:
    """Choose the run's seed. An xdist worker takes that of its controller."""
    seed = config.getoption("repaudit_seed")
    if hasattr(config, "workerinput"):
        seed = config.workerinput.get("repaudit_seed", seed)
    elif seed == "random":
        seed = str(int.from_bytes(os.urandom(4)))
    config.pluginmanager.register(Recorder(config, seed), "repaudit-recorder")
    config.pluginmanager.register(Summary(seed), "repaudit-summary")


class Recorder:
    """The hooks of the process that runs the tests."""

    def __init__(self, config: pytest.Config, seed: str) -> None:
        self._config, self._seed, self._folder = config, seed, _folder(config)
        self._test_id = ""
        self._unreported: dict[str, list[Asserted]] = {}
        self._rows: dict[str, int] = {}
        log, handler = logging.getLogger("repaudit.progress"), _Uncaptured(config)
        log.addHandler(handler)
        config.add_cleanup(lambda: log.removeHandler(handler))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._test_id, self._rows = _id_of(item), {}
        with self._running(self._test_id):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: Any, request: pytest.FixtureRequest
    ) -> Generator[None, object, object]:
        if fixturedef.scope == "function":
            return (yield)
        # A shared fixture must not take its seed from whichever test happens to come first.
        case = f"[{getattr(request, 'param_index', 0)}]" if hasattr(request, "param") else ""
        with self._running(f"{_id_of(request.node)}::{fixturedef.argname}{case}"):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Rows travel as text on the report, which reaches xdist's controller and JUnit's file."""
        for name, entries in self._unreported.items():
            for row in table_rows(entries):
                self._rows[name] = self._rows.get(name, 0) + 1
                fields = {"test": name, "number": self._rows[name], **row._asdict()}
                item.user_properties.append((PROPERTY, json.dumps(fields)))
        self._unreported.clear()
        report = yield
        if report.failed and call.excinfo and current_test().is_published:
            _withhold_our_error(report, call.excinfo.value)
        return report

    @contextmanager
    def _running(self, nodeid: str) -> Generator[None, None, None]:
        name, saved, folder = _as_typed(nodeid, self._config), 0, self._folder
        unfinished: list[Path] = []  # The file of the audit under way, once it has one.

        def checkpoint(record: Any) -> None:
            assert folder is not None
            unfinished[:] = unfinished or [_cleared_path(folder, name, saved + 1)]
            record.save(unfinished[0], force=True)

        def keep(entry: Asserted) -> None:
            nonlocal saved
            self._unreported.setdefault(name, []).append(entry._replace(record=None))
            if folder is not None and (record := entry.record) is not None:
                # Which pairs were done ahead of a failed one depends on the number of workers.
                checkpoint(record if record.finished else record._with(progress=None))
                saved += 1
            elif folder is not None and unfinished:
                unfinished[0].unlink(missing_ok=True)  # It is of an example that keeps no record.
            unfinished.clear()

        has_junit_file = bool(self._config.getoption("xmlpath", None))
        test = RunningTest(nodeid, self._seed, self._command, keep, has_junit_file)
        with running(test._replace(checkpoint=checkpoint if folder else None)):
            yield

    def _command(self) -> str:
        config = self._config
        words = ["pytest", _as_typed(self._test_id, config)]
        if config.getoption("inifilename"):
            words += ["-c", config.getoption("inifilename")]
        for setting in config.getoption("override_ini") or []:
            if setting.startswith(("repaudit_", "python")):
                words += ["-o", setting]
        return shell.join([*words, f"--repaudit-seed={self._seed}"])


def _withhold_our_error(report: pytest.TestReport, error: BaseException) -> None:
    """An error of ours may quote a cell. So it moves to a section, which JUnit's file omits."""
    errors = [error]
    for each in errors:  # A report shows every error of a chain or a group.
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        linked = (each.__cause__, each.__context__, *members)
        errors += [other for other in linked if other is not None and other not in errors]
    if any(isinstance(each, RepauditError) for each in errors):
        report.sections.append(("The error", report.longreprtext))
        report.longrepr = "repaudit gave an error. It may quote data, so only the terminal has it."


class _Uncaptured(logging.Handler):
    """Says how long a test will take while it runs, which pytest's capture would hold back."""

    def __init__(self, config: pytest.Config) -> None:
        super().__init__()
        self._config = config

    def emit(self, record: logging.LogRecord) -> None:
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        test = _as_typed(current_test().name, self._config)
        with (
            redirect_stdout(sys.stdout),  # Resuming the capture would undo a test's own redirect.
            redirect_stderr(sys.stderr),
            capture.global_and_fixture_disabled() if capture else nullcontext(),
        ):
            print(f"\n{test}: {record.getMessage()}", file=sys.stderr, flush=True)


def _id_of(node: pytest.Item | pytest.Collector) -> str:
    """An id with the full path, since pytest's own changes with its root directory."""
    if isinstance(node, pytest.Session | pytest.Directory):
        return ""
    within = str(node.nodeid).partition("::")[2]
    # With `--dist loadgroup`, xdist adds @GROUP.
    before, name, after = within.rpartition(node.name)
    within = before + name if name and after.startswith("@") else within
    return f"{node.path.as_posix()}::{within}".removesuffix("::")


def _as_typed(nodeid: str, config: pytest.Config) -> str:
    path, colons, within = nodeid.partition("::")
    with suppress(ValueError):  # There is no path, or it is on another drive.
        path = Path(os.path.relpath(path, config.invocation_params.dir)).as_posix()
    return (path + colons + within).removeprefix("::")


def _folder(config: pytest.Config) -> Path | None:
    given: str | None = config.getoption("repaudit_dir")
    if given is None:
        return None
    folder = config.invocation_params.dir / os.path.expanduser(given)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise pytest.UsageError(
            f"--repaudit-dir: cannot make the folder {given}: {error.strerror}. Name another."
        ) from None
    return folder


def record_name(test: str, number: int) -> str:
    """A plain file name. The hash keeps apart tests whose names clean up alike."""
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", test.replace(".py::", "::", 1))[-100:].strip("-")
    digest = hashlib.sha256(test.encode(errors="backslashreplace")).hexdigest()[:12]
    return f"{readable or 'test'}-{digest}-{number}.json"


def _cleared_path(folder: Path, test: str, number: int) -> Path:
    """Where a record goes. A test's first one removes the rest that an earlier run left."""
    from repaudit.record.replacing import require_own_record  # Other tests need no numpy.

    paths = (folder / record_name(test, later) for later in itertools.count(2))
    stale = list(itertools.takewhile(Path.is_file, paths)) if number == 1 else []
    path = folder / record_name(test, number)
    for each in (path, *stale):
        require_own_record(each, None, force=False)
    for each in stale:
        each.unlink(missing_ok=True)
    return path
