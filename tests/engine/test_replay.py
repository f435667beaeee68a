"""Which runs are replayed, and in how many loads of the code."""

import sys

import numpy as np
import pytest
from msgspec import structs

import repaudit
from repaudit.engine.pairs.replay_choice import DIGEST_KEPT
from repaudit.engine.scoring.state import AuditState
from repaudit.engine.streams import SHARED, Streams
from repaudit.engine.values.hashing import glance_hash
from repaudit.record.progress import PairOutcome
from tests.engine.support import bernoulli, check_here, named, rounded_mean

BOUNDED_CACHE = """
    import numpy as np
    CACHE = {{}}

    def sample(n, rng):
        return {source}.normal(size=n)

    def algorithm(data, seed):
        if len(CACHE) < 400:
            return CACHE.setdefault(seed, data.mean())
        return CACHE.get(seed, data.mean())
"""


@pytest.mark.parametrize("source", ["rng", "np.random.default_rng()"])
@pytest.mark.slow
def test_a_cache_that_stops_acting_is_found_in_earlier_pairs(write, source):
    path = write(BOUNDED_CACHE.format(source=source))
    result = repaudit.check(path, n=10, rho=0.3, pairs=500, jobs=1)
    assert (result.verdict, named(result, "error")) == ("invalid", {"carried-state"})


@pytest.mark.parametrize("pairs", [1, 39, 40, 41, 80, 81, 1_000, 1_281])
def test_the_choice_is_spread_out_and_does_not_depend_on_batches(pairs):
    blank = check_here(rounded_mean, bernoulli, n=10, pairs=1)._with(pairs=0, progress=None)
    blank = blank._with(rule=structs.replace(blank.rule, budget=pairs))
    choices = []
    for batch in (1, 7, pairs):
        state = AuditState(blank)
        for pair in range(pairs):
            digest = pair.to_bytes(DIGEST_KEPT)
            state.progress.ahead[pair] = PairOutcome(0, digest, digest, 0, None, None, None, None)
            if (pair + 1) % batch == 0 or pair + 1 == pairs:
                state.take_ready()
        choices.append(state.digests_to_replay())
    choice = choices[0]
    assert choices == [choice] * 3 and len(choice) == min(pairs, 40)
    assert all(int.from_bytes(digest) == pair for pair, digest in choice.items())
    assert set(range(max(0, pairs - 20), pairs)) <= choice.keys()
    assert np.diff([0, *sorted(choice)]).max() <= max(20, pairs / 10) + 4


def test_a_draw_at_the_top_level_is_not_trusted_for_coming_out_alike_twice(write, tmp_path):
    path = write(f"""
        import os, tempfile
        tempfile.mkdtemp(prefix="load", dir={str(tmp_path)!r})
        DRAW = sum(name.startswith("load") for name in os.listdir({str(tmp_path)!r}))

        def sample(n, rng):
            return rng.random(n)

        def algorithm(data, rng):
            return rng.random(), DRAW > 2
    """)
    result = repaudit.check(path, rho=0.1, jobs=1)
    assert (result.verdict, named(result, "error")) == ("invalid", {"unshared-randomness"})
    assert "`algorithm` uses changes each time" in result.findings[0].message


@pytest.mark.slow
def test_global_generators_files_and_lazy_reads_that_are_sound_are_certified(write):
    np.ones(5).tofile("table.dat")
    path = write("""
        import glob, os
        from random import random

        import numpy as np
        from numpy.random import normal

        np.random.seed(0)
        SEEDED = normal() + np.random.default_rng(0).random()
        TABLE = np.memmap("table.dat", float)
        LOG = open("log.txt", "a")

        class Dataset:
            def __init__(self, rng):
                self.rng = rng

            def __getitem__(self, index):
                return self.rng.random()

        def sample(n, rng):
            return rng.random(n), Dataset(rng)

        def algorithm(data, rng):
            print("a run", file=LOG, flush=True)
            for old in glob.glob("*.tmp"):
                os.remove(old)
            open(f"{data[1][0]}.tmp", "w").close()
            return normal() + random() + TABLE[0], bool(data[0].max() < 1)
    """)
    result = repaudit.check(path, rho=0.1, jobs=1)
    assert (result.verdict, result.pairs, result.guards.replayed) == ("certified", 45, 40)


def test_a_setting_patched_in_a_module_that_a_function_imports_is_seen(write, monkeypatch, folder):
    write("RARE = None", "late_settings.py")
    write(
        """
        def sample(n, rng):
            return rng.random(n)

        def algorithm(data, seed):
            import late_settings
            return seed, seed == late_settings.RARE
        """,
        "late_importer.py",
    )
    monkeypatch.syspath_prepend(folder)
    import late_importer
    import late_settings

    # Only pair 10 shows it, and that is none of the last three.
    late_settings.RARE = Streams(0)(SHARED, 10).integer()
    try:
        result = repaudit.check(late_importer.algorithm, late_importer.sample, rho=0.1, jobs=1)
    finally:
        del sys.modules["late_importer"], sys.modules["late_settings"]
    assert (result.verdict, named(result, "error")) == ("invalid", {"carried-state"})


@pytest.mark.slow
def test_a_samplers_scratch_file_is_no_handle_from_the_top_level(write):
    path = write("""
        import numpy as np

        def sample(n, rng):
            np.save("draw.npy", rng.random(n))
            return np.load("draw.npy")

        def algorithm(data, rng):
            return rng.random()
    """)
    result = repaudit.check(path, n=50, rho=0.3, jobs=1)
    assert (result.verdict, named(result, "error", "warning")) == ("certified", {"ignores-data"})


@pytest.mark.parametrize("source", ["np.random.default_rng()", "np.random", "random"])
@pytest.mark.slow
def test_a_coin_at_the_top_level_is_never_certified(write, source):
    """It escapes only if 41 further loads all toss as the first did: a chance of 2**-41."""
    path = write(f"""
        import random
        import numpy as np
        HEADS = bool({source}.random() < 0.5)

        def sample(n, rng):
            return rng.random(n)

        def algorithm(data, rng):
            return rng.random(), HEADS
    """)
    assert repaudit.check(path, rho=0.1, jobs=1).verdict == "invalid"


@pytest.mark.slow
def test_an_unseeded_draw_at_the_top_level_is_not_also_called_a_memory(write):
    path = write("""
        import numpy as np
        OFFSET = np.random.default_rng().random()

        def sample(n, rng):
            return rng.random(n)

        def algorithm(data, rng):
            return OFFSET + round(data.mean() + rng.random())
    """)
    result = repaudit.check(path, n=10_000, rho=0.1, pairs=200, jobs=1)
    assert (result.verdict, named(result, "error")) == ("invalid", {"unshared-randomness"})


@pytest.mark.slow
def test_two_loads_of_a_network_differ_only_if_its_weights_do():
    torch = pytest.importorskip("torch")

    def loaded(seed):
        torch.manual_seed(seed)
        return torch.nn.Linear(4, 1)

    first, again, other = [loaded(seed) for seed in (0, 0, 1)]
    assert glance_hash(first) == glance_hash(again) != glance_hash(other)
    assert glance_hash(first.state_dict()) == glance_hash(again.state_dict())


@pytest.mark.slow
def test_a_value_that_differs_by_load_is_not_blamed_for_a_memory(write):
    path = write("""
        import os
        STARTED_BY, seen = os.getpid(), []
        def sample(n, rng):
            return rng.normal(size=n)
        def algorithm(data):
            seen.append(data.mean())
            return STARTED_BY and seen[0]
    """)
    result = repaudit.check(path, n=20, rho=0.5)
    assert named(result, "error") == {"carried-state"} and "without a seed" not in str(result)


NO_FORK = {
    "a library's threads": "import polars",
    "no fork": "import os\ndel os.fork",
    "forks that crash": "import os\nos.register_at_fork(after_in_child=lambda: os._exit(9))",
}


@pytest.mark.slow
@pytest.mark.parametrize("obstacle", NO_FORK)
@pytest.mark.parametrize(("key", "outcome"), [("seed", "failed"), ("data[0]", "passed")])
def test_without_a_fork_the_replay_is_made_in_new_interpreters(obstacle, key, outcome, write):
    path = write(f"""{NO_FORK[obstacle]}
CACHE = {{}}

def sample(n, rng):
    return rng.normal(size=n)

def algorithm(data, seed):
    return CACHE.setdefault({key}, data.mean())
""")
    result = repaudit.check(path, n=20, pairs=2, jobs=1)
    assert (result.checks["replay"], result.guards.replayed) == (outcome, 2)
    assert named(result, "error") == ({"carried-state"} if outcome == "failed" else set())
