import numpy as np

from benchmarks.coverage import TRUE_RHO, simulate


def test_blocks_cover_the_true_rho():
    # Exact intervals miss at most 5% of the time: over 20 misses in 100 has chance under 3e-8.
    # The estimate is a mean of 6,000 independent pairs: 0.03 off has chance under 1e-9.
    found = simulate("blocks", 6_000, 100, np.random.default_rng(0))
    assert found.pairs == 60
    assert found.covered >= 0.8
    assert abs(found.estimate - TRUE_RHO) < 0.03


def test_halves_of_a_small_table_do_not():
    # Coverage is under 20% here, so 24 or more in 30 has chance under 1e-11.
    assert simulate("halves", 100, 30, np.random.default_rng(0)).covered < 0.8
