"""Statements of a user's own. A true one is accused with probability at most 1e-6 in each test."""

import json
import math
import shlex
import signal
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import repaudit
from repaudit import RepauditError
from repaudit.paper import STATEMENTS, Statement, assert_case_holds, assert_holds, cases, run
from repaudit.paper.catalogue import listed_in, require_case, select, unasked
from repaudit.paper.search import FALSE_ALARM, CaseSearch
from repaudit.record.result import to_json
from tests.certificate.records import saved
from tests.engine.support import wait_until

AUDITS = Path(__file__).parents[2] / "audits"
HEAD = """
import os, time
import numpy as np
from hypothesis import strategies as st
from repaudit.paper import Statement

def lemma(id, check, text="a <b> & 50% of $x_1^2$"):
    return Statement(id=id, bound=text, strategy={"x": st.floats(0, 9)}, check=check, cases=30)

true = lemma("true", lambda lab, x: lab.always(x, 10))
false = lemma("Lemma 2/b", lambda lab, x: lab.always(x, 2.5))
"""


def lemma(check, strategy=None, **more):
    strategy = {"k": st.integers(1, 50)} if strategy is None else strategy
    fields = {"id": "mine", "bound": "text", "cases": 20, "trials": 300} | more
    return Statement(strategy=strategy, check=check, **fields)


def outcome(*arguments, **more):
    return CaseSearch(statement=lemma(*arguments, **more)).run()


def coin(p):
    return lambda rng: rng.random() < p


@pytest.mark.parametrize(
    "check",
    [
        lambda lab, k, bound: lab.always(0.3, bound),
        lambda lab, k, bound: lab.always(lambda rng: 0.3 * rng.integers(2), bound),
        lambda lab, k, bound: lab.probability(coin(0.3), bound),
        lambda lab, k, bound: lab.mean(lambda rng: 0.6 * rng.random(), bound, within=(0, 1)),
        lambda lab, k, bound: lab.mean(lambda rng: 0.6 * rng.random(), bound, within=(0, 1e9)),
        lambda lab, k, bound: lab.mean(lambda rng: rng.choice([-0.4, 1]), bound, within=(-1, 1)),
        lambda lab, k, bound: lab.mean(lambda rng: 3 * coin(0.1)(rng), bound, within=(0, 3)),
        lambda lab, k, bound: lab.tail(lambda rng: 0.6 * rng.random(), bound, 0.5),
    ],
    ids=["number", "always", "probability", "mean", "wide", "signed", "rare and large", "tail"],
)
def test_each_shape_holds_at_its_bound_and_fails_below_it(check):
    def at(bound):
        return outcome(check, {"k": [1], "bound": [bound]}, trials=600)

    held = at(0.3)
    assert held.status == "holds"
    assert held.tightness == pytest.approx(1, abs=6 * held.tightest[0].standard_error + 1e-9)
    assert at(0.15).status == "violated"


@pytest.mark.parametrize(
    ("check", "status"),
    [
        (lambda lab, k: lab.always(-0.1 - 0.2 + 1e-16, -0.3), "holds"),
        (lambda lab, k: lab.always(0.1 + 0.2 - 0.3, 0), "holds"),
        (lambda lab, k: lab.always(Fraction(1, 3), np.float32(0.5)), "holds"),
        (lambda lab, k: lab.always(math.inf, 1), "violated"),
        (lambda lab, k: lab.always(1e-15, 1e-20), "untested"),  # The allowance drowns the bound.
        (lambda lab, k: lab.always(1e-15, 1e-20, allowance=0), "violated"),
        (lambda lab, k: lab.always(1e-21, 1e-20, allowance=0), "holds"),
        (lambda lab, k: lab.always(1e-3, 1e-20), "violated"),
        (lambda lab, k: lab.probability(coin(0), 0), "holds"),
        (lambda lab, k: lab.probability(coin(0), -0.1), "violated"),
        (lambda lab, k: lab.mean(lambda rng: 1, 0.5, within=(1, 2)), "violated"),
        (lambda lab, k: lab.mean(lambda rng: 1, 1, within=(1, 2)), "holds"),
        # A bound counts whether or not its reading is returned.
        (lambda lab, k: [lab.always(2, 1), lab.always(0, 1)][1], "violated"),
        (lambda lab, k: lab.always(0, 1) and None, "holds"),
    ],
)
def test_the_edges_of_a_bound(check, status):
    assert outcome(check, {"k": [1]}).status == status


@pytest.mark.parametrize(
    ("check", "strategy"),
    [
        (lambda lab, k: lab.probability(coin(1), 1 + k), None),
        (lambda lab, k: lab.probability(coin(1), 0.9999), {"k": [1]}),  # too few trials to tell
        (lambda lab, k: lab.always(k, math.inf), None),
        (lambda lab, k: lab.mean(lambda rng: 1, k, within=(0, 1)), None),
        (lambda lab, k: lab.tail(lambda rng: 1, 0, k), None),
        (lambda lab, k: assume(k > 50), None),
        (lambda lab, k: lab.always(2, 1), {"k": st.integers(1, 50).filter(lambda k: k % 1)}),
        (lambda lab, k: lab.always(2, 1), {"k": st.nothing()}),
    ],
)
def test_a_statement_that_could_not_have_failed_is_untested(check, strategy):
    result = outcome(check, strategy)
    assert (result.status, result.tightness, result.vacuous) == ("untested", None, result.cases)


def test_cases_that_say_nothing_are_counted_and_the_rest_decide():
    def check(lab, k):
        assume(k != 3)
        return lab.always(1, math.inf if k == 2 else 4)

    result = outcome(check, {"k": [1, 2, 3]}, anchors=[{"k": 3}])
    assert (result.status, result.cases, result.vacuous, result.tightness) == ("holds", 3, 2, 0.25)


@pytest.mark.parametrize(
    ("check", "words"),
    [
        (lambda lab, k: lab.always(math.nan, 1), "the value is NaN"),
        (lambda lab, k: lab.always(0, math.nan), "the bound is NaN"),
        (lambda lab, k: lab.always(2**2000, 1), "too large for floating point"),
        (lambda lab, k: lab.always(0, Fraction(2**2000, 3)), "too large for floating point"),
        (lambda lab, k: lab.always(k < 0, 1), "must be a number, not False"),
        (lambda lab, k: lab.always(np.zeros(2), 1), "must be one number"),
        (lambda lab, k: lab.probability(coin(0), math.nan), "the bound is NaN"),
        (lambda lab, k: lab.probability(lambda rng: math.nan, 0.5), "the event is NaN"),
        (lambda lab, k: lab.probability(lambda rng: 0.2, 0.5), "True or False"),
        (lambda lab, k: lab.probability(0.2, 0.5), "a function of rng"),
        (lambda lab, k: lab.mean(lambda rng: -2, 0.5, within=(0, 1)), "declared range [0, 1]"),
        (lambda lab, k: lab.mean(lambda rng: 2, 5, within=(0, 1)), "declared range [0, 1]"),
        (lambda lab, k: lab.mean(lambda rng: math.nan, 0.5, within=(0, 1)), "NaN"),
        (lambda lab, k: lab.mean(lambda rng: 0, 0.5, within=(0, math.inf)), "must be finite"),
        (lambda lab, k: lab.tail(lambda rng: math.nan, 1, 0.5), "NaN"),
        (lambda lab, k: k > 0, "must return what lab.always"),
        (lambda lab, k: None, "must return what lab.always"),
    ],
)
def test_a_bad_value_is_named_with_its_case(check, words):
    result = outcome(check)
    assert (result.status, result.counterexample) == ("bad-value", {"k": 1})
    assert words in result.message


@pytest.mark.parametrize(
    ("strategy", "status", "words"),
    [
        ({"k": st.just(math.nan)}, "bad-value", "`k` has nan"),
        ({"k": [math.sin]}, "bad-value", "build it from them in the check"),
        (st.integers(), "bad-value", "A case is a dict"),
        ({"k": st.integers(3, 1)}, "raised", "The strategy raised"),
        ({"j": [1]}, "raised", "check(lab, j)"),
    ],
)
def test_a_bad_strategy_is_named(strategy, status, words):
    result = outcome(lambda lab, k: lab.always(0, 1), strategy)
    assert result.status == status and words in result.message


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"id": 3.1}, "An id must be"),
        ({"id": "-x"}, "read as a flag"),
        ({"bound": 0.5}, "must be text"),
        ({"trials": 0}, "whole number"),
        ({"anchors": {"k": 1}}, "must be dicts"),
        ({"strategy": {"k": 3}}, "a list of values"),
        ({"strategy": [1]}, "Hypothesis strategies"),
    ],
)
def test_a_bad_field_is_refused(change, words):
    with pytest.raises(RepauditError, match=words):
        lemma(print, **change)


@pytest.mark.parametrize(
    ("namespace", "words"),
    [
        ({}, "defines no `statements`"),
        ({"statements": []}, "is empty"),
        ({"statements": lemma(print)}, "not a list"),
        ({"statements": [print]}, "holds a builtin"),
        ({"statements": [lemma(print), lemma(print, id="Mine")]}, "two statements with the id"),
    ],
)
def test_a_bad_list_is_refused(namespace, words):
    with pytest.raises(RepauditError, match=words):
        listed_in(namespace, "file.py")


def test_an_id_names_its_own_statement_before_its_parts():
    listed = [lemma(print, id=id) for id in ("1.2", "1.2.1")]
    assert select(["1.2"], listed) == listed[:1]


def test_a_run_with_no_id_checks_the_paper_or_the_whole_file():
    in_the_paper = [each.id for each in unasked(list(STATEMENTS.values()))]
    assert (in_the_paper[0], in_the_paper[-1], len(in_the_paper)) == ("alg1", "table1", 25)
    assert unasked(own := [lemma(print, id="choose")]) == own


def test_an_array_serves_as_a_list_of_values():
    result = outcome(lambda lab, x: lab.always(x, 0.6), {"x": np.linspace(0, 1, 5)})
    assert (result.status, result.counterexample) == ("violated", {"x": 0.75})


def test_a_statement_with_no_arguments_can_fail():
    assert outcome(lambda lab: lab.always(1, -1), {}).status == "violated"
    assert outcome(lambda lab: 1 / 0, {}).status == "raised"


def test_a_narrow_violation_gets_more_trials_and_replays():
    def check(lab, k):
        return lab.probability(lambda rng: rng.random() < 0.5 * (k > 2), 0.3)

    statement = lemma(check, {"k": range(5)}, trials=100)
    result = CaseSearch(statement=statement).run()
    assert result.status == "violated" and result.counterexample["k"] > 2
    assert CaseSearch(statement=statement).run_case(result.counterexample).status == "violated"


def test_shrinking_keeps_to_the_violation():
    result = outcome(lambda lab, k: lab.always(k + 0 / (k - 1), 30), {"k": range(50, 0, -1)})
    assert (result.status, result.counterexample) == ("violated", {"k": 50})


def test_a_check_gets_its_values_as_they_were_drawn_and_may_change_them():
    drawn = {"a": (1, [2.5]), "b": {3: {"x"}}, "c": Fraction(1, 3), "d": frozenset({(0,)})}
    stored = require_case([lemma(lambda lab, **case: None)], cases.plain(drawn))
    assert cases.arguments(stored) == drawn

    def check(lab, x):
        assert (x.dtype, x.shape) == (np.int8, (2, 2))
        total, x[:] = x.sum(), 0
        return lab.always(total, 2)

    result = outcome(check, {"x": arrays(np.int8, (2, 2), elements=st.integers(0, 1))}, cases=99)
    assert cases.arguments(result.counterexample)["x"].sum() >= 3


@pytest.mark.parametrize("listed", [1, 1000])
def test_the_errors_of_a_run_sum_to_less_than_promised(listed):
    spent = []

    def check(lab, k):
        spent.extend(lab._spend() for _ in range(50))
        return lab.always(0, 1)

    CaseSearch(statement=lemma(check), listed=listed).run()
    assert 0.5 < listed * sum(spent) / FALSE_ALARM <= 1


def test_the_assertions_take_a_statement():
    mine = lemma(lambda lab, k: lab.always(sum(k), 3), {"k": st.tuples(st.integers(0, 9))})
    assert_case_holds(mine, {"k": (3,)})
    with pytest.raises(AssertionError, match=r"mine violated(?s:.*)reached 4"):
        assert_holds(mine)


@pytest.mark.slow
def test_a_file_is_checked_replayed_verified_and_rendered(write, cli):
    others = """
broken = lemma("broken", lambda lab, x: lab.always(1 / (x < 1), 1))
vacuous = lemma("vacuous", lambda lab, x: lab.probability(lambda rng: True, 1 + x))
statements = [broken, false, vacuous, true]
"""
    file = write(HEAD + others, "my lemmas.py")
    code, text = cli("paper", "--statements", file, "--jobs", 1, "--json", "out.json")
    record = repaudit.load("out.json")
    assert code == 2
    assert [each.status for each in record.statements] == [
        "raised",
        "violated",
        "untested",
        "holds",
    ]
    assert [each.counterexample for each in record.statements[:2]] == [{"x": 1.0}, {"x": 3.0}]
    assert "ZeroDivisionError" in text and "search.py" not in text and "at most 1e-06" in text
    assert sorted(path.name for path in Path().iterdir()) == [file, "out.json"]

    (line,) = (line for line in text.splitlines() if "repaudit paper 'Lemma 2/b'" in line)
    code, again = cli(*shlex.split(line)[1:])
    assert code == 1 and line in again
    assert repaudit.verify("out.json", replay=file, jobs=1).status == "replayed"

    assert cli("report", "out.json", "-o", "out.html")[0] == 0
    assert cli("report", "out.json", "-o", "out.tex")[0] == 0
    page, latex = Path("out.html").read_text(), Path("out.tex").read_text()
    assert "a &lt;b&gt; &amp; 50%" in page and r"\& 50\% of \$x" in latex
    assert "Arora" not in page + latex

    forged = saved(json.loads(to_json(record)), {("statements", 2, "status"): "holds"})
    assert "all its cases were vacuous" in " ".join(repaudit.verify(forged).problems)


@pytest.mark.slow
def test_a_reworded_statement_or_a_changed_file_fails_its_replay(write):
    file = write(HEAD + "statements = [true, false]")
    record = run("true", statements=file, jobs=1)
    assert record and "which lists 2" in str(record)
    forged = saved(json.loads(to_json(record)), {("statements", 0, "bound"): "P = NP"})
    assert "`bound` is" in " ".join(repaudit.verify(forged, replay=file).problems)
    assert repaudit.verify(record, fresh=file).fresh.verdict == "not-refuted"
    write(HEAD + "statements = [true]")
    assert "has changed" in " ".join(repaudit.verify(record, replay=file).problems)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "flags", "code", "words"),
    [
        ("", [], 2, "defines no `statements`"),
        ("statements = [true, true]", [], 2, "two statements"),
        ("statements = [true]", ["false"], 2, "my_algo.py has no statement 'false'"),
        ("statements = [true]", ["--case", '{"y": 1}'], 2, "not a case of true"),
        ("statements = [true]", ["--using", "my_algo.py"], 2, "leave it out"),
        ("statements = [lemma(1, print)]", [], 2, "An id must be"),
        ("statements = [lemma('a', lambda lab, x: lab.always(x, np.inf))]", [], 3, "1 untested"),
        ("statements = [lemma('a', lambda lab, x: time.sleep(99))]", ["--timeout", 2], 2, "x = 0"),
    ],
)
def test_exit_codes(write, cli, text, flags, code, words):
    found, printed = cli("paper", "--statements", write(HEAD + text), *flags)
    assert found == code and words in printed


@pytest.mark.slow
def test_the_record_depends_neither_on_the_workers_nor_on_what_ran_before(write):
    write("CONSTANTS = [" + ", ".join(str(k / 7) for k in range(60)) + "]", "helper.py")
    others = """
def imports(lab, x):
    import helper
    return lab.always(x, 10)

stray = lemma("stray", lambda lab, x: lab.always(lambda rng: np.random.rand(), 1))
statements = [lemma("imports", imports), lemma("x", lambda lab, x: lab.always(x % 1, 1)), stray]
"""
    file = write(HEAD + others)
    whole = run(statements=file, jobs=1)
    assert "helper.py" in whole.provenance.files
    assert run("x", "stray", statements=file, jobs=2).statements == whole.statements[1:]
    with ThreadPoolExecutor(2) as pool:
        assert to_json(run(statements=file, executor=pool)) == to_json(whole)


@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_same_record(write, cli, start, monkeypatch):
    others = """
def logged(lab, x):
    open(os.environ["LOG"], "a").close()
    return lab.always(x, 10)

def waits(lab, x):
    time.sleep(float(os.environ.get("WAIT", 0)))
    return lab.always(x, 10)

statements = [lemma("logged", logged), lemma("waits", waits)]
"""
    flags = "paper", "--statements", write(HEAD + others), "--jobs", 1, "--json"
    monkeypatch.setenv("LOG", str(log := Path("log").resolve()))
    assert cli(*flags, "whole.json")[0] == 0
    process = start(*flags, "out.json", WAIT="99")
    wait_until(lambda: Path("out.json").exists() and repaudit.load("out.json").statements)
    process.send_signal(signal.SIGINT)
    assert "1 not yet checked" in process.communicate()[0] and process.returncode == 130
    assert repaudit.verify("out.json").status == "consistent"

    code, printed = cli(*flags, "out.json", "--resume", "--seed", 1)
    assert code == 2 and "the seed has changed" in printed
    log.unlink()
    assert cli(*flags, "out.json", "--resume")[0] == 0
    assert not log.exists()
    assert Path("out.json").read_text() == Path("whole.json").read_text()
    write(HEAD + others + "# edited")
    assert "the code in my_algo.py has changed" in cli(*flags, "out.json", "--resume")[1]


@pytest.mark.slow
def test_the_classical_bounds_hold_tightly_and_their_twins_do_not():
    true = run(statements=AUDITS / "classical_bounds.py").statements
    assert [each.status for each in true] == ["holds"] * 5
    assert all(0.5 < each.tightness < 1.05 for each in true)
    assert {each.status for each in run(statements=AUDITS / "wrong_constants.py").statements} == {
        "violated"
    }
