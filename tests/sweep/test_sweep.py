"""Sweeps of real algorithms, from Python and from the command line."""

from bisect import bisect_left
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import repaudit
from repaudit.cli import run
from repaudit.commands.records import document_of, problems_in
from repaudit.engine.audit import checkpoints
from repaudit.engine.audit.checkpoints import Interrupted
from repaudit.errors import RepauditError
from repaudit.record.result import to_json
from repaudit.report.formats import render
from tests.engine.support import ROUNDED_MEAN
from tests.sweep.support import coin_mean, exact_rho, rounded, sweep_here


@pytest.mark.slow
def test_the_rounded_mean_follows_its_exact_law():
    """Both margins are over five standard errors: a false alarm is rarer than one in a million."""
    result = sweep_here(rounded, coin_mean, "n", [250, 600, 10_000], pairs=4_000, rho=0.25)
    exact_n = bisect_left(range(10_000), True, 1, key=lambda n: exact_rho(n) <= 0.25)
    assert (result.verdict, result.runs) == ("estimated", 24_000)
    assert result.exponent == pytest.approx(-0.5, abs=0.11)
    assert result.n_needed == pytest.approx(exact_n, rel=0.25)
    assert "needs about n = " in str(result) and "extrapolation" not in str(result)


def test_a_fixed_threshold_at_its_worst_is_said_not_to_fall():
    options = {"pairs": 100, "rho": 0.1, "confidence": 1 - 1e-6}
    result = sweep_here(lambda mean: mean > 0.5, coin_mean, "n", [101, 10**6 + 1], **options)
    assert result.n_needed is None and "not falling" in str(result)


def test_each_point_has_its_own_streams_and_its_loss():
    def loss(result, width):
        return width

    result = sweep_here(rounded, coin_mean, "width", [0.1, 0.1, 2], pairs=20, loss=loss)
    assert len({audit.evidence.digest for audit in result.audits}) == 3
    frame = result.to_frame()
    assert frame["width"].tolist() == [0.1, 0.1, 2] == pytest.approx(frame["loss"].tolist())
    assert (result.exponent, result.n_needed, result.n) == (None, None, 1_000)
    assert problems_in(result) == [] and b"mean loss" in render([document_of(result)], "svg")


def test_rho_can_be_swept_as_the_algorithm_sees_it():
    def by_rho(mean, rng, rho):
        return rho

    result = sweep_here(by_rho, coin_mean, "rho", [0.1, 0.2], pairs=2, loss=lambda rho: rho)
    assert [(p.parameters["rho"], p.loss) for p in result.points] == [(0.1, 0.1), (0.2, 0.2)]
    assert problems_in(result) == []


def test_one_invalid_point_leaves_no_figure_at_all():
    result = sweep_here(rounded, coin_mean, "width", [0.1, 0, 0.2], pairs=5)
    assert (result.verdict, [point.estimate for point in result.points]) == ("invalid", [None] * 2)
    assert "At width = 0: A run of pair 0 raised" in str(result)
    assert "'width': 0}" in str(result) and problems_in(result) == []


@pytest.mark.parametrize("resample", ["halves", "blocks", "bootstrap"])
def test_on_a_table_only_the_bootstrap_gives_the_exponent_an_interval(resample):
    def algorithm(data, rng):
        return rounded(np.asarray(data).mean(), rng, 2.5)

    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=20_000)})
    options = {"data": table, "resample": resample, "pairs": 150}
    result = sweep_here(algorithm, None, "n", [2, 64], **options)
    assert result.verdict == "estimated" and result.exponent < 0 and problems_in(result) == []
    assert (result.sweep.law.exponent_low is None) == (resample != "bootstrap")
    assert (result.points[0].low is None) == (resample == "halves")


def test_a_size_that_the_table_cannot_give_is_refused_before_any_run():
    with pytest.raises(RepauditError, match="n = 90 is too large"):
        sweep_here(lambda data: 1 / 0, None, "n", [5, 90], data=pd.DataFrame({"x": range(100)}))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"over": {}}, "one parameter or two"),
        ({"over": {"n": [1], "p": [1], "q": [1]}}, "one parameter or two"),
        ({"over": {"n": 5}}, "a list of its values"),
        ({"over": {"n": []}}, "no values"),
        ({"over": {"n": [10, 0]}}, "whole number"),
        ({"over": {"n": [10]}, "n": 5}, "also given one value"),
        ({"over": {"p": [0.1]}, "parameters": {"p": 0.2}}, "also given one value"),
        ({"over": {"n": [10]}, "max_pairs": 5}, "only estimates"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(RepauditError, match=words):
        repaudit.sweep(rounded, coin_mean, **options)


@pytest.mark.parametrize("over", ["n", "n=1.5", "=1,2", "n="])
def test_a_bad_flag_is_a_usage_error(write, capsys, over):
    assert run(["sweep", write(ROUNDED_MEAN), "--over", over]) == 2
    assert "Traceback" not in capsys.readouterr().err


def test_the_command_takes_values_with_commas_and_names_an_unknown_parameter(write, capsys):
    file = write(ROUNDED_MEAN + "def output(result, shape=()):\n    return shape")
    flags = ["--pairs", "2", "--no-replay", "--json", "out.json"]
    assert run(["sweep", file, "--over", "shape=(8, 8),'a,b',3", *flags]) == 0
    assert capsys.readouterr().out.startswith("ESTIMATED  rho against shape: 0.000 at shape =")
    assert repaudit.load("out.json").sweep.values == ["(8, 8)", "'a,b'", "3"]
    assert repaudit.verify("out.json").problems == []
    assert run(["sweep", file, "--over", "widht=a,b"]) == 2
    assert "Did you mean `width`" in capsys.readouterr().err


def test_a_sweep_stopped_again_and_again_ends_as_if_it_never_was(folder):
    calls = []

    def algorithm(mean, rng):
        calls.append(mean)
        if stopping and len(calls) % 150 == 0:
            raise KeyboardInterrupt
        return rounded(mean, rng)

    def sweep(sizes=(100, 400, 1_600), **options):
        return sweep_here(algorithm, coin_mean, "n", list(sizes), pairs=60, rho=0.1, **options)

    stopping, stops = False, 0
    expected, stopping = sweep(), True
    while True:
        try:
            result = sweep(json="out.json", resume=True)
            break
        except Interrupted as interrupted:
            so_far, stops = interrupted.result, stops + 1
        assert so_far.verdict == "inconclusive" and stops < 9
        assert so_far.exponent is None and "--resume" in str(so_far)
        assert repaudit.verify("out.json").problems == []
        kept = Path("out.json").read_text()
        with pytest.raises(RepauditError, match=r"the points have changed.*the seed has changed"):
            sweep([100, 400], json="out.json", resume=True, seed=1)
        assert Path("out.json").read_text() == kept
    assert stops >= 2 and to_json(result) == to_json(expected)


def test_a_rho_that_falls_and_rises_again_is_not_said_to_fall():
    def sample(n, rng):
        return rng.random() < {100: 0.5, 1_000: 0.0, 10_000: 0.0, 100_000: 0.1}[n]

    result = sweep_here(lambda coin: coin, sample, "n", [100, 1_000, 10_000, 100_000], pairs=400)
    assert not result.sweep.law.fits
    assert "goes like" in str(result) and "falls like" not in str(result)


def test_a_finished_point_is_saved_at_once(folder, monkeypatch):
    monkeypatch.setattr(checkpoints, "_PAUSE_TIMES_COST", 0)
    saved = []

    def algorithm(mean, rng, width):
        if width == 0.2 and not saved:
            saved.extend(repaudit.load("out.json").points)
        return rounded(mean, rng, width)

    sweep_here(algorithm, coin_mean, "width", [0.1, 0.2], pairs=5, json="out.json")
    assert [point.pairs for point in saved] == [5]
