"""Tables of near copies, and tables of few subjects.

An honest subject has rho below 0.01 and a claim of 0.2 or more: a false alarm is below 1e-6.
"""

import numpy as np
import pandas as pd
import pytest

import repaudit
from repaudit.tables.copies import measured_once_a_subject, near_twins
from tests.engine.support import check_here, named


def augmented(subjects, copies, width, noise):
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.normal(size=(subjects, width)), copies, axis=0)
    return pd.DataFrame(rng.normal(rows, noise))


def twins_in(values):
    return near_twins([column for _, column in pd.DataFrame(values).items()])


@pytest.mark.parametrize(
    ("subjects", "copies", "width", "noise"),
    [(40, 200, 3, 1e-3), (2_000, 2, 2, 1e-4), (300, 10, 12, 0.05), (10_000, 5, 5, 1e-3)],
)
def test_near_copies_are_counted(subjects, copies, width, noise):
    assert twins_in(augmented(subjects, copies, width, noise)) == copies - 1


INDEPENDENT = {
    "a cloud": lambda rng: rng.normal(size=(5_000, 3)),
    "a line": lambda rng: np.outer(rng.normal(size=5_000), [1, 2]),
    "heavy tails": lambda rng: rng.standard_cauchy((5_000, 2)) ** 3,
    "a few tight clusters": lambda rng: augmented(8, 500, 3, 1e-3),
    "answers with jitter": lambda rng: rng.normal(rng.integers(7, size=(5_000, 2)), 1e-3),
    "rounded values": lambda rng: rng.normal(size=(5_000, 2)).round(1),
    "gaps": lambda rng: np.where(rng.random((5_000, 3)) < 0.02, np.nan, rng.random((5_000, 3))),
}


@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_rows_have_no_near_copies(name):
    assert twins_in(INDEPENDENT[name](np.random.default_rng(0))) == 0


def is_small(rows):
    return abs(rows["a"].mean()) < 3


@pytest.mark.slow
def test_blocks_of_near_copies_certify_only_by_group():
    table = augmented(400, 5, 3, 1e-3).set_axis(list("abc"), axis=1)
    result = repaudit.check(is_small, data=table, n=10, rho=0.5)
    assert (result.verdict, named(result, "error")) == ("invalid", {"duplicate-rows"})
    by_subject = table.assign(subject=table.index // 5)
    result = repaudit.check(is_small, data=by_subject, group="subject", n=10, rho=0.5)
    assert result.verdict == "certified"


def joined(subjects):
    rng = np.random.default_rng(0)
    each = pd.DataFrame(rng.normal(size=(subjects, 2)), columns=["a", "b"])
    rows = (each - each.mean() + 0.1).sample(40_000, replace=True, random_state=0)
    return rows.assign(amount=rng.random(40_000))


def is_positive(rows):
    return rows["a"].mean() > 0, rows["b"].mean() > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("subjects", "algorithm", "errors"),
    [(30, is_positive, {"duplicate-rows"}), (30, is_small, set()), (10_000, is_positive, set())],
)
def test_a_join_is_an_error_only_if_the_claim_rests_on_its_subjects(subjects, algorithm, errors):
    result = repaudit.check(algorithm, data=joined(subjects), n=1_000, rho=0.4)
    assert named(result, "error") == errors
    assert result.verdict == ("invalid" if errors else "certified")


@pytest.mark.slow
@pytest.mark.parametrize(("period", "verdict"), [(1_000, "invalid"), (40_000, "certified")])
def test_only_row_numbers_vouch_for_copies(period, verdict):
    table = joined(40).assign(unused=np.arange(40_000) % period)
    result = repaudit.check(
        lambda rows: rows["a"].mean() > 0, data=table, features=["a", "b"], n=1_000, rho=0.3
    )
    assert result.verdict == verdict and "duplicate-rows" in named(result, "error", "warning")


def test_a_column_and_its_logarithm_are_no_subjects():
    dose = np.random.default_rng(0).choice(np.linspace(0.5, 9, 40), 1_000)
    assert measured_once_a_subject(pd.DataFrame({"dose": dose, "log": np.log(dose)})) is None
    assert set(measured_once_a_subject(joined(30))) == {"a", "b"}


@pytest.mark.parametrize("resample", ["halves", "bootstrap", "blocks"])
def test_near_copies_give_no_figure_in_any_mode(resample):
    table = augmented(100, 5, 3, 1e-3).set_axis(list("abc"), axis=1)
    result = check_here(is_small, data=table, n=10, resample=resample)
    assert (result.verdict, result.checks["samples"]) == ("invalid", "failed")
    assert named(result, "error") == {"duplicate-rows"}


def test_an_estimate_from_a_join_says_whose_it_is():
    result = check_here(is_small, data=joined(30), n=10, pairs=5)
    (finding,) = (each for each in result.findings if each.name == "duplicate-rows")
    assert finding.level == "warning" and "not for new ones" in finding.message
