"""Overlap that a fresh column hides, and designs that recur honestly.

A sampler of independent rows is accused with a chance of about 1e-8. Each mistaken one here takes
four fifths of its table or more, which is ten times the share that is an error.
"""

import datetime
import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse, stats
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from tests.engine.support import check_here, named

N, SIZE = 500, 400
_RNG = np.random.default_rng(0)
TABLE = _RNG.normal(size=(N, 3))
BITS = _RNG.integers(2, size=(N, 12))
AGES = _RNG.poisson(60, N)
WORDS = np.array(["".join(_RNG.choice(list("abcdef"), 6 + k % 5)) for k in range(N)])
WIDE = _RNG.normal(size=(N, 150))


@dataclass
class Row:
    x: float
    y: float


class Loader:
    def __init__(self, batches):
        self.batches = batches


class Settings(dict):
    __getattr__ = dict.__getitem__


def found(sample, n=SIZE, seed=0):
    return check_here(lambda data, rng: rng.random(), sample, n=n, pairs=2, seed=seed).findings


def kinds(sample, n=SIZE, seed=0):
    return {(finding.name, finding.level) for finding in found(sample, n, seed)}


def coins(n, rng, p=0.5):
    return (rng.random(n) < p).astype(int)


def batches(*arrays, size=32):
    return [tuple(each[k : k + size] for each in arrays) for k in range(0, len(arrays[0]), size)]


def polars_frame(columns):
    return pytest.importorskip("polars").DataFrame(columns)


def torch_loader(*arrays):
    torch = pytest.importorskip("torch")
    rows = torch.utils.data.TensorDataset(*map(torch.as_tensor, arrays))
    return torch.utils.data.DataLoader(rows, batch_size=32)


def framed(**columns):
    return pd.DataFrame(columns)


# Each takes the rows `i` of a table, and `y`, which is a fresh number for each.
HIDDEN = {
    "labels": lambda i, y: (TABLE[i], TABLE[i, 0] + y),
    "binary labels": lambda i, y: (TABLE[i], y > 0),
    "one array": lambda i, y: np.column_stack([y, TABLE[i, 0]]),
    "float32": lambda i, y: np.column_stack([y, TABLE[i]]).astype("f4"),
    "wide": lambda i, y: np.column_stack([np.arange(len(i)), WIDE[i], y]),
    "row numbers": lambda i, y: framed(x=TABLE[i, 0], row=range(len(i))),
    "sorted rows": lambda i, y: framed(x=np.sort(TABLE[i, 0]), row=range(len(i))),
    "a coin and row numbers": lambda i, y: framed(x=BITS[i, 0], row=range(len(i))),
    "bits": lambda i, y: pd.DataFrame(BITS[i]).assign(y=y),
    "ages": lambda i, y: framed(age=AGES[i], y=y),
    "mostly zeros": lambda i, y: (np.where(BITS[i, 0] | BITS[i, 1], 0, TABLE[i, 0]), y),
    "positions": lambda i, y: (i, 2 * TABLE[i, 0] + y),
    "words": lambda i, y: (WORDS[i].tolist(), y),
    "objects": lambda i, y: framed(w=WORDS[i], y=y).to_numpy(),
    "tuples": lambda i, y: list(zip(TABLE[i], y, strict=True)),
    "dicts": lambda i, y: [{"x": x, "y": y} for x, y in zip(TABLE[i, 0], y, strict=True)],
    "dataclasses": lambda i, y: list(map(Row, TABLE[i, 0], y)),
    "dotted": lambda i, y: (Settings(X=TABLE[i], y=y), Settings(rate=0.1)),
    "structured": lambda i, y: np.rec.fromarrays([TABLE[i, 0], y]),
    "sparse": lambda i, y: (sparse.csr_array(BITS[i]), y),
    "arrow": lambda i, y: pa.table({"w": WORDS[i], "y": y}),
    "standardised": lambda i, y: (StandardScaler().fit_transform(TABLE[i]), y),
    "standardised float32": lambda i, y: StandardScaler().fit_transform(TABLE[i].astype("f4")),
    "standardised and rounded before": lambda i, y: stats.zscore(TABLE[i, 0].round(3)),
    "standardised bits": lambda i, y: (stats.zscore(BITS[i]), y),
    "by name": lambda i, y: {
        f"user {k}": row for k, row in enumerate(zip(TABLE[i, 0], y, strict=True))
    },
    "a loader": lambda i, y: Loader(batches(TABLE[i], y)),
    "centred": lambda i, y: framed(x=TABLE[i, 0] - TABLE[i, 0].mean(), row=range(len(i))),
    "between 0 and 1": lambda i, y: MinMaxScaler().fit_transform(TABLE[i]),
    "batches": lambda i, y: np.array_split(TABLE[i], 13),
    "a few batches": lambda i, y: np.array_split(TABLE[i, 0], 6),
    "batches with labels": lambda i, y: batches(TABLE[i, 0], y),
    "lists of batches": lambda i, y: (np.array_split(TABLE[i, 0], 10), np.array_split(y, 10)),
    "batches of frames": lambda i, y: [framed(x=x, y=y) for x, y in batches(TABLE[i, 0], y)],
    "batches as lists": lambda i, y: [x.tolist() for x in np.array_split(TABLE[i, 0], 13)],
    "stacked batches": lambda i, y: TABLE[i].reshape(4, -1, 3),
    "yielded batches": lambda i, y: iter(batches(TABLE[i], y)),
    "clients": lambda i, y: dict(enumerate(batches(stats.zscore(TABLE[i]), y))),
    "train and test": lambda i, y: tuple(train_test_split(TABLE[i], y, shuffle=False)),
    "polars": lambda i, y: polars_frame({"x": TABLE[i, 0], "y": y}),
    "torch": lambda i, y: torch_loader(TABLE[i], y),
}
LEFT_TO_DEALING = {
    *("positions", "words", "bits", "ages", "mostly zeros", "objects", "arrow"),
    *("sorted rows", "a coin and row numbers", "centred", "clients", "a loader"),
    *(name for name in HIDDEN if name.startswith(("standardised", "batches", "yielded"))),
}
"""The exact test finds no error in these, where a fresh column, scaling or batches hide it."""


def taking(form, *, replace):
    return lambda n, rng: HIDDEN[form](rng.choice(N, n, replace=replace), rng.normal(size=n))


@pytest.mark.slow
@pytest.mark.parametrize("form", HIDDEN)
def test_overlap_is_seen_and_draws_with_replacement_pass(form):
    is_seen = ("overlapping-samples", "error") in kinds(taking(form, replace=False))
    assert is_seen == (form not in LEFT_TO_DEALING)
    assert kinds(taking(form, replace=True)) == set()


def total(value):
    """A sum over every cell, which no order of the rows changes."""
    if isinstance(value, str):
        return np.cos(zlib.crc32(value.encode()))
    if isinstance(value, pa.Table) or type(value).__module__.startswith("polars"):
        value = value.to_pandas()
    if isinstance(value, Loader | Row):
        value = vars(value)
    if isinstance(value, dict):
        value = value.values()
    if hasattr(value, "shape"):
        value = value.toarray() if sparse.issparse(value) else np.asarray(value)
        if value.dtype.kind in "biuf":
            return np.sin(value.astype(float)).sum()
        value = value.tolist()
    return sum(map(total, value)) if hasattr(value, "__iter__") else np.sin(value)


@pytest.mark.slow
@pytest.mark.parametrize("form", HIDDEN)
def test_a_claim_that_rests_on_a_whole_table_is_not_certified_in_any_form(form):
    def algorithm(data, rng):
        return round(total(data) / 0.2 - rng.random())

    def sample(n, rng):
        return HIDDEN[form](rng.permutation(N)[:n], 1e-6 * rng.random(n))

    result = check_here(algorithm, sample, n=N, rho=0.3)
    assert result.verdict == "invalid"
    assert named(result, "error") <= {
        "repeated-sample",
        "overlapping-samples",
        "dependent-rows",
        "wrong-sample-size",
    }


def test_the_message_names_the_column_and_the_share():
    (finding,) = found(
        lambda n, rng: framed(y=rng.normal(size=n), x=rng.permutation(TABLE[:, 0])[:n])
    )
    assert "too many values in `sample(...)['x']` in common" in finding.message
    assert any(f"about {share}%" in finding.message for share in range(75, 86))


def days(n):
    return pd.date_range("2024-01-01", periods=n)


def some_of(frame, rng):
    return frame[rng.random(len(frame)) < 0.8]


def groups(n, rng):
    return np.repeat(np.arange(n), rng.integers(1, 4, n))[:n]


def seed(rng):
    return int(rng.integers(2**31))


HONEST = {
    "row numbers and a coin": lambda n, rng: framed(row=range(n), x=coins(n, rng)),
    "row numbers apart": lambda n, rng: (np.arange(1, n + 1), rng.poisson(3, n)),
    "row numbers as floats": lambda n, rng: np.column_stack([np.arange(n), coins(n, rng)]),
    "enumerate": lambda n, rng: list(enumerate(coins(n, rng).tolist())),
    "names": lambda n, rng: framed(who=[f"P{k:04}" for k in range(n)], x=coins(n, rng)),
    "shuffled row numbers": lambda n, rng: framed(row=rng.permutation(n), x=coins(n, rng)),
    "row numbers from anywhere": lambda n, rng: (rng.integers(50) + np.arange(n), coins(n, rng)),
    "row numbers of sorted draws": lambda n, rng: (np.arange(n), np.sort(rng.poisson(200, n))),
    "unique ids": lambda n, rng: (rng.choice(2 * n, n, replace=False), rng.normal(size=n)),
    "filtered": lambda n, rng: some_of(framed(row=range(n), x=coins(n, rng)), rng),
    "a rare event": lambda n, rng: framed(row=range(n), x=coins(n, rng, 0.001)),
    "a very rare event": lambda n, rng: (np.arange(n), np.arange(n) % 2, coins(n, rng, 1e-9)),
    "days": lambda n, rng: framed(day=days(n).tz_localize("UTC"), sales=rng.poisson(5, n)),
    "dates": lambda n, rng: [
        (datetime.date(2024, 1, 1) + datetime.timedelta(k), rng.poisson(5)) for k in range(n)
    ],
    "missing days": lambda n, rng: some_of(framed(day=days(n), y=rng.normal(np.arange(n))), rng),
    "missing ticks": lambda n, rng: some_of(framed(t=np.arange(n) / 10, y=rng.normal(size=n)), rng),
    "a clock": lambda n, rng: (t := np.cumsum(rng.integers(1, 4, n)), rng.normal(t)),
    "a season with gaps": lambda n, rng: some_of(
        framed(day=range(n), sales=rng.poisson(20 + 15 * np.sin(np.arange(n)))), rng
    ),
    "a rate that drifts": lambda n, rng: (np.arange(n), coins(n, rng, np.linspace(0, 1, n) ** 3)),
    "a strong treatment": lambda n, rng: framed(
        arm=(arm := rng.permutation(n) % 2), cured=coins(n, rng, 0.05 + 0.9 * arm)
    ),
    "unlike arms": lambda n, rng: (coins(n // 2, rng, 0.05), coins(n // 2, rng, 0.95)),
    "unlike clients": lambda n, rng: [rng.poisson(10 * k, n // 10) for k in range(10)],
    "a panel": lambda n, rng: framed(
        unit=np.arange(n) // 5,
        wave=np.arange(n) % 5,
        size=np.repeat(rng.normal(size=n // 5), 5),
        y=rng.normal(size=n),
    ),
    "households": lambda n, rng: (rng.permutation(groups(n, rng)), rng.normal(size=n)),
    "ranks": lambda n, rng: (x := rng.normal(size=n), stats.rankdata(x)),
    "percentiles": lambda n, rng: (x := rng.normal(size=n), stats.rankdata(x) / n),
    "scaled answers": lambda n, rng: stats.zscore(rng.integers(5, size=(n, 6))),
    "missing dates": lambda n, rng: framed(
        day=pd.Series(days(n)).mask(rng.random(n) < 0.1).astype(object), x=rng.normal(size=n)
    ),
    "only ranks": lambda n, rng: stats.rankdata(rng.normal(size=(n, 3)), axis=0),
    "rankings": lambda n, rng: rng.permuted(np.tile(np.arange(30), (n, 1)), axis=1),
    "classes": lambda n, rng: datasets.make_classification(n, random_state=seed(rng)),
    "many classes": lambda n, rng: datasets.make_classification(
        n, n_informative=8, n_classes=30, random_state=seed(rng)
    ),
    "blobs": lambda n, rng: datasets.make_blobs(n, centers=25, random_state=seed(rng)),
    "moons": lambda n, rng: datasets.make_moons(n, noise=0.05, random_state=seed(rng)),
    "an intercept": lambda n, rng: np.column_stack([np.ones(n), rng.normal(size=n)]),
    "dummies": lambda n, rng: pd.get_dummies(pd.Series(rng.geometric(0.3, n))),
    "scaled counts": lambda n, rng: stats.zscore(rng.integers(2 * SIZE, size=n)),
    "a grid of any length": lambda n, rng: (np.linspace(0, rng.uniform(1, 2), n), coins(n, rng)),
    "rotated draws from a table": lambda n, rng: np.linalg.qr(TABLE[rng.choice(N, n)])[0].round(9),
    "filled with the mean": lambda n, rng: (
        (x := pd.Series(rng.normal(size=n))).mask(rng.random(n) < 0.3).fillna(x.mean())
    ),
    "a coin of any bias": lambda n, rng: coins(n, rng, rng.random()),
    "ragged": lambda n, rng: [rng.integers(5, size=k).tolist() for k in rng.integers(1, 4, n)],
    "with gaps": lambda n, rng: framed(
        a=pd.array(np.where(coins(n, rng), None, rng.poisson(30, n)), "Int64"),
        b=pd.Categorical(rng.choice(["x", "y", None], n)),
        c=np.where(coins(n, rng), np.inf, rng.normal(size=n)),
    ),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_sampler_gets_no_finding(name):
    assert kinds(HONEST[name]) == set()


FIXED = {
    "numbers": lambda n, rng: (TABLE[:n], rng.normal(TABLE[:n, 0])),
    "binary labels": lambda n, rng: (TABLE[:n], rng.normal(5 * TABLE[:n, 0]) > 0),
    "counts": lambda n, rng: (x := np.linspace(0, 50, n), rng.normal(x, 0.2).round()),
    "in a frame": lambda n, rng: framed(dose=np.linspace(0, 1, n), y=coins(n, rng)),
    "bits": lambda n, rng: np.column_stack([BITS[:n], rng.normal(size=n)]),
    "a grid in any order": lambda n, rng: (rng.permutation(np.linspace(1, 9, n)), coins(n, rng)),
    "a randomised trial": lambda n, rng: (TABLE[:n], rng.permutation(n) % 2, coins(n, rng)),
    "outliers": lambda n, rng: (x := TABLE[:n, 0], x + coins(n, rng, 0.1) * rng.normal(size=n)),
    "in batches": lambda n, rng: batches(TABLE[:n, 0], rng.normal(size=n)),
}


@pytest.mark.parametrize("name", FIXED)
def test_a_fixed_design_is_left_to_dealing(name):
    assert kinds(FIXED[name]) == set()


def chain(n, rng):
    return np.cumsum(rng.random(n) < 0.9) % 3


def shuffled_doses(n, rng):
    return rng.permutation(np.geomspace(1, 9, n)), coins(n, rng)


@pytest.mark.parametrize("sample", [chain, lambda n, rng: rng.permutation(n), shuffled_doses])
def test_dependent_rows_are_told_only_what_was_seen(sample):
    (finding,) = found(sample)
    assert "do not look independent" in finding.message
    assert "independent_rows = False" in finding.message
    assert "fixed table" not in finding.message and "reseed" not in finding.message
    assert not check_here(
        lambda data, rng: rng.random(), sample, pairs=2, independent_rows=False
    ).findings
