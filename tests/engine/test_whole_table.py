"""Code that reads the audited table for itself.

An honest subject gives the same outputs whatever the excerpt, and a mistaken one other outputs
unless a continuous mean recurs, so there is no chance of a false alarm.
"""

import numpy as np
import pandas as pd
import pytest

import repaudit
from tests.engine.support import named

OF_THE_SAMPLE = "data.spend.min() < 9"
LEAKS = {
    "a leftover frame": ("t.csv", "df = pd.read_csv('t.csv')", "df.spend.mean()"),
    "a mean taken at the top": ("t.csv", "m = pd.read_csv(HERE / 't.csv').spend.mean()", "m"),
    "a read in each run": ("t.csv", "", "pd.read_csv('t.csv').spend.mean()"),
    "numpy": ("t.csv", "m = np.loadtxt('t.csv', delimiter=',', skiprows=1, usecols=0).std()", "m"),
    "polars": (
        "t.parquet",
        "import polars; df = polars.read_parquet('t.parquet')",
        "df['spend'].sum()",
    ),
    "a packed file": ("t.csv.gz", "x = pd.read_csv('t.csv.gz').spend.to_numpy()", "x.mean()"),
}
HONEST = {
    "names": "list(df)",
    "categories": "sorted(df.city.unique())",
    "ranges and length": "df.spend.min(), df.spend.max(), len(df)",
}


def error_of(record):
    (error,) = [each for each in record.findings if each.level == "error"]
    return error.message


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    city = rng.choice(["Oslo", "Rome", "Bern"], 6_000, p=[0.5, 0.498, 0.002])
    return pd.DataFrame({"spend": rng.lognormal(size=6_000), "city": city})


@pytest.fixture
def check(frame, tmp_path, monkeypatch):
    def run(file, top_level, returned):
        monkeypatch.chdir(tmp_path)
        (frame.to_parquet if file.endswith("parquet") else frame.to_csv)(file, index=False)
        (tmp_path / "audit.py").write_text(
            "import pathlib, numpy as np, pandas as pd\nHERE = pathlib.Path(__file__).parent\n"
            f"{top_level}\ndef algorithm(data):\n    return {returned}, {OF_THE_SAMPLE}\n"
        )
        before = (tmp_path / file).read_bytes()
        record = repaudit.check("audit.py", data=file, n=50, rho=0.3)
        assert (tmp_path / file).read_bytes() == before
        return record

    return run


@pytest.mark.slow
@pytest.mark.parametrize("name", LEAKS)
def test_a_result_from_the_whole_table_is_invalid(check, name):
    record = check(*LEAKS[name])
    assert record.verdict == "invalid"
    assert "beyond its sample" in error_of(record)


@pytest.mark.slow
@pytest.mark.parametrize("name", HONEST)
def test_the_form_of_the_table_may_be_used(check, name):
    record = check("t.csv", "df = pd.read_csv('t.csv')", HONEST[name])
    assert record.verdict == "certified"
    assert "overlapping-samples" not in named(record)


@pytest.mark.parametrize("form", [pd.Series, np.array])
def test_a_closure_over_the_frame_is_invalid(frame, form):
    spend = form(frame.spend)

    def algorithm(data):
        return spend.mean(), data.spend.min() < 9

    before = frame.copy()
    record = repaudit.check(algorithm, data=frame, n=50, rho=0.3)
    assert record.verdict == "invalid"
    assert "40 of 40 runs" in error_of(record)
    assert frame.equals(before)


@pytest.mark.slow
def test_a_file_mapped_to_memory_is_left_as_it_was(check, frame, tmp_path_factory):
    np.save(mapped := tmp_path_factory.mktemp("elsewhere") / "x.npy", frame.spend)
    check("t.csv", f"x = np.asarray(np.load({str(mapped)!r}, mmap_mode='r+'))", "len(x)")
    assert (np.load(mapped) == frame.spend).all()
