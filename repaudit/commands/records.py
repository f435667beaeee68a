"""Checking and showing a record of any kind, through its study."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import TYPE_CHECKING

from repaudit.errors import RepauditError
from repaudit.record.files import file_problems
from repaudit.record.result import Result
from repaudit.report.document import Document
from repaudit.report.tables import tables_of
from repaudit.report.text import Line, plain, printable_lines
from repaudit.review.series import record_problems
from repaudit.table import study_tagged

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

# The columns of a frame that keep their names. Any other gives way to a user's parameter.
_FIGURES = {"verdict", "n", "pairs", "disagreements", "estimate", "low", "high", "loss"}
_FIGURES |= {"eps", "delta", "mean"}
_OF_ONE_AUDIT = {"rho", "confidence", "compare", "exact", "seed"}


def problems_in(record: Result) -> list[str]:
    """Each reason not to believe a record that can be found without running anything."""
    study, problems, edited = study_tagged(record._tag), [], file_problems(record)
    try:
        for problem in record_problems(study, record):
            problems.append(problem)
        if not problems:  # Every caller goes on to show a record that has none.
            study.document(record)
    except (RepauditError, ArithmeticError) as error:
        problems.append(f"Its figures cannot be recomputed: {error}")
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        if not (problems or edited):  # The fault may be ours, so the record is not accused.
            raise RepauditError(
                f"The record cannot be checked, since its fields do not fit together ({error!r}). "
                "If it is as repaudit wrote it, that is a fault in repaudit."
            ) from error
    return problems + edited


def lines_of(record: Result) -> list[Line]:
    return printable_lines(document_of(record).lines)


def document_of(record: Result) -> Document:
    document: Document = study_tagged(record._tag).document(record)
    return replace(document, version=record.provenance.repaudit if record.provenance else "")


def verified_document(record: Result, name: str = "The record") -> Document:
    if problems := problems_in(record):
        raise RepauditError(
            f"{name} fails verification, so no report was written. {problems[0]} "
            "`repaudit verify` lists every problem."
        )
    return document_of(record)


def as_frame(record: Result) -> DataFrame:
    """The rows of the CSV report, with a column for each parameter."""
    from pandas import DataFrame

    ours = _FIGURES | _OF_ONE_AUDIT if record.points is None else _FIGURES
    rows = []
    for row in document_of(record).data:
        own = json.loads(str(row.get("parameters", "{}")))
        rows.append(own | {k: value for k, value in row.items() if k in ours or k not in own})
    return DataFrame(rows)


def as_figure(record: Result) -> Figure:
    from repaudit.report.figure import figure_of

    return figure_of([verified_document(record)])


def as_text(record: Result) -> str:
    return "\n".join(map(plain, lines_of(record)))


def as_fragment(record: Result) -> str:
    """HTML for a notebook. Its styles apply to nothing outside it."""
    from repaudit.report.page import fill  # Text has no need of Jinja.

    if problems := problems_in(record):
        return fill("fragment.html", problems=problems)
    document = document_of(record)
    # A single row would only repeat the sentence.
    tables = tables_of([document]) if len(document.rows) > 1 else []
    return fill("fragment.html", problems=[], document=document, tables=tables)
