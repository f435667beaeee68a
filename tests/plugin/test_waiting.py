"""A slow test says how long it will take, and leaves its record however it is stopped."""

import io
import logging
import os
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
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


def test_a_forecast_leaves_the_redirects_of_a_test_in_place():
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        logging.getLogger("repaudit.progress").warning("A forecast.")
        assert (sys.stdout, sys.stderr) == (out, err)
