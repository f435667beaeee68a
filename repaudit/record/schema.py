"""The JSON Schema of a record. `python -m repaudit.record.schema` prints it."""

import json
from typing import Any

import msgspec

from repaudit.record.result import FORMAT, Result


def schema() -> dict[str, Any]:
    generated = json.loads(json.dumps(msgspec.json.schema(Result)))
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"repaudit record, format {FORMAT}",
        **generated,
        # An audit inside a record is a Result too, but only the whole file has a checksum.
        "properties": {
            "format": {"const": FORMAT},
            "checksum": {"type": "string", "pattern": "^[0-9a-f]{64}$"},
        },
        "required": ["format", "kind", "verdict", "checksum"],
    }


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
