import subprocess
import sys
from importlib import import_module

import pytest

from repaudit.record.kinds import struct_tagged
from repaudit.table import STUDIES, study_tagged

COMMANDS = [tag for tag in STUDIES if ":" not in tag]


def modules_after(*arguments):
    code = "import sys; from repaudit.cli import run; run(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    )
    return set(done.stdout.splitlines()[-1].split())


def test_every_kind_of_record_has_the_command_of_its_name():
    assert [import_module(STUDIES[tag]).command.name for tag in COMMANDS] == COMMANDS


def test_a_record_loads_into_the_struct_of_its_study():
    assert [tag for tag in STUDIES if struct_tagged(tag) is not study_tagged(tag).record] == []


@pytest.mark.slow
def test_check_loads_no_other_command_and_no_heavy_library(tmp_path):
    file = tmp_path / "audit.py"
    file.write_text(
        "n = 5\n"
        "def sample(n, rng): return rng.random(n)\n"
        "def algorithm(data, rng): return data.mean() > 0.5\n"
    )
    loaded = modules_after("check", str(file), "--pairs", "5", "--jobs", "1")
    assert [kind for kind in COMMANDS if f"repaudit.commands.{kind}" in loaded] == ["check"]
    assert not loaded & {"hypothesis", "jinja2", "matplotlib", "pandas"}


def test_help_loads_no_heavy_library():
    assert not modules_after("--help") & {"hypothesis", "jinja2", "matplotlib", "pandas"}
