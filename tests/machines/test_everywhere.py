"""The short suite that every Python, system and set of versions must pass. See the Makefile."""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

import repaudit
from repaudit.report import shell

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
HEAD = """
import os, time
from pathlib import Path

n, rho = 400, 0.3

def sample(n, rng):
    return rng.integers(0, 2, n)

def rounded(data, rng):
    return int(data.mean() * 2 + rng.random())
"""


def audit_of(*lines):
    return HEAD + "\ndef algorithm(data, rng):\n" + "".join(f"    {line}\n" for line in lines)


HONEST = audit_of("return rounded(data, rng)")


@pytest.fixture
def run(start):
    """The command's exit code and output. It must leave nothing in the temporary folder."""
    temporary = Path(tempfile.mkdtemp())  # Short, since a socket's path has room for 107 bytes.

    def run(*arguments, **environment):
        places = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary))
        process = start(*arguments, **places, **environment)
        said = "".join(process.communicate())
        assert not list(temporary.glob("repaudit-????????")), said
        return process.returncode, said

    yield run
    shutil.rmtree(temporary, ignore_errors=True)


def test_an_audit_is_certified_replayed_and_reported(write, run):
    file = write(audit_of(r"print('\u03c1')", "return rounded(data, rng)"))
    code, said = run("check", file, "--json", "a.json", PYTHONIOENCODING="cp1252")
    assert code == 0 and "CERTIFIED" in said, said
    assert list(repaudit.load("a.json").provenance.files) == [file]
    assert (replayed := run("verify", "a.json", "--replay", file))[0] == 0, replayed
    for ending in ("html", "svg"):
        assert (written := run("report", "a.json", "-o", f"a.{ending}"))[0] == 0, written


def test_a_failed_run_shows_what_it_printed(write, run):
    code, said = run("check", write(audit_of("print('so far')", "raise KeyError('lost')")))
    assert code == 2 and "KeyError" in said and "so far" in said and "\\x00" not in said, said


def test_a_time_out_ends_the_run_and_what_it_started(write, run):
    file = write(
        audit_of(
            "import subprocess, sys",
            "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(200)'])",
            f"Path({os.path.abspath('pid')!r}).write_text(str(child.pid))",
            "child.wait()",
        )
    )
    code, said = run("check", file, "--timeout", 3)
    assert code == 2 and "time limit" in said, said
    assert ends(int(Path("pid").read_text()))


def test_a_killed_command_takes_its_workers_along(write, start):
    hang = audit_of(
        "Path('p').write_text(str(os.getpid()))",
        f"os.rename('p', {os.path.abspath('pid')!r})",
        "time.sleep(200)",
    )
    command = start("check", write(hang))
    while not Path("pid").exists():
        assert command.poll() is None, command.communicate()
        time.sleep(0.1)
    command.kill()
    assert ends(int(Path("pid").read_text()))


PRESS_CTRL_C = """
import os, signal, subprocess, sys, time
from repaudit.engine.workers.process_tree import ProcessTree

heard = []
signal.signal(signal.SIGINT, lambda *_: heard.append(True))
command = [sys.executable, "-uc", "print('ready'); print(input())"]
worker = ProcessTree(command, 2, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True).root
worker.stdout.readline()
os.kill(0, getattr(signal, "CTRL_C_EVENT", signal.SIGINT))  # to all at this terminal
time.sleep(1)
print(heard, worker.communicate("undisturbed")[0])
"""


def test_ctrl_c_reaches_the_command_and_not_its_workers():
    own_terminal = (
        {"creationflags": subprocess.CREATE_NO_WINDOW}
        if sys.platform == "win32"
        else {"start_new_session": True}
    )
    command = [sys.executable, "-P", "-c", PRESS_CTRL_C]
    done = subprocess.run(command, capture_output=True, text=True, input="", **own_terminal)
    assert done.stdout.split() == ["[True]", "undisturbed"], done.stderr


def ends(pid):
    for _ in range(200):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.1)
    return False


def test_the_plugin(write):
    command = [sys.executable, "-m", "pytest", "-q", "-o", f"repaudit_files={write(HONEST)}"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0 and "1 certified" in done.stdout, done.stdout


def test_a_table_is_replayed_as_its_flags_say(write, run):
    rows = [f"{i}.{i % 7:03}:{'***' if i == 5 else i % 3}:Plze\u0148" for i in range(1, 201)]
    Path("t.txt").write_bytes("\r\n".join(rows).encode("cp1250"))
    file = write(
        r"""
        def algorithm(data):
            assert data["2"][0] == "Plze\u0148" and data["0"].min() >= 1000
            return int(data["1"].mean() * 4)
        """
    )
    flags = [
        "--encoding",
        "cp1250",
        "--sep",
        ":",
        "--decimal",
        ",",
        "--na",
        "***",
        "--header",
        "none",
    ]
    code, said = run("check", file, "--data", "t.txt", *flags, "--pairs", 9, "--json", "a.json")
    assert code == 0 and "cp1250" in said, said
    assert json.loads(Path("a.json").read_text())["table"]["na"] == ["***"]
    assert (again := run("verify", "a.json", "--replay", file, "--data", "t.txt"))[0] == 0, again


def test_an_estimator_on_a_workbook(write, run):
    import pandas as pd

    pd.DataFrame({"x": range(60), "y": [0] * 30 + [1] * 30}).to_excel("t.xlsx", index=False)
    file = write("from sklearn.tree import *\nestimator = DecisionTreeClassifier()")
    code, said = run("check", file, "--data", "t.xlsx", "--target", "y", "--pairs", 9)
    assert code == 0 and "ESTIMATED" in said, said


@pytest.mark.parametrize(
    "command",
    [
        ("hunt", "--budget", 100, "--max-pairs", 40),
        ("sweep", "--over", "n=100,200,400", "--pairs", 20),
        ("calibrate", "--pilot", 20),
    ],
    ids=lambda command: command[0],
)
def test_the_other_commands(write, run, command):
    file = write(
        """
        n, rho, family = 400, 0.3, {"p": (0.4, 0.6)}
        def sample(n, rng, p=0.5): return rng.random(n) < p
        def algorithm(data, rng): return [data.mean()]
        """
    )
    code, said = run(command[0], file, *command[1:], "--json", "a.json")
    assert code in (0, 1, 3), said
    assert (verified := run("verify", "a.json"))[0] == 0, verified


@pytest.mark.parametrize("method", sorted({*multiprocessing.get_all_start_methods()} - {"fork"}))
def test_a_pool_without_fork_under_any_file_name(write, run, method):
    source = audit_of(
        "import multiprocessing",
        f"with multiprocessing.get_context({method!r}).Pool(1) as pool:",
        "    return pool.apply(rounded, (data, rng))",
    )
    file = write(source.replace("400, 0.3", "400, None"), "my-algo.py")
    code, said = run("check", file, "--pairs", 2, "--no-replay")
    assert code == 0 and "ESTIMATED" in said, said


# What Windows is like from Python 3.12 on: no fork, and tests for a file that bypass `os.stat`.
LIKE_WINDOWS = """
import os, sys, threading
if "bootstrap" in sys.orig_argv[-4 % len(sys.orig_argv)] and hasattr(os, "fork"):
    threading.Thread(target=threading.Event().wait, daemon=True).start()  # so no run is forked
    del os.fork
    os.path.exists = lambda path, access=os.access: access(path, os.F_OK)
"""


@pytest.mark.parametrize(
    "found", ["os.path.exists(saved)", "list(saved.parent.glob('*.txt'))", "False"]
)
def test_a_checkpoint_is_seen_however_it_is_looked_for(write, run, tmp_path, found):
    write(LIKE_WINDOWS, "../site/sitecustomize.py")
    (tmp_path / "elsewhere").mkdir()
    source = audit_of(
        f"saved = Path({str(tmp_path / 'elsewhere')!r}, 'model.txt')",
        f"if not {found}:",
        "    saved.write_text(str(data.sum()))",
        "return int(saved.read_text()), rng.random()",
    )
    path = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.getenv("PYTHONPATH")]))
    code, said = run("check", write(source), PYTHONPATH=path)
    assert (code, "INVALID" in said) == ((1, False) if found == "False" else (2, True)), said
    assert "guard-failed" not in said and "run-error" not in said, said


def test_a_printed_command_reaches_the_program_as_it_was():
    words = ["my file.py", "p=(1, 2)", 'a="b" & c', "50%PATH%", "C:\\my dir\\", "it's", ";", ""]
    line = shell.join([sys.executable, "-c", "import sys; print(sys.argv[1:])", *words])
    done = subprocess.run(
        line, shell=True, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert done.stdout.strip() == repr(words)
