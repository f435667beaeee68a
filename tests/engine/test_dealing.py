"""Dealing: it leaves independent rows as they were, and puts back what other samplers leave out.

An honest subject has rho below 0.01, and a mistaken one has above 0.8 on dealt rows. With a claim
of 0.2, a wrong verdict has a chance below 1e-6. Each test of a law is made at the level 1e-6.
"""

import array
import itertools
from collections import Counter, UserList, deque, namedtuple
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse, stats

import repaudit
from repaudit.commands.records import document_of
from repaudit.engine.audit import checkpoints
from repaudit.engine.audit.running import run_audit
from repaudit.engine.guards import sampler
from repaudit.engine.scoring.second_test import SecondTest
from repaudit.engine.values.dealing import dealt
from repaudit.engine.values.parts import layout_of
from repaudit.engine.values.rows import fingerprint
from repaudit.record.parts import Rule, SecondPairs
from repaudit.record.result import Result
from repaudit.report.command_lines import check_command
from repaudit.studies.options import open_study
from tests.engine.support import check_here, named

NOISE = np.random.default_rng(0).normal(size=400)
Point = namedtuple("Point", "x y")


@dataclass(frozen=True)
class Data:
    X: np.ndarray
    y: list
    name: str = "data"


def library(name):
    return pytest.importorskip(name)


def loader(x, y):
    data = library("torch").utils.data
    return data.DataLoader(data.TensorDataset(*map(library("torch").tensor, (x, y))), batch_size=7)


def deal(sample, n, rng, **how):
    layout = layout_of(sample(n, rng), n, (sample(n // 2, rng), n // 2))
    return dealt((sample(n, rng), sample(n, rng)), n, layout, rng, **how)


# Each holds two columns of whole numbers.
FORMS = {
    "array": lambda x, y: np.c_[x, y],
    "transposed": lambda x, y: np.stack([x, y]),
    "images": lambda x, y: np.c_[x, y, x, y].reshape(-1, 2, 2),
    "masked": lambda x, y: np.ma.masked_where(x % 3 == 0, y),
    "records": lambda x, y: np.rec.fromarrays([x, y]),
    "tuple": lambda x, y: (x, tuple(y.tolist())),
    "named tuple": lambda x, y: Point(x, y),
    "dict": lambda x, y: {"train": {"x": x, "y": y}, "classes": np.arange(3)},
    "dataclass": lambda x, y: Data(x[:, None], y.tolist()),
    "list of dicts": lambda x, y: [{"x": a, "y": b} for a, b in zip(x, y, strict=True)],
    "by name": lambda x, y: {f"user {k}": row for k, row in enumerate(zip(x, y, strict=True))},
    "deque and text": lambda x, y: (deque(x), "".join("acgt"[k % 4] for k in y)),
    "pandas": lambda x, y: (pd.DataFrame({"x": x}), pd.Series(y, name="y"), pd.Index(y)),
    "arrow": lambda x, y: (pa.table({"x": x}), pa.array(y), pa.record_batch({"y": y})),
    "sparse": lambda x, y: (sparse.csr_array(x[:, None]), sparse.csc_matrix(y[None, :])),
    "polars": lambda x, y: (library("polars").DataFrame({"x": x}), library("polars").Series(y)),
    "tensors": lambda x, y: (library("torch").tensor(x), library("torch").tensor(y)[None]),
}
HEAVY = ("polars", "tensors")


@pytest.mark.parametrize(
    "name", [pytest.param(k, marks=[pytest.mark.slow] * (k in HEAVY)) for k in FORMS]
)
def test_every_form_is_dealt_as_plain_rows_are(name):
    def drawn(form, start, n=40):
        return form(x := start + np.arange(n), 7 * x + 1)

    def hands(form):
        layout = layout_of(drawn(form, 0), 40, (drawn(form, 0, 20), 20))
        return dealt((drawn(form, 0), drawn(form, 100)), 40, layout, np.random.default_rng(0))

    rows = hands(lambda x, y: x)
    assert sorted([*rows[0], *rows[1]]) == [*range(40), *range(100, 140)]
    for x, hand in zip(rows, hands(FORMS[name]), strict=True):
        assert 0 < np.mean(x < 100) < 1 and (np.diff(x % 100) >= 0).all()
        assert type(hand) is type(due := FORMS[name](x, 7 * x + 1))
        assert fingerprint(hand) == fingerprint(due)


@pytest.mark.slow
def test_a_loader_yields_the_dealt_rows():
    first, _ = deal(lambda n, rng: loader(x := rng.random(n), 2 * x), 40, np.random.default_rng(0))
    assert [len(x) for x, y in first if (y == 2 * x).all()] == [7] * 5 + [5]


def test_batches_and_categories_keep_their_form():
    def sample(n, rng):
        frame = pd.DataFrame({"c": pd.Categorical(rng.integers(99, size=n))})
        return [rng.random(min(16, n - at)) for at in range(0, n, 16)], frame

    for batches, frame in deal(sample, 100, np.random.default_rng(0)):
        assert list(map(len, batches)) == [16] * 6 + [4]
        assert frame.c.dtype == "category" and list(frame.index) == list(range(100))


def coins_of(sample):
    return "".join(map(str, sample))


LAWS = {
    "rows": lambda n, rng: (rng.random(n) < 0.3).astype(int).tolist(),
    "filtered rows": lambda n, rng: [k for k in rng.integers(3, size=n).tolist() if k < 2],
    "counts": lambda n, rng: rng.multinomial(n, [0.2, 0.3, 0.5]),
}


@pytest.mark.parametrize("name", LAWS)
def test_dealing_leaves_the_joint_law_of_independent_samples_unchanged(name):
    """Every pair of samples of 3 points is as likely dealt as drawn, their order included."""
    rng, sample = np.random.default_rng(0), LAWS[name]
    layout = layout_of(sample(400, rng), 400, (sample(200, rng), 200))
    drawn = [(sample(3, rng), sample(3, rng)) for _ in range(8_000)]
    again = [dealt(both, 3, layout, rng) for both in drawn[::2]]
    assert np.mean([str(a) != str(b) for a, b in zip(again, drawn[::2], strict=True)]) > 0.4
    tallies = [
        Counter(tuple(map(coins_of, both)) for both in each) for each in (again, drawn[1::2])
    ]
    common = [pair for pair, times in (tallies[0] + tallies[1]).items() if times >= 20]
    table = [[each[pair] for pair in common] for each in tallies]
    assert len(common) > 20 and stats.chi2_contingency(table).pvalue > 1e-6


COUNTS = {
    "array": lambda x: np.bincount(x),
    "table": lambda x: np.bincount(x, minlength=6).reshape(2, 3),
    "list": lambda x: np.bincount(x).tolist(),
    "shares": lambda x: np.bincount(x) / len(x),
    "counter": lambda x: Counter(x.tolist()),
    "series": lambda x: pd.Series(x).value_counts(),
    "with fixed values": lambda x: {"values": np.arange(6.0), "counts": np.bincount(x)},
}


@pytest.mark.parametrize("name", COUNTS)
def test_counts_are_dealt_in_their_own_form(name):
    def values(hand):
        hand = hand["counts"] if name == "with fixed values" else hand
        return np.ravel([hand[k] for k in range(6)] if name in ("counter", "series") else hand)

    drawn = COUNTS[name](np.arange(600) % 7 % 6)
    first, second = deal(
        lambda n, _: COUNTS[name](np.arange(n) % 7 % 6), 600, np.random.default_rng(0)
    )
    assert type(first) is type(drawn) and (values(first) != values(drawn)).any()
    assert np.allclose(values(first) + values(second), 2 * values(drawn))
    assert np.isclose(values(first).sum(), values(drawn).sum())


def test_counts_are_told_from_chances_and_from_rows():
    def sample(n, rng):
        return {"chances": np.full(40, 1 / 40), "counts": rng.multinomial(n, [1 / 40] * 40)}

    rng = np.random.default_rng(0)
    for hand in deal(sample, 80, rng):
        assert hand["counts"].sum() == 80 and (hand["chances"] == 1 / 40).all()
    as_many_cells_as_points = deal(lambda n, rng: sample(n, rng)["counts"], 40, rng)
    assert [hand.sum() for hand in as_many_cells_as_points] == [40, 40]


NO_ROWS = {
    "a summary": lambda n, rng: rng.normal(0, n**-0.5, 3),
    "an adjacency matrix": lambda n, rng: (rng.random((n, n)) < 0.5, rng.random(n)),
    "an adjacency list": lambda n, rng: [list(rng.choice(n, n // 2)) for _ in range(n)],
    "counts with sums": lambda n, rng: (rng.multinomial(n, [0.5, 0.5]), rng.random(2)),
    "a graph": lambda n, rng: (nx.gnp_random_graph(n, 0.1, int(rng.integers(99))), rng.random(n)),
    "an endless iterator": lambda n, rng: (rng.normal(0, n**-0.5, 3), itertools.count()),
}


def coin(data, rng):
    return rng.random()


@pytest.mark.parametrize("name", NO_ROWS)
def test_without_rows_the_certificate_says_that_independence_went_unchecked(name):
    result = check_here(coin, NO_ROWS[name], n=40, rho=0.5)
    assert (result.verdict, result.checks["dealing"]) == ("certified", "not-applicable")
    assert "Could not check for dependent rows." in " ".join(str(result).split())


@pytest.mark.parametrize(("n", "outcome"), [(10**8, "passed"), (10**9, "not-applicable")])
def test_counts_are_dealt_up_to_the_limit_of_numpy(n, outcome):
    result = check_here(coin, lambda n, rng: rng.multinomial(n, [0.5, 0.5]), n=n, rho=0.5)
    assert (result.verdict, result.checks["dealing"]) == ("certified", outcome)


def decisions(rho, audits):
    rule = Rule(sequential=True, budget=2_000, certify_error=0.025, refute_error=0.025)
    rng, claim = np.random.default_rng(0), Result(verdict="inconclusive", rho=0.1)
    for _ in range(audits):
        yield SecondTest(claim, rule, SecondPairs(differing=(rng.random(2_000) < rho).tobytes()))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rho", "passes", "pairs"),
    [(0, 1, 21), (0.05, 1, 44), (0.08, 1, 80), (0.15, 0.16, 699), (0.2, 0.02, 231), (0.3, 0, 69)],
)
def test_the_pass_rates_of_the_manual(rho, passes, pairs):
    tests = list(decisions(rho, audits := 60 if rho == 0.15 else 150))
    passed = sum(test.decision == "certified" for test in tests)
    # A rate in the manual is rounded, and is itself from 600 audits.
    low, high = stats.binomtest(passed, audits).proportion_ci(1 - 1e-6)
    assert low - 0.005 <= passes <= high + 0.005
    lengths = [test.pairs for test in tests]
    assert abs(np.mean(lengths) - pairs) <= 0.1 * pairs + 5 * stats.sem(lengths)


def frozen(n, rng):
    return rng.normal(size=n), NOISE[:n]


def of_the_noise(data, rng):
    return round(data[1].mean() / 0.005 - rng.random())


def fine_mean(data, rng):
    return round(np.mean(data) / 0.005 - rng.random())


def without_ties(data, rng):
    assert len(set(data)) == len(data)
    return fine_mean(data, rng)


def jittered(n, rng):
    return np.resize(rng.permutation(NOISE), n) + rng.normal(0, 1e-4, n)


def by_arm(cohort, rng):
    outcomes = cohort["age"] / 1e6 + rng.normal(size=len(cohort["arm"]))
    return fine_mean(outcomes[cohort["arm"]], rng)


MISTAKEN = {
    "frozen noise": (of_the_noise, frozen, 400),
    "a table under noise, for code that refuses ties": (without_ties, jittered, 400),
    "a Latin hypercube": (fine_mean, lambda n, rng: (rng.permutation(n) + rng.random(n)) / 99, 400),
    "a histogram of nearly a whole table": (
        lambda counts, rng: round(counts[0] / 9 - rng.random()),
        lambda n, rng: rng.multivariate_hypergeometric([n // 2 + 1] * 2, n),
        40_000,
    ),
    "outcomes drawn from r": (
        by_arm,
        lambda n, rng: {"age": rng.normal(size=n), "arm": np.arange(n) % 2 == 0},
        400,
    ),
}


@pytest.mark.parametrize("name", MISTAKEN)
def test_a_claim_that_fails_on_dealt_rows_is_certified_only_once_they_are_declared(name):
    *functions, n = MISTAKEN[name]
    result = check_here(*functions, n=n, rho=0.2)
    assert (result.verdict, named(result, "error")) == ("invalid", {"dependent-rows"})
    assert result.checks["dealing"] == "failed" and repaudit.verify(result).ok
    assert "independent_rows = False" in result.findings[0].message
    declared = check_here(*functions, n=n, rho=0.2, independent_rows=False)
    assert (declared.verdict, declared.checks["dealing"]) == ("certified", "declared")


class Slotted:
    __slots__ = ("x",)

    def __init__(self, x):
        self.x = x


class Shaped(Slotted):
    shape = property(lambda self: self.x.shape)


class Callable(Slotted):
    def __call__(self):
        return self.x


class Parsed:
    """It has no part that grows, and gives its rows as they are read."""

    def __init__(self, x):
        self.size, self.packed = len(x), int.from_bytes(x.tobytes())

    def __len__(self):
        return self.size

    def __getitem__(self, k):
        return np.frombuffer((self.packed >> 64 * k & 2**64 - 1).to_bytes(8))[0]


# How each holds a column, and how to read it.
HOLDERS = {
    "slots": (Slotted, lambda data: data.x),
    "a shape": (Shaped, lambda data: data.x),
    "a callable": (Callable, lambda data: data()),
    "a data set": (Parsed, lambda data: [data[k] for k in range(len(data))]),
    "a set": (set, lambda data: sorted(data | data)),
    "an array of Python's": (lambda x: array.array("d", x), list),
    "an array of pandas": (pd.array, list),
    "a list of a library's": (UserList, list),
    "an iterator": (lambda x: {"rows": iter(x)}, lambda data: [next(data["rows"]), *data["rows"]]),
    "a column beside a set": (lambda x: (x, set(range(len(x)))), lambda data: data[0]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", HOLDERS)
def test_rows_are_dealt_whatever_holds_them(name):
    form, column = HOLDERS[name]

    def audited(values):
        return check_here(
            lambda data, rng: fine_mean(column(data), rng),
            lambda n, rng: form(values(n, rng)),
            n=100,
            rho=0.2,
        )

    honest = audited(lambda n, rng: rng.normal(0, 1e-4, n))
    assert (honest.verdict, honest.checks["dealing"]) == ("certified", "passed")
    mistaken = audited(lambda n, rng: NOISE[:n] + rng.normal(0, 1e-4, n))
    assert named(mistaken, "error") == {"dependent-rows"}


@pytest.mark.slow
@pytest.mark.parametrize(("names", "outcome"), [(3, "failed"), (10**9, "not-made")])
def test_samples_that_cannot_be_pooled_never_count_as_dealt(names, outcome):
    def sample(n, rng):
        return pd.DataFrame({"x": jittered(n, rng), f"is {rng.integers(names)}": "yes"})

    result = check_here(lambda data, rng: fine_mean(data.x, rng), sample, n=400, rho=0.4)
    assert (result.verdict, result.checks["dealing"]) == ("invalid", outcome)
    assert outcome == "failed" or "the same columns" in result.findings[0].message


def test_one_hot_columns_that_a_sample_lacks_are_dealt_as_zeros():
    def sample(n, rng):
        return pd.get_dummies(rng.integers(130, size=n)).assign(y=rng.random(n))

    first, second = deal(sample, 400, np.random.default_rng(0))
    assert list(first) == list(second) and list(first)[-1] == "y"
    for coded in (hand.drop(columns="y") for hand in (first, second)):
        assert (coded.dtypes == "bool").all() and (coded.sum(axis=1) == 1).all()


def test_a_sampler_that_refuses_other_sizes_is_not_taken_to_have_no_rows():
    def sample(n, rng):
        assert n == 400
        return tuple(np.split(NOISE + rng.normal(0, 1e-4, n), [300]))

    result = check_here(lambda data, rng: fine_mean(data[0], rng), sample, n=400, rho=0.2)
    assert (result.verdict, result.checks["dealing"]) == ("invalid", "not-made")
    assert "accept n // 2" in result.findings[0].message


@pytest.mark.slow
def test_no_sample_is_too_large_to_deal():
    table = np.random.default_rng(0).normal(0, 50, 300_001)
    result = check_here(
        fine_mean, lambda n, rng: table[:n] + rng.normal(0, 1e-3, n), n=len(table), rho=0.4
    )
    assert named(result, "error") == {"dependent-rows"}


def test_dealing_never_replaces_the_measurement():
    def algorithm(data, rng):
        return round(data.mean() / 2 - rng.random())

    result = check_here(algorithm, lambda n, rng: rng.normal(9 * rng.normal(), 1, n), rho=0.2)
    assert result.verdict == "refuted" and result.guards.dealt is None


def test_an_algorithm_that_chooses_its_sizes_is_dealt_too():
    def algorithm(draw, rng):
        return fine_mean(draw(400), rng), len(draw(int(draw(1)[0] > 0) + 2)) > 9

    assert named(check_here(algorithm, jittered, rho=0.2), "error") == {"dependent-rows"}
    fresh = check_here(algorithm, lambda n, rng: rng.normal(0, 1e-4, n), rho=0.2)
    assert fresh.checks["dealing"] == "passed"


def test_an_accuracy_claim_must_hold_on_dealt_rows_too():
    claim = {"eps": 0.001, "delta": 0.2, "loss": lambda result: abs(result - NOISE.mean())}
    result = check_here(np.mean, jittered, n=400, **claim)
    assert named(result, "error") == {"dependent-rows"}
    assert "loss above eps" in result.findings[0].message


WITH_IDS = {
    "a frame": (lambda ids, x: pd.DataFrame({"id": ids, "x": x}), lambda data: (data.id, data.x)),
    "an index": (
        lambda ids, x: pd.Series(x, index=pd.to_datetime(ids + int(1e6 * abs(x[0])), unit="s")),
        lambda data: (data.index, data),
    ),
    "an array": (lambda ids, x: np.c_[ids / 10, x], lambda data: data.T),
    "names apart": (lambda ids, x: ([f"P{k}" for k in ids], x), lambda data: data),
    "records": (
        lambda ids, x: list(map(Point, ids, x)),
        lambda data: zip(*data, strict=True),
    ),
    "arrow": (
        lambda ids, x: pa.table({"id": ids, "x": x}),
        lambda data: data.to_pydict().values(),
    ),
}


@pytest.mark.parametrize("name", WITH_IDS)
def test_ids_stay_in_place_if_they_must_be_unique_and_hide_nothing(name):
    form, columns = WITH_IDS[name]

    def audited(values):
        def algorithm(data, rng):
            ids, x = columns(data)
            assert len(set(ids)) == len(ids)
            return fine_mean(x, rng)

        return check_here(
            algorithm, lambda n, rng: form(np.arange(n), values(n, rng)), n=400, rho=0.2
        )

    assert audited(lambda n, rng: rng.normal(0, 1e-4, n)).checks["dealing"] == "passed"
    assert named(audited(jittered), "error") == {"dependent-rows"}


def test_code_that_refuses_dealt_rows_is_not_certified_and_is_told_what_to_do(folder):
    def algorithm(data, rng):
        assert len(set(data[1])) == len(data[1]), " ".join(["a private", "cell"])
        return of_the_noise(data, rng)

    result = check_here(algorithm, frozen, n=400, rho=0.2)
    assert (result.verdict, result.checks["dealing"]) == ("invalid", "not-made")
    assert "independent_rows = False" in result.findings[0].message
    result.save("record.json")
    assert "a private cell" in str(result)
    assert "a private cell" not in (folder / "record.json").read_text()


def test_verify_works_the_dealt_pairs_out_again():
    result = check_here(coin, frozen, n=400, rho=0.2)
    assert result.checks["dealing"] == "passed" and repaudit.verify(result).ok
    for pairs in (None, SecondPairs(differing=b"\0"), SecondPairs(differing=b"\1" * 40)):
        guards = type(result.guards)(replay="skipped", dealt=pairs)
        assert not repaudit.verify(result._with(guards=guards)).ok
    assert not repaudit.verify(result._with(checks=result.checks | {"dealing": "declared"})).ok


NEAR_THE_CLAIM = """
import numpy as np
n, rho = 400, 0.2
NOISE = np.random.default_rng(0).normal(size=n)

def sample(n, rng):
    return NOISE[:n] + rng.normal(0, 1e-4, n)

def algorithm(data, rng, width=0.19):
    return round(data.mean() / width - rng.random()), rng.random()
"""
"""As drawn rho is 0. On dealt rows it is 0.3, which takes hundreds of pairs to tell from 0.2."""


@pytest.mark.slow
def test_dealing_goes_on_after_a_small_budget_a_time_limit_or_a_checkpoint(write, monkeypatch):
    """Whatever the dealt pairs come to, each way must come to the same."""
    path, saved = write(NEAR_THE_CLAIM), []
    monkeypatch.setattr(checkpoints, "_LEAST_PAUSE", 0)
    monkeypatch.setattr(checkpoints, "_PAUSE_TIMES_COST", 0)
    with open_study("check", path, None, {"jobs": 2}) as study:
        whole = run_audit(study.session, study.request, checkpoint=saved.append)
    halfway = next(each for each in saved if each.guards.dealt)
    cut = repaudit.check(path, max_pairs=whole.pairs, jobs=1)
    monkeypatch.setattr("repaudit.engine.guards.contract._LEAST_SECONDS", -1)
    with open_study("check", path, None, {"time": 1e-9}) as study:
        late = run_audit(study.session, study.request, previous=halfway)
    assert late.out_of_time and "time ran out on dealt rows" in late.reason
    assert "pairs ran out on dealt rows" in cut.reason and "--max-pairs" in str(cut)
    for unfinished in (halfway, cut, late):
        assert unfinished.verdict == "inconclusive" and repaudit.verify(unfinished).ok
        unfinished.save("record.json")
        resumed = repaudit.check(path, json="record.json", resume=True, max_pairs=whole.rule.budget)
        assert (resumed.guards.dealt, resumed.checks) == (whole.guards.dealt, whole.checks)


@pytest.mark.slow
@pytest.mark.parametrize("in_the_file", [True, False])
def test_the_declaration_is_in_the_scope_and_is_repeated(in_the_file, write):
    path = write(NEAR_THE_CLAIM.replace("0.19", "0.005") + "independent_rows = False" * in_the_file)
    declared = {} if in_the_file else {"independent_rows": False}
    result = repaudit.check(path, json="record.json", **declared)
    document = document_of(result)
    assert result.verdict == "certified" and "--dependent-rows" in check_command(result)
    for scope in (
        document.lines[1].text,
        document.headline,
        document.sentence,
        document.rows[0]["Scope"],
    ):
        assert "dependent rows" in scope.splitlines()[0]
    found = repaudit.verify("record.json", replay=path, fresh=path)
    assert found.ok and not found.fresh.independent_rows
    with pytest.raises(repaudit.RepauditError, match="independent_rows has changed"):
        repaudit.check(path, json="record.json", resume=True, independent_rows=True)


def test_only_false_declares_and_never_of_a_table(write):
    path = write(NEAR_THE_CLAIM + "independent_rows = 0")
    assert check_here(path, pairs=1).independent_rows
    with pytest.raises(repaudit.RepauditError, match="True or False"):
        check_here(path, independent_rows="no")
    with pytest.raises(repaudit.RepauditError, match="--group"):
        check_here(coin, data=pd.DataFrame({"x": NOISE}), n=5, independent_rows=False)


@pytest.mark.slow
def test_a_family_and_a_hunt_are_dealt_too(write):
    code = NEAR_THE_CLAIM.replace("0.19", "0.005").replace("(n, rng)", "(n, rng, unused=0)")
    path = write(code + "family = {'unused': [0, 1]}")
    family = repaudit.check(path, over={"width": [90, 0.005]})
    for result in (family, repaudit.hunt(path, budget=400)):
        assert (result.verdict, result.checks["dealing"]) == ("invalid", "failed")
        assert "dependent-rows" in named(result, "error") and repaudit.verify(result).ok


@pytest.mark.parametrize(("over", "times"), [({"width": [7, 8, 9]}, 1), ({"n": [50, 60]}, 2)])
def test_the_sampler_is_checked_once_for_cases_that_do_not_change_it(over, times, monkeypatch):
    from repaudit.commands.check.run import open_check

    made, check = [], sampler.check_sampler
    monkeypatch.setattr(sampler, "check_sampler", lambda *given: made.append(1) or check(*given))
    options = {"over": over, "rho": 0.5, "replay": False}
    functions = (lambda data, rng, width=9: rng.random() * width), (lambda n, rng: rng.random(n))
    with open_check(*functions, options, in_place=True) as (study, run):
        assert run(study).verdict == "certified"
    assert len(made) == times
