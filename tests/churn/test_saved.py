"""`repaudit churn`."""

import json
import math
import pickle
import shlex
import statistics
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from msgspec import structs
from scipy import stats
from sklearn import metrics

import repaudit
from repaudit import RepauditError, cli
from repaudit.commands.churn.cli import command
from repaudit.commands.churn.run import _OPTIONS
from repaudit.commands.records import document_of

pytestmark = pytest.mark.usefixtures("folder")

ROWS = 200


def labels(models, rows=ROWS, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=rows)
    wrong = rng.random((models, rows)) < 0.2
    return truth, np.where(wrong, rng.integers(3, size=wrong.shape), truth)


@pytest.fixture
def shipped():
    """Four candidates, a baseline and the truth, each with its rows in another order."""
    (truth, models), names = labels(5), np.array(["cat", "dog", "owl"])
    ids = [f"user-{k}" for k in range(ROWS)]
    town = np.where(np.arange(ROWS) < 50, "Ashby", "Zell")
    models[:4, :25] = (models[4, :25] + 1) % 3
    frames = {name: {"guess": names[own]} for name, own in zip("abcdp", models, strict=True)}
    frames["t"] = {"town": town, "animal": names[truth]}
    for k, (name, columns) in enumerate(frames.items()):
        frame = pd.DataFrame({"id": ids, **columns}).sample(frac=1, random_state=k)
        frame.to_csv(f"{name}.csv", index=False)
    flags = "a.csv b.csv c.csv d.csv --baseline p.csv --truth t.csv --key id --by town"
    return flags.split(), truth, models


def jackknife(churn, models):
    logs = [math.log(churn([*models[:k], *models[k + 1 :]])) for k in range(len(models))]
    error = math.sqrt((len(models) - 1) * np.var(logs))
    return np.exp(stats.t.interval(0.95, len(models) - 1, math.log(churn(models)), error))


def test_every_pair_counts_and_the_interval_is_the_jackknife():
    def churn(models):
        return np.mean([np.mean(a != b) for a, b in combinations(models, 2)])

    models = labels(6)[1]
    result = repaudit.churn(list(models))
    assert (result.kind, result.pairs, result.interval_over) == ("churn", 15, "models")
    assert result.estimate == pytest.approx(churn(models))
    assert (result.low, result.high) == pytest.approx(jackknife(churn, models))
    assert "rarer than one fit in 6" in str(result) and "changes are between" in str(result)
    named = dict(zip("abcdef", models.tolist(), strict=True))
    frames = pd.DataFrame(models.T), pa.table(named)
    for same in (models, *frames, named, named.values(), iter(models)):
        assert repaudit.churn(same).estimate == result.estimate


def test_few_models_get_a_count_and_an_interval_over_rows():
    models = labels(3)[1]
    one, changed = repaudit.churn(models[0], baseline=models[1]), (models[0] != models[1]).sum()
    assert (one.low, one.high) == pytest.approx(stats.binomtest(changed, ROWS).proportion_ci())
    assert f"{changed} of 200 rows" in str(one) and "over rows" in str(one)
    three = repaudit.churn(models)
    assert three.interval_over == "rows" and three.low < three.estimate < three.high < 0.5


@pytest.mark.parametrize(("odd", "churn"), [(0, 0), (1, 0.1)])
def test_there_is_no_interval_where_all_but_one_model_agree(odd, churn):
    result = repaudit.churn([[0, 1, 0, 1]] * 4 + [[odd, 1, 0, 1]])
    assert (result.estimate, result.low, result.high) == (pytest.approx(churn), None, None)
    assert "no interval" in str(result)


def test_flips_have_a_direction_and_segments_come_worst_first(shipped, capsys):
    flags, truth, models = shipped
    assert cli.run(["churn", *flags, "--json", "r.json"]) == 0
    result, (*ours, theirs) = repaudit.load("r.json"), models
    ours, was_right = np.array(ours), theirs == truth
    assert (result.low, result.high) == pytest.approx(
        jackknife(lambda each: np.mean(each != theirs), ours)
    )
    found = result.estimate, result.right_to_wrong, result.wrong_to_right, result.loss
    due = ours != theirs, was_right & (ours != truth), ~was_right & (ours == truth), ours != truth
    assert found == pytest.approx([each.mean() for each in due])
    assert result.trivial_loss == pytest.approx(1 - np.bincount(truth).max() / ROWS)
    worst = result.predictions.segments[0]
    assert (worst.churn, worst.right_to_wrong) == pytest.approx([x[:, :50].mean() for x in due[:2]])
    swaps, names = result.changes.swaps, ["cat", "dog", "owl"]
    before, after = map(names.index, swaps[0].classes)
    assert swaps[0].share == ((theirs == before) & (ours == after)).sum() / due[0].sum()
    printed = capsys.readouterr().out
    assert printed.index("Ashby") < printed.index("Zell") and "changes are from" in printed


def test_a_record_holds_no_cell_unless_asked(shipped):
    for flags, is_kept in (([], False), (["--show-rows"], True)):
        assert cli.run(["churn", *shipped[0], "--json", "r.json", *flags]) == 0
        text = Path("r.json").read_text()
        assert ("Ashby" in text) == is_kept and "user-" not in text and str(Path.cwd()) not in text
    repaudit.churn([{"smoker", "age"}, {"age"}], json="s.json")
    assert "smoker" not in Path("s.json").read_text() and repaudit.verify("s.json").ok


def test_every_option_of_python_is_a_flag():
    assert {each.name for each in command.params} == {"files", *_OPTIONS}


@pytest.mark.slow
def test_a_record_verifies_renders_and_gives_its_command(shipped):
    gate = ["--limit", "1%", "--metric", "balanced_accuracy"]
    assert cli.run(["churn", *shipped[0], *gate, "--json", "r.json"]) == 1
    assert cli.run(["verify", "r.json"]) == 0
    assert cli.run(["verify", "r.json", "--replay", "a.csv"]) == 2
    for ending in ("html", "md", "tex", "csv", "svg", "pdf", "png"):
        assert cli.run(["report", "r.json", "-o", f"r.{ending}"]) == 0
    result = repaudit.load("r.json")
    assert pd.read_csv("r.csv")["churn"].tolist() == pytest.approx(
        result.to_frame()["churn"].tolist()
    )
    assert len(result.to_frame()) == 1 + 2 + 4 and "<svg" in result._repr_html_()
    again = document_of(result).commands["Measure it again"]
    assert cli.run([*shlex.split(again)[1:], "--json", "again.json"]) == 1
    assert json.loads(Path("again.json").read_text()) == json.loads(Path("r.json").read_text())


def test_a_tampered_figure_fails():
    truth, (baseline, *models) = labels(5)
    result = repaudit.churn(models, baseline=baseline, truth=truth, by=truth, limit=0.01)
    section, (first, *others) = result.predictions, result.predictions.models
    assert repaudit.verify(result).ok
    figures = ("estimate", "low", "high", "loss", "trivial_loss", "right_to_wrong", "rho")
    forgeries = [{name: 0.001} for name in figures]
    forgeries += [{"verdict": "certified"}, {"gate": structs.replace(result.gate, passed=True)}]
    for changes in (
        {"changed": [1.0, *section.changed[1:]]},
        {"changed": section.changed[1:]},
        {"rows": 0},
        {"segments": section.segments[1:]},
        {"segments": [structs.replace(each, right_to_wrong=0) for each in section.segments]},
        {"models": [structs.replace(first, right_to_wrong=0), *others]},
    ):
        forgeries.append({"predictions": structs.replace(section, **changes)})
    assert [each for each in forgeries if repaudit.verify(result._with(**each)).ok] == []


def test_one_label_may_be_spelled_as_each_format_does():
    values = np.array([1, 0, 1, 1, 0, 0])
    pd.DataFrame({"y": values}).to_csv("a.csv")
    pd.DataFrame({"p": values.astype(str)}).to_parquet("b.parquet")
    np.save("c.npy", values.astype(">f4"))
    np.save("d.npy", values.astype("S1"))
    Path("e.csv").write_text("y\n" + "\n".join(str(bool(each)) for each in values))
    np.save("f.npy", values.astype(float).astype(str))
    np.save("g.npy", values.astype(bool).astype(str))
    pd.Series(values).to_csv("h.csv")
    files = sorted(Path().iterdir())
    assert len(files) == 8 and repaudit.churn(files).estimate == 0


@pytest.mark.parametrize("backend", ["pyarrow", "numpy_nullable"])
def test_a_frame_may_have_any_of_the_types_of_pandas(backend):
    old = pd.DataFrame({"id": [1, 2, 3, 4], "p": [0.1, 0.6, 0.7, 0.2], "y": list("abba")})
    new = old.assign(p=[0.1, 0.9, 0.7, 0.2], y=list("abaa"))
    frames = [each.convert_dtypes(dtype_backend=backend) for each in (old, new)]
    for key in ("id", None):
        assert repaudit.churn(frames, key=key, column="p", tolerance=0.1).estimate == 0.25
        assert repaudit.churn(frames, key=key, column="y").estimate == 0.25


def test_a_saved_series_is_read_once_its_header_is_declared():
    pd.Series([0, 1, 1, 0]).to_csv("a.csv", index=False)
    pd.DataFrame({"y": [0, 1, 0, 0]}).to_parquet("b.parquet")
    with pytest.raises(RepauditError, match="give --header 1"):
        repaudit.churn(["a.csv", "b.parquet"])
    assert repaudit.churn(["a.csv", "b.parquet"], header=1).estimate == 0.25


@pytest.mark.parametrize("compare", ["support", "top:3"])
@pytest.mark.parametrize("lists", [("age zip pay", "sex zip pay"), ("0 4 7", "0 4 9")])
def test_the_first_item_of_a_list_is_never_taken_for_a_header(lists, compare):
    files = ["a.txt", "b.txt"]
    for file, items in zip(files, lists, strict=True):
        Path(file).write_text("\n".join(items.split()))
    with pytest.raises(RepauditError, match="--header none"):
        repaudit.churn(files, compare=compare)
    found = repaudit.churn(files, compare=compare, header="none").estimate
    assert found == pytest.approx(2 / 4 if compare == "support" else 1 / 3)


def test_rows_in_another_order_are_not_matched_by_position():
    rows = pd.DataFrame({"y": [0, 1, 1, 0], "id": [7, 8, 9, 5]})

    def churn(first, second, index=True):
        first.to_csv("a.csv", index=index)
        second.to_csv("b.csv", index=index)
        return repaudit.churn(["a.csv", "b.csv"], column="y").estimate

    shuffled = rows.iloc[[1, 0, 3, 2]]
    for files in (
        (rows[["y"]], shuffled[["y"]]),
        (rows, shuffled.reset_index(drop=True)),
        (rows, shuffled.astype({"id": float}), False),
    ):
        with pytest.raises(RepauditError, match="may not be in one order"):
            churn(*files)
    assert churn(rows[["y"]], rows.set_index(rows["id"].to_numpy())[["y"]]) == 0
    assert churn(rows.assign(rank=[1, 2, 3, 4]), rows.assign(rank=[2, 1, 3, 4])) == 0


def test_the_parts_of_a_key_show_the_order_together():
    rows = pd.DataFrame({"shop": [1, 1, 2, 2], "day": [1, 2, 1, 2], "y": [0, 1, 1, 0]})
    with pytest.raises(RepauditError, match="may not be in one order"):
        repaudit.churn([rows, rows[::-1].reset_index(drop=True)], column="y")
    banded = [rows.assign(band=each) for each in ([0, 0, 1, 1], [0, 1, 0, 1])]
    nested = [each.assign(tags=[None, *([tag] for tag in each["band"][1:])]) for each in banded]
    for frames in (nested, [each[["y", "band"]] for each in banded]):
        assert repaudit.churn(frames, column="y").estimate == 0


def test_a_record_names_only_the_folders_that_tell_its_files_apart():
    files = ["runs/1/out/p.npy", "runs/2/out/p.npy", "home/alice/live.npy"]
    for file in files:
        Path(file).parent.mkdir(parents=True)
        np.save(file, [0, 1])
    compared = repaudit.churn(files[:2], baseline=files[2]).predictions.compared
    assert [each.name for each in compared] == ["1/out/p.npy", "2/out/p.npy", "live.npy"]


def test_a_named_index_is_a_key_and_text_in_a_list_is_a_label():
    old = pd.Series(["x", "y", "y"], index=pd.Index([7, 8, 9], name="id"))
    assert repaudit.churn([old, old[::-1]], key="id").estimate == 0
    assert repaudit.churn(["x", "y", "x"], baseline=old).estimate == 1 / 3


def test_slips_in_a_single_column_are_not_silent():
    assert "differ only in case" in str(repaudit.churn([["Dog", "cat"], ["dog", "cat"]]))
    for name, values in {"a.csv": [0, None, 1, 0, 1], "b.csv": [0, 0, 1, None, 1]}.items():
        pd.DataFrame({"y": values}).to_csv(name, index=False)
    with pytest.raises(RepauditError, match="empty rows in other places"):
        repaudit.churn(["a.csv", "b.csv"])


@pytest.mark.parametrize(("tolerance", "churn"), [(0, 0.75), (0.5, 0.5), ("5%", 0.25)])
def test_numbers_change_beyond_the_tolerance(tolerance, churn):
    old, new, truth = [1.5, 10.0, 100.0, 7.0], [1.5, 10.2, 101.0, 9.0], [1, 10, 100, 8.5]
    result = repaudit.churn(new, baseline=old, truth=truth, tolerance=tolerance)
    assert result.estimate == churn and ("--tolerance" in str(result)) == (not tolerance)
    assert (result.loss, result.trivial_loss) == pytest.approx((1.54 / 4, np.var(truth)))
    assert result.right_to_wrong is None


def test_probabilities_are_compared_by_class_or_by_how_far_they_move():
    old = pd.DataFrame({"p_no": [0.9, 0.52, 0.2, 0.1], "p_yes": [0.1, 0.48, 0.8, 0.9]})
    new = pd.DataFrame({"p_yes": [0.3, 0.52, 0.6, 0.9], "p_no": [0.7, 0.48, 0.4, 0.1]})
    truth = ["no", "no", "yes", "no"]
    by_class = repaudit.churn(new, baseline=old, truth=truth)
    assert (by_class.estimate, by_class.loss) == (0.25, 0.5) and "no to yes" in str(by_class)
    assert repaudit.churn(new[old.columns].to_numpy(), baseline=old).estimate == 0.25
    moved = repaudit.churn(new, baseline=old, truth=truth, tolerance=0.1)
    alone = repaudit.churn(new.p_yes, baseline=old.p_yes, truth=[0, 0, 1, 0], tolerance=0.1)
    for result in (moved, alone):
        assert (result.estimate, result.right_to_wrong, result.wrong_to_right) == (0.5, 0.25, 0)
        assert result.loss == pytest.approx((0.09 + 0.52**2 + 0.16 + 0.81) / 4)


def test_agreement_of_selections_is_corrected_for_chance():
    masks = np.random.default_rng(0).random((6, 30)) < np.linspace(0, 1, 30) ** 2
    size = masks.sum(axis=1).mean() / 30
    stability = 1 - masks.var(axis=0, ddof=1).mean() / (size * (1 - size))
    jaccard = statistics.fmean((a ^ b).sum() / (a | b).sum() for a, b in combinations(masks, 2))
    lists = [np.flatnonzero(each) for each in masks]
    for result in (
        repaudit.churn(masks, compare="support"),
        repaudit.churn(masks * 0.37, compare="support"),
        repaudit.churn(lists, compare="support", out_of=30),
        repaudit.churn([{f"f{k}" for k in each} for each in lists], out_of=30),
    ):
        assert (result.estimate, result.agreement) == pytest.approx((jaccard, stability))
        assert max(result.changes.chosen.values()) == 1 and repaudit.verify(result).ok
    unknown = repaudit.churn([set(), {"a"}, set()])
    assert (unknown.estimate, unknown.agreement) == (2 / 3, None) and "--out-of" in str(unknown)


def test_marks_are_never_taken_for_a_list_of_features():
    names = ["age", "pay", "zip", "sex"]
    marks = [[2, 0, 1, 0], [0, 2, 1, 0]]
    old, new = (pd.DataFrame({"name": names, "times": each}) for each in marks)
    keyed = repaudit.churn([old, new[::-1]], compare="support", key="name")
    signs = repaudit.churn([[1, 0, -1, 0], [0, 1, -1, 0]], compare="support")
    assert keyed.estimate == signs.estimate == 2 / 3
    coefficients = [each.assign(times=each["times"] / 3) for each in (old, new)]
    series = coefficients[0].set_index("name")["times"]
    for given, options, said in (
        (marks, {}, "repeats a value"),
        ([["yes", "no", "no"], ["no", "yes", "no"]], {}, "repeats a value"),
        (coefficients, {"column": "name"}, "seems to mark"),
        ([series, series.set_axis(series.index[::-1])], {}, "one order"),
        ([old[:2], new[2:]], {"key": "name"}, "lacks 2 keys"),
    ):
        with pytest.raises(RepauditError, match=said):
            repaudit.churn(given, compare="support", **options)
    chosen = [each[each["times"] > 0] for each in coefficients]
    assert repaudit.churn(chosen, compare="support", column="name").estimate == 2 / 3


def test_a_list_must_follow_its_scores_and_reach_the_top_k():
    rows = pd.DataFrame(
        {"user": [1, 1, 1, 2, 2, 2], "item": list("abcabc"), "price": [5, 9, 1] * 2}
    )
    scored = [rows.assign(score=[0.9, 0.2, 0.5, *last]) for last in ([3, 2, 1], [1, 2, 3])]
    options = {"key": "user", "column": "item"}
    with pytest.raises(RepauditError, match="not in the order of 'price', 'score'"):
        repaudit.churn(scored, compare="top:2", **options)
    ranked = [each.sort_values("score", ascending=False) for each in scored]
    assert repaudit.churn(ranked, compare="top:2", **options).estimate == 0.25
    with pytest.raises(RepauditError, match="the longest list has 3 items"):
        repaudit.churn(ranked, compare="top:4", **options)


def test_ranked_lists_may_be_wide_long_or_alone():
    old, new = [list("abcd"), list("efgh"), ["i"]], [list("bazc"), list("gfeh"), list("ij")]

    def long(lists):
        cells = [(query, item) for query, items in enumerate(lists) for item in items]
        return pd.DataFrame(cells, columns=["query", "item"])

    def nested(lists):
        return pd.DataFrame({"query": range(3), "items": lists})[::-1]

    for result in (
        repaudit.churn([old, new], compare="top:3"),
        repaudit.churn([long(old), nested(new)], compare="top:3", key="query"),
    ):
        assert result.estimate == pytest.approx((1 / 3 + 0 + 1 / 2) / 3)
        assert repaudit.verify(result).ok
    alone = repaudit.churn([list("abcd"), list("acx")], compare="top:2")
    assert (alone.estimate, alone.low) == (0.5, None)


def test_a_constant_or_a_bad_model_fails_the_gate():
    truth, models = labels(3)
    assert repaudit.churn(models, truth=truth, limit=0.5, max_loss=0.25)
    assert not repaudit.churn([*models, (truth + 1) % 3], truth=truth, limit=0.99)
    assert not repaudit.churn([[0, 0, 0], [0, 0, 0]], limit=0.5)
    for chosen, passes in ((set(), False), ({"a"}, True), ({"a", "b"}, False)):
        assert bool(repaudit.churn([chosen, chosen], out_of=2, limit=0.5)) == passes


def test_a_gate_on_numbers_needs_a_tolerance_or_exact_equality():
    old = np.array([[0.2, 0.8], [0.7, 0.3]])
    new = np.array([[0.1, 0.9], [0.7, 0.3]])
    with pytest.raises(RepauditError, match="--tolerance"):
        repaudit.churn([old[:, 0], new[:, 0]], limit=0.9)
    assert repaudit.churn([old[:, 0], new[:, 0]], limit=0, tolerance=0.2)
    assert repaudit.churn([old, new], limit=0.9, compare="exact").estimate == 0.5


def test_a_metric_lets_a_useful_model_of_a_rare_class_pass():
    rng = np.random.default_rng(0)
    truth = rng.random(2_000) < 0.03
    old, new = (0.3 * truth + 0.65 * rng.random(2_000) for _ in range(2))
    flagged = {"predictions": new > 0.5, "baseline": old > 0.5, "truth": truth, "limit": 0.9}
    assert not repaudit.churn(**flagged)

    def wide(chances):
        return pd.DataFrame({"p_yes": chances, "p_no": 1 - chances})

    scored = flagged | {"predictions": new, "baseline": old, "tolerance": 0.5}
    words = np.where(truth, "yes", "no")
    named = flagged | {"predictions": wide(new), "baseline": wide(old), "truth": words}
    for given, metric, score, trivial in (
        (flagged, "balanced_accuracy", metrics.balanced_accuracy_score(truth, new > 0.5), 0.5),
        (flagged, "f1", metrics.f1_score(truth, new > 0.5), 1),
        (scored, "roc_auc", metrics.roc_auc_score(truth, new), 0.5),
        (named, "roc_auc", metrics.roc_auc_score(truth, new), 0.5),
        (named | {"tolerance": 0.5}, "roc_auc", metrics.roc_auc_score(truth, new), 0.5),
    ):
        result = repaudit.churn(**given, metric=metric)
        assert (result.loss, result.trivial_loss) == pytest.approx((1 - score, trivial))
        assert result and result.loss_name == f"1 - {metric}" and repaudit.verify(result).ok
    assert not repaudit.churn(**scored | {"predictions": 1 - new}, metric="roc_auc")
    with pytest.raises(RepauditError, match="hold no probabilities"):
        repaudit.churn(**flagged, metric="roc_auc")
    numbers = repaudit.churn([new, old], truth=old, metric="neg_mean_absolute_error")
    assert numbers.loss == pytest.approx(np.abs(new - old).mean() / 2)


A = "id,y\n1,0\n2,1\n3,1\n"


@pytest.mark.parametrize(
    ("other", "flags", "said"),
    [
        ("id,y\n1,0\n2,1\n", "--column y", "b.csv has 2 rows, but a.csv has 3"),
        ("id,y\n1,0\n2,1\n", "--key id", "b.csv lacks 1 key that a.csv has, such as '3'"),
        (A + "4,1\n", "--key id", "a.csv lacks 1 key that b.csv has, such as '4'"),
        ("id,y\n1,0\n2,1\n2,1\n", "--key id", "'2' comes again on line 4"),
        ("id,y\n1,0\n,1\n3,1\n", "--key id", "key 'id' is missing in 1 of 3 rows"),
        ("id,y\n1,0\n2,\n3,1\n", "--key id", "prediction 'y' is missing"),
        ("row,y\n1,0\n2,1\n3,1\n", "--key id", "b.csv: There is no column 'id'"),
        ("id,y\n3,1\n2,1\n1,0\n", "--column y", "may not be in one order"),
        ("id,y\n1,0.2\n2,0.9\n3,0.7\n", "--key id", "a.csv holds labels, but b.csv holds probab"),
        ("id,y\n1,0.2\n2,0.9\n3,0.7\n", "--key id --tolerance 0.1", "a.csv holds labels"),
        ("id,p0,p1\n1,0.2,0.8\n2,1,0\n3,0,1\n", "--key id", "a.csv holds labels"),
        ("id,y\n1,inf\n2,1\n3,1\n", "--key id --tolerance 1", "infinite"),
        (A, "--key id --tolerance 5", "never differ by more than --tolerance 5"),
        (A, "--key id --limit 1", "a share under 1"),
        ('id,y\n1,"[4, 7]"\n2,"[7, 9]"\n3,"[4, 9]"\n', "--key id --compare top:2", "has 1 item"),
        (A, "", "Name it with --column"),
        (A, "--key id --column id", "is the key"),
        (A, "--key id --by town", "No file has a column 'town'"),
        (A, "--key id --baseline ./b.csv", "given twice"),
        (A, "--key id --truth gone.csv", "There is no file"),
        (A, "--key id --truth words.csv", "none of those that are predicted"),
        (A, "--key id --column y --truth both.csv", "with --target"),
        (A, "--key id --max-loss 0.1", "needs the right answers"),
        (A, "--key id --compare clusters", "cannot be compared by clusters"),
        (A, "--key id --compare top:2 --tolerance 1", "has no use"),
        (A, "--compare top:2", "such as item1, item2"),
        (A, "--compare probabilities", "not all probabilities"),
        (A, "--key id --json b.csv", "would overwrite"),
    ],
)
def test_bad_input_gets_one_message(other, flags, said, capsys):
    Path("a.csv").write_text(A)
    Path("b.csv").write_text(other)
    Path("words.csv").write_text("id,y\n1,no\n2,yes\n3,yes\n")
    Path("both.csv").write_text("id,y,right\n1,0,1\n2,1,1\n3,1,0\n")
    assert cli.run(["churn", "a.csv", "b.csv", *flags.split()]) == 2
    printed = capsys.readouterr()
    assert said in printed.err and printed.err.count("\n") == 1 and not printed.out
    assert Path("b.csv").read_text() == other


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (["a.csv"], "against a --baseline"),
        (np.zeros(5), "against a --baseline"),
        ([np.ma.array([0, 1], mask=[0, 1])] * 2, "is missing"),
        ([[], []], "holds no predictions"),
        ([np.zeros((2, 2, 2))] * 2, "one row for each case"),
        ([[1j, 2], [1j, 2]], "labels or real numbers"),
        (np.zeros((100, 2)), "each row is a model"),
        ([pd.Series([0, 1], index=list(order)) for order in ("ab", "ba")], "one order"),
    ],
)
def test_bad_input_from_python(given, said):
    with pytest.raises(RepauditError, match=said):
        repaudit.churn(given)


def test_an_npy_file_is_found_as_a_table_is(monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(Path.cwd()))
    np.save("a.npy", [0, 1])
    assert repaudit.churn(["~/a.npy", [0, 0]]).estimate == 0.5
    with pytest.raises(RepauditError, match=r"gone\.npy: There is no file"):
        repaudit.churn(["a.npy", "gone.npy"])
    with pytest.raises(RepauditError, match="given twice"):
        repaudit.churn(["a.npy"], baseline="~/a.npy", limit=0.01)
    np.save("~old.npy", [1, 1])
    assert repaudit.churn(["a.npy", "./~old.npy"]).estimate == 0.5


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_no_npy_file_is_unpickled_or_half_read():
    np.save("good.npy", np.arange(100))
    np.save("objects.npy", np.array([Trap()]), allow_pickle=True)
    Path("pickle.npy").write_bytes(pickle.dumps(Trap()))
    Path("cut.npy").write_bytes(Path("good.npy").read_bytes()[:-9])
    for name in ("objects.npy", "pickle.npy", "cut.npy"):
        with pytest.raises(RepauditError, match=f"{name}: This is not a whole"):
            repaudit.churn(["good.npy", name])
    assert not Path("sprung").exists()
