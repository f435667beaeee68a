"""`verify --replay` and `verify --fresh`."""

import json
import platform
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from msgspec import structs
from threadpoolctl import threadpool_info

import repaudit
from repaudit.engine.scoring.board import Scoreboard
from repaudit.review.reproduce import reopened, replay_all, replay_audit
from repaudit.review.rerun import Discrepancy
from repaudit.review.settings import settings_of
from repaudit.studies.study import Rerun
from tests.certificate.records import saved

TRAP = "\nopen('ran', 'w').close()\n"


def append(name, text):
    Path(name).write_text(Path(name).read_text() + text)


def test_a_replay_sees_through_line_endings_and_a_new_name(record, cli):
    for old, new in (("mean.py", "theirs.py"), ("helper.py", "helper.py")):
        Path(new).write_bytes(Path(old).read_bytes().replace(b"\n", b"\r\n"))
    Path("mean.py").write_text(TRAP)
    code, printed = cli("verify", saved(record("certified")), "--replay", "theirs.py")
    assert (code, printed.split()[0]) == (0, "CERTIFIED")
    assert "same results" in printed and "cherry-picked" in printed and "note:" not in printed
    assert not Path("ran").exists()


@pytest.mark.parametrize(("name", "file"), [("staged", "staged.py"), ("invalid", "mean.py")])
def test_other_records_replay(record, name, file):
    assert repaudit.verify(saved(record(name)), replay=file).status == "replayed"


@pytest.mark.parametrize("changed", ["mean.py", "helper.py"])
@pytest.mark.parametrize(("flag", "exit_code"), [("--replay", 1), ("--fresh", 2)])
def test_a_changed_file_is_named_and_not_run(record, cli, changed, flag, exit_code):
    append(changed, TRAP)
    code, printed = cli("verify", saved(record("certified")), flag, "mean.py")
    assert (code, printed.split()[0]) == (exit_code, "FAILED")
    assert f"{changed} has changed" in printed and not Path("ran").exists()


def test_what_only_a_replay_can_find(record):
    fields, rerun = record("fixed"), Rerun("mean.py", {"jobs": 1})
    elsewhere = {"provenance.packages.numpy": "1.0"}
    # Text that looks like a value stored by its type once switched off the check of the scope.
    disguised = {"parameters": {"label": "<x>"}, "audited.literals": {"label": "'<x>'"}}
    forgeries = [
        ({**disguised, "audited.sample": "any(label='<x>')"}, "failed", "`audited.sample`"),
        ({"audited.sample": "<every_distribution>"}, "failed", "`audited.sample`"),
        ({"loss_name": "test error"}, "failed", "`loss_name`"),
        ({"seed": 1}, "failed", "came out otherwise"),
        ({"n": 40}, "failed", "came out otherwise"),
        ({"evidence.digest": "1" * 64}, "failed", "outputs themselves"),
        ({"loss": 0.0, "loss_interval": [0.0, 1.0]}, "failed", "`loss`"),
        ({"spread.value.estimate": 0.0}, "failed", "`spread`"),
        ({"audited.sample": "every distribution"}, "failed", "`audited.sample`"),
        ({"seed": 1, **elsewhere}, "different-environment", "came out otherwise"),
        ({"evidence.digest": "1" * 64, **elsewhere}, "different-environment", "outputs"),
        ({"seed": 1, "edition": 2}, "different-environment", "commit 7a5f1d5"),
        ({"seed": 1, "provenance.repaudit": "9.0"}, "different-environment", "repaudit 9.0, which"),
        ({"seed": 1, "provenance.canary.normal": "0"}, "different-environment", "Random streams"),
    ]
    with reopened(repaudit.load(saved(fields)), rerun) as study:
        for changes, status, words in forgeries:
            forged = repaudit.load(saved(fields, changes))
            assert repaudit.verify(forged).ok
            with pytest.raises(Discrepancy, match=words) as caught:
                replay_audit(
                    study, forged, replace(rerun, options={"parameters": forged.parameters})
                )
            assert caught.value.status == status


def test_a_supplied_value_may_have_another_type_and_is_held_to_its_hash(record):
    labels = list(range(40))
    options = {"parameters": {"label": tuple(labels)}, "pairs": 3, "replay": False, "jobs": 1}
    audit = repaudit.check("mean.py", **options)
    for value, warned in ((tuple(labels), False), (labels[1:], True)):
        rerun = Rerun("mean.py", {"jobs": 1, "parameters": {"label": value}})
        replay_all(audit, rerun)
        assert any("another hash" in note for note in rerun.notes) == warned


def test_a_run_that_hung_is_not_replayed_without_a_limit(record, cli):
    hung = saved(record("invalid"), {("findings", 0, "name"): "timeout"})
    code, printed = cli("verify", hung, "--replay", "mean.py")
    assert code == 2 and "Give --timeout" in printed


@pytest.mark.slow
def test_an_honest_record_of_runs_that_do_not_repeat_is_not_called_false(record):
    append("mean.py", "\ndef own(data):\n    import os\n    return hash(os.urandom(8))\n")
    honest = repaudit.check("mean.py:own", jobs=1)
    with pytest.raises(repaudit.RepauditError, match="found unshared-randomness"):
        repaudit.verify(honest, replay="mean.py", jobs=1)


def test_a_warning_cannot_be_left_out(record):
    append("mean.py", "\ndef constant(data, rng):\n    return 1\n")
    honest = repaudit.check("mean.py:constant", replay=False)
    found = repaudit.verify(honest._with(findings=[]), replay="mean.py")
    assert found.problems == ["The record leaves out the warning `constant-output`."]


def test_other_random_streams_are_a_different_environment_not_a_falsehood(record, cli):
    changes = {"seed": "stands for other streams", "provenance.canary.normal": "0"}
    code, printed = cli("verify", saved(record("fixed"), changes), "--replay", "mean.py")
    assert (code, printed.split()[0]) == (2, "UNCONFIRMED")
    assert "different environment" in printed and "FAILED" not in printed


@pytest.mark.slow
def test_other_last_bits_on_another_processor_are_no_falsehood(record, monkeypatch):
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {}).get("found")
    if not extensions:
        pytest.skip("numpy uses no optional vector instructions here")
    append(
        "mean.py",
        "\ndef rotated(data, rng):\n    import os\n"
        "    return rng.random() + 1e-15 * ('NPY_DISABLE_CPU_FEATURES' in os.environ)\n",
    )
    honest = repaudit.check("mean.py:rotated", pairs=5, jobs=1)
    monkeypatch.setenv("NPY_DISABLE_CPU_FEATURES", " ".join(extensions))
    found = repaudit.verify(honest, replay="mean.py", jobs=1)
    assert found.status == "different-environment"
    assert extensions[-1] in found.problems[0]


@pytest.mark.slow
def test_nor_are_those_of_other_blas_kernels(record, monkeypatch):
    if {each["internal_api"] for each in threadpool_info()} - {"openmp"} != {"openblas"}:
        pytest.skip("only OpenBLAS can be told which kernels to use")
    if platform.machine() != "x86_64":
        pytest.skip("the kernels named here are for x86")
    append(
        "mean.py",
        "\ndef rotated(data, rng):\n    import os\n"
        "    return rng.random() + 1e-15 * (os.getenv('OPENBLAS_CORETYPE') == 'Nehalem')\n",
    )
    honest = repaudit.check("mean.py:rotated", pairs=5, jobs=1)
    machine = honest.provenance.platform.split(",")[0]
    unnamed = honest._with(provenance=structs.replace(honest.provenance, platform=machine))
    assert repaudit.verify(unnamed, replay="mean.py", jobs=1).status == "replayed"
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Nehalem")
    for stored, note in [(honest, "BLAS for Nehalem"), (unnamed, "names no BLAS kernels")]:
        found = repaudit.verify(stored, replay="mean.py", jobs=1)
        assert found.status == "different-environment"
        assert note in found.problems[0]


def test_an_unfinished_record_replays_as_far_as_it_got(record):
    audit = repaudit.load(saved(record("inconclusive"), {"rule.budget": 600, "finished": False}))
    found = repaudit.verify(Scoreboard(audit).conclude(audit), replay="mean.py")
    assert found.status == "replayed" and not found.record.finished


def test_a_fresh_seed_exposes_a_false_certificate(record, cli):
    # At this width rho is above 0.97. The fresh audit fails to refute 0.3 less than once in 1e9.
    claimed = {"parameters": {"width": 1e-9}, "audited.literals": {"width": "1e-09"}}
    claimed |= {"audited.algorithm": "algorithm(width=1e-09)", "rule.budget": lambda _: 70}
    claimed |= {"audited.sample": "sample(p=0.5, label='')"}
    forged = saved(record("certified"), claimed)
    code, printed = cli("verify", forged, "--fresh", "mean.py", "--json", "new.json")
    assert (code, printed.split()[0]) == (1, "UNCONFIRMED") and "\nREFUTED" in printed
    new = json.loads(Path("new.json").read_text())
    assert re.fullmatch("[0-9a-f]{32}", new["seed"]) and new["seed"] in printed
    assert (new["n"], new["rho"], new["rule"]["budget"]) == (400, 0.3, 667)
    assert repaudit.verify("new.json").ok


@pytest.mark.slow
def test_a_table_is_checked_and_reshuffling_it_is_no_fresh_evidence(record, cli):
    path = saved(record("blocks"))
    Path("copy.csv").write_bytes(Path("table.csv").read_bytes().replace(b"\n", b"\r\n"))
    found = repaudit.verify(path, replay="mean.py", fresh="mean.py", data="copy.csv", jobs=1)
    assert found.status == "replayed" and found.fresh.guards.replay == "passed"
    assert "Reshuffling the same table is no fresh evidence" in str(found)
    Path("copy.csv").write_text(Path("table.csv").read_text().replace("0.1", "0.2", 1))
    code, printed = cli("verify", path, "--replay", "mean.py", "--data", "copy.csv")
    assert code == 1 and "The data in copy.csv has changed" in printed


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("blocks", ["--replay", "mean.py"], "with --data"),
        ("certified", ["--replay", "mean.py", "--grid", "grid.json"], "used no --grid"),
        ("certified", ["--replay", "absent.py"], "no file absent.py"),
        ("certified", ["--fresh", "mean.py", "--set", "p=0.9"], "would change the claim"),
        ("certified", ["--fresh", "mean.py", "--json", "record.json"], "would overwrite"),
        ("certified", ["--json", "new.json"], "--fresh"),
        ("certified", ["--set", "p=0.4"], "--set is for a rerun"),
    ],
)
def test_bad_usage(record, cli, name, arguments, words):
    code, printed = cli("verify", saved(record(name)), *arguments)
    assert code == 2 and words in printed


def test_settings_come_back_with_their_types(record):
    literals = {"shape": "(1, 2)", "limit": "'inf'", "weights": "'<ndarray>'"}
    call = "algorithm(shape=(1, 2), limit=inf, weights=<ndarray>)"
    changes = {"audited.literals": literals, "audited.algorithm": call}
    audit = repaudit.load(saved(record("certified"), changes))
    with pytest.raises(repaudit.RepauditError, match="--set weights=VALUE"):
        settings_of(audit, {})
    expected = {"shape": (1, 2), "limit": float("inf"), "weights": [0] * 40}
    assert settings_of(audit, {"weights": [0] * 40}) == expected
