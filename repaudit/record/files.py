"""Opening a record's JSON file."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from repaudit.errors import RepauditError
from repaudit.record.kinds import struct_tagged
from repaudit.record.result import BLANKS, FORMAT, Result
from repaudit.record.strict_json import (
    checksum,
    read_json,
    require_known_format,
    whole_floats_as_ints,
)
from repaudit.table import STUDIES, tag_of

_EDITED = "Its checksum does not match: it was edited after it was written."
_NO_CHECKSUM = "It has no checksum, so repaudit did not write it as it stands."


def load(path: str | os.PathLike[str]) -> Result:
    """Open a record. This checks its form; `repaudit.verify` checks what it says.

    >>> import repaudit
    >>> _ = repaudit.check(lambda x: x, lambda n, rng: rng.random(n), pairs=5, json="record.json")
    >>> load("record.json").pairs
    5
    """
    return read(path)[0]


def read(path: str | os.PathLike[str]) -> tuple[Result, bool]:
    """A record, and whether it still matches its checksum."""
    fields = read_json(Path(path), "record")
    version = fields.get("format") if isinstance(fields, dict) else None
    require_known_format(path, "record", version, FORMAT)
    if version is None or not {"kind", "verdict"} <= fields.keys():
        raise RepauditError(f"{path} is JSON, but not a repaudit record. `--json FILE` writes one.")
    try:
        if version != FORMAT:
            raise msgspec.ValidationError(f"there is no format {version!r:.40}")
        result = _decoded(fields)
        intact = fields.get("checksum") == checksum(fields)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        what, at, where = str(error).rpartition(" - at ")
        raise RepauditError(f"{path} is a damaged record: {what:.80}{at}{where:.120}.") from None
    # The name may not be valid text.
    result.__dict__["_file_name"] = Path(path).name.encode(errors="replace").decode()
    problems = list(_foreign_fields(result, fields))
    if not intact:
        problems.append(_EDITED if "checksum" in fields else _NO_CHECKSUM)
    result.__dict__["_file_problems"] = problems
    return result, intact


def _decoded(fields: dict[str, Any]) -> Result:
    if (tag := tag_of(fields)) not in STUDIES:
        raise msgspec.ValidationError(f"there is no kind {tag!r:.40}")
    struct = struct_tagged(tag)
    try:
        return msgspec.json.decode(json.dumps(fields, allow_nan=False), type=struct)
    except msgspec.ValidationError:
        # Some tools write every number with a point. The checksum allows for that too.
        return msgspec.json.decode(json.dumps(whole_floats_as_ints(fields)), type=struct)


def _foreign_fields(record: Result, fields: dict[str, Any]) -> Iterator[str]:
    """Decoding skips a field of another kind, but a person who reads the file would believe it."""
    for name, blank in BLANKS.items():
        if name not in record.__struct_fields__ and fields.get(name, blank) != blank:
            yield f"`{name}` has no place in a record of `{record.kind}`."
    for index, audit in enumerate(record.audits):
        yield from _foreign_fields(audit, fields["audits"][index])


def file_problems(result: Result) -> list[str]:
    """What was wrong with the file that a result was loaded from, and not with the result."""
    return list(result.__dict__.get("_file_problems", ()))


def name_of(result: Result) -> str:
    """The name of the file that a result was loaded from, for commands that a report shows."""
    return str(result.__dict__.get("_file_name", "record.json"))
