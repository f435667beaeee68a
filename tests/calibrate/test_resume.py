import signal
import time
from pathlib import Path

import pytest

import repaudit
from repaudit.engine.audit.checkpoints import Interrupted
from repaudit.errors import RepauditError
from repaudit.record.result import to_json
from tests.calibrate.support import calibrated, mean

OPTIONS = {"pairs": 6, "json": "record.json", "out": "grid.json"}

AUDIT = """
import os, time
n, rho = 50, 0.5

def sample(n, rng):
    return rng.normal(size=(n, 3))

def algorithm(data, rng):
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return data.mean(axis=0) + rng.random()

def loss(x):
    return abs(x - 0.5).sum()
"""


class Counted:
    """A mean and a loss that count their calls, and press Ctrl-C at one of them."""

    def __init__(self, stop_at=None):
        self.calls, self.fits, self.stop_at = 0, 0, stop_at

    def algorithm(self, data):
        self.fits += 1
        return mean(data)

    def loss(self, x):
        self.calls += 1
        if self.calls == self.stop_at:
            signal.raise_signal(signal.SIGINT)
        return ((x - 3) ** 2).sum()

    def run(self, **options):
        return calibrated(self.algorithm, loss=self.loss, **OPTIONS | options)


@pytest.fixture(autouse=True)
def hears_ctrl_c():
    """A shell starts its background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="module")
def whole():
    counted = Counted()
    return counted.run(json=None, out=None), counted


@pytest.mark.slow
@pytest.mark.parametrize("stop_at", [1, 5, 100, -20], ids=["start", "pilot", "pricing", "audit"])
def test_an_interrupted_calibration_ends_as_an_uninterrupted_one(stop_at, whole, folder):
    with pytest.raises(Interrupted) as stopped:
        Counted(stop_at % whole[1].calls).run()
    kept = repaudit.load("record.json")
    assert str(stopped.value.result).startswith("INCONCLUSIVE") and not Path("grid.json").exists()
    assert repaudit.verify("record.json").ok
    assert kept.runs >= {1: 0, 5: 2, 100: 40, -20: 46}[stop_at]
    resumed = Counted()
    assert to_json(resumed.run(resume=True)) == to_json(whole[0])
    first_pair_again = 2 * (kept.pairs > 0)
    assert resumed.fits == whole[1].fits - kept.runs + first_pair_again
    finished = Counted()
    assert to_json(finished.run(resume=True)) == to_json(whole[0]) and not finished.fits


@pytest.mark.slow
@pytest.mark.parametrize("stop_at", [5, -20], ids=["pilot", "audit"])
def test_resuming_refuses_another_calibration(stop_at, whole, folder):
    with pytest.raises(Interrupted):
        Counted(stop_at % whole[1].calls).run()
    for change, name in [({"seed": 1}, "seed"), ({"pilot": 30}, "--pilot"), ({"rho": 0.4}, "rho")]:
        with pytest.raises(RepauditError, match=f"{name} has changed"):
            Counted().run(resume=True, **change)


@pytest.mark.slow
def test_a_larger_budget_goes_on_with_the_same_grid(folder):
    first = Counted().run(pairs=None, max_pairs=3)
    longer = Counted().run(pairs=None, max_pairs=5, resume=True)
    assert (first.pairs, longer.pairs, longer.runs) == (3, 5, first.runs + 4)
    assert longer.calibration == first.calibration


@pytest.mark.slow
def test_the_command_survives_a_kill_whatever_the_number_of_workers(write, start):
    file = write(AUDIT)
    common = ("calibrate", file, "--pilot", 40, "--pairs", 8)
    killed = start(*common, "--json", "a.json", "--jobs", 1, PAUSE="0.05")
    while not Path("a.json").exists():
        assert killed.poll() is None, killed.communicate()
        time.sleep(0.02)
    killed.kill()
    killed.wait()
    assert repaudit.load("a.json").calibration.pilot
    runs = [
        start(*common, "--json", "a.json", "--jobs", 2, "--resume", PAUSE="0.02"),
        start(*common, "--json", "b.json", "--jobs", 1, "--out", "other.json"),
    ]
    for run in runs:
        printed, errors = run.communicate()
        assert "The grid" in printed, printed + errors
    assert Path("a.json").read_text() == Path("b.json").read_text()
    assert Path("grid.json").read_text() == Path("other.json").read_text()
    assert repaudit.verify("a.json", replay=file).status == "replayed"


THROUGH_A_FILE = """
import os, time
import numpy as np
n, rho, fits = 50, 0.5, []

def sample(n, rng):
    return rng.normal(size=(n, 3))

def algorithm(data):
    fits.append(data)
    if len(fits) == int(os.environ["FAIL_AT"]):
        raise OSError("the disk is full")
    np.save(os.environ["SCRATCH"], data.mean(axis=0))
    time.sleep(0.05)
    return np.load(os.environ["SCRATCH"])
"""


@pytest.mark.slow
def test_a_resumed_pilot_keeps_to_one_worker_if_its_fits_share_a_file(
    write, tmp_path_factory, monkeypatch
):
    monkeypatch.setenv("SCRATCH", str(tmp_path_factory.mktemp("outside") / "fit.npy"))

    def calibration(fail_at=0, **options):
        monkeypatch.setenv("FAIL_AT", str(fail_at))
        options |= {"pilot": 60, "pairs": 1, "replay": False, "jobs": 2}
        return repaudit.calibrate(write(THROUGH_A_FILE), **options).calibration

    assert 0 in calibration(fail_at=9, json="record.json").pilot
    resumed = calibration(json="record.json", resume=True)
    assert resumed.grid is not None and resumed == calibration()
