"""The JSON of a record or a grid: its checksum, and a message for each way it can be wrong."""

import hashlib
import json
from pathlib import Path
from typing import Any, NoReturn

from repaudit.errors import RepauditError

MAX_BYTES = 64 * 2**20  # A choice: far above any record, and little memory to parse.


def read_json(path: Path, kind: str) -> Any:
    """`kind` names what the file should hold."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise RepauditError(f"Cannot read the {kind} {path}: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise RepauditError(f"{path} is larger than {MAX_BYTES >> 20} MB, the limit for a {kind}.")
    try:
        # Given bytes, json sees through a byte-order mark and UTF-16.
        return json.loads(raw, object_pairs_hook=_without_repeated_keys, parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        if not raw.strip():
            raise RepauditError(f"{path} is empty, not a repaudit {kind}.") from None
        if b'"format"' in raw:
            raise RepauditError(f"{path} is truncated or damaged: {error}.") from None
        raise RepauditError(f"{path} is not a repaudit {kind}: it is not JSON.") from None


def _without_repeated_keys(items: list[tuple[str, Any]]) -> dict[str, Any]:
    # A reader would see the first of two verdicts, and a parser the last.
    fields = dict(items)
    if len(fields) < len(items):
        raise ValueError("a key appears twice")
    return fields


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")


def require_known_format(name: object, kind: str, version: object, newest: int) -> None:
    if isinstance(version, int) and version > newest:
        raise RepauditError(
            f"{name} has {kind} format {version}, and this repaudit reads up to {newest}. "
            "Upgrade repaudit to open it."
        )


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
