"""`repaudit.churn`: check the options, measure, conclude and save."""

import platform
from collections.abc import Mapping
from typing import Any, NoReturn

from repaudit.commands.churn.report import document
from repaudit.commands.churn.summary import conclude, problems
from repaudit.engine import validation
from repaudit.errors import RepauditError
from repaudit.record.atomic import require_writable
from repaudit.record.kinds import ChurnRecord
from repaudit.record.parts import DIALECT, Provenance, top_of
from repaudit.record.replacing import require_own_record, subject_of_predictions
from repaudit.record.result import EDITION
from repaudit.studies.gate import NEEDS_TOLERANCE, gate_of
from repaudit.studies.study import Study
from repaudit.version import __version__

_OF_READING = ("key", "column", "target", "by", "out_of", "metric", *DIALECT)
_OPTIONS = (
    *("baseline", "truth", *_OF_READING, "compare", "tolerance", "confidence"),
    *("limit", "max_loss", "show_rows", "json", "force"),
)


def churn(predictions: Any, **options: Any) -> ChurnRecord:
    """Measure how much models differ, from their saved predictions on the same rows.

    `predictions` is a list with a file, an array, a frame or a set for each model, or a dict of
    those by name. With no `baseline`, it may be one frame with a column for each model.
    `baseline` and `truth` take the same forms as a model, and `by` may hold each row's segment.
    The options are the flags of `repaudit churn`.

    The mean churn is the result's `estimate`, with `low` and `high`. With the truth it also has
    `loss`, and with a baseline too, `right_to_wrong` and `wrong_to_right`.

    >>> result = churn([[1, 1, 0, 0]], baseline=[1, 0, 0, 0], truth=[1, 0, 0, 1])
    >>> result.estimate, result.right_to_wrong, result.wrong_to_right
    (0.25, 0.25, 0.0)
    """
    from repaudit.commands.churn.sources import measured, named  # --help has no need of pandas.

    for name in options.keys() - _OPTIONS:
        raise RepauditError(f"There is no option `{name}`. The options are: {', '.join(_OPTIONS)}.")
    given = {name: value for name, value in options.items() if value is not None}
    baseline, truth = given.get("baseline"), given.get("truth")
    sources = named(predictions, baseline, truth, given)
    has_sets = any(isinstance(each, set | frozenset) for _, each in sources)
    compare = validation.sameness(given.get("compare", "support" if has_sets else "predictions"))
    tolerance = validation.tolerance(given.get("tolerance", 0))
    confidence = validation.probability("--confidence", given.get("confidence", 0.95), 0.95)
    gate = gate_of(given.get("limit"), given.get("max_loss"))
    _refuse_what_has_no_use(given | {"tolerance": tolerance or None}, compare)
    if (path := given.get("json")) is not None:
        require_writable(path)
        names = [name for name, _ in sources[: len(sources) - (truth is not None)]]
        require_own_record(path, subject_of_predictions(names), force=given.get("force", False))
    reading = {name: _plain(name, given[name]) for name in _OF_READING if name in given}
    has = baseline is not None, truth is not None
    section, changes = measured(sources, has, compare, tolerance, reading)
    are_numbers = section.form in ("numbers", "probabilities")
    if "limit" in given and are_numbers and not tolerance and compare != "exact":
        raise RepauditError(NEEDS_TOLERANCE)
    record = conclude(
        ChurnRecord(
            edition=EDITION,
            verdict="estimated",
            confidence=confidence,
            compare=compare,
            tolerance=tolerance,
            provenance=_provenance(),
            predictions=section,
            changes=changes,
            gate=gate,
        )
    )
    record._unsaved.shows_rows = bool(given.get("show_rows"))
    if path is not None:
        record.save(path, force=True)  # The file was checked before the work began.
    return record


def _plain(name: str, value: Any) -> Any:
    """An option as a record can hold it. A frame's column may be named by a number."""
    if name == "out_of":
        return validation.count("--out-of", value)
    is_name = name in ("key", "column", "target", "metric")
    return str(value) if is_name or (name == "by" and isinstance(value, int)) else value


def _refuse_what_has_no_use(given: Mapping[str, Any], compare: str) -> None:
    if compare == "support":
        useless = ["truth", "by", "tolerance"]
    elif top_of(compare):
        useless = ["truth", "out_of", "tolerance"]
    elif compare in ("predictions", "probabilities", "exact"):
        useless = ["out_of"]
    else:
        raise RepauditError(
            f"Saved predictions cannot be compared by {compare}. Give --compare predictions, "
            "probabilities, support or top:K."
        )
    for name in (each for each in useless if given.get(each) is not None):
        raise RepauditError(f"--{name.replace('_', '-')} has no use under --compare {compare}.")
    for name, flag in (("max_loss", "--max-loss"), ("metric", "--metric")):
        if name in given and "truth" not in given:
            raise RepauditError(f"{flag} needs the right answers. Name their file with --truth.")


def _provenance() -> Provenance:
    python = f"{platform.python_implementation()} {platform.python_version()}"
    machine = f"{platform.system()} {platform.machine()}"
    return Provenance(repaudit=__version__, python=python, platform=machine)


def _no_rerun(*_: object) -> NoReturn:
    raise RepauditError(
        "This record is of saved predictions, so it has no code to run. To check its counts, run "
        "`repaudit churn` on the same files: the digests in the two records must be equal."
    )


STUDY = Study(
    record=ChurnRecord,
    conclude=conclude,
    document=document,
    noun="count",
    problems=problems,
    replay=_no_rerun,
    fresh=_no_rerun,
)
