"""An order, weights and a holdout as they are read, and the windows that an order gives."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from repaudit.errors import RepauditError
from repaudit.tables import load_table
from tests.tables.test_resampling import plan


def ordered(times, **options):
    frame = pd.DataFrame({"t": times, "x": np.arange(len(times)) + 0.5})
    return load_table(frame, order="t", **options)


@pytest.mark.parametrize(
    "times",
    [
        [10, 9, 100, 10],
        ["010", "009", "100", "010"],
        ["2024-02-01", "2023-12-31", "2024-02-01 09:30", "2024-02-01"],
        ["2024-01-01T12:00+00:00", "2024-01-01T13:00+02:00", "2024-01-02", "2024-01-01T12:00Z"],
        ["01/02/2024", "02/01/2024", "13/02/2024", "01/02/2024"],
        ["02/01/2024", "01/02/2024", "02/13/2024", "02/01/2024"],
        ["1 Feb 2024", "31 Dec 2023", "1 Apr 2024", "1 Feb 2024"],
        [datetime.date(2024, month, 1) for month in (2, 1, 12, 2)],
        pd.PeriodIndex(["2024Q1", "2023Q4", "2024Q2", "2024Q1"], freq="Q"),
        pd.Categorical(["mid", "start", "end", "mid"], ["start", "mid", "end"], ordered=True),
    ],
)
def test_times_are_ranked_by_what_they_mean(times):
    assert ordered(times).times.tolist() == [1, 0, 2, 1]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024", "02/01/2024"], "day or the month"),
        (["2024-01-01", "soon"], "'soon' on row 2"),
        (["spring", "autumn"], "'spring' on row 1"),
        ([1, None, 3], "order 't' is missing in 1 of 3 rows, first on row 2"),
    ],
)
def test_an_order_that_is_unclear_is_refused(times, message):
    with pytest.raises(RepauditError, match=message):
        ordered(times)


@pytest.mark.parametrize("a_day", [1, 7])
def test_each_window_is_consecutive_and_wholly_later(a_day):
    days = np.random.default_rng(0).permutation(210) // a_day
    in_order = np.argsort(days, kind="stable").tolist()
    windows, starts = plan(ordered(days), n=40, probes=10), set()
    for pair in range(3_000):
        parts = windows.rows(pair, np.random.default_rng(pair))
        assert list(map(len, parts)) == [40, 40, 10]
        for part in parts:
            start = in_order.index(part[0])
            assert part.tolist() == in_order[start : start + len(part)]
        assert days[parts[0][-1]] < days[parts[1][0]] and days[parts[1][-1]] < days[parts[2][0]]
        starts.add(in_order.index(parts[0][0]))
    assert starts == set(range(121 if a_day == 1 else 115))  # False alarms: under 1e-8.


def test_to_replace_rows_moves_the_window_on():
    older, newer, _ = plan(ordered(range(99)), n=20).rows(0, np.random.default_rng(0), 0.25)
    assert (newer - older).tolist() == [5] * 20


def test_groups_stay_whole_in_windows():
    visits = pd.DataFrame({"t": np.arange(120), "who": np.arange(120) // 3, "x": 0.5})[::-1]
    table = load_table(visits, order="t", group="who")
    rows = np.concatenate(plan(table, n=5, probes=2).rows(0, np.random.default_rng(0)))
    assert table.times[rows[0]] % 3 == 0 and np.diff(table.times[rows]).tolist() == [1] * 35
    with pytest.raises(RepauditError, match="groups overlap in time"):
        plan(load_table(visits.assign(who=visits.t % 40), order="t", group="who"), n=5)


def test_orders_that_give_no_windows():
    with pytest.raises(RepauditError, match="too many rows share a time"):
        plan(ordered([1] * 50 + [2] * 50), n=10, probes=5)
    for mode in ("blocks", "bootstrap"):
        with pytest.raises(RepauditError, match="Leave one of them out"):
            plan(ordered(range(100)), mode, n=10)


DAYS = pd.date_range("2024-01-01", periods=300)


@pytest.mark.parametrize(
    ("cells", "is_sorted"),
    [
        *[(days, True) for days in (DAYS, DAYS[::-1], DAYS.date, DAYS.strftime("%d.%m.%Y"))],
        (DAYS[[*range(298), 299, 298]].astype(str), False),
        (DAYS[[0] * 300], False),
        (np.arange(300), False),
        ([str(year) for year in range(1800, 2100)], False),
    ],
)
def test_a_table_sorted_by_a_date_is_noticed_even_if_that_is_no_feature(cells, is_sorted):
    table = load_table(pd.DataFrame({"day": cells, "x": 0.5}), features=["x"])
    assert table.sorted_by == ("day" if is_sorted else None)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "row 2 is not"),
        ([np.inf, 1], "row 1 is not"),
        (["a", "b"], "finite numbers"),
        ([1, None], "missing in 1"),
        ([0, 0], "all 0"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(RepauditError, match=message):
        load_table(pd.DataFrame({"x": [1, 2], "w": weights}), weights="w")


def people(rows, seed):
    rng = np.random.default_rng(seed)
    columns = {"x": rng.random(rows), "city": rng.choice(["Oslo", "Lima"], rows)}
    return pd.DataFrame(columns | {"y": rng.integers(2, size=rows)})


TRAIN, TEST = people(400, 0), people(100, 1)


def test_a_holdout_is_matched_by_name_in_any_format(tmp_path):
    TRAIN.to_csv(tmp_path / "train.csv", index=False, sep=";")
    TEST[["y", "city", "x"]].assign(more=1).to_parquet(tmp_path / "test.parquet")
    held = load_table(
        tmp_path / "train.csv", target="y", sep=";", holdout=tmp_path / "test.parquet"
    )
    pd.testing.assert_frame_equal(held.holdout.frame, TEST[["x", "city"]])
    assert held.sha256 == load_table(TRAIN, target="y").sha256


@pytest.mark.parametrize(
    ("holdout", "message"),
    [
        (TEST.drop(columns="city"), "no column 'city'"),
        (TEST.assign(y="yes"), "'y' holds text here"),
        (TEST.assign(city=7), "'city' holds numbers here"),
        (TRAIN, "400 of its 400 rows can also be found"),
        (pd.concat([TEST, TRAIN[:15]]).drop(columns="y"), "15 of its 115 rows"),
        (TEST[:0], "no rows"),
    ],
)
def test_bad_holdouts(holdout, message):
    with pytest.raises(RepauditError, match=f"^The holdout DataFrame: .*{message}"):
        load_table(TRAIN, target="y", holdout=holdout)


def test_a_holdout_spells_its_classes_as_the_table_does():
    assert load_table(TRAIN, target="city", holdout=TEST).holdout
    with pytest.raises(RepauditError, match="none of the labels"):
        load_table(TRAIN, target="city", holdout=TEST.assign(city=TEST["city"].str.swapcase()))


@pytest.mark.parametrize("digits", range(7))
def test_rows_that_recur_by_chance_are_no_overlap(digits):
    """False alarms: under 1e-5 for each."""
    table = load_table(TRAIN.round(digits), target="y", holdout=people(2_000, 2).round(digits))
    assert table.holdout.rows == 2_000


def test_a_holdout_has_other_groups_and_later_times():
    train = TRAIN.assign(k=np.arange(400) // 4)
    for role, message in (("group", "shares 1 group"), ("order", "1 of its 100 rows are no later")):
        assert load_table(train, holdout=TEST.assign(k=range(100, 200)), **{role: "k"}).holdout
        with pytest.raises(RepauditError, match=message):
            load_table(train, holdout=TEST.assign(k=range(99, 199)), **{role: "k"})


def test_a_holdout_writes_its_times_as_the_table_does():
    train, test = TRAIN.assign(t="2024-01-31"), TEST.assign(t="13/02/2024")
    with pytest.raises(RepauditError, match="written otherwise"):
        load_table(train, order="t", holdout=test)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"city": pl.Categorical}),
        pa.table,
        pa.record_batch,
    ],
)
def test_polars_and_arrow_give_the_same_table(convert):
    frame = TRAIN.mask(TRAIN.index.to_series() == 3, axis=0).assign(y=TRAIN.y)
    assert load_table(convert(frame), target="y").sha256 == load_table(frame, target="y").sha256


def test_a_lazy_frame_is_refused():
    with pytest.raises(RepauditError, match="collect"):
        load_table(pl.from_pandas(TRAIN).lazy())
