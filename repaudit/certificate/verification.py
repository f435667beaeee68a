"""What `verify` found, and its report: the verdict, and what has and has not been shown."""

from dataclasses import dataclass, field

from repaudit.commands.records import lines_of
from repaudit.record.result import Result
from repaudit.record.settings import settings_to_repeat
from repaudit.report import phrases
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
    headline, *details = lines_of(found.record)
    if not found.ok and found.fresh is not None:
        says = f"{headline.label.lower()}: {headline.text}. A fresh audit ends"
        headline = _headline("UNCONFIRMED", "bad", f"{says} {found.fresh._outcome}.")
    said = [headline, *details]
    if found.record.verdict != "certified":
        verdict = f"This is not a certificate: its verdict is {found.record.verdict}."
        said.append(Line(verdict, tone="doubt"))
    if texts := settings_to_repeat(found.record):
        said.append(Line("Its settings hold this text, which a rerun must repeat with --set:"))
        said += verbatim(*(f"{name}={value!r}" for name in texts for value in texts[name]))
    said += [Line(shown, "shown:", "aside") for shown in _shown(found)]
    said += [Line(note, "note:", "aside") for note in found.notes]
    said.append(Line(_not_shown(found), "not shown:", "aside"))
    return said


def _shown(found: Verification) -> list[str]:
    shown = ["The record is consistent: its verdict and figures follow from its outcomes."]
    if found.record.statements is not None:
        shown = ["The record is consistent: its verdict follows from its statements."]
    if found.status == "replayed":
        shown.append("The file, replayed on the record's seed, gives the same results.")
    if found.fresh is not None:
        shown.append("What the same claim comes to on a seed from the operating system, below.")
    return shown


def _not_shown(found: Verification) -> str:
    unsigned = "A hash is not a signature: anyone can write a consistent record."
    if found.record.kind == "churn":
        return f"That any files gave these counts, for none was read. {unsigned}"
    if found.fresh is not None:
        return f"That the file is the algorithm you care about: read it. {unsigned}"
    if found.status == "replayed":
        return f"That the seed was not cherry-picked: --fresh FILE tests that. {unsigned}"
    return (
        f"That any code gave these outcomes, for none was run. {unsigned} "
        "--replay FILE runs them again, and --fresh FILE tests the claim on a new seed."
    )


def _lines_if_unsound(found: Verification) -> list[Line]:
    record = found.record
    says = record.verdict + (f": {phrases.claim(record)}." if record._bounds else ".")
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
    if found.status == "different-environment":
        said.append(Line("--fresh FILE tests the claim in any environment."))
    return said


def _headline(label: str, tone: Tone, says: str) -> Line:
    return Line(f"The record says {says}", label, tone, indent=0)
