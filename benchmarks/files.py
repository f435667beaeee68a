"""What the private copies cost: the README's audit beside 100,000 files that it ignores."""

import os
import subprocess
import tempfile
from pathlib import Path

from measuring import REPAUDIT, best_times, report
from targets import EXAMPLE

WITH_A_LOG = EXAMPLE.replace("    offset =", '    open("runs.log", "a").write("x")\n    offset =')
# Each layout gives the folder of file number k.
LAYOUTS = {
    "in the working folder": lambda k: ".",
    "in one folder below it": lambda k: "images",
    "in a tree of 100 folders": lambda k: f"images/{k % 10}/{k // 10 % 10}",
    "in a tree of 1,000 folders": lambda k: f"images/{k % 10}/{k // 10 % 100}",
}


def project(folder, layout=None):
    folder.mkdir()
    (folder / "my_algo.py").write_text(EXAMPLE)
    (folder / "logging_algo.py").write_text(WITH_A_LOG)
    for inner in set(map(layout, range(1_000))) if layout else ():
        (folder / inner).mkdir(parents=True, exist_ok=True)
    for k in range(100_000 if layout else 0):
        os.close(os.open(f"{folder}/{layout(k)}/{k}.png", os.O_CREAT))
    return folder


def audit(folder, file="my_algo.py"):
    how = {"cwd": folder, "check": True, "capture_output": True}
    return lambda: subprocess.run([*REPAUDIT, "check", file], **how)


def main():
    with tempfile.TemporaryDirectory() as top:
        empty = project(Path(top, "empty"))
        for number, (where, layout) in enumerate(LAYOUTS.items()):
            full = project(Path(top, str(number)), layout)
            alone, beside = best_times([audit(empty), audit(full)], 3)
            report(f"Seconds added by 100,000 files {where}", beside - alone, 1)
            logs = [audit(folder, "logging_algo.py") for folder in (empty, full)]
            alone, beside = best_times(logs, 1)
            report("  The same, if runs write a log", beside - alone, "none")


if __name__ == "__main__":
    main()
