"""`--threads`: what a run is given, and what the record says."""

import os
import sys
from types import SimpleNamespace

import pytest

import repaudit
from repaudit.engine.process import gpu
from repaudit.engine.process.forking import fork_is_safe
from repaudit.engine.workers.calls import usable_cores
from repaudit.engine.workers.pool import InterpreterKind
from repaudit.engine.workers.session import open_session
from tests.engine.support import ROUNDED_MEAN, bernoulli, check_here, rounded_mean

COUNTS_THREADS = """
import threadpoolctl

def loss(result):
    return max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
"""


@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="BLAS takes no more threads than cores")
def test_threads_reach_the_runs_the_scope_the_resume_and_the_replay(write):
    path = write(ROUNDED_MEAN + COUNTS_THREADS)
    result = repaudit.check(path, threads=2, pairs=3, json="record.json")
    assert (result.threads, result.loss) == (2, 2)
    assert "2 threads" in str(result).splitlines()[1]
    assert repaudit.verify("record.json", replay=path).status == "replayed"
    with pytest.raises(repaudit.RepauditError, match="--threads has changed from 2 to 1"):
        repaudit.check(path, pairs=3, json="record.json", resume=True)


def test_a_kind_of_interpreter_overrides_the_session(write):
    def setting(definition):
        import os

        return os.environ["OMP_NUM_THREADS"], os.environ.get("OMP_THREAD_LIMIT")

    with open_session(write(ROUNDED_MEAN), threads=3, will_replay=False) as session:
        assert session.call(setting, None) == ("3", None)
        assert session.call(setting, None, kind=InterpreterKind(threads=1)) == ("1", "1")


@pytest.mark.parametrize("threads", [0, -1, 1.5, "two", True, 10**9])
def test_a_bad_number_is_refused(threads):
    with pytest.raises(repaudit.RepauditError, match="threads"):
        check_here(rounded_mean, bernoulli, threads=threads)


# A true race cannot be had on demand, so these vary exactly when the race's condition holds.
VARIES = """
import os, time
n = 50

def sample(n, rng):
    return rng.random(n)

def algorithm(data):
    return data.sum(), time.time_ns() if {condition} else 0
"""
ON_A_GPU = """
import os, sys, time
from repaudit.engine.process import gpu

gpu.room = lambda: 1
switched_on = []
gpu.make_deterministic = lambda: switched_on.append(True)
"""


def message_of(result):
    (finding,) = (each for each in result.findings if each.name == "unshared-randomness")
    return finding.message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("condition", "threads", "said"),
    [
        ("os.environ['OMP_NUM_THREADS'] != '1'", 2, "Use --threads 1"),
        ("os.environ.get('NUMBA_NUM_THREADS') != '1'", 1, "threads of its own"),
        ("True", 2, "No experiment showed why"),
    ],
)
def test_threads_are_named_only_if_one_thread_cures_it(condition, threads, said, write):
    result = repaudit.check(write(VARIES.format(condition=condition)), threads=threads, pairs=3)
    assert said in message_of(result)
    assert ("Threads are the cause" in message_of(result)) == (condition != "True")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("condition", "said"),
    [("not switched_on", "A GPU kernel is not deterministic"), ("refuse()", "that cumsum_cuda is")],
)
def test_a_kernel_is_named_on_a_stand_in_for_a_gpu(condition, said, write):
    refuses = """
def refuse():
    if switched_on:
        raise RuntimeError("cumsum_cuda does not have a deterministic implementation, but ...")
    return True
"""
    path = write(ON_A_GPU + VARIES.format(condition=condition) + refuses)
    message = message_of(repaudit.check(path, pairs=2))
    assert said in message
    assert "torch.use_deterministic_algorithms(True)" in message


@pytest.mark.slow
def test_on_a_stand_in_gpu_one_process_replays_and_still_sees_state(write, tmp_path):
    body = f"""
seen = []
def sample(n, rng):
    return rng.random(n)

def algorithm(data, warm=False):
    with open({str(tmp_path / "pids.log")!r}, "a") as log:
        print(os.getpid(), file=log)
    seen.append(data.sum())
    return seen[0] if warm else seen[-1]
"""
    path = write(ON_A_GPU + body)
    assert repaudit.check(path, pairs=8).guards.replayed == 8
    # The worker, the replay, and at most one more that looks for stale files.
    assert len(set((tmp_path / "pids.log").read_text().split())) <= 3
    warm = repaudit.check(path, pairs=8, parameters={"warm": True})
    assert (warm.verdict, warm.findings[0].name) == ("invalid", "carried-state")


@pytest.mark.parametrize(("free", "room"), [(0.5, 1), (13, 2), (61, 10)])
def test_as_many_workers_as_fit_on_the_fullest_device(free, room, monkeypatch):
    cuda = SimpleNamespace(
        is_initialized=lambda: True,
        device_count=lambda: 2,
        max_memory_reserved=[0, 4 * 2**30].__getitem__,
        empty_cache=lambda: None,
        mem_get_info={1: (free * 2**30, 80 * 2**30)}.__getitem__,
    )
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    assert gpu.room() == room


TORCH_WITH_THREADS = """
import torch
torch.set_num_threads(2)
torch.ones(300, 300) @ torch.ones(300, 300)
"""
# An open file stands in for the device that `torch.cuda.is_available()` opens.
A_DRIVER = """
from repaudit.engine.process import forking
forking._GPU_DEVICES += ("/dev/zero",)
DEVICE = open("/dev/zero", "rb")
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize(
    ("top", "threads", "is_safe"),
    [
        ("import pandas", 1, True),
        ("import numpy as np\nnp.ones((500, 500)) @ np.ones((500, 500))", 2, True),
        (TORCH_WITH_THREADS, 1, False),
        (A_DRIVER, 1, False),
    ],
    ids=["an allocator's thread", "BLAS", "OpenMP", "a GPU's driver"],
)
def test_native_threads_and_drivers_rule_out_a_fork(top, threads, is_safe, write):
    if "torch" in top:
        pytest.importorskip("torch")
    with open_session(write(top + ROUNDED_MEAN), threads=threads, will_replay=False) as session:
        assert session.call(lambda _: fork_is_safe(), None) is is_safe


# It varies exactly when it has threads, by far less than the tolerance of the second case.
RACER = """
import time
from sklearn.base import BaseEstimator

class Racer(BaseEstimator):
    def __init__(self, n_jobs=None):
        self.n_jobs = n_jobs

    def fit(self, X):
        self.mean_ = round(X.mean()) + (self.n_jobs != 1) * time.perf_counter() / 1e12
        return self

estimator = Racer(n_jobs={})

def sample(n, rng):
    return rng.normal(size=(n, 1))

def output(model):
    return model.mean_
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_jobs", "tolerance", "verdict"),
    [(4, None, "invalid"), (-1, None, "invalid"), (4, 0.01, "certified")],
)
def test_an_estimator_is_tested_with_the_threads_it_asks_for(n_jobs, tolerance, verdict, write):
    result = repaudit.check(write(RACER.format(n_jobs)), rho=0.5, tolerance=tolerance)
    assert result.verdict == verdict and repaudit.verify(result).ok
    if verdict == "invalid":
        assert f"asks for (n_jobs={n_jobs})" in message_of(result)
    else:
        assert "Set by the audit: one thread, n_jobs=1." in " ".join(str(result).split())


@pytest.mark.slow
@pytest.mark.skipif(usable_cores() < 2, reason="a race needs two cores")
def test_the_race_in_gblinear_is_not_certified(write):
    """Its threads update the weights with no lock, and all 16 fits would have to miss that."""
    path = write("""
        from xgboost import XGBRegressor

        estimator = XGBRegressor(booster="gblinear", nthread=4, n_estimators=5)

        def sample(n, rng):
            X = rng.normal(size=(n, 40)) + rng.normal(size=(n, 1))
            return X, X.sum(axis=1)

        def output(model):
            return model.coef_
    """)
    result = repaudit.check(path, n=2_000, pairs=8)
    assert result.checks["replay"] == "failed" and "(nthread=4)" in message_of(result)
