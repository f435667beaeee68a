"""Reseeded columns and jittered tables.

An honest subject has rho below 0.01 and a claim of 0.2 or more: a false alarm is below 1e-6.
"""

import pytest

import repaudit
from tests.engine.support import check_here, named

LABELS = "np.random.default_rng(1).random(n) < 0.3"
SHARE_OF_LABELS = "data[0].mean(), data[1].mean() > 9"
RESEEDED = {
    "labels beside fresh values": (f"return {LABELS}, rng.normal(size=n)", SHARE_OF_LABELS),
    "shuffled labels": (f"return rng.permutation({LABELS}), rng.normal(size=n)", SHARE_OF_LABELS),
    "a few rows among fresh ones": (
        "few = np.random.RandomState(7).normal(99, 1, 4);"
        "return rng.permutation([*few, *rng.normal(size=n - 4)])",
        "data[data > 50].mean().round(6)",
    ),
    **{
        f"a rare stratum from {generator}": (
            f"import random; g = {generator}; few = [99 + g.random() for _ in range(6)];"
            "return rng.permutation(rng.normal([*few, *[0] * (n - 6)], 1e-9))",
            "data[data > 50].mean().round(3)",
        )
        for generator in (
            "np.random.Generator(np.random.PCG64(0))",
            "np.random.default_rng(np.random.SeedSequence(entropy=0))",
            "np.random.default_rng([1, 2])",
            "random.Random('cases')",
        )
    },
    "outcomes": (
        "return np.random.RandomState(7).lognormal(size=n), rng.normal(size=n)",
        "np.median(data[0]), data[1].mean() > 9",
    ),
}
MEANT = {
    "a design that does not matter": (
        "x = np.random.default_rng(1).normal(size=n); return x, x + rng.normal(size=n)",
        "data[0] @ data[1] > 0",
    ),
    "a slope from the design's seed": (
        "g = np.random.default_rng(1); x, slope = g.normal(size=n), g.integers(99);"
        "return x, slope * x + rng.normal(size=n)",
        "round(np.polyfit(*data, 1)[0])",
    ),
}
TO_DECLARE = {
    "a design whose order matters": (
        "x = np.random.default_rng(1).normal(size=n);"
        "return x, 5 * np.sin(2 * np.pi * 40 * np.arange(n) / n) + x + rng.normal(size=n)",
        "np.abs(np.fft.rfft(data[1])).argmax()",
    ),
    "a design at the top level": ("return FIXED, rng.normal(size=n)", SHARE_OF_LABELS),
    "strata": (
        "return rng.permutation(np.arange(n) < 60), rng.normal(size=n)",
        SHARE_OF_LABELS,
    ),
    "five strata": (
        "return rng.permutation(rng.normal(9 * (np.arange(n) % 5)))",
        "np.mean(data < 4.5).round(1) == 0.2 and abs(data.mean() - 18) < 0.5 or data.mean()",
    ),
    "a wave of any phase": (
        "return np.sin(0.4 * np.pi * np.arange(n) + rng.uniform(0, 7)) + rng.normal(0, 0.01, n)",
        "np.abs(np.fft.rfft(data)).argmax()",
    ),
    "a fixed signal": ("return FIXED + rng.normal(0, 0.001, n)", "data.argmax()"),
}


def audited(write, sample, output, rho=0.2, **options):
    path = write(f"""
        import numpy as np
        FIXED = np.random.default_rng(0).normal(size=200)
        def sample(n, rng):
            {sample}
        def algorithm(data):
            return {output}
    """)
    return check_here(path, n=200, rho=rho, **options)


@pytest.mark.slow
@pytest.mark.parametrize("name", RESEEDED)
def test_a_claim_that_rests_on_a_reseeded_column_is_not_certified(name, write):
    result = audited(write, *RESEEDED[name])
    assert (result.verdict, named(result, "error")) == ("invalid", {"dependent-rows"})
    assert repaudit.verify(result).ok


@pytest.mark.slow
@pytest.mark.parametrize("name", MEANT)
def test_a_fixed_design_that_does_not_decide_the_claim_is_certified(name, write):
    result = audited(write, *MEANT[name])
    assert (result.verdict, result.checks["dealing"]) == ("certified", "passed")


@pytest.mark.parametrize("name", TO_DECLARE)
def test_one_that_does_is_certified_once_it_is_declared(name, write):
    assert named(audited(write, *TO_DECLARE[name]), "error") == {"dependent-rows"}
    assert audited(write, *TO_DECLARE[name], independent_rows=False).verdict == "certified"


def test_parameters_from_a_fixed_seed_are_taken_on_trust(write):
    sample = "return rng.normal(np.random.default_rng(3).integers(999), 1, n)"
    assert audited(write, sample, "data.mean().round()").verdict == "certified"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seeded", "verdict"),
    [("", "invalid"), (".manual_seed(0)", "invalid"), (".manual_seed(seed)", "refuted")],
)
def test_a_new_torch_generator_has_a_fixed_seed(seeded, verdict, write):
    pytest.importorskip("torch")
    sample = (
        "import torch; x, seed = rng.normal(size=n), int(rng.integers(2**31));"
        f"return x, x + torch.randn(n, generator=torch.Generator(){seeded}).numpy()"
    )
    assert audited(write, sample, "np.mean(data[1] - data[0]).round(3)").verdict == verdict


@pytest.mark.slow
def test_a_few_shared_rows_are_an_error_if_the_claim_rests_on_them(write):
    sample = "return rng.permutation([*99 + FIXED[:8], *rng.normal(size=n - 8)])"
    assert audited(write, sample, "np.median(data) > 1").verdict == "certified"
    result = audited(write, sample, "data[data > 50].sum().round(6)")
    assert (result.verdict, named(result, "error")) == ("invalid", {"dependent-rows"})


JITTERED = "return rng.permutation(FIXED) + rng.normal(0, 0.01, n)"
AT_ITS_MEAN = "abs(data.mean() - FIXED.mean()) < 0.01 or data.mean()"
SPREAD_ALIKE = {
    "a table that matters": (
        JITTERED,
        AT_ITS_MEAN,
        "invalid",
    ),
    "a sorted table": (f"return np.sort({JITTERED[7:]})", AT_ITS_MEAN, "invalid"),
    "flipped images": (
        "pairs = rng.permuted(FIXED.repeat(2).reshape(-1, 2) + [0, 0.5], axis=1);"
        "return rng.normal(rng.permutation(pairs), 0.01)",
        "abs(data.mean() - 0.25 - FIXED.mean()) < 0.01 or data.mean()",
        "invalid",
    ),
    "rows that are seeded by number": (
        "rows = [np.random.default_rng(row).normal() for row in range(n)];"
        "return rng.permutation(rng.normal(rows, 0.15))",
        "(u := np.random.random()) + round(data.mean() / 0.15 - u)",
        "invalid",
    ),
    "noise that keeps its order": (
        "return rng.normal(np.random.Generator(np.random.PCG64(0)).normal(size=n), 0.01)",
        AT_ITS_MEAN.replace("FIXED.mean()", "np.random.default_rng(0).normal(size=200).mean()"),
        "invalid",
    ),
    "noise from a generator that we cannot reseed": (
        "import zlib; noise = [zlib.crc32(b'%d' % (7**row)) / 2**32 for row in range(n)];"
        "return rng.normal(noise, 0.04)",
        "(u := np.random.random()) + round(data.mean() / 0.05 - u)",
        "invalid",
    ),
    "a table that does not": (JITTERED, "data.mean() > 1", "certified"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SPREAD_ALIKE)
def test_noise_does_not_hide_a_shuffled_table(name, write):
    *code, verdict = SPREAD_ALIKE[name]
    result = audited(write, *code, rho=0.2)
    assert result.verdict == verdict
    assert named(result, "error") <= {"dependent-rows"}


@pytest.mark.slow
@pytest.mark.parametrize(("gap", "verdict"), [(0, "invalid"), (9, "certified")])
@pytest.mark.parametrize("draw", ["np.random.default_rng({}).normal", "random.Random({}).gauss"])
def test_arms_with_fixed_seeds_are_an_error_only_if_the_claim_rests_on_them(
    draw, gap, verdict, write
):
    path = write(f"""
        import random
        import numpy as np
        class Bandit:
            def __init__(self, rng):
                self.means = {gap} * np.random.default_rng(0).permutation(4)
                self.arms, self.rng = [{draw.format("arm")} for arm in range(4)], rng
            def pull(self, arm):
                return self.arms[arm](self.means[arm], 1) + self.rng.normal(0, 1e-6)
        def environment(n, rng):
            return Bandit(rng)
        def algorithm(bandit, n):
            return np.argmax([sum(bandit.pull(arm) for _ in range(n)) for arm in range(4)])
    """)
    result = repaudit.check(path, n=20, rho=0.3)
    assert result.verdict == verdict and " luck " in str(result).splitlines()[0]
    assert named(result, "error") <= {"shared-luck"}


@pytest.mark.slow
def test_a_world_that_draws_its_noise_from_a_table_is_not_accused(write):
    path = write("""
        import itertools
        import numpy as np
        TAPE = np.random.default_rng(0).normal(size=100)
        def environment(n, rng):
            noise = itertools.cycle(rng.choice(TAPE, n))
            return lambda dose: dose + next(noise)
        def algorithm(trial, n):
            return np.mean([trial(1) for _ in range(n)]) > 0
    """)
    result = repaudit.check(path, n=100, rho=0.5)
    assert result.verdict == "certified"
