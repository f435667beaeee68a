import numpy as np
import pandas as pd
import pytest

import repaudit
from repaudit.errors import RepauditError
from repaudit.grids import load_grid
from repaudit.studies.pilot_rows import find_rows, mark_rows
from tests.calibrate.support import calibrated, checked

ROWS = 600
TABLE = pd.DataFrame(
    {
        "id": np.arange(ROWS),
        "x": np.random.default_rng(0).normal(size=ROWS),
        "home": [f"house {k // 2}" for k in range(ROWS)],
        "ill": np.random.default_rng(1).random(ROWS) < 0.3,
    }
)


def spy(seen):
    def algorithm(data):
        seen.append(set(data["id"]))
        return data.iloc[:, -1].mean()

    return algorithm


@pytest.fixture(scope="module")
def calibration(tmp_path_factory):
    seen, path = [], tmp_path_factory.mktemp("table") / "grid.json"
    options = {"data": TABLE, "features": ["id", "x"], "n": 10, "max_pairs": 12}
    result = calibrated(spy(seen), None, out=path, **options)
    return result, path, set().union(*seen[:44]), set().union(*seen[44:])


def test_the_pilots_rows_are_not_the_audits(calibration):
    result, path, of_pilot, of_audit = calibration
    assert (result.resample, result.table.units) == ("blocks", 540)
    assert of_audit and not of_audit & of_pilot
    assert of_pilot == set(find_rows(load_grid(path).pilot_rows, TABLE, "it"))
    assert repaudit.verify(result).ok and "house" not in path.read_text()


def resaved(table):
    table.assign(ill=table["ill"].astype(int)).to_csv("t.csv", index=False, float_format="%.15g")
    return "t.csv"


COPIES = {
    "other features": (lambda: TABLE, {"features": ["id", "ill"]}),
    "groups": (lambda: TABLE, {"group": "home"}),
    "sorted": (lambda: TABLE.sort_values("x").iloc[:, ::-1], {}),
    "saved anew": (lambda: resaved(TABLE.sample(frac=1, random_state=0)), {}),
    "single precision": (lambda: TABLE.astype({"x": "float32", "home": "category"}), {}),
    "a new column": (lambda: TABLE.rename(columns={"ill": "sick"}).assign(z=TABLE["x"] ** 2), {}),
    "new rows": (lambda: pd.concat([TABLE, TABLE[:50].assign(id=-1)]), {}),
}


@pytest.mark.parametrize(("copy", "options"), COPIES.values(), ids=COPIES)
def test_a_later_check_leaves_them_out_too(copy, options, calibration, folder):
    seen, options = [], {"features": ["id", "x"], "n": 120, "pairs": 1} | options
    result = checked(spy(seen), None, data=copy(), grid=calibration[1], **options)
    assert len(seen) == 2 and not set().union(*seen) & calibration[2]
    assert "60 rows of the grid's pilot are left out" in str(result)


def test_a_changed_copy_is_refused_and_another_table_is_named(calibration):
    options = {"grid": calibration[1], "features": ["id", "x"], "pairs": 1}
    for changed in (TABLE.drop(columns="ill"), TABLE.round(3)):
        with pytest.raises(RepauditError, match="changed copy"):
            checked(spy([]), None, data=changed, **options)
    other = TABLE.assign(x=-TABLE["x"], ill=~TABLE["ill"])
    result = checked(spy([]), None, data=other, **options)
    assert result.table.units == ROWS and "another table" in str(result)


PARTS = {
    "first rows": TABLE[:400],
    "filtered, columns reversed": TABLE[TABLE["x"] > 0].iloc[:, ::-1],
    "new rows first": pd.concat([TABLE[:50].assign(id=-1, x=0, home="", ill=True), TABLE]),
    "twice over": pd.concat([TABLE, TABLE]),
}


@pytest.mark.parametrize("part", PARTS.values(), ids=PARTS)
def test_pilot_rows_that_cannot_be_left_out_are_refused(part, calibration):
    with pytest.raises(RepauditError, match="holds rows that the grid's pilot used"):
        checked(spy([]), None, data=part, grid=calibration[1], features=["id", "x"], pairs=1)


def test_rows_that_the_pilot_never_saw_are_another_table(calibration):
    rest = TABLE.drop(index=list(calibration[2]))
    assert find_rows(load_grid(calibration[1]).pilot_rows, rest, "it") is None


def test_discrete_rows_may_recur_by_chance():
    """Dozens of markers match here, but the limit lies above the number of markers."""
    first, second = map(pd.DataFrame, np.random.default_rng(0).integers(100, size=(2, 10_000, 2)))
    pilot = mark_rows(first, np.arange(200))
    assert pilot.markers and find_rows(pilot, second[:9_999], "it") is None


def test_a_grid_would_make_every_support_the_same():
    with pytest.raises(RepauditError, match="turns zeros into other numbers"):
        calibrated(compare="support")


def test_equal_rows_are_not_all_given_to_one_side():
    coins = TABLE[["ill"]].astype(int)
    grid = load_grid(calibrated(lambda data: data.mean(), None, data=coins, n=20, pairs=1))
    used = find_rows(grid.pilot_rows, coins, "it")
    ordered = coins.sort_values("ill")
    assert 0 < coins.iloc[used]["ill"].sum() < 60
    assert (
        coins.iloc[used].sum().equals(ordered.iloc[find_rows(grid.pilot_rows, ordered, "")].sum())
    )


@pytest.mark.slow
@pytest.mark.parametrize("resample", ["halves", "bootstrap"])
def test_only_blocks_certify(resample):
    seen = []
    options = {"data": TABLE, "features": ["id", "x"], "group": "home", "resample": resample}
    result = calibrated(spy(seen), None, n=10, rho=0.9, pairs=4, **options)
    homes = [{row // 2 for rows in part for row in rows} for part in (seen[:44], seen[44:])]
    assert result.verdict == "inconclusive" and not homes[0] & homes[1]
    assert repaudit.verify(result).ok


def test_a_table_too_small_for_a_pilot():
    with pytest.raises(RepauditError, match="Lower -n to 150"):
        calibrated(spy([]), None, data=TABLE, n=151)
