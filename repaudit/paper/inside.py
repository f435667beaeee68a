"""What a child interpreter does for `repaudit paper`. Only here is a user's file run."""

import json
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from repaudit.engine.source import LoadedSource
from repaudit.engine.streams import STUDY, Streams, canary
from repaudit.engine.subject.inventory import take_inventory
from repaudit.engine.subject.loading import functions_in, load
from repaudit.errors import RepauditError
from repaudit.paper import cases
from repaudit.paper.catalogue import STATEMENTS, listed_in, require_case, select, unasked
from repaudit.paper.search import CaseSearch, heading
from repaudit.paper.statement import Case, Statement
from repaudit.paper.values import SIGNATURES
from repaudit.private_api import isolated_hypothesis
from repaudit.record.kinds import PaperRecord
from repaudit.record.paper import StatementResult, Suite
from repaudit.record.parts import Finding, Provenance
from repaudit.record.result import EDITION
from repaudit.version import __version__

_LIBRARIES = ("hypothesis", "numpy", "scipy", "statsmodels")


class SuitePlan(NamedTuple):
    """What a run will check, and what it depends on."""

    blank: PaperRecord
    """The record before any statement is checked."""
    headings: dict[str, StatementResult]
    """By id, the result of each statement before any case is checked."""
    paths: list[str]
    """The files that loading the code read."""


def describe(source: LoadedSource, suite: Suite, seed: int | str, ids: Sequence[str]) -> SuitePlan:
    listed = _listed(source, suite)
    chosen = select(ids, listed, suite.file or "The paper") if ids else unasked(listed)
    case = None if suite.case is None else require_case(chosen, suite.case)
    findings: list[Finding] = []
    if suite.using is not None:
        chosen, findings = _applicable(chosen, _mechanisms(source), named=bool(ids))
    inventory = take_inventory(source)
    provenance = Provenance(
        repaudit=__version__,
        python=inventory.python,
        platform=inventory.platform,
        packages={**inventory.packages, **{name: metadata.version(name) for name in _LIBRARIES}},
        files=inventory.files,
        canary=canary(),
    )
    headings = {each.id: heading(each) for each in chosen}
    count = None if suite.file is None else len(listed)
    blank = PaperRecord(
        edition=EDITION,
        verdict="inconclusive",
        finished=False,
        seed=seed,
        findings=findings,
        provenance=provenance,
        statements=[],
        suite=structs.replace(suite, case=case, listed=count, pending=list(headings)),
    )
    return SuitePlan(blank, headings, list(inventory.paths.values()))


def examine(
    source: LoadedSource, suite: Suite, seed: int | str, id: str, note: Path | None
) -> tuple[StatementResult, dict[str, str]]:
    """One statement's result, and the hashes of the user's files, which its check may import.

    Each case is written to `note` first, in case it never comes back.
    """
    listed = _listed(source, suite)
    (statement,) = select([id], listed)

    def begin_case(case: Case, earlier: int) -> None:
        if note is not None:
            note.write_text(json.dumps([case, earlier + 1]))
        if suite.file is not None:  # A check that ignores its rng then replays all the same.
            Streams(f"{seed} {id} {cases.key(case)}")(STUDY).seed_globals()

    def fresh_copy() -> Any:
        """The user's mechanism, loaded anew so that state it keeps is not shared by a pair."""
        return suite.using and load(source).namespace.get(statement.mechanism or "")

    with isolated_hypothesis(note.parent if note else None):
        search = CaseSearch(
            statement=statement,
            implementation=fresh_copy(),
            twin=fresh_copy(),
            seed=seed,
            effort=suite.effort,
            on_case=begin_case,
            listed=len(listed),
        )
        result = search.run() if suite.case is None else search.run_case(suite.case)
    return result, take_inventory(source).files if suite.file else {}


def last_case(note: Path) -> tuple[Case | None, int]:
    """For the parent: the case on which a child hung or died, and how many it had begun."""
    try:
        written: Any = json.loads(note.read_text())
    except (OSError, ValueError):
        return None, 0
    return written[0], written[1]


def _listed(source: LoadedSource, suite: Suite) -> Sequence[Statement]:
    if suite.file is None:
        return list(STATEMENTS.values())
    return listed_in(source.namespace, source.where)


def _mechanisms(source: LoadedSource) -> list[str]:
    namespace = source.namespace
    defined = [name for name in SIGNATURES if namespace.get(name) is not None]
    if not defined:
        raise RepauditError(
            f"{source.where} defines none of {', '.join(SIGNATURES.values())}. "
            f"Its functions are: {functions_in(namespace)}."
        )
    for name in defined:
        if not callable(namespace[name]):
            raise RepauditError(f"`{name}` must be a function: {SIGNATURES[name]}.")
    return defined


def _applicable(
    statements: list[Statement], defined: list[str], *, named: bool
) -> tuple[list[Statement], list[Finding]]:
    kept = [each for each in statements if each.mechanism in defined]
    left_out = _ids(each for each in statements if each.mechanism not in defined)
    why = f"The file defines {', '.join(defined)}, which {left_out} cannot check."
    if not kept:
        fitting = _ids(each for each in STATEMENTS.values() if each.mechanism in defined)
        raise RepauditError(f"{why} Name any of {fitting}, or no id at all.")
    return kept, [Finding("does-not-apply", "note", why)] if named and left_out else []


def _ids(statements: Iterable[Statement]) -> str:
    return ", ".join(each.id for each in statements)
