"""What the pytest plugin asks of a file before it makes tests of it."""

import os
from contextlib import closing
from typing import NamedTuple

from repaudit.engine.source import LoadedSource
from repaudit.engine.subject.kinds import KINDS
from repaudit.engine.workers.calls import Workers
from repaudit.errors import RepauditError
from repaudit.paper.catalogue import listed_in
from repaudit.paper.statement import Statement
from repaudit.paper.suite import source_for


class Contents(NamedTuple):
    ids: list[str]
    is_audit: bool
    problem: str | None = None
    """What is wrong with its list of statements."""


def contents_of(path: os.PathLike[str]) -> Contents:
    try:
        with closing(Workers(source_for(path, None), jobs=1)) as workers:
            return workers.load(_contents)
    except RepauditError:
        return Contents([], is_audit=True)  # Its audit fails with the reason.


def _contents(source: LoadedSource) -> Contents:
    """What the loaded file defines. An audit file may use `statements` for something else."""
    found = source.namespace.get("statements")
    is_audit = not KINDS.keys().isdisjoint(source.names)
    lists_some = isinstance(found, list | tuple) and any(isinstance(s, Statement) for s in found)
    if not lists_some and (is_audit or found is None):
        return Contents([], is_audit=True)
    try:
        statements = listed_in(source.namespace, source.where)
    except RepauditError as error:
        return Contents([], is_audit, str(error))
    return Contents([each.id for each in statements], is_audit)
