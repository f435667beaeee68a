"""Records as JSON files."""

import hashlib
import itertools
import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from repaudit.errors import RepauditError
from repaudit.record.atomic import write_atomically
from repaudit.record.result import FORMAT, Result

MAX_BYTES = 64 * 2**20
_TRACEBACK = "Traceback (most recent call last):"


class _Origin(NamedTuple):
    name: str
    has_checksum: bool
    intact: bool


def to_json(result: Result) -> str:
    """The record, with a checksum that shows a later edit."""
    fields = msgspec.json.decode(msgspec.json.encode(result))
    _withhold_data(fields)
    fields["checksum"] = checksum(fields)
    return json.dumps(fields, indent=2) + "\n"


def _withhold_data(fields: dict[str, Any]) -> None:
    """Exceptions and the keys of outputs may quote a table. Only the terminal may show those."""
    audits = [fields, *fields["audits"]]
    if any(audit["table"] for audit in audits):
        for finding in (each for audit in audits for each in audit["findings"]):
            summary, _, trace = finding["message"].partition("\n")
            if finding["name"] == "run-error" and trace:
                finding["message"] = f"{summary}\n{_without_message(trace)}"
        for part in (*audits, *(audit["progress"] for audit in audits)):
            if part and part["witness"]:
                part["witness"]["path"] = re.sub(r"(?s)\[.*", "[...]", part["witness"]["path"])


def _without_message(trace: str) -> str:
    """The frames and the type of the last exception in a traceback."""
    lines = trace.rpartition(f"{_TRACEBACK}\n")[2].split("\n")
    # The frames of an exception group begin with a bar, and so do its messages.
    frames = list(itertools.takewhile(lambda line: re.match(r"  +[^ |+]", line), lines))
    named = re.match(r"[\w.]+", "".join(lines[len(frames) :][:1]))
    raised = named[0] if named else "Exception"
    return "\n".join([_TRACEBACK, *frames, f"{raised}: (left out, since it may quote the table)"])


def save(result: Result, path: str | os.PathLike[str]) -> None:
    write_atomically(path, to_json(result).encode())


def checksum(fields: dict[str, Any]) -> str:
    """A hash of what a record says, whatever its layout, key order or spelling of 1.0."""
    content = _whole_floats_as_ints({key: fields[key] for key in fields.keys() - {"checksum"}})
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def _whole_floats_as_ints(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole_floats_as_ints(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_floats_as_ints(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def load(path: str | os.PathLike[str]) -> Result:
    """Open a record. This checks its form; `repaudit.verify` checks what it says."""
    return read(path)[0]


def read(path: str | os.PathLike[str]) -> tuple[Result, bool]:
    """A record, and whether it still matches its checksum."""
    fields = _read_json(Path(path))
    version = fields.get("format") if isinstance(fields, dict) else None
    if type(version) is int and version > FORMAT:
        raise RepauditError(
            f"{path} has record format {version}, and this repaudit reads up to {FORMAT}. "
            "Upgrade repaudit to open it."
        )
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
    name = Path(path).name.encode(errors="replace").decode()  # It may not be valid text.
    result.__dict__["_origin"] = _Origin(name, "checksum" in fields, intact)
    return result, intact


def _decoded(fields: dict[str, Any]) -> Result:
    try:
        return msgspec.json.decode(json.dumps(fields, allow_nan=False), type=Result)
    except msgspec.ValidationError:
        # Some tools write every number with a point. The checksum allows for that too.
        return msgspec.json.decode(json.dumps(_whole_floats_as_ints(fields)), type=Result)


def checksum_problem(result: Result) -> str | None:
    """What was wrong with the checksum of the file that a result was loaded from."""
    origin: _Origin | None = result.__dict__.get("_origin")
    if origin is None or origin.intact:
        return None
    if not origin.has_checksum:
        return "It has no checksum, so repaudit did not write it as it stands."
    return "Its checksum does not match: it was edited after it was written."


def name_of(result: Result) -> str:
    """The name of the file that a result was loaded from, for commands that a report shows."""
    origin: _Origin | None = result.__dict__.get("_origin")
    return "record.json" if origin is None else origin.name


def _read_json(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise RepauditError(f"Cannot read {path}: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise RepauditError(f"{path} is larger than {MAX_BYTES >> 20} MB, the limit for a record.")
    try:
        # Given bytes, json sees through a byte-order mark and UTF-16.
        return json.loads(raw, object_pairs_hook=_without_repeated_keys)
    except (ValueError, RecursionError) as error:
        if not raw.strip():
            raise RepauditError(f"{path} is empty, not a repaudit record.") from None
        if b'"format"' in raw:
            raise RepauditError(f"{path} is truncated or damaged: {error}.") from None
        raise RepauditError(f"{path} is not a repaudit record: it is not JSON.") from None


def _without_repeated_keys(items: list[tuple[str, Any]]) -> dict[str, Any]:
    # A reader would see the first of two verdicts, and a parser the last.
    fields = dict(items)
    if len(fields) < len(items):
        raise ValueError("a key appears twice")
    return fields
