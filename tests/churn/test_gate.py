"""The gate of `--limit` and `--max-loss`."""

import functools
import json
import math
from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Text
from msgspec import structs
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

import repaudit
from repaudit import RepauditError, cli
from repaudit.commands.compare import run
from repaudit.commands.records import document_of
from repaudit.record.gate import Gate, GateReading
from repaudit.report.figure import figure_of
from repaudit.report.formats import render
from repaudit.report.gate import figures
from repaudit.studies.options import open_study
from tests.churn.support import frame, labelled, normal, threshold

GOOD = {"churn": 0.01, "loss": 0.2, "trivial_loss": 0.5}
THRESHOLD_FILE = """
n = 100

def sample(n, rng):
    return rng.normal(size=n)

def algorithm(data):
    cut = data.mean()
    return lambda x: x > cut
"""


@pytest.fixture
def compare(monkeypatch):
    """In this process, which is quick."""
    monkeypatch.setattr(run, "open_study", functools.partial(open_study, in_place=True))
    return functools.partial(repaudit.compare, replay=False, pairs=5, n=200)


@pytest.mark.parametrize(
    ("change", "causes"),
    [
        ({}, []),
        ({"churn": 0.1 + 0.2, "loss": 0.25}, []),
        ({"churn": 0.31}, ["churn"]),
        ({"loss": 0.26}, ["loss"]),
        ({"trivial_loss": 0.2}, ["trivial"]),
        ({"is_constant": True}, ["trivial"]),
        ({"churn": None}, ["no-churn"]),
        ({"churn": math.nan}, ["no-churn"]),
        ({"loss": None}, ["no-loss"]),
    ],
)
def test_what_fails_a_gate(change, causes):
    gate, reading = Gate(limit=0.3, max_loss=0.25), GateReading(**GOOD | change)
    assert gate.causes(reading) == causes
    assert gate.judging([GateReading(**GOOD), reading]).passed == (not causes)


def test_a_gate_with_nothing_to_read_has_not_passed():
    gate = Gate(limit=0.3).judging([])
    assert not gate.passed and figures(gate) == "churn not measured, limit 30%"


@pytest.mark.parametrize(
    ("churn", "limit", "said"),
    [
        (0.097, 0.01, "churn 9.7%, limit 1%"),
        (0.01004, 0.01, "churn 1.004%, limit 1%"),
        (0.01251, 0.0125, "churn 1.3%, limit 1.25%"),
        (0.01256, 0.01257, "churn 1.256%, limit 1.257%"),
        (0.0, 0.0, "churn 0%, limit 0%"),
    ],
)
def test_the_figure_is_never_rounded_across_its_limit(churn, limit, said):
    assert figures(Gate(limit=limit).judging([GateReading(churn=churn)])) == said


def test_a_model_passes_and_fails_with_its_figure(compare):
    passed, failed = (compare(GaussianNB(), sample=labelled, limit=each) for each in (0.5, 0.001))
    shown = f"churn {passed.rows[0].churn:.1%}"
    assert passed and not failed
    within, above = "every figure is within its limit", "too many answers change"
    assert str(passed).startswith(f"GATE PASSED  {within}: {shown}, limit 50%\n")
    assert str(failed).startswith(f"GATE FAILED  {above}: {shown}, limit 0.1%\n")
    assert "AnchoredEstimator" in str(failed) and "AnchoredEstimator" not in str(passed)
    assert "fix the seed" not in str(failed) and "certif" not in str(passed).lower()
    assert f"The gate failed: {above}: {shown}, limit 0.1%." in document_of(failed).caveats
    pages = [render([document_of(failed)], ending).decode() for ending in ("html", "md")]
    assert f'"verdict bad">gate failed</span> {above}' in pages[0]
    assert f"# GATE FAILED: {above}" in pages[1]
    costly = compare(GaussianNB(), sample=labelled, max_loss=0.01)
    assert not costly and f"loss {costly.rows[0].loss:.4g}, limit 0.01" in str(costly)


@pytest.mark.parametrize(("limit", "outcome"), [(0.5, "gate passed"), (0.001, "gate failed")])
def test_titles_and_captions_lead_with_the_outcome(compare, limit, outcome):
    documents = [document_of(compare(GaussianNB(), sample=labelled, limit=limit))]
    assert f"<title>{outcome}: " in render(documents, "html").decode()
    assert f"{outcome.capitalize()}: churn of" in render(documents, "tex").decode()
    texts = figure_of(documents, titled=True).findobj(Text)
    assert any(f"{outcome.upper()}: churn of" in each.get_text() for each in texts)


def test_the_remedy_fits_the_cause(compare):
    noisy = functools.partial(threshold, s=2)
    result = compare(noisy, sample=normal, n=20_000, vary="data,seed", limit=0.05)
    assert not result and "with another seed" in str(result).splitlines()[0]
    assert "fix the seed" in str(result) and "AnchoredEstimator" not in str(result)
    chosen = compare(lambda data: set(np.argsort(data)[:3].tolist()), sample=normal, limit=0.05)
    assert "calibrate --decide" in str(chosen) and "AnchoredEstimator" not in str(chosen)


def test_a_trivial_model_fails_and_is_never_recommended(compare):
    def mostly_yes(n, rng):
        x = rng.normal(size=(n, 2))
        return x, x[:, 0] + rng.normal(size=n) > -0.8

    models = {"dummy": DummyClassifier(), "bayes": GaussianNB()}
    result = compare(models, mostly_yes, limit=0.5, pairs=10)
    assert result.rows[0].churn == 0 < result.rows[1].churn
    assert not result and "no better than a trivial guess" in str(result).splitlines()[0]
    for said in (str(result), str(compare(models, mostly_yes, pairs=10))):
        assert "Do not choose dummy" in said
        assert "dummy is steadiest" not in said and "Choosing dummy" not in said


def test_a_constant_fails_even_with_no_loss_to_show_it(compare):
    assert not compare(lambda data: lambda x: x > 99, sample=normal, limit=0.5)
    unjudged = compare(threshold, sample=normal, limit=0.5)
    assert unjudged and "a useless model could pass" in str(unjudged)


def test_a_steady_model_is_no_constant_on_a_holdout_without_answers(compare):
    table = frame()
    table["a"] += 100 * (table["y"] == table["y"][0])
    options = {"data": table[50:], "holdout": table[:50].drop(columns="y"), "target": "y", "n": 100}
    steady = compare(GaussianNB(), limit=0, **options)
    assert steady and "a useless model could pass" in str(steady)
    constant = compare(DummyClassifier(), limit=0.9, **options)
    assert constant.gate.causes(constant.gate.readings[0]) == ["trivial"]


def test_what_cannot_be_measured_does_not_pass(compare):
    def numbers(n, rng):
        x = rng.normal(size=(n, 2))
        return x, x[:, 0] + rng.normal(size=n)

    with pytest.raises(RepauditError, match="--tolerance"):
        compare(Ridge(), sample=numbers, limit=0.5)
    assert compare(Ridge(), sample=numbers, limit=0.5, tolerance=1)
    with pytest.raises(RepauditError, match="never differ by more"):
        compare(GaussianNB(), sample=labelled, compare="probabilities", limit=0.5, tolerance=5)
    with pytest.raises(RepauditError, match="needs a loss"):
        compare(threshold, sample=normal, max_loss=1)
    distance = compare(lambda data: data.mean() / 1e6, sample=normal, limit=0.5)
    assert not distance and "not measured" in str(distance) and "--tolerance" in str(distance)
    broken = compare(lambda data: 1 / 0, sample=normal, limit=0.5)
    assert str(broken).startswith("INVALID") and not broken and not broken.gate.passed


@pytest.mark.parametrize("bad", [{"limit": 1}, {"limit": "1%"}, {"max_loss": math.nan}])
def test_a_bad_limit_is_refused(compare, bad):
    with pytest.raises(RepauditError, match="such as"):
        compare(threshold, sample=normal, **bad)


@pytest.mark.slow
def test_the_gate_is_in_the_record_and_verify_checks_it(write, capsys):
    file = write(THRESHOLD_FILE)
    words = ["compare", file, "--pairs", "8", "--json", "r.json"]
    assert cli.run([*words, "--limit", "0.1%"]) == 1
    assert json.loads(Path("r.json").read_text())["gate"]["passed"] is False
    assert cli.run(["verify", "r.json"]) == 0
    assert (
        "--limit 0.001" in document_of(repaudit.load("r.json")).commands["Run the same comparison"]
    )
    assert cli.run(["verify", "r.json", "--fresh", file]) == 1
    record = repaudit.load("r.json")
    low = [structs.replace(each, churn=0.0) for each in record.gate.readings]
    for forged in (structs.replace(record.gate, passed=True), record.gate.judging(low)):
        assert "`gate`" in repaudit.verify(record._with(gate=forged)).problems[0]
    assert cli.run([*words, "--limit", "50%", "--resume"]) == 0
    assert repaudit.load("r.json").gate.passed and repaudit.verify("r.json").ok


@pytest.mark.parametrize("limit", [0.5, 0.0])
def test_a_gate_that_time_cuts_short_is_inconclusive(write, capsys, limit):
    file = write(THRESHOLD_FILE)
    words = ["compare", file, "--pairs", "1000000", "--time", "1s", "--json", "r.json"]
    assert cli.run([*words, "--limit", str(limit)]) == 3
    said = capsys.readouterr().out
    assert said.startswith("INCONCLUSIVE  the gate has not passed") and "GATE" not in said
    record = repaudit.load("r.json")
    assert not record and not record.gate.passed and repaudit.verify(record).ok
