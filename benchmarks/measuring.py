"""What the benchmarks of the auditor share."""

import compileall
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import repaudit

REPAUDIT = [sys.executable, "-m", "repaudit"]

# An install compiles the package. A checkout under PYTHONDONTWRITEBYTECODE would not be.
compileall.compile_dir(Path(repaudit.__file__).parent, quiet=1)


def seconds(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def _times(calls, rounds):
    """The calls take turns, so load hits all alike."""
    return zip(*([seconds(call) for call in calls] for _ in range(rounds)), strict=True)


def best_times(calls, rounds):
    """For short calls, each of which has a fair chance of a quiet moment."""
    return [min(times) for times in _times(calls, rounds)]


def mean_times(calls, rounds):
    """For calls of seconds. A shared machine's speed drifts, so their best is mostly luck."""
    return [sum(times) / rounds for times in _times(calls, rounds)]


def command(*words, cwd=None):
    def call():
        done = subprocess.run([*map(str, words)], capture_output=True, text=True, cwd=cwd)
        assert done.returncode in (0, 3), done.stdout + done.stderr

    return call


def busy_audit(folder, run_seconds):
    """An audit file whose algorithm computes, not sleeps, for about this long. Its rho is 0.1."""
    steps = round(run_seconds * 10**6 / best_times([lambda: sum(range(10**6))], 5)[0])
    path = Path(folder, f"busy_{steps}.py")
    path.write_text(
        "def sample(n, rng):\n    return rng.random()\n\n"
        f"def algorithm(data, rng):\n    sum(range({steps}))\n"
        "    return rng.random(), data < 0.0528\n"
    )
    return path


def report(measure, ratio, target):
    print(f"{measure:<72} {ratio:6.2f}   target {target}", flush=True)


def run_rows(*rows):
    """Call each with an empty folder. If the command line names some, call only those."""
    by_name = {row.__name__: row for row in rows}
    if unknown := set(sys.argv[1:]) - by_name.keys():
        sys.exit(f"There is no row {min(unknown)}. The rows are: {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        with tempfile.TemporaryDirectory() as folder:
            by_name[name](Path(folder))
