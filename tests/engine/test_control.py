"""The control, and guards that break.

Every subject has rho below 0.01 against a claim of 0.5, unless it has rho = 1.
"""

import itertools
import textwrap
from pathlib import Path

import pytest

import repaudit
from repaudit.engine.guards import control
from repaudit.engine.values.walk import Walk
from repaudit.report import phrases
from tests.engine.support import ROUNDED_MEAN, named

MOST_RUNS = 16
HARD_TO_MOVE = {
    "a rare event": """
        def sample(n, rng):
            return rng.random(n) < 1e-6
        def algorithm(data, rng):
            return data.mean() > rng.uniform(0.3, 0.7)
    """,
    "counts": """
        def sample(n, rng):
            return {"heads": int(rng.binomial(n, 0.9)), "tosses": n}
        def algorithm(data, rng):
            return data["heads"] > rng.uniform(400, 600)
    """,
    "a histogram that must add up": """
        def sample(n, rng):
            return rng.multinomial(n, [0.2] * 5)
        def algorithm(counts, rng, n):
            assert counts.sum() == n
            return counts.min() > rng.uniform(10, 50)
    """,
    "a skewed Counter": """
        from collections import Counter
        def sample(n, rng):
            return Counter(rng.choice(list("abc"), n, p=[0.8, 0.1, 0.1]).tolist())
        def algorithm(counts, rng):
            return max(counts.values()) > rng.uniform(400, 600)
    """,
    "a polars table": """
        import polars as pl
        def sample(n, rng):
            return pl.DataFrame({"group": ["a", "b"] * (n // 2), "x": rng.normal(size=n)})
        def algorithm(data, rng):
            return abs(data["x"].mean()) > rng.uniform(10, 20)
    """,
    "an Arrow table": """
        import pyarrow as pa
        def sample(n, rng):
            return pa.table({"group": ["a", "b"] * (n // 2), "x": rng.normal(size=n)})
        def algorithm(data, rng):
            return abs(data["x"].to_numpy().mean()) > rng.uniform(10, 20)
    """,
    "one count": """
        def sample(n, rng):
            return int(rng.binomial(n, 1e-6))
        def algorithm(data, rng):
            return data > rng.uniform(100, 600)
    """,
    "batches": """
        def sample(n, rng):
            for _ in range(n // 50):
                yield rng.normal(size=50)
        def algorithm(data, rng):
            return (sum(batch.mean() for batch in data) / 20 + rng.uniform(0, 99)) // 99
    """,
    "a very coarse grid": """
        def sample(n, rng):
            return rng.normal(size=n)
        def algorithm(data, rng):
            return (data.mean() + rng.uniform(0, 100)) // 100
    """,
    "a classifier that needs both labels": """
        def sample(n, rng):
            x = rng.normal(size=n)
            return x, x + rng.normal(size=n) > 0
        def algorithm(data, rng):
            x, y = data
            assert 0 < y.mean() < 1
            return (x[y].mean() - x[~y].mean() + rng.uniform(0, 20)) // 20
    """,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", HARD_TO_MOVE)
def test_an_honest_algorithm_is_moved(name, write):
    result = repaudit.check(write(HARD_TO_MOVE[name]), n=1000, rho=0.5)
    assert result.verdict == "certified"
    assert not named(result, "warning")
    assert result.guards.control in ("passed", "unneeded")
    assert result.guards.control_runs <= MOST_RUNS


def test_a_forgotten_argument_is_named_on_the_first_line_of_every_rendering(write):
    forgetful = ROUNDED_MEAN.replace("data.mean()", "0.5")
    result = repaudit.check(write(forgetful), rho=0.5)
    assert (result.verdict, named(result, "warning")) == ("certified", {"ignores-data"})
    assert 2 <= result.guards.control_runs <= MOST_RUNS
    assert "ignored the data" in str(result).splitlines()[0]
    assert "ignored the data" in phrases.scope(result)


@pytest.mark.slow
def test_a_result_that_another_process_may_keep_is_not_certified(write):
    path = write("""
        import subprocess
        def sample(n, rng):
            return rng.random(n)
        def algorithm(data, seed):
            return subprocess.check_output(["echo", str(seed)])
    """)
    result = repaudit.check(path, rho=0.5)
    assert (result.verdict, named(result, "error")) == ("invalid", {"ignores-data"})
    assert "starts other processes" in result.findings[0].message


def test_a_model_that_keeps_its_fit_outside_itself_is_not_certified(write):
    path = write("""
        class Model:
            _fitted = {}
            def predict(self, x):
                return x * self._fitted["slope"]

        def sample(n, rng):
            return rng.random(n)

        def algorithm(data, rng):
            Model._fitted["slope"] = data.mean()
            return {"model": Model()}
    """)
    result = repaudit.check(path, n=100, rho=0.5, jobs=1)
    assert (result.verdict, named(result, "error")) == ("invalid", {"ignores-data"})


@pytest.mark.slow
@pytest.mark.parametrize("is_there", [True, False])
def test_a_saved_result_is_an_input_only_if_it_was_there_before(is_there, write):
    write("0.5", "centre.txt" if is_there else "other.txt")
    path = write("""
        from pathlib import Path
        KEPT = Path("centre.txt")
        CENTRE = float(KEPT.read_text()) if KEPT.exists() else None
        def sample(n, rng):
            return rng.normal(size=n)
        def algorithm(data):
            global CENTRE
            if CENTRE is None:
                CENTRE = data.mean()
                KEPT.write_text(str(CENTRE))
            return CENTRE, data.mean() > 3
    """)
    result = repaudit.check(path, n=50, rho=0.5)
    assert named(result, "error") == (set() if is_there else {"carried-state"})
    assert ("centre.txt" in result.provenance.files) == Path("centre.txt").exists() == is_there


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fixed", "answer", "errors"),
    [
        ("random(200) < 0.3", "round(data[0].mean() / 20, 6)", {"dependent-rows"}),
        ("integers(3, size=200)", "round(data[0].mean() / 20, 6)", {"dependent-rows"}),
        ("random(200) < 0.3", "round(data[1].mean() / 20, 1)", set()),
        # It follows the fixed column alone, and would be replicable if that were fresh.
        ("normal(size=200)", "data[0].mean() > rng.uniform(1, 2)", set()),
    ],
)
def test_an_output_may_follow_a_fixed_column_only_if_the_claim_bears_it(
    fixed, answer, errors, write
):
    path = write(f"""
        import numpy as np
        FIXED = np.random.default_rng(1).{fixed}
        def sample(n, rng):
            return FIXED, rng.normal(size=n)
        def algorithm(data, rng):
            return {answer}
    """)
    result = repaudit.check(path, n=200, rho=0.5)
    assert (named(result, "error"), result.verdict == "certified") == (errors, not errors)


@pytest.mark.slow
@pytest.mark.parametrize("table", ["X", "__import__('pandas').DataFrame(X)"])
def test_the_choice_of_a_column_does_not_ignore_the_data(table, write):
    path = write(f"""
        import numpy as np
        def sample(n, rng):
            X = rng.normal(size=(n, 4))
            return {table}, X[:, 1]
        def algorithm(data):
            columns, y = np.asarray(data[0]).T, data[1]
            is_spread = len(set(y)) > 8
            return np.argmax([abs(np.corrcoef(x, y)[0, 1]) for x in columns]) if is_spread else 1
    """)
    result = repaudit.check(path, n=50, rho=0.5)
    assert result.verdict == "certified" and "ignores-data" not in named(result)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "said"),
    [("cat fixed.txt", "has no {data}"), ("sh -c 'cat fixed.txt' {data}", "sample from {data}")],
)
def test_a_program_that_reads_a_fixed_file_is_told_so(command, said, write):
    write("0.5", "fixed.txt")
    result = repaudit.check(write(ROUNDED_MEAN), command=command, n=20, rho=0.7)
    assert (result.verdict, named(result, "error")) == ("invalid", {"ignores-data"})
    assert said in result.findings[0].message and "cache" not in str(result)


@pytest.mark.slow
@pytest.mark.parametrize("refusal", ["raise ValueError", "os._exit(1)"])
def test_a_control_that_the_code_refuses_is_not_made(refusal, write):
    path = write(f"""
        import os
        def sample(n, rng):
            return 2.0 ** rng.uniform(1, 20, n)
        def algorithm(data, rng):
            if len(set(data)) < 1000 or not 2 < data.min() < sorted(data)[500] < 2**14:
                {refusal}
            return rng.random()
    """)
    result = repaudit.check(path, n=1000, rho=0.5)
    assert (result.verdict, result.checks["control"]) == ("invalid", "not-made")


@pytest.mark.slow
def test_a_model_behind_a_long_list_is_not_certified(write):
    path = write("""
        class Model:
            def predict(self, x):
                return x * SLOPE
        def sample(n, rng):
            return rng.random(n)
        def algorithm(data, rng):
            global SLOPE
            SLOPE = data.mean()
            return [Model(), *rng.random(2000).tolist()]
    """)
    result = repaudit.check(path, n=100, rho=0.7, jobs=1)
    assert (result.verdict, named(result, "error")) == ("invalid", {"ignores-data"})


def test_pairs_that_differ_need_no_control(write):
    result = repaudit.check(write(ROUNDED_MEAN), rho=0.5, parameters={"width": 1e-9})
    assert (result.guards.control, result.guards.control_runs) == ("unneeded", 0)


def test_no_replay_skips_it_and_the_scope_says_so(write):
    result = repaudit.check(write(ROUNDED_MEAN), rho=0.5, replay=False)
    assert result.guards.control is None
    assert "no control" in str(result).splitlines()[1]


def test_a_guard_that_breaks_inside_a_worker_blames_nobody(write):
    sabotage = f"""
        import {control.__name__} as control
        control._reaches_out = None
    """
    path = write(
        ROUNDED_MEAN.replace("0.5):\n    offset", "500):\n    offset") + textwrap.dedent(sabotage)
    )
    result = repaudit.check(path, rho=0.5)
    assert (result.verdict, named(result)) == ("invalid", {"guard-failed"})


def test_a_walk_gets_past_numbers_and_texts():
    held = object()
    walk = Walk().reachable([(0.5, "some text", held, 10**20, b"bytes")])
    found = list(itertools.islice(walk, 100))
    assert held in found and len(found) < 100
