"""`repaudit hunt` in real workers: its line, its record, and its checkpoints."""

import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import repaudit
from repaudit.cli import run
from repaudit.engine.audit.checkpoints import Interrupted
from repaudit.errors import RepauditError
from repaudit.record.result import to_json
from tests.engine.support import wait_until
from tests.hunt.support import THRESHOLD, UNIT, coin_mean, hunt_here

WITH_A_STRATEGY = """
from hypothesis import strategies as st

n = 10
rho = 0.3
family = {"word": st.lists(st.sampled_from("a '"), max_size=5).map("".join), "p": [0.1, 1e-9]}

def sample(n, rng, word="", p=0.5):
    return rng.random(), 0.9 * (" " in word and "'" in word)

def algorithm(data, rng):
    return data[0] if rng.random() < data[1] else 0
"""


@pytest.mark.slow
def test_the_printed_line_is_the_same_audit_whatever_jobs_is(write, capsys):
    file = write(WITH_A_STRATEGY)
    assert run(["hunt", file, "--seed", "-1", "--jobs", "1", "--json", "one.json"]) == 1
    printed = capsys.readouterr().out
    assert printed.startswith("REFUTED  rho <= 0.3 is false") and " on sample(word=" in printed
    assert run([*shlex.split(printed.splitlines()[-1])[1:], "--json", "check.json"]) == 1
    hunt = repaudit.load("one.json")
    assert hunt.audits[-1].evidence == repaudit.load("check.json").evidence
    assert hunt.low == repaudit.load("check.json").low
    assert to_json(repaudit.hunt(file, seed=-1, jobs=2)) == Path("one.json").read_text()
    assert sorted(path.name for path in Path().iterdir()) == ["check.json", file, "one.json"]


def test_a_plain_family_never_imports_hypothesis():
    code = (
        "import sys, repaudit.commands.hunt.cli; from tests.hunt.support import *\n"
        "assert hunt_here(threshold, coin_mean, UNIT).verdict == 'refuted'\n"
        "sys.exit('hypothesis' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0
    )


class Interrupts:
    """An algorithm that is stopped by Ctrl-C after so many more runs."""

    def __init__(self, every):
        self.every, self.calls = every, 0

    def __call__(self, mean, rng):
        self.calls += 1
        if self.every and self.calls % self.every == 0:
            raise KeyboardInterrupt
        return mean > (0.3719 if self.flawed else rng.random())


@pytest.mark.slow
@pytest.mark.parametrize("flawed", [True, False])
def test_a_hunt_stopped_again_and_again_ends_as_if_it_never_was(folder, flawed):
    whole, stopped = Interrupts(0), Interrupts(41 if flawed else 151)
    whole.flawed = stopped.flawed = flawed
    expected, stops = hunt_here(whole, coin_mean, UNIT, 800), 0
    while True:
        try:
            result = hunt_here(stopped, coin_mean, UNIT, 800, json="out.json", resume=True)
            break
        except Interrupted as interrupted:
            so_far, stops = interrupted.result, stops + 1
        assert so_far.verdict == "inconclusive" and stops < 30
        assert "add --resume" in str(so_far)
        assert repaudit.verify("out.json").problems == []
    assert stops >= 2 and to_json(result) == to_json(expected)
    assert stopped.calls < whole.calls + 50 * stops


@pytest.mark.slow
def test_a_killed_hunt_goes_on_and_refuses_any_change(write, start):
    pause = "    while 0.3 < mean < 0.37 and os.environ.get('PAUSE'): time.sleep(0.05)\n    return"
    text = "import os, time\n" + THRESHOLD.replace("    return mean >", f"{pause} mean >")
    file = write(text)
    command = start("hunt", file, "--json", "out.json", PAUSE="1")
    wait_until(lambda: Path("out.json").exists() and repaudit.load("out.json").search.runs > 2)
    command.send_signal(signal.SIGKILL)
    command.wait()
    kept = Path("out.json").read_text()
    write(text.replace("(0.0, 1.0)", "(0.0, 0.9)"))
    with pytest.raises(RepauditError) as refusal:
        repaudit.hunt(file, json="out.json", resume=True, seed=1, rho=0.2, budget=500, max_pairs=9)
    for what in ("`family`", "code in my_algo.py", "seed", "rho", "--budget", "--max-pairs"):
        assert f"{what} has changed" in str(refusal.value)
    assert Path("out.json").read_text() == kept
    write(text)
    resumed = repaudit.hunt(file, json="out.json", resume=True)
    assert resumed.verdict == "refuted" and to_json(resumed) == to_json(repaudit.hunt(file))
