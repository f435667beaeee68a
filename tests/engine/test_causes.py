"""A message names a cause of stray randomness only if an experiment pointed to it."""

import linecache
import runpy

import pytest

import repaudit
from repaudit.engine.causes.diagnosis import UNKNOWN
from repaudit.engine.process.entropy import noting_draws
from repaudit.engine.workers.session import open_session
from tests.engine.support import named

SAMPLER = "def sample(n, rng):\n    return rng.normal(size=(n, 6))\n"

UNSEEDED_LIBRARY = """\
from scipy.stats import qmc

def algorithm(data, rng):
    design = qmc.LatinHypercube(2).random(4)
    return design + data.mean()
"""
ROWS_IN_ANY_ORDER = """\
import time
import pandas as pd

def algorithm(data, rng):
    groups = sorted(range(30), key=lambda group: hash(str((group, time.time_ns()))))
    return pd.DataFrame({"group": groups, "mean": data[groups, 0]})
"""
RESEEDED_FROM_ENTROPY = """\
import random

def algorithm(data, rng):
    random.seed()
    return data.mean() + random.random()
"""
THE_CLOCK = """\
import time

def algorithm(data, rng):
    return data.mean() + time.perf_counter()
"""


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (UNSEEDED_LIBRARY, "no seed at line 4 of my_algo.py"),
        (ROWS_IN_ANY_ORDER, "the same values in another order"),
        (RESEEDED_FROM_ENTROPY, "no seed at line 4 of my_algo.py"),
        (THE_CLOCK, UNKNOWN),
    ],
    ids=["library", "order", "reseeded", "clock"],
)
@pytest.mark.slow
def test_the_cause_is_the_one_that_was_shown(code, cause, write):
    result = repaudit.check(write(code + SAMPLER), n=30, pairs=4, jobs=1)
    (finding,) = [each for each in result.findings if each.name == "unshared-randomness"]
    assert cause in finding.message
    assert ("no seed at" in finding.message) == ("no seed at" in cause)


def test_a_library_that_draws_as_it_is_imported_costs_no_second_replay(write, monkeypatch, folder):
    write("import random\nNAME = random.random()", "site-packages/drawing.py")
    monkeypatch.setenv("PYTHONPATH", str(folder / "site-packages"))
    monkeypatch.syspath_prepend(folder / "site-packages")
    top = "import drawing\nimport numpy as np\nTURN = np.random.RandomState(0).rand()\n"
    code = f"{top}{SAMPLER}def algorithm(data, rng):\n    return data.mean() + TURN\n"
    result = repaudit.check(write(code), n=30, pairs=5, jobs=1)
    assert (result.guards.replay, result.runs) == ("passed", 2 * 5 + 5)


@pytest.mark.parametrize("helper", ["{library}\n{coin}", "{coin}\n{library}"])
def test_a_coin_tossed_at_load_is_noted_beside_such_a_library(helper, write, monkeypatch, folder):
    """Two loads often toss it alike, so only the mark gets each replayed run a load of its own."""
    write("import random\nNAME = random.random()", "site-packages/drawing.py")
    monkeypatch.setenv("PYTHONPATH", str(folder / "site-packages"))
    lines = helper.format(library="import drawing", coin="HEADS = random.random() < 1")
    write(f"import random\n{lines}", "helper.py")
    with open_session(write(f"import helper\n{SAMPLER}algorithm = len"), jobs=1) as session:
        assert session.description.drawn_at_load != session.second_load().result().drawn_at_load


@pytest.mark.parametrize(
    ("draw", "is_noted"),
    [
        ("np.random.default_rng().random()", True),
        ("np.random.RandomState().rand()", True),
        ("random.Random().random()", True),
        ("random.SystemRandom().random()", True),
        ("secrets.randbelow(2)", True),
        ("os.urandom(1)", True),
        ("uuid.uuid4()", True),
        ("np.random.default_rng(0).random()", False),
        ("np.random.RandomState(0).rand()", False),
        ("random.Random(0).random()", False),
    ],
)
def test_a_generator_made_at_load_is_noted_unless_it_has_a_seed(draw, is_noted, write):
    path = write(f"import os, random, secrets, uuid\nimport numpy as np\n{draw}")
    linecache.clearcache()  # An earlier test may have had this path.
    with noting_draws() as before:
        pass  # An earlier test may have drawn from torch.
    with noting_draws() as marks:
        runpy.run_path(str(path))
    assert (marks != before) == is_noted


@pytest.mark.slow
@pytest.mark.parametrize(
    ("top", "is_noted"),
    [("torch.rand(1)", True), ("torch.manual_seed(0); torch.rand(1)", False), ("pass", False)],
)
def test_a_draw_from_torch_at_load_is_noted_unless_it_has_a_seed(top, is_noted, write):
    pytest.importorskip("torch")
    with open_session(write(f"import torch\n{top}\n{SAMPLER}algorithm = len"), jobs=1) as session:
        loads = session.description, session.second_load().result()
    assert (loads[0].drawn_at_load != loads[1].drawn_at_load) == is_noted


@pytest.mark.slow
@pytest.mark.parametrize(
    ("top", "seed", "said"),
    [
        ("import time", "int(time.time())", UNKNOWN),
        ("from datetime import datetime", "datetime.now().second", UNKNOWN),
        ("import time\nSEED = int(time.time())", "SEED", "changes each time the code is loaded"),
    ],
    ids=["time", "datetime", "top level"],
)
def test_a_seed_from_the_clock_is_caught_and_is_no_memory(top, seed, said, write):
    code = f"""
import numpy as np
{top}

def algorithm(data):
    return np.random.default_rng({seed}).random(), data.mean() > 3
"""
    result = repaudit.check(write(code + SAMPLER), n=30, rho=0.5, jobs=1)
    assert (result.verdict, named(result, "error")) == ("invalid", {"unshared-randomness"})
    assert said in result.findings[0].message and "remembers" not in str(result)


@pytest.mark.slow
def test_a_difference_that_no_experiment_explains_names_no_cause(write):
    """Only the fourth run of a process is odd, and the experiments make it in no such place."""
    code = """
RUNS = []

def algorithm(data, rng):
    RUNS.append(0)
    return rng.random(), len(RUNS) == 4
"""
    result = repaudit.check(write(code + SAMPLER), n=30, pairs=4, jobs=1)
    assert (result.verdict, named(result, "error")) == ("invalid", {"replay-differs"})
    assert repaudit.verify(result).ok
