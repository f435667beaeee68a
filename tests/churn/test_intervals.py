"""Intervals from one table: what they cover, their range, the winner, and when an audit stops."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import repaudit
from benchmarks import table_intervals
from repaudit.commands.records import document_of
from repaudit.engine.scoring import means
from repaudit.record.parts import TableUse
from repaudit.record.result import Result
from tests.churn.support import normal
from tests.engine.support import check_here

RELEASED = Path(__file__).parents[1] / "releases" / "7a5f1d5"


def least_squares(x, y, seed):
    weights = np.linalg.lstsq(x, y - 0.5)[0]
    return lambda probes: probes @ weights > 0


def nearest_neighbour(x, y, seed):
    return lambda probes: y[((x**2).sum(axis=1) - 2 * probes @ x.T).argmin(axis=1)]


@pytest.fixture(scope="module")
def design():
    return table_intervals.Design(repaudit.compare, 150)


@pytest.mark.slow
def test_intervals_cover_the_population_and_twins_have_no_winner(design):
    # They miss in under 2% of tables. Then 7 misses in 40, in any of the 14 figures, has a chance
    # below 2e-4. With no allowance for the table's luck, the loss is missed in over half.
    models = (least_squares, nearest_neighbour)
    found = table_intervals.simulate(design, models, 40, 300, np.random.default_rng(0))
    assert len(found) == 14
    for (name, _), share in found.items():
        assert share < 7 / 40 if "winner" in name else share > 33 / 40, name


def rounds(churn, noise=0.02, loss=0.1):
    wobble = noise * np.resize([-1, 1], 30)
    return np.column_stack([churn + wobble, loss + wobble])


@pytest.mark.slow
@pytest.mark.parametrize(("churn", "winner"), [(0.2, "b"), (0.12, None), (0.0, "a")])
def test_a_winner_leads_by_more_than_the_luck_of_a_table(design, churn, winner):
    # At 0.12 the lead is five standard errors of the rounds, and within one standard deviation.
    comparison = design.compared(rounds(churn + 0.02 * (not churn)), rounds(0.1, noise=0))
    assert table_intervals.winner(comparison) == winner
    assert table_intervals.winner(comparison._with(resample="bootstrap")) is None


@pytest.mark.slow
def test_a_few_rounds_that_tie_name_no_winner(design):
    steady, wild = rounds(0.0, noise=0), rounds(1.0, noise=0)
    assert table_intervals.winner(design.compared(steady, wild)) == "a"
    short = design.compared(steady, wild)._with(pairs=3)
    assert table_intervals.winner(short) is None


@pytest.mark.slow
def test_a_comparison_stays_within_each_range(design):
    comparison = design.compared(rounds(0.5, 0.5, loss=0.5), rounds(0.5, -0.5, loss=0.5))
    assert [(row.low, row.high) for row in comparison.rows] == [(0, 1)] * 2
    assert [(each.low, each.high) for each in comparison.differences] == [(-1, 1)] * 2


@pytest.mark.slow
def test_the_bootstrap_is_labelled_wherever_it_has_an_interval(design):
    own = design.compared(rounds(0.2), rounds(0.1))._with(resample="bootstrap")
    document = document_of(own)
    for text in (str(own), document.sentence, document.legend, document.chart.caption):
        assert "for this table's own distribution" in text


@pytest.mark.parametrize(
    ("name", "metric", "ends"),
    [
        ("held-out error rate", None, (0, 1)),
        ("held-out squared error", None, (0, math.inf)),
        ("held-out 1 - roc_auc", "roc_auc", (0, 1)),
        ("held-out 1 - r2", "r2", (0, math.inf)),
        ("held-out log_loss", "neg_log_loss", (0, math.inf)),
        ("held-out 1 - matthews_corrcoef", "matthews_corrcoef", (0, 2)),
    ],
)
def test_each_loss_has_its_range(name, metric, ends):
    audit = Result(verdict="estimated", loss_name=name, metric=metric)
    assert means.loss_quantity(audit, is_signed=True).clip((-math.inf, math.inf)) == ends


@pytest.mark.parametrize("shift", [0, -0.001])
def test_an_own_loss_goes_below_zero_only_if_one_did(shift):
    losses = iter([1.0, 1.0])
    result = check_here(len, normal, loss=lambda _: next(losses, shift), n=1, pairs=5)
    assert result.loss > 0 and np.sign(result.loss_interval[0]) == np.sign(shift)


@pytest.mark.parametrize(
    ("n", "probes", "is_own", "luck"),
    [(450, 100, False, 1), (50, 100, False, 0.2), (50, 800, False, 4), (400, 0, True, 4)],
)
def test_rows_that_always_play_one_part_bring_more_luck(n, probes, is_own, luck):
    table = TableUse(name="t", sha256="", rows=1_000, columns=1, units=1_000)
    audit = Result(verdict="estimated", resample="halves", n=n, probes=probes, table=table)
    quantity = means.SHARE._replace(is_own_loss=is_own)
    assert means.luck_of_the_table(audit, quantity) == pytest.approx(luck)
    assert means.luck_of_the_table(audit._with(resample="blocks"), quantity) == 0


def mean(rows):
    return rows["x"].mean()


def numbers(rows):
    return pd.DataFrame({"x": normal(rows, np.random.default_rng(0))})


def test_an_own_loss_of_the_whole_table_has_no_interval():
    result = check_here(mean, data=numbers(100), loss=lambda mean: (mean - 1) ** 2)
    assert result.loss > 0 and result.loss_interval is None


@pytest.mark.parametrize(
    ("options", "pairs"),
    [({}, 30), ({"n": 10}, 50), ({"pairs": 70}, 70), ({"n": 1, "resample": "blocks"}, 50)],
)
def test_an_estimate_stops_when_more_fits_would_buy_nothing(options, pairs):
    result = check_here(mean, data=numbers(100), **options)
    assert (result.verdict, result.pairs) == ("estimated", pairs)


@pytest.mark.slow
def test_an_older_estimate_resumes_to_the_pairs_that_it_planned(write):
    path, table = write("algorithm = lambda rows: rows['x'].mean()"), numbers(100)
    stopped = repaudit.check(path, data=table, pairs=10**6, time="0.1s")
    rule = structs.replace(stopped.rule, budget=stopped.pairs + 35)
    stopped._with(edition=2, rule=rule).save("older.json")
    resumed = repaudit.check(path, data=table, json="older.json", resume=True)
    assert (resumed.finished, resumed.pairs) == (True, rule.budget)


@pytest.mark.slow
def test_a_narrowed_interval_is_caught(design):
    honest = design.record
    assert repaudit.verify(honest).ok
    audit, row = honest.audits[0], honest.rows[0]
    narrowed = structs.replace(audit.spread.approximate, high=row.churn + 1e-3)
    spread = structs.replace(audit.spread, approximate=narrowed)
    assert not repaudit.verify(audit._with(spread=spread)).ok
    rows = [structs.replace(row, high=narrowed.high), honest.rows[1]]
    assert not repaudit.verify(honest._with(rows=rows)).ok


def test_an_older_comparison_is_shown_with_intervals_that_hold():
    record = repaudit.load(RELEASED / "compare.json")
    assert record.resample == "halves" and repaudit.verify(record).ok
    for stored, shown in zip(record.rows, document_of(record).data, strict=True):
        assert shown["churn"] == stored.churn
        assert shown["churn_high"] > stored.high if stored.high else shown["churn_high"] is None


def test_an_older_audit_is_shown_with_no_interval_that_does_not_hold():
    record = repaudit.load(RELEASED / "table.json")
    assert record.resample == "halves" and record.loss_interval and repaudit.verify(record).ok
    assert document_of(record).data[0]["churn_high"] > record.spread.approximate.high
    assert "approximately [" not in str(record) and "Monte Carlo" not in str(record)
