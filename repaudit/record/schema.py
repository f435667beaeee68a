"""The JSON Schema of a record. `python -m repaudit.record.schema` prints it."""

import json
from typing import Any

import msgspec

from repaudit.record.kinds import struct_tagged
from repaudit.record.result import FORMAT
from repaudit.table import STUDIES


def schema() -> dict[str, Any]:
    kinds, definitions = msgspec.json.schema_components(map(struct_tagged, STUDIES))
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"repaudit record, format {FORMAT}",
        "anyOf": [
            {**struct, "properties": {"kind": {"const": tag.partition(":")[0]}}}
            for tag, struct in zip(STUDIES, kinds, strict=True)
        ],
        "$defs": json.loads(json.dumps(definitions)),
        # Only the whole file has a checksum, and not an audit inside it.
        "properties": {
            "format": {"const": FORMAT},
            "checksum": {"type": "string", "pattern": "^[0-9a-f]{64}$"},
        },
        "required": ["format", "kind", "verdict", "checksum"],
    }


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
