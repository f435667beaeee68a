"""`--churn`, `--compare probabilities` and `--metric`."""

import numpy as np
import pytest
from scipy.stats import binom, norm
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score

import repaudit
from repaudit import RepauditError
from repaudit.console.flags import share
from repaudit.testing import assert_not_refuted
from tests.churn.support import frame, labelled, normal, threshold
from tests.engine.support import check_here
from tests.models.support import blobs, linear

THRESHOLD = """
    n, rho = 10_000, 0.1

    def sample(n, rng):
        return rng.normal(size=n)

    def algorithm(data, rng):
        cut = data.mean()
        return lambda x: x > cut
    """


def first_of_ten(data, rng, changed=1):
    """Ten labels, of which the first few never repeat."""
    return [int(data[0] * 1e12)] * changed + [0] * (10 - changed)


@pytest.mark.parametrize(("changed", "differing"), [(2, 0), (3, 0), (4, 5)])
def test_a_share_of_exactly_g_agrees(changed, differing):
    result = check_here(first_of_ten, normal, churn=0.3, pairs=5, parameters={"changed": changed})
    assert result.disagreements == differing and not result.exact
    assert result.spread.value.estimate == pytest.approx(changed / 10)


@pytest.mark.slow
def test_rho_follows_its_law():
    """False alarms: 1e-6."""
    n, share, probes, pairs = 100, 0.05, 400, 1_500
    cuts = norm.cdf(norm.ppf((np.arange(400) + 0.5) / 400) / n**0.5)
    rho = binom.sf(share * probes, probes, np.abs(cuts[:, None] - cuts)).mean()
    result = check_here(threshold, normal, n=n, compare="predictions", churn=share, pairs=pairs)
    low, high = binom.interval(1 - 1e-6, pairs, rho)
    assert result.probes == probes and low <= result.disagreements <= high


@pytest.mark.slow
def test_a_claim_is_certified_and_replays(write):
    file = write(THRESHOLD)
    result = repaudit.check(file, compare="predictions", churn=0.04, json="r.json", jobs=1)
    assert (result.verdict, result.pairs, result.churn) == ("certified", 45, 0.04)
    assert "on all but 4% of 500 probe rows" in str(result)
    assert repaudit.verify("r.json", replay=file, jobs=1).status == "replayed"
    with pytest.raises(RepauditError, match="--churn has changed"):
        repaudit.check(file, compare="predictions", churn=0.05, json="r.json", resume=True)


@pytest.mark.slow
def test_an_assertion_fails_on_too_much_churn():
    with pytest.raises(AssertionError, match="all but 1% of 2,000 probe rows"):
        assert_not_refuted(threshold, normal, n=20, rho=0.1, compare="predictions", churn=0.01)


def test_a_row_with_several_answers_changes_if_any_does():
    def model(data, rng):
        return lambda x: np.column_stack([np.full(len(x), int(data[0] * 1e12))] + [x > 0] * 19)

    result = check_here(model, normal, compare="predictions", churn=0.1, pairs=3)
    assert result.disagreements == 3 and result.spread.value.estimate == 1


def test_numbers_change_if_they_move_by_more_than_the_tolerance():
    def churn(tolerance):
        options = {"n": 100, "churn": 0.1, "tolerance": tolerance, "pairs": 5}
        return check_here(LinearRegression(), linear, **options).spread.value.estimate

    assert churn(1e-9) == 1 > churn(0.2) > churn(100) == 0


def test_clusters_are_matched_first():
    result = check_here(KMeans(3, n_init=3), blobs, n=60, compare="clusters", churn=0.1, pairs=4)
    assert (result.disagreements, result.probes) == (0, 200)


@pytest.mark.parametrize(
    ("algorithm", "sample", "options", "said"),
    [
        (lambda data: data.mean(), normal, {}, "no list of either"),
        (lambda data: data[:50], normal, {}, "no list of either"),
        (lambda data: {1, 2}, normal, {}, "no list of either"),
        (lambda data: data.argsort()[:50], normal, {}, "reads as a selection"),
        (first_of_ten, normal, {}, "has 10 labels"),
        (threshold, normal, {}, "Add --compare predictions"),
        (lambda data: lambda x: [0, 1], normal, {"compare": "predictions"}, "for each probe row"),
        (LinearRegression(), linear, {}, "--tolerance"),
        (LinearRegression(), linear, {"compare": "support"}, "looks at neither"),
        (LogisticRegression(), labelled, {"compare": "probabilities"}, "--tolerance"),
        (LogisticRegression(), labelled, {"probes": 19}, "too few to measure"),
        (LogisticRegression(), None, {"data": frame(45), "target": "y"}, "too few to measure"),
        *[(threshold, normal, {"churn": bad}, "between 0 and 1") for bad in (0, 1, 2, "a")],
    ],
)
def test_what_has_no_churn_is_refused(algorithm, sample, options, said):
    with pytest.raises(RepauditError, match=said):
        check_here(algorithm, sample, **{"churn": 0.05, "pairs": 2, **options})


class Fixed:
    def __init__(self, classes, row):
        self.classes_, self.row = classes, row

    def predict_proba(self, x):
        return np.tile(self.row, (len(x), 1))


@pytest.mark.parametrize(
    ("other", "agrees"),
    [
        (Fixed(["a", "b"], [0.65, 0.35]), True),
        (Fixed(["b", "a"], [0.3, 0.7]), True),
        (Fixed(["a", "b", "c"], [0.7, 0.29, 0.01]), True),
        (Fixed(["a", "b"], [0.5, 0.5]), False),
        (Fixed(["a", "c"], [0.7, 0.3]), False),
    ],
)
def test_probabilities_are_compared_class_by_class(other, agrees):
    def either(data):
        return Fixed(["a", "b"], [0.7, 0.3]) if data[0] > 0 else other

    result = check_here(either, normal, n=1, compare="probabilities", tolerance=0.1, pairs=40)
    assert (result.disagreements == 0) == agrees  # False alarms: 2 ** -40.


@pytest.mark.parametrize(
    ("algorithm", "sample"), [(LinearRegression(), linear), (threshold, normal)]
)
def test_a_model_without_probabilities_is_refused(algorithm, sample):
    with pytest.raises(RepauditError, match="no `predict_proba`"):
        check_here(algorithm, sample, compare="probabilities", pairs=2)


def test_a_metric_gives_a_loss():
    def losses(metric, model=LogisticRegression(), sample=labelled, **options):  # noqa: B008
        result = check_here(model, sample, n=100, pairs=3, metric=metric, **options)
        assert repaudit.verify(result).ok
        return result.loss, result.trivial_loss

    assert losses("accuracy") == pytest.approx(losses(None))
    on_numbers = LinearRegression(), linear
    assert losses("neg_mean_squared_error", *on_numbers) == pytest.approx(losses(None, *on_numbers))
    x, y = labelled(20_000, np.random.default_rng(0))
    best = 1 - roc_auc_score(y, x[:, 0])
    assert losses("roc_auc", probes=5_000) == pytest.approx((best, 0.5), abs=0.05)

    def sign(data):
        return lambda x: np.where(x[:, 0] > 0, "yes", "no")

    by_function = {"model": sign, "compare": "predictions"}
    assert losses("accuracy", **by_function) == pytest.approx(losses(None, **by_function))


@pytest.mark.parametrize(
    ("algorithm", "options", "said"),
    [
        (LogisticRegression(), {"metric": "rocauc"}, "nearest name is roc_auc"),
        (LogisticRegression(), {"metric": "mutual_info_score"}, "no best value of 1"),
        (LogisticRegression(), {"metric": "f1"}, "cannot score this model: pos_label"),
        (LogisticRegression(), {"metric": "f1", "loss": lambda model: 0}, "Keep one"),
        (lambda data: 3, {"metric": "accuracy"}, "must return a model"),
    ],
)
def test_a_metric_that_cannot_work_is_refused(algorithm, options, said):
    with pytest.raises(RepauditError, match=said):
        check_here(algorithm, labelled, pairs=2, **options)


@pytest.mark.parametrize(("text", "value"), [("2%", 0.02), ("0.7%", 0.007), ("0.1", 0.1)])
def test_a_share_may_be_a_percentage(text, value):
    assert share(text) == value
