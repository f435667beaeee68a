"""A subject that cannot be trusted is never `not-refuted`."""

import shlex

import numpy as np
import pytest

import repaudit
from repaudit.cli import run
from repaudit.commands.hunt.family_guard import FamilyGuard
from repaudit.commands.records import problems_in
from repaudit.engine.audit.checkpoints import Interrupted
from repaudit.record.result import to_json
from tests.engine.support import named
from tests.hunt.support import THRESHOLD, UNIT, coin_mean, hunt_here, random_threshold

CACHE_BY_SEED = """
seen = {}

def algorithm(mean, seed):
    return seen.setdefault(seed, mean > 0.3719)
"""
OWN_ENTROPY = """
import numpy as np

def sample(n, rng, p=0.5):
    return np.random.default_rng().binomial(n, p) / n
"""


@pytest.mark.parametrize("sampler", ["", OWN_ENTROPY], ids=["seeded", "unseeded"])
@pytest.mark.slow
def test_a_cache_that_hides_a_narrow_flaw_from_every_audit(write, sampler):
    result = repaudit.hunt(write(THRESHOLD + CACHE_BY_SEED + sampler), budget=100, rho=0.5)
    assert [audit.verdict for audit in result.audits] == ["certified"]
    assert (result.verdict, named(result, "error")) == ("invalid", {"carried-state"})
    assert result.estimate is None and problems_in(result) == []


@pytest.mark.slow
def test_an_unseeded_sampler_is_not_taken_for_state(write):
    text = THRESHOLD.replace("0.3719", "rng.random()") + OWN_ENTROPY
    result = repaudit.hunt(write(text), budget=100, rho=0.5)
    assert (result.verdict, named(result, "warning")) == ("not-refuted", {"unseeded-sampler"})
    assert result.search.replayed > 0


@pytest.mark.slow
def test_a_resumed_hunt_keeps_the_replays_that_passed(write, monkeypatch):
    text = THRESHOLD.replace("(0.0, 1.0)", "[k / 12 for k in range(1, 12)]")
    file = write(text.replace("0.3719", "rng.random()"))
    options, afresh, replays = {"budget": 100, "rho": 0.5, "jobs": 1}, FamilyGuard._replay_one, []
    expected = repaudit.hunt(file, **options)

    def stops_at_the_tenth(*arguments):
        replays.append(arguments)
        if len(replays) == 10:
            raise KeyboardInterrupt
        return afresh(*arguments)

    monkeypatch.setattr(FamilyGuard, "_replay_one", stops_at_the_tenth)
    with pytest.raises(Interrupted):
        repaudit.hunt(file, json="out.json", **options)
    assert to_json(repaudit.hunt(file, json="out.json", resume=True, **options)) == to_json(
        expected
    )
    assert len(replays) - 10 == expected.search.replayed - 8


def test_a_sampler_that_is_broken_at_one_choice_only():
    def sample(n, rng, source="fresh"):
        return (np.random.default_rng(1) if source == "table" else rng).random(n)

    def algorithm(data, rng):
        return data.mean() > 40 * rng.random()

    family = {"source": ["fresh", "also fresh", "table"]}
    result = hunt_here(algorithm, sample, family, 100, n=50, rho=0.5)
    assert (result.verdict, named(result, "error")) == ("invalid", {"repeated-sample"})
    assert result.parameters == {"source": "table"}


def test_code_that_cannot_be_replayed_is_inconclusive():
    result = hunt_here(random_threshold, coin_mean, UNIT, 100, rho=0.5, replay=True)
    assert result.verdict == "inconclusive" and problems_in(result) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "name"),
    [("1 / 0", "run-error"), ("os._exit(3)", "crash"), ("time.sleep(600)", "timeout")],
)
def test_a_failure_names_its_distribution_and_a_line_that_meets_it(write, capsys, fault, name):
    text = THRESHOLD.replace("mean > 0.3719", f"{fault} if mean > 0.999 else 0")
    file = write(f"import os, time\n{text}")
    limit = ["--timeout", "1"] if name == "timeout" else []
    assert run(["hunt", file, "--json", "out.json", *limit]) == 2
    printed, record = capsys.readouterr().out, repaudit.load("out.json")
    assert printed.startswith("INVALID") and f"went wrong at p={record.parameters['p']}" in printed
    assert record.parameters["p"] > 0.99 and named(record, "error") == {name}
    assert problems_in(record) == []
    assert run(shlex.split(printed.splitlines()[-1])[1:]) == 2
    assert f"error {name}:" in capsys.readouterr().out


@pytest.mark.slow
def test_state_left_by_the_search_refutes_nothing(write, capsys):
    """Fresh, it answers 0 everywhere. Once the search has been to p = 1, it never agrees."""
    algorithm = """
spoilt = []

def algorithm(mean, rng):
    spoilt.extend([mean] if mean == 1 else [])
    return mean if spoilt else 0
"""
    assert run(["hunt", write(THRESHOLD + algorithm), "--jobs", "1", "--json", "out.json"]) == 2
    record = repaudit.load("out.json")
    assert record.audits[-1].verdict == "refuted" and named(record, "error") == {"carried-state"}
    assert (record.estimate, record.low) == (None, None) and problems_in(record) == []
    assert "repaudit check" not in capsys.readouterr().out


@pytest.mark.slow
def test_outputs_that_differ_across_the_family_do_not_ignore_the_data(write):
    """Only one inner choice changes the output, and no control reaches it from another."""
    path = write("""
        family = {"kind": ["a", "b", "c", "d", "e"]}

        def sample(n, rng, kind="a"):
            return {"kind": kind, "x": rng.random(n)}

        def algorithm(data):
            return data["kind"] == "b"
    """)
    result = repaudit.hunt(path, n=20, rho=0.5, budget=100)
    assert "ignores-data" in named(result.audits[0])
    assert result.verdict == "not-refuted" and "ignores-data" not in str(result)
    assert "ignored the data" not in str(result)
    assert not list(problems_in(result))


@pytest.mark.slow
def test_the_replay_across_the_family_stops_at_the_time_and_goes_on(write, monkeypatch):
    file, replay = write(THRESHOLD), FamilyGuard.replay
    options = {"rho": 0.9, "budget": 100, "family": {"p": (0.8, 1.0)}, "json": "r.json", "jobs": 1}
    with monkeypatch.context() as late:
        late.setattr(FamilyGuard, "replay", lambda guard, jobs, _: replay(guard, jobs, 0.0))
        cut = repaudit.hunt(file, **options)
    assert (cut.verdict, cut.search.replayed) == ("inconclusive", 8) and problems_in(cut) == []
    resumed = repaudit.hunt(file, resume=True, **options)
    assert resumed.verdict == "not-refuted" and resumed.search.replayed > 8
