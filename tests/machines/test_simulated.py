"""What differs on other systems, as far as it can be shown on this one."""

import copy
import os
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np

from repaudit.engine.process import file_changes, installed
from repaudit.engine.streams import SHARED, Streams
from repaudit.engine.workers import pool
from repaudit.report import shell
from tests.engine.support import wait_until


def test_the_dlls_of_the_python_behind_a_venv_are_not_the_user_s(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "base_exec_prefix", str(tmp_path))
    monkeypatch.setattr(installed, "_library_roots", installed._library_roots.__wrapped__)
    assert installed.is_installed(str(tmp_path / "DLLs" / "_ssl.pyd"))
    assert not installed.is_installed(str(tmp_path / "my_algo.py"))


def test_a_package_s_metadata_is_not_the_user_s_wherever_it_lies(tmp_path):
    assert installed.is_installed(str(tmp_path / "any-1.0.dist-info" / "entry_points.txt"))


def test_on_windows_a_file_changes_after_its_creation(monkeypatch):
    status = SimpleNamespace(st_mode=0o100644, st_ctime=1.0, st_mtime=2.0)
    monkeypatch.setattr(file_changes, "_stat", lambda path: status)
    monkeypatch.setattr(file_changes, "os", SimpleNamespace(name="nt", path=os.path))
    assert file_changes.changed_at("model.txt") == 2.0


def test_commands_are_quoted_for_windows(monkeypatch):
    monkeypatch.setattr(shell, "ON_WINDOWS", True)
    assert shell.join(["a\\b.py", "my file.py", "p=(1,2)"]) == 'a\\b.py "my file.py" "p=(1,2)"'


def test_the_seed_sequence_has_what_numpy_s_has():
    ours = copy.deepcopy(Streams(0)(SHARED).generator()).bit_generator.seed_seq
    assert all(hasattr(ours, name) for name in dir(np.random.SeedSequence(0)) if name[0] != "_")
    assert ours.spawn(2)[1].spawn_key == (1,)
    assert (ours.spawn_key, ours.state["n_children_spawned"]) == ((), 2)


def test_interpreters_expire_even_if_their_thread_starts_first(monkeypatch):
    start = threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: (start(thread), time.sleep(0.05)))
    monkeypatch.setattr(pool, "_IDLE_SECONDS", 0.0)
    request = pool.Message(pool.InterpreterKind(), b"", None, another=False, expires=True)
    borrowed, interpreter = pool._borrow("left on a cluster", request)
    borrowed.busy -= 1
    wait_until(lambda: not interpreter.alive)
