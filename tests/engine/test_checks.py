"""A check that was not made has not passed.

The subject has rho below 0.03 and the claim is 0.5, so a false alarm has a chance below 1e-6.
"""

import time

import numpy as np
import pytest

import repaudit
from repaudit.commands.records import document_of
from repaudit.engine.guards import checklist
from repaudit.engine.guards.table import CHECKS, Check
from repaudit.record.checks import CHECK_NAMES
from tests.engine.support import ROUNDED_MEAN, bernoulli, check_here, named, rounded_mean


def raising(audit):
    raise KeyError("ours")


def raising_in_a_worker(audit):
    def work(subject):
        raise KeyError("ours")

    work.__module__ = checklist.__name__
    return audit.session.call(work, audit.job)


def hanging(audit):
    return audit.session.call(lambda subject: time.sleep(600), audit.job)


def with_step(monkeypatch, name, step):
    """It comes after the check's own steps, which pass."""
    before, after = CHECKS[name]
    monkeypatch.setitem(CHECKS, name, Check(before, (*after, step)))


@pytest.fixture(scope="module")
def certificate():
    return repaudit.check(rounded_mean, bernoulli, rho=0.5)


def test_the_table_has_every_check_of_the_record():
    assert tuple(CHECKS) == CHECK_NAMES


@pytest.mark.parametrize("name", CHECKS)
def test_a_check_that_raises_is_not_made_and_blames_nobody(name, monkeypatch):
    with_step(monkeypatch, name, raising)
    result = check_here(rounded_mean, bernoulli, rho=0.5)
    assert (result.verdict, named(result, "error")) == ("invalid", {"guard-failed"})
    assert result.checks[name] == "not-made"
    assert f"`{name}`" in result.findings[0].message
    assert "not of the audited code" in result.findings[0].message
    assert repaudit.verify(result).ok


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "step"), [*((name, hanging) for name in CHECKS), ("samples", raising_in_a_worker)]
)
def test_a_check_that_hangs_or_raises_in_a_worker_is_not_made(name, step, write, monkeypatch):
    def impatient(audit):
        with audit.session.workers.waiting_at_most(1 if step is hanging else 600):
            return step(audit)

    with_step(monkeypatch, name, impatient)
    result = repaudit.check(write(ROUNDED_MEAN), rho=0.5, jobs=1)
    assert (result.verdict, named(result, "error")) == ("invalid", {"guard-failed"})
    assert [each for each, its in result.checks.items() if its == "not-made"] == [name]
    assert ("--timeout" if step is hanging else "KeyError") in result.findings[0].message


def test_every_step_has_a_time_limit(monkeypatch):
    limits = []

    def step(audit):
        limits.append(audit.session.workers.patience)
        raise KeyError

    with_step(monkeypatch, "luck", step)
    check_here(rounded_mean, bernoulli, rho=0.5)
    assert 60 <= limits[0] < 3_600


@pytest.mark.slow
def test_a_check_that_the_referee_cannot_make_is_not_held_against_the_author(write, monkeypatch):
    file = write(ROUNDED_MEAN)
    certified = repaudit.check(file, rho=0.5, jobs=1)
    refuted = repaudit.check(file, rho=0.5, jobs=1, parameters={"width": 1e-9})
    with_step(monkeypatch, "samples", raising)
    with pytest.raises(repaudit.RepauditError, match="could not be carried out"):
        repaudit.verify(certified, replay=file)
    assert refuted.verdict == "refuted"
    assert repaudit.verify(refuted, replay=file).status == "replayed"


def test_a_refutation_rests_on_no_check(monkeypatch):
    with_step(monkeypatch, "samples", raising)
    result = check_here(rounded_mean, bernoulli, rho=0.5, parameters={"width": 1e-9})
    assert (result.verdict, named(result, "warning")) == ("refuted", {"guard-failed"})
    assert repaudit.verify(result).ok


def test_a_check_that_is_never_reached_is_not_made():
    result = check_here(rounded_mean, lambda n: np.random.default_rng(0).random(n), rho=0.5)
    assert result.checks == dict.fromkeys(CHECK_NAMES, "not-made") | {"samples": "failed"}


def test_a_certificate_lists_its_checks_in_every_rendering(certificate):
    document = document_of(certificate)
    assert tuple(certificate.checks) == CHECK_NAMES
    assert "Checked for unrepeatable runs, hidden differences, reused samples" in str(certificate)
    assert any(each.startswith("Checked for unrepeatable runs") for each in document.caveats)
    assert "replay=passed" in document.data[0]["checks"]


def test_a_certificate_says_what_went_unchecked():
    result = check_here(rounded_mean, bernoulli, rho=0.5)
    said = " ".join(str(result).split())
    assert "Skipped the checks for unrepeatable runs, hidden differences." in said


@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize("outcome", ["not-made", "failed", None])
def test_verify_holds_a_certificate_to_its_checks(certificate, name, outcome):
    checks = {key: its for key, its in (certificate.checks | {name: outcome}).items() if its}
    assert repaudit.verify(certificate).ok
    assert not repaudit.verify(certificate._with(checks=checks)).ok


def test_only_an_older_record_may_list_no_checks(certificate):
    assert not repaudit.verify(certificate._with(checks=None)).ok
    found = repaudit.verify(certificate._with(checks=None, edition=2))
    assert found.ok and "lacks today's `dealing`" in found.notes[0]


WITHOUT_A_FORK = """
import threading
import numpy as np
threading.Thread(target=threading.Event().wait, daemon=True).start()
n, rho = 200, 0.5
NOISE, kept = np.random.default_rng(0).normal(size=n), {{}}

def {}(n, rng):
    return {}

def algorithm(data, rng):
    return {}
"""
FRESH, FINE = "rng.normal(size=n)", "round(np.mean(data) / 1e-3 - rng.random())"
# Each has the mistake that this check alone is there to see.
MISTAKES = {
    "replay": ("sample", FRESH, "kept.setdefault(rng.random(), data.mean())"),
    "control": ("sample", FRESH, "rng.random(), np.log(data).mean()"),
    "samples": ("sample", "rng.permutation(NOISE)[:n]", "rng.random()"),
    "dealing": ("sample", "NOISE[:n] + rng.normal(0, 1e-6, n)", FINE),
    "luck": (
        "environment",
        "np.random.default_rng(0).normal",
        "round(np.mean([data() for _ in range(50)]) / 1e-3 - rng.random())",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CHECKS)
def test_where_no_fork_is_safe_each_check_is_made_another_way(name, write):
    result = repaudit.check(write(WITHOUT_A_FORK.format(*MISTAKES[name])))
    assert (result.verdict, result.checks[name]) == ("invalid", "failed")


@pytest.mark.slow
def test_where_no_fork_is_safe_honest_code_passes_them_all(write):
    result = repaudit.check(
        write(WITHOUT_A_FORK.format("sample", FRESH, FINE.replace("1e-3", "9")))
    )
    assert result.verdict == "certified"
    assert result.checks == dict.fromkeys(CHECKS, "passed") | {"luck": "not-applicable"}
