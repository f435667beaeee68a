"""`--list`: its error rates, its checks, and its way through each command."""

import json
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binom

import repaudit
from repaudit.cli import run
from repaudit.engine.scoring.claims import claims_of
from repaudit.engine.scoring.lists import BASE, Leaders, fewest_pairs_to_refute
from repaudit.record.parts import Rule
from repaudit.record.progress import OutputCounts
from repaudit.record.result import Result
from repaudit.testing import assert_not_refuted, assert_replicable
from tests.certificate.records import saved
from tests.claims.support import coin, uniform

TWO_LIST = Path(__file__).parents[2] / "audits" / "two_list.py"
RHO, ERROR = 0.2, 0.05


def as_pairs(labels):
    digests = [int(label).to_bytes(8) for label in labels]
    pairs = zip(digests[::2], digests[1::2], strict=True)
    return [SimpleNamespace(first=first, second=second) for first, second in pairs]


def standing(labels, size, *, sequential=True):
    """What the audit's own code makes of these outputs, up to the pair that decides."""
    budget, record = len(labels) // 2, Result(verdict="inconclusive", rho=RHO, list_size=size)
    rule = Rule(sequential=sequential, budget=budget, certify_error=ERROR, refute_error=ERROR)
    (claim,) = claims_of(record, rule)
    scores, counts = claim.scores(rule), list(map(claim.count, as_pairs(labels)))
    scores.offer(counts)
    scores.keep(counts[: scores.test.pairs if sequential else budget])
    return scores.standing(record)


def decisions(shares, size, trials, runs=400, **how):
    rng = np.random.default_rng(0)
    draws = (rng.choice(len(shares), runs, p=shares) for _ in range(trials))
    return Counter(standing(labels, size, **how).decision for labels in draws)


@pytest.mark.slow
@pytest.mark.parametrize("sequential", [True, False])
@pytest.mark.parametrize(
    ("shares", "size"),
    [
        ([0.8, 0.2], 1),
        ([0.2] * 5, 4),  # Every list is a best one, which flatters the commonest most.
        ([0.5, 0.3, *[0.002] * 100], 2),
    ],
)
def test_at_the_boundary_each_verdict_keeps_to_its_error(shares, size, sequential):
    found = decisions(shares, size, trials := 600, sequential=sequential)
    # A rule that errs at its level passes this count less than once in a million seeds.
    assert max(found["certified"], found["refuted"]) <= binom.isf(1e-6, trials, ERROR)


def test_a_clear_case_is_decided():
    assert decisions([0.5, 0.48, 0.02], 2, 20) == {"certified": 20}
    assert decisions([0.25] * 4, 2, 20) == {"refuted": 20}


@pytest.mark.parametrize("size", [1, 2, 5])
def test_the_two_scores_are_those_that_the_proof_needs(size):
    labels = np.random.default_rng(size).geometric(0.2, 400)
    leaders, outside = Leaders(size, seen := OutputCounts()), 0
    for done, pair in enumerate(as_pairs(labels), 1):
        keys, before = {pair.first.hex(), pair.second.hex()}, set(seen.listed)
        of_earlier, of_best = divmod(leaders.count(pair), BASE)
        outside += of_best
        held = sum(runs for _, runs in Counter(labels[: 2 * done]).most_common(size))
        assert outside == 2 * done - held
        assert (of_earlier == 0) == (keys <= before)


def test_a_list_longer_than_the_runs_is_neither_certified_nor_refuted():
    assert standing(range(400), 1_000).decision is None
    needed = fewest_pairs_to_refute(30, RHO, ERROR)
    assert standing(range(2 * needed - 2), 30).decision is None
    assert standing(range(2 * needed), 30).decision == "refuted"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "record.json"
    repaudit.check(TWO_LIST, list=2, json=path, show_rows=True)
    return json.loads(path.read_text())


@pytest.mark.slow
def test_rounding_to_a_fixed_grid_is_2_list_replicable(certificate, folder):
    found = repaudit.verify(saved(certificate), replay=TWO_LIST, fresh=TWO_LIST)
    assert (found.ok, found.record.verdict) == (True, "certified")
    assert {each.value for each in found.record.commonest} == {"0.4", "0.5"}
    assert found.record.guards.control == "passed"  # Though pairs differed.
    assert "P[outside the best list of 2] <= 0.05" in str(found.record)
    for report in ("r.html", "r.tex", "r.csv"):
        assert run(["report", "record.json", "-o", report]) == 0
        assert "its own r" in Path(report).read_text(encoding="utf-8")


@pytest.mark.slow
def test_it_is_not_globally_stable():
    result = repaudit.check(TWO_LIST, list=1)
    assert (result.verdict, result.witness, result.findings) == ("refuted", None, [])
    assert "global stability" in str(result)
    assert repaudit.verify(result).ok


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {"list_size": 1},
        {"list_size": 0},
        {"list_size": None},
        {"rho": 0.01, "audited.rho": 0.01},
        {"commonest": []},
        {"guards.control": "unneeded"},
        {"evidence.outcomes": lambda text: "AQEB" + text[4:]},
    ],
)
def test_a_tampered_record_fails(certificate, folder, changes):
    assert not repaudit.verify(saved(certificate, changes)).ok


@pytest.mark.slow
def test_another_value_in_the_list_fails_the_replay(certificate, folder):
    forged = saved(certificate, {("commonest", 0, "value"): "0.45"})
    assert repaudit.verify(forged, replay=TWO_LIST).status == "failed"


@pytest.mark.slow
def test_each_run_has_its_own_r():
    def mostly_r(data, rng):
        return int(rng.integers(10**6)) + int(data.mean() > 2)

    assert repaudit.check(mostly_r, uniform, rho=RHO).verdict == "certified"
    assert repaudit.check(mostly_r, uniform, rho=RHO, list=3).verdict == "refuted"
    assert len(set(repaudit.debug(mostly_r, uniform, pair=0, list=3))) == 2
    staged = {"first_stage": np.sort, "rho": RHO, "list": 3}
    assert repaudit.verify(repaudit.check(mostly_r, uniform, **staged)).record.verdict == "refuted"


EDGE = """
import numpy as np
n, rho = 100, 0.2
def sample(n, rng):
    return rng.normal(size=n)
def algorithm(data, rng):
    return bool(data.mean() > 0)
"""
WORLD = """
import numpy as np
n, rho = 100, 0.2
def environment(n, rng):
    luck = {}
    return lambda: luck.normal()
def algorithm(pull, rng):
    return bool(pull() > 0)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "size", "verdict", "check", "outcome", "flagged"),
    [
        (
            EDGE.replace("data.mean()", "rng.normal()"),
            *(2, "certified", "control", "passed", ["ignores-data"]),
        ),
        (
            EDGE.replace("data.mean()", "seen.setdefault(0, data.mean())") + "seen = {}",
            *(1, "invalid", "replay", "failed", ["carried-state", "constant-output"]),
        ),
        (
            EDGE.replace("data.mean()", "data.mean() + np.random.default_rng().normal()"),
            *(2, "inconclusive", "replay", "not-made", ["guard-failed"]),
        ),
        (
            EDGE.replace("rng.normal(size=n)", "(x := rng.normal(size=n)) - x.mean() + 1e-3"),
            *(1, "invalid", "dealing", "failed", ["dependent-rows"]),
        ),
        (
            WORLD.format("np.random.default_rng(0)"),
            *(1, "invalid", "luck", "failed", ["shared-luck"]),
        ),
        (WORLD.format("rng"), 2, "certified", "luck", "passed", []),
        (
            WORLD.format("rng")
            .replace("lambda: luck", "lambda r: r")
            .replace("pull()", "pull(rng)"),
            *(2, "certified", "luck", "passed", []),
        ),
    ],
    ids=["only r", "cache", "own generator", "centred", "fixed luck", "own luck", "luck from r"],
)
def test_what_the_checks_come_to(write, text, size, verdict, check, outcome, flagged):
    result = repaudit.check(write(text), list=size)
    assert (result.verdict, result.checks[check]) == (verdict, outcome)
    assert [each.name for each in result.findings if each.level != "note"] == flagged
    assert repaudit.verify(result).ok


@pytest.mark.slow
def test_a_resumed_audit_gives_the_record_of_a_whole_one(certificate, folder):
    options = {"list": 2, "json": "r.json", "show_rows": True}
    assert repaudit.check(TWO_LIST, max_pairs=30, **options).verdict == "inconclusive"
    with pytest.raises(repaudit.RepauditError, match="--list has changed from 2 to 3"):
        repaudit.check(TWO_LIST, resume=True, **options | {"list": 3})
    repaudit.check(TWO_LIST, max_pairs=4_000, resume=True, jobs=2, **options)
    resumed = json.loads(Path("r.json").read_text())
    for name in ("verdict", "evidence", "commonest", "high", "guards"):
        assert resumed[name] == certificate[name]


def cell_of(data):
    return int(10 * data.mean())


@pytest.mark.slow
def test_over_sweep_and_hunt():
    options = {"n": 1_000, "rho": RHO, "list": 1}
    family = repaudit.check(cell_of, coin, over={"p": [0.45, 0.5]}, **options)
    assert [point.verdict for point in family.points] == ["certified", "refuted"]
    hunt = repaudit.hunt(cell_of, coin, family={"p": (0.45, 0.58)}, budget=600, **options)
    assert hunt.verdict == "refuted"
    assert abs(hunt.parameters["p"] - 0.5) < 0.02
    sweep = repaudit.sweep(cell_of, coin, over={"n": [30, 3_000]}, list=2, pairs=50)
    assert sweep.points[0].estimate > 0.1 > sweep.points[1].estimate
    for each in (family, hunt, sweep):
        assert repaudit.verify(each).ok
        assert "outside the best list" in str(each)
        assert not repaudit.verify(each._with(list_size=7)).ok


@pytest.mark.slow
def test_the_assertions():
    assert_replicable(cell_of, coin, rho=RHO, list=2)
    with pytest.raises(AssertionError, match="fell outside the commonest output"):
        assert_not_refuted(cell_of, coin, rho=RHO, list=1)
    with pytest.raises(AssertionError, match="could catch nothing"):
        assert_not_refuted(np.mean, uniform, rho=RHO, list=100, max_pairs=40)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--list 0", "at least 1"),
        ("--list 2 --tolerance 0.1", "takes no --tolerance"),
        ("--list 2 --every-coin", "a list of its own"),
    ],
)
def test_bad_input_exits_2(flags, words, capsys):
    assert run(["check", str(TWO_LIST), *flags.split()]) == 2
    assert words in " ".join(capsys.readouterr().err.split())


@pytest.mark.slow
def test_it_is_refused_where_it_has_no_meaning():
    with pytest.raises(repaudit.RepauditError, match="one distribution"):
        repaudit.check(max, lambda n, instance: [instance], instance=lambda rng: 1, list=2)
    with pytest.raises(repaudit.RepauditError, match="shared r"):
        repaudit.calibrate(np.mean, uniform, rho=RHO, list=2)


@pytest.mark.slow
def test_the_commonest_outputs_keep_data_and_secrets_out_of_a_record(write, monkeypatch):
    monkeypatch.setenv("DB_TOKEN", "hunter2hunter2")
    write("Wilhelmina 48213", "people.txt")
    file = write("""
        import os
        NAME, SALARY = open("people.txt").read().split()
        def sample(n, rng):
            return rng.random(n)
        def algorithm(data):
            return ["ridge", {NAME}, int(SALARY), os.environ["DB_TOKEN"]][int(4 * data[0])]
    """)
    result = repaudit.check(file, rho=0.75, max_pairs=30, json="r.json")
    names = {each.value for each in result.commonest}
    assert names == {"'ridge'", "{'Wilhelmina'}", "48213", "<str>"}
    assert result.progress is not None
    assert not any(word in Path("r.json").read_text() for word in ("Wilh", "48213", "hunter2"))
    assert {each.value for each in repaudit.load("r.json").commonest} == {"'ridge'", None}
    assert sum(each.runs for each in result.commonest) == 60
    assert repaudit.check(np.mean, uniform, pairs=20).commonest == []
