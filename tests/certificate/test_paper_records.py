import json
from pathlib import Path

import pytest

import repaudit
from tests.certificate.records import saved

STORED = Path(__file__).parents[1] / "releases" / "b8d5cef" / "older" / "paper-1.json"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"verdict": "certified"}, "`verdict`"),
        ({("statements", 0, "status"): "violated"}, "no counterexample"),
        ({("statements", 0, "status"): "timeout"}, "give invalid"),
        ({("statements", 0, "counterexample"): {"a": 1}}, "has a counterexample"),
        ({("statements", 0, "cases"): 0}, "no case"),
        ({("statements", 0, "tightness"): 0.123}, "tightness"),
        ({("statements", 0, "id"): "9.9"}, "not in the paper"),
        ({"statements": lambda each: each * 2}, "twice"),
        ({"statements": []}, "lacks"),
        ({"suite.using": "mine.py"}, "no hash"),
        ({"suite.false_alarm": 1e-12}, "false alarm"),
        ({"suite.effort": 0}, "effort"),
        ({"rho": 0.1}, "`rho`"),
    ],
)
def test_a_forgery_with_a_new_checksum_fails(folder, changes, words):
    found = repaudit.verify(saved(json.loads(STORED.read_text()), changes))
    assert found.status == "failed" and words in " ".join(found.problems)


@pytest.mark.slow
def test_a_hidden_violation_shows_in_a_replay(write, cli):
    file = write("def round_to_grid(x, a, rng):\n    return x + 10 * a\n")
    assert cli("paper", "3.6.1", "--using", file, "--effort", 0.01, "--json", "p.json")[0] == 1
    code, printed = cli("verify", "p.json", "--replay", file)
    assert (code, printed.split()[0]) == (0, "REFUTED") and "same results" in printed
    held = {"status": "holds", "counterexample": None, "message": None}
    changes = {"verdict": "not-refuted", ("statements", 0): lambda each: each | held}
    forged = saved(json.loads(Path("p.json").read_text()), changes)
    code, printed = cli("verify", forged, "--replay", file)
    assert code == 1 and "the replay gives violated" in printed
    write("")
    assert "has changed" in cli("verify", "p.json", "--fresh", file)[1]


def test_our_own_implementations_are_named_in_place_of_a_file(cli):
    code, printed = cli("verify", STORED, "--replay", "mine.py")
    assert code == 2 and "repaudit.algorithms" in printed
