import json
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import Lasso, Ridge

import repaudit
from repaudit.commands.check import report as check_text
from repaudit.errors import RepauditError
from tests.engine.support import check_here, named
from tests.models.support import audit, table

AUDITS = Path(__file__).parents[2] / "audits"


def sign_of_slope(data):
    X, y = data
    return np.dot(X.a, y) > 0


def mean(data):
    return data[1].mean()


def text(result):
    return "\n".join(line.text for line in check_text.document(result).lines)


@pytest.mark.parametrize(
    ("mode", "algorithm", "verdict"),
    [
        ("blocks", sign_of_slope, "certified"),
        ("halves", sign_of_slope, "inconclusive"),
        ("bootstrap", sign_of_slope, "inconclusive"),
        ("blocks", mean, "refuted"),
        ("halves", mean, "inconclusive"),
        ("bootstrap", mean, "refuted"),
    ],
)
def test_what_each_mode_may_claim(mode, algorithm, verdict):
    # The slope's sign is wrong in a sample of 100 with chance under 1e-20.
    data = table(rows=5_000)
    result = audit(algorithm, data=data, resample=mode, rho=0.2, pairs=None, max_pairs=40)
    assert result.verdict == verdict
    assert result.table.meaning in text(result)
    assert (result.low is None) == (mode == "halves")


def test_a_bootstrap_refutation_says_at_once_what_it_is_about():
    result = audit(mean, data=table(), resample="bootstrap", rho=0.2, pairs=None)
    assert "own distribution" in " ".join(text(result).splitlines()[:3])


def test_halves_give_no_interval_for_any_figure():
    result = audit(lambda data: data[0].mean() > 0, data=table(), compare="support", pairs=30)
    figures = [result.spread.value, *result.spread.flips.values()]
    assert len(figures) > 1 and {(each.low, each.high) for each in figures} == {(None, None)}


def test_probes_use_up_rows_under_blocks():
    result = audit(Ridge(), data=table(), resample="blocks", n=40, probes=20, pairs=None)
    assert result.pairs == 4
    with pytest.raises(RepauditError, match="gives 4 pairs"):
        audit(Ridge(), data=table(), resample="blocks", n=40, probes=20, pairs=5)


def test_probes_for_the_loss_alone_give_way_to_the_samples():
    options = {"data": table(), "compare": "support", "pairs": 1}
    assert audit(Lasso(), **options).probes == 40
    assert audit(Lasso(), n=195, **options).probes == 10
    full = audit(Lasso(), n=200, **options)
    assert (full.probes, full.loss, full.loss_name) == (None, None, None)
    own = audit(Lasso(), loss=lambda model: model.alpha, **options)
    assert (own.probes, own.loss) == (None, 1)
    claim = audit(Lasso(), **options | {"n": 12, "rho": 0.3, "pairs": None})
    assert claim.resample == "blocks" and claim.rule.budget >= 13


@pytest.mark.slow
def test_the_python_call_takes_an_estimator_and_a_frame():
    result = repaudit.check(Ridge(), data=table(), target="y", pairs=3, tolerance=100)
    assert (result.verdict, result.guards.replay, result.estimate) == ("estimated", "passed", 0)
    assert (result.n, result.probes) == (180, 40)


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("x,label\n1,2\n3,4\n", "--target lable", "label"),
        ("x,y\n1,\n3,4\n5,\n", "--target y", " 2 "),
        ("x,y\n1,2\n3,4\n5,6\n7,8\n", "-n 3", "at most 2"),
        ("x,y\n", "", "no rows"),
    ],
)
@pytest.mark.slow
def test_a_bad_table_exits_2(write, start, content, flags, message):
    file = write("def algorithm(data):\n    return 0")
    process = start("check", file, "--data", write(content, "d.csv"), *flags.split())
    errors = "".join(process.communicate())
    assert process.returncode == 2 and message in errors and "Traceback" not in errors


@pytest.fixture(scope="module")
def real_tables():
    return runpy.run_path(str(AUDITS / "write_tables.py"))["tables"]()


def documented_command(name):
    docstring = (AUDITS / f"{name}.py").read_text().split('"""')[1].replace("\\\n", "")
    (line,) = [line for line in docstring.splitlines() if "repaudit check" in line]
    return shlex.split(line)[3:]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("boosting_churn", "churn"),
        ("lasso_features", "overlap"),
        ("significant_coefficients", "overlap"),
        ("kmeans_clusters", "churn"),
        ("pca_subspace", "distance"),
    ],
)
def test_the_audits_of_real_tables_run_as_documented(name, kind, real_tables, monkeypatch):
    for attribute in ("argv", "path"):  # Loading an audit file sets both.
        monkeypatch.setattr(f"sys.{attribute}", getattr(sys, attribute)[:])
    words = documented_command(name)
    options = {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}
    options |= {"data": real_tables[Path(options["data"]).stem], "pairs": 3}
    options.pop("tolerance", None)
    result = check_here(AUDITS / f"{name}.py", **options)
    assert (result.verdict, result.spread.kind) == ("estimated", kind)
    assert named(result, "warning") == set()


@pytest.mark.slow
def test_the_survey_is_certified_from_blocks(real_tables, folder, start):
    real_tables["survey"].to_csv("survey.csv", index=False)
    flags = [Path(word).name for word in documented_command("survey_blocks")]
    process = start("check", AUDITS / "survey_blocks.py", *flags, "--json", "-")
    record = json.loads(process.communicate()[0])
    assert (record["verdict"], record["resample"]) == ("certified", "blocks")
    assert record["table"]["rows"] == 6_366


def test_copied_rows_are_no_fresh_blocks():
    copies = table(rows=50).sample(5_000, replace=True, random_state=0)
    options = {"rho": 0.5, "pairs": None, "features": ["a"]}
    numbered = copies.assign(number=range(5_000))
    for refused in (copies, numbered):
        with pytest.raises(RepauditError, match="4,950 of the 5,000 rows of DataFrame are copies"):
            audit(sign_of_slope, data=refused, **options)
    declared = audit(mean, data=numbered, group="number", **options)
    assert declared.resample == "blocks" and declared.pairs and not named(declared, "error")
    discrete = audit(mean, data=(copies > 0) + 0.5, **options)
    assert discrete.resample == "blocks" and discrete.pairs
    assert "duplicate-rows" in named(discrete, "note") and not named(discrete, "error")


def test_one_probe_row_shows_no_partition():
    result = audit(KMeans(2), data=table(), compare="clusters", probes=1)
    assert result.verdict == "invalid" and "raise --probes" in text(result)


def test_a_native_booster_is_asked_in_its_own_format():
    xgboost = pytest.importorskip("xgboost")

    def train(data):
        return xgboost.train({"nthread": 1}, xgboost.DMatrix(*data), 2)

    result = audit(train, data=table(), compare="predictions", pairs=1)
    assert result.estimate == 1 and result.loss < result.trivial_loss
