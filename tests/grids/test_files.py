"""Every release must open the grids of every earlier one. Never edit a stored file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from repaudit.errors import RepauditError
from repaudit.grids import load_grid
from repaudit.record.strict_json import checksum
from repaudit.studies.pilot_rows import find_rows

STORED = Path(__file__).parents[1] / "releases" / "b8d5cef" / "older" / "grid-1.json"
TEXT = STORED.read_text()


def table():
    """The table that the stored grid was calibrated on."""
    k = np.arange(120)
    return pd.DataFrame({"a": k * 37 % 101 / 7, "b": k**2 % 13, "c": k % 7, "name": k.astype(str)})


def test_the_stored_grid_rounds_and_finds_its_rows_as_it_always_did():
    grid = load_grid(STORED)
    assert grid.round([1.0, 2.0, 3.0], np.random.default_rng(0)) == [
        -3.4253477155307146,
        5.527599102069936,
        -0.6130189028724936,
    ]
    assert find_rows(grid.pilot_rows, table(), "it").tolist() == [
        2,
        14,
        19,
        23,
        31,
        33,
        41,
        50,
        71,
        81,
        89,
        107,
    ]


def test_a_value_comes_back_as_its_own_kind():
    grid, x = load_grid(STORED), np.array([1, 2, 3])
    array, listed, series = (
        grid.round(value, np.random.default_rng(0))
        for value in (x, (1, 2, 3), pd.Series(x, list("abc")))
    )
    assert array.tolist() == list(listed) == series.tolist() and isinstance(listed, tuple)
    assert list(series.index) == ["a", "b", "c"] and x.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "value",
    [None, "abc", [1, [2, 3]], np.ones(3, bool), np.ones(3, complex), [], np.ma.masked_all(3)],
)
def test_only_real_arrays_are_rounded(value):
    with pytest.raises(RepauditError, match="real array of fixed shape"):
        load_grid(STORED).round(value, np.random.default_rng(0))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_layout_does_not_matter(encoding, folder):
    text = json.dumps(json.loads(TEXT), sort_keys=True, indent="\t").replace("\n", "\r\n")
    text = text.replace('"format": 1', '"format": 1.0')
    Path("copy.json").write_bytes(text.encode(encoding))
    assert load_grid("copy.json").sha256 == load_grid(STORED).sha256


def resealed(**changes):
    fields = json.loads(TEXT) | changes
    return json.dumps(fields | {"checksum": checksum(fields)})


def test_a_field_from_a_later_release_is_kept(folder):
    Path("later.json").write_text(resealed(new=1))
    load_grid("later.json").save("copy.json")
    assert json.loads(Path("copy.json").read_text()) == json.loads(resealed(new=1))


DAMAGE = {
    "is empty": "",
    "not JSON": "a,b\n1,2\n",
    "truncated": TEXT[:200],
    "holds no grid": "[1]",
    "appears twice": TEXT.replace("{", '{"width": 1,', 1),
    "NaN is not a number": resealed(width=float("nan")),
    "was changed": json.dumps(json.loads(TEXT) | {"width": 1.0}),
    "Upgrade": resealed(format=3),
    "width": resealed(width=-1),
    "does not fit": resealed(unrounded=[7]),
    "real numbers": resealed(basis=[[1, 2], [3]]),
    "singular": resealed(basis=[1, 0, 1]),
    "no lattice": resealed(lattice="Leech"),
    "No grid has the shape": resealed(shape=[10**9, 10**9]),
    "the limit": " " * 9_999,
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_named(message, folder, monkeypatch):
    monkeypatch.setattr("repaudit.record.strict_json.MAX_BYTES", 9_000)
    Path("grid.json").write_text(DAMAGE[message])
    with pytest.raises(RepauditError, match=message):
        load_grid("grid.json")
