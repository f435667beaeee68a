"""Every release must open the records of every earlier one. Never edit a stored file."""

import json
from pathlib import Path

import jsonschema
import pytest

import repaudit
from repaudit.record.result import FORMAT
from repaudit.record.schema import schema
from repaudit.table import STUDIES
from tests.certificate.records import AUDITS
from tests.releases.support import RELEASES, records_in

ROOT = Path(__file__).parents[2]
UNRELEASED = records_in(Path(__file__).parent / "unreleased")
"""Of the kinds that no release has pinned yet."""
STORED = [*(path for release in RELEASES for path in records_in(release)), *UNRELEASED]


def validate(fields):
    jsonschema.Draft202012Validator(schema()).validate(fields)


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs" / "record.schema.json").read_text())
    assert published == schema(), "python -m repaudit.record.schema > docs/record.schema.json"
    jsonschema.Draft202012Validator.check_schema(published)


@pytest.mark.slow
def test_the_schema_takes_real_records_and_rejects_others(record):
    for name in AUDITS:
        validate(record(name))
    for change in ({"verdict": "proved"}, {"pairs": "3"}, {"checksum": ""}, {"format": 0}):
        with pytest.raises(jsonschema.ValidationError):
            validate(record("certified") | change)


@pytest.mark.parametrize("kind", STUDIES)
def test_a_record_of_each_kind_and_format_is_stored(kind):
    stored = {(each._tag, each.format) for each in map(repaudit.load, STORED)}
    assert {(kind, version) for version in range(1, FORMAT + 1)} <= stored


def test_the_schema_takes_every_stored_record():
    validator = jsonschema.Draft202012Validator(schema())
    assert [path for path in STORED if not validator.is_valid(json.loads(path.read_text()))] == []


@pytest.mark.parametrize("path", UNRELEASED, ids=lambda path: path.name)
def test_an_unreleased_kind_of_record_still_verifies(path):
    assert repaudit.verify(path).ok and str(repaudit.load(path)).startswith("ESTIMATED")
