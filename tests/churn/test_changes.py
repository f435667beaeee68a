"""Churn in the reports, and what changes."""

import json

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from scipy import stats
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import repaudit
from repaudit.commands.records import document_of
from repaudit.commands.sweep.power_law import _reaching
from repaudit.commands.sweep.run import sweep_in
from repaudit.record.result import to_json
from repaudit.report.page import as_html
from repaudit.studies.options import open_study
from tests.churn.support import frame, labelled, law, normal, threshold
from tests.engine.support import check_here
from tests.models.support import linear


def test_churn_leads_with_a_t_interval_and_each_caveat_once():
    result = check_here(LogisticRegression(), data=frame(), target="y", pairs=20)
    values = np.repeat(*zip(*result.spread.tally.items(), strict=True))
    reach = stats.t.ppf(0.975, 19) * values.std(ddof=1) * np.sqrt(1 + 1 / 20)
    ends = np.clip([values.mean() - reach, values.mean() + reach], 0, 1)
    assert structs.astuple(result.spread.approximate) == pytest.approx((values.mean(), *ends))
    first, _, second = str(result).splitlines()[:3]
    assert first == f"ESTIMATED  {values.mean():.1%} of predictions change on retraining"
    assert "approximate 95% interval" in second
    for text in (str(result), result._repr_html_(), as_html([document_of(result)])):
        assert text.count("another table") == 1
        assert text.count("Definition 2.1") == (text != str(result))
    assert "The churn of each of 20 pairs" in result._repr_html_()


def test_the_loss_has_a_t_interval():
    seen = []

    def loss(result):
        seen.append(1e9 + result)
        return seen[-1]

    result = check_here(lambda data: data.mean(), normal, loss=loss, n=1, pairs=30)
    ends = stats.ttest_1samp(np.reshape(seen, (30, 2)).mean(axis=1), 0).confidence_interval()
    assert result.loss_interval == pytest.approx(ends, abs=1e-5, rel=0)


def test_one_label_has_no_churn_beside_rho():
    assert "rho = " in str(check_here(lambda data: data[0] > 0, normal, pairs=9)).splitlines()[0]


def test_a_forged_churn_does_not_verify():
    result = check_here(threshold, normal, n=50, compare="predictions", churn=0.05, pairs=40)
    assert repaudit.verify(result).ok and 0 < result.disagreements < 40
    low = structs.replace(result.spread.approximate, high=result.spread.approximate.estimate)
    spread = structs.replace(result.spread, approximate=low)
    for forged in (result._with(spread=spread), result._with(churn=0.01)):
        assert not repaudit.verify(forged).ok


def test_rows_are_named_by_their_line_and_shown_only_when_asked(folder):
    """Only the row at 0.123 lies between the two cuts that the algorithm chooses from."""
    x = np.r_[np.arange(-20, 0), 0.123, np.arange(1, 20)]
    text = pd.DataFrame({"x": x, "who": "Ada"}).to_csv(index=False)
    (folder / "t.csv").write_text(text.replace("\n", "\n\n", 1))

    def algorithm(data):
        cut = 0.5 * (data["x"].iloc[0] > 0)
        return lambda rows: np.where(rows["x"] > cut, "high", "low")

    options = {"data": "t.csv", "compare": "predictions", "probes": 20, "pairs": 100}
    result = check_here(algorithm, **options)
    (row,) = result.changes.rows
    assert (row.place, row.position, row.flips) == ("line 23", 20, result.disagreements)
    assert 25 <= row.probed <= 75  # False alarms: 2e-7.
    assert [swap.classes for swap in result.changes.swaps] == [("high", "low")]
    assert "Ada" not in to_json(result) + str(result) + result._repr_html_()
    shown = check_here(algorithm, show_rows=True, **options)
    assert json.loads(to_json(shown))["changes"]["rows"][0]["values"] == {
        "x": "0.123",
        "who": "Ada",
    }


def test_flips_of_a_linear_model_lie_near_its_boundary():
    result = check_here(LogisticRegression(), labelled, n=2_000, probes=1_000, pairs=16)
    assert result.spread.value.estimate / 2 < result.changes.near_boundary < 0.2


def test_labels_that_could_name_a_row_are_not_recorded():
    def nearest(data):
        return lambda x: [f"patient {each + data[0]:.6f}" for each in x]

    assert "patient" not in to_json(check_here(nearest, normal, compare="predictions", pairs=3))


def test_how_often_each_feature_is_chosen():
    chosen = check_here(Lasso(0.1), linear, n=50, compare="support", pairs=40).changes.chosen
    assert chosen["x0"] == chosen["x1"] == 1 and 0.1 < chosen["x2"] < 0.9


@pytest.mark.slow
def test_a_sweep_says_how_much_data_brings_churn_down():
    options = {"compare": "predictions", "churn": 0.02, "pairs": 600, "replay": False}
    with open_study("sweep", threshold, normal, options, in_place=True) as study:
        result = sweep_in(study, {"n": [25, 100, 1_600]})
    assert law(1 / 506) == pytest.approx(0.02, rel=0.001)
    # Each mean has a relative error of 3%, so these allow five standard errors or more.
    assert 380 < result.n_needed < 680 and abs(result.sweep.law.churn.exponent + 0.5) < 0.06
    assert f"about n = {result.n_needed} for a mean churn of 2%" in str(result)
    assert "Mean churn against n" in result._repr_html_() and repaudit.verify(result).ok


@pytest.mark.parametrize(
    ("churns", "size"),
    [
        ((0.08, 0.04, 0.01), 800),
        ((0.16, 0.08, 0.04), 6_400),
        ((0.01, 0.04, 0.01), 800),
        ((0.02, 0.01, 0.0), 100),
        ((0.08, 0.04, 0.0), 1_600),
        ((0.04, 0.04, 0.04), None),
    ],
)
def test_where_churn_reaches_the_limit(churns, size):
    assert _reaching(list(zip((100, 400, 1_600), churns, strict=True)), 0.02) == size


@pytest.mark.parametrize(
    ("lists", "jaccard"),
    [
        (([7, 3, 5], [3, 5, 9]), 2 / 4),
        ((np.array([7, 3, 5]), np.array([3, 5])), 2 / 3),
        ((["the", "of"], ["of", "and"]), 1 / 3),
        ((np.array(["the", "of"], object), []), 0),
    ],
)
def test_a_list_of_indices_or_words_has_an_overlap_and_no_churn(lists, jaccard):
    result = check_here(lambda data: lists[int(data[0] > 0)], normal, n=1, pairs=40)
    share = result.estimate
    assert result.spread.kind == "overlap" and "churn" not in str(result) and share > 0
    assert result.spread.value.estimate == pytest.approx(1 - share + share * jaccard)


def test_scattered_flips_are_not_said_to_lie_near_the_boundary():
    result = check_here(DecisionTreeClassifier(), labelled, n=100, pairs=5)
    assert result.changes.near_boundary == 1 and "not confined" in str(result)


def spread_out(n, rng, scale=1.0):
    return rng.normal(scale=scale, size=n)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "options"),
    [
        (repaudit.check, {"over": {"scale": [1, 2]}, "churn": 0.2, "rho": 0.5}),
        (repaudit.hunt, {"family": {"scale": (1.0, 2.0)}, "churn": 0.01, "rho": 0.1}),
    ],
)
def test_a_family_and_a_hunt_give_the_churn_and_each_caveat_once(command, options):
    result = command(threshold, spread_out, n=50, compare="predictions", jobs=1, **options)
    for text in (str(result), as_html([document_of(result)])):
        assert "approximate" in text and text.count("Definition 2.1") == (text != str(result))
        assert text.count("no accuracy claim") == (result.verdict == "certified")


@pytest.mark.parametrize("label", [np.bool_, bool, str])
def test_an_output_of_one_label_has_no_churn_beside_its_rho(label):
    result = check_here(lambda data: label(data.mean() > 0), normal, n=10, pairs=40)
    assert result.disagreements and "churn" not in str(result)
