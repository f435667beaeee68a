"""`check --over`."""

import pytest
from msgspec import structs

import repaudit
from repaudit.commands.records import document_of
from repaudit.report.formats import render
from repaudit.testing import assert_not_refuted
from tests.claims.support import coin, dial, dial_loss, rounded, uniform

CLAIM = {"n": 2_000, "rho": 0.2}


@pytest.fixture(scope="module")
def certified():
    return repaudit.check(rounded, coin, over={"p": [0.02, 0.5]}, **CLAIM)


@pytest.mark.slow
def test_each_case_takes_the_pairs_that_it_would_alone(certified):
    alone = [repaudit.check(rounded, coin, parameters={"p": p}, **CLAIM) for p in (0.02, 0.5)]
    assert certified.verdict == "certified"
    assert [point.pairs for point in certified.points] == [each.pairs for each in alone]
    assert certified.estimate == max(each.estimate for each in alone)
    assert list(certified.to_frame()["verdict"]) == ["certified"] * 2
    assert repaudit.verify(certified).ok
    assert "Scope:  rounded(width=0.2) on" in str(certified)
    assert "is told" not in str(certified)
    assert b"listed cases only" in render([document_of(certified)], "html")


@pytest.mark.slow
def test_a_case_at_its_bound_does_not_hold_up_one_that_fails():
    result = repaudit.check(dial, uniform, over={"differ": [0.2, 0.8, 0.0]}, n=3, rho=0.2)
    assert (result.verdict, result.parameters) == ("refuted", {"differ": 0.8})
    assert "worst case is differ = 0.8" in str(result)
    assert len(result.points) == 3
    assert result.points[0].pairs <= 125
    assert repaudit.verify(result).ok


@pytest.mark.slow
def test_each_half_may_fail_in_a_case_of_its_own():
    over = {"differ": [0.0, 0.9], "miss": [0.0, 0.9]}
    claim = {"n": 3, "rho": 0.2, "eps": 0.5, "delta": 0.2, "loss": dial_loss}
    result = repaudit.check(dial, uniform, over=over, **claim)
    assert [point.verdict for point in result.points] == ["certified", *["refuted"] * 3]
    assert "(both fail)" in str(result)
    assert repaudit.verify(result).ok


def test_an_algorithm_that_is_told_its_case_is_said_to_be():
    result = repaudit.check(lambda data, p: p, coin, over={"p": [0.1, 0.9]}, n=10, rho=0.5)
    for said in (str(result), document_of(result).sentence):
        assert "The algorithm is told the p of each case's distribution." in said


def test_a_case_whose_sampler_raises_makes_the_whole_invalid():
    result = repaudit.check(rounded, coin, over={"p": [0.02, "half", 0.5]}, **CLAIM)
    assert (result.verdict, result.estimate) == ("invalid", None)
    assert "It went wrong at p = 'half'" in str(result)
    assert repaudit.verify(result).ok


def test_a_dropped_or_renamed_case_fails_verification(certified):
    def listing(*values):
        return certified._with(cases=structs.replace(certified.cases, over={"p": list(values)}))

    for forged in (listing("0.02", "0.5", "0.9"), listing("0.02", "0.6"), listing("0.02")):
        assert repaudit.verify(forged).status == "failed"


@pytest.mark.slow
def test_more_pairs_go_on_from_an_inconclusive_record(certified, tmp_path):
    options = {"over": {"p": [0.02, 0.5]}, "json": tmp_path / "r.json", **CLAIM}
    first = repaudit.check(rounded, coin, max_pairs=10, **options)
    assert first.verdict == "inconclusive"
    assert repaudit.verify(tmp_path / "r.json").ok
    again = repaudit.check(rounded, coin, max_pairs=1_000, resume=True, **options)
    assert again.points == certified.points
    with pytest.raises(repaudit.RepauditError, match="made with --over"):
        repaudit.check(rounded, coin, json=tmp_path / "r.json", resume=True, **CLAIM)


@pytest.mark.slow
def test_n_and_rho_can_be_listed_and_assertions_take_a_family():
    result = repaudit.check(rounded, coin, over={"n": [50, 4_000], "rho": [0.15, 0.9]})
    assert [point.verdict for point in result.points] == ["refuted", *["certified"] * 3]
    assert repaudit.verify(result).ok
    assert (
        assert_not_refuted(rounded, coin, over={"p": [0.1, 0.5]}, **CLAIM).verdict == "not-refuted"
    )


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ({"q": [1]}, "Cannot set `q`"),
        ({"p": []}, "no values of p"),
        ({"p": range(15), "width": range(15)}, "225 cases, and the most is 200"),
        ({"n": [10]}, "also given one value"),
    ],
)
def test_bad_families(over, message):
    with pytest.raises(repaudit.RepauditError, match=message):
        repaudit.check(rounded, coin, over=over, **CLAIM)
