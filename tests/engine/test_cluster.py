"""A real Dask scheduler and workers, on 127.0.0.1."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import repaudit
from repaudit import RepauditError
from repaudit.record.result import to_json
from tests.engine.support import ROUNDED_MEAN, ZOO, named, wait_until
from tests.engine.test_instances import COINS
from tests.hunt.support import THRESHOLD

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]

AUDIT = """
import os, time
from pathlib import Path

import gadget

rho = 0.1
PADDING = len(Path("data/padding.bin").read_bytes())

def sample(n, rng):
    return rng.normal(size=n)

def algorithm(data, rng):
    from package import late

    if "WORKER" in os.environ:
        time.sleep(0.005)
        Path(os.environ["WORKER"]).touch()
    return late.rounded(data.mean(), rng.uniform()) + PADDING
"""

KILLS_A_DOOMED_WORKER = """
import os

if "DOOMED" in os.environ:
    os.kill(os.getppid(), 9)
"""

ENDS_WHILE_THERE_ARE_ENDINGS = """
import os

if "ENDINGS" in os.environ:
    for ending in os.listdir(os.environ["ENDINGS"]):
        os.rmdir(os.path.join(os.environ["ENDINGS"], ending))
        os.kill(os.getpid(), 15)
"""


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """Dask's settings for TLS, in the environment. It must be asked for before `cluster`."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    settings = {"REQUIRE_ENCRYPTION": True, "DEFAULT_SCHEME": "tls", "TLS__CA_FILE": certificate}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"TLS__{role}__KEY": key, f"TLS__{role}__CERT": certificate}
    settings = {f"DASK_DISTRIBUTED__COMM__{name}": str(value) for name, value in settings.items()}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    return settings


@pytest.fixture
def cluster(tmp_path):
    processes = []

    def dask(*arguments, **environment):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        env = {**os.environ, "TMPDIR": str(tmp_path), **environment}
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=env, **quiet))
        return processes[-1]

    def worker(threads=1, **environment):
        flags = ["--scheduler-file", "scheduler.json", "--nthreads", str(threads), "--no-nanny"]
        return dask("worker", *flags, **environment)

    scheduler = dask("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
    file = tmp_path / "scheduler.json"
    try:
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"], worker, scheduler
    finally:
        for process in processes:
            process.kill()
            process.wait()


def install_gadget(root, version):
    """Returns a PYTHONPATH that holds it, and all that ours holds."""
    (root / "site-packages").mkdir(parents=True)
    (root / "site-packages" / "gadget.py").write_text(f"__version__ = {version!r}")
    return os.pathsep.join(filter(None, [str(root / "site-packages"), os.getenv("PYTHONPATH")]))


@pytest.mark.slow
def test_a_cluster_gives_the_local_result(cluster, write, start, folder, tmp_path, monkeypatch):
    address, worker, _ = cluster
    ours, other = install_gadget(tmp_path / "a", "1.0"), install_gadget(tmp_path / "b", "2.0")
    marks = [tmp_path / "first", tmp_path / "second"]
    doomed, survivor = (worker(PYTHONPATH=ours, WORKER=str(mark)) for mark in marks)
    monkeypatch.setenv("PYTHONPATH", ours)
    write("", "code/package/__init__.py")
    write("def rounded(x, offset): return offset + round(x - offset)", "code/package/late.py")
    write("x" * 200_000, "data/padding.bin")
    path = write(AUDIT, "code/my_algo.py")
    expected = to_json(repaudit.check(path, pairs=400))

    # The workers cannot see the user's files, and one of them is lost half-way.
    command = start("check", path, "--pairs", 400, "--scheduler", address, "--json", "-")
    wait_until(lambda: all(mark.exists() for mark in marks))
    shutil.move("code", "code-moved")
    shutil.move("data", "data-moved")
    doomed.kill()
    assert command.communicate()[0] == expected
    shutil.move("code-moved", "code")
    shutil.move("data-moved", "data")

    crashed = repaudit.check(ZOO / "segfaults.py", scheduler=address)
    assert (crashed.verdict, named(crashed)) == ("invalid", {"crash"})
    assert repaudit.check(ZOO / "cache_by_seed.py", rho=0.1, scheduler=address).verdict == "invalid"

    table = {"data": pd.DataFrame({"x": np.arange(20_000.0)}), "n": 10, "pairs": 5, "replay": False}
    on_cluster = repaudit.check(lambda rows: rows.x.mean(), scheduler=address, **table)
    assert on_cluster.verdict == "estimated", str(on_cluster)
    assert on_cluster.evidence == repaudit.check(lambda rows: rows.x.mean(), **table).evidence

    there, here = (repaudit.check(COINS, pairs=9, scheduler=at) for at in (address, None))
    assert there.evidence == here.evidence

    survivor.kill()
    worker(PYTHONPATH=other)
    result = repaudit.check(path, pairs=3, scheduler=address)
    assert named(result) == {"different-workers"}
    assert "gadget 2.0 against 1.0" in result.findings[0].message
    assert not Path("dask-scratch-space").exists()


@pytest.mark.slow
def test_waiting_for_workers_sending_once_and_losing_the_scheduler(
    cluster, write, start, monkeypatch
):
    from distributed import Client

    address, worker, scheduler = cluster
    path = write(THRESHOLD + KILLS_A_DOOMED_WORKER)
    waiting = start("check", path, "--pairs", 10**7, "--scheduler", address, "--json", "out.json")
    assert "no workers" in waiting.stderr.readline()

    # The only worker is lost during the first task that it was sent the files for.
    doomed = worker(DOOMED="1")
    doomed.wait(60)
    worker(threads=3)

    calls, run = [], Client.run
    monkeypatch.setattr(
        Client, "run", lambda me, call, *a, **k: calls.append(call) or run(me, call, *a, **k)
    )
    on_cluster = repaudit.hunt(path, scheduler=address, jobs=2, replay=False)
    assert to_json(on_cluster) == to_json(repaudit.hunt(path, replay=False))
    assert [call.__name__ for call in calls].count("_keep") == 1

    wait_until(lambda: repaudit.load("out.json").pairs > 0)
    scheduler.kill()
    _, errors = waiting.communicate(timeout=60)
    assert waiting.returncode == 2 and "Traceback" not in errors
    assert "The scheduler must stay up" in errors
    assert repaudit.load("out.json").verdict == "inconclusive"


@pytest.mark.slow
def test_an_unreachable_scheduler_is_a_clear_error(folder):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(RepauditError, match="no Dask scheduler at"):
            repaudit.check(ZOO / "healthy.py", scheduler=address)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("sh"), reason="needs sh")
def test_a_cluster_is_sent_the_scripts_of_a_command(cluster, write):
    address, worker, _ = cluster
    worker()
    Path(write('#!/bin/sh\n. ./part.sh "$1"', "code/fit.sh")).chmod(0o700)
    write('sed -n 2p "$1"', "code/part.sh")
    path = write(
        'command = "./fit.sh {data}"\ndef sample(n, rng): return rng.random(n)', "code/a.py"
    )
    there, here = (repaudit.check(path, pairs=6, scheduler=each) for each in (address, None))
    assert (there.verdict, there.evidence) == ("estimated", here.evidence)


@pytest.mark.slow
def test_the_children_of_a_killed_command_end(cluster, write, start):
    address, worker, _ = cluster
    host = psutil.Process(worker().pid)
    command = start("check", ZOO / "healthy.py", "--pairs", 10**8, "--scheduler", address)
    wait_until(host.children)
    command.kill()
    wait_until(lambda: not host.children(), 45)  # ten seconds, and room for a busy machine


@pytest.mark.slow
def test_a_cluster_checks_statements_as_this_machine_does(cluster, write, tmp_path):
    from repaudit.paper import run
    from tests.paper.test_own_statements import HEAD

    address, worker, _ = cluster
    worker(WORKER=str(mark := tmp_path / "mark"))
    others = """
def marks(lab, x):
    if "WORKER" in os.environ:
        open(os.environ["WORKER"], "w").close()
    return lab.always(x, 10)

statements = [lemma("marks", marks), false, lemma("dies", lambda lab, x: os._exit(7))]
"""
    file = write(HEAD + others)
    result = run(statements=file, scheduler=address)
    assert mark.exists() and result.statements[2].counterexample == {"x": 0.0}
    assert result.statements == run(statements=file, jobs=1).statements


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_the_tls_settings_of_dask_are_used(tls, cluster, start, monkeypatch):
    address, worker, _ = cluster
    worker()
    words = ["check", ZOO / "healthy.py", "--pairs", 3, "--no-replay", "--scheduler", address]
    assert address.startswith("tls://127.0.0.1:") and start(*words).communicate()[0].startswith(
        "ESTIMATED"
    )
    for name in tls:
        monkeypatch.delenv(name)
    without = start(*words)
    errors = without.communicate()[1]
    assert (
        without.returncode == 2 and "distributed.comm.tls" in errors and "Traceback" not in errors
    )


@pytest.mark.slow
def test_a_wall_time_is_not_blamed_on_the_code(cluster, write, tmp_path, monkeypatch):
    """SLURM sends SIGTERM to all of a job's processes, and a worker may outlive its child."""
    monkeypatch.setattr("repaudit.engine.workers.cluster._ALLOWED_LOSSES", 1)
    address, worker, _ = cluster
    worker(ENDINGS=str(endings := tmp_path / "endings"))
    (endings / "one").mkdir(parents=True)
    path = write(ROUNDED_MEAN + ENDS_WHILE_THERE_ARE_ENDINGS)
    there, here = (repaudit.check(path, scheduler=at, replay=False) for at in (address, None))
    assert to_json(there) == to_json(here)
    (endings / "one").mkdir(), (endings / "two").mkdir()
    with pytest.raises(RepauditError, match="wall time may be too short"):
        repaudit.check(path, scheduler=address, replay=False)
