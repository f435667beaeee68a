"""Runs work in a private copy of the project, so that no audit changes a file of the user's.

Honest subjects have rho below 0.005 against a claim of 0.5, and mistaken ones have rho = 1, so a
wrong verdict has a chance below 1e-8.
"""

import hashlib
import os
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import pytest

import repaudit
from repaudit import cli
from repaudit.engine.process import file_watch, private_copy
from repaudit.engine.process.file_changes import Baseline
from repaudit.engine.source import Source
from tests.engine.support import named

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and sh")

HEAD = """
import os, shutil, subprocess
from pathlib import Path
import numpy as np

HERE = Path(__file__).resolve().parent
n, rho = 400, 0.5
family = {"p": (0.4, 0.6)}

def sample(n, rng, p=0.5):
    return rng.random(n) + p

def rounded(data, rng):
    offset = rng.uniform(0, 4)
    return offset + 4 * round((float(data.mean()) - offset) / 4)
"""
ROUNDED_IN_AWK = """
awk -v seed="$2" 'NR > 1 {sum += $1}
    END {shift = seed % 1000 / 500; print shift + 2 * int((sum / (NR - 1) - shift) / 2 + 9.5)}' "$1"
"""


def audit_of(*lines, top=""):
    body = "".join(f"    {line}\n" for line in (*lines, "return rounded(data, rng)"))
    return f"{HEAD}{top}\ndef algorithm(data, rng, seed):\n{body}"


def tree(top):
    """Every name under a folder, with the hash of each file and the target of each link."""

    def content(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest()

    return {path: content(path) for path in Path(top).rglob("*")}


def fill(folder, count, mode=0o644):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        os.close(os.open(f"{folder}/{number}.png", os.O_CREAT, mode))


def huge(name, size=2**30 + 1):
    """A sparse file, which takes no room."""
    with open(name, "wb") as file:
        file.truncate(size)
    return name


HAVOC = """
import os, shutil, subprocess
from pathlib import Path
import pyarrow, pyarrow.parquet, torch

def havoc():
    here = Path(__file__).resolve().parent
    Path("notes.txt").write_text("replaced")
    shutil.rmtree("store/old", ignore_errors=True)
    os.makedirs("store/old")
    torch.save(torch.zeros(1), str(here / "store" / "model.pt"))
    pyarrow.parquet.write_table(pyarrow.table({"a": [1]}), "table.parquet")
    subprocess.run("rm -f draft.tex; echo new > store/new; echo x >> notes.txt", shell=True)
"""
A_TEST = """
from hypothesis import given, settings, strategies as st
from repaudit.testing import assert_not_refuted, assert_replicable
from havoc import havoc
from pathlib import Path

HERE = Path(__file__).parent

def algorithm(data, rng):
    havoc()
    (HERE / "draft.tex").write_text("by the test")
    return rng.random(), data.mean() > 3

def test_plain():
    assert_replicable(algorithm, lambda n, rng: rng.normal(size=n), n=9, rho=0.6)

@settings(max_examples=2, database=None)
@given(st.integers(5, 9))
def test_examples(n):
    assert_not_refuted(algorithm, lambda n, rng: rng.normal(size=n), n=n, rho=0.6)
"""
MODELS = """
from havoc import havoc
import numpy as np

def sample(n, rng):
    return (X := rng.normal(size=(n, 2))), X[:, 0]

def algorithm(data):
    havoc()
    mean = data[1].mean()
    return lambda X: X[:, 0] + mean
"""
MECHANISM = """
from havoc import havoc
from repaudit.algorithms import round_to_grid

havoc()
"""


@pytest.mark.slow
def test_no_command_changes_a_project(write, folder, tmp_path, capsys):
    pytest.importorskip("torch")
    write(HAVOC, "havoc.py")
    top = "from havoc import havoc\nhavoc()\n"
    write("import torch\n" + audit_of("havoc()", top=top), "a.py")
    write(
        f"import torch\n{HEAD}{top}def algorithm(data):\n    havoc()\n    return data[:2] * 1.0",
        "c.py",
    )
    write("import torch" + MODELS, "m.py")
    write("import torch" + MECHANISM, "using.py")
    write(A_TEST, "test_it.py")
    write(f"rm -rf store/*; echo 1 > notes.txt; mv draft.tex gone; {ROUNDED_IN_AWK}", "fit.sh")
    for name in ("../disk/old/precious", "../disk/model.pt", "notes.txt", "draft.tex"):
        write("mine", name)
    write("mine", "table.parquet")
    os.symlink(tmp_path / "disk", "store")
    (tmp_path / "out").mkdir()
    record = str(tmp_path / "out" / "record.json")
    grid = str(tmp_path / "out" / "grid.json")
    before = tree(folder), tree(tmp_path / "disk")
    for words in (
        ["check", "a.py", "--json", record],
        ["verify", record, "--replay", "a.py"],
        ["verify", record, "--fresh", "a.py"],
        ["check", "a.py", "--over", "p=0.4,0.6"],
        ["check", "a.py", "--command", f"sh '{folder}/fit.sh' {{data}} {{seed}}"],
        ["hunt", "a.py", "--budget", "200"],
        ["sweep", "a.py", "--over", "n=100,200", "--pairs", "2"],
        ["calibrate", "c.py", "--pilot", "10", "--max-pairs", "10", "--out", grid],
        ["compare", "m.py", "m.py:algorithm", "-n", "20", "--pairs", "2"],
        ["paper", "--using", "using.py", "--effort", "0.01"],
    ):
        assert cli.run(words) in (0, 3), (words, capsys.readouterr())
        assert (tree(folder), tree(tmp_path / "disk")) == before, words
    quiet = {"PYTHONDONTWRITEBYTECODE": "1", "HYPOTHESIS_STORAGE_DIRECTORY": str(tmp_path / "out")}
    for words in (
        ["-m", "pytest", "-p", "no:cacheprovider", "test_it.py"],
        ["-c", "import repaudit; repaudit.debug('a.py', pair=0)"],
    ):
        done = subprocess.run([sys.executable, *words], capture_output=True, env=os.environ | quiet)
        assert done.returncode == 0, done
        assert (tree(folder), tree(tmp_path / "disk")) == before, words


@pytest.mark.slow
@pytest.mark.parametrize("where", ["absolute", "linked", "crowded"])
def test_what_is_there_is_never_rebuilt(where, write, tmp_path):
    index = Path("index" if where == "crowded" else tmp_path / "index")
    write("{}", index / "index.json")
    write("mine", index / "other.txt")
    write("mine", index / "pretrained.pt")
    if where == "linked":
        (index := Path("link")).symlink_to(tmp_path / "index")
    fill(".", 6_000 * (where == "crowded"))
    path = write(
        audit_of(
            f"index = Path({str(index)!r})",
            "if not (index / 'index.json').exists():",
            "    shutil.rmtree(index.resolve()); index.mkdir(); (index / 'index.json').touch()",
            "if not os.path.exists(index / 'pretrained.pt'):",
            "    subprocess.run(['cp', __file__, index / 'pretrained.pt'])",
            "(index / 'index.json').read_text(), (index / 'pretrained.pt').read_text()",
            "open('runs.log', 'a').write('a run')",
        )
    )
    before = tree(tmp_path)
    result = repaudit.check(path)
    assert (result.verdict, result.findings) == ("certified", [])
    assert tree(tmp_path) == before
    assert {Path(name).name for name in result.provenance.files} >= {"index.json", "pretrained.pt"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("others", "where"), [(2_100, "."), (0, "linked"), (10_001, "."), (10_001, "out")]
)
def test_a_programs_cache_is_never_certified(others, where, write, tmp_path):
    fill(tmp_path / "disk" if where == "linked" else where, others, mode=0o444)
    if where == "linked":
        os.symlink(tmp_path / "disk", "out")
    stage = 'mkdir -p out/cache; f=out/cache/stage1-$2; [ -e $f ] || cksum < "$1" > $f; cat $f'
    write(stage + ROUNDED_IN_AWK, "fit.sh")
    path = write(f'command = "sh fit.sh {{data}} {{seed}}"\n{HEAD}')
    before = tree(tmp_path)
    result = repaudit.check(path)
    assert (result.verdict, named(result, "error")) == ("invalid", {"carried-state"})
    assert "stage1-" in result.findings[0].message
    assert tree(tmp_path) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("top", "line"),
    [
        ("", "os.system('echo x > data/1.png; rm data/2.png; echo x > data/new')"),
        ("", "os.rename('data/1.png', 'a'); os.system('echo x > a; cp a data/1.png')"),
        ("", "import ctypes; ctypes.CDLL(None).creat(b'data/1.png', 0o644)"),
        ("", "import pyarrow.csv as csv, pyarrow as pa; csv.write_csv(pa.table({}), 'data/1.png')"),
        ("import pandas", "import pyarrow as pa; pa.OSFile('data/1.png', 'wb').close()"),
        ("import pandas, importlib as i", "i.import_module('pyarrow').OSFile('data/1.png', 'w')"),
        ("from pyarrow import ipc, schema", "ipc.new_file('data/1.png', schema([])).close()"),
        ("from joblib import *", "Parallel(2)([delayed(os.truncate)('data/1.png', 0)])"),
    ],
)
def test_what_writes_unseen_writes_nothing_through_a_link(top, line, write, tmp_path):
    fill("data", 2_100)
    write("mine", "data/1.png")
    path = write(audit_of(line, top=top))
    before = tree(tmp_path)
    assert (repaudit.check(path, pairs=1, jobs=1).pairs, tree(tmp_path)) == (1, before)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("top", "line", "mode", "is_refused"),
    [
        ("", "os.system('echo 1 > big.bin')", 0o644, True),
        ("", "try: os.system('echo 1 > big.bin')\n    except OSError: pass", 0o644, True),
        ("import pyarrow.csv", "pass", 0o644, True),
        ("command = ['sh', '-c', 'echo 1 | tee big.bin']", None, 0o644, True),
        ("", "os.system('test -s big.bin')", 0o444, False),
        ("import pandas, sklearn.cluster as c", "c.KMeans(1).fit(data[:, None])", 0o644, False),
        ("import pandas", "pandas.array(['a'], 'string[pyarrow]').isin(['b'])", 0o644, False),
    ],
)
def test_what_writes_unseen_is_refused_beside_too_much_to_copy(top, line, mode, is_refused, write):
    os.chmod(huge("big.bin", 5 * 2**30), mode)
    path = write(audit_of(line, top=top) if line else HEAD + top)
    try:
        said = str(repaudit.check(path, pairs=1, jobs=1).findings)
    except repaudit.RepauditError as error:
        said = str(error)
    assert ("big.bin, that is over the limit" in said) == is_refused, said
    assert os.path.getsize("big.bin") == 5 * 2**30


@pytest.mark.slow
def test_a_cache_that_was_full_before_the_audit_is_seen(write):
    stage = ("if not os.path.exists(f := f'{seed}.npy'): np.save(f, data.mean())",)
    path = write(audit_of(*stage, "return np.load(f), rounded(data, rng)"))
    assert repaudit.check(path, pairs=30, replay=False, jobs=1, keep="../kept").pairs == 30
    for file in Path("../kept/worker-1").iterdir():
        file.rename(file.name)
    assert named(repaudit.check(path), "error") == {"carried-state"}


@pytest.mark.slow
@pytest.mark.parametrize("place", [".", "images", "../beside"])
def test_python_writes_nothing_through_a_link(place, write, tmp_path):
    fill(place, 10_001 if place != "../beside" else 9)
    lines = f"open('{place}/7.png', 'w').write('x')", f"np.save('{place}/new.npy', data)"
    path = write(audit_of(*lines, f"Path('{place}/8.png').unlink(missing_ok=True)"))
    before = tree(tmp_path)
    assert (repaudit.check(path, jobs=1).verdict, tree(tmp_path)) == ("certified", before)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("place", "line"),
    [
        ("study", "os.system('echo 1 > ../models/best.pt')"),
        ("notebooks", "os.system('echo 1 > ../mod' + 'els/best.pt')"),
        ("study", "Path('../mod' + 'els/best.pt').resolve().write_text('1')"),
    ],
)
def test_a_folder_beside_the_code_is_safe_with_no_repository(place, line, write, monkeypatch):
    write("mine", "models/best.pt")
    write(audit_of(line), f"{place}/a.py")
    monkeypatch.chdir(place)
    assert repaudit.check("a.py", jobs=1).verdict == "certified"
    assert Path("../models/best.pt").read_text() == "mine"


@pytest.mark.slow
def test_a_program_imports_the_projects_package_from_the_copy(write, folder, monkeypatch):
    write("mine", "best.pt")
    write("open(__file__[: -len('lib/saving.py')] + 'best.pt', 'w'); print(1)", "lib/saving.py")
    monkeypatch.setenv("PYTHONPATH", str(folder / "lib"))
    path = write(f"command = [{sys.executable!r}, '-Sc', 'import saving']\n{HEAD}")
    assert repaudit.check(path, pairs=1, replay=False, jobs=1).runs
    assert Path("best.pt").read_text() == "mine"


@pytest.mark.slow
def test_a_cache_is_no_log_for_its_name(write, tmp_path):
    (logs := tmp_path / "elsewhere" / "logs").mkdir(parents=True)
    stage = f'f={logs}/$2.out; [ -e $f ] || cksum < "$1" > $f; cat $f'
    write(stage + ROUNDED_IN_AWK, "fit.sh")
    result = repaudit.check(write(f'command = "sh fit.sh {{data}} {{seed}}"\n{HEAD}'))
    assert (result.verdict, named(result, "error")) == ("invalid", {"outside-files"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "verdict"),
    [("select * from t", "certified"), ("insert into t values (1)", "invalid")],
)
def test_a_database_outside_the_copy_may_be_read(query, verdict, write, tmp_path):
    connect = f"__import__('sqlite3').connect({str(tmp_path / 'a.db')!r}, isolation_level=None)"
    eval(connect).execute("create table t (x)").connection.close()
    path = write(audit_of(f"{connect}.execute({query!r}).connection.close()"))
    assert repaudit.check(path, jobs=1).verdict == verdict


@pytest.mark.slow
@pytest.mark.parametrize("logs", [False, True])
def test_code_that_loses_nothing_needs_no_copy_of_a_crowded_folder(logs, write, folder):
    fill(".", 10_001)
    lines = ["open('runs.txt', 'a').write('a run')"] * logs
    path = write(audit_of(*lines, f"assert os.getcwd() == {str(folder)!r}"))
    assert repaudit.check(path).verdict == "certified"


@pytest.mark.slow
def test_a_walk_finds_every_file_of_a_folder_that_is_partly_linked(write):
    for part in range(12):
        fill(f"data/{part}", 1_000)
    found = "len(list(Path('.').rglob('*.png'))), sum(len(each[2]) for each in os.walk('data'))"
    path = write(audit_of(top=f"assert ({found}) == (12_000, 12_000)"))
    assert repaudit.check(path, pairs=2, replay=False).pairs == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", ["open('big.bin', 'w')", "try: open('big.bin', 'w')\n    except OSError: pass"]
)
def test_a_write_to_a_file_too_large_to_copy_stops_the_audit(line, write):
    result = repaudit.check(write(audit_of(f"os.stat({huge('big.bin')!r})", line)))
    assert (result.verdict, result.pairs, named(result)) == ("invalid", 0, {"outside-files"})
    assert "big.bin" in result.findings[0].message
    assert os.path.getsize("big.bin") == 2**30 + 1


@pytest.mark.slow
def test_messages_name_the_real_path(write, folder):
    write("def fail(path):\n    print(path)\n    open(path)", "helper.py")
    result = repaudit.check(write(audit_of("import helper", "helper.fail(HERE / 'missing')")))
    assert result._unsaved.printed.strip() == str(folder / "missing")
    with pytest.raises(repaudit.RepauditError) as raised:
        repaudit.check(write(audit_of(top="import helper; helper.fail(HERE / 'missing')")))
    assert f'"{folder}/helper.py"' in str(raised.value) and "/copy/" not in str(raised.value)


@pytest.mark.slow
@pytest.mark.parametrize("sendable", [True, False])
def test_the_functions_of_a_notebook_work_in_a_copy_too(sendable, write, folder):
    model, lock = folder / write("mine", "model.txt"), None if sendable else threading.Lock()

    def algorithm(data, rng):
        Path("model.txt" if lock else model).write_text("a run's")
        return rng.random(), data.mean() > 3

    result = repaudit.check(algorithm, lambda n, rng: rng.normal(size=n), n=9, rho=0.5, keep="kept")
    assert result.verdict == ("certified" if sendable else "inconclusive")
    assert (model.read_text(), Path.cwd()) == ("mine", folder)
    assert Path("kept/worker-1/model.txt").read_text() == "a run's"


@pytest.mark.slow
def test_keep_saves_what_runs_wrote_and_replaces_nothing(write, capsys):
    write("mine", "out/model.txt")
    write("unchanged", "out/input.txt")
    path = write(audit_of("Path('out/model.txt').write_text('new')"))
    words = ["check", path, "--pairs", "9", "--jobs", "1", "--keep"]
    assert cli.run([*words, "out"]) == 2 and "--force" in capsys.readouterr().err
    for folder, *more in (["kept"], ["kept"], ["out", "--force"]):
        assert cli.run([*words, folder, *more]) == 0
    saved = {path.as_posix(): path.read_text() for path in Path().glob("*/worker-*/*/*")}
    copies = ("kept/worker-1", "kept/worker-2", "out/worker-1")
    assert saved == {f"{copy}/out/model.txt": "new" for copy in copies}
    assert Path("out/model.txt").read_text() == "mine"


@pytest.mark.slow
def test_a_program_that_found_the_temporary_folder_full_is_not_blamed(write):
    write("echo 'sort: write failed: No space left on device' >&2; exit 2", "fit.sh")
    with pytest.raises(repaudit.RepauditError, match=r"temporary folder .* set TMPDIR"):
        repaudit.check(write(f'command = "sh fit.sh {{data}}"\n{HEAD}'))


def test_a_repository_is_copied_whole_but_for_its_tools(write, folder, monkeypatch):
    for name in (".git/HEAD", "env/pyvenv.cfg", "models/a.pt", "audits/a.py", "../data/t.csv"):
        write("mine", name)
    os.symlink(".", "audits/loop")
    os.symlink("nowhere", "audits/broken")
    monkeypatch.chdir("audits")
    with private_copy.made(Source()) as copy, private_copy.entered(copy):
        inside = {
            name: Path(name).resolve().is_relative_to(copy.base)
            for name in ("loop/a.py", "../models/a.pt", "../.git", "../env", "../../data/t.csv")
        }
        assert Path("../../data/t.csv").read_text() == "mine"
    assert [name for name in inside if inside[name]] == ["loop/a.py", "../models/a.pt"]
    assert not copy.scratch.exists() and (folder / ".git/HEAD").exists()


def test_restoring_undoes_a_run_and_follows_no_link(write, folder, tmp_path):
    for name in ("out/a.txt", "b.txt", "c.txt", "d.txt", "../real/a.txt"):
        write(name, name)
    with private_copy.made(Source()) as copy, private_copy.entered(copy):
        Path("d.txt").write_text("as loaded")
        baseline, loaded, real = Baseline(copy), tree("."), tree(tmp_path)
        script = f"""
            rm -r out; ln -s '{tmp_path}/real' out; ln -f '{tmp_path}/real/a.txt' b.txt
            rm c.txt; echo more >> d.txt; mkdir -p new/deep; touch new/deep/e
        """
        subprocess.run(textwrap.dedent(script), shell=True, check=True)
        baseline.restore()
        assert (tree("."), tree(tmp_path)) == (loaded, real)


@pytest.mark.parametrize("writer", [0, 1, 3, None])
def test_no_replayed_run_counts_that_found_what_another_left(writer, folder, monkeypatch):
    def run(pair):
        found = Path("left").exists()
        if pair == writer:
            Path("left").touch()
        return found

    with private_copy.made(Source()) as copy, private_copy.entered(copy):
        monkeypatch.setattr(file_watch, "baseline", Baseline(copy))
        assert file_watch.each_restored(run, [0, 1, 2, 3]) == [False] * 4


def test_a_file_is_removed_however_many_runs_before_left_none(write):
    """The cases of a family share their replay's copy, and only the last may keep a cache."""
    for number in range(500):
        write("", f"data/{number}.txt")
    with private_copy.made(Source()) as copy, private_copy.entered(copy):
        baseline = Baseline(copy)
        for _ in range(50):
            baseline.restore()
        Path("left").touch()
        baseline.restore()
        assert not Path("left").exists()
