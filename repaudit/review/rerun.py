"""Whether a rerun has the files that the record names, and what to blame if it differs."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from repaudit.engine.process import processor
from repaudit.engine.source import split_entry
from repaudit.errors import RepauditError
from repaudit.record.file_hashes import hash_file
from repaudit.record.kinds import PaperRecord, ScopedRecord
from repaudit.record.parts import Provenance, has_changed
from repaudit.record.result import release_of
from repaudit.studies.study import Rerun

Status = Literal["consistent", "replayed", "failed", "different-environment"]


class Discrepancy(Exception):
    """A rerun is not of the recorded code, or did not give the recorded result."""

    def __init__(self, problems: list[str], status: Status = "failed") -> None:
        super().__init__(problems, status)
        self.problems, self.status = problems, status


def require_same_files(rerun: Rerun, recorded: Provenance, main: str | None) -> None:
    """Compare hashes before any code runs. `main` is the record's name for the referee's file."""
    path = Path(split_entry(rerun.file)[0])
    if not path.is_file():
        raise RepauditError(f"There is no file {path}. Name the Python file that was audited.")
    if main is None:
        if "command" not in rerun.options:
            rerun.notes.append(
                "The record was made from Python callables, so it holds no hash of an audit file."
            )
        return
    # Skip names outside the file's folder, or a record could make the referee open any file.
    inside = [name for name in recorded.files if ".." not in name]
    places = {name: path.resolve().parent / name for name in inside} | {main: path}
    found = {name: hash_file(place) for name, place in places.items() if os.path.isfile(place)}
    _require_hashes(recorded, found)


def require_same_files_used(
    rerun: Rerun, recorded: Provenance, used: Provenance, main: str | None
) -> None:
    """Compare again with what the rerun really loaded, which may lie in other folders."""
    if main is None:
        return
    given = Path(split_entry(rerun.file)[0])
    found = {main if name == given.resolve().name else name: h for name, h in used.files.items()}
    _require_hashes(recorded, found)
    if unknown := sorted(found.keys() - recorded.files.keys()):
        rerun.notes.append(f"The record holds no hash of {', '.join(unknown)}, which was used.")
    folder = given.resolve().parent
    unseen = [name for name in recorded.files.keys() - found if not os.path.isfile(folder / name)]
    if unseen:
        rerun.notes.append(f"Not found here, and not needed: {', '.join(sorted(unseen))}.")


def require_same_code(rerun: Rerun, record: ScopedRecord, again: ScopedRecord) -> None:
    """`require_same_files_used`, for an audit file and the record of its rerun."""
    if "command" in record.audited.used:
        _require_hashes(record.provenance, again.provenance.files)
    require_same_files_used(rerun, record.provenance, again.provenance, record.audited.file)


def _require_hashes(recorded: Provenance, found: Mapping[str, str | None]) -> None:
    changed = [
        name for name, was in recorded.files.items() if has_changed(was, found.get(name, was))
    ]
    if changed:
        raise Discrepancy(
            [f"{name} has changed since the audit: its hash is another." for name in changed]
        )


def changes_of_environment(recorded: Provenance, here: Provenance) -> list[str]:
    """The versions that differ, other than those of Python's patch releases."""
    pairs = {name: (old, here.packages.get(name, old)) for name, old in recorded.packages.items()}
    pairs["Python"] = recorded.python.rpartition(".")[0], here.python.rpartition(".")[0]
    pairs["the platform"] = (
        recorded.platform,
        processor.as_detailed_as(recorded.platform, here.platform),
    )
    return [f"{name} is {new}, not {old}" for name, (old, new) in pairs.items() if old != new]


def mismatch(
    problems: list[str],
    record: ScopedRecord | PaperRecord,
    here: Provenance,
    *,
    slight: bool = False,
) -> Discrepancy:
    """The error for a replay that differs. It blames the record only if nothing else has changed.

    `slight` means that every outcome was the same, and only the outputs' digits differ.
    """
    recorded, causes = record.provenance, []
    if any(here.canary.get(name, draw) != draw for name, draw in recorded.canary.items()):
        causes.append(
            "Random streams differ on this machine: the record's canary draws come out otherwise."
        )
    if record._is_older or recorded.repaudit != here.repaudit:
        causes.append(
            f"This is repaudit {here.repaudit}, which may seed, compare or check runs otherwise. "
            f"Install {release_of(record.edition, recorded.repaudit)}, which wrote the record."
        )
    if changes := changes_of_environment(recorded, here):
        causes.append(f"Here {'; '.join(changes)}. Try again with the recorded ones.")
    elif slight and recorded.platform != here.platform:
        causes.append("The record names no BLAS kernels, and those here may round otherwise.")
    return Discrepancy([*causes, *problems], "different-environment" if causes else "failed")
