"""What `verify` found, and its report: the verdict, and what has and has not been shown."""

from dataclasses import dataclass, field
from itertools import takewhile

from repaudit.commands.records import lines_of
from repaudit.record.result import Result
from repaudit.record.settings import settings_to_repeat
from repaudit.report import phrases
from repaudit.report.defaults import NEXT, next_lines
from repaudit.report.text import Line, Tone, plain, printable, verbatim
from repaudit.review.rerun import Status

_MOST_PROBLEMS = 12  # That are printed: about half a screen.


@dataclass(frozen=True, kw_only=True)
class Verification:
    """Whether a record stands. What it then says, perhaps `refuted`, is `record.verdict`.

    `status` is `consistent`, `replayed`, `failed` or `different-environment`. `problems` and
    `notes` are sentences, and `fresh` is the fresh audit or None. `ok` says whether every check
    passed, and a fresh audit, if any, reached the record's verdict.
    """

    record: Result
    status: Status
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    fresh: Result | None = None
    """The audit on a new seed, if one was asked for and the record stood."""

    @property
    def ok(self) -> bool:
        """Whether every check passed, and a fresh audit, if any, reached the record's verdict."""
        agrees = self.fresh is None or self.fresh._outcome == self.record._outcome
        return self.status in ("consistent", "replayed") and agrees

    def __bool__(self) -> bool:
        # Otherwise `assert repaudit.verify(...)` would pass on a sound record of a refutation.
        raise TypeError("A verification is not true or false. Test `.ok` and `.record.verdict`.")

    def __str__(self) -> str:
        return "\n".join(map(plain, lines(self)))


def lines(found: Verification) -> list[Line]:
    stands = found.status in ("consistent", "replayed")
    said = _lines_if_sound(found) if stands else _lines_if_unsound(found)
    if found.fresh is not None:
        said.append(Line("", indent=0))
        said.append(Line(f"Afresh, on the seed {found.fresh.seed}:", indent=0))
        said += lines_of(found.fresh)
    # A line break in a record's text could otherwise pass for a line of this report.
    return [line._replace(text=printable(line.text).replace("\n", "\\n")) for line in said]


def _lines_if_sound(found: Verification) -> list[Line]:
    # The record's own advice is for its author.
    head, *details = takewhile(NEXT.__ne__, lines_of(found.record))
    shown = ", and the file gives the same results on its seed" * (found.status == "replayed")
    shown += ", and a fresh audit confirms it" * (found.fresh is not None)
    shown = f"is consistent{shown or ', but no code was run to verify it'}"
    said = [head._replace(text=f"The record {shown}. It says: {head.text}"), *details]
    if not found.ok and found.fresh is not None:
        says = f"{found.record._outcome}{_claim(found)} A fresh audit ends {found.fresh._outcome}."
        said[0] = _headline("UNCONFIRMED", "bad", says)
    if found.record.verdict != "certified":
        verdict = f"This is not a certificate: its verdict is {found.record.verdict}."
        said.append(Line(verdict))
    if texts := settings_to_repeat(found.record):
        said.append(Line("Its settings hold this text, which a rerun must repeat with --set:"))
        said += verbatim(*(f"{name}={value!r}" for name in texts for value in texts[name]))
    said += [Line(note, "note:", "aside") for note in found.notes]
    return said + next_lines([_left_to_do(found)])


def _left_to_do(found: Verification) -> str:
    unsigned = "Anyone can write a consistent record, for a hash is not a signature."
    if found.record.kind == "churn":
        return f"{unsigned} No file was read, so measure the predictions again yourself."
    if found.fresh is not None:
        return "Read the file, to see that it is the algorithm that you care about."
    if found.status == "replayed":
        return "The seed could be cherry-picked. To test the claim on a new one, use --fresh FILE."
    return f"{unsigned} To test the claim on a new seed, use --fresh FILE."


def _claim(found: Verification) -> str:
    return f": {phrases.claim(found.record)}." if found.record._bounds else "."


def _lines_if_unsound(found: Verification) -> list[Line]:
    says = found.record.verdict + _claim(found)
    if found.status == "failed":
        said = [_headline("FAILED", "bad", f"{says} Do not rely on it.")]
    else:
        unknown = "This is a different environment, so the replay neither confirms nor refutes it."
        said = [_headline("UNCONFIRMED", "doubt", f"{says} {unknown}")]
    for problem in found.problems[:_MOST_PROBLEMS]:
        first, *rest = problem.split("\n")
        said += [Line(first), *verbatim(*rest)]
    if len(found.problems) > _MOST_PROBLEMS:
        said.append(Line(f"And {len(found.problems) - _MOST_PROBLEMS:,} more."))
    said += [Line(note, "note:", "aside") for note in found.notes]
    if found.status == "failed":
        return said + next_lines(["Ask for the original record and files, or audit the code anew."])
    return said + next_lines(["--fresh FILE tests the claim in any environment."])


def _headline(label: str, tone: Tone, says: str) -> Line:
    return Line(f"The record says {says}", label, tone, indent=0)
