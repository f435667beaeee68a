"""`check --every-coin`: its cells against exact laws, and its verdicts."""

import collections
import itertools

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from scipy.stats import binom, chisquare, hypergeom

import repaudit
from repaudit.commands.check.coins import cells
from repaudit.commands.check.coins.dealing import cells_by_pair, deal
from repaudit.commands.records import document_of
from repaudit.record.sections import CoinStep
from repaudit.report.formats import render
from tests.claims.support import rounded

SMALL = {"n": 12, "rho": 0.3, "every_coin": True}
WIDE = {"parameters": {"width": 2.0}}


def all_cells(n):
    count = cells.whole_count(n)
    return [cells.Cell(n, number) for number in range(count, count << len(cells.SHARES))]


@pytest.mark.parametrize("n", [1, 7, 60])
def test_each_cell_bounds_the_exact_law_of_the_rounded_mean(n):
    # Means that are d apart round differently with probability min(1, d / width).
    k, t = np.arange(n + 1), np.arange(2 * n + 1)
    differ = np.minimum(1, abs(k[:, None] - k) / n / 0.3)
    split = hypergeom.pmf(k[:, None], 2 * n, t, n)
    given_t = (split * np.minimum(1, abs(2 * k[:, None] - t) / n / 0.3)).sum(axis=0)
    for cell in all_cells(n):
        first, heights = cells.envelope(cell)
        rate = heights @ given_t[first : first + len(heights)] / heights.sum()
        laws = binom.pmf(k, n, np.array([[cell.at(x)] for x in np.linspace(0, 1, 5)]))
        worst = ((laws @ differ) * laws).sum(axis=1).max()
        assert worst <= cells.mass(cell) * rate <= 1.5 * worst + 0.1 / n


def test_at_a_large_n_the_envelope_covers_each_coin_and_the_cells_leave_no_gap():
    whole = cells.whole_cells(10_000)
    assert (len(whole), whole[0].at(0), whole[-1].at(1)) == (445, 0, 1)
    assert all(left.at(1) == right.at(0) for left, right in itertools.pairwise(whole))
    for cell in (*whole[:3], *whole[::37], whole[-1]):
        low, high = cell.halves
        assert (low.at(0), low.at(1), high.at(1)) == (cell.at(0), high.at(0), cell.at(1))
        first, heights = cells.envelope(cell)
        for p in (cell.at(0), cell.at(0.41), cell.at(1)):
            law = binom.pmf(np.arange(20_001), 20_000, p)
            inside = law[first : first + len(heights)]
            assert (inside <= heights * (1 + 1e-8) + 1e-300).all()
            assert law[:first].sum() + law[first + len(heights) :].sum() < 1e-25
    assert cells.mass(whole[222]) == pytest.approx(1.40, abs=0.01)
    assert sum(cells.SHARES) == pytest.approx(1)


def test_t_and_its_arrangements_have_their_laws():
    # Each check raises a false alarm once in a million seeds.
    rng, cell = np.random.default_rng(0), cells.whole_cells(3)[4]
    _, heights = cells.envelope(cell)
    drawn = np.bincount([cells.draw_ones(cell, rng) for _ in range(5_000)], minlength=7)
    assert chisquare(drawn, 5_000 * heights / heights.sum()).pvalue > 1e-6
    dealt = collections.Counter(tuple(np.flatnonzero(deal(2, 6, rng))) for _ in range(5_000))
    assert dealt.keys() == set(itertools.combinations(range(6), 2))
    assert chisquare(list(dealt.values())).pvalue > 1e-6
    assert [deal(ones, 6, rng).sum() for ones in (0, 6)] == [0, 6]


@pytest.mark.parametrize("pairs", [{5: 1}, {9: 3, 5: 1}, {5: 4, 6: 4, 7: 22}])
def test_each_cell_gets_the_pairs_of_its_step(pairs):
    assert collections.Counter(cells_by_pair(CoinStep(pairs=pairs)).tolist()) == pairs


@pytest.fixture(scope="module")
def certified():
    return repaudit.check(rounded, **SMALL, **WIDE)


def test_a_rounded_mean_is_certified_on_every_coin(certified):
    assert certified.verdict == "certified"
    assert certified.coins.certified == certified.coins.cells >= 16
    assert certified.high <= 0.3
    assert repaudit.verify(certified).ok
    assert b"every distribution on" in render([document_of(certified)], "html")


def test_a_record_without_its_last_pairs_fails_verification(certified):
    coins = structs.replace(certified.coins, steps=certified.coins.steps[:-1])
    for forged in (
        certified._with(coins=coins, audits=certified.audits[:-1]),
        certified._with(n=13),
    ):
        assert repaudit.verify(forged).status == "failed"


def odd_threshold(data):
    return data.mean() > 0.3719


def any_one(data):
    return data.any()


def first_flip_too(data, rng):
    return rounded(data, rng, 1.0), data[0]


@pytest.mark.slow
@pytest.mark.parametrize("n", [100, 10_000])
@pytest.mark.parametrize(
    ("algorithm", "least_rho"),
    [
        (odd_threshold, lambda n, p: 2 * binom.cdf(0.3719 * n, n, p) * binom.sf(0.3719 * n, n, p)),
        (any_one, lambda n, p: 2 * (1 - p) ** n * (1 - (1 - p) ** n)),
        (first_flip_too, lambda n, p: 2 * p * (1 - p)),
    ],
)
def test_it_names_a_coin_on_which_the_claim_is_false(algorithm, least_rho, n):
    result = repaudit.check(algorithm, n=n, rho=0.1, every_coin=True)
    assert result.verdict == "refuted"
    assert least_rho(n, result.parameters["p"]) > 0.1
    assert f"fails at p = {result.coins.p}" in str(result)
    assert repaudit.verify(result).ok


@pytest.mark.slow
def test_cells_are_halved_where_the_claim_is_too_tight_for_whole_ones():
    def noisy(data, rng):  # rho is at most 0.24, and 0.24 x 1.4 is above the claim.
        return data[0] if rng.random() < 0.48 else None

    result = repaudit.check(noisy, **SMALL | {"max_pairs": 200_000})
    assert result.verdict == "certified"
    assert result.coins.cells > 16
    assert repaudit.verify(result).ok


@pytest.mark.slow
def test_a_cache_is_invalid():
    def remembers(data, rng, seen={}):  # noqa: B006
        return seen.setdefault(rng.random(), data.mean())

    assert repaudit.check(remembers, **SMALL).verdict == "invalid"


@pytest.mark.slow
def test_a_file_with_no_sample_resumes_and_replays(tmp_path):
    file, record = tmp_path / "mine.py", tmp_path / "r.json"
    file.write_text(
        "def algorithm(data, rng):\n    return round(data.mean() / 2 + rng.random())\n"
        "def loss(result, truth):\n    return 0\n"
    )
    first = repaudit.check(file, json=record, max_pairs=100, **SMALL)
    assert (first.verdict, first.pairs) == ("inconclusive", 100)
    again = repaudit.check(file, json=record, max_pairs=20_000, resume=True, **SMALL)
    assert again.verdict == "certified"
    assert again.audits[0].evidence == first.audits[0].evidence
    assert repaudit.verify(record, replay=file).status == "replayed"


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_pairs(certified):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "processes": False, "dashboard_address": None, "n_workers": 2}
    with distributed.Client(**local, protocol="tcp") as client:
        result = repaudit.check(rounded, executor=client.get_executor(), **SMALL, **WIDE)
    assert [a.evidence for a in result.audits] == [a.evidence for a in certified.audits]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": pd.DataFrame({"x": [0, 1]})}, "Leave out --data"),
        ({"eps": 0.1, "delta": 0.1}, "accuracy depends on p"),
        ({"rho": None}, "State one with --rho"),
        ({"algorithm": lambda draw, rng: draw(3).mean()}, "deals n flips"),
    ],
)
def test_bad_uses(changes, message):
    with pytest.raises(repaudit.RepauditError, match=message):
        repaudit.check(**{"algorithm": rounded, **SMALL} | changes)


def majority(data):
    return data @ np.ones_like(data) > len(data) / 2  # On booleans, @ is `any`.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "sample", "message"),
    [
        (lambda k: np.round(k / 12, 1), lambda n, rng: rng.binomial(n, 0.5), "than n numbers"),
        (lambda x: np.mean(x == "H"), lambda n, rng: rng.choice(["H", "T"], n), "than n numbers"),
        (majority, lambda n, rng: rng.binomial(1, 0.5, n), "data.astype"),
    ],
)
def test_an_algorithm_that_is_constant_only_on_booleans_is_refused(algorithm, sample, message):
    with pytest.raises(repaudit.RepauditError, match=message):
        repaudit.check(algorithm, sample, **SMALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("points", "suits"),
    [
        ("rng.binomial(n, p)", False),
        ("rng.random((n, 2)), rng.random(n)", False),
        ("rng.binomial(1, p, n)", True),
        ("rng.normal(size=n).astype('f4')", True),
        ("(int(x < p) for x in rng.random(n))", True),
        ("1 / 0", True),
    ],
)
def test_the_sample_of_a_file_says_what_its_algorithm_takes(tmp_path, points, suits):
    (file := tmp_path / "mine.py").write_text(
        f"def sample(n, rng, p=0.5):\n    return {points}\n"
        "def algorithm(data):\n    return data.max(), data.sum() > 6\n"
    )
    if suits:
        assert repaudit.check(file, **SMALL).verdict == "refuted"
    else:
        with pytest.raises(repaudit.RepauditError, match="than n numbers"):
            repaudit.check(file, **SMALL)
