"""A record as it is written: without the text that may have come from the user's data.

A result keeps that text for the terminal. Nobody can tell where a sampler got its rows, so each
name that an output or an exception supplies is left out, unless it is known to be public.
"""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from repaudit.record.calibration import Calibration
from repaudit.record.changes import Changes
from repaudit.record.paper import JUDGED, StatementResult
from repaudit.record.parts import (
    NOT_HASHED,
    CommonOutput,
    Finding,
    Provenance,
    Spread,
    Witness,
    is_hidden,
)
from repaudit.record.predictions import Segment
from repaudit.record.progress import Detail, OutputCounts, Progress

T = TypeVar("T")

INCOMPLETE = "incomplete"
"""The key that marks a record's copy of a grid as lacking its levels or candidates."""

_TRACEBACK = "Traceback (most recent call last):\n"
_FRAME = re.compile(
    r'  File "[^\n]*", line \d+, in [^\n]*\n(?:    [^\n]*\n)*(?:  \[Previous[^\n]*\n)?'
)
_NOT_KEPT = "(left out, since it may quote data)"
_QUOTE_A_RUN = ("run-error", "no-output", "crash", "timeout", "guard-failed")
"""The findings whose lines after the first are a traceback, or what a program printed."""
_KEY = re.compile(r"""\[((?:"(?:[^"\\]|\\.)*"|\[[^\]]*\]|[^\]])*)\]""")
_PLACE = re.compile(rf"\b(?:output|result)(?:\.\w+|\(\)|{_KEY.pattern})+")
_ITEM = re.compile(r"""'[^']*'|"[^"]*"|[^][{}, ]+""")
_QUOTING_PHRASES = {
    "guard-failed": r"(broke \(\w+: ).*(?=\)\.)",  # As an older record words it.
    "unroundable-output": r"(candidate |are called |have changed: ).+?(?= is |\. Each)",
}


def published(record: T, public: Collection[str], positions: int) -> T:
    """`public` holds names that are no cells. So are the numbers below `positions`."""
    return _rewritten(record, _Withholder(public, positions).part)


def without_hidden_hashes(record: T) -> T:
    def unhashed(part: Struct) -> Struct:
        if not isinstance(part, Provenance):
            return part
        hidden = dict.fromkeys(filter(is_hidden, part.files), NOT_HASHED)
        return replace(part, files=part.files | hidden)

    return _rewritten(record, unhashed)


def _rewritten(value: T, rewrite: Callable[[Struct], Struct]) -> T:
    """A copy with `rewrite` applied to every section, wherever in the record it stands."""

    def visit(part: Any) -> Any:
        if isinstance(part, Struct):
            part = rewrite(part)
            return replace(part, **{k: visit(getattr(part, k)) for k in part.__struct_fields__})
        if isinstance(part, dict):
            return {key: visit(item) for key, item in part.items()}
        return list(map(visit, part)) if isinstance(part, list) else part

    copy: T = visit(value)
    return copy


class _Withholder:
    def __init__(self, public: Collection[str], positions: int) -> None:
        self._public, self._positions = public, positions

    def part(self, part: Struct) -> Struct:
        match part:
            case Finding():
                return replace(part, message=self._message(part))
            case StatementResult(message=str() as message) if part.status not in JUDGED:
                return replace(part, message=_without_quotation(message))
            case Witness():
                return replace(part, path=self._without_keys(part.path))
            case Detail():
                names = tuple(map(self._output, part.names))
                return replace(part, path=part.path and self._without_keys(part.path), names=names)
            case CommonOutput():
                return replace(part, value=self._output(part.value))
            case OutputCounts():
                return replace(part, names={k: v for k, v in part.names.items() if self._output(v)})
            case Spread() if not self._are_public(part.flips):
                return replace(part, flips={})
            case Changes():
                rows = [replace(row, values=None) for row in part.rows]
                chosen = part.chosen if self._are_public(part.chosen) else {}
                return replace(part, rows=rows, chosen=chosen)
            case Segment():
                return replace(part, name=None)
            case Progress():
                return self._progress(part)
            case Calibration():
                return self._calibration(part)
        return part

    def _are_public(self, names: Iterable[object]) -> bool:
        def is_public(name: str) -> bool:
            position = re.fullmatch(r"x?([0-9]{1,9})(, [0-9]{1,3})*", name)
            return name in self._public or bool(position and int(position[1]) < self._positions)

        return all(is_public(str(name).strip("'\"")) for name in names)

    def _output(self, name: str | None) -> str | None:
        """An output's name, if none of its items may be a cell."""
        items = set(_ITEM.findall(name or "")) - {"True", "False", "None"}
        return name if self._are_public(items) else None

    def _without_keys(self, text: str) -> str:
        """In a place such as `output["weights"][3]`, a key may be a cell."""

        def key(step: re.Match[str]) -> str:
            return step[0] if self._are_public([step[1]]) else "[...]"

        return _PLACE.sub(lambda place: _KEY.sub(key, place[0]), text)

    def _message(self, finding: Finding) -> str:
        text = finding.message
        for name, phrase in _QUOTING_PHRASES.items():
            text = re.sub(phrase, r"\1...", text) if finding.name in (name, "retried") else text
        return (
            _without_quotation(text) if finding.name in _QUOTE_A_RUN else self._without_keys(text)
        )

    def _progress(self, progress: Progress) -> Progress:
        details = {pair: each.detail for pair, each in progress.ahead.items() if each.detail}
        if not self._are_public([*progress.flips, *progress.changes.chosen]):
            changes = replace(progress.changes, chosen={}, names_left_out=True)
            progress = replace(progress, flips={}, changes=changes)
        # A resumed audit runs these pairs again.
        naming = {
            pair
            for pair, each in details.items()
            if not self._are_public([*each.flipped, *(each.changes.chosen if each.changes else ())])
        }
        return replace(progress, ahead={k: v for k, v in progress.ahead.items() if k not in naming})

    def _calibration(self, section: Calibration) -> Calibration:
        names = section.pilot_shape if section.decide else None
        if section.pilot and (section.pilot_frozen or not self._are_public(names or ())):
            # The first pair settles both, so a resumed pilot runs it again.
            later = {pair: fits for pair, fits in section.pilot.items() if pair}
            return replace(section, pilot=later, pilot_shape=None, pilot_frozen=None)
        grid = section.grid or {}
        if grid.get("frozen"):
            return replace(section, grid={**grid, "frozen": [], INCOMPLETE: True})
        if not self._are_public(names := grid.get("candidates") or ()):
            numbered = [f"#{place}" for place in range(1, len(names) + 1)]
            return replace(section, grid={**grid, "candidates": numbered, INCOMPLETE: True})
        return section


def _without_quotation(message: str) -> str:
    """The first line, and of a traceback after it only the frames and the exception's type."""
    summary, _, quoted = message.partition("\n")
    _, is_traceback, trace = quoted.rpartition(_TRACEBACK)
    if not is_traceback:
        return f"{summary}\n{_NOT_KEPT}" if quoted else summary
    frames = re.match(rf"(?:{_FRAME.pattern})*", trace)
    assert frames is not None
    raised = re.match(r"[\w.]+(?=:|\n|$)", trace[frames.end() :]) if frames[0] else None
    return f"{summary}\n{_TRACEBACK}{frames[0]}{raised[0] if raised else 'Exception'}: {_NOT_KEPT}"
