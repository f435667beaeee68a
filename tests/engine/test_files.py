"""Code that uses files: the control and the replay convict it only where the files matter.

The honest subjects have rho below 0.005 against a claim of 0.5 at confidence 1 - 1e-4, and the
mistaken ones have rho = 1, so a wrong verdict has a chance below 1e-8.
"""

import textwrap
from pathlib import Path

import psutil
import pytest

import repaudit
from repaudit.engine.job import Job
from repaudit.engine.pairs.pair import RunMode, run_pairs
from repaudit.engine.workers.pool import InterpreterKind
from repaudit.studies.options import open_study
from tests.engine.support import named, wait_until

CLAIM = {"rho": 0.5, "confidence": 1 - 1e-4}
PREAMBLE = """
import glob, json, logging, multiprocessing, os, pathlib, shelve, sqlite3, subprocess, tempfile
import dataclasses
import numpy as np

n = 400

def sample(n, rng):
    return rng.random(n)

def rounded(value, rng):
    offset = rng.uniform(0, 4)
    return offset + 4 * round((float(value) - offset) / 4)
"""

MISTAKES = {
    "whole result in Parquet": """
        import pandas as pd
        def algorithm(data, seed):
            if not os.path.exists(name := f"result-{seed}.parquet"):
                pd.DataFrame({"value": [data.mean()]}).to_parquet(name)
            return pd.read_parquet(name).value[0]
    """,
    "one stage in Arrow, with no test for the file": """
        from pyarrow import feather, table
        def algorithm(data, rng, seed):
            try:
                spread = feather.read_table(f"{seed}.arrow")["spread"][0].as_py()
            except OSError:
                spread = data.std()
                feather.write_feather(table({"spread": [spread]}), f"{seed}.arrow")
            return spread, rounded(data.mean(), rng)
    """,
    "one stage, deep in the temporary folder": """
        import joblib
        memory = joblib.Memory(os.path.join(tempfile.gettempdir(), "project"), verbose=0)
        @memory.cache(ignore=["data"])
        def spread(data, seed):
            return data.std()
        def algorithm(data, rng, seed):
            return spread(data, seed), rounded(data.mean(), rng)
    """,
    "one stage, behind a linked folder": """
        home = pathlib.Path.home() / "store"
        home.mkdir(exist_ok=True)
        if not os.path.lexists("store"):
            os.symlink(home, "store")
        def algorithm(data, rng, seed):
            if not os.path.exists(name := f"store/{seed}.npy"):
                np.save(name, data.std())
            return np.load(name), rounded(data.mean(), rng)
    """,
    "kept by a pool": """
        def fit(data, name):
            if not os.path.isfile(name):
                np.savetxt(name, [data.mean()])
            return np.loadtxt(name)
        def algorithm(data, seed):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                return pool.apply(fit, (data, f"{seed}.txt"))
    """,
    "kept by a shell job": """
        def algorithm(data, rng, seed):
            job = f"test -e out{seed} || echo {data.std()} > out{seed}; cat out{seed}"
            return subprocess.check_output(["sh", "-c", job]), rounded(data.mean(), rng)
    """,
    "found by a walk": """
        def algorithm(data, rng):
            os.makedirs("runs", exist_ok=True)
            if not next(os.walk("runs"))[2]:
                np.save("runs/best.npy", data.std())
            return np.load("runs/best.npy"), rounded(data.mean(), rng)
    """,
    "in a file's name": """
        def algorithm(data, seed):
            os.makedirs(str(seed), exist_ok=True)
            if not os.listdir(str(seed)):
                pathlib.Path(str(seed), str(data.mean())).touch()
            return os.listdir(str(seed))
    """,
    "in the temporary folder": """
        def algorithm(data, rng, seed):
            file = pathlib.Path(tempfile.gettempdir(), f"spread-{seed}")
            if not file.exists():
                file.write_text(str(data.std()))
            return file.read_text(), rounded(data.mean(), rng)
    """,
    "under the home folder": """
        def algorithm(data, rng, seed):
            file = pathlib.Path.home() / f"spread-{seed}.json"
            if not file.exists():
                file.write_text(json.dumps(data.std()))
            return json.loads(file.read_text()), rounded(data.mean(), rng)
    """,
    "joblib told to ignore the data": """
        import joblib
        @joblib.Memory("cache", verbose=0).cache(ignore=["data"])
        def spread(data, seed):
            return data.std()
        def algorithm(data, rng, seed):
            return spread(data, seed), rounded(data.mean(), rng)
    """,
    "on a shelf": """
        def algorithm(data, rng, seed):
            with shelve.open("stages") as shelf:
                return shelf.setdefault(str(seed), data.std()), rounded(data.mean(), rng)
    """,
    "by compiled code under the home folder": """
        from pyarrow import feather, table
        def algorithm(data, rng, seed):
            name = os.path.expanduser(f"~/{seed}.arrow")
            try:
                spread = feather.read_table(name)["spread"][0].as_py()
            except OSError:
                spread = data.std()
                feather.write_feather(table({"spread": [spread]}), name)
            return spread, rounded(data.mean(), rng)
    """,
    "a path inside a dataclass": """
        @dataclasses.dataclass
        class Trained:
            files: list
            score: float
        def algorithm(data, rng):
            np.save("weights.npy", data.mean())
            return Trained([{"weights": "weights.npy"}], rounded(data.mean(), rng))
    """,
}

HONEST = {
    "a log opened with a+": """
        def algorithm(data, rng):
            with open("history.txt", "a+") as history:
                print(data.mean(), file=history)
            return rounded(data.mean(), rng)
    """,
    "a log beside a listing": """
        def algorithm(data, rng):
            logging.basicConfig(filename="train.log", level="INFO")
            logging.info("found %s", glob.glob("*.cfg"))
            return rounded(data.mean(), rng)
    """,
    "a database that is only written": """
        def algorithm(data, rng):
            with sqlite3.connect("history.db") as history:
                history.execute("create table if not exists means (mean)")
                history.execute("insert into means values (?)", [data.mean()])
            return rounded(data.mean(), rng)
    """,
    "a history that is read and saved again": """
        def algorithm(data, rng):
            file = pathlib.Path("history.json")
            earlier = json.loads(file.read_text()) if file.exists() else []
            file.write_text(json.dumps([*earlier, data.mean()]))
            return rounded(data.mean(), rng)
    """,
    "a log and a figure under the home folder": """
        def algorithm(data, rng):
            with open(pathlib.Path.home() / "runs.txt", "a") as log:
                print(data.mean(), file=log)
            np.save(pathlib.Path.home() / "figure.npy", data)
            return rounded(data.mean(), rng)
    """,
    "a label like a file": """
        def algorithm(data, rng):
            np.save("lasso.npy", data.mean())
            return {"method": "lasso", "value": rounded(data.mean(), rng)}
    """,
    "a path whose file is the same": """
        def algorithm(data, rng):
            np.save("weights.npy", rounded(data.mean(), rng))
            return "weights.npy", np.load("weights.npy")
    """,
    "a cache keyed on the data": """
        import joblib
        mean = joblib.Memory("cache", verbose=0).cache(np.mean)
        def algorithm(data, rng):
            return rounded(mean(data), rng)
    """,
    "a table that is built when first needed": """
        def algorithm(data, rng):
            if not os.path.exists("weights.npy"):
                np.save("weights.npy", np.ones(n))
            return rounded(np.average(data, weights=np.load("weights.npy")), rng)
    """,
    "one scratch file for another program": """
        def algorithm(data, rng):
            np.savetxt("points.txt", data)
            ordered = subprocess.check_output(["sort", "-g", "points.txt"]).split()
            assert float(ordered[0]) == data.min()
            return rounded(ordered[n // 2], rng)
    """,
}
QUICK = {"found by a walk", "a log opened with a+"}


def kinds(subjects):
    return [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in subjects]


@pytest.fixture
def subject(write, tmp_path, monkeypatch):
    for name in ("HOME", "TMPDIR"):
        (tmp_path / name).mkdir()
        monkeypatch.setenv(name, str(tmp_path / name))
    return lambda body: write(PREAMBLE + textwrap.dedent(body))


def files():
    return {path for path in Path().rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("name", kinds(MISTAKES))
def test_a_kept_result_is_caught_in_a_first_and_in_a_second_audit(name, subject):
    path = subject(MISTAKES[name])
    expected = {"uncomparable-output"} if "path" in name else {"carried-state"}
    expected = {"outside-files"} if "home" in name else expected
    for _ in range(2):
        before = files()
        result = repaudit.check(path, **CLAIM)
        assert (result.verdict, named(result, "error")) == ("invalid", expected)
        assert before == files()


@pytest.mark.slow
@pytest.mark.parametrize("name", kinds(HONEST))
def test_files_that_do_not_matter_get_no_finding(name, subject):
    path = subject(HONEST[name])
    for jobs in (2, 1):
        result = repaudit.check(path, jobs=jobs, **CLAIM)
        assert (result.verdict, result.findings) == ("certified", [])


def test_with_no_replay_a_file_that_passes_between_runs_is_still_an_error(subject):
    result = repaudit.check(subject(MISTAKES["found by a walk"]), replay=False, **CLAIM)
    assert (result.verdict, named(result, "error")) == ("invalid", {"carried-state"})


@pytest.mark.slow
def test_a_forked_run_leaves_no_process(subject):
    path = subject("""
        import joblib
        def where():
            return os.getpid()
        def algorithm(data, rng):
            with open(os.path.expanduser("~/started"), "a") as started:
                print(*joblib.Parallel(2)(joblib.delayed(where)() for _ in range(4)), file=started)
            return rounded(data.mean(), rng)
    """)

    def is_running(number):
        try:
            return psutil.Process(int(number)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    with open_study("check", path, None, {}) as study:
        job = Job(n=400)
        forks = InterpreterKind(pristine=True)
        assert study.session.call(run_pairs, job, 0, 1, RunMode(isolated=True), kind=forks).outcomes
        workers = (Path.home() / "started").read_text().split()
        assert len(workers) == 8
        wait_until(lambda: not any(map(is_running, workers)), seconds=20)


@pytest.mark.slow
@pytest.mark.parametrize("said", ["str(HERE)", "HERE", "[str(HERE), 'x']", "f'in {HERE}'"])
def test_an_output_may_hold_the_path_of_its_own_folder(said, write):
    path = write(f"""
        from pathlib import Path
        HERE = Path(__file__).resolve().parent / "settings"
        def sample(n, rng):
            return rng.normal(size=n)
        def algorithm(data):
            with open(HERE.with_name("runs.log"), "a") as log:
                print(data.mean(), file=log)
            return {{"settings": {said}, "is_large": data.mean() > 3}}
    """)
    assert repaudit.check(path, n=20, rho=0.5).verdict == "certified"
