"""`check --every-coin`: its cells against exact laws, and its verdicts."""

import collections
import itertools
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from scipy.stats import binom, chisquare, hypergeom

import repaudit
from repaudit.cli import run
from repaudit.commands.check.coins import cells, strategy
from repaudit.commands.check.coins.dealing import cells_by_pair, deal, dealt, ones_of, spans_of
from repaudit.commands.check.coins.ledger import SHARED_MASS, Ledger
from repaudit.commands.records import document_of
from repaudit.engine.audit.request import Request
from repaudit.engine.streams import FIRST, SECOND, Streams
from repaudit.record.parts import Rule
from repaudit.record.sections import Coins, CoinStep
from repaudit.report.formats import render
from repaudit.testing import assert_replicable
from tests.claims.support import rounded

SMALL = {"n": 12, "rho": 0.3, "every_coin": True}
WIDE = {"parameters": {"width": 2.0}}


def new_ledger(n, rho, error=0.025):
    rule = Rule(sequential=True, budget=10**6, certify_error=error, refute_error=error)
    return Ledger(SimpleNamespace(n=n, rho=rho, rule=rule, coins=Coins(shared=True), audits=[]))


def some_stretches(n):
    """A lone cell at an end, a lone one inside, and a long stretch."""
    every = cells.numbers_at(n, cells.DEPTH)
    return [(every[0],) * 2, (every[len(every) // 3],) * 2, (every[len(every) // 2], every[-3])]


def run_round(ledger, step, seed, chance_given_t, rng):
    """Count a round whose pairs differ with known chances, and return each pair's t."""
    ones = ones_of(ledger.n, spans_of(ledger.n, step), seed, step.shared).astype(int)
    ledger.count(step, seed, 1.0 * (rng.random(len(ones)) < chance_given_t[ones]))
    return ones


def rounded_mean_given_t(n, width):
    """Means that are d apart round differently with probability min(1, d / width)."""
    k, t = np.arange(n + 1)[:, None], np.arange(2 * n + 1)
    return (hypergeom.pmf(k, 2 * n, t, n) * np.minimum(1, abs(2 * k - t) / n / width)).sum(axis=0)


def exact_rho(n, width, p):
    k = np.arange(n + 1)
    law = binom.pmf(k, n, p)
    return law @ np.minimum(1, abs(k[:, None] - k) / n / width) @ law


@pytest.mark.parametrize("n", [1, 7, 30])
def test_the_weights_of_each_cell_bound_the_exact_law_of_the_rounded_mean(n):
    """Under the round's law of t, weighted pairs must differ at least as often as rho(p) / M."""
    ledger, given_t = new_ledger(n, 0.1), rounded_mean_given_t(n, 0.3)
    step = CoinStep(shared=2 * n + 1, cells=some_stretches(n))
    _, joint = cells.envelope(n, spans_of(n, step))
    assert len(joint) == 2 * n + 1
    with pytest.MonkeyPatch.context() as patch:  # One pair at each t, which scores its t.
        every_t = np.arange(2 * n + 1.0)
        patch.setattr("repaudit.commands.check.coins.ledger.ones_of", lambda *_: every_t)
        ledger.count(step, 0, every_t)
    for cell in (cells.Cell(n, k) for first, last in step.cells for k in range(first, last + 1)):
        weights, t = ledger.weighed(cell)
        tilted = weights * joint[t.astype(int)]
        rate = tilted @ given_t[t.astype(int)] / tilted.sum()
        worst = max(exact_rho(n, 0.3, cell.at(x)) for x in (0, 0.5, 1))
        assert worst <= SHARED_MASS * rate <= 1.15 * worst + 0.01 / n


@pytest.mark.parametrize("n", [1, 2, 30])
def test_no_envelope_of_a_cell_sums_to_more_than_m(n):
    every = (cells.Cell(n, number) for number in cells.numbers_at(n, cells.DEPTH))
    assert 1.04 < max(cells.envelope(n, (cell.span,))[1].sum() for cell in every) <= 17 / 16


def test_at_a_large_n_the_envelope_covers_each_coin_and_the_cells_leave_no_gap():
    every = new_ledger(10_000, 0.1).cover()
    assert (len(every), every[0].at(0), every[-1].at(1)) == (3_560, 0, 1)
    assert all(left.at(1) == right.at(0) for left, right in itertools.pairwise(every))
    chosen = (*every[:3], *every[37::370], every[-1])
    first, joint = cells.envelope(10_000, tuple(cell.span for cell in chosen))
    assert (first, len(joint)) == (0, 20_001)
    for cell in chosen:
        first, heights = cells.envelope(10_000, (cell.span,))
        assert heights.sum() <= 17 / 16
        assert (heights <= joint[first : first + len(heights)] * (1 + 1e-8)).all()
        start, last = cells.likely_ones(10_000, *cell.span, 1e-4)
        for p in (cell.at(0), cell.at(0.41), cell.at(1)):
            law = binom.pmf(np.arange(20_001), 20_000, p)
            assert (law[first : first + len(heights)] <= heights * (1 + 1e-8) + 1e-300).all()
            assert law[:start].sum() + law[last + 1 :].sum() < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize(("rho_at_the_coin", "least", "most"), [(0.2, 0, 65), (0.1, 195, 200)])
def test_the_error_rate_at_the_boundary(rho_at_the_coin, least, most):
    """Pairs differ only at the t that the cell's lowest coin favours, which hides them best.

    At an error of 0.2, more than 65 of 200 false certificates has a chance of 2e-5 at most.
    """
    n, rng = 20, np.random.default_rng(0)
    cell = cells.Cell(n, some_stretches(n)[1][0])
    favoured = np.arange(2 * n + 1) <= 2 * n * cell.at(0)
    given_t = favoured * rho_at_the_coin / binom.cdf(2 * n * cell.at(0), 2 * n, cell.at(0))
    # The other cells pull the round's law of t to where no pair differs.
    step = CoinStep(shared=600, cells=[(cell.number,) * 2, (cell.number + 6, cell.number + 20)])
    certified = 0
    for trial in range(200):
        ledger = new_ledger(n, 0.2, error=0.2)
        run_round(ledger, step, trial, given_t, rng)
        certified += ledger.is_certified(cell)
    assert least <= certified <= most


@pytest.mark.parametrize(("share_of_the_claim", "is_covered"), [(0.7, True), (1.0, False)])
def test_rounds_certify_a_true_claim_and_bound_the_worst_coin(share_of_the_claim, is_covered):
    """The second case fails on at most one seed in a million."""
    n, rng, pairs = 20, np.random.default_rng(0), 0
    worst, given_t = exact_rho(n, 0.6, 0.5), rounded_mean_given_t(n, 0.6)
    ledger = new_ledger(n, worst / share_of_the_claim, error=1e-6)
    budget = 200_000 if is_covered else 20_000
    while step := strategy.next_step(ledger, 60, pairs, budget):
        pairs += len(run_round(ledger, step, pairs, given_t, rng))
    assert (not ledger.open_cells()) == is_covered
    assert worst <= ledger.highest_bound(ledger.cover()) <= 1.6 * worst


@dataclass
class Dealt:
    """As much of a subject as dealing needs."""

    job: object
    streams: Streams
    calls: dict
    table_rows: object = None
    is_round: bool = False


@pytest.mark.parametrize("counts", [False, True])
def test_the_runs_get_the_t_that_the_sums_use_and_split_it_fairly(counts):
    # Each chi-square test raises a false alarm once in a million seeds.
    step = CoinStep(shared=3_000, cells=some_stretches(3))
    subject = Dealt(SimpleNamespace(n=3), Streams("a"), {})
    rows = dealt(Request(), step, counts).adapt(subject).table_rows
    first, second = np.array(
        [[np.sum(rows(k, s)) for s in (FIRST, SECOND)] for k in range(3_000)]
    ).T
    assert (first + second == ones_of(3, spans_of(3, step), "a", 3_000)).all()
    _, heights = cells.envelope(3, spans_of(3, step))
    assert chisquare(np.bincount(first + second), 3_000 * heights / heights.sum()).pvalue > 1e-6
    split = np.bincount(first[first + second == 3])
    assert chisquare(split, split.sum() * hypergeom.pmf(range(4), 6, 3, 3)).pvalue > 1e-6


def test_every_arrangement_of_the_ones_is_as_likely():
    rng = np.random.default_rng(0)  # It raises a false alarm once in a million seeds.
    seen = collections.Counter(tuple(np.flatnonzero(deal(2, 6, rng))) for _ in range(5_000))
    assert seen.keys() == set(itertools.combinations(range(6), 2))
    assert chisquare(list(seen.values())).pvalue > 1e-6
    assert [deal(ones, 6, rng).sum() for ones in (0, 6)] == [0, 6]


@pytest.mark.parametrize("pairs", [{5: 1}, {9: 3, 5: 1}, {5: 4, 6: 4, 7: 22}])
def test_each_cell_gets_the_pairs_of_its_step(pairs):
    assert collections.Counter(cells_by_pair(CoinStep(pairs=pairs)).tolist()) == pairs


@pytest.fixture(scope="module")
def certified():
    return repaudit.check(rounded, **SMALL, **WIDE)


def test_a_rounded_mean_is_certified_on_every_coin(certified):
    assert certified.verdict == "certified"
    assert certified.coins.certified == certified.coins.cells == 128
    assert certified.high <= 0.3
    assert repaudit.verify(certified).ok
    assert b"every distribution on" in render([document_of(certified)], "html")


def test_a_round_that_is_too_short_to_decide_anything_alone_still_has_every_check(certified):
    short = [each for each in certified.audits if each.verdict == "inconclusive"]
    assert short and all("not-made" not in each.checks.values() for each in short)


def test_a_record_without_its_last_pairs_fails_verification(certified):
    coins = structs.replace(certified.coins, steps=certified.coins.steps[:-1])
    for forged in (
        certified._with(coins=coins, audits=certified.audits[:-1]),
        certified._with(n=13),
    ):
        assert repaudit.verify(forged).status == "failed"


@pytest.mark.parametrize("change", ["twice", "whole cells", "own pairs", "counts", "unshared"])
def test_a_record_that_counts_its_pairs_otherwise_fails_verification(certified, change):
    first, *rest = certified.coins.steps
    step = {
        "twice": {"cells": first.cells * 2},
        "whole cells": {"cells": [(16, 31)]},
        "own pairs": {"shared": 0, "cells": [], "pairs": {128: first.shared}},
    }.get(change, {})
    section = {"counts": {"counts": True}, "unshared": {"shared": False}}.get(change, {})
    steps = [structs.replace(first, **step), *rest]
    forged = certified._with(coins=structs.replace(certified.coins, steps=steps, **section))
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
    assert f"is false for a coin with p = {result.coins.p}" in str(result)
    assert repaudit.verify(result).ok


@pytest.mark.slow
def test_a_claim_near_the_worst_coin_is_certified():
    def noisy(data, rng):  # rho is at most 0.24, which is 80% of the claim.
        return data[0] if rng.random() < 0.48 else None

    result = repaudit.check(noisy, **SMALL | {"max_pairs": 200_000})
    assert result.verdict == "certified"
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
def test_counts_are_certified_resumed_replayed_and_tested_afresh(tmp_path):
    file, record = tmp_path / "mine.py", tmp_path / "r.json"
    file.write_text(
        "def sample(n, rng):\n    return rng.binomial(n, 0.5)\n"
        "def algorithm(ones, rng, n):\n"
        "    assert type(ones) is int and 0 <= ones <= n\n"
        "    return round(ones / n / 2 + rng.random())\n"
    )
    flags = ["check", str(file), "--every-coin", "--counts", "-n", "12", "--rho", "0.3"]
    assert run([*flags, "--json", str(record), "--max-pairs", "10"]) == 3
    assert run([*flags, "--json", str(record), "--max-pairs", "20000", "--resume"]) == 0
    assert "the count of every coin" in str(repaudit.load(record))
    assert repaudit.load(record).audited.from_python == []  # Our `sample` is not the caller's.
    assert repaudit.verify(record, replay=file).status == "replayed"
    assert repaudit.verify(record, fresh=file).ok


@pytest.mark.slow
def test_an_assertion_names_the_coin_at_which_a_threshold_on_the_count_fails():
    with pytest.raises(AssertionError, match=r"p = 0\.3[678]"):
        assert_replicable(
            lambda ones: ones > 3_719, n=10_000, rho=0.1, every_coin=True, counts=True
        )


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
        ({"counts": True, "every_coin": False}, "goes with --every-coin"),
        ({"counts": True, "sample": lambda n, rng: rng.random(n) < 0.5}, "leave out --counts"),
        ({"counts": True, "sample": lambda n, rng: rng.binomial(n, 0.5) / n}, "number of ones"),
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


@pytest.mark.slow
def test_a_claim_that_is_too_near_for_any_number_of_pairs_is_told_so():
    def parity_for_some_r(ones, rng):
        """Its rho is 0.3 at every coin but the most biased."""
        return ones % 2 if rng.random() < 0.6 else 0

    # Over 20 stretches of p share no pairs, so all are below 0.291 with a chance under 1e-6.
    options = {"every_coin": True, "counts": True, "n": 2_000, "replay": False}
    result = repaudit.check(parity_for_some_r, rho=0.31, max_pairs=5_000, **options)
    assert "only below 0.291, 6% under the claim" in " ".join(str(result).split())
