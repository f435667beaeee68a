"""`verify` and `report` on the records of a hunt and of a sweep."""

import json
from pathlib import Path

import pytest

import repaudit
from repaudit.commands.records import document_of
from repaudit.report.formats import render
from tests.certificate.records import saved
from tests.hunt.support import THRESHOLD

STORED = Path(__file__).parents[1] / "releases" / "b8d5cef" / "older"
FIRST = ("audits", 0)


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        ("hunt", {"verdict": "not-refuted"}, "It is marked not refuted"),
        ("hunt", {"verdict": "certified"}, "`verdict`"),
        ("hunt", {"audits": []}, "`verdict`"),
        ("hunt", {"low": 0.4}, "`low`"),
        ("hunt", {"parameters.p": 0.3}, "`parameters`"),
        ("hunt", {"runs": 7}, "`runs`"),
        ("hunt", {"rho": 0.2}, "The claim of confirmation 1"),
        ("hunt", {"n": 7}, "`n`"),
        ("hunt", {"seed": 1}, "The seed of confirmation 1"),
        ("hunt", {"confidence": 0.99}, "its share needs"),
        ("hunt", {"search.shares": 50}, "its share needs"),
        ("hunt", {"search.shares": 0}, "shares of its error"),
        ("hunt", {"search.runs": 10**6}, "counts do not fit"),
        ("hunt", {"audited.algorithm": "other()"}, "The record is of other()"),
        ("hunt", {"exponent": -0.5}, "no place"),
        ("hunt", {(*FIRST, "disagreements"): 1}, "Confirmation 1: `disagreements`"),
        ("sweep", {"verdict": "certified"}, "`verdict`"),
        ("sweep", {"exponent": -1.0}, "`exponent`"),
        ("sweep", {"n_needed": 100}, "`n_needed`"),
        ("sweep", {"sweep.law.extrapolated": lambda flag: not flag}, "`sweep`"),
        ("sweep", {("points", 0, "estimate"): 0.0}, "`points`"),
        ("sweep", {"audits": lambda audits: audits[:-1]}, "not those of its audits"),
        ("sweep", {"audits": lambda audits: audits[::-1]}, "The seed of point 1"),
        ("sweep", {("sweep", "values", 0): "7"}, "its audit does not"),
        ("sweep", {("sweep", "values", 0): "exit()"}, "not a list of Python literals"),
        ("sweep", {"rho": 0.5}, "The claim of point 1"),
        ("sweep", {"estimate": 0.0}, "`estimate`"),
        ("sweep", {(*FIRST, "exponent"): -1.0}, "no place"),
        ("sweep", {(*FIRST, "kind"): "hunt"}, "not an audit"),
        ("sweep", {(*FIRST, "edition"): 3}, "another `edition`"),
        ("sweep", {(*FIRST, "high"): 0.9}, "Point 1: `high`"),
    ],
)
def test_a_forgery_with_a_new_checksum_is_seen(folder, kind, changes, words):
    fields = json.loads((STORED / f"{kind}-1.json").read_text())
    found = repaudit.verify(saved(fields, changes))
    assert found.status == "failed" and words in " ".join(found.problems)


@pytest.mark.parametrize("kind", ["hunt", "sweep"])
def test_each_has_a_figure(kind):
    document = document_of(repaudit.load(STORED / f"{kind}-1.json"))
    figure = render([document], "svg")
    assert b"the chance of differing" in figure and b"mathdefault" not in figure


@pytest.mark.parametrize(
    ("study", "options", "verdict"),
    [
        ("hunt", {"family": {"p": [0.3719]}}, "refuted"),
        ("hunt", {"budget": 100, "rho": 0.9}, "not-refuted"),
        ("sweep", {"over": {"p": [0.3719, 0.5]}, "pairs": 4}, "estimated"),
    ],
)
@pytest.mark.slow
def test_a_referee_can_run_it_again(write, study, options, verdict):
    file = write(THRESHOLD)
    record = getattr(repaudit, study)(file, replay=False, **options)
    found = repaudit.verify(record, replay=file, fresh=file)
    assert (found.status, record.verdict) == ("replayed", verdict)
    assert found.fresh.seed != record.seed and found.fresh.verdict != "invalid"
    write(THRESHOLD.replace("0.3719", "0.5"))
    assert "has changed" in repaudit.verify(record, replay=file).problems[0]
