"""Every statement holds on our code. False alarms: at most 1e-6 over the whole list."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from repaudit.errors import RepauditError
from repaudit.paper import STATEMENTS, assert_holds
from repaudit.paper.catalogue import require_case, select
from repaudit.paper.search import CaseSearch


@pytest.mark.slow
@pytest.mark.parametrize("id", [id for id in STATEMENTS if id not in ("table1", "3.6.2")])
def test_the_statement_holds_and_says_something(id):
    (result,) = assert_holds(id, effort=0.02)
    assert result.cases > len(STATEMENTS[id].anchors)
    assert (result.tightness is None) == (id == "3.2.1")


@pytest.mark.slow
def test_the_learners_fall_as_fast_as_table_1_says():
    (result,) = assert_holds("table1")
    assert [rate.table for rate in result.rates] == [-0.5, -1, -0.25, -0.25]
    for rate in result.rates:
        assert rate.low < rate.exponent < rate.high
        # The noisiest slope has a standard deviation of 0.026, about a mean of -0.48.
        assert abs(rate.exponent - rate.table) < (0.17 if rate.learner == "Lipschitz" else 0.06)
        assert rate.bound >= rate.table - 1e-3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "times"), [("3.6.1", 2), ("3.6.2", 2), ("3.2.2", 20), ("alg1", 2), ("3.12", 10)]
)
def test_the_sharp_bounds_are_reached(id, times):
    """Each true ratio is over 5 standard errors above 0.9."""
    statement = STATEMENTS[id]
    reading = CaseSearch(statement=statement).read(statement.anchors[0], 1e-9, times=times)
    assert not reading.violated
    assert reading.ratio >= 0.9


@pytest.mark.slow
def test_rounding_is_sharp_in_one_dimension_and_shown_beside_the_others():
    (result,) = assert_holds("3.6.2", effort=0.01)
    line, space = result.tightest
    assert result.cases > len(STATEMENTS["3.6.2"].anchors)
    assert (len(line.case["x"]), line.tightness) == (1, result.tightness)
    assert space.among == "d >= 2"
    assert len(space.case["x"]) >= 2


def test_rounding_cases_range_widely():
    generated = []
    statement = replace(STATEMENTS["3.6.1"], anchors=[], trials=1)
    CaseSearch(statement=statement, on_case=lambda case, _: generated.append(case)).run()
    cells = [x / case["a"] for case in generated for x in case["x"]]
    dimensions = {len(case["x"]) for case in generated}
    assert min(dimensions) == 1 < 32 <= max(dimensions)
    assert min(cells) <= -1e5 < 1e5 <= max(cells)
    assert min(case["a"] for case in generated) <= 1e-6 < 1e3 <= max(c["a"] for c in generated)


@settings(max_examples=10, deadline=None, database=None)
@given(st.data())
@pytest.mark.slow
def test_cases_are_plain_values(data):
    for statement in STATEMENTS.values():
        case = data.draw(statement.strategy)
        assert json.loads(json.dumps(case, allow_nan=False)) == case
        assert all(require_case([statement], each) == each for each in [case, *statement.anchors])


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["3.6"], ["3.6.1", "3.6.2"]),
        (["3.2", "3.2.1"], ["3.2.1", "3.2.2"]),
        (["3.1"], ["3.1"]),
        (["a.2", "3.10", "Alg1"], ["alg1", "3.10", "A.2"]),
    ],
)
def test_ids_select(names, ids):
    assert [statement.id for statement in select(names)] == ids


@pytest.mark.parametrize("name", ["3", "3.18", "3.6.3", ""])
def test_an_unknown_id_lists_the_real_ones(name):
    with pytest.raises(RepauditError, match=r"The ids are: alg1, 3\.1,"):
        select([name])
