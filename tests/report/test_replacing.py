"""A report replaces only a report as we wrote it."""

from pathlib import Path

import pytest

from repaudit.report.formats import ENDINGS
from tests.certificate.records import saved

SLOW = ("html", "svg", "pdf", "png")


def each(endings):
    cases = [pytest.param(e, marks=[pytest.mark.slow] if e in SLOW else []) for e in endings]
    return pytest.mark.parametrize("ending", cases)


@pytest.fixture
def report(cli, record):
    saved(record("certified"), name="cert.json")
    return lambda out, *flags: cli("report", "cert.json", "-o", out, *flags)


@each(ENDINGS)
def test_only_force_replaces_a_users_file_and_a_report_needs_none(report, record, ending):
    out = Path(f"paper.{ending}")
    out.write_text("kind,verdict\nWe used repaudit.\n")
    code, printed = report(out.name)
    assert code == 2 and "--force" in printed and "We used" in out.read_text()
    assert report(out.name, "--force")[0] == 0
    first = out.read_bytes()
    saved(record("refuted"), {"provenance.repaudit": "9.9"}, name="cert.json")
    assert report(out.name)[0] == 0
    assert b"We used" not in first and out.read_bytes() != first


@pytest.mark.parametrize("ending", ["tex", "md", "csv"])
def test_an_edited_or_pasted_report_is_the_users(report, ending):
    out = Path(f"paper.{ending}")
    report(out.name)
    ours = out.read_bytes()
    for theirs in (ours.replace(b"pairs", b"couples", 1), b"Intro\n" + ours, ours + b"Thanks\n"):
        out.write_bytes(theirs)
        assert report(out.name)[0] == 2 and out.read_bytes() == theirs
    out.write_bytes(ours.replace(b"\n", b"\r\n"))
    assert report(out.name)[0] == 0


def test_a_link_is_judged_by_what_it_leads_to(report):
    Path("paper.tex").write_text("My paper")
    Path("link.tex").symlink_to("paper.tex")
    assert report("link.tex")[0] == 2 and Path("paper.tex").read_text() == "My paper"
    Path("paper.tex").write_text("")
    assert report("link.tex")[0] == 0
    assert Path("link.tex").is_symlink() and "tabular" in Path("paper.tex").read_text()
