"""A claim on the mean loss, and bounds that are functions of the case."""

import json
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binom

import repaudit
from repaudit.cli import run
from repaudit.engine.pairs.pair import count_of
from repaudit.engine.scoring.claims import inaccuracy
from repaudit.engine.streams import Streams
from repaudit.record.parts import MEAN_STEPS, Accuracy, Rule
from repaudit.report.command_lines import check_command
from repaudit.testing import assert_replicable
from tests.certificate.records import saved
from tests.claims.support import coin, error

BANDIT = Path(__file__).parents[2] / "audits" / "bandit.py"
ERROR = 0.05
RULE = Rule(sequential=True, budget=300, certify_error=ERROR, refute_error=ERROR)
FILE = """
n = 100
def sample(n, rng, p=0.5):
    return rng.random(n) < p
def algorithm(data):
    return data.mean()
def loss(result, p):
    return abs(result - p)
def deviation(n, p, c=2):
    return c * (p * (1 - p) / n) ** 0.5
"""
OF_THE_CASE = FILE + "accuracy = {'mean': deviation, 'within': (0, 0.5)}"


def decision(claim, seed, losses, bounds):
    subject = SimpleNamespace(accuracy=claim, streams=Streams(seed))
    scores = inaccuracy(claim, RULE).scores(RULE)
    pairs = enumerate(zip(losses.tolist(), bounds.tolist(), strict=True))
    scores.offer([count_of(subject, pair, [loss] * 2, bound) for pair, (loss, bound) in pairs])
    return scores.test.decision


@pytest.mark.slow
@pytest.mark.parametrize("by_instance", [False, True])
def test_at_the_boundary_each_verdict_keeps_to_its_error(by_instance):
    claim = Accuracy(mean=0.0 if by_instance else 1.0, within=(-1, 9), by_instance=by_instance)
    rng, trials, found = np.random.default_rng(0), 500, Counter()
    for seed in range(trials):
        losses = np.where(rng.random(RULE.budget) < 0.2, 9.0, -1.0)
        found[decision(claim, seed, losses, by_instance * rng.uniform(0, 2, RULE.budget))] += 1
    # A rule that errs at its level passes this count less than once in a million seeds.
    assert max(found["certified"], found["refuted"]) <= binom.isf(1e-6, trials, ERROR)


@pytest.mark.parametrize(("loss", "due"), [(0.1, "certified"), (0.3, "refuted")])
def test_a_clear_case_is_decided(loss, due):
    claim = Accuracy(mean=0.2, within=(0, 1))
    assert decision(claim, 0, np.full(100, loss), np.zeros(100)) == due


def test_a_loss_far_below_one_step_is_not_rounded_away():
    subject = SimpleNamespace(accuracy=Accuracy(mean=0.5, within=(0, 1)), streams=Streams(0))
    total = sum(count_of(subject, pair, [0.1 / MEAN_STEPS], 0) for pair in range(5_000))
    low, high = binom.interval(1 - 1e-6, 5_000, 0.1)
    assert low <= total <= high


@pytest.fixture(scope="module")
def bandit(tmp_path_factory):
    path = tmp_path_factory.mktemp("mean") / "record.json"
    repaudit.check(BANDIT, json=path)
    return json.loads(path.read_text())


@pytest.mark.slow
def test_the_bandit_is_certified_with_its_regret(bandit, folder):
    result = repaudit.load(saved(bandit))
    claim = result.accuracy
    assert (result.verdict, claim.verdict, claim.function) == ("certified", "certified", "bound(n)")
    assert claim.low < claim.estimate == result.loss < claim.high <= claim.mean == 30 / 20_000**0.5
    assert "E[loss] <= 0.2121" in str(result)
    assert "loss clipped to [0, 1]" in str(result)


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {"accuracy.mean": 0.18},
        {"accuracy.within": [0, 2]},
        {"accuracy.within": [0, 0]},
        {"accuracy.estimate": 0.1},
        {"accuracy.estimate": 0.1, "loss": 0.1, "loss_interval": None},
        {"accuracy.by_instance": True},
        {"accuracy.tested": False},
    ],
)
def test_a_tampered_record_fails(bandit, folder, changes):
    assert run(["verify", saved(bandit, changes)]) in (1, 2)


@pytest.mark.slow
def test_each_case_has_its_own_bound_and_shows_its_loss(write):
    file, over = write(OF_THE_CASE), {"p": [0.1, 0.5]}
    assert not repaudit.check(file, over=over, max_pairs=20, json="r.json")
    result = repaudit.check(file, over=over, max_pairs=2_000, json="r.json", resume=True)
    assert result.verdict == "certified"
    assert [point.accuracy.mean for point in result.points] == pytest.approx([0.06, 0.1])
    assert "E[loss] <= deviation(n, p, c)" in str(result)
    assert all(f"{point.loss:.4g}" in str(result) for point in result.points)
    assert repaudit.verify("r.json", replay=file, fresh=file).ok
    assert run(["report", "r.json", "-o", "r.html"]) == 0


@pytest.mark.slow
def test_a_mean_that_is_too_low_is_refuted(write):
    result = repaudit.check(write(OF_THE_CASE), parameters={"c": 0.3}, json="r.json")
    assert result.verdict == "refuted"
    assert result.accuracy.low >= result.accuracy.mean == pytest.approx(0.015)
    assert run(["report", "r.json", "-o", "r.html"]) == 0


@pytest.mark.slow
def test_eps_may_be_a_function_in_a_call():
    def check(c):
        claim = {"eps": lambda n, p: c * (p * (1 - p) / n) ** 0.5, "delta": 0.2}
        return repaudit.check(np.mean, coin, loss=error, accuracy=claim, over={"n": [100, 400]})

    wide, narrow = check(3), check(0.3)
    assert (wide.verdict, narrow.verdict) == ("certified", "refuted")
    assert [point.accuracy.eps for point in wide.points] == pytest.approx([0.15, 0.075])
    assert "mean loss" in str(wide)
    assert repaudit.verify(wide).ok


@pytest.mark.slow
@pytest.mark.parametrize("rest", [{"delta": 0.2}, {"within": (0, 1)}])
def test_a_bound_may_depend_on_the_instance(rest):
    def check(factor):
        claim = {"eps" if "delta" in rest else "mean": lambda instance: factor * instance, **rest}
        return repaudit.check(
            np.mean,
            lambda n, rng, instance: rng.uniform(0, instance, n),
            instance=lambda rng: rng.uniform(0.5, 1),
            loss=float,
            accuracy=claim,
        )

    above, below = check(0.9), check(0.1)
    assert (above.verdict, below.verdict) == ("certified", "refuted")
    assert "bound(instance)" in str(above)
    assert repaudit.verify(above).ok


@pytest.mark.slow
def test_hunt_sweep_and_an_assertion(write):
    file = write(FILE + "accuracy = {'mean': lambda p: 0.1 * p, 'within': (0, 0.5)}")
    hunt = repaudit.hunt(file, family={"p": (0.05, 0.95)}, budget=600)
    assert hunt.verdict == "refuted"
    assert hunt.parameters["p"] < 0.4  # The mean error is 0.08 sqrt(p (1 - p)).
    sweep = repaudit.sweep(file, over={"n": [10, 1_000, 2_000]}, pairs=30)
    assert sweep.n_needed == 1_000
    assert repaudit.verify(hunt, replay=file).ok
    assert repaudit.verify(sweep, replay=file).ok
    with pytest.raises(AssertionError, match=r"E\[loss\] <= 0.05"):
        assert_replicable(file, n=4, accuracy={"mean": 0.05, "within": (0, 0.5)})


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["0.6", "-0.1", "float('nan')"])
def test_a_loss_outside_its_range_makes_the_audit_invalid(write, loss):
    result = repaudit.check(
        write(OF_THE_CASE.replace("abs(result - p)", f"{loss} * (result > 0.55)"))
    )
    assert (result.verdict, result.findings[0].name) == ("invalid", "loss-out-of-range")
    assert repaudit.verify(result).ok


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "words"),
    [
        ("{'mean': 0.5, 'within': (1, 1)}", "the lower first"),
        ("{'mean': 0.5, 'within': 1}", "the lower first"),
        ("{'mean': 2, 'within': (0, 1)}", "strictly inside"),
        ("{'mean': lambda: 0, 'within': (0, 1)}", "No number of pairs"),
        ("{'eps': lambda: -1, 'delta': 0.1}", "must return a number of 0 or more"),
        ("{'eps': lambda rng: 1, 'delta': 0.1}", "A bound can take"),
    ],
)
def test_bad_input_exits_2(write, claim, words, capsys):
    assert run(["check", write(f"{FILE}accuracy = {claim}")]) == 2
    assert words in " ".join(capsys.readouterr().err.split())


@pytest.mark.slow
def test_a_dict_of_another_shape_is_the_users_own(write):
    assert repaudit.check(write(FILE + "accuracy = {'mean': 0.9}"), pairs=2).accuracy is None


def tight(n):
    return 0.1 / n**0.5


@pytest.mark.slow
@pytest.mark.parametrize("in_a_file", [True, False])
@pytest.mark.parametrize(
    "claim",
    [
        {"accuracy": {"mean": 0.01, "within": (0, 1)}},
        {"accuracy": {"mean": tight, "within": (0, 1)}},
        {"eps": tight, "delta": 0.1},
    ],
    ids=["mean", "function for mean", "function for eps"],
)
def test_the_printed_call_repeats_a_claim_that_was_passed_from_python(write, in_a_file, claim):
    subject = [write(FILE)] if in_a_file else [np.mean, coin]
    first = repaudit.check(*subject, n=100, loss=error, **claim)
    names = {"algorithm": np.mean, "sample": coin, "loss": error, "tight": tight}
    again = eval(check_command(first), {"repaudit": repaudit, **names})
    assert first.verdict == "refuted"
    assert (again.accuracy, again.evidence) == (first.accuracy, first.evidence)
