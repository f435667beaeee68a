"""`repaudit compare`."""

import functools
import json
import shlex
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from msgspec import structs
from scipy import stats

import repaudit
from repaudit import RepauditError, cli
from repaudit.commands.compare import answers, run
from repaudit.commands.records import document_of
from repaudit.engine.values.splicing import spliced
from repaudit.record.parts import Figure
from repaudit.studies.options import open_study
from tests.churn.support import frame, law, normal, threshold
from tests.engine.support import check_here

MODEL = """
    n = 100

    def sample(n, rng):
        return rng.normal(size=n)

    def algorithm(data, rng):
        cut = data.mean() + {s} * rng.normal()
        return lambda x: x > cut

    def loss(model):
        return float(model(0.05))
    """


@pytest.fixture
def compare(monkeypatch):
    """In this process, which is quick."""
    monkeypatch.setattr(run, "open_study", functools.partial(open_study, in_place=True))
    return functools.partial(repaudit.compare, replay=False)


def noisy(s):
    return functools.partial(threshold, s=s)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("vary", "share"),
    [("data,seed,both", None), ("data,seed,both", 0.1), ("seed", None), ("both", 0.3)],
)
def test_churn_follows_its_law(compare, vary, share):
    """Each of the eight intervals is wrong about once in ten million."""
    n, s = 100, 0.07
    options = {"n": n, "vary": vary, "replace": share, "pairs": 1_200, "confidence": 1 - 1e-7}
    result = compare([noisy(s)], normal, **options)
    variances = {"data": (share or 1) / n, "seed": s**2, "both": (share or 1) / n + s**2}
    assert [row.vary for row in result.rows] == vary.split(",")
    for row in result.rows:
        # What the runs share moves both cuts off the mode, which takes under 1% off the churn.
        assert row.low < law(variances[row.vary]) < row.high < 1.35 * row.low
    assert not result.findings and repaudit.verify(result).ok


def test_three_fits_make_a_round_and_all_models_get_the_same(compare):
    fits = {"a": [], "b": []}

    def recording(name):
        def algorithm(data, seed):
            fits[name].append((data.tobytes(), seed))
            return data.mean()

        return algorithm

    result = compare(
        {k: recording(k) for k in fits}, normal, vary=["seed", "both", "data"], pairs=9
    )
    trial, *rounds = fits["a"]
    assert fits["a"] == fits["b"] and len(rounds) == len(set(rounds)) == 3 * 9
    assert result.comparison.measure == "distance" and trial in rounds
    assert [each.estimate for each in result.differences] == [0, 0, 0]


def test_data_is_the_pair_of_an_audit(compare):
    options = {"n": 50, "probes": 200, "pairs": 20, "compare": "predictions"}
    audit, (row,) = (
        check_here(threshold, normal, **options),
        compare([threshold], normal, **options).rows,
    )
    assert (row.estimate, row.churn) == pytest.approx((audit.estimate, audit.spread.value.estimate))


@pytest.mark.slow
def test_differences_are_paired_and_the_answers_come_first(compare):
    def loss(model):
        return float(np.mean(model(np.linspace(-1, 1, 201)) != (np.linspace(-1, 1, 201) > 0)))

    models = {"wild": noisy(0.5), "calm": noisy(0.0), "biased": lambda data: lambda x: x > 0.9}
    result = compare(models, normal, n=100, loss=loss, vary="data,seed,both", pairs=100)
    first, later = ([each.change[2] for each in audit.rounds] for audit in result.audits[:2])
    ends = stats.ttest_rel(later, first).confidence_interval()
    found = {(d.name, d.vary, d.measure): (d.low, d.high) for d in result.differences}
    assert len(found) == 12 and found["calm", "both", "churn"] == pytest.approx(ends)
    steadiest, _, cost, *blame = (line.strip() for line in str(result).splitlines()[:6])
    assert steadiest.startswith("ESTIMATED  biased is steadiest")
    assert "has a cost" in cost and "calm" in cost
    assert blame[:2] == ["To blame in wild: mostly the seed.", "To blame in calm: the data alone."]
    assert len(result.to_frame()) == 9 and "<svg" in result._repr_html_()
    assert result._repr_html_().count("Differences are paired") == 1
    forged = [structs.replace(result.rows[0], churn=0.0), *result.rows[1:]]
    assert not repaudit.verify(result._with(rows=forged)).ok


@pytest.mark.parametrize("group", [None, "g"])
def test_replace_keeps_the_other_rows_of_a_table(compare, group):
    seen = []

    def algorithm(data):
        seen.append(Counter(data["a"]))
        return 0

    table = frame(300).assign(g=np.arange(300) // 2)
    compare([algorithm], data=table, group=group, n=40, replace=0.25, pairs=1)
    first, second = seen[-2:]
    assert (first & second).total() == 0.75 * first.total() == 0.75 * second.total()


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        pd.Series,
        lambda x: (x[:, None], list(x)),
        lambda x: {"x": pd.DataFrame({"a": x})},
        lambda x: scipy.sparse.csr_array(x[:, None]),
    ],
)
def test_rows_are_replaced_in_every_form_of_sample(form):
    from repaudit.outputs import capture

    kept, is_fresh = np.arange(1.0, 6.0), np.array([False, True, False, False, True])
    due = form(np.array([1.0, -2, 3, 4, -5]))
    assert capture(spliced(form(kept), form(-kept), is_fresh)) == capture(due)


@pytest.mark.parametrize(
    ("other", "options", "said"),
    [
        (MODEL.replace("n = 100", "n = 50"), {}, "n is 100 in a.py, 50 in b.py"),
        (MODEL.replace("normal(size", "normal(1, size"), {}, "probes of b.py do not match"),
        (MODEL.replace("x > cut", "x - cut"), {}, "labels and the other numbers"),
        (MODEL.replace("rng.normal(size=n)", "[__import__('os').urandom(9)] * n"), {}, "twice"),
        ("x = 1", {}, "b.py has no `algorithm`"),
        (MODEL, {"vary": "data,luck"}, "--vary"),
        (MODEL, {"vary": ""}, "--vary"),
        (MODEL, {"replace": 1}, "between 0 and 1"),
        (MODEL, {"replace": 0.001}, "replaces no row"),
        (MODEL, {"replace": 0.1, "vary": "seed"}, "has no use"),
        (MODEL, {"eps": 0.1}, "decides no claim"),
        (MODEL, {"json": "b.py"}, "would overwrite"),
    ],
)
def test_bad_usage(compare, write, other, options, said):
    files = write(MODEL.format(s=0), "a.py"), write(other.format(s=0), "b.py")
    with pytest.raises(RepauditError, match=said):
        compare(*files, **{"pairs": 2, **options})


def test_an_interrupted_comparison_resumes(compare, folder, monkeypatch):
    monkeypatch.setattr("repaudit.engine.workers.session.stable_hash", lambda *_: None)
    left = [25]

    def impatient(data, rng):
        left[0] -= 1
        if not left[0]:
            raise KeyboardInterrupt
        return threshold(data, rng, 0.1)

    models = [threshold, impatient, noisy(0.2)]
    ask = functools.partial(compare, models, normal, vary="data,seed", pairs=20, json="r.json")
    with pytest.raises(KeyboardInterrupt):
        ask()
    assert repaudit.load("r.json").verdict == "inconclusive" and repaudit.verify("r.json").ok
    with pytest.raises(RepauditError, match="--vary has changed"):
        ask(resume=True, vary="data")
    assert ask(resume=True).differences == ask().differences


@pytest.mark.slow
def test_a_record_renders_replays_and_gives_its_command(write, capsys):
    files = write(MODEL.format(s=0), "old/m.py"), write(MODEL.format(s=0.2), "new/m.py")
    flags = ["--vary", "data,seed,both", "--replace", "0.5", "--pairs", "12", "--jobs", "1"]
    assert cli.run(["compare", *files, *flags, "--json", "r.json"]) == 0
    stored = json.loads(Path("r.json").read_text())
    assert stored["kind"] == "compare" and stored["runs"] <= 2 * 4 * 12
    assert [row["name"] for row in stored["rows"]] == ["old/m.py"] * 3 + ["new/m.py"] * 3
    for ending in ("html", "md", "tex", "csv", "svg"):
        assert cli.run(["report", "r.json", "-o", f"r.{ending}"]) == 0
    found = repaudit.verify("r.json", replay=files[0], fresh=files[0], jobs=1)
    assert found.status == "replayed" and found.fresh.rows != found.record.rows
    command = document_of(found.record).commands["Run the same comparison"]
    assert cli.run([*shlex.split(command)[1:], "--json", "again.json"]) == 0
    assert repaudit.load("again.json").rows == found.record.rows
    write(MODEL.format(s=0.3), "new/m.py")
    assert repaudit.verify("r.json", replay=files[0]).status == "failed"


@pytest.mark.slow
@pytest.mark.parametrize("key", ["seed", "data.tobytes()"])
def test_a_cache_of_either_kind_is_invalid(write, key):
    text = f"""
    kept = {{}}

    def sample(n, rng):
        return rng.normal(size=n)

    def algorithm(data, seed):
        return kept.setdefault({key}, data.mean() + seed / 2**31)
    """
    result = repaudit.compare(write(text), vary="data,seed,both", pairs=10)
    assert result.verdict == "invalid" and not result.rows and repaudit.verify(result).ok


@pytest.mark.slow
def test_time_is_shared_and_a_cluster_gives_the_same(write):
    from distributed import LocalCluster

    files = write(MODEL.format(s=0), "a.py"), write(MODEL.format(s=0.2), "b.py")
    cut = repaudit.compare(*files, pairs=10**7, time=1, vary="both")
    assert cut.verdict == "estimated" and cut.out_of_time and repaudit.verify(cut).ok
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as far:
        there = repaudit.compare(*files, pairs=20, vary="both", scheduler=far.scheduler_address)
    assert there.rows == repaudit.compare(*files, pairs=20, vary="both").rows


def test_selections_are_compared_by_their_members_and_rankings_as_wholes(compare):
    def top(k):
        return lambda data: data.argsort()[:k]

    selections = compare([top(3), top(5)], normal, n=10, pairs=5)
    rankings = compare([top(10)], normal, n=10, pairs=5)
    assert selections.comparison.measure == "overlap"
    assert (rankings.comparison.measure, rankings.rows[0].churn) == ("differing", 1)


@pytest.mark.parametrize(
    ("data", "seed", "both", "cause"),
    [
        (0.2, 0.05, 0.2, "mostly the data"),
        (0.05, 0.2, 0.21, "mostly the seed"),
        (0.2, 0.2, 0.28, "the data and the seed alike"),
        (0.2, 0.2, 0.24, "mostly the seed, but a fixed seed helps little once the data change"),
    ],
)
def test_who_is_to_blame(data, seed, both, cause):
    assert answers._cause({"data": data, "seed": seed, "both": both}) == cause


@pytest.mark.parametrize(
    ("extra", "said"),
    [
        ([1, 1.1], "has a cost: its loss is 35,001, against 35,000 for"),
        ([-1, -1.1], "costs nothing: its loss is 34,999, against 35,000 for"),
        ([-9, 8], "no cost that these rounds can tell"),
    ],
)
def test_a_cost_is_stated_only_when_its_interval_shows_it(compare, extra, said):
    result = compare([noisy(0.5), lambda data: lambda x: x > 0], normal, loss=lambda _: 0, pairs=8)
    for audit, losses in zip(result.audits, ([0] * 8, extra * 4), strict=True):
        audit.rounds[:] = [
            structs.replace(each, loss=35_000 + loss)
            for each, loss in zip(audit.rounds, losses, strict=True)
        ]
    assert said in answers.answers(result)[1]


def test_an_interval_has_one_number_of_places():
    figure = Figure(0.00418, 0.0000431, 0.00832)
    assert answers.with_ends(figure, as_share=False) == "0.00418 [0.00004, 0.00832]"
