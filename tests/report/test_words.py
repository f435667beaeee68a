"""The shape that every printed result has, and what it says to each kind of user."""

import numpy as np
import pytest

import repaudit
from repaudit.commands.records import document_of
from repaudit.findings import CATALOGUE
from repaudit.record.checks import CHECK_NAMES
from repaudit.report import evidence
from repaudit.report.formats import render
from repaudit.report.tables import tables_of
from repaudit.testing.messages import row_of
from tests.churn.support import normal, threshold
from tests.engine.support import check_here
from tests.releases.support import RELEASES, records_in
from tests.report.test_formats import PINNED

STORED = [path for release in RELEASES for path in records_in(release)]
CODES = [name for name in CATALOGUE if "-" in name]


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_answer_comes_first_then_the_scope_and_the_steps_come_last(path):
    record = repaudit.load(path)
    answer, scope, *rest = str(record).splitlines()
    assert answer.startswith(f"{record.verdict.upper()}  ") and scope.startswith("  Scope:  ")
    assert not [code for code in CODES if code in answer + scope]
    _, heading, steps = "\n".join(rest).partition("  What to do next:\n")
    assert heading or record.verdict in ("certified", "estimated")
    assert all(line.startswith("    ") for line in steps.splitlines())


@pytest.mark.parametrize(
    ("outcomes", "said"),
    [
        ({}, "reused samples, dependent rows, shared luck. Set by the audit"),
        ({"luck": "not-applicable"}, "dependent rows. Not applicable: shared luck."),
        ({"dealing": "declared"}, "luck. Declared by the author, so unchecked: dependent rows."),
        ({"control": "not-applicable"}, "luck. Could not check for hidden differences."),
    ],
)
def test_a_certificate_names_the_mistake_that_each_check_looks_for(outcomes, said):
    certificate = repaudit.load(next(path for path in STORED if path.name == "certified.json"))
    checks = dict.fromkeys(CHECK_NAMES, "passed") | outcomes
    assert said in evidence.checks(certificate._with(checks=checks))


def test_a_ranking_that_differs_is_not_said_to_overlap_in_full():
    def ranking(data):
        return np.array(["forest", "linear", "boosting"])[np.argsort(data[:3])].tolist()

    # All 20 pairs agree with a chance of 6^-20.
    text = str(check_here(ranking, normal, n=10, pairs=20))
    assert "the same items, in another order" in text and "Jaccard" not in text


def test_a_model_that_predicts_numbers_is_told_how_to_get_churn():
    def scores(data):
        return lambda rows: rows * data.mean()

    options = {"n": 50, "pairs": 3, "compare": "predictions"}
    assert "no churn was counted" in str(check_here(scores, normal, **options))
    counted = str(check_here(scores, normal, tolerance=0.01, churn=0.1, **options))
    assert "of predictions change by over 0.01" in counted and "no churn" not in counted


def test_an_engineer_gets_no_theory_and_a_row_with_the_churn():
    result = check_here(threshold, normal, n=50, pairs=5, compare="predictions")
    assert not [word for word in ("rho", "Definition", "distribution") if word in str(result)]
    churn = f"churn {result.spread.approximate.estimate:.1%}"
    assert row_of(result).evidence.startswith(f"{churn}, {result.disagreements} of 5 pairs differ")


def test_a_short_audit_of_a_ranking_names_the_commonest():
    rankings = iter(["abc", "bac", "abc", "cab", "bac", "acb"] * 20)

    def ranking(data):
        return [*next(rankings)]

    assert "The commonest outputs: ['" in str(check_here(ranking, normal, n=10, pairs=3))
    # The two runs of a pair agree, and no other run agrees with them.
    assert not check_here(lambda data, rng: rng.random(), normal, n=10, pairs=3).commonest


def test_a_computed_eps_is_rounded_and_a_typed_one_is_whole():
    for eps, shown in [(0.3**0.5, "0.547723"), (0.12345678, "0.12345678")]:
        result = check_here(np.mean, normal, n=10, pairs=3, loss=lambda mean: mean**2, eps=eps)
        assert f"P[loss > {shown}]" in str(result)


@pytest.mark.parametrize("ending", ["html", "md"])
def test_a_page_gives_the_error_before_the_step_that_refers_to_it(ending):
    document = document_of(check_here(lambda data: 1 / 0, normal, n=10, pairs=3))
    page = render([document], ending).decode()
    assert page.index("error run-error") < page.index("First do as the error says")


@pytest.mark.parametrize(
    ("name", "counts"),
    [("certified", ["Differ"]), ("family", ["Differ", "Pairs"]), ("coins", ["Pairs"])],
)
def test_a_table_has_only_the_counts_that_there_are(name, counts):
    (table,) = tables_of([document_of(repaudit.load(PINNED / f"{name}.json"))])
    assert [each for each in table.headings if each in ("Differ", "Pairs")] == counts
    assert ("Differ" in table.notes) == ("Differ" in counts)
