"""Without `--force`, a record replaces only a record of the same subject."""

import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.linear_model import Ridge

import repaudit
from repaudit import RepauditError
from repaudit.grids import Decision
from repaudit.record.replacing import subject_of
from repaudit.studies.options import subject_for
from tests.certificate.records import cli, record, saved  # noqa: F401

NEVER = "raise SystemExit('It was loaded.')"
COMMANDS = [
    "check other.py",
    "check mean.py:raises",
    "check mean.py --command false",
    "hunt other.py",
    "sweep other.py --over n=1,2",
    "calibrate other.py",
    "compare mean.py other.py",
    "paper --statements other.py",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_refuses_before_it_loads_any_code(command, cli, record, write):  # noqa: F811
    write(NEVER, "other.py")
    saved(record("certified"), name="cert.json")
    write('{"format": 1, "kind": "config"}', "config.json")
    Path("link.json").symlink_to("config.json")
    for name in ("cert.json", "config.json", "link.json", "table.csv", "other.py"):
        before = Path(name).read_bytes()
        code, printed = cli(*command.split(), "--json", name)
        assert code == 2 and "would overwrite" in printed and "--force" in printed
        assert Path(name).read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "check mean.py --pairs 2 --no-replay",
        "check mean.py:raises --no-replay",
        "check staged.py --command true --no-replay",
        "sweep mean.py --over n=1,2 --pairs 2 --no-replay",
        "compare mean.py mean.py --pairs 2 --no-replay",
        "paper 3.6.1 --effort 0.01",
        "verify cert.json --fresh mean.py",
    ],
)
def test_force_replaces_any_file_and_a_second_run_needs_none(command, cli, record, write):  # noqa: F811
    saved(record("refuted"), name="cert.json")
    for flags in ([], ["--force"]):
        write("mine", "out.json")
        cli(*command.split(), "--json", "out.json", *flags)
        assert (Path("out.json").read_text() == "mine") != bool(flags)
    assert "overwrite" not in cli(*command.split(), "--json", "out.json")[1]


@pytest.mark.slow
def test_a_function_or_an_estimator_is_known_by_its_name(folder):
    def sample(n, rng):
        return rng.random((n, 2)), rng.random(n)

    def mean(data, shift=0.0):
        return data[1].mean() + shift

    options = {"pairs": 2, "replay": False, "json": "out.json"}
    for algorithm in (Ridge(), mean):
        result = repaudit.check(algorithm, sample, **options, force=True)
        assert subject_of(result) == subject_for(algorithm, None)
    with pytest.raises(RepauditError, match="not a record of Ridge"):
        repaudit.check(Ridge(), sample, **options)


def test_saving_from_python_follows_the_same_rule(record):  # noqa: F811
    certified, refuted, other = (
        repaudit.load(saved(record(name))) for name in ("certified", "refuted", "staged")
    )
    Path("out.json").touch()
    certified.save("out.json")
    refuted.save("out.json")
    grid = Decision(rule="best", candidates=("a", "b"))
    for stranger in (other, grid):
        with pytest.raises(RepauditError, match="force=True"):
            stranger.save("out.json")
    assert repaudit.load("out.json") == refuted
    grid.save("out.json", force=True)
    grid.save("out.json")
    with pytest.raises(RepauditError, match="not the same grid"):
        Decision(rule="best", candidates=("a", "c")).save("out.json")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="There is no /dev.")
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_log_behind_a_standard_stream_is_added_to(stream, record, write):  # noqa: F811
    command = f"-m repaudit check staged.py --pairs 2 --no-replay --json /dev/{stream}"
    with open(write("earlier\n", "log.txt"), "a") as log:
        subprocess.run([sys.executable, *command.split()], check=True, **{stream: log})
    text = Path("log.txt").read_text()
    assert text.startswith("earlier\n") and text.count('"checksum"') == 1


@pytest.mark.slow
def test_another_file_of_the_same_name_is_another_subject(cli, write):  # noqa: F811
    model = "sample = lambda n, rng: rng.random(n)\nalgorithm = lambda data: data.mean()\n"
    flags = ("--pairs", "2", "--no-replay", "--json", "out.json")
    assert cli("check", write(model, "a/model.py"), *flags)[0] == 0
    before = Path("out.json").read_bytes()
    code, printed = cli("check", write(NEVER, "b/model.py"), *flags)
    assert (code, Path("out.json").read_bytes()) == (2, before) and "--force" in printed
    other = repaudit.check(write(f"{model}n = 9", "b/model.py"), pairs=2, replay=False)
    with pytest.raises(repaudit.RepauditError, match="force"):
        other.save("out.json")
    assert cli("check", write(f"{model}n = 7", "a/model.py"), *flags)[0] == 0
    flags = ("--pairs", "2", "--no-replay", "--json", "both.json")
    assert cli("compare", write(model, "a/model.py"), write(model, "rival.py"), *flags)[0] == 0
    code, printed = cli("compare", "b/model.py", "rival.py", *flags)
    assert code == 2 and "--force" in printed
