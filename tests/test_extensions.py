"""The extensions that docs/architecture.md shows work when they are applied to the package."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.certificate.records import saved

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow

THRESHOLD = """
    n = 50
    formula = "data.mean() > rng.random()"

    def sample(n, rng):
        return rng.random(n)
"""
SHY = """
    n = 20

    def sample(n, rng):
        return rng.random(n)

    def algorithm(data, rng, shyness=0.0):
        return None if rng.random() < shyness else data.mean() > 0.5
"""


@pytest.fixture
def extended(folder, start):
    """Run a command in a copy of the package with every extension. Gives its code and its text."""
    shutil.copytree(ROOT / "repaudit", "repaudit")
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    for name, code in re.findall(r"^# (?:file:|in) (\S+)\n(.*?)^```", page, re.M | re.S):
        with open(name, "a", encoding="utf-8") as file:
            file.write(code)

    def run(line):
        process = start(*line.split(), PYTHONPATH=str(folder))
        printed = " ".join(" ".join(process.communicate()).split())
        return process.returncode, printed

    return run


def read(name):
    return json.loads(Path(name).read_text())


def test_the_new_check_fails_the_new_kind_of_subject(extended, write):
    write(THRESHOLD)
    code, printed = extended("check my_algo.py -n 3 --pairs 5 --jobs 1 --json r.json")
    assert code == 2 and "A sample has only 3 rows. Raise -n." in printed
    assert read("r.json")["checks"]["samples"] == "failed"


def test_the_new_study_resumes_verifies_and_reports(extended, write):
    write(THRESHOLD)
    audit = "doubling my_algo.py 10 --pairs 40 --jobs 1"
    code, printed = extended(f"{audit} --time 0.001s --json r.json")
    assert code == 3 and len(read("r.json")["audits"]) == 1, printed
    assert " n verdict " in " ".join(printed.split()), printed  # Its one audit says which it is.
    assert (
        "audits have changed" in extended(f"{audit.replace('10', '11')} --json r.json --resume")[1]
    )
    code, printed = extended(f"{audit} --json r.json --resume")
    assert code == 0 and "Doubling n lowered rho" in printed
    record = read("r.json")
    small, large = record["audits"]
    assert (small["n"], large["n"], large["pairs"]) == (10, 20, 40)
    assert record["fall"] == small["estimate"] - large["estimate"]

    code, printed = extended("verify r.json --jobs 1 --replay my_algo.py --fresh my_algo.py")
    assert code == 0 and "gives the same results" in printed and "Afresh, on the seed" in printed
    forgeries = {"fall": 0.9, "start": 1_000, "verdict": "certified", "estimate": 0.0}
    names = [saved(record, {key: value}, name=f"{key}.json") for key, value in forgeries.items()]
    code, printed = extended(f"verify r.json {' '.join(names)}")
    assert code == 1 and printed.count("FAILED") == 4 and "1 of 5 records pass" in printed

    marks = {"html": "Doubling n", "tex": "Doubling n", "md": "Doubling n", "csv": "estimated"}
    for ending, mark in (marks | {"svg": "<svg"}).items():
        assert extended(f"report r.json -o out.{ending}")[0] == 0
        assert mark in Path(f"out.{ending}").read_text(encoding="utf-8")


def test_the_new_claim_is_decided_and_replays(extended, write):
    write(SHY)
    code, printed = extended("answers my_algo.py --delta 0.3 --jobs 1 --json r.json")
    assert code == 0 and printed.startswith("CERTIFIED P[None] <= 0.3"), printed
    assert extended("verify r.json --jobs 1 --replay my_algo.py")[0] == 0
    code, printed = extended("answers my_algo.py --delta 0.1 --jobs 1 --set shyness=0.7")
    assert code == 1 and printed.startswith("REFUTED"), printed
