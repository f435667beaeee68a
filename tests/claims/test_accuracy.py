"""Accuracy as a claim, through each command."""

import math
import shutil
import subprocess

import numpy as np
import pytest
from msgspec import structs

import repaudit
from repaudit.cli import run
from repaudit.report.latex import escape
from repaudit.testing import assert_replicable
from tests.claims.support import coin, error, rounded

CLAIM = {"n": 2_000, "rho": 0.2, "eps": 0.15, "delta": 0.05, "loss": error}
FILE = """
n, rho = 2_000, 0.2
def sample(n, rng, p=0.5):
    return rng.random(n) < p
def algorithm(data, rng, width=0.2):
    offset = rng.uniform(0, width)
    return offset + width * round((data.mean() - offset) / width)
def loss(result, p):
    return abs(result - p)
"""


@pytest.fixture(scope="module")
def both():
    return repaudit.check(rounded, coin, **CLAIM)


@pytest.fixture(scope="module")
def too_wide():
    return repaudit.check(rounded, coin, parameters={"width": 2.0}, **CLAIM)


@pytest.mark.slow
def test_a_grid_that_is_too_wide_fails_for_accuracy(both, too_wide):
    assert (both.verdict, both.accuracy.verdict) == ("certified", "certified")
    assert (too_wide.verdict, too_wide.accuracy.verdict) == ("refuted", "refuted")
    assert "rho <= 0.2 and P[loss > 0.15] <= 0.05 (accuracy fails)" in str(too_wide).split("\n")[0]
    assert repaudit.verify(both).ok
    assert repaudit.verify(too_wide).ok


@pytest.mark.slow
def test_it_takes_the_pairs_of_the_slower_half(both):
    of_rho = repaudit.check(rounded, coin, **CLAIM | {"eps": None, "delta": None})
    of_accuracy = repaudit.check(rounded, coin, **CLAIM | {"rho": None})
    assert both.pairs == max(of_rho.pairs, of_accuracy.pairs)
    assert "makes no accuracy claim" in str(of_rho)
    assert "makes no replicability claim" in str(of_accuracy)


@pytest.mark.slow
@pytest.mark.parametrize(
    "loss", [lambda result: math.nan, lambda result: np.ma.masked_invalid([math.nan]).mean()]
)
def test_a_nan_loss_is_a_miss_and_fails_an_assertion(loss):
    with pytest.raises(AssertionError, match="accuracy fails"):
        assert_replicable(rounded, coin, **CLAIM | {"loss": loss})


def test_edited_accuracy_fails_verification(both, too_wide):
    stricter = both._with(accuracy=structs.replace(both.accuracy, delta=0.001))
    blank = structs.replace(too_wide.evidence, misses=bytes(too_wide.pairs))
    for forged in (stricter, too_wide._with(evidence=blank)):
        assert repaudit.verify(forged).status == "failed"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"loss": None}, "this audit has none"),
        ({"delta": 1.0}, "delta"),
        ({"eps": None}, "Give --eps too"),
        ({"eps": math.nan}, "eps must be"),
    ],
)
def test_bad_claims(changes, message):
    with pytest.raises(repaudit.RepauditError, match=message):
        repaudit.check(rounded, coin, **CLAIM | changes)


@pytest.mark.parametrize(
    ("line", "eps"),
    [
        ('accuracy = {"eps": 0.15, "delta": 0.05}', 0.15),
        ("eps, delta, accuracy = 1e-9, 1e-3, 0.93", None),
    ],
)
@pytest.mark.slow
def test_only_the_dict_in_a_file_is_a_claim(tmp_path, line, eps):
    (tmp_path / "mine.py").write_text(FILE + line)
    result = repaudit.check(tmp_path / "mine.py")
    assert (result.verdict, result.accuracy and result.accuracy.eps) == ("certified", eps)


@pytest.mark.slow
def test_hunt_finds_inaccuracy_where_rho_holds():
    def capped(data, rng):
        return min(0.75, rounded(data, rng))

    result = repaudit.hunt(capped, coin, family={"p": (0.0, 1.0)}, budget=4_000, **CLAIM)
    assert (result.verdict, result.accuracy.verdict) == ("refuted", "refuted")
    assert result.parameters["p"] > 0.9
    assert repaudit.verify(result).ok


@pytest.mark.slow
def test_sweep_finds_the_n_at_which_both_halves_hold():
    # A miss needs the mean to be 0.01 off, so accuracy takes more samples than rho = 0.4 does.
    claim = {"rho": 0.4, "eps": 0.11, "delta": 0.02, "loss": error, "pairs": 400}
    result = repaudit.sweep(rounded, coin, over={"n": [20, 100, 10_000]}, **claim)
    assert result.sweep.law.n_replicable < result.n_needed == 10_000
    assert repaudit.verify(result).ok


@pytest.mark.slow
def test_a_sweep_has_a_curve_for_each_value_and_the_authors_bound():
    result = repaudit.sweep(
        rounded,
        coin,
        over={"n": [100, 1_600], "width": [0.2, 0.4]},
        bound=lambda n, width: 1 / (width * math.sqrt(n)),
        pairs=400,
    )
    assert result.sweep.bounds == pytest.approx([0.5, 0.125, 0.25, 0.0625])
    assert [(p.parameters["width"], p.n) for p in result.points][1] == (0.2, 1_600)
    assert [curve.exponent < 0 for curve in result.sweep.curves] == [True, True]
    assert repaudit.verify(result).ok


@pytest.fixture
def records(both, too_wide, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    both.save("a.json")
    too_wide.save("b.json")
    return ["a.json", "b.json"]


def test_verify_checks_every_record_and_exits_with_the_worst(records, tmp_path, capsys):
    assert run(["verify", *records]) == 0
    (tmp_path / "b.json").write_text(
        (tmp_path / "b.json").read_text().replace("refuted", "certified")
    )
    assert run(["verify", "missing.json", "b.json", "a.json"]) == 1
    assert "1 of 3 records pass" in capsys.readouterr().out


def test_labels_name_the_rows_of_a_table_that_fits_the_page(records, tmp_path):
    assert run(["report", *records, "-o", "t.tex", "--label", "one"]) == 2
    assert run(["report", *records, "-o", "t.tex", "--label", "50% & $x$", "--label", "wide"]) == 0
    assert r"50\% \& \$x\$" in (tmp_path / "t.tex").read_text()
    if shutil.which("pdflatex") is None:
        pytest.skip("LaTeX is not installed")
    command = ["pdflatex", "-interaction=nonstopmode", "t.tex"]
    assert (
        "Overfull" not in subprocess.run(command, check=True, capture_output=True, text=True).stdout
    )


def test_latex_does_not_break_a_line_inside_a_number():
    escaped = escape("sample(p=0.01), n = 1,000,000,000, exact")
    assert "0.01" in escaped
    assert "1,000,000,000" in escaped
