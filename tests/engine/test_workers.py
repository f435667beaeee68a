"""Where and in what order runs happen must change nothing."""

import importlib
import random
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

import repaudit
from repaudit.record.result import to_json
from tests.engine.support import ROUNDED_MEAN, bernoulli, named, rounded_mean, wait_until

SLOWER_WHEN_THEY_DIFFER = """
import time
import numpy as np

rho = 0.1

def sample(n):
    return np.random.random(n)

def algorithm(data):
    rare = data[0] < 0.04
    time.sleep(0.01 * rare)
    return rare, np.random.random()

def loss(result):
    return result[1]
"""


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.slow
def test_the_record_is_the_same_for_any_workers(write):
    path = write(SLOWER_WHEN_THEY_DIFFER)
    options = {"max_pairs": 900, "seed": "any text"}
    expected = to_json(repaudit.check(path, jobs=1, **options))
    assert to_json(repaudit.check(path, jobs=3, **options)) == expected
    for executor in (ThreadPoolExecutor(2), ProcessPoolExecutor(2)):
        with executor:
            assert to_json(repaudit.check(path, executor=executor, **options)) == expected


@pytest.mark.parametrize("width", [0.5, 0.05])
@pytest.mark.slow
def test_runs_counts_every_call_of_a_lone_worker(write, width):
    count = f'open({str(Path("calls").absolute())!r}, "a").write("x")'
    counted = ROUNDED_MEAN.replace("    offset =", f"    {count}\n    offset =")
    result = repaudit.check(write(counted), jobs=1, parameters={"width": width})
    assert result.runs == len(Path("calls").read_text())


def test_a_crash_inside_a_batch_names_its_pair_and_loses_no_earlier_one(write):
    path = write("""
        import os

        def sample(n, rng):
            return rng.random(n)

        def algorithm(data, rng):
            return os._exit(3) if rng.random() < 0.002 else data[0] < 0.3
    """)
    one, two = (repaudit.check(path, pairs=10**5, jobs=jobs) for jobs in (1, 2))
    assert (
        one.findings[0].message == f"A run of pair {one.pairs:,} ended its process (exit code 3)."
    )
    assert (two.findings, two.evidence) == (one.findings, one.evidence)


@pytest.mark.slow
def test_slow_runs_each_get_a_process_of_their_own(write):
    path = write("""
        import time

        FIRST = []

        def sample(n, rng):
            return rng.random(n)

        def algorithm(data):
            import late

            time.sleep(0.26)
            FIRST.append(data[0])
            return FIRST[0]
    """)
    write("", "late.py")
    result = repaudit.check(path, rho=0.1, jobs=2)
    assert "late.py" in result.provenance.files
    assert (result.verdict, result.estimate) == ("refuted", 1)
    assert result.guards.isolation == "every-run"
    assert named(result, "error") == {"carried-state"}


def test_where_a_fork_is_unsafe_the_replay_uses_fresh_interpreters(write):
    path = write("""
        import os, threading

        threading.Thread(target=threading.Event().wait, daemon=True).start()
        os.register_at_fork(before=lambda: os._exit(9))

        def sample(n, rng):
            return rng.random(n)

        def algorithm(data, rng):
            return rng.random()
    """)
    result = repaudit.check(path, pairs=3)
    assert (result.verdict, result.guards.replay, result.guards.replayed) == (
        "estimated",
        "passed",
        3,
    )


@pytest.mark.slow
def test_closures_are_sent_before_they_can_fill_a_cache():
    cache = {}
    result = repaudit.check(lambda data: cache.setdefault(0, data.mean()), bernoulli, rho=0.1)
    assert (result.verdict, named(result, "error"), cache) == ("invalid", {"carried-state"}, {})


def test_an_audit_leaves_no_cache_filled_for_the_next():
    cache = {}

    def algorithm(data, seed):
        return cache.setdefault(seed, seed)

    assert repaudit.check(algorithm, bernoulli, rho=0.5).verdict == "certified"
    assert cache == {}


def test_a_callable_that_cannot_be_sent_is_certified_only_with_no_replay():
    lock = threading.Lock()

    def algorithm(data, rng):
        with lock:
            return rng.random()

    states = random.getstate(), np.random.get_state()[1].tolist()
    result = repaudit.check(algorithm, bernoulli, rho=0.1)
    assert (result.verdict, named(result)) == ("inconclusive", {"not-replayed"})
    assert repaudit.check(algorithm, bernoulli, pairs=5).verdict == "inconclusive"
    result = repaudit.check(algorithm, bernoulli, rho=0.1, replay=False)
    assert result.verdict == "certified"
    assert (result.guards.replay, result.guards.isolation) == ("skipped", "in-place")
    assert states == (random.getstate(), np.random.get_state()[1].tolist())


@pytest.mark.slow
def test_a_module_patched_by_the_caller_is_not_certified_in_its_fresh_form(write, monkeypatch):
    write(
        "SCALE = 0\ndef algorithm(data, rng): return rng.random() + SCALE * data.mean()", "lib.py"
    )
    monkeypatch.syspath_prepend(".")
    library = importlib.import_module("lib")
    del sys.modules["lib"]
    monkeypatch.setitem(sys.modules, "lib", library)
    assert repaudit.check(library.algorithm, bernoulli, rho=0.1).verdict == "certified"
    library.SCALE = 1
    assert repaudit.check(library.algorithm, bernoulli, rho=0.1).verdict == "invalid"


def test_debug_runs_the_very_pair_that_differed():
    options = {"rho": 0.1, "parameters": {"width": 0.02}, "seed": 3}
    result = repaudit.check(rounded_mean, bernoulli, replay=False, **options)
    first, second = repaudit.debug(rounded_mean, bernoulli, pair=result.witness.pair, **options)
    assert f"{float(first)!r} against {float(second)!r}" in str(result)
    assert not result


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.slow
def test_no_process_or_folder_outlives_the_command(write, start, folder, number):
    path = write(f"""
        import re, subprocess, sys

        def sample(n, rng):
            return rng.random(n)

        def algorithm(data):
            subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            open({str(folder / "running")!r}, "w").close()
            re.match("(a+)+$", "a" * 99 + "b")  # Stuck in C.
    """)
    (folder / "scratch").mkdir()
    command = start("check", path, "--jobs", 2, TMPDIR=str(folder / "scratch"))
    wait_until(Path("running").exists)
    descendants = psutil.Process(command.pid).children(recursive=True)
    assert len(descendants) >= 3
    command.send_signal(number)
    command.wait()

    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_until(lambda: all(map(is_gone, descendants)), 30)
    assert wait_until(lambda: not list((folder / "scratch").iterdir()), 30)


@pytest.mark.slow
def test_workers_run_the_copy_of_the_package_that_started_them(write, folder):
    shutil.copytree(Path(repaudit.__file__).parent, folder / "copy" / "repaudit")
    check = "import repaudit\nassert 'copy' in repaudit.__file__.split(__import__('os').sep)\n"
    path = folder / write(check + ROUNDED_MEAN)
    words = [sys.executable, "-m", "repaudit", "check", path, "--pairs", "2", "--no-replay"]
    assert subprocess.run(words, cwd=folder / "copy").returncode in (0, 3)
