"""`calibrate --decide`. A bound on a random figure here is five or more standard errors wide."""

import json

import msgspec
import numpy as np
import pytest
from scipy.special import expit

import repaudit
from repaudit import RepauditError, algorithms, cli
from repaudit.commands.calibrate.noise import parse_decision, tune_noise
from repaudit.commands.calibrate.summary import problems
from repaudit.grids import Decision, load_grid

from .support import calibrated, checked, findings


def errors(n, rng):
    return rng.normal(size=(n, 3))


def named(data, gap=0.0):
    return dict(zip("abc", data.mean(axis=0) + np.array([0, gap, 0]), strict=True))


def tuned(rule, first, second):
    return tune_noise(parse_decision(rule), first, second, 0.08, 0.092, np.random.default_rng(0))


def two_ties(temperature):
    """The exact rho for scores with standard normal errors, by quadrature."""
    nodes, weights = np.polynomial.legendre.leggauss(400)
    weights = weights * np.exp(-((8 * nodes) ** 2) / 2)
    chances = expit(np.sqrt(2) * 8 * nodes / temperature)
    return weights @ np.abs(chances[:, None] - chances) @ weights / weights.sum() ** 2


def test_the_temperature_for_two_ties_gives_the_rho_that_was_aimed_at():
    found = tuned("best", *np.random.default_rng(1).normal(size=(2, 4_000, 2)))
    assert two_ties(found.decision.temperature) == pytest.approx(0.08, rel=0.08)
    assert found.plain_rho == pytest.approx(0.5, abs=0.02)


def test_noise_that_the_two_fits_share_is_not_paid_for():
    rng = np.random.default_rng(2)
    scores = rng.normal(size=(2, 2_000, 2)) + 30 * rng.normal(size=(2_000, 2))
    assert tuned("best", *scores).decision.temperature == 0


def test_the_regret_is_that_of_the_softmax():
    found = tuned("best", *np.random.default_rng(3).normal([0, 1], size=(2, 4_000, 2)))
    worse = expit(-1 / found.decision.temperature)
    assert found.regret.chosen == pytest.approx([worse, 1 - worse], abs=0.02)
    figures = found.regret.with_noise, found.regret.without_noise, found.regret.blind
    assert figures == pytest.approx((worse, 0.24, 0.5), abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["best", "top:2", "ranking", "above:0.5"])
def test_the_pilot_simulates_the_very_decision_that_is_made(rule):
    rng = np.random.default_rng(4)
    first, second = rng.normal([0, 1, 0.5, 0], size=(2, 4_000, 4))
    found = tune_noise(parse_decision(rule), first, second, 0.4, 0.5, rng)
    differ = [
        found.decision.round(one, np.random.default_rng(r))
        != found.decision.round(other, np.random.default_rng(r))
        for r, (one, other) in enumerate(zip(first, second, strict=True))
    ]
    assert found.decision.temperature > 0
    assert np.mean(differ) == pytest.approx(found.expected_rho, abs=0.05)


@pytest.mark.slow
def test_the_file_decides_on_any_seed_and_the_loss_gets_the_decision(tmp_path):
    path = tmp_path / "grid.json"
    result = calibrated(named, errors, decide="best", out=path, pilot=60, loss=lambda k: k == "a")
    assert result.verdict == "certified"
    assert 0.05 < result.loss < 0.65 and 0.05 < result.loss_unrounded < 0.65
    assert "decided as best with temperature" in str(result)
    assert "How often each is chosen: '" in str(result)
    assert list(problems(result)) == []
    again = checked(named, errors, grid=path, seed=7)
    assert (again.verdict, again.audited.grid_scope) == ("certified", result.audited.grid_scope)
    decision, scores = load_grid(path), {"c": 0.1, "b": 0.0, "a": 0.2}
    for seed in range(20):
        ours = algorithms.choose(scores, decision.temperature, np.random.default_rng(seed))
        assert decision.round(scores, np.random.default_rng(seed)) == ours
    with pytest.raises(RepauditError, match="'c' is missing"):
        decision.round({"a": 1, "b": 2}, np.random.default_rng(0))
    forged = msgspec.structs.replace(result.audited, grid_scope="decided as best with no noise")
    assert list(problems(result._with(audited=forged)))


def test_a_clear_winner_gets_no_noise():
    result = calibrated(named, errors, decide="best", parameters={"gap": 3})
    assert (result.verdict, load_grid(result).temperature) == ("certified", 0)
    assert result.calibration.regret.chosen == [0, 1, 0]
    assert "none is added" in str(result)


@pytest.mark.slow
def test_one_number_gives_a_truth_value():
    result = calibrated(lambda data: data.mean(), errors, decide="above:0", pilot=60)
    assert result.verdict == "certified"
    assert load_grid(result).round(9.0, np.random.default_rng(0)) is True


@pytest.mark.slow
def test_noise_that_drowns_the_scores_is_called_useless():
    scores = lambda data: data.mean(axis=0) + 0.4 * np.arange(3)  # noqa: E731
    result = calibrated(scores, errors, decide="ranking", rho=0.02, pairs=2)
    assert "ignores the scores" in findings(result)["no-better-than-trivial"].message


@pytest.mark.parametrize(
    ("algorithm", "rule", "message"),
    [
        (lambda data: {"a": data.mean(), "b": np.nan}, "best", "candidate 'b' is NaN"),
        (lambda data: {}, "best", "no candidates"),
        (named, "top:4", "k = 4 is more than"),
        (lambda data: {"a": 1, float(data[0, 0]): 2}, "best", "candidates have changed"),
        (lambda data: "a", "best", "the output is one str"),
        (lambda data: data.argmax(), "ranking", "Return the scores"),
    ],
)
def test_bad_scores_get_one_message(algorithm, rule, message):
    result = calibrated(algorithm, errors, decide=rule)
    assert result.verdict == "invalid"
    assert [message in each.message for each in result.findings] == [True]


@pytest.mark.parametrize("rule", ["worst", "top", "top:0", "top:1.5", "above:nan", "best:1", 3])
def test_a_bad_rule_is_refused(rule):
    with pytest.raises(RepauditError, match="--decide takes"):
        calibrated(named, errors, decide=rule)


def test_a_tolerance_would_merge_positions_and_is_refused():
    with pytest.raises(RepauditError, match="compared exactly"):
        calibrated(decide="best", tolerance=1)


def test_a_file_with_a_negative_temperature_is_refused(tmp_path):
    Decision(rule="best", temperature=-1.0, candidates=("0", "1")).save(tmp_path / "grid.json")
    with pytest.raises(RepauditError, match=r">= 0.*temperature"):
        load_grid(tmp_path / "grid.json")


@pytest.mark.slow
def test_an_interrupted_pilot_resumes_to_the_same_decision(tmp_path):
    calls = []

    def scores(data):
        calls.append(1)
        if len(calls) == 15:
            raise KeyboardInterrupt
        return named(data)

    options = {"decide": "top:2", "json": tmp_path / "record.json"}
    with pytest.raises(KeyboardInterrupt):
        calibrated(scores, errors, **options)
    with pytest.raises(RepauditError, match="--decide has changed from top:2 to best"):
        calibrated(scores, errors, **options | {"decide": "best"}, resume=True)
    resumed = calibrated(scores, errors, **options, resume=True)
    assert resumed.calibration.grid == calibrated(scores, errors, decide="top:2").calibration.grid


@pytest.mark.slow
def test_the_command_writes_a_record_that_replays_and_reports(folder):
    (folder / "pick.py").write_text(
        "def sample(n, rng):\n    return rng.normal(size=(n, 3))\n\n"
        "def algorithm(data):\n    return dict(zip(['<b>', 'x_y', 'z'], data.mean(axis=0)))\n"
    )
    flags = ["-n", "50", "--rho", "0.5", "--decide", "top:2", "--json", "pick.json"]
    assert cli.run(["calibrate", "pick.py", *flags]) == 0
    assert json.loads((folder / "grid.json").read_text())["kind"] == "decision"
    assert cli.run(["verify", "pick.json", "--replay", "pick.py"]) == 0
    assert "&lt;b&gt;" in repaudit.load("pick.json")._repr_html_()
