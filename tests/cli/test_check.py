"""`repaudit check`, as a user sees it."""

import json
import os
import pty
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from repaudit.cli import run
from tests.engine.support import ROUNDED_MEAN


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "verdict", "code"),
    [
        ("-n 1e5 --set width=9", "certified", 0),
        ("--set width=0.001", "refuted", 1),
        ("--set width=0", "invalid", 2),
        ("--max-pairs 2", "inconclusive", 3),
    ],
)
def test_the_verdict_leads_and_sets_the_exit_code(write, capsys, flags, verdict, code):
    assert run(["check", write(ROUNDED_MEAN), *flags.split(), "--json", "out.json"]) == code
    printed = capsys.readouterr().out
    answer, scope, *_ = printed.splitlines()
    assert answer.startswith(f"{verdict.upper()}  rho <= 0.1 ")
    assert scope.startswith("  Scope:  algorithm") and " on sample(p=0.5), n = " in scope
    assert json.loads(Path("out.json").read_text())["verdict"] == verdict


@pytest.mark.slow
def test_with_a_dash_the_record_has_standard_output_to_itself(write, start):
    text = ROUNDED_MEAN.replace("rho = 0.1", "import os; print('noise'); os.write(1, b'more')")
    command = start("check", write(text), "--pairs", "1_0", "--seed", "text", "--json", "-")
    printed, errors = command.communicate()
    record = json.loads(printed)
    assert (record["verdict"], record["pairs"], record["seed"]) == ("estimated", 10, "text")
    assert (command.returncode, errors.split()[0]) == (0, "ESTIMATED")
    assert "\x1b" not in errors


def test_a_refutation_prints_a_line_that_reproduces_its_pair(write, start, capsys):
    path = write(ROUNDED_MEAN.replace("def algorithm", "def other"), "a folder/random.py")
    assert run(["check", f"{path}:other", "--set", "width=0.001", "--seed", "a b"]) == 1
    *said, line = capsys.readouterr().out.splitlines()
    (difference,) = (each for each in said if "first differs" in each)
    command = start(*shlex.split(line)[1:])
    assert difference.strip(" .") in command.communicate()[0]
    assert command.returncode == 1


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (None, "", "There is no file my_algo.py"),
        ("def algorithm(:", "", "not valid Python"),
        ("import nowhere", "", "No module named 'nowhere'"),
        ("raise SystemExit(0)", "", "failed while it was being loaded"),
        ("import os; os._exit(0)", "", "Loading the audit's code ended its process"),
        ("import repaudit; repaudit.check(__file__)", "", "while another was loading"),
        ("def fit(data): pass", "", "has no `algorithm`"),
        ("def algorithm(data): pass", "", "has no `sample`"),
        (ROUNDED_MEAN + "n = [1, 2]", "", "n must be a whole number"),
        (ROUNDED_MEAN, "--rho 1.5", "between 0 and 1"),
        (ROUNDED_MEAN, "-n 1.5", "not a whole number"),
        (ROUNDED_MEAN, "--set p", "NAME=VALUE"),
        (ROUNDED_MEAN, "--set q=1", "Cannot set `q`"),
        (ROUNDED_MEAN, "--frobnicate", "No such option"),
        ("1 / 0", "--json nowhere/out.json", "there is no folder nowhere"),
        ("1 / 0", "--json .", "it is a folder"),
        ("1 / 0", "--json my_algo.py", "would overwrite"),
    ],
)
def test_bad_input_gets_one_message_and_exit_2(write, capsys, text, flags, message):
    if text is not None:
        write(text)
    assert run(["check", "my_algo.py", *flags.split()]) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert printed.out == "" and "repaudit/" not in printed.err


def on_a_terminal(*arguments, typed=b""):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "200"}
    command = [sys.executable, "-m", "repaudit", *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:
            pass  # Linux's way to say that the other end has closed.
    os.close(ours)
    return shown.decode()


@pytest.mark.slow
def test_a_terminal_shows_progress_and_never_reads_markup(write):
    path = write(r"""
        import time

        def sample(n, rng, label="[/bold] [red]x"):
            return rng.random(n)

        def algorithm(data, rng):
            time.sleep(0.01)
            CALLS.append(0)
            if len(CALLS) > 80:
                raise ValueError("\x1b[2J :smile:")
            return rng.random()

        CALLS = []
    """)
    shown = on_a_terminal("check", path, "--rho", "0.01", "--jobs", "1")
    assert "rho = 0.000 [0.000, " in shown and " left" in shown
    assert "[/bold] [red]x" in shown and r"\x1b[2J :smile:" in shown
    assert "\x1b[2J" not in shown


def test_on_a_terminal_a_pair_stops_inside_the_algorithm(write):
    typed = b"p 'size', len(data)\nc\nc\n"
    shown = on_a_terminal("check", write(ROUNDED_MEAN), "--debug-pair", "0", typed=typed)
    assert "('size', 1000)" in shown and "Pair 0 " in shown
