"""A record as JSON, with its checksum."""

from __future__ import annotations

import hashlib
import json
import os
from typing import TYPE_CHECKING, Any

import msgspec

from repaudit.record.atomic import write_atomically
from repaudit.record.publishing import published
from repaudit.record.replacing import require_own_record, subject_of

if TYPE_CHECKING:
    from repaudit.record.result import Result

_POSITIONS = 1_000
"""Without a table, a whole number below this is taken for an index, and a larger one for an ID."""


def to_json(result: Result) -> str:
    """The record as it may be published, with a checksum that shows a later edit."""
    fields = msgspec.json.decode(msgspec.json.encode(_for_publishing(result)))
    fields["checksum"] = checksum(fields)
    return json.dumps(fields, indent=2) + "\n"


def _for_publishing(result: Result) -> Result:
    known = [each._unsaved for each in (result, *result.audits)]
    if "_file_name" in result.__dict__ or any(each.shows_rows for each in known):
        return result  # One that was read from a file stays as it was.
    public = {name for each in known for name in each.public_names}
    return published(result, public, result.table.columns if result.table else _POSITIONS)


def save(result: Result, path: str | os.PathLike[str], *, force: bool) -> None:
    require_own_record(path, subject_of(result), force=force)
    write_atomically(path, to_json(result).encode())


def checksum(fields: dict[str, Any]) -> str:
    """A hash of what a record says, whatever its layout, key order or spelling of 1.0."""
    content = whole_floats_as_ints({key: fields[key] for key in fields.keys() - {"checksum"}})
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def whole_floats_as_ints(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: whole_floats_as_ints(item) for key, item in value.items()}
    if isinstance(value, list):
        return [whole_floats_as_ints(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
