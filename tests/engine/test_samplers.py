"""The guards on samplers. An honest one is accused with a chance of 1e-8 at most."""

import random
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import repaudit
from repaudit.commands.records import document_of
from tests.engine.support import check_here, named

TABLE = np.random.default_rng(0).normal(size=(250, 3))
WORDS = [f"word {k}" for k in range(250)]


@dataclass
class Sample:
    X: np.ndarray
    y: np.ndarray


FORMS = {
    "array": lambda rows: TABLE[rows],
    "transposed": lambda rows: TABLE[rows].T,
    "tuple": lambda rows: (TABLE[rows], rows % 2),
    "dict": lambda rows: {"X": TABLE[rows], "y": rows % 2},
    "dataclass": lambda rows: Sample(TABLE[rows], rows % 2),
    "frame": lambda rows: pd.DataFrame({"x": TABLE[rows, 0], "w": np.array(WORDS)[rows]}),
    "words": lambda rows: [WORDS[k] for k in rows],
    "rows": lambda rows: [(WORDS[k], k % 2) for k in rows.tolist()],
    "sparse": lambda rows: sparse.csr_array(TABLE[rows]),
    "binary": lambda rows: rows % 2 == 0,
    "discrete": lambda rows: rows % 7,
}


def findings(sample, n=200):
    return named(check_here(lambda data, rng: rng.random(), sample, n=n, pairs=2))


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_sample_is_seen_through(form):
    rows_as = FORMS[form]
    assert findings(lambda n, rng: rows_as(rng.choice(250, n))) == set()
    assert findings(lambda n, rng: rows_as(rng.permutation(n))) == {"repeated-sample"}
    assert findings(lambda n, rng: rows_as(rng.permutation(250)[:n])) == {"overlapping-samples"}


HONEST = {
    "one point": (lambda n, rng: rng.normal(size=n), 1),
    "one coin": (lambda n, rng: rng.random(n) < 0.5, 1),
    "three coins": (lambda n, rng: rng.random(n) < 0.5, 3),
    "rare event": (lambda n, rng: rng.random(n) < 1e-6, 100),
    "zeros": (lambda n, rng: [0] * n, 10),
    "counts": (lambda n, rng: (TABLE, rng.multinomial(n, [1 / 250] * 250)), 10**12),
    "counts of a point mass": (lambda n, rng: rng.multinomial(n, [1, 0, 0]), 100),
    "a total": (lambda n, rng: rng.binomial(n, 0.0), 100),
    "fixed design": (lambda n, rng: (TABLE[:n], rng.normal(size=n)), 100),
    "balanced labels": (lambda n, rng: (rng.normal(size=n), np.arange(n) % 2), 100),
    "a trial with two arms": (lambda n, rng: (np.arange(n) % 2, rng.random(n) < 0.3), 1000),
    "filtered": (lambda n, rng: (x := rng.poisson(2, n))[x > 0], 200),
    "shares": (lambda n, rng: rng.multinomial(n, np.arange(100) / 4950) / n, 200),
    "sorted": (lambda n, rng: np.sort(rng.poisson(20, n)), 100),
    "plain random": (lambda n: [random.random() for _ in range(n)], 100),
    "a sliver of a table": (lambda n, rng: rng.choice(10**6, n, replace=False), 100),
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_samplers_raise_nothing(name):
    assert findings(*HONEST[name]) == set()


BROKEN = {
    "reseeded, one point": (
        lambda n: np.random.default_rng(0).normal(size=n),
        1,
        "repeated-sample",
    ),
    "reseeded total": (lambda n: np.random.default_rng(0).binomial(n, 0.5), 99, "repeated-sample"),
    "the whole table": (lambda n: TABLE, 100, "repeated-sample"),
    "the whole table, shuffled": (
        lambda n, rng: rng.permutation(TABLE)[:n],
        999,
        "repeated-sample",
    ),
    "an oracle": (lambda n: lambda: np.random.normal(size=n), 100, "repeated-sample"),
    "split": (
        lambda n, rng: tuple(np.split(rng.permutation(TABLE), [225])),
        250,
        "overlapping-samples",
    ),
    "filtered": (
        lambda n, rng: (x := rng.permutation(TABLE)[:n])[x[:, 0] < 2],
        250,
        "repeated-sample",
    ),
    "standardised": (
        lambda n, rng: (x := rng.permutation(TABLE)) / x.std(0),
        250,
        "repeated-sample",
    ),
    "reseeded counts": (
        lambda n, seed: np.random.default_rng(0 * seed).multinomial(n, [0.1] * 10),
        100,
        "repeated-sample",
    ),
    "maybe a point mass": (lambda n: np.random.binomial(n, 0.0), 100, "repeated-sample"),
    "no return": (lambda n: None, 100, "unchecked-sample"),
    "twice too many": (lambda n, rng: rng.normal(size=2 * n), 100, "wrong-sample-size"),
    "endless": (lambda n, rng: iter(rng.random, 2), 100, "wrong-sample-size"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_samplers_are_named(name):
    sample, n, finding = BROKEN[name]
    assert findings(sample, n) == {finding}


def test_overlap_is_judged_at_the_size_that_the_algorithm_draws():
    def sample(n, rng):
        return rng.permutation(20_000)[:n]

    result = check_here(lambda draw: draw(15_000).mean(), sample, n=10, pairs=2)
    assert named(result, "error") == {"overlapping-samples"}


MORE_THAN_N = """
n, rho = 100, 0.5
family = {"k": [2, 64]}

def sample(n, rng, k=64):
    return rng.random(n), rng.random(k * n)

def algorithm(data, rng):
    return round(data[1].mean() / 50 - rng.random())
"""


@pytest.mark.slow
def test_the_scope_gives_the_rows_of_a_sample_that_has_more_than_n(write):
    result = repaudit.check(path := write(MORE_THAN_N))
    document = document_of(result)
    assert result.verdict == "certified"
    for scope in (
        document.lines[1].text,
        document.headline,
        document.sentence,
        document.data[0]["scope"],
    ):
        assert "6,400 rows a sample (given n = 100)" in scope.splitlines()[0]
    assert repaudit.verify(result, replay=path).ok
    assert not repaudit.verify(result._with(sample_rows=None), replay=path).ok
    forged = result._with(checks=result.checks | {"luck": "passed"})
    assert not repaudit.verify(forged, replay=path).ok


@pytest.mark.slow
def test_the_scope_of_a_study_gives_the_most_rows(write):
    path = write(MORE_THAN_N)
    assert "up to 6,400 rows a sample" in str(repaudit.check(path, over={"k": [1, 64]}))
    assert "rows a sample" in str(repaudit.hunt(path, budget=200))
    assert "up to 12,800 rows a sample" in str(repaudit.sweep(path, over={"n": [100, 200]}))
