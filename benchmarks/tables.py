"""How the time and memory of an audit grow with its table, and how often that file is opened."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from measuring import REPAUDIT, report, run_rows

LINEAR = """
from sklearn.linear_model import LogisticRegression
estimator = LogisticRegression()
"""
# Python runs this at start-up in the command and in each of its workers.
COUNT_OPENS = """
import os, sys
def note(event, arguments):
    if event == "open" and str(arguments[0]).endswith("table.csv"):
        with open(os.environ["OPENS"], "a") as log:
            print(os.getpid(), file=log)
sys.addaudithook(note)
"""


def make_table(rows):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 10)).round(5)
    y = np.where(X[:, 0] + X[:, 1] + rng.standard_normal(rows) > 0, "yes", "no")
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def audit(folder, *flags, **environment):
    """The seconds of the whole command with one worker, and the peak of its largest process."""
    command = [*REPAUDIT, "check", "model.py", "--data", "table.csv"]
    command += ["--target", "y", "--jobs", "1", "--json", "-", *map(str, flags)]
    # A small process starts it, since a child's peak memory begins at its parent's.
    measured = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "print(used.ru_maxrss, file=sys.stderr)"
    )
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-S", "-c", measured, *command],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    seconds = time.perf_counter() - start
    if done.returncode or json.loads(done.stdout)["guards"]["replay"] != "passed":
        sys.exit(done.stderr)
    return np.array([seconds, float(done.stderr.split()[-1])])


def growth(folder):
    """With n at its default, half the table, so that the fits grow too."""
    (folder / "model.py").write_text(LINEAR)
    (folder / "sitecustomize.py").write_text(COUNT_OPENS)
    log, costs = folder / "opens.log", []
    for rows in (10**5, 10**6):
        make_table(rows).to_csv(folder / "table.csv", index=False)
        log.write_text("")
        costs.append(audit(folder, "--pairs", 4, PYTHONPATH=str(folder), OPENS=str(log)))
    seconds, memory = costs[1] / costs[0]
    opens = len(log.read_text().split())
    assert opens, "the opens went unseen"
    report("Time, a million rows / 100,000", seconds, "<= 10")
    report("Peak memory, a million rows / 100,000", memory, "<= 10")
    report("Times that the file is opened, in all processes", opens, "1")


if __name__ == "__main__":
    run_rows(growth)
