"""`repaudit paper`, as a user runs it."""

import json
import re
import shlex
from pathlib import Path

import pytest

import repaudit
import repaudit.paper
from repaudit import cli

OTHER_SCHEMES = str(Path(__file__).with_name("other_schemes.py"))
QUICK = ("--effort", "0.01", "--jobs", "1")


@pytest.fixture
def paper(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, rounding=None):
        if rounding is not None:
            header = "import os, time\nimport numpy as np\ndef round_to_grid(x, a, rng):\n    "
            Path("my rounding.py").write_text(header + rounding + "\n")
            arguments += ("--using", "my rounding.py")
        code = cli.run(["paper", *arguments])
        printed = capsys.readouterr()
        return code, printed.out + printed.err

    return run


@pytest.mark.slow
def test_the_seed_fixes_the_record_whatever_the_jobs_and_nothing_is_left_behind(paper):
    # 3.7 and table1 import more modules, and Hypothesis takes constants from those that it sees.
    ids = ("3.7", "3.12", "A.2", "table1", "--effort", "0.02")
    code, text = paper(*ids, "--jobs", "1", "--json", "one.json")
    assert (code, text) == paper(*ids, "--jobs", "2", "--json", "two.json")
    assert Path("one.json").read_text() == Path("two.json").read_text()
    assert sorted(path.name for path in Path().iterdir()) == ["one.json", "two.json"]

    record = repaudit.load("one.json")
    assert (code, record.kind, record.verdict) == (0, "paper", "not-refuted")
    assert str(record) == text.rstrip("\n")
    assert text.startswith("NOT-REFUTED  4 of 4 statements hold")
    assert "1e+09 to 1e+15" in text
    assert "m = 16" in text
    assert list(record.to_frame()["id"]) == ["3.7", "3.12", "A.2", "table1"]
    assert "hypothesis" in record.provenance.packages

    (other,) = repaudit.paper.assert_holds("A.2", seed="other", effort=0.02)
    assert other.tightness != record.statements[2].tightness


@pytest.mark.slow
def test_other_correct_schemes_pass_the_statements_that_apply(paper):
    code, _ = paper("--using", OTHER_SCHEMES, *QUICK, "--json", "out.json")
    record = json.loads(Path("out.json").read_text())
    assert code == 0
    assert [each["id"] for each in record["statements"]] == [
        *("alg1", "3.2.1", "3.2.2", "3.4", "3.6.1", "3.6.2")
    ]
    assert record["suite"]["using"] == "other_schemes.py"
    assert "other_schemes.py" in record["provenance"]["files"]


@pytest.mark.slow
def test_a_violation_gives_its_case_and_a_line_that_reproduces_it(paper):
    rounding = "print('noise'); return a * np.round(x / a)"
    code, text = paper("3.6", "3.8", *QUICK, "--seed", "a b", rounding=rounding)
    assert code == 1
    assert text.startswith("REFUTED  1 of 2 statements hold, 1 violated\n  Scope:  my rounding.py")
    assert "note does-not-apply" in text
    assert re.search(r"x = \[\S+\]\n +y = \[\S+\]\n +a = \S+\n", text)
    (line,) = (line for line in text.splitlines() if line.strip().startswith("repaudit paper"))
    code, again = paper(*shlex.split(line)[2:])
    assert code == 1
    assert line in again


def test_a_rotation_that_the_file_draws_and_keeps_is_not_shared(paper):
    rounding = (
        "d, u = len(x), rng.random(len(x))\n"
        "    if d not in KEPT: KEPT[d] = np.linalg.qr(np.random.randn(d, d)).Q\n"
        "    return KEPT[d] @ (a * (np.round(x @ KEPT[d] / a + u) - u))\n"
        "KEPT = {}"
    )
    case = '{"x": [0, 0], "y": [0, 0], "a": 1}'
    code, text = paper("3.6.2", *QUICK, "--case", case, rounding=rounding)
    assert code == 1
    assert "3.6.2 violated" in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rounding", "status", "words"),
    [
        ("return 1 / (len(x) - 2) + 0 * x if len(x) == 2 else x", "raised", "ZeroDivisionError"),
        ("raise SystemExit(0)", "raised", "SystemExit"),
        ("return x[:1]", "wrong-shape", "shape (2,), but it returned shape (1,)"),
        ("time.sleep(1e3 * (len(x) == 2)); return x", "timeout", "did not return within 3 s"),
        ("os._exit(7)", "crash", "exit code 7"),
    ],
)
def test_code_that_cannot_be_judged_is_invalid(paper, rounding, status, words):
    code, text = paper("3.6.1", *QUICK, "--timeout", "3", "--json", "out.json", rounding=rounding)
    record = repaudit.load("out.json")
    (statement,) = record.statements
    assert (code, record.verdict) == (2, "invalid")
    assert (statement.status, statement.tightness) == (status, None)
    assert len(statement.counterexample["x"]) == (2 if "len" in rounding or ":1" in rounding else 1)
    assert words in text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["9.9"], "no statement '9.9'"),
        (["--using", "missing.py"], "There is no file missing.py"),
        (["--using", "empty.py"], "Its functions are: rounding"),
        (["3.8", "--using", OTHER_SCHEMES], "Name any of alg1"),
        (["--effort", "nan"], "effort"),
        (["--jobs", "0"], "jobs"),
        (["3.6.1", "--case", "{"], "not JSON"),
        (["--using", "empty.py", "--json", "empty.py"], "would overwrite"),
    ],
)
def test_bad_usage_exits_2(paper, arguments, words):
    Path("empty.py").write_text("def rounding(x): ...\n")
    code, text = paper(*arguments)
    assert code == 2
    assert words in text
