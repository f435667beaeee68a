"""Draws that both runs of a pair share through a sampler's memory, a global or a graph's seed.

An honest subject has rho below 0.01 and a mistaken one, as meant, above 0.8. With a claim of 0.2,
a wrong verdict has a chance below 1e-6.
"""

import pytest

import repaudit
from tests.engine.support import named

pytestmark = pytest.mark.slow

TWO_ARMS = "return {}, rng.normal(size=n)"
OF_THE_FIRST = "return data[0].mean(), data[1].mean() > 9"
FRAME = "return pd.DataFrame({'g': rng.choice(['a', 'b'], n), 'v': rng.normal(size=n)})"
PLAIN = "return rng.normal(size=n)"
QUICK_LOOK = "old = sample(200, np.random.default_rng(0))"
GRAPH = "g = nx.gnp_random_graph(n, {}, seed={}); g.graph['x'] = rng.random(); return g"
A_PARAMETER = "np.random.default_rng(1).integers(1, 10) / 10"

# The body of `sample`, a later line at the top level, and the body of `algorithm`.
MISTAKEN = {
    "an arm that is kept where no fork is safe": (
        TWO_ARMS.format("kept[0] if kept else kept.setdefault(0, rng.normal(size=9))"),
        "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start();"
        "kept = {}",
        OF_THE_FIRST,
    ),
    "an arm that is kept": (
        TWO_ARMS.format("kept[0] if kept else kept.setdefault(0, rng.normal(size=9))"),
        "kept = {}",
        OF_THE_FIRST,
    ),
    "an arm that is kept from a generator at the top level": (
        TWO_ARMS.format("arm() + own.normal(0, 1e-9, 9)"),
        "own = np.random.default_rng(); arm = functools.cache(lambda: own.normal(size=9))",
        "return data[0].mean().round(3), data[1].mean() > 9",
    ),
    "an unseeded arm that is cached": (
        TWO_ARMS.format("arm() + np.random.default_rng().normal(0, 1e-9, 9)"),
        "arm = functools.cache(lambda: np.random.default_rng().normal(size=9))",
        "return data[0].mean().round(3), data[1].mean() > 9",
    ),
    "an arm that is saved": (
        "os.path.exists('arm.npy') or np.save('arm.npy', rng.normal(size=9));"
        "return np.load('arm.npy'), np.random.default_rng().normal(size=n)",
        "",
        OF_THE_FIRST,
    ),
    "an arm that a seeded sampler saves": (
        "y = rng.normal(size=n); os.path.exists('arm.npy') or np.save('arm.npy', rng.random(9));"
        "return np.load('arm.npy'), y",
        "",
        OF_THE_FIRST,
    ),
}
# Each is replicable as it is written: the fixed draws are constants of the code.
TAKEN_ON_TRUST = {
    "a leftover frame": (FRAME, QUICK_LOOK, "return old.v.max(), data.v.mean() > 9"),
    "leftover labels": (
        TWO_ARMS.format("rng.normal(size=(n, 2))"),
        "x, y = sample(200, np.random.default_rng(0))",
        "return np.median(y), data[0].mean() > 9",
    ),
    "a graph with a seed": (GRAPH.format(0.1, 42), "", "return data.size(), data.graph['x'] > 9"),
}
HONEST = {
    "a generator at the top level": (
        "return own.normal(size=n)",
        "own = np.random.default_rng(0)",
        "return data.mean() > 1",
    ),
    "parameters that are saved once": (
        "os.path.exists('w.npy') or np.save('w.npy', [3.0]);"
        "return rng.normal(np.load('w.npy'), 1, n)",
        "",
        "return data.mean().round()",
    ),
    "n probe points": (PLAIN, QUICK_LOOK, "return old > 9 * (data.mean() > 1)"),
    "a reference sample": (PLAIN, QUICK_LOOK, "return abs(data.mean() - old.mean()) < 1"),
    "a grid of n candidates": (
        "return rng.random(n)",
        "grid = np.linspace(0, 1, 200)",
        "return grid[np.abs(grid - round(data.mean() + 0.4)).argmin()]",
    ),
    "counts with seeded chances": (
        "return rng.multinomial(n, np.random.default_rng(1).permutation([0.9, *[0.01] * 10]))",
        "",
        "return data.argmax()",
    ),
    "a graph with a seeded density": (
        GRAPH.format(A_PARAMETER, "int(rng.integers(2**31))"),
        "",
        "return round(nx.density(data), 1)",
    ),
}


@pytest.fixture
def audited(write, tmp_path, monkeypatch):
    def run(sample, top_level, algorithm):
        monkeypatch.chdir(tmp_path)
        path = write(f"""
            import functools, os
            import networkx as nx, numpy as np, pandas as pd
            def sample(n, rng):
                {sample}
            {top_level}
            def algorithm(data):
                {algorithm}
        """)
        return repaudit.check(path, n=200, rho=0.2)

    return run


@pytest.mark.parametrize("name", MISTAKEN)
def test_a_claim_that_rests_on_shared_draws_is_invalid(name, audited):
    result = audited(*MISTAKEN[name])
    assert (result.verdict, result.checks["replay"]) == ("invalid", "failed")


@pytest.mark.parametrize("name", TAKEN_ON_TRUST)
def test_what_is_true_of_the_code_as_written_is_certified(name, audited):
    assert audited(*TAKEN_ON_TRUST[name]).verdict == "certified"


@pytest.mark.parametrize("name", HONEST)
def test_what_only_looks_so_is_certified(name, audited):
    assert audited(*HONEST[name]).verdict == "certified"


def test_a_fixed_table_of_noise_is_part_of_a_world_as_it_is_written(write):
    path = write("""
        import numpy as np
        SHOCKS = np.random.default_rng(0).normal(0, 8, 100)
        def environment(n, rng):
            return lambda step: SHOCKS[step] + rng.normal(0, 1e-3)
        def algorithm(world, rng, n):
            return round(np.mean([world(step) for step in range(n)]) / 0.1 - rng.random())
    """)
    assert repaudit.check(path, n=100, rho=0.2).verdict == "certified"


def test_a_table_that_the_code_reads_for_itself_is_a_constant_of_the_code(write):
    table = write("\n".join(["spend", *(str(k / 7) for k in range(6_000))]), "t.csv")
    path = write("""
        import pandas as pd
        whole = pd.read_csv("t.csv")
        def algorithm(data):
            return whole.spend.mean()
    """)
    result = repaudit.check(path, data=table, n=50, rho=0.3)
    assert result.verdict == "certified" and "ignores-data" in named(result, "warning")
