import pickle

import numpy as np
import pandas as pd
import pytest

from repaudit.errors import RepauditError
from repaudit.tables import load_table


@pytest.fixture
def frame():
    columns = {
        "age": [30, 41, 30, 52],
        "city": ["Oslo", None, "Oslo", "Lima"],
        "who": ["b", "a", "b", "c"],
        "y": [0, 1, 0, 1],
    }
    return pd.DataFrame(columns, index=[7, 5, 3, 1])


def test_target_and_group_are_not_features(frame):
    table = pickle.loads(pickle.dumps(load_table(frame, target="y", group="who")))
    assert list(table.frame) == ["age", "city"]
    assert (table.target.tolist(), table.groups.tolist()) == ([0, 1, 0, 1], [0, 1, 0, 2])
    assert (table.name, table.rows, table.columns, table.units) == ("DataFrame", 4, 4, 3)
    assert table.text_columns() == table.columns_with_missing() == ("city",)
    assert table.duplicate_rows == 1


@pytest.mark.parametrize("rows", [[3, 0, 0], [0, 1, 2, 3]])
def test_take_gives_a_copy_that_hides_the_row_numbers(frame, rows):
    table = load_table(frame, target="y")
    X, y = table.take(rows)
    assert list(X.index) == list(y.index) == list(range(len(rows)))
    assert X["age"].tolist() == frame["age"].iloc[rows].tolist()
    for taken, kept in ((X["age"], table.frame["age"]), (y, table.target)):
        assert not np.shares_memory(taken.to_numpy(), kept.to_numpy())


def test_the_table_does_not_follow_the_callers_array():
    array = np.zeros((3, 2))
    table = load_table(pd.DataFrame(array, copy=False), target="1")
    array[:] = 1
    X, y = table.take([0, 1])
    assert (X[0].tolist(), y.tolist()) == ([0, 0], [0, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Y"}, "no column 'Y'.*nearest name is 'y'"),
        ({"features": ["agee"]}, "nearest name is 'age'"),
        ({"target": "city"}, "target 'city' is missing in 1 of 4 rows, first on row 2"),
        ({"group": "city"}, "group 'city' is missing in 1 of 4 rows"),
        ({"target": "y", "features": ["age", "y"]}, "'y' is the target"),
        ({"group": "who", "features": ["who"]}, "'who' is the group"),
        ({"target": "y", "group": "y"}, "both the target and the group"),
        ({"features": ["age", "age"]}, "twice"),
        ({"features": []}, "No column is left"),
    ],
)
def test_bad_columns(frame, options, message):
    with pytest.raises(RepauditError, match=message):
        load_table(frame, **options)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"a": []}), "empty"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "More than one column is named 'a'"),
        (np.zeros((2, 2)), "not ndarray"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(RepauditError, match=message):
        load_table(source)


def digest(values, dtype=None):
    return load_table(pd.DataFrame({"a": pd.Series(values, dtype=dtype)})).sha256


@pytest.mark.parametrize(
    ("values", "dtypes"),
    [
        ([0, 2, 1], ["int64", "int8", "float32", "Int64", "object", "category", "int64[pyarrow]"]),
        ([0.5, None], ["float64", "Float64", "object", "category"]),
        (["é", None, ""], ["object", "string", "category"]),
        ([True, None], ["object", "boolean"]),
        ([2**60, 1], ["int64", "uint64", "object"]),
        (["2024-01-31 10:00:00.5", None], ["datetime64[ms]", "datetime64[ns]"]),
    ],
)
def test_the_hash_ignores_storage(values, dtypes):
    assert len({digest(values, dtype) for dtype in dtypes}) == 1


def test_the_hash_sees_every_difference_in_value():
    columns = [
        *([1, 0], [0, 1], [1, 5e-324], [1, None], [None, 1], ["1", "0"], [True, False], [1, "0"]),
        *(["ab", "c"], ["a", "bc"], ["", ""], ["", None], [2**60, 0], [2**60 + 1, 0]),
        *([[1], [0]], [np.arange(2000), 0], [np.arange(2000) * (np.arange(2000) != 900), 0]),
    ]
    assert len({digest(column) for column in columns}) == len(columns)


def test_only_the_content_hash_ignores_the_choice_of_columns(frame):
    choices = [{}, {"target": "y"}, {"group": "y"}, {"features": ["age"]}]
    tables = [load_table(frame, **choice) for choice in choices]
    assert len({table.sha256 for table in tables}) == len(choices)
    assert len({table.content_sha256 for table in tables}) == 1
    assert load_table(frame.assign(y=9), features=["age"]).sha256 == tables[-1].sha256


def test_the_hash_never_changes(frame):
    """Certificates hold it."""
    table = load_table(frame.assign(ok=True), target="y", group="who")
    assert table.sha256[:16] == "a1cae413a1615280"


def test_text_is_kept_in_one_piece_so_that_take_need_not_join_it():
    piece = pd.DataFrame({"a": ["x"], "y": ["z"]}, dtype="string[pyarrow]")
    table = load_table(pd.concat([piece, piece]), target="y")
    for column in (table.frame["a"], table.target):
        assert column.dtype == piece["a"].dtype
        assert column.array.__arrow_array__().num_chunks == 1


def test_unusual_cells():
    frame = pd.DataFrame({"tags": [[1], [1], [2]], "level": pd.Categorical([1, 1, 2])})
    table = load_table(frame)
    assert (table.duplicate_rows, table.text_columns()) == (1, ("tags",))
