"""What more workers buy, and what a long audit holds in memory. It wants two idle cores."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import REPAUDIT, busy_audit, command, mean_times, report

# Each process reports its own peak, since no parent waits for all of them. The file is named from
# outside, since one beside the code would lie in a worker's private copy.
PEAKS = """
import atexit, os, resource

def note_peak():
    with open(os.environ["PEAKS"], "a") as file:
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, file=file)

atexit.register(note_peak)
"""


def two_workers(folder):
    check = [*REPAUDIT, "check", busy_audit(folder, 0.005), "--pairs", 2_000, "--jobs"]
    calls = [command(*check, 1), command(*check, 2), bare_sums(1), bare_sums(2)]
    one, two, bare_one, bare_two = mean_times(calls, 4)
    report("5 ms runs: one worker / two", one / two, ">= 1.7")
    report("The machine's ceiling: plain sums in one process / in two", bare_one / bare_two, "none")


def bare_sums(processes):
    def call():
        words = [
            sys.executable,
            "-S",
            "-c",
            f"for _ in range({400 // processes}): sum(range(10**6))",
        ]
        for process in [subprocess.Popen(words) for _ in range(processes)]:
            process.wait()

    return call


def dask_cluster(folder):
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    check = [*REPAUDIT, "check", busy_audit(folder, 0.05), "--pairs", 250]
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        on_cluster = command(*check, "--scheduler", cluster.scheduler_address)
        one, two = mean_times([command(*check, "--jobs", 1), on_cluster], 2)
    report("50 ms runs: one local worker / a Dask cluster of two", one / two, ">= 1.5")


def default_jobs(folder):
    sizes = [
        (2e-5, 1_000),
        (2e-5, 30_000),
        (2e-4, 1_000),
        (2e-3, 200),
        (2e-3, 1_000),
        (0.02, 45),
        (0.2, 10),
    ]
    for run_seconds, pairs in sizes:
        check = [*REPAUDIT, "check", busy_audit(folder, run_seconds), "--pairs", pairs]
        calls = [command(*check), command(*check, "--jobs", 1), command(*check, "--jobs", 2)]
        default, *fixed = mean_times(calls, 10 if run_seconds * pairs < 0.5 else 5)
        measure = (
            f"{1e3 * run_seconds:g} ms runs, {pairs:,} pairs: default --jobs / better of 1 and 2"
        )
        report(measure, default / min(fixed), "<= 1.2")


def peak_megabytes(folder, audit, *flags):
    """The peak of the command's own process, and of its largest worker."""
    (folder / "measured.py").write_text(PEAKS + audit)
    (folder / "caller.py").write_text(f"{PEAKS}\nfrom repaudit.cli import main\nmain()")
    (folder / "peaks").write_text("")
    words = ["check", folder / "measured.py", "--jobs", 1, "--json", folder / "out.json", *flags]
    subprocess.run(
        [sys.executable, folder / "caller.py", *map(str, words)],
        env=os.environ | {"PEAKS": str(folder / "peaks")},
        capture_output=True,
        check=True,
    )
    *workers, caller = (int(line) / 1024 for line in (folder / "peaks").read_text().split())
    return caller, max(workers)


def memory(folder):
    cheap = busy_audit(folder, 1e-6).read_text()
    few, many = (peak_megabytes(folder, cheap, "--pairs", pairs) for pairs in (10**5, 10**6))
    for who, small, large in zip(("command", "worker"), few, many, strict=True):
        report(
            f"Peak memory of the {who} ({large:.0f} MB): 1e6 pairs / 1e5", large / small, "<= 1.2"
        )
    large_outputs = (
        "def sample(n, rng):\n    return rng.random()\n\n"
        "def algorithm(data, rng):\n    return rng.random(12_500_000) + (data < 0.3)\n"
    )
    peaks = peak_megabytes(folder, large_outputs, "--pairs", 12)
    report("Outputs of 100 MB held at once", (sum(peaks) - sum(few)) / (1e8 / 2**20), "a few")


if __name__ == "__main__":
    for measure in (two_workers, dask_cluster, default_jobs, memory):
        if measure.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                measure(Path(scratch))
