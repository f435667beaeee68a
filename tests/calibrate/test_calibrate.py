import json
from pathlib import Path

import numpy as np
import pytest
from msgspec import structs

import repaudit
from repaudit.commands.hunt.run import hunt_in
from repaudit.commands.records import document_of
from repaudit.commands.sweep.run import sweep_in
from repaudit.errors import RepauditError
from repaudit.grids import load_grid
from repaudit.studies.options import open_study
from tests.calibrate.support import QUICK, calibrated, checked, findings, gaussian, mean

FEW = {"pairs": 4}


def squared_error(x):
    return ((x - 3) ** 2).sum()


@pytest.fixture(scope="module")
def certified(tmp_path_factory):
    """The pilot's margin is eight standard errors or more wide at this size of audit."""
    path, samples = tmp_path_factory.mktemp("grid") / "grid.json", []

    def algorithm(data):
        samples.append(data[0, 0])
        return mean(data)

    result = calibrated(algorithm, loss=squared_error, out=path, pilot=300, max_pairs=400)
    return result, path, samples


def test_a_mean_is_certified_exactly_with_its_price(certified):
    result, path, samples = certified
    assert (result.kind, result.verdict, result.exact) == ("calibrate", "certified", True)
    assert not result.findings
    pairs = result.pairs + len(result.guards.dealt.differing)
    assert result.runs == len(samples) == len(set(samples)) == 604 + 2 * pairs
    assert result.loss > result.loss_unrounded == pytest.approx(0.1, rel=0.35)
    for words in ("with rounding", "without it", "would halve", "this distribution, this n"):
        assert words in str(result)
        assert words in str(document_of(result))
    assert repaudit.verify(result).ok
    assert load_grid(path).sha256 == load_grid(result).sha256 == result.audited.grid


@pytest.mark.slow
def test_neither_file_holds_a_centre_or_a_path(certified, folder):
    result, path, _ = certified
    moved = calibrated(lambda data: mean(data) + 1024, **FEW)
    np.testing.assert_allclose(load_grid(moved).basis, load_grid(calibrated(**FEW)).basis)
    result.save("record.json")
    assert result.calibration.pilot is None
    assert path.parent.name not in path.read_text() + Path("record.json").read_text()


def test_check_with_the_grid_repeats_the_audit_and_never_the_pilot(certified):
    result, path, samples = certified
    seen = []
    again = checked(lambda data: seen.append(data[0, 0]) or mean(data), grid=path, max_pairs=400)
    assert again.evidence == result.evidence
    assert not set(seen) & set(samples[:604])


@pytest.mark.slow
def test_the_pilot_sees_only_the_spread_that_r_leaves():
    noisy = calibrated(lambda data, rng: mean(data) + 1000 * rng.normal(size=2), **FEW)
    assert noisy.calibration.price.distance == pytest.approx(
        calibrated(**FEW).calibration.price.distance
    )


@pytest.mark.slow
def test_a_first_stage_is_fitted_once_a_run():
    fits = []
    staged = calibrated(
        lambda fit, rng: fit + rng.normal(), first_stage=lambda d: fits.append(1) or mean(d), **FEW
    )
    assert staged.runs == len(fits) == 44 + 8
    assert load_grid(staged).width == pytest.approx(load_grid(calibrated(**FEW)).width, rel=0.01)


def test_the_grid_does_not_share_randomness_with_the_users_second_stage(certified):
    """An output that knew the shift could sit in the middle of a cell, and always agree."""
    grid, hits = load_grid(certified[1]), []

    def algorithm(fit, rng):
        hits.append(grid.round(fit, rng).tobytes())
        return fit

    outputs = []
    options = {"first_stage": mean, "loss": lambda x: outputs.append(x.tobytes()) or 0}
    result = checked(algorithm, grid=certified[1], **options, **FEW)
    assert result.runs == 8 and len(hits) == 8 * 64
    assert outputs and not set(outputs) & set(hits)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "output", "part"),
    [
        (lambda data: {"w": mean(data), "log": "done"}, lambda r: r["w"], lambda r: r["w"]),
        (lambda data: np.append(mean(data), data[0]), lambda r: r[:2], lambda r: r[:2]),
    ],
    ids=["entry", "slice"],
)
def test_the_loss_sees_the_rounded_part_of_a_result(algorithm, output, part):
    result = calibrated(algorithm, output=output, loss=lambda r: squared_error(part(r)), **FEW)
    assert result.loss == pytest.approx(calibrated(loss=squared_error, **FEW).loss)
    assert not result.exact


@pytest.mark.slow
def test_a_loss_that_cannot_see_the_rounding_is_not_reported():
    result = calibrated(output=lambda x: 2 * x, loss=squared_error, **FEW)
    assert (result.loss, result.loss_unrounded) == (None, None)
    assert findings(result)["unpriced-loss"].level == "warning"
    assert "unpriced-loss" in findings(calibrated(loss=lambda x: 1, **FEW))


@pytest.mark.slow
def test_a_useless_result_is_called_so_and_verify_insists():
    result = calibrated(n=1, rho=0.02, loss=squared_error, **FEW)
    assert "no better than" in findings(result)["no-better-than-trivial"].message
    assert repaudit.verify(result).ok
    assert "no-better-than-trivial" in repaudit.verify(result._with(findings=[])).problems[0]


def test_an_algorithm_that_already_agrees_is_left_alone():
    result = calibrated(lambda data, rng: rng.random(2), **FEW)
    assert result.disagreements == 0 and "nothing-to-round" in findings(result)


def breaks_at(call, broken):
    calls = iter(range(10**6))
    return lambda data: broken if next(calls) >= call else mean(data)


@pytest.mark.slow
@pytest.mark.parametrize("call", [3, 41, 47], ids=["pilot", "pricing", "audit"])
@pytest.mark.parametrize(
    ("broken", "message"),
    [([np.nan, np.nan], "NaN"), (np.ones(3), "shape"), ({"a": 1}, "of type dict")],
)
def test_an_output_that_cannot_be_rounded_is_invalid(call, broken, message, folder):
    result = calibrated(breaks_at(call, broken), out="grid.json", **FEW)
    assert (result.verdict, result.estimate) == ("invalid", None)
    assert message in findings(result)["unroundable-output"].message
    assert not Path("grid.json").exists() and "No grid file" in str(result)
    assert repaudit.verify(result).ok and document_of(result).outcome == "invalid"


def test_a_loss_that_raises_is_reported_with_its_traceback():
    result = calibrated(loss=lambda x: 1 / 0)
    assert "A run of the pilot raised" in findings(result)["run-error"].message
    assert "ZeroDivisionError" in str(result)


def test_a_sampler_that_repeats_itself_is_caught_before_the_pilot():
    result = calibrated(sample=lambda n, rng: gaussian(n, np.random.default_rng(0)))
    assert (result.verdict, result.runs) == ("invalid", 0) and "repeated-sample" in findings(result)


@pytest.mark.slow
def test_hunt_and_sweep_round_with_the_grid(certified):
    """Unrounded, every pair would differ. Rounded, about one in a thousand does."""

    def algorithm(data):
        return mean(data) / 1000

    def sample(n, rng, centre=0):
        return gaussian(n, rng) + centre

    options = QUICK | {"grid": certified[1], "family": {"centre": [0, 900]}}
    with open_study("sweep", algorithm, sample, options | {"pairs": 3}, in_place=True) as study:
        swept = sweep_in(study, {"centre": [0, 900]})
    assert all(point.estimate < 0.2 for point in swept.points)
    with open_study("hunt", algorithm, sample, options, in_place=True) as study:
        hunted = hunt_in(study, budget=100)
    assert hunted.verdict == "not-refuted"
    assert repaudit.verify(swept).ok and repaudit.verify(hunted).ok


def test_a_grid_of_the_wrong_dimension(certified):
    result = checked(lambda data: data.mean(), grid=certified[1])
    assert result.verdict == "invalid"
    assert "for an array of shape (2,), but the output is one number" in str(result)


@pytest.mark.slow
def test_a_refuted_grid_is_not_tried_again_or_written(folder):
    calls = iter(range(10**6))
    Path("grid.json").write_text("old")
    result = calibrated(
        lambda data: mean(data) * (1 if next(calls) < 44 else 1e4), out="grid.json", force=True
    )
    assert result.verdict == "refuted" and next(calls) == 44 + 2 * result.pairs
    assert Path("grid.json").read_text() == "old" and "no file was written" in str(result)


@pytest.mark.slow
def test_a_small_budget_gets_a_wider_margin():
    assert calibrated(max_pairs=12).calibration.expected_rho < 0.25


@pytest.mark.slow
def test_the_grids_file_is_checked_before_any_work(folder):
    def never(data):
        raise AssertionError

    Path("grid.json").write_text("mine")
    for options, message in [
        ({"out": "grid.json"}, "--force"),
        ({"out": "grid.json", "json": "record.json", "resume": True}, "--force"),
        ({"out": "same.json", "json": "same.json", "force": True}, "a file of its own"),
        ({"out": "nowhere/grid.json"}, "no folder"),
        ({"rho": None}, "--rho"),
        ({"pilot": 2}, "at least 5"),
        ({"grid": "grid.json"}, "makes a grid"),
    ]:
        with pytest.raises(RepauditError, match=message):
            calibrated(never, gaussian, **options)
    result = calibrated(out="grid.json", force=True, **FEW)
    assert json.loads(Path("grid.json").read_text()) == result.calibration.grid
    assert result.verdict == "inconclusive" and "not certified" in str(result)


@pytest.mark.slow
def test_verify_ties_the_record_to_its_grid(certified):
    result, other = certified[0], calibrated(**FEW).calibration.grid
    for change in ({"grid": other}, {"grid": None}, {"grid": other | {"width": 9}}):
        forged = result._with(calibration=structs.replace(result.calibration, **change))
        assert not repaudit.verify(forged).ok


@pytest.mark.slow
def test_torch_imported_inside_the_algorithm_gives_one_grid(write):
    pytest.importorskip("torch")
    path = write("""
        def sample(n, rng):
            return rng.normal(3, [1, 2], (n, 2))

        def algorithm(data):
            import torch

            return data.mean(axis=0) + torch.rand(2).numpy()
    """)
    options = QUICK | {"pilot": 20, "pairs": 4}
    grids = {repaudit.calibrate(path, jobs=jobs, **options).audited.grid for jobs in (1, 1, 2)}
    assert len(grids) == 1 and None not in grids
