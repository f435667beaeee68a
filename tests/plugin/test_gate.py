"""`assert_churn_at_most`."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

from repaudit import RepauditError, cli
from repaudit.testing import assert_churn_at_most
from repaudit.testing.running import RunningTest, running
from tests.churn.support import frame

TRUTH = np.arange(1_000) % 2
OLD = TRUTH ^ (np.arange(1_000) < 100)
NEW = TRUTH ^ (np.arange(1_000) < 3)


def test_it_is_the_gate_of_the_shell_and_the_summary_has_its_figure(folder, capsys):
    np.save("old.npy", OLD)
    np.save("new.npy", NEW)
    kept = []
    with running(RunningTest(keep=kept.append)):
        assert assert_churn_at_most(["new.npy"], 0.097, baseline="old.npy").estimate == 0.097
        with pytest.raises(AssertionError, match="AnchoredEstimator") as failure:
            assert_churn_at_most(["new.npy"], 0.01, baseline="old.npy")
    assert [(each.row.verdict, each.row.evidence, each.record.kind) for each in kept] == [
        ("gate passed", "churn 9.7%, limit 9.7%; a useless model could pass", "churn"),
        ("gate failed", "churn 9.7%, limit 1%", "churn"),
    ]
    assert not any(each.row.is_seeded for each in kept)
    assert cli.run(["churn", "new.npy", "--baseline", "old.npy", "--limit", "1%"]) == 1
    for said in (capsys.readouterr().out, str(failure.value)):
        assert said.startswith("GATE FAILED  too many answers change: churn 9.7%, limit 1%\n")


def test_useless_or_inaccurate_predictions_fail_with_no_churn():
    for same, options in [(0 * TRUTH, {}), (1 - TRUTH, {"truth": TRUTH})]:
        with pytest.raises(AssertionError, match="no better than a trivial guess"):
            assert_churn_at_most([same, same], 0.5, **options)
    with pytest.raises(AssertionError, match=r"loss 0\.1, limit 0\.05"):
        assert_churn_at_most([OLD, OLD], 0.5, truth=TRUTH, max_loss=0.05)


@pytest.mark.parametrize("limit", [None, 1, 5, -0.1])
def test_it_needs_a_limit_that_could_fail(limit):
    with pytest.raises(RepauditError, match=r"such as 0\.05"):
        assert_churn_at_most([OLD, NEW], limit)


@pytest.mark.slow
def test_a_live_model():
    """The model's churn is about 10%, and its error is half that of a constant."""
    options = {"data": frame(), "target": "y", "pairs": 4, "replay": False}
    assert assert_churn_at_most(GaussianNB(), 0.4, **options).kind == "compare"
    with pytest.raises(AssertionError, match=r"GATE FAILED  .*: churn [\d.]+%, limit 0\.1%"):
        assert_churn_at_most(GaussianNB(), 0.001, **options)
    with pytest.raises(AssertionError, match="no better than a trivial guess"):
        assert_churn_at_most(DummyClassifier(), 0.9, **options)
