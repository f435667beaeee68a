"""Slow algorithms, whose runs each have a process, and whose pairs span two loads.

Each subject has rho = 0 or 1, but for a chance below 1e-9.
"""

import pytest

import repaudit
from repaudit.engine.audit import running
from tests.engine.support import named

SAMPLE = """
import time
import numpy as np

n, rho = 100, 0.2

def sample(n, rng):
    return rng.random(n)

def algorithm(data, rng):
"""
HONEST = "    return rng.random(), data.std() > 0.1"


@pytest.fixture(autouse=True)
def every_run_counts_as_slow(monkeypatch):
    monkeypatch.setattr(running, "ISOLATED_FROM_SECONDS", 0)


@pytest.mark.slow
def test_a_certificate_takes_few_runs_beyond_its_pairs(write):
    path = write(SAMPLE + HONEST)
    result = repaudit.check(path, jobs=2)
    assert (result.verdict, result.guards.loads, result.guards.replayed) == ("certified", 2, 6)
    assert result.runs <= 2 * (result.pairs + len(result.guards.dealt.differing)) + 12
    assert repaudit.verify(result).ok


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stray", "finding"),
    [
        ("np.random.default_rng().random()", "unshared-randomness"),
        ("str.__hash__('seed')", "hash-seed"),
    ],
)
def test_stray_randomness_counts_in_rho_and_is_named(write, stray, finding):
    result = repaudit.check(write(f"{SAMPLE}{HONEST}, {stray}"))
    assert (result.verdict, result.guards.loads, result.estimate) == ("refuted", 2, 1)
    assert named(result, "error") == {finding}


@pytest.mark.slow
def test_a_draw_at_the_top_level_counts_in_rho(write):
    source = f"{SAMPLE}{HONEST}, OFFSET\nOFFSET = np.random.random()"
    assert repaudit.check(write(source)).verdict == "refuted"


@pytest.mark.slow
def test_code_that_leaves_files_keeps_the_whole_replay(write):
    result = repaudit.check(write(f"{SAMPLE}    np.save('fit', data)\n{HONEST}"))
    assert (result.verdict, result.guards.loads) == ("certified", 1)
    assert result.guards.replayed >= 20
