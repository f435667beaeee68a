"""Run the manual's SLURM script on a real one-node cluster. `make test-slurm` calls this.

It needs root, and takes about three minutes, since SLURM's shortest wall time is one. It runs in
a network of its own that has only a loopback, with its state in a temporary folder.
"""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

import repaudit

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "long-audits.md"
PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "unshare", "ip")

SETTINGS = """
ClusterName=repaudit
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={state}/munge.socket
StateSaveLocation={state}/controller
SlurmdSpoolDir={state}/node
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc={state}/ended-jobs
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=all Nodes=localhost Default=YES State=UP
"""

AUDIT = """
import os, time

rho = 0.005

def sample(n, rng):
    return rng.normal(size=n)

def algorithm(data, rng):
    if "SLURM_JOB_ID" in os.environ:
        time.sleep(float(os.environ["NAP"]))
    offset = rng.uniform(0, 40)
    return offset + 40 * round((data.mean() - offset) / 40)
"""


def wait_until(what, condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"Waited in vain until {what}."
        time.sleep(0.5)
    print(f"ok: {what}")


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def start(stack, *command, **how):
    """A process that is stopped, by its id, when the stack closes."""
    process = stack.enter_context(subprocess.Popen(command, **how))
    stack.callback(process.terminate)
    return process


def start_slurm(stack, state):
    (state / "slurm.conf").write_text(SETTINGS.format(state=state))
    os.environ["SLURM_CONF"] = str(state / "slurm.conf")
    (state / "munge.key").touch(0o600)
    (state / "munge.key").write_bytes(os.urandom(128))
    log = stack.enter_context((state / "daemons.log").open("w"))
    quietly = {"stdout": log, "stderr": log}
    files = [f"--{name}-file={state}/munge.{name}" for name in ("key", "pid", "seed")]
    start(stack, "munged", "-F", "--force", f"--socket={state}/munge.socket", *files, **quietly)
    wait_until("munge is up", (state / "munge.socket").exists, 20)
    start(stack, "slurmctld", "-D", **quietly)
    start(stack, "slurmd", "-D", **quietly)
    wait_until("the node is idle", lambda: output_of("sinfo", "-ho", "%t") == "idle", 60)
    stack.callback(end_jobs)


def end_jobs():
    if jobs := output_of("squeue", "-ho", "%i").split():
        output_of("scancel", *jobs)
    wait_until("no job is left", lambda: not output_of("squeue", "-h"), 90)


def script_of_the_manual():
    script = re.search(r"# file: on_slurm.py\n(.*?)```", MANUAL.read_text(), re.S)[1]
    for theirs, ours in (('"04:00:00"', '"00:01:00"'), ('"ib0"', '"lo"')):
        assert theirs in script
        script = script.replace(theirs, ours)
    return script


def pairs():
    return repaudit.load("audit.json").pairs if Path("audit.json").exists() else 0


def require_closed_to_others(project):
    listening = {each.laddr for each in psutil.net_connections() if each.status == "LISTEN"}
    assert {address.ip for address in listening} == {"127.0.0.1"}, listening
    keys = list(project.glob(".dask-jobqueue*"))
    assert keys and not any(key.stat().st_mode & 0o077 for key in keys)
    job = output_of("squeue", "-ho", "%i").split()[0]
    address = re.search(r"tls(://\S+)", output_of("scontrol", "write", "batch_script", job, "-"))[1]
    for scheme in ("tcp", "tls"):
        with suppress(repaudit.RepauditError):
            repaudit.check("my_algo.py", scheduler=scheme + address, pairs=1)
            raise AssertionError(f"The scheduler let in a {scheme} client that has no key.")
    print(f"ok: all {len(listening)} ports are on 127.0.0.1, and the scheduler wants a key")


def audit_on(stack, state):
    (project := state / "project").mkdir()
    os.chdir(project)
    Path("my_algo.py").write_text(AUDIT)
    Path("on_slurm.py").write_text(script_of_the_manual())
    ended = state / "ended-jobs"

    def timed_out():
        return ended.read_text().count("JobState=TIMEOUT") if ended.exists() else 0

    first = start(stack, sys.executable, "on_slurm.py", env=os.environ | {"NAP": "0.2"})
    wait_until("the jobs run pairs", lambda: pairs() > 10)
    require_closed_to_others(project)
    wait_until("both jobs have reached their wall time", lambda: timed_out() >= 2)
    time.sleep(3)
    before = pairs()
    wait_until(f"new jobs go on from pair {before}", lambda: pairs() > before + 10)
    first.send_signal(signal.SIGINT)
    first.wait(60)
    cut = repaudit.load("audit.json")
    assert not cut.finished and not cut.findings, cut
    wait_until(
        f"the script stopped at pair {cut.pairs}, and its jobs too",
        lambda: not output_of("squeue", "-h"),
    )

    assert start(stack, sys.executable, "on_slurm.py", env=os.environ | {"NAP": "0"}).wait(180) == 0
    resumed, local = repaudit.load("audit.json"), repaudit.check("my_algo.py")
    assert resumed.verdict == local.verdict == "certified" and repaudit.verify(resumed).ok
    assert (resumed.evidence, resumed.findings) == (local.evidence, local.findings)
    print(f"ok: the resumed audit equals the local one, in all {resumed.pairs} pairs")


def main():
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        sys.exit(f"SLURM cannot run here: {', '.join(missing)} not found. See the Makefile.")
    if os.geteuid():
        sys.exit("SLURM cannot run here: its node needs root.")
    if sys.argv[1:] != ["--in-its-own-network"]:
        again = [sys.executable, "-u", __file__, "--in-its-own-network"]
        os.execvp("unshare", ["unshare", "--net", "--uts", *again])
    socket.sethostname("localhost")  # The daemons listen on the address of the host's name.
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # glibc resolves no name for SLURM where 127.0.0.1 is the only address. Nothing listens on this.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    for name in [name for name in os.environ if name.startswith(("SLURM", "SBATCH"))]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder, ExitStack() as stack:
        os.environ["TMPDIR"], state = folder, Path(folder)
        try:
            start_slurm(stack, state)
            audit_on(stack, state)
        except BaseException:
            for log in (state / "daemons.log", *state.glob("project/slurm-*.out")):
                with suppress(OSError):
                    print(f"--- {log.name}", log.read_text()[-3000:], sep="\n", file=sys.stderr)
            raise


if __name__ == "__main__":
    main()
