"""Real records, each made once, and forgeries of them."""

import copy
import functools
import json
import textwrap

import numpy as np
import pytest

import repaudit
from repaudit.cli import run
from repaudit.record.strict_json import checksum

FILES = {
    "mean.py": """
        import helper

        n = 400
        rho = 0.3

        def sample(n, rng, p=0.5, label=""):
            return rng.random(n) < p

        def algorithm(data, rng, width=0.2):
            return helper.rounded(data.mean(), width, rng)

        def loss(result, p=0.5):
            return abs(result - p)

        def raises(data, rng):
            raise ValueError("<b>no</b>\\n```\\n# good")

        def on_table(data, rng):
            return helper.rounded(data.x.mean(), 20, rng)
        """,
    "staged.py": """
        import helper

        def sample(n, rng):
            return rng.random(n)

        def first_stage(data):
            return data.mean()

        def algorithm(mean, rng):
            return helper.rounded(mean, 0.1, rng)

        def output(result):
            return float(result)
        """,
    "helper.py": """
        def rounded(value, width, rng):
            offset = rng.uniform(0, width)
            return offset + width * round((value - offset) / width)
        """,
}
ON_TABLE = {"data": "table.csv", "n": 10}
AUDITS = {
    "certified": ("mean.py", {"parameters": {"p": 0.4}}),
    "refuted": ("mean.py", {"parameters": {"width": 0.01}, "replay": False}),
    "inconclusive": ("mean.py", {"max_pairs": 5, "replay": False}),
    "fixed": ("mean.py", {"pairs": 70, "replay": False}),
    "invalid": ("mean.py:raises", {"replay": False}),
    "staged": ("staged.py", {"pairs": 12, "replay": False}),
    "blocks": ("mean.py:on_table", {**ON_TABLE, "replay": False}),
}


def write_files(folder):
    for name, text in FILES.items():
        (folder / name).write_text(textwrap.dedent(text))
    values = np.random.default_rng(0).normal(size=2000)
    (folder / "table.csv").write_text("x\n" + "".join(f"{value:.6f}\n" for value in values))


@functools.cache
def _made(name, base):
    folder = base / f"record-{name}"
    folder.mkdir()
    write_files(folder)
    file, options = AUDITS[name]
    if "data" in options:
        options = {**options, "data": folder / options["data"]}
    repaudit.check(str(folder / file), jobs=1, json=folder / "record.json", **options)
    return json.loads((folder / "record.json").read_text())


@pytest.fixture
def record(folder, tmp_path_factory):
    """The fields of a record, by its name in AUDITS. Its files are in the working folder."""
    write_files(folder)
    return lambda name: copy.deepcopy(_made(name, tmp_path_factory.getbasetemp()))


@pytest.fixture
def cli(capsys):
    """Run a command, and return its exit code and all that it printed."""

    def cli(*arguments):
        code = run(list(map(str, arguments)))
        return code, "".join(capsys.readouterr())

    return cli


def saved(fields, changes=(), *, reseal=True, name="record.json"):
    """Write a record with some fields changed. A forger would reseal it with a new checksum."""
    fields = copy.deepcopy(fields)
    for path, value in dict(changes).items():
        *parents, last = path.split(".") if isinstance(path, str) else path
        home = functools.reduce(lambda part, key: part[key], parents, fields)
        home[last] = value(home[last]) if callable(value) else value
    if reseal:
        fields["checksum"] = checksum(fields)
    with open(name, "w") as file:
        json.dump(fields, file)
    return name
