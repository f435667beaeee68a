"""Interpreters that are forked from a process which has made their imports."""

import subprocess
import sys
from pathlib import Path

import pytest

import repaudit
from repaudit.engine.source import Source
from repaudit.engine.workers.heavy_imports import heavy_imports
from tests.engine.support import ROUNDED_MEAN

RIDGE = "from sklearn.linear_model import Ridge"


def imports_of(text, folder):
    source = Source(path=str(folder / "a.py"), text=text.encode(), search_path=tuple(sys.path))
    return heavy_imports(source, has_table=False)


@pytest.mark.parametrize(
    ("before", "is_early"),
    [
        ('"""A model."""\nimport os\nimport numpy as np', True),
        ("import os\nos.environ['OMP_NUM_THREADS'] = '4'", False),
        ("import my_settings", False),
    ],
)
def test_a_library_is_imported_early_only_if_nothing_could_change_how(before, is_early, folder):
    assert imports_of(f"{before}\n{RIDGE}", folder) == (RIDGE,) * is_early


def test_a_module_of_the_users_is_not_taken_for_the_library(folder, write):
    write("", "sklearn.py")
    assert imports_of(RIDGE, folder) == ()


@pytest.mark.slow
def test_no_process_outlives_a_call(write):
    program = f"""
import psutil, repaudit
assert repaudit.check({write(ROUNDED_MEAN)!r}, rho=0.5).verdict == "certified"
print(psutil.Process().children(recursive=True))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_what_runs_wrote_and_never_flushed_is_not_lost(write):
    path = write("""
        import atexit
        import pandas

        LOG = open("log.txt", "a")
        atexit.register(lambda: open("ended", "w").close())

        def sample(n, rng):
            return rng.random(n)

        def algorithm(data, rng):
            print("a run", file=LOG)
            return data.mean()
    """)
    result = repaudit.check(path, pairs=3, replay=False, jobs=1, keep="kept")
    assert Path("kept/worker-1/log.txt").read_text().count("a run") == result.runs
    assert Path("kept/worker-1/ended").exists()
