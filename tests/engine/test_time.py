"""`--time`. The clock is one that each run moves on, so that no test depends on speed."""

import math
import re
import time

import numpy as np
import pandas as pd
import pytest

import repaudit
from repaudit import cli
from repaudit.commands.calibrate import noise
from repaudit.commands.calibrate.run import run_calibrate
from repaudit.commands.check.coins import ledger
from repaudit.commands.check.run import check_in, open_check
from repaudit.commands.hunt.run import hunt_in
from repaudit.commands.sweep.run import sweep_in
from repaudit.engine import validation
from repaudit.engine.workers.fresh_runs import Replayer
from repaudit.record.kinds import SeriesRecord
from repaudit.report.defaults import document_for
from repaudit.stats import betting_interval
from repaudit.studies import series
from repaudit.studies.options import open_study
from repaudit.studies.study import Study
from tests.engine.support import ROUNDED_MEAN, bernoulli, rounded_mean


@pytest.fixture
def slow(monkeypatch):
    """The rounded mean, as an algorithm whose runs take a second each."""
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def algorithm(data, rng, width=0.1):
        now[0] += 1
        return rounded_mean(data, rng, width)

    monkeypatch.setattr("repaudit.engine.workers.session.stable_hash", lambda *_: None)
    return algorithm


def here(kind, algorithm, work, **options):
    with open_study(kind, algorithm, bernoulli, {"replay": False, **options}, in_place=True) as s:
        return work(s)


def check(algorithm, **options):
    return here("check", algorithm, check_in, **options)


@pytest.mark.parametrize(
    ("given", "seconds"),
    [("90s", 90), ("5m", 300), ("2h", 7_200), ("1.5 min", 90), ("45", 45), (2.5, 2.5)],
)
def test_lengths_of_time(given, seconds):
    assert validation.duration(given) == seconds


@pytest.mark.parametrize("given", ["soon", "0s", "-5m", "5 weeks", "", 0, True, math.nan])
def test_what_is_no_length_of_time_is_refused(given):
    with pytest.raises(repaudit.RepauditError, match="such as 90s"):
        repaudit.check(rounded_mean, bernoulli, time=given)


def test_an_estimate_gets_the_interval_for_any_stopping_time_and_resumes(slow, folder):
    cut = check(slow, pairs=100, time="1m", json="r.json")
    assert (cut.verdict, cut.finished, cut.out_of_time) == ("estimated", False, True)
    assert 25 <= cut.pairs <= 30 and cut.method == "betting"
    tally = {0.0: cut.pairs - cut.disagreements, 1.0: cut.disagreements}
    assert (cut.low, cut.high) == betting_interval(tally, low_error=0.025, high_error=0.025)
    assert "The time ran out" in str(cut) and repaudit.verify("r.json").ok
    resumed, whole = check(slow, pairs=100, json="r.json", resume=True), check(slow, pairs=100)
    assert resumed.finished and resumed.method == "clopper-pearson"
    assert (resumed.evidence, resumed.high) == (whole.evidence, whole.high)


@pytest.mark.parametrize("pairs", [None, 1_000])
def test_the_clock_never_decides_a_claim(slow, pairs):
    """With a fixed number of pairs, a verdict at any other number would be a second try."""
    cut = check(slow, rho=0.5 if pairs else 0.01, parameters={"width": 50}, pairs=pairs, time=200)
    assert cut.verdict == "inconclusive" and cut.high < 0.1 and "--resume" in str(cut)
    assert repaudit.verify(cut).ok
    assert not repaudit.verify(cut._with(verdict="certified", reason=None)).ok


@pytest.mark.slow
def test_the_points_of_a_sweep_share_the_time(slow, folder):
    def sweep(**options):
        return here(
            "sweep", slow, lambda s: sweep_in(s, {"n": [100, 400, 1600]}), pairs=60, **options
        )

    cut = sweep(time=150, json="r.json")
    assert cut.verdict == "estimated" and repaudit.verify("r.json").ok
    assert all(20 <= point.pairs <= 27 and point.high for point in cut.points)
    assert sweep(json="r.json", resume=True).points == sweep().points


def test_a_hunt_stops_and_resumes(slow, folder):
    def hunt(**options):
        return here("hunt", slow, hunt_in, rho=0.2, family={"p": (0.0, 1.0)}, n=100, **options)

    results = [hunt(time=100, json="r.json")]
    while not results[-1].finished:
        assert results[-1].verdict == "inconclusive" and repaudit.verify("r.json").ok
        results.append(hunt(time=100, json="r.json", resume=True))
    assert len(results) > 1 and results[-1].audits[-1].evidence == hunt().audits[-1].evidence


@pytest.mark.slow
def test_a_calibration_stops_in_its_pilot_and_in_its_audit(slow, folder):
    def calibrate(**options):
        options |= {"rho": 0.2, "pilot": 20, "replay": False}
        return run_calibrate(slow, bernoulli, options, in_place=True)

    results = [calibrate(time=30, json="r.json")]
    while not results[-1].finished:
        assert results[-1].verdict == "inconclusive" and repaudit.verify("r.json").ok
        results.append(calibrate(time=30, json="r.json", resume=True))
    assert results[0].calibration.grid is None and results[-2].out_of_time
    assert results[-1].evidence == calibrate().evidence


def warnings(caplog):
    return [each.message for each in caplog.records if each.name == "repaudit"]


def test_a_long_wait_is_forecast_at_once_and_then_seldom(slow, caplog):
    check(slow, pairs=400)
    assert caplog.messages[0] == (
        "A fit takes 1 s. About 800 more are expected, which will take about 13 minutes."
    )
    assert len(caplog.messages) == 5 and "about 6 minutes" in caplog.messages[-1]


def test_a_forecast_covers_every_point_and_names_the_time_limit(slow, caplog):
    here("sweep", slow, lambda s: sweep_in(s, {"n": [10, 20, 40]}), pairs=100, time=20)
    assert caplog.messages == [
        "A fit takes 1 s. About 600 more are expected, which will take about 10 minutes. "
        "--time stops the work in 18 s."
    ]


def test_the_forecast_for_a_claim_is_near_the_fits_that_it_takes(slow, caplog):
    result = check(slow, rho=0.1, parameters={"width": 50})
    forecast = int(re.search(r"About (\d+) more", caplog.messages[0])[1])
    assert result.verdict == "certified" and 0.8 < forecast / result.runs < 1.2


def test_a_short_wait_is_not_announced(slow, caplog):
    check(slow, pairs=2), check(rounded_mean)
    assert caplog.messages == []


@pytest.mark.slow
def test_a_log_gets_the_forecast_before_the_second_fit_ends(write, start):
    waits = "import time\nnaps = iter([2, 600])\n"
    file = write(
        waits + ROUNDED_MEAN.replace("    offset =", "    time.sleep(next(naps))\n    offset =")
    )
    assert "more are expected" in start("check", file, "--jobs", 1).stderr.readline()


@pytest.mark.slow
def test_a_cut_audit_has_had_its_guards_and_replays(write, capsys):
    file = write(ROUNDED_MEAN.replace("rho = 0.1", ""))
    words = ["check", file, "--pairs", "1e8", "--time", "0.1s", "--jobs", "1", "--json", "r.json"]
    assert cli.run(words) == 0
    assert repaudit.load("r.json").guards.replay == "passed"
    assert repaudit.verify("r.json", replay=file, jobs=1).status == "replayed"


@pytest.mark.slow
def test_a_cut_audit_of_a_cache_is_invalid():
    from tests.engine.support import ZOO

    assert repaudit.check(ZOO / "cache_by_seed.py", rho=1e-6, time=0.1).verdict == "invalid"


def test_more_time_is_not_advised_where_it_cannot_decide(slow):
    rows = pd.DataFrame({"x": np.random.default_rng(0).random(300)})
    options = {"data": rows, "rho": 0.1, "n": 100, "time": 20, "replay": False}
    with open_study(
        "check", lambda data, rng: slow(data.x, rng), None, options, in_place=True
    ) as s:
        cut = check_in(s)
    assert cut.out_of_time and "--resume" not in str(cut) and "rows would settle it" in str(cut)
    assert repaudit.verify(cut).ok


@pytest.mark.slow
def test_statements_stop_and_resume(folder, caplog):
    flags = ["paper", "3.1", "--effort", "0.1", "--jobs", "1", "--json", "r.json"]
    assert cli.run([*flags, "--time", "0.001s"]) == 3 and repaudit.verify("r.json").ok
    caplog.clear()
    assert cli.run([*flags, "--time", "0.001s", "--resume"]) == 3
    assert cli.run([*flags, "--time", "1h", "--resume"]) == 0
    (said,) = warnings(caplog)
    assert "this run added nothing" in said


def every_coin(algorithm, **options):
    options |= {"every_coin": True, "rho": 0.3, "replay": False}
    with open_check(algorithm, None, options, in_place=True) as (study, run):
        return run(study)


@pytest.mark.slow
def test_every_coin_works_out_no_cell_that_has_too_few_pairs_to_end(slow, folder, monkeypatch):
    monkeypatch.setattr(ledger.Ledger, "weighed", lambda *_, **__: pytest.fail("a cell was summed"))
    cut = every_coin(slow, n=100_000, time=60, json="r.json")
    assert cut.out_of_time and 20 < cut.pairs <= 30 and cut.coins.cells > 11_000
    assert repaudit.verify("r.json").ok


@pytest.mark.slow
def test_every_coin_begins_no_step_once_the_time_is_up(slow, monkeypatch, folder):
    # The first step takes no time until it is complete, and then all that there is.
    run_step = series.run_audit

    def run_audit(*arguments, **options):
        audit = run_step(*arguments, **options)
        for _ in range(11):
            slow(np.zeros(1), np.random.default_rng(0))
        return audit

    monkeypatch.setattr(series, "run_audit", run_audit)
    options = {"n": 10, "parameters": {"width": 2}, "json": "r.json"}
    cut = every_coin(rounded_mean, time=10, **options)
    assert cut.out_of_time and [audit.finished for audit in cut.audits] == [True]
    assert repaudit.verify(cut).ok
    assert len(every_coin(rounded_mean, time=10, resume=True, **options).audits) == 2


def test_the_search_for_noise_stops_at_the_time_and_says_if_a_resume_cannot_help(
    slow, monkeypatch, caplog, folder
):
    trials, disagreement = [], noise._NoisyPairs.disagreement

    def taking_a_second(self, temperature):
        trials.append(slow(np.zeros(1), np.random.default_rng(0)))
        return disagreement(self, temperature)

    def decide(**options):
        options |= {"decide": "best", "n": 20, "rho": 0.3, "pilot": 20, "max_pairs": 5}
        options |= {"replay": False, "json": "r.json"}
        scores = (lambda data: data.mean(axis=0)), lambda n, rng: rng.normal(size=(n, 2))
        return run_calibrate(*scores, options, in_place=True)

    monkeypatch.setattr(noise._NoisyPairs, "disagreement", taking_a_second)
    cut = decide(time=2)
    assert len(trials) == 3 and len(cut.calibration.pilot) == 20 and cut.calibration.grid is None
    assert repaudit.verify("r.json").ok and not warnings(caplog)
    assert not decide(time=2, resume=True).finished and "added nothing" in warnings(caplog)[0]
    assert decide(resume=True).calibration.grid is not None


@pytest.fixture
def slow_coin(slow):
    """A sampler whose draws take a second each, by the same clock."""

    def sample(n, rng, p=0.5):
        slow(np.zeros(1), np.random.default_rng(0))
        return rng.random(n) < p

    return sample


def coin_audit(sample, work=check_in, kind="check", **options):
    options = {"n": 100, "replay": False, "json": "r.json", **options}
    with open_study(kind, lambda data, rng: rng.random(), sample, options, in_place=True) as study:
        return work(study)


def test_a_check_of_the_samples_that_the_time_stops_is_not_made(slow_coin, folder):
    began = time.monotonic()
    cut = coin_audit(slow_coin, pairs=1, time=3)
    assert time.monotonic() - began < 25  # The whole check takes over 60 draws.
    assert cut.out_of_time and not cut.finished and cut.checks["samples"] == "not-made"
    assert "during the check `samples`" in str(cut) and repaudit.verify("r.json").ok
    resumed = coin_audit(slow_coin, pairs=1, resume=True)
    assert resumed.finished and resumed.checks["samples"] == "passed"
    assert "guard-failed" not in {finding.name for finding in resumed.findings}


def test_no_certificate_rests_on_a_check_that_the_time_stopped(slow_coin, folder):
    for _ in range(40):
        cut = coin_audit(slow_coin, rho=0.5, time=40, resume=True)
        assert cut.verdict == "inconclusive" and repaudit.verify("r.json").ok
        if "the check `samples` was not made" in cut.reason:
            break
    else:
        pytest.fail("The pairs never decided.")
    assert coin_audit(slow_coin, rho=0.5, resume=True).verdict == "certified"


@pytest.mark.slow
def test_a_hunt_stops_in_the_check_of_its_samplers(slow_coin, folder):
    def hunt(**options):
        options |= {"rho": 0.5, "family": {"p": (0.2, 0.8)}}
        return coin_audit(slow_coin, lambda study: hunt_in(study, 100), "hunt", **options)

    began = time.monotonic()
    cut = hunt(time=500)
    assert time.monotonic() - began < 520 and cut.audits[-1].finished
    assert cut.verdict == "inconclusive" and repaudit.verify("r.json").ok
    assert hunt(resume=True).verdict == "not-refuted"


def test_a_study_that_plans_no_audit_says_so():
    empty = Study(record=SeriesRecord, plan=lambda _: [], document=document_for)
    with pytest.raises(repaudit.RepauditError, match="nothing to run"):
        here("check", rounded_mean, lambda opened: series.run_study(empty, opened))


@pytest.mark.slow
def test_the_time_stops_the_replay_which_then_allows_no_certificate_and_resumes(write, monkeypatch):
    """The pairs take no time by this clock, and each run of the replay takes ages."""
    late, monotonic, again = [0.0], time.monotonic, Replayer.again

    def slowly(*arguments, **options):
        for answer in again(*arguments, **options):
            late[0] += 1_000
            yield answer

    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + late[0])
    monkeypatch.setattr(Replayer, "again", slowly)
    file, options = write(ROUNDED_MEAN), {"rho": 0.2, "jobs": 1, "json": "r.json", "resume": True}
    cut = repaudit.check(file, time=500, **options)
    assert (cut.verdict, cut.checks["replay"], cut.guards.replayed) == (
        "inconclusive",
        "not-made",
        6,
    )
    assert "the check `replay` was not made" in cut.reason and repaudit.verify(cut).ok
    assert not repaudit.verify(cut._with(checks=cut.checks | {"replay": "passed"})).ok
    assert repaudit.check(file, time=500, **options).guards.replayed == 12
    whole = repaudit.check(file, **options)
    assert (whole.verdict, whole.guards.replayed) == ("certified", 20) and repaudit.verify(whole).ok


def test_the_time_stops_a_second_test(slow, folder):
    def environment(n, rng):
        return lambda luck: luck.random()

    def algorithm(env, rng):
        return slow(np.array([env(rng) * 0.001]), rng)

    def audit(**options):
        options |= {"environment": environment, "rho": 0.2, "replay": False}
        with open_study("check", algorithm, None, options, in_place=True) as study:
            return check_in(study)

    whole, began = audit(), time.monotonic()
    cut = audit(time=(allowed := 2 * whole.pairs + 10))
    assert whole.checks["luck"] == "passed" and time.monotonic() - began < allowed + 10
    assert (cut.verdict, cut.checks["luck"]) == ("inconclusive", "not-made")
    assert "during the check `luck`" in str(cut) and repaudit.verify(cut).ok
