"""The plugin in real pytest processes. Each run is costly, so it is made once and asked a lot."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

import repaudit
from repaudit.pytest_plugin.recorder import Recorder, record_name
from repaudit.pytest_plugin.summary import table_rows
from repaudit.record.parts import Finding
from repaudit.record.progress import Progress
from repaudit.testing.messages import row_of
from repaudit.testing.running import Asserted, current_test

ROUNDING = """
n = 101
rho = 0.5

def sample(n, rng):
    return rng.random(n)

def algorithm(data, rng, width=1e9):
    offset = rng.uniform(0, width)
    return offset + width * round((data.mean() - offset) / width)
"""

TESTS = """
import os
import random

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from repaudit.engine.workers import calls as workers
from repaudit.testing import assert_not_refuted, assert_probability_at_most, assert_replicable

def generators():
    return random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]

def test_certified(monkeypatch):
    pools, start = [], workers.Workers.__init__

    def watched(self, source, **options):
        pools.append(options["jobs"])
        start(self, source, **options)

    monkeypatch.setattr(workers.Workers, "__init__", watched)
    before = generators()
    assert_replicable(algorithm, sample, n=n, rho=rho)
    assert generators() == before
    assert pools == [1 if "PYTEST_XDIST_WORKER" in os.environ else None]

@pytest.mark.xdist_group("one")
@pytest.mark.parametrize("name", ["../../a b"])
def test_refuted(name):
    assert_not_refuted(lambda data: data.mean(), sample, n=n, rho=0.1)

@settings(max_examples=3, derandomize=True, database=None)
@given(st.floats(1e9, 2e9))
def test_given(width):
    assert_not_refuted(algorithm, sample, n=n, rho=rho, parameters={"width": width})

@pytest.fixture(scope="module")
def shared():
    return assert_probability_at_most(lambda rng: rng.random() < 0.01, 0.05)

@pytest.mark.parametrize("bound", [0.1, 0.2])
def test_events(bound, shared):
    assert_probability_at_most(lambda rng: rng.random() < bound / 2, bound)
    assert_probability_at_most(lambda rng: np.random.random() < bound / 3, bound)

def test_unrelated():
    assert n == 101
"""

BYSTANDER = """
import sys

def test_nothing_heavy_is_loaded(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("repaudit")
    assert not {"numpy", "scipy", "msgspec", "repaudit.engine"} & sys.modules.keys()
"""


def run(folder, *arguments):
    environment = {name: value for name, value in os.environ.items() if "PYTEST_" not in name}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        "-p",
        "no:hypothesispytest",
    ]
    command += arguments
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return SimpleNamespace(code=done.returncode, text=done.stdout + done.stderr)


def table(outcome):
    return re.search(r"=+ repaudit =+\n(.*?--repaudit-seed=\S+)\n", outcome.text, re.S)[1]


def records(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def message(outcome):
    return [text for text in outcome.text.splitlines() if text.startswith("E  ")]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("a project")
    files = {
        "pytest.ini": "[pytest]\nrepaudit_files = audits/*.py !draft_*.py\n"
        "filterwarnings = error\naddopts = --strict-markers\nmarkers = xdist_group\n",
        "tests/test_mine.py": ROUNDING + TESTS,
        "audits/good.py": ROUNDING + "import sys\nassert '_pytest' not in sys.modules\n",
        "audits/draft_bad.py": "raise SystemExit\n",
        "audits/deeper/other.py": "raise SystemExit\n",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.fixture(scope="module")
def runs(project):
    """Shuffled over two workers with a random seed; then in order, with it and no xdist."""
    spread = run(
        project,
        *("-n", "2", "--dist", "loadgroup", "-p", "randomly", "--junitxml=spread.xml"),
        *("--repaudit-seed=random", "--repaudit-dir=spread/records"),
    )
    seed = re.search(r"^repaudit: (--repaudit-seed=\d+)$", spread.text, re.M)[1]
    stale = project / "serial" / record_name("tests/test_mine.py::test_certified", 2)
    stale.parent.mkdir()
    stale.write_bytes(min((project / "spread/records").iterdir()).read_bytes())
    serial = run(
        project,
        *("-p", "no:xdist", "-p", "no:randomly", "-m", "repaudit", seed, "--repaudit-dir=serial"),
    )
    return SimpleNamespace(spread=spread, serial=serial, seed=seed)


# With any seed, these fail less than once in a million: the true claims are far from their bounds.
@pytest.mark.slow
def test_workers_and_order_change_nothing(project, runs):
    assert "1 failed, 6 passed in" in runs.spread.text, runs.spread.text
    assert "1 failed, 5 passed, 1 deselected in" in runs.serial.text, runs.serial.text
    assert table(runs.spread) == table(runs.serial)
    # With a JUnit file, which may be published, the message quotes no output.
    unquoted = [re.sub(r"(differs at output): .*", r"\1.", line) for line in message(runs.serial)]
    assert message(runs.spread) == unquoted != message(runs.serial)
    assert records(project / "spread/records") == records(project / "serial")

    assert table(runs.serial).endswith(f"2 certified, 6 not-refuted, 1 refuted, with {runs.seed}")
    row = r"not-refuted +rho <= 0.5 +3 examples +a rate of 0\.\d+ or more .*test_given"
    assert re.search(row, runs.serial.text)
    found = [repaudit.load(path) for path in (project / "serial").iterdir()]
    verdicts = sorted(record.verdict for record in found)
    assert verdicts == ["certified"] * 2 + ["not-refuted"] * 3 + ["refuted"]
    assert [repaudit.verify(record).problems for record in found] == [[]] * len(found)
    assert len({record.seed for record in found}) == 4

    properties = ElementTree.parse(project / "spread.xml").iter("property")
    rows = [json.loads(each.get("value")) for each in properties if each.get("name") == "repaudit"]
    assert len({(row["test"], row["number"]) for row in rows}) == 9

    report = "\n".join(message(runs.serial))
    for part in ("REFUTED  rho <= 0.1", "interval [", "ignores-randomness", "first differs"):
        assert part in report
    assert not re.search(r"repaudit[/\\]\w+[/\\]\w+\.py", runs.serial.text)

    hint = shlex.split(message(runs.serial)[-1].removeprefix("E"))
    assert hint[0] == "pytest"
    again = run(project, *hint[1:], "--rootdir=tests", "--import-mode=importlib", "-p", "no:xdist")
    assert message(again) == message(runs.serial)


@pytest.mark.slow
def test_audit_files_named_on_the_command_line_fail_with_their_report(tmp_path):
    (tmp_path / "audit_coarse.py").write_text(ROUNDING.replace("1e9", "1e-9"))
    (tmp_path / "audit_empty.py").write_text("raise SystemExit\n")
    outcome = run(tmp_path, "-o", "repaudit_files=audit_*.py", "audit_coarse.py", "audit_empty.py")
    assert "2 failed in" in outcome.text, outcome.text
    assert "repaudit check audit_coarse.py -n 101 --rho 0.5 --seed 0 --debug-pair" in outcome.text
    assert "pytest audit_coarse.py::audit -o 'repaudit_files=audit_*.py' --repaudit" in outcome.text
    assert "audit_empty.py failed while it was being loaded" in outcome.text


def test_an_inconclusive_record_keeps_what_a_resume_needs(tmp_path, pytestconfig):
    recorder = Recorder(pytestconfig, "0")
    recorder._folder = tmp_path
    stored = repaudit.load(Path(__file__).parents[1] / "releases" / "7a5f1d5" / "inconclusive.json")
    with recorder._running("t.py::t"):
        for finished in (True, False):
            result = stored._with(finished=finished, progress=Progress())
            current_test().keep(Asserted(row_of(result), ["failed"], result))
    kept = [repaudit.load(path).progress for path in sorted(tmp_path.iterdir())]
    assert kept == [Progress(), None]


def test_the_folder_gets_no_cell_and_loses_no_file_but_a_record(tmp_path, pytestconfig):
    recorder = Recorder(pytestconfig, "0")
    recorder._folder = tmp_path
    error = Finding("run-error", "error", "`fit.R` failed.\nNo such patient: Ada")
    result = repaudit.Result(verdict="invalid", findings=[error])

    def keep():
        with recorder._running("t.py::t"):
            current_test().keep(Asserted(row_of(result), ["failed"], result))

    keep()
    keep()
    (path,) = tmp_path.iterdir()
    assert "fit.R" in path.read_text() and "Ada" not in path.read_text() + repr(row_of(result))
    path.write_text("mine")
    with pytest.raises(repaudit.RepauditError, match="would overwrite"):
        keep()
    assert path.read_text() == "mine"


def test_an_unrelated_run_pays_nothing_and_hears_nothing(tmp_path):
    (tmp_path / "test_bystander.py").write_text(BYSTANDER)
    (tmp_path / "audit_mine.py").write_text(ROUNDING)
    outcome = run(tmp_path, "-q", "-n", "0", "-p", "no:randomly")  # It imports numpy itself.
    assert outcome.code == 0 and "1 passed in" in outcome.text, outcome.text
    assert "repaudit" not in outcome.text


@pytest.mark.slow
def test_under_an_old_pytest_other_tests_run_and_ours_name_the_version(tmp_path):
    """`.ci/run` does the same with real old releases."""
    (tmp_path / "conftest.py").write_text("import pytest\npytest.__version__ = '7.4.4'")
    shutil.copy(
        Path(__file__).parents[1] / "machines" / "under_old_pytest.py", tmp_path / "test_a.py"
    )
    outcome = run(tmp_path, "-q", "-p", "no:randomly", "-o", "repaudit_files=*.py")
    assert "2 failed, 1 passed" in outcome.text and "needs pytest 8" in outcome.text, outcome.text


def test_a_folder_that_cannot_be_made_stops_the_run_at_once(tmp_path):
    (tmp_path / "taken").write_text("")
    outcome = run(tmp_path, "-p", "no:randomly", "--repaudit-dir=taken")
    assert outcome.code == pytest.ExitCode.USAGE_ERROR
    assert "cannot make the folder taken" in outcome.text


def test_a_row_keeps_the_comparison_when_examples_differ():
    def merged(*claims):
        results = [
            repaudit.Result(verdict="certified", rho=rho, tolerance=tolerance, exact=not tolerance)
            for rho, tolerance in claims
        ]
        [row] = table_rows([Asserted(row_of(result), [], site="here") for result in results])
        return row.claim, row.comparison

    assert merged((0.1, 0.5), (0.2, 0.5)) == ("varies", "same values within 0.5")
    assert merged((0.1, 0.5), (0.1, 0)) == ("rho <= 0.1", "not always exact")


def test_record_names_are_plain_and_distinct():
    cases = ["a/b", "a-b", "A-b", "../..", "", "\0", "\udc80", "é" * 999, "x" * 999, "x" * 998]
    names = [record_name(f"t.py::t[{case}]", number) for case in cases for number in (1, 2)]
    assert len({name.lower() for name in names}) == len(names)
    assert all(re.fullmatch(r"\w[\w-]{1,150}\.json", name, re.ASCII) for name in names)
