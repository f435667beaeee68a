"""Each subject in tests/zoo has one defect, or none, and must get the right result.

The claim is rho <= 0.1 at confidence 1 - 1e-7. A subject that should be certified has a rho of
0.04 or less, and one that should be refuted has 0.3 or more, so a wrong verdict has a chance
below 1e-6.
"""

import re
from pathlib import Path

import pytest

import repaudit
from repaudit.engine.audit import checkpoints
from repaudit.engine.audit import running as audit
from repaudit.studies.options import open_study
from tests.engine.support import ZOO, named

CLAIM = {"rho": 0.1, "confidence": 1 - 1e-7, "max_pairs": 10_000}
IGNORES_R = "ignores-randomness"

# name: verdict, the findings that it must have, and the notes that it may have besides.
EXPECTED = {
    "healthy": ("certified", set()),
    "healthy_seed": ("certified", set()),
    "healthy_draw": ("certified", {"global-rng"}),
    "healthy_with_replacement": ("certified", set()),
    "healthy_point_mass": ("certified", set()),
    "healthy_scratch_file": ("certified", set()),
    "healthy_sorted_set": ("certified", set()),
    "healthy_awkward": ("certified", set()),
    "own_generator": ("refuted", {"unshared-randomness"}),
    "entropy_now_and_then": ("refuted", {"unshared-randomness"}),
    "entropy_at_import": ("invalid", {"unshared-randomness", "constant-output"}),
    "cache_by_seed": ("invalid", {"carried-state"}),
    "cache_by_shape": ("invalid", {"carried-state", "constant-output"}),
    "cache_of_noise": ("invalid", {"carried-state", "unshared-randomness"}),
    "cache_in_second_stage": ("invalid", {"carried-state"}),
    "warm_start": ("invalid", {"carried-state", "constant-output"}),
    "checkpoint_file": ("invalid", {"carried-state"}),
    "checkpoint_from_c": ("invalid", {"carried-state", "constant-output"}),
    "checkpoint_by_glob": ("invalid", {"carried-state"}),
    "checkpoint_by_name": ("invalid", {"carried-state"}),
    "cache_in_open_file": ("invalid", {"carried-state"}),
    "cache_behind_a_log": ("invalid", {"carried-state"}),
    "warm_start_in_memmap": ("invalid", {"carried-state"}),
    "cache_in_sqlite": ("invalid", {"carried-state"}),
    "returns_a_path": ("invalid", {"ignores-data"}),
    "nan_weights": ("invalid", {"no-output"}),
    "reseeds_the_sampler": ("invalid", {"repeated-sample", "unseeded-sampler"}),
    "set_of_strings": ("invalid", {"hash-seed"}),
    "reused_output": ("refuted", set()),
    "reused_sample": ("refuted", set()),
    "sampler_reseeds": ("invalid", {"repeated-sample"}),
    "sampler_few_seeds": ("invalid", {"repeated-sample"}),
    "shuffled_table": ("invalid", {"repeated-sample"}),
    "most_of_a_table": ("invalid", {"overlapping-samples"}),
    "sampler_ignores_n": ("invalid", {"wrong-sample-size"}),
    "sampler_own_entropy": ("certified", {"unseeded-sampler"}),
    "sampler_own_generator": ("certified", {"unseeded-sampler"}),
    "lazy_sampler": ("refuted", set()),
    "lazy_dataset": ("invalid", {"shared-luck", "ignores-data"}),
    "lazy_labels": ("invalid", {"dependent-rows", "ignores-data"}),
    "global_generators": ("certified", {"global-rng"}),
    "seeds_the_global": ("refuted", set()),
    "spawns": ("certified", {"ignores-data"}),
    "mutates_input": ("certified", {"mutates-input"}),
    "constant": ("certified", {"constant-output", "ignores-data"}),
    "ignores_r": ("certified", {IGNORES_R}),
    "returns_none": ("invalid", {"no-output"}),
    "returns_nan": ("invalid", {"no-output"}),
    "returns_closure": ("invalid", {"uncomparable-output"}),
    "raises": ("invalid", {"run-error"}),
    "exits": ("invalid", {"run-error"}),
    "segfaults": ("invalid", {"crash"}),
    "hangs": ("invalid", {"timeout"}),
    "out_of_step": ("refuted", {"stream-out-of-step"}),
    "last_bits": ("refuted", {"near-miss"}),
    "sign_flips": ("refuted", {"near-miss"}),
    "relabels": ("refuted", {"near-miss"}),
}
QUICK = {"healthy", "healthy_draw", "own_generator", "cache_by_seed", "warm_start", "constant"}
QUICK |= {"sampler_reseeds", "most_of_a_table", "reused_output", "returns_none", "raises"}


def test_every_subject_has_an_expected_result():
    assert {path.stem for path in ZOO.glob("*.py")} == EXPECTED.keys()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in EXPECTED],
)
def test_subject(name, folder):
    verdict, findings = EXPECTED[name]
    timeout = 2 if name == "hangs" else None
    result = repaudit.check(ZOO / f"{name}.py", jobs=1, timeout=timeout, **CLAIM)
    assert result.verdict == verdict
    assert findings <= named(result)
    assert named(result, "error", "warning") <= findings
    if name.startswith("healthy"):
        assert named(result) == findings
    if verdict == "invalid":
        assert (result.disagreements, result.estimate, result.low, result.high) == (None,) * 4
    if findings & {"run-error", "crash", "timeout"}:
        assert f"pair {result.pairs} " in result.findings[0].message
        assert "repaudit/engine" not in str(result)


def test_unshared_randomness_leaves_an_estimate_standing(folder):
    result = repaudit.check(ZOO / "own_generator.py", pairs=20)
    assert (result.verdict, result.estimate) == ("estimated", 1.0)
    assert named(result, "warning") == {"unshared-randomness"}


@pytest.mark.parametrize("name", ["cache_by_seed", "cache_of_noise"])
@pytest.mark.slow
def test_carried_state_leaves_no_estimate(name, folder):
    result = repaudit.check(ZOO / f"{name}.py", pairs=100, tolerance=1e-9)
    assert (result.verdict, result.estimate) == ("invalid", None)


@pytest.mark.slow
def test_checkpoints_left_by_an_earlier_audit_are_noticed(folder):
    from repaudit.engine.streams import SHARED, Streams

    for pair in range(100):
        Path(f"checkpoint-{Streams(0)(SHARED, pair).integer()}.txt").write_text(f"{pair}.5")
    before = {path: path.read_text() for path in folder.iterdir()}
    result = repaudit.check(ZOO / "checkpoint_file.py", rho=0.1)
    assert (result.verdict, named(result, "error")) == ("invalid", {"carried-state"})
    assert re.search(r"checkpoint-\d+\.txt", result.findings[0].message)
    assert {path: path.read_text() for path in folder.iterdir()} == before


@pytest.mark.slow
def test_a_checkpoint_found_by_listing_is_noticed_after_a_resume_too(write, monkeypatch):
    monkeypatch.setattr(checkpoints, "_LEAST_PAUSE", 0)
    monkeypatch.setattr(checkpoints, "_PAUSE_TIMES_COST", 0)
    write("0.1", "checkpoint-9.txt")
    write("0.2", "checkpoint-10.txt")
    path, saved = ZOO / "checkpoint_by_glob.py", []
    with open_study("check", path, None, {"rho": 0.5}) as study:
        result = audit.run_audit(study.session, study.request, checkpoint=saved.append)
    assert (result.verdict, named(result, "error")) == ("invalid", {"ignores-data"})
    saved[-1].save("record.json")
    assert (
        repaudit.check(path, rho=0.5, json="record.json", resume=True).findings == result.findings
    )


@pytest.mark.slow
def test_an_input_file_is_no_checkpoint_and_is_hashed(write):
    write("0.25", "offset.txt")
    path = write("""
        def sample(n, rng):
            return rng.random(n)

        def algorithm(data, rng):
            with open("log.txt", "a") as log, open("offset.txt") as file:
                print("a run", file=log)
                return rng.uniform() + float(file.read()) + (abs(data.mean() - 0.5) > 0.1)
    """)
    result = repaudit.check(path, rho=0.1, jobs=1)
    assert (result.verdict, result.findings) == ("certified", [])
    assert result.provenance.files.keys() == {"my_algo.py", "offset.txt"}
    assert not Path("log.txt").exists()


def test_no_replay_is_in_the_scope(folder):
    result = repaudit.check(ZOO / "cache_by_seed.py", rho=0.1, replay=False)
    assert (result.verdict, result.guards.replay) == ("certified", "skipped")
    assert "not replayed" in str(result).splitlines()[0]
