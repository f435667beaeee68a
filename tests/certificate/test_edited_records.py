"""However a record was edited by hand, `verify` and `report` answer in words."""

from pathlib import Path

import pytest

import repaudit
from repaudit.commands.records import document_of
from repaudit.report.formats import render
from tests.certificate.records import saved
from tests.releases.support import RELEASES, read, records_in


def fields_in(value, path=()):
    """The path of each field that holds something. A list's first entry stands for the rest."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value[:1])):
            if value[key] is not None:
                yield (*path, key)
                yield from fields_in(value[key], (*path, key))


@pytest.mark.slow
@pytest.mark.parametrize("path", records_in(RELEASES[0]), ids=lambda path: path.stem)
def test_a_record_with_any_field_null_fails_or_is_refused_or_renders(path, folder):
    fields, failures = read(path), 0
    for field in fields_in(fields):
        try:
            found = repaudit.verify(saved(fields, {field: None}))
        except repaudit.RepauditError:
            continue
        failures += not found.ok
        assert str(found).startswith(fields["verdict"].upper() if found.ok else "FAILED"), field
        if found.ok:
            assert render([document_of(found.record)], "md"), field
    assert failures


def test_a_decision_without_its_plain_rho_fails(folder, cli):
    def scores(data):
        return dict(zip("ab", data.mean(axis=0), strict=True))

    def sample(n, rng):
        return rng.normal(size=(n, 2))

    options = {"n": 20, "rho": 0.3, "pilot": 20, "max_pairs": 5, "replay": False, "jobs": 1}
    repaudit.calibrate(scores, sample, decide="best", json="made.json", **options)
    assert cli("verify", "made.json")[0] == 0
    code, printed = cli("verify", saved(read("made.json"), {"calibration.plain_rho": None}))
    assert code == 1 and printed.startswith("FAILED") and "`calibration.plain_rho`" in printed


@pytest.mark.parametrize(("reseal", "answer"), [(True, (2, "Error:")), (False, (1, "FAILED"))])
def test_fields_that_do_not_fit_together_get_a_plain_answer(folder, cli, reseal, answer):
    fields = read(RELEASES[0] / "unfinished-pilot.json")
    edited = saved(fields, {"drawn_mean": 1, "drawn_most": None}, reseal=reseal)
    code, printed = cli("verify", edited)
    assert (code, printed.split()[0]) == answer
    code, printed = cli("report", edited, "-o", "page.html")
    assert code == 2 and printed.startswith("Error:")


@pytest.mark.parametrize(
    ("name", "section"),
    [
        *(("certified", "evidence"), ("hunt", "search"), ("sweep", "sweep"), ("paper", "suite")),
        *(("calibrate", "calibration"), ("compare", "comparison"), ("family", "provenance")),
    ],
)
def test_a_record_without_a_section_of_its_kind_is_damaged(folder, cli, name, section):
    fields = read(Path(__file__).parents[1] / "releases" / "7a5f1d5" / f"{name}.json")
    code, printed = cli("verify", saved(fields, {section: None}))
    assert code == 2 and "damaged record" in printed and section in printed
