"""A file that `repaudit_files` names may list statements, and each becomes a test."""

import subprocess
import sys

import pytest

from tests.paper.test_own_statements import HEAD

pytestmark = pytest.mark.slow

AUDIT = """
statements = ["a name that an audit file uses for itself"]
rho = 0.5

def sample(n, rng):
    return rng.normal(size=n)

def algorithm(data, rng):
    return round(data.mean() / 100 + rng.random())

n = 100
"""


def run(write, *flags, **files):
    write("[pytest]\nrepaudit_files = *.py", "pytest.ini")
    for name, text in files.items():
        write(text, f"{name}.py")
    words = [sys.executable, "-m", "pytest", "-rA", "-p", "no:randomly", *flags]
    done = subprocess.run(words, capture_output=True, text=True)
    return done.returncode, done.stdout


def test_each_statement_is_a_test_and_only_one_that_holds_passes(write):
    vacuous = 'lemma("vacuous", lambda lab, x: lab.always(x, np.inf))'
    code, printed = run(write, lemmas=f"{HEAD}statements = [true, false, {vacuous}]", mean=AUDIT)
    assert code == 1 and "2 failed, 2 passed" in printed
    assert "PASSED lemmas.py::true" in printed and "PASSED mean.py::audit" in printed
    assert "repaudit paper 'Lemma 2/b' --statements lemmas.py --seed 0 --case" in printed
    assert "vacuous untested:" in printed


def test_a_bad_list_is_an_error_of_collection(write):
    code, printed = run(write, lemmas=f"{HEAD}statements = [true, true]")
    assert code == 2 and "two statements with the id 'true'" in printed


def test_a_junit_file_quotes_no_exception_of_an_audit_or_a_statement(write, folder):
    looks_up = '{}["a" + "cell"]'
    audit = AUDIT.replace("return round(", f"return {looks_up} + round(")
    lemmas = f'{HEAD}statements = [lemma("1", lambda lab, x: {looks_up})]'
    assert run(write, mean=audit, lemmas=lemmas)[1].count("KeyError: 'acell'") >= 2
    assert "2 failed" in run(write, "--junitxml=out.xml")[1]
    text = (folder / "out.xml").read_text()
    assert "KeyError" in text and "acell" not in text


def test_an_error_that_quotes_a_cell_reaches_the_terminal_and_no_junit_file(write, folder):
    at_load = AUDIT + 'cut = float("a" + "cell")\n'
    test = "from repaudit.testing import assert_replicable\n\ndef test_it():\n"
    test += "    assert_replicable('mean.py', rho=0.5)\n"
    flags = "--junitxml=out.xml", "--deselect=test_mean.py::audit"
    printed = run(write, *flags, mean=at_load, test_mean=test)[1]
    assert "2 failed" in printed and "During handling" not in printed
    assert printed.count("to float: 'acell'") >= 2
    text = (folder / "out.xml").read_text()
    assert text.count("only the terminal has it") >= 2 and "acell" not in text


WRAPPING_TESTS = """
from repaudit.testing import assert_replicable

def caught():
    try:
        assert_replicable("mean.py", rho=0.5)
    except Exception as error:
        return error

def test_chain():
    inner = ValueError()
    inner.__cause__ = caught()
    raise KeyError from inner

def test_group():
    raise ExceptionGroup("several", [caught()])
"""


def test_an_error_that_others_wrap_reaches_no_junit_file(write, folder):
    at_load = AUDIT + 'cut = float("a" + "cell")\n'
    flags = "--junitxml=out.xml", "-k", "chain or group"
    printed = run(write, *flags, mean=at_load, test_mean=WRAPPING_TESTS)[1]
    assert "2 failed" in printed and printed.count("to float: 'acell'") >= 2
    assert "acell" not in (folder / "out.xml").read_text()
