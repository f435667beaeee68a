"""Checkpoints: an audit that is stopped and resumed ends as if it never had been."""

import errno
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import repaudit
from repaudit import RepauditError
from repaudit.engine.audit import checkpoints, progress
from repaudit.engine.audit import running as audit
from repaudit.engine.audit.checkpoints import Interrupted
from repaudit.engine.workers import fresh_runs
from repaudit.record.result import to_json
from repaudit.studies.options import open_study
from tests.engine.support import ROUNDED_MEAN, named, wait_until

# Its true rho is 0.102, so the test cannot decide within the budgets used here.
PACED = (
    ROUNDED_MEAN.replace("width=0.5", "width=0.175").replace(
        "    offset =", '    time.sleep(float(os.environ.get("PAUSE", 0)))\n    offset ='
    )
    + "\nimport os, time\ndef loss(result): return result\n"
)
UNDECIDED = {"confidence": 1 - 1e-9}


def stored():
    return repaudit.load("record.json")


def stored_pairs():
    return stored().pairs if os.path.exists("record.json") else 0


@pytest.mark.slow
def test_twenty_kills_at_random_moments_change_nothing(write, start):
    path, moments = write(PACED), random.Random(0)
    flags = ["check", path, "--confidence", 1 - 1e-9, "--max-pairs", 4000, "--json", "record.json"]
    expected = to_json(repaudit.check(path, max_pairs=4000, **UNDECIDED))
    counts = []
    for kill in range(20):
        command = start(*flags, "--resume", "--jobs", 1 + kill % 2, PAUSE="0.004")
        if kill % 5 == 4:  # Some kills wait for new work, however slow this machine is.
            wait_until(lambda: stored_pairs() > counts[-1])
        time.sleep(moments.uniform(0, 0.9))
        command.kill()
        command.wait()
        counts.append(stored_pairs())
        if counts[-1] == 4000:  # On a busy machine checkpoints are far apart.
            break
        assert not counts[-1] or (stored().verdict, stored().finished) == ("inconclusive", False)
    assert counts == sorted(counts) and len(set(counts)) >= 4
    assert start(*flags, "--resume").wait() == 3
    assert Path("record.json").read_text() == expected


@pytest.mark.slow
def test_every_checkpoint_resumes_to_the_same_certificate(write, monkeypatch):
    monkeypatch.setattr(checkpoints, "_LEAST_PAUSE", 0)
    monkeypatch.setattr(checkpoints, "_PAUSE_TIMES_COST", 0)
    monkeypatch.setattr(fresh_runs, "_CHUNK_SECONDS", 0.01)
    saved = []
    with open_study("check", write(PACED), None, {"rho": 0.3, "jobs": 2}) as study:
        final = audit.run_audit(study.session, study.request, checkpoint=saved.append)
        assert final.verdict == "certified"
        assert {checkpoint.verdict for checkpoint in saved} == {"inconclusive"}
        assert any(0 < checkpoint.guards.replayed < 14 for checkpoint in saved)
        for checkpoint in saved[:6] + saved[-8::3]:
            checkpoint.save("record.json")
            again = audit.run_audit(study.session, study.request, previous=stored())
            assert to_json(again) == to_json(final)


@pytest.mark.parametrize(
    ("number", "budget", "code"),
    [(signal.SIGINT, "--max-pairs", 130), (signal.SIGTERM, "--pairs", 143)],
)
@pytest.mark.slow
def test_a_signal_prints_what_is_known_and_leaves_a_record(write, start, number, budget, code):
    flags = [budget, 10**6, "--confidence", 1 - 1e-9, "--json", "record.json"]
    command = start("check", write(PACED), *flags, PAUSE="0.002")
    seen = wait_until(stored_pairs)
    command.send_signal(number)
    printed, errors = command.communicate()
    record = stored()
    others = [line for line in errors.splitlines() if not line.startswith("A fit takes")]
    assert (command.returncode, others) == (code, [])  # A slow machine gets a forecast first.
    assert printed.startswith("INCONCLUSIVE") and f"of {record.pairs:,} pair" in printed
    assert record.pairs >= seen
    assert (record.high is None) == (budget == "--pairs")


@pytest.mark.slow
def test_an_inconclusive_audit_extends_to_a_larger_budget(write):
    path = write(ROUNDED_MEAN)
    assert repaudit.check(path, max_pairs=30, json="record.json").verdict == "inconclusive"
    assert repaudit.check(path, json="record.json", resume=True).pairs == 30
    extended = repaudit.check(path, max_pairs=5000, json="record.json", resume=True)
    assert to_json(extended) == to_json(repaudit.check(path, max_pairs=5000))
    assert to_json(repaudit.check(path, json="record.json", resume=True)) == to_json(extended)


def test_any_change_is_refused_by_name(write):
    write("WIDTH = 1", "sibling.py")
    text = ROUNDED_MEAN.replace("    offset =", "    import sibling\n    offset =")
    options = {"pairs": 5, "replay": False, "json": "record.json"}
    repaudit.check(write(text), **options)
    before = Path("record.json").read_text()
    for change, words in [
        ({"rho": 0.2}, "claim rho has changed from 0.1 to 0.2"),
        ({"n": 5}, "claim's n"),
        ({"parameters": {"p": 0.1}}, "--set"),
        ({"seed": 1}, "the seed"),
        ({"confidence": 0.99}, "the confidence"),
        ({"tolerance": 0.1}, "comparison"),
        ({"pairs": 6}, "--pairs has changed from 5 to 6"),
        ({"replay": True}, "--no-replay"),
    ]:
        with pytest.raises(RepauditError, match=words):
            repaudit.check("my_algo.py", **{**options, **change}, resume=True)
    write("WIDTH = 2", "sibling.py")
    with pytest.raises(RepauditError, match=r"code in my_algo.py .*code in sibling.py"):
        repaudit.check(write(text + "# edited"), **options, resume=True)
    assert Path("record.json").read_text() == before
    Path("record.json").write_text(before.replace('"pairs": 5', '"pairs": 4'))
    with pytest.raises(RepauditError, match="edited"):
        repaudit.check("my_algo.py", **options, resume=True)


def test_a_failed_pair_is_run_again_and_the_record_says_so(write, monkeypatch):
    path = write(PACED)
    monkeypatch.setenv("PAUSE", "not a number")
    assert named(repaudit.check(path, rho=0.5, json="record.json")) == {"run-error"}
    monkeypatch.delenv("PAUSE")
    result = repaudit.check(path, rho=0.5, json="record.json", resume=True)
    assert (result.verdict, named(result)) == ("certified", {"retried"})


class StopAtOnce:
    def show(self, status):
        if status.done:
            raise KeyboardInterrupt

    def tell(self, message):
        pass


def interrupted_audit(path, monkeypatch):
    from repaudit.commands.check.run import run_check

    monkeypatch.setattr(progress, "_SHOW_SECONDS", 0)
    with pytest.raises(Interrupted):
        run_check(path, None, {"json": "record.json"}, StopAtOnce())
    return Path("record.json").read_text()


def test_forgetting_resume_sets_the_unfinished_work_aside(write, monkeypatch):
    before = interrupted_audit(write(ROUNDED_MEAN), monkeypatch)
    repaudit.check("my_algo.py", pairs=2, json="record.json")
    assert Path("record.json.unfinished").read_text() == before


def test_a_full_disk_leaves_the_last_record_whole(write, folder, monkeypatch):
    before = interrupted_audit(write(ROUNDED_MEAN), monkeypatch)

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RepauditError, match="No space left"):
        repaudit.check("my_algo.py", json="record.json", resume=True)
    assert Path("record.json").read_text() == before
    assert {path.name for path in folder.iterdir()} == {"my_algo.py", "record.json"}


@pytest.mark.slow
def test_python_functions_resume_after_a_restart_but_not_after_an_edit(write):
    script = """
        import dataclasses, sys
        import numpy as np
        import repaudit

        @dataclasses.dataclass
        class Fit:
            value: float

        def algorithm(data, rng, scales):
            return Fit(rng.random() + WEIGHT * len({"a", "b", "c"}) * data.mean())

        def audit(budget, scale=1):
            options = {"parameters": {"scales": np.full(50, scale)}, "max_pairs": budget}
            options |= {"rho": 0.1, "json": "record.json", "resume": True, "replay": False}
            try:
                print(repaudit.check(algorithm, lambda n, rng: rng.random(n), **options).verdict)
            except repaudit.RepauditError as error:
                print("refused" if "has changed" in str(error) else error)

        WEIGHT = 0
        audit(int(sys.argv[1]))
        if sys.argv[1] == "100":
            audit(100, scale=2)
            WEIGHT = 1
            audit(100)
    """
    path = write(script)
    printed = [subprocess.check_output([sys.executable, path, k], text=True) for k in ("9", "100")]
    assert " ".join(printed).split() == ["inconclusive", "certified", "refused", "refused"]


def test_data_outside_the_audits_folder_is_checked_too(write):
    write("1", "data/scale.txt")
    text = ROUNDED_MEAN.replace("    offset =", '    open("data/scale.txt").read()\n    offset =')
    options = {"pairs": 3, "replay": False, "json": "record.json", "resume": True}
    repaudit.check(write(text, "code/my_algo.py"), **options)
    write("2", "data/scale.txt")
    with pytest.raises(RepauditError, match=r"data in scale\.txt has changed"):
        repaudit.check("code/my_algo.py", **options)


@pytest.mark.slow
@pytest.mark.parametrize(("max_pairs", "replay"), [(5, False), (100, False), (100, True)])
def test_a_change_that_no_hash_shows_is_refused(write, monkeypatch, max_pairs, replay):
    path = write("""
        import os

        def sample(n, rng):
            return rng.random(n)

        def algorithm(data, rng):
            return rng.uniform(0, float(os.environ.get("WIDTH", 1)))
    """)
    options = {"rho": 0.3, "json": "record.json", "resume": True, "jobs": 1, "replay": replay}
    repaudit.check(path, max_pairs=max_pairs, **options)
    before = Path("record.json").read_text()
    monkeypatch.setenv("WIDTH", "2")
    with pytest.raises(RepauditError, match="first pair now comes out otherwise"):
        repaudit.check(path, max_pairs=100, **options)
    assert Path("record.json").read_text() == before
