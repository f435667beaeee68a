import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from scipy import stats

from repaudit.errors import RepauditError
from repaudit.tables import default_probes, load_table, plan_resampling

MODES = ["halves", "bootstrap", "blocks"]


def numbered(rows):
    return load_table(pd.DataFrame({"x": np.arange(rows)}))


def grouped():
    """Forty subjects of one to four rows each, scattered over the table."""
    subject = default_rng(0).permutation(np.repeat(np.arange(40), np.arange(40) % 4 + 1))
    return load_table(pd.DataFrame({"x": subject, "who": subject}), group="who")


def plan(table, mode=None, n=None, **options):
    usual = {"probes": 0, "pairs_needed": None, "pairs_wanted": 1000, "order": default_rng(1)}
    return plan_resampling(table, mode=mode, n=n, **(usual | options))


@pytest.mark.parametrize(
    ("rows", "pairs_needed", "mode"),
    [(1125, 45, "blocks"), (1124, 45, "halves"), (5000, None, "halves")],
)
def test_blocks_are_chosen_exactly_when_they_could_settle_a_claim(rows, pairs_needed, mode):
    chosen = plan(numbered(rows), n=10, probes=5, pairs_needed=pairs_needed)
    assert (chosen.mode, chosen.units_needed(45)) == (mode, 1125)


@pytest.mark.parametrize(
    ("mode", "rows", "probes", "n", "capacity"),
    [
        ("halves", 101, 10, 45, None),
        ("bootstrap", 101, 10, 101, None),
        ("blocks", 400_000, 100, 150, 1000),
        ("blocks", 30_000, 100, 100, 100),
        ("blocks", 1_200, 0, 20, 30),
        ("blocks", 5, 1, 2, 1),
    ],
)
def test_default_n(mode, rows, probes, n, capacity):
    chosen = plan(numbered(rows), mode, probes=probes)
    assert (chosen.n, chosen.capacity) == (n, capacity)


@pytest.mark.parametrize(("mode", "most"), [("halves", 45), ("blocks", 45), ("bootstrap", 100)])
def test_too_large_an_n_is_told_the_maximum(mode, most):
    assert len(plan(numbered(100), mode, most, probes=10).rows(0, default_rng(0))[0]) == most
    with pytest.raises(RepauditError, match=f"at most {most}\\."):
        plan(numbered(100), mode, most + 1, probes=10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "folds"}, "Choose halves, bootstrap or blocks"),
        ({"pairs_needed": 45}, "needs a sample size"),
        ({"probes": 9}, "Lower --probes"),
        ({"reserved": np.arange(9)}, "1 row besides the 9 that a calibration used"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(RepauditError, match=message):
        plan(numbered(10), **options)


@pytest.mark.parametrize("mode", MODES)
def test_probes_and_reserved_rows_are_in_no_sample(mode):
    reserved = np.arange(0, 300, 3)
    chosen = plan(numbered(300), mode, 8, probes=4, reserved=reserved)
    assert chosen.units == 200
    for pair in range(10):
        first, second, probe = map(set, chosen.rows(pair, default_rng(pair)))
        assert len(probe) == 4
        assert not probe & (first | second)
        assert not (first | second | probe) & set(reserved)
        if mode != "bootstrap":
            assert len(first | second) == 16


def test_blocks_use_each_row_once_and_then_run_out():
    chosen = plan(numbered(105), "blocks", 4, probes=2)
    used = np.concatenate([part for i in range(10) for part in chosen.rows(i, default_rng(i))])
    assert len(set(used)) == len(used) == 100
    for pair in (-1, 10):
        with pytest.raises(RepauditError, match="10 pairs of blocks"):
            chosen.rows(pair, default_rng(0))


@pytest.mark.parametrize("mode", MODES)
def test_a_pair_depends_on_neither_the_budget_nor_the_process(mode):
    few = plan(grouped(), mode, 3, probes=2, pairs_wanted=4)
    many = pickle.loads(pickle.dumps(plan(grouped(), mode, 3, probes=2, pairs_wanted=900)))
    many.rows(0, default_rng(9))
    for ours, theirs in zip(few.rows(3, default_rng(5)), many.rows(3, default_rng(5)), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("mode", MODES)
def test_every_row_is_as_likely_in_every_place(mode):
    """Five chi-squared tests for each mode, each with a false-alarm rate of 1e-8."""
    table, rng = numbered(6), default_rng(0)
    draws = [
        np.concatenate(plan(table, mode, 2, probes=1, order=rng).rows(0, rng)) for _ in range(600)
    ]
    for place in np.transpose(draws):
        assert stats.chisquare(np.bincount(place, minlength=6)).pvalue > 1e-8


def test_bootstrap_reaches_every_row_but_the_probes():
    chosen = plan(numbered(200), "bootstrap", 200, probes=195)
    first, second, probe = chosen.rows(0, default_rng(0))
    assert sorted({*first, *second, *probe}) == list(range(200))  # false alarms: 5 * 0.8 ** 400


@pytest.mark.parametrize("mode", MODES)
def test_groups_are_counted_and_drawn_whole(mode):
    table = grouped()
    subject = table.frame["x"].to_numpy()
    chosen = plan(table, mode, 15, probes=6)
    parts = chosen.rows(0, default_rng(0))
    for rows, groups in zip(parts, (15, 15, 6), strict=True):
        times = np.bincount(rows, minlength=table.rows)
        by_subject = [set(times[subject == who]) for who in range(40)]
        assert all(len(counts) == 1 for counts in by_subject)
        assert sum(counts.pop() for counts in by_subject) == groups
    first, second, probe = (set(subject[rows]) for rows in parts)
    assert not probe & (first | second)
    assert mode == "bootstrap" or not first & second
    assert "group" in chosen.meaning


@pytest.mark.parametrize(("rows", "probes"), [(5, 1), (569, 56), (20_000, 100)])
def test_default_probes(rows, probes):
    assert default_probes(numbered(rows)) == probes
