"""The table of studies: for the tag of each kind of record, the module that defines its `STUDY`.

A module is named and not imported, as a plugin is. So one command loads no other, and a record can
find its study though the study depends on the record.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

STUDIES = {
    "check": "repaudit.commands.check.cli",
    "check:cases": "repaudit.commands.check.family",
    "check:coins": "repaudit.commands.check.coins.run",
    "hunt": "repaudit.commands.hunt.cli",
    "sweep": "repaudit.commands.sweep.cli",
    "compare": "repaudit.commands.compare.cli",
    "churn": "repaudit.commands.churn.cli",
    "calibrate": "repaudit.commands.calibrate.cli",
    "paper": "repaudit.commands.paper.cli",
}
"""A tag with no colon is also a command, and its module defines `command` too."""


def tag_of(fields: Mapping[str, Any]) -> str:
    """A record's `kind`, and its section where one command writes several kinds of record."""
    kind = str(fields["kind"])
    tags = (f"{kind}:{name}" for name, value in fields.items() if value is not None)
    return next((tag for tag in tags if tag in STUDIES), kind)


def study_tagged(tag: str) -> Any:
    return import_module(STUDIES[tag]).STUDY


def reports() -> Any:
    """The module that shows a record of any kind."""
    return import_module("repaudit.commands.records")
