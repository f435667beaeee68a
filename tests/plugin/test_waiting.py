"""A slow test says how long it will take, and leaves its record however it is stopped."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import repaudit
from tests.engine.support import wait_until

SLOW_TEST = """
import time
from repaudit.testing import assert_replicable

def algorithm(data):
    time.sleep(0.1)
    return data.mean() > 0.1

def test_slow():
    assert_replicable(algorithm, lambda n, rng: rng.random(n), rho=0.001, jobs=1)
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(("flags", "ending"), [([], "SIGKILL"), (["-n", "1"], "SIGINT")])
def test_a_slow_test_forecasts_and_leaves_its_record(write, flags, ending):
    write(SLOW_TEST, "test_slow.py")
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", "--repaudit-dir=kept"]
    with subprocess.Popen(
        [*command, *flags],
        env={name: value for name, value in os.environ.items() if "PYTEST_" not in name},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            said = next(line for line in process.stderr if line.strip())
            assert said.startswith("test_slow.py::test_slow: A fit takes")
            (record,) = Path("kept").glob("*.json")
            wait_until(lambda: repaudit.load(record).pairs)
        finally:
            os.killpg(process.pid, getattr(signal, ending))
    assert not repaudit.load(record).finished and repaudit.verify(record).ok


REDIRECTING_TEST = """
import contextlib, io, logging, sys

def test_redirecting():
    with contextlib.redirect_stdout(io.StringIO()) as out:
        logging.getLogger("repaudit.progress").warning("A forecast.")
        assert sys.stdout is out
"""


@pytest.mark.slow
def test_a_forecast_leaves_the_redirect_of_a_test_in_place(write):
    command = [sys.executable, "-m", "pytest", write(REDIRECTING_TEST, "test_redirecting.py")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "A forecast." in done.stderr, done.stdout
