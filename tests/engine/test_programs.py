"""A program as the algorithm. Most tests use `sh` and `awk`, and those of R skip without it."""

import gzip
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import repaudit
from repaudit import cli
from repaudit.engine.streams import SHARED, Streams
from repaudit.engine.subject.programs.inputs import write_csv
from repaudit.engine.subject.programs.results import as_predictions, read_content, with_numbers
from repaudit.outputs import capture, difference, gap
from tests.engine.support import check_here, named, wait_until

pytestmark = pytest.mark.skipif(not shutil.which("awk"), reason="needs sh and awk")

AUDITS = Path(__file__).parents[2] / "audits"
SAMPLER = "n = 400\ndef sample(n, rng, p=0.5):\n    return rng.random(n) < p\n"
# The mean of 400 coins on a shifted grid of width 2 has rho = 0.014.
ROUNDED = """
awk -v seed="$2" 'NR > 1 {sum += $1}
    END {shift = seed % 1000 / 500; print shift + 2 * int((sum / (NR - 1) - shift) / 2 + 9.5)}' "$1"
"""


def normal(n, rng):
    return rng.normal(size=n)


def output_of(command, sample=normal, **options):
    return repaudit.debug(sample=sample, command=command, pair=0, **{"n": 5, **options})[0]


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (path := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(path))
    monkeypatch.setattr(tempfile, "tempdir", str(path))
    return path


@pytest.mark.slow
def test_a_script_beside_the_audit_file_is_certified_hashed_and_replayed(write, temporary):
    write(". ./rounding.sh\n", "sub/fit.sh")
    write(ROUNDED, "sub/rounding.sh")
    path = write(f'command = "sh fit.sh {{data}} {{seed}}"\n{SAMPLER}', "sub/audit.py")
    result = repaudit.check(path, rho=0.5, jobs=1)
    assert (result.verdict, named(result, "error", "warning")) == ("certified", set())
    assert {"audit.py", "fit.sh", "rounding.sh"} <= result.provenance.files.keys()
    assert not list(temporary.iterdir())
    assert repaudit.verify(result, replay=path).status == "replayed"
    write("echo 1\n", "sub/rounding.sh")
    assert "rounding.sh has changed" in repaudit.verify(result, replay=path).problems[0]


@pytest.mark.slow
def test_a_command_needs_no_audit_file(write, capsys):
    write(ROUNDED, "fit.sh")
    pd.DataFrame({"x": np.random.default_rng(0).random(200)}).to_csv("t.csv", index=False)
    flags = ["--command", "sh fit.sh {data} {seed}", "--data", "t.csv"]
    assert cli.run(["check", *flags, "--pairs", "4", "--no-replay", "--json", "r.json"]) == 0
    assert "fit.sh" in json.loads(Path("r.json").read_text())["provenance"]["files"]
    assert cli.run(["verify", "r.json", "--replay", "fit.sh", *flags]) == 0
    write(ROUNDED + "# edited\n", "fit.sh")
    assert cli.run(["verify", "r.json", "--replay", "fit.sh", *flags]) == 1
    assert "fit.sh has changed" in capsys.readouterr().out


def test_a_value_fills_one_word_and_no_shell_reads_it(folder):
    value = "a b; touch made {seed} $HOME"
    assert output_of("printf [%s] {v} {{v}}", parameters={"v": value}) == f"[{value}][{{v}}]"
    with pytest.raises(repaudit.RepauditError, match="read by a shell"):
        output_of("sh -c 'echo {v}'", parameters={"v": value})
    assert output_of("""sh -c 'printf %s "$1"' sh {v}""", parameters={"v": value}) == value
    assert not list(folder.iterdir())


def test_the_result_is_a_file_a_folder_or_what_is_printed(folder):
    assert output_of("wc -l") == 6
    assert list(output_of("cp {data} {out}.csv")) == ["x"]
    files = output_of(
        """sh -c 'mkdir -p "$1/a"; echo 2.50 > "$1/a/b"; echo hi > "$1/c"' sh {out}"""
    )
    assert files == {"a/b": 2.5, "c": "hi\n"}
    assert output_of("echo read {data}") == "read ./data.csv\n"
    assert output_of("printenv OMP_NUM_THREADS JULIA_NUM_THREADS", threads=3).tolist() == [3, 3]


@pytest.mark.parametrize(
    ("one", "close"),
    [
        (b"0.5\n", b"5.0001e-1"),
        (b"1 2\n3 4\n", b"1.0,2\r\n3,4.0001\r\n"),
        (b"[1] 1.0 2.0\n[3] 3.0\n", b"1\n2\n3.0001\n"),
        (b'"","w"\n"a",0.1\n"b",NA\n', b"\xef\xbb\xbf,w\na,0.1001\nb,NA\n"),
        (b"a\t1\nb\t2\n", b"a\t1\nb\t2.0001\n"),
        (b'{"a": [1, 2], "b": "x"}', b'{"b":"x","a":[1.0001,2]}'),
        (b'{"a": 1}\n{"a": 2}\n', b'{"a": 1}\n{"a": 2.0001}\n'),
    ],
)
def test_numbers_are_compared_by_value(one, close):
    a, b = (capture(read_content(each)) for each in (one, close))
    assert difference(a, b) is not None
    assert difference(a, b, tolerance=1e-3) is None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (b"0,05\n", b"0,5\n"),
        (b"a,b\n1,2\n", b"b,a\n2,1\n"),
        (b"9007199254740993 0.5", b"9007199254740992 0.5"),
        (b"1 2\n3\n", b"1\n2 3\n"),
        (b"\x00\x01", b"\x00\x02"),
        (b"best model\n", b"best  model\n"),
    ],
)
def test_reading_loses_no_difference(one, other):
    assert capture(read_content(one)) != capture(read_content(other))


@pytest.mark.parametrize(
    ("one", "other", "agree"),
    [
        ("(Intercept)      x\n    -0.0004  0.5004", "(Intercept)    x\n  1e-04  0.5", True),
        ("[0.1 0.2]", "[0.1004 0.2   ]", True),
        ("mean: 0.5.", "mean: 0.502.", False),
        ("low: 0.5", "high: 0.5", False),
        ("v1.0001", "v1.0002", False),
        ("version 1.0001.2", "version 1.0002.2", False),
    ],
)
def test_a_tolerance_reaches_the_decimals_in_text(one, other, agree):
    a, b = (capture(with_numbers({"printed": text})) for text in (one, other))
    assert (difference(a, b, tolerance=1e-3) is None) == agree


def test_text_is_split_only_under_a_tolerance(folder):
    command = """awk 'NR > 1 {sum += $1} END {printf "mean: %.9f", sum / NR}'"""
    for tolerance, differing in [(0, 3), (1, 0)]:  # The means have a deviation of 0.03.
        result = check_here(None, normal, command=command, tolerance=tolerance, pairs=3)
        assert result.disagreements == differing


@pytest.mark.parametrize(
    ("printed", "is_ambiguous"),
    [
        ("0,5", True),
        ("mean: -0,05", True),
        ("a;b\n0,5;1", True),
        ("a,b\n1,5", False),
        ("1,2,3", False),
        ("1,2\n3,4.5", False),
        ("[1,2]", False),
    ],
)
def test_a_tolerance_warns_of_what_may_be_a_decimal_comma(printed, is_ambiguous, folder):
    for tolerance in (0.1, 0):
        result = check_here(None, normal, command=["echo", printed], tolerance=tolerance, pairs=1)
        said = [each.message for each in result.findings if each.name == "ambiguous-output"]
        assert ["decimal comma" in each for each in said] == [True] * (
            is_ambiguous and tolerance > 0
        )


@pytest.mark.parametrize(
    ("printed", "is_ambiguous"),
    [("0.5\nfailed\n2", True), ("0.5\nNA\n2", False), ("1\nother\n2", False)],
)
def test_a_word_among_predicted_decimals_is_named(printed, is_ambiguous, folder):
    command = ["sh", "-c", 'echo "$1"', "sh", printed, "{probes}"]
    result = check_here(None, normal, command=command, probes=3, pairs=1)
    said = [each.message for each in result.findings if each.name == "ambiguous-output"]
    assert ["decimals with words" in each for each in said] == [True] * is_ambiguous


@pytest.mark.parametrize(
    ("odd", "value"),
    [("NA", np.nan), ("+.5", 0.5), ("1e999", np.inf), ("007", "007"), ("true", "true")],
)
def test_one_odd_cell_among_many_is_read_as_it_would_be_alone(odd, value):
    cells = [*map(str, range(450)), odd, "0.1"]
    read = np.ravel(np.array(read_content("\n".join(cells).encode()), object)).tolist()
    assert capture(read) == capture([*range(450), value, 0.1])


@pytest.mark.parametrize("line", ["row {} has {:.2f}", "r{},{:.2f}"])
def test_numbers_among_words_are_compared_and_measured(line):
    def printed(*numbers):
        text = "\n".join(line.format(*each) for each in enumerate(numbers))
        return capture(with_numbers(read_content(text.encode())))

    a, b = printed(0.5, 1, 2), printed(0.5, 1.75, 3)
    assert difference(a, b, tolerance=1) is None
    assert float(difference(a, b, tolerance=0.8).second) == 3
    assert gap(a, b).value == 1.25


def test_the_time_in_a_gzip_header_is_no_difference():
    assert {read_content(gzip.compress(b"0.5\n", mtime=time)) for time in (1, 2)} == {0.5}


@pytest.mark.slow
@pytest.mark.parametrize("exported", [None, "7"])
def test_a_program_has_the_users_hash_seed_and_not_the_workers(exported, monkeypatch, folder):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    if exported:
        monkeypatch.setenv("PYTHONHASHSEED", exported)
    command = [sys.executable, "-S", "-c", "print(hash('age'))"]
    result = repaudit.check(sample=normal, command=command, pairs=2, replay=False, jobs=1)
    assert result.disagreements == (0 if exported else 2)


def test_arrays_are_read(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(2))
    np.savez(tmp_path / "b.npz", w=np.eye(2))
    assert read_content((tmp_path / "a.npy").read_bytes()).tolist() == [[1, 0], [0, 1]]
    assert read_content((tmp_path / "b.npz").read_bytes())["w"].tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    "text",
    ["a\nb\na\n", "label\na\nb\na\n", '"","x"\n"1","a"\n"2","b"\n"3","a"\n', '["a","b","a"]'],
)
def test_predictions_in_their_usual_forms(text):
    assert as_predictions(read_content(text.encode()), 3).tolist() == ["a", "b", "a"]
    assert as_predictions(read_content(text.encode()), 5) is None


@pytest.mark.parametrize("text", ['p\n0.5\n""\n2\n', "p\r0.5\rNA\r2\r"])
def test_predicted_numbers_stay_numbers(text):
    predicted = np.asarray(as_predictions(read_content(text.encode()), 3))
    assert predicted.dtype == float and np.array_equal(predicted, [0.5, np.nan, 2], equal_nan=True)


@pytest.mark.parametrize(
    ("sample", "text"),
    [
        (np.array([True, False]), "x\n1\n0\n"),
        ((np.array([[0.1 + 0.2, np.nan]]), [7]), "x0,x1,y\n0.30000000000000004,NA,7\n"),
        (
            pd.DataFrame({"k": [-3, 2**62], "v": [0.1 + 0.2, 1]}),
            f"k,v\n-3,{0.1 + 0.2}\n{2**62},1.0\n",
        ),
        (np.array([np.inf, 1]), "x\ninf\n1.0\n"),
        ({"a": [1], "b": ['say "x", y']}, 'a,b\n1,"say ""x"", y"\n'),
        (
            (pd.DataFrame({"k": pd.array([None, 2], "Int64")}), pd.Series(["u", None], name="t")),
            "k,t\nNA,u\n2,NA\n",
        ),
    ],
)
def test_samples_become_tables(sample, text, tmp_path):
    write_csv(sample, tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == text


WITH_GAPS = {
    "numbers": np.array([1.5, np.nan, 2]),
    "text": pd.Series(["a", None, "b"]),
    "empty text": ["a", "", "b"],
    "pandas' NA": ["a", pd.NA, "b"],
    "dates": np.array(["2024-01-31", "NaT", "2024-02-01"], "M8[D]"),
    "masked": np.ma.array([1, 2, 3], mask=[0, 1, 0]),
    "two columns": pd.DataFrame({"x": ["a", None, "b"], "y": [1, 2, 3]}),
}


@pytest.mark.parametrize("kind", WITH_GAPS)
def test_pandas_reads_a_missing_value_as_missing(kind, tmp_path):
    write_csv(WITH_GAPS[kind], tmp_path / "data.csv")
    assert pd.read_csv(tmp_path / "data.csv")["x"].isna().tolist() == [False, True, False]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs Rscript")
def test_r_reads_a_missing_value_as_missing(tmp_path):
    paths = [tmp_path / f"{k}.csv" for k in range(len(WITH_GAPS))]
    for sample, path in zip(WITH_GAPS.values(), paths, strict=True):
        write_csv(sample, path)
    script = "for (path in commandArgs(TRUE)) cat(is.na(read.csv(path)$x), fill = TRUE)"
    printed = subprocess.check_output(["Rscript", "-e", script, *paths], text=True)
    assert printed.splitlines() == ["FALSE TRUE FALSE"] * len(paths)


def test_numbers_of_every_size_keep_their_digits(tmp_path):
    values = np.random.default_rng(0).normal(size=(200, 3)) * np.logspace(-300, 300, 200)[:, None]
    write_csv(values, tmp_path / "data.csv")
    assert (np.loadtxt(tmp_path / "data.csv", delimiter=",", skiprows=1) == values).all()


def test_probes_give_churn_and_a_loss_and_hide_their_target(write):
    write("NR == FNR {sum += $1; next} FNR > 1 {print (NF == 1 && $1 > sum / 20)}", "fit.awk")

    def sample(n, rng):
        x = rng.normal(size=n)
        return x, x > 0

    result = check_here(None, sample, command="awk -F, -f fit.awk {data} {probes}", n=20, pairs=12)
    assert (result.compare, result.spread.kind) == ("predictions", "churn")
    # The threshold has a deviation of 0.22, so about 7% of labels are wrong.
    assert 0 < result.spread.value.estimate < 0.3
    assert 0 < result.loss < 0.25 < result.trivial_loss


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("no-such-program {data}", "no program `no-such-program`"),
        ("cat {dta}", "Did you mean {data}"),
        ("cat {data} > {out}", "No shell runs"),
        ("cat 'a", "cannot be split"),
        (" ", "names no program"),
    ],
)
def test_a_bad_command_is_bad_usage(command, said, folder):
    with pytest.raises(repaudit.RepauditError) as raised:
        check_here(None, normal, command=command)
    assert said in str(raised.value)


@pytest.mark.parametrize(
    ("script", "rest", "name", "said"),
    [
        ("exit 3", "", "run-error", "exit code 3"),
        ("kill -9 $$", "", "run-error", "Killed"),
        ('echo 1 > "$2/a" || { echo singular fit >&2; exit 1; }', "{out}", "run-error", "{out}/"),
        ("true", "", "no-output", "printed nothing"),
        ("echo 1", "{out}", "no-output", "wrote nothing"),
        ("echo 1", "{probes}", "run-error", "one prediction for each"),
    ],
)
def test_a_failed_run_shows_its_standard_error(script, rest, name, said, write, temporary):
    write(f"echo singular fit >&2; {script}", "fit.sh")
    result = check_here(None, normal, command=f"sh fit.sh {{data}} {rest}")
    (finding,) = result.findings
    assert (result.verdict, finding.name) == ("invalid", name)
    assert said in finding.message
    assert finding.message.endswith("singular fit")
    assert not list(temporary.iterdir())


@pytest.mark.slow
def test_a_time_out_leaves_no_process_or_folder(write, temporary):
    noted = Path("pid").absolute()
    write(f"mktemp; echo stuck >&2; sleep 600 & echo $! > '{noted}'; wait", "fit.sh")
    result = repaudit.check(sample=normal, command="sh fit.sh {data}", timeout=1, replay=False)
    assert named(result, "error") == {"timeout"}
    assert result.findings[0].message.endswith("stuck")
    pid = int(Path("pid").read_text())
    wait_until(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie", 20)
    assert not list(temporary.iterdir())


def test_the_name_counts_only_without_an_algorithm(write):
    path = write(f'command = "rm {{what}}"\n{SAMPLER}def algorithm(data):\n    return 1')
    assert check_here(path, pairs=2).audited.used == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [
        '[ -e "kept$2" ] || cksum < "$1" > "kept$2"; cat "kept$2"',
        '[ -e "kept$2" ] || cksum < "$1" > "kept$2"; cat "kept$2"; sh rounded.sh "$1" "$2"',
        "echo $2",
    ],
)
def test_a_program_that_keeps_its_result_is_never_certified(script, write):
    write(script, "fit.sh")
    write(ROUNDED, "rounded.sh")
    path = write(f'command = "sh fit.sh {{data}} {{seed}}"\n{SAMPLER}')
    assert repaudit.check(path, rho=0.4).verdict == "invalid"


@pytest.mark.slow
@pytest.mark.parametrize("spelled", [True, False])
@pytest.mark.parametrize(
    ("stage", "verdict"),
    [
        ('[ -e "$kept" ] || cksum < "$1" > "$kept"; cat "$kept"', "invalid"),
        ('cksum < "$1" >> "$kept"', "certified"),
        ('[ -e "$kept" ] || echo "$2" > "$kept"; cat "$kept"', "invalid"),
        ('cksum < "$1" >> "$kept"; head -1 "$kept"', "invalid"),
    ],
)
def test_a_cache_at_a_fixed_path_is_told_from_a_log(
    stage, verdict, spelled, write, temporary, monkeypatch
):
    (temporary / "mine").mkdir()
    monkeypatch.setenv("STORE", str(temporary))
    place = temporary if spelled else "${STORE}"
    write(f'kept="{place}/mine/stage-$2"; {stage}\n{ROUNDED}', "fit.sh")
    path = write(f'command = "sh fit.sh {{data}} {{seed}}"\n{SAMPLER}')
    for _ in range(2):  # The second audit finds the cache full.
        assert repaudit.check(path, rho=0.6).verdict == verdict


@pytest.mark.slow
@pytest.mark.parametrize(
    ("in_script", "in_command"),
    [("mine", ""), ("{kept}", ""), ("$3", "{kept}"), ("$3", "{{place}}")],
)
@pytest.mark.parametrize(
    ("stage", "errors"),
    [
        ('[ -e $kept/s ] || cksum < "$1" > $kept/s; cat $kept/s', {"carried-state"}),
        ('f=$kept/$(cksum < "$1" | tr -d " "); [ -e $f ] || wc -l < "$1" > $f; cat $f', set()),
        ('cksum < "$1" >> $kept/log', set()),
    ],
)
def test_a_stage_kept_without_the_seed(stage, errors, in_script, in_command, write, temporary):
    kept = Path("mine") if in_script == "mine" else temporary / "mine"
    write("7\n", kept / "input")
    text = f"kept={in_script.format(kept=kept)}; cat $kept/input || exit 1; {stage}\n{ROUNDED}"
    script = Path(write(text, "fit.sh")).absolute()
    command = f"sh '{script}' {{data}} {{seed}} {in_command.format(kept=kept)}"
    path = write(f"command = {command!r}\n{SAMPLER}")
    settings = {"place": str(kept)} if "place" in in_command else {}
    if in_script != "mine" and "log" not in stage:
        errors = {"outside-files"}  # Outside the copy, no cache can be told from a harmless one.
    result = repaudit.check(path, rho=0.6, parameters=settings)
    assert named(result, "error") == errors
    assert result.verdict == ("invalid" if errors else "certified")
    assert script.read_text() == text


@pytest.mark.slow
@pytest.mark.parametrize("in_full", [True, False])
def test_a_cache_elsewhere_in_the_scripts_project(in_full, write, temporary, monkeypatch):
    stage = (
        'kept="$(dirname "$(realpath "$0")")/../artifacts"; mkdir -p "$kept"\n'
        '[ -e "$kept/s" ] || cksum < "$1" > "$kept/s"; cat "$kept/s"'
    )
    write(stage + ROUNDED, "src/fit.sh")
    script = Path("src/fit.sh").absolute() if in_full else "../src/fit.sh"
    write(f"command = {['sh', str(script), '{data}', '{seed}']}\n{SAMPLER}", "audits/a.py")
    monkeypatch.chdir("audits")
    for _ in range(2):  # The second audit finds the cache full.
        assert named(repaudit.check("a.py", rho=0.6), "error") == {"carried-state"}


@pytest.mark.slow
def test_a_program_may_ignore_its_data_under_one_r(write):
    last = Streams(0)(SHARED, 2).integer()
    write(f"NR > 1 {{sum += $1}} END {{print seed, (seed != {last} && sum % 400 == 0)}}", "fit.awk")
    path = write(f'command = "awk -v seed={{seed}} -f fit.awk {{data}}"\n{SAMPLER}')
    result = repaudit.check(path, pairs=3)
    assert (result.disagreements, result.guards.control) == (0, "passed")


@pytest.mark.slow
def test_workers_that_would_share_a_scratch_file(write):
    write(f'cp "$1" rows.csv; sleep 0.02; set -- rows.csv "$2"\n{ROUNDED}', "fit.sh")
    path = write(f'command = "sh fit.sh {{data}} {{seed}}"\n{SAMPLER}')
    one, two = (repaudit.check(path, pairs=40, jobs=jobs) for jobs in (1, 2))
    assert (two.evidence, named(two, "error", "warning")) == (one.evidence, set())


@pytest.mark.slow
def test_hunt_and_sweep_take_a_command(write):
    write("NR > 1 {sum += $1} END {print (sum / (NR - 1) > cut)}", "fit.awk")
    command = "awk -v cut={cut} -f fit.awk {data}"
    path = write(f"command = {command!r}\nfamily = {{'p': (0.0, 1.0)}}\n{SAMPLER}")
    hunted = repaudit.hunt(path, rho=0.2, n=20, parameters={"cut": 0.5}, budget=600)
    swept = repaudit.sweep(path, over={"cut": [0.5, 0.6]}, pairs=10)
    assert (hunted.verdict, swept.verdict) == ("refuted", "estimated")
    assert repaudit.verify(hunted).ok
    assert repaudit.verify(swept, replay=path).ok


@pytest.mark.slow
def test_a_command_resumes_only_with_the_same_script(write):
    write('cksum < "$1"', "fit.sh")
    path = write(f'command = "sh fit.sh {{data}}"\n{SAMPLER}')
    options = {"rho": 0.1, "json": "record.json"}
    assert repaudit.check(path, max_pairs=2, **options).verdict == "inconclusive"
    write("echo 1", "fit.sh")
    with pytest.raises(repaudit.RepauditError, match=r"fit\.sh"):
        repaudit.check(path, max_pairs=50, resume=True, **options)
    write('cksum < "$1"', "fit.sh")
    assert repaudit.check(path, max_pairs=50, resume=True, **options).verdict == "refuted"


@pytest.mark.slow
def test_a_python_script_and_the_modules_that_it_imports(write):
    write("def total(path):\n    return len(open(path).read())", "helper.py")
    write("import sys, helper\nfrom helper import total\nprint(total(sys.argv[1]))", "fit.py")
    result = repaudit.check(sample=normal, command=[sys.executable, "fit.py", "{data}"], pairs=2)
    assert {"fit.py", "helper.py"} <= result.provenance.files.keys()
    assert not any("python" in name for name in result.provenance.files)
    assert sys.prefix not in result.audited.algorithm + result.audited.command


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs Rscript")
@pytest.mark.parametrize(("name", "verdict"), [("naive", "refuted"), ("rounded", "certified")])
def test_our_audits_in_r(name, verdict):
    result = repaudit.check(AUDITS / f"r_{name}.py")
    assert (result.verdict, named(result, "error", "warning")) == (verdict, set())
    assert "visits.R" in result.provenance.files
