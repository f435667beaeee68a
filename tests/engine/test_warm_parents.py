"""Interpreters that are forked from a process which has made their imports."""

import os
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


@pytest.mark.slow
def test_a_command_uses_the_two_parents_that_it_starts_early(write):
    program = f"""
import atexit, sys
started = []
sys.addaudithook(lambda event, given: event == "subprocess.Popen" and started.append(given[1]))
atexit.register(lambda: print(sum("--warm" in words for words in started)))
from repaudit.cli import main
main(["check", {write(ROUNDED_MEAN)!r}, "--rho", "0.5"])
"""
    plain = {name: value for name, value in os.environ.items() if not name.startswith("KMP_")}
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, env=plain)
    assert printed.split()[-1] == "2"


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


def test_each_name_of_one_import_counts(folder):
    assert imports_of("import os, scipy.stats as st, mine, pandas", folder) == (
        "import scipy.stats",
    )


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")
def test_a_library_that_starts_a_thread_is_imported_in_each_worker(write, tmp_path, monkeypatch):
    starts = "from threading import *; (pool := Thread(target=Event().wait, daemon=True)).start()"
    write(starts, tmp_path / "site-packages/networkx.py")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))
    path = write("import networkx\nassert networkx.pool.is_alive()\n" + ROUNDED_MEAN)
    assert imports_of("import networkx", tmp_path) == ("import networkx",)
    assert repaudit.check(path, pairs=2, replay=False).pairs == 2


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only there are runs made in forks")
def test_polars_can_be_forked_until_a_query_starts_its_pool():
    pytest.importorskip("polars")
    program = """
import polars as pl
from repaudit.engine.process.forking import fork_is_safe, forked
query = lambda: pl.DataFrame({"x": [1, 3]}).select(pl.col("x").mean()).item()
print(fork_is_safe(), forked(query), query(), fork_is_safe())
"""
    said = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60)
    assert said.split() == ["True", "2.0", "2.0", "False"]
