"""Nothing that is written for publishing holds a value from the environment or from a table."""

import functools
import hashlib
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

import repaudit
from repaudit import RepauditError
from repaudit.commands.hunt.family import as_literal
from repaudit.engine.subject.defaults import may_be_shown, shown_command
from repaudit.engine.values.hashing import stable_hash
from repaudit.grids import load_grid
from repaudit.record.parts import Finding, is_hidden
from repaudit.record.publishing import published
from repaudit.record.result import to_json
from tests.certificate.records import cli, saved  # noqa: F401
from tests.engine.support import check_here

PASSWORD, TOKEN, CELL, NUMBER = "swordfish", "t0ken-4711", "patient", "918273"
DOT_ENV = "API=opensesame\n"
HEAD = """
    import functools, os, pathlib
    import numpy as np

    API = pathlib.Path(".env").read_text().partition("=")[2].strip()
    n, rho, family = 20, 0.5, {"p": (0.1, 0.9)}

    def sample(n, rng, p=0.5, db=os.environ["DB"], more={"keys": [API]}, law="even", note=""):
        lines = pathlib.Path("table.csv").read_text().split()[1:]
        who, id, x = np.array([line.split(",") for line in rng.choice(lines, n)]).T
        return {"who": who.tolist(), "id": id.astype(int), "x": x.astype(float)}

    def means(rows):
        return dict(zip(rows["who"], rows["x"]))
    """
BODIES = {
    "sets": "algorithm = functools.partial(lambda rows, key: set(rows['who']), key=API)",
    "ids": "algorithm = lambda rows: set(rows['id'])",
    "keys": "algorithm = means",
    "refused": "algorithm = lambda rows: {rows['who'][0]: iter([])}",
    "raises": "algorithm = lambda rows: float(rows['who'][0] + os.environ['DB'] + API)",
    "evaluates": "algorithm = lambda rows: eval(rows['who'][0] + ' ?')",
    "scores": "n, algorithm = 200, means",
    "newcomers": "n, algorithm = 3, means",
    "program": f"command = [{sys.executable!r}, 'fit.py', '{{data}}', os.environ['DB'], API]",
    "pipeline": """
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["who"]))
    estimator = make_pipeline(encoder, Ridge())
    """,
    "statements": """
    from hypothesis import strategies as st
    from repaudit.paper import Statement

    check = lambda lab, k: int(os.environ["DB"])
    statements = [Statement(id="1", bound="b", check=check, strategy={"k": st.just(1)})]
    """,
}
TABLE = "--data table.csv --pairs 4"
MODEL = f"{TABLE} --target x --features who"


@pytest.fixture
def planted(write, monkeypatch):
    monkeypatch.setenv("DB", PASSWORD)
    monkeypatch.setenv("SIGNED", TOKEN)
    write(DOT_ENV, ".env")
    write("import sys; sys.exit(open(sys.argv[1]).readlines()[1])", "fit.py")
    people = np.arange(400) % 8
    table = {"who": [f"{CELL}{k}" for k in people], "id": [f"{NUMBER}{k}" for k in people]}
    pd.DataFrame(table).assign(x=np.random.default_rng(0).normal(size=400)).to_csv(
        "table.csv", index=False
    )
    for name, body in BODIES.items():
        write(f"{HEAD}\n    {body.strip()}\n", f"{name}.py")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        f"check sets.py -n 5 --set note=Bearer:{TOKEN}",
        "check ids.py -n 5 --max-pairs 2",
        "check keys.py --over p=0.1,0.2",
        "check refused.py",
        "check evaluates.py",
        "check program.py",
        f"check sets.py --command '{sys.executable} fit.py {{data}} {TOKEN}'",
        "hunt raises.py",
        "sweep sets.py --over n=4,5 --pairs 3",
        "compare sets.py raises.py -n 5 --pairs 3",
        f"check pipeline.py {MODEL} --compare support",
        f"calibrate pipeline.py {MODEL} --pilot 5",
        "calibrate scores.py --decide best --pilot 5 --pairs 3",
        "calibrate newcomers.py --decide best --pilot 5",
        "paper --statements statements.py",
    ],
)
def test_no_output_holds_a_planted_secret(command, planted, cli, monkeypatch):  # noqa: F811
    written, known = [], []
    monkeypatch.setattr(
        "repaudit.record.result.published",
        lambda result, *how: known.append(msgspec.json.encode(result)) or published(result, *how),
    )
    monkeypatch.setattr(
        "repaudit.record.result.write_atomically", lambda _, content: written.append(content)
    )
    _, printed = cli(*shlex.split(command), "--json", "record.json", "--jobs", 1)
    assert re.search(f"{CELL}|{NUMBER}|{PASSWORD}", known[-1].decode()), printed
    Path("record.json").write_bytes(written[-1])
    for ending in ("md", "tex", "csv", "html", "svg"):
        code, said = cli("report", "record.json", "-o", f"report.{ending}")
        assert code == 0, said
        written.append(Path(f"report.{ending}").read_bytes())
    outputs = [*map(bytes.decode, written), printed.partition("\n")[0]]
    guessable = hashlib.sha256(DOT_ENV.encode()).hexdigest()
    secrets = (PASSWORD, TOKEN, CELL, NUMBER, "opensesame", guessable)
    for output, secret in itertools.product(outputs, secrets):
        assert secret not in output
    assert '".env": "not hashed"' in json.dumps(json.loads(Path("record.json").read_text()))


@pytest.mark.slow
def test_a_record_without_its_secrets_replays_and_so_does_one_with_them(planted):
    options = {"parameters": {"note": TOKEN}, "n": 5, "replay": False, "json": "record.json"}
    scope = repaudit.check("sets.py", **options).audited.sample
    assert scope == "sample(p=0.5, db=<str>, more=<dict>, law='even', note=<str>)"
    with pytest.raises(RepauditError, match="--set note=VALUE"):
        repaudit.verify("record.json", replay="sets.py")
    fields = json.loads(Path("record.json").read_text())
    fields["audited"]["sample"] = scope.replace("db=<str>", f"db={PASSWORD!r}")
    fields["provenance"]["files"][".env"] = hashlib.sha256(DOT_ENV.encode()).hexdigest()
    for path in ("record.json", saved(fields, name="older.json")):
        found = repaudit.verify(path, replay="sets.py", parameters={"note": TOKEN})
        assert found.status == "replayed", found
    fields["audited"]["sample"] = scope.replace("even", "odd")
    assert not repaudit.verify(saved(fields), replay="sets.py", parameters={"note": TOKEN}).ok
    fields["provenance"]["files"]["table.csv"] = "not hashed"
    assert "table.csv" in repaudit.verify(saved(fields)).problems[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "check sets.py -n 5",
        "hunt raises.py",
        "calibrate scores.py --decide best --pilot 5 --pairs 3",
    ],
)
def test_show_rows_keeps_the_cells(command, planted, cli):  # noqa: F811
    cli(*command.split(), "--json", "record.json", "--show-rows")
    assert CELL in Path("record.json").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("is_decision", [False, True])
def test_a_calibration_resumes_and_replays_without_its_levels(is_decision, planted, monkeypatch):
    file, data = ("scores.py", {}) if is_decision else ("pipeline.py", {"data": "table.csv"})
    own = {"decide": "best"} if is_decision else {"target": "x", "features": ["who"]}
    options = {"pilot": 5, "pairs": 3, "jobs": 1, "replay": False, **own, **data}
    checkpoints = []
    with monkeypatch.context() as patch:
        patch.setattr("repaudit.record.result.write_atomically", lambda _, c: checkpoints.append(c))
        whole = repaudit.calibrate(file, json="record.json", out="grid.json", **options)
    assert "It holds" in str(whole) and CELL in Path("grid.json").read_text()
    assert json.loads(checkpoints[0])["calibration"]["grid"] is None
    for checkpoint in (checkpoints[0], checkpoints[-1]):
        Path("record.json").write_bytes(checkpoint)
        again = repaudit.calibrate(file, json="record.json", resume=True, **options)
        assert again.evidence == whole.evidence
        assert load_grid(again).sha256 == load_grid(whole).sha256
        assert CELL not in Path("record.json").read_text()
    with pytest.raises(RepauditError, match="the grid's own file"):
        repaudit.verify("record.json", replay=file, **data)
    assert (
        repaudit.verify("record.json", replay=file, grid="grid.json", **data).status == "replayed"
    )


@pytest.mark.slow
def test_a_resumed_audit_gives_no_flips_that_it_counted_in_part(folder):
    def algorithm(data):
        return {"common", f"{CELL}{data[0] < 0.1}"}

    def audit(pairs, **options):
        options |= {"replay": False, "jobs": 1}
        return repaudit.check(
            algorithm, lambda n, rng: rng.random(n), rho=0.2, max_pairs=pairs, **options
        )

    assert audit(20, json="record.json").spread.flips
    assert CELL not in Path("record.json").read_text()
    resumed, whole = audit(40, json="record.json", resume=True), audit(40)
    assert whole.spread.flips and not resumed.spread.flips
    assert (resumed.evidence, resumed.spread.value) == (whole.evidence, whole.spread.value)


def test_column_names_stay():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(99, 2)), columns=["age", "bmi"])
    result = check_here(lambda rows: {rows.mean().idxmax()}, data=table, n=5, pairs=20)
    assert json.loads(to_json(result))["spread"]["flips"].keys() == {"age", "bmi"}


SOURCE = b"""
KIND = "named"
SECRET = "elsewhere"
def f(data, a="plain", b=KIND, c=os.environ.get("C", "usual"), *, d=dict(k=["v"])): ...
g = partial(max, method="lower", e=Path("x.csv"))
table = read_csv("t.csv")
OLDEST = table.age.max()
def h(pin=int(os.environ.get("PIN", -7)), top=[OLDEST], width=np.sqrt(2) / 3): ...
"""


@pytest.mark.parametrize(
    ("name", "value", "is_shown"),
    [
        *[("a", "plain", True), ("b", "named", True), ("c", "usual", True)],
        *[("pin", 4711, False), ("pin", -7, True), ("top", [93.0], False), ("width", 0.47, True)],
        *[("d", {"k": ["v"]}, True), ("e", Path("x.csv"), True), ("method", "lower", True)],
        *[("c", "elsewhere", False), ("a", ["plain", "s"], False), ("d", {"s": 1}, False)],
        *[("e", Path("/a/s.csv"), False), ("a", np.array(["s"]), False)],
    ],
)
def test_a_default_is_shown_only_if_it_is_written_for_that_name(name, value, is_shown):
    assert may_be_shown(value, name, functools.partial(max), SOURCE) == is_shown


def test_a_files_command_shows_only_the_words_that_are_written_in_it():
    source = b'''RATE = 1 / 8\ncommand = f"{sys.executable} fit.py {{data}} -r={RATE} --db={DB}"'''
    shown = shown_command("/usr/bin/python fit.py {data} -r=0.125 --db=swordfish", source)
    assert shown == "python fit.py {data} -r=0.125 --db=<str>"


def test_a_family_may_not_take_text_from_the_environment(monkeypatch):
    monkeypatch.setenv("SIGNED", TOKEN)
    with pytest.raises(RepauditError, match="from the environment"):
        as_literal("db", [f"user:{TOKEN}"])


def test_a_function_from_python_shows_the_literals_of_its_own_file():
    def sample(n, rng, law="even", where=os.getcwd()):  # noqa: B008
        return rng.random(n)

    assert check_here(len, sample, pairs=1).audited.sample == "sample(law='even', where=<str>)"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("run-error", f"It failed.\n  {CELL} is indented\n{CELL}"),
        ("run-error", f"It failed.\nTraceback (most recent call last):\n{CELL}"),
        ("uncomparable-output", f'output["a]\\"{CELL}"][("b", "{CELL}")].x is a function.'),
        ("guard-failed", f"Our check of the sampler broke (KeyError: f('{CELL}')). Report it."),
        ("unroundable-output", f"The score of candidate '{CELL}' is NaN."),
    ],
)
def test_a_finding_keeps_its_words_and_loses_its_quotation(name, message):
    kept = published(Finding(name, "error", message), (), 0).message
    assert CELL not in kept and kept[:6] == message[:6]


def test_a_number_that_a_command_looks_up_is_not_shown():
    source = b"""command = f"fit -k 3 --pin {os.getenv('PIN')}" """
    assert shown_command("fit -k 3 --pin 4711", source) == "fit -k 3 --pin <str>"


def test_a_file_named_for_its_secrets_is_not_hashed():
    secret = ["prod.env", "conf/secrets.yaml", "db_password.txt", "secrets/db", "a/.aws/config"]
    others = ["secrets.py", "tokens.csv", "../environment.yml", "secretaries.csv"]
    assert list(filter(is_hidden, secret + others)) == secret


@pytest.mark.slow
def test_a_junit_file_holds_no_cell(planted, write):
    test = """
        from repaudit.testing import assert_replicable

        def test_it():
            assert_replicable(lambda rows: set(rows["who"]), data="table.csv", n=2, rho=0.3)
        """
    words = [sys.executable, "-m", "pytest", write(test, "test_it.py"), "--junitxml=out.xml"]
    subprocess.run(words, capture_output=True)
    assert "REFUTED" in (text := Path("out.xml").read_text()) and CELL not in text


def test_the_hash_of_a_callable_does_not_depend_on_a_password(monkeypatch):
    def hash_with(text):
        return stable_hash(lambda n, rng, db=f"postgres://me:{text}@db": rng.random(n))

    assert hash_with("hunter2") != hash_with("hunter3")
    hashes = set()
    for password in ("hunter2", "hunter3"):
        monkeypatch.setenv("DB_PASSWORD", password)
        hashes.add(hash_with(password))
    assert len(hashes) == 1
